"""From a model's name to a GGUF file on disk, fetched and converted at most once."""

from __future__ import annotations

import errno
import hashlib
import os
import re
import shutil
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from clearcrew._cache import cache_folder
from clearcrew._text import clip, format_list
from clearcrew.errors import SetupError
from clearcrew.models._local._progress import print_status

CONVERSIONS = ("Q8_0", "Q4_0", "F16")  # the first is the default

_HUB_NAME = re.compile(r"(\w[\w.-]*/\w[\w.-]*)(?:[:/]((?:\w[\w.+-]*/)*\w[\w.+-]*\.gguf)|:(\w+))?", re.ASCII)


class KnownModel(NamedTuple):
    """How to run a repository's model, where the repository alone would not say."""

    published: str = ""  # a repository with a ready-made GGUF, which is a far smaller download
    quant: str = ""  # to convert to, if that cannot be had
    template: str = ""


# Its own template adds 35 tokens and the date to every prompt, and takes "/think" in a system message for an order.
_SMOLLM3_TEMPLATE = (
    "{% for message in messages %}<|im_start|>{{ message.role }}\n{{ message.content }}<|im_end|>\n{% endfor %}"
    "{% if add_generation_prompt %}<|im_start|>assistant\n<think>\n\n</think>\n\n{% endif %}"
)
_KNOWN = {"HuggingFaceTB/SmolLM3-3B": KnownModel("ggml-org/SmolLM3-3B-GGUF", "Q4_0", _SMOLLM3_TEMPLATE)}


def known_model(name: str) -> KnownModel:
    return _KNOWN.get(name.partition(":")[0], KnownModel())


def fetch_weights(name: str) -> Path:
    """The GGUF file of the model `local/<name>`, downloaded and converted if the cache lacks it."""
    try:
        return _fetch(name)
    except OSError as error:
        if error.errno in (errno.ENOSPC, errno.EDQUOT):
            raise SetupError(
                f"the disk filled up while storing local/{name} in {cache_folder()}."
                " Free some space, or set CLEARCREW_CACHE to a folder on another disk."
            ) from error
        raise SetupError(
            f"local/{clip(name)} could not be read or stored: {clip(str(error), 400)}."
            " Check the path and its permissions, or set CLEARCREW_CACHE to a folder that you can write to."
        ) from error


def _fetch(name: str) -> Path:
    path = Path(os.path.expanduser(name))
    if path.is_file():
        return path.resolve()
    if name and path.is_dir():
        return _from_folder(path.resolve(), "")
    folder, _, quant = str(path).rpartition(":")
    if folder and Path(folder).is_dir():
        return _from_folder(Path(folder).resolve(), quant)
    if match := _HUB_NAME.fullmatch(name):
        return _from_hub(match[1], match[2] or (match[3] or "").upper())
    raise SetupError(
        f"local/{clip(name)} is neither a path that exists nor a hub repository. Write local/<owner>/<repo>,"
        " local/<owner>/<repo>:<QUANT>, local/<path>.gguf or local/<folder of weights>."
    )


def _from_folder(folder: Path, quant: str) -> Path:
    if not any(folder.glob("model*.safetensors")):
        raise SetupError(f"{folder} holds no model*.safetensors. Name a folder of weights, or a .gguf file.")
    # Weights that were trained further must not be answered from the cache.
    files = sorted(file for file in folder.iterdir() if file.suffix in (".safetensors", ".json", ".jinja"))
    state = [(str(file), file.stat().st_size, file.stat().st_mtime_ns) for file in files]
    digest = hashlib.sha256(repr(state).encode()).hexdigest()[:12]
    quant = _conversion(quant.upper(), folder.name)

    def build(scratch: Path) -> Path:
        return _convert(folder, scratch, quant, folder.name)

    return _build_once(f"{folder.name}-{digest}--{quant}", build)


def _from_hub(repo: str, choice: str) -> Path:
    def build(scratch: Path) -> Path:
        from clearcrew.models._local._hub import HubRepo, is_refusal

        known = KnownModel() if choice else known_model(repo)
        try:
            hub = HubRepo(known.published or repo, scratch)
        except SetupError as error:  # a mirror of the hub may have only the original
            if not (known.published and is_refusal(error.__cause__)):
                raise
            print_status(
                f"this hub does not have {known.published}, so the weights of {repo} will be converted"
            )
            hub = HubRepo(repo, scratch)
        if file := hub.choose_gguf(choice):
            return hub.download_all([file]) / file
        from clearcrew.models._local._convert import check

        quant = _conversion(choice or known.quant, repo)
        check(hub.download_settings(), repo)
        return _convert(hub.download_all(hub.weights), scratch, quant, repo)

    return _build_once(f"{repo}/{choice.removesuffix('.gguf') or 'default'}".replace("/", "--"), build)


def _conversion(quant: str, label: str) -> str:
    if quant and quant not in CONVERSIONS:
        raise SetupError(
            f"{label} cannot be converted to {quant}. The choices are {format_list(CONVERSIONS)}."
        )
    return quant or CONVERSIONS[0]


def _convert(folder: Path, scratch: Path, quant: str, label: str) -> Path:
    from clearcrew.models._local._convert import convert

    target = scratch / "converted.gguf"
    convert(folder, target, quant, label)
    return target


def _build_once(key: str, build: Callable[[Path], Path]) -> Path:
    """The cached file for `key`. It is built in a scratch folder, and gets its name only when it is whole."""
    target = cache_folder() / "models" / f"{key}.gguf"
    if target.exists():
        return target
    from filelock import FileLock, Timeout

    target.parent.mkdir(parents=True, exist_ok=True)
    lock = FileLock(target.with_suffix(".lock"))
    try:
        lock.acquire(timeout=1)
    except Timeout:
        print_status(f"waiting for another process that is preparing {target.name}")
        lock.acquire()
    scratch = target.with_suffix(".partial")
    try:
        if not target.exists():
            shutil.rmtree(scratch, ignore_errors=True)  # left by a process that was killed
            scratch.mkdir(exist_ok=True)
            built = build(scratch)
            with built.open("r+b") as file:
                os.fsync(file.fileno())
            built.replace(target)
    finally:
        shutil.rmtree(scratch, ignore_errors=True)
        lock.release()
    return target
