"""How much a segment of text is about each team: kernel ridge regression on its meaning and its words.

A team is the set of examples of one task.
"""

from __future__ import annotations

import math
from collections import Counter, defaultdict
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from clearcrew._runtime.embedding import Vectorizer
from clearcrew.models._embed import FLOAT_BYTES
from clearcrew.routing._text import COURTESIES, Cutter, terms

Array = NDArray[np.floating[Any]]

_WORD_SHARE = 0.35  # the words' share of the kernel; the rest is the embedding's
_RIDGE = 0.06


class Scores(NamedTuple):
    teams: Array  # near 1 for a text on a team's own topic, and near 0 for any other
    courtesy: float  # the same for greetings and filler
    near: Array  # the cosine with each team's nearest example


class TeamScorer:
    """All that is learnt from the examples. Read-only once trained."""

    def __init__(self, teams: Sequence[Sequence[str]], vectorizer: Vectorizer) -> None:
        sizes = [len(examples) for examples in teams]
        examples = [text for texts in teams for text in texts]
        texts = examples + COURTESIES
        targets = np.repeat(np.eye(len(teams) + 1), [*sizes, len(COURTESIES)], axis=0)

        self.team_size = len(examples) / len(teams)
        self.cutter = Cutter(examples)
        self.space_name = vectorizer.space.name
        self._centre = _find_centre(vectorizer)
        self._vectors = self.embed(vectorizer, texts, cached=not vectorizer.embedder.is_default)
        self._starts = np.cumsum([0, *sizes])
        counts = Counter(term for text in texts for term in terms(text))
        self._rarity = {term: math.log((len(texts) + 1) / (count + 0.5)) for term, count in counts.items()}

        index = self._index(texts)
        kernel = _embedding_kernel(self._vectors @ self._vectors.T).astype(np.float64)
        for rows, weights in index.values():
            kernel[np.ix_(rows, rows)] += _WORD_SHARE * np.outer(weights, weights)
        inverse = np.linalg.inv(kernel + _RIDGE * np.eye(len(texts)))
        self._weights = inverse @ targets
        self._by_term = {
            term: np.dot(weights, self._weights[rows]) for term, (rows, weights) in index.items()
        }

        # What an example scores when it is left out. With few examples all scores are low, and this says so.
        left_out = targets - self._weights / np.diag(inverse)[:, None]
        self.typical = float((left_out * targets)[:, :-1].sum() / len(examples))

    def embed(self, vectorizer: Vectorizer, texts: Sequence[str], *, cached: bool = False) -> Array:
        """One unit vector a text, with the centre taken out. For a long text it is the mean of its pieces'."""
        joined = vectorizer.embed(texts, vectorizer.embedder.like_role, cached=cached)
        vectors = np.array([(_rows(own, vectorizer) - self._centre).mean(axis=0) for own in joined])
        return unit_length(vectors)

    def score(self, text: str, vector: Array) -> Scores:
        # `@` would wake BLAS's threads, which costs more than so small a product on a busy machine.
        cosines = np.einsum("ik,k->i", self._vectors, vector)
        scores = np.einsum("i,ij->j", _embedding_kernel(cosines), self._weights)
        if weights := self._term_weights(text):
            scores += _WORD_SHARE * np.dot(list(weights.values()), [self._by_term[term] for term in weights])
        return Scores(scores[:-1], float(scores[-1]), np.maximum.reduceat(cosines, self._starts)[:-1])

    def _term_weights(self, text: str) -> dict[str, float]:
        known = {term: self._rarity[term] for term in terms(text) if term in self._rarity}
        length = math.hypot(*known.values())
        return {term: rarity / length for term, rarity in known.items()}

    def _index(self, texts: Sequence[str]) -> dict[str, tuple[list[int], list[float]]]:
        """For each term, the texts that have it and its weight in each."""
        index: dict[str, tuple[list[int], list[float]]] = defaultdict(lambda: ([], []))
        for row, text in enumerate(texts):
            for term, weight in self._term_weights(text).items():
                index[term][0].append(row)
                index[term][1].append(weight)
        return index


def _find_centre(vectorizer: Vectorizer) -> Array | float:
    """What all of an embedder's vectors have in common.

    The router's weights are for the default model, to which unrelated texts have a cosine near 0. Without their
    centre, so do any embedder's.
    """
    if vectorizer.embedder.is_default:
        return 0.0
    centre: Array = _rows(vectorizer.unrelated(vectorizer.embedder.like_role), vectorizer).mean(axis=0)
    return centre


def _rows(vectors: bytes, vectorizer: Vectorizer) -> Array:
    return np.frombuffer(vectors, np.float32).reshape(-1, vectorizer.space.size // FLOAT_BYTES)


def unit_length(vectors: Array) -> Array:
    """A vector of next to nothing stays so, and is like no example."""
    scaled: Array = vectors / np.maximum(np.linalg.norm(vectors, axis=-1, keepdims=True), 1e-3)
    return scaled


def _embedding_kernel(cosines: Array) -> Array:
    """The embeddings' share of the kernel: a Gaussian of the distance between unit vectors."""
    return (1 - _WORD_SHARE) * np.exp(2 * (cosines - 1))
