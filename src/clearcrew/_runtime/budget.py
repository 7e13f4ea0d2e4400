"""Budgets, the trackers that hold a run to them, and the run's clock."""

from __future__ import annotations

import asyncio
import concurrent.futures
import math
import time
from collections import Counter
from collections.abc import AsyncIterator, Iterator, Sequence
from contextlib import asynccontextmanager, contextmanager
from dataclasses import dataclass, field
from typing import NamedTuple

from clearcrew._findings import Fault
from clearcrew._runtime.output_cap import SAFE_CAP, OutputCap
from clearcrew._types import Tokens, UsageMetrics
from clearcrew.errors import SetupError
from clearcrew.journal import AttemptRow
from clearcrew.models._model import Model


@dataclass(frozen=True, slots=True, kw_only=True)
class Budget:
    """Limits on a run or a task. None is no limit.

    Calls, tokens, dollars and seconds count over the whole run or task. Depth, delegations and rounds count
    per kickoff, and per batch.

    Attributes:
        calls: Attempts to call a model, including retries, but not those that a rate limit refused.
        tokens: Input and output tokens together.
        usd: Dollars. Every model then needs a known price.
        seconds: Running time, without the time spent waiting for a person.
        depth: How long a chain of delegations may be.
        delegations: Delegations in all.
        rounds: Decisions by the manager.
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


class LimitExceeded(Fault):
    """A limit was reached. Unlike other faults, this one cannot be absorbed: it ends the run."""


@dataclass(slots=True)
class DelegationCounter:
    """The delegations of one kickoff or batch, and the budget that limits them."""

    budget: Budget
    delegations: Counter[tuple[str, str]] = field(default_factory=Counter)  # by who asked whom


@dataclass(slots=True)
class UsageTracker:
    """What was spent under one budget, and what calls in flight may yet spend."""

    budget: Budget
    subject: str  # what the budget limits, for messages
    usage: UsageMetrics = field(default_factory=UsageMetrics)
    calls: int = 0
    tokens: int = 0
    usd: float = 0.0
    in_flight: int = 0
    asking: int = 0  # calls that are about to claim tokens
    reserved_tokens: int = 0
    reserved_usd: float = 0.0
    waiting: list[concurrent.futures.Future[None]] = field(default_factory=list)

    def spend(self, tokens: Tokens | None, usd: float | None, *, ok: bool, reported: bool = True) -> None:
        self.usage.successful_requests += ok
        self.usd += usd or 0.0
        if tokens:
            self.tokens += tokens.input + tokens.output
            if reported:
                self.usage._add(tokens)

    def charge(self, attempts: Sequence[AttemptRow]) -> None:
        """Count attempts that are on record."""
        for a in attempts:
            self.calls += a.status != "rate-limit"
            tokens = Tokens(
                a.input_tokens or 0,
                a.output_tokens or 0,
                a.cached_tokens or 0,
                reasoning=a.reasoning_tokens or 0,
            )
            self.spend(tokens, a.usd, ok=a.status == "ok")

    def room(self, model: Model, input_tokens: int) -> float:
        """How many output tokens one more call could have."""
        return self._room(model, input_tokens, self.reserved_tokens, self.reserved_usd)

    def share(self, model: Model, input_tokens: int) -> float:
        """How many each call could have, if those in flight and those that are asking had the same."""
        calls = self.in_flight + self.asking
        return self._room(model, input_tokens * calls, 0, 0.0) / calls

    def _room(self, model: Model, input_tokens: int, reserved_tokens: int, reserved_usd: float) -> float:
        room = math.inf
        if self.budget.tokens is not None:
            room = self.budget.tokens - self.tokens - reserved_tokens - input_tokens
        if self.budget.usd is not None:
            to_read = _known_price(model, Tokens(input_tokens, 0))
            each = (_known_price(model, Tokens(input_tokens, 1000)) - to_read) / 1000
            left = self.budget.usd - self.usd - reserved_usd - to_read
            if each:
                room = min(room, left / each)
            elif left < 0:
                room = min(room, 0)
        return room

    def exhausted(self, detail: str) -> LimitExceeded:
        """The error for whichever of tokens and dollars is nearer its limit."""
        tokens, usd = self.budget.tokens, self.budget.usd
        if usd is None or (tokens is not None and self.tokens * usd >= self.usd * tokens):
            return self.exceeded("tokens", f", with {self.tokens:,} spent{detail}")
        return self.exceeded("usd", f", with ${self.usd:.4f} spent{detail}")

    def exceeded(self, limit: str, detail: str = "") -> LimitExceeded:
        message = f"{self.subject} reached its budget of {limit}={getattr(self.budget, limit):,}{detail}"
        return LimitExceeded(
            "budget", message, f"Raise Budget({limit}=) and resume, or see `clearcrew show` for why."
        )


def required_price(model: Model, tokens: Tokens) -> float:
    """The price, for a check before a run. Raises SetupError if the model cannot give one."""
    try:
        return _known_price(model, tokens)
    except Fault as fault:
        raise SetupError(f"A budget in dollars cannot hold: {fault}. {fault.fix}") from fault.__cause__


def _known_price(model: Model, tokens: Tokens) -> float:
    usd = model._price_for_budget(tokens)
    if usd is None:
        raise SetupError(
            f"A budget in dollars cannot hold, because {model.name!r} has no known price. "
            "Give one with LLM(price=(input, output)), in dollars per million tokens, or with the `price` "
            "method of a Model of your own. Or limit tokens."
        )
    return usd


class BudgetReservation(NamedTuple):
    """One attempt's claim on the budgets above it."""

    trackers: Sequence[UsageTracker]
    max_tokens: int | None  # the cap to send
    tokens: int = 0
    usd: float = 0.0
    limited_by: UsageTracker | None = None  # the budget that left less room than the call wanted
    could_be_more: bool = False  # the cap is only the call's share of that room

    def release(self, *, counts: bool) -> None:
        for tracker in self.trackers:
            tracker.calls -= not counts
            tracker.in_flight -= 1
            tracker.reserved_tokens -= self.tokens
            tracker.reserved_usd -= self.usd
            while tracker.waiting:
                if (waiter := tracker.waiting.pop(0)).set_running_or_notify_cancel():
                    waiter.set_result(None)


