"""PostgreSQL and Temporal's dev server as child processes, for trying things out and for tests."""

from __future__ import annotations

import contextlib
import errno
import os
import re
import secrets
import shutil
import signal
import socket
import subprocess
import sys
import time
from abc import ABC, abstractmethod
from collections.abc import Sequence
from pathlib import Path
from typing import IO, Any, Self

from clearcrew.errors import SetupError

_START_SECONDS, _STOP_SECONDS = 120, 20
_LOOPBACK, _EVERYWHERE = "127.0.0.1", "0.0.0.0"
_NOT_ON_WINDOWS = "A local cluster needs Linux or macOS. On Windows, start it in WSL."
# Below the ports that systems give to outgoing connections, one of which could take ours during a restart.
_QUIET_PORTS = range(20_000, 32_000)


class _Server(ABC):
    """One process, with its data, log, lock and port under its own name, so that two can share a folder."""

    name: str
    _key: str

    def __init__(self, folder: Path, port: int, hosts: Sequence[str]) -> None:
        self.folder = Path(folder).absolute()
        self.port = port
        self._hosts = hosts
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

        lock = open(self._data.with_suffix(".lock"), "a+", opener=_private)  # noqa: SIM115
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
        self.port = self.port or _free_port(self._hosts)
        if not _is_free(self._hosts, self.port):
            raise SetupError(
                f"Port {self.port} is taken, so {self.name} cannot start. Stop what listens there, "
                f"or choose another port (clearcrew cluster --{self._key}-port N)."
            )
        last.write_text(str(self.port))

    def _launch(self, command: list[str], lock: IO[str]) -> None:
        # The server inherits the lock, so the folder stays taken even if it outlives this process.
        with open(self._log, "a", opener=_private) as log:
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


class Postgres(_Server):
    """A PostgreSQL server with one database. It always listens on 127.0.0.1, and on `hosts` too."""

    name = "PostgreSQL"
    _key = "postgres"

    def __init__(self, folder: Path, port: int = 0, hosts: Sequence[str] = (_LOOPBACK,)) -> None:
        listening = [_EVERYWHERE] if _EVERYWHERE in hosts else list(dict.fromkeys([_LOOPBACK, *hosts]))
        super().__init__(folder, port, listening)
        self._password = self._data.with_suffix(".password")

    @property
    def url(self) -> str:
        """Known from the first start on."""
        return f"postgresql://clearcrew:{self._password.read_text()}@{_LOOPBACK}:{self.port}/clearcrew"

    @staticmethod
    def missing() -> str | None:
        if sys.platform == "win32":
            return _NOT_ON_WINDOWS
        if _postgres_program("postgres"):
            return None
        return (
            "PostgreSQL's server is not installed. Install it (on Debian: apt install postgresql), "
            "or put the folder with its initdb and postgres on PATH."
        )

    def _prepare(self) -> list[str]:
        self._check_reach()
        if not self._data.exists():
            self._create()
        if not self._password.exists():
            password = secrets.token_hex(24)
            self._execute(self._data, f"ALTER ROLE clearcrew PASSWORD '{password}'")
            write_private(self._password, password)
        return self._command(
            "-D",
            self._data,
            port=self.port,
            listen_addresses=",".join(self._hosts),
            max_connections=200,
            unix_socket_directories="",
        )

    def _create(self) -> None:
        # Made aside and then renamed, so that an interrupted first start leaves nothing half made.
        draft = self._data.with_suffix(".new")
        shutil.rmtree(draft, ignore_errors=True)
        draft.mkdir(0o700)
        if account := _account():
            os.chown(draft, account["user"], account["group"])
        options = ["--username=clearcrew", "--encoding=UTF8", "--no-locale", "--auth=reject"]
        self._set_up([_postgres_program("initdb"), "-D", str(draft), *options])
        (draft / "pg_hba.conf").write_text("host all all samenet scram-sha-256\n")
        self._execute(draft, "CREATE DATABASE clearcrew")
        self._password.unlink(missing_ok=True)
        draft.rename(self._data)

    def _execute(self, data: Path, statement: str) -> None:
        command = self._command(
            "--single",
            "-D",
            data,
            exit_on_error="on",
            password_encryption="scram-sha-256",
            log_min_error_statement="panic",  # a failed statement may hold the password
        )
        self._set_up([*command, "postgres"], statement + "\n")

    def _set_up(self, command: list[str], given: str = "") -> None:
        with open(self._log, "a", opener=_private) as log:
            done = subprocess.run(command, input=given.encode(), stdout=log, stderr=log, **self._options())
        if done.returncode:
            raise SetupError(self._with_log("PostgreSQL could not set up its database."))

    def _command(self, *arguments: object, **settings: object) -> list[str]:
        named = (f"--{name}={value}" for name, value in settings.items())
        return [_postgres_program("postgres"), *map(str, arguments), *named]

    def _check_reach(self) -> None:
        if not _account():
            return
        fixes = {
            str(self.folder): "Choose a folder that every user can reach, as in: "
            "clearcrew cluster --folder /var/lib/clearcrew",
            _postgres_program("postgres"): "Install PostgreSQL for all users, or do not run this as root.",
        }
        for path, fix in fixes.items():
            if subprocess.run(["/bin/sh", "-c", 'test -x "$0"', path], **self._options()).returncode:
                raise SetupError(
                    f"PostgreSQL refuses to run as root, and the user it runs as instead cannot reach {path}. {fix}"
                )

    def _options(self) -> dict[str, Any]:
        return super()._options() | _account()

    def _ready(self) -> bool:
        # What pg_ctl waits for. After a crash the file is still there, with the old process's id.
        try:
            lines = (self._data / "postmaster.pid").read_text(errors="replace").splitlines()
        except FileNotFoundError:
            return False
        ours = self._process is not None and lines[:1] == [str(self._process.pid)]
        return ours and lines[-1].strip() == "ready"

    def _stop_signal(self, abruptly: bool) -> int:
        # SIGTERM would wait for every client to leave.
        return signal.SIGQUIT if abruptly else signal.SIGINT


