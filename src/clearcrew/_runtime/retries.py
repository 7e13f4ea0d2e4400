"""A job that is tried again starts from nothing, so it would repeat the side effects of the try that failed."""

from __future__ import annotations

from collections import defaultdict, deque
from collections.abc import Hashable, Iterable, Sequence
from typing import NamedTuple

from clearcrew._json import Json
from clearcrew._types import StepResult

Effect = tuple[Sequence[str], StepResult]  # a digest of each form of what a step asked, and its result


class FailedTry(NamedTuple):
    turn: str | None  # of the agent that asked for it
    effects: list[Effect]


class Try:
    """One try at a delegation, a kickoff or a tool call, with the side effects inside it."""

    __slots__ = ("_earlier", "_numbers", "done", "job")

    def __init__(self, job: Hashable, earlier: Iterable[Effect]) -> None:
        self.job = job  # of texts alone, so that it reads the same in every process
        self.done: list[Effect] = []
        self._earlier: dict[int, Effect] = {}  # those that no step of this try has taken
        self._numbers: defaultdict[str, deque[int]] = defaultdict(deque)  # by form
        self.follow(earlier)

    def follow(self, earlier: Iterable[Effect]) -> None:
        """Take over the side effects of an earlier try, unless this one follows another already."""
        if not self._numbers:
            self._earlier = dict(enumerate(earlier))
            for number, (asked, _) in self._earlier.items():
                for form in asked:
                    self._numbers[form].append(number)

    def take(self, asked: Sequence[str]) -> StepResult | None:
        """The result of an equal step in an earlier try. Each stands for one step of this try."""
        for form in asked:
            numbers = self._numbers.get(form)
            while numbers:
                if effect := self._earlier.pop(numbers.popleft(), None):
                    return effect[1]
        return None

    def add_recorded(self, effects: Iterable[Json]) -> None:
        """Count the side effects that the record has inside a step, as if this try had met each."""
        for asked, result in effects:
            self.take(asked)
            self.done.append((asked, StepResult(*result)))

    def untaken(self) -> list[Effect]:
        return list(self._earlier.values())

    def effects(self) -> list[Effect]:
        """Those of this try and of all before it."""
        return [*self.done, *self.untaken()]
