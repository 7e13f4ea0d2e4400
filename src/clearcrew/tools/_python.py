"""Running a model's Python code in a process of its own."""

from __future__ import annotations

import asyncio
import codecs
import contextlib
import math
import os
import re
import signal
import subprocess
import sys
import tempfile
import textwrap
from pathlib import Path
from typing import Any, cast

from pydantic import Field

from clearcrew._threads import in_thread
from clearcrew.errors import SetupError
from clearcrew.tools._base import BaseTool
from clearcrew.tools._sandbox import FILE_MB, sandbox, why_no_sandbox

_FENCED = re.compile(r"\s*```(?:[\w ]*\r?\n)?(.*?)(?:```\s*)?", re.DOTALL)
_CODE_CHARS = 100_000
_SHOWN_ON_FAILURE = 2000


class CodeError(ValueError):
    """The code failed or met a limit. The message is for the model."""


class RunPython(BaseTool):
    """Runs Python under bubblewrap. With `unsafe=True` it also runs where there is no sandbox."""

    name: str = "run_python"
    description: str = (
        "Run Python code and get what it prints. Each call starts afresh: no variable or file is kept. "
        "Put all the data in the code, and do not use the network."
    )
    seconds: float = Field(default=30, gt=0, allow_inf_nan=False)
    memory_mb: int = Field(default=512, ge=32)
    output_chars: int = Field(default=20_000, gt=0)
    unsafe: bool = False

    def model_post_init(self, context: Any, /) -> None:
        self.idempotent = not (self.unsafe and why_no_sandbox())

    def _check(self) -> None:
        if not self.unsafe and (reason := why_no_sandbox()):
            raise SetupError(
                f"RunPython has no sandbox: {reason}. Run it where bubblewrap works, or pass unsafe=True "
                "to let the model's code reach your files and network."
            )

    async def _run(self, code: str) -> str:
        await in_thread(self._check)
        if len(code) > _CODE_CHARS:
            raise CodeError(f"The code is longer than {_CODE_CHARS} characters. Send less.")
        with tempfile.TemporaryDirectory(prefix="clearcrew-", ignore_cleanup_errors=True) as scratch:
            child = await self._execute(_unfenced(code), scratch)
        return self._result(child)

    async def _execute(self, code: str, scratch: str) -> _Child:
        program = Path(__file__).with_name("_python_child.py").read_text(encoding="utf-8")
        # The limit on processor time is a backstop, for a parent that was killed.
        limits = math.ceil(self.seconds) * (os.cpu_count() or 1) + 1, self.memory_mb, FILE_MB
        command = [] if why_no_sandbox() else sandbox(scratch)
        command += [sys.executable, "-I", "-B", "-u", "-X", "utf8", "-c", program, *map(str, limits)]
        transport, child = await asyncio.get_running_loop().subprocess_exec(
            lambda: _Child(code, self.output_chars),
            *command,
            stderr=subprocess.STDOUT,
            cwd=scratch,
            env=_environment(scratch),
            start_new_session=True,
        )
        with contextlib.closing(transport):
            try:
                await asyncio.wait([child.ended], timeout=self.seconds)
            finally:
                child.stop()
                await asyncio.wait([child.ended], timeout=2)
        return child

    def _result(self, child: _Child) -> str:
        printed = child.output.replace("\r\n", "\n").rstrip()
        if len(child.output) > self.output_chars:
            start = printed[: min(self.output_chars, _SHOWN_ON_FAILURE)]
            raise CodeError(f"The code printed over {self.output_chars} characters. Print less.\n{start}")
        end = printed[-_SHOWN_ON_FAILURE:]
        if child.exit_code is None:
            raise CodeError(f"The code was stopped after {self.seconds:g} s. Make it do less.\n{end}".strip())
        if child.exit_code == 1 and end:
            raise CodeError(end)
        if child.exit_code:
            raise CodeError(f"Python ended with exit code {child.exit_code}.\n{end}".strip())
        return printed or "The code ran and printed nothing. Use print() to see a result."


class _Child(asyncio.SubprocessProtocol):
    """Gathers output up to a limit. Unlike asyncio's Process, it tells an exit from the closing of pipes."""

    def __init__(self, code: str, most: int) -> None:
        self.output = ""
        self.exit_code: int | None = None  # stays None if it had to be stopped
        self.ended: asyncio.Future[None] = asyncio.get_running_loop().create_future()
        self._code, self._most, self._stopped = code, most, False
        self._decoder = codecs.getincrementaldecoder("utf-8")("replace")

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self._process = cast(asyncio.SubprocessTransport, transport)
        stdin = cast(asyncio.WriteTransport, self._process.get_pipe_transport(0))
        stdin.write(self._code.encode(errors="replace"))
        stdin.close()

    def pipe_data_received(self, fd: int, data: bytes) -> None:
        if len(self.output) <= self._most:
            self.output += self._decoder.decode(data)
        if len(self.output) > self._most:
            self.stop()

    def process_exited(self) -> None:
        if not self._stopped:
            self.exit_code = self._process.get_returncode()
        self.stop()

    def connection_lost(self, exc: Exception | None) -> None:
        self.ended.set_result(None)

    def stop(self) -> None:
        """Kill the process group. It holds the sandbox's first process, whose end takes all the others."""
        if self._stopped:
            return
        self._stopped = True
        pid = self._process.get_pid()
        with contextlib.suppress(OSError):
            if sys.platform != "win32":
                os.killpg(pid, signal.SIGKILL)
            elif self._process.get_returncode() is None:
                subprocess.run(["taskkill", "/F", "/T", "/PID", str(pid)], capture_output=True)


def _unfenced(code: str) -> str:
    code = code.rstrip()
    return textwrap.dedent(fenced[1] if (fenced := _FENCED.fullmatch(code)) else code)


def _environment(scratch: str) -> dict[str, str]:
    made = dict.fromkeys(("HOME", "USERPROFILE", "TMPDIR", "TEMP"), scratch) | {"PATH": os.defpath}
    # Each thread reserves address space, which is what the memory limit counts.
    made |= dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MALLOC_ARENA_MAX"), "1")
    if sys.platform == "win32":  # Python does not start without it
        made["SYSTEMROOT"] = os.environ.get("SYSTEMROOT", r"C:\Windows")
    return made
