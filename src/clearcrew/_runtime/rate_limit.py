"""Limits on a model: calls at once in this process, and requests and tokens a minute.

The limits a minute hold over the process, or over every machine that shares a PostgreSQL journal.
"""

from __future__ import annotations

import asyncio
import contextlib
import heapq
import itertools
import os
import threading
import time
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cache
from typing import NamedTuple

from clearcrew._runtime.scope import Scope
from clearcrew._text import digest
from clearcrew._threads import in_background, in_thread
from clearcrew.errors import JournalError
from clearcrew.journal import SharedRateLimit, is_shared
from clearcrew.models._model import Model

WINDOW = 60.0
_LAG = 3.0  # a provider counts a request when it arrives: by its reply, and surely within this time
_USUAL_REPLY = 1000  # tokens reserved for a reply that has no max_tokens, until it has come


class _Waiter(NamedTuple):
    rank: int
    arrival: int
    limit: int
    admitted: asyncio.Future[None]


class ConcurrencyLimiter:
    """A semaphore that every run and event loop in the process shares. Each caller brings its own limit."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._active = 0
        self._waiters: list[_Waiter] = []
        self._arrivals = itertools.count()

    def try_acquire(self, limit: int) -> bool:
        with self._lock:
            if self._waiters or self._active >= limit:
                return False
            self._active += 1
            return True

    async def acquire(self, limit: int, rank: int) -> None:
        """The lowest `rank` goes first. Ranking by a run's age finishes runs, instead of keeping all half done."""
        admitted: asyncio.Future[None] = asyncio.get_running_loop().create_future()
        with self._lock:
            heapq.heappush(self._waiters, _Waiter(rank, next(self._arrivals), limit, admitted))
        self._admit()
        try:
            await admitted
        except asyncio.CancelledError:
            if not admitted.cancelled():  # it was let in just then
                self.release()
            raise

    def release(self) -> None:
        with self._lock:
            self._active -= 1
        self._admit()

    def _admit(self) -> None:
        while self._waiters:
            with self._lock:
                if not self._waiters or self._active >= self._waiters[0].limit:
                    return
                admitted = heapq.heappop(self._waiters).admitted
                if admitted.cancelled():
                    continue
                self._active += 1
            if admitted.get_loop() is asyncio.get_running_loop():
                self._wake(admitted)
            else:
                admitted.get_loop().call_soon_threadsafe(self._wake, admitted)

    def _wake(self, admitted: asyncio.Future[None]) -> None:
        if admitted.cancelled():
            self.release()
        else:
            admitted.set_result(None)


_limiters: dict[tuple[str | None, str], ConcurrencyLimiter] = {}


def limiter_for(model: Model) -> ConcurrencyLimiter:
    """One for each model at each endpoint, as providers count."""
    key = model.url, model.name
    return _limiters.get(key) or _limiters.setdefault(key, ConcurrencyLimiter())


@dataclass(slots=True)
class _Usage:
    """One call's share of the current minute."""

    tokens: int
    until: float = 0.0
    id: str = field(default_factory=lambda: os.urandom(8).hex())


class RateReservation(NamedTuple):
    tokens: int  # the estimate
    settle: Callable[[int], None]  # takes the tokens that the call really used


class _LocalWindow:
    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._calls: deque[_Usage] = deque()
        self._tokens = 0

    async def reserve(self, usage: _Usage, rpm: int | None, tpm: int | None) -> float:
        """Return 0 if the call now counts, and else the seconds until the oldest call lapses."""
        with self._lock:
            now, calls = time.monotonic(), self._calls
            while calls and calls[0].until <= now:
                self._tokens -= calls[0].tokens
                calls.popleft().until = 0
            if calls and ((rpm and len(calls) >= rpm) or (tpm and self._tokens + usage.tokens > tpm)):
                return calls[0].until - now
            usage.until = now + WINDOW + _LAG
            calls.append(usage)
            self._tokens += usage.tokens
            return 0

    def settle(self, usage: _Usage, tokens: int) -> None:
        with self._lock:
            if usage.until:
                self._tokens += tokens - usage.tokens
                usage.tokens, usage.until = tokens, min(usage.until, time.monotonic() + WINDOW)


class _PostgresWindow:
    """The same sums, made by the database."""

    def __init__(self, location: str, key: str) -> None:
        self._location, self._key = location, key
        self._lock = threading.Lock()
        self._unsettled: deque[tuple[str, int]] = deque()

    async def reserve(self, usage: _Usage, rpm: int | None, tpm: int | None) -> float:
        def book() -> float:
            self._write_settlements()  # or the call would wait on estimates that are known to be wrong
            limit = SharedRateLimit(self._location, self._key)
            return limit.reserve(usage.id, usage.tokens, rpm, tpm, WINDOW + _LAG)

        return await in_thread(book)

    def settle(self, usage: _Usage, tokens: int) -> None:
        self._unsettled.append((usage.id, tokens))
        in_background(self._write_settlements)  # the reply must not wait to be recorded

    def _write_settlements(self) -> None:
        with self._lock:
            for _ in range(len(self._unsettled)):
                id_, tokens = self._unsettled.popleft()
                with contextlib.suppress(JournalError):  # then the estimate stands
                    SharedRateLimit(self._location, self._key).settle(id_, tokens, WINDOW)


async def reserve_rate(
    call: Scope, model: Model, rpm: int | None, input_tokens: int, check: Callable[[], None]
) -> RateReservation:
    """Wait until a call fits the limits. A call that is larger than the whole of `tpm` goes alone.

    `check` raises if the call is no longer to be sent.
    """
    writer, key = call.run.writer, digest(model.url or "", model.name)
    rpm, tpm = min(filter(None, [rpm, model.rpm]), default=None), model.tpm
    window = _postgres_window(writer.location, key) if is_shared(writer.location) else _local_window(key)
    usage, line = _Usage(input_tokens + (model.max_tokens or _USUAL_REPLY)), _waiting_line(key, rpm, tpm)
    if not line.try_acquire(1):
        writer.commit_soon()
        await line.acquire(1, writer.row.run)
    try:
        check()
        wait = await window.reserve(usage, rpm, tpm)
        if wait:
            limits = ", ".join(f"max_{name}={limit}" for name, limit in [("rpm", rpm), ("tpm", tpm)] if limit)
            call.run.emit("wait", call.span, text=f"waiting about {wait:.0f} s to keep to {limits}")
            await writer.commit()
        while wait:
            await asyncio.sleep(min(wait, 0.5))  # a call that settles may make room sooner
            check()
            wait = await window.reserve(usage, rpm, tpm)
    finally:
        line.release()
    return RateReservation(usage.tokens, lambda tokens: window.settle(usage, tokens))


@cache
def _local_window(key: str) -> _LocalWindow:
    return _LocalWindow()


@cache
def _postgres_window(location: str, key: str) -> _PostgresWindow:
    return _PostgresWindow(location, key)


@cache
def _waiting_line(key: str, rpm: int | None, tpm: int | None) -> ConcurrencyLimiter:
    """Of the calls that wait on the same limits, only the first asks the window."""
    return ConcurrencyLimiter()


def _forget_after_fork() -> None:
    _limiters.clear()
    _local_window.cache_clear()
    _postgres_window.cache_clear()
    _waiting_line.cache_clear()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_forget_after_fork)
