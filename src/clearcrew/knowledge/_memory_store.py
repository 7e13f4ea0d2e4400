"""Where memories are stored: in a SQLite file of their own, or in the journal's PostgreSQL database."""

from __future__ import annotations

import os
import re
import unicodedata
from collections.abc import Sequence
from typing import NamedTuple, Protocol

from clearcrew.journal import (
    MEMORY_COLUMNS,
    MEMORY_KEYS,
    MemoryFile,
    MemoryFilter,
    SearchFilter,
    SharedMemories,
    memory_file,
)
from clearcrew.knowledge._passages import (
    CANDIDATES,
    fuse_rankings,
    insert_passages,
    query_terms,
    rank_by_similarity,
    replace_surrogates,
    search_passages,
    separate_cjk,
)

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
        session: The session that it belongs to.
    """

    text: str
    crew: str = ""
    scope: str = ""
    task: str = ""
    agent: str = ""
    run_id: str = ""
    created_at: str = ""
    session: str = ""


class MemoryStore(Protocol):
    """What a `Memory` needs from its database. Only `add` creates a file or a table."""

    location: str

    def check(self) -> None:
        """Raise if the store cannot be used."""

    def add(
        self, keys: Sequence[str | int], note: Remembered, texts: list[str], vectors: list[bytes]
    ) -> None:
        """`keys` are the values of `MEMORY_KEYS`. A second call with them does nothing."""

    def newest(self, which: MemoryFilter) -> list[Remembered]: ...

    def search(
        self, which: SearchFilter, query: str, vector: bytes | None, results: int
    ) -> list[Remembered]: ...

    def delete(self, which: MemoryFilter) -> int:
        """Return how many memories were removed."""


def open_store(path: str | os.PathLike[str] | None, journal: str) -> MemoryStore:
    """The store at `path`, or else the one that goes with the journal at this location."""
    file = memory_file(path, journal)
    return PostgresMemories(journal) if file is None else SqliteMemories(file)


class SqliteMemories(MemoryFile):
    def check(self) -> None:
        with self.connect():
            pass

    def add(
        self, keys: Sequence[str | int], note: Remembered, texts: list[str], vectors: list[bytes]
    ) -> None:
        values = (*keys, *map(replace_surrogates, note))
        into = f"memories ({MEMORY_KEYS}, {MEMORY_COLUMNS}) VALUES ({', '.join('?' * len(values))})"
        with self.connect(creates=True) as db, db:
            row = db.execute(f"INSERT OR IGNORE INTO {into}", values)
            if row.rowcount and row.lastrowid:
                insert_passages(db, row.lastrowid, texts, vectors)

    def newest(self, which: MemoryFilter) -> list[Remembered]:
        where, values = which.to_sql()
        every = f"SELECT {MEMORY_COLUMNS} FROM memories WHERE {where} ORDER BY id DESC"
        with self.connect() as db:
            return [Remembered(*row) for row in db.execute(every, values)]

    def search(self, which: SearchFilter, query: str, vector: bytes | None, results: int) -> list[Remembered]:
        where, values = which.to_sql()
        among = f"owner IN (SELECT id FROM memories WHERE {where})"
        one = f"SELECT {MEMORY_COLUMNS} FROM memories WHERE id = ?"
        with self.connect() as db, db:
            db.execute("BEGIN")  # so that a reset cannot come between the queries
            found = search_passages(db, query, vector, results, among, values)
            return [Remembered(text, *db.execute(one, [owner]).fetchone()[1:]) for text, owner in found]


class PostgresMemories:
    """Memories in the journal's PostgreSQL database, which every worker shares."""

    def __init__(self, location: str) -> None:
        self._tables, self.location = SharedMemories(location), location

    def check(self) -> None:
        self._tables.check()

    def add(
        self, keys: Sequence[str | int], note: Remembered, texts: list[str], vectors: list[bytes]
    ) -> None:
        self._tables.add(keys, note, texts, [" ".join(_postgres_words(text)) for text in texts], vectors)

    def newest(self, which: MemoryFilter) -> list[Remembered]:
        return [Remembered(*row) for row in self._tables.newest(which)]

    def search(self, which: SearchFilter, query: str, vector: bytes | None, results: int) -> list[Remembered]:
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
