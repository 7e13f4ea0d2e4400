"""Following text through a run's hand-offs: one phrase, or every sentence that was left out."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Literal

from clearcrew._analysis.conversations import parts_by_origin
from clearcrew._analysis.graph import DataFlowGraph, DataSource, HandOff, HandOffLabel, SourceKind
from clearcrew._json import Json, to_text
from clearcrew._matching import PhraseIndex, find_sentences, find_strings, normalize_text
from clearcrew._types import Message
from clearcrew.errors import SetupError
from clearcrew.journal import RunReader, SpanRow

Fate = Literal["kept", "wrote", "dropped", "never saw", "unfinished", "skipped"]
EntryKind = Literal["input", "tool", "prompt", "model", "code"]

_CAVEAT = "This matches words, not meaning: a sentence that was reworded is listed as lost."


# One phrase


@dataclass(frozen=True, slots=True)
class TextEntry:
    """A place where the phrase came into the run."""

    kind: EntryKind
    name: str
    span_id: str | None
    positions: list[str]  # within an input that is a list or a dict, such as "[1].body"


@dataclass(frozen=True, slots=True)
class Carrier:
    """The part of a prompt that held the phrase."""

    kind: str  # the part's kind, or the message's role if no single part held the phrase
    name: str = ""  # of the input or the earlier output


@dataclass(frozen=True, slots=True)
class CallMatch:
    """A model call that was sent the phrase."""

    span_id: str
    agent: str | None
    task: str | None
    call: int | None
    purpose: str | None
    through: list[Carrier]
    in_reply: bool


@dataclass(frozen=True, slots=True)
class HandOffFate:
    hand_off: HandOffLabel
    fate: Fate


@dataclass(frozen=True, slots=True)
class Vanishing:
    """A hand-off that dropped the phrase, and so kept it from later hand-offs or from the answer."""

    hand_off: HandOffLabel
    never_saw: list[HandOffLabel]


@dataclass(frozen=True, slots=True)
class Trail:
    run_id: str
    text: str
    entered: list[TextEntry]
    unread: bool  # the phrase entered the run, and nothing read it
    calls: list[CallMatch]
    hand_offs: list[HandOffFate]
    vanished: list[Vanishing]
    in_answer: bool | None  # None if the run has no answer


def follow_text(record: RunReader, text: str) -> Trail:
    """Where a phrase entered a run, who saw it, who kept it, and where it vanished."""
    phrase = normalize_text(text)
    if not phrase:
        raise SetupError("The text to follow is blank. Give a word or a sentence, or use --lost.")
    graph = DataFlowGraph(record)
    search = _PhraseSearch(graph, phrase)
    in_answer = search.is_in(record.output) if record.output else None
    entered = list(search.entries())
    return Trail(
        run_id=record.run_id,
        text=text,
        entered=entered,
        unread=bool(entered) and not (search.carriers or search.received or search.kept),
        calls=[search.call_match(call) for call in record.calls if call.n in search.carriers],
        hand_offs=[HandOffFate(hand_off.label, search.fate(hand_off)) for hand_off in graph.hand_offs],
        vanished=list(search.vanishings(is_in_answer=bool(in_answer))),
        in_answer=in_answer,
    )


class _PhraseSearch:
    """Looks for one normalized phrase in a run's prompts, sources and outputs."""

    def __init__(self, graph: DataFlowGraph, phrase: str) -> None:
        self._graph, self._record, self._phrase = graph, graph.record, phrase
        self._matches: dict[str, bool] = {}  # by text, since many hand-offs share a source
        self.carriers = self._find_carriers()  # by the `n` of each call that was sent the phrase
        sources = {source.id: source for hand_off in graph.hand_offs for source in hand_off.sources}
        self._matching_sources = {source.id for source in sources.values() if self.is_in(source.value)}
        self.received = set(filter(self._was_given_to, graph.hand_offs))
        self.kept = {hand_off for hand_off in graph.hand_offs if self.is_in(hand_off.output or "")}

    def is_in(self, value: Json) -> bool:
        text = to_text(value)
        if text not in self._matches:
            self._matches[text] = self._phrase in normalize_text(text)
        return self._matches[text]

    def _find_carriers(self) -> dict[int, list[Carrier]]:
        """Only the first message of a conversation that holds the phrase counts."""
        conversations = {call.conversation for call in self._record.calls}
        first_matches = {}
        for conversation in conversations:
            for position, message in enumerate(self._graph.conversations.messages(conversation)):
                if self.is_in(message.transcript):
                    first_matches[conversation] = position, self._carriers_in(message)
                    break
        found = {}
        for call in self._record.calls:
            if call.conversation in first_matches:
                position, carriers = first_matches[call.conversation]
                if position < (call.message_count or 0):
                    found[call.n] = carriers
        return found

    def _carriers_in(self, message: Message) -> list[Carrier]:
        carriers = [
            Carrier("instructions" if part.kind == "library" else part.kind, part.source)
            for part in parts_by_origin(message)
            if self.is_in(part.text)
        ]
        return list(dict.fromkeys(carriers)) or [Carrier(message.role)]

    def _was_given_to(self, hand_off: HandOff) -> bool:
        if any(source.id in self._matching_sources for source in hand_off.sources):
            return True
        carriers = (carrier for call in hand_off.calls for carrier in self.carriers.get(call.n, ()))
        return any(carrier.kind != "assistant" for carrier in carriers)

    def _is_in_reply(self, call: SpanRow) -> bool:
        tool_calls = (self._record.data(call) or {}).get("calls", "")
        return self.is_in(self._record.text(call.output)) or self.is_in(tool_calls)

    def call_match(self, call: SpanRow) -> CallMatch:
        through, in_reply = self.carriers[call.n], self._is_in_reply(call)
        return CallMatch(call.span_id, call.agent, call.task, call.call, call.purpose, through, in_reply)

    def fate(self, hand_off: HandOff) -> Fate:
        if hand_off.span.status == "skipped":
            return "skipped"
        if hand_off not in self.received:
            return "wrote" if hand_off in self.kept else "never saw"
        if hand_off in self.kept:
            return "kept"
        return "unfinished" if hand_off.output is None else "dropped"

    def entries(self) -> Iterator[TextEntry]:
        """Each place where the phrase came in: an input, a tool, a prompt's own words, a reply, or code."""
        known: set[tuple[EntryKind, str]] = set()
        for source in self._graph.inputs:
            if self.is_in(source.value):
                known.add(("input", source.name))
                positions = [at for at, string in find_strings(source.value) if at and self.is_in(string)]
                yield TextEntry("input", source.name, None, positions)
        written_by_code = {hand_off.span.n for hand_off in self.kept - self.received if not hand_off.calls}
        for span in self._record.spans:
            kind: EntryKind | None = "code"
            if span.n not in written_by_code:
                kind = self._entry_kind(span, is_first=not known)
            name = span.name
            if kind in ("prompt", "model"):
                name = span.task or span.agent or f"call {span.call}"
            if kind and (kind, name) not in known:
                known.add((kind, name))
                yield TextEntry(kind, name, span.span_id, [])
        if not known and self.is_in(self._record.output):
            yield TextEntry("code", self._record.row.name, None, [])

    def _entry_kind(self, span: SpanRow, *, is_first: bool) -> EntryKind | None:
        text = self._record.text
        if span.kind == "tool" and self.is_in(text(span.output)) and not self.is_in(text(span.request)):
            return "tool"
        if span.kind != "call":
            return None
        if span.n not in self.carriers:
            return "model" if self._is_in_reply(span) else None
        # Plain code does not say where a prompt's words come from, so only its first match is an entry.
        if is_first or any(carrier.kind in ("role", "instructions") for carrier in self.carriers[span.n]):
            return "prompt"
        return None

    def vanishings(self, *, is_in_answer: bool) -> Iterator[Vanishing]:
        """A drop that deprived no later hand-off, nor the answer, was made good another way and is left out."""
        last_to_receive = max(self.received, key=lambda hand_off: hand_off.span.n, default=None)
        for hand_off in self._graph.hand_offs:
            if self.fate(hand_off) != "dropped":
                continue
            if hand_off.span.kind == "call":  # plain code does not say who reads a reply
                is_last = hand_off is last_to_receive
            else:
                is_last = not hand_off.receivers and not hand_off.redone
            deprived = self._deprived_by(hand_off)
            if deprived or (is_last and not is_in_answer):
                yield Vanishing(hand_off.label, [later.label for later in deprived])

    def _deprived_by(self, hand_off: HandOff) -> list[HandOff]:
        deprived: set[HandOff] = set()
        waiting = list(hand_off.receivers)
        while waiting:
            later = waiting.pop()
            if later not in deprived and later not in self.received:
                deprived.add(later)
                waiting += later.receivers
        return sorted(deprived, key=lambda later: later.span.n)


