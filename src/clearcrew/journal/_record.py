"""The reading side of one run. Rows are loaded when first needed, and text only when asked for."""

from __future__ import annotations

import json
from collections import defaultdict
from functools import cached_property
from typing import Any, TypeVar, cast

from clearcrew._values import Finding, Json, Message, Part, Role
from clearcrew.journal._commit import COLUMNS
from clearcrew.journal._fold import unfold
from clearcrew.journal._rows import TABLES, Attempt, FindingRow, MessageRow, Row, RunRow, Span
from clearcrew.journal._store import Store

R = TypeVar("R", bound=Row)


def select(store: Store, kind: type[R], where: str, *parameters: Any) -> list[R]:
    rows = store.query(f"SELECT {', '.join(COLUMNS[kind])} FROM {TABLES[kind]} {where}", parameters)
    return [kind(*row) for row in rows]


class RunRecord:
    def __init__(self, store: Store, row: RunRow) -> None:
        self.store = store
        self.row = row
        self.run_id = row.run_id
        self.details: dict[str, Json] = json.loads(row.details)

    @property
    def status(self) -> str:
        """As stored, except that a run whose process has died is 'crashed'."""
        if self.row.status == "running" and not self.store.is_running(self.row.run, self.row.owner):
            [(status,)] = self.store.query("SELECT status FROM _runs WHERE run = ?", [self.row.run])
            return "crashed" if status == "running" else str(status)
        return self.row.status

    @cached_property
    def spans(self) -> list[Span]:
        return select(self.store, Span, "WHERE run = ? ORDER BY n", self.row.run)

    @cached_property
    def by_path(self) -> dict[str, Span]:
        return {span.path: span for span in self.spans}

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
        return {a.n: a for a in select(self.store, Attempt, "WHERE run = ? ORDER BY n", self.row.run)}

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

    @property
    def calls(self) -> list[Span]:
        return [span for span in self.spans if span.kind == "call"]

    @property
    def inputs(self) -> dict[str, Json]:
        return dict(json.loads(self.text(self.spans[0].request) or "{}")) if self.spans else {}

    @property
    def output(self) -> str:
        return self.text(self.spans[0].output) if self.spans else ""

    def text(self, number: int | None) -> str:
        if number is None:
            return ""
        rows = self.store.query("SELECT text FROM _texts WHERE run = ? AND n = ?", [self.row.run, number])
        return str(rows[0][0]) if rows else ""

    def document(self, number: int | None) -> str:
        return unfold(self.text(number), self.text)

    def data(self, span: Span) -> Json:
        return None if span.data is None else json.loads(self.document(span.data))

    def messages(self, call: Span, start: int = 0) -> list[Message]:
        """What a call was sent, from position `start`, each message with its parts."""
        where = "WHERE run = ? AND conversation = ? AND position >= ? AND position < ? ORDER BY position"
        rows = select(self.store, MessageRow, where, self.row.run, call.conversation, start, call.length)
        return [_message(row, self.text(row.content)) for row in rows]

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
