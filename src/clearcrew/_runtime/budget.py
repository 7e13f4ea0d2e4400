"""Limits, and the meters that hold a run to them."""

from __future__ import annotations

import asyncio
import concurrent.futures
import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from clearcrew._findings import Fault
from clearcrew._types import Tokens, UsageMetrics
from clearcrew.errors import SetupError
from clearcrew.models._model import Model

_USUAL_CAP = 8192  # output tokens: nearly every model accepts it, and many refuse a cap above their own


@dataclass(frozen=True, slots=True, kw_only=True)
class Budget:
    """Limits on a run or a task. None is no limit.

    Calls, tokens, dollars and seconds count over the whole of it. Depth, delegations and the manager's
    rounds count per kickoff, and per batch.
    """

    calls: int | None = None
    tokens: int | None = None
    usd: float | None = None
    seconds: float | None = None
    depth: int | None = 6
    delegations: int | None = 20
    rounds: int | None = 15

    def __post_init__(self) -> None:
        for name in self.__dataclass_fields__:
            value = getattr(self, name)
            if value is not None and not (type(value) in (int, float) and value >= 0):
                raise SetupError(f"Budget({name}=) takes a number from 0 up, or None, not {value!r}.")

    @property
    def _caps_output(self) -> bool:
        return self.tokens is not None or self.usd is not None


class Limit(Fault):
    """A limit was reached. Unlike other faults it cannot be absorbed: it ends the run."""


@dataclass(slots=True)
class Tally:
    """What counts per kickoff and per batch."""

    budget: Budget
    delegations: Counter[tuple[str, str]] = field(default_factory=Counter)  # by who asked whom


@dataclass(slots=True)
class Meter:
    """What was spent under one budget, and what calls in flight may yet spend."""

    budget: Budget
    of: str
    usage: UsageMetrics = field(default_factory=UsageMetrics)
    calls: int = 0
    tokens: int = 0
    usd: float = 0.0
    in_flight: int = 0
    held_tokens: int = 0
    held_usd: float = 0.0
    waiting: list[concurrent.futures.Future[None]] = field(default_factory=list)

    def spend(self, tokens: Tokens | None, usd: float | None, *, ok: bool, reported: bool = True) -> None:
        self.usage.successful_requests += ok
        self.usd += usd or 0.0
        if tokens:
            self.tokens += tokens.input + tokens.output
            if reported:
                self.usage._add(tokens)

    def room(self, model: Model, input_tokens: int) -> float:
        """How many output tokens one more call could have."""
        room = math.inf
        if self.budget.tokens is not None:
            room = self.budget.tokens - self.tokens - self.held_tokens - input_tokens
        if self.budget.usd is not None:
            to_read = price_of(model, Tokens(input_tokens, 0))
            each = (price_of(model, Tokens(input_tokens, 1000)) - to_read) / 1000
            left = self.budget.usd - self.usd - self.held_usd - to_read
            room = min(room, left / each if each else math.inf if left >= 0 else 0)
        return room

    def spent(self, detail: str) -> Limit:
        """For whichever of tokens and dollars is nearer its end."""
        tokens, usd = self.budget.tokens, self.budget.usd
        if usd is None or (tokens is not None and self.tokens * usd >= self.usd * tokens):
            return self.reached("tokens", f", with {self.tokens:,} spent{detail}")
        return self.reached("usd", f", with ${self.usd:.4f} spent{detail}")

    def reached(self, limit: str, detail: str = "") -> Limit:
        message = f"{self.of} reached its budget of {limit}={getattr(self.budget, limit):,}{detail}"
        return Limit(
            "budget", message, f"Raise Budget({limit}=) and resume, or see `clearcrew show` for why."
        )


def price_of(model: Model, tokens: Tokens) -> float:
    usd = model.price(tokens)
    if usd is None:
        raise SetupError(
            f"A budget in dollars cannot hold, because {model.name!r} has no known price. "
            "Give one with LLM(price=(input, output)), in dollars per million tokens, or limit tokens."
        )
    return usd


class Hold(NamedTuple):
    """One attempt's claim on the budgets above it."""

    meters: Sequence[Meter]
    max_tokens: int | None
    tokens: int = 0
    usd: float = 0.0
    squeezed_by: Meter | None = None  # the budget that left less room than the call wanted

    def release(self) -> None:
        for meter in self.meters:
            meter.in_flight -= 1
            meter.held_tokens -= self.tokens
            meter.held_usd -= self.usd
            while meter.waiting:
                if (waiter := meter.waiting.pop(0)).set_running_or_notify_cancel():
                    waiter.set_result(None)


async def reserve(meters: Sequence[Meter], model: Model, input_tokens: int) -> Hold:
    """Claim a call and the most that it can cost, before it is made: parallel calls would overshoot."""
    hold = Hold(meters, model.max_tokens)
    if capping := [meter for meter in meters if meter.budget._caps_output]:
        cap, squeezed_by = await _output_cap(capping, model, input_tokens)
        hold = Hold(
            meters, cap, input_tokens + cap, model.price(Tokens(input_tokens, cap)) or 0.0, squeezed_by
        )
    for meter in meters:
        if meter.budget.calls is not None and meter.calls >= meter.budget.calls:
            raise meter.reached("calls")
    for meter in meters:
        meter.calls += 1
        meter.in_flight += 1
        meter.held_tokens += hold.tokens
        meter.held_usd += hold.usd
    return hold


async def _output_cap(meters: Sequence[Meter], model: Model, input_tokens: int) -> tuple[int, Meter | None]:
    wanted = model.max_tokens or _USUAL_CAP
    while True:
        room, tightest = min(((m.room(model, input_tokens), m) for m in meters), key=lambda pair: pair[0])
        if room >= wanted:
            return wanted, None
        if not tightest.in_flight:
            break
        # Calls in flight seldom use all that they hold, so waiting beats cutting this reply short.
        waiter: concurrent.futures.Future[None] = concurrent.futures.Future()
        tightest.waiting.append(waiter)
        await asyncio.wrap_future(waiter)
    if room >= 1:
        return int(room), tightest
    raise tightest.spent(f": the next call would read about {input_tokens:,} tokens")
