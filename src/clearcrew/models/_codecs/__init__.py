"""Each provider's wire format: values to JSON and back. Nothing here knows a socket."""

from __future__ import annotations

from functools import cache
from importlib import import_module

from clearcrew._text import format_list
from clearcrew.models._codecs.base import Assembler, Codec, Target
from clearcrew.models._codecs.events import Events
from clearcrew.models._codecs.faults import classify

__all__ = ["APIS", "Assembler", "Codec", "Events", "Target", "classify", "codec"]

APIS = ("chat", "responses", "anthropic", "ollama")


@cache
def codec(api: str) -> Codec:
    if api not in APIS:
        raise ValueError(f"there is no API called {api!r}, only {format_list(APIS)}")
    found: Codec = import_module(f"{__name__}.{api}").CODEC
    return found
