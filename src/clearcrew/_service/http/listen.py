"""A server's life, from its port to its drain."""

from __future__ import annotations

import asyncio
import logging
from collections.abc import Callable

from aiohttp import web
from aiohttp.http import HttpProcessingError

from clearcrew._service.http.api import Api
from clearcrew.errors import SetupError


def _is_our_fault(record: logging.LogRecord) -> bool:
    """A request that is not HTTP has had its 400. Its traceback would quote it, token and all."""
    return not (
        record.exc_info and isinstance(record.exc_info[1], HttpProcessingError | web.RequestPayloadError)
    )


_logger = logging.getLogger("clearcrew.service.http")
_logger.addFilter(_is_our_fault)


async def listen(
    api: Api, host: str, port: int, stop: asyncio.Event, drain: float, ready: Callable[[str], None]
) -> None:
    runner = web.AppRunner(api.application(), access_log=None, logger=_logger, shutdown_timeout=1)
    await runner.setup()
    try:
        try:
            await web.TCPSite(runner, host, port, backlog=1024).start()
        except (OSError, UnicodeError) as error:
            cause = getattr(error, "strerror", None) or error
            raise SetupError(
                f"Cannot listen on {host}, port {port}: {cause}. Choose another --host or --port."
            ) from None
        async with asyncio.TaskGroup() as group:
            sweeping = group.create_task(api.hands.sweep())
            ready(f"http://{f'[{host}]' if ':' in host else host}:{runner.addresses[0][1]}")
            await stop.wait()
            sweeping.cancel()
        await api.hands.drain(drain)  # requests are still answered, and new runs wait in the journal
    finally:
        await runner.cleanup()
