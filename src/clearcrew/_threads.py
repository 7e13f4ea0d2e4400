"""A pool for users' blocking code.

It has no ceiling, since a tool may wait on a nested crew that needs a thread too. Its threads are daemons,
so that a hung tool cannot hold up Ctrl-C; the standard executor joins its threads at exit.
"""

from __future__ import annotations

import asyncio
import contextlib
import contextvars
import inspect
import os
import queue
import threading
from collections.abc import Callable
from typing import Any, TypeVar

T = TypeVar("T")
_IDLE_SECONDS = 10


class _Pool:
    def __init__(self) -> None:
        self._jobs: queue.SimpleQueue[Callable[[], None]] = queue.SimpleQueue()
        self._idle = threading.Semaphore(0)

    def submit(self, job: Callable[[], None]) -> None:
        self._jobs.put(job)
        if not self._idle.acquire(blocking=False):
            threading.Thread(target=self._work, name="clearcrew-worker", daemon=True).start()

    def _work(self) -> None:
        while True:
            try:
                self._jobs.get(timeout=_IDLE_SECONDS)()
                self._idle.release()
            except queue.Empty:
                if self._idle.acquire(blocking=False):
                    return


_pool = _Pool()
if hasattr(os, "register_at_fork"):  # a child process has none of the parent's threads
    os.register_at_fork(after_in_child=lambda: _Pool.__init__(_pool))


def in_background(job: Callable[[], None]) -> None:
    """Start a job in the pool, and do not wait for it."""
    _pool.submit(job)


async def in_thread(function: Callable[..., T], /, *args: Any, **kwargs: Any) -> T:
    """Call a blocking function in the pool, with the caller's context variables."""
    loop = asyncio.get_running_loop()
    future: asyncio.Future[tuple[Any, BaseException | None]] = loop.create_future()
    context = contextvars.copy_context()

    def deliver(outcome: tuple[Any, BaseException | None]) -> None:
        if not future.done():  # else the caller was cancelled
            future.set_result(outcome)

    def job() -> None:
        outcome: tuple[Any, BaseException | None]
        try:
            outcome = context.run(function, *args, **kwargs), None
        except BaseException as error:
            outcome = None, error
        with contextlib.suppress(RuntimeError):  # the loop has closed, and nobody waits any more
            loop.call_soon_threadsafe(deliver, outcome)

    _pool.submit(job)
    value: T
    value, error = await future
    if error is not None:
        raise error
    return value


async def call_user(function: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Any:
    """Call a user's function, sync or async, without blocking the event loop."""
    if inspect.iscoroutinefunction(function):
        return await function(*args, **kwargs)
    value = await in_thread(function, *args, **kwargs)
    return await value if inspect.isawaitable(value) else value
