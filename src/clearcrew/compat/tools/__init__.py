"""The common tools of `crewai_tools`, with their keywords and arguments, on clearcrew's own."""

from typing import TYPE_CHECKING

from clearcrew._lazy import lazy_exports
from clearcrew.compat.tools._base import BaseTool
from clearcrew.tools import tool

if TYPE_CHECKING:
    from clearcrew.compat.tools._local import (
        CodeInterpreterTool,
        DirectoryReadTool,
        FileReadTool,
        FileWriterTool,
    )
    from clearcrew.compat.tools._mcp import MCPServerAdapter
    from clearcrew.compat.tools._search import (
        CSVSearchTool,
        DirectorySearchTool,
        JSONSearchTool,
        MDXSearchTool,
        PDFSearchTool,
        TXTSearchTool,
        WebsiteSearchTool,
    )
    from clearcrew.compat.tools._web import ScrapeWebsiteTool, SerperDevTool

__all__ = [
    "BaseTool",
    "CSVSearchTool",
    "CodeInterpreterTool",
    "DirectoryReadTool",
    "DirectorySearchTool",
    "FileReadTool",
    "FileWriterTool",
    "JSONSearchTool",
    "MCPServerAdapter",
    "MDXSearchTool",
    "PDFSearchTool",
    "ScrapeWebsiteTool",
    "SerperDevTool",
    "TXTSearchTool",
    "WebsiteSearchTool",
    "tool",
]

__getattr__ = lazy_exports(
    __name__,
    {
        "_local": "CodeInterpreterTool DirectoryReadTool FileReadTool FileWriterTool",
        "_mcp": "MCPServerAdapter",
        "_search": "CSVSearchTool DirectorySearchTool JSONSearchTool MDXSearchTool PDFSearchTool TXTSearchTool "
        "WebsiteSearchTool",
        "_web": "ScrapeWebsiteTool SerperDevTool",
    },
)
