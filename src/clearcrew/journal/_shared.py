"""What the machines on one PostgreSQL journal share besides runs: rate limits and memories."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, NamedTuple

from clearcrew.journal._connect import open_store

MEMORY_COLUMNS = "text, crew, scope, task, agent, run_id, created_at, session"
MEMORY_KEYS = "crew_key, scope_key, session_key, key, shared"

_ADD = f"""
WITH kept AS (
    INSERT INTO _memories ({MEMORY_KEYS}, {MEMORY_COLUMNS}) VALUES ({", ".join("?" * 13)})
    ON CONFLICT DO NOTHING RETURNING id)
INSERT INTO _passages SELECT id, text, _stems(words), vector
FROM kept, unnest(?::text[], ?::text[], ?::bytea[]) AS p (text, words, vector)
"""
_PASSAGES = "_passages WHERE owner IN (SELECT id FROM _memories WHERE {where})"
# BM25, as in SQLite. ts_rank does not know how rare a word is, so a task's "the" would count as its subject does.
_BY_WORDS = f"""
WITH asked AS MATERIALIZED (SELECT tsvector_to_array(_stems(?)) AS stems),
passages AS (
    SELECT row_number() OVER () AS n, owner, text, length(words)::float8 AS size,
        ts_filter(setweight(words, 'A', stems), ARRAY['a']::"char"[]) AS shared
    FROM asked, {_PASSAGES}),
whole AS MATERIALIZED (SELECT count(*)::float8 AS total, avg(size) AS usual FROM passages),
hits AS (
    SELECT n, size, cardinality(positions) AS times, count(*) OVER (PARTITION BY lexeme COLLATE "C") AS holders
    FROM passages, unnest(shared)),
scores AS (
    SELECT n, sum(ln((total + 1) / (holders + 0.5::float8)) * times / (times + 0.3 + 0.9 * size / usual)) AS score
    FROM hits, whole GROUP BY n)
SELECT text, max(owner) FROM scores JOIN passages USING (n)
GROUP BY text ORDER BY max(score)::real DESC, 2 DESC, text LIMIT ?
"""
_VECTORS = f"SELECT DISTINCT ON (text) text, owner, vector FROM {_PASSAGES} AND vector IS NOT NULL ORDER BY 1, 2 DESC"


def is_shared(location: str) -> bool:
    """Whether other machines can reach the journal at this location."""
    return open_store(location).is_shared


class SharedRateLimit:
    """The calls and tokens that all machines have reserved for one model, by the database's clock."""

    def __init__(self, location: str, key: str) -> None:
        self._store, self._key = open_store(location), key

    def reserve(self, id: str, tokens: int, rpm: int | None, tpm: int | None, seconds: float) -> float:
        """Return 0 if the call now counts for `seconds`, and else how long until the oldest one lapses."""
        values = [self._key, id, rpm, tpm, tokens, seconds]
        return float(self._store.query("SELECT _book(?, ?, ?, ?, ?, ?)", values)[0][0])

    def settle(self, id: str, tokens: int, seconds: float) -> None:
        """Replace a call's estimate with its real tokens, which count for at most `seconds` more."""
        self._store.query(
            "UPDATE _bookings SET tokens = ?, until = least(until, extract(epoch FROM now()) + ?) "
            "WHERE gate = ? AND id = ?",
            [tokens, seconds, self._key, id],
        )


class MemoryFilter(NamedTuple):
    """Which memories to list or remove. None allows any value."""

    scope_key: str | None = None
    crew_keys: Sequence[str] | None = None
    crew: str | None = None  # the name that is shown, which matches as well as `crew_keys`
    session_key: str | None = None
    ids: Sequence[int] | None = None

    def to_sql(self) -> tuple[str, list[str]]:
        """A condition that both databases take, and its parameters."""
        values: list[str] = []
        conditions = [
            _among("scope_key", None if self.scope_key is None else [self.scope_key], values),
            _among("session_key", None if self.session_key is None else [self.session_key], values),
            f"({_among('crew_key', self.crew_keys, values)} OR "
            f"{_among('crew', [self.crew] if self.crew else [], values)})",
        ]
        if self.ids is not None:
            conditions.append(f"id IN ({', '.join(f'{id:d}' for id in [0, *self.ids])})")
        return " AND ".join(conditions), values


