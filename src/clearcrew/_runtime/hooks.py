"""Running hooks. They stand outside the steps, so the journal shows what was really sent, and really came back."""

from __future__ import annotations

import dataclasses
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from clearcrew._findings import Fault
from clearcrew._runtime.effects import described
from clearcrew._runtime.scope import Scope
from clearcrew._threads import call_user
from clearcrew._types import Message


class Hook(NamedTuple):
    function: Callable[..., Any]
    agents: Collection[str]
    tools: Collection[str]


HOOKS: dict[str, list[Hook]] = {"before model": [], "after model": [], "before tool": [], "after tool": []}


@dataclass(kw_only=True)
class _Context:
    agent: Any = None
    task: Any = None
    crew: Any = None


@dataclass(kw_only=True)
class LLMCallHookContext(_Context):
    messages: list[dict[str, Any]]
    iterations: int
    response: str | None = None


@dataclass(kw_only=True)
class ToolCallHookContext(_Context):
    tool_name: str
    tool_input: dict[str, Any]
    tool: Any
    tool_result: str | None = None


async def run_hooks(moment: str, context: LLMCallHookContext | ToolCallHookContext, scope: Scope) -> bool:
    """False if one blocks the call. Text that a later hook returns replaces the reply or the result."""
    is_tool = isinstance(context, ToolCallHookContext)
    for function, agents, tools in HOOKS[moment]:
        if (agents and scope.span.agent not in agents) or (tools and not _is_about(context, tools)):
            continue
        try:
            verdict = await call_user(function, context)
        except Exception as error:
            raise Fault(
                "tool-error", f"a hook {moment} raised {described(error)}", "Fix the hook."
            ) from error
        if moment.startswith("before") and verdict is False:
            return False
        if moment.startswith("after") and isinstance(verdict, str):
            setattr(context, "tool_result" if is_tool else "response", verdict)
    return True


def _is_about(context: _Context, tools: Collection[str]) -> bool:
    return isinstance(context, ToolCallHookContext) and (
        context.tool_name in tools or context.tool.name in tools
    )


def model_context(
    messages: Sequence[Message], scope: Scope, response: str | None = None
) -> LLMCallHookContext:
    plain = [{"role": message.role, "content": message.content} for message in messages]
    turns = sum(message.role == "assistant" for message in messages)
    return LLMCallHookContext(messages=plain, iterations=turns, response=response, **scope.definitions)


async def before_model(messages: list[Message], scope: Scope) -> list[Message]:
    context = model_context(messages, scope)
    originals = {
        id(plain): (plain, message) for plain, message in zip(context.messages, messages, strict=True)
    }
    if not await run_hooks("before model", context, scope):
        raise Fault("guardrail", "a hook blocked the model call", "See the before_llm_call hooks.")
    edited = []
    for plain in context.messages:
        _, message = originals.get(id(plain), (plain, Message(plain["role"], plain["content"])))
        is_same = message.content == plain["content"]
        edited.append(
            message if is_same else dataclasses.replace(message, content=plain["content"], parts=())
        )
    return edited
