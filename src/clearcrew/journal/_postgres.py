"""A journal in PostgreSQL, which many machines share."""

from __future__ import annotations

import os
import threading
import time
import weakref
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from operator import itemgetter
from typing import Any, Literal, TypeVar

import psycopg

from clearcrew.errors import JournalError
from clearcrew.journal._heartbeat import HeartbeatOwner, application_name, is_owner_alive
from clearcrew.journal._migrations import APPLICATION_ID, MIGRATIONS, check_format
from clearcrew.journal._postgres_connection import PostgresConnection, pooler_advice
from clearcrew.journal._postgres_text import bind_parameters, decode_value, encode_json
from clearcrew.journal._retry import TransactionLost
from clearcrew.journal._rows import COLUMNS, KEYS, TABLES
from clearcrew.journal._store import (
    WAIT_SECONDS,
    Batch,
    Busy,
    CommitLog,
    Owner,
    Store,
    Unwritable,
    query_error,
)

T = TypeVar("T")

_TYPES = {
    "integer": "bigint",
    "real": "double precision",
    "text": 'text COLLATE "C"',  # sorts as SQLite does, and lets an index find a prefix
    "boolean": "boolean",
    "clustered": "",
}
_MAX_CONNECTIONS = 4
_READ_ONLY_SECONDS = 10  # the wait for a server that has never taken a write, which may be a replica
# The write fails at once on a server that is read-only, while the transaction can still be tried again.
_EMPTY_WRITE = "DELETE FROM _queue WHERE false"
_LOCK_SECONDS = 10
_OWNS = """SELECT pg_has_role(relowner, 'USAGE') OR pg_has_role(datdba, 'USAGE') FROM pg_class c, pg_database
    WHERE c.oid = to_regclass(?::text) AND datname = current_database()"""
_REFUSED_VALUES = psycopg.DataError, psycopg.IntegrityError, psycopg.errors.ProgramLimitExceeded
_NEEDS_SERVER = "Check that PostgreSQL is running, and the URL's host, user, password and database."
_NEEDS_PRIMARY = "The server is read-only. Name the primary in the URL, or wait for the failover to end."


def _upsert(position: int, kind: type) -> str:
    table, key = TABLES[kind], COLUMNS[kind][: KEYS[kind]]
    changes = ", ".join(f"{name} = excluded.{name}" for name in COLUMNS[kind][KEYS[kind] :])
    return f"""written{table} AS (
        INSERT INTO {table} SELECT * FROM json_populate_recordset(NULL::{table}, ${position})
        WHERE run NOT IN (SELECT run FROM lost) ON CONFLICT ({", ".join(key)}) DO UPDATE SET {changes})"""


# This locks each run's row, and writes only the runs that still have the same owner. As one statement, it
# takes one round trip, and a process that freezes cannot be left holding the locks.
_WRITE = f"""
WITH lost AS (
    SELECT w.run FROM json_to_recordset($1) AS w (run bigint, claim text)
    LEFT JOIN LATERAL (SELECT owner FROM _runs WHERE run = w.run FOR UPDATE) r ON true
    WHERE r.owner IS DISTINCT FROM w.claim),
{", ".join(_upsert(position, kind) for position, kind in enumerate(TABLES, 2))}
SELECT run FROM lost
"""


class _ThreadState(threading.local):
    transaction: PostgresConnection | None = (
        None  # the connection on which this thread has begun a transaction
    )


