"""What all codecs share."""

from __future__ import annotations

import json
from abc import ABC, abstractmethod
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field

from clearcrew._findings import Fault
from clearcrew._json import Json, dumps
from clearcrew._text import digest
from clearcrew._types import Message, Reply, Request, Tokens, ToolCall
from clearcrew.models._codecs.faults import classify, excerpt

# What reading JSON of the wrong shape raises.
_MISSHAPEN = (LookupError, TypeError, AttributeError, ValueError, OverflowError, RecursionError)


@dataclass(frozen=True)
class Target:
    """The model that a request is for. `sampling` has the user's settings, under Chat Completions' names.

    Quirks: `max_completion_tokens` (Chat's name for the cap), `json_object` (JSON mode, for want of
    schemas), `no_schema`, `no_stream_options`, `no_strict`, `gemini`.
    """

    model: str
    sampling: dict[str, Json] = field(default_factory=dict)
    quirks: frozenset[str] = frozenset()
    context_window: int | None = None
    cache: bool | None = None


class Codec(ABC):
    API: str
    PATH: str

    @abstractmethod
    def encode(self, request: Request, target: Target) -> dict[str, Json]:
        """What is fixed comes before the messages and what varies after: the journal stores only new tails."""

    @abstractmethod
    def assembler(self, target: Target) -> Assembler: ...

    def decode(self, body: Json, target: Target) -> Reply:
        """Every failure is a `Fault`, which says what was billed if the body does."""
        tokens = self.billed(body)
        try:
            if not isinstance(body, dict):
                raise _unreadable(body)
            if body.get("error"):
                raise classify(200, body, {})
            reply = self._read(body, target)
        except Fault as fault:
            fault.tokens = tokens
            raise
        except _MISSHAPEN:
            raise _unreadable(body, tokens) from None
        reply.tokens = tokens
        if reply.calls and reply.stop == "end":  # calls under any other stop are on record, but may not run
            reply.stop = "tools"
        return reply

    def billed(self, body: Json) -> Tokens | None:
        try:
            return self._tokens(body)
        except _MISSHAPEN:
            return None

    @abstractmethod
    def _read(self, body: dict[str, Json], target: Target) -> Reply: ...

    @abstractmethod
    def _tokens(self, body: Json) -> Tokens: ...

    def _keep(self, turn: Json, target: Target) -> Sequence[Json]:
        return self.API, {"model": target.model, "turn": turn}

    def _kept(self, message: Message, target: Target) -> Json:
        """A turn in this API's form, if this model wrote it. A fallback would refuse another's signatures."""
        if message.native and message.native[0] == self.API and message.native[1]["model"] == target.model:
            return message.native[1]["turn"]
        return None


class Assembler(ABC):
    """Builds from a stream the body that would have come without streaming, and decodes that."""

    def __init__(self, codec: Codec, target: Target) -> None:
        self._codec = codec
        self._target = target
        self._body: dict[str, Json] = {}
        self._ended = False

    @property
    def tokens(self) -> Tokens | None:
        """The usage reported so far."""
        return self._codec.billed(self._body)

    def feed(self, event: Json) -> str:
        """Take one event, and return the visible text that it adds."""
        try:
            shown = string(self._take(event))
        except _MISSHAPEN:
            if not (isinstance(event, dict) and event.get("error")):
                raise _unreadable(event, self.tokens) from None
        if isinstance(event, dict) and (event.get("error") or event.get("type") == "error"):
            fault = classify(200, event, {})
            fault.tokens = self.tokens
            raise fault
        return shown

    def finish(self) -> Reply:
        if not self._ended:
            fix = "Try again. If it keeps happening, look for a proxy that closes long connections."
            raise Fault("unavailable", "the stream ended before the reply did", fix, True, tokens=self.tokens)
        try:
            self._complete()
        except _MISSHAPEN:
            raise _unreadable(self._body, self.tokens) from None
        return self._codec.decode(self._body, self._target)

    @abstractmethod
    def _take(self, event: Json) -> str | None: ...

    @abstractmethod
    def _complete(self) -> None:
        """Put the gathered pieces into the body."""


def _unreadable(value: Json, tokens: Tokens | None = None) -> Fault:
    fix = "Check that the base URL leads to the API, and that the server speaks this one."
    return Fault("unavailable", f"unreadable reply: {excerpt(value)}", fix, retry=True, tokens=tokens)


def string(value: Json) -> str:
    if value is None or isinstance(value, str):
        return value or ""
    raise TypeError


def count(usage: Json, *path: str) -> int:
    """An optional count of tokens."""
    for key in path:
        usage = (usage or {}).get(key)
    return max(int(usage or 0), 0)


def tool_call(id_: Json, name: Json, arguments: Json, where: object) -> ToolCall:
    """`where` tells this call from others, for servers that give no ids."""
    if not string(name):
        raise ValueError
    written = (arguments if isinstance(arguments, str) else dumps(arguments)) if arguments else "{}"
    return ToolCall(string(id_) or call_id(where, name, written), name, written)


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
        return f"Error: {message.content}"
    return message.content


def inline_image(url: str) -> tuple[str, str] | None:
    """The media type and base64 text of a data: URL."""
    head, comma, data = url.partition(",")
    if comma and head.startswith("data:") and head.endswith(";base64"):
        return head[5:].partition(";")[0], data
    return None


def as_list(value: Json) -> list[Json]:
    return list(value) if isinstance(value, list | tuple) else [value]
