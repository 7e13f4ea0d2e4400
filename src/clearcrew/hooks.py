"""Functions that run before and after every model call and tool call in the process."""

from __future__ import annotations

import inspect
from collections.abc import Callable, Collection
from typing import Any, TypeVar, overload

from clearcrew._runtime.hooks import HOOKS, Hook, HookPoint, LLMCallHookContext, ToolCallHookContext
from clearcrew.errors import SetupError

__all__ = [
    "LLMCallHookContext",
    "ToolCallHookContext",
    "after_llm_call",
    "after_tool_call",
    "before_llm_call",
    "before_tool_call",
    "clear_all_global_hooks",
    "register_after_llm_call_hook",
    "register_after_tool_call_hook",
    "register_before_llm_call_hook",
    "register_before_tool_call_hook",
]

LLMHookT = TypeVar("LLMHookT", bound=Callable[[LLMCallHookContext], object])
ToolHookT = TypeVar("ToolHookT", bound=Callable[[ToolCallHookContext], object])


@overload
def before_llm_call(
    function: LLMHookT, /, *, agents: Collection[str] = (), tools: Collection[str] = ()
) -> LLMHookT: ...
@overload
def before_llm_call(
    *, agents: Collection[str] = (), tools: Collection[str] = ()
) -> Callable[[LLMHookT], LLMHookT]: ...
def before_llm_call(
    function: Any = None, /, *, agents: Collection[str] = (), tools: Collection[str] = ()
) -> Any:
    """Run a function, sync or async, before each model call.

    Args:
        function: Takes an `LLMCallHookContext`. It may edit `messages`, or return False to fail the task.
        agents: The roles of the only agents that it applies to. By default, all.
        tools: Leave this out. A model call has no tool, so it is an error.
    """
    return _register("before model", function, agents, tools)


@overload
def after_llm_call(
    function: LLMHookT, /, *, agents: Collection[str] = (), tools: Collection[str] = ()
) -> LLMHookT: ...
@overload
def after_llm_call(
    *, agents: Collection[str] = (), tools: Collection[str] = ()
) -> Callable[[LLMHookT], LLMHookT]: ...
def after_llm_call(
    function: Any = None, /, *, agents: Collection[str] = (), tools: Collection[str] = ()
) -> Any:
    """Run a function, sync or async, after each model call.

    Args:
        function: Takes an `LLMCallHookContext`. Text that it returns replaces the reply.
        agents: The roles of the only agents that it applies to. By default, all.
        tools: Leave this out. A model call has no tool, so it is an error.
    """
    return _register("after model", function, agents, tools)


@overload
def before_tool_call(
    function: ToolHookT, /, *, agents: Collection[str] = (), tools: Collection[str] = ()
) -> ToolHookT: ...
@overload
def before_tool_call(
    *, agents: Collection[str] = (), tools: Collection[str] = ()
) -> Callable[[ToolHookT], ToolHookT]: ...
def before_tool_call(
    function: Any = None, /, *, agents: Collection[str] = (), tools: Collection[str] = ()
) -> Any:
    """Run a function, sync or async, before each tool call.

    Args:
        function: Takes a `ToolCallHookContext`. It may edit `tool_input`, or return False to block the call.
        agents: The roles of the only agents that it applies to. By default, all.
        tools: The names of the only tools that it applies to. By default, all.
    """
    return _register("before tool", function, agents, tools)


@overload
def after_tool_call(
    function: ToolHookT, /, *, agents: Collection[str] = (), tools: Collection[str] = ()
) -> ToolHookT: ...
@overload
def after_tool_call(
    *, agents: Collection[str] = (), tools: Collection[str] = ()
) -> Callable[[ToolHookT], ToolHookT]: ...
def after_tool_call(
    function: Any = None, /, *, agents: Collection[str] = (), tools: Collection[str] = ()
) -> Any:
    """Run a function, sync or async, after each tool call.

    Args:
        function: Takes a `ToolCallHookContext`. Text that it returns replaces the result.
        agents: The roles of the only agents that it applies to. By default, all.
        tools: The names of the only tools that it applies to. By default, all.
    """
    return _register("after tool", function, agents, tools)


# CrewAI's names for the same functions, where they are called and not used as decorators.
register_before_llm_call_hook = before_llm_call
register_after_llm_call_hook = after_llm_call
register_before_tool_call_hook = before_tool_call
register_after_tool_call_hook = after_tool_call


def clear_all_global_hooks() -> None:
    """Remove every hook."""
    for hooks in HOOKS.values():
        hooks.clear()


def _register(
    point: HookPoint, function: Callable[..., Any] | None, agents: Collection[str], tools: Collection[str]
) -> Callable[..., Any]:
    """Add a hook and return its function. With no function, return a decorator that does so."""
    if tools and point.endswith("model"):
        raise SetupError("A hook around a model call takes no tools=, and would never run. Leave it out.")
    if isinstance(agents, str) or isinstance(tools, str):  # `in` would match any part of the name
        agents, tools = ([names] if isinstance(names, str) else names for names in (agents, tools))
    if function is None:
        return lambda decorated: _register(point, decorated, agents, tools)
    if next(iter(inspect.signature(function).parameters), None) == "self":
        raise SetupError(
            f"The hook {function.__name__} is a method. Make it a plain function, narrowed with agents=."
        )
    HOOKS[point].append(Hook(function, agents, tools))
    return function
