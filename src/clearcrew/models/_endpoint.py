"""A model behind an HTTP endpoint."""

from __future__ import annotations

import json
import re
from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import TYPE_CHECKING
from urllib.parse import urlsplit

from clearcrew._findings import Fault
from clearcrew._json import Json, dumps
from clearcrew._secrets import Secrets, basic_token, credentials_in, without_user
from clearcrew._text import clip
from clearcrew._threads import call_user, in_thread
from clearcrew._types import Reply, Request, Tokens
from clearcrew.errors import SetupError
from clearcrew.models import _codecs, _text_tools
from clearcrew.models._codecs.mend import mend
from clearcrew.models._http import Link
from clearcrew.models._model import Model, RawResponse
from clearcrew.models._settings import Settings

if TYPE_CHECKING:
    from clearcrew.models._providers import Address

_LONGEST_UNSTREAMED = 21_000  # output tokens; Anthropic asks that longer replies be streamed
_MALFORMED = ValueError, LookupError, TypeError, AttributeError, RecursionError
_NO_TOOLS = (
    r"(?i)not support (tool|function)|tool.{0,30}not supported|support tool use|--jinja|auto-tool-choice"
)


class Endpoint(Model):
    _constrained = False  # whether the server can hold a tool call, written as text, to a schema

    def __init__(self, settings: Settings, address: Address) -> None:
        provider = address.provider
        self.name = settings.model
        self.settings = dumps({**settings.sampling, **settings.extra_body})
        self.max_tokens = settings.max_tokens
        self.context_window = settings.context_window
        self.concurrency = provider.concurrency
        self._text_tools = settings.native_tools is False
        self.schema_with_tools = provider.schema_with_tools or self._text_tools
        self.is_ready = address.prices is None or address.prices.is_loaded
        self._given, self._address, self._api = settings, address, provider.api
        self._codec = _codecs.codec(provider.api)
        self._target = _codecs.Target(
            address.model,
            settings.sampling,
            _quirks(settings, address),
            settings.context_window,
            settings.cache,
        )
        self._problem = address.problem
        if address.base_url:
            try:
                self._connect(address.base_url, address.key)
            except SetupError as error:
                self._problem = self._problem or str(error)

    def _connect(self, base_url: str, key: str | None) -> None:
        parts = urlsplit(without_user(base_url))
        if parts.scheme not in ("http", "https") or not parts.hostname:
            raise SetupError(f"The base URL of {self.name!r} must begin with http:// or https://.")
        parts = parts._replace(path=parts.path + self._codec.PATH, fragment="")
        self._link = Link(parts.geturl(), self._given)
        self.url = parts._replace(query="").geturl()

        headers = {"Content-Type": "application/json", **self._address.headers}
        if basic := basic_token(base_url):
            headers["Authorization"] = f"Basic {basic}"
        if key and not callable(self._given.api_key):
            key, name = _sendable(key, f"The API key of {self.name!r}"), self._address.key_header
            headers[name] = f"Bearer {key}" if name == "Authorization" else key
        extra = _checked(self._given.extra_headers)
        self._headers = _overridden(headers, extra)
        in_urls = credentials_in(base_url) + credentials_in(self._link.proxy or "")
        self._secrets = Secrets([key, *in_urls, *(value for value in extra.values() if len(value) > 4)])

    def check(self) -> None:
        if self._problem:
            raise SetupError(self._problem)

    async def prepare(self) -> None:
        if prices := self._address.prices:
            await in_thread(prices.load)
        self.is_ready = True

    def price(self, tokens: Tokens) -> float | None:
        return self._address.prices.of(tokens) if self._address.prices else None

    def encode(self, request: Request) -> str:
        body = self._codec.encode(self._as_sent(request), self._target)
        return dumps(_merged(body, self._given.extra_body) if self._given.extra_body else body)

    def _as_sent(self, request: Request) -> Request:
        if not request.stream and self._streams(request):
            request = replace(request, stream=True)
        return _text_tools.rewrite(request, constrained=self._constrained) if self._text_tools else request

    def _streams(self, request: Request) -> bool:
        required = self._api == "anthropic" and (request.max_tokens or 0) > _LONGEST_UNSTREAMED
        return request.stream or self._given.stream or required

    async def send(self, body: str, request: Request, wire: RawResponse) -> Reply:
        self.check()
        headers, secrets = self._headers, self._secrets
        # A tool call written as text is not for the reader, and is not known for one until it ends.
        as_text = self._text_tools and bool(request.tools)
        stream = self._stream(None if as_text else wire.on_text) if self._streams(request) else None
        try:
            if callable(self._given.api_key):
                token = await _token_from(self._given.api_key)
                headers = _overridden(headers, {"Authorization": f"Bearer {token}"})
                secrets = secrets.plus(token)
            answered = await self._link.post(headers, body, wire, stream.feed if stream else None)
            if wire.status != 200:
                raise _refusal(wire.status or 0, secrets.scrub(wire.body), answered)
            reply = stream.finish() if stream and stream.began else self._decode(wire.body)
        except BaseException as error:
            wire.body = secrets.scrub(wire.body)
            fault = _unreadable(wire.body) if wire.status and isinstance(error, _MALFORMED) else error
            if not isinstance(fault, Fault):
                raise
            fault.message = secrets.scrub(fault.message)
            if request.tools and not self._text_tools and re.search(_NO_TOOLS, fault.message):
                fault.fix, fault.retry = "LLM(native_tools=False) describes the tools in the prompt.", False
            raise fault from None
        wire.body = secrets.scrub_reply(wire.body)
        return self._finished(reply, request, wire, stream)

    def _finished(self, reply: Reply, request: Request, wire: RawResponse, stream: _Stream | None) -> Reply:
        if self._text_tools and request.tools:
            reply = mend(reply, replace(request, tools=()))  # a call in a think block was only considered
            reply = _text_tools.read(reply, request, constrained=self._constrained)
        reply = mend(reply, request)
        if stream and not stream.was_heard and wire.on_text and reply.text:
            wire.on_text(reply.text)
        return reply

    def _stream(self, on_text: Callable[[str], None] | None) -> _Stream:
        return _Stream(_codecs.Events(self._api == "ollama"), self._codec.assembler(self._target), on_text)

    def _decode(self, body: str) -> Reply:
        try:
            whole = json.loads(body)
        except ValueError:
            if not re.match(r"\s*(data:|event:|:|\{.*\}\r?\n\{)", body[:4096]):
                raise
            stream = self._stream(None)  # one that was not asked for, or not labelled as one
            stream.feed(body.encode())
            return stream.finish()
        return self._codec.decode(whole, self._target)


