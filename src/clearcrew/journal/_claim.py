"""Taking a run, so that two processes never own it at once."""

from __future__ import annotations

import dataclasses
from collections.abc import Iterator
from contextlib import contextmanager

from clearcrew.errors import SetupError
from clearcrew.journal._commit import Batch, commit_now
from clearcrew.journal._record import select
from clearcrew.journal._rows import RunRow
from clearcrew.journal._store import Store

FINISHED = "ok", "degraded"


def claim(store: Store, new: RunRow) -> RunRow:
    """Become the owner of the run with `new`'s id, and get its row as it stood: `new` if there was none.

    A finished run is left as it is, and has no need of an owner.
    """
    owner = store.owner
    with store.transaction() as db:
        [row] = select(store, RunRow, "WHERE run_id = ?", new.run_id) or [new]
        if row is new:
            values = dataclasses.astuple(new)
            db.execute(f"INSERT INTO _runs VALUES ({', '.join('?' * len(values))})", values)
        elif row.status in FINISHED:
            return row
        elif row.status == "running" and store.is_running(row.run, row.owner):
            raise SetupError(
                f"Run {row.run_id} is running now, here or in another process. Wait for it, or stop it."
            )
        else:
            db.execute("UPDATE _runs SET status = 'running', owner = ? WHERE run = ?", [owner.token, row.run])
        owner.runs.add(row.run)
    return row


def give_back(store: Store, row: RunRow) -> None:
    """Leave a claimed run as it was found."""
    try:
        if row.status not in FINISHED:
            commit_now(store, Batch([row]))
    finally:
        store.owner.runs.discard(row.run)


@contextmanager
def held(store: Store, row: RunRow) -> Iterator[RunRow]:
    row = claim(store, dataclasses.replace(row))
    try:
        yield row
    finally:
        give_back(store, row)


def last_number(store: Store, run: int) -> int:
    columns = [
        ("_spans", "n"),
        ("_attempts", "n"),
        ("_texts", "n"),
        ("_findings", "n"),
        ("_messages", "conversation"),
    ]
    return max(
        store.query(f"SELECT max({c}) FROM {table} WHERE run = ?", [run])[0][0] or 0 for table, c in columns
    )


def clear_for_resume(store: Store, run: int) -> None:
    """Findings are made again as the run goes over its steps, and those of a failure that has passed are not."""
    with store.transaction() as db:
        db.execute("DELETE FROM _findings WHERE run = ?", [run])
        db.execute("UPDATE _attempts SET status = 'interrupted' WHERE run = ? AND status = 'running'", [run])
