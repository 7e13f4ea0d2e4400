"""What crews remember between runs, in a file or in the journal's PostgreSQL database."""

from __future__ import annotations

import builtins
import os
import re
import uuid
from collections.abc import Callable, Mapping, Sequence
from datetime import UTC, datetime
from hashlib import sha256
from typing import Any

from clearcrew._runtime.config import JournalLike, resolve_journal
from clearcrew._text import suggest
from clearcrew.errors import SetupError
from clearcrew.journal import MEMORY, MemoryFilter, Redactor, is_shared
from clearcrew.knowledge import _index
from clearcrew.knowledge._memory_postgres import PostgresMemories
from clearcrew.knowledge._memory_sqlite import BESIDE, SqliteMemories
from clearcrew.knowledge._memory_store import MemoryStore, Remembered
from clearcrew.knowledge._passages import cut

_PLACEHOLDER = re.compile(r"\{([^\W\d][\w-]*)\}")
_MOST_CHARACTERS = 1_000_000


class Memory:
    """Outputs of earlier runs, and notes of your own. `scope` may hold a placeholder, such as "{user_id}".

    It is kept at `path`, else with the journal: the run's in a run, and `journal` outside one. That means
    beside a journal's file, or in its PostgreSQL database.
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
        if isinstance(path, str) and "://" in path:
            raise SetupError("A memory's path is the name of a file, not a URL. Give a database as journal=.")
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
        """Keep a note. With no `crew`, every crew that uses this memory and scope can recall it."""
        if not isinstance(text, str) or not text.strip() or len(text) > _MOST_CHARACTERS:
            raise SetupError(f"A memory is text of 1 to {_MOST_CHARACTERS:,} characters.")
        journal = resolve_journal(self.journal)
        note = Remembered(text, crew or "", self._one(scope))
        self._store(journal.location, uuid.uuid4().hex, note, journal.redact)

    def search(
        self, query: str, *, scope: str | None = None, crew: str | None = None
    ) -> builtins.list[Remembered]:
        """The best passages of one scope's memories."""
        return self._search(resolve_journal(self.journal).location, query, self._one(scope), crew)

    def list(self, *, scope: str | None = None, crew: str | None = None) -> builtins.list[Remembered]:
        """Newest first. With no `scope`, and no fixed one of its own, it lists every scope."""
        return self._open(resolve_journal(self.journal).location).newest(self._chosen(scope, crew))

    def reset(self, *, scope: str | None = None, crew: str | None = None) -> int:
        """Remove what `list` would give, and say how many memories that was."""
        return self._delete(resolve_journal(self.journal).location, scope, crew)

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

    def _chosen(self, scope: str | None, crew: str | None) -> MemoryFilter:
        scope = self.scope if scope is None and not self._input else scope
        return MemoryFilter(
            None if scope is None else _key(str(scope)), None if crew is None else [_key(str(crew))]
        )

    def _open(self, journal: str) -> MemoryStore:
        if self.path == MEMORY or (self.path is None and journal == MEMORY):
            return SqliteMemories(MEMORY)
        if self.path is not None:
            return SqliteMemories(os.path.abspath(os.path.expanduser(self.path)))
        return PostgresMemories(journal) if is_shared(journal) else SqliteMemories(journal + BESIDE)

    def _check(self, journal: str) -> None:
        self._open(journal).check()

    def _store(self, journal: str, key: str, real: Remembered, redact: Callable[[str], str] | None) -> None:
        """A second call with the same key does nothing."""
        note = _redacted(real, redact)._replace(created_at=datetime.now(UTC).isoformat(timespec="seconds"))
        texts = list(cut(note.text[:_MOST_CHARACTERS]))
        vectors = _index.vectors_of(texts) if _index.uses_embeddings(self.embeddings) else []
        self._open(journal).keep([_key(real.crew), _key(real.scope), key], note, texts, vectors)

    def _search(
        self, journal: str, query: str, scope: str, crew: str | None, not_from: Sequence[str] = ()
    ) -> builtins.list[Remembered]:
        vector = _index.query_vector(query, self.embeddings)
        which = MemoryFilter(_key(scope), None if crew is None else [_key(crew), _key("")], not_from)
        return self._open(journal).search(which, query, vector, self.results)

    def _delete(self, journal: str, scope: str | None, crew: str | None) -> int:
        return self._open(journal).forget(self._chosen(scope, crew))


def _key(name: str) -> str:
    """Rows are matched by digests of the real names, since redaction could give two users the same one."""
    return sha256(name.encode(errors="surrogatepass")).hexdigest()


def _redacted(note: Remembered, redact: Callable[[str], str] | None) -> Remembered:
    if not redact:
        return note
    redactor = Redactor(redact)
    clean = Remembered(*map(redactor.text, note))._replace(run_id=note.run_id)
    if redactor.failure:
        raise redactor.failure
    return clean
