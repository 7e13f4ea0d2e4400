"""The adapter that makes a `Model` of a function from messages to text, such as `BaseLLM.call`."""

from __future__ import annotations

import json
from collections.abc import Callable

import pydantic_core

from clearcrew._json import Json, dumps
from clearcrew._secrets import Secrets
from clearcrew._threads import call_user
from clearcrew._types import Message, Reply, Request
from clearcrew.models._model import RawModel, RawResponse, raise_as_fault
from clearcrew.models._repair import repair_reply
from clearcrew.models._text_tools import describe_tools, read_tool_call


class TextModel(RawModel):
    """The function gets plain messages and gives text, so tools and types reach it through the prompt."""

    def __init__(self, name: str, call: Callable[[list[dict[str, Json]]], object], api_key: object) -> None:
        self.name = name
        self._call = call
        self._api_key = api_key if isinstance(api_key, str) else ""

    def _scrub(self, text: str) -> str:
        if self._api_key:
            text = text.replace(self._api_key, "[key]")
        return Secrets(self.secrets()).scrub(text)

    def encode(self, request: Request) -> str:
        messages = describe_tools(request, constrained=False).messages
        return dumps([_chat_message(message) for message in messages])

    async def send(self, body: str, request: Request, raw: RawResponse) -> Reply:
        try:
            value = await call_user(self._call, json.loads(body))
        except Exception as error:
            raise_as_fault(error, self._scrub, "Check the model class's `call`.")
        raw.body = _reply_text(value)
        if raw.on_text:
            raw.on_text(raw.body)
        return repair_reply(read_tool_call(Reply(raw.body), request, constrained=False), request)


def _reply_text(value: object) -> str:
    if isinstance(value, str):
        return value
    if value is None:
        return ""
    return pydantic_core.to_json(value, fallback=str).decode()


def _chat_message(message: Message) -> dict[str, Json]:
    if not message.images:
        return {"role": message.role, "content": message.content}
    images = [{"type": "image_url", "image_url": {"url": url}} for url in message.images]
    return {"role": message.role, "content": [{"type": "text", "text": message.content}, *images]}
