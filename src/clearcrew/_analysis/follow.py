"""Following text through a run's hand-offs: one phrase, or every sentence that was left out."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Literal

from clearcrew._analysis.blame import deprived_by, find_blamed, only_ways
from clearcrew._analysis.conversations import is_from_earlier_turn, parts_by_origin, users_answer
from clearcrew._analysis.graph import DataFlowGraph, DataSource, HandOff, HandOffLabel, SourceKind
from clearcrew._json import Json, to_text
from clearcrew._keys import scrub
from clearcrew._matching import PhraseIndex, Term, find_sentences, find_strings, find_terms
from clearcrew._types import Message
from clearcrew.errors import SetupError
from clearcrew.journal import RunReader, SpanRow

Fate = Literal["kept", "wrote", "dropped", "never saw", "unfinished", "skipped"]
EntryKind = Literal["input", "history", "tool", "user", "prompt", "model", "code"]

_CAVEAT = "This matches words, not meaning: a sentence that was reworded is listed as lost."
_OWN_WORDS = "role", "instructions", "system"  # the kinds of carrier that the crew's author wrote
_FROM_OUTSIDE = "tool", "user", "history"  # the kinds of source that are neither inputs nor made by the crew


# One phrase


@dataclass(frozen=True, slots=True)
class TextEntry:
    """A place where the phrase came into the run."""

    kind: EntryKind
    name: str
    span_id: str | None
    positions: list[str]  # within an input that is a list or a dict, such as "[1].body"
    quote: str | None  # the first match as it is written, with a few words around it


@dataclass(frozen=True, slots=True)
class NearMiss:
    """The phrase is nowhere as whole words, but its letters are inside a longer word."""

    quote: str
    suggestion: str  # the phrase with a `*`, which does match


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
    quote: str | None  # from its output
    gave_label: bool
    in_instructions: bool  # its own instructions or role name the phrase, which is not to receive it


@dataclass(frozen=True, slots=True)
class Vanishing:
    """A hand-off that dropped the phrase, and so kept it from later hand-offs or from the answer."""

    hand_off: HandOffLabel
    never_saw: list[HandOffLabel]
    gave_label: bool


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
    near_miss: NearMiss | None


def follow_text(record: RunReader, text: str) -> Trail:
    """Where a phrase entered a run, who saw it, who kept it, and where it vanished."""
    term = Term(text)
    if term.is_blank:
        raise SetupError("The text to follow is blank. Give a word or a sentence, or use --lost.")
    graph = DataFlowGraph(record)
    search = _PhraseSearch(graph, term)
    in_answer = search.is_in(record.output) if record.output else None
    entered = list(search.entries())
    return Trail(
        run_id=record.run_id,
        text=text,
        entered=entered,
        unread=bool(entered) and not search.was_read(),
        calls=[search.call_match(call) for call in record.calls if call.n in search.carriers],
        hand_offs=list(map(search.describe, graph.hand_offs)),
        vanished=list(search.vanishings(in_answer=bool(in_answer))),
        in_answer=in_answer,
        near_miss=None if entered else search.near_miss(),
    )


class _PhraseSearch:
    """Looks for one phrase in a run's prompts, sources and outputs."""

    def __init__(self, graph: DataFlowGraph, term: Term) -> None:
        self._graph, self._record, self._term = graph, graph.record, term
        self._matches: dict[str, bool] = {}  # by text, since many hand-offs share a source
        self._matching_inputs = [source for source in graph.inputs if self.is_in(source.value)]
        sources = {source.id: source for hand_off in graph.hand_offs for source in hand_off.given}
        self._matching_sources = {source.id for source in sources.values() if self.is_in(source.value)}
        self.carriers = self._find_carriers()  # by the `n` of each call that was sent the phrase
        self._kept = {hand_off for hand_off in graph.hand_offs if self.is_in(hand_off.output or "")}
        self._received = set(filter(self._was_given_to, graph.hand_offs))
        self._written_by_code = {each.span.n for each in self._kept - self._received if not each.calls}
        is_from_outside = any(sources[key].kind in _FROM_OUTSIDE for key in self._matching_sources)
        if not (self._matching_inputs or is_from_outside or self._written_by_code):
            self._received.update(self._pasted_into())

    def is_in(self, value: Json) -> bool:
        text = to_text(value)
        if text not in self._matches:
            self._matches[text] = self._term.is_in(text)
        return self._matches[text]

    def _quote(self, value: Json) -> str | None:
        return _quote(self._term, value) if self.is_in(value) else None

    def near_miss(self) -> NearMiss | None:
        bare = self._term.text.strip().strip("*")
        stems = [Term(f"{bare}*"), Term(f"*{bare}"), Term(f"*{bare}*")]
        for text in self._matches:
            for stem in find_terms(stems, text):
                if quote := _quote(stem, text):
                    return NearMiss(quote, stem.text)
        return None

    def _find_carriers(self) -> dict[int, list[Carrier]]:
        conversations = {call.conversation for call in self._record.calls}
        matches = {conversation: self._first_carriers(conversation) for conversation in conversations}
        found = {}
        for call in self._record.calls:
            length = call.message_count or 0
            if carriers := [carrier for carrier, at in matches[call.conversation].items() if at < length]:
                found[call.n] = carriers
        return found

    def _first_carriers(self, conversation: int | None) -> dict[Carrier, int]:
        """Each with its message's position, up to the first message of this turn that holds it in others' words."""
        positions: dict[Carrier, int] = {}
        for position, message in enumerate(self._graph.conversations.messages(conversation)):
            if self.is_in(message.transcript):
                for carrier in self._carriers_in(message):
                    positions.setdefault(carrier, position)
                if any(carrier.kind not in (*_OWN_WORDS, "history") for carrier in positions):
                    break
        return positions

    def _carriers_in(self, message: Message) -> list[Carrier]:
        carriers = [
            Carrier("instructions" if part.kind == "library" else part.kind, part.source)
            for part in parts_by_origin(message)
            if self.is_in(part.text)
        ]
        return carriers or [Carrier(message.role)]

    def _was_given_to(self, hand_off: HandOff) -> bool:
        if any(source.id in self._matching_sources for source in hand_off.given):
            return True
        return bool(self._carrier_kinds(hand_off).difference(_OWN_WORDS, ["assistant"]))

    def _is_instructed(self, hand_off: HandOff) -> bool:
        return not self._carrier_kinds(hand_off).isdisjoint(_OWN_WORDS)

    def _carrier_kinds(self, hand_off: HandOff) -> set[str]:
        return {carrier.kind for call in hand_off.calls for carrier in self.carriers.get(call.n, ())}

    def _pasted_into(self) -> list[HandOff]:
        """A program may paste its text into a description. Then that task has it first, and has nothing else."""
        for hand_off in self._graph.hand_offs:
            was_handed_more = any(source.kind not in _FROM_OUTSIDE for source in hand_off.sources)
            if "instructions" in self._carrier_kinds(hand_off) and not was_handed_more:
                return [hand_off]
            if hand_off in self._received or hand_off in self._kept:
                break
        return []

    def was_read(self) -> bool:
        kinds = {carrier.kind for carriers in self.carriers.values() for carrier in carriers}
        if self._matching_inputs:
            kinds.difference_update(_OWN_WORDS)
        return bool(kinds or self._received or self._kept)

    def _is_in_reply(self, call: SpanRow) -> bool:
        tool_calls = (self._record.data(call) or {}).get("calls", "")
        return self.is_in(self._record.text(call.output)) or self.is_in(tool_calls)

    def call_match(self, call: SpanRow) -> CallMatch:
        through, in_reply = self.carriers[call.n], self._is_in_reply(call)
        return CallMatch(call.span_id, call.agent, call.task, call.call, call.purpose, through, in_reply)

    def describe(self, hand_off: HandOff) -> HandOffFate:
        quote, is_instructed = self._quote(hand_off.output or ""), self._is_instructed(hand_off)
        return HandOffFate(hand_off.label, self._fate(hand_off), quote, hand_off.gave_label, is_instructed)

    def _fate(self, hand_off: HandOff) -> Fate:
        if hand_off.span.status == "skipped":
            return "skipped"
        if hand_off not in self._received:
            return "wrote" if hand_off in self._kept else "never saw"
        if hand_off in self._kept:
            return "kept"
        return "unfinished" if hand_off.output is None else "dropped"

    def entries(self) -> Iterator[TextEntry]:
        """Each place where the phrase came in, of any `EntryKind`."""
        known: set[tuple[EntryKind, str]] = set()
        if quote := self._quote_earlier_turns():
            known.add(("history", "earlier turns"))
            yield TextEntry("history", "earlier turns", None, [], quote)
        for source in self._matching_inputs:
            known.add(("input", source.name))
            positions = [at for at, string in find_strings(source.value) if at and self.is_in(string)]
            yield TextEntry("input", source.name, None, positions, self._quote(source.value))
        for span in self._record.spans:
            kind: EntryKind | None = "code"
            if span.n not in self._written_by_code:
                kind = self._entry_kind(span, is_first=not known)
            name = span.name
            if kind in ("prompt", "model"):
                name = span.task or span.agent or f"call {span.call}"
            if kind == "model" and span.purpose == "summary":
                name = self._graph.by_id[span.parent_id or ""].name
            if kind and (kind, name) not in known:
                known.add((kind, name))
                yield TextEntry(kind, name, span.span_id, [], self._entry_quote(kind, span))
        if not known and self.is_in(self._record.output):
            yield TextEntry("code", self._record.row.name, None, [], self._quote(self._record.output))

    def _quote_earlier_turns(self) -> str | None:
        """A manager is sent them too, and is no hand-off. A summary that this run wrote is not one of them."""
        for call in self._record.calls:
            if Carrier("history") in self.carriers.get(call.n, ()):
                for message in filter(is_from_earlier_turn, self._graph.conversations.sent_to(call)):
                    if not self._graph.summary_in(message) and (quote := self._quote(message.transcript)):
                        return quote
        return None

    def _entry_quote(self, kind: EntryKind, span: SpanRow) -> str | None:
        if kind == "user":
            return self._quote(users_answer(self._record, span))
        if kind != "prompt":
            return self._quote(
                self._record.reply(span) if kind == "model" else self._record.text(span.output)
            )
        messages = self._graph.conversations.sent_to(span)
        parts = [part for message in messages for part in parts_by_origin(message)]
        texts = [part.text for part in parts if part.kind in _OWN_WORDS]
        return next(
            filter(None, map(self._quote, texts + [message.transcript for message in messages])), None
        )

    def _entry_kind(self, span: SpanRow, *, is_first: bool) -> EntryKind | None:
        text = self._record.text
        if span.kind == "tool" and self.is_in(text(span.output)) and not self.is_in(text(span.request)):
            return "tool"
        if (answer := users_answer(self._record, span)) and self.is_in(answer):
            return "user"
        if span.kind != "call":
            return None
        if span.n not in self.carriers:
            return "model" if self._is_in_reply(span) else None
        # Plain code does not say where a prompt's words come from, so only its first match is an entry.
        if is_first or any(carrier.kind in ("role", "instructions") for carrier in self.carriers[span.n]):
            return "prompt"
        return None

    def vanishings(self, *, in_answer: bool) -> Iterator[Vanishing]:
        dropped = [hand_off for hand_off in self._graph.hand_offs if self._fate(hand_off) == "dropped"]
        for hand_off in find_blamed(self._graph, dropped, self._received, in_answer=in_answer):
            deprived = sorted(deprived_by([hand_off], self._received), key=lambda later: later.span.n)
            yield Vanishing(hand_off.label, [later.label for later in deprived], hand_off.gave_label)


