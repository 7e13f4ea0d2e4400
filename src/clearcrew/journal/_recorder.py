"""The writing side of one run: it turns what happens into rows."""

from __future__ import annotations

import itertools
import os
import threading
import time
from collections.abc import Iterable, Sequence

from clearcrew._values import Finding, Json, Message, digest, dumps
from clearcrew.errors import JournalError
from clearcrew.journal._commit import Batch, commit, commit_now
from clearcrew.journal._fold import fold, shared_prefix, strings_in
from clearcrew.journal._rows import Attempt, FindingRow, MessageRow, Row, RunRow, Span, TextRow
from clearcrew.journal._store import Store

_REMEMBERED = 2048  # texts and conversations; past this, a long job repeats some text to keep its memory flat
_EPOCH_MS = 1_760_000_000_000
_last_key = 0
_key_lock = threading.Lock()


def new_key() -> int:
    """A run's key. It rises with time, so that rows are appended, and is random within a millisecond."""
    global _last_key
    key = (time.time_ns() // 1_000_000 - _EPOCH_MS) << 22 | int.from_bytes(os.urandom(3)) >> 2
    with _key_lock:
        _last_key = key if key > _last_key else _last_key + 1 + (key & 0xFF)
        return _last_key


class Recorder:
    def __init__(self, store: Store, row: RunRow, last_number: int = 0) -> None:
        self.store = store
        self.row = row
        self.number = itertools.count(last_number + 1).__next__
        self._staged: dict[int, Row] = {}
        self._broken: JournalError | None = None
        self._texts: dict[str, int] = {}
        self._conversations: dict[str, int] = {}  # by the digest of everything said so far
        self._bodies: dict[int | None, tuple[int, str]] = {}  # each conversation's latest attempt and body

    def stage(self, row: Row) -> None:
        """Write a new or changed row with the next commit."""
        self._staged[id(row)] = row

    async def commit(self, *, durable: bool = False) -> None:
        if self._staged:
            try:
                await commit(self.store, self._batch(durable))
            except JournalError as error:
                self._broken = error
        if self._broken:
            raise self._broken

    def commit_now(self) -> None:
        commit_now(self.store, self._batch(durable=False))

    def _batch(self, durable: bool) -> Batch:
        if self._broken:  # later rows would refer to the lost ones
            raise self._broken
        rows, self._staged = self._staged, {}
        return Batch(rows.values(), durable)

    def text(self, text: str) -> int:
        number = self._texts.get(text)
        if number is None:
            _make_room(self._texts)
            number = self._texts[text] = self.number()
            self.stage(TextRow(self.row.run, number, text))
        return number

    def document(self, document: str, strings: Iterable[str]) -> int:
        return self.text(fold(document, strings, self.text))

    def data(self, value: Json) -> int | None:
        if value is None:
            return None
        return self.document(dumps(value), filter(self._texts.__contains__, strings_in(value)))

    def messages(self, span: Span, messages: Sequence[Message], chain: Sequence[str]) -> None:
        """Attach messages to a call, storing only those that its conversation does not have yet."""
        known = next((n for n in range(len(chain), 0, -1) if chain[n - 1] in self._conversations), 0)
        span.conversation = self._conversations.pop(chain[known - 1]) if known else self.number()
        span.length = len(messages)
        _make_room(self._conversations)
        self._conversations[chain[-1]] = span.conversation
        for position, message in enumerate(messages[known:], known):
            parts = dumps([(p.kind, p.source, len(p.text)) for p in message.parts]) if message.parts else None
            content = self.text(message.shown)
            self.stage(MessageRow(span.run, span.conversation, position, message.role, content, parts))

    def body(self, attempt: Attempt, span: Span, body: str, messages: Sequence[Message]) -> None:
        """Attach the exact request to an attempt, as its difference from the conversation's last one."""
        if before := self._bodies.get(span.conversation):
            attempt.base, attempt.kept = before[0], shared_prefix(before[1], body)
            messages = messages[_last_turn(messages) :]
        _make_room(self._bodies)
        self._bodies[span.conversation] = attempt.n, body
        strings = strings_in([(m.content, m.images, m.calls, m.native) for m in messages])
        attempt.body = self.document(body[attempt.kept :], strings)
        attempt.body_digest = digest(body)

    def finding(self, finding: Finding) -> None:
        f = finding
        row = f.layer, f.code, f.agent, f.task, f.span_id, f.message, f.fix, f.certain
        self.stage(FindingRow(self.row.run, self.number(), *row))


def _last_turn(messages: Sequence[Message]) -> int:
    return next((n for n in range(len(messages) - 1, 0, -1) if messages[n].role == "assistant"), 0)


def _make_room(memory: dict[Json, Json]) -> None:
    if len(memory) >= _REMEMBERED:
        for key in list(memory)[: _REMEMBERED // 2]:
            del memory[key]
