"""Functions that run before and after every model call and tool call in the process."""

from __future__ import annotations

import inspect
from collections.abc import Callable, Collection
from typing import Any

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


def _registrar(point: HookPoint) -> Callable[..., Any]:
    def register(
        function: Any = None, /, *, agents: Collection[str] = (), tools: Collection[str] = ()
    ) -> Any:
        if function is None:
            return lambda function: register(function, agents=agents, tools=tools)
        if next(iter(inspect.signature(function).parameters), None) == "self":
            raise SetupError(
                f"The hook {function.__name__} is a method. Make it a plain function, narrowed with agents=."
            )
        HOOKS[point].append(Hook(function, agents, tools))
        return function

    return register


before_llm_call = register_before_llm_call_hook = _registrar("before model")
after_llm_call = register_after_llm_call_hook = _registrar("after model")
before_tool_call = register_before_tool_call_hook = _registrar("before tool")
after_tool_call = register_after_tool_call_hook = _registrar("after tool")


def clear_all_global_hooks() -> None:
    for hooks in HOOKS.values():
        hooks.clear()
