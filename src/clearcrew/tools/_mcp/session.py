"""One run's use of one MCP server: listing its tools, calling them, and connecting again."""

from __future__ import annotations

import asyncio
from collections.abc import Awaitable, Callable, Sequence
from contextlib import suppress
from http.client import responses
from typing import TYPE_CHECKING, Any, TypeVar

from clearcrew._keys import hide_passwords, scrub
from clearcrew._own_names import ServerId, letter_digest
from clearcrew._text import clip
from clearcrew._values import IllustratedText
from clearcrew.errors import ClearCrewError
from clearcrew.tools._adapters import SchemaTool, ScrubbedText
from clearcrew.tools._base import ToolSource
from clearcrew.tools._mcp.connection import ServerConnection, first_error
from clearcrew.tools._mcp.delivery import Delivery, advice_for, current_delivery
from clearcrew.tools._mcp.results import read_result
from clearcrew.tools._mcp.servers import MCPServer, MCPServerStdio

if TYPE_CHECKING:
    from mcp import Client

T = TypeVar("T")

_MAX_PAGES = 100
_MAX_SENDS = 3  # of a request that never arrived. Its new connection may be lost as well, to a sibling's call
_STDERR_TAIL = 1000  # characters of stderr in an error


class MCPFailure(ClearCrewError):
    """An MCP server did not start, went away or reported an error."""

    is_in_doubt = False  # the server got the request, and may have acted on it


