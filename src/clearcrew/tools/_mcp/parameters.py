"""An MCP server from the other forms that describe one: a URL, a dict, or the SDK's parameters."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from clearcrew.errors import SetupError
from clearcrew.tools._mcp.servers import MCPServer, MCPServerHTTP, MCPServerStdio
from clearcrew.tools._options import check_guards

_TRANSPORT_KEYS = "transport", "type"


def as_server(given: object) -> MCPServer:
    """The server for an entry of `mcps=`. A dict holds a server's keywords, so an unknown key is an error."""
    if isinstance(given, Mapping):
        return _from_keywords(dict(given))
    if isinstance(given, MCPServer | str) or hasattr(given, "command") or hasattr(given, "url"):
        return server_from_parameters(given)
    raise ValueError("give a URL, or an MCPServerStdio or MCPServerHTTP from clearcrew.tools")


def server_from_parameters(parameters: object, timeout: float = MCPServer.timeout) -> MCPServer:
    """The server that a CrewAI program describes. A dict may hold options of the SDK's that do not apply here."""
    if isinstance(parameters, MCPServer):
        return parameters
    if isinstance(parameters, str):
        return MCPServerHTTP(parameters, timeout=timeout)
    given = dict(parameters if isinstance(parameters, Mapping) else getattr(parameters, "__dict__", {}))
    if type(parameters).__name__ in ("SseServerParameters", "MCPServerSSE"):
        given["transport"] = "sse"
    given = {name: value for name, value in given.items() if value is not None and "timeout" not in name}
    check_guards("An MCP server", dict.fromkeys([name for name in given if given[name]], True))
    known = (*_kind_of(given).__dataclass_fields__, *_TRANSPORT_KEYS)
    return _from_keywords({name: given[name] for name in known if name in given} | {"timeout": timeout})


def _from_keywords(keywords: dict[str, Any]) -> MCPServer:
    kind = _kind_of(keywords)
    if "sse" in [keywords.pop(name, None) for name in _TRANSPORT_KEYS]:
        keywords["streamable"] = False
    return kind(**keywords)


def _kind_of(given: Mapping[str, Any]) -> type[MCPServer]:
    url, command = given.get("url"), given.get("command")
    if url and command:
        raise SetupError("An MCP server's parameters have both a `url` and a `command`. Remove one.")
    if not url and not command:
        raise SetupError("An MCP server's parameters need a `url` or a `command`.")
    return MCPServerHTTP if url else MCPServerStdio
