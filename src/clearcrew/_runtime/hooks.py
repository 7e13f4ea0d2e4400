"""Users' code around calls and spans: hooks, which may change a call, and checks, which judge an output.

Hooks stand outside the steps, so the journal shows what was really sent and what really came back.
"""

from __future__ import annotations

import dataclasses
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

from clearcrew._findings import Fault
from clearcrew._runtime.changes import StepRequest
from clearcrew._runtime.scope import Scope
from clearcrew._runtime.step import format_exception, run_effect
from clearcrew._text import digest
from clearcrew._threads import call_user
from clearcrew._types import Message, Part, StepResult

HookPoint = Literal["before model", "after model", "before tool", "after tool"]

_LAYER_OF_KIND = {"tool": "tool", "task": "agent", "delegation": "agent"}


class Hook(NamedTuple):
    function: Callable[..., Any]
    agents: Collection[str]  # empty means every agent
    tools: Collection[str]  # empty means every tool


HOOKS: dict[HookPoint, list[Hook]] = {
    "before model": [],
    "after model": [],
    "before tool": [],
    "after tool": [],
}


@dataclass(kw_only=True)
class LLMCallHookContext:
    """What a hook around a model call is given.

    Attributes:
        messages: The conversation, as dicts of "role" and "content". A before-hook may edit it in place.
        iterations: How many replies the model has given in this conversation.
        response: The reply's text, in an after-hook.
        agent: The agent that makes the call, if any.
        task: The task that is running, if any.
        crew: The crew that is running, if any.
    """

    messages: list[dict[str, Any]]
    iterations: int
    response: str = ""
    agent: Any = None
    task: Any = None
    crew: Any = None


@dataclass(kw_only=True)
class ToolCallHookContext:
    """What a hook around a tool call is given.

    Attributes:
        tool_name: The name by which the model called the tool.
        tool_input: The arguments. A before-hook may edit them in place.
        tool: The tool.
        tool_result: What the model will be told, in an after-hook.
        agent: The agent that makes the call, if any.
        task: The task that is running, if any.
        crew: The crew that is running, if any.
    """

    tool_name: str
    tool_input: dict[str, Any]
    tool: Any
    tool_result: str = ""
    agent: Any = None
    task: Any = None
    crew: Any = None


async def run_hooks(
    point: HookPoint, context: LLMCallHookContext | ToolCallHookContext, scope: Scope
) -> bool:
    """Return False if a hook blocks the call. Text that an after-hook returns replaces the reply or result."""
    for hook in HOOKS[point]:
        if not _applies(hook, context, scope):
            continue
        try:
            returned = await call_user(hook.function, context)
        except Exception as error:
            raise Fault(
                "tool-error", f"a hook {point} raised {format_exception(error)}", "Fix the hook."
            ) from error
        if point.startswith("before") and returned is False:
            return False
        if point.startswith("after") and isinstance(returned, str):
            if isinstance(context, ToolCallHookContext):
                context.tool_result = returned
            else:
                context.response = returned
    return True


def _applies(hook: Hook, context: LLMCallHookContext | ToolCallHookContext, scope: Scope) -> bool:
    if hook.agents and scope.span.agent not in hook.agents:
        return False
    if not hook.tools:
        return True
    return isinstance(context, ToolCallHookContext) and (
        context.tool_name in hook.tools or context.tool.name in hook.tools
    )


async def run_before_model_hooks(messages: list[Message], scope: Scope) -> list[Message]:
    """The conversation as the hooks leave it."""
    context = _model_context(messages, scope)
    # Each dict is kept with its message, so that no new dict can take its id.
    originals = {
        id(plain): (plain, message) for plain, message in zip(context.messages, messages, strict=True)
    }
    if not await run_hooks("before model", context, scope):
        raise Fault("guardrail", "a hook blocked the model call", "See the before_llm_call hooks.")
    edited = []
    for plain in context.messages:
        if id(plain) in originals:
            edited.append(edit_message(originals[id(plain)][1], plain["content"]))
        else:
            edited.append(Message(plain["role"], plain["content"]))
    return edited


async def run_after_model_hooks(messages: Sequence[Message], reply: str, scope: Scope) -> str:
    """The reply's text as the hooks leave it."""
    context = _model_context(messages, scope, reply)
    await run_hooks("after model", context, scope)
    return context.response or ""


def _model_context(messages: Sequence[Message], scope: Scope, response: str = "") -> LLMCallHookContext:
    plain = [{"role": message.role, "content": message.content} for message in messages]
    replies = sum(message.role == "assistant" for message in messages)
    return LLMCallHookContext(messages=plain, iterations=replies, response=response, **scope.definitions)


def edit_message(message: Message, content: str) -> Message:
    """A message with a hook's new content, in which the library's words are still told from the user's."""
    if content == message.content:
        return message
    parts, cursor = [], 0
    for part in message.parts:
        start = content.find(part.text, cursor)
        if start >= 0:
            parts += [Part("instructions", content[cursor:start], "hook"), part]
            cursor = start + len(part.text)
        elif part.kind == "library":  # the hook reworded it, so the two can no longer be told apart
            return dataclasses.replace(message, content=content, parts=[Part("library", content)])
    if parts:
        parts.append(Part("instructions", content[cursor:], "hook"))
    return dataclasses.replace(message, content=content, parts=[part for part in parts if part.text])


@dataclass(frozen=True, slots=True)
class Span:
    """What a check is given.

    Attributes:
        kind: "task", "delegation", "tool", "decision" or "merge".
        name: The name of the task, coworker or tool.
        agent: The role of the agent that did the work, if any.
        task: The name of the task that was running, if any.
        depth: How many delegations deep the span is.
        request: A task's description, a delegation's brief, or a tool's arguments.
        output: What the span produced.
    """

    kind: str
    name: str
    agent: str | None
    task: str | None
    depth: int
    request: str
    output: str


async def run_checks(scope: Scope, request: str, output: str) -> None:
    """A check that objects gives a finding, and degrades the run."""
    span = scope.span
    for position, check in enumerate(scope.checks):
        name = getattr(check, "__name__", "check")
        subject = Span(span.kind, span.name, span.agent, span.task, span.depth, request, output)
        if objection := await _run_check(scope.child(f"check:{position}", "code", name), check, subject):
            fix = "Look at what this span was given, with `clearcrew saw`."
            layer = _LAYER_OF_KIND.get(span.kind, "orchestration")
            scope.add_finding("check", f"{name}: {objection}", fix, degrades=True, layer=layer)


async def _run_check(step: Scope, check: Callable[..., Any], subject: Span) -> str:
    """A check's objection, or "". It is a step, since it may ask a model."""

    async def act() -> StepResult:
        try:
            returned = await call_user(check, subject)
        except AssertionError as error:
            returned = str(error) or False
        if returned in (None, True):
            return StepResult("")
        return StepResult(str(returned or "it failed"))

    return (await run_effect(step, StepRequest(digest(subject.output)), act, repeatable=True)).text
