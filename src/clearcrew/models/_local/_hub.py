"""A repository on the Hugging Face hub: choose its files, and download them."""

from __future__ import annotations

import errno
import fnmatch
import io
import os
import re
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import huggingface_hub as hub
from huggingface_hub import constants, errors
from tqdm import tqdm  # type: ignore[import-untyped]

from clearcrew._text import clip, format_list
from clearcrew.errors import SetupError
from clearcrew.models._local._progress import format_size, show_progress

PREFERRED = ("Q4_K_M", "Q8_0", "Q5_K_M", "Q6_K", "Q4_0")
SETTINGS = ("config.json", "tokenizer.json", "tokenizer_config.json", "chat_template.jinja")


def is_refusal(error: BaseException | None) -> bool:
    """Whether the hub has no such repository, or does not let this user read it."""
    return isinstance(error, errors.HfHubHTTPError) and error.response.status_code in (401, 403, 404)


class HubRepo:
    """One revision of a repository, whose files go to `folder`."""

    def __init__(self, name: str, folder: Path) -> None:
        # The client reads the variable on import, which may have happened already.
        os.environ["HF_HUB_DISABLE_TELEMETRY"] = "1"
        constants.HF_HUB_DISABLE_TELEMETRY = True
        self.name, self.folder = name, folder
        with self._translate_errors():
            info = hub.model_info(name, timeout=30)
        self.revision = info.sha
        self.files = [file.rfilename for file in info.siblings or ()]
        self.weights = fnmatch.filter(self.files, "model*.safetensors")

    def choose_gguf(self, choice: str) -> str | None:
        """The GGUF file that `choice` names, or the best one. None means that weights must be converted."""
        ggufs = [file for file in self.files if file.endswith(".gguf") and "mmproj" not in file]
        whole = sorted((file for file in ggufs if not re.search(r"-\d{5}-of-\d{5}", file)), key=len)
        if choice in whole:
            return choice
        for quant in [choice] if choice else PREFERRED:
            for file in whole:
                if re.search(rf"(?:^|[-._/]){re.escape(quant)}[-./]", file, re.IGNORECASE):
                    return file
        if whole and not choice:
            return whole[0]
        if self.weights and not choice.endswith(".gguf"):
            return None
        if whole:
            raise SetupError(f"{self.name} has no {choice}. Its files are {format_list(whole)}.")
        raise SetupError(
            f"{self.name} has no {choice or 'single-file GGUF and no model*.safetensors'}."
            " Name another repository, or download the model yourself and name its (first) .gguf file."
        )

    def download_settings(self) -> Path:
        for file in SETTINGS:
            if file in self.files:
                self.download_all([file])
        return self.folder

    def download_all(self, files: list[str]) -> Path:
        """Say how large the files are in all, and then download them."""
        with self._translate_errors():
            missing = [file for file in files if not self._from_hub_cache(file)]
            urls = [hub.hf_hub_url(self.name, file, revision=self.revision) for file in missing]
            total = sum(hub.get_hf_file_metadata(url).size or 0 for url in urls)
            if total > (free := shutil.disk_usage(self.folder).free):
                raise SetupError(
                    f"{self.name} needs {format_size(total)}, and the disk of {self.folder.parent} has"
                    f" {format_size(free)}. Free some space, or set CLEARCREW_CACHE to a folder on another disk."
                )
            with show_progress(f"downloading {self.name}", total) as advance:

                class _ProgressRelay(tqdm):  # type: ignore[misc]
                    def __init__(self, *args: Any, **options: Any) -> None:
                        super().__init__(total=total, file=io.StringIO(), disable=True)

                    def update(self, n: float | None = 1) -> None:
                        advance(int(n or 0))

                for file in missing:
                    hub.hf_hub_download(
                        self.name,
                        file,
                        revision=self.revision,
                        local_dir=self.folder,
                        tqdm_class=_ProgressRelay,
                    )
        return self.folder

    def _from_hub_cache(self, file: str) -> Path | None:
        """Weights that another program has downloaded are read where they are."""
        cached = hub.try_to_load_from_cache(self.name, file, revision=self.revision)
        if file not in self.weights or not isinstance(cached, str):
            return None
        try:
            (self.folder / file).symlink_to(os.path.abspath(cached))
        except OSError:  # Windows allows links only in developer mode
            return None
        return self.folder / file

    @contextmanager
    def _translate_errors(self) -> Iterator[None]:
        try:
            yield
        except SetupError:
            raise
        except Exception as error:  # the client's HTTP library, and so its errors, vary with its version
            if getattr(error, "errno", None) in (errno.ENOSPC, errno.EDQUOT, errno.EACCES, errno.EROFS):
                raise
            if isinstance(error, errors.HfHubHTTPError) and is_refusal(error):
                status = error.response.status_code
                raise SetupError(
                    f"the model hub has no repository {self.name} that you may read (HTTP {status})."
                    " Check the spelling. For a private or gated model, get access and set HF_TOKEN."
                ) from error
            raise SetupError(
                f"{self.name} is not cached yet, and could not be downloaded: {clip(str(error))}."
                " Check the network and HF_HUB_OFFLINE, or name a file that you have: local/<path>.gguf."
            ) from error
