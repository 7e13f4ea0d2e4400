"""The embedded model: llama.cpp in this process, reached through its own loopback port."""

from __future__ import annotations

import dataclasses

from clearcrew._threads import in_thread
from clearcrew._values import Reply, Request, Tokens
from clearcrew.errors import SetupError
from clearcrew.models import _local, _text_tools
from clearcrew.models._endpoint import Endpoint
from clearcrew.models._model import Wire
from clearcrew.models._settings import Settings

_LONGEST_REASON = 160  # characters


class Embedded(Endpoint):
    schema_with_tools = True

    def __init__(self, settings: Settings, model: str) -> None:
        settings = dataclasses.replace(
            settings,
            sampling={"temperature": 0} | settings.sampling,
            max_tokens=settings.max_tokens or 1024,  # a small model that starts to repeat itself never stops
            timeout=settings.timeout or 3600,  # requests queue, one at a time
        )
        super().__init__(settings, model, "http://127.0.0.1", None)

    def check(self) -> None:
        if not _local.installed():
            raise SetupError(f'{self.name!r} needs the local extra. In a clone: pip install ".[local]"')

    async def prepare(self) -> None:
        self._connect(*await in_thread(_local.serve, self._model, self._given.context_window))

    def price(self, tokens: Tokens) -> float:
        return 0.0

    def encode(self, request: Request) -> str:
        return super().encode(_text_tools.rewrite(_bounded(request), constrained=True))

    async def send(self, body: str, request: Request, wire: Wire) -> Reply:
        return _text_tools.read(await super().send(body, request, wire), request, constrained=True)


def _bounded(request: Request) -> Request:
    """Limit a manager's decision, or a small model can go on with its reason or its lists for ever.

    Only here, because a schema with such limits cannot be sent to providers as a strict one.
    """
    fields = (request.schema or {}).get("properties", {})
    names = fields.get("run", {}).get("items", {}).get("enum")
    if not request.schema or not names or list(fields)[:4] != ["reason", "run", "then", "answer"]:
        return request
    fields = fields | {key: fields[key] | {"maxItems": len(names)} for key in ("run", "answer")}
    fields["reason"] = fields["reason"] | {"maxLength": _LONGEST_REASON}
    schema = request.schema | {"properties": fields, "additionalProperties": False}
    return dataclasses.replace(request, schema=schema)
