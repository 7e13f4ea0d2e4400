"""How much a segment of text is about each team: kernel ridge regression on its meaning and its words.

A team is the set of examples of one task.
"""

from __future__ import annotations

import math
from collections import Counter, defaultdict
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from clearcrew.models._embed import embed
from clearcrew.routing._text import COURTESIES, terms

Array = NDArray[np.floating[Any]]

_WORD_SHARE = 0.35  # the words' share of the kernel; the rest is the embedding's
_RIDGE = 0.06
_SHRINK = 8.0  # how far the spread within teams is pulled towards a sphere


class TeamScorer:
    """Scores are near 1 for a text on a team's own topic and near 0 for any other. Read-only once trained."""

    def __init__(self, teams: Sequence[Sequence[str]]) -> None:
        sizes = [len(examples) for examples in teams]
        texts = [*(text for examples in teams for text in examples), *COURTESIES]
        labels = np.repeat(np.arange(len(teams) + 1), [*sizes, len(COURTESIES)])
        targets = np.eye(len(teams) + 1)[labels, :-1]
        vectors = embed(texts)

        self._examples = vectors[: sum(sizes)]
        self._starts = np.cumsum([0, *sizes[:-1]])
        self._whitener = _whitener(np.split(self._examples, self._starts[1:]))
        self._basis = self._whiten(vectors)
        counts = Counter(term for text in texts for term in terms(text))
        self._rarity = {term: math.log((len(texts) + 1) / (count + 0.5)) for term, count in counts.items()}

        index = self._index(texts)
        kernel = _embedding_kernel(self._basis @ self._basis.T).astype(np.float64)
        for rows, weights in index.values():
            kernel[np.ix_(rows, rows)] += _WORD_SHARE * np.outer(weights, weights)
        inverse = np.linalg.inv(kernel + _RIDGE * np.eye(len(texts)))
        self._weights = inverse @ targets
        self._by_term = {
            term: np.dot(weights, self._weights[rows]) for term, (rows, weights) in index.items()
        }

        # What an example scores when it is left out. With few examples all scores are low, and this says so.
        left_out = targets - self._weights / np.diag(inverse)[:, None]
        self.typical = float((left_out * targets).sum() / sum(sizes))

    def scores(self, texts: Sequence[str], vectors: Array) -> Array:
        """A row for each text and a column for each team."""
        scores: Array = _embedding_kernel(_dot_products(self._whiten(vectors), self._basis)) @ self._weights
        for row, text in zip(scores, texts, strict=True):
            if weights := self._term_weights(text):
                row += _WORD_SHARE * np.dot(list(weights.values()), [self._by_term[term] for term in weights])
        return scores

    def nearness(self, vectors: Array) -> Array:
        """The cosine of each vector with each team's nearest example."""
        return np.maximum.reduceat(_dot_products(vectors, self._examples), self._starts, axis=1)

    def _whiten(self, vectors: Array) -> Array:
        return unit_vectors(_dot_products(vectors, self._whitener))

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


def unit_vectors(vectors: Array) -> Array:
    return np.asarray(vectors / np.linalg.norm(vectors, axis=-1, keepdims=True))


def _embedding_kernel(cosines: Array) -> Array:
    """The embeddings' share of the kernel: a Gaussian of the distance between unit vectors."""
    return (1 - _WORD_SHARE) * np.exp(2 * (cosines - 1))


def _whitener(teams: Sequence[Array]) -> Array:
    """A projection that damps the directions in which one team's examples differ among themselves."""
    offsets = np.vstack([vectors - vectors.mean(axis=0) for vectors in teams])
    spread, directions = np.linalg.eigh(offsets.T @ offsets / len(offsets))
    return np.ascontiguousarray((directions / np.sqrt(spread + _SHRINK * spread.mean() + 1e-6)).T)


def _dot_products(left: Array, right: Array) -> Array:
    # `@` would wake BLAS's threads, which costs more than so small a product on a busy machine.
    return np.asarray(np.einsum("ik,jk->ij", left, right))
