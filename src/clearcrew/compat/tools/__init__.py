"""The common tools of `crewai_tools`, with their keywords and arguments, on clearcrew's own."""

from typing import TYPE_CHECKING

from clearcrew._lazy import lazy_exports
from clearcrew.compat.tools._base import BaseTool
from clearcrew.tools import tool

if TYPE_CHECKING:
    from clearcrew.compat.tools._builtin import (
        CodeInterpreterTool,
        CSVSearchTool,
        DirectoryReadTool,
        DirectorySearchTool,
        FileReadTool,
        FileWriterTool,
        JSONSearchTool,
        MDXSearchTool,
        PDFSearchTool,
        ScrapeWebsiteTool,
        SerperDevTool,
        TXTSearchTool,
        WebsiteSearchTool,
    )
    from clearcrew.compat.tools._mcp import MCPServerAdapter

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
        "_builtin": "CSVSearchTool CodeInterpreterTool DirectoryReadTool DirectorySearchTool FileReadTool "
        "FileWriterTool JSONSearchTool MDXSearchTool PDFSearchTool ScrapeWebsiteTool SerperDevTool "
        "TXTSearchTool WebsiteSearchTool",
        "_mcp": "MCPServerAdapter",
    },
)
