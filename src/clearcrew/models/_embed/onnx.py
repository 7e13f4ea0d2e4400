"""Sentence models in the ONNX format, which run in this process."""

from __future__ import annotations

import hashlib
import json
import os
import re
from pathlib import Path
from typing import Any

from clearcrew._cache import cache_folder
from clearcrew._forks import module_lock
from clearcrew._json import Json
from clearcrew._text import clip, digest
from clearcrew.errors import SetupError
from clearcrew.models._embed.base import Embedder, TextRole

DEFAULT_REPO = "Xenova/all-MiniLM-L6-v2"
_DEFAULT_WEIGHTS = "onnx/model_quantized.onnx"
_DEFAULT_FILES = _DEFAULT_WEIGHTS, "tokenizer.json", "tokenizer_config.json"
_WEIGHTS = "onnx/model.onnx", "model.onnx", "onnx/model_quantized.onnx", "model_quantized.onnx"
_SETTINGS = (
    "config.json",
    "tokenizer.json",
    "tokenizer_config.json",
    "modules.json",
    "sentence_bert_config.json",
    "config_sentence_transformers.json",
    "1_Pooling/config.json",
)
_COMPLETE = ".complete"  # without it, a missing file of settings could be one that failed to download
_LONGEST = 2048  # tokens, as attention takes memory by the square of this
_POOLINGS = {"cls_token": "cls", "mean_tokens": "mean", "max_tokens": "max", "mean_sqrt_len_tokens": "mean"}

_lock = module_lock()
_models: dict[str, _SentenceModel] = {}


class OnnxEmbedder(Embedder):
    """`source` is a repository of the Hugging Face hub, or a folder."""

    def __init__(self, source: str = "") -> None:
        self._source = source or DEFAULT_REPO
        self.label, self.is_default = f"local/{self._source}", self._source == DEFAULT_REPO

    def identity(self) -> str:
        return self.label if self.is_default else f"{self.label} {self._load().digest}"

    def check(self) -> None:
        self._load()

    def fits(self, text: str, role: TextRole) -> bool:
        model = self._load()
        return len(model.encode(text, role).ids) <= model.length

    def embed(self, texts: list[str], role: TextRole) -> list[bytes]:
        # A quantised model picks its scale for each batch, so in a larger one a text's vector would depend on
        # its neighbours.
        model = self._load()
        return [model.embed(text, role) for text in texts]

    def _load(self) -> _SentenceModel:
        """The process's one copy of the model, downloaded if the cache lacks it."""
        folder = os.path.abspath(os.path.expanduser(self._source))
        is_folder = not self.is_default and os.path.isdir(folder)
        key = folder if is_folder else self._source
        if model := _models.get(key):
            return model
        with _lock:
            if key not in _models:
                _import_runtime()
                found = Path(folder) if is_folder else _fetch(self._source)
                _models[key] = _open(found, self._source, is_download=not is_folder)
            return _models[key]


class _SentenceModel:
    """A model with the pooling, length and prefixes that its files give, as sentence-transformers writes them."""

    def __init__(self, folder: Path, weights: Path, source: str) -> None:
        import onnxruntime  # type: ignore[import-untyped]
        from tokenizers import Tokenizer

        options = onnxruntime.SessionOptions()
        # Callers bring their own threads, and a pool here would spin against a language model's.
        options.intra_op_num_threads = options.inter_op_num_threads = 1
        self._session = onnxruntime.InferenceSession(str(weights), options, ["CPUExecutionProvider"])
        self._inputs = {
            each.name: "int32" if "int32" in each.type else "int64" for each in self._session.get_inputs()
        }
        outputs = [each.name for each in self._session.get_outputs()]
        self._output = "sentence_embedding" if "sentence_embedding" in outputs else outputs[0]
        layers = [module["type"].rpartition(".")[2] for module in _read(folder, "modules.json")]
        if "Dense" in layers and self._output != "sentence_embedding":
            raise ValueError("it ends in a dense layer, which its ONNX file lacks.")

        self._tokenizer = Tokenizer.from_file(str(folder / "tokenizer.json"))
        self._tokenizer.no_truncation()
        self._tokenizer.no_padding()
        family = Path(source).name.lower()
        self.length = _length(folder)
        self._pooling, self._prefixes = _pooling(folder, family), _prefixes(folder, family)
        self._lowers = bool(_read(folder, "sentence_bert_config.json").get("do_lower_case"))
        settings = repr([self.length, self._pooling, self._prefixes, self._lowers])
        files = [folder / "tokenizer.json", *sorted(weights.parent.glob(f"{weights.name}*"))]
        self.digest = "" if source == DEFAULT_REPO else digest(settings, *map(_file_digest, files))

    def encode(self, text: str, role: TextRole) -> Any:
        text = self._prefixes[role] + text
        return self._tokenizer.encode(text.lower() if self._lowers else text)

    def embed(self, text: str, role: TextRole) -> bytes:
        import numpy as np

        tokens = self.encode(text, role)
        given = {
            "input_ids": tokens.ids,
            "attention_mask": tokens.attention_mask,
            "token_type_ids": tokens.type_ids,
            "position_ids": range(len(tokens.ids)),
        }
        inputs = {name: np.array([given[name]], kind) for name, kind in self._inputs.items()}
        states = np.atleast_2d(self._session.run([self._output], inputs)[0][0]).astype(np.float32)
        if self._pooling in ("cls", "lasttoken"):
            vector = states[0 if self._pooling == "cls" else -1]
        else:
            vector = states.max(axis=0) if self._pooling == "max" else states.mean(axis=0)
        return bytes((vector / np.linalg.norm(vector)).tobytes())


