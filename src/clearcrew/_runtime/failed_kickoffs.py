"""A kickoff that failed in one step and is made again in another, as in a flow's loop.

Within one step, `retries` reuses the first try's results. Across steps, two kickoffs of one name and inputs may
well be two jobs, so a person decides about a side effect.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping
from typing import NamedTuple

from clearcrew._own_names import IDENTITY_FIELD, OwnName
from clearcrew.journal import RunReader, SpanRow

BATCH_FAILED = "another item of its batch failed"
"""The reason on the span of an item of `kickoff_for_each` that had finished."""


class _Kickoff(NamedTuple):
    span: SpanRow
    steps: dict[str, SpanRow]  # equal side effects inside it, by span id

    def steps_without(self, status: str | None) -> list[SpanRow]:
        return [step for step in self.steps.values() if step.status != status]


class FailedKickoffs:
    """The side effects inside a run's nested kickoffs. A `request` is from `request_of`."""

    def __init__(self, record: RunReader | None = None) -> None:
        self._kickoffs: dict[tuple[str, ...], dict[str, _Kickoff]] = {}  # by job and step, then by span id
        if record:
            self._add_recorded(record)

    def _add_recorded(self, record: RunReader) -> None:
        """A resumed run does not go into a finished step."""
        failed = {_job(span) for span in _kickoffs_among(record.spans) if _has_failed(span)}
        for step in record.spans if failed else ():
            if step.digest and step.kind in ("tool", "code", "callback"):
                request = request_of(step.name, step.digest, record.identity_of(step))
                self.add(step, request, (span for span in record.ancestors(step) if _job(span) in failed))

    def add(self, step: SpanRow, request: str, ancestors: Iterable[SpanRow]) -> None:
        for span in _kickoffs_among(ancestors):
            kickoffs = self._kickoffs.setdefault(_key(span, step, request), {})
            steps = kickoffs[span.span_id].steps if span.span_id in kickoffs else {}
            steps.setdefault(step.span_id, step)
            kickoffs[span.span_id] = _Kickoff(span, steps)

    def first_try(
        self, step: SpanRow, request: str, ancestors: Iterable[SpanRow], *, is_once: bool
    ) -> SpanRow | None:
        """The step that an added one does over, if the kickoffs of its job just before its own have failed."""
        # A tool's error counts as no effect, but a call that had an idempotency key must use it again.
        ignored = "failed" if step.kind == "tool" and is_once else None
        first = None
        for span in _kickoffs_among(ancestors):
            kickoffs = self._kickoffs[_key(span, step, request)]
            place = sum(each.n < step.n for each in kickoffs[span.span_id].steps_without(ignored))
            earlier = (each for each in reversed(kickoffs.values()) if each.span.n < span.n)
            for kickoff in earlier:
                if not _has_failed(kickoff.span) or (not first and kickoff.span.parent_id == span.parent_id):
                    break
                first = next(iter(kickoff.steps_without(ignored)[place:]), first)
        return first


def request_of(name: str, text_digest: str, identity: Mapping[str, str] | None) -> str:
    """What a step asks for. A server's tool is known by its own name, since a clash changes its step's."""
    if identity and IDENTITY_FIELD in identity:
        return f"{OwnName.read(identity[IDENTITY_FIELD]).tool} {identity['arguments']}"
    return f"{name} {text_digest}"


def _has_failed(kickoff: SpanRow) -> bool:
    return kickoff.status == "failed" or kickoff.reason == BATCH_FAILED


def _kickoffs_among(spans: Iterable[SpanRow]) -> Iterator[SpanRow]:
    return (span for span in spans if _job(span).startswith("crew:"))


def _job(span: SpanRow) -> str:
    """A kickoff's key stands for its name and inputs, and ends in its number."""
    return span.path.rpartition("/")[2].rpartition(".")[0] if span.kind == "crew" else ""


def _key(kickoff: SpanRow, step: SpanRow, request: str) -> tuple[str, ...]:
    return _job(kickoff), step.kind, request
