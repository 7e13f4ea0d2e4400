"""The queue of submitted runs. A run has an entry for as long as a server or a worker owes it work.

The entry is written with the run, so a crash before Temporal hears of it loses nothing. Every change locks
the run's row first.
"""

from __future__ import annotations

import os
import time
from collections.abc import Collection
from dataclasses import dataclass
from typing import NamedTuple

from clearcrew.errors import JournalError, SetupError
from clearcrew.journal._claims import Claim, check_unowned, key_at, lock_run
from clearcrew.journal._connect import HasStore
from clearcrew.journal._linked import drop_sealed_texts
from clearcrew.journal._reader import RunReader
from clearcrew.journal._retry import retry_lost_transaction
from clearcrew.journal._rows import ACTIVE, FINISHED, RunRow, RunStatus
from clearcrew.journal._seal import sealing_key
from clearcrew.journal._store import Store
from clearcrew.journal._turns import IS_HELD_UP, latest_turns, open_turns_before

MAX_LEASES = 50  # so that a run which no worker can do comes to an end
_ISOLATED_FROM_CRASHES = 2  # one crash is more likely the machine's doing than any run's
_MAX_CRASHES = 5
_MOST_SESSIONS = 20
_CRASHED = "The run keeps killing its process"
_CANCELLABLE = *ACTIVE, "paused"


class QueueEntry(NamedTuple):
    run: int
    run_id: str
    queue: str
    entry_id: str  # new each time that the run joins the queue
    enqueued: float
    due: float  # when an executor should next check that somebody has the run
    dispatched: float = 0  # when Temporal gave the run to the worker that has it, by Temporal's clock
    leases: int = 0
    cancelled: int = 0
    crashes: int = 0  # how many processes have died or fallen silent with the run in them
    progress: int = 0  # how many of its steps had finished by the last crash


_COLUMNS = ", ".join(QueueEntry._fields)


@dataclass(frozen=True, eq=False, slots=True)
class Lease:
    """One process's hold on a queued run, from `RunQueue.acquire` to `RunQueue.release`."""

    entry: QueueEntry
    claim: Claim
    record: RunReader  # the run as it was found
    token: str


@dataclass(frozen=True, slots=True)
class QueueStats:
    queued: int
    running: int
    oldest_enqueued: float | None
    # The rest are of recent runs.
    statuses: dict[str, int]
    mean_ms: float | None
    attempts: dict[str, int]  # model calls, by status
    tokens: int
    usd: float


class QueueFull(Exception):
    """The queue has no room."""


class LeaseHeld(Exception):
    """Another process has the run, and a better right to it. Or an earlier turn has yet to end."""


class NeedsIsolation(Exception):
    """Processes have died with this run in them, so it may be executed only in a process of its own."""

    def __init__(self, crashes: int) -> None:
        super().__init__(crashes)
        self.crashes = crashes


class UnknownRun(JournalError):
    """The run was pruned, or is in another journal."""


