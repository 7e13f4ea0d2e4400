"""A journal in one SQLite file."""

from __future__ import annotations

import math
import os
import re
import sqlite3
import time
import weakref
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, closing, contextmanager, suppress
from functools import lru_cache
from pathlib import Path
from typing import Any, Literal

from clearcrew._atomic import sqlite_uri
from clearcrew.errors import JournalError
from clearcrew.journal._folders import create_journal_file
from clearcrew.journal._migrations import APPLICATION_ID, MIGRATIONS, check_format
from clearcrew.journal._rows import COLUMNS, TABLES, AttemptRow, SpanRow, insert_statement
from clearcrew.journal._store import (
    MEMORY,
    WAIT_SECONDS,
    Batch,
    Busy,
    CommitLog,
    Locked,
    Owner,
    Store,
    Unwritable,
    query_error,
)

_TYPES = {
    "integer": "INTEGER",
    "real": "REAL",
    "text": "TEXT",
    "boolean": "INTEGER",
    "clustered": " WITHOUT ROWID",
}
_READING = {sqlite3.SQLITE_SELECT, sqlite3.SQLITE_READ, sqlite3.SQLITE_FUNCTION, sqlite3.SQLITE_RECURSIVE}
_NULL = math.nan  # SQLite stores it as NULL. Binding None searches for an adapter, which doubles a row's cost
_LOG_BYTES = 40_000_000  # between checkpoints, each of which is an fsync on the event loop
_INDEXED = {"run", "n", "span", "span_id", "parent_id"}  # these never change
_NUMBERED = re.compile(r"\?(\d+)")


def _upsert(kind: type) -> str:
    if kind not in (SpanRow, AttemptRow):
        return f"INSERT OR REPLACE {insert_statement(kind)}"
    # Replacing a row would write its indexes again.
    changes = ", ".join(f"{name} = excluded.{name}" for name in COLUMNS[kind] if name not in _INDEXED)
    return f"INSERT {insert_statement(kind)} ON CONFLICT (run, n) DO UPDATE SET {changes}"


_UPSERT = {kind: _upsert(kind) for kind in TABLES}


