"""Rate and concurrency limits, shared by every run and event loop in the process."""

from __future__ import annotations

import asyncio
import bisect
import os
import threading
import time
from collections import deque
from concurrent.futures import Future

from clearcrew.models._model import Model

WINDOW = 60.0


class Gate:
    """One for each model at each endpoint, as providers count. A call is held to its own limits."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._inside = 0
        self._queue: deque[tuple[int, Future[None]]] = deque()
        self._starts: list[float] = []

    def try_enter(self, at_once: int) -> bool:
        with self._lock:
            if is_free := not self._queue and self._inside < at_once:
                self._inside += 1
            return is_free

    async def enter(self, at_once: int) -> None:
        turn: Future[None] = Future()
        with self._lock:
            self._queue.append((at_once, turn))
            self._admit()
        try:
            await asyncio.wrap_future(turn)
        except asyncio.CancelledError:
            if not turn.cancel():  # it was let in just then
                self.leave()
            raise

    def leave(self) -> None:
        with self._lock:
            self._inside -= 1
            self._admit()

    def _admit(self) -> None:
        while self._queue and self._inside < self._queue[0][0]:
            if (turn := self._queue.popleft()[1]).set_running_or_notify_cancel():
                self._inside += 1
                turn.set_result(None)

    def book(self, rpm: int) -> float:
        """Take the next start that keeps any minute within `rpm`. Returns the seconds until then."""
        with self._lock:
            now = time.monotonic()
            del self._starts[: bisect.bisect(self._starts, now - WINDOW)]
            start = self._starts[-rpm] + WINDOW if len(self._starts) >= rpm else now
            bisect.insort(self._starts, start)
            return start - now


_gates: dict[tuple[str | None, str], Gate] = {}
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_gates.clear)


def gate_of(model: Model) -> Gate:
    key = model.url, model.name
    return _gates.get(key) or _gates.setdefault(key, Gate())
