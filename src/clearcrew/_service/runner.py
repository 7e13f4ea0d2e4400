"""Executing a queued run under a lease, in a server or a worker."""

from __future__ import annotations

import asyncio
import contextlib
import dataclasses
import time
from functools import cache, partial
from typing import Any, NamedTuple

from clearcrew._agent.llm import LLM
from clearcrew._runtime.config import RunControl, WorkerShutdown, override_runs
from clearcrew._runtime.user_errors import format_exception
from clearcrew._service.inputs import check_inputs_arrived
from clearcrew._service.isolation import Dispatch, Isolator
from clearcrew._service.log import logger
from clearcrew._service.results import encode_result
from clearcrew._service.service import CrewService
from clearcrew._threads import in_thread
from clearcrew.errors import ClearCrewError, JournalError, RunChanged, RunFailed, RunPaused
from clearcrew.journal import LeaseHeld, NeedsIsolation, check_has_hook

POLL_SECONDS = 0.25
_GRACE_SECONDS = 5  # for a tool of a cancelled run to finish
_MAX_MISMATCHES = 10_000
_HUNG_SECONDS = 180  # longer than a commit waits for the journal
_model_named = cache(LLM)


class _Interruption(NamedTuple):
    """An error that ended a lease before the run could record an outcome of its own."""

    reason: str
    fails_run: bool  # False if the error is this process's, so that the run goes back to the queue