class SqliteStore(Store):
    def __init__(self, location: str) -> None:
        super().__init__(location)
        self._db: sqlite3.Connection | None = None
        self._inode: int | None = None
        self._log_inode: int | None = None
        self._is_lost = False
        self._journal_errors = _JournalErrors(location)
        self._owners = None if location == MEMORY else Path(f"{location}-owners")

    def query(self, sql: str, parameters: Sequence[Any] = ()) -> list[Any]:
        def fetch() -> list[Any]:
            with self.lock, self._journal_errors:
                return self._open().execute(*_bind(sql, parameters)).fetchall()

        return self._wait_out_locks(fetch)

    @contextmanager
    def transaction(self, *, durable: bool = False, writes: bool = True) -> Iterator[None]:
        def begin() -> None:
            with self.lock:
                if writes:  # a stopped run's last rows must not be written over what happens to it next
                    self._flush(wait=True)
                block.enter_context(self._transaction(durable=durable, writes=writes))

        with ExitStack() as block:
            self._wait_out_locks(begin)
            yield

    @contextmanager
    def _transaction(self, *, durable: bool, writes: bool = True) -> Iterator[sqlite3.Connection]:
        """Raises `Locked` in place of waiting."""
        with self.lock, self._journal_errors:
            db = self._open()
            if durable:
                db.execute("PRAGMA synchronous = FULL")
            try:
                db.execute("BEGIN IMMEDIATE" if writes else "BEGIN")
                if not writes:
                    db.execute("PRAGMA schema_version")  # takes the snapshot
                yield db
                db.execute("COMMIT")
            finally:
                if db.in_transaction:
                    db.execute("ROLLBACK")
                if durable:
                    db.execute("PRAGMA synchronous = NORMAL")

    def write(self, batches: Sequence[Batch], *, wait: bool) -> Sequence[CommitLog]:
        """No log is refused: on one machine, a run gets a new owner only after the last has died or released it."""
        durable = any(batch.durable for batch in batches)
        if durable and not wait:
            raise Busy
        tables: dict[type, list[Any]] = {}
        for batch in batches:
            for kind, values in batch.rows:
                tables.setdefault(kind, []).append([_NULL if value is None else value for value in values])
        is_joining = self._db is not None and self._db.in_transaction  # the caller holds the lock
        with self._connection() if is_joining else self._transaction(durable=durable) as db:
            for kind, rows in tables.items():
                try:
                    db.executemany(_UPSERT[kind], rows)
                except UnicodeEncodeError:  # half an emoji, as a cut-off reply can end with
                    db.executemany(_UPSERT[kind], [[_encodable(value) for value in row] for row in rows])
        return ()

    def query_read_only(self, query: str, parameters: Any) -> tuple[list[str], list[Any]]:
        return self._wait_out_locks(lambda: self._query_read_only(query, parameters))

    def _query_read_only(self, query: str, parameters: Any) -> tuple[list[str], list[Any]]:
        with self._connection() as db:
            # The views use json_each, and its first use looks like a write.
            db.execute("SELECT * FROM json_each('[]')")
            db.set_authorizer(
                lambda action, *_: sqlite3.SQLITE_OK if action in _READING else sqlite3.SQLITE_DENY
            )
            db.set_progress_handler(lambda: 0, 100_000)  # a moment in Python, where Ctrl-C can land
            try:
                cursor = db.execute(query, parameters)
                return [column[0] for column in cursor.description or ()], cursor.fetchall()
            except sqlite3.Error as error:
                code = getattr(error, "sqlite_errorcode", None)
                if code == sqlite3.SQLITE_INTERRUPT:
                    raise KeyboardInterrupt from None
                if code not in (None, sqlite3.SQLITE_ERROR, sqlite3.SQLITE_AUTH):
                    raise
                raise query_error(error) from None
            finally:
                db.set_authorizer(None)
                db.set_progress_handler(None, 0)

    @contextmanager
    def _connection(self) -> Iterator[sqlite3.Connection]:
        with self.lock, self._journal_errors:
            yield self._open()

    def compact(self) -> None:
        """Rewrite the file and empty its write-ahead log: deleted text lingers in both."""
        self.query("VACUUM")
        deadline = time.monotonic() + WAIT_SECONDS
        while self.query("PRAGMA wal_checkpoint(TRUNCATE)")[0][0]:
            if time.monotonic() > deadline:
                raise JournalError(
                    f"The runs are deleted, but a program that is reading {self.location} keeps their text "
                    "on disk. Close that program, and run this again."
                )
            time.sleep(0.005)

    def exists(self) -> bool:
        return self.location == MEMORY or self._inode is not None or os.path.exists(self.location)

    def close(self) -> None:
        with self.lock:
            if self._db is not None and self.location != MEMORY:
                self._db.close()
                self._db, self._log_inode, self.is_open = None, None, False

    def close_at_exit(self, deadline: float) -> None:
        """Move the log's pages into the file, so that a copy of the file alone has every run."""
        super().close_at_exit(deadline)
        if not self.was_replaced() and self.lock.acquire(timeout=max(deadline - time.monotonic(), 0)):
            try:
                self._checkpoint("PASSIVE")  # closing does it only if no other program has the file open
                self.close()
            finally:
                self.lock.release()

    def _checkpoint(self, mode: str) -> None:
        if self._db is not None and self._log_inode is not None:
            with suppress(sqlite3.Error):
                self._db.execute(f"PRAGMA wal_checkpoint({mode})")

    def __del__(self) -> None:
        if self._db is not None:
            self._db.close()

    def _new_owner(self) -> Owner:
        self.query("SELECT 1")  # makes the folder
        with self._journal_errors:
            owner = Owner()
            if self._owners:
                _hold_owner_lock(owner, self._owners)
            return owner

    def _is_alive(self, token: str) -> bool:
        return self._owners is not None and _is_owner_lock_held(self._owners / token)

    def before_fork(self) -> None:
        super().before_fork()
        self.was_replaced()  # once the file is closed, another may get its inode
        self.close()  # a child that inherits an open database believes that it holds the parent's locks

    def was_replaced(self) -> bool:
        if not self._is_lost and self._inode is not None and _inode_of(self.location) != self._inode:
            self._is_lost = True
        if self._is_lost and self._db is not None:
            self._leave_lost_file()
        return self._is_lost

    def _leave_lost_file(self) -> None:
        """The log is found by name. Left full, it would be missing from a moved file, and damage a new one."""
        with self.lock:
            if self._db is not None and not self._db.in_transaction:
                if _inode_of(self._log_path()) == self._log_inode:
                    self._checkpoint("TRUNCATE")
                self.close()

    def _log_path(self) -> str:
        return f"{os.path.realpath(self.location)}-wal"

    def _open(self) -> sqlite3.Connection:
        if self.was_replaced():
            raise JournalError(
                f"The journal {self.location} was deleted or replaced while it was in use, so nothing more can "
                "be recorded. Start the program again. To remove old runs, use `clearcrew prune`."
            )
        if self._db is None:
            path = ":memory:" if self.location == MEMORY else create_journal_file(Path(self.location))
            is_writable = self.location == MEMORY or _is_writable(path)
            db = _connect(path) if is_writable else _connect_to_read(path)
            try:
                version = self._format(db)  # asked first: a refused file stays untouched
                if is_writable and not is_saved_run(db):
                    self._prepare(db, version)
                elif is_writable or version < len(MIGRATIONS):
                    db = _copy_to_read(db, version)
            except BaseException:
                db.close()
                raise
            self._db, self.is_open = db, True
            if self.location != MEMORY:
                self._inode, self._log_inode = _inode_of(path), _inode_of(self._log_path())
        return self._db

    def _prepare(self, db: sqlite3.Connection, version: int) -> None:
        if not version:  # a commit changes a row or two in each of many pages, so small ones waste less
            db.execute("PRAGMA page_size = 1024")
        [(mode,)] = db.execute("PRAGMA journal_mode = WAL")
        if mode != "wal" and self.location != MEMORY:
            raise JournalError(
                f"SQLite cannot keep a write-ahead log for {self.location}, as on a network drive, so the journal "
                "would not be safe there. Name a file on a local disk with CLEARCREW_JOURNAL or journal=."
            )
        db.execute("PRAGMA synchronous = NORMAL")
        [(page_size,)] = db.execute("PRAGMA page_size")
        db.execute(f"PRAGMA wal_autocheckpoint = {_LOG_BYTES // page_size}")
        if version < len(MIGRATIONS):
            db.execute("BEGIN IMMEDIATE")
            upgrade(db, self._format(db))  # asked again: another process may have come first
            db.execute("COMMIT")

    def _format(self, db: sqlite3.Connection) -> int:
        application, version, tables = db.execute(
            "SELECT *, (SELECT count(*) FROM sqlite_master) FROM pragma_application_id, pragma_user_version",
        ).fetchone()
        if tables and application != APPLICATION_ID:
            raise JournalError(f"{self.location} is a database, but not a clearcrew journal. {_ELSEWHERE}")
        check_format(self.location, version)
        return int(version)


