"""The HTTP transport: one aiohttp session for each event loop."""

from __future__ import annotations

import asyncio
import contextvars
import math
import os
import socket
import ssl
from base64 import b64encode
from collections.abc import AsyncGenerator, Callable, Mapping
from functools import partial
from typing import Any
from weakref import WeakSet, WeakValueDictionary

import aiohttp
from aiohttp.http import HttpProcessingError
from yarl import URL

from clearcrew._findings import Fault
from clearcrew._tls import ssl_context
from clearcrew.errors import SetupError
from clearcrew.models._model import RawResponse
from clearcrew.models._providers import is_local_server
from clearcrew.models._settings import ModelSettings

DEFAULT_TIMEOUT = 600.0
DEFAULT_IDLE_TIMEOUT = 300.0
MAX_REPLY_BYTES = 64 << 20  # a stream spends some 300 bytes on each token
_KEPT_OF_ENDLESS = 64 << 10
_BINARY_STREAM = "application/vnd.amazon.eventstream"


class _Connector(aiohttp.TCPConnector):
    def __del__(self, _warnings: Any = None) -> None:
        """Only its owner closes it. In a forked child, closing it would break the parent's connections."""


class _LoopSession:
    """The connections of one event loop, which end with the loop however it ends.

    A loop has no hook for its end. But `asyncio.run` closes its async generators, and `close` drops its timers.
    So a generator closes the session, and a timer that is never due holds the only reference to this object.
    """

    def __init__(self, loop: asyncio.AbstractEventLoop) -> None:
        self._loop = loop
        self._sockets: WeakSet[socket.socket] = WeakSet()
        # Another kind of loop, such as uvloop's, takes sockets over and closes them itself.
        factory = partial(_open_socket, self._sockets) if isinstance(loop, asyncio.BaseEventLoop) else None
        self.session = aiohttp.ClientSession(
            connector=_Connector(limit=0, socket_factory=factory),
            timeout=aiohttp.ClientTimeout(),
            cookie_jar=aiohttp.DummyCookieJar(),
        )
        self.closer = _close_at_shutdown(self.session)
        loop.call_at(math.inf, id, self, context=contextvars.Context())  # a copy would keep a run alive

    def __del__(self) -> None:
        self.session.detach()
        if self._loop.is_closed():
            for each in list(self._sockets):
                each.close()


_sessions: WeakValueDictionary[int, _LoopSession] = WeakValueDictionary()  # by the id of the loop


async def _get_session() -> aiohttp.ClientSession:
    loop = asyncio.get_running_loop()
    held = _sessions.get(id(loop))
    if held is None or held.session.closed:
        held = _sessions[id(loop)] = _LoopSession(loop)
        await anext(held.closer)
    return held.session


async def _close_at_shutdown(session: aiohttp.ClientSession) -> AsyncGenerator[None]:
    try:
        yield
    finally:
        await session.close()


def _open_socket(opened: WeakSet[socket.socket], address: aiohttp.AddrInfoType) -> socket.socket:
    created = socket.socket(*address[:3])
    opened.add(created)
    return created


