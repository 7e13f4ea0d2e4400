"""Taking a run, so that two processes never own it at once."""

from __future__ import annotations

import dataclasses

from clearcrew.errors import SetupError
from clearcrew.journal._commit import Batch, Writer, commit_now
from clearcrew.journal._record import select
from clearcrew.journal._rows import COLUMNS, RunRow
from clearcrew.journal._store import Store

FINISHED = "ok", "degraded"
UNDER_WAY = "queued", "running", "interrupted"  # for a run with a ticket: somebody will take it further
_INSERT = (
    f"INSERT INTO _runs VALUES ({', '.join('?' * len(COLUMNS[RunRow]))}) ON CONFLICT DO NOTHING RETURNING 1"
)


def locked(store: Store, run_id: str) -> RunRow | None:
    """In a transaction: a run's row, which nobody else can change until its end."""
    return next(iter(select(store, RunRow, f"WHERE run_id = ?{store.for_update}", run_id)), None)


def found_or_made(store: Store, new: RunRow) -> RunRow:
    """In a transaction: the locked row of the run with `new`'s id, or `new`, inserted, if there was none."""
    while not (row := locked(store, new.run_id)):
        if store.query(_INSERT, dataclasses.astuple(new)):
            return new
        new.run += 1  # another machine has just made the run, or drawn the same key
    return row


def claim(store: Store, new: RunRow) -> RunRow:
    """Make `new.owner` the owner of the run with `new`'s id, and get its row as it stood: `new` if none did.

    A finished run is left as it is, and has no need of an owner.
    """
    with store.transaction():
        row = found_or_made(store, new)
        if row is not new and row.status not in FINISHED:
            check_free(store, row)
            store.query("DELETE FROM _tickets WHERE run = ?", [row.run])  # of a turn that has just ended
            store.query("UPDATE _runs SET status = 'running', owner = ? WHERE run = ?", [new.owner, row.run])
    return row


def check_free(store: Store, row: RunRow) -> None:
    if row.status in UNDER_WAY and store.query("SELECT 1 FROM _tickets WHERE run = ?", [row.run]):
        raise SetupError(
            f"Run {row.run_id} was submitted, and is for its server or workers to take further. Start them if they "
            "are down, or take the run back with `clearcrew cancel`."
        )
    if row.status == "running" and store.is_held(row.owner):
        raise SetupError(
            f"Run {row.run_id} is running now, here or in another process. Wait for it, or stop it."
        )


def give_back(store: Store, row: RunRow, claimed_as: str | None) -> None:
    """Leave a claimed run as it was found."""
    if row.status not in FINISHED:
        commit_now(store, Batch(Writer(row.run, claimed_as), [row], durable=True))


def disowned(store: Store, run_id: str) -> RunRow:
    """In a transaction: the locked row of a run that is at rest, with its last owner shut out for good."""
    if not (row := locked(store, run_id)):
        raise SetupError(f"Run {run_id} has been pruned.")
    check_free(store, row)
    store.query("UPDATE _runs SET owner = NULL WHERE run = ?", [row.run])
    return dataclasses.replace(row, owner=None)


def last_number(store: Store, run: int) -> int:
    columns = dict.fromkeys(["_spans", "_attempts", "_texts", "_findings"], "n") | {
        "_messages": "conversation"
    }
    highest = ", ".join(f"(SELECT max({c}) FROM {table} WHERE run = ?1)" for table, c in columns.items())
    return max(number or 0 for number in store.query(f"SELECT {highest}", [run])[0])


def clear_for_resume(store: Store, row: RunRow) -> None:
    """Findings are made again as the run goes over its steps, and those of a failure that has passed are not."""
    with store.transaction():
        if (now := locked(store, row.run_id)) and now.owner == row.owner:
            store.query("DELETE FROM _findings WHERE run = ?", [row.run])
            store.query(
                "UPDATE _attempts SET status = 'interrupted' WHERE run = ? AND status = 'running'", [row.run]
            )
