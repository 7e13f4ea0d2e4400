"""A text's possible topics, and the evidence for each way of dividing one in two."""

from __future__ import annotations

import math
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from clearcrew._runtime.embedding import Vectorizer
from clearcrew.routing._scorer import Array, Scores, TeamScorer, unit_length
from clearcrew.routing._text import Stretch, is_formula, sentences, words

Features = dict[str, float]

_COURTESY = 0.5  # a score from which a sentence is a greeting or filler
_CLEAR = 0.8  # a score from which one team explains a sentence
_RIVAL = 0.1  # unless another has this much
_MIXED = 0.3  # a second team's share of a typical score from which a sentence is cut at plain spaces too
_LEANING = 0.2  # a lead below which a sentence stays with the one before it
_FULL = 8  # words, from which a segment counts in full
_STRAY = 0.25  # a cosine with the nearest example below which a request fits no team
_REQUEST = 5  # words, from which a question is more than "Any ideas?"
_ALSO = re.compile(r"\b(?:also|plus),?\s+$", re.IGNORECASE)


@dataclass(frozen=True, eq=False)
class Topic:
    """Sentences or clauses that are read together."""

    spans: tuple[Stretch, ...]
    text: str
    vector: Array
    scores: Scores

    @property
    def team(self) -> int:
        return int(self.scores.teams.argmax())

    @property
    def best(self) -> float:
        return float(self.scores.teams.max())

    @property
    def rival(self) -> float:
        return float(np.delete(self.scores.teams, self.team).max(initial=0))

    @property
    def near(self) -> float:
        return float(self.scores.near[self.team])

    @property
    def size(self) -> int:
        return len(words(self.text))


class Division(NamedTuple):
    sides: tuple[Topic, Topic]
    marked: bool  # whether punctuation or a linking word stands between the sides
    features: Features

    @property
    def teams(self) -> set[int]:
        return {side.team for side in self.sides}


