"""Removing old runs, down to the last byte of their text."""

from __future__ import annotations

import json
import sqlite3
import time
from datetime import timedelta

from clearcrew.errors import SetupError
from clearcrew.journal._claim import FINISHED
from clearcrew.journal._record import select
from clearcrew.journal._rows import TABLES, RunRow
from clearcrew.journal._store import Store


def prune(
    store: Store, older_than: timedelta | None, keep: int | None, *, paused: bool, dry_run: bool
) -> list[str]:
    if older_than is None and keep is None:
        raise SetupError("Say what to prune: give an age (--older-than 30d), a count (--keep 100), or both.")
    if older_than is not None and (not isinstance(older_than, timedelta) or older_than < timedelta(0)):
        raise SetupError(f"older_than is a timedelta of zero or more, not {older_than!r}.")
    if keep is not None and (not isinstance(keep, int) or keep < 0):
        raise SetupError(f"keep is a number of runs, zero or more, not {keep!r}.")
    if not store.exists():
        return []
    # Chosen and deleted under one lock, so that nobody resumes a run in between.
    with store.transaction(writes=not dry_run) as db:
        chosen = _choose(store, older_than, keep or 0, paused)
        if not dry_run:
            _delete(db, chosen)
    if not dry_run:
        store.compact()
    return [row.run_id for row in chosen]


def _choose(store: Store, older_than: timedelta | None, keep: int, paused: bool) -> list[RunRow]:
    rows = select(store, RunRow, "ORDER BY run DESC")
    before = float("inf") if older_than is None else time.time() - older_than.total_seconds()
    chosen, needed = [], set()
    for position, row in enumerate(rows):
        is_live = row.status == "running" and store.is_running(row.run, row.owner)
        is_spared = is_live or row.run_id in needed or (row.status == "paused" and not paused)
        if position >= keep and row.started < before and not is_spared:
            chosen.append(row)
        elif row.status not in FINISHED or row.run_id in needed:
            needed.add(json.loads(row.details).get("parent"))  # a rerun cannot resume without it
    return chosen


def _delete(db: sqlite3.Connection, rows: list[RunRow]) -> None:
    for table in TABLES.values():
        db.executemany(f"DELETE FROM {table} WHERE run = ?", [[row.run] for row in rows])
