"""The line in which every call in the process waits while a model is refusing calls as too many."""

from __future__ import annotations

import asyncio
import bisect
import itertools
import os
import threading
import time
from contextlib import suppress
from dataclasses import dataclass, field

from clearcrew._findings import Fault
from clearcrew._runtime.pacing import Pacer, Permit
from clearcrew._runtime.scope import Scope
from clearcrew._text import format_duration
from clearcrew.models._model import RATE_LIMIT_TIMEOUT, Model

_POLL = 0.5  # seconds between looks at a waiting call's own limits
_TRIES_AT_THE_FRONT = 3  # then a call lets others pass, since it may be too large to be accepted
_MOST_REFUSALS = 50  # of one call, while others get through
_MOST_IDLE_THROTTLES = 1000
_FIX = "Keep to the limit with LLM(max_rpm=, max_tpm=), or wait longer with LLM(rate_limit_timeout=)."

_places = itertools.count()


class WaitedTooLong(Fault):
    """A call has given up on a model's rate limit."""


@dataclass(slots=True)
class Patience:
    """How long one call waits for one model, and its place in the line."""

    timeout: float  # seconds with no reply from the model to any call
    at_most: float | None = None  # seconds in all, if another model can take the call
    since: float | None = None
    refusals: int = 0
    place: int | None = None


@dataclass(slots=True, eq=False)
class _HeldCall:
    place: int
    loop: asyncio.AbstractEventLoop
    woken: asyncio.Event = field(default_factory=asyncio.Event)
    permit: Permit | None = None

    def wake(self) -> None:
        with suppress(RuntimeError):  # its loop has closed
            self.loop.call_soon_threadsafe(self.woken.set)


