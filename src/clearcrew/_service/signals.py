"""Ending a long-lived process in good order."""

from __future__ import annotations

import asyncio
import signal

from clearcrew._service.runner import logger

_SIGNALS = signal.SIGINT, signal.SIGTERM


def asked_to_stop(drain: float) -> asyncio.Event:
    """Set by the first Ctrl-C or SIGTERM. A second one ends the process at once, which its runs survive."""
    loop, asked = asyncio.get_running_loop(), asyncio.Event()

    def stop(*_: object) -> None:
        for number in _SIGNALS:
            signal.signal(number, signal.SIG_DFL)
        loop.call_soon_threadsafe(logger.info, "Stopping. What is under way has %g s to finish.", drain)
        loop.call_soon_threadsafe(asked.set)

    for number in _SIGNALS:
        signal.signal(number, stop)
    return asked
