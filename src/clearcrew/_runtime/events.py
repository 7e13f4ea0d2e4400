"""A run's events, as an async iterator."""

from __future__ import annotations

import asyncio
import contextvars
import dataclasses
from collections.abc import AsyncGenerator, Awaitable, Callable
from dataclasses import dataclass
from typing import Any

from clearcrew._runtime.config import Signal, run_overrides


@dataclass(frozen=True, slots=True)
class Event:
    """`type` is start, end, text, retry, wait, finding, progress or, last of all, result."""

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


def event_of(signal: Signal) -> Event:
    what, run_id, span, detail, _ = signal
    text = (
        "{}/{}".format(*detail)
        if what == "progress"
        else str((span.reason if what in ("start", "end") else detail) or "")
    )
    return Event(what, run_id, span.span_id, span.kind, span.name, span.agent, span.task, span.status, text)


async def events_of(work: Callable[[], Awaitable[Any]]) -> AsyncGenerator[Event]:
    """Do `work`, and give its events. Closing the iterator cancels it."""
    loop, around = asyncio.get_running_loop(), run_overrides.get()
    queue: asyncio.Queue[Event | None] = asyncio.Queue()

    def hear(signal: Signal) -> None:
        if signal.what not in ("attempt", "ask"):
            loop.call_soon_threadsafe(queue.put_nowait, event_of(signal))

    async def run() -> Any:
        run_overrides.set(dataclasses.replace(around, listeners=[*around.listeners, hear], streams=True))
        try:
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
