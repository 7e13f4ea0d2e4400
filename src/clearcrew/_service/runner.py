"""Carrying out submitted runs, for a server or a worker."""

from __future__ import annotations

import asyncio
import contextlib
import dataclasses
import logging
import time
from functools import cache, partial
from typing import Any

from clearcrew._agent.llm import LLM
from clearcrew._runtime.config import RunControl, WorkerShutdown, override_runs
from clearcrew._runtime.step import format_exception
from clearcrew._service.desk import Desk
from clearcrew._service.results import encode_result
from clearcrew._threads import in_thread
from clearcrew.errors import ClearCrewError, JournalError, RunChanged, RunFailed, RunPaused
from clearcrew.journal import LeaseHeld

logger = logging.getLogger("clearcrew.service")
TICK = 0.25
_GRACE_SECONDS = 5
_REMEMBERED = 10_000
_named_model = cache(LLM)


class Runner:
    def __init__(self, desk: Desk, target: str, *, has_peers: bool) -> None:
        """With `has_peers`, a run that this process's crew does not fit is left for another."""
        self.desk, self._target, self._has_peers = desk, target, has_peers
        self.unredacted: dict[tuple[str, str], dict[str, Any]] = {}  # inputs, by run id and their digest
        self._turns: dict[RunControl, asyncio.Task[tuple[str | None, bool]]] = {}
        self._stopping: dict[RunControl, asyncio.Task[None]] = {}
        self._misfits: dict[str, str] = {}  # why this process's crew cannot do a run, by ticket number
        self._is_draining = False
        self.last_seen = time.monotonic()  # when its event loop last came round

    async def carry_out(self, run_id: str, number: str, given_at: float = 0) -> bool:
        """Take a turn at a run, and say whether it needs another."""
        queue = self.desk.queue
        try:
            lease = await in_thread(queue.acquire, run_id, number, given_at)
        except LeaseHeld:
            return True
        if not lease:
            return False
        try:
            problem, fails = await self._see_through(RunControl(lease))
            goes_on = await in_thread(queue.release, lease, problem, fails=fails)
        finally:
            queue.drop(lease)
        if problem:
            gist = problem.partition("\n")[0].rstrip(
                ":"
            )  # a difference in the later lines may quote a prompt
            logger.warning("Run %s %s: %s", run_id, "failed" if fails else "was let go", gist)
        return goes_on

    async def _see_through(self, turn: RunControl) -> tuple[str | None, bool]:
        turn.draining = self._is_draining
        self._turns[turn] = task = asyncio.create_task(self._outcome(turn))
        await asyncio.wait([task])
        del self._turns[turn]
        if stopping := self._stopping.pop(turn, None):
            stopping.cancel()
            logger.info("Run %s was stopped.", turn.lease.entry.run_id)
        if not task.cancelled():
            return task.result()
        turn.revoked = True
        return (None, False) if stopping else ("The crew's own code raised asyncio.CancelledError.", True)

    def leave(self, number: str, given_at: float) -> None:
        """Let one turn's steps under way finish, and start no more. Any thread may ask."""
        for turn in list(self._turns):
            if (turn.lease.entry.entry_id, turn.lease.entry.dispatched) == (number, given_at):
                turn.draining = True

    async def _outcome(self, turn: RunControl) -> tuple[str | None, bool]:
        """What kept the run from an end of its own, and whether that is the run's fault and not this process's."""
        # Finding out a second time could run a flow's method again.
        if known := self._misfits.get(turn.lease.entry.entry_id):
            return known, False
        try:
            await self._play(turn)
            logger.info("Run %s has its answer.", turn.lease.entry.run_id)
        except RunFailed as error:
            cause = "".join(f": {finding.layer}/{finding.code}" for finding in error.findings[-1:])
            logger.warning("Run %s failed%s. See: clearcrew doctor %s", error.run_id, cause, error.run_id)
        except RunPaused as error:
            logger.info("Run %s waits for a person.", error.run_id)
        except WorkerShutdown:
            logger.info("Run %s is left for now.", turn.lease.entry.run_id)
        except Exception as error:
            turn.revoked = True
            return self._verdict(turn, error)
        return None, False

    def _verdict(self, turn: RunControl, error: Exception) -> tuple[str, bool]:
        problem = str(error) if isinstance(error, ClearCrewError) else format_exception(error)
        if isinstance(error, RunChanged):
            problem = f"The run needs a server or worker with the code that began it. {problem}"
        try:
            problem = self.desk.as_stored(problem)
        except JournalError:
            problem = type(error).__name__
        if is_misfit := isinstance(error, RunChanged) and self._has_peers:
            self._misfits[turn.lease.entry.entry_id] = problem
            if len(self._misfits) > _REMEMBERED:
                del self._misfits[next(iter(self._misfits))]
        return problem, not (is_misfit or isinstance(error, JournalError))

    async def _play(self, turn: RunControl) -> None:
        record = turn.lease.record
        attributes = record.row.attributes
        if record.row.name != self.desk.as_stored(self.desk.name):
            raise RunChanged(
                f"It is a run of {record.row.name!r}, and {self.desk.name!r} took it from the queue."
            )
        kept = self.unredacted.get((record.run_id, attributes.submitted or ""))
        inputs = kept or await in_thread(record.given_inputs)
        model = _named_model(attributes.model_override) if attributes.model_override else None
        with override_runs(journal=self.desk.journal, model=model, unattended=True, shows_progress=True):
            if record.has_begun:
                # Run live, one branch could record new work before another found that the crew had changed.
                with contextlib.suppress(WorkerShutdown, RunFailed, RunPaused):
                    await self._kickoff(inputs, dataclasses.replace(turn, verify_only=True))
            await self._kickoff(inputs, turn)

    async def _kickoff(self, inputs: dict[str, Any], turn: RunControl) -> None:
        crew = self.desk.fresh()
        with override_runs(control=turn, encode_result=partial(encode_result, ran=crew), target=self._target):
            await crew.akickoff(inputs, turn.lease.entry.run_id)

    async def watch(self) -> None:
        """Stop the runs that were cancelled or taken over. It never returns."""
        while True:
            await asyncio.sleep(TICK)
            self.last_seen = time.monotonic()
            if turns := list(self._turns):
                with contextlib.suppress(JournalError):
                    self._stop(await in_thread(self._withdrawn, turns), _GRACE_SECONDS)

    def _withdrawn(self, turns: list[RunControl]) -> list[RunControl]:
        revoked = self.desk.queue.revoked([turn.lease for turn in turns])
        return [turn for turn in turns if turn.lease in revoked]

    async def drain(self, seconds: float) -> None:
        """Let the steps under way finish and start no more. After `seconds`, cut those short too."""
        self._is_draining = True
        for turn in self._turns:
            turn.draining = True
        if self._turns:
            await asyncio.wait(self._turns.values(), timeout=seconds)
        self._stop(list(self._turns), 0)

    def _stop(self, turns: list[RunControl], grace: float) -> None:
        for turn in turns:
            if turn in self._turns and turn not in self._stopping:
                turn.revoked = True
                self._stopping[turn] = asyncio.create_task(_cut_short(turn, self._turns[turn], grace))


async def _cut_short(turn: RunControl, task: asyncio.Task[Any], grace: float) -> None:
    """A thread cannot be stopped, so a tool gets a moment to finish and be recorded, not left in doubt."""
    deadline = time.monotonic() + grace
    while turn.active_effects and time.monotonic() < deadline:
        await asyncio.sleep(0.02)
    task.cancel()
