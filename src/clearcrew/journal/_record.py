"""The reading side of one run. Rows are loaded when first needed, and text only when asked for."""

from __future__ import annotations

import json
from collections import defaultdict
from functools import cached_property
from typing import Any, Self, TypeVar, cast

from clearcrew._findings import Finding
from clearcrew._json import Json
from clearcrew._text import digest
from clearcrew._types import Message, Part, Role, ToolCall
from clearcrew.errors import SetupError
from clearcrew.journal._fold import unfold
from clearcrew.journal._rows import COLUMNS, TABLES, Attempt, FindingRow, MessageRow, Row, RunRow, Span
from clearcrew.journal._store import Store

R = TypeVar("R", bound=Row)


def select(store: Store, kind: type[R], where: str, *parameters: Any) -> list[R]:
    rows = store.query(f"SELECT {', '.join(COLUMNS[kind])} FROM {TABLES[kind]} {where}", parameters)
    return [kind(*row) for row in rows]


class SpansByPath:
    """Looks a path up by the id that is made from it, since the stored path may be redacted."""

    def __init__(self, run_id: str, by_id: dict[str, Span]) -> None:
        self._run_id, self._by_id = run_id, by_id

    def get(self, path: str) -> Span | None:
        return self._by_id.get(digest(self._run_id, path))

    def __getitem__(self, path: str) -> Span:
        return self._by_id[digest(self._run_id, path)]

    def __contains__(self, path: str) -> bool:
        return self.get(path) is not None


class RunRecord:
    def __init__(self, store: Store, row: RunRow) -> None:
        self.store = store
        self.row = row
        self.run_id = row.run_id
        self.details: dict[str, Json] = json.loads(row.details)

    @property
    def status(self) -> str:
        """As stored, except that a run whose process has died is 'crashed'."""
        if self.row.status == "running" and not self.store.is_held(self.row.owner):
            for status, owner in self.store.query(
                "SELECT status, owner FROM _runs WHERE run = ?", [self.row.run]
            ):
                if (status, owner) != ("running", self.row.owner):  # it has moved on since it was read
                    return str(status)
            return "crashed"
        return self.row.status

    @property
    def has_begun(self) -> bool:
        """It has not if it is only queued, or died before its first commit."""
        return "digest" in self.details

    @cached_property
    def spans(self) -> list[Span]:
        return select(self.store, Span, "WHERE run = ? ORDER BY n", self.row.run)

    @cached_property
    def by_path(self) -> SpansByPath:
        return SpansByPath(self.run_id, self.by_id)

    @cached_property
    def by_id(self) -> dict[str, Span]:
        return {span.span_id: span for span in self.spans}

    @cached_property
    def children(self) -> defaultdict[str | None, list[Span]]:
        children = defaultdict(list)
        for span in self.spans:
            children[span.parent_id].append(span)
        return children

    @cached_property
    def attempts(self) -> dict[int, Attempt]:
        attempts = select(self.store, Attempt, "WHERE run = ? ORDER BY n", self.row.run)
        urls = {number: self.text(number) or None for number in {attempt.endpoint for attempt in attempts}}
        for attempt in attempts:
            attempt.url = urls[attempt.endpoint]
        return {attempt.n: attempt for attempt in attempts}

    @cached_property
    def attempts_of(self) -> defaultdict[int, list[Attempt]]:
        """By `Span.n`."""
        attempts = defaultdict(list)
        for attempt in self.attempts.values():
            attempts[attempt.span].append(attempt)
        return attempts

    @cached_property
    def findings(self) -> list[Finding]:
        return [
            Finding(f.layer, f.code, f.agent, f.task, f.span_id, f.message, f.fix, bool(f.certain))
            for f in select(self.store, FindingRow, "WHERE run = ? ORDER BY n", self.row.run)
        ]

    def snapshot(self) -> Self:
        """Load a running run's rows in an order in which each refers only to rows that are loaded too."""
        _ = self.findings, self.attempts, self.spans
        if not self.spans:
            raise SetupError(
                f"Run {self.run_id} has recorded nothing. It is {self.status}. {self.row.error or ''}".strip()
            )
        return self

    @property
    def calls(self) -> list[Span]:
        return [span for span in self.spans if span.kind == "call"]

    @property
    def inputs(self) -> dict[str, Json]:
        return dict(json.loads(self.text(self.spans[0].request) or "{}")) if self.spans else {}

    @property
    def output(self) -> str:
        return self.text(self.spans[0].output) if self.spans else ""

    @property
    def inputs_redacted(self) -> bool:
        return not self._redacted.isdisjoint(
            [self.details.get("inputs"), *(s.request for s in self.spans[:1])]
        )

    def is_redacted(self, span: Span) -> bool:
        """Whether the hook changed a span's result, which then cannot be reused."""
        return span.output in self._redacted or span.data in self._redacted

    @cached_property
    def _redacted(self) -> set[int]:
        return {
            n for (n,) in self.store.query("SELECT n FROM _texts WHERE run = ? AND redacted", [self.row.run])
        }

    def text(self, number: int | None) -> str:
        if number is None:
            return ""
        rows = self.store.query("SELECT text FROM _texts WHERE run = ? AND n = ?", [self.row.run, number])
        return str(rows[0][0]) if rows else ""

    def document(self, number: int | None) -> str:
        return unfold(self.text(number), self.text)

    def data(self, span: Span) -> Json:
        return None if span.data is None else json.loads(self.document(span.data))

    def reply(self, call: Span) -> str:
        """A model's reply, with its tool calls, as it would stand among the messages."""
        calls = [ToolCall(*made) for made in (self.data(call) or {}).get("calls", ())]
        return Message("assistant", self.text(call.output), calls=calls).transcript

    def messages(self, call: Span, start: int = 0, end: int | None = None) -> list[Message]:
        """What a call was sent, from position `start`, each message with its parts."""
        where = "WHERE run = ? AND conversation = ? AND position >= ? AND position < ? ORDER BY position"
        rows = select(
            self.store,
            MessageRow,
            where,
            self.row.run,
            call.conversation,
            start,
            min(end or 2**31, call.length or 0),
        )
        return [_message(row, self._shown(row)) for row in rows]

    def _shown(self, row: MessageRow) -> str:
        call = "" if row.tool is None else f"{row.tool}({self.text(row.arguments)})"
        return "\n".join(filter(None, [self.text(row.content), call]))

    def request(self, attempt: Attempt) -> str:
        """The body that an attempt sent, byte for byte."""
        chain = [attempt]
        while (base := chain[-1].base) is not None:
            chain.append(self.attempts[base])
        body = ""
        for link in reversed(chain):
            body = body[: link.kept] + self.document(link.body)
        return body


def _message(row: MessageRow, content: str) -> Message:
    parts, start = [], 0
    for kind, source, length in json.loads(row.parts or "[]"):
        parts.append(Part(kind, content[start : start + length], source))
        start += length
    return Message(cast(Role, row.role), content, parts)
