"""From the scores of a text's segments (its sentences and clauses) to a set of teams, and how far to trust it."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from clearcrew.models._embed import embed
from clearcrew.routing._scorer import Array, TeamScorer, unit_vectors
from clearcrew.routing._text import pieces, sentences

_SURE_OF_LEADER = 0.75  # the least chance that the leading team belongs, on which to act
_SURE_OF_REST = 0.85  # and that every other team is rightly in or out
_NEAR = 0.3  # a cosine below which a text has nothing to do with an example
_RIVAL = 0.1  # a runner-up's score from which a sentence may hold a second topic
_CLEAR = 0.8  # a score from which a sentence is well explained
_FULL = 8  # words, from which a segment counts in full
_SHARP = 6.0  # how sharply a segment's vote goes to its best team
_NOBODY = 0.2  # the score with which "no team" competes for that vote

# Logistic weights of each feature. They speak of scores and never of words, so one set serves every subject.
# `benchmarks/routing.py --calibrate` prints them.
LEADER_WEIGHTS = {
    "whole": -2.79,
    "sentence": 4.03,
    "weighted": 4.94,
    "vote": 2.01,
    "near": 8.41,
    "typical": -21.3,
    "bias": 8.67,
}
JOINER_WEIGHTS = {
    "whole": 5.4,
    "sentence": 4.71,
    "weighted": -0.74,
    "vote": -1.88,
    "near": 1.62,
    "typical": -7.95,
    "bias": 0.99,
    "apart": 3.59,
    "nearer": 4.55,
    "behind": 3.28,
    "explained": -2.84,
    "weakest": 2.41,
    "diluted": -3.05,
    "full_vote": 4.77,
}


class TeamChoice(NamedTuple):
    team: int
    chance: float
    words: str  # the segment that speaks most for it


def choose_teams(scorer: TeamScorer, text: str) -> tuple[list[TeamChoice], str]:
    """The chosen teams in order, and the cause for doubt, if any."""
    scored = ScoredText(scorer, text)
    leader = scored.leader
    chosen = {leader: float(_chances(LEADER_WEIGHTS, scored.leader_features())[leader])}
    while True:
        chances = _chances(JOINER_WEIGHTS, scored.joiner_features(list(chosen)))
        chances[list(chosen)] = 0
        if chances.max() <= 0.5:
            break
        chosen[int(chances.argmax())] = float(chances.max())
    choices = [TeamChoice(team, chosen[team], scored.words_for(team)) for team in sorted(chosen)]

    if scored.near.max(axis=0)[list(chosen)].min() < _NEAR or chosen[leader] < 0.5:
        return choices, "too unlike the examples"
    rest = np.prod([*(chosen[team] for team in chosen if team != leader), *(1 - chances)])
    if chosen[leader] < _SURE_OF_LEADER or rest < _SURE_OF_REST:
        return choices, "a close call"
    return choices, ""


def _chances(weights: dict[str, float], features: dict[str, Array]) -> Array:
    odds = sum(weight * features[name] for name, weight in weights.items())
    return np.asarray(1 / (1 + np.exp(-odds)))


class ScoredText:
    """A text as scored. Tables have a row for each segment, sentences first, and a column for each team."""

    def __init__(self, scorer: TeamScorer, text: str) -> None:
        parts = sentences(text)
        self._sentences = slice(len(parts))
        self._texts, self._vectors, self._scores = _score_segments(scorer, parts)
        lengths = np.array([[len(segment.split())] for segment in self._texts])
        # The sentences' mean stands in for the whole text's embedding, which would double the time.
        mean = unit_vectors((self._vectors * lengths)[self._sentences].sum(axis=0, dtype=np.float32))
        self._whole = scorer.scores([text], mean[None])[0]
        self._fullness = np.minimum(lengths / _FULL, 1)
        self._weighted = self._scores * self._fullness
        self._standing = self._whole + self._weighted.max(axis=0)
        odds = np.exp(_SHARP * (self._scores - _NOBODY))
        self._votes = odds / (1 + odds.sum(axis=1, keepdims=True))
        self._typical = scorer.typical
        self.near = scorer.nearness(self._vectors)
        self.leader = int(self._standing.argmax())

    def words_for(self, team: int) -> str:
        return self._texts[int((self._votes + self._weighted)[:, team].argmax())]

    def leader_features(self) -> dict[str, Array]:
        """For each team, what says that the text is about it at all."""
        return {
            "whole": self._whole,
            "sentence": self._scores[self._sentences].max(axis=0),
            "weighted": self._weighted.max(axis=0),
            "vote": self._votes.max(axis=0),
            "near": self.near.max(axis=0),
            "typical": np.full_like(self._whole, self._typical),
            "bias": np.ones_like(self._whole),
        }

    def joiner_features(self, chosen: list[int]) -> dict[str, Array]:
        """For each team, what says that it has a topic which the chosen teams do not explain."""
        theirs = self._vectors[self._weighted[:, chosen].argmax(axis=0)]
        distance = 1 - (self._vectors @ theirs.T).max(axis=1, keepdims=True)
        same = np.ones_like(self._whole)
        return self.leader_features() | {
            "apart": (self._votes * distance).max(axis=0),
            "nearer": (self.near - self.near[:, chosen].max(axis=1, keepdims=True)).max(axis=0),
            "behind": self._standing - np.delete(self._standing, chosen).max(initial=0),
            "explained": same * self._whole[chosen].sum(),
            "weakest": same * self._weighted[:, chosen].max(axis=0).min(),
            # A second topic makes the whole text score less for the first than its best segment does.
            "diluted": same * (self._scores.max(axis=0) - self._whole)[chosen].max(),
            "full_vote": (self._votes * self._fullness).max(axis=0),
        }


def _score_segments(scorer: TeamScorer, parts: list[str]) -> tuple[list[str], Array, Array]:
    """Score the sentences, then the pieces of those that one team does not explain alone."""
    vectors = embed(parts)
    scores = scorer.scores(parts, vectors)
    mixed = [part for part, row in zip(parts, scores, strict=True) if not _has_one_topic(row)]
    finer = list(dict.fromkeys(piece for sentence in mixed for piece in pieces(sentence)))
    more = embed(finer)
    return parts + finer, np.vstack([vectors, more]), np.vstack([scores, scorer.scores(finer, more)])


def _has_one_topic(scores: Array) -> bool:
    *others, best = np.sort(scores)
    return bool(best > _CLEAR and max(others, default=0) < _RIVAL)