class Session:
    """It connects at first use, and again once the server has gone or has forgotten the connection."""

    def __init__(self, server: MCPServer) -> None:
        self.server = server
        self._secrets = server._secrets()
        self._connections: list[ServerConnection] = []
        self._closed = False

    async def list_tools(self) -> list[dict[str, Any]]:
        """The name, description and parameters of each tool that the lists of names allow.

        Each entry also has the server's name and id, so that a resumed run names and knows the tool as before.
        """
        server = self.server
        own_name, offered = await self._request(self._list_all_pages)
        server._check_names(offered)
        server_id = self.server_id(own_name)
        return [
            self._scrub(
                {
                    "name": name,
                    "description": offered[name].description or offered[name].title or name,
                    "parameters": offered[name].input_schema,
                    "server": str(server._own_label or own_name or server.label),
                    "server_id": list(server_id),
                }
            )
            for name in server._chosen(offered)
        ]

    def server_id(self, own_name: str = "") -> ServerId:
        """By today's settings. `own_name` is the one that the server gives itself, if it has been asked."""
        label = self.server._own_label
        return ServerId(
            own_name and letter_digest(own_name), self.server._address(), label and letter_digest(label)
        )

    def listed_id(self, listed: Sequence[dict[str, Any]]) -> ServerId:
        """Of the server that gave these entries. The first release recorded none."""
        return ServerId(*listed[0]["server_id"]) if listed and "server_id" in listed[0] else self.server_id()

    def tools(
        self,
        listed: Sequence[dict[str, Any]],
        kind: type[MCPTool] | None = None,
        instance: str = "",
        **more: Any,
    ) -> list[MCPTool]:
        """The tools for entries of `list_tools`, less any that were left out since. It needs no connection."""
        chosen = self.server._chosen([entry["name"] for entry in listed])
        server_id = self.listed_id(listed)._replace(instance=instance)
        return [
            (kind or MCPTool)(
                name=entry["name"],
                description=entry["description"],
                parameters=entry["parameters"],
                session=self,
                source=ToolSource(self, entry.get("server", self.server.label), entry["name"], server_id),
                **self.server._options_of(entry["name"]),
                **more,
            )
            for entry in listed
            if entry["name"] in chosen
        ]

    async def call(self, name: str, arguments: dict[str, Any]) -> str:
        result = await self._request(lambda client: client.call_tool(name, arguments))
        said, images = read_result(result)
        if result.is_error:
            raise MCPFailure(scrub(self._secrets.scrub(said)) or "The server gave no reason.")
        text = self._secrets.scrub_reply(said)
        if text == said and not images:
            return text
        marked = IllustratedText(text) if text == said else ScrubbedText(text)
        marked.images = images
        return marked

    async def close(self) -> None:
        """Stop the server. A cancellation is passed on only once that is done."""
        self._closed = True
        for connection in self._connections:
            connection.stop()
        cancelled = None
        while running := [c.task for c in self._connections if not c.task.done()]:
            try:
                await asyncio.wait(running)
            except asyncio.CancelledError as error:
                cancelled = error
        if cancelled:
            raise cancelled

    async def _list_all_pages(self, client: Client) -> tuple[str, dict[str, Any]]:
        """The name that the server gives itself, and its tools."""
        offered: dict[str, Any] = {}
        cursor = None
        with suppress(TimeoutError):
            async with asyncio.timeout(self.server.timeout):
                for _ in range(_MAX_PAGES):
                    page = await client.list_tools(cursor=cursor)
                    offered |= {tool.name: tool for tool in page.tools}
                    if not (cursor := page.next_cursor):
                        return client.server_info.name if client.server_info else "", offered
        raise MCPFailure(f"its list of tools goes on past {self.server.timeout:g} s or {_MAX_PAGES} pages")

    async def _request(self, send: Callable[[Client], Awaitable[T]]) -> T:
        """A request is sent again only if it is certain that it never reached a tool."""
        for _ in range(_MAX_SENDS):
            connection, delivery = self._connection(), Delivery()
            with connection.in_use():
                client = await self._client_of(connection)
                token = current_delivery.set(delivery)
                try:
                    return await send(client)
                except Exception as raised:
                    error = raised
                    connection.is_retired |= delivery.lost_session or _is_closed(error)
                finally:
                    current_delivery.reset(token)
            if not delivery.never_arrived(error):
                break
        # Outside `except`, as an error that is chained to a closed connection reads as being in doubt.
        if _is_closed(error) and not delivery.status:
            if isinstance(self.server, MCPServerStdio):
                await asyncio.wait([connection.task])  # which collects its stderr
            failure = self._failure("went away before it answered", connection.stderr)
        else:
            failure = self._failure(f"failed: {self._describe(delivery, error)}")
        failure.is_in_doubt = delivery.is_in_doubt(error)
        raise failure

    def _connection(self) -> ServerConnection:
        if self._closed:
            raise self._failure("cannot be used after its run has ended")
        self._connections = [c for c in self._connections if not c.task.done()]
        if not self._connections or self._connections[-1].is_retired:
            self._connections.append(ServerConnection(self.server))
        return self._connections[-1]

    async def _client_of(self, connection: ServerConnection) -> Client:
        await connection.startup_ended.wait()
        if connection.client is None:
            problem = self._describe(connection.startup, connection.startup_error)
            raise self._failure(f"did not start: {problem}", connection.stderr)
        return connection.client

    def _describe(self, delivery: Delivery, error: BaseException) -> str:
        from mcp.client.auth import OAuthFlowError

        cause = first_error(error.__cause__ if _is_closed(error) and error.__cause__ else error)
        if isinstance(cause, OAuthFlowError):
            return f"the OAuth login of its auth= failed: {clip(self._secrets.scrub(str(cause)), 400)}"
        if not (status := delivery.status):
            return str(cause) or type(cause).__name__
        answered = f"it answered HTTP {status} {responses.get(status, '')}".strip()
        said = clip(self._secrets.scrub(delivery.said))
        return " ".join(filter(None, [f"{answered}.", advice_for(status), said and f"It said: {said}"]))

    def _failure(self, what: str, stderr: bytearray | None = None) -> MCPFailure:
        message = f"The MCP server {self.server.label!r} {self._secrets.scrub(what).rstrip('.')}."
        if stderr and (tail := scrub(self._secrets.scrub(stderr.decode(errors="replace"))).strip()):
            message += f" Its stderr ends: {tail[-_STDERR_TAIL:]}"
        return MCPFailure(hide_passwords(scrub(message)))

    def _scrub(self, value: Any) -> Any:
        if isinstance(value, dict):
            return {key: self._scrub(member) for key, member in value.items()}
        if isinstance(value, list):
            return [self._scrub(member) for member in value]
        return scrub(self._secrets.scrub_reply(value)) if isinstance(value, str) else value


class MCPTool(SchemaTool):
    session: Session
    source: ToolSource

    @property
    def _server_source(self) -> ToolSource:
        return self.source

    async def _run(self, /, **arguments: Any) -> str:
        return await self.session.call(self.source.tool, arguments)


def _is_closed(error: BaseException) -> bool:
    from mcp.shared.exceptions import ConnectionClosedError

    return isinstance(error, ConnectionClosedError)
