"""Writing one run: turning what happens into rows, and committing them."""

from __future__ import annotations

import asyncio
import contextlib
import itertools
import threading
import time
from collections.abc import Sequence

from clearcrew._findings import Finding
from clearcrew._json import Json, dumps
from clearcrew._keys import find_keys, scrub
from clearcrew._text import digest, shared_prefix
from clearcrew._types import Message, Reply, ToolCall
from clearcrew.errors import JournalError
from clearcrew.journal._dedup import fold, strings_in, strings_of
from clearcrew.journal._edits import EditRules
from clearcrew.journal._gaps import HookGaps, is_encodable, leave_gaps
from clearcrew.journal._identity import Identity
from clearcrew.journal._reader import RunReader
from clearcrew.journal._redact import KEYS_ONLY, BodyMemo, Redact, Redactor, has_key_in_pieces
from clearcrew.journal._rows import (
    AttemptRow,
    FindingRow,
    MessageRow,
    ReceivedReply,
    Row,
    RunRow,
    SpanAttributes,
    SpanRow,
    TextRow,
)
from clearcrew.journal._store import Batch, CommitLog, Store
from clearcrew.journal._texts import TextTable, evict
from clearcrew.journal._threads import ThreadRef, fold_thread, thread_at

_LARGE_BODY = 1_000_000  # characters
_FRESH_SECONDS = 1
_background_commits: set[asyncio.Task[None]] = set()


