"""Memories in the journal's PostgreSQL database, which every worker shares."""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Sequence

from clearcrew.journal import MemoryFilter, SharedMemories
from clearcrew.knowledge import _index
from clearcrew.knowledge._memory_store import Remembered

_ACCENTS = re.compile("[\u0300-\u036f\ufe00-\ufe0f]")  # and the marks that choose how an emoji is drawn
_LONGEST_WORD = 200  # characters, as a tsvector refuses a word of 2 kB


class PostgresMemories:
    def __init__(self, location: str) -> None:
        self._tables, self.location = SharedMemories(location), location

    def check(self) -> None:
        self._tables.check()

    def keep(self, keys: Sequence[str], note: Remembered, texts: list[str], vectors: list[bytes]) -> None:
        self._tables.add(keys, note, texts, [" ".join(_words(text)) for text in texts], vectors)

    def newest(self, which: MemoryFilter) -> list[Remembered]:
        return [Remembered(*row) for row in self._tables.newest(which)]

    def search(self, which: MemoryFilter, query: str, vector: bytes | None, results: int) -> list[Remembered]:
        terms = " ".join(_index.terms(query, _words))
        rankings = [self._tables.rank_by_words(which, terms, _index.CANDIDATES)]
        if vector:
            rankings.append(_index.nearest(self._tables.vectors(which), vector))
        found = _index.fused(rankings, results)
        memories = self._tables.by_id([owner for _, owner in found])
        # A reset may have come between the queries.
        return [Remembered(text, *memories[owner][1:]) for text, owner in found if owner in memories]

    def forget(self, which: MemoryFilter) -> int:
        return self._tables.delete(which)


def _words(text: str) -> list[str]:
    """PostgreSQL's parser goes by the locale. In C, it sees neither case nor punctuation beyond ASCII."""
    plain = unicodedata.normalize("NFC", _ACCENTS.sub("", unicodedata.normalize("NFD", text.casefold())))
    letters = "".join(c if unicodedata.category(c)[0] in "LMN" else " " for c in _index.spaced(plain))
    return [word[:_LONGEST_WORD] for word in letters.split()]
