"""Writing one run: turning what happens into rows, and committing them."""

from __future__ import annotations

import asyncio
import contextlib
import itertools
import time
from collections.abc import Iterable, Sequence
from typing import Any

from clearcrew._findings import Finding
from clearcrew._json import Json, dumps
from clearcrew._text import digest, shared_prefix
from clearcrew._types import Message
from clearcrew.errors import JournalError
from clearcrew.journal._dedup import fold, strings_in, strings_of
from clearcrew.journal._identity import Identity
from clearcrew.journal._reader import RunReader
from clearcrew.journal._redact import Redact, Redactor
from clearcrew.journal._rows import (
    AttemptRow,
    FindingRow,
    MessageRow,
    Row,
    RunRow,
    SpanAttributes,
    SpanRow,
    TextRow,
    insert_statement,
    to_columns,
)
from clearcrew.journal._store import Batch, CommitLog, Store

_CACHE_SIZE = 2048  # texts and conversations; past this, a long job repeats some text to keep its memory flat
_FRESH_SECONDS = 1
_background_commits: set[asyncio.Task[None]] = set()


class RunWriter:
    """Rows are staged as the run goes, and reach the database with the next commit."""

    def __init__(self, store: Store, row: RunRow, last_number: int = 0, redact: Redact | None = None) -> None:
        self._store = store
        self.row = row
        self.location = store.location
        self.redactor = Redactor(redact) if redact else None
        self.has_met_key = False  # whether a key has been in one of the run's prompts
        self.next_number = itertools.count(last_number + 1).__next__  # all of a run's rows share one series
        self._log = CommitLog(row.run, row.owner)
        self._staged: dict[int, Row] = {}
        self._is_commit_due = self._has_stopped = False
        self._clock_offset = time.time() - time.monotonic()
        self._texts: dict[str, int] = {}
        self._redacted_texts: dict[str, int] = {}
        self._conversations: dict[str, int] = {}  # by the digest of everything said so far
        self._bodies: dict[int | None, tuple[int, str]] = {}  # each conversation's latest attempt and body

    # Time

    def now(self) -> float:
        """The time for a row. It follows the wall clock, but never backwards, so no duration is negative."""
        elapsed = time.monotonic()
        self._clock_offset = max(self._clock_offset, time.time() - elapsed)
        return elapsed + self._clock_offset

    def set_time_after(self, moment: float) -> None:
        self._clock_offset = max(self._clock_offset, moment - time.monotonic())

    # Committing

    def stage(self, row: Row) -> None:
        """Write a new or changed row with the next commit."""
        self._staged[id(row)] = row

    async def commit(self, *, durable: bool = False, seconds: float | None = None) -> None:
        """Past `seconds`, raise `StillWaiting`."""
        if self._staged:
            await self._store.commit(self.take_batch(durable), seconds)
        self._check_open()
        self._check_redaction()

    async def commit_before_effect(self, attempt: AttemptRow, *, durable: bool) -> None:
        """Commit the start of an effect. After a slow commit, check again that no worker has taken over."""
        for _ in range(3):
            began = time.monotonic()
            await self.commit(durable=durable)
            if not self._store.is_shared or time.monotonic() - began < _FRESH_SECONDS:
                return
            self.stage(attempt)

    def commit_soon(self) -> None:
        """Share the run's next commit, or commit in the background if the run goes on to wait for something."""
        if not self._is_commit_due:
            self._is_commit_due = True
            asyncio.get_running_loop().call_soon(self._commit_leftovers)

    def _commit_leftovers(self) -> None:
        self._is_commit_due = False
        if self._staged:
            task = asyncio.create_task(self._commit_quietly())
            _background_commits.add(task)
            task.add_done_callback(_background_commits.discard)

    async def _commit_quietly(self) -> None:
        with contextlib.suppress(JournalError):  # the run's next commit raises it
            await self.commit()

    def commit_now(self, seconds: float | None = None) -> None:
        self._store.commit_now(self.take_batch(), seconds)
        self._check_redaction()

    def refuse_further_commits(self) -> None:
        """A thread that outlives its run must not write over what a resumed run has recorded."""
        self._has_stopped = True

    def _check_open(self) -> None:
        if self._log.error:
            raise self._log.error
        if self._has_stopped:
            raise JournalError(f"Run {self.row.run_id} has stopped, and records no more.")

    def take_batch(self, durable: bool = False) -> Batch:
        self._check_open()
        rows, self._staged = self._staged, {}
        if not self.redactor:
            return Batch(self._log, rows.values(), durable)
        clean = [self.redactor.row(row) for row in rows.values()]
        for row in clean:
            if self.redactor.failure and isinstance(row, RunRow) and row.status != "running":
                row.status, row.error = "failed", str(self.redactor.failure)
        return Batch(self._log, clean, durable)

    def _check_redaction(self) -> None:
        if self.redactor and self.redactor.failure:
            raise self.redactor.failure

    # Adding text. Each method returns the number by which a row refers to it.

    def add_text(self, text: str) -> int:
        if not self.redactor:
            return self._intern(text)
        clean = self.redactor.text(text)
        return self._intern(clean, clean != text)

    def add_data(self, value: Json) -> int | None:
        if value is None:
            return None
        return self._add_document(dumps(value), filter(self._texts.__contains__, strings_in(value)))

    def add_reply_body(self, body: str, reply: Message | None) -> int:
        return self._add_document(body, strings_of(reply) if reply else ())

    def add_attributes(self, attributes: SpanAttributes) -> int | None:
        values = attributes.to_dict()
        if self.redactor:
            values = self.redactor.fields(values, keep=["schema_size", "schema_digest"])
        return self._intern(dumps(values)) if values else None

    def add_identity(self, identity: Identity) -> int:
        return self._intern(dumps(identity))  # only digests, so there is nothing to redact

    def _add_document(self, document: str, strings: Iterable[str]) -> int:
        # Only what the clean document still holds is folded out of it, so no raw string is stored.
        clean = self.redactor.document(document) if self.redactor else document
        return self._intern(fold(clean, strings, self._intern), clean != document)

    def _intern(self, text: str, redacted: bool = False) -> int:
        """Store text that has been through redaction, unless the run has it already."""
        known = self._redacted_texts if redacted else self._texts
        number = known.get(text)
        if number is None:
            _evict(known)
            number = known[text] = self.next_number()
            self.stage(TextRow(self.row.run, number, text, redacted))
        return number

    # Adding to a span

    def attach_messages(self, call: SpanRow, messages: Sequence[Message], chain: Sequence[str]) -> None:
        """Store only the messages that the call's conversation does not have yet. `chain` is their digests."""
        known = next((n for n in range(len(chain), 0, -1) if chain[n - 1] in self._conversations), 0)
        call.conversation = self._conversations.pop(chain[known - 1]) if known else self.next_number()
        call.message_count = len(messages)
        _evict(self._conversations)
        self._conversations[chain[-1]] = call.conversation
        for position in range(known, len(messages)):
            row = self._message_row(call.conversation, position, messages[position])
            if answered := messages[position].answers:
                calls = messages[_last_assistant(messages, position)].calls
                row.answers = calls.index(answered) if answered in calls else None
            self.stage(row)

    def _message_row(self, conversation: int, position: int, message: Message) -> MessageRow:
        clean = self.redactor.message(message) if self.redactor else message
        parts = dumps([(p.kind, p.source, len(p.text)) for p in clean.parts]) if clean.parts else None
        is_lone_call = len(clean.calls) == 1
        content = self._intern(clean.content if is_lone_call else clean.transcript)
        row = MessageRow(
            self.row.run, conversation, position, clean.role, content, parts, failed=message.failed
        )
        if is_lone_call:
            row.tool, row.arguments = clean.calls[0].name, self._intern(clean.calls[0].arguments)
        # Laid out as a model call's data is, so that the two share one text.
        extra = {"calls": message.calls, "native": message.native, "images": message.images}
        if extra := {name: value for name, value in extra.items() if value}:
            for image in message.images:
                self.add_text(image)
            row.extra = self.add_data(extra)
        return row

    def attach_body(self, attempt: AttemptRow, call: SpanRow, body: str, messages: Sequence[Message]) -> None:
        """Store an attempt's exact request, as its difference from the conversation's last request."""
        body = self.redactor.text(body) if self.redactor else body
        if previous := self._bodies.get(call.conversation):
            attempt.base, attempt.kept = previous[0], shared_prefix(previous[1], body)
            messages = messages[_last_assistant(messages, len(messages)) :]
        _evict(self._bodies)
        self._bodies[call.conversation] = attempt.n, body
        strings = [string for message in messages for string in strings_of(message)]
        attempt.body = self._intern(fold(body[attempt.kept :], strings, self._intern))
        attempt.body_digest = digest(body)
        attempt.endpoint = self.add_text(attempt.url) if attempt.url else None

    def add_finding(self, finding: Finding) -> FindingRow:
        f = finding
        values = f.layer, f.code, f.agent, f.task, f.span_id, f.message, f.fix, f.certain
        row = FindingRow(self.row.run, self.next_number(), *values, degrades=False)
        self.stage(row)
        return row

    def mark_saved_state(self, key: str, step: SpanRow) -> None:
        """Note that a step's data holds a flow's state, for `JournalReader.saved_state` to find."""
        self.row.attributes.saved_states[key] = time.time(), step.span_id
        self.stage(self.row)


class NullWriter(RunWriter):
    """The writer of a replay, which changes nothing."""

    def __init__(self, record: RunReader, name: str) -> None:
        super().__init__(record._store, RunRow(0, record.run_id, name, "running", 0))

    def stage(self, row: Row) -> None:
        pass

    def commit_now(self, seconds: float | None = None) -> None:
        pass


def insert_text(store: Store, run: int, number: int, text: str, is_redacted: bool) -> None:
    """In a transaction: store one text of a run that has no writer yet."""
    store.query(f"INSERT {insert_statement(TextRow)}", to_columns(TextRow(run, number, text, is_redacted)))


def _last_assistant(messages: Sequence[Message], before: int) -> int:
    return next((n for n in range(before - 1, 0, -1) if messages[n].role == "assistant"), 0)


def _evict(cache: dict[Any, Any]) -> None:
    """Drop the older half of a full cache."""
    if len(cache) >= _CACHE_SIZE:
        for key in list(cache)[: _CACHE_SIZE // 2]:
            del cache[key]
