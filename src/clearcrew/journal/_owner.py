"""Proof that the process which owns a run is alive: a lock that the system drops when the process dies."""

from __future__ import annotations

import contextlib
import os
import sqlite3
import weakref
from pathlib import Path


class Owner:
    """SQLite does the locking, since it knows how on every system."""

    def __init__(self, folder: Path | None) -> None:
        self.token = os.urandom(8).hex()
        self.runs: set[int] = set()
        self._folder = folder
        if folder is not None:
            folder.mkdir(mode=0o700, exist_ok=True)
            self._lock = _lock(folder / self.token)
            weakref.finalize(self, _release, self._lock, folder / self.token, os.getpid())

    def is_running(self, run: int, token: str | None) -> bool:
        if token == self.token:
            return run in self.runs
        return self._folder is not None and is_alive(self._folder, token)


def is_alive(folder: Path, token: str | None) -> bool:
    if not token or not token.isalnum():
        return False
    try:
        # Only read: two processes that ask at once must not take each other for the owner.
        with contextlib.closing(_connect(folder / token, "ro")) as db:
            db.execute("PRAGMA schema_version")
    except sqlite3.Error as error:
        return error.sqlite_errorcode == sqlite3.SQLITE_BUSY
    with contextlib.suppress(OSError):
        (folder / token).unlink()
    return False


def _connect(path: Path, mode: str) -> sqlite3.Connection:
    uri = f"{path.as_uri()}?mode={mode}"
    return sqlite3.connect(uri, uri=True, timeout=0, isolation_level=None, check_same_thread=False)


def _lock(path: Path) -> sqlite3.Connection:
    db = _connect(path, "rwc")
    db.execute("PRAGMA journal_mode = OFF")
    db.execute("BEGIN EXCLUSIVE")
    return db


def _release(lock: sqlite3.Connection, path: Path, pid: int) -> None:
    lock.close()
    if os.getpid() == pid:
        with contextlib.suppress(OSError):
            path.unlink()
