"""MCP servers made with the SDK, served over HTTP from a thread of the test's own process."""

import asyncio
import json
import socket
import threading
from contextlib import suppress

import uvicorn
from mcp import types
from mcp.server import Server
from starlette.responses import JSONResponse

from clearcrew.tools import MCPServerHTTP
from clearcrew.tools._mcp import Session


def text(words):
    return types.TextContent(type="text", text=words)


def using(server, use):
    async def main():
        session = Session(server)
        try:
            return await use(session)
        finally:
            await session.close()
            await session.close()

    return asyncio.run(main())


class Served:
    """A server whose tools note their calls. `tools` maps a name to a schema, or is a list of names."""

    def __init__(self, name, tools, answer=None, *, transport="legacy", output_schema=None):
        """`transport` is "modern", "legacy" (streamable HTTP with sessions) or "sse"."""
        self.name, self.transport, self.answer = name, transport, answer
        self.schemas = tools if isinstance(tools, dict) else {tool: {} for tool in tools}
        self.output_schema = output_schema
        self.calls, self.messages, self.port = [], [], 0
        self.intercept = lambda message, headers: None  # or a response to send in the server's place
        self.start()

    def start(self):
        listener = socket.create_server(("127.0.0.1", self.port))
        self.port = listener.getsockname()[1]
        self._app = self._make_app()
        config = uvicorn.Config(self._serve, interface="asgi3", log_config=None, timeout_graceful_shutdown=0)
        self._uvicorn = uvicorn.Server(config)
        self._thread = threading.Thread(target=self._uvicorn.run, args=[[listener]], daemon=True)
        self._thread.start()

    def stop(self):
        self._uvicorn.should_exit = True
        self._thread.join()

    @property
    def url(self):
        return f"http://127.0.0.1:{self.port}/{'sse' if self.transport == 'sse' else 'mcp'}"

    def __call__(self, **more):
        return MCPServerHTTP(self.url, **more)

    def count(self, method):
        return [message.get("method") for message in self.messages].count(method)

    def _make_app(self):
        server = Server(self.name, on_list_tools=self._list_tools, on_call_tool=self._call_tool)
        if self.transport != "sse":
            return server.streamable_http_app()
        from mcp.server.mcpserver import MCPServer

        outer = MCPServer(self.name, log_level="CRITICAL")
        outer._lowlevel_server = server
        return outer.sse_app()

    async def _list_tools(self, context, params):
        tools = [
            types.Tool(name=name, input_schema={"type": "object"} | schema, output_schema=self.output_schema)
            for name, schema in self.schemas.items()
        ]
        return types.ListToolsResult(tools=tools)

    async def _call_tool(self, context, params):
        self.calls.append((params.name, params.arguments))
        if self.answer:
            return await self.answer(context, params)
        return types.CallToolResult(content=[text(f"{self.name} ran {params.name}")])

    async def _serve(self, scope, receive, send):
        if scope["type"] != "http":
            return await self._app(scope, receive, send)
        events, message = [], {}
        while scope["method"] == "POST" and (not events or events[-1].get("more_body")):
            events.append(await receive())
        with suppress(ValueError):
            self.messages.append(message := json.loads(b"".join(event.get("body", b"") for event in events)))
        response = self.intercept(
            message, {name.decode(): value.decode() for name, value in scope["headers"]}
        )
        if not response and self.transport == "legacy" and message.get("method") == "server/discover":
            response = JSONResponse({}, 400)

        async def again():
            return events.pop(0) if events else await receive()

        return await (response or self._app)(scope, again, send)
