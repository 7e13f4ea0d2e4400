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
from psycopg.conninfo import conninfo_to_dict

from clearcrew.errors import JournalError
from clearcrew.journal._migrations import APPLICATION_ID, MIGRATIONS, check_format
from clearcrew.journal._postgres_text import bind_parameters, decode_value, encode_json
from clearcrew.journal._rows import COLUMNS, KEYS, TABLES
from clearcrew.journal._store import WAIT_SECONDS, Batch, Busy, CommitLog, Owner, Store, query_error
from clearcrew.journal._url import url_with_password

T = TypeVar("T")
Connection = psycopg.Connection[Any]

_TYPES = {
    "integer": "bigint",
    "real": "double precision",
    "text": 'text COLLATE "C"',  # sorts as SQLite does, and lets an index find a prefix
    "boolean": "boolean",
    "clustered": "",
}
_MOST_CONNECTIONS = 4
_TO_NOTICE_A_CUT = {
    "connect_timeout": 10,
    "tcp_user_timeout": 30_000,
    "keepalives_idle": 10,
    "keepalives_interval": 5,
}
_SESSION = """
SET default_transaction_isolation = 'read committed'; SET jit = off;
SET idle_in_transaction_session_timeout = '5s';  -- a frozen process must not keep its locks
SET tcp_keepalives_idle = 10; SET tcp_keepalives_interval = 5; SET tcp_keepalives_count = 4
"""


def _upsert(position: int, kind: type) -> str:
    table, key = TABLES[kind], COLUMNS[kind][: KEYS[kind]]
    changes = ", ".join(f"{name} = excluded.{name}" for name in COLUMNS[kind][KEYS[kind] :])
    return f"""written{table} AS (
        INSERT INTO {table} SELECT * FROM json_populate_recordset(NULL::{table}, ${position})
        WHERE run NOT IN (SELECT run FROM lost) ON CONFLICT ({", ".join(key)}) DO UPDATE SET {changes})"""


# It locks each run's row, and writes only for those that still have the same owner. As one statement, it
# takes one round trip, and a process that freezes cannot be left holding the locks.
_WRITE = f"""
WITH lost AS (
    SELECT w.run FROM json_to_recordset($1) AS w (run bigint, claim text)
    LEFT JOIN LATERAL (SELECT owner FROM _runs WHERE run = w.run FOR UPDATE) r ON true
    WHERE r.owner IS DISTINCT FROM w.claim),
{", ".join(_upsert(position, kind) for position, kind in enumerate(TABLES, 2))}
SELECT run FROM lost
"""