def _read(folder: Path, name: str) -> Json:
    file = folder / name
    return json.loads(file.read_bytes()) if file.is_file() else {}


def _file_digest(file: Path) -> str:
    with file.open("rb") as content:
        return hashlib.file_digest(content, "sha256").hexdigest()


def _length(folder: Path) -> int:
    limits = (
        _read(folder, "sentence_bert_config.json").get("max_seq_length"),
        _read(folder, "tokenizer_config.json").get("model_max_length"),
        _read(folder, "config.json").get("max_position_embeddings"),
    )
    stated = [int(limit) for limit in limits if limit]
    return min(_LONGEST, *stated) if stated else 512


def _pooling(folder: Path, family: str) -> str:
    config = _read(folder, "1_Pooling/config.json")
    if not config:  # a conversion to ONNX often leaves the file out
        return "cls" if family.startswith("bge-") else "mean"
    marked = [name.removeprefix("pooling_mode_") for name, value in config.items() if value is True]
    modes = [_POOLINGS.get(name, name) for name in marked if name != "include_prompt"]
    mode = str(config.get("pooling_mode") or " and ".join(modes))
    if mode not in ("cls", "mean", "max", "lasttoken"):
        raise ValueError(f"its pooling is {mode!r}, and not cls, mean, max or lasttoken.")
    return mode


def _prefixes(folder: Path, family: str) -> dict[TextRole, str]:
    config = _read(folder, "config_sentence_transformers.json")
    prompts = config.get("prompts") or {}
    if any(prompts.values()):
        usual = prompts.get(config.get("default_prompt_name"), "")
        passage = prompts.get("document") or prompts.get("passage") or prompts.get("corpus")
        return {"query": prompts.get("query") or usual, "passage": passage or usual}
    # These two families need prefixes, and say so only in their model cards.
    if re.search(r"\be5-(small|base|large)(?!-instruct)", family):
        return {"query": "query: ", "passage": "passage: "}
    if family.startswith("nomic-embed-text"):
        return {"query": "search_query: ", "passage": "search_document: "}
    return {"query": "", "passage": ""}


def _import_runtime() -> None:
    os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")  # The hub's client reads it on import.
    os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
    try:
        import numpy  # noqa: F401
        import onnxruntime
        import tokenizers  # noqa: F401
    except ImportError as error:
        raise SetupError(
            f"sentence embeddings need the 'local' extra ({error}). "
            'Run `pip install ".[local]"` in a clone of clearcrew.'
        ) from error
    onnxruntime.disable_telemetry_events()


def _open(folder: Path, source: str, *, is_download: bool) -> _SentenceModel:
    names = [_DEFAULT_WEIGHTS] if source == DEFAULT_REPO else _WEIGHTS
    weights = next((folder / name for name in names if (folder / name).is_file()), None)
    if not weights or not (folder / "tokenizer.json").is_file():
        raise SetupError(_no_weights_message(str(folder)))
    try:
        model = _SentenceModel(folder, weights, source)
        model.embed("test", "query")  # so that inputs which it lacks are found now
    except Exception as error:  # onnxruntime's and the tokenizer's errors share no narrower base.
        fix = "Delete that folder to download it again." if is_download else "Check its files."
        raise SetupError(
            f"the embedding model in {folder} cannot be loaded: {clip(str(error))} {fix}"
        ) from error
    return model


def _no_weights_message(where: str) -> str:
    return (
        f"the embedding model {where} needs a tokenizer.json and an onnx/model.onnx. Name one that has them, "
        "or pass a function that runs this one."
    )


def _fetch(repo: str) -> Path:
    """Download what the cache lacks. The hub's client moves a file into place only when it is whole."""
    if not re.fullmatch(r"\w[\w.-]*/\w[\w.-]*", repo):
        raise SetupError(
            f"the embedding model {clip(repo)!r} is not a folder, nor a repository such as {DEFAULT_REPO}."
        )
    folder = cache_folder() / "embeddings" / repo.replace("/", "--")
    needed = _DEFAULT_FILES if repo == DEFAULT_REPO else [_COMPLETE]
    if all((folder / file).is_file() for file in needed):
        return folder
    try:
        from huggingface_hub import hf_hub_download, list_repo_files

        for file in _DEFAULT_FILES if repo == DEFAULT_REPO else _choose_files(repo, list_repo_files(repo)):
            hf_hub_download(repo, file, local_dir=folder)
        (folder / _COMPLETE).touch()
    except SetupError:
        raise
    except Exception as error:  # Its HTTP library, and so its errors, differ between versions.
        raise SetupError(
            f"the embedding model {repo} cannot be downloaded to {folder}: {clip(str(error))} "
            "Check its name and the network, or set CLEARCREW_CACHE to a folder that you can write to."
        ) from error
    return folder


def _choose_files(repo: str, files: list[str]) -> list[str]:
    weights = next((name for name in _WEIGHTS if name in files), None)
    if not weights or "tokenizer.json" not in files:
        raise SetupError(_no_weights_message(repo))
    # A large model keeps its tensors in files beside the graph, such as model.onnx_data.
    return [file for file in files if file in _SETTINGS or file.startswith(weights)]
