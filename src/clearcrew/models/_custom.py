"""The adapters around users' models: a subclass of `Model`, or a function from messages to text."""

from __future__ import annotations

import inspect
import json
from collections.abc import Callable
from dataclasses import replace
from operator import attrgetter
from typing import NoReturn

import pydantic_core

from clearcrew._findings import Fault
from clearcrew._json import Json, dumps
from clearcrew._keys import register_keys
from clearcrew._secrets import Secrets
from clearcrew._threads import call_user
from clearcrew._types import Message, Reply, Request, Tokens
from clearcrew.errors import SetupError
from clearcrew.models._images import chat_image, image_parts
from clearcrew.models._model import Model, RawModel, RawResponse, raise_as_fault
from clearcrew.models._repair import repair_reply
from clearcrew.models._text_tools import describe_tools, read_tool_call
from clearcrew.models._usage import is_price

_NOT_A_PRICE = "a price is None or a float from 0 up, not {!r}"


class UserModel(RawModel):
    """A user's `Model` as the runtime sees it: its methods raise SetupError before a run, and `Fault` in one."""

    def __init__(self, model: Model) -> None:
        self._model = model
        self._class_name = type(model).__name__

    def check(self) -> None:
        for method in ("check", "price", "secrets", "encode"):
            if inspect.iscoroutinefunction(getattr(self._model, method)):
                raise SetupError(f"{self._class_name}.{method} must not be async. Write it with a plain def.")
        try:
            register_keys(*self._model.secrets())
        except Exception as error:  # its text cannot be scrubbed
            raise SetupError(
                f"{self._class_name}.secrets raised {type(error).__name__}. Make it return a list of texts."
            ) from None
        try:
            self._run_check()
            if self.is_ready:  # else `prepare` may be what loads the prices
                self._price_for_budget(Tokens(1, 1))
        except Fault as fault:
            raise SetupError(f"{self.name!r} cannot be used: {fault}. {fault.fix}") from fault.__cause__

    def _run_check(self) -> None:
        try:
            self._model.check()
        except SetupError:
            raise
        except Exception as error:
            self._raise_fault("check", error)

    async def prepare(self) -> None:
        try:
            await call_user(self._model.prepare)
        except Exception as error:
            self._raise_fault("prepare", error)

    def encode(self, request: Request) -> str:
        try:
            return self._model.encode(request)
        except Exception as error:
            self._raise_fault("encode", error)

    async def send(self, body: str, request: Request, raw: RawResponse) -> Reply:
        reply = await self._model.send(body, request, raw)
        # A fault from here ends the attempt with its reply and usage on record. One from `price` would not.
        try:
            self._ask_price(reply.tokens or Tokens(len(body) // 4, len(reply.text) // 4))
        except Fault as fault:
            raise replace(fault, tokens=reply.tokens, retry=False) from fault.__cause__
        return reply

    def price(self, tokens: Tokens, /) -> float | None:
        try:
            usd = self._ask_price(tokens)
        except Fault:  # the attempt has failed already, in `send`, and must still be put on record
            return None
        return usd if is_price(usd) else None

    def _price_for_budget(self, tokens: Tokens) -> float | None:
        usd = self._ask_price(tokens)
        if usd is not None and not is_price(usd):
            self._raise_fault("price", TypeError(_NOT_A_PRICE.format(usd)))
        return usd

    def _ask_price(self, tokens: Tokens) -> float | None:
        try:
            usd = self._model.price(tokens)
            if usd is not None and not isinstance(usd, int | float):
                raise TypeError(_NOT_A_PRICE.format(usd))
        except Exception as error:
            self._raise_fault("price", error)
        return usd

    def _raise_fault(self, method: str, error: Exception) -> NoReturn:
        where = f"{self._class_name}.{method}"
        try:
            raise_as_fault(error, Secrets(self._model.secrets()).scrub, f"Check {where}.")
        except Fault as fault:
            fault.message = f"{where} raised {fault.message}"
            raise


# Read from the user's model each time, since `prepare` or the user may change them.
for _attribute in inspect.get_annotations(Model):
    setattr(UserModel, _attribute, property(attrgetter(f"_model.{_attribute}")))


class TextModel(RawModel):
    """A function from plain messages to text, such as `BaseLLM.call`. Tools and types go in the prompt."""

    _prefers_text = True  # one that formats each message's content would put base64 in its prompt

    def __init__(self, name: str, call: Callable[[list[dict[str, Json]]], object], api_key: object) -> None:
        self.name = name
        self._call = call
        self._api_key = api_key if isinstance(api_key, str) else ""
        register_keys(self._api_key)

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
    images = image_parts(message, chat_image)
    return {"role": message.role, "content": [{"type": "text", "text": message.content}, *images]}
