"""The executor interface for queued runs, and its in-process implementation. `temporal` has the other."""

from __future__ import annotations

import asyncio
import contextlib
import time
from abc import ABC, abstractmethod

from clearcrew._runtime.bridge import run_in_background
from clearcrew._service.log import warn_sparingly
from clearcrew._service.runner import POLL_SECONDS, Runner
from clearcrew._service.service import CrewService, NewRun
from clearcrew._threads import in_thread
from clearcrew.errors import JournalError
from clearcrew.journal import ACTIVE, QueueEntry, Submission

_RECHECK_SECONDS = 2
_HELD_SECONDS = 30
_EXPIRY_SECONDS = 2


class Submitter:
    """Queues runs in the journal, where an executor's `poll_queue` finds them."""

    dispatch_seconds: float = 0  # how long a submitter has to dispatch its own run before `poll_queue` does

    def __init__(self, service: CrewService) -> None:
        self.service = service

    async def submit(self, run: NewRun, max_pending: int | None = None) -> Submission:
        """Queue and dispatch a run, unless the journal already has it."""
        submission = await in_thread(
            self.service.enqueue, run, delay=self.dispatch_seconds, max_pending=max_pending
        )
        if submission.entry and not submission.is_held_up:  # else `poll_queue` finds it in its turn
            await self.dispatch(submission.entry)
        return submission

    async def resubmit(self, run_id: str, max_pending: int | None = None) -> None:
        """Queue and dispatch a run that has stopped. A finished or queued run is left as it is."""
        queue = self.service.queue
        entry = await in_thread(queue.resubmit, run_id, delay=self.dispatch_seconds, room=max_pending)
        if entry:
            await self.dispatch(entry)

    async def dispatch(self, entry: QueueEntry) -> bool:
        """Ask for a queued run to be executed, and say whether the request was accepted."""
        return False


class Executor(Submitter, ABC):
    """Also gets each queued run to a process that will execute it."""

    _next_expiry = 0.0

    @abstractmethod
    async def poll_queue(self) -> None:
        """Dispatch the queue's entries as they fall due, such as those of resolved runs. Never returns."""

    async def expire_questions(self) -> None:
        """At most every few seconds, queue the runs whose questions have had their time."""
        if time.monotonic() >= self._next_expiry:
            self._next_expiry = time.monotonic() + _EXPIRY_SECONDS
            await in_thread(self.service.journal._expire_questions)

    async def is_healthy(self) -> bool:
        return True

    async def drain(self, seconds: float) -> None:
        """Stop the runs that this process is executing, giving their current steps `seconds` to finish."""


class LocalExecutor(Executor):
    """Executes up to `at_once` runs in this process, with no Temporal."""

    def __init__(self, runner: Runner, at_once: int) -> None:
        super().__init__(runner.service)
        self._runner = runner
        self._at_once = at_once
        self._executing: dict[str, asyncio.Task[None]] = {}  # by entry id
        self._wake_up = asyncio.Event()
        self._background = [
            run_in_background(runner.watch_leases()),
            asyncio.ensure_future(self._drop_held_inputs()),
        ]

    async def dispatch(self, entry: QueueEntry) -> bool:
        self._wake_up.set()
        return True

    async def poll_queue(self) -> None:
        """Start the oldest runs as slots come free, including the runs that a dead process left."""
        while True:
            self._wake_up.clear()
            if self._has_free_slot():
                try:
                    await self.expire_questions()
                    self._start(await in_thread(self.service.queue.due, self._at_once, _RECHECK_SECONDS))
                except JournalError as error:
                    warn_sparingly(error)
            with contextlib.suppress(TimeoutError):
                async with asyncio.timeout(POLL_SECONDS):
                    await self._wake_up.wait()

    async def is_healthy(self) -> bool:
        return not self._runner.is_hung

    async def drain(self, seconds: float) -> None:
        await run_in_background(self._runner.drain(seconds))
        await asyncio.gather(*self._executing.values())
        for task in self._background:
            task.cancel()

    async def _drop_held_inputs(self) -> None:
        """Those of runs that have ended, or were never recorded."""
        while (held := self.service.held_inputs) is not None:
            older = list(held)
            await asyncio.sleep(_HELD_SECONDS)
            for key in older:
                with contextlib.suppress(JournalError):
                    record = await in_thread(self.service.queue.find, key[0])
                    if not record or record.row.status not in (*ACTIVE, "paused"):
                        del held[key]

    def _has_free_slot(self) -> bool:
        return len(self._executing) < self._at_once

    def _start(self, entries: list[QueueEntry]) -> None:
        for entry in entries:
            if entry.entry_id not in self._executing and self._has_free_slot():
                self._executing[entry.entry_id] = asyncio.create_task(self._execute(entry))

    async def _execute(self, entry: QueueEntry) -> None:
        try:
            is_unfinished = await run_in_background(self._runner.execute(entry.run_id, entry.entry_id))
            if is_unfinished:  # another live process may have the run, so do not ask again at once
                await in_thread(self.service.queue.defer, entry, _RECHECK_SECONDS)
        except JournalError as error:
            warn_sparingly(error)
            await asyncio.sleep(_RECHECK_SECONDS)
        finally:
            del self._executing[entry.entry_id]
            self._wake_up.set()