class SearchFilter(NamedTuple):
    """Which memories a search may find. None allows any crew."""

    scope_key: str
    session_key: str  # empty with no session
    output_crews: Sequence[str] | None  # the keys of the crews whose outputs it may find
    note_crews: Sequence[str] | None  # and whose notes
    shared: bool
    excluded_runs: Sequence[str] = ()

    def to_sql(self) -> tuple[str, list[str]]:
        values, for_all = [self.scope_key], ["", self.session_key]
        notes = f"{_among('crew_key', self.note_crews, values)} AND {_among('session_key', for_all, values)}"
        sessions = for_all if self.shared else [self.session_key]
        excluded = _among("run_id", self.excluded_runs, values)
        own = f"{_among('crew_key', self.output_crews, values)} AND {_among('session_key', sessions, values)}"
        shared = "shared = 1" if self.shared else "false"
        is_note = "(run_id = '' OR substr(key, 1, 5) = 'note:')"
        return (
            f"scope_key = ? AND CASE WHEN {is_note} THEN {notes} ELSE NOT {excluded} AND (({own}) OR {shared}) END",
            values,
        )


def _among(column: str, allowed: Sequence[str] | None, values: list[str]) -> str:
    """A condition on a column, whose parameters are added to `values`."""
    if not allowed:
        return "true" if allowed is None else "false"
    values += allowed
    return f"{column} IN ({', '.join('?' * len(allowed))})"


class SharedMemories:
    """The memory tables. A memory is a row of `MEMORY_COLUMNS`, and is searched by its passages.

    No method opens a transaction, since the store can wait out a restart only between statements.
    """

    def __init__(self, location: str) -> None:
        self._store = open_store(location)

    def check(self) -> None:
        self._store.exists()

    def add(
        self,
        keys: Sequence[str | int],
        memory: Sequence[str],
        passages: list[str],
        words: list[str],
        vectors: list[bytes],
    ) -> None:
        self._store.query(_ADD, [*keys, *memory, passages, words, vectors])

    def newest(self, which: MemoryFilter) -> list[Any]:
        where, values = which.to_sql()
        return self._query(f"SELECT {MEMORY_COLUMNS} FROM _memories WHERE {where} ORDER BY id DESC", *values)

    def by_id(self, ids: list[int]) -> dict[int, Any]:
        rows = self._query(f"SELECT id, {MEMORY_COLUMNS} FROM _memories WHERE id = ANY (?::bigint[])", ids)
        return {row[0]: row[1:] for row in rows}

    def rank_by_words(self, which: SearchFilter, words: str, limit: int) -> list[tuple[str, int]]:
        """The best passages, each with its memory's id."""
        where, values = which.to_sql()
        return self._query(_BY_WORDS.format(where=where), words, *values, limit)

    def vectors(self, which: SearchFilter) -> list[tuple[str, int, bytes]]:
        """Each passage that has an embedding, with its memory's id."""
        where, values = which.to_sql()
        return self._query(_VECTORS.format(where=where), *values)

    def delete(self, which: MemoryFilter) -> int:
        where, values = which.to_sql()
        removed = len(self._query(f"DELETE FROM _memories WHERE {where} RETURNING id", *values))
        self._query("VACUUM FULL _memories, _passages")  # a plain one leaves the text in free space
        return removed

    def owners(self) -> list[tuple[int, str, str]]:
        """Each memory's id, run and session key."""
        return self._query("SELECT id, run_id, session_key FROM _memories")

    def _query(self, sql: str, *parameters: Any) -> list[Any]:
        return self._store.query(sql, parameters) if self._store.exists() else []
