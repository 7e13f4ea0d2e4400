"""One poll of the queue for all the clients that wait, however many they are."""

from __future__ import annotations

import asyncio
import time
from collections.abc import Collection

from clearcrew._service.results import wait_until_settled
from clearcrew._threads import in_thread
from clearcrew.errors import JournalError
from clearcrew.journal import ACTIVE, RunQueue, RunReader, RunStatus

_POLL_SECONDS = 0.03
_SECONDS_PER_WAITER = 0.0002  # the poll slows down as it gets longer


class QueueWatcher:
    def __init__(self, queue: RunQueue) -> None:
        self._queue = queue
        self._waiters: dict[asyncio.Future[None], tuple[int, Collection[RunStatus]]] = {}
        self._polling: asyncio.Task[None] | None = None

    async def wait_until_settled(self, record: RunReader, seconds: float) -> RunReader:
        """Return the run once it has ended or paused, or as it stands after `seconds`."""
        deadline = time.monotonic() + seconds
        await self.wait_while(record, ACTIVE, seconds)
        return await wait_until_settled(await in_thread(record.reload), deadline - time.monotonic())

    async def wait_while(
        self, record: RunReader, statuses: Collection[RunStatus], seconds: float | None = None
    ) -> None:
        """Wait while the run is in the queue with one of these statuses, and the journal can be read."""
        changed = asyncio.get_running_loop().create_future()
        self._waiters[changed] = record.row.run, statuses
        if not self._polling or self._polling.done():
            self._polling = asyncio.create_task(self._poll())
        try:
            await asyncio.wait([changed], timeout=seconds)
        finally:
            self._waiters.pop(changed, None)

    async def _poll(self) -> None:
        while waiters := dict(self._waiters):
            try:
                found = await in_thread(self._queue.statuses, {run for run, _ in waiters.values()})
            except JournalError:  # each waiter meets the error for itself
                found = {}
            for changed, (run, statuses) in waiters.items():
                if found.get(run) not in statuses and changed in self._waiters:
                    del self._waiters[changed]
                    changed.set_result(None)
            await asyncio.sleep(_POLL_SECONDS + _SECONDS_PER_WAITER * len(waiters))
