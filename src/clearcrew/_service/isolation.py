"""Executing a run in a process of its own, once processes have died with that run in them.

Nobody can tell which of a dead process's runs killed it. Apart, the sound runs finish, and the other kills only
its own process. The child leases the run as any worker would, so the parent has only to watch how it exits.
"""

from __future__ import annotations

import asyncio
import contextlib
import json
import os
import signal
import subprocess
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple, Protocol

from clearcrew._service.log import logger, warn_sparingly
from clearcrew._threads import in_thread
from clearcrew.errors import JournalError
from clearcrew.journal import RunQueue

# The child's exit codes. They are not 0 and 1, which a user's code is likely to exit with.
EXIT_SETTLED, EXIT_UNFINISHED = 86, 87

_AT_ONCE = 8
_ALONE_FROM_CRASHES = 3  # a run can take a whole container down, and the other children with it
_EXIT_SECONDS = 10


class Dispatch(NamedTuple):
    """A queue entry, as it was handed to this process."""

    run_id: str
    entry_id: str
    dispatched: float


class Isolator(Protocol):
    """Keeps the runs that processes have died with apart from each other."""

    async def execute(self, queue: RunQueue, dispatch: Dispatch, crashes: int) -> bool:
        """Execute the run if there is room for it. Return whether the run needs another lease."""

    def drain_one(self, entry_id: str, dispatched: float) -> None: ...

    async def drain(self, seconds: float) -> None: ...


class ProcessIsolator:
    """Starts and watches the children. Make it before the crew is loaded, so that they start as this process did.

    Args:
        command: Starts a child. Its stdin has a line of JSON, and then any byte or the end tells it to drain.
        settings: What goes in that line beside the dispatch. It may hold a password, so it is not an argument.
    """

    def __init__(self, command: Sequence[str], settings: Mapping[str, Any]) -> None:
        self._command, self._settings = command, settings
        self._folder, self._environment = os.getcwd(), dict(os.environ)
        self._children: dict[Dispatch, subprocess.Popen[bytes]] = {}
        self._alone: Dispatch | None = None
        self._is_draining = False

    async def execute(self, queue: RunQueue, dispatch: Dispatch, crashes: int) -> bool:
        """Execute the run in a child, if there is room for one. Return whether the run needs another lease."""
        run_id, needs_to_be_alone = dispatch.run_id, crashes >= _ALONE_FROM_CRASHES
        room = 1 if needs_to_be_alone or self._alone in self._children else _AT_ONCE
        if self._is_draining or len(self._children) >= room:
            return True
        try:
            child = self._start(dispatch)
        except OSError as error:
            warn_sparingly(f"Run {run_id} needs a process of its own, which cannot be started: {error}")
            return True
        logger.warning(
            "Run %s gets a process of its own, as %d processes have died with it.", run_id, crashes
        )
        self._children[dispatch], self._alone = child, dispatch if needs_to_be_alone else None
        try:
            code = await in_thread(child.wait)
        finally:
            del self._children[dispatch]
            _ask_to_drain(child)
        if code in (EXIT_SETTLED, EXIT_UNFINISHED):
            return code == EXIT_UNFINISHED
        if self._is_draining:  # the signal that stopped this process may have hit a child that was starting
            return True
        cause = f"Its own process {_describe_exit(code)}."
        logger.warning("Run %s crashed. %s", run_id, cause)
        with contextlib.suppress(JournalError):  # then the next lease counts the crash
            return await in_thread(queue.record_crash, run_id, dispatch.entry_id, cause)
        return True

    def _start(self, dispatch: Dispatch) -> subprocess.Popen[bytes]:
        child = subprocess.Popen(
            self._command, stdin=subprocess.PIPE, bufsize=0, cwd=self._folder, env=self._environment
        )
        _send(child, json.dumps({**self._settings, "dispatch": dispatch}) + "\n")
        return child

    def drain_one(self, entry_id: str, dispatched: float) -> None:
        for dispatch, child in list(self._children.items()):
            if (dispatch.entry_id, dispatch.dispatched) == (entry_id, dispatched):
                _ask_to_drain(child)

    async def drain(self, seconds: float) -> None:
        """Have every child drain, and kill those that are still there well after `seconds`."""
        self._is_draining = True
        for child in self._children.values():
            _ask_to_drain(child)
        with contextlib.suppress(TimeoutError):
            async with asyncio.timeout(seconds + _EXIT_SECONDS):
                while self._children:
                    await asyncio.sleep(0.05)
        for child in self._children.values():
            child.kill()


def _send(child: subprocess.Popen[bytes], text: str) -> None:
    assert child.stdin
    with contextlib.suppress(OSError, ValueError):  # the child has exited, or has been told already
        child.stdin.write(text.encode())


def _ask_to_drain(child: subprocess.Popen[bytes]) -> None:
    _send(child, "\n")  # closing is not enough if a tool has forked, and its child holds the pipe
    assert child.stdin
    child.stdin.close()


def _describe_exit(code: int) -> str:
    with contextlib.suppress(ValueError):
        return f"was killed by {signal.Signals(-code).name}"
    return f"exited with code {code}"
