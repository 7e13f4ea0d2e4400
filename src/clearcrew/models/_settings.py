"""How a user describes a model."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any


@dataclass(frozen=True, slots=True, kw_only=True)
class Settings:
    model: str
    base_url: str | None = field(default=None, repr=False)
    api_key: str | Callable[[], Any] | None = field(
        default=None, repr=False
    )  # a callable gives a bearer token
    api: str | None = None  # chat, responses, anthropic or ollama
    api_version: str | None = None
    timeout: float | None = None
    idle_timeout: float | None = None
    max_tokens: int | None = None
    context_window: int | None = None
    stream: bool | None = None
    cache: bool | None = None
    native_tools: bool | None = None
    native_schema: bool | None = None
    price: Sequence[float] | None = (
        None  # dollars per million tokens: input, output, and perhaps cached input
    )
    priced_as: str | None = None  # the real model behind a deployment's name
    proxy: str | None = field(default=None, repr=False)
    ca_bundle: str | None = None
    extra_headers: Mapping[str, str] = field(default_factory=dict, repr=False)
    extra_body: Mapping[str, Any] = field(default_factory=dict)
    sampling: dict[str, Any] = field(default_factory=dict)  # only what the user asked for
