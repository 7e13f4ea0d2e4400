"""Whoever carries out a desk's runs: this process, or Temporal's workers."""

from __future__ import annotations

from abc import ABC, abstractmethod

from clearcrew._service.desk import Desk
from clearcrew._threads import in_thread
from clearcrew.journal import QueueEntry, Submission


class Hands(ABC):
    head_start: float = 0  # seconds that a submitter has to hand its run over, before a sweep does

    def __init__(self, desk: Desk) -> None:
        self.desk = desk

    async def submit(self, inputs: str, run_id: str, room: int | None = None) -> Submission:
        submitted = await in_thread(self.desk.submit, inputs, run_id, delay=self.head_start, room=room)
        if submitted.entry:
            await self.hand_over(submitted.entry)
        return submitted

    async def submit_again(self, run_id: str, room: int | None = None) -> None:
        if ticket := await in_thread(self.desk.queue.resubmit, run_id, delay=self.head_start, room=room):
            await self.hand_over(ticket)

    @abstractmethod
    async def hand_over(self, ticket: QueueEntry) -> bool: ...

    @abstractmethod
    async def sweep(self) -> None:
        """See to the tickets that are due, such as those of resolved runs. It never returns."""

    async def is_up(self) -> bool:
        return True

    async def drain(self, seconds: float) -> None:  # noqa: B027
        """Wind up the runs that this process has."""
