"""What crews remember between runs, in a SQLite file of its own."""

from __future__ import annotations

import builtins
import os
import re
import sqlite3
import threading
import uuid
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from datetime import UTC, datetime
from functools import cache
from hashlib import sha256
from pathlib import Path
from typing import Any, NamedTuple

from clearcrew._runtime.order import JournalLike, journal_of
from clearcrew._values import suggest
from clearcrew.errors import SetupError
from clearcrew.journal._redact import Redactor
from clearcrew.journal._sqlite import create
from clearcrew.journal._store import MEMORY
from clearcrew.knowledge import _index
from clearcrew.knowledge._passages import cut, storable

_APPLICATION_ID = int.from_bytes(b"ccme")
# Rows are matched by digests of the real names, since redaction could give two users the same one.
_TABLES = f"""
BEGIN IMMEDIATE;
CREATE TABLE IF NOT EXISTS memories (
    id INTEGER PRIMARY KEY, crew_key TEXT, scope_key TEXT, key TEXT,
    text TEXT, crew TEXT, scope TEXT, task TEXT, agent TEXT, run_id TEXT, created_at TEXT,
    UNIQUE (scope_key, crew_key, key)
);
{_index.TABLES}
PRAGMA application_id = {_APPLICATION_ID};
COMMIT;
"""
_COLUMNS = "text, crew, scope, task, agent, run_id, created_at"
_PLACEHOLDER = re.compile(r"\{([^\W\d][\w-]*)\}")
_MOST_CHARACTERS = 1_000_000
_PATIENCE_SECONDS = 120
_BESIDE = "-memory"  # the journal's .gitignore covers files whose names begin with its own
_lock = threading.Lock()


class Remembered(NamedTuple):
    """One memory. What does not apply to it is empty."""

    text: str
    crew: str = ""
    scope: str = ""
    task: str = ""
    agent: str = ""
    run_id: str = ""
    created_at: str = ""


class Memory:
    """Outputs of earlier runs, and notes of your own. `scope` may hold a placeholder, such as "{user_id}".

    It is kept at `path`, else beside the journal: the run's in a run, and `journal` outside one.
    """

    def __init__(
        self,
        path: str | os.PathLike[str] | None = None,
        scope: str | None = None,
        *,
        results: int = 5,
        embeddings: bool | None = None,
        journal: JournalLike = None,
    ) -> None:
        _index.check_options(results, embeddings)
        if not isinstance(path, str | os.PathLike | None):
            raise SetupError(f"A memory's path is the name of a file, not a {type(path).__name__}.")
        if scope is not None and not (isinstance(scope, str) and scope.strip()):
            raise SetupError(f'A memory\'s scope is text, such as "{{user_id}}", not {scope!r}.')
        if len(names := _PLACEHOLDER.findall(scope or "")) > 1:
            raise SetupError(
                f"The scope {scope!r} has several placeholders, so two users could fill it alike. Use one input."
            )
        self.path, self.scope, self.journal = path, scope, journal
        self.results, self.embeddings = results, embeddings
        self._input: str | None = names[0] if names else None

    def add(self, text: str, *, scope: str | None = None, crew: str | None = None) -> None:
        """Keep a note. With no `crew`, every crew that uses this file and scope can recall it."""
        if not isinstance(text, str) or not text.strip() or len(text) > _MOST_CHARACTERS:
            raise SetupError(f"A memory is text of 1 to {_MOST_CHARACTERS:,} characters.")
        journal = journal_of(self.journal)
        note = Remembered(text, crew or "", self._one(scope))
        self._keep(journal.location, uuid.uuid4().hex, note, journal.redact)

    def search(
        self, query: str, *, scope: str | None = None, crew: str | None = None
    ) -> builtins.list[Remembered]:
        """The best passages of one scope's memories."""
        return self._recall(journal_of(self.journal).location, query, self._one(scope), crew)

    def list(self, *, scope: str | None = None, crew: str | None = None) -> builtins.list[Remembered]:
        """Newest first. With no `scope`, and no fixed one of its own, it lists every scope."""
        where, keys = self._chosen(scope, crew)
        with _opened(self._file(journal_of(self.journal).location)) as db:
            rows = db.execute(f"SELECT {_COLUMNS} FROM memories WHERE {where} ORDER BY id DESC", keys)
            return [Remembered(*row) for row in rows]

    def reset(self, *, scope: str | None = None, crew: str | None = None) -> int:
        """Remove what `list` would give, for good, and say how many memories that was."""
        return self._forget(journal_of(self.journal).location, scope, crew)

    def _scope_from(self, inputs: Mapping[str, Any], *, names_only: bool = False) -> str:
        if not self.scope or not (name := self._input):
            return self.scope or ""
        if name not in inputs:
            raise SetupError(f"The memory's scope needs the input {name!r}.{suggest(name, inputs)}")
        value = inputs[name]
        if not names_only and not (type(value) in (str, int) and str(value).strip()):
            raise SetupError(f"The input {name!r} says whose memory to use, so it cannot be {value!r:.80}.")
        return self.scope.replace(f"{{{name}}}", str(value))

    def _one(self, scope: str | None) -> str:
        if scope is None and self._input:
            raise SetupError(f"This memory is scoped by {self.scope!r}. Say whose you mean with scope=.")
        return (self.scope or "") if scope is None else str(scope)

    def _chosen(self, scope: str | None, crew: str | None) -> tuple[str, Sequence[str | None]]:
        scope = self.scope if scope is None and not self._input else scope
        keys = [None if name is None else _key(str(name)) for name in (scope, crew)]
        return "scope_key = coalesce(?, scope_key) AND crew_key = coalesce(?, crew_key)", keys

    def _file(self, journal: str) -> str:
        if self.path is not None:
            return MEMORY if self.path == MEMORY else os.path.abspath(os.path.expanduser(self.path))
        return MEMORY if journal == MEMORY else journal + _BESIDE

    def _check(self, journal: str) -> None:
        with _opened(self._file(journal)):
            pass

    def _keep(self, journal: str, key: str, real: Remembered, redact: Callable[[str], str] | None) -> None:
        """A second call with the same key does nothing."""
        note = _redacted(real, redact)._replace(created_at=datetime.now(UTC).isoformat(timespec="seconds"))
        texts = list(cut(note.text[:_MOST_CHARACTERS]))
        vectors = _index.vectors_of(texts) if _index.uses_embeddings(self.embeddings) else []
        with _opened(self._file(journal), creates=True) as db, db:
            row = db.execute(
                "INSERT OR IGNORE INTO memories VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
                (_key(real.crew), _key(real.scope), key, *map(storable, note)),
            )
            if row.rowcount and row.lastrowid:
                _index.insert(db, row.lastrowid, texts, vectors)

    def _recall(
        self, journal: str, query: str, scope: str, crew: str | None, not_from: Sequence[str] = ()
    ) -> builtins.list[Remembered]:
        vector = _index.query_vector(query, self.embeddings)
        among = (
            "owner IN (SELECT id FROM memories WHERE scope_key = ? AND crew_key IN (coalesce(?, crew_key), ?) "
            f"AND run_id NOT IN ({', '.join('?' * len(not_from))}))"
        )
        keys = [_key(scope), None if crew is None else _key(crew), _key(""), *not_from]
        one = f"SELECT {_COLUMNS} FROM memories WHERE id = ?"
        with _opened(self._file(journal)) as db, db:
            db.execute("BEGIN")  # so that a reset cannot come between the queries
            found = _index.search(db, query, vector, self.results, among, keys)
            return [Remembered(text, *db.execute(one, [owner]).fetchone()[1:]) for text, owner in found]

    def _forget(self, journal: str, scope: str | None, crew: str | None) -> int:
        where, keys = self._chosen(scope, crew)
        with _opened(self._file(journal)) as db:
            with db:
                removed = db.execute(f"DELETE FROM memories WHERE {where}", keys).rowcount
                db.execute("DELETE FROM passages WHERE owner NOT IN (SELECT id FROM memories)")
                db.execute("DELETE FROM words WHERE rowid NOT IN (SELECT id FROM passages)")
                db.execute("INSERT INTO words (words) VALUES ('rebuild')")  # or it would keep deleted words
            db.execute("VACUUM")
        return removed