class RunQueue:
    """One named queue in a journal."""

    def __init__(self, journal: HasStore, name: str) -> None:
        self._store = journal._store
        self.name = name

    @property
    def is_shared(self) -> bool:
        """Whether other machines can reach the journal."""
        return self._store.is_shared

    def check_writable(self) -> None:
        self._store.query("UPDATE _queue SET due = 0 WHERE run = 0")

    # Submitting

    def add(self, row: RunRow, delay: float, room: int | None) -> QueueEntry:
        """In a transaction: give a run that has just been recorded its entry."""
        return _enqueue(self._store, row, delay, room)

    def adopt(self, row: RunRow) -> None:
        """In a transaction: take over a turn that a program has left, since later turns wait for it."""
        self._store.query("UPDATE _runs SET queue = ? WHERE run = ?", [self.name, row.run])
        row.queue = self.name
        if row.status != "paused" or not row.owner:  # else it has had no answer yet
            _set_status(self._store, row, "queued")
            _enqueue(self._store, row, 0, None)

    def sealing_key(self) -> str | None:
        return sealing_key(may_make_one=not self.is_shared)

    @retry_lost_transaction
    def resubmit(self, run_id: str, *, delay: float = 0, room: int | None = None) -> QueueEntry | None:
        """Queue a run that has stopped. A run that is finished, or still in the queue, gets no new entry."""
        store = self._store
        with store.transaction(durable=True):
            row = lock_run(store, run_id)
            if not row or row.status in FINISHED:
                return None
            if row.status in ACTIVE and _entries(store, "run = ?", row.run):
                return None
            check_unowned(store, row)
            _set_status(store, row, "queued")
            crashes = _ISOLATED_FROM_CRASHES if (row.error or "").startswith(_CRASHED) else 0
            return _enqueue(store, row, delay, room, crashes)

    def find(self, run_id: str) -> RunReader | None:
        """A run that was submitted to this queue, by its whole id."""
        for row in self._store.select(RunRow, "WHERE run_id = ? AND queue = ?", run_id, self.name):
            return RunReader(self._store, row)
        return None

    def sessions_ending_with(self, prefix: str) -> list[RunReader]:
        """The latest turn of each conversation whose last message was submitted with an id that has this prefix."""
        rows = latest_turns(self._store, prefix, _MOST_SESSIONS)
        return [RunReader(self._store, row) for row in rows if row.queue == self.name]

    # Executing

    def due(self, limit: int, longest_delay: float) -> list[QueueEntry]:
        """The oldest entries that are due. One that is further off than `longest_delay` met a clock set back."""
        where, now = (
            f"queue = ? AND (due <= ? OR due > ?) AND NOT {IS_HELD_UP} ORDER BY run LIMIT ?",
            time.time(),
        )
        return _entries(self._store, where, self.name, now, now + longest_delay + 1, limit)

    def defer(self, entry: QueueEntry, seconds: float) -> None:
        change = [time.time() + seconds, entry.run, entry.entry_id]
        self._store.query("UPDATE _queue SET due = ? WHERE run = ? AND entry_id = ?", change)

    def acquire(
        self, run_id: str, entry_id: str, dispatched: float = 0, *, is_isolated: bool = False
    ) -> Lease | None:
        """Become a run's owner, or return None if nothing is left to do.

        A worker passes the time at which Temporal dispatched the run to it. It can take the run from a worker
        with an earlier time, even a live one, and never from a worker with a later time.
        A process that executes no other run passes `is_isolated`.
        """
        token, lease = self._store.owner.new_claim(), None
        try:
            with self._store.transaction():
                granted = self._grant(run_id, entry_id, dispatched, token, is_isolated)
            lease = granted  # only now that it is committed
        finally:
            if lease is None:
                self._store.owner.release(token)
        return lease

    def _grant(
        self, run_id: str, entry_id: str, dispatched: float, token: str, is_isolated: bool
    ) -> Lease | None:
        store = self._store
        row = lock_run(store, run_id)
        if not row:
            raise UnknownRun(
                f"Run {run_id} is not in {store.location}. Give every server and worker of a queue the same journal."
            )
        entry = _entry(store, row, entry_id)
        if not entry:
            return None
        if entry.cancelled and row.status in _CANCELLABLE:
            _set_status(store, row, "cancelled")
        elif row.status in ACTIVE:
            if self._is_held(row, entry, dispatched) or open_turns_before(store, row):
                raise LeaseHeld
            if row.status == "running":  # the last lease was never released
                entry = _count_crash(store, entry)
            reason = _reason_to_give_up(entry, row.error)
            if not reason:
                if entry.crashes >= _ISOLATED_FROM_CRASHES and not is_isolated:
                    raise NeedsIsolation(entry.crashes)
                return self._start_lease(
                    row, entry._replace(dispatched=dispatched, leases=entry.leases + 1), token
                )
            _set_status(store, row, "failed", reason)
        _delete_entry(store, row)
        return None

    def _is_held(self, row: RunRow, entry: QueueEntry, dispatched: float) -> bool:
        if dispatched and entry.dispatched:
            return dispatched <= entry.dispatched
        return row.status == "running" and self._store.is_held(row.owner)

    def _start_lease(self, row: RunRow, entry: QueueEntry, token: str) -> Lease:
        store = self._store
        store.query("UPDATE _runs SET status = 'running', owner = ? WHERE run = ?", [token, row.run])
        store.query(
            "UPDATE _queue SET dispatched = ?, leases = ? WHERE run = ?",
            [entry.dispatched, entry.leases, row.run],
        )
        return Lease(
            entry, Claim(store, token, row, is_new=False, is_leased=True), RunReader(store, row), token
        )

    def release(self, lease: Lease, problem: str | None = None, *, fails: bool = False) -> bool:
        """End a lease, and say whether the run needs another. `problem` is why the run did not end by itself."""
        try:
            with self._store.transaction():
                return self._end_lease(lease, problem, fails)
        finally:
            self.drop(lease)

    def drop(self, lease: Lease) -> None:
        """Give up a lease without a word to the database. The run then looks crashed, and can be taken over."""
        self._store.owner.release(lease.token)

    def record_crash(self, run_id: str, entry_id: str, cause: str) -> bool:
        """Record that a run's own process has died, and say whether the run needs another lease."""
        store = self._store
        with store.transaction():
            row = lock_run(store, run_id)
            entry = _entry(store, row, entry_id) if row else None
            if not row or not entry:
                return False
            if row.status not in ACTIVE or entry.cancelled:
                return True  # the next lease sorts it out
            if store.is_held(row.owner):
                # PostgreSQL may not have noticed the death yet. The next lease counts it, and needs its cause.
                store.query("UPDATE _runs SET error = ? WHERE run = ?", [cause, row.run])
                return True
            reason = _reason_to_give_up(_count_crash(store, entry), cause)
            _set_status(store, row, "failed" if reason else "queued", reason or cause)
            if reason:
                _delete_entry(store, row)
            return not reason

    def _end_lease(self, lease: Lease, problem: str | None, fails: bool) -> bool:
        store = self._store
        row = lock_run(store, lease.entry.run_id)
        entry = _entry(store, row, lease.entry.entry_id) if row else None
        if not row or not entry:
            return False
        if entry.leases != lease.entry.leases:  # the run has been taken over
            return True
        if entry.cancelled and row.status in _CANCELLABLE:
            _set_status(store, row, "cancelled")
        elif row.status in ACTIVE and fails:
            _set_status(store, row, "failed", problem)
        elif row.status in ACTIVE:
            _set_status(store, row, "queued", problem)
            store.query("UPDATE _queue SET due = ? WHERE run = ?", [time.time() + 1, row.run])
            return True
        _delete_entry(store, row)
        return False

    def revoked(self, leases: list[Lease]) -> list[Lease]:
        """Those of `leases` whose runs were cancelled or taken over."""
        entries = _entries(self._store, f"run IN ({', '.join(f'{lease.entry.run:d}' for lease in leases)})")
        valid = {(entry.entry_id, entry.leases) for entry in entries if not entry.cancelled}
        return [lease for lease in leases if (lease.entry.entry_id, lease.entry.leases) not in valid]

    def cancel(self, run_id: str, entry_id: str) -> None:
        """Cancel a run, unless it has left the queue since it got this entry."""
        _cancel(self._store, run_id, entry_id)

    # Reporting

    def statuses(self, runs: Collection[int]) -> dict[int, RunStatus]:
        """The statuses of those of these runs that are in a queue, by key."""
        keys = ", ".join(f"{run:d}" for run in runs)
        entries = f"_queue q JOIN _runs r ON r.run = q.run WHERE q.run IN ({keys})"
        return dict(self._store.query(f"SELECT q.run, status FROM {entries}"))

    def has_runs_of(self, target: str) -> bool:
        """Whether the crew at this target executed any of the queue's latest runs."""
        rows = self._store.select(RunRow, "WHERE queue = ? ORDER BY run DESC LIMIT 2000", self.name)
        return any(row.attributes.target == target for row in rows)

    def has_unfinished_runs_of_format_1(self) -> bool:
        where = "WHERE queue = ? AND status IN ('queued', 'running', 'paused', 'interrupted')"
        return any(row.attributes.format == 1 for row in self._store.select(RunRow, where, self.name))

    def waiting_elsewhere(self, crew: str) -> list[tuple[str, int]]:
        """The other queues that hold runs of a crew with this name, and how many wait in each."""
        return self._store.query(
            "SELECT q.queue, count(*) FROM _queue q JOIN _runs r ON r.run = q.run "
            "WHERE name = ? AND q.queue != ? AND status = 'queued' GROUP BY q.queue",
            [crew, self.name],
        )

    def stats(self, since: float) -> QueueStats:
        """Of live runs only, so that an evaluation sets off no alert."""
        query, recent = self._store.query, [key_at(since), since, self.name]
        entries = (
            "FROM _queue q JOIN _runs r ON r.run = q.run WHERE q.queue = ? AND origin = 'live' AND status"
        )
        [(queued, oldest)] = query(f"SELECT count(*), min(enqueued) {entries} = 'queued'", [self.name])
        [(running,)] = query(f"SELECT count(*) {entries} = 'running'", [self.name])
        is_recent = "r.run >= ? AND r.started >= ? AND r.queue = ? AND r.origin = 'live'"
        statuses = query(f"SELECT status, count(*) FROM _runs r WHERE {is_recent} GROUP BY status", recent)
        [(mean_ms,)] = query(
            f"SELECT avg(ms) FROM _runs r WHERE {is_recent} AND status IN ('ok', 'degraded')", recent
        )
        calls = query(
            "SELECT a.status, count(*), sum(input_tokens + output_tokens), sum(usd) FROM _runs r "
            f"JOIN _attempts a ON a.run = r.run WHERE {is_recent} AND model IS NOT NULL GROUP BY a.status",
            recent,
        )
        return QueueStats(
            queued,
            running,
            oldest,
            dict(statuses),
            mean_ms,
            attempts={status: count for status, count, _, _ in calls},
            tokens=sum(tokens or 0 for _, _, tokens, _ in calls),
            usd=sum(usd or 0 for _, _, _, usd in calls),
        )