# Every sentence


@dataclass(slots=True)
class LostSentence:
    position: str  # of its string within the source, such as "[1].body"
    text: str
    watched: list[str]  # the crew's `watch` terms that the sentence holds
    in_part: bool  # half or more of its phrases did survive
    needed: bool | None = None  # a model's opinion, which only `follow --ask` fills in


@dataclass(frozen=True, slots=True)
class SourceLosses:
    """How much of one source is in a hand-off's output."""

    id: str
    kind: SourceKind
    name: str
    survived: float | None  # the share of its phrases; None if it has no words
    sentences: int
    lost: list[LostSentence]


@dataclass(frozen=True, slots=True)
class HandOffLosses:
    hand_off: HandOffLabel
    redone: bool
    receivers: list[HandOffLabel]
    sources: list[SourceLosses]


@dataclass(frozen=True, slots=True)
class LossReport:
    run_id: str
    caveat: str
    watch: list[str]
    hand_offs: list[HandOffLosses]


def find_losses(record: RunReader) -> LossReport:
    """For each finished hand-off, how much of each source survived, and the sentences that did not."""
    watch = list(record.row.attributes.watch)
    terms = {term: normalize_text(term) for term in watch if normalize_text(term)}
    losses = []
    for hand_off in DataFlowGraph(record).hand_offs:
        if hand_off.output is None:
            continue
        output = PhraseIndex(hand_off.output)
        receivers = [receiver.label for receiver in hand_off.receivers]
        sources = [_source_losses(source, output, terms) for source in hand_off.sources]
        losses.append(HandOffLosses(hand_off.label, hand_off.redone, receivers, sources))
    return LossReport(record.run_id, _CAVEAT, watch, losses)


def _source_losses(source: DataSource, output: PhraseIndex, terms: Mapping[str, str]) -> SourceLosses:
    """`terms` gives the normalized form of each watched term."""
    lost = []
    sentences = phrases = survivors = 0
    for position, sentence in find_sentences(source.value):
        matches = output.match_phrases(sentence)
        if not matches:
            continue
        sentences += 1
        phrases += len(matches)
        survivors += sum(matches)
        # Every phrase has to be there: a long output holds most of a common sentence's phrases by chance.
        if not all(matches):
            normalized = normalize_text(sentence) if terms else ""
            watched = [term for term, wanted in terms.items() if wanted in normalized]
            lost.append(LostSentence(position, sentence, watched, in_part=sum(matches) * 2 >= len(matches)))
    lost.sort(key=lambda sentence: (not sentence.watched, sentence.in_part))
    survived = survivors / phrases if phrases else None
    return SourceLosses(source.id, source.kind, source.name, survived, sentences, lost)
