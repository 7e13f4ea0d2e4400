"""Where memories are stored: in a SQLite file of their own, or in the journal's PostgreSQL database."""

from __future__ import annotations

import os
import re
import sqlite3
import unicodedata
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from functools import cache
from pathlib import Path
from typing import NamedTuple, Protocol

from clearcrew._forks import module_lock
from clearcrew.errors import SetupError
from clearcrew.journal import (
    MEMORY,
    MEMORY_COLUMNS,
    MemoryFilter,
    SharedMemories,
    create_journal_file,
    is_shared,
)
from clearcrew.knowledge._passages import (
    CANDIDATES,
    PASSAGE_TABLES,
    fuse_rankings,
    insert_passages,
    query_terms,
    rank_by_similarity,
    replace_surrogates,
    search_passages,
    separate_cjk,
)

_FILE_SUFFIX = "-memory"  # the journal's .gitignore covers files whose names begin with its own
_APPLICATION_ID = int.from_bytes(b"ccme")
_SQLITE_TABLES = f"""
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
_BUSY_TIMEOUT_SECONDS = 120
_in_process_lock = module_lock()

_ACCENTS = re.compile("[\u0300-\u036f\ufe00-\ufe0f]")  # and the marks that choose how an emoji is drawn
_LONGEST_WORD = 200  # characters, as a tsvector refuses a word of 2 kB


class Remembered(NamedTuple):
    """One memory. A field that does not apply to it is empty.

    Attributes:
        text: A task's output or a note. In the results of a search, only the passage that matched.
        crew: The name of the crew that it belongs to. Every crew can recall a note that has none.
        scope: Whose memory it is, such as a user's id.
        task: The name of the task that produced it.
        agent: The role of the agent that produced it.
        run_id: The run that produced it.
        created_at: When it was stored, in ISO 8601 and UTC.
    """

    text: str
    crew: str = ""
    scope: str = ""
    task: str = ""
    agent: str = ""
    run_id: str = ""
    created_at: str = ""


class MemoryStore(Protocol):
    """What a `Memory` needs from its database. Only `add` creates a file or a table."""

    location: str

    def check(self) -> None:
        """Raise if the store cannot be used."""

    def add(self, keys: Sequence[str], note: Remembered, texts: list[str], vectors: list[bytes]) -> None:
        """`keys` are the crew's, the scope's and the note's own. A second call with them does nothing."""

    def newest(self, which: MemoryFilter) -> list[Remembered]: ...

    def search(
        self, which: MemoryFilter, query: str, vector: bytes | None, results: int
    ) -> list[Remembered]: ...

    def delete(self, which: MemoryFilter) -> int:
        """Return how many memories were removed."""


def open_store(path: str | os.PathLike[str] | None, journal: str) -> MemoryStore:
    """The store at `path`, or else the one that goes with the journal at this location."""
    if path == MEMORY or (path is None and journal == MEMORY):
        return SqliteMemories(MEMORY)
    if path is not None:
        return SqliteMemories(os.path.abspath(os.path.expanduser(path)))
    if is_shared(journal):
        return PostgresMemories(journal)
    return SqliteMemories(journal + _FILE_SUFFIX)


