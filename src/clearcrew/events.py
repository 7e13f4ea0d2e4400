"""Listeners for a run's events, under CrewAI's names. They hear every run in the process, and change none."""

from __future__ import annotations

import asyncio
import contextlib
import inspect
from collections.abc import Callable, Iterator
from datetime import UTC, datetime
from functools import partial
from typing import TYPE_CHECKING, Any, NamedTuple, TypeVar

from clearcrew._console import warn
from clearcrew._json import parse_if_json
from clearcrew._runtime.events import RunEvent, listener_factories

if TYPE_CHECKING:
    from clearcrew._crew.api import Agent, Crew, Step, Task
    from clearcrew._crew.outputs import CrewOutput, TaskOutput

__all__ = [
    "AgentExecutionCompletedEvent",
    "AgentExecutionErrorEvent",
    "AgentExecutionStartedEvent",
    "BaseEvent",
    "BaseEventListener",
    "CrewKickoffCompletedEvent",
    "CrewKickoffFailedEvent",
    "CrewKickoffStartedEvent",
    "LLMCallCompletedEvent",
    "LLMCallFailedEvent",
    "LLMCallStartedEvent",
    "LLMStreamChunkEvent",
    "TaskCompletedEvent",
    "TaskFailedEvent",
    "TaskStartedEvent",
    "ToolUsageErrorEvent",
    "ToolUsageFinishedEvent",
    "ToolUsageStartedEvent",
    "crewai_event_bus",
]

_Handler = TypeVar("_Handler", bound=Callable[..., Any])
_Event = TypeVar("_Event", bound="BaseEvent")


class BaseEvent:
    """An event of a run.

    Attributes:
        run_id: The run's id.
        timestamp: When it happened, in UTC.
        crew: The crew that is running, if any.
        crew_name: The crew's name, or "crew" if there is none.
        task: The task or step that is running, if any.
        task_name: The task's name, if there is a task.
        agent: The agent that is working, if any.
        agent_role: The agent's role, if there is an agent.
        output: What the work gave. It is empty text until the work has given something.
        response: The output as text.
        error: Why the work failed. None if it has not failed, or was only paused or interrupted.
    """

    run_id: str
    timestamp: datetime
    crew: Crew | None
    crew_name: str
    task: Task | Step | None
    task_name: str | None
    agent: Agent | None
    agent_role: str | None
    output: Any
    response: str
    error: str | None

    def __init__(self, **fields: Any) -> None:
        self.timestamp = datetime.now(UTC)
        vars(self).update(fields)


def _inherit_attributes(kind: type[_Event]) -> type[_Event]:
    """Add the "Attributes" of a class's bases to its docstring, since `help()` shows no base's docstring."""
    entries: dict[str, str] = {}
    for base in reversed(kind.__mro__):
        section = (base.__doc__ or "").partition("Attributes:")[2]
        for line in section.strip().splitlines():
            name, _, description = line.strip().partition(": ")
            entries[name] = description
    summary = (kind.__doc__ or "").partition("\n")[0]
    lines = [f"    {name}: {description}" for name, description in entries.items()]
    kind.__doc__ = "\n".join([summary, "", "Attributes:", *lines])
    return kind


class _KickoffEvent(BaseEvent):
    """An event of a crew's kickoff.

    Attributes:
        crew: The crew.
        inputs: The kickoff's inputs. Empty at the start of a crew that runs inside another run.
    """

    crew: Crew
    inputs: dict[str, Any]


@_inherit_attributes
class CrewKickoffStartedEvent(_KickoffEvent):
    """A crew has started."""


@_inherit_attributes
class CrewKickoffCompletedEvent(_KickoffEvent):
    """A crew has its answer.

    Attributes:
        output: The crew's result.
    """

    output: CrewOutput


@_inherit_attributes
class CrewKickoffFailedEvent(_KickoffEvent):
    """A crew has failed, or was paused or interrupted."""


class _TaskEvent(BaseEvent):
    """An event of a task or a step.

    Attributes:
        task: The task or step.
        task_name: The task's name.
    """

    task: Task | Step
    task_name: str


@_inherit_attributes
class TaskStartedEvent(_TaskEvent):
    """A task has started."""


@_inherit_attributes
class TaskCompletedEvent(_TaskEvent):
    """A task has its output, and no manager can send that back any more.

    Attributes:
        output: The task's output.
    """

    output: TaskOutput


@_inherit_attributes
class TaskFailedEvent(_TaskEvent):
    """A task has failed, or was paused or interrupted."""


