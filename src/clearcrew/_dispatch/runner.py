"""Carrying out submitted runs, for a server or a worker."""

from __future__ import annotations

import asyncio
import contextlib
import dataclasses
import logging
import time
from collections.abc import Mapping
from functools import cache, partial
from typing import Any

from clearcrew._agent.llm import LLM
from clearcrew._dispatch.desk import Desk
from clearcrew._dispatch.outcome import to_keep
from clearcrew._runtime.config import Leaving, override_run
from clearcrew._runtime.effects import described
from clearcrew._runtime.opening import recorded_inputs
from clearcrew._threads import in_thread
from clearcrew.errors import ClearCrewError, JournalError, RunChanged, RunFailed, RunPaused
from clearcrew.journal import _tickets
from clearcrew.journal._record import RunRecord
from clearcrew.journal._tickets import Turn

logger = logging.getLogger("clearcrew.service")
TICK = 0.25
_GRACE_SECONDS = 5
_REMEMBERED = 10_000
_named_model = cache(LLM)


class Runner:
    def __init__(self, desk: Desk, details: Mapping[str, Any], *, has_peers: bool) -> None:
        """With `has_peers`, a run that this process's crew does not fit is left for another."""
        self.desk, self._details, self._has_peers = desk, dict(details), has_peers
        self.unredacted: dict[tuple[str, str], dict[str, Any]] = {}  # inputs, by run id and their digest
        self._turns: dict[Turn, asyncio.Task[tuple[str | None, bool]]] = {}
        self._stopping: dict[Turn, asyncio.Task[None]] = {}
        self._misfits: dict[str, str] = {}  # why this process's crew cannot do a run, by ticket number
        self._is_draining = False
        self.last_seen = time.monotonic()  # when its event loop last came round

    async def carry_out(self, run_id: str, number: str, given_at: float = 0) -> bool:
        """Take a turn at a run, and say whether it needs another."""
        store = self.desk.store
        claim = store.owner.new_claim()
        try:
            if not (turn := await in_thread(_tickets.take, store, run_id, number, claim, given_at)):
                return False
            problem, fails = await self._see_through(turn)
            goes_on = await in_thread(_tickets.hand_in, store, turn, problem, fails=fails)
        except _tickets.Taken:
            return True
        finally:
            store.owner.let_go(claim)
        if problem:
            gist = problem.partition("\n")[0].rstrip(
                ":"
            )  # a difference in the later lines may quote a prompt
            logger.warning("Run %s %s: %s", run_id, "failed" if fails else "was let go", gist)
        return goes_on

    async def _see_through(self, turn: Turn) -> tuple[str | None, bool]:
        turn.is_leaving = self._is_draining
        self._turns[turn] = task = asyncio.create_task(self._outcome(turn))
        await asyncio.wait([task])
        del self._turns[turn]
        if stopping := self._stopping.pop(turn, None):
            stopping.cancel()
            logger.info("Run %s was stopped.", turn.ticket.run_id)
        if not task.cancelled():
            return task.result()
        turn.is_over = True
        return (None, False) if stopping else ("The crew's own code raised asyncio.CancelledError.", True)

    def leave(self, number: str, given_at: float) -> None:
        """Let one turn's steps under way finish, and start no more. Any thread may ask."""
        for turn in list(self._turns):
            if (turn.ticket.number, turn.ticket.taken) == (number, given_at):
                turn.is_leaving = True

    async def _outcome(self, turn: Turn) -> tuple[str | None, bool]:
        """What kept the run from an end of its own, and whether that is the run's fault and not this process's."""
        # Finding out a second time could run a flow's method again.
        if known := self._misfits.get(turn.ticket.number):
            return known, False
        try:
            await self._play(turn)
            logger.info("Run %s has its answer.", turn.ticket.run_id)
        except RunFailed as error:
            cause = "".join(f": {finding.layer}/{finding.code}" for finding in error.findings[-1:])
            logger.warning("Run %s failed%s. See: clearcrew doctor %s", error.run_id, cause, error.run_id)
        except RunPaused as error:
            logger.info("Run %s waits for a person.", error.run_id)
        except Leaving:
            logger.info("Run %s is left for now.", turn.ticket.run_id)
        except Exception as error:
            turn.is_over = True
            return self._verdict(turn, error)
        return None, False

    def _verdict(self, turn: Turn, error: Exception) -> tuple[str, bool]:
        problem = str(error) if isinstance(error, ClearCrewError) else described(error)
        if isinstance(error, RunChanged):
            problem = f"The run needs a server or worker with the code that began it. {problem}"
        try:
            problem = self.desk.as_stored(problem)
        except JournalError:
            problem = type(error).__name__
        if is_misfit := isinstance(error, RunChanged) and self._has_peers:
            self._misfits[turn.ticket.number] = problem
            if len(self._misfits) > _REMEMBERED:
                del self._misfits[next(iter(self._misfits))]
        return problem, not (is_misfit or isinstance(error, JournalError))

    async def _play(self, turn: Turn) -> None:
        record = RunRecord(self.desk.store, turn.row)
        if record.row.name != self.desk.as_stored(self.desk.name):
            raise RunChanged(
                f"It is a run of {record.row.name!r}, and {self.desk.name!r} took it from the queue."
            )
        kept = self.unredacted.get((record.run_id, record.details["submitted"]))
        inputs = kept or await in_thread(recorded_inputs, record)
        model = _named_model(record.details["with_model"]) if "with_model" in record.details else None
        with override_run(journal=self.desk.journal, model=model, unattended=True, shows_progress=True):
            if record.has_begun:
                # Run live, one branch could record new work before another found that the crew had changed.
                with contextlib.suppress(Leaving, RunFailed, RunPaused):
                    await self._kickoff(inputs, dataclasses.replace(turn, is_rehearsal=True))
            await self._kickoff(inputs, turn)

    async def _kickoff(self, inputs: dict[str, Any], turn: Turn) -> None:
        crew = self.desk.fresh()
        with override_run(turn=turn, keep=partial(to_keep, ran=crew), details=self._details):
            await crew.akickoff(inputs, turn.ticket.run_id)

    async def watch(self) -> None:
        """Stop the runs that were cancelled or taken over. It never returns."""
        while True:
            await asyncio.sleep(TICK)
            self.last_seen = time.monotonic()
            if turns := list(self._turns):
                with contextlib.suppress(JournalError):
                    self._stop(await in_thread(self._withdrawn, turns), _GRACE_SECONDS)

    def _withdrawn(self, turns: list[Turn]) -> list[Turn]:
        found = _tickets.tickets_of(self.desk.store, [turn.ticket.run for turn in turns])
        standing = {(ticket.number, ticket.turns) for ticket in found if not ticket.cancelled}
        return [turn for turn in turns if (turn.ticket.number, turn.ticket.turns) not in standing]

    async def drain(self, seconds: float) -> None:
        """Let the steps under way finish and start no more. After `seconds`, cut those short too."""
        self._is_draining = True
        for turn in self._turns:
            turn.is_leaving = True
        if self._turns:
            await asyncio.wait(self._turns.values(), timeout=seconds)
        self._stop(list(self._turns), 0)

    def _stop(self, turns: list[Turn], grace: float) -> None:
        for turn in turns:
            if turn in self._turns and turn not in self._stopping:
                turn.is_over = True
                self._stopping[turn] = asyncio.create_task(_cut_short(turn, self._turns[turn], grace))


async def _cut_short(turn: Turn, task: asyncio.Task[Any], grace: float) -> None:
    """A thread cannot be stopped, so a tool gets a moment to finish and be recorded, not left in doubt."""
    deadline = time.monotonic() + grace
    while turn.effects and time.monotonic() < deadline:
        await asyncio.sleep(0.02)
    task.cancel()
