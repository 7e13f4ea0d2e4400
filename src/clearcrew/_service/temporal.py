"""Reaching Temporal, and handing it runs."""

from __future__ import annotations

import asyncio
import os
import re
import warnings
from collections.abc import Sequence
from datetime import timedelta
from functools import cache
from typing import Self

from clearcrew._runtime.concurrency import gather_limited
from clearcrew._secrets import Secrets
from clearcrew._service.desk import Desk
from clearcrew._service.hands import Hands
from clearcrew._service.runner import TICK, logger
from clearcrew._text import clip
from clearcrew._threads import in_thread
from clearcrew.errors import ClearCrewWarning, JournalError, SetupError
from clearcrew.journal import QueueEntry, Submission

try:
    from temporalio.api.taskqueue.v1 import TaskQueue
    from temporalio.api.workflowservice.v1 import DescribeNamespaceRequest, DescribeTaskQueueRequest
    from temporalio.client import Client
    from temporalio.common import WorkflowIDConflictPolicy
    from temporalio.envconfig import ClientConfig
    from temporalio.runtime import (
        LogForwardingConfig,
        LoggingConfig,
        Runtime,
        TelemetryConfig,
        TelemetryFilter,
    )
    from temporalio.service import RPCError
except ImportError:
    raise SetupError('Workers need the cluster extra: pip install ".[cluster]" in a clone.') from None

WORKFLOW = "clearcrew.run"
_INNERMOST = re.compile(r'(?:message|error): "?([^"{}]*[^"{} ])')  # in the dump of a Rust error
_RECHECK = 300
_TIMEOUT = timedelta(seconds=5)


class Temporal(Hands):
    head_start = 10

    def __init__(self, client: Client, desk: Desk) -> None:
        super().__init__(desk)
        self.client = client

    @classmethod
    async def reach(cls, desk: Desk, address: str | None, *, expects_workers: bool = False) -> Self:
        """The namespace, API key and TLS come from Temporal's own variables and profiles."""
        check_shared(desk)
        try:
            config = ClientConfig.load_client_connect_config()
        except Exception as error:
            raise SetupError(
                f"Temporal's settings cannot be used: {error}. Check the TEMPORAL_ variables."
            ) from None
        where = (
            address or os.environ.get("CLEARCREW_TEMPORAL") or config.get("target_host") or "localhost:7233"
        )
        if "@" in where or "://" in where:
            raise SetupError("Temporal's address is host:port. Give a key in TEMPORAL_API_KEY.")
        config["target_host"] = where
        try:
            async with asyncio.timeout(20):
                client = await Client.connect(**config, runtime=_runtime())
                await _check_namespace(client)
                is_deserted = expects_workers and not await _has_workers(client, desk.queue.name)
        except (RuntimeError, ValueError, RPCError, TimeoutError) as error:
            said = Secrets([config.get("api_key")]).scrub(str(error))
            cause = clip([said, *_INNERMOST.findall(said)][-1], 300) or "no answer"
            raise SetupError(
                f"Cannot use Temporal at {where}: {cause}\n  Start one with `clearcrew cluster`, or check --temporal "
                "and the TEMPORAL_NAMESPACE, TEMPORAL_API_KEY and TEMPORAL_TLS variables."
            ) from None
        if is_deserted:
            message = (
                f"No worker is on the queue {desk.queue.name!r}, so its runs wait for `clearcrew worker`."
            )
            warnings.warn(message, ClearCrewWarning, stacklevel=2)
        return cls(client, desk)

    async def submit(self, inputs: str, run_id: str, room: int | None = None) -> Submission:
        self.desk.check_unredacted(inputs)
        return await super().submit(inputs, run_id, room)

    async def hand_over(self, ticket: QueueEntry) -> bool:
        """If Temporal does not take it now, the ticket stays due and `sweep` offers it again."""
        try:
            await self.client.start_workflow(
                WORKFLOW,
                ticket.run_id,
                id=f"{ticket.run_id}/{ticket.entry_id}",
                task_queue=ticket.queue,
                id_conflict_policy=WorkflowIDConflictPolicy.USE_EXISTING,
                task_timeout=_TIMEOUT,
                rpc_timeout=_TIMEOUT,
            )
        except RPCError as error:
            logger.warning(
                "Temporal did not take run %s (%s). It waits in the journal.",
                ticket.run_id,
                error.status.name,
            )
            return False
        return True

    async def sweep(self) -> None:
        """Hand over the runs that were resolved, or that Temporal never got or has lost."""
        while True:
            due: Sequence[QueueEntry] = ()
            try:
                due = await in_thread(self.desk.queue.due, 32)
                taken = await gather_limited(self.hand_over, due)
                await in_thread(
                    self.desk.queue.defer, [t for t, ok in zip(due, taken, strict=True) if ok], _RECHECK
                )
            except JournalError as error:
                logger.warning("%s", error)
            await asyncio.sleep(TICK if due else 2 * TICK)

    async def is_up(self) -> bool:
        try:
            await _check_namespace(self.client)
        except RPCError:
            return False
        return True


def check_shared(desk: Desk) -> None:
    if not desk.queue.is_shared:
        raise SetupError(
            f"Workers share a journal in PostgreSQL, and {desk.journal.location} is not one. Set CLEARCREW_JOURNAL "
            "to a postgresql:// URL. `clearcrew cluster` starts a local one."
        )


@cache
def _runtime() -> Runtime:
    """Temporal's own would print to stdout, where results go. Its warnings are of what it then retries."""
    logs = LoggingConfig(TelemetryFilter("ERROR", "ERROR"), LogForwardingConfig(logger))
    return Runtime(telemetry=TelemetryConfig(logging=logs))


async def _has_workers(client: Client, queue: str) -> bool:
    request = DescribeTaskQueueRequest(namespace=client.namespace, task_queue=TaskQueue(name=queue))
    try:
        for pause in (0, 1):  # one that has just started may not have asked for work yet
            await asyncio.sleep(pause)
            if (await client.workflow_service.describe_task_queue(request, timeout=_TIMEOUT)).pollers:
                return True
    except RPCError:  # it is only for a warning
        return True
    return False


async def _check_namespace(client: Client) -> None:
    request = DescribeNamespaceRequest(namespace=client.namespace)
    await client.workflow_service.describe_namespace(request, timeout=_TIMEOUT)
