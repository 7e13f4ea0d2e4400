"""Following one piece of text through a run."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from clearcrew._analysis.flow import Graph, HandOff
from clearcrew._json import Json, dumps
from clearcrew._matching import find_strings, normalize_text
from clearcrew._types import Message
from clearcrew.errors import SetupError
from clearcrew.journal import RunReader, SpanRow


def follow(record: RunReader, text: str) -> dict[str, Any]:
    """Where a text entered, who saw it, who kept it, and where it vanished."""
    if not (wanted := normalize_text(text)):
        raise SetupError("The text to follow is blank. Give a word or a sentence, or use --lost.")
    trail = _Trail(Graph(record), wanted)
    in_answer = trail.holds(record.output) if record.output else None
    entered = list(trail.entries())
    return {
        "run_id": record.run_id,
        "text": text,
        "entered": entered,
        "unread": bool(entered) and not trail.seen and not trail.received and not trail.kept,
        "calls": [trail.sighting(call) for call in record.calls if call.n in trail.seen],
        "hand_offs": [work.label | {"fate": trail.fate(work)} for work in trail.graph.hand_offs],
        "vanished": list(trail.vanishings(bool(in_answer))),
        "in_answer": in_answer,
    }


class _Trail:
    def __init__(self, graph: Graph, wanted: str) -> None:
        self.graph, self.record, self.wanted = graph, graph.record, wanted
        self._holds: dict[str, bool] = {}
        self._firsts: dict[int | None, tuple[int, list[tuple[str, str]]] | None] = {}
        self.seen = {call.n: how for call in self.record.calls if (how := self._how_seen(call))}
        values = {source.id: source.value for work in graph.hand_offs for source in work.sources}
        holding = {id_ for id_, value in values.items() if self.holds(value)}
        self.kept = {work for work in graph.hand_offs if work.output and self.holds(work.output)}
        self.received = {
            work
            for work in graph.hand_offs
            if any(source.id in holding for source in work.sources)
            or any(kind != "assistant" for call in work.calls for kind, _ in self.seen.get(call.n, ()))
        }

    def holds(self, value: Json) -> bool:
        text = value if isinstance(value, str) else dumps(value)
        if text not in self._holds:
            self._holds[text] = self.wanted in normalize_text(text)
        return self._holds[text]

    def _how_seen(self, call: SpanRow) -> list[tuple[str, str]]:
        """The kind and source of each part that holds the text, in the first message that does."""
        if call.conversation not in self._firsts:
            messages = enumerate(self.graph.conversation(call))
            found = (
                (n, self._carriers(message)) for n, message in messages if self.holds(message.transcript)
            )
            self._firsts[call.conversation] = next(found, None)
        first = self._firsts[call.conversation]
        return first[1] if first and first[0] < (call.message_count or 0) else []

    def _carriers(self, message: Message) -> list[tuple[str, str]]:
        parts: list[tuple[str, str]] = []
        for kind, text, source in message.parts:
            if not self.holds(text):
                continue
            if kind in ("input", "context"):
                parts.append((kind, source))
            else:
                parts.append(("role" if kind == "role" else "instructions", ""))
        return list(dict.fromkeys(parts)) or [(message.role, "")]

    def _replied(self, call: SpanRow) -> bool:
        tool_calls = (self.record.data(call) or {}).get("calls", "")
        return self.holds(self.record.text(call.output)) or self.holds(tool_calls)

    def sighting(self, call: SpanRow) -> dict[str, Any]:
        return {
            **{name: getattr(call, name) for name in ("span_id", "agent", "task", "call", "purpose")},
            "through": [{"kind": kind, "name": name} for kind, name in self.seen[call.n]],
            "in_reply": self._replied(call),
        }

    def fate(self, work: HandOff) -> str:
        if work.span.status == "skipped":
            return "skipped"
        if work not in self.received:
            return "wrote" if work in self.kept else "never saw"
        return "kept" if work in self.kept else "unfinished" if work.output is None else "dropped"

    def entries(self) -> Iterator[dict[str, Any]]:
        """Each place where it came in: an input, a tool, a prompt's own words, a model's reply, or code."""
        known: set[tuple[str, str]] = set()
        for source in self.graph.inputs:
            if self.holds(source.value):
                known.add(("input", source.name))
                within = [
                    at
                    for at, string in find_strings(source.value)
                    if at and self.wanted in normalize_text(string)
                ]
                yield {"kind": "input", "name": source.name, "span_id": None, "positions": within}
        unprompted = {work.span.n for work in self.kept - self.received if not work.calls}
        for span in self.record.spans:
            kind = "code" if span.n in unprompted else self._entry_at(span, is_first=not known)
            name = span.name if kind in ("tool", "code") else span.task or span.agent or f"call {span.call}"
            if kind and (kind, name) not in known:
                known.add((kind, name))
                yield {"kind": kind, "name": name, "span_id": span.span_id, "positions": []}
        if not known and self.holds(self.record.output):
            yield {"kind": "code", "name": self.record.row.name, "span_id": None, "positions": []}

    def _entry_at(self, span: SpanRow, is_first: bool) -> str | None:
        if span.kind == "tool":
            is_news = self.holds(self.record.text(span.output)) and not self.holds(
                self.record.text(span.request)
            )
            return "tool" if is_news else None
        if span.kind != "call":
            return None
        if span.n not in self.seen:
            return "model" if self._replied(span) else None
        # Plain code does not say where a prompt's words come from, so only the first sighting is an entry.
        is_own = any(kind in ("role", "instructions") for kind, _ in self.seen[span.n])
        return "prompt" if is_first or is_own else None

    def vanishings(self, in_answer: bool) -> Iterator[dict[str, Any]]:
        """The drops that kept it from someone, or from the answer. Others were made good another way."""
        last = max(self.received, key=lambda work: work.span.n, default=None)
        for work in self.graph.hand_offs:
            if self.fate(work) != "dropped":
                continue
            deprived = self._deprived_by(work)
            is_end = work is last if work.span.kind == "call" else not (work.receivers or work.redone)
            if deprived or (is_end and not in_answer):
                yield work.label | {"never_saw": [later.label for later in deprived]}

    def _deprived_by(self, work: HandOff) -> list[HandOff]:
        deprived: set[HandOff] = set()
        waiting = list(work.receivers)
        while waiting:
            if (later := waiting.pop()) not in deprived and later not in self.received:
                deprived.add(later)
                waiting += later.receivers
        return sorted(deprived, key=lambda later: later.span.n)
