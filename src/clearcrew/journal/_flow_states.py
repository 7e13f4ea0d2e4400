"""The states that `@persist` saves: which run has the latest of an id, and whose turn it is.

A save is a version number in its run's row, so it is committed with the method's result. `_flow_states` has a
row for each id, with the holder of its lease and the few runs among which the latest version is.
"""

from __future__ import annotations

import contextlib
import json
import threading
from collections.abc import Sequence
from typing import NamedTuple

from clearcrew._json import dumps
from clearcrew.errors import JournalError, SetupError
from clearcrew.journal._reader import RunReader
from clearcrew.journal._rows import FINISHED, RunRow, SpanRow
from clearcrew.journal._writer import RunWriter

_ADD_ROW = "INSERT INTO _flow_states (key, runs) VALUES (?, '[]') ON CONFLICT DO NOTHING"


class SavedState(NamedTuple):
    version: float
    record: RunReader
    span_id: str  # of the step that saved it


class StateLease:
    """A run's turn with one saved state. Like a claim on a run, it lapses when its process dies."""

    def __init__(self, writer: RunWriter, key: str, enclosing: Sequence[StateLease]) -> None:
        """`enclosing` are the leases of the flows around this one, outermost first."""
        self.key = key
        self.unfinished: list[RunReader] = []  # the other runs that have had the state since its latest save
        self._writer, self._store, self._enclosing = writer, writer._store, enclosing
        self._claim = self._store.owner.new_claim()
        same = [lease for lease in enclosing if lease.key == key]
        # A flow inside the holder's turn takes turns only with the others inside it.
        self._row_key: str = f"{key}/{same[-1]._claim}" if same else key
        self._outermost: StateLease = same[0] if same else self
        self._version = 0.0
        self._is_taken = self._is_released = False
        self._lock = threading.Lock()  # a cancelled run releases it while a thread may still be taking it

    def try_take(self) -> str | None:
        """Take the lease and return None, or else return its holder's claim."""
        store = self._store
        with self._lock:
            if self._is_released:
                return None
            holder = self._holder()
            if not (holder and store.is_held(holder)):
                with store.transaction():
                    store.query(_ADD_ROW, [self._row_key])
                    if (now := self._holder(store.for_update)) in (holder, None):
                        change = "UPDATE _flow_states SET claim = ?, waits_for = NULL WHERE key = ?"
                        store.query(change, [self._claim, self._row_key])
                        self._is_taken, now = True, None
                holder = now
            return holder

    def note_waiting(self, is_waiting: bool) -> None:
        """Say what the enclosing flows wait for, and raise if its holder waits for one of them."""
        held = {lease._row_key for lease in self._enclosing if lease._is_taken}
        seen, key = set(), self._row_key
        while held and is_waiting and key and key not in seen and key not in held:
            seen.add(key)
            rows = self._store.query("SELECT claim, waits_for FROM _flow_states WHERE key = ?", [key])
            key = rows[0][1] if rows and self._store.is_held(rows[0][0]) else ""
        is_deadlock = is_waiting and key in held
        waits_for = self._row_key if is_waiting and not is_deadlock else None
        for outer in held:
            self._store.query("UPDATE _flow_states SET waits_for = ? WHERE key = ?", [waits_for, outer])
        if is_deadlock:
            raise SetupError(
                "Two runs each hold a saved state that the other needs. Kick off nested flows with @persist "
                "in one order of ids."
            )

    def find_latest(self, *, will_save: bool = True) -> SavedState | None:
        """The state's latest version. With `will_save`, what this run saves will be found from now on."""
        store, run = self._store, self._writer.row.run
        with store.transaction(writes=will_save):
            if will_save:
                store.query(_ADD_ROW, [self.key])
            lock = store.for_update if will_save else ""
            listed = store.query(f"SELECT runs FROM _flow_states WHERE key = ?{lock}", [self.key])
            runs = json.loads(listed[0][0]) if listed else []
            rows = [row for each in runs for row in store.select(RunRow, "WHERE run = ?", each)]
            running = [row.run for row in rows if row.status == "running"]
            if len(rows) < len(runs):  # one was removed, and another may have the latest version
                rows = store.select(RunRow, "WHERE attributes LIKE ?", f'%"{self.key}":%')
            savers = [row for row in rows if self.key in row.attributes.saved_states]
            latest = max(savers, key=lambda row: row.attributes.saved_states[self.key][0], default=None)
            recent = (row for row in rows if row.run != run and (not latest or row.run >= latest.run))
            stopped = [row for row in recent if row.status not in (*FINISHED, "cancelled")]
            self.unfinished = [RunReader(store, row) for row in stopped]
            if will_save:
                runs = sorted({run, *running, *(row.run for row in [*stopped, latest] if row)})
                store.query("UPDATE _flow_states SET runs = ? WHERE key = ?", [dumps(runs), self.key])
        if latest is None:
            return None
        version, span_id = latest.attributes.saved_states[self.key]
        self._outermost._version = max(self._outermost._version, version)
        return SavedState(version, RunReader(store, latest).exact(), span_id)

    @property
    def is_nested(self) -> bool:
        return bool(self._enclosing)

    @property
    def may_lapse(self) -> bool:
        """Whether a live process can lose it, as one that is cut off from a shared journal does."""
        return self._is_taken and self._store.is_shared

    def check_held(self) -> None:
        if self._holder() != self._claim:
            raise JournalError("Another run has taken this flow's saved state over, so this run has stopped.")

    def mark_saved(self, step: SpanRow) -> None:
        """Make the state as of a step the latest, with the run's next commit."""
        self._outermost._version += 1
        self._writer.row.attributes.saved_states[self.key] = self._outermost._version, step.span_id
        self._writer.stage(self._writer.row)

    def release(self) -> None:
        change = (
            "UPDATE _flow_states SET claim = NULL" if self._outermost is self else "DELETE FROM _flow_states"
        )
        with self._lock, contextlib.suppress(JournalError):  # then it lapses with this process
            self._is_released = True
            self._store.owner.release(self._claim)
            if self._is_taken:
                self._store.query(f"{change} WHERE key = ? AND claim = ?", [self._row_key, self._claim])

    def _holder(self, clause: str = "") -> str | None:
        rows = self._store.query(f"SELECT claim FROM _flow_states WHERE key = ?{clause}", [self._row_key])
        return rows[0][0] if rows else None