def queue_entry(record: RunReader) -> QueueEntry | None:
    """A run's entry, in whichever queue."""
    return next(iter(_entries(record._store, "run = ?", record.row.run)), None)


def cancel_run(record: RunReader) -> None:
    """Cancel a queued or paused run, in whichever queue or none."""
    _cancel(record._store, record.run_id)


def requeue_paused(store: Store, row: RunRow) -> None:
    """In a transaction: queue a paused run again, unless it was cancelled just as it paused."""
    if not any(entry.cancelled for entry in _entries(store, "run = ?", row.run)):
        _set_status(store, row, "queued")
        _enqueue(store, row, 0, None)


@retry_lost_transaction
def _cancel(store: Store, run_id: str, entry_id: str | None = None) -> None:
    """A run that is being worked on is only marked. Its process sees the mark within a second, and stops it."""
    with store.transaction(durable=True):
        row = lock_run(store, run_id)
        if not row or row.status in (*FINISHED, "failed", "cancelled"):
            return
        if entry_id and not _entry(store, row, entry_id):
            return
        if row.status != "running" or not store.is_held(row.owner):
            _set_status(store, row, "cancelled")
            _delete_entry(store, row)
        elif not store.query("UPDATE _queue SET cancelled = 1 WHERE run = ? RETURNING 1", [row.run]):
            raise SetupError(f"Run {run_id} is not with a server or worker. Stop the process that runs it.")


