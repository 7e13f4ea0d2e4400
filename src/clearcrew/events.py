"""Listeners for a run's events, under CrewAI's names. They hear every run in the process, and change none."""

from __future__ import annotations

import asyncio
import contextlib
import inspect
import warnings
from collections.abc import Callable, Iterator
from datetime import UTC, datetime
from typing import Any, TypeVar

from clearcrew._json import parse_if_json
from clearcrew._runtime.config import Signal, watchers
from clearcrew.errors import ClearCrewWarning

Handler = TypeVar("Handler", bound=Callable[..., Any])


class BaseEvent:
    """Each has `run_id`, `timestamp`, `crew`, `task`, `agent` and their names, and what its kind adds."""

    def __init__(self, **fields: Any) -> None:
        self.timestamp = datetime.now(UTC)
        vars(self).update(fields)


# fmt: off
class CrewKickoffStartedEvent(BaseEvent): ...
class CrewKickoffCompletedEvent(BaseEvent): ...
class CrewKickoffFailedEvent(BaseEvent): ...
class TaskStartedEvent(BaseEvent): ...
class TaskCompletedEvent(BaseEvent): ...
class TaskFailedEvent(BaseEvent): ...
class AgentExecutionStartedEvent(BaseEvent): ...
class AgentExecutionCompletedEvent(BaseEvent): ...
class AgentExecutionErrorEvent(BaseEvent): ...
class ToolUsageStartedEvent(BaseEvent): ...
class ToolUsageFinishedEvent(BaseEvent): ...
class ToolUsageErrorEvent(BaseEvent): ...
class LLMCallStartedEvent(BaseEvent): ...
class LLMCallCompletedEvent(BaseEvent): ...
class LLMCallFailedEvent(BaseEvent): ...
class LLMStreamChunkEvent(BaseEvent): ...
# fmt: on


_CREW = CrewKickoffStartedEvent, CrewKickoffCompletedEvent, CrewKickoffFailedEvent
_TASK = TaskStartedEvent, TaskCompletedEvent, TaskFailedEvent
_AGENT = AgentExecutionStartedEvent, AgentExecutionCompletedEvent, AgentExecutionErrorEvent
_TOOL = ToolUsageStartedEvent, ToolUsageFinishedEvent, ToolUsageErrorEvent
_CALL = LLMCallStartedEvent, LLMCallCompletedEvent, LLMCallFailedEvent
_BY_KIND: dict[str, list[tuple[type[BaseEvent], ...]]] = {
    "run": [_CREW],
    "crew": [_CREW],
    "task": [_TASK, _AGENT],
    "delegation": [_AGENT],
    "tool": [_TOOL],
    "call": [_CALL],
}


class _Bus:
    def __init__(self) -> None:
        self._handlers: list[tuple[type, Callable[..., Any]]] = []
        self._pending: set[asyncio.Future[Any]] = set()

    def on(self, kind: type) -> Callable[[Handler], Handler]:
        """A decorator for a function of `(source, event)`. It runs on the run's loop, so it must be quick."""

        def register(handler: Handler) -> Handler:
            self._handlers.append((kind, handler))
            return handler

        return register

    def emit(self, source: Any, event: Any) -> None:
        for kind, handler in self._handlers:
            try:
                if isinstance(event, kind) and inspect.isawaitable(later := handler(source, event)):
                    self._pending.add(pending := asyncio.ensure_future(later))
                    pending.add_done_callback(self._pending.discard)
            except Exception as error:
                warnings.warn(
                    f"A listener for {kind.__name__} raised {error!r}", ClearCrewWarning, stacklevel=1
                )

    def flush(self, timeout: float | None = None) -> bool:
        """A sync listener has always finished by the time that its run has."""
        return not self._pending

    @contextlib.contextmanager
    def scoped_handlers(self) -> Iterator[None]:
        outer, self._handlers = self._handlers, []
        try:
            yield
        finally:
            self._handlers = outer


crewai_event_bus = _Bus()


class BaseEventListener:
    """Making one registers the handlers that its `setup_listeners` defines."""

    def __init__(self) -> None:
        self.setup_listeners(crewai_event_bus)

    def setup_listeners(self, crewai_event_bus: Any) -> None:
        raise NotImplementedError


def _hear(signal: Signal) -> None:
    what, run_id, span, detail, scope = signal
    if what == "text":
        crewai_event_bus.emit(
            None, LLMStreamChunkEvent(run_id=run_id, chunk=detail, agent_role=span.agent, task_name=span.task)
        )
    if scope is None or span.status == "skipped":
        return
    known = {"crew": None, "task": None, "agent": None} | scope.definitions
    fields = known | {"run_id": run_id, "crew_name": getattr(known["crew"], "name", None) or "crew"}
    fields |= {
        "task_name": span.task,
        "agent_role": span.agent,
        "error": span.reason if span.status == "failed" else None,
    }
    fields |= (
        {"tool_name": span.name, "tool_args": parse_if_json(detail.request)} if span.kind == "tool" else {}
    )
    fields |= (
        {"model": span.name, "messages": [{"role": m.role, "content": m.content} for m in detail.messages]}
        if span.kind == "call"
        else {}
    )
    fields |= {"inputs": parse_if_json(detail.request)} if span.kind in ("run", "crew") else {}
    moment = 0 if what == "start" else 1 if span.status in ("ok", "degraded") else 2
    for family in _BY_KIND.get(span.kind, [])[:: -1 if moment else 1]:
        if (family is _CREW and known["crew"] is None) or (family is _AGENT and not span.agent):
            continue
        output = detail.output if family is _AGENT or scope.value is None else scope.value
        source = known["crew" if family is _CREW else "task" if family is _TASK else "agent"]
        crewai_event_bus.emit(source, family[moment](**fields, output=output, response=detail.output))


watchers.append(lambda: _hear if crewai_event_bus._handlers else None)
__all__ = ["BaseEventListener", "crewai_event_bus", *(name for name in dir() if name.endswith("Event"))]
