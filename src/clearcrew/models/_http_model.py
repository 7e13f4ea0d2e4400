"""A model behind an HTTP endpoint: a provider, a codec and a transport put together."""

from __future__ import annotations

import re
from collections.abc import Callable, Mapping
from dataclasses import replace
from urllib.parse import quote

from clearcrew._console import warn
from clearcrew._findings import Fault
from clearcrew._json import Json, dumps
from clearcrew._threads import in_thread
from clearcrew._types import Reply, Request, Tokens
from clearcrew.errors import SetupError
from clearcrew.models._codecs import Codec, CodecOptions, get_codec
from clearcrew.models._codecs.faults import AUTH_FIX
from clearcrew.models._codecs.framing import decode_json
from clearcrew.models._connection import ProviderConnection
from clearcrew.models._model import PartRefused, RawModel, RawResponse
from clearcrew.models._origins import auth_advice
from clearcrew.models._prices import Prices
from clearcrew.models._providers import Endpoint, Provider
from clearcrew.models._repair import repair_reply
from clearcrew.models._sampling import TOOLS_NEED_RESPONSES, Sampling
from clearcrew.models._settings import ModelSettings, Quirks
from clearcrew.models._text_tools import describe_tools, read_tool_call

_SIGNED_BY_HOST = "gemini", "responses"  # each service that speaks these refuses the reasoning of the others
_KNOW_THEIR_MODELS = "gemini", "converse"  # these codecs leave a schema out where it would shut out tools
_NO_TOOL_SUPPORT = (
    r"(?i)not support (tool|function)|tool.{0,30}not supported|support tool use|--jinja|auto-tool-choice"
)
# What a model may lack that no answer depends on, and how a server says so.
_REFUSALS = {
    "streams": r"(?i)verified to stream|'stream' does not support true|streaming is not supported",
    "streams with tools": r"(?i)tool use in streaming mode",
    "system role": r"(?i)support system messages|system role (is )?not supported|role' does not support 'system'",
}

_lacking: dict[tuple[str | None, str], set[str]] = {}  # as learnt in this process, by a model's URL and name