class HttpTransport:
    """Posts to one URL. The proxy and TLS settings are worked out once, since every call passes here."""

    def __init__(self, url: str, settings: ModelSettings) -> None:
        self._url = URL(url)
        self.url = str(self._url)  # as it is sent, which is what a signature must cover
        self._timeout = settings.timeout or DEFAULT_TIMEOUT
        self._idle_timeout = settings.idle_timeout or DEFAULT_IDLE_TIMEOUT
        self.proxy = _proxy_for(self._url, settings.proxy)
        self._options: dict[str, Any] = {"allow_redirects": False}  # a redirect would carry the key along
        if self.proxy:
            self._options["proxy"] = URL(self.proxy)
        if settings.ca_bundle or self._url.scheme == "https" or (self.proxy or "").startswith("https:"):
            self._options["ssl"] = _trusting(settings.ca_bundle)

    async def post(
        self,
        headers: Mapping[str, str],
        body: bytes,
        raw: RawResponse,
        on_chunk: Callable[[bytes], None] | None,
    ) -> Mapping[str, str]:
        """Send `body`, fill `raw`, and return the response's headers. A stream's bytes go to `on_chunk`."""
        client, now = await _get_session(), asyncio.get_running_loop().time
        end = now() + self._timeout
        # Only a stream shows signs of life: an unstreamed reply is silent until it is whole.
        idle = self._idle_timeout if on_chunk else self._timeout
        received, is_binary = bytearray(), False
        try:
            async with (
                asyncio.timeout_at(min(end, now() + idle)) as timer,
                client.post(self._url, data=body, headers=headers, **self._options) as response,
            ):
                raw.status = response.status
                is_binary = _BINARY_STREAM in response.headers.get("Content-Type", "")
                listener = on_chunk if on_chunk and _is_stream(response) else None
                while chunk := await response.content.readany():
                    received += chunk
                    if len(received) > MAX_REPLY_BYTES:
                        del received[_KEPT_OF_ENDLESS:]
                        raise _oversize_fault()
                    if on_chunk:
                        timer.reschedule(min(end, now() + idle))
                    if listener:
                        listener(chunk)
                if response.status == 200 and not listener:
                    _check_encoding(received)
                return response.headers
        except (aiohttp.ClientError, HttpProcessingError, OSError) as error:
            if timer.expired():
                raise self._timeout_fault(in_total=timer.when() == end) from None
            raise _connection_fault(error) from None
        finally:
            raw.body = b64encode(received).decode() if is_binary else received.decode(errors="replace")

    def _timeout_fault(self, in_total: bool) -> Fault:
        if in_total:
            message, setting = f"no reply within {self._timeout:g} s", "timeout"
        else:
            message, setting = f"the stream was silent for {self._idle_timeout:g} s", "idle_timeout"
        return Fault("unavailable", message, f"Raise LLM({setting}=) if the model is just slow.", retry=True)


def _is_stream(response: aiohttp.ClientResponse) -> bool:
    kind = response.headers.get("Content-Type", "")
    return response.status == 200 and ("event-stream" in kind or "ndjson" in kind or _BINARY_STREAM in kind)


def _check_encoding(body: bytearray) -> None:
    """JSON is UTF-8. To read anything else would put replacement characters in the answer."""
    try:
        body.decode()
    except UnicodeDecodeError:
        fix = "Check that the base URL leads to the API."
        raise Fault("unavailable", "unreadable reply: it is not UTF-8", fix, retry=True) from None


def _oversize_fault() -> Fault:
    message = f"the reply passed {MAX_REPLY_BYTES >> 20} MiB without ending"
    return Fault(
        "unavailable", message, "Set LLM(max_tokens=), and check that the base URL leads to the API."
    )


def _connection_fault(error: Exception) -> Fault:
    if isinstance(error, aiohttp.ClientSSLError):
        fix = "Check the base URL. For a private certificate authority, give LLM(ca_bundle=)."
        return Fault("unavailable", f"TLS failed: {error}", fix)
    if isinstance(error, aiohttp.ClientHttpProxyError):
        message, fix = f"the proxy answered HTTP {error.status}", "Check the proxy and its credentials."
        return Fault(
            "auth" if error.status == 407 else "unavailable", message, fix, retry=error.status >= 500
        )
    if isinstance(error, aiohttp.ClientProxyConnectionError):
        fix = "Check LLM(proxy=), HTTPS_PROXY and NO_PROXY."
        return Fault("unavailable", f"the proxy is out of reach: {error}", fix, retry=True)
    fix = "Check that the server is running, and the base URL."
    return Fault("unavailable", str(error) or type(error).__name__, fix, retry=True)


def _proxy_for(url: URL, chosen: str | None) -> str | None:
    if chosen is None and not is_local_server(url.host or ""):
        from urllib.request import getproxies, proxy_bypass

        proxies = getproxies()
        chosen = proxies.get(url.scheme) or proxies.get("all")
        if chosen and proxy_bypass(f"{url.host}:{url.port}"):
            return None
    if not chosen:
        return None
    proxy = chosen if "://" in chosen else f"http://{chosen}"
    if not proxy.startswith(("http://", "https://")):
        raise SetupError('Only http:// and https:// proxies work. Give one, or LLM(proxy="") for none.')
    return proxy


def _trusting(bundle: str | os.PathLike[str] | None) -> ssl.SSLContext:
    path = os.fspath(bundle) if bundle else None
    try:
        return ssl_context(path)
    except OSError as error:
        raise SetupError(f"LLM(ca_bundle={path!r}) must be a file of PEM certificates: {error}") from None


def _forget_after_fork() -> None:
    for held in list(_sessions.values()):
        held.session.detach()  # closing it would close the parent's connections
    _sessions.clear()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_forget_after_fork)
