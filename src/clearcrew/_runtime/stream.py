"""A run's events as an async iterator, for `Crew.stream`."""

from __future__ import annotations

import asyncio
import contextlib
import contextvars
from collections.abc import AsyncGenerator, Awaitable, Callable
from dataclasses import dataclass
from typing import Any

from clearcrew._keys import scrub
from clearcrew._runtime.answer import AnswerText
from clearcrew._runtime.config import WorkerShutdown, current_overrides, override_runs
from clearcrew._runtime.events import RunEvent
from clearcrew.errors import RunPaused

_stopping: set[asyncio.Task[None]] = set()


@dataclass(frozen=True, slots=True)
class Event:
    """Something that happened in a run.

    Attributes:
        type: "start", "end", "text", "retry", "wait", "finding", "progress", "answer", "retract" and, last
            of all, "result" or "paused".
        run_id: The run's id.
        span_id: The span that it happened on.
        kind: The span's kind, such as "task", "call" or "tool".
        name: The span's name: that of the task, the model or the tool.
        agent: The role of the agent that was working, if any.
        task: The name of the task that was running, if any.
        status: The span's status.
        text: A piece of a reply or of the answer, a reason, a finding, "done/total" for progress, the whole
            answer, or the question that a paused run has for the user.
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


class Stream:
    """Between a kickoff and the reader of its events."""

    def __init__(self) -> None:
        self.answer = AnswerText(lambda text: self._put(Event("answer", self._run_id, text=text)))
        self._queue: asyncio.Queue[Event | None] = asyncio.Queue()
        self._run_id = ""
        self._at_work: set[str] = set()  # the spans in which the user's code is running
        self._is_closed = False

    def is_closed(self) -> bool:
        return self._is_closed

    async def events(self, work: Callable[[], Awaitable[Any]]) -> AsyncGenerator[Event]:
        """Do `work`, and yield its events. Closing the iterator stops the work."""
        self._loop = asyncio.get_running_loop()
        running = self._loop.create_task(self._run(work), context=contextvars.copy_context())
        try:
            while event := await self._queue.get():
                yield event
            result = await running
        except RunPaused as pause:
            yield Event("paused", pause.run_id, status="paused", text=pause.question or "")
            raise
        finally:
            if not running.done():  # in a task of its own, which goes on if the reader is cancelled again
                _stopping.add(stopping := self._loop.create_task(self._stop(running)))
                stopping.add_done_callback(_stopping.discard)
                await asyncio.shield(stopping)
        answer, given = scrub(result.raw), self.answer.given
        if not answer.startswith(given):  # a reply broke off, and the next try began in other words
            given = ""
            yield Event("retract", result.run_id)
        if rest := answer[len(given) :]:
            yield Event("answer", result.run_id, text=rest)
        yield Event("result", result.run_id, status=result.status, text=result.raw, result=result)

    async def _run(self, work: Callable[[], Awaitable[Any]]) -> Any:
        try:
            with override_runs(listeners=[*current_overrides().listeners, self._listen], streams=True):
                return await work()
        except WorkerShutdown:
            if not self._is_closed:
                raise
        finally:
            self._put(None)

    async def _stop(self, running: asyncio.Task[Any]) -> None:
        """A thread cannot be stopped, so the run lasts until its tools have ended and are on record."""
        self._is_closed = True
        while self._at_work and not running.done():
            await asyncio.wait([running], timeout=0.02)
        running.cancel()
        await asyncio.gather(running, return_exceptions=True)

    def _listen(self, event: RunEvent) -> None:
        span = event.span
        self._run_id = self._run_id or event.run_id
        if event.type == "start" and span.kind in ("tool", "code", "callback"):
            self._at_work.add(span.span_id)
        elif event.type == "end":
            self._at_work.discard(span.span_id)
        if event.type not in ("attempt", "ask", "deliver"):
            self._put(_public_event(event))

    def _put(self, event: Event | None) -> None:
        with contextlib.suppress(RuntimeError):  # the reader's loop has closed
            self._loop.call_soon_threadsafe(self._queue.put_nowait, event)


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
