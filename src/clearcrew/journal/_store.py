"""One SQLite file: opening it, bringing it to today's format, and transactions."""

from __future__ import annotations

import os
import sqlite3
import threading
import time
import weakref
from collections import deque
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path
from typing import Any

from clearcrew.errors import JournalError
from clearcrew.journal._owner import Owner, is_alive
from clearcrew.journal._schema import APPLICATION_ID, MIGRATIONS

MEMORY = "memory"
DEFAULT = os.path.join(".clearcrew", "journal.db")
_PATIENCE_SECONDS = 120
_KEPT_OPEN = 8


class Busy(Exception):
    """Another writer has the journal, and the caller did not want to wait."""


class Store:
    def __init__(self, location: str) -> None:
        self.location = location
        self.lock = threading.RLock()
        self.queue: deque[Any] = deque()  # what runs have asked to commit
        self._db: sqlite3.Connection | None = None
        self._inode: int | None = None
        self._owners = None if location == MEMORY else Path(f"{location}-owners")
        _every.add(self)

    @cached_property
    def owner(self) -> Owner:
        with self.lock, self._explained():
            self._open()
            return self.__dict__.get("owner") or Owner(self._owners)

    def is_running(self, run: int, token: str | None) -> bool:
        if "owner" in self.__dict__:
            return self.owner.is_running(run, token)
        return self._owners is not None and is_alive(self._owners, token)

    def query(self, sql: str, parameters: Sequence[Any] = ()) -> list[Any]:
        with self.lock, self._explained():
            db = self._open()
            return _patiently(db, sql, parameters).fetchall()

    @contextmanager
    def transaction(
        self, *, durable: bool = False, wait: bool = True, writes: bool = True
    ) -> Iterator[sqlite3.Connection]:
        """Every commit survives kill -9. A `durable` one also survives a power cut, for an fsync."""
        if not self.lock.acquire(blocking=wait):
            raise Busy
        try:
            with self._explained():
                db = self._open()
                if durable:
                    db.execute("PRAGMA synchronous = FULL")
                try:
                    _patiently(db, "BEGIN IMMEDIATE" if writes else "BEGIN", wait=wait)
                    if not writes:
                        _patiently(db, "PRAGMA schema_version")  # takes the snapshot
                    yield db
                    db.execute("COMMIT")
                finally:
                    if db.in_transaction:
                        db.execute("ROLLBACK")
                    if durable:
                        db.execute("PRAGMA synchronous = NORMAL")
        finally:
            self.lock.release()

    @contextmanager
    def connection(self) -> Iterator[sqlite3.Connection]:
        with self.lock, self._explained():
            yield self._open()

    def compact(self) -> None:
        """Rewrite the file and empty its write-ahead log: deleted text lingers in both."""
        with self.connection() as db:
            _patiently(db, "VACUUM")
        deadline = time.monotonic() + _PATIENCE_SECONDS
        while self.query("PRAGMA wal_checkpoint(TRUNCATE)")[0][0]:
            if time.monotonic() > deadline:
                raise JournalError(
                    f"The runs are deleted, but a program that is reading {self.location} keeps their text "
                    "on disk. Close that program, and prune again."
                )
            time.sleep(0.005)

    def exists(self) -> bool:
        return self.location == MEMORY or os.path.exists(self.location)

    def close(self) -> None:
        with self.lock:
            if self._db is not None and self.location != MEMORY:
                self._db.close()
                self._db = None

    def __del__(self) -> None:
        if self._db is not None:
            self._db.close()

    def _was_replaced(self) -> bool:
        try:
            return self._inode is not None and os.stat(self.location).st_ino != self._inode
        except OSError:
            return True

    def _open(self) -> sqlite3.Connection:
        if self._db is None:
            path = ":memory:" if self.location == MEMORY else _create(Path(self.location))
            is_writable = self.location == MEMORY or _is_writable(path)
            db = _connect(path) if is_writable else _connect_to_read(path)
            try:
                version = self._format(db)  # asked first: a refused file stays untouched
                if is_writable and not is_saved(db):
                    self._prepare(db, version)
                elif is_writable or version < len(MIGRATIONS):
                    db = _copy_to_read(db, version)
            except BaseException:
                db.close()
                raise
            self._db = db
            self._inode = None if self.location == MEMORY else os.stat(path).st_ino
        return self._db

    def _prepare(self, db: sqlite3.Connection, version: int) -> None:
        _patiently(db, "PRAGMA journal_mode = WAL")
        _patiently(db, "PRAGMA synchronous = NORMAL")
        _patiently(db, "PRAGMA wal_autocheckpoint = 4000")  # each checkpoint is an fsync on the event loop
        if version < len(MIGRATIONS):
            _patiently(db, "BEGIN IMMEDIATE")
            upgrade(db, self._format(db))  # asked again: another process may have come first
            db.execute("COMMIT")

    def _format(self, db: sqlite3.Connection) -> int:
        application, version, tables = _patiently(
            db,
            "SELECT *, (SELECT count(*) FROM sqlite_master) FROM pragma_application_id, pragma_user_version",
        ).fetchone()
        if tables and application != APPLICATION_ID:
            raise JournalError(f"{self.location} is a database, but not a clearcrew journal. {_ELSEWHERE}")
        if version > len(MIGRATIONS):
            raise JournalError(
                f"The journal {self.location} has format {version}, and this clearcrew reads up to "
                f"{len(MIGRATIONS)}. It was left untouched. Upgrade clearcrew."
            )
        return int(version)

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except (sqlite3.Error, OSError) as error:
            fix = _FIXES.get(getattr(error, "sqlite_errorcode", 0) & 0xFF, _ELSEWHERE)
            cause = getattr(error, "strerror", None) or error
            raise JournalError(f"Cannot use the journal {self.location}: {cause}. {fix}") from error


