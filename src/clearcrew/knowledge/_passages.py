"""Passages: cutting text into them, ranking them by keywords (SQLite's FTS5), and merging rankings."""

from __future__ import annotations

import re
import sqlite3
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from itertools import zip_longest
from typing import Any, NamedTuple

from clearcrew.errors import SetupError

CHUNK_SIZE = 1500  # characters: about what the default embedder reads at once
_BREAKS = ("\n\n", "\n", ". ", "。", " ")
CANDIDATES = 50  # the length of each ranking, before they are fused
_MAX_TERMS = 256
MAX_QUERY_CHARACTERS = 20_000
_FUSION = 60  # the usual constant of reciprocal rank fusion
_CJK = "[\u3040-\u30ff\u3400-\u9fff]"  # Chinese and Japanese do not mark where words end
_BETWEEN_TERMS = re.compile(r"[\s\x00-/:-@\[-`{-\x7f]+")

Hit = tuple[str, int]  # a passage's text and its owner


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


def check_results(results: Any) -> None:
    if type(results) is not int or not 0 < results <= CANDIDATES:
        raise SetupError(f"results is a whole number from 1 to {CANDIDATES}, not {results!r}.")


def check_query(query: Any) -> None:
    if not isinstance(query, str):
        raise SetupError(f"A query is text, not a {type(query).__name__}.")


def insert_passages(
    db: sqlite3.Connection, owner: int, texts: Iterable[str], vectors: Iterable[bytes] = ()
) -> None:
    for text, vector in zip_longest(texts, vectors):
        row = db.execute("INSERT INTO passages VALUES (NULL, ?, ?, ?)", (owner, text, vector)).lastrowid
        db.execute("INSERT INTO words (rowid, text) VALUES (?, ?)", (row, separate_cjk(text)))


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
    words = dict.fromkeys(split(replace_surrogates(query[:MAX_QUERY_CHARACTERS])))
    return [word for word in words if word][:_MAX_TERMS]


def rank_by_words(
    db: sqlite3.Connection, query: str, among: str = "1", parameters: Sequence[Any] = ()
) -> list[Hit]:
    """The best distinct passages, each with its owner. `among` is a condition in SQL on `owner`."""
    words = query_terms(query, lambda text: _BETWEEN_TERMS.split(separate_cjk(text).lower()))
    if not words:
        return []
    return db.execute(
        "SELECT p.text, max(owner) FROM words CROSS JOIN passages p ON p.id = words.rowid "
        f"WHERE words MATCH ? AND {among} GROUP BY p.text ORDER BY min(rank), 2 DESC LIMIT {CANDIDATES}",
        (" OR ".join(f'"{word}"' for word in words), *parameters),
    ).fetchall()


def separate_cjk(text: str) -> str:
    """The text with each Chinese or Japanese character set apart, so that it is indexed as a word."""
    return re.sub(_CJK, r" \g<0> ", text)
