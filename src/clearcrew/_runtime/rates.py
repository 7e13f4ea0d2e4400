"""Limits on requests and tokens a minute: over the process, or over all that share a PostgreSQL journal."""

from __future__ import annotations

import asyncio
import contextlib
import os
import threading
import time
from collections import deque
from dataclasses import dataclass, field
from functools import cache

from clearcrew._runtime.gate import Gate
from clearcrew._runtime.scope import Scope
from clearcrew._text import digest
from clearcrew._threads import in_background, in_thread
from clearcrew.errors import JournalError
from clearcrew.journal._store import Store
from clearcrew.models._model import Model

WINDOW = 60.0
_LAG = 3.0  # a provider counts a request when it arrives: by its reply, and surely within this time
_USUAL_REPLY = 1000  # tokens held for a reply that has no max_tokens, until it has come


@dataclass(slots=True)
class Booking:
    """A call's place in the current minute."""

    ledger: _Own | _Shared
    tokens: int
    until: float = 0.0
    id: str = field(default_factory=lambda: os.urandom(8).hex())

    def settle(self, tokens: int) -> None:
        self.ledger.settle(self, tokens)


class _Own:
    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._bookings: deque[Booking] = deque()
        self._tokens = 0

    async def book(self, booking: Booking, rpm: int | None, tpm: int | None) -> float:
        """0 if it is booked, and else the seconds until the oldest booking lapses."""
        with self._lock:
            now, taken = time.monotonic(), self._bookings
            while taken and taken[0].until <= now:
                self._tokens -= taken[0].tokens
                taken.popleft().until = 0
            if taken and ((rpm and len(taken) >= rpm) or (tpm and self._tokens + booking.tokens > tpm)):
                return taken[0].until - now
            booking.until = now + WINDOW + _LAG
            taken.append(booking)
            self._tokens += booking.tokens
            return 0

    def settle(self, booking: Booking, tokens: int) -> None:
        with self._lock:
            if booking.until:
                self._tokens += tokens - booking.tokens
                booking.tokens, booking.until = tokens, min(booking.until, time.monotonic() + WINDOW)


@dataclass(slots=True)
class _Shared:
    """The same sums, made by the database, on its clock."""

    store: Store
    gate: str

    async def book(self, booking: Booking, rpm: int | None, tpm: int | None) -> float:
        asked = [self.gate, booking.id, rpm, tpm, booking.tokens, WINDOW + _LAG]
        return float((await in_thread(self.store.query, "SELECT _book(?, ?, ?, ?, ?, ?)", asked))[0][0])

    def settle(self, booking: Booking, tokens: int) -> None:
        def update() -> None:
            with contextlib.suppress(JournalError):  # then the estimate stands
                self.store.query(
                    "UPDATE _bookings SET tokens = ?, until = least(until, extract(epoch FROM now()) + ?) "
                    "WHERE gate = ? AND id = ?",
                    [tokens, WINDOW, self.gate, booking.id],
                )

        in_background(update)  # the reply must not wait to be recorded


async def book(here: Scope, model: Model, rpm: int | None, reads: int, most_written: int | None) -> Booking:
    """Wait until a call fits the limits. One that is larger than the whole of `tpm` goes alone."""
    recorder, gate = here.run.recorder, digest(model.url or "", model.name)
    rpm, tpm = min(filter(None, [rpm, model.rpm]), default=None), model.tpm
    ledger = _Shared(recorder.store, gate) if recorder.store.is_shared else _own_ledger(gate)
    booking, line = Booking(ledger, reads + (most_written or _USUAL_REPLY)), _line(gate, rpm, tpm)
    if not line.try_enter(1):
        recorder.commit_soon()
        await line.enter(1, recorder.row.run)
    try:
        here.check_limits()
        if wait := await ledger.book(booking, rpm, tpm):
            limits = ", ".join(f"max_{name}={most}" for name, most in [("rpm", rpm), ("tpm", tpm)] if most)
            here.run.emit("wait", here.span, f"waiting about {wait:.0f} s to keep to {limits}")
            await recorder.commit()
        while wait:
            await asyncio.sleep(min(wait, 0.5))  # a call that settles may make room sooner
            here.check_limits()
            wait = await ledger.book(booking, rpm, tpm)
    finally:
        line.leave()
    return booking


@cache
def _own_ledger(gate: str) -> _Own:
    return _Own()


@cache
def _line(gate: str, rpm: int | None, tpm: int | None) -> Gate:
    """Of the calls that wait on the same limits, only the first asks."""
    return Gate()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_own_ledger.cache_clear)
    os.register_at_fork(after_in_child=_line.cache_clear)
