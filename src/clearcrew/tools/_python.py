"""Running a model's Python code in a process of its own, under bubblewrap."""

from __future__ import annotations

import asyncio
import codecs
import contextlib
import math
import os
import re
import shutil
import signal
import site
import subprocess
import sys
import sysconfig
import tempfile
import textwrap
from functools import cache
from pathlib import Path
from typing import Any, cast

from pydantic import Field

from clearcrew._help import document_fields
from clearcrew._keys import scrub
from clearcrew._text import shorten
from clearcrew._threads import in_thread
from clearcrew.errors import SetupError
from clearcrew.tools._base import BaseTool

_FENCED = re.compile(r"\s*```(?:[\w ]*\r?\n)?(.*?)(?:```\s*)?", re.DOTALL)
_MAX_CODE_CHARS = 100_000
_SHOWN_ON_FAILURE = 2000

_MAX_FILE_MB = 64
# Not all of /usr or /etc: projects live in /usr/src, and secrets in /etc.
_SYSTEM_PATHS = [
    *(f"{top}/{name}" for top in ("", "/usr") for name in ("bin", "sbin", "lib", "lib32", "lib64")),
    *("/usr/libexec", "/usr/share", "/usr/local/lib"),
    *("/etc/alternatives", "/etc/fonts", "/etc/ld.so.cache", "/etc/localtime"),
]


class CodeError(ValueError):
    """The code failed or met a limit. The message is for the model."""


@document_fields
class RunPython(BaseTool):
    """Runs the model's Python code in a bubblewrap sandbox, and gives what it prints."""

    name: str = "run_python"
    description: str = (
        "Run Python code and get what it prints. Each call starts afresh: no variable or file is kept. "
        "Put all the data in the code, and do not use the network."
    )
    seconds: float = Field(
        default=30, gt=0, allow_inf_nan=False, description="The time after which the code is stopped."
    )
    memory_mb: int = Field(default=512, ge=32, description="The most address space of each process, in MB.")
    output_chars: int = Field(default=20_000, gt=0, description="The output after which the code is stopped.")
    unsafe: bool = Field(
        default=False,
        description="Whether to run where there is no sandbox. The code can then reach your files and network.",
    )

    def model_post_init(self, context: Any, /) -> None:
        if not (self.unsafe and why_no_sandbox()):  # nothing that sandboxed code does outlasts the call
            for mark in {"read_only", "idempotent"} - self.model_fields_set:
                setattr(self, mark, True)

    def _is_miss(self, error: BaseException) -> bool:
        return isinstance(error, CodeError)  # the model's own code, which it goes on to correct

    def _check(self) -> None:
        if not self.unsafe and (reason := why_no_sandbox()):
            raise SetupError(
                f"RunPython has no sandbox: {reason}. Run it where bubblewrap works, or pass unsafe=True "
                "to let the model's code reach your files and network."
            )

    async def _run(self, code: str) -> str:
        await in_thread(self._check)
        if len(code) > _MAX_CODE_CHARS:
            raise CodeError(f"The code is longer than {_MAX_CODE_CHARS} characters. Send less.")
        with tempfile.TemporaryDirectory(prefix="clearcrew-", ignore_cleanup_errors=True) as scratch:
            child = await self._execute(_strip_fence(code), scratch)
        return self._result(child)

    async def _execute(self, code: str, scratch: str) -> _ChildProcess:
        program = Path(__file__).with_name("_python_child.py").read_text(encoding="utf-8")
        # The limit on processor time is a backstop, for a parent that was killed.
        limits = math.ceil(self.seconds) * (os.cpu_count() or 1) + 1, self.memory_mb, _MAX_FILE_MB
        command = [] if why_no_sandbox() else _sandbox_command(scratch)
        command += [sys.executable, "-I", "-B", "-u", "-X", "utf8", "-c", program, *map(str, limits)]
        transport, child = await asyncio.get_running_loop().subprocess_exec(
            lambda: _ChildProcess(code, self.output_chars),
            *command,
            stderr=subprocess.STDOUT,
            cwd=scratch,
            env=_child_environment(scratch),
            start_new_session=True,
        )
        with contextlib.closing(transport):
            try:
                await asyncio.wait([child.ended], timeout=self.seconds)
            finally:
                child.stop()
                await asyncio.wait([child.ended], timeout=2)
        return child

    def _result(self, child: _ChildProcess) -> str:
        printed = scrub(child.output).replace("\r\n", "\n").rstrip()  # before a cut can split a key
        if len(child.output) > self.output_chars:
            start = shorten(printed, min(self.output_chars, _SHOWN_ON_FAILURE))
            raise CodeError(f"The code printed over {self.output_chars} characters. Print less.\n{start}")
        end = printed[-_SHOWN_ON_FAILURE:]
        if child.exit_code is None:
            raise CodeError(f"The code was stopped after {self.seconds:g} s. Make it do less.\n{end}".strip())
        if child.exit_code == 1 and end:
            raise CodeError(end)
        if child.exit_code:
            raise CodeError(f"Python ended with exit code {child.exit_code}.\n{end}".strip())
        return printed or "The code ran and printed nothing. Use print() to see a result."


