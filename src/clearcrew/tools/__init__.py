"""Tools: what an agent can do besides writing."""

from typing import TYPE_CHECKING

from clearcrew._lazy import lazy_exports
from clearcrew.tools._base import BaseTool, tool

if TYPE_CHECKING:
    from clearcrew.tools._ask_user import AskUser
    from clearcrew.tools._fetch import FetchPage
    from clearcrew.tools._files import ListFiles, ReadFile, SearchFiles, WriteFile
    from clearcrew.tools._mcp import MCPServerHTTP, MCPServerStdio
    from clearcrew.tools._python import RunPython
    from clearcrew.tools._search import WebSearch

__all__ = [
    "AskUser",
    "BaseTool",
    "FetchPage",
    "ListFiles",
    "MCPServerHTTP",
    "MCPServerStdio",
    "ReadFile",
    "RunPython",
    "SearchFiles",
    "WebSearch",
    "WriteFile",
    "tool",
]

__getattr__ = lazy_exports(
    __name__,
    {
        "_ask_user": "AskUser",
        "_fetch": "FetchPage",
        "_files": "ListFiles ReadFile SearchFiles WriteFile",
        "_mcp": "MCPServerHTTP MCPServerStdio",
        "_python": "RunPython",
        "_search": "WebSearch",
    },
)
