"""Passages: cutting text into them, and ranking them by keywords (SQLite's FTS5) and by embeddings."""

from __future__ import annotations

import os
import re
import sqlite3
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from importlib.util import find_spec
from itertools import zip_longest
from typing import Any, NamedTuple

from clearcrew._console import warn
from clearcrew.errors import SetupError

CHUNK_SIZE = 1500  # characters: about what the embedding model reads
_BREAKS = ("\n\n", "\n", ". ", "。", " ")
CANDIDATES = 50  # the length of each ranking, before they are fused
_MAX_TERMS = 256
_MAX_QUERY_CHARACTERS = 20_000
_MIN_SIMILARITY = 0.25
_FUSION = 60  # the usual constant of reciprocal rank fusion
_CJK = "[\u3040-\u30ff\u3400-\u9fff]"  # Chinese and Japanese do not mark where words end
_BETWEEN_TERMS = re.compile(r"[\s\x00-/:-@\[-`{-\x7f]+")

Hit = tuple[str, int]  # a passage's text and its owner

_model_failed = False


class Passage(NamedTuple):
    """A piece of a knowledge source that a search found.

    Attributes:
        text: The passage.
        source: Its file, with the page or sheet if there is one.
        metadata: The `metadata` of its knowledge source.
    """

    text: str
    source: str
    metadata: Mapping[str, Any]


def split_passages(text: str, size: int = CHUNK_SIZE, overlap: int = 0) -> Iterator[str]:
    """Split text into pieces of at most `size` characters.

    Each piece ends at the strongest break in its second half, and repeats up to `overlap` of the one before.
    """
    text, start = replace_surrogates(text).strip(), 0
    while len(text) - start > size:
        earliest, end = start + max(size // 2, overlap + 1), start + size
        end = _after_break(text.rfind, earliest, end) or end
        if piece := text[start:end].strip():
            yield piece
        start = end - overlap
        start = _after_break(text.find, start, end) or start
    if piece := text[start:].strip():
        yield piece


def _after_break(find: Callable[[str, int, int], int], start: int, end: int) -> int | None:
    """The position after the strongest break that `find` locates between `start` and `end`."""
    for separator in _BREAKS:
        position = find(separator, start, end)
        if position >= 0:
            return position + len(separator)
    return None


def replace_surrogates(text: str) -> str:
    """The text without lone surrogates, which SQLite refuses."""
    return text.encode(errors="replace").decode()


def check_options(results: Any, embeddings: Any) -> None:
    if type(results) is not int or not 0 < results <= CANDIDATES:
        raise SetupError(f"results is a whole number from 1 to {CANDIDATES}, not {results!r}.")
    if embeddings is not None and not isinstance(embeddings, bool):
        raise SetupError("embeddings is True, False or None. The only embedding model is the local one.")


def uses_embeddings(wanted: bool | None) -> bool:
    """Whether to search by meaning too. With None, that depends on whether the embedding model loads."""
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
        warn(f"Searching by words alone, as {error}", stacklevel=2)
    return not _model_failed


def has_model_failed() -> bool:
    return _model_failed


def embed_texts(texts: Sequence[str]) -> list[bytes]:
    from clearcrew.models._embed import embed

    return [vector.tobytes() for vector in embed(texts)]


def embed_query(query: str, embeddings: bool | None) -> bytes | None:
    if not isinstance(query, str):
        raise SetupError(f"A query is text, not a {type(query).__name__}.")
    if not query.strip() or not uses_embeddings(embeddings):
        return None
    return embed_texts([query[: 2 * CHUNK_SIZE]])[0]


def insert_passages(
    db: sqlite3.Connection, owner: int, texts: Iterable[str], vectors: Iterable[bytes] = ()
) -> None:
    for text, vector in zip_longest(texts, vectors):
        row = db.execute("INSERT INTO passages VALUES (NULL, ?, ?, ?)", (owner, text, vector)).lastrowid
        db.execute("INSERT INTO words (rowid, text) VALUES (?, ?)", (row, separate_cjk(text)))


def search_passages(
    db: sqlite3.Connection,
    query: str,
    vector: bytes | None,
    results: int,
    among: str = "1",
    parameters: Sequence[Any] = (),
) -> list[Hit]:
    """The best distinct passages, each with its owner. `among` is a condition in SQL on `owner`."""
    rankings = [_rank_by_words(db, query, among, parameters)]
    if vector:
        rankings.append(_rank_by_meaning(db, vector, among, parameters))
    return fuse_rankings(rankings, results)


def fuse_rankings(rankings: Iterable[Iterable[Hit]], results: int) -> list[Hit]:
    """The best hits of several rankings, by reciprocal rank fusion."""
    scores: defaultdict[str, float] = defaultdict(float)
    owners: dict[str, int] = {}
    for ranking in rankings:
        for rank, (text, owner) in enumerate(ranking):
            scores[text] += 1 / (_FUSION + rank)
            owners.setdefault(text, owner)
    return [(text, owners[text]) for text in sorted(scores, key=lambda text: -scores[text])[:results]]


def query_terms(query: str, split: Callable[[str], list[str]]) -> list[str]:
    words = dict.fromkeys(split(replace_surrogates(query[:_MAX_QUERY_CHARACTERS])))
    return [word for word in words if word][:_MAX_TERMS]


def _rank_by_words(db: sqlite3.Connection, query: str, among: str, parameters: Sequence[Any]) -> list[Hit]:
    words = query_terms(query, lambda text: _BETWEEN_TERMS.split(separate_cjk(text).lower()))
    if not words:
        return []
    return db.execute(
        "SELECT p.text, max(owner) FROM words CROSS JOIN passages p ON p.id = words.rowid "
        f"WHERE words MATCH ? AND {among} GROUP BY p.text ORDER BY min(rank), 2 DESC LIMIT {CANDIDATES}",
        (" OR ".join(f'"{word}"' for word in words), *parameters),
    ).fetchall()


def _rank_by_meaning(
    db: sqlite3.Connection, vector: bytes, among: str, parameters: Sequence[Any]
) -> list[Hit]:
    rows = db.execute(
        f"SELECT text, max(owner), vector FROM passages WHERE vector NOT NULL AND {among} GROUP BY text",
        parameters,
    ).fetchall()
    return rank_by_similarity(rows, vector)


def rank_by_similarity(rows: Sequence[tuple[str, int, bytes]], vector: bytes) -> list[Hit]:
    import numpy as np

    asked = np.frombuffer(vector, np.float32)
    similarity = np.frombuffer(b"".join(row[2] for row in rows), np.float32).reshape(-1, len(asked)) @ asked
    best = np.argsort(-similarity, kind="stable")[:CANDIDATES]
    return [rows[n][:2] for n in best if similarity[n] >= _MIN_SIMILARITY]


def separate_cjk(text: str) -> str:
    """The text with each Chinese or Japanese character set apart, so that it is indexed as a word."""
    return re.sub(_CJK, r" \g<0> ", text)