class _JournalErrors:
    """Inside this block, SQLite's errors become the journal's."""

    def __init__(self, location: str) -> None:
        self._location = location

    def __enter__(self) -> None:
        pass

    def __exit__(self, kind: object, error: BaseException | None, trace: object) -> None:
        if error is None or not isinstance(error, sqlite3.Error | OSError):
            return
        code = getattr(error, "sqlite_errorcode", 0) & 0xFF
        if code == sqlite3.SQLITE_BUSY:
            raise Locked from None
        if isinstance(error, _BAD_VALUE):
            raise Unwritable(str(error)) from error
        fix = _FIXES.get(code, _ELSEWHERE)
        cause = getattr(error, "strerror", None) or error
        raise JournalError(f"Cannot use the journal {self._location}: {cause}. {fix}") from error


_ELSEWHERE = "Name a file that you can write with CLEARCREW_JOURNAL or journal=, or 'memory' to keep none."
_DAMAGED = "The file is damaged. Move it aside to start a new one; sqlite3's .recover may save its runs."
_NO_SPACE = "If the disk is full, free some space, then resume the run: what was recorded is safe."
_FIXES = {
    sqlite3.SQLITE_CORRUPT: _DAMAGED,
    sqlite3.SQLITE_NOTADB: _DAMAGED,
    sqlite3.SQLITE_FULL: _NO_SPACE,
    sqlite3.SQLITE_IOERR: _NO_SPACE,
}
_BAD_VALUE = sqlite3.DataError, sqlite3.IntegrityError, sqlite3.InterfaceError, sqlite3.ProgrammingError


def _inode_of(path: str) -> int | None:
    try:
        return os.stat(path).st_ino
    except OSError:
        return None


