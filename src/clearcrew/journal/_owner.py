"""A process as the owner of runs, and the proof on one machine that it is alive."""

from __future__ import annotations

import contextlib
import itertools
import os
import sqlite3
import weakref
from pathlib import Path


class Owner:
    """A run's row names a claim, not just the process, which may be given the same run a second time."""

    def __init__(self) -> None:
        self.token = os.urandom(8).hex()
        self.claims: set[str] = set()
        self._numbers = itertools.count()

    def new_claim(self) -> str:
        self.claims.add(claim := f"{self.token}.{next(self._numbers)}")
        return claim

    def let_go(self, claim: str | None) -> None:
        self.claims.discard(claim or "")


def prove_alive(owner: Owner, folder: Path) -> None:
    """Take a lock that the system drops when the process dies. SQLite knows how on every system."""
    folder.mkdir(mode=0o700, exist_ok=True)
    weakref.finalize(owner, _release, _lock(folder / owner.token), folder / owner.token, os.getpid())


def is_alive(folder: Path, token: str) -> bool:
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
