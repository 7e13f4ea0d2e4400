"""Bring your own model or provider.

Subclass `Model` for a model that you reach with your own code. Use `Provider` and `register_provider` for a
service that speaks an API that clearcrew knows. The other names are the values that those two work with.
"""

from typing import TYPE_CHECKING

from clearcrew._lazy import lazy_exports

if TYPE_CHECKING:
    from clearcrew._findings import Fault
    from clearcrew._types import Message, Reply, Request, Tokens, ToolCall, ToolSpec
    from clearcrew.models._catalog import register_provider
    from clearcrew.models._model import Model
    from clearcrew.models._providers import Endpoint, HttpRequest, Provider
    from clearcrew.models._settings import Quirks
else:
    __getattr__ = lazy_exports(
        __name__,
        {
            "_model": "Fault Message Model Reply Request Tokens ToolCall ToolSpec",
            "_providers": "Endpoint HttpRequest Provider",
            "_catalog": "register_provider",
            "_settings": "Quirks",
        },
    )

__all__ = [
    "Endpoint",
    "Fault",
    "HttpRequest",
    "Message",
    "Model",
    "Provider",
    "Quirks",
    "Reply",
    "Request",
    "Tokens",
    "ToolCall",
    "ToolSpec",
    "register_provider",
]
