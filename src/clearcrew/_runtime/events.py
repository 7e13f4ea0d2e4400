"""What a run tells its listeners, and the listener that writes log records."""

from __future__ import annotations

import dataclasses
import logging
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

from clearcrew._findings import Finding
from clearcrew._json import Json, dumps
from clearcrew._text import trace_id
from clearcrew._types import Message
from clearcrew.journal import AttemptRow, Redactor, SpanRow

EventType = Literal["start", "end", "retry", "wait", "ask", "attempt", "text", "finding", "progress"]

_logger = logging.getLogger("clearcrew")
_SPAN_FIELDS = "span_id", "parent_id", "layer", "kind", "agent", "task", "depth", "status", "ms"
_ATTEMPT_FIELDS = "attempt", "status", "model", "http_status", "input_tokens", "output_tokens", "usd", "ms"
_LAYER_OF_KIND = {
    "call": "provider",
    "tool": "tool",
    "code": "tool",
    "callback": "tool",
    "task": "agent",
    "batch": "agent",
}


@dataclass(frozen=True, slots=True)
class SpanContent:
    """What went into a span and came out of it."""

    request: str = ""
    messages: Sequence[Message] = ()
    output: str = ""


@dataclass(slots=True)
class RunEvent:
    """Something that just happened on a span. Each field after `span` is for the types named beside it."""

    type: EventType
    run_id: str
    span: SpanRow
    text: str = ""  # text, retry, wait, ask
    attempt: AttemptRow | None = None  # attempt
    finding: Finding | None = None  # finding
    progress: tuple[int, int] = (0, 0)  # progress: items done, and items in all
    content: SpanContent = field(default_factory=SpanContent)  # start, end
    definitions: Mapping[str, Any] = field(default_factory=dict)  # start, end: the crew, task and agent
    value: Any = None  # end: the output, as the user's code gets it


Listener = Callable[[RunEvent], None]

listener_factories: list[Callable[[], Listener | None]] = []
"""Each is asked for a listener as a run opens, in the context of the code that starts the run."""


def redact_event(event: RunEvent, redactor: Redactor) -> RunEvent:
    """Listeners send things elsewhere, so they hear what the journal keeps. A streamed reply is the exception."""
    messages = [redactor.message(message) for message in event.content.messages]
    content = SpanContent(redactor.text(event.content.request), messages, redactor.text(event.content.output))
    clean = dataclasses.replace(event, span=redactor.row(event.span), content=content)
    if event.attempt:
        clean.attempt = redactor.row(event.attempt)
    if finding := event.finding:
        clean.finding = dataclasses.replace(
            finding,
            agent=finding.agent and redactor.text(finding.agent),
            task=finding.task and redactor.text(finding.task),
            message=redactor.text(finding.message),
        )
    return clean


def _log(event: RunEvent) -> None:
    """Write a JSON record. It holds no prompt, reply or result."""
    if event.type not in ("start", "end", "attempt", "finding"):
        return
    span = event.span
    fields: dict[str, Json] = {
        "event": event.type,
        "trace_id": trace_id(event.run_id),
        "run_id": event.run_id,
    }
    fields |= {name: getattr(span, name) for name in _SPAN_FIELDS}
    fields["layer"] = span.layer or _LAYER_OF_KIND.get(span.kind, "orchestration")
    if span.kind == "tool":
        fields["tool"] = span.name
    if event.attempt:
        fields |= {name: getattr(event.attempt, name) for name in _ATTEMPT_FIELDS}
    if event.finding:
        fields |= {"layer": event.finding.layer, "code": event.finding.code, "certain": event.finding.certain}
    is_trouble = event.finding or fields["status"] not in ("running", "ok", "skipped")
    _logger.log(
        logging.WARNING if is_trouble else logging.INFO, "%s", dumps(fields), extra={"clearcrew": fields}
    )


listener_factories.append(lambda: _log if _logger.isEnabledFor(logging.INFO) else None)
