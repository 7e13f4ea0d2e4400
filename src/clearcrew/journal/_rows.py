"""The journal's rows. Long text lives in `_texts`, once per run, and rows refer to it by number.

`run` is a run's key. `n` numbers a run's rows in the order that they were made. An integer such as a span's
`request`, `output` or `data` is the `n` of a text, which `RunReader.text` or `RunReader.data` reads.
"""

from __future__ import annotations

import json
from collections.abc import Sequence
from dataclasses import dataclass, field, fields
from operator import attrgetter
from typing import Any, Literal, NamedTuple, Self, TypeVar

from clearcrew._json import Json, dumps
from clearcrew._types import Message, Role, StopReason

# "crashed" is never stored: it is how a reader reports a running run whose process has died.
RunStatus = Literal[
    "queued", "running", "paused", "interrupted", "cancelled", "crashed", "ok", "degraded", "failed"
]
SpanStatus = Literal["running", "paused", "interrupted", "skipped", "ok", "degraded", "failed"]
SpanKind = Literal[
    "run",  # the root
    "crew",  # a kickoff inside another run
    "record",  # a record() block inside another run
    "task",  # a task, a Step or a flow's method
    "batch",
    "decision",
    "merge",
    "planning",
    "delegation",
    "compaction",
    "guardrail",  # a step if it is a function, and a model's conversation if it is a sentence
    # The rest are always steps.
    "call",
    "tool",
    "code",
    "callback",
    "retrieval",
    "history",
    "approval",
]
CallPurpose = Literal[
    "work",
    "direct",
    "decision",
    "merge",
    "planning",
    "reasoning",
    "guardrail",
    "correction",
    "summary",
    "embedding",
]
ApprovalPurpose = Literal["call", "output", "repeat", "question"]
Purpose = CallPurpose | ApprovalPurpose | Literal["condition", "hook", "validation"]

FINISHED: tuple[RunStatus, ...] = "ok", "degraded"
"""The run has its answer, and never changes again."""
ACTIVE: tuple[RunStatus, ...] = "queued", "running", "interrupted"
"""A server or worker will take the run further, if the run has a queue entry."""


@dataclass(slots=True)
class RunAttributes:
    """What is known of a run besides its columns. It is stored as JSON, without the empty fields."""

    inputs: int | None = None  # the text of the inputs as they were given
    typed_inputs: int | None = None  # the text of those that are more than JSON, through the value codec
    fingerprint: int | None = None  # the text of the crew's definition
    digest: str | None = None  # of those two before redaction; a run that has not begun has none
    target: str | None = None  # where `clearcrew resume` finds the crew
    folder: str | None = None  # the working directory
    default_model: str | None = None  # what LLM() meant, so that a replay needs no setting
    model_override: str | None = None  # the model that a submitter asked for in place of the crew's
    submitted: str | None = None  # the digest of the inputs that a queued run was submitted with
    watch: Sequence[str] = ()
    resumed_at: float | None = None
    rerun_from: str | None = None  # the first task that a rerun does not reuse
    repeat_effects: bool = False
    allow: Sequence[str] = ()  # of a run that is not live: the side effects that it may have
    approves: bool = False  # of such a run: whether it approves the calls that it makes
    format: int | None = (
        None  # 1 if the first release began the run, which keeps the rules that it began with
    )
    isolated: str | None = None  # why it shares no memory with other runs: "submitted" or "reused"
    redacts: bool = False  # the run has a redact hook, and nothing may write to it without one
    has_chosen_id: bool = False  # so no prefix may stand for it, even if it looks generated
    label_keys: Sequence[str] = ()  # of the real labels, if redaction changed the stored ones
    memory_files: Sequence[str] = ()  # each Memory(path=) that the run used, for `forget`
    turn: int | None = None  # its number in its session, if it is a turn of a conversation
    threads: Sequence[int] = ()  # of earlier turns' messages, which its calls refer to. See _threads.py
    stand_ins: Sequence[str] = ()  # of a turn: what its redact hook left in place of real text
    real_metadata: int | None = None  # the text of the metadata, if the column has it redacted
    has_deps: bool = False  # so it cannot go on without them
    setup: str | None = None  # of a turn that has not begun: see `RunConfig.setup`
    streams: bool = False  # of a submitted run: whether its answer is written to `draft` as it comes
    draft: int | None = None  # the text of the answer so far
    blankings: int = 0  # how often `forget` has changed its texts
    saved_states: dict[str, tuple[float, str]] = field(default_factory=dict)  # the version, and its step
    # Format 1 keyed a typed LLM.call by its prompt with the library's suffix. These let it be found again.
    key_suffixes: dict[str, int] = field(default_factory=dict)  # the suffix's text, by the schema's digest
    redacted_schemas: Sequence[int] = ()  # the calls whose schema may have been redacted

    def to_json(self) -> str:
        return dumps({name: value for name in self.__dataclass_fields__ if (value := getattr(self, name))})