class HttpModel(RawModel):
    """`problem` says why no call can succeed. It is raised only by `check`, since a replay makes no call."""

    _is_constrained = False  # whether the server can hold a text tool call to a schema

    def __init__(
        self,
        settings: ModelSettings,
        provider: Provider,
        endpoint: Endpoint,
        prices: Prices | None,
        problem: str = "",
    ) -> None:
        # Journals hold these two strings, and a run resumes only if they are unchanged.
        self.name = settings.model
        answer_format = {"response_format": settings.response_format} if settings.response_format else {}
        self.settings = dumps({**settings.sampling, **answer_format, **settings.extra_body})
        self.max_tokens = settings.max_tokens
        self.context_window = settings.context_window
        self.concurrency = provider.concurrency
        self._uses_text_tools = settings.native_tools is False
        self.schema_with_tools = (
            provider.schema_with_tools or self._uses_text_tools or endpoint.api in _KNOW_THEIR_MODELS
        )
        self.is_ready = prices is None or prices.is_loaded
        self._settings = settings
        self._provider = provider
        self._account = hash((endpoint.key, settings.account))
        self._endpoint = endpoint
        self._prices = prices
        self._problem = problem
        self._codec = get_codec(endpoint.api)
        self._fetches_images = endpoint.api not in ("ollama", "converse")
        quirks = _apply_native_schema(provider.quirks, settings.native_schema)
        has_choices = settings.extra_body.get("n") not in (None, 1)
        self._options = CodecOptions(
            endpoint.model,
            quirks=quirks,
            context_window=settings.context_window,
            cache=settings.cache,
            has_choices=has_choices,
            response_format=settings.response_format,
            issuer="" if provider.name == "openai" or endpoint.api not in _SIGNED_BY_HOST else provider.name,
        )
        self._sampling = Sampling(settings, endpoint, quirks)
        self._known_options: dict[tuple[int, bool], CodecOptions] = {}
        try:
            self._sampling.check()
            if endpoint.base_url:
                self._connect(endpoint)
        except SetupError as error:
            self._problem = self._problem or str(error)
        if not self._problem:
            for sentence in self._sampling.dropped():
                warn(f"{sentence}.")

    def _connect(self, endpoint: Endpoint) -> None:
        codec, settings, provider = self._codec, self._settings, self._provider

        def connect(path: str, *, stream: bool) -> ProviderConnection:
            path = path.format(model=quote(endpoint.model, safe=""))
            headers = codec.headers(settings.api_version)
            return ProviderConnection(settings, provider, endpoint, path, headers, stream=stream)

        self._connection = self._stream_connection = connect(codec.PATH, stream=False)
        if (
            codec.STREAM_PATH or type(provider).build_url is not Provider.build_url
        ):  # else the URL is the same
            self._stream_connection = connect(codec.STREAM_PATH or codec.PATH, stream=True)
        self.url = self._connection.url

    def check(self) -> None:
        if self._problem:
            raise SetupError(self._problem)

    async def prepare(self) -> None:
        if self._prices:
            await in_thread(self._prices.load)
        self.is_ready = True

    def price(self, tokens: Tokens, /) -> float | None:
        return self._prices.cost(tokens) if self._prices else None

    def encode(self, request: Request) -> str:
        if request.stream != self._is_streamed(request):
            request = replace(request, stream=not request.stream)
        if self._uses_text_tools:
            request = describe_tools(request, constrained=self._is_constrained)
        if self._lacks("system role"):
            messages = [replace(m, role="user") if m.role == "system" else m for m in request.messages]
            request = replace(request, messages=messages)
        body = self._provider._adapt_body(
            self._endpoint, self._codec.encode(request, self._options_for(request))
        )
        if self._settings.extra_body:
            body = _merge_json(body, self._settings.extra_body)
        return dumps(body)

    def _options_for(self, request: Request) -> CodecOptions:
        key = self._sampling.revision, bool(request.tools)
        if key not in self._known_options:
            self._known_options[key] = replace(self._options, sampling=self._sampling.sent(has_tools=key[1]))
        return self._known_options[key]

    def _lacks(self, feature: str) -> bool:
        return bool(_lacking) and feature in _lacking.get((self.url, self.name), ())

    def _is_streamed(self, request: Request) -> bool:
        if self._lacks("streams") or (request.tools and self._lacks("streams with tools")):
            return False
        if request.stream or self._settings.stream:
            return True
        return self._codec.requires_stream(request, self._options_for(request))

    def _dropped_settings(self) -> list[str]:
        return self._sampling.dropped()

    async def send(self, body: str, request: Request, raw: RawResponse) -> Reply:
        self.check()
        has_text_tools = self._uses_text_tools and bool(request.tools)
        stream = None
        if self._is_streamed(request):
            # A text tool call is not for the reader, and cannot be told from an answer until it ends.
            stream = _ReplyStream(self._codec, self._options, None if has_text_tools else raw.on_text)
        reply = await self._post(body, request, raw, stream)

        if has_text_tools:
            reply = read_tool_call(reply, request, constrained=self._is_constrained)
        reply = _check_tool_stop(repair_reply(reply, request), request)
        is_unshown = not stream.has_shown_text if stream else request.stream
        if is_unshown and raw.on_text and reply.text:
            raw.on_text(reply.text)
        return reply

    async def _post(
        self, body: str, request: Request, raw: RawResponse, stream: _ReplyStream | None
    ) -> Reply:
        try:
            return await (self._stream_connection if stream else self._connection).exchange(
                body.encode(errors="replace"),
                raw,
                lambda text: stream.finish() if stream and stream.has_begun else self._decode(text),
                on_chunk=stream.feed if stream else None,
                read_error=lambda status, text: self._codec.reply_in_error(status, text, self._options),
            )
        except Fault as fault:
            fault.tokens = fault.tokens or (stream.tokens if stream else None)
            if fault.code == "bad-request" and raw.status in (400, 422):
                self._learn(fault.message, request, body, was_streamed=bool(stream))
            self._advise(fault, request)
            raise

    def _learn(self, error: str, request: Request, body: str, *, was_streamed: bool) -> None:
        """Raise `PartRefused` if the error names something that requests can do without."""

        def has_changed() -> bool:
            return (self.encode(request), self._is_streamed(request)) != (body, was_streamed)

        if not has_changed():  # else another call has learnt it since this one was sent
            lacks = {name for name, sign in _REFUSALS.items() if re.search(sign, error)}
            _lacking.setdefault((self.url, self.name), set()).update(lacks)
        if not has_changed():
            self._sampling.learn(error, self._options_for(request).sampling)
        if has_changed():
            raise PartRefused("bad-request", error) from None

    def _advise(self, fault: Fault, request: Request) -> None:
        if re.search(TOOLS_NEED_RESPONSES, fault.message):
            fault.fix = 'Give LLM(api="responses"): over Chat, this model takes no tools while it reasons.'
        elif request.tools and not self._uses_text_tools and re.search(_NO_TOOL_SUPPORT, fault.message):
            fault.fix = "LLM(native_tools=False) describes the tools in the prompt."
            fault.retry = False
        elif fault.code == "auth" and fault.fix == AUTH_FIX:
            fault.fix = auth_advice(self._settings, self._provider, self._endpoint)

    def _decode(self, body: str) -> Reply:
        try:
            parsed = decode_json(body)
        except ValueError:
            if not re.match(r"\s*(data:|event:|:|\{.*\}\r?\n\{)", body[:4096]):
                raise
            # A stream that was not asked for, or whose content type did not say that it is one.
            stream = _ReplyStream(self._codec, self._options, None)
            stream.feed(body.encode())
            return stream.finish()
        return self._codec.decode(parsed, self._options)


