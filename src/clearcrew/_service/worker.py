"""A Temporal worker. A run is one activity, which carries only its id: the steps are in the journal."""

from __future__ import annotations

import asyncio
import time
from collections.abc import Callable
from datetime import timedelta
from typing import Any

from temporalio import activity, workflow
from temporalio.common import RetryPolicy
from temporalio.exceptions import ApplicationError, ApplicationErrorCategory
from temporalio.worker import PollerBehaviorSimpleMaximum, UnsandboxedWorkflowRunner, Worker

from clearcrew._runtime.bridge import run_in_background
from clearcrew._service.runner import Runner, logger
from clearcrew._service.temporal import WORKFLOW, Temporal
from clearcrew._threads import in_thread
from clearcrew.errors import JournalError
from clearcrew.journal import MAX_LEASES, UnknownRun

_ACTIVITY = "clearcrew.turn"
_HUNG_SECONDS = 180  # longer than a commit waits for the journal
_RETRIES = RetryPolicy(initial_interval=timedelta(seconds=0.5), maximum_interval=timedelta(seconds=10))


@workflow.defn(name=WORKFLOW, sandboxed=False)
class _Run:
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


async def work(
    temporal: Temporal, runner: Runner, stop: asyncio.Event, *, at_once: int, takeover: float, drain: float
) -> None:
    _Run.takeover = timedelta(seconds=takeover)
    worker = Worker(
        temporal.client,
        task_queue=runner.desk.queue.name,
        workflows=[_Run],
        activities=[_turn(runner)],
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
    chores: list[asyncio.Future[Any]] = [run_in_background(runner.watch())]
    chores += [asyncio.create_task(temporal.sweep()), asyncio.create_task(stop.wait())]
    try:
        async with worker:
            ended, _ = await asyncio.wait(chores, return_when=asyncio.FIRST_COMPLETED)
            chores.append(run_in_background(runner.drain(drain)))
        ended.pop().result()  # if it was not the signal, a worker that can no longer do its job must say so
    finally:
        for chore in chores:
            chore.cancel()


def _turn(runner: Runner) -> Callable[[str], Any]:
    @activity.defn(name=_ACTIVITY)
    async def turn(run_id: str) -> None:
        try:
            if not await _carry_out(runner, run_id):
                return
        except JournalError as error:
            logger.warning("%s", error)
            if isinstance(error, UnknownRun) and activity.info().attempt >= MAX_LEASES:
                return
        # The reason stays in the journal, as it may quote a prompt.
        raise ApplicationError("The run needs another turn.", category=ApplicationErrorCategory.BENIGN)

    return turn


async def _carry_out(runner: Runner, run_id: str) -> bool:
    """Runs have a loop of their own. A tool that blocks it for a while must not look like a dead worker."""
    info = activity.info()
    number, given_at = str(info.workflow_id).rpartition("/")[2], info.started_time.timestamp()
    beat = (info.heartbeat_timeout or _Run.takeover).total_seconds() / 5
    carrying = run_in_background(runner.carry_out(run_id, number, given_at))
    while not carrying.done():
        if time.monotonic() - runner.last_seen < _HUNG_SECONDS:
            activity.heartbeat()
        try:
            await asyncio.wait([carrying], timeout=beat)
        except asyncio.CancelledError:
            if (why := activity.cancellation_details()) and why.cancel_requested:
                await in_thread(runner.desk.queue.cancel, run_id)
            else:  # Temporal thinks that we are gone. If nobody has the run yet, what is under way still counts.
                runner.leave(number, given_at)
    return carrying.result()
