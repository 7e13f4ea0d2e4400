"""Keeping a conversation's threads: adding to them, and removing what `prune` and `forget` leave no use for."""

from __future__ import annotations

import os
import sys
from collections.abc import Iterator, Sequence

from clearcrew._json import dumps
from clearcrew._text import digest
from clearcrew.journal._gaps import leave_gaps
from clearcrew.journal._reader import RunReader
from clearcrew.journal._rows import RunRow
from clearcrew.journal._store import Store
from clearcrew.journal._threads import ThreadMessage, ThreadRef, read_thread
from clearcrew.journal._transcript import PastTurn, read_turns
from clearcrew.journal._turns import Turns

SUMMARY_LENGTH = 2
"""A thread that begins with a summary has it as a user's message, and then an assistant's."""
_FORGOTTEN = "[forgotten]"


class History:
    """What came before one turn, for the agents that read certain inputs. Other inputs have a thread of their own."""

    def __init__(self, turn: RunReader, names: Sequence[str]) -> None:
        self._store, self._number = turn._store, turn.row.attributes.turn or 0
        self._turns = Turns(self._store, turn.row.session or "", turn.row.name)
        self._key = [*self._turns.key, digest(*names)]

    def since_summary(self) -> tuple[list[ThreadMessage], list[PastTurn]]:
        """The latest summary, if there is one, and the turns after it."""
        thread, covers = self._latest(self._number)
        summary = read_thread(self._store, thread, SUMMARY_LENGTH) if covers else []
        where = "t.session = ? AND t.crew = ? AND t.number > ? AND t.number < ?"
        return summary, read_turns(self._store, where, *self._turns.key, covers, self._number)

    def save(self, messages: Sequence[ThreadMessage], covers: int) -> ThreadRef:
        """Add to the thread that these messages go on from, or start one. Its summary ends at the turn `covers`."""
        store = self._store
        messages = [
            each._replace(content=leave_gaps(each.content)[0], images=(*each.images,)) for each in messages
        ]
        with store.transaction():
            self._turns.lock()
            thread, covered = self._latest(covers + 1)
            stored = read_thread(store, thread, sys.maxsize) if thread and covered == covers else None
            if stored is None or stored[: len(messages)] != messages[: len(stored)]:
                thread, stored = max(int.from_bytes(os.urandom(6)), 1), []
                count = "SELECT count(*) FROM _threads WHERE session = ? AND crew = ? AND inputs = ?"
                serial = store.query(count, self._key)[0][0]
                store.query(
                    "INSERT INTO _threads VALUES (?, ?, ?, ?, ?, ?)", [thread, *self._key, covers, serial]
                )
            for position, (*values, images) in enumerate(messages[len(stored) :], len(stored)):
                row = [thread, position, *values, dumps(images) if images else None]
                store.query("INSERT INTO _history VALUES (?, ?, ?, ?, ?, ?)", row)
        return ThreadRef(thread, len(messages))

    def _latest(self, before: int) -> tuple[int, int]:
        """The newest thread whose summary ends before a turn, and where it ends. Zeros if there is none."""
        query = """SELECT thread, covers FROM _threads WHERE session = ? AND crew = ? AND inputs = ? AND covers < ?
            ORDER BY covers DESC, serial DESC LIMIT 1"""
        return next(iter(self._store.query(query, [*self._key, before])), (0, 0))


def later_turns(store: Store, gone: Sequence[RunRow]) -> Iterator[tuple[RunRow, list[str]]]:
    """The runs that stay, and were sent one of these turns. With each come the summaries that it wrote."""
    keys = {row.run for row in gone}
    for session in {row.session for row in gone if row.attributes.turn}:
        threads = {thread for row in gone if row.session == session for thread in _threads_with(store, row)}
        for row in store.select(RunRow, "WHERE session = ?", session):
            if row.run not in keys and threads.intersection(row.attributes.threads):
                record = RunReader(store, row)
                summaries = [s for s in record.spans if s.purpose == "summary" or s.kind == "compaction"]
                yield row, [record.text(span.output) for span in summaries]


def blank_turns(store: Store, gone: Sequence[RunRow]) -> None:
    """In a transaction: take turns out of every thread, with each summary of them. No later turn uses those."""
    for row in gone:
        for thread in _threads_with(store, row):
            covers = "(SELECT covers FROM _threads WHERE thread = ?2)"
            change = f"""UPDATE _history SET content = ?1, images = NULL
                WHERE thread = ?2 AND (turn = ?3 OR (position = 0 AND {covers} >= ?3))"""
            store.query(change, [_FORGOTTEN, thread, row.attributes.turn])
            store.query("UPDATE _threads SET inputs = '' WHERE thread = ?", [thread])


def _threads_with(store: Store, row: RunRow) -> list[int]:
    if not (row.session and row.attributes.turn):
        return []
    query = """SELECT thread FROM _threads t WHERE session = ?1 AND crew = ?2
        AND (covers >= ?3 OR EXISTS (SELECT 1 FROM _history h WHERE h.thread = t.thread AND turn = ?3))"""
    return [thread for (thread,) in store.query(query, [row.session, digest(row.name), row.attributes.turn])]


def delete_unused_threads(store: Store, gone: Sequence[RunRow]) -> None:
    """In a transaction, once these runs are deleted. A run that is under way may not have named its threads yet."""
    for session in {row.session for row in gone if row.session}:
        rows = store.select(RunRow, "WHERE session = ?", session)
        if any(row.status == "running" and store.is_held(row.owner) for row in rows):
            continue
        used = {thread for row in rows for thread in row.attributes.threads}
        for (thread,) in store.query("SELECT thread FROM _threads WHERE session = ?", [session]):
            for table in () if thread in used else ("_history", "_threads"):
                store.query(f"DELETE FROM {table} WHERE thread = ?", [thread])
