"""The HTTP transport: one aiohttp session for each event loop."""

from __future__ import annotations

import asyncio
import os
import ssl
from collections.abc import AsyncIterator, Callable, Mapping
from functools import cache
from typing import Any

import aiohttp
from aiohttp.http import HttpProcessingError
from yarl import URL

from clearcrew._findings import Fault
from clearcrew.errors import SetupError
from clearcrew.models._model import RawResponse
from clearcrew.models._providers import is_local_server
from clearcrew.models._settings import ModelSettings

DEFAULT_TIMEOUT = 600.0
DEFAULT_IDLE_TIMEOUT = 300.0
MAX_REPLY_BYTES = 64 << 20  # a stream spends some 300 bytes on each token
_KEPT_OF_ENDLESS = 64 << 10

_sessions: dict[asyncio.AbstractEventLoop, tuple[aiohttp.ClientSession, AsyncIterator[None]]] = {}
_inherited: list[object] = []


async def _get_session() -> aiohttp.ClientSession:
    loop = asyncio.get_running_loop()
    if loop not in _sessions:
        created = aiohttp.ClientSession(
            connector=aiohttp.TCPConnector(limit=0),
            timeout=aiohttp.ClientTimeout(),
            cookie_jar=aiohttp.DummyCookieJar(),
        )
        _sessions[loop] = created, _close_when_loop_ends(loop, created)
        await anext(_sessions[loop][1])
    return _sessions[loop][0]


async def _close_when_loop_ends(
    loop: asyncio.AbstractEventLoop, created: aiohttp.ClientSession
) -> AsyncIterator[None]:
    # A loop closes its async generators as it shuts down, and offers no other hook for that moment.
    try:
        yield
    finally:
        _sessions.pop(loop, None)
        await created.close()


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
        if settings.ca_bundle:
            self._options["ssl"] = _ssl_context(os.fspath(settings.ca_bundle))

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
        received = bytearray()
        try:
            async with (
                asyncio.timeout_at(min(end, now() + idle)) as timer,
                client.post(self._url, data=body, headers=headers, **self._options) as response,
            ):
                raw.status = response.status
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
                return response.headers
        except (aiohttp.ClientError, HttpProcessingError, OSError) as error:
            if timer.expired():
                raise self._timeout_fault(in_total=timer.when() == end) from None
            raise _connection_fault(error) from None
        finally:
            raw.body = received.decode(errors="replace")

    def _timeout_fault(self, in_total: bool) -> Fault:
        if in_total:
            message, setting = f"no reply within {self._timeout:g} s", "timeout"
        else:
            message, setting = f"the stream was silent for {self._idle_timeout:g} s", "idle_timeout"
        return Fault("unavailable", message, f"Raise LLM({setting}=) if the model is just slow.", retry=True)


def _is_stream(response: aiohttp.ClientResponse) -> bool:
    kind = response.headers.get("Content-Type", "")
    return response.status == 200 and ("event-stream" in kind or "ndjson" in kind)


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


@cache  # connections are pooled by context, and one is slow to make
def _ssl_context(bundle: str) -> ssl.SSLContext:
    context = ssl.create_default_context()
    try:
        context.load_verify_locations(bundle)
    except OSError as error:
        raise SetupError(f"LLM(ca_bundle={bundle!r}) must be a file of PEM certificates: {error}") from None
    return context


def _forget_after_fork() -> None:
    _inherited.extend(_sessions.values())  # closing them would close the parent's connections
    _sessions.clear()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_forget_after_fork)
