"""Running a crew on workers, from Python."""

from __future__ import annotations

import os
import sys
from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, Any

from clearcrew._crew.api import Crew
from clearcrew._runtime.bridge import run_sync
from clearcrew._runtime.concurrency import gather_limited
from clearcrew._runtime.config import JournalLike
from clearcrew._service.desk import Desk
from clearcrew._service.results import cancel, is_in_hand, result_of, settled, state_of, status_of
from clearcrew._text import escape_controls
from clearcrew._threads import in_thread
from clearcrew.errors import SetupError
from clearcrew.flow import Flow
from clearcrew.journal import RunReader

if TYPE_CHECKING:
    from clearcrew._service.temporal import Temporal

Given = Mapping[str, Any] | None
_SUBMITTED_AT_ONCE = 16


class Cluster:
    """A crew or flow, as `clearcrew worker` runs it. `temporal` is host:port, and `journal` a PostgreSQL URL."""

    def __init__(
        self,
        crew: Crew | Flow[Any],
        *,
        journal: JournalLike = None,
        temporal: str | None = None,
        queue: str | None = None,
    ) -> None:
        from clearcrew._service.temporal import check_shared

        self._desk, self._address = Desk(crew, journal, queue), temporal
        self._temporal: Temporal | None = None
        self.journal, self.queue = self._desk.journal, self._desk.queue.name
        check_shared(self._desk)

    def submit(self, inputs: Given = None, run_id: str | None = None) -> str:
        """Queue a run, and give its id. A known `run_id` that has failed or was cancelled is resumed."""
        return run_sync(self.asubmit(inputs, run_id))

    def result(self, run_id: str, timeout: float | None = None) -> Any:
        """What `kickoff` would return or raise. After `timeout` seconds it raises TimeoutError; the run goes on."""
        return run_sync(self.aresult(run_id, timeout))

    def cancel(self, run_id: str) -> str:
        """Stop a run, and give its status: 'cancelled', unless it had ended."""
        return run_sync(self.acancel(run_id))

    def get(self, run_id: str) -> dict[str, Any]:
        """How a run stands, as the HTTP API gives it."""
        return state_of(self._record(run_id))

    def kickoff(self, inputs: Given = None, run_id: str | None = None) -> Any:
        return run_sync(self.akickoff(inputs, run_id))

    def kickoff_for_each(self, inputs: Iterable[Given]) -> list[Any]:
        """A run for each set of inputs. All are checked and queued, and then awaited in order."""
        return run_sync(self.akickoff_for_each(inputs))

    async def asubmit(self, inputs: Given = None, run_id: str | None = None) -> str:
        if inputs is None and run_id and (await in_thread(self._desk.find, run_id)) is not None:
            await (await self._reached()).submit_again(run_id)
            return run_id
        return await self._submit(self._checked(inputs), run_id)

    async def aresult(self, run_id: str, timeout: float | None = None) -> Any:
        record = await settled(await in_thread(self._record, run_id), timeout)
        if timeout is not None and await in_thread(is_in_hand, record):
            status = await in_thread(status_of, record)
            raise TimeoutError(f"Run {run_id} is still {status} after {timeout:g} s.")
        if record.row.status == "degraded":
            print(
                escape_controls(f"warning: run {run_id} is degraded. See why: clearcrew doctor {run_id}"),
                file=sys.stderr,
            )
        return await in_thread(result_of, record)

    async def acancel(self, run_id: str) -> str:
        return (await cancel(await in_thread(self._record, run_id))).row.status

    async def akickoff(self, inputs: Given = None, run_id: str | None = None) -> Any:
        return await self.aresult(await self.asubmit(inputs, run_id))

    async def akickoff_for_each(self, inputs: Iterable[Given]) -> list[Any]:
        every = [self._checked(each) for each in inputs]
        await self._reached()
        run_ids = await gather_limited(self._submit, every, at_once=_SUBMITTED_AT_ONCE)
        return [await self.aresult(run_id) for run_id in run_ids]

    def _checked(self, given: Given) -> str:
        self._desk.check_unredacted(inputs := self._desk.checked(given))
        return inputs

    async def _submit(self, inputs: str, run_id: str | None = None) -> str:
        temporal, run_id = await self._reached(), os.urandom(8).hex() if run_id is None else run_id
        if not (await temporal.submit(inputs, run_id)).entry:
            await temporal.submit_again(run_id)
        return run_id

    async def _reached(self) -> Temporal:
        from clearcrew._service.temporal import Temporal

        self._temporal = self._temporal or await Temporal.reach(
            self._desk, self._address, expects_workers=True
        )
        return self._temporal

    def _record(self, run_id: str) -> RunReader:
        if not (record := self._desk.find(run_id)):
            raise SetupError(f"No run {run_id!r} was submitted to {self.queue!r} in {self.journal.location}.")
        return record

    def __repr__(self) -> str:
        return f"Cluster({self.queue!r}, {self.journal.location!r})"
