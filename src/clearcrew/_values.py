"""The plain values that every layer passes around."""

from __future__ import annotations

import json
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from hashlib import blake2b
from typing import Any, Literal, NamedTuple

Json = Any
Role = Literal["system", "user", "assistant", "tool"]
Stop = Literal["end", "tools", "truncated", "refused", "filtered", "unknown"]
PartKind = Literal["role", "instructions", "input", "context"]

dumps = json.JSONEncoder(ensure_ascii=False, separators=(",", ":")).encode
"""The one JSON form used on the wire and in the journal, so that a request can be rebuilt byte for byte."""


def digest(*texts: str) -> str:
    return blake2b("\0".join(texts).encode(errors="replace"), digest_size=8).hexdigest()


def trace_id(run_id: str) -> str:
    return blake2b(run_id.encode(errors="replace"), digest_size=16).hexdigest()


class Part(NamedTuple):
    """A stretch of a prompt, and where it came from: `source` names the input or task."""

    kind: PartKind
    text: str
    source: str = ""


class ToolCall(NamedTuple):
    """A model's request to run a tool. `arguments` is JSON text, exactly as the model wrote it."""

    id: str
    name: str
    arguments: str


class ToolSpec(NamedTuple):
    """A tool as a model sees it."""

    name: str
    description: str
    parameters: dict[str, Json]


@dataclass(slots=True)
class Message:
    role: Role
    content: str
    parts: Sequence[Part] = ()
    images: Sequence[str] = ()  # http(s) or data: URLs
    calls: Sequence[ToolCall] = ()
    answers: ToolCall | None = None  # the call that a tool message replies to
    failed: bool = False
    native: Sequence[Json] = ()  # (api, an assistant turn in that API's own form), sent back untouched
    _digest: str = field(default="", init=False, repr=False, compare=False)

    @classmethod
    def of(cls, role: Role, parts: Sequence[Part]) -> Message:
        return cls(role, "".join([part.text for part in parts]), parts)

    @property
    def digest(self) -> str:
        if not self._digest:
            self._digest = digest(self.role, self.shown, *self.images)
        return self._digest

    @property
    def shown(self) -> str:
        """The message as a reader of the journal sees it."""
        if not self.calls:
            return self.content
        return "\n".join(filter(None, [self.content, *(f"{c.name}({c.arguments})" for c in self.calls)]))


@dataclass(slots=True)
class Request:
    messages: Sequence[Message]
    tools: Sequence[ToolSpec] = ()
    schema: dict[str, Json] | None = None  # the JSON Schema of the final answer
    must_answer: bool = False  # the tools stay listed, as some providers require, but may not be called
    max_tokens: int | None = None
    stream: bool = False


class Tokens(NamedTuple):
    """One reply's usage. Input includes cache reads and writes; output includes reasoning."""

    input: int
    output: int
    cached: int = 0
    cache_written: int = 0
    reasoning: int = 0


@dataclass(slots=True)
class Reply:
    text: str = ""
    calls: Sequence[ToolCall] = ()
    stop: Stop = "end"
    tokens: Tokens | None = None  # None when the provider did not say
    native: Sequence[Json] = ()
    repairs: Sequence[str] = ()  # what had to be mended to read it

    @property
    def message(self) -> Message:
        return Message("assistant", self.text, calls=self.calls, native=self.native)


class Result(NamedTuple):
    """What a step gives back. It is all JSON, so it is the same live and read from the journal."""

    text: str
    data: Json = None


@dataclass(slots=True)
class UsageMetrics:
    """What a run used, summed over every reply that reported usage."""

    total_tokens: int = 0
    prompt_tokens: int = 0
    cached_prompt_tokens: int = 0
    completion_tokens: int = 0
    reasoning_tokens: int = 0
    successful_requests: int = 0

    def _add(self, tokens: Tokens) -> None:
        self.total_tokens += tokens.input + tokens.output
        self.prompt_tokens += tokens.input
        self.cached_prompt_tokens += tokens.cached
        self.completion_tokens += tokens.output
        self.reasoning_tokens += tokens.reasoning

    def model_dump(self) -> dict[str, int]:
        return {name: getattr(self, name) for name in self.__dataclass_fields__}


LAYERS = {
    code: layer
    for layer, codes in {
        "tool": "tool-error tool-timeout tool-arguments tool-unavailable tool-empty tool-result",
        "agent": "empty-output truncated invalid-output guardrail iteration-limit refused",
        "orchestration": "loop depth-limit budget unrouted lost-input unused-output role-mismatch"
        " vague-brief stale-context over-delegation could-be-code absorbed-failure",
        "provider": "auth quota rate-limit unavailable context-overflow bad-request",
    }.items()
    for code in codes.split()
}


@dataclass(frozen=True, slots=True)
class Finding:
    """Something that went wrong, pinned to its layer and span."""

    layer: str
    code: str
    agent: str | None
    task: str | None
    span_id: str
    message: str
    fix: str
    certain: bool = True  # a fact, as opposed to a suspicion

    def __str__(self) -> str:
        where = f" in task {self.task!r}" if self.task else ""
        return f"{self.layer}/{self.code}{where}: {self.message}"


@dataclass(eq=False)
class Fault(Exception):
    """A failure on its way up through a run. It becomes a finding on the span where it began."""

    code: str
    message: str
    fix: str = ""
    retry: bool = False  # whether the same request may succeed later
    wait: float | None = None  # the provider's hint, in seconds
    tokens: Tokens | None = None  # what the failed reply was billed
    finding: Finding | None = field(default=None, repr=False)
    origin: Any = field(default=None, repr=False)  # the step that failed

    def __str__(self) -> str:
        return self.message


def suggest(word: str, choices: Iterable[str]) -> str:
    """A sentence to append to an error that names the nearest choice, or nothing."""
    import difflib

    nearest = difflib.get_close_matches(word, list(choices), n=1)
    return f" Did you mean {nearest[0]!r}?" if nearest else ""


def listed(names: Iterable[object]) -> str:
    *most, last = [repr(name) for name in names] or ["none"]
    return f"{', '.join(most)} and {last}" if most else last


def clip(text: str, limit: int = 200) -> str:
    """One line of at most `limit` characters, for messages."""
    line = " ".join(text[: limit * 4].split())
    return line if len(line) <= limit and len(text) <= limit * 4 else line[: limit - 1] + "…"
