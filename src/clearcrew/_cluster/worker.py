"""A Temporal worker. A run is one activity, which carries only its id: the steps are in the journal."""

from __future__ import annotations

import asyncio
from collections.abc import Callable
from datetime import timedelta
from typing import Any

from temporalio import activity, workflow
from temporalio.common import RetryPolicy
from temporalio.exceptions import ApplicationError, ApplicationErrorCategory
from temporalio.worker import UnsandboxedWorkflowRunner, Worker

from clearcrew._cluster.temporal import WORKFLOW, Temporal
from clearcrew._dispatch.runner import Runner, logger
from clearcrew._threads import in_thread
from clearcrew.errors import JournalError
from clearcrew.journal import _tickets

_ACTIVITY = "clearcrew.turn"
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
        task_queue=runner.desk.queue,
        workflows=[_Run],
        activities=[_turn(runner, beat=takeover / 8)],
        workflow_runner=UnsandboxedWorkflowRunner(),
        max_concurrent_activities=at_once,
        max_cached_workflows=0,  # a cached workflow would wait for its worker, even for a dead one
        disable_eager_activity_execution=True,
        max_heartbeat_throttle_interval=_Run.takeover / 4,
        graceful_shutdown_timeout=timedelta(seconds=drain + 5),
    )
    chores = [asyncio.create_task(chore) for chore in (runner.watch(), temporal.sweep())]
    try:
        async with worker:
            await stop.wait()
            chores.append(asyncio.create_task(runner.drain(drain)))
    finally:
        for chore in chores:
            chore.cancel()


def _turn(runner: Runner, beat: float) -> Callable[[str], Any]:
    @activity.defn(name=_ACTIVITY)
    async def turn(run_id: str) -> None:
        info = activity.info()
        number, given_at = str(info.workflow_id).rpartition("/")[2], info.started_time.timestamp()
        carrying = asyncio.create_task(runner.carry_out(run_id, number, given_at))
        try:
            await _beating(carrying, beat, cancel=lambda: _tickets.cancel(runner.desk.store, run_id))
            if not carrying.cancelled() and not carrying.result():
                return
        except JournalError as error:
            logger.warning("%s", error)
        # The reason stays in the journal, as it may quote a prompt.
        raise ApplicationError("The run needs another turn.", category=ApplicationErrorCategory.BENIGN)

    return turn


async def _beating(carrying: asyncio.Task[bool], beat: float, cancel: Callable[[], None]) -> None:
    while not carrying.done():
        activity.heartbeat()
        try:
            await asyncio.wait([carrying], timeout=beat)
        except asyncio.CancelledError:
            if (why := activity.cancellation_details()) and why.cancel_requested:
                await in_thread(cancel)
            else:  # Temporal thinks that we are gone. If nobody has the run yet, what is under way still counts.
                carrying.cancel()
