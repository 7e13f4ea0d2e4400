"""Accepting connections, but never so many that the runs have no file left to open."""

from __future__ import annotations

import asyncio
import socket
import time
from collections.abc import Callable
from typing import cast

from aiohttp import web
from aiohttp.typedefs import Handler

from clearcrew._service.http.middleware import RETRY_SOON, ApiError
from clearcrew._service.log import warn_sparingly
from clearcrew.errors import SetupError

_BACKLOG = 4096
_IDLE_SECONDS = 2  # after which a connection with no request gives way to one that waits
_STALLED_SECONDS = 60  # the same, for one that is slow to send a request or to read a response


class Connections:
    """The open connections. Those past `limit` wait in the system's backlog, where they take no file of ours."""

    def __init__(self, limit: int) -> None:
        self._limit = limit
        self._max_held = limit * 3 // 4  # the rest are for short requests, such as /health and cancel
        self._idle_since: dict[asyncio.Transport, float] = {}  # the longest idle first
        self._heard_at: dict[asyncio.Transport, float] = {}  # has every open connection
        self._held: set[asyncio.Transport] = set()

    async def accept(self, listener: socket.socket, make_protocol: Callable[[], asyncio.Protocol]) -> None:
        """Never returns. asyncio's own server accepts all that come, and logs a traceback for each that fails."""
        loop = asyncio.get_running_loop()
        while True:
            try:
                client, _ = await loop.sock_accept(listener)
                try:
                    await self._wait_for_room()
                    await loop.connect_accepted_socket(lambda: _Counted(make_protocol(), self), client)
                except BaseException:
                    client.close()
                    raise
            except ConnectionError:  # the client did not wait
                continue
            except OSError as error:
                warn_sparingly(f"A connection cannot be accepted: {error}.")
                await asyncio.sleep(0.1)

    @web.middleware
    async def mark_busy(self, request: web.Request, handler: Handler) -> web.StreamResponse:
        transport = request.transport
        if not transport:
            return await handler(request)
        self._idle_since.pop(transport, None)
        try:
            return await handler(request)
        finally:
            self._held.discard(transport)
            if transport in self._heard_at:
                self._idle_since[transport] = time.monotonic()

    def hold(self, request: web.Request) -> None:
        """Count a request that will wait or stream, or refuse it. Call this before the request has any effect."""
        if len(self._held) >= self._max_held:
            warn_sparingly(f"{self._max_held:,} clients are waiting or streaming, so more of them get 503.")
            error = ApiError(
                503, "Too many clients are waiting. Try again later, or without wait.", RETRY_SOON
            )
            error.response.force_close()
            raise error
        if request.transport:
            self._held.add(request.transport)

    def add(self, transport: asyncio.Transport) -> None:
        self._heard_at[transport] = self._idle_since[transport] = time.monotonic()

    def note_data(self, transport: asyncio.Transport) -> None:
        self._heard_at[transport] = time.monotonic()

    def remove(self, transport: asyncio.Transport) -> None:
        self._heard_at.pop(transport, None)
        self._held.discard(transport)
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
    """aiohttp's protocol, which has no hook for the start and end of a connection, with those hooks."""

    def __init__(self, protocol: asyncio.Protocol, connections: Connections) -> None:
        self._protocol, self._connections = protocol, connections

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self._transport = cast(asyncio.Transport, transport)
        self._connections.add(self._transport)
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


async def listen(host: str, port: int) -> list[socket.socket]:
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
            f"Cannot listen on {host}, port {port}: {cause or error}. Choose another --host or --port."
        ) from None
    return listeners