def _quote(term: Term, value: Json) -> str | None:
    return term.quote(scrub(to_text(value)))  # a run of format 1 may hold a key, which the quote could cut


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
    only_labelled: bool  # the output is a label and the source went on another way, so `lost` is no loss


@dataclass(frozen=True, slots=True)
class HandOffLosses:
    hand_off: HandOffLabel
    redone: bool
    receivers: list[HandOffLabel]
    sources: list[SourceLosses]
    gave_label: bool


@dataclass(frozen=True, slots=True)
class LossReport:
    run_id: str
    caveat: str
    watch: list[str]
    hand_offs: list[HandOffLosses]


def find_losses(record: RunReader) -> LossReport:
    """For each finished hand-off, how much of each source survived, and the sentences that did not."""
    watch = list(record.row.attributes.watch)
    terms = list(map(Term, watch))
    graph = DataFlowGraph(record)
    labelled = _only_labelled(graph)
    losses = []
    for hand_off in graph.hand_offs:
        if hand_off.output is None:
            continue
        output = PhraseIndex(hand_off.output)
        receivers = [receiver.label for receiver in hand_off.receivers]
        sources = [
            _source_losses(source, output, terms, only_labelled=(hand_off, source.id) in labelled)
            for source in hand_off.sources
        ]
        losses.append(HandOffLosses(hand_off.label, hand_off.redone, receivers, sources, hand_off.gave_label))
    return LossReport(record.run_id, _CAVEAT, watch, losses)