class _ReplyStream:
    """A reply that is put together as its bytes arrive."""

    def __init__(self, codec: Codec, options: CodecOptions, on_text: Callable[[str], None] | None) -> None:
        self._parser = codec.stream_parser()
        self._assembler = codec.assembler(options)
        self._on_text = on_text
        self.has_begun = False
        self.has_shown_text = False

    @property
    def tokens(self) -> Tokens | None:
        return self._assembler.tokens

    def feed(self, chunk: bytes) -> None:
        self.has_begun = True
        self._add_events(self._parser.feed(chunk))

    def finish(self) -> Reply:
        self._add_events(self._parser.close())
        return self._assembler.finish()

    def _add_events(self, events: list[Json]) -> None:
        for event in events:
            text = self._assembler.feed(event)
            if text and self._on_text:
                self.has_shown_text = True
                self._on_text(text)


def _check_tool_stop(reply: Reply, request: Request) -> Reply:
    """A reply that stopped to call tools, and has no calls, lost them on the way."""
    if reply.stop != "tools" or reply.calls:
        return reply
    # Some gateways get a typed answer by forcing a tool of their own, and pass on its stop reason.
    is_typed_answer = request.schema and (request.must_answer or not request.tools)
    if is_typed_answer or reply._unclear:
        return replace(reply, stop="end")
    message = "the model stopped to call a tool, but the reply has no call"
    fix = "Check the server's tool-call parser, or set LLM(native_tools=False)."
    raise Fault("unavailable", message, fix, retry=True, tokens=reply.tokens)


def _apply_native_schema(quirks: Quirks, native_schema: bool | None) -> Quirks:
    if native_schema is None:
        return quirks
    return replace(quirks, response_format="json_schema" if native_schema else "none")


def _merge_json(body: Mapping[str, Json], extra: Mapping[str, Json]) -> dict[str, Json]:
    """Objects merge, so that one of Ollama's `options` does not displace the rest. So do lists of tools."""
    merged = dict(body)
    for name, value in extra.items():
        if isinstance(value, Mapping) and isinstance(body.get(name), Mapping):
            merged[name] = _merge_json(body[name], value)
        elif name == "tools" and isinstance(value, list):
            merged[name] = [*body.get(name, ()), *value]
        else:
            merged[name] = value
    return merged
