"""Searching sources, with one index for each content."""

from __future__ import annotations

import contextlib
import os
import sqlite3
import tempfile
import threading
import weakref
from collections import OrderedDict
from collections.abc import Sequence
from itertools import count

from clearcrew._text import digest
from clearcrew.errors import SetupError
from clearcrew.knowledge import _index
from clearcrew.knowledge._passages import Passage
from clearcrew.knowledge._sources import KnowledgeSource, as_list, as_source

_MOST_PASSAGES = 100_000
_KEPT = 32

_Source = KnowledgeSource | str | os.PathLike[str]
KnowledgeSources = Sequence[_Source] | _Source

_lock = threading.Lock()
_shelves: OrderedDict[str, _Shelf] = OrderedDict()


class Knowledge:
    """Sources to search. Each is a knowledge source, or the path of a file."""

    def __init__(self, sources: KnowledgeSources, results: int = 5, embeddings: bool | None = None) -> None:
        _index.check_options(results, embeddings)
        self.sources = [as_source(source) for source in as_list(sources)]
        self.results = results
        self.embeddings = embeddings

    def search(self, query: str) -> list[Passage]:
        """The passages that best match, best first."""
        vector, shelf = _index.query_vector(query, self.embeddings), self._shelf()
        return self._passages(shelf, shelf.search(query, vector, self.results))

    def _for_task(self, query: str) -> list[Passage]:
        """What is small enough is given whole, since a task need not share a word with a fact that it needs."""
        shelf = self._shelf()
        return (
            self._passages(shelf, shelf.everything)
            if len(shelf.everything) <= self.results
            else self.search(query)
        )

    def _check(self) -> None:
        self._shelf()

    def _passages(self, shelf: _Shelf, found: Sequence[tuple[str, int]]) -> list[Passage]:
        placed = [(text, *shelf.documents[owner]) for text, owner in found]
        return [Passage(text, label, self.sources[n].metadata) for text, label, n in placed]

    def _shelf(self) -> _Shelf:
        key = repr([(type(s).__name__, s.chunk_size, s.chunk_overlap, s._stamp()) for s in self.sources])
        with _lock:
            _shelves[key] = shelf = _shelves.pop(key, None) or _Shelf(self.sources)
            if len(_shelves) > _KEPT:
                _shelves.popitem(last=False)
        return shelf


class _Shelf:
    """The index of some sources as they were when they were read."""

    def __init__(self, sources: Sequence[KnowledgeSource]) -> None:
        self.documents: list[tuple[str, int]] = []  # the label, and the position of the source
        self.everything: list[tuple[str, int]] = []  # each passage, with the position of its document
        self._has_vectors = False
        self._lock = threading.Lock()
        self._db = sqlite3.connect(":memory:", check_same_thread=False)
        weakref.finalize(self, self._db.close)
        self._db.executescript(_index.TABLES)
        for position, source in enumerate(sources):
            for label, text in source._documents():
                self._add(label, position, source._cut(text))

    def _add(self, label: str, position: int, texts: Sequence[str]) -> None:
        if len(self.everything) + len(texts) > _MOST_PASSAGES:
            raise SetupError(
                f"With {label}, the knowledge passes {_MOST_PASSAGES:,} passages. Raise chunk_size, or give less."
            )
        owner = len(self.documents)
        self.documents.append((label, position))
        self.everything += [(text, owner) for text in texts]
        _index.insert(self._db, owner, texts)

    def search(self, query: str, vector: bytes | None, results: int) -> list[tuple[str, int]]:
        with self._lock:
            if vector and not self._has_vectors:
                vectors = _kept_vectors([text for text, _ in self.everything], len(vector))
                self._db.executemany("UPDATE passages SET vector = ? WHERE id = ?", zip(vectors, count(1)))
                self._has_vectors = True
            return _index.search(self._db, query, vector, results)


def _kept_vectors(texts: Sequence[str], size: int) -> list[bytes]:
    """Embedding is the slow part of an index, so its result outlives the process."""
    from clearcrew.models._embed import REPO
    from clearcrew.models._local._weights import cache_folder

    file = cache_folder() / "knowledge" / digest(REPO, *texts)
    with contextlib.suppress(OSError):
        if len(data := file.read_bytes()) == size * len(texts):
            return [data[start : start + size] for start in range(0, len(data), size)]
    vectors = _index.vectors_of(texts)
    with contextlib.suppress(OSError):  # without a cache, the next process only takes longer
        file.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.NamedTemporaryFile(dir=file.parent, delete=False) as draft:
            draft.write(b"".join(vectors))
        os.replace(draft.name, file)
    return vectors
