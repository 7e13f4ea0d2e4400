"""The HTTP transport: one aiohttp session for each event loop."""

from __future__ import annotations

import asyncio
import os
from collections.abc import AsyncIterator

import aiohttp

from clearcrew._values import Fault
from clearcrew.models._model import Wire

_sessions: dict[asyncio.AbstractEventLoop, tuple[aiohttp.ClientSession, AsyncIterator[None]]] = {}
_inherited: list[object] = []


async def session() -> aiohttp.ClientSession:
    loop = asyncio.get_running_loop()
    if loop not in _sessions:
        made = aiohttp.ClientSession(
            connector=aiohttp.TCPConnector(limit=0),
            timeout=aiohttp.ClientTimeout(),
            cookie_jar=aiohttp.DummyCookieJar(),
        )
        _sessions[loop] = made, _until_loop_ends(loop, made)
        await anext(_sessions[loop][1])
    return _sessions[loop][0]


async def _until_loop_ends(
    loop: asyncio.AbstractEventLoop, made: aiohttp.ClientSession
) -> AsyncIterator[None]:
    # A loop closes its async generators as it shuts down, and offers no other hook for that moment.
    try:
        yield
    finally:
        _sessions.pop(loop, None)
        await made.close()


async def post(url: str, headers: dict[str, str], body: str, timeout: float, wire: Wire) -> None:
    try:
        async with (
            asyncio.timeout(timeout),
            (await session()).post(
                url, data=body.encode(errors="replace"), headers=headers, allow_redirects=False
            ) as response,
        ):
            wire.status = response.status
            wire.body = (await response.read()).decode(errors="replace")
    except TimeoutError:
        fix = "Raise LLM(timeout=) if the model is just slow."
        raise Fault("unavailable", f"no reply within {timeout:g} s", fix, retry=True) from None
    except (aiohttp.ClientError, OSError) as error:
        fix = "Check that the server is running, and the base URL."
        raise Fault("unavailable", str(error) or type(error).__name__, fix, retry=True) from None


def _forget_after_fork() -> None:
    _inherited.extend(_sessions.values())  # closing them would close the parent's connections
    _sessions.clear()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_forget_after_fork)
