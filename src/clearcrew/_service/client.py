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
from clearcrew._runtime.config import JournalLike, current_overrides
from clearcrew._runtime.links import id_in_trial, outer_scope
from clearcrew._service.executor import Submitter
from clearcrew._service.results import (
    cancel_and_wait,
    is_in_progress,
    read_result,
    read_state,
    read_status,
    wait_until_settled,
)
from clearcrew._service.service import CrewService, NewRun
from clearcrew._text import digest
from clearcrew._threads import in_thread
from clearcrew.errors import RunChanged, RunFailed, RunPaused, SetupError
from clearcrew.flow import Flow
from clearcrew.journal import (
    FINISHED,
    JournalReader,
    Labels,
    RunReader,
    inherit_label_keys,
    label_keys,
    label_keys_of,
    read_labels,
)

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

    def submit(
        self,
        inputs: Mapping[str, Any] | None = None,
        run_id: str | None = None,
        *,
        session: str | None = None,
        metadata: Mapping[str, Any] | None = None,
    ) -> str:
        """Queue a run, and return its id. A known `run_id` that has failed or was cancelled is resumed.

        `session` and `metadata` are as for `Crew.kickoff`. A message that answers a turn's question gives
        that turn's id.
        """
        return run_sync(self.asubmit(inputs, run_id, session=session, metadata=metadata))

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

    def kickoff(
        self,
        inputs: Mapping[str, Any] | None = None,
        run_id: str | None = None,
        *,
        session: str | None = None,
        metadata: Mapping[str, Any] | None = None,
    ) -> Any:
        """Submit a run, and wait for its result."""
        return run_sync(self.akickoff(inputs, run_id, session=session, metadata=metadata))

    def kickoff_for_each(
        self,
        inputs: Iterable[Mapping[str, Any] | None],
        run_id: str | None = None,
        *,
        session: str | None = None,
        metadata: Mapping[str, Any] | None = None,
    ) -> list[Any]:
        """Check every set of inputs, queue a run for each, and return the results in order.

        The same `run_id` again goes on where it stopped.
        """
        return run_sync(self.akickoff_for_each(inputs, run_id, session=session, metadata=metadata))

    async def asubmit(
        self,
        inputs: Mapping[str, Any] | None = None,
        run_id: str | None = None,
        *,
        session: str | None = None,
        metadata: Mapping[str, Any] | None = None,
    ) -> str:
        """The same as `submit`, for async code."""
        return (await self._submit_or_resume(inputs, run_id, read_labels(session, metadata)))[0]

    async def aresult(self, run_id: str, timeout: float | None = None) -> Any:
        """The same as `result`, for async code."""
        return await self._result(run_id, None, timeout)

    async def acancel(self, run_id: str) -> str:
        """The same as `cancel`, for async code."""
        record, scope = await in_thread(self._find, run_id), outer_scope()
        if not (scope and scope.run.overrides.trial and record.row.origin == "live"):  # a trial has no effect
            record = await cancel_and_wait(record)
        return record.row.status

    async def akickoff(
        self,
        inputs: Mapping[str, Any] | None = None,
        run_id: str | None = None,
        *,
        session: str | None = None,
        metadata: Mapping[str, Any] | None = None,
    ) -> Any:
        """The same as `kickoff`, for async code."""
        return await self._result(
            *await self._submit_or_resume(inputs, run_id, read_labels(session, metadata))
        )

    async def akickoff_for_each(
        self,
        inputs: Iterable[Mapping[str, Any] | None],
        run_id: str | None = None,
        *,
        session: str | None = None,
        metadata: Mapping[str, Any] | None = None,
    ) -> list[Any]:
        """The same as `kickoff_for_each`, for async code."""
        labels, validated = read_labels(session, metadata), [self._validate_inputs(each) for each in inputs]
        batch_id = (
            _new_id(self.queue, labels, *validated) if run_id is None else id_in_trial(read_batch_id(run_id))
        )
        runs = [
            _new_run(item_id(batch_id, n), each, labels, True)._replace(is_turn=False)
            for n, each in enumerate(validated)
        ]
        if run_id is not None:
            await in_thread(self._check_items, runs)
        await self._get_submitter()  # so that the submissions share one connection
        results: list[Any] = []
        try:
            await gather_limited(self._submit, runs, at_once=_SUBMITTED_AT_ONCE)
            for run in runs:
                results.append(await self._result(run.run_id, run.inputs))
        except Exception as error:
            note = f"To go on, call kickoff_for_each again with the same inputs and run_id={batch_id!r}."
            if isinstance(error, RunFailed | RunPaused):
                error.outputs, error.args = results, (f"{error}\n  {note}",)
            else:
                error.add_note(note)
            raise
        return results

    def _check_items(self, runs: list[NewRun]) -> None:
        """An edited list is refused before any of it is queued."""
        reader = JournalReader(self.journal)
        for run in runs:
            if record := reader.get(run.run_id):
                self._service.check_is_same_run(record, run)

    def _validate_inputs(self, given: Mapping[str, Any] | None) -> Inputs:
        """The inputs, if workers can use them. `clearcrew eval --workers` checks its cases with this."""
        return self._service.validate_inputs(given)

    async def _submit_or_resume(
        self, given: Mapping[str, Any] | None, run_id: str | None, labels: Labels
    ) -> tuple[str, Inputs | None]:
        run_id = run_id and id_in_trial(run_id)
        if given is None and run_id and (record := await in_thread(self._service.queue.find, run_id)):
            if not set(label_keys_of(record.row)).issuperset(label_keys(*labels)):
                raise RunChanged(
                    f"Run {run_id} was submitted with another session or metadata. Use another id."
                )
            await (await self._get_submitter()).resubmit(run_id)
            return run_id, None
        inputs, is_chosen = self._validate_inputs(given), run_id is not None
        run = _new_run(
            _new_id(self.queue, labels, inputs) if run_id is None else run_id, inputs, labels, is_chosen
        )
        run_id = await self._submit(run)
        return run_id, inputs if run_id == run.run_id else None

    async def _submit(self, run: NewRun) -> str:
        """Return the run's id or, if the message answers a question, that of the run which had asked."""
        submitter = await self._get_submitter()
        submission = await submitter.submit(run)
        if (
            not submission.entry and submission.record.run_id == run.run_id
        ):  # the journal already had this run
            await submitter.resubmit(run.run_id)
        return submission.record.run_id

    async def _result(self, run_id: str, inputs: Inputs | None, timeout: float | None = None) -> Any:
        record = await wait_until_settled(await in_thread(self._find, run_id), timeout)
        if timeout is not None and await in_thread(is_in_progress, record):
            status = await in_thread(read_status, record)
            raise TimeoutError(f"Run {run_id} is still {status} after {timeout:g} s.")
        if record.row.status == "degraded":
            tell(f"warning: run {run_id} is degraded. See why: clearcrew doctor {run_id}")
        if inputs is not None and record.row.attributes.redacts:
            record.exact(inputs.json)  # the caller gets back what the hook removed from its own inputs
        if outer_scope() and record.row.status in FINISHED and await in_thread(_has_stand_ins, record):
            raise SetupError(
                f"The result of run {run_id} was redacted, and this run would take the stand-ins for real text. "
                "Kick the crew off here and not on a worker, or use `Cluster.get` for the redacted text."
            )
        return await in_thread(read_result, record)

    async def _get_submitter(self) -> Submitter:
        pid = os.getpid()
        if pid not in self._submitters:
            self._submitters[pid] = await self._connect()
        return self._submitters[pid]

    def _find(self, run_id: str) -> RunReader:
        """In a trial, an id that its code chose means the trial's own run, if it has submitted one."""
        ids = dict.fromkeys([id_in_trial(run_id), run_id])
        record = next(filter(None, map(self._service.queue.find, ids)), None)
        if not record:
            raise SetupError(
                f"No run {run_id!r} was submitted to the queue {self.queue!r} in {self.journal.location}."
            )
        return record


def _has_stand_ins(record: RunReader) -> bool:
    return record.row.attributes.redacts and record.is_redacted(record.spans[0])


def _new_id(queue: str, labels: Labels, *inputs: Inputs) -> str:
    """Inside a run, the id follows from the place, so that a resumed run finds what it had submitted."""
    if scope := outer_scope():
        key = scope.key_for("submit", queue, *(each.json for each in inputs), *filter(None, labels))
        return digest(scope.span.span_id, key)
    return os.urandom(8).hex()


def _new_run(run_id: str, inputs: Inputs, labels: Labels, has_chosen_id: bool) -> NewRun:
    """A run that is submitted from inside another belongs to the same person, and to the same trial."""
    around = scope.run.overrides if (scope := outer_scope()) else current_overrides()
    session, keys = labels.session or around.labels.session, []
    if scope and not labels.metadata:  # a queued or resumed run has only redacted metadata to hand down
        outer = (scope.run.mode.record or scope.run.writer).row
        keys = inherit_label_keys(outer.attributes.label_keys, session)
    labels = Labels(session, labels.metadata or around.labels.metadata)
    return NewRun(run_id, inputs, labels, around.trial, has_chosen_id, keys, is_turn=not scope)
