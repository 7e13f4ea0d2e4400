"""PostgreSQL and Temporal's dev server as child processes on loopback, for `clearcrew cluster` and for tests."""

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
from pathlib import Path
from typing import IO, Any, Self

from clearcrew.errors import SetupError

_START_SECONDS, _STOP_SECONDS = 120, 20
_LOOPBACK = "127.0.0.1"
_NOT_ON_WINDOWS = "A local cluster needs Linux or macOS. On Windows, start it in WSL."
# Below the ports that systems give to outgoing connections, one of which could take ours during a restart.
_QUIET_PORTS = range(20_000, 32_000)


class DevServer(ABC):
    """A server as a child process, which this process stops and whose exit it notices.

    The server's data, log, lock and port are kept in files named after it, so two servers can share a folder.
    """

    name: str
    preferred_port = 0  # used on the first start, if it is free
    _slug: str  # names the server's files and its option of `clearcrew cluster`

    def __init__(self, folder: Path, port: int) -> None:
        self.folder = Path(folder).absolute()
        self.port = port
        self._data = self.folder / self._slug
        self._log = self._data.with_suffix(".log")
        self._process: subprocess.Popen[bytes] | None = None

    def __enter__(self) -> Self:
        self.start()
        return self

    def __exit__(self, *_: object) -> None:
        self.stop()

    def start(self) -> None:
        """Start the server, and return once it can be used."""
        if self._process and self._process.poll() is None:
            return
        if reason := self.missing_reason():
            raise SetupError(reason)
        try:
            _make_folder(self.folder)
            with self._acquire_lock() as lock:
                self._choose_port()
                self._launch(self._prepare(), lock)
            self._wait_until_ready()
        except BaseException as error:
            self.stop(abruptly=True)
            if isinstance(error, OSError):
                raise SetupError(f"{self.name} cannot start in {self.folder}: {error}") from error
            raise

    def stop(self, abruptly: bool = False) -> None:
        """Stop the server, and return once it has exited. `abruptly` ends it as a crash would."""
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

    def exit_reason(self) -> str | None:
        """How the server ended, if it has exited without a call to `stop`."""
        code = self._process.poll() if self._process else None
        if code is None:
            return None
        how = f"was ended by signal {-code}" if code < 0 else f"ended with exit code {code}"
        return self._with_log_tail(f"{self.name} {how}.")

    @staticmethod
    @abstractmethod
    def missing_reason() -> str | None:
        """Why the server cannot be started and how to install it, or None if it is installed."""

    @abstractmethod
    def _prepare(self) -> list[str]:
        """Create what the server needs on disk, and return the command that starts it."""

    @abstractmethod
    def _is_ready(self) -> bool: ...

    @abstractmethod
    def _stop_signal(self, abruptly: bool) -> int: ...

    def _process_options(self) -> dict[str, Any]:
        # The user's PG*, TEMPORAL_*, OTEL_* and proxy settings are about other servers.
        kept = {name: os.environ[name] for name in ("PATH", "LD_LIBRARY_PATH") if name in os.environ}
        # In a session of its own, a server misses the terminal's Ctrl-C and is stopped in good order.
        return {"env": kept | {"LC_ALL": "C"}, "cwd": "/", "start_new_session": True}

    def _acquire_lock(self) -> IO[str]:
        import fcntl

        lock = open(self._data.with_suffix(".lock"), "a+", opener=_open_private)  # noqa: SIM115
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            with lock:
                lock.seek(0)
                pid = lock.read()
            holder = f" (process {pid})" if pid else ""
            raise SetupError(
                f"{self.folder} is in use by a running {self.name}{holder}. Stop it, or choose another folder."
            ) from None
        lock.truncate(0)
        return lock

    def _choose_port(self) -> None:
        last = self._data.with_suffix(".port")
        with contextlib.suppress(FileNotFoundError, ValueError):
            self.port = self.port or int(last.read_text())
        if not self.port and self.preferred_port and _is_port_free(self.preferred_port):
            self.port = self.preferred_port
        if not self.port:
            self.port = find_free_port()
        if not _is_port_free(self.port):
            raise SetupError(
                f"Port {self.port} is taken, so {self.name} cannot start. Stop what listens there, "
                f"or choose another port (clearcrew cluster --{self._slug}-port N)."
            )
        last.write_text(str(self.port))

    def _launch(self, command: list[str], lock: IO[str]) -> None:
        # The server inherits the lock, so the folder stays taken even if it outlives this process.
        with open(self._log, "a", opener=_open_private) as log:
            self._process = subprocess.Popen(
                command,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                pass_fds=[lock.fileno()],
                **self._process_options(),
            )
        lock.write(str(self._process.pid))

    def _wait_until_ready(self) -> None:
        deadline = time.monotonic() + _START_SECONDS
        while not self._is_ready():
            if reason := self.exit_reason():
                raise SetupError(f"{reason}\nIf its data is at fault, remove {self._data} to start afresh.")
            if time.monotonic() > deadline:
                raise SetupError(
                    self._with_log_tail(f"{self.name} was not ready after {_START_SECONDS} seconds.")
                )
            time.sleep(0.05)

    def _with_log_tail(self, message: str) -> str:
        try:
            lines = self._log.read_text(errors="replace").strip().splitlines()
        except OSError:
            return message
        return "\n  ".join([f"{message} The end of {self._log}:", *(line[:500] for line in lines[-10:])])


