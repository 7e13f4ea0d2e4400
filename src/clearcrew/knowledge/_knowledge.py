"""Searching sources, with one index for each content."""

from __future__ import annotations

import contextlib
import os
import sqlite3
import tempfile
import threading
import weakref
from collections import OrderedDict
from collections.abc import Iterator, Sequence
from itertools import count, islice
from typing import Never

from clearcrew._cache import cache_folder
from clearcrew._forks import module_lock
from clearcrew._runtime.current import current_scope
from clearcrew._runtime.step import is_format_1
from clearcrew._text import clip, digest
from clearcrew.errors import SetupError
from clearcrew.journal import PASSAGE_TABLES
from clearcrew.knowledge._passages import (
    Hit,
    Passage,
    check_options,
    embed_query,
    embed_texts,
    insert_passages,
    search_passages,
)
from clearcrew.knowledge._sources import (
    KnowledgeSource,
    StringKnowledgeSource,
    as_list,
    as_source,
    check_keywords,
)

_MAX_PASSAGES = 100_000
_CACHED_INDEXES = 32

_Source = KnowledgeSource | str | os.PathLike[str]
KnowledgeSources = Sequence[_Source] | _Source

_lock = module_lock()
_indexes: OrderedDict[str, _KnowledgeIndex] = OrderedDict()


class Knowledge:
    """Documents to search. Pass it as the `knowledge` of an agent or a crew, or call `search`.

    Args:
        sources: Knowledge sources, or paths of files. One alone needs no list.
        results: The most passages of one search, from 1 to 50.
        embeddings: Whether to search by meaning as well as by keywords. By default, where possible.
    """

    def __init__(
        self, sources: KnowledgeSources, results: int = 5, embeddings: bool | None = None, **unknown: Never
    ) -> None:
        check_keywords(Knowledge, unknown)
        check_options(results, embeddings)
        self.sources = [as_source(source) for source in as_list(sources)]
        self.results = results
        self.embeddings = embeddings

    def search(self, query: str) -> list[Passage]:
        """The passages that best match, best first."""
        scope = current_scope()
        if not (scope and is_format_1(scope)):
            self._check_whole()
        return self._search(query)

    def _search(self, query: str) -> list[Passage]:
        vector = embed_query(query, self.embeddings)
        index = self._load_index()
        return self._to_passages(index, index.search(query, vector, self.results))

    def _for_task(self, query: str) -> list[Passage]:
        """Small knowledge is given whole, since a task need not share a word with a fact that it needs."""
        index = self._load_index()
        if len(index.passages) <= self.results:
            return self._to_passages(index, index.passages)
        return self._search(query)

    def _check(self) -> None:
        self._load_index()

    def _check_whole(self) -> None:
        """A scan cannot be told from a cover or a photograph, so the user has to say."""
        if unread := self._load_index().unread:
            raise SetupError(
                f"Only a picture is on {clip('; '.join(unread), 200)}, so no search would find any text there. "
                "Put the file through OCR, or use PDFKnowledgeSource(skip_pictures=True)."
            )

    def _to_passages(self, index: _KnowledgeIndex, found: Sequence[Hit]) -> list[Passage]:
        passages = []
        for text, owner in found:
            label, position = index.documents[owner]
            passages.append(Passage(text, label, self.sources[position].metadata))
        return passages

    def _load_index(self) -> _KnowledgeIndex:
        key = repr(
            [(type(s).__name__, s.chunk_size, s.chunk_overlap, s._fingerprint()) for s in self.sources]
        )
        with _lock:
            index = _indexes.pop(key, None) or _KnowledgeIndex(self.sources)
            _indexes[key] = index  # last, as the most recently used
            if len(_indexes) > _CACHED_INDEXES:
                _indexes.popitem(last=False)
        return index


class _KnowledgeIndex:
    """The index of some sources as they were when they were read."""

    def __init__(self, sources: Sequence[KnowledgeSource]) -> None:
        self.documents: list[tuple[str, int]] = []  # the label, and the position of the source
        self.passages: list[Hit] = []  # each passage, with the position of its document
        self.unread: list[str] = []  # the labels of pages that are only a picture
        self._has_vectors = False
        # Text that a program passes in may be a person's, and `Journal.forget` could not find it in the cache.
        self._may_cache = not any(isinstance(source, StringKnowledgeSource) for source in sources)
        self._lock = threading.Lock()
        self._db = sqlite3.connect(":memory:", check_same_thread=False)
        weakref.finalize(self, self._db.close)
        self._db.executescript(PASSAGE_TABLES)
        for position, source in enumerate(sources):
            for label, text in source._documents():
                self._add(label, position, source._split(text))
                if source._is_unread(label, text):
                    self.unread.append(label)

    def _add(self, label: str, position: int, passages: Iterator[str]) -> None:
        texts = list(islice(passages, _MAX_PASSAGES + 1))
        if len(self.passages) + len(texts) > _MAX_PASSAGES:
            raise SetupError(
                f"With {label}, the knowledge passes {_MAX_PASSAGES:,} passages. Raise chunk_size, or give less."
            )
        owner = len(self.documents)
        self.documents.append((label, position))
        self.passages += [(text, owner) for text in texts]
        insert_passages(self._db, owner, texts)

    def search(self, query: str, vector: bytes | None, results: int) -> list[Hit]:
        with self._lock:
            if vector and not self._has_vectors:
                texts = [text for text, _ in self.passages]
                vectors = _embed_with_cache(texts, len(vector)) if self._may_cache else embed_texts(texts)
                self._db.executemany("UPDATE passages SET vector = ? WHERE id = ?", zip(vectors, count(1)))
                self._has_vectors = True
            return search_passages(self._db, query, vector, results)


def _embed_with_cache(texts: Sequence[str], size: int) -> list[bytes]:
    """Embedding is the slow part of an index, so its result outlives the process."""
    from clearcrew.models._embed import REPO

    file = cache_folder() / "knowledge" / digest(REPO, *texts)
    with contextlib.suppress(OSError):
        data = file.read_bytes()
        if len(data) == size * len(texts):
            return [data[start : start + size] for start in range(0, len(data), size)]
    vectors = embed_texts(texts)
    with contextlib.suppress(OSError):  # without a cache, the next process only takes longer
        file.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.NamedTemporaryFile(dir=file.parent, delete=False) as draft:
            draft.write(b"".join(vectors))
        os.replace(draft.name, file)
    return vectors
