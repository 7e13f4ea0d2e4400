"""Embedders: from what a user gives as `embedder=` to a local model, a provider's model or a function."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from clearcrew.errors import SetupError
from clearcrew.models._embed.base import FLOAT_BYTES, Embedder, EmbedderLike, TextRole
from clearcrew.models._embed.crewai import read_config
from clearcrew.models._embed.function import FunctionEmbedder, is_langchain
from clearcrew.models._embed.onnx import OnnxEmbedder
from clearcrew.models._settings import ModelSettings

__all__ = ["FLOAT_BYTES", "Embedder", "EmbedderLike", "TextRole", "as_embedder"]


def as_embedder(given: Any) -> Embedder:
    """None stands for the default model. Raises SetupError for what can be no embedder."""
    if given is None:
        return OnnxEmbedder()
    if isinstance(given, Mapping):
        given = read_config(given)
    if isinstance(given, str):
        given = ModelSettings(model=given.strip())
    settings = getattr(given, "_source", given)  # of an `LLM`
    if isinstance(settings, ModelSettings):
        return _from_settings(settings, given)
    if (is_langchain(given) or callable(given)) and not isinstance(given, type):
        return FunctionEmbedder(given)
    what = f"the class {given.__name__}" if isinstance(given, type) else type(given).__name__
    raise SetupError(
        'An embedder is "local", a name such as "openai/text-embedding-3-small", an LLM with such a name, or a '
        f"function from a list of texts to their vectors, not {what}."
    )


def _from_settings(settings: ModelSettings, llm: object) -> Embedder:
    if getattr(llm, "_fallbacks", None):
        raise SetupError("An embedder takes no fallbacks, as two models' vectors cannot be compared.")
    prefix, _, source = settings.model.partition("/")
    if prefix == "local":
        return OnnxEmbedder(source)
    from clearcrew.models._embed.hosted import CallLimits, HostedEmbedder  # loads aiohttp

    if llm is settings:
        return HostedEmbedder(settings, CallLimits())
    names = "max_retries", "rate_limit_timeout", "_max_rpm", "_max_tpm", "_max_concurrency"
    return HostedEmbedder(settings, CallLimits(*(getattr(llm, name) for name in names)))
