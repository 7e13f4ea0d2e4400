"""Listeners for a run's events, under CrewAI's names. They hear every run in the process, and change none."""

from __future__ import annotations

import asyncio
import contextlib
import inspect
import warnings
from collections.abc import Callable, Iterator
from datetime import UTC, datetime
from typing import Any, NamedTuple, TypeVar

from clearcrew._json import parse_if_json
from clearcrew._runtime.events import RunEvent, listener_factories
from clearcrew.errors import ClearCrewWarning

_Handler = TypeVar("_Handler", bound=Callable[..., Any])


class BaseEvent:
    """An event of a run.

    Attributes:
        run_id: The run's id.
        timestamp: When it happened, in UTC.
        crew: The crew, if any. `crew_name` is its name.
        task: The task, if any. `task_name` is its name.
        agent: The agent, if any. `agent_role` is its role.
        output: What the work gave. `response` is its text.
        error: Why the work failed, if it did.
        inputs: On a crew's events, its inputs.
        tool_name: On a tool's events, its name. `tool_args` is its arguments.
        model: On a model call's events, the model's name. `messages` is what it was sent.
        chunk: On a stream's event, the new text.
    """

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


class _Family(NamedTuple):
    """The three events of one kind of work, and the field that is their source."""

    source: str
    started: type[BaseEvent]
    completed: type[BaseEvent]
    failed: type[BaseEvent]


_CREW = _Family("crew", CrewKickoffStartedEvent, CrewKickoffCompletedEvent, CrewKickoffFailedEvent)
_TASK = _Family("task", TaskStartedEvent, TaskCompletedEvent, TaskFailedEvent)
_AGENT = _Family("agent", AgentExecutionStartedEvent, AgentExecutionCompletedEvent, AgentExecutionErrorEvent)
_TOOL = _Family("agent", ToolUsageStartedEvent, ToolUsageFinishedEvent, ToolUsageErrorEvent)
_CALL = _Family("agent", LLMCallStartedEvent, LLMCallCompletedEvent, LLMCallFailedEvent)
_BY_KIND = {
    "run": [_CREW],
    "crew": [_CREW],
    "task": [_TASK, _AGENT],
    "delegation": [_AGENT],
    "tool": [_TOOL],
    "call": [_CALL],
}


class _EventBus:
    def __init__(self) -> None:
        self._handlers: list[tuple[type, Callable[..., Any]]] = []
        self._pending: set[asyncio.Future[Any]] = set()

    def on(self, kind: type) -> Callable[[_Handler], _Handler]:
        """A decorator for a function of `(source, event)`. It runs on the run's loop, so it must be quick."""

        def register(handler: _Handler) -> _Handler:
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


crewai_event_bus = _EventBus()


class BaseEventListener:
    """Making one registers the handlers that its `setup_listeners` defines."""

    def __init__(self) -> None:
        self.setup_listeners(crewai_event_bus)

    def setup_listeners(self, crewai_event_bus: Any) -> None:
        raise NotImplementedError


def _translate(event: RunEvent) -> None:
    """Emit CrewAI's events for one of ours."""
    span = event.span
    if event.type == "text":
        chunk = LLMStreamChunkEvent(
            run_id=event.run_id, chunk=event.text, agent_role=span.agent, task_name=span.task
        )
        crewai_event_bus.emit(None, chunk)
    if event.type not in ("start", "end") or span.status == "skipped":
        return
    fields, families = _fields_of(event), _BY_KIND.get(span.kind, [])
    for family in families if event.type == "start" else reversed(families):
        if (family is _CREW and fields["crew"] is None) or (family is _AGENT and not span.agent):
            continue
        if event.type == "start":
            kind = family.started
        elif span.status in ("ok", "degraded"):
            kind = family.completed
        else:
            kind = family.failed
        text = event.content.output
        output = text if family is _AGENT or event.value is None else event.value
        crewai_event_bus.emit(fields[family.source], kind(**fields, output=output, response=text))


def _fields_of(event: RunEvent) -> dict[str, Any]:
    span, content = event.span, event.content
    fields: dict[str, Any] = {"crew": None, "task": None, "agent": None, **event.definitions}
    fields |= {
        "run_id": event.run_id,
        "crew_name": getattr(fields["crew"], "name", None) or "crew",
        "task_name": span.task,
        "agent_role": span.agent,
        "error": span.reason if span.status == "failed" else None,
    }
    if span.kind == "tool":
        fields |= {"tool_name": span.name, "tool_args": parse_if_json(content.request)}
    elif span.kind == "call":
        fields |= {
            "model": span.name,
            "messages": [{"role": m.role, "content": m.content} for m in content.messages],
        }
    elif span.kind in ("run", "crew"):
        fields["inputs"] = parse_if_json(content.request)
    return fields


listener_factories.append(lambda: _translate if crewai_event_bus._handlers else None)
__all__ = [
    "BaseEventListener",
    "crewai_event_bus",
    "BaseEvent",
    *(kind.__name__ for kind in BaseEvent.__subclasses__()),
]
