"""A local Temporal."""

from __future__ import annotations

import os
import shutil
import signal
import socket
import subprocess
import sys
from pathlib import Path
from typing import Any

from clearcrew._service.dev_cluster.server import (
    LOOPBACK,
    NOT_ON_WINDOWS,
    Server,
    free_port,
    is_free,
)


class Temporal(Server):
    """Temporal's dev server, with its state on disk. It lets in anyone on this machine."""

    name = "Temporal"
    _key = "temporal"

    def __init__(self, folder: Path, port: int = 0, ui: bool = False) -> None:
        super().__init__(folder, port)
        self._ui = ui
        self._ui_port = 0

    @property
    def address(self) -> str:
        return f"{LOOPBACK}:{self.port}"

    @property
    def ui_url(self) -> str | None:
        return f"http://{LOOPBACK}:{self._ui_port}" if self._ui_port else None

    @staticmethod
    def missing() -> str | None:
        if sys.platform == "win32":
            return NOT_ON_WINDOWS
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
            self._ui_port = usual if usual < 2**16 and is_free(usual) else free_port()
        return [
            _temporal_program(),
            "server",
            "start-dev",
            f"--db-filename={self._data / 'state.db'}",
            f"--ip={LOOPBACK}",
            f"--port={self.port}",
            f"--ui-port={self._ui_port}" if self._ui else "--headless",
            "--sqlite-pragma=journal_mode=WAL",  # twice the runs a second
            "--sqlite-pragma=synchronous=NORMAL",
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
            socket.create_connection((LOOPBACK, self.port), timeout=1).close()
            return not subprocess.run(ask, capture_output=True, timeout=10, **self._options()).returncode
        except (OSError, subprocess.TimeoutExpired):
            return False

    def _stop_signal(self, abruptly: bool) -> int:
        return signal.SIGKILL if abruptly else signal.SIGTERM


def _temporal_program() -> str:
    found = shutil.which(os.path.expanduser(os.environ.get("CLEARCREW_TEMPORAL_CLI") or "temporal"))
    return os.path.abspath(found) if found else ""
