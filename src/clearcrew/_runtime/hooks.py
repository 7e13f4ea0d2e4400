"""Users' code around calls and spans: hooks, which may change a call, and checks, which judge an output.

The hooks at one point are a step beside the call, so the journal shows what was really sent and what really came back.
"""

from __future__ import annotations

import contextlib
import dataclasses
import json
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

from clearcrew._exceptions import error_text
from clearcrew._findings import Fault
from clearcrew._json import Json, dumps
from clearcrew._runtime.changes import StepRequest
from clearcrew._runtime.scope import Scope
from clearcrew._runtime.step import run_effect
from clearcrew._runtime.user_code import call_to_end, function_name, run_inline
from clearcrew._runtime.user_errors import format_exception
from clearcrew._text import digest
from clearcrew._types import Message, Part, StepResult
from clearcrew._values import decode, render, round_trip
from clearcrew.errors import JournalError, RunChanged, RunFailed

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


_Context = LLMCallHookContext | ToolCallHookContext


async def _run_hooks(
    point: HookPoint,
    context: _Context,
    scope: Scope,
    key: str,
    about: Sequence[str],
    edits: Callable[[], Json],
) -> tuple[bool, Json]:
    """Run a point's hooks as one step. Return False if one blocks the call, and what `edits` then gives."""
    hooks = [hook.function for hook in HOOKS[point] if _applies(hook, context, scope)]
    if not hooks:
        return True, None
    step = scope.child(f"{key}/hooks:{point.partition(' ')[0]}", "code", f"hooks {point}")
    step.span.purpose = "hook"

    code = digest(*map(_describe_code, hooks))

    async def act() -> StepResult:
        for hook in hooks:
            if not await _call_hook(point, hook, context):
                return StepResult("null", {"blocked": True, "code": code})
        return StepResult(dumps(edits()), {"code": code})

    text, data = await run_inline(step, digest(*map(function_name, hooks), *about), act)
    if scope.is_replayed and data["code"] != code:  # a replay is there to show what an edit changes
        text, data = await act()
    return not data.get("blocked"), json.loads(text)


def _describe_code(hook: Callable[..., Any]) -> str:
    """A text that changes when a hook is edited, or is made with other words."""
    code = getattr(hook, "__code__", None)
    if code is None:
        return ""
    values = [value for value in code.co_consts if isinstance(value, str | int | float)]
    for cell in hook.__closure__ or ():
        with contextlib.suppress(ValueError):  # the variable has no value yet
            values += [cell.cell_contents] if isinstance(cell.cell_contents, str) else []
    return ascii([code.co_code, code.co_names, values])


async def _call_hook(point: HookPoint, hook: Callable[..., Any], context: _Context) -> bool:
    """Return False if it blocks the call. Text that an after-hook returns replaces the reply or result."""
    try:
        returned = await call_to_end(hook, context)
    except (JournalError, RunChanged, RunFailed):
        raise
    except Exception as error:
        raise Fault(
            "tool-error", f"a hook {point} raised {format_exception(error)}", "Fix the hook."
        ) from error
    if point.startswith("after") and isinstance(returned, str):
        if isinstance(context, ToolCallHookContext):
            context.tool_result = returned
        else:
            context.response = returned
    return not (point.startswith("before") and _is_no(returned))


def _is_no(returned: Any) -> bool:
    """False, or what a comparison of numpy's numbers gives in its place. None is no answer."""
    return returned is not None and not isinstance(returned, str | list | dict) and not returned


def _applies(hook: Hook, context: _Context, scope: Scope) -> bool:
    if hook.agents and scope.span.agent not in hook.agents:
        return False
    if not hook.tools:
        return True
    return isinstance(context, ToolCallHookContext) and (
        context.tool_name in hook.tools or context.tool.name in hook.tools
    )


async def run_before_tool_hooks(context: ToolCallHookContext, scope: Scope, key: str) -> bool:
    """Return False if a hook blocks the call. The hooks' edits are left in `context.tool_input`."""
    before = round_trip(context.tool_input)[0]

    def edits() -> Json:
        after = round_trip(context.tool_input)[0]
        return None if dumps(after) == dumps(before) else after

    may_run, edited = await _run_hooks("before tool", context, scope, key, [dumps(before)], edits)
    if edited is not None:
        context.tool_input = decode(edited)
    return may_run


async def run_after_tool_hooks(context: ToolCallHookContext, scope: Scope, key: str) -> None:
    """The hooks' edits are left in `context.tool_result`."""
    before = context.tool_result

    def edits() -> Json:
        return None if context.tool_result == before else render(context.tool_result)

    _, edited = await _run_hooks("after tool", context, scope, key, [before], edits)
    context.tool_result = before if edited is None else edited


async def run_before_model_hooks(messages: list[Message], scope: Scope, key: str) -> list[Message]:
    """The conversation as the hooks leave it."""
    context = _model_context(messages, scope)
    originals = list(context.messages)  # kept, so that no new dict can take the id of one
    positions = {id(plain): position for position, plain in enumerate(originals)}

    def edits() -> Json:
        """For each message: its old position, that with its new content, or a new message's role and content."""
        changes: list[Json] = []
        origins = positions | _find_copies(messages, context.messages, positions)
        for plain in context.messages:
            position, content = origins.get(id(plain)), plain["content"]
            if not isinstance(content, str):
                problem = f"after a hook, the content of a message is a {type(content).__name__}"
                raise Fault("tool-error", problem, "Make it text.")
            if position is None:
                changes.append([plain["role"], content])
            else:
                changes.append(position if content == messages[position].content else [position, content])
        return None if changes == list(range(len(messages))) else changes

    about = [message.digest for message in messages]
    may_run, changes = await _run_hooks("before model", context, scope, key, about, edits)
    if not may_run:
        raise Fault("guardrail", "a hook blocked the model call", "See the before_llm_call hooks.")
    return messages if changes is None else [_apply_change(messages, change) for change in changes]


def _find_copies(
    messages: Sequence[Message], edited: Sequence[dict[str, Any]], positions: dict[int, int]
) -> dict[int, int]:
    """The position of the message that each new dict replaces, where a dict cannot hold its calls or images."""
    kept = {positions[id(plain)] for plain in edited if id(plain) in positions}
    copies: dict[int, int] = {}
    for role in {message.role for message in messages}:
        gone = [n for n, message in enumerate(messages) if message.role == role and n not in kept]
        new = [id(plain) for plain in edited if plain["role"] == role and id(plain) not in positions]
        if len(gone) == len(new):
            copies |= dict(zip(new, gone, strict=True))
    return {
        key: n for key, n in copies.items() if messages[n].calls or messages[n].answers or messages[n].images
    }


def _apply_change(messages: Sequence[Message], change: Json) -> Message:
    if isinstance(change, int):
        return messages[change]
    source, content = change
    return edit_message(messages[source], content) if isinstance(source, int) else Message(source, content)


async def run_after_model_hooks(messages: Sequence[Message], reply: str, scope: Scope, key: str) -> str:
    """The reply's text as the hooks leave it."""
    context = _model_context(messages, scope, reply)

    def edits() -> Json:
        return None if context.response == reply else render(context.response or "")

    _, edited = await _run_hooks("after model", context, scope, key, [reply], edits)
    return reply if edited is None else str(edited)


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
            returned = await call_to_end(check, subject)
        except AssertionError as error:
            returned = error_text(error) or False
        if returned in (None, True) or (isinstance(returned, list) and not returned):
            return StepResult("")
        return StepResult(str(returned or "it failed"))

    return (await run_effect(step, StepRequest(digest(subject.output)), act, side_effect="none")).text