class _ChildProcess(asyncio.SubprocessProtocol):
    """Gathers output up to a limit. Unlike asyncio's Process, it tells an exit from the closing of pipes."""

    def __init__(self, code: str, max_chars: int) -> None:
        self.output = ""
        self.exit_code: int | None = None  # stays None if it had to be stopped
        self.ended: asyncio.Future[None] = asyncio.get_running_loop().create_future()
        self._code, self._max_chars, self._stopped = code, max_chars, False
        self._decoder = codecs.getincrementaldecoder("utf-8")("replace")

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self._process = cast(asyncio.SubprocessTransport, transport)
        stdin = cast(asyncio.WriteTransport, self._process.get_pipe_transport(0))
        stdin.write(self._code.encode(errors="replace"))
        stdin.close()

    def pipe_data_received(self, fd: int, data: bytes) -> None:
        if len(self.output) <= self._max_chars:
            self.output += self._decoder.decode(data)
        if len(self.output) > self._max_chars:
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


def _strip_fence(code: str) -> str:
    code = code.rstrip()
    if fenced := _FENCED.fullmatch(code):
        code = fenced[1]
    return textwrap.dedent(code)


def _child_environment(scratch: str) -> dict[str, str]:
    variables = dict.fromkeys(("HOME", "USERPROFILE", "TMPDIR", "TEMP"), scratch) | {"PATH": os.defpath}
    # Each thread reserves address space, which is what the memory limit counts.
    variables |= dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MALLOC_ARENA_MAX"), "1")
    if sys.platform == "win32":  # Python does not start without it
        variables["SYSTEMROOT"] = os.environ.get("SYSTEMROOT", r"C:\Windows")
    return variables


@cache
def why_no_sandbox() -> str | None:
    """Why the sandbox cannot be used, or None. It is tried, as bubblewrap may be installed and yet forbidden."""
    if sys.platform != "linux":
        return "bubblewrap exists only on Linux"
    if not shutil.which("bwrap"):
        return "bubblewrap is not installed (apt-get install bubblewrap)"
    try:
        with tempfile.TemporaryDirectory() as scratch:
            command = [*_sandbox_command(scratch), sys.executable, "-I", "-c", ""]
            done = subprocess.run(command, input=b"", capture_output=True, env={}, timeout=20)
    except (OSError, subprocess.TimeoutExpired) as error:
        return f"bubblewrap does not start ({type(error).__name__})"
    stderr = done.stderr.decode(errors="replace").strip()[-300:]
    return f"bubblewrap cannot run Python here ({stderr})" if done.returncode else None


def _sandbox_command(scratch: str) -> list[str]:
    """The bwrap arguments to put before a command. The caller sets the process's session and environment."""
    bwrap = shutil.which("bwrap") or "bwrap"
    command = [bwrap, "--unshare-all", "--die-with-parent", "--cap-drop", "ALL"]
    command += ["--proc", "/proc", "--dev", "/dev"]
    writable = (
        ["--size", str(_MAX_FILE_MB << 20), "--tmpfs"] if _supports_size_limit(bwrap) else ["--bind", scratch]
    )
    command += [*writable, scratch, *writable, "/dev/shm", "--chdir", scratch]
    readable = _readable_paths()
    hidden = {path for path in _private_folders() - readable if readable.intersection(path.parents)}
    # Parents first, so that a virtual environment shows through the hidden project around it.
    for path in sorted(readable | hidden):
        command += ["--tmpfs", str(path)] if path in hidden else ["--ro-bind", str(path), str(path)]
    for link in _links_to(Path(sys.executable)):
        if not readable.intersection([link, *link.parents]) or hidden.intersection(link.parents):
            command += ["--symlink", os.path.realpath(link), str(link)]
    for folder in [*map(str, hidden), "/proc", "/dev", "/"]:
        command += ["--remount-ro", folder]
    return [*command, "--"]


@cache
def _supports_size_limit(bwrap: str) -> bool:
    """Older versions of bubblewrap cannot cap a folder in memory, so they get one on disk."""
    return b"--size" in subprocess.run([bwrap, "--help"], capture_output=True, env={}, timeout=20).stdout


def _readable_paths() -> set[Path]:
    """The interpreter's parts one by one, since its prefix may be the project or the home folder itself."""
    program = Path(sys.executable).resolve()
    parts: list[str | Path] = [
        *_SYSTEM_PATHS,
        *site.getsitepackages(),
        sysconfig.get_path("stdlib"),
        Path(sys.base_exec_prefix, sys.platlibdir),
        Path(sys.prefix, "pyvenv.cfg"),
        program,
        program.parents[1] / "lib",
    ]
    found = {Path(part) for part in parts if os.path.exists(part)}
    return {
        path
        for path in found
        if not found.intersection(path.parents) or _private_folders() & set(path.parents)
    }


def _private_folders() -> set[Path]:
    """Folders to hide, should they lie inside a readable folder."""
    files = [sys.argv[0], os.environ.get("CLEARCREW_JOURNAL", "")]
    folders = [os.getcwd(), os.path.expanduser("~")]
    folders += [str(parent / ".clearcrew") for parent in Path.cwd().parents]
    folders += [os.path.dirname(os.path.abspath(file)) for file in files if os.path.isfile(file)]
    packages = [Path(folder) for folder in (*site.getsitepackages(), sysconfig.get_path("stdlib"))]
    found = {Path(folder).resolve() for folder in folders if os.path.isdir(folder)}
    return {path for path in found if not any(map(path.is_relative_to, packages))}


def _links_to(program: Path) -> set[Path]:
    """Each symbolic link on the way to the real interpreter."""
    links = set()
    while program != program.resolve() and program not in links:
        links.add(program)
        if program.is_symlink():
            program = Path(os.path.normpath(program.parent / program.readlink()))
    return links
