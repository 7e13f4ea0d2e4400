"""A user's own model class, behind the interface that the runtime calls."""

from __future__ import annotations

import json
from collections.abc import Callable
from typing import Any

import pydantic_core

from clearcrew._findings import Fault
from clearcrew._json import Json, dumps
from clearcrew._text import clip
from clearcrew._threads import call_user
from clearcrew._types import Message, Reply, Request
from clearcrew.models import _text_tools
from clearcrew.models._model import Model, RawResponse


class Custom(Model):
    """It gets plain messages and gives text, so tools and types reach it through the prompt."""

    def __init__(self, name: str, call: Callable[..., Any], secret: object) -> None:
        self.name = name
        self._call = call
        self._secret = secret if isinstance(secret, str) else ""

    def encode(self, request: Request) -> str:
        return dumps(
            [_plain(message) for message in _text_tools.rewrite(request, constrained=False).messages]
        )

    async def send(self, body: str, request: Request, wire: RawResponse) -> Reply:
        from clearcrew.models._codecs.mend import mend

        try:
            value = await call_user(self._call, json.loads(body))
        except Exception as error:
            raise self._fault(error) from error
        wire.body = (
            value
            if isinstance(value, str)
            else ""
            if value is None
            else pydantic_core.to_json(value, fallback=str).decode()
        )
        if wire.on_text:
            wire.on_text(wire.body)
        return mend(_text_tools.read(Reply(wire.body), request, constrained=False), request)

    def _fault(self, error: Exception) -> Fault:
        from clearcrew.models._codecs import classify

        said = f"{type(error).__name__}: {error}"
        message = clip(said.replace(self._secret, "[key]") if self._secret else said, 500)
        if isinstance(status := getattr(error, "status_code", None), int):  # as the providers' SDKs raise
            return classify(status, message, {})
        passing = isinstance(error, TimeoutError | ConnectionError)
        return Fault("unavailable", message, "Check the model class's `call`.", retry=passing)


def _plain(message: Message) -> dict[str, Json]:
    images = [{"type": "image_url", "image_url": {"url": url}} for url in message.images]
    content = [{"type": "text", "text": message.content}, *images] if images else message.content
    return {"role": message.role, "content": content}
