"""Running a crew on workers, from Python."""

from __future__ import annotations

import os
from collections.abc import Iterable, Mapping
from functools import partial
from typing import Any

from clearcrew._console import tell
from clearcrew._crew.api import Crew
from clearcrew._crew.for_each import item_id, read_batch_id
from clearcrew._crew.inputs import Inputs
from clearcrew._runtime.bridge import run_sync
from clearcrew._runtime.concurrency import gather_limited
from clearcrew._runtime.config import JournalLike
from clearcrew._runtime.links import outer_scope
from clearcrew._service.executor import Submitter
from clearcrew._service.results import (
    cancel_and_wait,
    is_in_progress,
    read_result,
    read_state,
    read_status,
    wait_until_settled,
)
from clearcrew._service.service import CrewService
from clearcrew._text import digest
from clearcrew._threads import in_thread
from clearcrew.errors import RunFailed, RunPaused, SetupError
from clearcrew.flow import Flow
from clearcrew.journal import JournalReader, RunReader

_SUBMITTED_AT_ONCE = 16


class Cluster:
    """A client for the workers that run a crew or flow. Each method has an async form, except `get`.

    Args:
        crew: The crew or flow that `clearcrew worker` runs.
        journal: The workers' journal, as a PostgreSQL URL or a `Journal`. The default is the crew's own
            journal, or else CLEARCREW_JOURNAL.
        temporal: Temporal's address, as host:port. The default is CLEARCREW_TEMPORAL, or else
            TEMPORAL_ADDRESS, or else localhost:7233.
        queue: The name of the workers' queue. The default is the crew's name, or the flow's class name.

    Attributes:
        journal: The `Journal` that holds the runs.
        queue: The name of the queue.
    """

    def __init__(
        self,
        crew: Crew | Flow[Any],
        *,
        journal: JournalLike = None,
        temporal: str | None = None,
        queue: str | None = None,
    ) -> None:
        # Imported here because it raises without the cluster extra, and this class must import without it.
        from clearcrew._service.temporal import connect_submitter

        self._service = CrewService(crew, journal, queue)
        self._service.check_journal_is_shared()
        self._connect = partial(connect_submitter, self._service, temporal)
        self._submitters: dict[int, Submitter] = {}  # by process id: a forked child cannot use its parent's
        self.journal = self._service.journal
        self.queue = self._service.queue.name

    def __repr__(self) -> str:
        return f"Cluster({self.queue!r}, {self.journal.location!r})"

    def submit(self, inputs: Mapping[str, Any] | None = None, run_id: str | None = None) -> str:
        """Queue a run, and return its id. A known `run_id` that has failed or was cancelled is resumed."""
        return run_sync(self.asubmit(inputs, run_id))

    def result(self, run_id: str, timeout: float | None = None) -> Any:
        """Wait for a run, and return or raise what `kickoff` would.

        After `timeout` seconds this raises TimeoutError, and the run goes on.
        """
        return run_sync(self.aresult(run_id, timeout))

    def cancel(self, run_id: str) -> str:
        """Stop a run, and return its status: "cancelled", unless the run had already ended."""
        return run_sync(self.acancel(run_id))

    def get(self, run_id: str) -> dict[str, Any]:
        """A run's status and its result so far, with the same fields as in the HTTP API."""
        return read_state(self._find(run_id)).to_json()

    def kickoff(self, inputs: Mapping[str, Any] | None = None, run_id: str | None = None) -> Any:
        """Submit a run, and wait for its result."""
        return run_sync(self.akickoff(inputs, run_id))

    def kickoff_for_each(
        self, inputs: Iterable[Mapping[str, Any] | None], run_id: str | None = None
    ) -> list[Any]:
        """Check every set of inputs, queue a run for each, and return the results in order.

        The same `run_id` again goes on where it stopped.
        """
        return run_sync(self.akickoff_for_each(inputs, run_id))

    async def asubmit(self, inputs: Mapping[str, Any] | None = None, run_id: str | None = None) -> str:
        """The same as `submit`, for async code."""
        if inputs is None and run_id and await in_thread(self._service.queue.find, run_id) is not None:
            submitter = await self._get_submitter()
            await submitter.resubmit(run_id)
            return run_id
        validated = self._validate_inputs(inputs)
        return await self._submit(validated, self._new_id(validated) if run_id is None else run_id)

    async def aresult(self, run_id: str, timeout: float | None = None) -> Any:
        """The same as `result`, for async code."""
        record = await wait_until_settled(await in_thread(self._find, run_id), timeout)
        if timeout is not None and await in_thread(is_in_progress, record):
            status = await in_thread(read_status, record)
            raise TimeoutError(f"Run {run_id} is still {status} after {timeout:g} s.")
        if record.row.status == "degraded":
            tell(f"warning: run {run_id} is degraded. See why: clearcrew doctor {run_id}")
        return await in_thread(read_result, record)

    async def acancel(self, run_id: str) -> str:
        """The same as `cancel`, for async code."""
        record = await cancel_and_wait(await in_thread(self._find, run_id))
        return record.row.status

    async def akickoff(self, inputs: Mapping[str, Any] | None = None, run_id: str | None = None) -> Any:
        """The same as `kickoff`, for async code."""
        return await self.aresult(await self.asubmit(inputs, run_id))

    async def akickoff_for_each(
        self, inputs: Iterable[Mapping[str, Any] | None], run_id: str | None = None
    ) -> list[Any]:
        """The same as `kickoff_for_each`, for async code."""
        validated = [self._validate_inputs(each) for each in inputs]
        batch_id = self._new_id(*validated) if run_id is None else read_batch_id(run_id)
        items = {item_id(batch_id, number): each for number, each in enumerate(validated)}
        if run_id is not None:
            await in_thread(self._check_items, items)
        await self._get_submitter()  # so that the submissions share one connection
        results: list[Any] = []
        try:
            await gather_limited(
                lambda item: self._submit(items[item], item), list(items), at_once=_SUBMITTED_AT_ONCE
            )
            for item in items:
                results.append(await self.aresult(item))
        except Exception as error:
            note = f"To go on, call kickoff_for_each again with the same inputs and run_id={batch_id!r}."
            if isinstance(error, RunFailed | RunPaused):
                error.outputs, error.args = results, (f"{error}\n  {note}",)
            else:
                error.add_note(note)
            raise
        return results

    def _new_id(self, *inputs: Inputs) -> str:
        """Inside a run, the id follows from the place, so that a resumed run finds what it had submitted."""
        if scope := outer_scope():
            key = scope.key_for("submit", self.queue, *(each.json for each in inputs))
            return digest(scope.span.span_id, key)
        return os.urandom(8).hex()

    def _check_items(self, items: Mapping[str, Inputs]) -> None:
        """An edited list is refused before any of it is queued."""
        reader = JournalReader(self.journal)
        for run_id, inputs in items.items():
            if record := reader.get(run_id):
                self._service.check_is_same_run(record, inputs)

    def _validate_inputs(self, given: Mapping[str, Any] | None) -> Inputs:
        """The inputs, if workers can use them. `clearcrew eval --workers` checks its cases with this."""
        inputs = self._service.validate_inputs(given)
        self._service.check_unredacted(inputs)
        return inputs

    async def _submit(self, inputs: Inputs, run_id: str) -> str:
        submitter = await self._get_submitter()
        submission = await submitter.submit(inputs, run_id)
        if not submission.entry:  # the journal already had this run
            await submitter.resubmit(run_id)
        return run_id

    async def _get_submitter(self) -> Submitter:
        pid = os.getpid()
        if pid not in self._submitters:
            self._submitters[pid] = await self._connect()
        return self._submitters[pid]

    def _find(self, run_id: str) -> RunReader:
        record = self._service.queue.find(run_id)
        if not record:
            raise SetupError(
                f"No run {run_id!r} was submitted to the queue {self.queue!r} in {self.journal.location}."
            )
        return record
