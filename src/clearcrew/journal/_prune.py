"""Removing old runs, down to the last byte of their text."""

from __future__ import annotations

import json
import time
from datetime import timedelta

from clearcrew.errors import SetupError
from clearcrew.journal._claim import FINISHED
from clearcrew.journal._record import select
from clearcrew.journal._rows import TABLES, RunRow
from clearcrew.journal._store import Store

_AT_ONCE = 500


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
    chosen = _choose(store, older_than, keep or 0, paused)
    if not dry_run:
        groups = (chosen[start : start + _AT_ONCE] for start in range(0, len(chosen), _AT_ONCE))
        chosen = [row for group in groups for row in _delete(store, group)]
        store.compact()
    return [row.run_id for row in chosen]


def _choose(store: Store, older_than: timedelta | None, keep: int, paused: bool) -> list[RunRow]:
    rows = select(store, RunRow, "ORDER BY run DESC")
    submitted = {run for (run,) in store.query("SELECT run FROM _tickets")}
    before = float("inf") if older_than is None else time.time() - older_than.total_seconds()
    chosen, needed = [], set()
    for position, row in enumerate(rows):
        is_live = row.run in submitted or (row.status == "running" and store.is_held(row.owner))
        is_spared = is_live or row.run_id in needed or (row.status == "paused" and not paused)
        if position >= keep and row.started < before and not is_spared:
            chosen.append(row)
        elif row.status not in FINISHED or row.run_id in needed:
            needed.add(json.loads(row.details).get("parent"))  # a rerun cannot resume without it
    return chosen


def _delete(store: Store, rows: list[RunRow]) -> list[RunRow]:
    """Those that nobody has taken up since they were chosen."""
    with store.transaction():
        now = {
            row.run: row for row in select(store, RunRow, f"{_among(rows)} ORDER BY run{store.for_update}")
        }
        if rows := [row for row in rows if now.get(row.run) == row]:
            for table in TABLES.values():
                store.query(f"DELETE FROM {table} {_among(rows)}")
    return rows


def _among(rows: list[RunRow]) -> str:
    return f"WHERE run IN ({', '.join(f'{row.run:d}' for row in rows)})"
