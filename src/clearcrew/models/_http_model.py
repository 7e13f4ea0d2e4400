"""A model behind an HTTP endpoint: a provider, a codec and a transport put together."""

from __future__ import annotations

import inspect
import re
from collections.abc import Callable, Mapping
from dataclasses import replace
from urllib.parse import urlsplit

from clearcrew._findings import Fault
from clearcrew._json import Json, dumps
from clearcrew._keys import register_keys, register_token
from clearcrew._secrets import Secrets, basic_token, credentials_in, register_url_keys, without_user
from clearcrew._text import clip
from clearcrew._threads import call_user, in_thread
from clearcrew._types import Reply, Request, Tokens
from clearcrew.errors import SetupError
from clearcrew.models._codecs import Codec, CodecOptions, classify_error, get_codec
from clearcrew.models._codecs.framing import decode_json
from clearcrew.models._http import HttpTransport
from clearcrew.models._model import RawModel, RawResponse
from clearcrew.models._prices import Prices
from clearcrew.models._providers import Endpoint, HttpRequest, Provider
from clearcrew.models._repair import repair_reply
from clearcrew.models._settings import ModelSettings, Quirks
from clearcrew.models._text_tools import describe_tools, read_tool_call

_MALFORMED = ValueError, LookupError, TypeError, AttributeError, RecursionError
_NO_TOOL_SUPPORT = (
    r"(?i)not support (tool|function)|tool.{0,30}not supported|support tool use|--jinja|auto-tool-choice"
)
_LONGEST_PLAIN_HEADER = 4  # characters; a value such as "1" or "true" is no secret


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
        self.settings = dumps({**settings.sampling, **settings.extra_body})
        self.max_tokens = settings.max_tokens
        self.context_window = settings.context_window
        self.concurrency = provider.concurrency
        self._uses_text_tools = settings.native_tools is False
        self.schema_with_tools = provider.schema_with_tools or self._uses_text_tools
        self.is_ready = prices is None or prices.is_loaded
        self._settings = settings
        self._provider = provider
        self._endpoint = endpoint
        self._prices = prices
        self._problem = problem
        self._codec = get_codec(endpoint.api)
        self._fetches_images = endpoint.api != "ollama"
        quirks = _apply_native_schema(provider.quirks, settings.native_schema)
        has_choices = settings.extra_body.get("n") not in (None, 1)
        self._options = CodecOptions(
            endpoint.model, settings.sampling, quirks, settings.context_window, settings.cache, has_choices
        )
        if endpoint.base_url:
            try:
                self._connect(endpoint)
            except SetupError as error:
                self._problem = self._problem or str(error)

    def _connect(self, endpoint: Endpoint) -> None:
        """Work out everything that is the same for each attempt: URLs, fixed headers and secrets."""
        base_url = endpoint.base_url
        endpoint = replace(endpoint, base_url=without_user(base_url))
        url = self._build_url(endpoint, stream=False)
        stream_url = self._build_url(endpoint, stream=True)
        self._transport = self._stream_transport = self._open_transport(url)
        secrets = [endpoint.key, *credentials_in(base_url), *credentials_in(url)]
        if stream_url != url:
            self._stream_transport = self._open_transport(stream_url)
            secrets += credentials_in(stream_url)
        if self._transport.proxy:
            secrets += credentials_in(self._transport.proxy)
        self.url = without_user(url).partition("?")[0]

        if endpoint.key and not callable(self._settings.api_key):
            endpoint = replace(
                endpoint, key=_check_header_value(endpoint.key, f"The API key of {self.name!r}")
            )
        self._endpoint = endpoint
        headers = {"Content-Type": "application/json", **self._codec.headers(self._settings.api_version)}
        if basic := basic_token(base_url):
            headers["Authorization"] = f"Basic {basic}"
        extra = _check_headers(self._settings.extra_headers)
        self._headers = _merge_headers(headers, extra)
        # The user's own headers win over a key, but a token function wins over them.
        self._final_headers = {} if callable(self._settings.api_key) else extra
        secrets += [endpoint.key, *(value for value in extra.values() if len(value) > _LONGEST_PLAIN_HEADER)]
        self._secrets = Secrets(secrets)
        register_keys(endpoint.key)
        for address in filter(None, [base_url, url, self._transport.proxy]):
            register_url_keys(address)

    def _build_url(self, endpoint: Endpoint, *, stream: bool) -> str:
        method = f"{type(self._provider).__name__}.build_url"
        if inspect.iscoroutinefunction(self._provider.build_url):
            raise SetupError(f"{method} must not be async. Write it with a plain def.")
        try:
            return self._provider.build_url(endpoint, self._codec.PATH, stream)
        except SetupError:
            raise
        except Exception as error:  # its text may hold credentials
            raise SetupError(
                f"{method} raised {type(error).__name__} for {self.name!r}. Check it, and the base URL."
            ) from None

    def _open_transport(self, url: str) -> HttpTransport:
        parts = urlsplit(url)
        if parts.scheme not in ("http", "https") or not parts.hostname:
            raise SetupError(f"The base URL of {self.name!r} must begin with http:// or https://.")
        return HttpTransport(url, self._settings)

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
        if not request.stream and self._is_streamed(request):
            request = replace(request, stream=True)
        if self._uses_text_tools:
            request = describe_tools(request, constrained=self._is_constrained)
        body = self._codec.encode(request, self._options)
        if self._settings.extra_body:
            body = _merge_json(body, self._settings.extra_body)
        return dumps(body)

    def _is_streamed(self, request: Request) -> bool:
        return request.stream or bool(self._settings.stream) or self._codec.requires_stream(request)

    async def send(self, body: str, request: Request, raw: RawResponse) -> Reply:
        self.check()
        has_text_tools = self._uses_text_tools and bool(request.tools)
        stream = None
        if self._is_streamed(request):
            # A text tool call is not for the reader, and cannot be told from an answer until it ends.
            stream = _ReplyStream(self._codec, self._options, None if has_text_tools else raw.on_text)
        reply = await self._post(body.encode(errors="replace"), request, raw, stream)

        if has_text_tools:
            reply = read_tool_call(reply, request, constrained=self._is_constrained)
        reply = _check_tool_stop(repair_reply(reply, request), request)
        if stream and not stream.has_shown_text and raw.on_text and reply.text:
            raw.on_text(reply.text)
        return reply

    async def _post(
        self, body: bytes, request: Request, raw: RawResponse, stream: _ReplyStream | None
    ) -> Reply:
        """Exchange one request for its reply, and leave no secret in `raw` or in the fault."""
        transport = self._stream_transport if stream else self._transport
        secrets = self._secrets
        try:
            headers, secrets = await self._authenticate(HttpRequest(transport.url, self._headers, body))
            response_headers = await transport.post(headers, body, raw, stream.feed if stream else None)
            if raw.status != 200:
                raise _status_fault(raw.status or 0, secrets.scrub(raw.body), response_headers)
            reply = stream.finish() if stream and stream.has_begun else self._decode(raw.body)
        except BaseException as error:
            raw.body = secrets.scrub(raw.body)
            if isinstance(error, Fault):
                fault = error
                fault.tokens = fault.tokens or (stream.tokens if stream else None)
            elif raw.status and isinstance(error, _MALFORMED):
                fault = _malformed_fault(raw.body)
            else:
                raise
            fault.message = secrets.scrub(fault.message)
            if request.tools and not self._uses_text_tools and re.search(_NO_TOOL_SUPPORT, fault.message):
                fault.fix = "LLM(native_tools=False) describes the tools in the prompt."
                fault.retry = False
            raise fault from None
        raw.body = secrets.scrub_reply(raw.body)
        return reply

    async def _authenticate(self, request: HttpRequest) -> tuple[dict[str, str], Secrets]:
        """All the headers of one attempt, and the secrets that its response might quote."""
        endpoint, secrets = self._endpoint, self._secrets
        if callable(self._settings.api_key):
            token = await _fetch_token(self._settings.api_key)
            register_token(token)
            endpoint = replace(endpoint, key=token, key_header="Authorization")
            secrets = secrets.plus(token)
        try:
            credentials = _check_headers(await self._provider.authenticate(endpoint, request))
        except Fault as fault:
            raise replace(fault, message=secrets.scrub(fault.message), fix=secrets.scrub(fault.fix)) from None
        except Exception as error:  # its text may hold credentials that are not known here
            method = f"{type(self._provider).__name__}.authenticate"
            if isinstance(error, TypeError) and not inspect.iscoroutinefunction(self._provider.authenticate):
                raise Fault("auth", f"{method} must be async", "Write it with `async def`.") from None
            fix = f"Check {method}, which returns headers of plain ASCII."
            raise Fault("auth", f"authenticating the request raised {type(error).__name__}", fix) from None
        for value in credentials.values():
            if value.removeprefix("Bearer ") != endpoint.key and len(value) > _LONGEST_PLAIN_HEADER:
                secrets = secrets.plus(value)
        return _merge_headers(_merge_headers(self._headers, credentials), self._final_headers), secrets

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
    """Objects merge, so that one of Ollama's `options` does not displace the rest."""
    merged = dict(body)
    for name, value in extra.items():
        if isinstance(value, Mapping) and isinstance(body.get(name), Mapping):
            merged[name] = _merge_json(body[name], value)
        else:
            merged[name] = value
    return merged


