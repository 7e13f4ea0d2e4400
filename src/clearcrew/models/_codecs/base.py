"""The base classes of a codec, and helpers for reading providers' JSON."""

from __future__ import annotations

import json
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import takewhile

from clearcrew._findings import Fault
from clearcrew._json import Json
from clearcrew._json_syntax import write_json
from clearcrew._text import digest
from clearcrew._types import Message, Reply, Request, Tokens, ToolCall
from clearcrew.models import _prompts
from clearcrew.models._codecs.faults import classify_error, excerpt
from clearcrew.models._codecs.framing import StreamParser, early_end_fault
from clearcrew.models._settings import Quirks
from clearcrew.models._usage import is_price, read_count

# What reading JSON of the wrong shape raises.
SHAPE_ERRORS = (LookupError, TypeError, AttributeError, ValueError, OverflowError, RecursionError)


@dataclass(frozen=True)
class CodecOptions:
    """What a codec needs to know about the model that a request is for.

    Attributes:
        model: The model's name at its provider.
        sampling: The user's sampling settings, under Chat Completions' names.
        quirks: How the provider departs from the API that it speaks.
        context_window: The context to load the model with, for a server that takes one.
        cache: Whether to ask for prompt caching. None leaves the choice to the codec.
        has_choices: Whether the user asked for several replies, of which the first is used.
        response_format: The user's own, in Chat Completions' form, for a request that has no schema.
        issuer: Tells apart services that speak one API, and refuse each other's signatures.
    """

    model: str
    sampling: dict[str, Json] = field(default_factory=dict)
    quirks: Quirks = field(default_factory=Quirks)
    context_window: int | None = None
    cache: bool | None = None
    has_choices: bool = False
    response_format: Mapping[str, Json] | None = None
    issuer: str = ""


class Codec(ABC):
    """One wire API: its path and headers, the JSON of its requests and replies, and its stream's framing."""

    API: str
    PATH: str  # follows the base URL; "{model}" stands for the model's name
    STREAM_PATH = ""  # if it differs
    KEY_HEADER = "Authorization"

    def base_path(self, path: str) -> str:
        """The path of a base URL as this API needs it. Users write base URLs with and without /v1."""
        return path

    def headers(self, api_version: str | None) -> dict[str, str]:
        """The headers that every request needs, apart from credentials."""
        return {}

    def requires_stream(self, request: Request, options: CodecOptions) -> bool:
        return False

    def stream_parser(self) -> StreamParser:
        """A new parser, which cuts one streamed reply's bytes into events."""
        return StreamParser()

    @abstractmethod
    def encode(self, request: Request, options: CodecOptions) -> dict[str, Json]:
        """The request's body.

        Fixed fields come before the messages and varying ones after, since the journal stores only new tails.
        """

    @abstractmethod
    def assembler(self, options: CodecOptions) -> StreamAssembler:
        """A new assembler, which builds one reply from a stream's events."""

    def decode(self, body: Json, options: CodecOptions) -> Reply:
        """The reply in a response's body. Every failure is a `Fault`, which says what was billed if the body does."""
        tokens = self.billed_tokens(body)
        try:
            if not isinstance(body, dict):
                raise _unreadable_fault(body)
            if _is_error(body):
                raise classify_error(200, body, {})
            reply = self._read_reply(body, options)
        except Fault as fault:
            fault.tokens = tokens
            raise
        except SHAPE_ERRORS:
            raise _unreadable_fault(body, tokens) from None
        reply.tokens = tokens
        if options.quirks.reports_cost:
            reply._usd = _reported_cost(body)
        if reply.calls and reply.stop == "end":  # calls under any other stop are on record, but may not run
            reply.stop = "tools"
        return reply

    def reply_in_error(self, status: int, body: str, options: CodecOptions) -> Reply | None:
        """What the model wrote, if the error is only the provider's check of that."""
        return None

    def billed_tokens(self, body: Json) -> Tokens | None:
        try:
            return self._read_tokens(body)
        except SHAPE_ERRORS:
            return None

    @abstractmethod
    def _read_reply(self, body: dict[str, Json], options: CodecOptions) -> Reply: ...

    @abstractmethod
    def _read_tokens(self, body: Json) -> Tokens: ...

    def _is_mid_anothers_turn(self, request: Request, options: CodecOptions) -> bool:
        """Whether tool calls are being answered that this model did not begin, as after a fallback."""
        since_user = takewhile(lambda message: message.role != "user", reversed(request.messages))
        opening = [message for message in since_user if message.calls][-1:]
        return bool(opening) and not self._native_turn(opening[0], options)

    def _as_native(self, turn: Json, options: CodecOptions) -> Sequence[Json]:
        issuer = {"issuer": options.issuer} if options.issuer else {}
        return self.API, {"model": options.model, **issuer, "turn": turn}

    def _native_turn(self, message: Message, options: CodecOptions) -> Json:
        """A turn in this API's form, if this model wrote it. A fallback would refuse another's signatures."""
        if not message.native or message.native[0] != self.API:
            return None
        native = message.native[1]
        is_own = native["model"] == options.model and native.get("issuer", "") == options.issuer
        return native["turn"] if is_own else None


