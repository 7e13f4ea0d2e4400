"""A run's own time, which stands still while the run waits for a person."""

from __future__ import annotations

import asyncio
import time
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager, contextmanager


class Clock:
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
