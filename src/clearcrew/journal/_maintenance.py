"""Looking after a journal: removing old runs, and saving one run as a file of its own."""

from __future__ import annotations

import os
import sqlite3
import tempfile
import time
from contextlib import closing
from datetime import timedelta
from pathlib import Path

from clearcrew.errors import SetupError
from clearcrew.journal._connect import new_store
from clearcrew.journal._reader import RunReader
from clearcrew.journal._rows import COLUMNS, FINISHED, TABLES, RunRow, insert_statement
from clearcrew.journal._sqlite import is_saved_run, upgrade
from clearcrew.journal._store import Store

_AT_ONCE = 500


def prune_runs(
    store: Store, older_than: timedelta | None, keep: int | None, *, paused: bool, dry_run: bool
) -> list[str]:
    """Remove runs down to the last byte of their text, and return their ids."""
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
    rows = store.select(RunRow, "ORDER BY run DESC")
    submitted = {run for (run,) in store.query("SELECT run FROM _queue")}
    before = float("inf") if older_than is None else time.time() - older_than.total_seconds()
    chosen, resumable = [], []
    for position, row in enumerate(rows):
        is_live = row.run in submitted or (row.status == "running" and store.is_held(row.owner))
        is_spared = is_live or (row.status == "paused" and not paused)
        if position >= keep and row.started < before and not is_spared:
            chosen.append(row)
        elif row.status not in FINISHED:
            resumable.append(row)
    needed = _needed_by(resumable, store, {row.run_id: row for row in rows})
    return [row for row in chosen if row.run_id not in needed]


def _needed_by(resumable: list[RunRow], store: Store, by_id: dict[str, RunRow]) -> set[str]:
    """A resumed run reads the run that it is a rerun of, and would repeat a linked run that it could not find."""
    needed: set[str] = set()
    unread = list(resumable)
    while unread:
        row = unread.pop()
        for run_id in (row.parent, *RunReader(store, row).linked_run_ids()):
            if run_id in by_id and run_id not in needed:
                needed.add(run_id)
                unread.append(by_id[run_id])
    return needed


def _delete(store: Store, rows: list[RunRow]) -> list[RunRow]:
    """Delete the runs that nobody has taken up since they were chosen, and return them."""
    with store.transaction():
        now = {row.run: row for row in store.select(RunRow, f"{_among(rows)} ORDER BY run{store.for_update}")}
        if rows := [row for row in rows if now.get(row.run) == row]:
            for table in TABLES.values():
                store.query(f"DELETE FROM {table} {_among(rows)}")
    return rows


def _among(rows: list[RunRow]) -> str:
    return f"WHERE run IN ({', '.join(f'{row.run:d}' for row in rows)})"


def save_run(record: RunReader, path: str | os.PathLike[str]) -> None:
    """Write a journal that holds only this run. It is marked as saved, so that it is only ever read."""
    target = Path(path).expanduser().absolute()
    if os.path.lexists(target) and not _is_saved_file(target):
        raise SetupError(f"{target} exists and is not a saved run, so it was left alone. Name another file.")
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=target.parent, prefix=".saving-") as folder:
            draft = Path(folder, "run.db")
            draft.touch(0o600)
            _copy(record, draft)
            draft.replace(target)
    except (sqlite3.Error, OSError) as error:
        cause = getattr(error, "strerror", None) or error
        raise SetupError(f"Cannot write {target}: {cause}. Name a place that you can write to.") from error


def _copy(record: RunReader, path: Path) -> None:
    with record._store.transaction(writes=False):  # one moment of a run that may be going on
        tables = {
            kind: record._store.query(
                f"SELECT {', '.join(COLUMNS[kind])} FROM {table} WHERE run = ?", [record.row.run]
            )
            for kind, table in TABLES.items()
        }
    with closing(sqlite3.connect(path, isolation_level=None)) as db:
        upgrade(db, 0)
        db.execute("BEGIN")
        db.execute("CREATE TABLE _saved (mark)")
        for kind, rows in tables.items():
            db.executemany(f"INSERT {insert_statement(kind)}", rows)
        db.execute("UPDATE _runs SET owner = NULL")
        db.execute("COMMIT")


def open_saved_run(path: str | os.PathLike[str]) -> RunReader:
    source = Path(path).expanduser().absolute()
    if _is_saved_file(source):
        store = new_store(str(source))
        for row in store.select(RunRow, ""):
            return RunReader(store, row)
    problem = "is not a saved run, or is damaged" if source.exists() else "does not exist"
    raise SetupError(f"{source} {problem}. Make one with: clearcrew save RUN FILE")


def _is_saved_file(path: Path) -> bool:
    try:
        with closing(sqlite3.connect(f"{path.as_uri()}?mode=ro&immutable=1", uri=True)) as db:
            return is_saved_run(db)
    except sqlite3.Error:
        return False
