"""Carrying out a queue's runs in this process, with no Temporal."""

from __future__ import annotations

import asyncio
import contextlib
import json

from clearcrew._runtime.bridge import run_in_background
from clearcrew._service.hands import Hands
from clearcrew._service.runner import TICK, Runner, logger
from clearcrew._text import digest
from clearcrew._threads import in_thread
from clearcrew.errors import JournalError
from clearcrew.journal import ACTIVE, QueueEntry, Submission

_RECHECK = 2  # seconds until a run that another live process has is looked at again


class Here(Hands):
    def __init__(self, runner: Runner, at_once: int) -> None:
        super().__init__(runner.desk)
        self.runner, self._at_once = runner, at_once
        self._carried: dict[str, asyncio.Task[None]] = {}  # by ticket number
        self._news = asyncio.Event()
        self._chores = [run_in_background(runner.watch()), asyncio.ensure_future(self._forget())]

    async def submit(self, inputs: str, run_id: str, room: int | None = None) -> Submission:
        """Inputs that the journal redacts reach the run through memory."""
        unredacted, key = self.runner.unredacted, (run_id, digest(inputs))
        if key in unredacted or self.desk.as_stored(inputs) == inputs:
            return await super().submit(inputs, run_id, room)
        unredacted[key] = json.loads(inputs)
        try:
            return await super().submit(inputs, run_id, room)
        except Exception:
            unredacted.pop(key, None)
            raise

    async def hand_over(self, ticket: QueueEntry) -> bool:
        self._news.set()
        return True

    async def sweep(self) -> None:
        """Start the oldest runs as room comes free: also those that a dead process left."""
        desk = self.desk
        while True:
            self._news.clear()
            if len(self._carried) < self._at_once:
                try:
                    self._start(await in_thread(desk.queue.due, self._at_once))
                except JournalError as error:
                    logger.warning("%s", error)
            with contextlib.suppress(TimeoutError):
                async with asyncio.timeout(TICK):
                    await self._news.wait()

    async def drain(self, seconds: float) -> None:
        await run_in_background(self.runner.drain(seconds))
        await asyncio.gather(*self._carried.values())
        for chore in self._chores:
            chore.cancel()

    async def _forget(self) -> None:
        while True:
            await asyncio.sleep(_RECHECK)
            for key in list(self.runner.unredacted):
                with contextlib.suppress(JournalError):
                    record = await in_thread(self.desk.find, key[0])
                    if record and record.row.status not in (*ACTIVE, "paused"):
                        self.runner.unredacted.pop(key, None)

    def _start(self, due: list[QueueEntry]) -> None:
        for ticket in due:
            if ticket.entry_id not in self._carried and len(self._carried) < self._at_once:
                self._carried[ticket.entry_id] = asyncio.create_task(self._carry(ticket))

    async def _carry(self, ticket: QueueEntry) -> None:
        try:
            if await run_in_background(self.runner.carry_out(ticket.run_id, ticket.entry_id)):
                await in_thread(self.desk.queue.defer, [ticket], _RECHECK)
        except JournalError as error:
            logger.warning("%s", error)
            await asyncio.sleep(_RECHECK)
        finally:
            del self._carried[ticket.entry_id]
            self._news.set()
