"""The embedded model: llama.cpp in this process, behind a Chat Completions endpoint on loopback."""

from __future__ import annotations

import os
import threading
from importlib.util import find_spec
from pathlib import Path

from clearcrew.errors import SetupError

__all__ = ["DEFAULT_MODEL", "is_installed", "serve"]

DEFAULT_MODEL = "HuggingFaceTB/SmolLM3-3B"
_PACKAGES = ("xllamacpp", "gguf", "huggingface_hub", "safetensors", "ml_dtypes", "filelock")

_starting = threading.Lock()
_endpoints: dict[tuple[str | Path, int | None], tuple[str, str]] = {}


def is_installed() -> bool:
    return all(find_spec(package) for package in _PACKAGES)


def serve(name: str, context: int | None = None) -> tuple[str, str]:
    """The base URL and key of the model `local/<name>`. The first call fetches and loads it, and blocks."""
    if endpoint := _endpoints.get((name, context)):
        return endpoint
    if not is_installed():
        raise SetupError(
            f"local/{name} needs the 'local' extra. In a clone of clearcrew, run: pip install \".[local]\""
        )
    if context is not None and context < 1:
        raise SetupError(f"the context of local/{name} must be a positive number of tokens, not {context}.")
    from clearcrew.models._local import _server, _weights

    with _starting:
        # Two names of one file share one copy in memory.
        file = _weights.fetch_weights(name)
        if (file, context) not in _endpoints:
            _endpoints[file, context] = _server.start(file, context, _weights.known_model(name).template)
        _endpoints[name, context] = _endpoints[file, context]
        return _endpoints[name, context]


def _forget_after_fork() -> None:
    """A forked child has none of the parent's threads: neither its servers, nor the holder of the lock."""
    global _starting
    _starting = threading.Lock()
    _endpoints.clear()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_forget_after_fork)