async def reserve_budget(
    trackers: Sequence[UsageTracker], model: Model, input_tokens: int, cap: OutputCap
) -> BudgetReservation:
    """Claim a call and the most that it can cost, before it is made: parallel calls would overshoot."""
    reservation = BudgetReservation(trackers, model.max_tokens)
    if capping := [tracker for tracker in trackers if tracker.budget._caps_output]:
        output, limited_by, could_be_more = await _claim_output(capping, model, input_tokens, cap)
        usd = model._price_for_budget(Tokens(input_tokens, output)) or 0.0
        max_tokens = output if limited_by else model.max_tokens
        reservation = BudgetReservation(
            trackers, max_tokens, input_tokens + output, usd, limited_by, could_be_more
        )
    for tracker in trackers:
        if tracker.budget.calls is not None and tracker.calls >= tracker.budget.calls:
            raise tracker.exceeded("calls")
    for tracker in trackers:
        tracker.calls += 1
        tracker.in_flight += 1
        tracker.reserved_tokens += reservation.tokens
        tracker.reserved_usd += reservation.usd
    return reservation


async def _claim_output(
    trackers: Sequence[UsageTracker], model: Model, input_tokens: int, cap: OutputCap
) -> tuple[int, UsageTracker | None, bool]:
    """The output tokens to reserve, the budget that holds them down, and whether it could give more later."""
    wanted = model.max_tokens or cap.largest
    enough = wanted if model.max_tokens or cap.needs_all else min(wanted, SAFE_CAP)
    for tracker in trackers:
        tracker.asking += 1
    try:
        if enough < wanted:
            await asyncio.sleep(0)  # so that calls which start together all count in the shares
        room, tightest = await _wait_for_room(trackers, model, input_tokens, enough)
        share = min(tracker.share(model, input_tokens) for tracker in trackers)
    finally:
        for tracker in trackers:
            tracker.asking -= 1
    output = min(room, max(share, enough))
    if output >= wanted:
        return wanted, None, False
    output = min(output, cap.highest_sent or output)
    if output < 1:
        raise tightest.exhausted(f": the next call would read about {input_tokens:,} tokens")
    is_shared = output < room or bool(tightest.in_flight)
    return int(output), tightest, is_shared and not cap.needs_all


async def _wait_for_room(
    trackers: Sequence[UsageTracker], model: Model, input_tokens: int, enough: int
) -> tuple[float, UsageTracker]:
    """Calls in flight seldom use all that they hold, so waiting for them beats cutting a reply short."""
    while True:
        room, tightest = min(((m.room(model, input_tokens), m) for m in trackers), key=lambda pair: pair[0])
        if room >= enough or not tightest.in_flight:
            return room, tightest
        waiter: concurrent.futures.Future[None] = concurrent.futures.Future()
        tightest.waiting.append(waiter)
        await asyncio.wrap_future(waiter)


class Clock:
    """A run's own time, which stands still while the run waits for a person."""

    def __init__(self, seconds: float = 0.0) -> None:
        self._banked = seconds
        self._since = time.monotonic()
        self._stops = 0
        self._alarms: dict[asyncio.Timeout, float] = {}

    @property
    def seconds(self) -> float:
        return self._banked + (0 if self._stops else time.monotonic() - self._since)

    @asynccontextmanager
    async def alarm(self, at: float) -> AsyncIterator[asyncio.Timeout]:
        async with asyncio.timeout(None if self._stops else at - self.seconds) as timeout:
            self._alarms[timeout] = at
            try:
                yield timeout
            finally:
                del self._alarms[timeout]

    @contextmanager
    def stopped(self) -> Iterator[None]:
        self._shift(+1)
        try:
            yield
        finally:
            self._shift(-1)

    def _shift(self, stops: int) -> None:
        self._banked, self._since = self.seconds, time.monotonic()
        self._stops += stops
        now = asyncio.get_running_loop().time()
        for timeout, at in self._alarms.items():
            if not timeout.expired():
                timeout.reschedule(None if self._stops else now + at - self._banked)
