"""Claiming a run, so that two processes never write to it at once."""

from __future__ import annotations

import contextlib
import copy
import dataclasses
import os
import time
from typing import Self

from clearcrew._forks import module_lock
from clearcrew.errors import BudgetExceeded, JournalError, RunChanged, SetupError
from clearcrew.journal._connect import HasStore
from clearcrew.journal._linked import drop_sealed_texts, has_sealed_texts
from clearcrew.journal._reader import RunReader
from clearcrew.journal._redact import Redact
from clearcrew.journal._retry import retry_lost_transaction
from clearcrew.journal._rows import ACTIVE, FINISHED, RunAttributes, RunRow, insert_statement, to_columns
from clearcrew.journal._seal import KEY_VARIABLE, sealing_key
from clearcrew.journal._store import Batch, CommitLog, StillWaiting, Store
from clearcrew.journal._tombstones import check_not_removed
from clearcrew.journal._writer import RunWriter

LEAST_WAIT = 1  # seconds for a commit, even if the run is cancelled or out of time
_EPOCH_MS = 1_760_000_000_000
_KEYS_PER_SECOND = 1000 << 22
_INSERT = f"INSERT {insert_statement(RunRow)} ON CONFLICT DO NOTHING RETURNING 1"
_HIGHEST_KEY = "SELECT coalesce(max(run), 0) FROM _runs"
_key_lock = module_lock()


class Claim:
    """This process's right to write one run. `record` is what the journal already held under the run's id."""

    def __init__(
        self, store: Store, token: str, row: RunRow, *, is_new: bool, is_leased: bool = False
    ) -> None:
        self._store, self._token, self._row = store, token, row
        self._is_leased = is_leased  # then the queue ends the claim, when the lease is released
        self._is_linked, self._is_served = False, bool(row.queue or row.attributes.turn)
        self._may_have_sealed = False
        self.record = None if is_new else RunReader(store, row).exact()

    @classmethod
    def take(cls, journal: HasStore, run_id: str | None, name: str) -> Self:
        """Claim the run with this id, or a new run. A finished run is left as it is, and needs no owner."""
        store = journal._store
        token = store.owner.new_claim()
        new = RunRow(0, run_id or os.urandom(8).hex(), name, "running", time.time(), owner=token)
        if not run_id and not store.is_shared:  # between machines, even a new run's writes need an owner
            new.run = _next_key(store)
            return cls(store, token, new, is_new=True)
        try:
            row = _become_owner(store, new)
        except BaseException:
            store.owner.release(token)
            raise
        return cls(store, token, row, is_new=row is new)

    def note_link(self, *, is_served: bool) -> None:
        """A resumed outer run goes over this one again, so its encrypted texts stay until that one has finished."""
        self._is_linked = True
        self._is_served |= is_served

    def begin(
        self, name: str, attributes: RunAttributes, redact: Redact | None, inputs: str = ""
    ) -> RunWriter:
        """A writer for a run that has recorded no step. A queued run keeps what it was submitted with."""
        submitted = self._row.attributes
        attributes.submitted, attributes.model_override = submitted.submitted, submitted.model_override
        attributes.allow, attributes.approves = submitted.allow, submitted.approves
        attributes.has_chosen_id, attributes.label_keys = submitted.has_chosen_id, submitted.label_keys
        attributes.turn, attributes.streams = submitted.turn, submitted.streams
        row = RunRow(self._row.run, self._row.run_id, name, "running", time.time(), owner=self._token)
        row.attributes, row.queue = attributes, self._row.queue
        row.origin, row.session, row.metadata = self._row.origin, self._row.session, self._row.metadata
        writer = self._open_writer(row, 0, redact, inputs)
        writer.stage(row)
        return writer

    def resume(self, redact: Redact | None, inputs: str = "") -> RunWriter:
        """A writer that adds to the run's record."""
        assert self.record
        row = dataclasses.replace(copy.deepcopy(self._row), status="running", owner=self._token, error=None)
        writer = self._open_writer(row, last_number(self._store, row.run), redact, inputs)
        self._clear_findings()
        if self._row.status == "running":  # it crashed: count its time up to the last that is known of it
            began = row.attributes.resumed_at or row.started
            last = max([began, *(a.started + (a.ms or 0) / 1000 for a in self.record.attempts.values())])
            row.ms = (row.ms or 0) + (last - began) * 1000
        times = [row.attributes.resumed_at or row.started, *(span.started for span in self.record.spans)]
        writer.set_time_after(max(times))
        row.attributes.resumed_at = writer.now()
        writer.stage(row)
        return writer

    def _open_writer(self, row: RunRow, number: int, redact: Redact | None, inputs: str) -> RunWriter:
        check_has_hook(self._row, redact)
        row.attributes.redacts, key = bool(redact), None
        if redact:  # a rerun's inputs may be those of a served run
            is_local = not self._store.is_shared
            may_use_own = is_local and bool(
                row.attributes.rerun_from or (self.record and has_sealed_texts(self.record))
            )
            key = sealing_key(may_make_one=is_local and self._is_served, may_use_own=may_use_own)
        self._may_have_sealed = bool(key or row.queue or os.environ.get(KEY_VARIABLE))  # or a linked run has
        return RunWriter(self._store, row, number, redact, inputs, key)

    @retry_lost_transaction
    def _clear_findings(self) -> None:
        """Findings are made again as the run goes over its steps, except those of failures that have passed."""
        store, run = self._store, self._row.run
        with store.transaction():
            now = lock_run(store, self._row.run_id)
            if now and now.owner == self._token:
                store.query("DELETE FROM _findings WHERE run = ?", [run])
                store.query(
                    "UPDATE _attempts SET status = 'interrupted' WHERE run = ? AND status = 'running'", [run]
                )

    def abandon(self) -> None:
        """Leave the run as it was found, and release it."""
        if self.record and not self._is_leased and self._row.status not in FINISHED:
            with contextlib.suppress(JournalError):
                batch = Batch(CommitLog(self._row.run, self._token), [self._row], durable=True)
                self._store.block_for(self._store.submit(batch))
        self.release()

    def release(self) -> None:
        if not self._is_leased:
            self._store.owner.release(self._token)
            if self._may_have_sealed and not self._is_linked:
                with contextlib.suppress(JournalError):
                    drop_sealed_texts(self._store, self._row.run_id)


