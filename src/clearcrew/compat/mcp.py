"""The names of `crewai.mcp` that clearcrew's own servers do not need."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from clearcrew.tools._mcp import MCPServerHTTP
from clearcrew.tools._mcp.filters import StaticToolFilter, ToolFilterContext

__all__ = [
    "MCPServerSSE",
    "StaticToolFilter",
    "ToolFilter",
    "ToolFilterContext",
    "create_dynamic_tool_filter",
    "create_static_tool_filter",
]

ToolFilter = Callable[..., Any]
create_static_tool_filter = StaticToolFilter


def create_dynamic_tool_filter(filter_func: ToolFilter) -> ToolFilter:
    """The function itself, which `tool_filter=` takes as it is."""
    return filter_func


@dataclass(frozen=True, kw_only=True, repr=False, eq=False)
class MCPServerSSE(MCPServerHTTP):
    """An MCPServerHTTP that tries SSE first."""

    streamable: bool = False
