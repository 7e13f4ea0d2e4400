"""A run's server-sent events. They are read from the journal, so they are the same whichever process has the run."""

from __future__ import annotations

import json
from dataclasses import asdict, dataclass
from operator import itemgetter
from typing import Literal

from clearcrew._findings import Finding
from clearcrew._service.results import RunState, is_in_progress, read_state
from clearcrew.journal import RunReader, SpanKind, SpanRow, SpanStatus


@dataclass(frozen=True, slots=True)
class SpanEvent:
    """A task, decision, model call or tool has started or ended."""

    type: Literal["start", "end"]
    span_id: str
    agent: str | None
    task: str | None
    kind: SpanKind
    name: str
    status: SpanStatus
    text: str  # a finished task's output, or else the span's reason


@dataclass(frozen=True, slots=True)
class FindingEvent:
    span_id: str
    agent: str | None
    task: str | None
    code: str
    text: str
    type: Literal["finding"] = "finding"


ServerEvent = SpanEvent | FindingEvent | RunState


def format_event(run_id: str, event: ServerEvent) -> str:
    """One event in the text/event-stream format."""
    fields = {"type": "result", **event.to_json()} if isinstance(event, RunState) else asdict(event)
    return f"event: {fields['type']}\ndata: {json.dumps({'run_id': run_id, **fields})}\n\n"


class EventPoller:
    """Turns the changes in a run's record into events, for one client."""

    def __init__(self, record: RunReader) -> None:
        self.has_ended = False
        self._record = record
        self._sent_statuses: dict[int, SpanStatus] = {}  # by span number
        self._sent_findings: set[Finding] = set()
        self._first_open_span = 0  # a resumed run overwrites its unfinished spans, but never the others

    def poll(self) -> list[ServerEvent]:
        """The events since the last call. Once the run has ended or paused, the last event is its state."""
        record = self._record.reload()
        self.has_ended = not is_in_progress(record)  # asked first, so that the reads below miss nothing
        events: list[ServerEvent] = [*self._poll_spans(record), *self._poll_findings(record)]
        if self.has_ended:
            events.append(read_state(record))
        return events

    def _poll_spans(self, record: RunReader) -> list[SpanEvent]:
        spans = [span for span in record.spans_from(self._first_open_span) if span.parent_id]
        timed: list[tuple[float, SpanEvent]] = []
        for span in spans:
            sent = self._sent_statuses.get(span.n)
            if sent == span.status:
                continue
            self._sent_statuses[span.n] = span.status
            if sent != "running" and span.status != "skipped":
                timed.append((span.started, _start_event(span)))
            if span.status != "running":
                timed.append((span.started + (span.ms or 0) / 1000, _end_event(record, span)))
        for span in spans:
            self._first_open_span = span.n
            if span.status not in ("ok", "skipped"):
                break
        return [event for _, event in sorted(timed, key=itemgetter(0))]

    def _poll_findings(self, record: RunReader) -> list[FindingEvent]:
        events = []
        for finding in record.findings:
            if finding not in self._sent_findings:
                self._sent_findings.add(finding)
                events.append(
                    FindingEvent(finding.span_id, finding.agent, finding.task, finding.code, finding.message)
                )
        return events


def _start_event(span: SpanRow) -> SpanEvent:
    return SpanEvent("start", span.span_id, span.agent, span.task, span.kind, span.name, "running", "")


def _end_event(record: RunReader, span: SpanRow) -> SpanEvent:
    text = span.reason or ""
    if span.kind == "task" and span.status == "ok":
        text = record.text(span.output)
    return SpanEvent("end", span.span_id, span.agent, span.task, span.kind, span.name, span.status, text)
