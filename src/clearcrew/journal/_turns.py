"""The order of a conversation's turns. A conversation is the runs of one crew in one session.

`_turns` has a row for each message that arrived. A message is a run of its own, or else the answer to a question of
an earlier run. A turn may begin once no earlier one is open.
"""

from __future__ import annotations

from typing import NamedTuple

from clearcrew._text import digest
from clearcrew.journal._rows import COLUMNS, RunRow, from_columns
from clearcrew.journal._store import Store

RUN_COLUMNS = ", ".join(f"r.{name}" for name in COLUMNS[RunRow])
# A run that its own caller interrupted has ended. One that is between two workers has not.
_IS_OPEN = """(r.status IN ('queued', 'running', 'paused')
    OR (r.status = 'interrupted' AND EXISTS (SELECT 1 FROM _queue e WHERE e.run = r.run)))"""
_OPEN_BEFORE = f"""FROM _turns own
    CROSS JOIN _turns t CROSS JOIN _runs r WHERE own.run = {{run}} AND NOT own.is_answer
    AND t.session = own.session AND t.crew = own.crew AND t.number < own.number AND NOT t.is_answer
    AND r.run = t.run AND {_IS_OPEN}"""
IS_HELD_UP = f"EXISTS (SELECT 1 {_OPEN_BEFORE.format(run='_queue.run')})"
"""A condition on a row of `_queue`: an earlier turn of its conversation is open."""


class Arrival(NamedTuple):
    """A message that a conversation has had."""

    run: int
    inputs: str  # their digest
    is_answer: bool


class Turns:
    """One conversation."""

    def __init__(self, store: Store, session: str, name: str) -> None:
        self._store, self.key = store, [session, digest(name)]

    def lock(self) -> None:
        """In a transaction: keep out other machines' messages. SQLite has only one writer in any case."""
        if self._store.is_shared:
            self._store.query(
                "SELECT 1 FROM pg_advisory_xact_lock(hashtextextended(?, 0))", [digest(*self.key)]
            )

    def next_number(self) -> int:
        query = "SELECT coalesce(max(number), 0) + 1 FROM _turns WHERE session = ? AND crew = ?"
        return int(self._store.query(query, self.key)[0][0])

    def add(self, number: int, message_id: str, arrival: Arrival, told: str | None = None) -> None:
        values = [*self.key, number, message_id, *arrival, told]
        self._store.query("INSERT INTO _turns VALUES (?, ?, ?, ?, ?, ?, ?, ?)", values)

    def find(self, message_id: str) -> Arrival | None:
        """In any conversation. Another's is given no inputs, so that it equals no message of this one."""
        query = "SELECT run, inputs, is_answer, session, crew FROM _turns WHERE message_id = ?"
        for run, inputs, is_answer, *key in self._store.query(query, [message_id]):
            return Arrival(run, inputs if key == self.key else "", is_answer)
        return None

    def open_turns(self) -> list[RunRow]:
        """Oldest first."""
        turns = "_turns t CROSS JOIN _runs r WHERE t.session = ? AND t.crew = ? AND NOT t.is_answer AND r.run = t.run"
        rows = self._store.query(
            f"SELECT {RUN_COLUMNS} FROM {turns} AND {_IS_OPEN} ORDER BY t.number", self.key
        )
        return [from_columns(RunRow, row) for row in rows]


def open_turns_before(store: Store, row: RunRow) -> list[RunRow]:
    """Oldest first."""
    if (row.attributes.turn or 1) == 1:
        return []
    query = f"SELECT {RUN_COLUMNS} {_OPEN_BEFORE.format(run='?')} ORDER BY t.number"
    return [from_columns(RunRow, found) for found in store.query(query, [row.run])]


def open_turns_of(store: Store, row: RunRow) -> list[RunRow]:
    """Those of this turn's conversation, oldest first."""
    return Turns(store, row.session or "", row.name).open_turns()


def latest_turns(store: Store, prefix: str, limit: int) -> list[RunRow]:
    """The runs of the messages whose ids begin with `prefix`, and that are the last of their conversations."""
    later = "SELECT 1 FROM _turns l WHERE l.session = t.session AND l.crew = t.crew AND l.number > t.number"
    query = f"""SELECT {RUN_COLUMNS} FROM _turns t CROSS JOIN _runs r
        WHERE t.message_id >= ? AND t.message_id < ? AND r.run = t.run AND NOT EXISTS ({later})
        ORDER BY t.run DESC LIMIT ?"""
    return [from_columns(RunRow, row) for row in store.query(query, [prefix, prefix + "\U0010ffff", limit])]