class PostgresServer(DevServer):
    """A PostgreSQL server with one database."""

    name = "PostgreSQL"
    _slug = "postgres"

    def __init__(self, folder: Path, port: int = 0) -> None:
        super().__init__(folder, port)
        self._password = self._data.with_suffix(".password")

    @property
    def url(self) -> str:
        """The database's URL, with its password. It exists once the server has first been started."""
        return f"postgresql://clearcrew:{self._password.read_text()}@{_LOOPBACK}:{self.port}/clearcrew"

    @staticmethod
    def missing_reason() -> str | None:
        if sys.platform == "win32":
            return _NOT_ON_WINDOWS
        if _postgres_program("postgres"):
            return None
        return (
            "PostgreSQL's server is not installed. Install it (on Debian: apt install postgresql), "
            "or put the folder with its initdb and postgres on PATH."
        )

    def _prepare(self) -> list[str]:
        self._check_account_has_access()
        if not self._data.exists():
            self._create_database()
        if not self._password.exists():
            password = secrets.token_hex(24)
            self._execute_offline(self._data, f"ALTER ROLE clearcrew PASSWORD '{password}'")
            write_private(self._password, password)
        return self._command(
            "-D",
            self._data,
            port=self.port,
            listen_addresses=_LOOPBACK,
            max_connections=200,
            unix_socket_directories="",
        )

    def _create_database(self) -> None:
        # Made aside and then renamed, so that an interrupted first start leaves nothing half made.
        draft = self._data.with_suffix(".new")
        shutil.rmtree(draft, ignore_errors=True)
        draft.mkdir(0o700)
        if account := _unprivileged_account():
            os.chown(draft, account["user"], account["group"])
        options = ["--username=clearcrew", "--encoding=UTF8", "--no-locale", "--auth=reject"]
        self._run_setup([_postgres_program("initdb"), "-D", str(draft), *options])
        (draft / "pg_hba.conf").write_text("host all all samenet scram-sha-256\n")
        self._execute_offline(draft, "CREATE DATABASE clearcrew")
        self._password.unlink(missing_ok=True)
        draft.rename(self._data)

    def _execute_offline(self, data: Path, statement: str) -> None:
        command = self._command(
            "--single",
            "-D",
            data,
            exit_on_error="on",
            password_encryption="scram-sha-256",
            log_min_error_statement="panic",  # a failed statement may hold the password
        )
        self._run_setup([*command, "postgres"], statement + "\n")

    def _run_setup(self, command: list[str], given: str = "") -> None:
        with open(self._log, "a", opener=_open_private) as log:
            done = subprocess.run(
                command, input=given.encode(), stdout=log, stderr=log, **self._process_options()
            )
        if done.returncode:
            raise SetupError(self._with_log_tail("PostgreSQL could not set up its database."))

    def _command(self, *arguments: object, **settings: object) -> list[str]:
        named = (f"--{name}={value}" for name, value in settings.items())
        return [_postgres_program("postgres"), *map(str, arguments), *named]

    def _check_account_has_access(self) -> None:
        if not _unprivileged_account():
            return
        fixes = {
            str(self.folder): "Choose a folder that every user can reach, as in: "
            "clearcrew cluster --folder /var/lib/clearcrew",
            _postgres_program("postgres"): "Install PostgreSQL for all users, or do not run this as root.",
        }
        for path, fix in fixes.items():
            if subprocess.run(["/bin/sh", "-c", 'test -x "$0"', path], **self._process_options()).returncode:
                raise SetupError(
                    f"PostgreSQL refuses to run as root, and the user it runs as instead cannot reach {path}. {fix}"
                )

    def _process_options(self) -> dict[str, Any]:
        return super()._process_options() | _unprivileged_account()

    def _is_ready(self) -> bool:
        # After a crash the file is still there, with the old process's id.
        try:
            lines = (self._data / "postmaster.pid").read_text(errors="replace").splitlines()
        except FileNotFoundError:
            return False
        return lines[:1] == [str(self.pid)] and lines[-1].strip() == "ready"

    def _stop_signal(self, abruptly: bool) -> int:
        # SIGTERM would wait for every client to leave.
        return signal.SIGQUIT if abruptly else signal.SIGINT


