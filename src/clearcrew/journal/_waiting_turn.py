"""A turn that waits in its caller's own process for the earlier turns of its conversation."""

from __future__ import annotations

from typing import Literal, NamedTuple

from clearcrew.journal._connect import HasStore
from clearcrew.journal._queue import cancel_run, queue_entry
from clearcrew.journal._reader import RunReader
from clearcrew.journal._resolve import expire_questions_of, pending_questions
from clearcrew.journal._submit import is_attended
from clearcrew.journal._turns import open_turns_before, open_turns_of


class Obstacle(NamedTuple):
    """An earlier turn: somebody is at work on it, it waits for a person, or it was left for the next to finish."""

    state: Literal["busy", "paused", "left"]
    record: RunReader


class WaitingTurn:
    """While a live process is named as its owner, no later turn takes the run over."""

    def __init__(self, journal: HasStore) -> None:
        self._store = journal._store
        self.owner = self._store.owner.new_claim()

    def attend(self, record: RunReader) -> None:
        """Become the owner of a turn that was kept, or whose process has died before it began."""
        row = record.row
        if row.status == "queued" and not self._store.is_held(row.owner):
            change = (
                "UPDATE _runs SET owner = ? WHERE run = ? AND status = 'queued' AND coalesce(owner, '') = ?"
            )
            self._store.query(change, [self.owner, row.run, row.owner or ""])

    def obstacle(self, record: RunReader) -> Obstacle | None:
        """What the turn has to wait for."""
        store = self._store
        earlier = open_turns_before(store, record.row)
        if not earlier:
            return Obstacle("busy", record) if self.is_taken(record) else None
        first = RunReader(store, earlier[0])
        if first.row.status == "paused":
            with store.transaction():
                expire_questions_of(first)
            first = first.reload()
            if pending_questions(first):
                return Obstacle("paused", first)
        # The nearest turn that has a process finishes those before it. An answer to a question names its process.
        is_answered = first.row.status == "paused" and store.is_held(first.row.owner)
        is_busy = first.row.queue or is_answered or any(is_attended(store, row) for row in earlier)
        return Obstacle("busy" if is_busy else "left", first)

    def next_kept(self, record: RunReader) -> RunReader | None:
        """The next turn of a conversation, if it is a message that was kept and that no process has."""
        for row in open_turns_of(self._store, record.row)[:1]:
            if row.status == "queued" and not row.queue and not is_attended(self._store, row):
                return RunReader(self._store, row)
        return None

    def is_taken(self, record: RunReader) -> bool:
        """Whether a queue or another caller has the run."""
        now = record.reload()
        return bool(now.row.queue and queue_entry(now)) or now.status == "running"

    def fail(self, record: RunReader, error: str) -> None:
        """End an earlier turn that cannot go on here. It may still be resumed by its id."""
        row = record.reload().row
        if (
            row.status in ("queued", "running", "paused")
            and not row.queue
            and not is_attended(self._store, row)
        ):
            change = "UPDATE _runs SET status = 'failed', error = ? WHERE run = ? AND coalesce(owner, '') = ?"
            self._store.query(change, [error, row.run, row.owner or ""])

    def put_back(self, record: RunReader) -> None:
        """Have a turn that has just failed wait for the next kickoff, as if it had not been tried."""
        change = "UPDATE _runs SET status = 'queued', owner = NULL WHERE run = ? AND status = 'failed'"
        self._store.query(change, [record.row.run])

    def take_back_answer(self, message_id: str) -> None:
        """The run that asked cannot go on, so the message is to be a turn."""
        self._store.query("DELETE FROM _turns WHERE message_id = ? AND is_answer", [message_id])

    def leave(self, record: RunReader, *, is_kept: bool) -> None:
        """The caller goes. A turn that has not begun is kept for later, or else cancelled."""
        left = "UPDATE _runs SET owner = NULL WHERE run = ? AND owner = ? RETURNING status"
        if self._store.query(left, [record.row.run, self.owner]) == [("queued",)] and not is_kept:
            cancel_run(record)

    def release(self) -> None:
        self._store.owner.release(self.owner)
