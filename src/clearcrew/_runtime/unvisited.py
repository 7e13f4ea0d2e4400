"""The side effects on a run's record that the resumed run has not come back to.

What users' code asks for is keyed by its name and inputs. If those hold the time, the request looks new on resume,
and only the old span that nothing visits shows that its work has been done.
"""

from __future__ import annotations

import threading
import time
from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from clearcrew._json import Json
from clearcrew.journal import RunReader, SpanRow

_KEYED_BY_CODE = "crew", "record"
_PATIENCE_SECONDS = 5


class _Holder(NamedTuple):
    span: SpanRow
    effects: set[str]  # the names of the side effects and the questions inside it
    steps: set[str]  # and of all the users' code that began inside it


class Leftovers(NamedTuple):
    effects: Sequence[str] = ()  # their names
    calls: int = 0


class Unvisited:
    def __init__(self, record: RunReader, visited: set[int]) -> None:
        self._record, self._visited = record, visited
        self._holders: dict[str | None, deque[_Holder]] = {}  # by parent, oldest first
        self._reported: set[int] = set()
        self._progress = 0, 0.0  # how many spans had been visited, and when that was first seen
        self._lock = threading.Lock()  # steps on several threads may ask

    def may_yet_be_visited(self, ancestors: Iterable[SpanRow]) -> bool:
        """Whether a request should wait for parallel ones to come back to the spans that would get it refused.

        It does for as long as the run keeps coming back to some span.
        """
        with self._lock:
            if not any(old.effects or old.steps for old, _ in self._replaced(ancestors)):
                return False
            if self._progress[0] != len(self._visited):
                self._progress = len(self._visited), time.monotonic()
            return time.monotonic() - self._progress[1] < _PATIENCE_SECONDS

    def holder_of_effect(self, name: str, ancestors: Iterable[SpanRow]) -> tuple[SpanRow, SpanRow] | None:
        """An unvisited span that may have had this side effect, and the ancestor that seems to replace it."""
        with self._lock:
            for old, new in self._replaced(ancestors):
                if name in old.effects or (old.effects and old.span.name == new.name):
                    return old.span, new
        return None

    def holder_of_step(self, name: str, ancestors: Iterable[SpanRow]) -> tuple[SpanRow, SpanRow] | None:
        """The same for a step that may run again, but only under the idempotency key that it had."""
        with self._lock:
            return next(
                ((old.span, new) for old, new in self._replaced(ancestors) if name in old.steps), None
            )

    def _replaced(self, ancestors: Iterable[SpanRow]) -> Iterator[tuple[_Holder, SpanRow]]:
        # A resume that was refused leaves its spans on record too, so only the first attempt's are above doubt.
        is_first_resume = self._record.row.attributes.resumed_at is None
        for new in ancestors:
            if new.kind not in _KEYED_BY_CODE or (is_first_resume and new.n in self._visited):
                continue
            for old in self._holders_under(new.parent_id):
                if old.span.n >= new.n:
                    break
                if old.span.n not in self._visited:
                    yield old, new

    def _holders_under(self, parent_id: str | None) -> deque[_Holder]:
        if parent_id not in self._holders:
            children = (span for span in self._record.children[parent_id] if span.kind in _KEYED_BY_CODE)
            self._holders[parent_id] = deque(map(self._holder, children))
        holders = self._holders[parent_id]
        while holders and holders[0].span.n in self._visited:
            holders.popleft()
        return holders

    def _holder(self, top: SpanRow) -> _Holder:
        holder = _Holder(top, set(), set())
        for span in (top, *self._record.descendants(top)):
            holder.effects.update([span.name] if span.kind == "approval" else self._effects(span))
            if span.kind != "call" and self._record.attempts_of[span.n]:
                holder.steps.add(span.name)
        return holder

    def _effects(self, span: SpanRow) -> list[str]:
        if span.once and self._record.attempts_of[span.n]:
            return [span.name]
        return linked_effects(self._record, span)

    def take(self, scope: SpanRow) -> Leftovers:
        """What is unvisited beneath a span that has ended. Each span is counted only once."""
        names: set[str] = set()
        calls = 0
        spans = list(self._record.children.get(scope.span_id, ()))
        while spans:
            span = spans.pop()
            if span.n in self._reported:
                continue
            self._reported.add(span.n)
            if span.n not in self._visited:
                names.update(self._effects(span))
                calls += span.kind == "call" and span.status == "ok"
            elif span.digest and span.output is not None:
                continue  # its result was reused, and stands for all inside it
            spans += self._record.children.get(span.span_id, ())
        return Leftovers(sorted(names), calls)


def link_data(record: RunReader, span: SpanRow) -> dict[str, Json]:
    """What is on record of the linked run that a span stands for. Empty for any other span."""
    is_link = span.kind == "crew" and span.output is None
    return dict(record.data(span) or {}) if is_link else {}


def linked_effects(record: RunReader, span: SpanRow) -> list[str]:
    return list(link_data(record, span).get("effects", ()))
