"""How a user describes a model."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any


@dataclass(frozen=True, slots=True)
class Settings:
    model: str
    base_url: str | None = None
    api_key: str | None = field(default=None, repr=False)
    timeout: float | None = None
    max_tokens: int | None = None
    context_window: int | None = None
    sampling: dict[str, Any] = field(default_factory=dict)  # only what the user asked for
