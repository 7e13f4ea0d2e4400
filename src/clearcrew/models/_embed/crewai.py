"""An embedder written as CrewAI writes one: {"provider": ..., "config": {...}}."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from clearcrew._text import clip, format_list, suggest
from clearcrew.errors import SetupError
from clearcrew.models._providers import read_variable
from clearcrew.models._settings import ModelSettings

_PROVIDERS = {
    "amazon-bedrock": "bedrock",
    "google": "gemini",
    "google-generativeai": "gemini",
    "google-vertex": "vertex_ai",
    "onnx": "local",
    "sentence-transformer": "local",
}
_DEFAULT_MODELS = {
    "azure": "text-embedding-3-large",
    "bedrock": "amazon.titan-embed-text-v1",
    "gemini": "gemini-embedding-001",
    "local": "",
    "openai": "text-embedding-3-large",
}
_FIELDS = {
    "model": "model",
    "model_name": "model",
    "deployment_id": "deployment",
    "api_key": "api_key",
    "base_url": "base_url",
    "api_base": "base_url",
    "api_url": "base_url",
    "url": "base_url",
    "api_version": "api_version",
    "default_headers": "extra_headers",
    "organization_id": "organization",
    "dimensions": "dimensions",
    "output_dimensionality": "dimensions",
    "project_id": "project",
    "location": "location",
    "region": "location",
    "session": "credentials",
}
# The library chooses these itself.
_NEEDLESS = "api_type", "task_type", "title", "device", "normalize_embeddings", "preferred_providers"
_FORM = '{"provider": "openai", "config": {"model": "text-embedding-3-small"}}'

_instances: dict[tuple[type, str], Any] = {}


def read_config(given: Mapping[str, Any]) -> Any:
    """The settings of the model that it names, or its function."""
    provider, config = given.get("provider"), given.get("config") or {}
    if not (isinstance(provider, str) and isinstance(config, Mapping)) or set(given) - {"provider", "config"}:
        raise SetupError(f"As a dict, an embedder has a provider and a config, as in {_FORM}.")
    if provider == "custom":
        return _custom_function(config)
    fields = _read_fields(config)
    provider = "azure" if config.get("api_type") == "azure" else _PROVIDERS.get(provider, provider)
    if provider == "huggingface" and "base_url" not in fields:  # its models run here just as well
        provider = "local"
    model = fields.pop("model", _DEFAULT_MODELS.get(provider))
    if model is None:
        raise SetupError(f"The embedder's config names no model of {clip(provider)!r}. Write it as {_FORM}.")
    if provider == "local":
        return f"local/{model if '/' in model or not model else f'sentence-transformers/{model}'}"
    if deployment := fields.pop("deployment", None):
        model, fields["priced_as"] = deployment, model
    if organization := fields.pop("organization", None):
        fields["extra_headers"] = {"OpenAI-Organization": organization, **fields.get("extra_headers", {})}
    if "dimensions" in fields:
        fields["extra_body"] = {"dimensions": fields.pop("dimensions")}
    if provider == "ollama" and "base_url" not in fields:
        fields["base_url"] = read_variable(["EMBEDDINGS_OLLAMA_URL", "OLLAMA_URL"])
    return ModelSettings(model=f"{provider}/{model}", **fields)


def _read_fields(config: Mapping[str, Any]) -> dict[str, Any]:
    fields = {}
    for name, value in config.items():
        if name not in _FIELDS and name not in _NEEDLESS:
            hint = suggest(str(name), _FIELDS) or f" It takes {format_list(_FIELDS)}."
            raise SetupError(f"An embedder's config has no {clip(str(name))!r}.{hint}")
        if name in _FIELDS and value is not None:
            is_text = _FIELDS[name] not in ("api_key", "extra_headers", "dimensions", "credentials")
            if is_text and not isinstance(value, str):
                raise SetupError(f"In an embedder's config, {name!r} is text, not {type(value).__name__}.")
            fields[_FIELDS[name]] = value
    return fields


def _custom_function(config: Mapping[str, Any]) -> Any:
    options = dict(config)
    function = options.pop("embedding_callable", None)
    if not callable(function):
        raise SetupError(
            'A "custom" embedder needs a function or a class as "embedding_callable" in its config.'
        )
    if not isinstance(function, type):
        return function
    key = function, repr(options)
    if key not in _instances:  # making one may load a model
        _instances[key] = function(**options)
    return _instances[key]