class PostgresStore(Store):
    """A store with up to four connections. It waits out a restart or a failover, except within a transaction."""

    is_shared = True
    for_update = " FOR UPDATE"

    def __init__(self, location: str) -> None:
        super().__init__(location)
        self._has_connected = self._has_written = self._is_ready = False
        self._reset_for_process()

    def _reset_for_process(self) -> None:
        self._connections: weakref.WeakSet[PostgresConnection] = weakref.WeakSet()
        self._idle: list[PostgresConnection] = []
        weakref.finalize(self, _close_all, self._idle, os.getpid())
        self._free_slots = threading.Semaphore(_MAX_CONNECTIONS)
        self._thread = _ThreadState()
        self.owner = self._new_owner()

    def query(self, sql: str, parameters: Sequence[Any] = ()) -> list[Any]:
        return self._execute(*bind_parameters(sql, parameters))

    def _execute(self, sql: str, values: list[Any], prepare: bool | None = None) -> list[Any]:
        if db := self._thread.transaction:
            return _fetch_rows(db.execute(sql, values, prepare=prepare))
        with self._begin(lambda db: db.execute_alone(sql, values, prepare)) as (_, cursor):
            return _fetch_rows(cursor)

    @contextmanager
    def transaction(self, *, durable: bool = False, writes: bool = True) -> Iterator[None]:
        """Every commit is durable. If a restart lost a commit, its run would go on and leave a gap in its record."""
        with self._begin(_begin_writing if writes else _begin_reading) as (db, _):
            self._has_written |= writes
            self._thread.transaction = db
            try:
                yield
            finally:
                self._thread.transaction = None
            db.execute("COMMIT")

    def write(self, batches: Sequence[Batch], *, wait: bool) -> Sequence[CommitLog]:
        if not wait:
            raise Busy
        logs = {batch.log.run: batch.log for batch in batches}
        if any(logs[batch.log.run].claim != batch.log.claim for batch in batches):
            # This process has taken a run over from itself, and one statement checks one claim for each run.
            return [log for batch in batches for log in self.write([batch], wait=True)]
        tables: dict[type, dict[Any, dict[str, Any]]] = {kind: {} for kind in TABLES}
        for batch in batches:
            for kind, values in batch.rows:
                tables[kind][values[: KEYS[kind]]] = dict(zip(COLUMNS[kind], values, strict=True))
        claims = [{"run": log.run, "claim": log.claim} for log in logs.values()]
        claims.sort(key=itemgetter("run"))  # every process locks in the same order, so none deadlocks
        documents = [encode_json(claims), *(encode_json(list(rows.values())) for rows in tables.values())]
        return [logs[run] for (run,) in self._execute(_WRITE, documents, prepare=True)]

    def query_read_only(self, query: str, parameters: Any) -> tuple[list[str], list[Any]]:
        if not query.strip("; \t\r\n"):
            return [], []
        # A server-side cursor accepts only a single query, which keeps other statements out.
        with self._begin(lambda db: db.begin("READ ONLY")) as (db, _):
            try:
                with psycopg.RawServerCursor(db, "rows") as cursor:
                    cursor.execute(*bind_parameters(query, parameters))
                    return [column.name for column in cursor.description or ()], _fetch_rows(cursor)
            except KeyError as error:
                raise query_error(f"there is no parameter {error}") from None
            except psycopg.Error as error:
                if db.closed:
                    raise
                raise query_error(_cause(error)) from None

    def compact(self) -> None:
        self.query(f"VACUUM {', '.join(TABLES.values())}")

    def erase(self) -> None:
        """A plain VACUUM leaves deleted text in free space, so each table is written anew."""
        for table in (*TABLES.values(), "_queue", "_turns", "_threads", "_history"):
            [(may_rewrite,)] = self.query(_OWNS, [table])
            if not may_rewrite:  # the server would skip it, with a mere warning
                raise JournalError(
                    f"The runs are deleted, but their text stays in the files of {self.location}, as this user "
                    "does not own its tables. Run this again as their owner."
                )
            # Every other query of the table waits behind this one, so it must not wait long itself.
            with self._begin(lambda db: None) as (db, _):
                try:
                    db.rewrite(table, _LOCK_SECONDS)
                except psycopg.errors.LockNotAvailable:
                    raise JournalError(
                        f"The runs are deleted, but a program that is reading {self.location} keeps their text "
                        "on disk. Close that program, and run this again."
                    ) from None

    def exists(self) -> bool:
        if self._is_ready:
            return True
        with self._begin(_read_format, migrates=False) as (_, version):
            return version > 0

    def close(self) -> None:
        _close_all(self._idle, os.getpid())

    def _new_owner(self) -> Owner:
        return HeartbeatOwner(self)

    def _is_alive(self, token: str) -> bool:
        return is_owner_alive(self, token)

    def after_fork_in_child(self) -> None:
        super().after_fork_in_child()
        for db in self._connections:
            _disown(db)
        self._reset_for_process()

    @contextmanager
    def _begin(
        self, first: Callable[[PostgresConnection], T], *, migrates: bool = True
    ) -> Iterator[tuple[PostgresConnection, T]]:
        """Borrow a connection and call `first` on it, retrying while the server is away or read-only.

        `first` may take effect twice, if its reply is lost. The block is never retried.
        """
        began, needs_primary = time.monotonic(), False
        while True:
            has_begun = False
            try:
                with self._borrow_connection(needs_primary) as db:
                    if migrates and not self._is_ready:
                        self._check_and_migrate(db)
                    result, has_begun = first(db), True
                    yield db, result
                    return
            except psycopg.Error as error:
                needs_primary |= isinstance(error, psycopg.errors.ReadOnlySqlTransaction)
                if not _is_transient(error):
                    kind = Unwritable if isinstance(error, _REFUSED_VALUES) else JournalError
                    raise kind(self._explain(error, _advice(error))) from None
                self.close()  # what has happened to one connection has likely happened to all
                message = self._explain(error, _NEEDS_PRIMARY if needs_primary else _NEEDS_SERVER)
                if has_begun:
                    raise TransactionLost(message) from None
                if time.monotonic() - began >= self._patience(needs_primary):
                    raise JournalError(message) from None
            time.sleep(0.1)

    def _explain(self, error: psycopg.Error, advice: str) -> str:
        return f"Cannot use the journal {self.location}: {_cause(error)}. {advice}".rstrip()

    def _patience(self, needs_primary: bool) -> float:
        """How long to retry. A URL that has never worked is more likely wrong than waiting for a restart."""
        if not self._has_connected:
            return 0
        if needs_primary and not self._has_written:
            return _READ_ONLY_SECONDS
        return WAIT_SECONDS

    @contextmanager
    def _borrow_connection(self, needs_primary: bool) -> Iterator[PostgresConnection]:
        # psycopg_pool connects in the background, so its callers learn of a wrong password only as a
        # timeout, and its backoff keeps them waiting long after a server has restarted.
        with self._free_slots:
            try:
                db = self._idle.pop()
            except IndexError:
                db = self._connect(needs_primary)
            try:
                yield db
            finally:
                with suppress(psycopg.Error):
                    db.rollback()
                if db.info.transaction_status == psycopg.pq.TransactionStatus.IDLE:
                    self._idle.append(db)
                else:
                    db.close()

    def _connect(self, needs_primary: bool) -> PostgresConnection:
        name = application_name(self.owner.token)
        db = PostgresConnection.to(self.location, name, needs_primary=needs_primary)
        self._connections.add(db)
        self._has_connected = True
        self.is_pooled |= db.is_pooled
        return db

    def _check_and_migrate(self, db: PostgresConnection) -> None:
        if db.info.parameter_status("server_encoding") != "UTF8":
            raise JournalError(
                f"{self.location} is not a UTF8 database, so it cannot hold every text. Use one that is."
            )
        version = _read_format(db)
        if version < len(MIGRATIONS):
            # A migration works in Python between statements, which can take longer than a session may idle.
            db.begin(then="SET LOCAL idle_in_transaction_session_timeout = '2min'")
            db.execute(f"SELECT pg_advisory_xact_lock({APPLICATION_ID})")
            version = _read_format(db)  # asked again: another process may have come first
            for migrate in MIGRATIONS[version:]:
                migrate(_PostgresDatabase(db))
                db.execute("UPDATE _clearcrew SET format = format + 1")
            db.execute("COMMIT")
        check_format(self.location, version)
        self._is_ready = True