class TopicReader:
    """Reads one text, and embeds no span of it twice."""

    def __init__(self, scorer: TeamScorer, vectorizer: Vectorizer, text: str) -> None:
        self._scorer, self._vectorizer = scorer, vectorizer
        self._text = text
        self._segments: dict[Stretch, Topic] = {}

    def whole(self) -> Topic:
        """The text as one topic, without its greetings and filler unless it has nothing else."""
        spans = sentences(self._text)
        self._embed_segments(spans)
        spans = [span for span in spans if not _is_courtesy(self._segment(span))] or spans
        if len(spans) == 1:
            return self._segment(spans[0])
        return self._topic(spans, self._scorer.embed(self._vectorizer, [self._join(spans)])[0])

    def divisions(self, topic: Topic, marked: int, bare: int) -> list[Division]:
        """The ways to share a topic between two teams: by its sentences, or with one of them cut in two.

        Args:
            topic: What to divide.
            marked: How many cuts to try in a sentence at punctuation or a linking word.
            bare: And how many at a plain space.
        """
        found: dict[tuple[Stretch, ...], Division] = {}
        segmentations = list(self._segmentations(topic, marked, bare))
        self._embed_segments(span for spans in segmentations for span in spans)
        for spans in segmentations:
            first, second = _group([self._segment(span) for span in spans])
            # A cut whose halves stay together divides nothing.
            halves = set(spans) - set(topic.spans)
            if not second or (halves and (halves <= set(first) or halves <= set(second))):
                continue
            sides = self._merge(first), self._merge(second)
            if sides[0].team != sides[1].team:
                found[tuple(first)] = self._division(topic, *sides)
        return list(found.values())

    def team_features(self, topic: Topic) -> Features:
        """What says that a topic belongs to its best team."""
        return {"bias": 1, "typical": self._scorer.typical, "best": topic.best, "near": topic.near}

    def has_stray_request(self, topic: Topic) -> bool:
        """Whether a question, or a sentence brought in with "also", is unlike all the examples."""
        for span in topic.spans:
            sentence = self._segment(span)
            asks = sentence.text.endswith("?") or _ALSO.search(self._text, 0, span.start)
            if asks and sentence.size >= _REQUEST and sentence.scores.near.max() < _STRAY:
                return True
        return False

    def _division(self, whole: Topic, first: Topic, second: Topic) -> Division:
        """Gather what says that these are two requests, and not two pieces of one."""
        weak, strong = sorted((first, second), key=lambda side: side.best)
        after = second.spans[0]
        before = max(span for span in first.spans if span < after)
        gap = self._text[before.end : after.start].lower()
        stop = "\n" in gap or "\r" in gap or self._text[before.end - 1] in ".?!。？！"
        cutter = self._scorer.cutter
        features = {
            "bias": 1,
            "typical": self._scorer.typical,
            # Two requests each fit a team better than they do together, and little fit the other's.
            "whole": whole.best,
            "weak": weak.best,
            "lesser": float(whole.scores.teams[[weak.team, strong.team]].min()),
            "whole_near": float(whole.scores.near.max()),
            "weak_near": weak.near,
            "strong_near": strong.near,
            "weak_near_other": float(weak.scores.near[strong.team]),
            "strong_near_other": float(strong.scores.near[weak.team]),
            # They are unlike each other, and each leaves its mark on the whole.
            "alike": float(weak.vector @ strong.vector),
            "weak_in_whole": float(weak.vector @ whole.vector),
            "strong_in_whole": float(strong.vector @ whole.vector),
            # Each could stand alone.
            "weak_size": math.log(min(weak.size, _FULL)),
            "strong_size": math.log(min(strong.size, _FULL)),
            "courtesy": max(weak.scores.courtesy, strong.scores.courtesy),
            "stop": float(stop),
            "link": float(not stop and ("," in gap or ";" in gap or "and" in gap)),
            "also": float(bool(_ALSO.search(gap))),
            "closes": 0 if stop else cutter.closes(words(before.of(self._text))[-1]),
            "opens": 0 if stop else cutter.opens(words(after.of(self._text))[0]),
        }
        return Division((first, second), stop or bool(gap.strip()), features)

    def _segmentations(self, topic: Topic, marked: int, bare: int) -> Iterator[Sequence[Stretch]]:
        yield topic.spans
        for at, span in enumerate(topic.spans):
            segment = self._segment(span)
            if segment.best > _CLEAR and segment.rival < _RIVAL:
                continue
            mixed = segment.rival > _MIXED * self._scorer.typical
            for halves in self._scorer.cutter.cuts(self._text, span, marked, bare if mixed else 0):
                yield *topic.spans[:at], *halves, *topic.spans[at + 1 :]

    def _embed_segments(self, spans: Iterable[Stretch]) -> None:
        """Together, since each batch is a request to a hosted embedder."""
        if new := [span for span in dict.fromkeys(spans) if span not in self._segments]:
            vectors = self._scorer.embed(self._vectorizer, [span.of(self._text) for span in new])
            for span, vector in zip(new, vectors, strict=True):
                self._segments[span] = self._topic([span], vector)

    def _segment(self, span: Stretch) -> Topic:
        return self._segments[span]

    def _merge(self, spans: Sequence[Stretch]) -> Topic:
        if len(spans) == 1:
            return self._segment(spans[0])
        # The segments' mean stands in for an embedding of each side, which would be slow for a long text.
        total = np.sum([segment.vector * segment.size for segment in map(self._segment, spans)], axis=0)
        return self._topic(spans, unit_length(total))

    def _topic(self, spans: Sequence[Stretch], vector: Array) -> Topic:
        text = self._join(spans)
        return Topic(tuple(spans), text, vector, self._scorer.score(text, vector))

    def _join(self, spans: Sequence[Stretch]) -> str:
        return " ".join(span.of(self._text) for span in spans)


def _is_courtesy(sentence: Topic) -> bool:
    return is_formula(sentence.text) or sentence.scores.courtesy > max(_COURTESY, sentence.best)


def _group(segments: Sequence[Topic]) -> tuple[list[Stretch], list[Stretch]]:
    """Share segments between the two teams with the strongest ones. The first group has the first segment."""
    ranked = sorted(segments, key=lambda segment: segment.best * min(segment.size, _FULL), reverse=True)
    one = ranked[0]
    other = next((segment for segment in ranked if segment.team != one.team), one)
    groups: dict[bool, list[Stretch]] = {True: [], False: []}
    sides: list[bool] = []
    for segment in segments:
        lead = float(segment.scores.teams[one.team] - segment.scores.teams[other.team])
        undecided = sides and abs(lead) < _LEANING and segment not in (one, other)
        sides.append(sides[-1] if undecided else lead >= 0)
        groups[sides[-1]] += segment.spans
    return groups[sides[0]], groups[not sides[0]]
