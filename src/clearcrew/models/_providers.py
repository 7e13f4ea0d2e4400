"""From a model's name to the endpoint that serves it."""

from __future__ import annotations

import os
import sys
from functools import cache

from clearcrew.errors import SetupError
from clearcrew.models import _local
from clearcrew.models._model import Model
from clearcrew.models._settings import Settings


def connect(settings: Settings) -> Model:
    from clearcrew.models._endpoint import Endpoint  # loads aiohttp, which reading a journal never needs

    prefix, _, rest = settings.model.partition("/")
    if prefix == "local":
        from clearcrew.models._embedded import Embedded

        return Embedded(settings, rest or _local.DEFAULT_MODEL)
    base_url = settings.base_url or _variable("OPENAI_BASE_URL", "OPENAI_API_BASE")
    key = settings.api_key or _variable("OPENAI_API_KEY")
    if not base_url and not key:
        raise SetupError(f"{settings.model!r} needs OPENAI_API_KEY, or a base URL (OPENAI_BASE_URL).")
    model = rest if prefix == "openai" else settings.model
    return Endpoint(settings, model, base_url or "https://api.openai.com/v1", key)


def default_model() -> str:
    """The model for an agent that names none."""
    if named := _variable("MODEL", "MODEL_NAME", "OPENAI_MODEL_NAME"):
        return named
    if _variable("OPENAI_API_KEY"):
        return "openai/gpt-4.1-mini"
    if _local.installed():
        return _embedded_by_default()
    raise SetupError(
        "No model is configured. Pass llm= to the agent, or set MODEL, or set a provider's key such as "
        'OPENAI_API_KEY, or install the embedded model with: pip install ".[local]"'
    )


@cache
def _embedded_by_default() -> str:
    name = f"local/{_local.DEFAULT_MODEL}"
    print(f"No model is configured, so the embedded one will answer: {name}", file=sys.stderr)
    return name


def _variable(*names: str) -> str | None:
    return next(filter(None, (os.environ.get(name, "").strip() for name in names)), None)
