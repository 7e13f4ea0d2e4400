"""One run as a file of its own: a journal that is marked as saved, and is only ever read."""

from __future__ import annotations

import os
import sqlite3
import tempfile
from contextlib import closing
from pathlib import Path

from clearcrew.errors import SetupError
from clearcrew.journal._record import RunRecord, select
from clearcrew.journal._rows import TABLES, RunRow
from clearcrew.journal._sqlite import Sqlite, is_saved, upgrade


def save(record: RunRecord, path: str | os.PathLike[str]) -> None:
    target = Path(path).expanduser().absolute()
    if os.path.lexists(target) and not _is_saved_run(target):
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


def _copy(record: RunRecord, path: Path) -> None:
    with record.store.transaction(writes=False):  # one moment of a run that may be going on
        tables = {
            table: record.store.query(f"SELECT * FROM {table} WHERE run = ?", [record.row.run])
            for table in TABLES.values()
        }
    with closing(sqlite3.connect(path, isolation_level=None)) as db:
        upgrade(db, 0)
        db.execute("BEGIN")
        db.execute("CREATE TABLE _saved (mark)")
        for table, rows in tables.items():
            if rows:
                db.executemany(f"INSERT INTO {table} VALUES ({', '.join('?' * len(rows[0]))})", rows)
        db.execute("UPDATE _runs SET owner = NULL")
        db.execute("COMMIT")


def open_saved(path: str | os.PathLike[str]) -> RunRecord:
    source = Path(path).expanduser().absolute()
    if _is_saved_run(source):
        store = Sqlite(str(source))
        for row in select(store, RunRow, ""):
            return RunRecord(store, row)
    problem = "is not a saved run, or is damaged" if source.exists() else "does not exist"
    raise SetupError(f"{source} {problem}. Make one with: clearcrew save RUN FILE")


def _is_saved_run(path: Path) -> bool:
    try:
        with closing(sqlite3.connect(f"{path.as_uri()}?mode=ro&immutable=1", uri=True)) as db:
            return is_saved(db)
    except sqlite3.Error:
        return False
