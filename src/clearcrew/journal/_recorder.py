"""The writing side of one run: it turns what happens into rows."""

from __future__ import annotations

import asyncio
import contextlib
import itertools
import os
import threading
import time
from collections.abc import Iterable, Sequence

from clearcrew._findings import Finding
from clearcrew._json import Json, dumps
from clearcrew._text import digest, shared_prefix
from clearcrew._types import Message
from clearcrew.errors import JournalError
from clearcrew.journal._commit import Batch, Writer, commit, commit_now
from clearcrew.journal._fold import fold, strings_in, strings_of
from clearcrew.journal._redact import Redact, Redactor
from clearcrew.journal._rows import Attempt, FindingRow, MessageRow, Row, RunRow, Span, TextRow
from clearcrew.journal._store import Store

_REMEMBERED = 2048  # texts and conversations; past this, a long job repeats some text to keep its memory flat
_FRESH_SECONDS = 1
_EPOCH_MS = 1_760_000_000_000
_committing: set[asyncio.Task[None]] = set()
_last_key = 0
_key_lock = threading.Lock()


def key_at(moment: float) -> int:
    return (int(moment * 1000) - _EPOCH_MS) << 22


def new_key() -> int:
    """A run's key. It rises with time, so that rows are appended, and is random within a millisecond."""
    global _last_key
    key = key_at(time.time()) | int.from_bytes(os.urandom(3)) >> 2
    with _key_lock:
        _last_key = key if key > _last_key else _last_key + 1 + (key & 0xFF)
        return _last_key


class Recorder:
    def __init__(self, store: Store, row: RunRow, last_number: int = 0, redact: Redact | None = None) -> None:
        self.store = store
        self.row = row
        self.writer = Writer(row.run, row.owner)
        self.number = itertools.count(last_number + 1).__next__
        self._redactor = Redactor(redact) if redact else None
        self._staged: dict[int, Row] = {}
        self._is_due = False
        self._texts: dict[str, int] = {}
        self._redacted_texts: dict[str, int] = {}
        self._conversations: dict[str, int] = {}  # by the digest of everything said so far
        self._bodies: dict[int | None, tuple[int, str]] = {}  # each conversation's latest attempt and body

    def stage(self, row: Row) -> None:
        """Write a new or changed row with the next commit."""
        self._staged[id(row)] = row

    async def commit(self, *, durable: bool = False) -> None:
        if self._staged:
            await commit(self.store, self.batch(durable))
        if self.writer.error:
            raise self.writer.error
        self._check_hook()

    async def commit_to_act(self, row: Row, *, durable: bool) -> None:
        """Commit the start of an effect. If that took long, the process may have been frozen and replaced."""
        for _ in range(3):
            began = time.monotonic()
            await self.commit(durable=durable)
            if not self.store.is_shared or time.monotonic() - began < _FRESH_SECONDS:
                return
            self.stage(row)

    def commit_soon(self) -> None:
        """Commit with whatever the run commits next or, if it goes on to wait for something, by itself."""
        if not self._is_due:
            self._is_due = True
            asyncio.get_running_loop().call_soon(self._commit_what_is_left)

    def _commit_what_is_left(self) -> None:
        self._is_due = False
        if self._staged:
            _committing.add(task := asyncio.create_task(self._commit_quietly()))
            task.add_done_callback(_committing.discard)

    async def _commit_quietly(self) -> None:
        with contextlib.suppress(JournalError):  # the run's next commit raises it
            await self.commit()

    def commit_now(self) -> None:
        commit_now(self.store, self.batch())
        self._check_hook()

    def _check_hook(self) -> None:
        if self._redactor and self._redactor.failure:
            raise self._redactor.failure

    def batch(self, durable: bool = False) -> Batch:
        if self.writer.error:
            raise self.writer.error
        rows, self._staged = self._staged, {}
        if not self._redactor:
            return Batch(self.writer, rows.values(), durable)
        clean = [self._redactor.row(row) for row in rows.values()]
        for row in clean if self._redactor.failure else ():
            if isinstance(row, RunRow) and row.status != "running":
                row.status, row.error = "failed", str(self._redactor.failure)
        return Batch(self.writer, clean, durable)

    def text(self, text: str) -> int:
        if not self._redactor:
            return self._keep(text)
        clean = self._redactor.text(text)
        return self._keep(clean, clean != text)

    def _keep(self, text: str, redacted: bool = False) -> int:
        """Store text that has been through the hook."""
        known = self._redacted_texts if redacted else self._texts
        number = known.get(text)
        if number is None:
            _make_room(known)
            number = known[text] = self.number()
            self.stage(TextRow(self.row.run, number, text, redacted))
        return number

    def document(self, document: str, strings: Iterable[str]) -> int:
        # Only what the clean document still holds is folded out of it, so no raw string is stored.
        clean = self._redactor.document(document) if self._redactor else document
        return self._keep(fold(clean, strings, self._keep), clean != document)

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
            self._message(span.conversation, position, message)

    def _message(self, conversation: int, position: int, message: Message) -> None:
        message = self._redactor.message(message) if self._redactor else message
        parts = dumps([(p.kind, p.source, len(p.text)) for p in message.parts]) if message.parts else None
        lone = message.calls[0] if len(message.calls) == 1 else None
        content = self._keep(message.content if lone else message.transcript)
        row = MessageRow(self.row.run, conversation, position, message.role, content, parts)
        if lone:
            row.tool, row.arguments = lone.name, self._keep(lone.arguments)
        self.stage(row)

    def body(self, attempt: Attempt, span: Span, body: str, messages: Sequence[Message]) -> None:
        """Attach the exact request to an attempt, as its difference from the conversation's last one."""
        body = self._redactor.text(body) if self._redactor else body
        if before := self._bodies.get(span.conversation):
            attempt.base, attempt.kept = before[0], shared_prefix(before[1], body)
            messages = messages[_last_turn(messages) :]
        _make_room(self._bodies)
        self._bodies[span.conversation] = attempt.n, body
        strings = [string for message in messages for string in strings_of(message)]
        attempt.body = self._keep(fold(body[attempt.kept :], strings, self._keep))
        attempt.body_digest = digest(body)
        attempt.endpoint = self.text(attempt.url) if attempt.url else None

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
