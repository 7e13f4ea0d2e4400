"""Stopping an MCP server that runs as a child process, and whatever it started."""

from __future__ import annotations

import asyncio
import os
import signal
import sys
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

_GRACE_SECONDS = 0.5  # seconds for a server to leave by itself, and again after SIGTERM
_POLL_SECONDS = 0.05
_SHELL_LAUNCHER = 'echo $$ >"$1"; shift; exec "$@"'
_PYTHON_LAUNCHER = """
import os, signal, sys
with open(sys.argv[1], "w") as file:
    print(os.getpid(), file=file)
signal.signal(signal.SIGPIPE, signal.SIG_DFL)
try:
    os.execvp(sys.argv[2], sys.argv[2:])
except OSError as error:
    sys.exit(f"{sys.argv[2]}: {error.strerror}")
"""


class ProcessGroup:
    """A stdio server and its children.

    On POSIX the SDK leaves the children of a server that exits, and misses a crash while one of them holds
    the pipe. It also keeps the process id to itself, so a shell writes the id to a file and then becomes the server.
    On Windows the SDK's job object ends the children, and this class does nothing.
    """

    def __init__(self, pid_file: Path) -> None:
        self.is_stopping = False
        self._pid_file = pid_file
        self._killed = False

    def wrap_command(self, command: list[str], variables: Iterable[str]) -> list[str]:
        if sys.platform == "win32":
            return command
        if all(name.isascii() and name.isidentifier() for name in variables):
            return ["/bin/sh", "-c", _SHELL_LAUNCHER, "sh", str(self._pid_file), *command]
        # A shell may drop a variable with a name such as `my.setting`.
        return [sys.executable, "-I", "-S", "-c", _PYTHON_LAUNCHER, str(self._pid_file), *command]

    async def watch(self) -> None:
        while not self.is_stopping and not self._leader_is_gone():
            await asyncio.sleep(_POLL_SECONDS)
        if self.is_stopping:
            await asyncio.sleep(_GRACE_SECONDS)
            self._signal("SIGTERM")
            await asyncio.sleep(_GRACE_SECONDS)
        self.kill()

    def kill(self) -> None:
        if not self._killed:  # once only, because the id is then free for another process
            self._killed = self._leader() is not None
            self._signal("SIGKILL")

    def _leader(self) -> int | None:
        with suppress(OSError, ValueError):
            return int(self._pid_file.read_text())
        return None

    def _leader_is_gone(self) -> bool:
        try:
            if leader := self._leader():
                os.kill(leader, 0)
        except OSError as error:
            return isinstance(error, ProcessLookupError)
        return False

    def _signal(self, name: str) -> None:
        if sys.platform != "win32" and (leader := self._leader()):
            with suppress(OSError):
                os.killpg(leader, signal.Signals[name])
