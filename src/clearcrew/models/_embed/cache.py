"""Vectors that outlive the process, by their embedder and a digest of their text. No text is kept."""

from __future__ import annotations

import contextlib
import sqlite3
from collections.abc import Iterator, Mapping, Sequence
from hashlib import blake2b

from clearcrew._cache import cache_folder

_TABLE = (
    "CREATE TABLE IF NOT EXISTS vectors (embedder TEXT, digest BLOB, vector BLOB, UNIQUE (embedder, digest))"
)
_BUSY_TIMEOUT_SECONDS = 30


def load_vectors(embedder: str, role: str, texts: Sequence[str]) -> dict[str, bytes]:
    """Those that the cache has, by their text."""
    found, one = {}, "SELECT vector FROM vectors WHERE embedder = ? AND digest = ?"
    with _ignoring_errors(), _connect() as db:
        for text in texts:
            if row := db.execute(one, [embedder, _digest(role, text)]).fetchone():
                found[text] = row[0]
    return found


def load_all_vectors(embedder: str) -> list[bytes]:
    """Oldest first."""
    with _ignoring_errors(), _connect() as db:
        rows = db.execute("SELECT vector FROM vectors WHERE embedder = ? ORDER BY rowid", [embedder])
        return [vector for (vector,) in rows]
    return []


def save_vectors(embedder: str, role: str, vectors: Mapping[str, bytes]) -> None:
    rows = [(embedder, _digest(role, text), vector) for text, vector in vectors.items()]
    with _ignoring_errors(), _connect() as db, db:
        db.executemany("INSERT OR REPLACE INTO vectors VALUES (?, ?, ?)", rows)


def _digest(role: str, text: str) -> bytes:
    return blake2b(f"{role} {text}".encode(errors="replace"), digest_size=16).digest()


def _ignoring_errors() -> contextlib.suppress:
    """Without a cache, the next process only embeds again. RuntimeError is for a user with no home folder."""
    return contextlib.suppress(OSError, RuntimeError, sqlite3.Error)


@contextlib.contextmanager
def _connect() -> Iterator[sqlite3.Connection]:
    file = cache_folder() / "knowledge" / "vectors.db"
    file.parent.mkdir(parents=True, exist_ok=True)
    if not file.exists():
        file.touch(mode=0o600)  # a vector gives away much of its text
    try:
        with contextlib.closing(sqlite3.connect(file, timeout=_BUSY_TIMEOUT_SECONDS)) as db:
            db.execute(_TABLE)
            yield db
    except sqlite3.DatabaseError as error:
        if getattr(error, "sqlite_errorcode", None) in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB):
            file.unlink()
        raise
