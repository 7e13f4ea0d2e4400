"""A local PostgreSQL."""

from __future__ import annotations

import contextlib
import os
import re
import secrets
import shutil
import signal
import subprocess
import sys
from pathlib import Path
from typing import Any

from clearcrew._service.dev_cluster.server import (
    LOOPBACK,
    NOT_ON_WINDOWS,
    Server,
    private,
    write_private,
)
from clearcrew.errors import SetupError


class Postgres(Server):
    """A PostgreSQL server with one database."""

    name = "PostgreSQL"
    _key = "postgres"

    def __init__(self, folder: Path, port: int = 0) -> None:
        super().__init__(folder, port)
        self._password = self._data.with_suffix(".password")

    @property
    def url(self) -> str:
        """Known from the first start on."""
        return f"postgresql://clearcrew:{self._password.read_text()}@{LOOPBACK}:{self.port}/clearcrew"

    @staticmethod
    def missing() -> str | None:
        if sys.platform == "win32":
            return NOT_ON_WINDOWS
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
            listen_addresses=LOOPBACK,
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
        with open(self._log, "a", opener=private) as log:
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
