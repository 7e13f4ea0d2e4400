"""Memories in a SQLite file of their own."""

from __future__ import annotations

import os
import sqlite3
import threading
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from functools import cache
from pathlib import Path

from clearcrew.errors import SetupError
from clearcrew.journal import MEMORY, MEMORY_COLUMNS, MemoryFilter, create_journal_file
from clearcrew.knowledge import _index
from clearcrew.knowledge._memory_store import Remembered
from clearcrew.knowledge._passages import storable

BESIDE = "-memory"  # the journal's .gitignore covers files whose names begin with its own
_APPLICATION_ID = int.from_bytes(b"ccme")
_TABLES = f"""
BEGIN IMMEDIATE;
CREATE TABLE IF NOT EXISTS memories (
    id INTEGER PRIMARY KEY, crew_key TEXT, scope_key TEXT, key TEXT,
    text TEXT, crew TEXT, scope TEXT, task TEXT, agent TEXT, run_id TEXT, created_at TEXT,
    UNIQUE (scope_key, crew_key, key)
);
{_index.TABLES}
PRAGMA application_id = {_APPLICATION_ID};
COMMIT;
"""
_PATIENCE_SECONDS = 120
_lock = threading.Lock()


class SqliteMemories:
    def __init__(self, file: str) -> None:
        self.location = file

    def check(self) -> None:
        with _opened(self.location):
            pass

    def keep(self, keys: Sequence[str], note: Remembered, texts: list[str], vectors: list[bytes]) -> None:
        with _opened(self.location, creates=True) as db, db:
            row = db.execute(
                "INSERT OR IGNORE INTO memories VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
                (*keys, *map(storable, note)),
            )
            if row.rowcount and row.lastrowid:
                _index.insert(db, row.lastrowid, texts, vectors)

    def newest(self, which: MemoryFilter) -> list[Remembered]:
        where, values = which.to_sql()
        every = f"SELECT {MEMORY_COLUMNS} FROM memories WHERE {where} ORDER BY id DESC"
        with _opened(self.location) as db:
            return [Remembered(*row) for row in db.execute(every, values)]

    def search(self, which: MemoryFilter, query: str, vector: bytes | None, results: int) -> list[Remembered]:
        where, values = which.to_sql()
        among = f"owner IN (SELECT id FROM memories WHERE {where})"
        one = f"SELECT {MEMORY_COLUMNS} FROM memories WHERE id = ?"
        with _opened(self.location) as db, db:
            db.execute("BEGIN")  # so that a reset cannot come between the queries
            found = _index.search(db, query, vector, results, among, values)
            return [Remembered(text, *db.execute(one, [owner]).fetchone()[1:]) for text, owner in found]

    def forget(self, which: MemoryFilter) -> int:
        where, values = which.to_sql()
        with _opened(self.location) as db:
            with db:
                removed = db.execute(f"DELETE FROM memories WHERE {where}", values).rowcount
                db.execute("DELETE FROM passages WHERE owner NOT IN (SELECT id FROM memories)")
                db.execute("DELETE FROM words WHERE rowid NOT IN (SELECT id FROM passages)")
                db.execute("INSERT INTO words (words) VALUES ('rebuild')")  # or it would keep deleted words
            db.execute("VACUUM")
        return removed


@contextmanager
def _opened(file: str, *, creates: bool = False) -> Iterator[sqlite3.Connection]:
    """Reading a file that is not there finds nothing, and leaves none behind."""
    try:
        if file == MEMORY:
            with _lock:
                yield _prepared(_in_process(), file)
            return
        path = _created(file) if creates else file if os.path.exists(file) else ":memory:"
        with closing(sqlite3.connect(path, timeout=_PATIENCE_SECONDS)) as db:
            yield _prepared(db, file)
    except (sqlite3.Error, OSError) as error:
        raise SetupError(f"Cannot use the memory {file}: {error}. Name another with Memory(path=).") from None


def _created(file: str) -> str:
    if file.endswith(BESIDE):
        create_journal_file(Path(file.removesuffix(BESIDE)))
    if not os.path.exists(file):
        os.makedirs(os.path.dirname(file), exist_ok=True)
        os.close(os.open(file, os.O_CREAT | os.O_WRONLY, 0o600))
    return file


@cache
def _in_process() -> sqlite3.Connection:
    return sqlite3.connect(":memory:", check_same_thread=False)


def _prepared(db: sqlite3.Connection, file: str) -> sqlite3.Connection:
    application, tables = db.execute(
        "SELECT *, (SELECT count(*) FROM sqlite_master) FROM pragma_application_id"
    ).fetchone()
    if not tables:
        db.executescript(_TABLES)
    elif application != _APPLICATION_ID:
        raise SetupError(
            f"{file} is a database, but not a clearcrew memory. Name another with Memory(path=)."
        )
    return db