class Runner:
    """Leases runs from a service's queue, kicks its crew off, and stops runs that are cancelled or drained.

    Its coroutines run on the library's background event loop.

    Args:
        service: The crew, journal and queue.
        target: Where `clearcrew resume` will find the crew.
        has_peers: Whether other processes serve the queue. If so, a run that was begun by another version
            of the crew goes back to the queue for them. If not, that run fails.
        isolator: What executes the runs that need a process of their own. None if this is such a process.
    """

    def __init__(
        self, service: CrewService, target: str, *, has_peers: bool, isolator: Isolator | None
    ) -> None:
        self.service = service
        self._loop_seen_at = time.monotonic()  # stops advancing while a tool blocks the event loop
        self._target = target
        self._has_peers = has_peers
        self._isolator = isolator
        self._running: dict[RunControl, asyncio.Task[_Interruption | None]] = {}
        self._stopping: dict[RunControl, asyncio.Task[None]] = {}
        self._version_mismatches: dict[str, _Interruption] = {}  # by entry id
        self._is_draining = False

    @property
    def is_hung(self) -> bool:
        """Whether the runs' event loop has been blocked for so long that this process counts as dead."""
        return time.monotonic() - self._loop_seen_at > _HUNG_SECONDS

    # Executing

    async def execute(self, run_id: str, entry_id: str, dispatched: float = 0) -> bool:
        """Lease a run and take it as far as this process can. Return whether it needs another lease."""
        queue = self.service.queue
        try:
            lease = await in_thread(
                queue.acquire, run_id, entry_id, dispatched, is_isolated=not self._isolator
            )
        except LeaseHeld:
            return True
        except NeedsIsolation as suspect:
            assert self._isolator
            return await self._isolator.execute(
                queue, Dispatch(run_id, entry_id, dispatched), suspect.crashes
            )
        if not lease:
            return False
        try:
            interruption = await self._supervise(RunControl(lease))
            if not interruption:
                return await in_thread(queue.release, lease)
            reason, fails_run = interruption
            is_unfinished = await in_thread(queue.release, lease, reason, fails=fails_run)
        finally:
            queue.drop(lease)
        first_line = reason.partition("\n")[0].rstrip(":")  # the later lines may quote a prompt
        logger.warning("Run %s %s: %s", run_id, "failed" if fails_run else "was released", first_line)
        return is_unfinished

    async def _supervise(self, control: RunControl) -> _Interruption | None:
        """Execute the run in a task of its own, which `_stop` can cancel."""
        control.draining = self._is_draining
        task = asyncio.create_task(self._run_and_log(control))
        self._running[control] = task
        await asyncio.wait([task])
        del self._running[control]
        stopping = self._stopping.pop(control, None)
        if stopping:
            stopping.cancel()
            logger.info("Run %s was stopped.", control.lease.entry.run_id)
        if not task.cancelled():
            return task.result()
        control.revoked = True
        if stopping:
            return None
        return _Interruption("The crew's own code raised asyncio.CancelledError.", fails_run=True)

    async def _run_and_log(self, control: RunControl) -> _Interruption | None:
        entry = control.lease.entry
        # Finding a mismatch a second time could run a flow's method again.
        if mismatch := self._version_mismatches.get(entry.entry_id):
            return mismatch
        try:
            await self._run(control)
            logger.info("Run %s finished.", entry.run_id)
        except RunFailed as error:
            cause = "".join(f": {finding.layer}/{finding.code}" for finding in error.findings[-1:])
            logger.warning("Run %s failed%s. See: clearcrew doctor %s", error.run_id, cause, error.run_id)
        except RunPaused as error:
            logger.info("Run %s is paused until a person answers.", error.run_id)
        except WorkerShutdown:
            logger.info("Run %s was left unfinished, for another process to resume.", entry.run_id)
        except asyncio.CancelledError:
            raise
        except BaseException as error:  # SystemExit too, which would stop the loop that all runs are on
            control.revoked = True
            reason = self._describe_error(error)
            if isinstance(error, RunChanged) and self._has_peers:
                return self._remember_mismatch(entry.entry_id, reason)
            return _Interruption(reason, fails_run=not isinstance(error, JournalError))
        return None

    async def _run(self, control: RunControl) -> None:
        record, service = control.lease.record, self.service
        attributes = record.row.attributes
        if record.row.name != service.redact(service.name):
            raise RunChanged(
                f"This is a run of {record.row.name!r}, but the crew {service.name!r} took it from the queue."
            )
        check_has_hook(record.row, service.journal.redact)  # before any error here can quote the real text
        inputs = await in_thread(service.inputs_of, record)
        check_inputs_arrived(service.crew, inputs)
        model = _model_named(attributes.model_override) if attributes.model_override else None
        with override_runs(
            journal=service.journal, model=model, accept=service.accept, unattended=True, shows_progress=True
        ):
            if record.has_begun:
                # Check the whole record offline first. Otherwise one branch could record new work before
                # another branch found that the crew had changed.
                with contextlib.suppress(WorkerShutdown, RunFailed, RunPaused):
                    await self._kickoff(inputs, dataclasses.replace(control, verify_only=True))
            await self._kickoff(inputs, control)

    async def _kickoff(self, inputs: dict[str, Any], control: RunControl) -> None:
        crew = self.service.crew._for_new_run()
        with override_runs(
            control=control, encode_result=partial(encode_result, ran=crew), target=self._target
        ):
            await crew.akickoff(inputs, control.lease.entry.run_id)

    def _describe_error(self, error: BaseException) -> str:
        """The error as text that the journal may store."""
        reason = str(error) if isinstance(error, ClearCrewError) else format_exception(error)
        if isinstance(error, RunChanged):
            reason = f"The run needs a server or worker with the code that began it. {reason}"
        try:
            return self.service.redact(reason)
        except JournalError:
            return type(error).__name__

    def _remember_mismatch(self, entry_id: str, reason: str) -> _Interruption:
        mismatch = _Interruption(reason, fails_run=False)
        self._version_mismatches[entry_id] = mismatch
        if len(self._version_mismatches) > _MAX_MISMATCHES:
            oldest = next(iter(self._version_mismatches))
            del self._version_mismatches[oldest]
        return mismatch

    # Stopping

    async def watch_leases(self) -> None:
        """Stop the runs that were cancelled or taken over. Never returns."""
        while True:
            await asyncio.sleep(POLL_SECONDS)
            self._loop_seen_at = time.monotonic()
            controls = {control.lease: control for control in self._running}
            if controls:
                with contextlib.suppress(JournalError):
                    revoked = await in_thread(self.service.queue.revoked, list(controls))
                    self._stop([controls[lease] for lease in revoked], _GRACE_SECONDS)

    def drain_lease(self, entry_id: str, dispatched: float) -> None:
        """Let one run finish its current steps and start no more. Any thread may call this."""
        for control in list(self._running):
            entry = control.lease.entry
            if entry.entry_id == entry_id and entry.dispatched == dispatched:
                control.draining = True
        if self._isolator:
            self._isolator.drain_one(entry_id, dispatched)

    async def drain(self, seconds: float) -> None:
        """Let every run finish its current steps and start no more. After `seconds`, cancel those steps."""
        isolated = [self._isolator.drain(seconds)] if self._isolator else []
        await asyncio.gather(self._drain_own(seconds), *isolated)

    async def _drain_own(self, seconds: float) -> None:
        self._is_draining = True
        for control in self._running:
            control.draining = True
        if self._running:
            await asyncio.wait(self._running.values(), timeout=seconds)
        self._stop(list(self._running), 0)

    def _stop(self, controls: list[RunControl], grace: float) -> None:
        for control in controls:
            if control in self._running and control not in self._stopping:
                control.revoked = True
                self._stopping[control] = asyncio.create_task(
                    _cancel_after_effects(control, self._running[control], grace)
                )


async def _cancel_after_effects(control: RunControl, task: asyncio.Task[Any], grace: float) -> None:
    """A thread cannot be stopped, so a tool gets `grace` seconds to finish and be recorded, not left in doubt."""
    deadline = time.monotonic() + grace
    while control.active_effects and time.monotonic() < deadline:
        await asyncio.sleep(0.02)
    task.cancel()