class _Stream:
    """A reply that is put together as its bytes arrive."""

    def __init__(
        self, events: _codecs.Events, assembler: _codecs.Assembler, on_text: Callable[[str], None] | None
    ) -> None:
        self._events, self._assembler, self._on_text = events, assembler, on_text
        self.began = self.was_heard = False

    def feed(self, chunk: bytes) -> None:
        self.began = True
        self._take(self._events.feed(chunk))

    def finish(self) -> Reply:
        self._take(self._events.close())
        return self._assembler.finish()

    def _take(self, events: list[Json]) -> None:
        for event in events:
            if (text := self._assembler.feed(event)) and self._on_text:
                self.was_heard = True
                self._on_text(text)


def _quirks(settings: Settings, address: Address) -> frozenset[str]:
    quirks = frozenset(address.provider.quirks.split())
    if settings.native_schema is None:
        return quirks
    return quirks - {"json_object"} | (set() if settings.native_schema else {"no_schema"})


def _merged(body: Mapping[str, Json], extra: Mapping[str, Json]) -> dict[str, Json]:
    """Objects merge, so that one of Ollama's `options` does not displace the rest."""
    merged = dict(body)
    for name, value in extra.items():
        both = isinstance(value, Mapping) and isinstance(body.get(name), Mapping)
        merged[name] = _merged(body[name], value) if both else value
    return merged


def _overridden(headers: dict[str, str], by: dict[str, str]) -> dict[str, str]:
    names = {name.lower() for name in by}
    return {name: value for name, value in headers.items() if name.lower() not in names} | by


def _checked(headers: Mapping[str, str]) -> dict[str, str]:
    if not all(isinstance(name, str) and re.fullmatch(r"[\w.-]+", name, re.ASCII) for name in headers):
        raise SetupError("The names in LLM(extra_headers=) may hold only letters, digits, '-', '_' and '.'.")
    return {name: _sendable(value, f"The header {name!r}") for name, value in headers.items()}


def _sendable(value: object, what: str) -> str:
    if not isinstance(value, str):
        raise SetupError(f"{what} must be text, not {type(value).__name__}.")
    value = value.strip()
    if not (value.isascii() and value.isprintable()):
        raise SetupError(f"{what} holds a line break or a character that is not plain ASCII. Copy it again.")
    return value


async def _token_from(source: Callable[[], object]) -> str:
    fix = "Check the function given as LLM(api_key=)."
    try:
        token = await call_user(source)
    except Exception as error:  # its text may hold credentials that are not known here
        raise Fault("auth", f"the token function raised {type(error).__name__}", fix) from None
    try:
        return _sendable(token, "The token")
    except SetupError as error:
        raise Fault("auth", str(error), fix) from None


def _refusal(status: int, body: str, headers: Mapping[str, str]) -> Fault:
    if 300 <= status < 400:
        message = f"HTTP {status}: the server redirects, which is not followed"
        return Fault("bad-request", message, "Give the API's final address as the base URL.")
    return _codecs.classify(status, body, headers)


def _unreadable(body: str) -> Fault:
    fix = "Check that the base URL leads to the API."
    return Fault("unavailable", f"unreadable reply: {clip(body) or 'it is empty'}", fix, retry=True)
