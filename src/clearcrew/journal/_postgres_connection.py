"""One connection to PostgreSQL, made directly or through a pooler such as PgBouncer.

A pooler may run each transaction in another session, which other programs use next. So through one, nothing is
set for the session and no statement is prepared.
"""

from __future__ import annotations

import re
from collections.abc import Sequence
from typing import Any

import psycopg

from clearcrew.errors import JournalError
from clearcrew.journal._url import connection_parameters

_NETWORK_TIMEOUTS = {
    "connect_timeout": 10,
    "tcp_user_timeout": 30_000,
    "keepalives_idle": 10,
    "keepalives_interval": 5,
}
_SETTINGS = {
    "jit": "off",
    "idle_in_transaction_session_timeout": "5s",  # a frozen process must not keep its locks
}
_SESSION_SETTINGS = _SETTINGS | {
    "default_transaction_isolation": "read committed",
    "tcp_keepalives_idle": "10",
    "tcp_keepalives_interval": "5",
    "tcp_keepalives_count": "4",
}
_SET_LOCALLY = "".join(f"; SET LOCAL {name} = '{value}'" for name, value in _SETTINGS.items())
_ABOUT_SESSION = """
SELECT pg_backend_pid(), current_setting('default_transaction_isolation'), current_setting('search_path')
"""
_SEARCH_PATH = re.compile(r"search[_-]path=((?:\\.|\S)+)")
_NO_OPTIONS = (
    "A pooler does not pass on the URL's options. Leave them out, and give the journal's user a schema with: "
    "ALTER ROLE name SET search_path = schema"
)


class PostgresConnection(psycopg.Connection[Any]):
    is_pooled = False
    _is_read_committed = True  # of a statement outside a transaction

    @classmethod
    def to(cls, location: str, name: str, *, needs_primary: bool) -> PostgresConnection:
        """Connect. `name` becomes the application_name of a session that is this connection's alone."""
        required = {"application_name": "clearcrew", "client_encoding": "UTF8"}
        if needs_primary:  # of a URL's several hosts, the first that answers may have become a replica
            required["target_session_attrs"] = "read-write"
        settings: dict[str, Any] = _NETWORK_TIMEOUTS | connection_parameters(location) | required
        db = cls.connect(autocommit=True, cursor_factory=psycopg.RawCursor, **settings)
        try:
            db._set_up(location, name)
        except BaseException:
            db.close()
            raise
        return db

    def _set_up(self, location: str, name: str) -> None:
        [(process, isolation, search_path)] = self.execute(_ABOUT_SESSION)
        # A pooler greets its client with a process id of its own making, by which it routes cancellations.
        self.is_pooled = process != self.info.backend_pid
        if not self.is_pooled:
            settings = _SESSION_SETTINGS | {"application_name": name}
            self.execute("; ".join(f"SET {setting} = '{value}'" for setting, value in settings.items()))
            return
        self.prepare_threshold = None
        self._is_read_committed = isolation == "read committed"
        wanted = _SEARCH_PATH.findall(self.info.options)
        if wanted and _schemas_in(wanted[-1]) != _schemas_in(search_path):  # it would be another journal
            raise JournalError(
                f"Cannot use the journal {location}: its search_path is ignored. {_NO_OPTIONS}"
            )

    def begin(self, mode: str = "ISOLATION LEVEL READ COMMITTED", then: str = "") -> None:
        """Begin a transaction, and execute `then` in the same round trip."""
        self.execute(f"BEGIN {mode}{_SET_LOCALLY if self.is_pooled else ''}; {then}")

    def execute_alone(self, sql: str, values: Sequence[Any], prepare: bool | None) -> psycopg.Cursor[Any]:
        """Execute a statement and commit it, whatever isolation level the database has as its default."""
        if self._is_read_committed or sql.startswith("VACUUM"):  # which no transaction may hold
            return self.execute(sql, values, prepare=prepare)
        self.begin()
        cursor = self.execute(sql, values)
        self.execute("COMMIT")
        return cursor

    def rewrite(self, table: str, lock_seconds: float) -> None:
        """Write a table anew, or raise `LockNotAvailable` if a reader holds it for longer than `lock_seconds`."""
        timeout, vacuum = f"lock_timeout = '{lock_seconds}s'", f"VACUUM (FULL, ANALYZE) {table}"
        if self.is_pooled:  # a timeout would not last until the VACUUM, so the lock is tried just before it
            self.begin(then=f"SET LOCAL {timeout}; LOCK TABLE {table}; COMMIT")
            self.execute(vacuum)
            return
        self.execute(f"SET {timeout}")
        try:
            self.execute(vacuum)
        finally:
            self.execute("RESET lock_timeout")


def pooler_advice(error: psycopg.Error) -> str | None:
    """What to do, if this error is PgBouncer's refusal of something that the journal needs."""
    if "unsupported startup parameter" in str(error):
        return _NO_OPTIONS
    if "statement pooling mode" in str(error):
        return "The journal needs transactions. Set the pooler's pool_mode to transaction or session."
    return None


def _schemas_in(search_path: str) -> str:
    return re.sub(r'[\\"\s]', "", search_path)
