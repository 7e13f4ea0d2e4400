"""One connection to an MCP server, over a child process's pipes or over HTTP."""

from __future__ import annotations

import asyncio
import logging
import os
import tempfile
from collections.abc import AsyncIterator, Iterator
from contextlib import AbstractAsyncContextManager, asynccontextmanager, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

from clearcrew.errors import SetupError
from clearcrew.tools._mcp.delivery import (
    Delivery,
    WatchedWriter,
    current_delivery,
    note_request,
    note_response,
)
from clearcrew.tools._mcp.process_group import ProcessGroup
from clearcrew.tools._mcp.servers import MCPServer, MCPServerHTTP, MCPServerStdio

if TYPE_CHECKING:
    from mcp import Client

_READ_BACK = 64_000  # bytes of stderr: far more than is shown, so that no cut splits a secret
_MAX_EVENT_BYTES = 100_000_000  # the SDK's own limit of 1 MB is less than a screenshot
_WRONG_TRANSPORT = 400, 404, 405


class ServerConnection:
    """Holds the SDK's context in a task of its own, since the task that enters it must also leave it."""

    def __init__(self, server: MCPServer) -> None:
        try:
            import anyio
            import mcp  # noqa: F401
        except ImportError:
            raise SetupError(
                'MCP servers need the mcp extra. In a clone, run: pip install ".[mcp]"'
            ) from None
        # Without a handler, Python prints the SDK's tracebacks, which quote the server, on the terminal.
        for logger in map(logging.getLogger, ("mcp", "client")):
            if not logger.handlers:
                logger.addHandler(logging.NullHandler())
        self.client: Client | None = None
        self.startup = Delivery()
        self.startup_error: BaseException = TimeoutError(f"no answer within {server.timeout:g} s")
        self.startup_ended = asyncio.Event()
        self.stderr = bytearray()  # its end, once `task` is done
        self.is_retired = False  # it takes no new request
        self._requests = 0
        # Unlike Task.cancel, a scope lets the SDK finish shutting down.
        self._scope = anyio.CancelScope()
        self._startup_timer = asyncio.get_running_loop().call_later(server.timeout, self.stop)
        self.task = asyncio.create_task(self._run(server))

    def stop(self) -> None:
        self.is_retired = True
        self._scope.cancel()

    @contextmanager
    def in_use(self) -> Iterator[None]:
        """A retired connection stays until its last request ends, as stopping it would leave that in doubt."""
        self._requests += 1
        try:
            yield
        finally:
            self._requests -= 1
            if self.is_retired and not self._requests:
                self.stop()

    async def _run(self, server: MCPServer) -> None:
        current_delivery.set(self.startup)
        try:
            with self._scope:
                if isinstance(server, MCPServerHTTP):
                    await self._stay_on_either_transport(server)
                elif isinstance(server, MCPServerStdio):
                    await self._stay_connected(self._stdio(server))
        finally:
            self.is_retired = True
            self._startup_timer.cancel()
            self.startup_ended.set()

    async def _stay_on_either_transport(self, server: MCPServerHTTP) -> None:
        """The protocol's way to find an older server: one that refuses the first POST may take a GET."""
        first, second = (self._streamable, self._sse) if server.streamable else (self._sse, self._streamable)
        await self._stay_connected(first(server))
        if self.client or self.startup.status not in _WRONG_TRANSPORT:
            return
        refusal = self.startup, self.startup_error
        self.startup = Delivery()
        current_delivery.set(self.startup)
        try:
            await self._stay_connected(second(server))
        finally:
            if self.startup.status not in (401, 403):
                self.startup, self.startup_error = refusal

    async def _stay_connected(self, transport: AbstractAsyncContextManager[Any]) -> None:
        from mcp import Client

        try:
            # The SDK checks a result after its tool has run, and would throw it away over a faulty schema.
            async with Client(_watched(transport), cache=None, validate_tool_results=False) as client:
                self._startup_timer.cancel()
                self.client = client
                self.startup_ended.set()
                await asyncio.Event().wait()
        except Exception as error:
            self.startup_error = first_error(error)
            if (response := getattr(self.startup_error, "response", None)) is not None:  # to SSE's GET
                self.startup.status = response.status_code

    @asynccontextmanager
    async def _stdio(self, server: MCPServerStdio) -> AsyncIterator[Any]:
        from mcp.client.stdio import StdioServerParameters, stdio_client

        env, cwd = dict(server.env or {}), Path(server.cwd) if server.cwd else None
        with tempfile.TemporaryDirectory() as folder, tempfile.TemporaryFile("w+") as log:
            group = ProcessGroup(Path(folder, "pid"))
            command, *args = group.wrap_command(
                [os.fspath(part) for part in (server.command, *server.args)], env
            )
            parameters = StdioServerParameters(
                command=command, args=args, env=env, cwd=cwd, encoding=server.encoding
            )
            if server.encoding_error_handler != "replace":  # once set, it rewrites the arguments too
                parameters.encoding_error_handler = server.encoding_error_handler
            watch = asyncio.create_task(group.watch())
            try:
                async with stdio_client(parameters, errlog=log) as streams:
                    try:
                        yield streams
                    finally:
                        group.is_stopping = True
            finally:
                watch.cancel()
                group.kill()
                start = max(0, os.fstat(log.fileno()).st_size - _READ_BACK)
                os.lseek(log.fileno(), start, os.SEEK_SET)
                self.stderr += os.read(log.fileno(), _READ_BACK)

    @asynccontextmanager
    async def _streamable(self, server: MCPServerHTTP) -> AsyncIterator[Any]:
        from mcp.client.streamable_http import streamable_http_client

        async with (
            _http_client(server, note_response) as http,
            streamable_http_client(
                server.url,
                http_client=http,
                max_sse_event_size=_MAX_EVENT_BYTES,
                keep_open_on_network_error=True,  # one call's dropped socket must not end the others
            ) as streams,
        ):
            yield streams

    def _sse(self, server: MCPServerHTTP) -> AbstractAsyncContextManager[Any]:
        from mcp.client.sse import sse_client

        async def stop_if_refused(response: Any) -> None:
            # The SDK only logs it, sends nothing more, and leaves the caller waiting.
            if await note_response(response) and not (server.auth and response.status_code in (401, 403)):
                self.stop()

        def make_client(*_: Any, **__: Any) -> Any:
            return _http_client(server, stop_if_refused)

        return sse_client(server.url, httpx_client_factory=make_client, max_sse_event_size=_MAX_EVENT_BYTES)


def _http_client(server: MCPServerHTTP, on_response: Any) -> Any:
    import httpx2

    return httpx2.AsyncClient(
        headers=server.headers,
        auth=server.auth,
        timeout=None,  # start-up and each call have their own
        event_hooks={"request": [note_request], "response": [on_response]},
    )


@asynccontextmanager
async def _watched(transport: AbstractAsyncContextManager[Any]) -> AsyncIterator[Any]:
    async with transport as (reader, writer):
        yield reader, WatchedWriter(writer)


def first_error(error: BaseException) -> BaseException:
    while isinstance(error, BaseExceptionGroup):
        error = error.exceptions[0]
    return error