def _key(name: str) -> str:
    return sha256(name.encode(errors="surrogatepass")).hexdigest()


def _redacted(note: Remembered, redact: Callable[[str], str] | None) -> Remembered:
    if not redact:
        return note
    redactor = Redactor(redact)
    clean = Remembered(*map(redactor.text, note))._replace(run_id=note.run_id)
    if redactor.failure:
        raise redactor.failure
    return clean


@contextmanager
def _opened(file: str, *, creates: bool = False) -> Iterator[sqlite3.Connection]:
    """Reading a file that is not there finds nothing, and leaves none behind."""
    try:
        if file == MEMORY:
            with _lock:
                yield _prepared(_in_process(), file)
            return
        path = _created(file) if creates else file if os.path.exists(file) else ":memory:"
        with closing(sqlite3.connect(path, timeout=_PATIENCE_SECONDS)) as db:
            yield _prepared(db, file)
    except (sqlite3.Error, OSError) as error:
        raise SetupError(f"Cannot use the memory {file}: {error}. Name another with Memory(path=).") from None


def _created(file: str) -> str:
    if file.endswith(_BESIDE):
        create(Path(file.removesuffix(_BESIDE)))
    if not os.path.exists(file):
        os.makedirs(os.path.dirname(file), exist_ok=True)
        os.close(os.open(file, os.O_CREAT | os.O_WRONLY, 0o600))
    return file


@cache
def _in_process() -> sqlite3.Connection:
    return sqlite3.connect(":memory:", check_same_thread=False)


def _prepared(db: sqlite3.Connection, file: str) -> sqlite3.Connection:
    application, tables = db.execute(
        "SELECT *, (SELECT count(*) FROM sqlite_master) FROM pragma_application_id"
    ).fetchone()
    if not tables:
        db.executescript(_TABLES)
    elif application != _APPLICATION_ID:
        raise SetupError(
            f"{file} is a database, but not a clearcrew memory. Name another with Memory(path=)."
        )
    return db
