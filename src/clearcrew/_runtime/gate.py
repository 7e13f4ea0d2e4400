"""The limit on calls at once, shared by every run and event loop in the process."""

from __future__ import annotations

import asyncio
import heapq
import itertools
import os
import threading

from clearcrew.models._model import Model


class Gate:
    """One for each model at each endpoint, as providers count. A call is held to its own limits."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._inside = 0
        self._queue: list[tuple[int, int, int, asyncio.Future[None]]] = []
        self._arrivals = itertools.count()

    def try_enter(self, at_once: int) -> bool:
        with self._lock:
            if is_free := not self._queue and self._inside < at_once:
                self._inside += 1
            return is_free

    async def enter(self, at_once: int, rank: int) -> None:
        """The lowest `rank` goes first. By a run's age, that finishes runs instead of keeping all half done."""
        turn: asyncio.Future[None] = asyncio.get_running_loop().create_future()
        with self._lock:
            heapq.heappush(self._queue, (rank, next(self._arrivals), at_once, turn))
        self._admit()
        try:
            await turn
        except asyncio.CancelledError:
            if not turn.cancelled():  # it was let in just then
                self.leave()
            raise

    def leave(self) -> None:
        with self._lock:
            self._inside -= 1
        self._admit()

    def _admit(self) -> None:
        while self._queue:
            with self._lock:
                if not self._queue or self._inside >= self._queue[0][2]:
                    return
                if (turn := heapq.heappop(self._queue)[3]).cancelled():
                    continue
                self._inside += 1
            if turn.get_loop() is asyncio.get_running_loop():
                self._let_in(turn)
            else:
                turn.get_loop().call_soon_threadsafe(self._let_in, turn)

    def _let_in(self, turn: asyncio.Future[None]) -> None:
        if turn.cancelled():
            self.leave()
        else:
            turn.set_result(None)


_gates: dict[tuple[str | None, str], Gate] = {}
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_gates.clear)


def gate_of(model: Model) -> Gate:
    key = model.url, model.name
    return _gates.get(key) or _gates.setdefault(key, Gate())
