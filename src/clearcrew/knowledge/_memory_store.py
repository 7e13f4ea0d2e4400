"""Where memories are stored: in a SQLite file of their own, or in the journal's PostgreSQL database."""

from __future__ import annotations

import contextlib
import os
import re
import unicodedata
from collections.abc import Sequence
from typing import NamedTuple, Protocol

from clearcrew._runtime.embedding import Vectorizer
from clearcrew.errors import SetupError
from clearcrew.journal import (
    MEMORY_COLUMNS,
    MEMORY_KEYS,
    MemoryFile,
    MemoryFilter,
    SearchFilter,
    SharedVectors,
    memory_file,
)
from clearcrew.knowledge._passages import (
    CANDIDATES,
    Hit,
    fuse_rankings,
    insert_passages,
    query_terms,
    rank_by_words,
    replace_surrogates,
    separate_cjk,
)
from clearcrew.knowledge._vectors import FIRST_RELEASE, pack_vectors, rank_by_meaning, unpack_vectors

_ACCENTS = re.compile("[\u0300-\u036f\ufe00-\ufe0f]")  # and the marks that choose how an emoji is drawn
_LONGEST_WORD = 200  # characters, as a tsvector refuses a word of 2 kB
_SAVED_TOGETHER = 256  # passages

StoredPassage = tuple[str, int, bytes | None]  # its text, its memory's id and its packed vectors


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

    def vectors(self, which: SearchFilter) -> list[StoredPassage]:
        """Each distinct passage, with its newest memory."""

    def save_vectors(self, passages: Sequence[StoredPassage]) -> None:
        """A passage that has been removed stays so."""

    def search(
        self, which: SearchFilter, query: str, by_meaning: list[Hit], results: int
    ) -> list[Remembered]:
        """The best of a ranking by meaning and of the store's own ranking by words."""

    def delete(self, which: MemoryFilter) -> int:
        """Return how many memories were removed."""


def rank_memories(store: MemoryStore, which: SearchFilter, query: str, vectorizer: Vectorizer) -> list[Hit]:
    """By meaning. A passage that this embedder has not seen is embedded first, and keeps the vectors of others."""
    rows = store.vectors(which)
    if not rows:
        return []
    name, embedder = vectorizer.space.name, vectorizer.embedder
    stored = {(text, owner): unpack_vectors(packed) for text, owner, packed in rows}
    for by_name in stored.values():
        if name not in by_name and (alias := vectorizer.space.name_among(by_name)):
            by_name[name] = by_name[alias]
    missing = [passage for passage, vectors in stored.items() if name not in vectors]
    for start in range(0, len(missing), _SAVED_TOGETHER):
        group = missing[start : start + _SAVED_TOGETHER]
        for passage in group if embedder.is_default else ():
            if (old := stored[passage].pop(FIRST_RELEASE, None)) and embedder.fits(passage[0], "passage"):
                stored[passage][name] = old
        new = [passage for passage in group if name not in stored[passage]]
        for passage, vectors in zip(new, vectorizer.embed([text for text, _ in new], "passage"), strict=True):
            stored[passage][name] = vectors
        with contextlib.suppress(SetupError):  # a file that may only be read can still be searched
            store.save_vectors([(*passage, pack_vectors(stored[passage])) for passage in group])
    return rank_by_meaning(vectorizer, query, list(stored), [vectors[name] for vectors in stored.values()])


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

    def vectors(self, which: SearchFilter) -> list[StoredPassage]:
        where, values = which.to_sql()
        among = f"owner IN (SELECT id FROM memories WHERE {where})"
        with self.connect() as db:
            return db.execute(
                f"SELECT text, max(owner), vector FROM passages WHERE {among} GROUP BY text", values
            ).fetchall()

    def save_vectors(self, passages: Sequence[StoredPassage]) -> None:
        rows = [(vectors, owner, text) for text, owner, vectors in passages]
        with self.connect() as db, db:
            db.executemany("UPDATE passages SET vector = ? WHERE owner = ? AND text = ?", rows)

    def search(
        self, which: SearchFilter, query: str, by_meaning: list[Hit], results: int
    ) -> list[Remembered]:
        where, values = which.to_sql()
        among = f"owner IN (SELECT id FROM memories WHERE {where})"
        # A reset may have come since the ranking by meaning, and a new memory may have taken an old id.
        one = (
            f"SELECT {MEMORY_COLUMNS} FROM memories WHERE {where} "
            "AND id = (SELECT owner FROM passages WHERE owner = ? AND text = ?)"
        )
        with self.connect() as db:
            found = fuse_rankings([rank_by_words(db, query, among, values), by_meaning], results)
            rows = [(text, db.execute(one, [*values, owner, text]).fetchone()) for text, owner in found]
        return [Remembered(text, *row[1:]) for text, row in rows if row]


class PostgresMemories:
    """Memories in the journal's PostgreSQL database, which every worker shares."""

    def __init__(self, location: str) -> None:
        self._tables, self.location = SharedVectors(location), location

    def check(self) -> None:
        self._tables.check()

    def add(
        self, keys: Sequence[str | int], note: Remembered, texts: list[str], vectors: list[bytes]
    ) -> None:
        self._tables.add(keys, note, texts, [" ".join(_postgres_words(text)) for text in texts], vectors)

    def newest(self, which: MemoryFilter) -> list[Remembered]:
        return [Remembered(*row) for row in self._tables.newest(which)]

    def vectors(self, which: SearchFilter) -> list[StoredPassage]:
        return self._tables.passages(which)

    def save_vectors(self, passages: Sequence[StoredPassage]) -> None:
        self._tables.save_vectors(passages)

    def search(
        self, which: SearchFilter, query: str, by_meaning: list[Hit], results: int
    ) -> list[Remembered]:
        terms = " ".join(query_terms(query, _postgres_words))
        found = fuse_rankings([self._tables.rank_by_words(which, terms, CANDIDATES), by_meaning], results)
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
