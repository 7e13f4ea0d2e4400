"""Searching sources, with one index for each content."""

from __future__ import annotations

import os
import sqlite3
import threading
import weakref
from collections import OrderedDict
from collections.abc import Iterator, Sequence
from itertools import islice
from typing import Never

from clearcrew._forks import module_lock
from clearcrew._runtime.current import current_scope
from clearcrew._runtime.embedding import Vectorizer, one_at_a_time, with_embedder
from clearcrew._runtime.step import is_format_1
from clearcrew._text import clip
from clearcrew.errors import SetupError
from clearcrew.journal import PASSAGE_TABLES
from clearcrew.knowledge._passages import (
    Hit,
    Passage,
    check_query,
    check_results,
    fuse_rankings,
    insert_passages,
    rank_by_words,
)
from clearcrew.knowledge._sources import (
    KnowledgeSource,
    StringKnowledgeSource,
    as_list,
    as_source,
    check_keywords,
)
from clearcrew.knowledge._vectors import (
    check_embedder_options,
    choose_embedder,
    inherited_embedder,
    rank_by_meaning,
)
from clearcrew.models._embed import EmbedderLike

_MAX_PASSAGES = 100_000
_CACHED_INDEXES = 32
_CACHED_EMBEDDERS = 4  # for one index

_Source = KnowledgeSource | str | os.PathLike[str]
KnowledgeSources = Sequence[_Source] | _Source
_Found = tuple[str, str, int]  # a passage's label, its text and the position of its source

_lock = module_lock()
_indexes: OrderedDict[str, _KnowledgeIndex] = OrderedDict()


class Knowledge:
    """Documents to search. Pass it as the `knowledge` of an agent or a crew, or call `search`.

    Args:
        sources: Knowledge sources, or paths of files. One alone needs no list.
        results: The most passages of one search, from 1 to 50.
        embeddings: Whether to search by meaning as well as by keywords. By default, where possible.
        embedder: What gives texts their vectors: "local", "provider/model", an `LLM` or a function.
    """

    def __init__(
        self,
        sources: KnowledgeSources,
        results: int = 5,
        embeddings: bool | None = None,
        *,
        embedder: EmbedderLike | None = None,
        **unknown: Never,
    ) -> None:
        check_keywords(Knowledge, unknown)
        check_results(results)
        check_embedder_options(embeddings, embedder)
        self.sources = [as_source(source) for source in as_list(sources)]
        self.results = results
        self.embeddings, self.embedder = embeddings, embedder

    def search(self, query: str) -> list[Passage]:
        """The passages that best match, best first."""
        return self._search_whole(query, inherited_embedder(self))

    def _search_whole(self, query: str, inherited: EmbedderLike | None) -> list[Passage]:
        scope = current_scope()
        if not (scope and is_format_1(scope)):
            self._check_whole()
        return self._search(query, inherited)

    def _search(self, query: str, inherited: EmbedderLike | None) -> list[Passage]:
        """`inherited` is the embedder of the crew or the agent."""
        check_query(query)
        embedder = choose_embedder(self.embeddings, self.embedder, inherited) if query.strip() else None

        def find(vectorizer: Vectorizer | None) -> list[_Found]:
            index = self._load_index()
            return index.describe(index.search(query, vectorizer, self.results))

        return self._to_passages(
            with_embedder(embedder, "knowledge", query, find) if embedder else find(None)
        )

    def _for_task(self, query: str, inherited: EmbedderLike | None) -> list[Passage]:
        """Small knowledge is given whole, since a task need not share a word with a fact that it needs."""
        index = self._load_index()
        if len(index.passages) <= self.results:
            return self._to_passages(index.describe(index.passages))
        return self._search(query, inherited)

    def _check(self) -> None:
        self._load_index()

    def _check_whole(self) -> None:
        """A scan cannot be told from a cover or a photograph, so the user has to say."""
        if unread := self._load_index().unread:
            raise SetupError(
                f"Only a picture is on {clip('; '.join(unread), 200)}, so no search would find any text there. "
                "Put the file through OCR, or use PDFKnowledgeSource(skip_pictures=True)."
            )

    def _to_passages(self, found: Sequence[_Found]) -> list[Passage]:
        # A recorded search may name a source that has since been removed.
        metadata = dict(enumerate(source.metadata for source in self.sources))
        return [Passage(text, label, metadata.get(position, {})) for label, text, position in found]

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
        self._vectors: dict[str, list[bytes]] = {}  # of the distinct passages, by their embedder's name
        # Text that a program passes in may be a person's, and `Journal.forget` could not find it in the cache.
        self._files: set[int] = set()  # the other documents
        self._lock = threading.Lock()
        self._db = sqlite3.connect(":memory:", check_same_thread=False)
        weakref.finalize(self, self._db.close)
        self._db.executescript(PASSAGE_TABLES)
        for position, source in enumerate(sources):
            for label, text in source._documents():
                if not isinstance(source, StringKnowledgeSource):
                    self._files.add(len(self.documents))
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

    def describe(self, hits: Sequence[Hit]) -> list[_Found]:
        return [(self.documents[owner][0], text, self.documents[owner][1]) for text, owner in hits]

    def search(self, query: str, vectorizer: Vectorizer | None, results: int) -> list[Hit]:
        with self._lock:
            rankings = [rank_by_words(self._db, query)]
        if vectorizer and self.passages:
            passages = list(dict(self.passages).items())
            rankings.append(
                rank_by_meaning(vectorizer, query, passages, self._vectors_of(passages, vectorizer))
            )
        return fuse_rankings(rankings, results)

    def _vectors_of(self, passages: Sequence[Hit], vectorizer: Vectorizer) -> list[bytes]:
        with one_at_a_time(self, vectorizer.embedder):
            name = vectorizer.space.name
            if known := self._vectors.get(name):
                return known
            found: dict[str, bytes] = {}
            for may_cache in (True, False):
                texts = [text for text, owner in passages if (owner in self._files) == may_cache]
                found.update(zip(texts, vectorizer.embed(texts, "passage", cached=may_cache), strict=True))
            with self._lock:
                vectors = self._vectors[name] = [found[text] for text, _ in passages]
                if len(self._vectors) > _CACHED_EMBEDDERS:
                    del self._vectors[next(iter(self._vectors))]
            return vectors