class Throttle:
    """One model's `Pacer`, shared by all runs, threads and event loops."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._pacer = Pacer(time.monotonic())
        self._line: list[_HeldCall] = []
        self._last_reply = 0.0
        self._refusal = ""

    def try_enter(self) -> Permit | None:
        with self._lock:
            now = time.monotonic()
            return None if self._line or self._pacer.delay(now, 1) else self._pacer.issue(now)

    async def enter(self, call: Scope, patience: Patience) -> Permit:
        """Wait for a turn to send. Raises WaitedTooLong."""
        began = time.monotonic()
        patience.since = patience.since or began
        if patience.place is None:
            patience.place = next(_places)
        waiter = _HeldCall(patience.place, asyncio.get_running_loop())
        reason, is_shown = call.span.reason, False
        with self._lock:
            bisect.insort(self._line, waiter, key=lambda each: each.place)
        try:
            while True:
                call.check_limits()
                with self._lock:
                    now = time.monotonic()
                    delay = self._admit(now, waiter)
                    if permit := waiter.permit:
                        waiter.permit = None
                        return permit
                    self._check_patience(patience, now)
                    poll = _POLL + len(self._line) / 1000  # so that a long line costs no more CPU
                    sleep = min(delay, poll) if waiter is self._line[0] else poll
                    is_long = self._pacer.is_paused or now - began >= _POLL
                if is_long and not is_shown:
                    is_shown = True
                    self._show_wait(call, patience)
                with suppress(TimeoutError):
                    async with asyncio.timeout(sleep):
                        await waiter.woken.wait()
                waiter.woken.clear()
        finally:
            self._leave(waiter)
            if is_shown:
                call.span.reason = reason
                call.run.writer.stage(call.span)

    def _show_wait(self, call: Scope, patience: Patience) -> None:
        text = f"waiting{self._time_left()} for the provider's rate limit"
        if not patience.refusals:  # else its retry has been told
            call.run.emit("wait", call.span, text=text)
        call.annotate(text)
        call.run.writer.commit_soon()

    def _time_left(self) -> str:
        left = self._pacer.paused_until - time.monotonic()
        return f" about {format_duration(left * 1000)}" if left >= 1 else ""

    def _admit(self, now: float, asker: _HeldCall | None = None) -> float:
        """Any caller hands out the turns, so that a first in line whose loop is blocked holds up nobody."""
        delay = 0.0
        while self._line and not (delay := self._pacer.delay(now, len(self._line))):
            waiter = self._line.pop(0)
            waiter.permit = self._pacer.issue(now)
            waiter.wake()
        if self._line and self._line[0] is not asker:
            self._line[0].wake()  # the first in line keeps the time
        return delay

    def _leave(self, waiter: _HeldCall) -> None:
        with self._lock:
            if waiter.permit:
                self._pacer.note_ended(waiter.permit)
            elif waiter in self._line:
                self._line.remove(waiter)
            self._admit(time.monotonic())

    def _check_patience(self, patience: Patience, now: float) -> None:
        pacer, since = self._pacer, patience.since or now
        deadline = max(since, self._last_reply) + patience.timeout
        if patience.at_most is not None:
            deadline = min(deadline, since + patience.at_most)
        if pacer.hinted_until > max(deadline, now):
            raise self._gave_up(f"It asks for a wait of {format_duration((pacer.hinted_until - now) * 1000)}")
        if patience.at_most is not None and max(pacer.paused_until, now) > deadline:
            raise self._gave_up("The limit has not lifted")
        # Under a limit on calls at once, slow replies are all that there is to wait for.
        if now >= deadline and (now < pacer.paused_until or not pacer.in_flight):
            raise self._gave_up(f"No call got through in {format_duration(patience.timeout * 1000)}")

    def _gave_up(self, why: str) -> WaitedTooLong:
        return WaitedTooLong("rate-limit", f"{self._refusal.rstrip('.')}. {why}", _FIX)

    def is_valid(self, permit: Permit) -> bool:
        return self._pacer.is_valid(permit)

    def note_sent(self, permit: Permit) -> None:
        with self._lock:
            self._pacer.note_sent(permit)

    def note_ended(self, permit: Permit, *, has_reply: bool) -> None:
        with self._lock:
            self._pacer.note_ended(permit)
            if has_reply:
                self._last_reply = time.monotonic()
            if self._line:
                self._admit(time.monotonic())

    def note_refused(self, permit: Permit, fault: Fault, patience: Patience) -> None:
        """Hold back every call. Raises WaitedTooLong if the refused call is not to be tried again."""
        with self._lock:
            now, self._refusal = time.monotonic(), fault.message
            patience.since = patience.since or now
            patience.refusals += 1
            if patience.place is None or patience.refusals % _TRIES_AT_THE_FRONT == 0:
                patience.place = next(_places)
            if fault.wait and fault.wait > max(patience.timeout, RATE_LIMIT_TIMEOUT):
                # Nobody would wait so long, and the cause may be this call's size or a plan that gets raised.
                self._pacer.note_ended(permit)
                raise self._gave_up(f"It asks for a wait of {format_duration(fault.wait * 1000)}")
            self._pacer.note_refused(permit, now, fault.wait, patience.timeout / 5)
            if self._line:
                self._line[0].wake()
            self._check_patience(patience, now)
            if patience.refusals >= _MOST_REFUSALS and now > patience.since + patience.timeout:
                raise self._gave_up("Other calls got through, so this one may be larger than the limit")

    @property
    def is_idle(self) -> bool:
        return not self._line and self._pacer.is_idle(time.monotonic())


_throttles: dict[tuple[str | None, str, int], Throttle] = {}


def throttle_for(model: Model) -> Throttle:
    """One for each model, endpoint and API key."""
    key = model.url, model.name, model._account
    if throttle := _throttles.get(key):
        return throttle
    if len(_throttles) % _MOST_IDLE_THROTTLES == 0:  # a server may see a new key with each caller
        for old_key, old in _throttles.copy().items():
            if old.is_idle:
                _throttles.pop(old_key, None)
    return _throttles.setdefault(key, Throttle())


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_throttles.clear)