@retry_lost_transaction
def _become_owner(store: Store, new: RunRow) -> RunRow:
    """The run's row as it was found, or `new`. It has `new`'s owner already if a lost try was committed."""
    with store.transaction():
        row = lock_or_insert_run(store, new)
        if row.owner != new.owner and row.status not in FINISHED:
            check_unowned(store, row)
            store.query("DELETE FROM _queue WHERE run = ?", [row.run])  # of a lease that has just ended
            store.query("UPDATE _runs SET status = 'running', owner = ? WHERE run = ?", [new.owner, row.run])
    return row


async def wait_for_journal(journal: HasStore, run_id: str | None, seconds: float | None) -> None:
    """Wait until a run can be claimed. Claiming blocks the event loop, so it must not be what waits for a lock."""
    store = journal._store
    if run_id or not store.is_open:
        try:
            await store.commit(Batch(CommitLog(0, None), ()), seconds and max(seconds, LEAST_WAIT))
        except StillWaiting as error:
            raise BudgetExceeded(
                f"The budget of {seconds:g} s was spent in waiting. {error}", run_id or ""
            ) from None


def key_at(moment: float) -> int:
    """The lowest key of a run that began at this time."""
    return (int(moment * 1000) - _EPOCH_MS) << 22


def _next_key(store: Store) -> int:
    """A key above every other, even if the clock has been set back: keys give the order in which runs began."""
    key = key_at(time.time()) | int.from_bytes(os.urandom(3)) >> 2  # random within a millisecond
    # If the last key is of this second, the clock has not moved.
    highest = _highest_key(store) if abs(key - store.last_key) > _KEYS_PER_SECOND else 0
    with _key_lock:
        floor = max(highest, store.last_key)
        # The step is random, as another process may have read the same highest key.
        store.last_key = key if key > floor else floor + 1 + (key & 0x3FFFFF)
        return store.last_key


def _highest_key(store: Store) -> int:
    """0 if the process has a key of its own to go by, and the file is busy with what may be a long query."""
    if store.is_shared:  # the lock's holder may be waiting for this transaction's connection
        return int(store.query(_HIGHEST_KEY)[0][0])
    if not store.lock.acquire(blocking=not store.last_key):
        return 0
    try:
        return int(store.query(_HIGHEST_KEY)[0][0])
    finally:
        store.lock.release()


def lock_run(store: Store, run_id: str) -> RunRow | None:
    """In a transaction: a run's row, which nobody else can change until the transaction ends."""
    return next(iter(store.select(RunRow, f"WHERE run_id = ?{store.for_update}", run_id)), None)


def lock_or_insert_run(store: Store, new: RunRow) -> RunRow:
    """In a transaction: the locked row of the run with `new`'s id, or `new`, inserted, if there was none."""
    while not (row := lock_run(store, new.run_id)):
        check_not_removed(store, new.run_id)
        new.run = _next_key(store)
        if store.query(_INSERT, to_columns(new)):  # else another machine has just taken the id or the key
            return new
    return row


def check_unowned(store: Store, row: RunRow) -> None:
    if row.status in ACTIVE and store.query("SELECT 1 FROM _queue WHERE run = ?", [row.run]):
        raise SetupError(
            f"Run {row.run_id} was submitted to a queue, so only its server or a worker can continue it. "
            f"Start one, or take the run back with `clearcrew cancel {row.run_id}`."
        )
    if row.status == "running" and store.is_held(row.owner):
        raise SetupError(
            f"Run {row.run_id} is running now, here or in another process. Wait for it, or stop it."
        )


def check_has_hook(row: RunRow, redact: Redact | None) -> None:
    if row.attributes.redacts and not redact:
        raise RunChanged(
            f"Run {row.run_id} has a redact hook, and this journal has none, so it would store what the hook "
            "keeps out. Give the crew the same Journal(redact=) again."
        )


def check_resumable(record: RunReader) -> None:
    """Raise if a queue or a live process has the run."""
    check_unowned(record._store, record.row)


def last_number(store: Store, run: int) -> int:
    """The highest number that any of a run's rows has taken."""
    columns = {"_spans": "n", "_attempts": "n", "_texts": "n", "_findings": "n", "_messages": "conversation"}
    highest = ", ".join(f"(SELECT max({c}) FROM {table} WHERE run = ?1)" for table, c in columns.items())
    return max(number or 0 for number in store.query(f"SELECT {highest}", [run])[0])
