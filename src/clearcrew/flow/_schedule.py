"""Which calls follow which. It depends only on the order in which calls end, so a resumed run repeats it."""

from __future__ import annotations

from collections import Counter, defaultdict
from dataclasses import dataclass, field
from itertools import takewhile
from typing import Any

from clearcrew.flow._wiring import Method, label_of


@dataclass(eq=False, slots=True)
class Call:
    method: Method
    number: int
    lineage: dict[str, int]  # the calls that led to this one, and itself, with finished laps left out
    upstream: list[str] = field(default_factory=list)
    cause: Call | None = None
    held: list[Call] = field(default_factory=list)  # they wait for this router to decide
    value: Any = None
    is_lost: bool = False  # its value could not be recorded, and the run has been resumed

    @property
    def key(self) -> str:
        return f"task:{self.method.name}" + (f"#{self.number}" if self.number > 1 else "")


class Schedule:
    def __init__(self, methods: list[Method]) -> None:
        self._methods = methods
        self._counts: Counter[str] = Counter()
        self._heard: defaultdict[str, dict[str, Call]] = defaultdict(dict)
        self._fired: dict[str, dict[str, int]] = {}
        self._queued: list[tuple[set[Call], list[Call]]] = []  # what is awaited, and what starts then

    def first(self) -> list[Call]:
        starts = [method for method in self._methods if method.starts]
        return [self._call(method, []) for method in [m for m in starts if not m.condition] or starts]

    def after(self, ended: Call) -> list[Call]:
        """Routers go first, one at a time. Then the listeners go at once, and after them a label's."""
        others = [method for method in self._methods if method is not ended.method]
        due = ended.held + self._hearing(others, ended.method.name, ended)
        label = label_of(ended.value) if ended.method.routes else None
        chosen = self._hearing(self._methods, label, ended) if label else []
        if routers := [call for call in due + chosen if call.method.routes]:
            routers[0].held = [call for call in due + chosen if call is not routers[0]]
            due = routers[:1]
        elif due and chosen:
            self._queued.append(({ended}, chosen))
        else:
            due += chosen
        return self._with_released(ended, due)

    def _with_released(self, ended: Call, due: list[Call]) -> list[Call]:
        """Queued calls wait for whole branches, so what follows a call takes its place."""
        for awaited, queued in reversed(self._queued):
            if ended in awaited:
                awaited.remove(ended)
                awaited.update(due)
                due = due if awaited else queued
        self._queued = [entry for entry in self._queued if entry[0]]
        return due

    def _hearing(self, methods: list[Method], event: str, source: Call) -> list[Call]:
        return [call for method in methods if (call := self._hear(method, event, source))]

    def _hear(self, method: Method, event: str, source: Call) -> Call | None:
        if not method.condition or event not in method.hears:
            return None
        heard = self._heard[method.name]
        heard.pop(event, None)
        heard[event] = source
        if not method.condition.holds(heard.keys()):
            return None
        sources = list(self._heard.pop(method.name).values())
        fires_once = method.condition.needs == "or" and len(method.hears) > 1 and not method.routes
        is_label = event != source.method.name
        if fires_once and not is_label and not self._is_new_lap(method, source):
            return None
        call = self._call(method, sources)
        self._fired[method.name] = call.lineage | {method.name: call.number - 1}
        return call

    def _is_new_lap(self, method: Method, source: Call) -> bool:
        """An or_ fires again only when a loop has come round: through it, or through what led to it."""
        last = self._fired.get(method.name)
        return last is None or any(source.lineage.get(name, 0) > number for name, number in last.items())

    def _call(self, method: Method, sources: list[Call]) -> Call:
        self._counts[method.name] += 1
        number = self._counts[method.name]
        before: Counter[str] = Counter()
        for source in sources:
            before |= Counter(source.lineage)
        # Left in, the last lap's calls would make each branch of this one look like a lap of its own.
        lineage = dict(takewhile(lambda entry: entry[0] != method.name, before.items()))
        lineage[method.name] = number
        upstream = list(dict.fromkeys(source.method.name for source in sources))
        return Call(method, number, lineage, upstream, sources[-1] if sources else None)
