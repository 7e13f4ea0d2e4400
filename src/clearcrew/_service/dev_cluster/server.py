"""A server as a child process."""

from __future__ import annotations

import contextlib
import errno
import os
import secrets
import socket
import subprocess
import time
from abc import ABC, abstractmethod
from pathlib import Path
from typing import IO, Any, Self

from clearcrew.errors import SetupError

_START_SECONDS, _STOP_SECONDS = 120, 20
LOOPBACK = "127.0.0.1"
NOT_ON_WINDOWS = "A local cluster needs Linux or macOS. On Windows, start it in WSL."
# Below the ports that systems give to outgoing connections, one of which could take ours during a restart.
_QUIET_PORTS = range(20_000, 32_000)


class Server(ABC):
    """One process, with its data, log, lock and port under its own name, so that two can share a folder."""

    name: str
    usual_port = 0
    _key: str

    def __init__(self, folder: Path, port: int) -> None:
        self.folder = Path(folder).absolute()
        self.port = port
        self._data = self.folder / self._key
        self._log = self._data.with_suffix(".log")
        self._process: subprocess.Popen[bytes] | None = None

    def __enter__(self) -> Self:
        self.start()
        return self

    def __exit__(self, *_: object) -> None:
        self.stop()

    def start(self) -> None:
        """Returns once the server can be used."""
        if self._process and self._process.poll() is None:
            return
        if reason := self.missing():
            raise SetupError(reason)
        try:
            make_folder(self.folder)
            with self._lock() as lock:
                self._choose_port()
                self._launch(self._prepare(), lock)
            self._wait_until_ready()
        except BaseException as error:
            self.stop(abruptly=True)
            if isinstance(error, OSError):
                raise SetupError(f"{self.name} cannot start in {self.folder}: {error}") from error
            raise

    def stop(self, abruptly: bool = False) -> None:
        """Returns once the server has gone. `abruptly` ends it as a crash would."""
        if process := self._process:
            process.send_signal(self._stop_signal(abruptly))
            try:
                process.wait(_STOP_SECONDS)
            except subprocess.TimeoutExpired:
                process.kill()
                process.wait()
            self._process = None

    @property
    def pid(self) -> int | None:
        return self._process.pid if self._process else None

    def died(self) -> str | None:
        """What became of a server that ended without `stop`."""
        if not self._process or (code := self._process.poll()) is None:
            return None
        how = f"was ended by signal {-code}" if code < 0 else f"ended with exit code {code}"
        return self._with_log(f"{self.name} {how}.")

    @staticmethod
    @abstractmethod
    def missing() -> str | None:
        """How to install the program, or None if it is there."""

    @abstractmethod
    def _prepare(self) -> list[str]:
        """Makes what the server needs on disk, and returns its command."""

    @abstractmethod
    def _ready(self) -> bool: ...

    @abstractmethod
    def _stop_signal(self, abruptly: bool) -> int: ...

    def _options(self) -> dict[str, Any]:
        # The user's PG*, TEMPORAL_*, OTEL_* and proxy settings are about other servers.
        kept = {name: os.environ[name] for name in ("PATH", "LD_LIBRARY_PATH") if name in os.environ}
        # In a session of its own, a server misses the terminal's Ctrl-C and is stopped in good order.
        return {"env": kept | {"LC_ALL": "C"}, "cwd": "/", "start_new_session": True}

    def _lock(self) -> IO[str]:
        import fcntl

        lock = open(self._data.with_suffix(".lock"), "a+", opener=private)  # noqa: SIM115
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            with lock:
                lock.seek(0)
                holder = f" (process {pid})" if (pid := lock.read()) else ""
            raise SetupError(
                f"{self.folder} is in use by a running {self.name}{holder}. Stop it, or choose another folder."
            ) from None
        lock.truncate(0)
        return lock

    def _choose_port(self) -> None:
        last = self._data.with_suffix(".port")
        with contextlib.suppress(FileNotFoundError, ValueError):
            self.port = self.port or int(last.read_text())
        self.port = self.port or (
            self.usual_port if self.usual_port and is_free(self.usual_port) else free_port()
        )
        if not is_free(self.port):
            raise SetupError(
                f"Port {self.port} is taken, so {self.name} cannot start. Stop what listens there, "
                f"or choose another port (clearcrew cluster --{self._key}-port N)."
            )
        last.write_text(str(self.port))

    def _launch(self, command: list[str], lock: IO[str]) -> None:
        # The server inherits the lock, so the folder stays taken even if it outlives this process.
        with open(self._log, "a", opener=private) as log:
            self._process = subprocess.Popen(
                command,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                pass_fds=[lock.fileno()],
                **self._options(),
            )
        lock.write(str(self._process.pid))

    def _wait_until_ready(self) -> None:
        deadline = time.monotonic() + _START_SECONDS
        while not self._ready():
            if death := self.died():
                raise SetupError(f"{death}\nIf its data is at fault, remove {self._data} to start afresh.")
            if time.monotonic() > deadline:
                raise SetupError(self._with_log(f"{self.name} was not ready after {_START_SECONDS} seconds."))
            time.sleep(0.05)

    def _with_log(self, message: str) -> str:
        try:
            lines = self._log.read_text(errors="replace").strip().splitlines()
        except OSError:
            return message
        return "\n  ".join([f"{message} The end of {self._log}:", *(line[:500] for line in lines[-10:])])


def make_folder(folder: Path) -> None:
    """Keeps what it creates out of git, and leaves folders that exist as they are."""
    for each in reversed([folder, *folder.parents]):
        if not each.is_dir():
            each.mkdir(exist_ok=True)
            each.chmod(0o711 if os.geteuid() == 0 else 0o700)  # root's PostgreSQL has to pass through
            if each == folder:
                (each / ".gitignore").write_text("*\n")


def write_private(path: Path, content: str) -> None:
    draft = path.with_name(f"{path.name}.new")
    draft.unlink(missing_ok=True)
    with open(draft, "x", opener=private) as file:
        file.write(content)
    draft.replace(path)


def private(path: str, flags: int) -> int:
    return os.open(path, flags | os.O_NOFOLLOW, 0o600)


def is_free(port: int) -> bool:
    try:
        with socket.socket() as probe:
            probe.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
            probe.bind((LOOPBACK, port))
    except OSError as error:
        if error.errno != errno.EADDRINUSE:
            raise SetupError(
                f"Cannot listen on port {port}: {error.strerror}. Choose one above 1023."
            ) from error
        return False
    return True


def free_port() -> int:
    while not is_free(port := secrets.choice(_QUIET_PORTS)):
        pass
    return port
