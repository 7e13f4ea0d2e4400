"""From the scores of a ticket's stretches to a set of teams, and how far to trust it."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from clearcrew.models._embed import embed
from clearcrew.routing._scorer import Array, Scorer, unit
from clearcrew.routing._text import pieces, sentences

_SURE_OF_LEADER = 0.75  # the least chance that the leading team belongs, on which to act
_SURE_OF_REST = 0.85  # and that every other team is rightly in or out
_NEAR = 0.3  # a cosine below which a text has nothing to do with an example
_RIVAL = 0.1  # a runner-up's score from which a sentence may hold a second topic
_CLEAR = 0.8  # a score from which a sentence is well explained
_FULL = 8  # words, from which a stretch counts in full

# Logistic weights of each sign: for the leading team, and for a further one. They speak of scores and
# never of words, so one set serves every desk. `benchmarks/routing.py --calibrate` prints them.
WEIGHTS = {
    "whole": (-3.77, 3.98),
    "sentence": (5.95, 3.98),
    "stretch": (-5.21, -3.55),
    "weighted": (3.48, 4.85),
    "margin": (6.18, 3.93),
    "over_leader": (0.0, -3.67),
    "apart": (6.16, 6.4),
    "behind_second": (0.0, 5.27),
    "near": (6.42, -2.22),
    "near_gap": (-1.72, 4.5),
    "nearer_than_leader": (0.0, 3.88),
    "typical": (-12.5, -3.98),
    "bias": (3.84, 1.13),
}


class Choice(NamedTuple):
    team: int
    chance: float
    words: str  # the stretch that speaks most for it


class Evidence(NamedTuple):
    leader: int
    signs: dict[str, Array]  # each has a value for every team
    words: list[str]


def decide(scorer: Scorer, text: str) -> tuple[list[Choice], str]:
    """The chosen teams in order, and the cause for doubt, if any."""
    leader, signs, words = gather(scorer, text)
    further = np.arange(len(words)) != leader
    odds = sum(np.take(weights, further.astype(int)) * signs[name] for name, weights in WEIGHTS.items())
    chances = 1 / (1 + np.exp(-odds))
    chosen = ~further | (chances > 0.5)
    choices = [Choice(int(team), float(chances[team]), words[team]) for team in np.flatnonzero(chosen)]

    if signs["near"][chosen].min() < _NEAR or chances[leader] < 0.5:
        return choices, "too unlike the examples"
    rest = np.where(chosen, chances, 1 - chances)[further].prod()
    if chances[leader] < _SURE_OF_LEADER or rest < _SURE_OF_REST:
        return choices, "a close call"
    return choices, ""


def gather(scorer: Scorer, text: str) -> Evidence:
    """What speaks for each team, in the whole text and in its stretches."""
    parts = sentences(text)
    texts, vectors, scores = _read(scorer, parts)
    lengths = np.array([len(stretch.split()) for stretch in texts])
    # The sentences' mean stands in for the whole text's embedding, which would double the time.
    mean = unit((vectors[: len(parts)] * lengths[: len(parts), None]).sum(axis=0, dtype=np.float32))
    whole = scorer.scores([text], mean[None])[0]

    weighted = scores * np.minimum(lengths / _FULL, 1)[:, None]
    standing = whole + weighted.max(axis=0)
    leader = int(standing.argmax())
    ranked = np.sort(np.pad(scores, ((0, 0), (0, 1))), axis=1)  # with a zero for "no team"
    margins = scores - np.where(scores == ranked[:, -1:], ranked[:, -2:-1], ranked[:, -1:])
    distance = 1 - vectors @ vectors[scores[:, leader].argmax()]
    near = scorer.nearness(vectors)
    signs = {
        "whole": whole,
        "sentence": scores[: len(parts)].max(axis=0),
        "stretch": scores.max(axis=0),
        "weighted": weighted.max(axis=0),
        "margin": margins.max(axis=0),
        "over_leader": (scores - scores[:, [leader]]).max(axis=0),
        "apart": (scores * distance[:, None]).max(axis=0),  # high where the leader's own words are far away
        "behind_second": np.minimum(standing - np.sort(standing)[-2:][0], 0),
        "near": near.max(axis=0),
        "near_gap": near.max(axis=0) - near.max(),
        "nearer_than_leader": (near - near[:, [leader]]).max(axis=0),
        "typical": np.full_like(whole, scorer.typical),
        "bias": np.ones_like(whole),
    }
    return Evidence(leader, signs, [texts[row] for row in (margins + weighted).argmax(axis=0)])


def _read(scorer: Scorer, parts: list[str]) -> tuple[list[str], Array, Array]:
    """Score the sentences, then the pieces of those that one team does not explain alone."""
    vectors = embed(parts)
    scores = scorer.scores(parts, vectors)
    mixed = [part for part, row in zip(parts, scores, strict=True) if not _is_plain(row)]
    finer = list(dict.fromkeys(piece for sentence in mixed for piece in pieces(sentence)))
    more = embed(finer)
    return parts + finer, np.vstack([vectors, more]), np.vstack([scores, scorer.scores(finer, more)])


def _is_plain(scores: Array) -> bool:
    *others, best = np.sort(scores)
    return bool(best > _CLEAR and max(others, default=0) < _RIVAL)
