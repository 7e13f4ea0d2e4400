"""The wire APIs: requests to JSON, and JSON to replies. Nothing here knows a socket or a provider.

To add an API, write a module here whose `CODEC` is a `Codec`, and add the module's name to `WireApi` in
`_settings.py`.
"""

from __future__ import annotations

from functools import cache
from importlib import import_module

from clearcrew.models._codecs.base import Codec, CodecOptions, StreamAssembler
from clearcrew.models._codecs.faults import classify_error
from clearcrew.models._codecs.framing import StreamParser
from clearcrew.models._settings import APIS, WireApi

__all__ = ["APIS", "Codec", "CodecOptions", "StreamAssembler", "StreamParser", "classify_error", "get_codec"]


@cache
def get_codec(api: WireApi) -> Codec:
    codec: Codec = import_module(f"{__name__}.{api}").CODEC
    return codec
