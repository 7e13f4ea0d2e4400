"""Keeping an app's executor going on an event loop of its own.

The requests' loop will not do: a mounted app is not told when that starts or ends, and a test client makes a new one
for each request. Nor will the runs' loop, which a tool may block.
"""

from __future__ import annotations

import asyncio
import contextvars
import functools
import os
import threading
from collections.abc import Callable, Coroutine
from typing import Any, TypeVar

from clearcrew._console import tell
from clearcrew._exceptions import error_text
from clearcrew._forks import module_lock
from clearcrew._service.executor import Executor, LocalExecutor
from clearcrew._service.http.exchange import RETRY_SOON, ApiError
from clearcrew._service.isolation import Dispatch, Isolator
from clearcrew._service.log import logger, warn_sparingly
from clearcrew._service.runner import Runner
from clearcrew._service.service import CrewService, NewRun
from clearcrew._threads import in_thread
from clearcrew.errors import ClearCrewError
from clearcrew.journal import RunQueue, Submission

T = TypeVar("T")
_HEALTH_SECONDS = 3
_starting_loop = module_lock()
# By journal and queue. A process may have several apps on one queue: two mounts, or one for each test.
_pollers: dict[tuple[str, str], tuple[ExecutorHost, asyncio.Task[None]]] = {}
_held_inputs: dict[tuple[str, str], dict[Any, Any]] = {}


@functools.cache
def _start_loop() -> asyncio.AbstractEventLoop:
    loop = asyncio.new_event_loop()
    threading.Thread(target=loop.run_forever, name="clearcrew-executors", daemon=True).start()
    _loops.append(loop)
    return loop


def _loop() -> asyncio.AbstractEventLoop:
    with _starting_loop:
        return _start_loop()


# A forked child must not free its parent's loop, which would unregister the parent's sockets.
_loops: list[object] = []
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_start_loop.cache_clear)