_ELSEWHERE = "Name a file that you can write with CLEARCREW_JOURNAL or journal=, or 'memory' to keep none."
_DAMAGED = "The file is damaged. Move it aside to start a new one; sqlite3's .recover may save its runs."
_NO_SPACE = "If the disk is full, free some space, then resume the run: what was recorded is safe."
_FIXES = {
    sqlite3.SQLITE_CORRUPT: _DAMAGED,
    sqlite3.SQLITE_NOTADB: _DAMAGED,
    sqlite3.SQLITE_FULL: _NO_SPACE,
    sqlite3.SQLITE_IOERR: _NO_SPACE,
    sqlite3.SQLITE_BUSY: f"Another program has held it for {_PATIENCE_SECONDS} s. Close that program.",
}


def _patiently(
    db: sqlite3.Connection, sql: str, parameters: Sequence[Any] = (), *, wait: bool = True
) -> sqlite3.Cursor:
    # SQLite's own busy timeout is per connection, and an event loop must be able to ask without waiting.
    deadline = time.monotonic() + _PATIENCE_SECONDS
    while True:
        try:
            return db.execute(sql, parameters)
        except sqlite3.OperationalError as error:
            if error.sqlite_errorcode & 0xFF != sqlite3.SQLITE_BUSY or time.monotonic() > deadline:
                raise
            if not wait:
                raise Busy from None
            time.sleep(0.002)


def upgrade(db: sqlite3.Connection, version: int) -> None:
    db.execute("SAVEPOINT upgrade")
    for migration in MIGRATIONS[version:]:
        for statement in migration.split(";"):
            db.execute(statement)
    db.execute(f"PRAGMA application_id = {APPLICATION_ID}")
    db.execute(f"PRAGMA user_version = {len(MIGRATIONS)}")
    db.execute("RELEASE upgrade")


def is_saved(db: sqlite3.Connection) -> bool:
    query = "SELECT application_id FROM pragma_application_id, sqlite_master WHERE name = '_saved'"
    return _patiently(db, query).fetchall() == [(APPLICATION_ID,)]


def _connect(path: str, *, uri: bool = False) -> sqlite3.Connection:
    return sqlite3.connect(path, timeout=0, isolation_level=None, check_same_thread=False, uri=uri)


def _is_writable(path: str) -> bool:
    return os.access(path, os.W_OK) and os.access(os.path.dirname(os.path.realpath(path)), os.W_OK)


def _connect_to_read(path: str) -> sqlite3.Connection:
    # With no log there is no writer, and SQLite must be told so, or it tries to make one.
    alone = "" if os.path.exists(f"{os.path.realpath(path)}-wal") else "&immutable=1"
    return _connect(f"{Path(path).as_uri()}?mode=ro{alone}", uri=True)


def _copy_to_read(db: sqlite3.Connection, version: int) -> sqlite3.Connection:
    """Today's format, in memory, of a file that must not change."""
    copy = _connect(":memory:")
    db.backup(copy)
    db.close()
    upgrade(copy, version)
    copy.execute("PRAGMA query_only = ON")
    return copy


def _create(path: Path) -> str:
    if not path.exists():
        is_ours = path.parent.name == os.path.dirname(DEFAULT) or not path.parent.exists()
        if is_ours and not (path.parent / ".gitignore").exists():
            path.parent.mkdir(parents=True, exist_ok=True)
            (path.parent / ".gitignore").write_text(f"{path.name}*\n.gitignore\n", encoding="utf-8")
        os.close(os.open(path, os.O_CREAT | os.O_WRONLY, 0o600))
    return str(path)


_every: weakref.WeakSet[Store] = weakref.WeakSet()
_recent: dict[str, Store] = {}
_recent_lock = threading.Lock()


def locate(location: str | os.PathLike[str] | None) -> str:
    name = os.fspath(location or os.environ.get("CLEARCREW_JOURNAL") or DEFAULT)
    if "://" in name:
        raise JournalError(f"A journal is a SQLite file or 'memory', not a {name.split(':')[0]} URL.")
    if name != MEMORY:
        name = os.path.abspath(os.path.expanduser(name))
    return name


def open_store(name: str) -> Store:
    """The process's one store for a place that `locate` gave. Nothing touches the disk until it is used."""
    with _recent_lock:
        store = _recent.pop(name, None)
        if store is None or store._was_replaced():
            store = Store(name)
        _recent[name] = store
        if len(_recent) > _KEPT_OPEN:
            del _recent[next(old for old in _recent if old != MEMORY)]
        return store


_forking: list[Store] = []


def _before_fork() -> None:
    # A child that inherits an open database believes that it holds the parent's locks.
    _recent_lock.acquire()
    _forking[:] = _every
    for store in _forking:
        store.lock.acquire()
        store.close()


def _after_fork(*, in_child: bool) -> None:
    for store in _forking:
        if in_child:
            store.lock = threading.RLock()
            store.queue.clear()
            store.__dict__.pop("owner", None)
        else:
            store.lock.release()
    _forking.clear()
    if in_child:
        _recent.clear()
    _recent_lock.release()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(
        before=_before_fork,
        after_in_parent=lambda: _after_fork(in_child=False),
        after_in_child=lambda: _after_fork(in_child=True),
    )
