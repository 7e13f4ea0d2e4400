"""A run's events as an async iterator, for `Crew.stream`."""

from __future__ import annotations

import asyncio
import contextvars
from collections.abc import AsyncGenerator, Awaitable, Callable
from dataclasses import dataclass
from typing import Any

from clearcrew._runtime.config import current_overrides, override_runs
from clearcrew._runtime.events import RunEvent


@dataclass(frozen=True, slots=True)
class Event:
    """Something that happened in a run.

    Attributes:
        type: "start", "end", "text", "retry", "wait", "finding", "progress" or, last of all, "result".
        run_id: The run's id.
        span_id: The span that it happened on.
        kind: The span's kind, such as "task", "call" or "tool".
        name: The span's name: that of the task, the model or the tool.
        agent: The role of the agent that was working, if any.
        task: The name of the task that was running, if any.
        status: The span's status.
        text: A piece of a reply, a reason, a finding, "done/total" for progress, or the answer.
        result: The `CrewOutput`, on the "result" event.
    """

    type: str
    run_id: str
    span_id: str = ""
    kind: str = "run"
    name: str = ""
    agent: str | None = None
    task: str | None = None
    status: str = "running"
    text: str = ""
    result: Any = None


async def stream_events(work: Callable[[], Awaitable[Any]]) -> AsyncGenerator[Event]:
    """Do `work`, and yield its events. Closing the iterator cancels the work."""
    loop = asyncio.get_running_loop()
    queue: asyncio.Queue[Event | None] = asyncio.Queue()

    def listen(event: RunEvent) -> None:
        if event.type not in ("attempt", "ask", "deliver"):
            loop.call_soon_threadsafe(queue.put_nowait, _public_event(event))

    async def run() -> Any:
        try:
            with override_runs(listeners=[*current_overrides().listeners, listen], streams=True):
                return await work()
        finally:
            loop.call_soon(queue.put_nowait, None)

    running = loop.create_task(run(), context=contextvars.copy_context())
    try:
        while event := await queue.get():
            yield event
        result = await running
        yield Event("result", result.run_id, status=result.status, text=result.raw, result=result)
    finally:
        running.cancel()
        await asyncio.wait([running])


def _public_event(event: RunEvent) -> Event:
    span = event.span
    if event.type == "progress":
        text = "{}/{}".format(*event.progress)
    elif event.type in ("start", "end"):
        text = span.reason or ""
    else:
        text = str(event.finding or event.text)
    return Event(
        event.type, event.run_id, span.span_id, span.kind, span.name, span.agent, span.task, span.status, text
    )
