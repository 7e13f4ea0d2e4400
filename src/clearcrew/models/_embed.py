"""Sentence embeddings from a small model that runs in this process."""

from __future__ import annotations

import os
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from clearcrew._cache import cache_folder
from clearcrew._forks import module_lock
from clearcrew._text import clip
from clearcrew.errors import SetupError

if TYPE_CHECKING:
    import numpy as np
    from fastembed import TextEmbedding
    from numpy.typing import NDArray

REPO = "Xenova/all-MiniLM-L6-v2"
DIMENSIONS = 384
_WEIGHTS = "onnx/model_quantized.onnx"
_FILES = (_WEIGHTS, "config.json", "tokenizer.json", "tokenizer_config.json", "special_tokens_map.json")

_lock = module_lock()
_model: TextEmbedding | None = None


def embed(texts: Sequence[str]) -> NDArray[np.float32]:
    """One unit vector a text. Blocks, and may be called from many threads. Reads 512 tokens of each text."""
    model = load()
    import numpy as np

    # The model picks its quantisation for each batch, so in a larger one a text's vector would depend on
    # its neighbours. Lone surrogates, which the tokenizer refuses, become question marks.
    vectors = model.embed([text.encode(errors="replace").decode() for text in texts], batch_size=1)
    return np.array(list(vectors), dtype=np.float32).reshape(len(texts), DIMENSIONS)


def load() -> TextEmbedding:
    """The process's one model, downloaded if the cache lacks it."""
    global _model
    with _lock:
        if _model is None:
            _model = _open()
        return _model


def _open() -> TextEmbedding:
    os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")  # The hub's client reads it on import.
    os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
    try:
        import onnxruntime  # type: ignore[import-untyped]
        from fastembed import TextEmbedding
        from fastembed.common.model_description import ModelSource, PoolingType
    except ImportError as error:
        raise SetupError(
            f"sentence embeddings need the 'local' extra ({error}). "
            'Run `pip install ".[local]"` in a clone of clearcrew.'
        ) from error
    onnxruntime.disable_telemetry_events()

    folder = _fetch(cache_folder() / "embeddings" / REPO.replace("/", "--"))
    name = f"clearcrew/{REPO}"
    if all(known["model"] != name for known in TextEmbedding.list_supported_models()):
        TextEmbedding.add_custom_model(
            name, PoolingType.MEAN, True, ModelSource(hf=REPO), dim=DIMENSIONS, model_file=_WEIGHTS
        )
    try:
        # Callers bring their own threads, and a pool here would spin against a language model's.
        return TextEmbedding(name, str(folder), threads=1, specific_model_path=str(folder))
    except Exception as error:  # onnxruntime's and the tokenizer's errors share no narrower base.
        raise SetupError(
            f"the embedding model in {folder} cannot be loaded: {clip(str(error))} "
            "Delete that folder to download it again."
        ) from error


def _fetch(folder: Path) -> Path:
    """Download what `folder` lacks. The hub's client moves a file into place only when it is whole."""
    from huggingface_hub import hf_hub_download

    for file in _FILES:
        if (folder / file).is_file():
            continue
        try:
            hf_hub_download(REPO, file, local_dir=folder)
        except Exception as error:  # Its HTTP library, and so its errors, differ between versions.
            raise SetupError(
                f"the embedding model {REPO} cannot be downloaded to {folder}: {clip(str(error))} "
                "Check the network, or set CLEARCREW_CACHE to a folder that you can write to."
            ) from error
    return folder
