"""Memories in the journal's PostgreSQL database, which every worker shares."""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Sequence
from typing import Any

from clearcrew.journal._postgres_text import stored
from clearcrew.journal._store import Store
from clearcrew.knowledge import _index
from clearcrew.knowledge._memory_store import COLUMNS, Remembered, Where

_ACCENTS = re.compile("[\u0300-\u036f\ufe00-\ufe0f]")  # and the marks that choose how an emoji is drawn
_LONGEST_WORD = 200  # characters, as a tsvector refuses a word of 2 kB

_KEEP = f"""
WITH kept AS (
    INSERT INTO _memories (crew_key, scope_key, key, {COLUMNS}) VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?)
    ON CONFLICT DO NOTHING RETURNING id)
INSERT INTO _passages SELECT id, text, _stems(words), vector
FROM kept, unnest(?::text[], ?::text[], ?::bytea[]) AS p (text, words, vector)
"""
_AMONG = "_passages WHERE owner IN (SELECT id FROM _memories WHERE {where})"
# BM25, as in SQLite. ts_rank does not know how rare a word is, so a task's "the" would count as its subject does.
_BY_WORDS = f"""
WITH asked AS MATERIALIZED (SELECT tsvector_to_array(_stems(?)) AS stems),
passages AS (
    SELECT row_number() OVER () AS n, owner, text, length(words)::float8 AS size,
        ts_filter(setweight(words, 'A', stems), ARRAY['a']::"char"[]) AS shared
    FROM asked, {_AMONG}),
whole AS MATERIALIZED (SELECT count(*)::float8 AS total, avg(size) AS usual FROM passages),
hits AS (
    SELECT n, size, cardinality(positions) AS times, count(*) OVER (PARTITION BY lexeme COLLATE "C") AS holders
    FROM passages, unnest(shared)),
scores AS (
    SELECT n, sum(ln((total + 1) / (holders + 0.5::float8)) * times / (times + 0.3 + 0.9 * size / usual)) AS score
    FROM hits, whole GROUP BY n)
SELECT text, max(owner) FROM scores JOIN passages USING (n)
GROUP BY text ORDER BY max(score)::real DESC, 2 DESC, text LIMIT {_index.CANDIDATES}
"""
_VECTORS = (
    f"SELECT DISTINCT ON (text) text, owner, vector FROM {_AMONG} AND vector IS NOT NULL ORDER BY 1, 2 DESC"
)


class PostgresMemories:
    """It opens no transaction, since the store can wait out a restart only between statements."""

    def __init__(self, store: Store) -> None:
        self._store, self.location = store, store.location

    def check(self) -> None:
        self._store.exists()

    def keep(self, keys: Sequence[str], note: Remembered, texts: list[str], vectors: list[bytes]) -> None:
        words = [" ".join(_words(text)) for text in texts]
        passages = [stored(text) for text in texts]  # the store does not look inside a list
        self._store.query(_KEEP, [*keys, *note, passages, words, vectors])

    def newest(self, where: Where) -> list[Remembered]:
        every = f"SELECT {COLUMNS} FROM _memories WHERE {where.sql} ORDER BY id DESC"
        return [Remembered(*row) for row in self._rows(every, *where.parameters)]

    def search(self, where: Where, query: str, vector: bytes | None, results: int) -> list[Remembered]:
        terms = " ".join(_index.terms(query, _words))
        rankings = [self._rows(_BY_WORDS.format(where=where.sql), terms, *where.parameters)]
        if vector:
            rows = self._rows(_VECTORS.format(where=where.sql), *where.parameters)
            rankings.append(_index.nearest(rows, vector))
        found = _index.fused(rankings, results)
        about = f"SELECT id, {COLUMNS.removeprefix('text, ')} FROM _memories WHERE id = ANY (?::bigint[])"
        owners = {row[0]: row[1:] for row in self._rows(about, [owner for _, owner in found])}
        # A reset may have come between the queries.
        return [Remembered(text, *owners[owner]) for text, owner in found if owner in owners]

    def forget(self, where: Where) -> int:
        return len(self._rows(f"DELETE FROM _memories WHERE {where.sql} RETURNING id", *where.parameters))

    def _rows(self, sql: str, *parameters: Any) -> list[Any]:
        return self._store.query(sql, parameters) if self._store.exists() else []


def _words(text: str) -> list[str]:
    """PostgreSQL's parser goes by the locale. In C, it sees neither case nor punctuation beyond ASCII."""
    plain = unicodedata.normalize("NFC", _ACCENTS.sub("", unicodedata.normalize("NFD", text.casefold())))
    letters = "".join(c if unicodedata.category(c)[0] in "LMN" else " " for c in _index.spaced(plain))
    return [word[:_LONGEST_WORD] for word in letters.split()]
