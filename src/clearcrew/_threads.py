"""Where users' blocking code runs: on the thread that waits for the run if that is free, and else in a pool.

The pool has no ceiling, since a tool may wait on a nested crew that needs a thread too. Its threads are daemons,
so that a hung tool cannot hold up Ctrl-C; the standard executor joins its threads at exit.
"""

from __future__ import annotations

import asyncio
import contextlib
import contextvars
import functools
import inspect
import itertools
import os
import queue
import signal
import threading
import traceback
from collections.abc import Callable, Iterator
from typing import Any, TypeVar

T = TypeVar("T")
_IDLE_SECONDS = 10


class _Pool:
    def __init__(self) -> None:
        self._jobs: queue.SimpleQueue[Callable[[], None]] = queue.SimpleQueue()
        self._idle = threading.Semaphore(0)

    def submit(self, job: Callable[[], None]) -> None:
        if not self._idle.acquire(blocking=False):
            threading.Thread(target=self._work, name="clearcrew-worker", daemon=True).start()
        self._jobs.put(job)  # last, or a job would run later although the start of its thread had failed

    def _work(self) -> None:
        while True:
            try:
                self._jobs.get(timeout=_IDLE_SECONDS)()
                self._idle.release()
            except queue.Empty:
                if self._idle.acquire(blocking=False):
                    return


_pool = functools.cache(_Pool)  # made on first use, which is after gevent has patched its queue
if hasattr(os, "register_at_fork"):  # a child process has none of the parent's threads
    os.register_at_fork(after_in_child=_pool.cache_clear)


class _BlockingCall:
    """One call of a blocking function, with the context variables of the task that awaits `outcome`."""

    def __init__(self, function: Callable[[], Any]) -> None:
        self._function, self._context = function, contextvars.copy_context()
        self.outcome: asyncio.Future[tuple[Any, BaseException | None]]
        self.outcome = asyncio.get_running_loop().create_future()

    def call(self) -> tuple[Any, BaseException | None]:
        try:
            return self._context.run(self._function), None
        except BaseException as error:
            return None, error

    def deliver(self, value: Any, error: BaseException | None) -> None:
        def set_outcome() -> None:
            if not self.outcome.done():  # else the task was cancelled
                self.outcome.set_result((value, error))

        with contextlib.suppress(RuntimeError):  # the loop has closed, and nobody waits any more
            self.outcome.get_loop().call_soon_threadsafe(set_outcome)

    def start_in_pool(self) -> None:
        _pool().submit(lambda: self.deliver(*self.call()))

    async def result(self) -> Any:
        value, error = await self.outcome
        if error is not None:
            raise error
        return value


class CallerThread:
    """A thread that waits for async work, and meanwhile runs that work's blocking calls, one at a time."""

    def __init__(self) -> None:
        self._jobs: queue.SimpleQueue[_BlockingCall | None] = queue.SimpleQueue()
        self._lock = threading.Lock()
        self._is_busy = self._is_done = False
        self.pid, self.thread = os.getpid(), threading.current_thread()

    def offer(self, job: _BlockingCall) -> bool:
        """Give the thread a job, unless it has one or has stopped waiting."""
        with self._lock:
            if self._is_busy or self._is_done:
                return False
            self._is_busy = True
            self._jobs.put(job)
            return True

    def finish(self) -> None:
        """The work has ended, so `serve` returns."""
        with self._lock:
            self._is_done = True
            self._jobs.put(None)

    def serve(self, seconds: float) -> bool:
        """Run jobs. Return True when the work has ended, or False after `seconds` without a job."""
        try:
            while job := self._jobs.get(timeout=seconds):
                with _loop_hidden():
                    value, error = job.call()
                if os.getpid() != self.pid:  # the job forked, and this child has no run to go back to
                    raise error or SystemExit
                if error is not None and _is_interrupt(error):
                    raise error  # the thread is told to stop, which is not the function's failure
                self._is_busy = False
                job.deliver(value, error)
        except queue.Empty:
            return False
        return True


caller_thread: contextvars.ContextVar[CallerThread | None] = contextvars.ContextVar(
    "clearcrew_caller", default=None
)
blocked_loops: contextvars.ContextVar[tuple[asyncio.AbstractEventLoop, ...]] = contextvars.ContextVar(
    "clearcrew_blocked", default=()
)
"""The event loops whose threads may be waiting for the current code, which therefore must not wait for them."""


def running_loop() -> asyncio.AbstractEventLoop | None:
    """This thread's event loop. Under gevent, asyncio reports another greenlet's loop too."""
    loop = asyncio._get_running_loop()
    return loop if getattr(loop, "_thread_id", None) in (None, threading.get_ident()) else None


def loops_blocked_by_waiting() -> tuple[asyncio.AbstractEventLoop, ...]:
    """What `blocked_loops` is for code that this thread waits for."""
    loop = running_loop()
    return (*blocked_loops.get(), loop) if loop else blocked_loops.get()


@contextlib.contextmanager
def _loop_hidden() -> Iterator[None]:
    """In a notebook the waiting thread has an event loop. Blocking code must be able to run one of its own."""
    loop = running_loop()
    if loop is None:
        yield
        return
    with contextlib.ExitStack() as restore:
        if task := asyncio.current_task(loop):
            asyncio._leave_task(loop, task)
            restore.callback(asyncio._enter_task, loop, task)
        asyncio._set_running_loop(None)
        restore.callback(asyncio._set_running_loop, loop)
        asyncio.set_event_loop(None)
        restore.callback(asyncio.set_event_loop, loop)
        yield


def _is_interrupt(error: BaseException) -> bool:
    """Whether an error is Ctrl-C, or came from the program's handler of a signal such as SIGTERM."""
    if isinstance(error, KeyboardInterrupt):
        return True
    frames = [frame for frame, _ in traceback.walk_tb(error.__traceback__)]
    for interrupted, frame in itertools.pairwise(frames):
        # Python gives a handler the frame that it interrupts, which few other functions hold.
        values = list(frame.f_locals.values())
        values += [each for value in values if type(value) is tuple for each in value[:3]]
        if any(value is interrupted for value in values):
            # A function may set an alarm to limit its own time, and then it takes the handler away again.
            installed = (getattr(signal.getsignal(n), "__code__", None) for n in signal.valid_signals())
            if isinstance(error, SystemExit) or frame.f_code in installed:
                return True
    return False


@contextlib.contextmanager
def may_abandon(applies: bool = True) -> Iterator[None]:
    """Keep the block's blocking calls off the caller's thread, which could not leave one whose time is up."""
    token = caller_thread.set(None if applies else caller_thread.get())
    try:
        yield
    finally:
        caller_thread.reset(token)


def in_background(job: Callable[[], None]) -> None:
    """Start a job in the pool, and do not wait for it."""
    _pool().submit(job)


async def in_thread(function: Callable[..., T], /, *args: Any, **kwargs: Any) -> T:
    """Call a blocking function in the pool, with the caller's context variables."""
    job = _BlockingCall(functools.partial(function, *args, **kwargs))
    job.start_in_pool()
    value: T = await job.result()
    return value


async def call_user(function: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Any:
    """Call a user's function, sync or async, without blocking the event loop."""
    if inspect.iscoroutinefunction(function):
        return await function(*args, **kwargs)
    job, caller = _BlockingCall(functools.partial(function, *args, **kwargs)), caller_thread.get()
    if not (caller and caller.offer(job)):
        job.start_in_pool()
    value = await job.result()
    return await value if inspect.isawaitable(value) else value
