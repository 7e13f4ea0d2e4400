"""Choosing among a server's tools: by name, or by a function as CrewAI's programs write one."""

from __future__ import annotations

import inspect
import re
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from typing import Any, NamedTuple

from clearcrew._threads import call_user
from clearcrew._tool_names import name_words
from clearcrew.errors import SetupError


class ToolFilterContext(NamedTuple):
    """What a `tool_filter` of two parameters gets first."""

    agent: Any
    server_name: str
    run_context: dict[str, Any] | None = None


class StaticToolFilter:
    """A `tool_filter` that names the tools to keep, or those to leave out."""

    def __init__(
        self, allowed_tool_names: Iterable[str] | None = None, blocked_tool_names: Iterable[str] | None = None
    ) -> None:
        if isinstance(allowed_tool_names, str) or isinstance(blocked_tool_names, str):
            raise SetupError("A tool filter's names must be a list of texts, such as ['one', 'two'].")
        self.allowed_tool_names = tuple(allowed_tool_names or ())
        self.blocked_tool_names = tuple(blocked_tool_names or ())

    def __call__(self, tool: Mapping[str, Any]) -> bool:
        return bool(choose([tool["name"]], self.allowed_tool_names or None, self.blocked_tool_names))


def choose(offered: Collection[str], allowed: Sequence[str] | None, blocked: Sequence[str]) -> list[str]:
    """The offered names that are left, in their order."""
    kept = set(offered)
    if allowed is not None:
        kept = {
            found for name in allowed for found in ([name] if name in offered else meant_by(name, offered))
        }
    kept -= {found for name in blocked for found in meant_by(name, offered)}
    return [name for name in offered if name in kept]


def meant_by(written: str, offered: Collection[str]) -> list[str]:
    """CrewAI's programs write `get_issue` for a server's `getIssue` or `get-issue`."""
    letters = "".join(name_words(written))
    return [name for name in offered if "".join(name_words(name)) == letters]


def takes_context(function: Callable[..., Any]) -> bool:
    """Whether a filter takes a context before the tool. Raises SetupError if it has neither form."""
    for arguments in ([None], [None, None]):
        try:
            inspect.signature(function).bind(*arguments)
        except (TypeError, ValueError):
            continue
        return len(arguments) == 2
    raise SetupError("An MCP server's tool_filter is a function of (tool), or of (context, tool).")


async def names_kept(
    function: Callable[..., Any], context: ToolFilterContext, listed: Sequence[Mapping[str, Any]]
) -> list[str]:
    first = [context] if takes_context(function) else []
    return [entry["name"] for entry in listed if await call_user(function, *first, _as_in_crewai(entry))]


def _as_in_crewai(entry: Mapping[str, Any]) -> dict[str, Any]:
    name = entry["name"]
    return {
        "name": "_".join(name_words(re.sub(r"(?<=[A-Z])(?=[A-Z][a-z])", " ", name))),
        "original_name": name,
        "description": entry["description"],
        "inputSchema": entry["parameters"],
    }