def _count_crash(store: Store, entry: QueueEntry) -> QueueEntry:
    """A run that gets further between crashes may be a long one on bad machines, so it is isolated but not failed."""
    [(progress,)] = store.query(
        "SELECT count(*) FROM _spans WHERE run = ? AND digest IS NOT NULL AND output IS NOT NULL", [entry.run]
    )
    crashes = entry.crashes + 1
    if progress > entry.progress:
        crashes = min(crashes, _ISOLATED_FROM_CRASHES)
    store.query("UPDATE _queue SET crashes = ?, progress = ? WHERE run = ?", [crashes, progress, entry.run])
    return entry._replace(crashes=crashes, progress=progress)


def _reason_to_give_up(entry: QueueEntry, last_error: str | None) -> str | None:
    if entry.crashes >= _MAX_CRASHES:
        return (
            f"{_CRASHED}, even when it is alone there. {last_error or 'The last one died or fell silent.'} "
            f"`clearcrew show {entry.run_id}` has the step that never ends. Look in it for too much memory, "
            "a crash in native code or a blocked event loop, and then resume the run."
        )
    if entry.leases >= MAX_LEASES:
        why = last_error or "Its process died or left each time."
        return f"The run was taken up {MAX_LEASES} times and did not end. {why}"
    return None


def _entries(store: Store, where: str, *parameters: object) -> list[QueueEntry]:
    rows = store.query(f"SELECT {_COLUMNS} FROM _queue WHERE {where}", parameters)
    return [QueueEntry(*row) for row in rows]


def _entry(store: Store, row: RunRow, entry_id: str) -> QueueEntry | None:
    return next(iter(_entries(store, "run = ? AND entry_id = ?", row.run, entry_id)), None)


def _enqueue(store: Store, row: RunRow, delay: float, room: int | None, crashes: int = 0) -> QueueEntry:
    assert row.queue
    _delete_entry(store, row)
    if room is not None:
        [(length,)] = store.query("SELECT count(*) FROM _queue WHERE queue = ?", [row.queue])
        if length >= room:
            raise QueueFull
    now = time.time()
    entry = QueueEntry(row.run, row.run_id, row.queue, os.urandom(4).hex(), now, now + delay, crashes=crashes)
    store.query(f"INSERT INTO _queue ({_COLUMNS}) VALUES ({', '.join('?' * len(entry))})", entry)
    return entry


def _set_status(store: Store, row: RunRow, status: RunStatus, error: str | None = None) -> None:
    """This also clears the owner, so that the last one can commit nothing more."""
    store.query(
        "UPDATE _runs SET status = ?, error = ?, owner = NULL WHERE run = ?", [status, error, row.run]
    )


def _delete_entry(store: Store, row: RunRow) -> None:
    store.query("DELETE FROM _queue WHERE run = ?", [row.run])
    if row.status in FINISHED:
        drop_sealed_texts(store, row.run_id)