class _AgentEvent(BaseEvent):
    """An event of an agent's work on a task or a delegation.

    Attributes:
        agent: The agent. As a delegation starts, it is still the agent that delegates, if any.
        agent_role: The agent's role.
    """

    agent_role: str


@_inherit_attributes
class AgentExecutionStartedEvent(_AgentEvent):
    """An agent has started on a task or a delegation."""


@_inherit_attributes
class AgentExecutionCompletedEvent(_AgentEvent):
    """An agent has finished a task or a delegation.

    Attributes:
        output: The agent's answer.
    """

    output: str


@_inherit_attributes
class AgentExecutionErrorEvent(_AgentEvent):
    """An agent's work has failed, or was paused or interrupted."""


class _ToolEvent(BaseEvent):
    """An event of a tool call.

    Attributes:
        tool_name: The tool's name.
        tool_args: The arguments as a dict, or as the model's own text if that is not JSON.
    """

    tool_name: str
    tool_args: Any


@_inherit_attributes
class ToolUsageStartedEvent(_ToolEvent):
    """A tool call has started."""


@_inherit_attributes
class ToolUsageFinishedEvent(_ToolEvent):
    """A tool has returned.

    Attributes:
        output: The tool's result, as text.
    """

    output: str


@_inherit_attributes
class ToolUsageErrorEvent(_ToolEvent):
    """A tool call has failed, or was paused or interrupted."""


class _ModelCallEvent(BaseEvent):
    """An event of a model call.

    Attributes:
        model: The model's name.
        messages: What the model is sent, as dicts of "role" and "content".
    """

    model: str
    messages: list[dict[str, str]]


@_inherit_attributes
class LLMCallStartedEvent(_ModelCallEvent):
    """A model call has started."""


@_inherit_attributes
class LLMCallCompletedEvent(_ModelCallEvent):
    """A model has replied.

    Attributes:
        output: The reply's text.
    """

    output: str


@_inherit_attributes
class LLMCallFailedEvent(_ModelCallEvent):
    """A model call has failed, after any retries and fallbacks, or was interrupted."""


@_inherit_attributes
class LLMStreamChunkEvent(_ModelCallEvent):
    """A model has written a piece of a streamed reply.

    Attributes:
        chunk: The new text.
    """

    chunk: str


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
        """Call each handler that is registered for the event's class or one of its bases."""
        for kind, handler in self._handlers:
            try:
                if isinstance(event, kind) and inspect.isawaitable(later := handler(source, event)):
                    self._pending.add(pending := asyncio.ensure_future(later))
                    pending.add_done_callback(self._pending.discard)
            except Exception as error:
                warn(f"A listener for {kind.__name__} raised {error!r}", stacklevel=1)

    def flush(self, timeout: float | None = None) -> bool:
        """A sync listener has always finished by the time that its run has."""
        return not self._pending

    @contextlib.contextmanager
    def scoped_handlers(self) -> Iterator[None]:
        """Within the block, only the handlers that it registers are called. They end with it."""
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
        """Override this to register handlers, each with `@crewai_event_bus.on(SomeEvent)`."""
        raise NotImplementedError


def _translate(open_calls: dict[str, dict[str, Any]], event: RunEvent) -> None:
    """Emit CrewAI's events for one of ours. `open_calls` has the fields of the run's unfinished model calls."""
    span = event.span
    if event.is_recorded:
        return
    if event.type == "text":
        chunk = LLMStreamChunkEvent(**open_calls[span.span_id], output="", response="", chunk=event.text)
        crewai_event_bus.emit(None, chunk)
    if event.type == "deliver":
        done = TaskCompletedEvent(**_fields_of(event), output=event.value, response=event.content.output)
        crewai_event_bus.emit(done.task, done)
    if event.type not in ("start", "end") or span.status == "skipped":
        return
    fields, families = _fields_of(event), _BY_KIND.get(span.kind, [])
    if event.type == "end":
        open_calls.pop(span.span_id, None)
    elif span.kind == "call":
        open_calls[span.span_id] = fields
    for family in families if event.type == "start" else reversed(families):
        if family in (_CREW, _TASK) and fields[family.source] is None:  # a flow, or one of its methods
            continue
        if family is _AGENT and not span.agent:
            continue
        if event.type == "start":
            kind = family.started
        elif span.status in ("ok", "degraded"):
            if family is _TASK and event.value is None:  # its manager may yet send it back
                continue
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
        fields["inputs"] = parse_if_json(content.request) or {}
    return fields


listener_factories.append(lambda: partial(_translate, {}) if crewai_event_bus._handlers else None)
