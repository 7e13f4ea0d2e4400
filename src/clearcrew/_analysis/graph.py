"""A run's data-flow graph: what entered the run, and which piece of work was handed what."""

from __future__ import annotations

import itertools
import json
from collections import defaultdict
from dataclasses import dataclass, field
from typing import Literal

from clearcrew._analysis.conversations import Conversations
from clearcrew._forks import cached_property
from clearcrew._json import Json
from clearcrew._matching import is_label
from clearcrew.journal import RunReader, SpanKind, SpanRow

SourceKind = Literal["input", "brief", "prompt", "tool", "output"]

_HAND_OFF_KINDS: tuple[SpanKind, ...] = "task", "merge", "delegation", "crew"


@dataclass(frozen=True, slots=True)
class DataSource:
    """Something handed over: an input, a brief, a prompt, a tool's result, or another hand-off's output."""

    id: str  # for a tool's result or an output, the id of the span that made it
    kind: SourceKind
    name: str
    value: Json


@dataclass(frozen=True, slots=True)
class HandOffLabel:
    """How a report names a hand-off."""

    id: str
    kind: SpanKind
    name: str
    agent: str | None


@dataclass(eq=False)
class HandOff:
    """One go at a task, a merge, a delegation, a nested crew or a direct call. Sources go in, and text comes out."""

    span: SpanRow
    name: str
    output: str | None  # None if the work was skipped or did not finish
    sources: list[DataSource] = field(default_factory=list)
    calls: list[SpanRow] = field(default_factory=list)
    receivers: list[HandOff] = field(default_factory=list)  # the hand-offs that were given the output
    redone: bool = False  # the task was sent back, and a later hand-off replaced this output

    @property
    def label(self) -> HandOffLabel:
        return HandOffLabel(self.span.span_id, self.span.kind, self.name, self.span.agent)

    @cached_property
    def gave_label(self) -> bool:
        """Whether the output is a classifier's kind, such as a category or a score, which carries no text."""
        return is_label(self.output or "")


class DataFlowGraph:
    """The nodes are `inputs` and `hand_offs`. The edges are each hand-off's `sources` and `receivers`."""

    def __init__(self, record: RunReader) -> None:
        self.record = record
        self.conversations = Conversations(record)
        self.inputs = [DataSource(f"input:{name}", "input", name, v) for name, v in record.inputs.items()]
        self.hand_offs: list[HandOff] = []
        self.by_id: dict[str, HandOff] = {}
        # Each crew has names of its own, so these go by the id of the nested crew's span, or None for the run.
        self._inputs = defaultdict[str | None, dict[str, DataSource]](dict)
        self._latest = defaultdict[str | None, dict[str, HandOff]](dict)
        self._inputs[None] = {source.name: source for source in self.inputs}
        self._add_spans()

    @cached_property
    def writers(self) -> set[HandOff]:
        """The hand-offs that wrote the answer of the run or of a crew in it, or a part that was merged."""
        siblings = defaultdict[str, list[HandOff]](list)
        for hand_off in self.hand_offs:
            if hand_off.span.parent_id and hand_off.span.status != "skipped":
                siblings[hand_off.span.parent_id].append(hand_off)
        writers = set()
        for parent_id, hand_offs in siblings.items():
            answer = self.record.text(self.record.by_id[parent_id].output)
            writer = next((each for each in reversed(hand_offs) if each.output == answer), hand_offs[-1])
            writers.add(writer)
            if writer.span.kind == "merge":
                writers.update(self.by_id[source.id] for source in writer.sources)
        return writers

    def _add_spans(self) -> None:
        enclosing: dict[str | None, tuple[HandOff | None, str | None]] = {}  # a span's hand-off and crew
        for span in self.record.spans:
            hand_off, crew = enclosing.get(span.parent_id, (None, None))
            if span.kind == "crew":
                hand_off, crew = self._add_nested_crew(span), span.span_id
            elif span.kind in _HAND_OFF_KINDS:
                hand_off = self._add_work(span, crew)
            elif span.kind == "call" and span.purpose == "direct" and not hand_off:
                hand_off = self._add_direct_call(span)
            if hand_off and span.kind == "call":
                hand_off.calls.append(span)
            elif hand_off and span.kind == "tool" and span.output:
                result = self.record.text(span.output)
                hand_off.sources.append(DataSource(span.span_id, "tool", span.name, result))
            enclosing[span.span_id] = hand_off, crew

    def _add_hand_off(self, span: SpanRow, name: str) -> HandOff:
        is_finished = span.output is not None and span.status != "skipped"
        hand_off = HandOff(span, name, self.record.text(span.output) if is_finished else None)
        self.hand_offs.append(hand_off)
        self.by_id[span.span_id] = hand_off
        return hand_off

    def _add_nested_crew(self, span: SpanRow) -> HandOff:
        hand_off = self._add_hand_off(span, span.name)
        for name, value in json.loads(self.record.text(span.request) or "{}").items():
            source = DataSource(f"{span.span_id}:{name}", "input", name, value)
            self._inputs[span.span_id][name] = source
            hand_off.sources.append(source)
        return hand_off

    def _add_work(self, span: SpanRow, crew: str | None) -> HandOff:
        hand_off = self._add_hand_off(span, span.name)
        attributes, latest = self.record.attributes_of(span), self._latest[crew]
        for name in attributes.inputs:
            if source := self._inputs[crew].get(name) or self._inputs[None].get(name):
                hand_off.sources.append(source)
        for name in attributes.context:
            if giver := latest.get(name) or self._latest[None].get(name):
                hand_off.sources.append(DataSource(giver.span.span_id, "output", name, giver.output))
                giver.receivers.append(hand_off)
        if attributes.brief:
            brief = self.record.text(span.request)
            hand_off.sources.append(DataSource(f"brief:{span.span_id}", "brief", "brief", brief))
        if hand_off.output is not None:
            if span.kind == "task" and span.name in latest:
                latest[span.name].redone = True
            latest[span.name] = hand_off
        return hand_off

    def _add_direct_call(self, call: SpanRow) -> HandOff:
        """The call's one source is what the user said since the model last spoke."""
        hand_off = self._add_hand_off(call, f"call {call.call}")
        newest_first = reversed(self.conversations.sent_to(call))
        said = list(itertools.takewhile(lambda message: message.role == "user", newest_first))
        prompt = "\n\n".join(message.content for message in reversed(said))
        hand_off.sources.append(DataSource(f"prompt:{call.span_id}", "prompt", "prompt", prompt))
        return hand_off
