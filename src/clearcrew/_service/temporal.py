"""The executor that dispatches queued runs to workers through Temporal."""

from __future__ import annotations

import asyncio
import ctypes
import os
import re
import time
import weakref
from collections.abc import Sequence
from datetime import timedelta
from functools import cache
from typing import NamedTuple, Self

from clearcrew._console import warn
from clearcrew._exceptions import error_text
from clearcrew._keys import register_keys
from clearcrew._runtime.concurrency import gather_limited
from clearcrew._secrets import Secrets
from clearcrew._service.executor import Executor, Submitter
from clearcrew._service.log import logger, warn_sparingly
from clearcrew._service.runner import POLL_SECONDS
from clearcrew._service.service import CrewService
from clearcrew._text import clip
from clearcrew._threads import in_thread
from clearcrew.errors import JournalError, SetupError
from clearcrew.journal import QueueEntry

try:
    from temporalio.api.taskqueue.v1 import TaskQueue
    from temporalio.api.workflowservice.v1 import DescribeNamespaceRequest, DescribeTaskQueueRequest
    from temporalio.client import Client, WorkflowExecutionStatus
    from temporalio.common import WorkflowIDConflictPolicy, WorkflowIDReusePolicy
    from temporalio.envconfig import ClientConfig
    from temporalio.exceptions import WorkflowAlreadyStartedError
    from temporalio.runtime import (
        LogForwardingConfig,
        LoggingConfig,
        Runtime,
        TelemetryConfig,
        TelemetryFilter,
    )
    from temporalio.service import RPCError, ServiceClient
except ImportError:
    raise SetupError('Workers need the cluster extra: pip install ".[cluster]" in a clone.') from None

WORKFLOW = "clearcrew.run"
_RUST_ERROR_MESSAGE = re.compile(r'(?:message|error): "?([^"{}]*[^"{} ])')
_MAX_REDISPATCH_SECONDS = 300
_STOPPED = WorkflowExecutionStatus.CANCELED, WorkflowExecutionStatus.TERMINATED
_ENTRIES_PER_POLL = 32
_CONNECT_SECONDS = 20
_TIMEOUT = timedelta(seconds=5)

_connections: weakref.WeakSet[ServiceClient] = weakref.WeakSet()


