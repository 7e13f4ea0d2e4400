"""Claiming a run, so that two processes never write to it at once."""

from __future__ import annotations

import contextlib
import copy
import dataclasses
import os
import threading
import time
from typing import Self

from clearcrew.errors import JournalError, SetupError
from clearcrew.journal._connect import HasLocation, open_store
from clearcrew.journal._reader import RunReader
from clearcrew.journal._redact import Redact
from clearcrew.journal._rows import ACTIVE, FINISHED, RunAttributes, RunRow, insert_statement, to_columns
from clearcrew.journal._store import Batch, CommitLog, Store
from clearcrew.journal._writer import RunWriter

_EPOCH_MS = 1_760_000_000_000
_INSERT = f"INSERT {insert_statement(RunRow)} ON CONFLICT DO NOTHING RETURNING 1"
_last_key = 0
_key_lock = threading.Lock()


class Claim:
    """This process's right to write one run. `record` is what the journal already held under the run's id."""

    def __init__(
        self, store: Store, token: str, row: RunRow, *, is_new: bool, is_leased: bool = False
    ) -> None:
        self._store, self._token, self._row = store, token, row
        self._is_leased = is_leased  # then the queue ends the claim, when the lease is released
        self.record = None if is_new else RunReader(store, row)

    @classmethod
    def take(cls, journal: HasLocation, run_id: str | None, name: str) -> Self:
        """Claim the run with this id, or a new run. A finished run is left as it is, and needs no owner."""
        store = open_store(journal.location)
        token = store.owner.new_claim()
        new = RunRow(new_key(), run_id or os.urandom(8).hex(), name, "running", time.time(), owner=token)
        if not run_id and not store.is_shared:  # between machines, even a new run's writes need an owner
            return cls(store, token, new, is_new=True)
        try:
            with store.transaction():
                row = lock_or_insert_run(store, new)
                if row is not new and row.status not in FINISHED:
                    check_unowned(store, row)
                    store.query(
                        "DELETE FROM _queue WHERE run = ?", [row.run]
                    )  # of a lease that has just ended
                    store.query(
                        "UPDATE _runs SET status = 'running', owner = ? WHERE run = ?", [token, row.run]
                    )
        except BaseException:
            store.owner.release(token)
            raise
        return cls(store, token, row, is_new=row is new)

    def begin(self, name: str, attributes: RunAttributes, redact: Redact | None) -> RunWriter:
        """A writer for a run that has recorded no step. A queued run keeps what it was submitted with."""
        submitted = self._row.attributes
        attributes.submitted, attributes.model_override = submitted.submitted, submitted.model_override
        row = RunRow(self._row.run, self._row.run_id, name, "running", time.time(), owner=self._token)
        row.attributes, row.queue = attributes, self._row.queue
        writer = RunWriter(self._store, row, redact=redact)
        writer.stage(row)
        return writer

    def resume(self, redact: Redact | None) -> RunWriter:
        """A writer that adds to the run's record."""
        assert self.record
        row = dataclasses.replace(copy.deepcopy(self._row), status="running", owner=self._token, error=None)
        writer = RunWriter(self._store, row, last_number(self._store, row.run), redact)
        self._clear_findings()
        if self._row.status == "running":  # it crashed: count its time up to the last that is known of it
            began = row.attributes.resumed_at or row.started
            last = max([began, *(a.started + (a.ms or 0) / 1000 for a in self.record.attempts.values())])
            row.ms = (row.ms or 0) + (last - began) * 1000
        row.attributes.resumed_at = time.time()
        writer.stage(row)
        return writer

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
                self._store.commit_now(
                    Batch(CommitLog(self._row.run, self._token), [self._row], durable=True)
                )
        self.release()

    def release(self) -> None:
        if not self._is_leased:
            self._store.owner.release(self._token)


def key_at(moment: float) -> int:
    """The lowest key of a run that began at this time."""
    return (int(moment * 1000) - _EPOCH_MS) << 22


def new_key() -> int:
    """A run's key. It rises with time, so that rows are appended, and is random within a millisecond."""
    global _last_key
    key = key_at(time.time()) | int.from_bytes(os.urandom(3)) >> 2
    with _key_lock:
        _last_key = key if key > _last_key else _last_key + 1 + (key & 0xFF)
        return _last_key


def lock_run(store: Store, run_id: str) -> RunRow | None:
    """In a transaction: a run's row, which nobody else can change until the transaction ends."""
    return next(iter(store.select(RunRow, f"WHERE run_id = ?{store.for_update}", run_id)), None)


def lock_or_insert_run(store: Store, new: RunRow) -> RunRow:
    """In a transaction: the locked row of the run with `new`'s id, or `new`, inserted, if there was none."""
    while not (row := lock_run(store, new.run_id)):
        if store.query(_INSERT, to_columns(new)):
            return new
        new.run += 1  # another machine has just made the run, or drawn the same key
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


def check_resumable(record: RunReader) -> None:
    """Raise if a queue or a live process has the run."""
    check_unowned(record._store, record.row)


def last_number(store: Store, run: int) -> int:
    """The highest number that any of a run's rows has taken."""
    columns = {"_spans": "n", "_attempts": "n", "_texts": "n", "_findings": "n", "_messages": "conversation"}
    highest = ", ".join(f"(SELECT max({c}) FROM {table} WHERE run = ?1)" for table, c in columns.items())
    return max(number or 0 for number in store.query(f"SELECT {highest}", [run])[0])
