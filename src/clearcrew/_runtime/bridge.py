"""The sync API's way into the async core: a background event loop, so it works inside a running one too."""

from __future__ import annotations

import asyncio
import atexit
import contextlib
import contextvars
import os
import sys
import threading
from collections.abc import Coroutine
from typing import Any, TypeVar

from clearcrew._runtime.current import current_scope, user_scope
from clearcrew._threads import (
    CallerThread,
    blocked_loops,
    caller_thread,
    loops_blocked_by_waiting,
    may_abandon,
    running_loop,
)
from clearcrew.errors import ClearCrewError, SetupError

T = TypeVar("T")
_WIND_UP_SECONDS = 3
_loops: list[asyncio.AbstractEventLoop] = []
_starting = threading.Lock()
_blocked_step: contextvars.ContextVar[object] = contextvars.ContextVar("clearcrew_blocked_step", default=None)


def run_sync(work: Coroutine[Any, Any, T]) -> T:
    """Wait for `work`, and meanwhile run its calls of users' blocking functions on this thread."""
    caller, blocked = CallerThread(), loops_blocked_by_waiting()
    if blocked and _is_under_gevent():
        work.close()
        raise SetupError(
            "Under gevent a process can run only one event loop, so async code cannot wait for kickoff() or "
            "call(). Await akickoff() or acall() there, or make the function a plain one."
        )
    context = contextvars.copy_context()
    context.run(blocked_loops.set, blocked)
    context.run(_blocked_step.set, user_scope.get())
    if running_loop() not in _loops:  # else an async step is calling, and the user's thread waits further out
        context.run(caller_thread.set, caller)
    loop = _free_loop(blocked)
    finished = threading.Lock()
    finished.acquire()
    tasks: list[asyncio.Task[tuple[Any, BaseException | None]]] = []

    def start() -> None:
        tasks.append(loop.create_task(_capture(work), context=context))
        tasks[0].add_done_callback(end)

    def end(_: object) -> None:
        work.close()  # Ctrl-C may have come before it began
        finished.release()
        caller.finish()

    try:
        loop.call_soon_threadsafe(start)
        while not caller.serve(seconds=0.2):  # Windows delivers Ctrl-C only between waits
            if loop.is_closed():
                raise asyncio.CancelledError
    except BaseException:
        if caller.pid == os.getpid() and not loop.is_closed():
            caller.finish()
            loop.call_soon_threadsafe(lambda: tasks and tasks[0].cancel())
            finished.acquire(timeout=_WIND_UP_SECONDS)
        raise
    value: T
    value, error = tasks[0].result()
    if isinstance(error, ClearCrewError):
        raise error.with_traceback(None)  # it says where and why; our own frames would only bury that
    if error is not None:
        raise error
    return value


def is_awaited_by_step() -> bool:
    """Whether a step's async code awaits the current work. It may give up on it, as `asyncio.wait_for` does."""
    return user_scope.get() is not _blocked_step.get()


def run_in_background(work: Coroutine[Any, Any, T]) -> asyncio.Future[T]:
    """Do `work` on the background loop, so that the caller's loop stays free whatever the work does."""
    with may_abandon():
        return asyncio.wrap_future(asyncio.run_coroutine_threadsafe(work, _free_loop(())))


def _is_under_gevent() -> bool:
    monkey = sys.modules.get("gevent.monkey")
    return bool(monkey and monkey.is_module_patched("threading"))


async def _capture(work: Coroutine[Any, Any, T]) -> tuple[T | None, BaseException | None]:
    try:
        return await work, None
    except BaseException as error:  # SystemExit from a tool must end the caller, not the shared loop
        return None, error


def _free_loop(blocked: tuple[object, ...]) -> asyncio.AbstractEventLoop:
    """The enclosing run's loop or else a background one, but never one that is waiting for this call."""
    if (scope := current_scope()) and scope.run.loop and scope.run.loop not in blocked:
        return scope.run.loop
    with _starting:
        loop = next((loop for loop in _loops if loop not in blocked), None)
        if loop is not None:
            return loop
        _loops.append(loop := asyncio.new_event_loop())
    # Outside the lock: starting a thread yields under gevent, and the lock may be from before its patch.
    threading.Thread(target=_run_forever, args=[loop], name="clearcrew-loop", daemon=True).start()
    return loop


def _run_forever(loop: asyncio.AbstractEventLoop) -> None:
    while True:
        # asyncio hands these to whoever awaits the task, and also stops the loop, which other runs are on.
        with contextlib.suppress(SystemExit, KeyboardInterrupt):
            return loop.run_forever()


@atexit.register
def _close_connections() -> None:
    for loop in _loops:
        with contextlib.suppress(TimeoutError):
            asyncio.run_coroutine_threadsafe(loop.shutdown_asyncgens(), loop).result(timeout=1)


def _forget_after_fork() -> None:
    global _starting
    _inherited.extend(_loops)  # their threads are gone, and closing one would unregister the parent's sockets
    _loops.clear()
    _starting = threading.Lock()


_inherited: list[object] = []
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_forget_after_fork)