def _only_labelled(graph: DataFlowGraph) -> set[tuple[HandOff, str]]:
    """Each label with the id of each of its sources that also reached a hand-off which wrote more than a label."""
    readers = defaultdict[str, list[HandOff]](list)
    for hand_off in graph.hand_offs:
        for source in hand_off.sources:
            readers[source.id].append(hand_off)
    of_labels = {source.id: source for each in graph.hand_offs if each.gave_label for source in each.sources}
    of_prose = {
        source.id: source for each in graph.hand_offs if not each.gave_label for source in each.sources
    }
    # Plain code and nested crews get a text under an id of their own, so only its wording can tell.
    unshared = [source for source in of_labels.values() if source.id not in of_prose]
    wording = PhraseIndex(
        "\n".join(to_text(source.value) for source in of_prose.values()) if unshared else ""
    )
    labelled = set()
    for source in of_labels.values():
        if source.id in of_prose or _is_mostly_in(source, wording):
            blamed = only_ways(graph, readers[source.id], set(readers[source.id]))
            labelled |= {
                (each, source.id) for each in readers[source.id] if each.gave_label and each not in blamed
            }
    return labelled


def _is_mostly_in(source: DataSource, text: PhraseIndex) -> bool:
    matches = text.match_phrases(to_text(source.value))
    return sum(matches) * 2 > len(matches)


def _source_losses(
    source: DataSource, output: PhraseIndex, terms: Sequence[Term], *, only_labelled: bool
) -> SourceLosses:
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
            watched = [term.text for term in find_terms(terms, sentence)] if terms else []
            lost.append(LostSentence(position, sentence, watched, in_part=sum(matches) * 2 >= len(matches)))
    lost.sort(key=lambda sentence: (not sentence.watched, sentence.in_part))
    survived = survivors / phrases if phrases else None
    return SourceLosses(source.id, source.kind, source.name, survived, sentences, lost, only_labelled)
