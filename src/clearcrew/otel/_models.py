"""Which provider and model an attempt reached, read from what was sent and received.

A name alone does not tell: its prefix may be a model's owner, or stand for any compatible server.
"""

from __future__ import annotations

import itertools
import re
from collections.abc import Iterator
from typing import NamedTuple
from urllib.parse import SplitResult, unquote, urlsplit

from clearcrew._json import Json, parse_if_json
from clearcrew.models._catalog import DEFAULT_PROVIDER, PROVIDERS, find_provider, provider_of_host

# The conventions' well-known values, where they differ from a provider's prefix.
_WELL_KNOWN = {
    "azure": "azure.ai.openai",
    "azure_ai": "azure.ai.inference",
    "bedrock": "aws.bedrock",
    "bedrock_mantle": "aws.bedrock",
    "gemini": "gcp.gemini",
    "mistral": "mistral_ai",
    "vertex_ai": "gcp.vertex_ai",
    "watsonx": "ibm.watsonx.ai",
    "xai": "x_ai",
}
# An unknown server goes by the provider whose API it speaks. `server.address` tells the two apart.
_API_PATHS = {
    "vertex_ai": r"/publishers/[^/]+/models/.+:\w+$",
    "gemini": r":((streamG|g)enerateContent|batchEmbedContents)$",
    "bedrock": r"/model/.+/(converse|converse-stream|invoke)$",
    "anthropic": r"/messages$",
    "ollama": r"/api/(chat|embed)$",
    "openai": r"/(chat/completions|responses|embeddings)$",
}
_OWN_MODEL = "custom"
_MODEL_IN_PATH = re.compile(
    r"/(?:models|tunedModels|endpoints)/([^/]+):\w+$|/model/(.+)/(?:converse|converse-stream|invoke)$"
)
_EVENT = re.compile(r"^(?:data:)? *(\{.*)", re.MULTILINE)
_FIRST_EVENTS = 4  # a stream names its model at the start, though Azure's first event has an empty name
_CACHE_WRITE = re.compile(r'"(?:cache_creation_input_tokens|cache_write_tokens)": *(\d{1,12})\b')


class ModelAddress(NamedTuple):
    provider: str
    model: str  # as the provider calls it
    host: str | None = None
    port: int | None = None


def locate_model(name: str, url: str | None = None, request_body: str | None = None) -> ModelAddress:
    """Where a request went. With only a `name`, where one is likely to go."""
    parts = _split_url(url)
    api = next((each for each, path in _API_PATHS.items() if re.search(path, parts.path)), None)
    prefix, _, rest = name.partition("/")
    named = find_provider(prefix)
    model = _requested_model(parts.path, request_body) or name
    # Of a user's own model or an embedder, the journal has the library's summary and not the real request.
    is_summary = not api or parts.path.endswith(("/embeddings", "/embed"))
    if model == name and named and rest and is_summary:
        model = rest
    if model == name:  # so what stands before a slash is part of the model's name
        named = None

    host = parts.hostname or ""
    if named and named._owns_host(host):
        provider = named.name
    elif host and (owner := provider_of_host(host)):
        provider = owner.name
    elif named and api != "vertex_ai" and not (api and named.name == DEFAULT_PROVIDER.name):
        provider = named.name
    elif not named and model == rest:  # a provider that the recording program had registered
        provider = prefix
    else:
        provider = api or _provider_by_pattern(model)
    port = parts.port or {"http": 80, "https": 443}.get(parts.scheme)
    return ModelAddress(_WELL_KNOWN.get(provider, provider), model, host or None, port if host else None)


def _split_url(url: str | None) -> SplitResult:
    try:
        parts = urlsplit(url or "")
        _ = parts.port
    except ValueError:  # as after redaction
        return urlsplit("")
    return parts


def _requested_model(path: str, request_body: str | None) -> str | None:
    if found := _MODEL_IN_PATH.search(path):
        return unquote(found[1] or found[2])
    return _text_at(parse_if_json(request_body), "model", "model_id")


def _provider_by_pattern(model: str) -> str:
    for provider in PROVIDERS.values():
        if provider.model_pattern and re.match(provider.model_pattern, model):
            return provider.name
    return _OWN_MODEL


def response_model_and_id(body: str) -> tuple[str | None, str | None]:
    """What a reply, whole or streamed, says of itself."""
    for event in itertools.islice(_events(body), _FIRST_EVENTS):
        for reply in event, event.get("response"), event.get("message"):
            if model := _text_at(reply, "model", "modelVersion", "model_id"):
                return model, _text_at(reply, "id", "responseId")
    return None, None


def cache_written_tokens(body: str) -> int | None:
    """For the runs of format 1, which had no column for this. Quotes in a reply's own text are escaped."""
    counts = _CACHE_WRITE.findall(body)
    return int(counts[-1]) if counts else None


def _events(body: str) -> Iterator[dict[str, Json]]:
    whole = parse_if_json(body)
    lines = (parse_if_json(found[1]) for found in _EVENT.finditer(body))
    return (event for event in ([whole] if isinstance(whole, dict) else lines) if isinstance(event, dict))


def _text_at(value: Json, *names: str) -> str | None:
    found = map(value.get, names) if isinstance(value, dict) else ()
    return next((text for text in found if text and isinstance(text, str)), None)
