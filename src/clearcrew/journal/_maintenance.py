"""Saving one run as a file of its own."""

from __future__ import annotations

import os
import sqlite3
from collections.abc import Sequence
from contextlib import closing
from pathlib import Path
from typing import Any

from clearcrew._atomic import replace_file, sqlite_uri
from clearcrew.errors import SetupError
from clearcrew.journal._connect import new_store
from clearcrew.journal._folders import keep_out_of_git
from clearcrew.journal._gaps import SEALED
from clearcrew.journal._reader import RunReader
from clearcrew.journal._rows import COLUMNS, TABLES, RunRow, TextRow, insert_statement
from clearcrew.journal._sqlite import is_saved_run, upgrade

_HISTORY = "SELECT * FROM _history WHERE thread = ? AND position < ?"


def save_run(record: RunReader, path: str | os.PathLike[str]) -> None:
    """Write a journal that holds only this run. It is marked as saved, so that it is only ever read."""
    target = Path(path).expanduser().absolute()
    if os.path.lexists(target) and not _is_saved_file(target):
        raise SetupError(f"{target} exists and is not a saved run, so it was left alone. Name another file.")
    try:
        keep_out_of_git(target)
        target.parent.mkdir(parents=True, exist_ok=True)
        replace_file(target, _serialize(record), private=True)
    except (sqlite3.Error, OSError) as error:
        cause = getattr(error, "strerror", None) or error
        raise SetupError(f"Cannot write {target}: {cause}. Name a place that you can write to.") from error


def _serialize(record: RunReader) -> bytes:
    with record._store.transaction(writes=False):  # one moment of a run that may be going on
        tables = {
            kind: record._store.query(
                f"SELECT {', '.join(COLUMNS[kind])} FROM {table} WHERE run = ?", [record.row.run]
            )
            for kind, table in TABLES.items()
        }
        history = [
            row
            for thread, length in _threads_of(record).items()
            for row in record._store.query(_HISTORY, [thread, length])
        ]
    with closing(sqlite3.connect(":memory:", isolation_level=None)) as db:
        upgrade(db, 0)
        db.execute("BEGIN")
        db.execute("CREATE TABLE _saved (mark)")
        for kind, rows in tables.items():
            db.executemany(
                f"INSERT {insert_statement(kind)}", map(_without_secret, rows) if kind is TextRow else rows
            )
        db.executemany("INSERT INTO _history VALUES (?, ?, ?, ?, ?, ?)", history)
        db.execute("UPDATE _runs SET owner = NULL")
        db.execute("COMMIT")
        return db.serialize()


def _threads_of(record: RunReader) -> dict[int, int]:
    """How much of each thread a run was given. The rest is of later turns."""
    results = [record.data(span) for span in record.spans if span.kind == "history"]
    return dict(sorted(result["thread"] for result in results if result and "thread" in result))


def _without_secret(text: Sequence[Any]) -> list[Any]:
    """A saved run is shared or committed, so it takes no encrypted copy of what a redact hook removed."""
    columns = zip(COLUMNS[TextRow], text, strict=True)
    return [None if name == "gaps" and (value or "").startswith(SEALED) else value for name, value in columns]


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
        with closing(sqlite3.connect(sqlite_uri(path, "mode=ro&immutable=1"), uri=True)) as db:
            return is_saved_run(db)
    except sqlite3.Error:
        return False
