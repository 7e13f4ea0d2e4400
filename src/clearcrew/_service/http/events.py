"""A run's events, read from the journal, so that they are the same whichever process has the run."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from clearcrew._findings import Finding
from clearcrew._service.results import is_in_hand, reread, state_of
from clearcrew.journal import RunReader, SpanRow

Event = dict[str, Any]


class Follower:
    def __init__(self, record: RunReader) -> None:
        self._record = record
        self._told: dict[int, str] = {}  # each span's status
        self._found: set[Finding] = set()
        self._settled_below = 0  # a resumed run writes over its unfinished spans, but never over the others
        self.has_ended = False

    def news(self) -> list[Event]:
        """All that has happened since the last call. Last of all comes `result`, with the run."""
        record = reread(self._record)
        self.has_ended = not is_in_hand(record)  # asked first, so that what follows is complete
        spans = record.spans_from(self._settled_below)
        spans = [span for span in spans if span.parent_id]
        timed = sorted(
            (pair for span in spans for pair in self._changes(record, span)), key=lambda pair: pair[0]
        )
        events = [event for _, event in timed]
        unsettled = (span.n for span in spans if span.status not in ("ok", "skipped"))
        self._settled_below = next(unsettled, spans[-1].n if spans else self._settled_below)
        for finding in record.findings:
            if finding not in self._found:
                self._found.add(finding)
                events.append(
                    {"type": "finding", **_place(finding), "code": finding.code, "text": finding.message}
                )
        if self.has_ended:
            events.append({"type": "result", **state_of(record)})
        return [{"run_id": record.run_id} | event for event in events]

    def _changes(self, record: RunReader, span: SpanRow) -> Iterator[tuple[float, Event]]:
        before, self._told[span.n] = self._told.get(span.n), span.status
        if before == span.status:
            return
        what = {**_place(span), "kind": span.kind, "name": span.name}
        if before != "running" and span.status != "skipped":
            yield span.started, {"type": "start", **what, "status": "running", "text": ""}
        if span.status != "running":
            text = record.text(span.output) if span.kind == "task" and span.status == "ok" else span.reason
            yield (
                span.started + (span.ms or 0) / 1000,
                {"type": "end", **what, "status": span.status, "text": text or ""},
            )


def _place(where: SpanRow | Finding) -> Event:
    return {"span_id": where.span_id, "agent": where.agent, "task": where.task}