def _merge_headers(headers: dict[str, str], overrides: dict[str, str]) -> dict[str, str]:
    if not overrides:
        return headers
    names = {name.lower() for name in overrides}
    return {name: value for name, value in headers.items() if name.lower() not in names} | overrides


def _check_headers(headers: Mapping[str, str]) -> dict[str, str]:
    if not all(isinstance(name, str) and re.fullmatch(r"[\w.-]+", name, re.ASCII) for name in headers):
        raise SetupError("The names in LLM(extra_headers=) may hold only letters, digits, '-', '_' and '.'.")
    return {name: _check_header_value(value, f"The header {name!r}") for name, value in headers.items()}


def _check_header_value(value: object, label: str) -> str:
    """The value without surrounding space, or a SetupError if it cannot go in a header."""
    if not isinstance(value, str):
        raise SetupError(f"{label} must be text, not {type(value).__name__}.")
    value = value.strip()
    if not (value.isascii() and value.isprintable()):
        raise SetupError(f"{label} holds a line break or a character that is not plain ASCII. Copy it again.")
    return value


async def _fetch_token(source: Callable[[], object]) -> str:
    fix = "Check the function given as LLM(api_key=)."
    try:
        token = await call_user(source)
    except Exception as error:  # its text may hold credentials that are not known here
        raise Fault("auth", f"the token function raised {type(error).__name__}", fix) from None
    try:
        return _check_header_value(token, "The token")
    except SetupError as error:
        raise Fault("auth", str(error), fix) from None


def _status_fault(status: int, body: str, headers: Mapping[str, str]) -> Fault:
    if 300 <= status < 400:
        message = f"HTTP {status}: the server redirects, which is not followed"
        return Fault("bad-request", message, "Give the API's final address as the base URL.")
    return classify_error(status, body, headers)


def _malformed_fault(body: str) -> Fault:
    fix = "Check that the base URL leads to the API."
    return Fault("unavailable", f"unreadable reply: {clip(body) or 'it is empty'}", fix, retry=True)
