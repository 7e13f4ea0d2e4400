"""A Temporal worker. A run is one activity, which carries only its id: the steps are in the journal."""

from __future__ import annotations

import asyncio
import time
from collections.abc import Awaitable, Callable
from datetime import timedelta
from typing import Any

from temporalio import activity, workflow
from temporalio.common import RetryPolicy
from temporalio.exceptions import ApplicationError, ApplicationErrorCategory
from temporalio.worker import PollerBehaviorSimpleMaximum, UnsandboxedWorkflowRunner, Worker

from clearcrew._runtime.bridge import run_in_background
from clearcrew._service.runner import Runner, logger
from clearcrew._service.temporal import WORKFLOW, TemporalExecutor
from clearcrew._threads import in_thread
from clearcrew.errors import JournalError
from clearcrew.journal import MAX_LEASES, UnknownRun

_ACTIVITY = "clearcrew.turn"
_HUNG_SECONDS = 180  # longer than a commit waits for the journal
_RETRIES = RetryPolicy(initial_interval=timedelta(seconds=0.5), maximum_interval=timedelta(seconds=10))


@workflow.defn(name=WORKFLOW, sandboxed=False)
class _RunWorkflow:
    """Retries the activity until the run has ended. A worker that is silent for `takeover` loses the run."""

    takeover = timedelta(seconds=10)

    @workflow.run
    async def run(self, run_id: str) -> None:
        await workflow.execute_activity(
            _ACTIVITY,
            run_id,
            start_to_close_timeout=timedelta(days=365),
            heartbeat_timeout=self.takeover,
            retry_policy=_RETRIES,
            cancellation_type=workflow.ActivityCancellationType.WAIT_CANCELLATION_COMPLETED,
        )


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
    worker = Worker(
        executor.client,
        task_queue=runner.service.queue.name,
        workflows=[_RunWorkflow],
        activities=[_make_activity(runner)],
        workflow_runner=UnsandboxedWorkflowRunner(),
        max_concurrent_activities=at_once,
        max_cached_workflows=0,  # a cached workflow would wait for its worker, even for a dead one
        # Each open poll of a frozen worker swallows a task, which is then late by a whole takeover.
        activity_task_poller_behavior=PollerBehaviorSimpleMaximum(2),
        workflow_task_poller_behavior=PollerBehaviorSimpleMaximum(2),
        disable_eager_activity_execution=True,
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


def _make_activity(runner: Runner) -> Callable[[str], Awaitable[None]]:
    @activity.defn(name=_ACTIVITY)
    async def execute_run(run_id: str) -> None:
        try:
            is_unfinished = await _execute_with_heartbeats(runner, run_id)
        except JournalError as error:
            logger.warning("%s", error)
            is_hopeless = isinstance(error, UnknownRun) and activity.info().attempt >= MAX_LEASES
            is_unfinished = not is_hopeless
        if is_unfinished:
            # Temporal retries a failed activity. The reason stays in the journal, as it may quote a prompt.
            raise ApplicationError("The run needs another lease.", category=ApplicationErrorCategory.BENIGN)

    return execute_run


async def _execute_with_heartbeats(runner: Runner, run_id: str) -> bool:
    """Runs are on another event loop, so a tool that blocks that loop briefly does not stop the heartbeats."""
    info = activity.info()
    entry_id = str(info.workflow_id).rpartition("/")[2]
    dispatched = info.started_time.timestamp()
    interval = (info.heartbeat_timeout or _RunWorkflow.takeover).total_seconds() / 5
    execution = run_in_background(runner.execute(run_id, entry_id, dispatched))
    while not execution.done():
        if time.monotonic() - runner.loop_seen_at < _HUNG_SECONDS:
            activity.heartbeat()
        try:
            await asyncio.wait([execution], timeout=interval)
        except asyncio.CancelledError:
            details = activity.cancellation_details()
            if details and details.cancel_requested:
                await in_thread(runner.service.queue.cancel, run_id)
            else:
                # Temporal takes this worker for dead. Until another has the run, its steps are still recorded.
                runner.drain_lease(entry_id, dispatched)
    return execution.result()
