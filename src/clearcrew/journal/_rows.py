"""The journal's rows. Long text lives in `_texts`, once per run, and rows refer to it by number."""

from __future__ import annotations

from dataclasses import dataclass, fields


@dataclass(slots=True)
class RunRow:
    run: int
    run_id: str
    name: str
    status: str
    started: float
    ms: float | None = None
    owner: str | None = None
    error: str | None = None
    details: str = "{}"


@dataclass(slots=True)
class Span:
    """A node of a run's tree. One with a `digest` is a step; one with an `output` is finished for good."""

    run: int
    n: int
    span_id: str
    parent_id: str | None
    path: str
    kind: str
    name: str
    agent: str | None
    task: str | None
    depth: int
    started: float
    status: str = "running"
    ms: float | None = None
    layer: str | None = None
    reason: str | None = None
    digest: str | None = None
    request: int | None = None
    output: int | None = None
    data: int | None = None
    call: int | None = None
    purpose: str | None = None
    conversation: int | None = None
    length: int | None = None


@dataclass(slots=True)
class Attempt:
    """One try at a step. Its body is the first `kept` characters of attempt `base`'s, then `body`."""

    run: int
    n: int
    span: int
    attempt: int
    started: float
    status: str = "running"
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
    url: str | None = None  # the text that `endpoint` refers to, and not a column


@dataclass(slots=True)
class MessageRow:
    """Conversations only grow, so a call is a conversation and a length, and each message is kept once."""

    run: int
    conversation: int
    position: int
    role: str
    content: int
    parts: str | None  # JSON: [kind, source, characters] for each stretch of the content
    tool: str | None = None  # a lone tool call stands apart, to share the text of its arguments
    arguments: int | None = None


@dataclass(slots=True)
class TextRow:
    run: int
    n: int
    text: str
    redacted: bool = False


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


Row = RunRow | Span | Attempt | MessageRow | TextRow | FindingRow

TABLES: dict[type, str] = {
    RunRow: "_runs",
    Span: "_spans",
    Attempt: "_attempts",
    MessageRow: "_messages",
    TextRow: "_texts",
    FindingRow: "_findings",
}
COLUMNS = {kind: [field.name for field in fields(kind) if field.name != "url"] for kind in TABLES}
KEYS = dict.fromkeys(TABLES, 2) | {RunRow: 1, MessageRow: 3}  # how many of the first columns name a row
