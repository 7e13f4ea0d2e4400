"""From a text to its teams: divide it while it seems to hold two requests, and say how far to trust that."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import NamedTuple

from clearcrew._runtime.embedding import Vectorizer
from clearcrew.routing._scorer import TeamScorer
from clearcrew.routing._text import share_out
from clearcrew.routing._topics import Division, Features, Topic, TopicReader

# Each cut costs two embeddings, so more are tried only while no division is clear: (marked, bare) a sentence.
CUTS = [(0, 0), (3, 0), (3, 1), (3, 3)]
_CLEAR = 0.85  # the chance of a division from which no other cuts are tried
_DOUBT = 0.16  # the most chance of a wrong team, or of a wrong count of topics, on which to act
_FEW = 10  # examples a team at which half that is allowed, as the chances themselves are then rough
_SURE_OF_PLACE = 0.8  # the least chance that each topic ends where it seems to, on which to give parts
_CONTESTED = 0.35  # a share of a typical score from which a team that was left out may have a hidden topic
_NEAR = 0.3  # a cosine below which a text has nothing to do with an example

# Logistic weights of each feature. They know nothing of any subject, so one set serves all.
# `benchmarks/routing.py --calibrate banking intents assistant` prints them.
TEAM_WEIGHTS = {
    "bias": 1.1,
    "typical": -8.46,
    "best": 8.37,
    "near": 3.39,
}
DIVISION_WEIGHTS = {
    "bias": -5.76,
    "typical": -5.35,
    "whole": -2.48,
    "weak": 5.55,
    "lesser": 2.21,
    "whole_near": -7.81,
    "weak_near": 5.78,
    "strong_near": 7.29,
    "weak_near_other": -3.08,
    "strong_near_other": -1.83,
    "alike": -8.59,
    "weak_in_whole": 4.25,
    "strong_in_whole": 3.93,
    "weak_size": 0.87,
    "strong_size": 1.36,
    "courtesy": -4.62,
    "stop": 1.07,
    "link": 2.8,
    "also": 1.33,
    "closes": 0.44,
    "opens": 0.61,
}


class TeamChoice(NamedTuple):
    team: int
    chance: float
    words: str  # the topic that speaks most for it


class TeamSet(NamedTuple):
    choices: list[TeamChoice]  # in the order of the teams
    doubt: str  # the cause for doubt, if any
    parts: dict[int, str]  # each team's share of the text, if it can be divided reliably


class _Topics(NamedTuple):
    topics: list[Topic]
    chance: float  # that there are no more teams among them, and no fewer
    clean: bool  # whether it is plain where each ends


def choose_teams(scorer: TeamScorer, vectorizer: Vectorizer, text: str) -> TeamSet:
    reader = TopicReader(scorer, vectorizer, text)
    whole = reader.whole()
    topics, counted, clean = _divide(reader, whole, set())

    # For each team, the topic that speaks most for it: the last in this order.
    ranked = sorted(topics, key=lambda topic: (topic.team, _team_chance(reader, topic)))
    leading = {topic.team: topic for topic in ranked}
    choices = [TeamChoice(team, _team_chance(reader, topic), topic.text) for team, topic in leading.items()]

    contested = any(
        score > _CONTESTED * scorer.typical and team not in leading
        for topic in topics
        for team, score in enumerate(topic.scores.teams)
    )
    allowed = _DOUBT * scorer.team_size / (scorer.team_size + _FEW)
    doubt = ""
    if any(topic.near < _NEAR for topic in leading.values()):
        doubt = "too unlike the examples"
    elif contested or min(counted, *(choice.chance for choice in choices)) < 1 - allowed:
        doubt = "a close call"
    elif reader.has_stray_request(whole):
        doubt = "one request is unlike the examples"

    owners = {span: topic.team for topic in topics for span in topic.spans}
    return TeamSet(choices, doubt, share_out(text, owners) if clean and len(choices) > 1 else {})


def _divide(reader: TopicReader, topic: Topic, known: set[int]) -> _Topics:
    """The topics within `topic`. The `known` teams are chosen already, for other words of the text."""
    for marked, bare in CUTS:
        divisions = reader.divisions(topic, marked, bare)
        chances = _division_chances(divisions)
        if sum(chances) >= _CLEAR:
            break
    division = divisions[chances.index(max(chances))] if divisions else None
    if not division or not _is_worth_it(reader, division, sum(chances)):
        missed = sum(
            chance
            for other, chance in zip(divisions, chances, strict=True)
            if not other.teams <= known | {topic.team}
        )
        return _Topics([topic], 1 - missed, 1 - sum(chances) >= _SURE_OF_PLACE)

    first, second = (_divide(reader, side, known | division.teams) for side in division.sides)
    clean = division.marked and max(chances) >= _SURE_OF_PLACE * sum(chances)
    return _Topics(
        first.topics + second.topics,
        first.chance * second.chance * (1 if division.teams <= known else sum(chances)),
        clean and first.clean and second.clean,
    )


def _is_worth_it(reader: TopicReader, division: Division, chance: float) -> bool:
    """A division gains nothing if a side then goes to the wrong team, as filler that fits none would."""
    fit = min(_team_chance(reader, side) for side in division.sides)
    return chance * fit > 1 - chance


def _team_chance(reader: TopicReader, topic: Topic) -> float:
    odds = _odds(TEAM_WEIGHTS, reader.team_features(topic))
    return odds / (1 + odds)


def _division_chances(divisions: Sequence[Division]) -> list[float]:
    """Divisions compete with one another, and with leaving the topic whole, whose odds are 1."""
    odds = [_odds(DIVISION_WEIGHTS, division.features) for division in divisions]
    total = 1 + sum(odds)
    return [each / total for each in odds]


def _odds(weights: Features, features: Features) -> float:
    return math.exp(sum(weight * features[name] for name, weight in weights.items()))