class _PostgresDatabase:
    """A connection, as a migration sees it."""

    dialect: Literal["sqlite", "postgres"] = "postgres"
    types: Mapping[str, str] = _TYPES

    def __init__(self, db: PostgresConnection) -> None:
        self._db = db

    def execute(self, sql: str, parameters: Sequence[Any] = ()) -> list[Any]:
        return _fetch_rows(self._db.execute(*bind_parameters(sql, parameters)))

    def execute_many(self, sql: str, rows: Sequence[Sequence[Any]]) -> None:
        if rows:
            statement, _ = bind_parameters(sql, rows[0])
            self._db.cursor().executemany(statement, [bind_parameters(sql, row)[1] for row in rows])


def _begin_writing(db: PostgresConnection) -> None:
    db.begin(then=_EMPTY_WRITE)


def _begin_reading(db: PostgresConnection) -> None:
    db.begin("ISOLATION LEVEL REPEATABLE READ READ ONLY")


def _advice(error: psycopg.Error) -> str:
    if advice := pooler_advice(error):
        return advice
    if isinstance(error, psycopg.errors.DiskFull):
        return "Free some space on the server, then resume the run: what was recorded is safe."
    if isinstance(error, _REFUSED_VALUES):
        return ""
    return "Give the journal a database or schema of its own, in which its user may create and alter tables."


def _close_all(idle: list[PostgresConnection], opened_by: int) -> None:
    with suppress(IndexError):
        while os.getpid() == opened_by:  # a child would end its parent's sessions
            idle.pop().close()


def _disown(db: PostgresConnection) -> None:
    """Let go of a parent's socket in silence. Kept open, it would keep the session and its locks past the parent."""
    with suppress(psycopg.Error, OSError), open(os.devnull, "rb") as nothing:
        os.dup2(nothing.fileno(), db.fileno(), inheritable=False)  # libpq still owns the number


def _read_format(db: PostgresConnection) -> int:
    """The journal's format number, or 0 if the schema has no journal."""
    mark = "SELECT 1 FROM pg_tables WHERE tablename = '_clearcrew' AND schemaname = current_schema()"
    if not db.execute(mark).fetchall():
        return 0
    return int(db.execute("SELECT format FROM _clearcrew").fetchall()[0][0])


def _fetch_rows(cursor: psycopg.Cursor[Any]) -> list[Any]:
    return [tuple(map(decode_value, row)) for row in cursor.fetchall()] if cursor.description else []


def _is_transient(error: psycopg.Error) -> bool:
    """Whether the error is a lost connection, a server that is stopping, starting or read-only, or a deadlock."""
    if isinstance(error, psycopg.errors.ReadOnlySqlTransaction):
        return True
    if not isinstance(error, psycopg.OperationalError) or pooler_advice(error):
        return False
    return not error.sqlstate or error.sqlstate.startswith(("08", "40", "57P"))


def _cause(error: psycopg.Error) -> str:
    return (error.diag.message_primary or str(error)).partition("\n")[0].rstrip(".")
