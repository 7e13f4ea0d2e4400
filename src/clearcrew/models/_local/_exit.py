"""Let the process end cleanly while llama.cpp's threads are still running.

C's `exit` destroys llama.cpp's globals after Python has finished. That crashes a thread that is still
generating, and hangs a forked child, which waits for a logging thread that only its parent has.
"""

from __future__ import annotations

import ctypes
import json
import sys
import time
from contextlib import closing, suppress
from http.client import HTTPConnection, HTTPException

PATIENCE = 3.0  # seconds


def prepare(address: str, key: str) -> None:
    """Run by `atexit`, for each server."""
    if sys.platform != "win32":  # Windows ends the threads before it destroys anything
        libc = ctypes.CDLL(None)
        if hasattr(libc, "on_exit"):
            # The last handler runs first. This one is given the exit status, and ends the process there.
            libc.fflush(None)
            libc.on_exit(libc._exit, None)
        else:
            _wait_until_idle(address, key)


def _wait_until_idle(address: str, key: str) -> None:
    """A request whose client has gone is dropped within about a second."""
    deadline = time.monotonic() + PATIENCE
    connection = HTTPConnection(address.removeprefix("http://"), timeout=PATIENCE)
    with closing(connection), suppress(OSError, HTTPException, ValueError):
        while time.monotonic() < deadline:
            connection.request("GET", "/slots", headers={"Authorization": f"Bearer {key}"})
            if not any(slot["is_processing"] for slot in json.load(connection.getresponse())):
                return
            time.sleep(0.05)