class ExecutorHost:
    """Starts an executor when it is first needed. Any event loop may call the public methods.

    Args:
        service: The crew, journal and queue.
        make_runner: Gives what executes runs in this process.
        temporal: Temporal's address, to send the runs to workers instead.
        at_once: The most runs to execute at a time.
    """

    def __init__(
        self, service: CrewService, make_runner: Callable[[], Runner], *, temporal: str | None, at_once: int
    ) -> None:
        self.service = service
        self._make_runner, self._temporal, self._at_once = make_runner, temporal, at_once
        self._key = service.journal.location, service.queue.name
        self._context = contextvars.copy_context()  # runs must not inherit that of the first request
        self._starting: asyncio.Task[Executor] | None = None
        self._health_probe: asyncio.Task[bool] | None = None
        self._is_draining = False
        if temporal:
            service.check_journal_is_shared()
            return
        service.check_can_execute()
        if service.journal.redact and not service.queue.sealing_key():
            service.held_inputs = _held_inputs.setdefault(self._key, {})
            tell(
                "note: inputs that the redact hook changes stay in this process's memory. For their runs to "
                "outlive it, install the cluster extra and set CLEARCREW_SECRET_KEY."
            )

    async def call(self, work: Coroutine[Any, Any, T]) -> T:
        """Do `work` on the executors' loop, and to its end even if the caller is cancelled."""
        return await asyncio.shield(asyncio.wrap_future(asyncio.run_coroutine_threadsafe(work, _loop())))

    async def start(self) -> None:
        """Start executing, beginning with the runs that the last process left, or raise why that cannot be."""
        await self.call(self._take_queue())

    def wake(self) -> None:
        """Start executing soon, unless some app of this process already does so for the queue."""
        if not self._is_draining and not self._poller():
            asyncio.run_coroutine_threadsafe(self._executor(), _loop())

    async def submit(self, run: NewRun, max_pending: int) -> Submission:
        async def submit() -> Submission:
            return await (await self._executor()).submit(run, max_pending)

        return await self.call(submit())

    async def resubmit(self, run_id: str, max_pending: int) -> None:
        async def resubmit() -> None:
            await (await self._executor()).resubmit(run_id, max_pending)

        await self.call(resubmit())

    async def is_healthy(self) -> bool:
        """Concurrent callers share one probe."""

        async def ask() -> bool:
            if not _is_under_way(self._health_probe):
                self._health_probe = asyncio.create_task(self._probe_health())
            assert self._health_probe
            done, _ = await asyncio.wait([self._health_probe], timeout=_HEALTH_SECONDS)
            return any(probe.result() for probe in done)

        return await self.call(ask())

    async def drain(self, seconds: float) -> None:
        """Stop executing. Runs can still be submitted, and wait in the journal."""

        async def drain() -> None:
            self._is_draining = True
            if self._poller() is self:
                _pollers.pop(self._key)[1].cancel()
            if self._starting and self._starting.done() and not self._starting.exception():
                await self._starting.result().drain(seconds)

        await self.call(drain())

    def reset(self) -> None:
        """After a drain, let the next request start a new executor."""
        self._starting, self._is_draining = None, False

    def _poller(self) -> ExecutorHost | None:
        host, polling = _pollers.get(self._key, (None, None))
        return host if _is_under_way(polling) else None

    # On the executors' loop

    async def _executor(self) -> Executor:
        try:
            return await self._take_queue()
        except ClearCrewError as error:
            warn_sparingly(error)
            raise ApiError(503, "Runs cannot be started. The server's log says why.", RETRY_SOON) from None

    async def _take_queue(self) -> Executor:
        """Of a process's apps on one queue, the last to be given a run executes, so an old app takes no new runs."""
        loop, starting = asyncio.get_running_loop(), self._starting
        if not starting or starting.get_loop() is not loop or (starting.done() and starting.exception()):
            starting = self._starting = loop.create_task(self._make_executor(), context=self._context.copy())
        executor, poller = await asyncio.shield(starting), self._poller()
        if poller is not self and not self._is_draining:
            if poller:
                _pollers[self._key][1].cancel()
            _pollers[self._key] = self, loop.create_task(_poll(executor), context=self._context.copy())
        return executor

    async def _make_executor(self) -> Executor:
        if self._temporal:
            from clearcrew._service.temporal import TemporalExecutor

            return await TemporalExecutor.connect(self.service, self._temporal, expects_workers=True)
        return LocalExecutor(self._make_runner(), self._at_once)

    async def _probe_health(self) -> bool:
        try:
            await in_thread(self.service.queue.check_writable)
            if self._starting and self._poller():  # so as not to take the queue from another app
                executor = await asyncio.shield(self._starting)
            else:
                executor = await self._executor()
        except (ClearCrewError, ApiError):
            return False
        return await executor.is_healthy()


def _is_under_way(task: asyncio.Task[Any] | None) -> bool:
    return task is not None and not task.done() and task.get_loop() is _loop()


async def _poll(executor: Executor) -> None:
    while True:
        try:
            await executor.poll_queue()
        except Exception as error:  # nobody awaits this task, and without it no run would start
            warn_sparingly(f"The queue cannot be polled: {error_text(error)}")
            await asyncio.sleep(1)


def make_mounted_runner(service: CrewService) -> Runner:
    """For an app in a program of the user's, which the library cannot start a second time."""
    isolator: Isolator = _OneAtATime(Runner(service, "", has_peers=False, isolator=None))
    return Runner(service, "", has_peers=False, isolator=isolator)


class _OneAtATime:
    """Executes the runs that processes have died with in turn, so that only the guilty one goes on to fail."""

    def __init__(self, runner: Runner) -> None:
        self._runner = runner
        self._is_busy = False

    async def execute(self, queue: RunQueue, dispatch: Dispatch, crashes: int) -> bool:
        if self._is_busy:
            return True
        logger.warning(
            "%d processes have died with run %s, so no other such run is executed beside it.",
            crashes,
            dispatch.run_id,
        )
        self._is_busy, watching = True, asyncio.create_task(self._runner.watch_leases())
        try:
            return await self._runner.execute(*dispatch)
        finally:
            self._is_busy = False
            watching.cancel()

    def drain_one(self, entry_id: str, dispatched: float) -> None:
        self._runner.drain_lease(entry_id, dispatched)

    async def drain(self, seconds: float) -> None:
        await self._runner.drain(seconds)