def _bind(sql: str, parameters: Sequence[Any]) -> tuple[str, list[Any]]:
    plain, positions = _without_numbers(sql)
    values = [parameters[position] for position in positions] if positions else parameters
    return plain, [_encodable(value) for value in values]


@lru_cache(maxsize=256)
def _without_numbers(sql: str) -> tuple[str, list[int]]:
    """The query with `?` for each `?1`, and which value each takes. A query numbers all its parameters or none.

    Python 3.12.0 to 3.12.3 take `?1` for a name, and warn that its value comes in a sequence.
    """
    return _NUMBERED.sub("?", sql), [int(number) - 1 for number in _NUMBERED.findall(sql)]


def _encodable(value: Any) -> Any:
    return value.encode(errors="replace").decode() if isinstance(value, str) else value


class _SqliteDatabase:
    """A connection, as a migration sees it."""

    dialect: Literal["sqlite", "postgres"] = "sqlite"
    types: Mapping[str, str] = _TYPES

    def __init__(self, db: sqlite3.Connection) -> None:
        self._db = db

    def execute(self, sql: str, parameters: Sequence[Any] = ()) -> list[Any]:
        return self._db.execute(*_bind(sql, parameters)).fetchall()

    def execute_many(self, sql: str, rows: Sequence[Sequence[Any]]) -> None:
        self._db.executemany(_without_numbers(sql)[0], [_bind(sql, row)[1] for row in rows])


def upgrade(db: sqlite3.Connection, version: int) -> None:
    """Bring a database from format `version` to the newest, wholly or not at all."""
    db.execute("SAVEPOINT upgrade")
    for migrate in MIGRATIONS[version:]:
        migrate(_SqliteDatabase(db))
    db.execute(f"PRAGMA application_id = {APPLICATION_ID}")
    db.execute(f"PRAGMA user_version = {len(MIGRATIONS)}")
    db.execute("RELEASE upgrade")


def is_saved_run(db: sqlite3.Connection) -> bool:
    query = "SELECT application_id FROM pragma_application_id, sqlite_master WHERE name = '_saved'"
    return db.execute(query).fetchall() == [(APPLICATION_ID,)]


def _connect(path: str, *, uri: bool = False) -> sqlite3.Connection:
    # SQLite's own busy timeout is per connection, and an event loop must be able to ask without waiting.
    return sqlite3.connect(path, timeout=0, isolation_level=None, check_same_thread=False, uri=uri)


def _is_writable(path: str) -> bool:
    return os.access(path, os.W_OK) and os.access(os.path.dirname(os.path.realpath(path)), os.W_OK)


def _connect_to_read(path: str) -> sqlite3.Connection:
    # With no log there is no writer, and SQLite must be told so, or it tries to make one.
    alone = "" if os.path.exists(f"{os.path.realpath(path)}-wal") else "&immutable=1"
    return _connect(sqlite_uri(path, f"mode=ro{alone}"), uri=True)


def _copy_to_read(db: sqlite3.Connection, version: int) -> sqlite3.Connection:
    """Today's format, in memory, of a file that must not change."""
    copy = _connect(":memory:")
    db.backup(copy)
    db.close()
    upgrade(copy, version)
    copy.execute("PRAGMA query_only = ON")
    return copy


# Whether a run's owner is alive. Each process holds a lock on a file of its own, which the system drops when
# the process dies. SQLite knows how to take such a lock on every system.


def _hold_owner_lock(owner: Owner, folder: Path) -> None:
    folder.mkdir(mode=0o700, exist_ok=True)
    path = folder / owner.token
    lock = _connect(sqlite_uri(path, "mode=rwc"), uri=True)
    lock.execute("PRAGMA journal_mode = OFF")
    lock.execute("BEGIN EXCLUSIVE")
    weakref.finalize(owner, _release_owner_lock, lock, path, os.getpid())


def _release_owner_lock(lock: sqlite3.Connection, path: Path, pid: int) -> None:
    lock.close()
    if os.getpid() == pid:
        with suppress(OSError):
            path.unlink()


def _is_owner_lock_held(path: Path) -> bool:
    try:
        # Only read: two processes that ask at once must not take each other for the owner.
        with closing(_connect(sqlite_uri(path, "mode=ro"), uri=True)) as db:
            db.execute("PRAGMA schema_version")
    except sqlite3.Error as error:
        return error.sqlite_errorcode == sqlite3.SQLITE_BUSY
    with suppress(OSError):
        path.unlink()
    return False