class RunWriter:
    """Rows are staged as the run goes, and reach the database with the next commit."""

    def __init__(
        self,
        store: Store,
        row: RunRow,
        last_number: int = 0,
        redact: Redact | None = None,
        inputs: str = "",
        key: str | None = None,
    ) -> None:
        """`inputs` are the run's, as JSON. What `redact` removes from them can be put back when it resumes."""
        self._store = store
        self.row = row
        self.location = store.location
        self.redactor = Redactor(redact) if redact else None
        self._cleaner = self.redactor or KEYS_ONLY
        self._hook_gaps = HookGaps(self._cleaner.text, inputs, key)
        self._has_met_key = False  # whether a key has been in one of the run's prompts
        self.next_number = itertools.count(last_number + 1).__next__  # all of a run's rows share one series
        self._log = CommitLog(row.run, row.owner)
        self._lock = threading.RLock()  # threads that have joined the run write too
        self._staged: dict[int, Row] = {}
        self._latest: Batch | None = None
        self._is_commit_due = self._has_stopped = False
        self._clock_offset = time.time() - time.monotonic()
        self._texts = TextTable(row.run, self.next_number, self.stage, self._lock)
        self._draft = TextRow(row.run, 0, "")
        self._conversations: dict[str, int] = {}  # by the digest of everything said so far
        self._bodies: dict[int | None, tuple[int, str, BodyMemo]] = {}  # each conversation's latest attempt

    def read(self) -> RunReader:
        """What has been committed."""
        return RunReader(self._store, self.row)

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
        with self._lock:
            self._staged[id(row)] = row

    async def commit(self, *, durable: bool = False, seconds: float | None = None) -> None:
        """Past `seconds`, raise `StillWaiting`."""
        if batch := self._submit(durable):
            await self._store.wait_for(batch, seconds)
        self._check_open()
        self._check_nothing_withheld()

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
        if batch := self._submit(False):
            self._store.block_for(batch, seconds)
        self._check_open()
        self._check_nothing_withheld()

    def _submit(self, durable: bool) -> Batch | None:
        """Queue the staged rows. Another thread may have taken the caller's, so its batch is waited for too."""
        with self._lock:
            if durable and not self._staged:
                self.stage(self.row)
            if not self._staged and (self._latest is None or self._latest.done):
                return None
            self._latest = self._store.submit(self.take_batch(durable))
            return self._latest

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
        clean = self._cleaner.rows(rows.values())
        if failure := self._withheld:
            for row in clean:
                if isinstance(row, RunRow) and row.status != "running":
                    row.status, row.error = "failed", str(failure)
        return Batch(self._log, clean, durable)

    @property
    def _withheld(self) -> JournalError | None:
        """Why a text could not be stored. The next commit raises it, where no tool's `except` can swallow it."""
        return self._cleaner.failure or self._texts.failure

    def _check_nothing_withheld(self) -> None:
        if failure := self._withheld:
            raise failure

    # Adding text. Each method returns the number by which a row refers to it.

    def add_text(self, text: str) -> int:
        if not self.redactor and self._texts.has(text) and is_encodable(text):  # it has been searched before
            return self._texts.add(text)
        stored, gaps = leave_gaps(text)
        if self.redactor and (clean := self.redactor.text(stored)) != stored:
            return self._texts.add(clean, redacted=True, gaps=self._hook_gaps.of(stored, clean, gaps))
        return self._texts.add(stored, gaps=gaps)

    def add_data(self, value: Json) -> int | None:
        if value is None:
            return None
        stored, gaps = leave_gaps(dumps(value))
        strings = filter(self._texts.has, strings_in(value))
        # Only what the clean document still holds is folded out of it, so no raw string is stored.
        if self.redactor and (clean := self.redactor.document(stored)) != stored:
            gaps = self._hook_gaps.of(stored, clean, gaps)
            return self._texts.add(fold(clean, strings, self._texts.add), redacted=True, gaps=gaps)
        return self._texts.add(fold(stored, strings, self._texts.add), gaps=gaps)

    def add_reply_body(self, body: str, reply: Message | None) -> int:
        # A stream may cut a key across its events.
        has_key = find_keys(reply.transcript) if reply else has_key_in_pieces(body)
        body = self._cleaner.document(body) if has_key or self._has_met_key or self.redactor else scrub(body)
        return self._texts.add_body("reply", fold(body, strings_of(reply) if reply else (), self._texts.add))

    def add_attributes(self, attributes: SpanAttributes) -> int | None:
        values = attributes.to_dict()
        if self.redactor:
            values = self.redactor.fields(values, keep=["schema_size", "schema_digest"])
        return self._texts.add(scrub(dumps(values))) if values else None

    def add_identity(self, identity: Identity) -> int:
        return self._texts.add(dumps(identity))  # only digests, so there is nothing to redact

    def use_thread(self, thread: int) -> None:
        """Keep a thread for as long as this run is on record."""
        if thread not in self.row.attributes.threads:
            self.row.attributes.threads = [*self.row.attributes.threads, thread]
            self.stage(self.row)

    def write_draft(self, text: str) -> None:
        """Replace the answer so far. It is the one text that changes."""
        with self._lock:
            if not self.row.attributes.draft:
                self.row.attributes.draft = self.next_number()
                self.stage(self.row)
            self._draft.n, self._draft.text = self.row.attributes.draft, leave_gaps(text)[0]
            self.stage(self._draft)

    def note_stand_ins(self) -> None:
        """Record what the hook has put in place of real text, for the later turns that will read this one."""
        changes = self.redactor.changes() if self.redactor else ()
        found = {each for real, clean in changes for each in EditRules.of(None, real, clean).stand_ins}
        self.row.attributes.stand_ins = sorted({*self.row.attributes.stand_ins, *found})

    # Adding to a span

    def attach_messages(self, call: SpanRow, messages: Sequence[Message], chain: Sequence[str]) -> None:
        """Store only the messages that the call's conversation does not have yet. `chain` is their digests."""
        with self._lock:
            known = next((n for n in range(len(chain), 0, -1) if chain[n - 1] in self._conversations), 0)
            call.conversation = self._conversations.pop(chain[known - 1]) if known else self.next_number()
            call.message_count = len(messages)
            evict(self._conversations)
            self._conversations[chain[-1]] = call.conversation
            places: dict[ToolCall, int] = {}  # of the calls that the tool messages at hand answer
            end = known  # of the last thread
            for position in range(known, len(messages)):
                if position < end:
                    continue
                if ref := thread_at(messages, position):
                    end = position + ref.length
                    self.stage(self._thread_row(call.conversation, position, ref))
                    continue
                row = self._message_row(call.conversation, position, messages[position])
                if answered := messages[position].answers:
                    places = places or _places(messages[_last_assistant(messages, position)].calls)
                    row.answers = places.get(answered)
                elif messages[position].role == "assistant":
                    places = {}
                self.stage(row)

    def _thread_row(self, conversation: int, position: int, ref: ThreadRef) -> MessageRow:
        row = MessageRow(self.row.run, conversation, position, "user", self._texts.add(""), None)
        row.thread, row.thread_length = ref
        return row

    def _message_row(self, conversation: int, position: int, message: Message) -> MessageRow:
        clean = self._cleaner.message(message)
        if clean is not message and find_keys(message.transcript):
            self._has_met_key = True
        parts = dumps([(p.kind, p.source, len(p.text)) for p in clean.parts]) if clean.parts else None
        is_lone_call = len(clean.calls) == 1
        content = self._texts.add(clean.content if is_lone_call else clean.transcript)
        row = MessageRow(
            self.row.run, conversation, position, clean.role, content, parts, failed=message.failed
        )
        if is_lone_call:
            row.tool, row.arguments = clean.calls[0].name, self._texts.add(clean.calls[0].arguments)
        # Laid out as a model call's data is, so that the two share one text.
        extra = {"calls": message.calls, "native": message.native, "images": message.images}
        if extra := {name: value for name, value in extra.items() if value}:
            for image in message.images:
                self.add_text(image)
            row.extra = self.add_data(extra)
        return row

    def attach_body(self, attempt: AttemptRow, call: SpanRow, body: str, messages: Sequence[Message]) -> None:
        """Store an attempt's exact request, as its difference from the conversation's last request."""
        previous = self._bodies.get(call.conversation)
        real, memo = body, previous[2] if previous else {}
        body = self.redactor.body(body, memo) if self.redactor else scrub(body)
        attempt.body_digest, is_changed = digest(body), body is not real
        attempt.sent = body
        if self.row.attributes.threads:
            body = fold_thread(body, messages)
            messages = [message for message in messages if not message._place]
        if previous:
            attempt.base, attempt.kept = previous[0], shared_prefix(previous[1], body)
            messages = messages[_last_assistant(messages, len(messages)) :]
        evict(self._bodies)
        if len(body) > _LARGE_BODY:  # as with images, of which a long job must not keep all in memory
            for key in [key for key, kept in self._bodies.items() if len(kept[1]) > _LARGE_BODY][:-4]:
                del self._bodies[key]
        self._bodies[call.conversation] = attempt.n, body, memo
        if is_changed:
            messages = [*messages, *map(self._cleaner.message, messages)]
        strings = [string for message in messages for string in strings_of(message)]
        attempt.body = self._texts.add_body("request", fold(body[attempt.kept :], strings, self._texts.add))
        attempt.endpoint = self.add_text(attempt.url) if attempt.url else None

    def attach_reply(self, attempt: AttemptRow, reply: Reply, body: str) -> None:
        """Leave a reply on its attempt, for listeners. Nothing more is stored."""
        body = self.redactor.document(body) if self.redactor else scrub(body)
        attempt.received = ReceivedReply(self._cleaner.message(reply.message), reply.stop, body)

    def add_finding(self, finding: Finding) -> FindingRow:
        f = finding
        values = f.layer, f.code, f.agent, f.task, f.span_id, f.message, f.fix, f.certain
        row = FindingRow(self.row.run, self.next_number(), *values, degrades=False)
        self.stage(row)
        return row


class NullWriter(RunWriter):
    """The writer of a replay, which changes nothing."""

    def __init__(self, record: RunReader, name: str) -> None:
        super().__init__(record._store, RunRow(0, record.run_id, name, "running", 0))

    def stage(self, row: Row) -> None:
        pass


def first_texts(given: Sequence[str], redactor: Redactor, key: str | None) -> list[TextRow]:
    """The texts of a run that has no writer yet, numbered by their places. The first is its inputs."""
    texts, inputs = [], given[0]
    for number, text in enumerate(given, 1):
        if not text:
            continue
        stored, gaps = leave_gaps(text)
        clean = redactor.text(stored)
        if redactor.failure:
            raise redactor.failure
        if clean != stored:
            gaps = HookGaps(redactor.text, inputs, key).of(stored, clean, gaps)
        texts.append(TextRow(0, number, clean, clean != stored, gaps=gaps))
    return texts


def _places(calls: Sequence[ToolCall]) -> dict[ToolCall, int]:
    return {call: place for place, call in reversed(list(enumerate(calls)))}


def _last_assistant(messages: Sequence[Message], before: int) -> int:
    return next((n for n in range(before - 1, 0, -1) if messages[n].role == "assistant"), 0)