@dataclass(slots=True)
class RunRow:
    run: int  # the key that the other tables use
    run_id: str
    name: str
    status: RunStatus
    started: float
    ms: float | None = None
    owner: str | None = None  # the token of the claim that may write to the run
    error: str | None = None
    attributes: RunAttributes = field(default_factory=RunAttributes)
    queue: str | None = None  # set if the run was submitted to a server or to workers
    parent: str | None = None  # the id of the run that a rerun draws on
    origin: str = "live"
    session: str | None = None
    metadata: str | None = None


@dataclass(slots=True)
class SpanRow:
    """A node of a run's tree. A span with a `digest` is a step. A span with an `output` is final."""

    run: int
    n: int
    span_id: str
    parent_id: str | None
    path: str
    kind: SpanKind
    name: str
    agent: str | None
    task: str | None
    depth: int
    started: float
    status: SpanStatus = "running"
    ms: float | None = None
    layer: str | None = None
    reason: str | None = None
    digest: str | None = None  # of exactly what the step asked
    request: int | None = None
    output: int | None = None
    data: int | None = None
    call: int | None = None  # the number of a model call among its agent's calls
    purpose: Purpose | None = None
    conversation: int | None = None
    message_count: int | None = None
    once: bool = False  # the step has a side effect, which must not be repeated without asking
    identity: int | None = None  # for a step whose request holds the library's wording: see _identity.py
    attributes: int | None = None


class Coworker(NamedTuple):
    role: str
    goal: str
    tools: Sequence[str]


class Brief(NamedTuple):
    """What a delegator asked for, in the delegator's own words."""

    task: str
    expected_output: str = ""
    leave_alone: str = ""
    context: str = ""


@dataclass(frozen=True, slots=True)
class SpanAttributes:
    """Facts about a span, recorded as values so that no reader has to find them in a prompt."""

    # Of a task, a merge or a delegation
    inputs: Sequence[str] = ()  # the names of the inputs that it was given
    context: Sequence[str] = ()  # the names of the outputs that it was given
    # Of a delegation
    brief: Brief | None = None
    label: str = ""  # what the delegator's model calls the result
    # Of a model call
    tools: Sequence[str] = ()
    coworkers: Sequence[Coworker] = ()  # those that the `delegate` tool offered
    schema_size: int = 0  # characters of tool schemas and answer schema
    schema_digest: str = ""

    def to_dict(self) -> dict[str, Json]:
        return {name: value for name in self.__dataclass_fields__ if (value := getattr(self, name))}

    @classmethod
    def from_json(cls, text: str) -> Self:
        values = json.loads(text)
        if "brief" in values:
            values["brief"] = Brief(*values["brief"])
        values["coworkers"] = [Coworker(*coworker) for coworker in values.get("coworkers", ())]
        return cls(**values)


class ReceivedReply(NamedTuple):
    """A model's reply, with no more in it than the journal keeps."""

    message: Message
    stop: StopReason
    body: str


