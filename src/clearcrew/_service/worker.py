"""A Temporal worker. A run is one activity, which carries only its id: the steps are in the journal."""

from __future__ import annotations

import asyncio
import contextlib
import time
from datetime import timedelta
from typing import Any

from temporalio import activity, workflow
from temporalio.common import RetryPolicy
from temporalio.exceptions import ActivityError, ApplicationError, ApplicationErrorCategory
from temporalio.service import RPCError
from temporalio.worker import PollerBehaviorSimpleMaximum, UnsandboxedWorkflowRunner, Worker

from clearcrew._runtime.bridge import run_in_background
from clearcrew._service.log import warn_sparingly
from clearcrew._service.runner import Runner
from clearcrew._service.temporal import WORKFLOW, TemporalExecutor
from clearcrew._threads import in_thread
from clearcrew.errors import JournalError
from clearcrew.journal import MAX_LEASES, UnknownRun

_EXECUTE = "clearcrew.turn"
_CANCEL = "clearcrew.cancel"
# Temporal Cloud bills each heartbeat. With three to a takeover, one can be lost and the next still be late.
_HEARTBEATS_PER_TAKEOVER = 3
_PROMPT_START = timedelta(seconds=1)
_RETRIES = RetryPolicy(initial_interval=timedelta(seconds=0.5), maximum_interval=timedelta(seconds=10))


@workflow.defn(name=WORKFLOW, sandboxed=False)
class _RunWorkflow:
    """Retries the activity until the run has ended. A worker that is silent for `takeover` loses the run."""

    takeover = timedelta(seconds=10)

    @workflow.run
    async def run(self, run_id: str) -> None:
        try:
            await workflow.execute_activity(
                _EXECUTE,
                run_id,
                start_to_close_timeout=timedelta(days=365),
                heartbeat_timeout=self.takeover,
                retry_policy=_RETRIES,
                cancellation_type=workflow.ActivityCancellationType.TRY_CANCEL,
            )
        except (ActivityError, asyncio.CancelledError):
            # Only a cancellation ends the retries. An activity hears of it at its next heartbeat, or never if it
            # is not running, so it goes through the journal, which workers watch.
            # A local activity does not wait for one of the slots that runs take.
            await workflow.execute_local_activity(
                _CANCEL, run_id, start_to_close_timeout=timedelta(minutes=3), retry_policy=_RETRIES
            )
            raise


async def run_worker(
    executor: TemporalExecutor,
    runner: Runner,
    stop: asyncio.Event,
    *,
    at_once: int,
    takeover: float,
    drain: float,
) -> None:
    """Execute the runs that Temporal dispatches until `stop` is set, and then drain."""
    _RunWorkflow.takeover = timedelta(seconds=takeover)
    activities = _Activities(executor, runner)
    worker = Worker(
        executor.client,
        task_queue=runner.service.queue.name,
        workflows=[_RunWorkflow],
        activities=[activities.execute_run, activities.cancel_run],
        workflow_runner=UnsandboxedWorkflowRunner(),
        max_concurrent_activities=at_once,
        max_cached_workflows=0,  # a cached workflow would wait for its worker, even for a dead one
        # Each open poll of a frozen worker swallows a task, which is then late by a whole takeover.
        activity_task_poller_behavior=PollerBehaviorSimpleMaximum(2),
        workflow_task_poller_behavior=PollerBehaviorSimpleMaximum(2),
        disable_eager_activity_execution=True,
        # By default the SDK holds a heartbeat back for up to four fifths of the takeover.
        max_heartbeat_throttle_interval=timedelta(seconds=0.25),
        debug_mode=True,  # or a busy machine would be taken for a deadlocked workflow
        graceful_shutdown_timeout=timedelta(seconds=drain + 5),
    )
    tasks: list[asyncio.Future[Any]] = [run_in_background(runner.watch_leases())]
    tasks += [asyncio.create_task(executor.poll_queue()), asyncio.create_task(stop.wait())]
    try:
        async with worker:
            ended, _ = await asyncio.wait(tasks, return_when=asyncio.FIRST_COMPLETED)
            tasks.append(run_in_background(runner.drain(drain)))
        ended.pop().result()  # raises if a background task crashed, and it was not `stop` that ended the wait
    finally:
        for task in tasks:
            task.cancel()


class _Activities:
    def __init__(self, executor: TemporalExecutor, runner: Runner) -> None:
        self._executor, self._runner = executor, runner

    @activity.defn(name=_EXECUTE)
    async def execute_run(self, run_id: str) -> None:
        try:
            is_unfinished = await self._execute_with_heartbeats(run_id)
        except JournalError as error:
            warn_sparingly(error)
            is_hopeless = isinstance(error, UnknownRun) and activity.info().attempt >= MAX_LEASES
            is_unfinished = not is_hopeless
        if is_unfinished:
            # Temporal retries a failed activity. The reason stays in the journal, as it may quote a prompt.
            raise ApplicationError("The run needs another lease.", category=ApplicationErrorCategory.BENIGN)

    @activity.defn(name=_CANCEL)
    async def cancel_run(self, run_id: str) -> None:
        try:
            await in_thread(self._runner.service.queue.cancel, run_id, _entry_id())
        except JournalError as error:  # `poll_queue` will find the workflow cancelled
            warn_sparingly(error)

    async def _execute_with_heartbeats(self, run_id: str) -> bool:
        """Runs are on another event loop, so a tool that blocks that loop briefly does not stop the heartbeats."""
        runner, info, entry_id = self._runner, activity.info(), _entry_id()
        dispatched = info.started_time.timestamp()
        interval = (
            info.heartbeat_timeout or _RunWorkflow.takeover
        ).total_seconds() / _HEARTBEATS_PER_TAKEOVER
        if info.started_time - info.scheduled_time > _PROMPT_START:
            # A cancellation that came while the run waited may not have reached the workflow yet.
            await self._cancel_if_stopped(run_id)
        if time.time() - dispatched > _PROMPT_START.total_seconds():
            activity.heartbeat()  # a worker that was frozen learns from this that the run has gone to another
        execution = run_in_background(runner.execute(run_id, entry_id, dispatched))
        while not execution.done():
            try:
                await asyncio.wait([execution], timeout=interval)
            except asyncio.CancelledError:
                details = activity.cancellation_details()
                if details and details.cancel_requested:
                    await self.cancel_run(run_id)
                else:
                    # Either Temporal takes this worker for dead, or the workflow was terminated. Until another
                    # worker has the run, its steps are still recorded.
                    runner.drain_lease(entry_id, dispatched)
                    await self._cancel_if_stopped(run_id)
            if not execution.done() and not runner.is_hung:  # the activity's start counts as the first
                activity.heartbeat()
        return execution.result()

    async def _cancel_if_stopped(self, run_id: str) -> None:
        with contextlib.suppress(RPCError):  # `poll_queue` asks again
            await self._executor.cancel_if_stopped(run_id, _entry_id())


def _entry_id() -> str:
    return str(activity.info().workflow_id).rpartition("/")[2]
