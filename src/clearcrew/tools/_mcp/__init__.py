"""The tools of MCP servers. The SDK is imported only when a session connects."""

from clearcrew.tools._mcp.parameters import as_server, server_from_parameters
from clearcrew.tools._mcp.servers import MCPServer, MCPServerHTTP, MCPServerStdio
from clearcrew.tools._mcp.session import MCPFailure, MCPTool, Session

__all__ = [
    "MCPFailure",
    "MCPServer",
    "MCPServerHTTP",
    "MCPServerStdio",
    "MCPTool",
    "Session",
    "as_server",
    "server_from_parameters",
]
