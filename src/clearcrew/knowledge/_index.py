"""Ranking passages by their words, and by their meaning where they have vectors. Its queries are SQLite's."""

from __future__ import annotations

import os
import re
import sqlite3
import warnings
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from importlib.util import find_spec
from itertools import zip_longest
from typing import Any

from clearcrew.errors import ClearCrewWarning, SetupError
from clearcrew.knowledge._passages import SIZE, storable

TABLES = """
CREATE TABLE IF NOT EXISTS passages (id INTEGER PRIMARY KEY, owner INTEGER NOT NULL, text TEXT, vector BLOB);
CREATE INDEX IF NOT EXISTS passages_by_owner ON passages (owner);
CREATE VIRTUAL TABLE IF NOT EXISTS words USING fts5(text, tokenize='porter unicode61');
"""
CANDIDATES = 50
_MOST_TERMS = 256
_MOST_QUERY = 20_000
_LEAST_SIMILARITY = 0.25
_FUSION = 60  # the usual constant of reciprocal rank fusion
_UNSPACED = re.compile("[\u3040-\u30ff\u3400-\u9fff]")  # Chinese and Japanese do not mark where words end
_BETWEEN_TERMS = re.compile(r"[\s\x00-/:-@\[-`{-\x7f]+")

_model_failed = False


def check_options(results: Any, embeddings: Any) -> None:
    if type(results) is not int or not 0 < results <= CANDIDATES:
        raise SetupError(f"results is a whole number from 1 to {CANDIDATES}, not {results!r}.")
    if embeddings is not None and not isinstance(embeddings, bool):
        raise SetupError("embeddings is True, False or None. The only embedding model is the local one.")


def uses_embeddings(wanted: bool | None) -> bool:
    """None asks for them only where they can be had."""
    global _model_failed
    if wanted is not None:
        return wanted
    if _model_failed or os.environ.get("CLEARCREW_EMBEDDINGS") == "0" or not find_spec("fastembed"):
        return False
    from clearcrew.models._embed import load

    try:
        load()
    except SetupError as error:
        _model_failed = True
        warnings.warn(f"Searching by words alone, as {error}", ClearCrewWarning, stacklevel=2)
    return not _model_failed


def vectors_of(texts: Sequence[str]) -> list[bytes]:
    from clearcrew.models._embed import embed

    return [vector.tobytes() for vector in embed(texts)]


def query_vector(query: str, embeddings: bool | None) -> bytes | None:
    if not isinstance(query, str):
        raise SetupError(f"A query is text, not a {type(query).__name__}.")
    return vectors_of([query[: 2 * SIZE]])[0] if query.strip() and uses_embeddings(embeddings) else None


def insert(db: sqlite3.Connection, owner: int, texts: Iterable[str], vectors: Iterable[bytes] = ()) -> None:
    for text, vector in zip_longest(texts, vectors):
        row = db.execute("INSERT INTO passages VALUES (NULL, ?, ?, ?)", (owner, text, vector)).lastrowid
        db.execute("INSERT INTO words (rowid, text) VALUES (?, ?)", (row, spaced(text)))


def search(
    db: sqlite3.Connection,
    query: str,
    vector: bytes | None,
    results: int,
    among: str = "1",
    parameters: Sequence[Any] = (),
) -> list[tuple[str, int]]:
    """The best distinct passages, each with its owner. `among` is a condition in SQL on `owner`."""
    rankings = [_by_words(db, query, among, parameters)]
    if vector:
        rankings.append(_by_meaning(db, vector, among, parameters))
    return fused(rankings, results)


def fused(rankings: Iterable[Iterable[tuple[str, int]]], results: int) -> list[tuple[str, int]]:
    scores: defaultdict[str, float] = defaultdict(float)
    owners: dict[str, int] = {}
    for ranking in rankings:
        for rank, (text, owner) in enumerate(ranking):
            scores[text] += 1 / (_FUSION + rank)
            owners.setdefault(text, owner)
    return [(text, owners[text]) for text in sorted(scores, key=lambda text: -scores[text])[:results]]


def terms(query: str, split: Callable[[str], list[str]]) -> list[str]:
    return list(filter(None, dict.fromkeys(split(storable(query[:_MOST_QUERY])))))[:_MOST_TERMS]


def _by_words(db: sqlite3.Connection, query: str, among: str, parameters: Sequence[Any]) -> list[Any]:
    if not (words := terms(query, lambda text: _BETWEEN_TERMS.split(spaced(text).lower()))):
        return []
    return db.execute(
        "SELECT p.text, max(owner) FROM words CROSS JOIN passages p ON p.id = words.rowid "
        f"WHERE words MATCH ? AND {among} GROUP BY p.text ORDER BY min(rank), 2 DESC LIMIT {CANDIDATES}",
        (" OR ".join(f'"{word}"' for word in words), *parameters),
    ).fetchall()


def _by_meaning(db: sqlite3.Connection, vector: bytes, among: str, parameters: Sequence[Any]) -> list[Any]:
    rows = db.execute(
        f"SELECT text, max(owner), vector FROM passages WHERE vector NOT NULL AND {among} GROUP BY text",
        parameters,
    ).fetchall()
    return nearest(rows, vector)


def nearest(rows: Sequence[tuple[str, int, bytes]], vector: bytes) -> list[tuple[str, int]]:
    import numpy as np

    asked = np.frombuffer(vector, np.float32)
    similarity = np.frombuffer(b"".join(row[2] for row in rows), np.float32).reshape(-1, len(asked)) @ asked
    best = np.argsort(-similarity, kind="stable")[:CANDIDATES]
    return [rows[n][:2] for n in best if similarity[n] >= _LEAST_SIMILARITY]


def spaced(text: str) -> str:
    return _UNSPACED.sub(r" \g<0> ", text)