@dataclass(slots=True)
class AttemptRow:
    """One try at a step. Its request body is the first `kept` characters of attempt `base`'s, then `body`."""

    run: int
    n: int
    span: int
    attempt: int
    started: float
    status: str = "running"  # then "ok", "interrupted", or the code of its finding
    ms: float | None = None
    error: str | None = None
    model: str | None = None
    endpoint: int | None = None
    http_status: int | None = None
    base: int | None = None
    kept: int = 0
    body: int | None = None
    body_digest: str | None = None
    reply: int | None = None
    repairs: str | None = None
    input_tokens: int | None = None
    output_tokens: int | None = None
    cached_tokens: int | None = None
    reasoning_tokens: int | None = None
    usd: float | None = None
    cache_written_tokens: int | None = None
    # The rest are not columns. A reader fills in only `url`: the others are for the listeners of a live run.
    url: str | None = None  # the text that `endpoint` refers to
    sent: str | None = field(default=None, repr=False, compare=False)  # the request's body
    received: ReceivedReply | None = field(default=None, repr=False, compare=False)


@dataclass(slots=True)
class MessageRow:
    """Conversations only grow, so a call is a conversation and a count, and each message is stored once."""

    run: int
    conversation: int
    position: int
    role: Role
    content: int  # with a line for each tool call, unless `tool` holds the only one
    parts: str | None  # JSON: [kind, source, characters] for each stretch of the content
    tool: str | None = None  # a lone tool call stands apart, to share the text of its arguments
    arguments: int | None = None
    extra: int | None = None  # JSON: the message's `calls`, `native` and `images`
    answers: int | None = None  # which call of the last assistant message a tool message replies to
    failed: bool = False
    thread: int | None = None  # if set, the row stands for the first `thread_length` messages of that thread
    thread_length: int | None = None


@dataclass(slots=True)
class TextRow:
    run: int
    n: int
    text: str | None  # None if it is stored as pieces
    redacted: bool = False
    pieces: str | None = None  # JSON: the numbers of the texts that, joined, make this one
    gaps: str | None = None  # JSON: the keys and lone surrogates that were left out. See _gaps.py


@dataclass(slots=True)
class FindingRow:
    run: int
    n: int
    layer: str
    code: str
    agent: str | None
    task: str | None
    span_id: str
    message: str
    fix: str
    certain: bool
    degrades: bool = False  # no span around it is ok, unless it is resolved
    resolved_by: str | None = None  # the id of the span that put it right


Row = RunRow | SpanRow | AttemptRow | MessageRow | TextRow | FindingRow
R = TypeVar("R", bound=Row)

TABLES: dict[type, str] = {
    RunRow: "_runs",
    SpanRow: "_spans",
    AttemptRow: "_attempts",
    MessageRow: "_messages",
    TextRow: "_texts",
    FindingRow: "_findings",
}
_NOT_COLUMNS = "url", "sent", "received"
COLUMNS = {kind: [field.name for field in fields(kind) if field.name not in _NOT_COLUMNS] for kind in TABLES}
KEYS = dict.fromkeys(TABLES, 2) | {RunRow: 1, MessageRow: 3}  # how many of the first columns name a row

_GETTERS = {kind: attrgetter(*names) for kind, names in COLUMNS.items()}
_ATTRIBUTES = COLUMNS[RunRow].index("attributes")


def to_columns(row: Row) -> tuple[Any, ...]:
    """The row's values, in the order of `COLUMNS`."""
    values: tuple[Any, ...] = _GETTERS[type(row)](row)
    if isinstance(row, RunRow):
        return *values[:_ATTRIBUTES], row.attributes.to_json(), *values[_ATTRIBUTES + 1 :]
    return values


def from_columns(kind: type[R], values: Sequence[Any]) -> R:
    row = kind(*values)
    if isinstance(row, RunRow):
        row.attributes = RunAttributes(**json.loads(values[_ATTRIBUTES]))
    return row


def insert_statement(kind: type) -> str:
    """All that follows INSERT, for a row from `to_columns`."""
    names = COLUMNS[kind]
    return f"INTO {TABLES[kind]} ({', '.join(names)}) VALUES ({', '.join('?' * len(names))})"
