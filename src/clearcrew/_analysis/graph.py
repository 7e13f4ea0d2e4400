"""A run's data-flow graph: what entered the run, and which piece of work was handed what."""

from __future__ import annotations

import itertools
import json
from collections import defaultdict
from dataclasses import dataclass, field
from typing import Literal

from clearcrew._analysis.conversations import Conversations, is_from_earlier_turn, users_answer
from clearcrew._forks import cached_property
from clearcrew._json import Json
from clearcrew._matching import is_label
from clearcrew._types import Message
from clearcrew.journal import SUMMARY_LENGTH, RunReader, SpanKind, SpanRow

SourceKind = Literal["input", "brief", "prompt", "tool", "user", "history", "output"]

_HAND_OFF_KINDS: tuple[SpanKind, ...] = "task", "merge", "delegation", "crew"
_MESSAGES = "_messages"  # the input that holds a whole chat


@dataclass(frozen=True, slots=True)
class DataSource:
    """An input, a brief, a prompt, a tool's result, the user's answer, earlier turns, or a hand-off's output."""

    id: str  # for a result, an answer or an output, the id of the span that made it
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
    """One go at a task, a merge, a delegation, a nested crew, a direct call or a summary of earlier turns.

    Sources go in, and text comes out. `background` goes in too, but nobody expects the output to repeat it.
    """

    span: SpanRow
    name: str
    output: str | None  # None if the work was skipped or did not finish
    sources: list[DataSource] = field(default_factory=list)
    background: list[DataSource] = field(default_factory=list)  # earlier turns, and their summary
    calls: list[SpanRow] = field(default_factory=list)
    receivers: list[HandOff] = field(default_factory=list)  # the hand-offs that were given the output
    redone: bool = False  # the task was sent back, and a later hand-off replaced this output

    @property
    def given(self) -> list[DataSource]:
        return [*self.background, *self.sources]

    @property
    def label(self) -> HandOffLabel:
        return HandOffLabel(self.span.span_id, self.span.kind, self.name, self.span.agent)

    @cached_property
    def gave_label(self) -> bool:
        """Whether the output is a classifier's kind, such as a category or a score, which carries no text."""
        return self.span.kind != "compaction" and is_label(self.output or "")


class DataFlowGraph:
    """The nodes are `inputs` and `hand_offs`. The edges are each hand-off's `sources` and `receivers`."""

    def __init__(self, record: RunReader) -> None:
        self.record = record
        self.conversations = Conversations(record)
        self.inputs = [DataSource(f"input:{name}", "input", name, v) for name, v in record.inputs.items()]
        self.histories: list[DataSource] = []  # agents that read other inputs have other earlier turns
        self.hand_offs: list[HandOff] = []
        self.by_id: dict[str, HandOff] = {}
        # Each crew has names of its own, so these go by the id of the nested crew's span, or None for the run.
        self._inputs = defaultdict[str | None, dict[str, DataSource]](dict)
        self._latest = defaultdict[str | None, dict[str, HandOff]](dict)
        self._inputs[None] = {source.name: source for source in self.inputs}
        self._summaries: dict[int, HandOff] = {}  # by the thread that begins with each
        self._add_spans()
        has_chat = any(_MESSAGES in inputs for inputs in self._inputs.values())
        if has_chat or any(span.kind == "history" for span in record.spans):
            self._add_earlier_turns()
        if self.histories:  # the chat's messages have become those, and the other inputs
            self.inputs = [source for source in self.inputs if source.name != _MESSAGES]

    @cached_property
    def writers(self) -> set[HandOff]:
        """The hand-offs that wrote the answer of the run or of a crew in it, or a part that was merged."""
        siblings = defaultdict[str, list[HandOff]](list)
        for hand_off in self.hand_offs:
            span = hand_off.span
            if span.parent_id and span.status != "skipped" and span.kind != "compaction":
                siblings[span.parent_id].append(hand_off)
        writers = set()
        for parent_id, hand_offs in siblings.items():
            answer = self.record.text(self.record.by_id[parent_id].output)
            writer = next((each for each in reversed(hand_offs) if each.output == answer), hand_offs[-1])
            writers.add(writer)
            if writer.span.kind == "merge":
                writers.update(self.by_id[source.id] for source in writer.sources)
        return writers

    def summary_in(self, message: Message) -> HandOff | None:
        """The summary that a message stands for, if this run wrote it."""
        if message._place is None:
            return None
        thread, position = message._place
        return self._summaries.get(thread) if position < SUMMARY_LENGTH else None

    def _add_spans(self) -> None:
        enclosing: dict[str | None, tuple[HandOff | None, str | None]] = {}  # a span's hand-off and crew
        for span in self.record.spans:
            hand_off, crew = enclosing.get(span.parent_id, (None, None))
            if span.kind == "crew":
                hand_off, crew = self._add_nested_crew(span), span.span_id
            elif span.kind in _HAND_OFF_KINDS:
                hand_off = self._add_work(span, crew)
            elif span.kind == "compaction" and self._sums_up_turns(span):
                hand_off = self._add_hand_off(span, "the summary of earlier turns")
            elif span.kind == "call" and span.purpose == "direct" and not hand_off:
                hand_off = self._add_direct_call(span)
            if hand_off and span.kind == "call":
                hand_off.calls.append(span)
            elif hand_off and span.kind == "tool" and span.output:
                result = self.record.text(span.output)
                hand_off.sources.append(DataSource(span.span_id, "tool", span.name, result))
            elif hand_off and (answer := users_answer(self.record, span)):
                hand_off.sources.append(DataSource(span.span_id, "user", span.name, answer))
            enclosing[span.span_id] = hand_off, crew

    def _sums_up_turns(self, compaction: SpanRow) -> bool:
        """The other kind of compaction cuts tool results, and calls no model."""
        return any(call.purpose == "summary" for call in self.record.children_of(compaction, "call"))

    def _add_earlier_turns(self) -> None:
        for hand_off in self.hand_offs:
            sources = self._read_earlier_turns(hand_off)
            if hand_off.span.kind == "compaction":
                hand_off.sources += sources
                for step in self.record.children_of(hand_off.span, "history"):
                    if hand_off.output is not None and (saved := self.record.data(step)):
                        self._summaries[saved["thread"][0]] = hand_off
                continue
            hand_off.background += sources
            # A nested crew, or the method that started it, has whatever its agents were sent.
            for span in self.record.ancestors(hand_off.span):
                if (outer := self.by_id.get(span.span_id)) and not outer.calls:
                    outer.background += [source for source in sources if source not in outer.background]

    def _read_earlier_turns(self, hand_off: HandOff) -> list[DataSource]:
        """A summary that this run wrote is a source of its own."""
        conversations = dict.fromkeys(call.conversation for call in hand_off.calls)
        histories = (
            filter(is_from_earlier_turn, self.conversations.messages(each)) for each in conversations
        )
        messages, sources = next(filter(None, map(list, histories)), []), []
        if messages and (summary := self.summary_in(messages[0])):
            summary.receivers.append(hand_off)
            sources.append(DataSource(summary.span.span_id, "output", summary.name, summary.output))
        if texts := [message.transcript for message in messages if not self.summary_in(message)]:
            sources.append(self._history_of("\n\n".join(texts)))
        return sources

    def _history_of(self, text: str) -> DataSource:
        for history in self.histories:
            if history.value == text:
                return history
        number = len(self.histories) + 1
        name = "earlier turns" if number == 1 else f"earlier turns ({number})"
        self.histories.append(DataSource(f"history:{number}", "history", name, text))
        return self.histories[-1]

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