class TemporalExecutor(Executor):
    """Starts one Temporal workflow for each queue entry. The workflow carries only the run's id."""

    dispatch_seconds = 10

    def __init__(self, client: Client, service: CrewService) -> None:
        super().__init__(service)
        self.client = client

    @classmethod
    async def connect(
        cls, service: CrewService, address: str | None, *, expects_workers: bool = False
    ) -> Self:
        """Connect to Temporal. With `expects_workers`, warn if no worker is on the queue.

        The namespace, API key and TLS settings come from Temporal's own variables and profiles.
        """
        service.check_journal_is_shared()
        try:
            config = ClientConfig.load_client_connect_config()
        except Exception as error:
            raise SetupError(
                f"Temporal's settings cannot be used: {error_text(error)}. Check the TEMPORAL_ variables."
            ) from None
        address = (
            address or os.environ.get("CLEARCREW_TEMPORAL") or config.get("target_host") or "localhost:7233"
        )
        if "@" in address or "://" in address:
            raise SetupError("Write Temporal's address as host:port. Give an API key in TEMPORAL_API_KEY.")
        config["target_host"] = address
        register_keys(config.get("api_key"))
        try:
            async with asyncio.timeout(_CONNECT_SECONDS):
                client = await Client.connect(**config, runtime=_runtime().runtime)
                _connections.add(client.service_client)
                await _check_namespace(client)
                lacks_workers = expects_workers and not await _has_workers(client, service.queue.name)
        except (RuntimeError, ValueError, RPCError, TimeoutError) as error:
            raise SetupError(
                f"Cannot use Temporal at {address}: {_root_cause(error, config.get('api_key'))}\n"
                "  Start a local Temporal with `clearcrew cluster`, or check --temporal "
                "and the TEMPORAL_NAMESPACE, TEMPORAL_API_KEY and TEMPORAL_TLS variables."
            ) from None
        if lacks_workers:
            message = (
                f"No worker is on the queue {service.queue.name!r}, so its runs wait for `clearcrew worker`."
            )
            warn(message, stacklevel=2)
        return cls(client, service)

    async def dispatch(self, entry: QueueEntry) -> bool:
        """If Temporal does not accept the run, its entry stays due and `poll_queue` dispatches it again."""
        try:
            try:
                await self._start_workflow(entry, WorkflowIDReusePolicy.REJECT_DUPLICATE)
            except WorkflowAlreadyStartedError:  # the workflow has closed
                if not await self.cancel_if_stopped(entry.run_id, entry.entry_id):
                    await self._start_workflow(entry, WorkflowIDReusePolicy.ALLOW_DUPLICATE)
        except RPCError as error:
            logger.warning(
                "Temporal did not accept run %s (%s). The run stays queued in the journal.",
                entry.run_id,
                error.status.name,
            )
            return False
        return True

    async def _start_workflow(self, entry: QueueEntry, if_closed: WorkflowIDReusePolicy) -> None:
        await self.client.start_workflow(
            WORKFLOW,
            entry.run_id,
            id=_workflow_id(entry.run_id, entry.entry_id),
            task_queue=entry.queue,
            id_conflict_policy=WorkflowIDConflictPolicy.USE_EXISTING,
            id_reuse_policy=if_closed,
            task_timeout=_TIMEOUT,
            rpc_timeout=_TIMEOUT,
        )

    async def cancel_if_stopped(self, run_id: str, entry_id: str) -> bool:
        """Cancel the run if a person has cancelled or terminated its workflow, and say whether one has."""
        handle = self.client.get_workflow_handle(_workflow_id(run_id, entry_id))
        found = await handle.describe(rpc_timeout=_TIMEOUT)
        if found.status in _STOPPED or found.raw_description.workflow_extended_info.cancel_requested:
            await in_thread(self.service.queue.cancel, run_id, entry_id)
            return True
        return False

    async def poll_queue(self) -> None:
        """Dispatch the runs that were resolved, or that Temporal never got or has lost.

        This is also how a queued run is found whose workflow was terminated, since no worker hears of that.
        """
        queue = self.service.queue
        while True:
            due: Sequence[QueueEntry] = ()
            try:
                await self.expire_questions()
                due = await in_thread(queue.due, _ENTRIES_PER_POLL, _MAX_REDISPATCH_SECONDS)
                outcomes = await gather_limited(self.dispatch, due)
                for entry, was_accepted in zip(due, outcomes, strict=True):
                    if was_accepted:
                        age = max(time.time() - entry.enqueued, self.dispatch_seconds)
                        await in_thread(queue.defer, entry, min(age, _MAX_REDISPATCH_SECONDS))
            except JournalError as error:
                warn_sparingly(error)
            await asyncio.sleep(POLL_SECONDS if due else 2 * POLL_SECONDS)

    async def is_healthy(self) -> bool:
        try:
            await _check_namespace(self.client)
        except RPCError:
            return False
        return True


async def connect_submitter(service: CrewService, address: str | None) -> Submitter:
    """Connect to Temporal, unless this process was forked from one that has. Workers then dispatch its runs.

    In such a child, Temporal's native code crashes or hangs now and then, even with a new runtime.
    """
    if _runtime().pid != os.getpid():
        return Submitter(service)
    return await TemporalExecutor.connect(service, address, expects_workers=True)


def _workflow_id(run_id: str, entry_id: str) -> str:
    return f"{run_id}/{entry_id}"


def _root_cause(error: Exception, api_key: str | None) -> str:
    """Temporal's client reports nested Rust errors, of which the innermost says what went wrong."""
    text = Secrets([api_key]).scrub(str(error))
    messages = _RUST_ERROR_MESSAGE.findall(text)
    return clip(messages[-1] if messages else text, 300) or "no answer"


class _Started(NamedTuple):
    runtime: Runtime
    pid: int


@cache
def _runtime() -> _Started:
    """Temporal's default runtime logs to stdout, where results go, and warns of errors that it then retries."""
    logs = LoggingConfig(TelemetryFilter("ERROR", "ERROR"), LogForwardingConfig(logger))
    return _Started(Runtime(telemetry=TelemetryConfig(logging=logs)), os.getpid())


async def _has_workers(client: Client, queue: str) -> bool:
    request = DescribeTaskQueueRequest(namespace=client.namespace, task_queue=TaskQueue(name=queue))
    try:
        for pause in (0, 1):  # a worker that has just started may not have asked for work yet
            await asyncio.sleep(pause)
            if (await client.workflow_service.describe_task_queue(request, timeout=_TIMEOUT)).pollers:
                return True
    except RPCError:  # the answer only decides a warning
        return True
    return False


async def _check_namespace(client: Client) -> None:
    request = DescribeNamespaceRequest(namespace=client.namespace)
    await client.workflow_service.describe_namespace(request, timeout=_TIMEOUT)


def _leak_connections() -> None:
    """Freeing a parent's connection enters Temporal's native code too. A list would let go of it at exit."""
    for connection in _connections:
        ctypes.pythonapi.Py_IncRef(ctypes.py_object(connection))


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_leak_connections)
