"""The SQLite file that holds memories, and removing a person's memories from wherever they are."""

from __future__ import annotations

import os
import sqlite3
from collections.abc import Collection, Iterator, Sequence
from contextlib import closing, contextmanager
from functools import cache
from hashlib import sha256
from pathlib import Path

from clearcrew._forks import module_lock
from clearcrew._text import digest
from clearcrew.errors import SetupError
from clearcrew.journal._folders import create_journal_file
from clearcrew.journal._shared import MemoryFilter, SearchFilter, SharedMemories, is_shared
from clearcrew.journal._store import MEMORY

_FILE_SUFFIX = "-memory"  # the journal's .gitignore covers files whose names begin with its own
_APPLICATION_ID = int.from_bytes(b"ccme")
# A passage's owner is the document or memory that it was cut from.
PASSAGE_TABLES = """
CREATE TABLE IF NOT EXISTS passages (id INTEGER PRIMARY KEY, owner INTEGER NOT NULL, text TEXT, vector BLOB);
CREATE INDEX IF NOT EXISTS passages_by_owner ON passages (owner);
CREATE VIRTUAL TABLE IF NOT EXISTS words USING fts5(text, tokenize='porter unicode61');
"""
_TABLES = f"""
BEGIN IMMEDIATE;
CREATE TABLE IF NOT EXISTS memories (
    id INTEGER PRIMARY KEY, crew_key TEXT, scope_key TEXT, key TEXT,
    text TEXT, crew TEXT, scope TEXT, task TEXT, agent TEXT, run_id TEXT, created_at TEXT,
    UNIQUE (scope_key, crew_key, key)
);
{PASSAGE_TABLES}
PRAGMA application_id = {_APPLICATION_ID};
COMMIT;
"""
_SESSION_COLUMNS = "session_key TEXT DEFAULT ''", "session TEXT DEFAULT ''", "shared INTEGER DEFAULT 0"
_BUSY_TIMEOUT_SECONDS = 120
_in_process_lock = module_lock()


def memory_key(name: str) -> str:
    """Rows are matched by digests of the real names, since redaction could give two users the same one."""
    return sha256(name.encode(errors="surrogatepass")).hexdigest()


def memory_file(path: str | os.PathLike[str] | None, journal: str) -> str | None:
    """`path`, or else the file that goes with the journal at this location. None for its PostgreSQL database."""
    if path == MEMORY or (path is None and journal == MEMORY):
        return MEMORY
    if path is not None:
        return os.path.abspath(os.path.expanduser(path))
    return None if is_shared(journal) else journal + _FILE_SUFFIX


def forget_memories(
    location: str,
    runs: Collection[str],
    files: Sequence[str],
    session: str | None = None,
    *,
    dry_run: bool = False,
) -> int:
    """Remove what the runs whose ids have these digests wrote, and all of `session`, and return the number.

    They go from the memory of the journal at `location` and from `files`, down to the last byte. The rewrite
    happens even if nothing matches, so that a second call finishes one that crashed.
    """
    session_key = session and memory_key(session)
    removed = 0
    for file in dict.fromkeys([memory_file(None, location), *files]):
        store = SharedMemories(location) if file is None else MemoryFile(file)
        ids = [
            id
            for id, run_id, key in store.owners()
            if key == session_key or (run_id and digest(run_id) in runs)
        ]
        removed += len(ids) if dry_run else store.delete(MemoryFilter(ids=ids))
    return removed


class MemoryFile:
    """The memory tables in a SQLite file, or in this process if the file is "memory"."""

    def __init__(self, file: str) -> None:
        self.location = file

    @contextmanager
    def connect(self, *, creates: bool = False) -> Iterator[sqlite3.Connection]:
        """Unless `creates`, a missing file reads as empty and is not made."""
        file = self.location
        try:
            if file == MEMORY:
                with _in_process_lock:
                    yield _ensure_tables(_in_process_database(), file)
                return
            if creates:
                _create_file(file)
            path = file if os.path.exists(file) else ":memory:"
            with closing(sqlite3.connect(path, timeout=_BUSY_TIMEOUT_SECONDS)) as db:
                yield _ensure_tables(db, file)
        except (sqlite3.Error, OSError) as error:
            raise SetupError(
                f"Cannot use the memory {file}: {error}. Name another with Memory(path=)."
            ) from None

    def owners(self) -> list[tuple[int, str, str]]:
        """Each memory's id, run and session key."""
        with self.connect() as db:
            return db.execute("SELECT id, run_id, session_key FROM memories").fetchall()

    def delete(self, which: MemoryFilter) -> int:
        where, values = which.to_sql()
        with self.connect() as db:
            with db:
                removed = db.execute(f"DELETE FROM memories WHERE {where}", values).rowcount
                db.execute("DELETE FROM passages WHERE owner NOT IN (SELECT id FROM memories)")
                db.execute("DELETE FROM words WHERE rowid NOT IN (SELECT id FROM passages)")
                db.execute("INSERT INTO words (words) VALUES ('rebuild')")  # or it would keep deleted words
            db.execute("VACUUM")
        return removed


class SharedVectors(SharedMemories):
    """The memory tables in PostgreSQL, whose passages may be embedded after they are stored."""

    def passages(self, which: SearchFilter) -> list[tuple[str, int, bytes | None]]:
        """Each distinct passage, with its newest memory's id and its vectors."""
        where, values = which.to_sql()
        return self._query(
            "SELECT DISTINCT ON (text) text, owner, vector FROM _passages "
            f"WHERE owner IN (SELECT id FROM _memories WHERE {where}) ORDER BY 1, 2 DESC",
            *values,
        )

    def save_vectors(self, passages: Sequence[tuple[str, int, bytes | None]]) -> None:
        # One row a statement, as two processes that each lock several could deadlock.
        for text, owner, vectors in passages:
            self._query("UPDATE _passages SET vector = ? WHERE owner = ? AND text = ?", vectors, owner, text)


def _create_file(file: str) -> None:
    if file.endswith(_FILE_SUFFIX):
        create_journal_file(Path(file.removesuffix(_FILE_SUFFIX)))
    create_journal_file(Path(file))


@cache
def _in_process_database() -> sqlite3.Connection:
    return sqlite3.connect(":memory:", check_same_thread=False)


def _ensure_tables(db: sqlite3.Connection, file: str) -> sqlite3.Connection:
    application, tables = db.execute(
        "SELECT *, (SELECT count(*) FROM sqlite_master) FROM pragma_application_id"
    ).fetchone()
    if not tables:
        db.executescript(_TABLES)
    elif application != _APPLICATION_ID:
        raise SetupError(
            f"{file} is a database, but not a clearcrew memory. Name another with Memory(path=)."
        )
    if not _has_sessions(db):
        with db:
            db.execute("BEGIN IMMEDIATE")
            # Another process may have been first.
            for column in () if _has_sessions(db) else _SESSION_COLUMNS:
                db.execute(f"ALTER TABLE memories ADD COLUMN {column}")
    return db


def _has_sessions(db: sqlite3.Connection) -> bool:
    return bool(db.execute("SELECT 1 FROM pragma_table_info('memories') WHERE name = 'session'").fetchall())
