"""Sums of calls, tokens, dollars and time. A figure that is unknown is None, never 0."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass
from typing import TypeVar

from clearcrew.journal import AttemptRow, RunReader, SpanRow

N = TypeVar("N", int, float)


def add_known(a: N | None, b: N | None) -> N | None:
    """The sum of those that are known, or None if neither is."""
    if a is None:
        return b
    if b is None:
        return a
    return a + b


@dataclass(slots=True)
class UsageSum:
    """The usage of some attempts at model calls."""

    calls: int = 0
    input_tokens: int | None = None
    output_tokens: int | None = None
    cached_tokens: int | None = None
    reasoning_tokens: int | None = None
    usd: float | None = None
    ms: float | None = None
    unknown_usage: int = 0  # the calls that the sums of tokens leave out
    unknown_price: int = 0  # the calls that the sum of dollars leaves out

    @property
    def tokens(self) -> int:
        """The input and output tokens that are known."""
        return (self.input_tokens or 0) + (self.output_tokens or 0)

    def add(self, attempt: AttemptRow) -> None:
        self.calls += 1
        self.input_tokens = add_known(self.input_tokens, attempt.input_tokens)
        self.output_tokens = add_known(self.output_tokens, attempt.output_tokens)
        self.cached_tokens = add_known(self.cached_tokens, attempt.cached_tokens)
        self.reasoning_tokens = add_known(self.reasoning_tokens, attempt.reasoning_tokens)
        self.usd = add_known(self.usd, attempt.usd)
        self.ms = add_known(self.ms, attempt.ms)
        self.unknown_usage += attempt.input_tokens is None
        self.unknown_price += attempt.usd is None

    def add_run(self, record: RunReader) -> None:
        for call in record.calls:
            for attempt in record.attempts_of[call.n]:
                self.add(attempt)


def sum_usage(record: RunReader, spans: Iterable[SpanRow]) -> UsageSum:
    """The usage of the model calls among `spans`."""
    usage = UsageSum()
    for span in spans:
        if span.kind == "call":
            for attempt in record.attempts_of[span.n]:
                usage.add(attempt)
    return usage
