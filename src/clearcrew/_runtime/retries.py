"""A job that is tried again starts from nothing, so it would repeat the side effects of the try that failed."""

from __future__ import annotations

from collections import defaultdict, deque
from collections.abc import Hashable, Iterable
from typing import NamedTuple

from clearcrew._json import Json
from clearcrew._types import StepResult

Effect = tuple[str, StepResult]  # the digest of what a step asked, and its result


class FailedTry(NamedTuple):
    turn: str | None  # of the agent that asked for it
    effects: list[Effect]


class Try:
    """One try at a delegation, a kickoff or a tool call, with the side effects inside it."""

    __slots__ = ("_earlier", "done", "job")

    def __init__(self, job: Hashable, earlier: Iterable[Effect]) -> None:
        self.job = job  # of texts alone, so that it reads the same in every process
        self.done: list[Effect] = []
        self._earlier: defaultdict[str, deque[StepResult]] = defaultdict(deque)
        for asked, result in earlier:
            self._earlier[asked].append(result)

    def take(self, asked: str) -> StepResult | None:
        """The result of an equal step in an earlier try. Each stands for one step of this try."""
        results = self._earlier.get(asked)
        return results.popleft() if results else None

    def add_recorded(self, effects: Iterable[Json]) -> None:
        """Count the side effects that the record has inside a step, as if this try had met each."""
        for asked, result in effects:
            self.take(asked)
            self.done.append((asked, StepResult(*result)))

    def effects(self) -> list[Effect]:
        """Those of this try and of all before it."""
        return self.done + [(asked, result) for asked, results in self._earlier.items() for result in results]