class Temporal(_Server):
    """Temporal's dev server, with its state on disk. It lets in anyone who can reach `host`."""

    name = "Temporal"
    _key = "temporal"

    def __init__(self, folder: Path, port: int = 0, host: str = _LOOPBACK, ui: bool = False) -> None:
        # On any other address the dev server looks ready, but starting a workflow times out.
        if host not in (_LOOPBACK, _EVERYWHERE):
            raise SetupError(
                f"Temporal's dev server does not work on {host} alone. "
                f"Use {_LOOPBACK}, or {_EVERYWHERE} to let in anyone who can reach this machine."
            )
        super().__init__(folder, port, [host])
        self._ui = ui
        self._ui_port = 0

    @property
    def address(self) -> str:
        return f"{_LOOPBACK}:{self.port}"

    @property
    def ui_url(self) -> str | None:
        return f"http://{_LOOPBACK}:{self._ui_port}" if self._ui_port else None

    @staticmethod
    def missing() -> str | None:
        if sys.platform == "win32":
            return _NOT_ON_WINDOWS
        if _temporal_program():
            return None
        named = os.environ.get("CLEARCREW_TEMPORAL_CLI")
        cause = f"CLEARCREW_TEMPORAL_CLI is {named!r}, which is not a program" if named else None
        return (
            f"{cause or 'The temporal program is not on PATH'}. Install it (conda install -c conda-forge "
            "temporalio-cli), then put it on PATH or set CLEARCREW_TEMPORAL_CLI to its path."
        )

    def _prepare(self) -> list[str]:
        self._data.mkdir(0o700, exist_ok=True)
        if self._ui:
            usual = self._ui_port or self.port + 1000
            self._ui_port = (
                usual if usual < 2**16 and _is_free(self._hosts, usual) else _free_port(self._hosts)
            )
        return [
            _temporal_program(),
            "server",
            "start-dev",
            f"--db-filename={self._data / 'state.db'}",
            f"--ip={self._hosts[0]}",
            f"--port={self.port}",
            f"--ui-port={self._ui_port}" if self._ui else "--headless",
            "--dynamic-config-value=frontend.enableServerVersionCheck=false",
        ]

    def _options(self) -> dict[str, Any]:
        options = super()._options()
        # Another HOME, or the user's profile would send its address, key and TLS settings to this server.
        options["env"] |= {"HOME": str(self._data), "TEMPORAL_VERSION_CHECK_DISABLED": "1"}
        return options

    def _ready(self) -> bool:
        # The port opens before the namespace is served, so ask something of the namespace.
        ask = [_temporal_program(), "workflow", "count", f"--address={self.address}", "--namespace=default"]
        try:
            socket.create_connection((_LOOPBACK, self.port), timeout=1).close()
            return not subprocess.run(ask, capture_output=True, timeout=10, **self._options()).returncode
        except (OSError, subprocess.TimeoutExpired):
            return False

    def _stop_signal(self, abruptly: bool) -> int:
        return signal.SIGKILL if abruptly else signal.SIGTERM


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
    with open(draft, "x", opener=_private) as file:
        file.write(content)
    draft.replace(path)


def _private(path: str, flags: int) -> int:
    return os.open(path, flags | os.O_NOFOLLOW, 0o600)


def _account() -> dict[str, Any]:
    """Who PostgreSQL runs as in place of root, as options for subprocess."""
    import pwd

    if os.geteuid() != 0:
        return {}
    for name in ("postgres", "nobody"):
        with contextlib.suppress(KeyError):
            found = pwd.getpwnam(name)
            return {"user": found.pw_uid, "group": found.pw_gid, "extra_groups": []}
    raise SetupError(
        "PostgreSQL refuses to run as root. Add a user named postgres, or do not run this as root."
    )


def _postgres_program(name: str) -> str:
    """From a folder that has both programs, since they must be of one version."""
    debian = Path("/usr/lib/postgresql").glob("*/bin")
    newest_first = sorted(debian, key=lambda path: [*map(int, re.findall(r"\d+", str(path)))], reverse=True)
    for folder in [*map(Path, os.get_exec_path()), *newest_first]:
        if shutil.which(folder / "initdb") and shutil.which(folder / "postgres"):
            return str(folder.absolute() / name)
    return ""


def _temporal_program() -> str:
    found = shutil.which(os.path.expanduser(os.environ.get("CLEARCREW_TEMPORAL_CLI") or "temporal"))
    return os.path.abspath(found) if found else ""


def _is_free(hosts: Sequence[str], port: int) -> bool:
    for host in hosts:
        try:
            with socket.socket(socket.AF_INET6 if ":" in host else socket.AF_INET) as probe:
                probe.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
                probe.bind((host, port))
        except OSError as error:
            if error.errno == errno.EADDRINUSE:
                return False
            raise SetupError(
                f"Cannot listen on {host}:{port}: {error.strerror}. "
                "Choose an address of this machine and a port above 1023."
            ) from error
    return True


def _free_port(hosts: Sequence[str]) -> int:
    while not _is_free(hosts, port := secrets.choice(_QUIET_PORTS)):
        pass
    return port