class SqliteMemories:
    """Memories in a SQLite file, or in this process if the file is "memory"."""

    def __init__(self, file: str) -> None:
        self.location = file

    def check(self) -> None:
        with _connect(self.location):
            pass

    def add(self, keys: Sequence[str], note: Remembered, texts: list[str], vectors: list[bytes]) -> None:
        with _connect(self.location, creates=True) as db, db:
            row = db.execute(
                "INSERT OR IGNORE INTO memories VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
                (*keys, *map(replace_surrogates, note)),
            )
            if row.rowcount and row.lastrowid:
                insert_passages(db, row.lastrowid, texts, vectors)

    def newest(self, which: MemoryFilter) -> list[Remembered]:
        where, values = which.to_sql()
        every = f"SELECT {MEMORY_COLUMNS} FROM memories WHERE {where} ORDER BY id DESC"
        with _connect(self.location) as db:
            return [Remembered(*row) for row in db.execute(every, values)]

    def search(self, which: MemoryFilter, query: str, vector: bytes | None, results: int) -> list[Remembered]:
        where, values = which.to_sql()
        among = f"owner IN (SELECT id FROM memories WHERE {where})"
        one = f"SELECT {MEMORY_COLUMNS} FROM memories WHERE id = ?"
        with _connect(self.location) as db, db:
            db.execute("BEGIN")  # so that a reset cannot come between the queries
            found = search_passages(db, query, vector, results, among, values)
            return [Remembered(text, *db.execute(one, [owner]).fetchone()[1:]) for text, owner in found]

    def delete(self, which: MemoryFilter) -> int:
        where, values = which.to_sql()
        with _connect(self.location) as db:
            with db:
                removed = db.execute(f"DELETE FROM memories WHERE {where}", values).rowcount
                db.execute("DELETE FROM passages WHERE owner NOT IN (SELECT id FROM memories)")
                db.execute("DELETE FROM words WHERE rowid NOT IN (SELECT id FROM passages)")
                db.execute("INSERT INTO words (words) VALUES ('rebuild')")  # or it would keep deleted words
            db.execute("VACUUM")
        return removed


@contextmanager
def _connect(file: str, *, creates: bool = False) -> Iterator[sqlite3.Connection]:
    """Unless `creates`, a missing file reads as empty and is not made."""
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
        raise SetupError(f"Cannot use the memory {file}: {error}. Name another with Memory(path=).") from None


def _create_file(file: str) -> None:
    if file.endswith(_FILE_SUFFIX):
        create_journal_file(Path(file.removesuffix(_FILE_SUFFIX)))
    if not os.path.exists(file):
        os.makedirs(os.path.dirname(file), exist_ok=True)
        os.close(os.open(file, os.O_CREAT | os.O_WRONLY, 0o600))


@cache
def _in_process_database() -> sqlite3.Connection:
    return sqlite3.connect(":memory:", check_same_thread=False)


def _ensure_tables(db: sqlite3.Connection, file: str) -> sqlite3.Connection:
    application, tables = db.execute(
        "SELECT *, (SELECT count(*) FROM sqlite_master) FROM pragma_application_id"
    ).fetchone()
    if not tables:
        db.executescript(_SQLITE_TABLES)
    elif application != _APPLICATION_ID:
        raise SetupError(
            f"{file} is a database, but not a clearcrew memory. Name another with Memory(path=)."
        )
    return db


class PostgresMemories:
    """Memories in the journal's PostgreSQL database, which every worker shares."""

    def __init__(self, location: str) -> None:
        self._tables, self.location = SharedMemories(location), location

    def check(self) -> None:
        self._tables.check()

    def add(self, keys: Sequence[str], note: Remembered, texts: list[str], vectors: list[bytes]) -> None:
        self._tables.add(keys, note, texts, [" ".join(_postgres_words(text)) for text in texts], vectors)

    def newest(self, which: MemoryFilter) -> list[Remembered]:
        return [Remembered(*row) for row in self._tables.newest(which)]

    def search(self, which: MemoryFilter, query: str, vector: bytes | None, results: int) -> list[Remembered]:
        terms = " ".join(query_terms(query, _postgres_words))
        rankings = [self._tables.rank_by_words(which, terms, CANDIDATES)]
        if vector:
            rankings.append(rank_by_similarity(self._tables.vectors(which), vector))
        found = fuse_rankings(rankings, results)
        memories = self._tables.by_id([owner for _, owner in found])
        # A reset may have come between the queries.
        return [Remembered(text, *memories[owner][1:]) for text, owner in found if owner in memories]

    def delete(self, which: MemoryFilter) -> int:
        return self._tables.delete(which)


def _postgres_words(text: str) -> list[str]:
    """PostgreSQL's parser goes by the locale. In C, it sees neither case nor punctuation beyond ASCII."""
    plain = unicodedata.normalize("NFC", _ACCENTS.sub("", unicodedata.normalize("NFD", text.casefold())))
    letters = "".join(c if unicodedata.category(c)[0] in "LMN" else " " for c in separate_cjk(plain))
    return [word[:_LONGEST_WORD] for word in letters.split()]