class StreamAssembler(ABC):
    """Builds from a stream the body that would have come without streaming, and decodes that."""

    def __init__(self, codec: Codec, options: CodecOptions) -> None:
        self._codec = codec
        self._options = options
        self._body: dict[str, Json] = {}
        self._ended = False

    @property
    def tokens(self) -> Tokens | None:
        """The usage reported so far."""
        return self._codec.billed_tokens(self._body)

    def feed(self, event: Json) -> str:
        """Take one event, and return the visible text that it adds."""
        try:
            shown = optional_text(self._add_event(event))
        except SHAPE_ERRORS:
            if not _is_error(event):
                raise _unreadable_fault(event, self.tokens) from None
        if _is_error(event):
            fault = classify_error(200, event, {})
            fault.tokens = self.tokens
            raise fault
        return shown

    def finish(self) -> Reply:
        if not self._ended:
            raise early_end_fault(self.tokens)
        try:
            self._complete()
        except SHAPE_ERRORS:
            raise _unreadable_fault(self._body, self.tokens) from None
        return self._codec.decode(self._body, self._options)

    @abstractmethod
    def _add_event(self, event: Json) -> str | None: ...

    @abstractmethod
    def _complete(self) -> None:
        """Put the gathered pieces into the body."""


def _is_error(value: Json) -> bool:
    return isinstance(value, dict) and bool(
        value.get("error") or "error" in (value.get("type"), value.get("object"))  # the last is vLLM's
    )


def _reported_cost(body: Json) -> float | None:
    """With the user's own key for the upstream provider, `cost` is only the router's fee."""
    try:
        usage = body["usage"]
        upstream = usage["cost_details"]["upstream_inference_cost"] if usage.get("is_byok") else 0
        return usage["cost"] + upstream if is_price(usage["cost"]) and is_price(upstream) else None
    except SHAPE_ERRORS:
        return None


def _unreadable_fault(value: Json, tokens: Tokens | None = None) -> Fault:
    fix = "Check that the base URL leads to the API, and that the server speaks this one."
    return Fault("unavailable", f"unreadable reply: {excerpt(value)}", fix, retry=True, tokens=tokens)


def optional_text(value: Json) -> str:
    if value is None or isinstance(value, str):
        return value or ""
    raise TypeError


def token_count(usage: Json, *path: str) -> int:
    """An optional count of tokens."""
    for key in path:
        usage = (usage or {}).get(key)
    return 0 if usage is None else read_count(usage)


def join_text(pieces: Sequence[str]) -> str:
    """A server that counts in UTF-16 may put the two halves of an emoji in different pieces."""
    text = "".join(pieces)
    return (
        text if text.isascii() else text.encode("utf-16", "surrogatepass").decode("utf-16", "surrogatepass")
    )


def arguments_text(arguments: Json) -> str:
    """A call's arguments as JSON text. Some APIs give them as an object."""
    return (
        optional_text(arguments) if arguments is None or isinstance(arguments, str) else write_json(arguments)
    )


def tool_call(id_: Json, name: Json, arguments: Json, where: object) -> ToolCall:
    """`where` tells this call from others, for servers that give no ids."""
    if not optional_text(name):
        raise ValueError
    written = arguments_text(arguments or {})
    return ToolCall(optional_text(id_) or call_id(where, name, written), name, written)


def call_id(*marks: object) -> str:
    return digest(*map(str, marks))[:9]  # Mistral takes nine letters or digits, and nothing else


def arguments_object(call: ToolCall) -> dict[str, Json]:
    """For APIs that take a past call's arguments only as an object, even if the model wrote something else."""
    with suppress(ValueError, RecursionError):
        if isinstance(value := json.loads(call.arguments, strict=False, parse_constant=str), dict):
            return value
    return {"unreadable": call.arguments}


def result_text(message: Message) -> str:
    """A tool's result, for APIs that have no flag for failure."""
    if message.failed and not message.content.lower().startswith("error"):
        return _prompts.TOOL_ERROR.format(error=message.content)
    return message.content


def inline_image(url: str) -> tuple[str, str] | None:
    """The media type and base64 text of a data: URL."""
    head, comma, data = url.partition(",")
    if comma and head.startswith("data:") and head.endswith(";base64"):
        return head[5:].partition(";")[0], data
    return None


def asked_schema(request: Request, options: CodecOptions) -> dict[str, Json] | None:
    """The schema of the answer: the request's, or else the one in the user's `response_format`."""
    if request.schema or not options.response_format:
        return request.schema
    schema: dict[str, Json] | None = options.response_format.get("json_schema", {}).get("schema")
    return schema


def wants_any_json(request: Request, options: CodecOptions) -> bool:
    """Whether the user's `response_format` asks for JSON mode."""
    return not request.schema and (options.response_format or {}).get("type") == "json_object"


def as_list(value: Json) -> list[Json]:
    return list(value) if isinstance(value, list | tuple) else [value]
