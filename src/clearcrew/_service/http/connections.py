"""Serving an app with uvicorn, on never so many connections that the runs have no file left to open."""

from __future__ import annotations

import asyncio
import contextlib
import socket
import sys
import time
from collections.abc import AsyncIterator, Callable, Iterator
from typing import Any, cast

import uvicorn
from starlette.types import ASGIApp, Receive, Scope, Send
from uvicorn.protocols.http.h11_impl import H11Protocol

from clearcrew._service.log import warn_sparingly
from clearcrew.errors import SetupError

_USUAL_CONNECTIONS = 5120  # where the system sets no limit
_BACKLOG = 4096
_IDLE_SECONDS = 2  # after which a connection with no request gives way to one that waits
_STALLED_SECONDS = 60  # the same, for one that is slow to send a request or to read a response
_KEEP_ALIVE_SECONDS = 3630  # longer than a load balancer's, so that it is never the one to be surprised
_CLOSING_SECONDS = 1
_TRANSPORT = "clearcrew.transport"  # a key of a request's ASGI state

_MakeProtocol = Callable[[dict[str, Any]], asyncio.Protocol]


def max_connections() -> int:
    """Half of the files that this process may open. The other half is for the runs."""
    if sys.platform == "win32":
        return _USUAL_CONNECTIONS
    import resource

    soft, _ = resource.getrlimit(resource.RLIMIT_NOFILE)
    return _USUAL_CONNECTIONS if soft == resource.RLIM_INFINITY else soft // 2


@contextlib.asynccontextmanager
async def serving(app: ASGIApp, host: str, port: int) -> AsyncIterator[str]:
    """Serve `app` while the block runs, and give its URL. The app gets no lifespan events."""
    connections = Connections(app, max_connections())
    config = uvicorn.Config(
        connections.handle,
        interface="asgi3",
        http="h11",
        ws="none",
        lifespan="off",
        proxy_headers=False,
        server_header=False,
        timeout_keep_alive=_KEEP_ALIVE_SECONDS,
        log_config=None,
        log_level="error",  # a malformed request has had its 400
        access_log=False,
    )
    config.load()
    server, listeners = _Uvicorn(config), await _listen(host, port)
    running = asyncio.create_task(server.serve(sockets=[]))
    accepting = [
        asyncio.create_task(
            connections.accept(each, lambda state: H11Protocol(config, server.server_state, state))
        )
        for each in listeners
    ]
    try:
        yield f"http://{f'[{host}]' if ':' in host else host}:{listeners[0].getsockname()[1]}"
    finally:
        for task in accepting:
            task.cancel()
        await asyncio.wait(accepting)
        for listener in listeners:
            listener.close()
        server.should_exit = True
        await asyncio.wait([running], timeout=_CLOSING_SECONDS)
        connections.close_all()  # which ends the requests that wait or stream
        await asyncio.wait([running], timeout=_CLOSING_SECONDS)


class _Uvicorn(uvicorn.Server):
    @contextlib.contextmanager
    def capture_signals(self) -> Iterator[None]:
        """Signals are left to the command, which goes on answering requests while it drains."""
        yield


class Connections:
    """The open connections. Those past `limit` wait in the system's backlog, where they take no file of ours."""

    def __init__(self, app: ASGIApp, limit: int) -> None:
        self._app, self._limit = app, limit
        self._idle_since: dict[asyncio.Transport, float] = {}  # the longest idle first
        self._heard_at: dict[asyncio.Transport, float] = {}  # has every open connection

    async def accept(self, listener: socket.socket, make_protocol: _MakeProtocol) -> None:
        """Never returns. asyncio's own server accepts all that come, and logs a traceback for each that fails."""
        loop = asyncio.get_running_loop()
        while True:
            try:
                client, _ = await loop.sock_accept(listener)
                try:
                    await self._wait_for_room()
                    await loop.connect_accepted_socket(lambda: _Counted(make_protocol, self), client)
                except BaseException:
                    client.close()
                    raise
            except ConnectionError:  # the client did not wait
                continue
            except OSError as error:
                warn_sparingly(f"A connection cannot be accepted: {error}.")
                await asyncio.sleep(0.1)

    async def handle(self, scope: Scope, receive: Receive, send: Send) -> None:
        """The app, with the request's connection marked as busy."""
        transport = scope["state"][_TRANSPORT]
        self._idle_since.pop(transport, None)
        try:
            await self._app(scope, receive, send)
        finally:
            if transport in self._heard_at:
                self._idle_since[transport] = time.monotonic()

    def close_all(self) -> None:
        for transport in list(self._heard_at):
            transport.abort()

    def add(self, transport: asyncio.Transport) -> None:
        self._heard_at[transport] = self._idle_since[transport] = time.monotonic()

    def note_data(self, transport: asyncio.Transport) -> None:
        self._heard_at[transport] = time.monotonic()

    def remove(self, transport: asyncio.Transport) -> None:
        self._heard_at.pop(transport, None)
        self._idle_since.pop(transport, None)

    async def _wait_for_room(self) -> None:
        while len(self._heard_at) >= self._limit:
            if idle := self._longest_idle():
                idle.abort()
                self.remove(idle)
            else:
                warn_sparingly(f"{self._limit:,} connections are open, so further ones wait.")
                await asyncio.sleep(0.02)

    def _longest_idle(self) -> asyncio.Transport | None:
        now = time.monotonic()
        for transport, since in self._idle_since.items():
            if now - since < _IDLE_SECONDS:
                break
            is_quiet = (
                now - self._heard_at[transport] >= _IDLE_SECONDS and not transport.get_write_buffer_size()
            )
            if is_quiet or now - since > _STALLED_SECONDS:
                return transport
        return None


class _Counted(asyncio.Protocol):
    """uvicorn's protocol, which has no hook for the start and end of a connection, with those hooks."""

    def __init__(self, make_protocol: _MakeProtocol, connections: Connections) -> None:
        self._make_protocol, self._connections = make_protocol, connections

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self._transport = cast(asyncio.Transport, transport)
        self._connections.add(self._transport)
        self._protocol = self._make_protocol({_TRANSPORT: transport})
        self._protocol.connection_made(transport)

    def connection_lost(self, error: Exception | None) -> None:
        self._connections.remove(self._transport)
        self._protocol.connection_lost(error)

    def data_received(self, data: bytes) -> None:
        self._connections.note_data(self._transport)
        self._protocol.data_received(data)

    def eof_received(self) -> bool | None:
        return self._protocol.eof_received()

    def pause_writing(self) -> None:
        self._protocol.pause_writing()

    def resume_writing(self) -> None:
        self._protocol.resume_writing()


async def _listen(host: str, port: int) -> list[socket.socket]:
    """A listening socket for each of the host's addresses."""
    loop, listeners = asyncio.get_running_loop(), []
    try:
        async with await loop.create_server(asyncio.Protocol, host, port, start_serving=False) as server:
            for bound in server.sockets:
                listeners.append(listener := bound.dup())
                listener.setblocking(False)
                listener.listen(_BACKLOG)
    except (OSError, UnicodeError) as error:
        cause = error.strerror if isinstance(error, OSError) else None
        raise SetupError(
            f"Cannot listen on {host}, port {port}: {cause or error}. Choose another address or --port."
        ) from None
    return listeners
