"""A run as a graph: what entered it, and who was handed what."""

from __future__ import annotations

import json
from collections import defaultdict
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from clearcrew._json import Json
from clearcrew._types import Message
from clearcrew.journal import RunReader, SpanRow

_HANDED_WORK = "task", "merge", "delegation", "crew"


class Source(NamedTuple):
    """Something handed over: an input, a brief, a prompt, a tool's result, or a hand-off's output."""

    id: str
    kind: str
    name: str
    value: Json


@dataclass(eq=False)
class HandOff:
    """One turn at a piece of work: sources go in, and an output comes out."""

    span: SpanRow
    name: str
    output: str | None
    sources: list[Source] = field(default_factory=list)
    calls: list[SpanRow] = field(default_factory=list)
    receivers: list[HandOff] = field(default_factory=list)
    redone: bool = False  # it was sent back, and a later turn replaced its output

    @property
    def label(self) -> dict[str, Any]:
        span = self.span
        return {"id": span.span_id, "kind": span.kind, "name": self.name, "agent": span.agent}


class Graph:
    def __init__(self, record: RunReader) -> None:
        self.record = record
        self.inputs = [Source(f"input:{name}", "input", name, value) for name, value in record.inputs.items()]
        self.hand_offs: list[HandOff] = []
        self._longest = {
            c.conversation: c for c in sorted(record.calls, key=lambda call: call.message_count or 0)
        }
        self._conversations: dict[int | None, list[Message]] = {}
        self._inputs = {source.name: source for source in self.inputs}
        # Names are a crew's own, so these two are kept by the id of the nested crew, or None for the run's.
        self._latest: defaultdict[str | None, dict[str, HandOff]] = defaultdict(dict)
        self._given: defaultdict[str | None, dict[str, Source]] = defaultdict(dict)
        self._connect()

    def conversation(self, call: SpanRow) -> list[Message]:
        """The whole conversation, read once, of which a call was sent the first `call.message_count` messages."""
        if call.conversation not in self._conversations:
            self._conversations[call.conversation] = self.record.messages(self._longest[call.conversation])
        return self._conversations[call.conversation]

    def _connect(self) -> None:
        within: dict[str | None, tuple[HandOff | None, str | None]] = {}
        for span in self.record.spans:
            owner, crew = within.get(span.parent_id, (None, None))
            if span.kind in _HANDED_WORK:
                owner = self._add(span, span.name)
                self._hand_over(owner, crew)
            elif span.kind == "call" and span.purpose == "direct" and not owner:
                owner = self._add(span, f"call {span.call}")
                owner.sources.append(Source(f"prompt:{span.span_id}", "prompt", "prompt", self._prompt(span)))
            if owner and span.kind == "call":
                owner.calls.append(span)
            elif owner and span.kind == "tool" and span.output:
                owner.sources.append(Source(span.span_id, "tool", span.name, self.record.text(span.output)))
            within[span.span_id] = owner, span.span_id if span.kind == "crew" else crew

    def _add(self, span: SpanRow, name: str) -> HandOff:
        finished = span.output is not None and span.status != "skipped"
        self.hand_offs.append(HandOff(span, name, self.record.text(span.output) if finished else None))
        return self.hand_offs[-1]

    def _hand_over(self, work: HandOff, crew: str | None) -> None:
        span, latest = work.span, self._latest[crew]
        attributes = self.record.attributes_of(span)
        if span.kind == "crew":
            request = json.loads(self.record.text(span.request) or "{}")
            given = {name: Source(f"{span.span_id}:{name}", "input", name, v) for name, v in request.items()}
            self._given[span.span_id] = given
            work.sources += given.values()
            return
        for name in attributes.inputs:
            if source := self._given[crew].get(name) or self._inputs.get(name):
                work.sources.append(source)
        for name in attributes.context:
            if giver := latest.get(name) or self._latest[None].get(name):
                work.sources.append(Source(giver.span.span_id, "output", name, giver.output))
                giver.receivers.append(work)
        if attributes.brief:
            work.sources.append(
                Source(f"brief:{span.span_id}", "brief", "brief", self.record.text(span.request))
            )
        if work.output is not None:
            if span.kind == "task" and work.name in latest:
                latest[work.name].redone = True
            latest[work.name] = work

    def _prompt(self, call: SpanRow) -> str:
        """What the user said since the model last spoke."""
        messages, end = self.conversation(call), call.message_count or 0
        start = next((n for n in range(end, 0, -1) if messages[n - 1].role != "user"), 0)
        return "\n\n".join(message.content for message in messages[start:end])


def flow(record: RunReader) -> dict[str, Any]:
    """Nodes (what entered, and each turn at a task), and an edge for everything that was handed over."""
    graph = Graph(record)
    handed = [(source, work) for work in graph.hand_offs for source in work.sources]
    entered = [*graph.inputs, *(source for source, _ in handed if source.kind != "output")]
    return {
        "run_id": record.run_id,
        "sources": list({s.id: {"id": s.id, "kind": s.kind, "name": s.name} for s in entered}.values()),
        "hand_offs": [
            work.label | {"status": work.span.status, "calls": len(work.calls), "redone": work.redone}
            for work in graph.hand_offs
        ],
        "edges": [{"from": source.id, "to": work.span.span_id} for source, work in handed],
    }