def _unprivileged_account() -> dict[str, Any]:
    """The user that PostgreSQL runs as in place of root, as options for subprocess. Empty if not root."""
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
    """The program's path, or "". `initdb` and `postgres` come from one folder, as their versions must match."""
    debian = Path("/usr/lib/postgresql").glob("*/bin")
    newest_first = sorted(debian, key=lambda path: [*map(int, re.findall(r"\d+", str(path)))], reverse=True)
    for folder in [*map(Path, os.get_exec_path()), *newest_first]:
        if shutil.which(folder / "initdb") and shutil.which(folder / "postgres"):
            return str(folder.absolute() / name)
    return ""


class TemporalServer(DevServer):
    """Temporal's dev server, with its state on disk. It has no authentication."""

    name = "Temporal"
    _slug = "temporal"

    def __init__(self, folder: Path, port: int = 0, ui: bool = False) -> None:
        super().__init__(folder, port)
        self._ui = ui
        self._ui_port = 0

    @property
    def address(self) -> str:
        return f"{_LOOPBACK}:{self.port}"

    @property
    def ui_url(self) -> str | None:
        return f"http://{_LOOPBACK}:{self._ui_port}" if self._ui_port else None

    @staticmethod
    def missing_reason() -> str | None:
        if sys.platform == "win32":
            return _NOT_ON_WINDOWS
        if _temporal_program():
            return None
        named = os.environ.get("CLEARCREW_TEMPORAL_CLI")
        cause = "The temporal program is not on PATH"
        if named:
            cause = f"CLEARCREW_TEMPORAL_CLI is {named!r}, which is not a program"
        return (
            f"{cause}. Install it (conda install -c conda-forge "
            "temporalio-cli), then put it on PATH or set CLEARCREW_TEMPORAL_CLI to its path."
        )

    def _prepare(self) -> list[str]:
        self._data.mkdir(0o700, exist_ok=True)
        if self._ui:
            preferred = self._ui_port or self.port + 1000
            self._ui_port = preferred if preferred < 2**16 and _is_port_free(preferred) else find_free_port()
        return [
            _temporal_program(),
            "server",
            "start-dev",
            f"--db-filename={self._data / 'state.db'}",
            f"--ip={_LOOPBACK}",
            f"--port={self.port}",
            f"--ui-port={self._ui_port}" if self._ui else "--headless",
            "--sqlite-pragma=journal_mode=WAL",  # twice the runs a second
            "--sqlite-pragma=synchronous=NORMAL",
            "--dynamic-config-value=frontend.enableServerVersionCheck=false",
        ]

    def _process_options(self) -> dict[str, Any]:
        options = super()._process_options()
        # With the user's HOME, their Temporal profile would send its address, key and TLS settings to this server.
        options["env"] |= {"HOME": str(self._data), "TEMPORAL_VERSION_CHECK_DISABLED": "1"}
        return options

    def _is_ready(self) -> bool:
        # The port opens before the namespace is served, so ask something of the namespace.
        ask = [_temporal_program(), "workflow", "count", f"--address={self.address}", "--namespace=default"]
        try:
            socket.create_connection((_LOOPBACK, self.port), timeout=1).close()
            return not subprocess.run(
                ask, capture_output=True, timeout=10, **self._process_options()
            ).returncode
        except (OSError, subprocess.TimeoutExpired):
            return False

    def _stop_signal(self, abruptly: bool) -> int:
        return signal.SIGKILL if abruptly else signal.SIGTERM


def _temporal_program() -> str:
    found = shutil.which(os.path.expanduser(os.environ.get("CLEARCREW_TEMPORAL_CLI") or "temporal"))
    return os.path.abspath(found) if found else ""


def _make_folder(folder: Path) -> None:
    """Create a private folder that git ignores. Folders that exist are left as they are."""
    for each in reversed([folder, *folder.parents]):
        if not each.is_dir():
            each.mkdir(exist_ok=True)
            each.chmod(0o711 if os.geteuid() == 0 else 0o700)  # root's PostgreSQL has to pass through
            if each == folder:
                (each / ".gitignore").write_text("*\n")


def write_private(path: Path, content: str) -> None:
    """Replace a file, atomically, with one that only its owner can read."""
    draft = path.with_name(f"{path.name}.new")
    draft.unlink(missing_ok=True)
    with open(draft, "x", opener=_open_private) as file:
        file.write(content)
    draft.replace(path)


def _open_private(path: str, flags: int) -> int:
    return os.open(path, flags | os.O_NOFOLLOW, 0o600)


def _is_port_free(port: int) -> bool:
    try:
        with socket.socket() as probe:
            probe.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
            probe.bind((_LOOPBACK, port))
    except OSError as error:
        if error.errno != errno.EADDRINUSE:
            raise SetupError(
                f"Cannot listen on port {port}: {error.strerror}. Choose one above 1023."
            ) from error
        return False
    return True


def find_free_port() -> int:
    while True:
        port = secrets.choice(_QUIET_PORTS)
        if _is_port_free(port):
            return port
