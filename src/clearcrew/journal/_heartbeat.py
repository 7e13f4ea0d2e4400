"""Whether the owner of a run in PostgreSQL is alive.

An open connection shows that it is. But an idle timeout, a proxy or a restart closes the connections of live
processes too, so a process that owns runs also writes a heartbeat, and is dead only when both have gone.

Behind a pooler, the heartbeat is the only sign, and it waits for a free connection like any other statement.
So such an owner is given much longer.
"""

from __future__ import annotations

import os
import threading
import time
import weakref
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from clearcrew.errors import JournalError
from clearcrew.journal._store import WAIT_SECONDS, Owner, Store

_BEAT_SECONDS = 2
_SILENT_SECONDS = 30  # about as long as a broken connection takes to show
_POOLED_SILENT_SECONDS = (
    WAIT_SECONDS + _SILENT_SECONDS
)  # by then the owner itself has given up on its commits
_BEAT = """
INSERT INTO _heartbeats VALUES (?, ?, clock_timestamp(), ?)
ON CONFLICT (token) DO UPDATE SET seen = excluded.seen, pooled = excluded.pooled
"""
_FORGET_OLD = """
DELETE FROM _heartbeats WHERE token IN (
    SELECT token FROM _heartbeats WHERE seen < now() - interval '1 day' FOR UPDATE SKIP LOCKED)
"""
# Silence does not count while the server was down.
_SIGNS_OF_LIFE = """
SELECT process, pooled, EXISTS (SELECT 1 FROM pg_stat_activity WHERE application_name = ?2),
    extract(epoch FROM clock_timestamp() - greatest(seen, pg_postmaster_start_time())), seen IS NOT NULL
FROM (SELECT 1) one LEFT JOIN _heartbeats ON token = ?1
"""


class HeartbeatOwner(Owner):
    """An owner that writes a heartbeat for as long as it has a claim."""

    def __init__(self, store: Store) -> None:
        super().__init__()
        self._store = weakref.ref(store)  # the store holds its owner
        self._lock = threading.Lock()
        self._is_beating = self._has_tidied = False

    def new_claim(self) -> str:
        claim = super().new_claim()
        try:
            with self._lock:
                if not self._is_beating:
                    self._start()
        except BaseException:
            self.release(claim)
            raise
        return claim

    def _start(self) -> None:
        """The first beat is written before any run's row names the claim."""
        store = self._store()
        assert store
        if not self._has_tidied:
            store.query(_FORGET_OLD)
            self._has_tidied = True
        process = _this_process()

        def beat() -> None:
            store.query(_BEAT, [self.token, process, store.is_pooled])

        beat()
        threading.Thread(target=self._repeat, args=[beat], name="clearcrew-heartbeat", daemon=True).start()
        self._is_beating = True

    def _repeat(self, beat: Callable[[], object]) -> None:
        while True:
            time.sleep(_BEAT_SECONDS)
            with self._lock:
                if not self.claims:
                    self._is_beating = False
                    return
            with suppress(JournalError):  # the runs' own commits report it
                beat()


def application_name(token: str) -> str:
    """What an owner's direct connections are called."""
    return f"clearcrew {token}"


def is_owner_alive(store: Store, token: str) -> bool:
    rows = store.query(_SIGNS_OF_LIFE, [token, application_name(token)])
    [(process, is_pooled, is_connected, silent_seconds, has_beaten)] = rows
    if is_connected:
        return True
    if not has_beaten:
        return False
    is_running = _is_running_here(process) if process else None
    if is_running is False:
        return False
    if is_pooled:
        return bool(is_running or silent_seconds < _POOLED_SILENT_SECONDS)
    return bool(silent_seconds < _SILENT_SECONDS)


# On the owner's own machine there is no need to wait for silence. This works on Linux alone.


def _this_process() -> str | None:
    try:
        return f"{_machine()}/{os.getpid()}/{_start_time(os.getpid())}"
    except OSError:
        return None


def _is_running_here(process: str) -> bool | None:
    """None if the process is on another machine."""
    machine, pid, started = process.split("/")
    try:
        return _start_time(int(pid)) == started if machine == _machine() else None
    except OSError:
        return None


def _machine() -> str:
    """Equal for processes that can see each other in /proc, where another user's may be hidden."""
    boot = Path("/proc/sys/kernel/random/boot_id").read_text(encoding="ascii").strip()
    return f"{boot} {os.readlink('/proc/self/ns/pid')} {os.stat('/proc').st_dev} {os.getuid()}"


def _start_time(pid: int) -> str | None:
    """What tells a process from a later one with its id. None if it has exited."""
    try:
        state, *fields = Path(f"/proc/{pid}/stat").read_bytes().rpartition(b")")[2].decode().split()
    except (FileNotFoundError, ProcessLookupError):
        return None
    return None if state in ("Z", "X") else fields[18]