class PostgresStore(Store):
    """It waits out a restart of the server, except within a transaction."""

    is_shared = True
    for_update = " FOR UPDATE"

    def __init__(self, location: str) -> None:
        super().__init__(location)
        self._has_connected = self._is_ready = False
        self._start_afresh()

    def _start_afresh(self) -> None:
        self._idle: list[Connection] = []
        weakref.finalize(self, _close, self._idle, os.getpid())
        self._vacancies = threading.Semaphore(_MOST_CONNECTIONS)
        self._thread = threading.local()
        self.owner = Owner()

    def query(self, sql: str, parameters: Sequence[Any] = ()) -> list[Any]:
        return self._execute(*bind_parameters(sql, parameters))

    def _execute(self, sql: str, values: list[Any], prepare: bool | None = None) -> list[Any]:
        if db := getattr(self._thread, "transaction", None):
            return _rows(db.execute(sql, values, prepare=prepare))
        with self._begun(lambda db: db.execute(sql, values, prepare=prepare)) as (_, cursor):
            return _rows(cursor)

    @contextmanager
    def transaction(self, *, durable: bool = False, writes: bool = True) -> Iterator[None]:
        """Every commit is durable. Were one lost in a restart, its writer would go on and leave a hole."""
        begin = "BEGIN" if writes else "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY"
        with self._begun(lambda db: db.execute(begin)) as (db, _):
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
            # This process has taken a run over from itself.
            return [log for batch in batches for log in self.write([batch], wait=True)]
        tables: dict[type, dict[Any, dict[str, Any]]] = {kind: {} for kind in TABLES}
        for batch in batches:
            for kind, values in batch.rows:
                tables[kind][values[: KEYS[kind]]] = dict(zip(COLUMNS[kind], values, strict=True))
        claims = [{"run": w.run, "claim": w.claim} for w in logs.values()]
        claims.sort(key=itemgetter("run"))  # everyone locks in one order
        documents = [encode_json(rows) for rows in (claims, *(list(t.values()) for t in tables.values()))]
        return [logs[run] for (run,) in self._execute(_WRITE, documents, prepare=True)]

    def query_read_only(self, query: str, parameters: Any) -> tuple[list[str], list[Any]]:
        if not query.strip("; \t\r\n"):
            return [], []
        # Only a query can stand behind a cursor, and only one.
        with self._begun(lambda db: db.execute("BEGIN READ ONLY")) as (db, _):
            try:
                with psycopg.RawServerCursor(db, "rows") as cursor:
                    cursor.execute(*bind_parameters(query, parameters))
                    return [column.name for column in cursor.description or ()], _rows(cursor)
            except KeyError as error:
                raise query_error(f"there is no parameter {error}") from None
            except psycopg.Error as error:
                if db.closed:
                    raise
                raise query_error(_cause(error)) from None

    def compact(self) -> None:
        self.query(f"VACUUM {', '.join(TABLES.values())}")

    def exists(self) -> bool:
        if self._is_ready:
            return True
        with self._begun(_format, prepares=False) as (_, version):
            return version > 0

    def close(self) -> None:
        _close(self._idle, os.getpid())

    def _new_owner(self) -> Owner:
        return Owner()

    def _is_alive(self, token: str) -> bool:
        """A process keeps its connections open, and they bear its token."""
        return bool(self.query("SELECT 1 FROM pg_stat_activity WHERE application_name = ?", [_named(token)]))

    def after_fork_in_child(self) -> None:
        super().after_fork_in_child()
        self._start_afresh()

    @contextmanager
    def _begun(
        self, first: Callable[[Connection], T], *, prepares: bool = True
    ) -> Iterator[tuple[Connection, T]]:
        """A connection on which `first` has been done. It may be done twice, if its answer is lost."""
        deadline = time.monotonic() + WAIT_SECONDS
        while True:
            has_begun = False
            try:
                with self._connection() as db:
                    if prepares and not self._is_ready:
                        self._prepare(db)
                    result, has_begun = first(db), True
                    yield db, result
                    return
            except psycopg.Error as error:
                if has_begun or not (self._has_connected and _may_pass(error)) or time.monotonic() > deadline:
                    fix = _FIXES.get(error.sqlstate or "", _REACH if _may_pass(error) else _OWN_PLACE)
                    raise JournalError(
                        f"Cannot use the journal {self.location}: {_cause(error)}. {fix}"
                    ) from None
            time.sleep(0.1)

    @contextmanager
    def _connection(self) -> Iterator[Connection]:
        with self._vacancies:
            try:
                db = self._idle.pop()
            except IndexError:
                db = self._connect()
            try:
                yield db
            finally:
                with suppress(psycopg.Error):
                    db.rollback()
                if db.info.transaction_status == psycopg.pq.TransactionStatus.IDLE:
                    self._idle.append(db)
                else:
                    db.close()

    def _connect(self) -> Connection:
        try:
            given = conninfo_to_dict(url_with_password(self.location))
        except (psycopg.Error, UnicodeError):  # its message would quote the password
            raise JournalError(
                f"PostgreSQL's client cannot read the URL {self.location}. {_SPELLING}"
            ) from None
        ours = {"application_name": _named(self.owner.token), "client_encoding": "UTF8"}
        settings: dict[str, Any] = _TO_NOTICE_A_CUT | given | ours
        db = psycopg.connect(autocommit=True, cursor_factory=psycopg.RawCursor, **settings)
        self._has_connected = True
        db.execute(_SESSION)
        return db

    def _prepare(self, db: Connection) -> None:
        if db.info.parameter_status("server_encoding") != "UTF8":
            raise JournalError(
                f"{self.location} cannot hold all text. Name a database whose encoding is UTF8."
            )
        version = _format(db)
        if version < len(MIGRATIONS):
            # A migration works in Python between statements, which can take longer than a session may idle.
            db.execute("BEGIN; SET LOCAL idle_in_transaction_session_timeout = '2min'")
            db.execute(f"SELECT pg_advisory_xact_lock({APPLICATION_ID})")
            version = _format(db)  # asked again: another process may have come first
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

    def __init__(self, db: Connection) -> None:
        self._db = db

    def execute(self, sql: str, parameters: Sequence[Any] = ()) -> list[Any]:
        return _rows(self._db.execute(*bind_parameters(sql, parameters)))

    def execute_many(self, sql: str, rows: Sequence[Sequence[Any]]) -> None:
        if rows:
            statement, _ = bind_parameters(sql, rows[0])
            self._db.cursor().executemany(statement, [bind_parameters(sql, row)[1] for row in rows])


_REACH = "Check that PostgreSQL is running, and the URL's host, user, password and database."
_SPELLING = "Check the names of its options, and write any % or space in it as %25 or %20."
_OWN_PLACE = (
    "Give the journal a database or schema of its own, in which its user may create and write tables."
)
_FIXES = {"53100": "Free some space on the server, then resume the run: what was recorded is safe."}


def _close(idle: list[Connection], opened_by: int) -> None:
    with suppress(IndexError):
        while os.getpid() == opened_by:  # a child would end its parent's sessions
            idle.pop().close()


def _format(db: Connection) -> int:
    mark = "SELECT 1 FROM pg_tables WHERE tablename = '_clearcrew' AND schemaname = current_schema()"
    if not db.execute(mark).fetchall():
        return 0
    return int(db.execute("SELECT format FROM _clearcrew").fetchall()[0][0])


def _rows(cursor: psycopg.Cursor[Any]) -> list[Any]:
    return [tuple(map(decode_value, row)) for row in cursor.fetchall()] if cursor.description else []


def _may_pass(error: psycopg.Error) -> bool:
    """A lost connection, a server that is stopping or starting, or a deadlock."""
    return isinstance(error, psycopg.OperationalError) and (error.sqlstate or "08").startswith(
        ("08", "40", "57P")
    )


def _cause(error: psycopg.Error) -> str:
    return (error.diag.message_primary or str(error)).partition("\n")[0].rstrip(".")


def _named(token: str) -> str:
    return f"clearcrew {token}"
