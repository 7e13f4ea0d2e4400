"""Carrying out submitted runs, for a server or a worker."""

from __future__ import annotations

import asyncio
import contextlib
import dataclasses
import json
import logging
from collections.abc import Mapping
from functools import cache, partial
from typing import Any

from clearcrew._agent.llm import LLM
from clearcrew._dispatch.desk import Desk
from clearcrew._dispatch.outcome import to_keep
from clearcrew._runtime.effects import described
from clearcrew._runtime.opening import recorded_inputs
from clearcrew._runtime.order import Leaving, surrounded
from clearcrew._threads import in_thread
from clearcrew.errors import ClearCrewError, JournalError, RunChanged, RunFailed, RunPaused
from clearcrew.journal import _tickets
from clearcrew.journal._record import RunRecord
from clearcrew.journal._tickets import Turn

logger = logging.getLogger("clearcrew.service")
TICK = 0.25
_STOPS = {RunPaused: "waits for a person", Leaving: "was handed back"}
_named_model = cache(LLM)


class Runner:
    def __init__(self, desk: Desk, details: Mapping[str, Any], *, has_peers: bool) -> None:
        """With `has_peers`, a run that this process's crew does not fit is left for another."""
        self.desk, self._details, self._has_peers = desk, dict(details), has_peers
        self.unredacted: dict[tuple[str, str], dict[str, Any]] = {}  # inputs, by run id and their digest
        self._turns: dict[Turn, asyncio.Task[tuple[str | None, bool]]] = {}
        self._is_draining = False

    async def carry_out(self, run_id: str, number: str, given_at: float = 0) -> bool:
        """Take a turn at a run, and say whether it needs another. Cancelling this lets steps under way finish."""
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
        if problem:  # its first line: a difference in the later ones may quote a prompt
            logger.warning(
                "Run %s %s: %s", run_id, "failed" if fails else "was let go", problem.partition("\n")[0]
            )
        return goes_on

    async def _see_through(self, turn: Turn) -> tuple[str | None, bool]:
        turn.is_leaving = self._is_draining
        self._turns[turn] = task = asyncio.create_task(self._outcome(turn))
        while not task.done():
            try:
                await asyncio.wait([task])
            except asyncio.CancelledError:
                turn.is_leaving = True
        del self._turns[turn]
        return (None, False) if task.cancelled() else task.result()

    async def _outcome(self, turn: Turn) -> tuple[str | None, bool]:
        """What kept the run from an end of its own, and whether that is the run's fault and not this process's."""
        may_go_on = False
        try:
            await self._play(turn)
            logger.info("Run %s has its answer.", turn.ticket.run_id)
        except (RunFailed, RunPaused, Leaving) as error:
            logger.info("Run %s %s.", turn.ticket.run_id, _STOPS.get(type(error), "failed"))
            may_go_on = type(error) in _STOPS
        except Exception as error:
            turn.is_over = True
            problem = str(error) if isinstance(error, ClearCrewError) else described(error)
            may_pass = isinstance(error, JournalError) or (isinstance(error, RunChanged) and self._has_peers)
            if isinstance(error, RunChanged):
                problem = f"This process has other code than the one that began the run. {problem}"
            with contextlib.suppress(JournalError):
                return self.desk.as_stored(problem), not may_pass
            return type(error).__name__, not may_pass
        finally:
            if not may_go_on:
                self.unredacted.pop(_key(turn), None)
        return None, False

    async def _play(self, turn: Turn) -> None:
        record = RunRecord(self.desk.store, turn.row)
        inputs = self.unredacted.get(_key(turn)) or await in_thread(recorded_inputs, record)
        model = _named_model(record.details["with_model"]) if "with_model" in record.details else None
        with surrounded(journal=self.desk.journal, model=model, unattended=True, shows_progress=True):
            if record.has_begun:
                # Run live, one branch could record new work before another found that the crew had changed.
                with contextlib.suppress(Leaving, RunFailed, RunPaused):
                    await self._kickoff(inputs, dataclasses.replace(turn, is_rehearsal=True))
            await self._kickoff(inputs, turn)

    async def _kickoff(self, inputs: dict[str, Any], turn: Turn) -> None:
        crew = self.desk.fresh()
        with surrounded(turn=turn, keep=partial(to_keep, ran=crew), details=self._details):
            await crew.akickoff(inputs, turn.ticket.run_id)

    async def watch(self) -> None:
        """Stop the runs that were cancelled or taken over. It never returns."""
        while True:
            await asyncio.sleep(TICK)
            if turns := list(self._turns):
                with contextlib.suppress(JournalError):
                    found = await in_thread(
                        _tickets.tickets_of, self.desk.store, [t.ticket.run for t in turns]
                    )
                    standing = {(t.number, t.turns) for t in found if not t.cancelled}
                    self._stop([t for t in turns if (t.ticket.number, t.ticket.turns) not in standing])

    async def drain(self, seconds: float) -> None:
        """Let the steps under way finish and start no more. After `seconds`, cut those short too."""
        self._is_draining = True
        for turn in self._turns:
            turn.is_leaving = True
        if self._turns:
            await asyncio.wait(self._turns.values(), timeout=seconds)
        self._stop(list(self._turns))

    def _stop(self, turns: list[Turn]) -> None:
        for turn in turns:
            if turn in self._turns and not turn.is_over:
                turn.is_over = True
                self._turns[turn].cancel()


def _key(turn: Turn) -> tuple[str, str]:
    return turn.row.run_id, json.loads(turn.row.details)["submitted"]
