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
from clearcrew.journal import MemoryFilter, Redactor
from clearcrew.knowledge._memory_store import MemoryStore, Remembered, open_store
from clearcrew.knowledge._passages import (
    check_options,
    embed_query,
    embed_texts,
    split_passages,
    uses_embeddings,
)

_PLACEHOLDER = re.compile(r"\{([^\W\d][\w-]*)\}")
_MAX_CHARACTERS = 1_000_000


class Memory:
    """Outputs of earlier runs, and notes of your own. Pass it as the `memory` of an agent or a crew.

    Args:
        path: A SQLite file to keep it in. By default it goes with the journal: beside the journal's file, or
            in its PostgreSQL database.
        scope: Whose memory it is. It may hold one placeholder, such as "{user_id}", which an input fills.
        results: The most passages of one search, from 1 to 50.
        embeddings: Whether to search by meaning as well as by keywords. By default, where possible.
        journal: The journal that it goes with outside a run. In a run, that is the run's journal.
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
        check_options(results, embeddings)
        if not isinstance(path, str | os.PathLike | None):
            raise SetupError(f"A memory's path is the name of a file, not a {type(path).__name__}.")
        if isinstance(path, str) and "://" in path:
            raise SetupError("A memory's path is the name of a file, not a URL. Give a database as journal=.")
        if scope is not None and not (isinstance(scope, str) and scope.strip()):
            raise SetupError(f'A memory\'s scope is text, such as "{{user_id}}", not {scope!r}.')
        names = _PLACEHOLDER.findall(scope or "")
        if len(names) > 1:
            raise SetupError(
                f"The scope {scope!r} has several placeholders, so two users could fill it alike. Use one input."
            )
        self.path, self.scope, self.journal = path, scope, journal
        self.results, self.embeddings = results, embeddings
        self._input: str | None = names[0] if names else None  # the input that fills the scope

    def add(self, text: str, *, scope: str | None = None, crew: str | None = None) -> None:
        """Store a note.

        Args:
            text: The note.
            scope: Whose note it is. Needed if the memory's own scope has a placeholder.
            crew: The name of the only crew that may recall it. By default, every crew may.
        """
        if not isinstance(text, str) or not text.strip() or len(text) > _MAX_CHARACTERS:
            raise SetupError(f"A memory is text of 1 to {_MAX_CHARACTERS:,} characters.")
        journal = resolve_journal(self.journal)
        note = Remembered(text, crew or "", self._single_scope(scope))
        self._store(journal.location, uuid.uuid4().hex, note, journal.redact)

    def search(
        self, query: str, *, scope: str | None = None, crew: str | None = None
    ) -> builtins.list[Remembered]:
        """The passages of one scope's memories that best match, best first.

        Args:
            query: The text to match.
            scope: Whose memories to search. Needed if the memory's own scope has a placeholder.
            crew: Search only what this crew can recall.
        """
        return self._search(resolve_journal(self.journal).location, query, self._single_scope(scope), crew)

    def list(self, *, scope: str | None = None, crew: str | None = None) -> builtins.list[Remembered]:
        """The memories, newest first.

        Args:
            scope: Only this scope. By default the memory's own, or every scope if it has no fixed one.
            crew: Only the memories of the crew with this name.
        """
        return self._open(resolve_journal(self.journal).location).newest(self._filter(scope, crew))

    def reset(self, *, scope: str | None = None, crew: str | None = None) -> int:
        """Remove the memories that `list` gives for the same arguments, and return their number."""
        return self._delete(resolve_journal(self.journal).location, scope, crew)

    def _scope_from(self, inputs: Mapping[str, Any]) -> str:
        """The scope, with its placeholder filled."""
        name = self._input
        if not self.scope or not name:
            return self.scope or ""
        if name not in inputs:
            raise SetupError(f"The memory's scope needs the input {name!r}.{suggest(name, inputs)}")
        value = inputs[name]
        if not (type(value) in (str, int) and str(value).strip()):
            raise SetupError(f"The input {name!r} says whose memory to use, so it cannot be {value!r:.80}.")
        return self.scope.replace(f"{{{name}}}", str(value))

    def _single_scope(self, scope: str | None) -> str:
        if scope is not None:
            return str(scope)
        if self._input:
            raise SetupError(f"This memory is scoped by {self.scope!r}. Say whose you mean with scope=.")
        return self.scope or ""

    def _filter(self, scope: str | None, crew: str | None) -> MemoryFilter:
        if scope is None and not self._input:
            scope = self.scope
        scope_key = None if scope is None else _key(str(scope))
        crew_keys = None if crew is None else [_key(str(crew))]
        return MemoryFilter(scope_key, crew_keys)

    def _open(self, journal: str) -> MemoryStore:
        return open_store(self.path, journal)

    def _check(self, journal: str) -> None:
        self._open(journal).check()

    def _store(self, journal: str, key: str, real: Remembered, redact: Callable[[str], str] | None) -> None:
        """A second call with the same key does nothing."""
        note = _redact(real, redact)._replace(created_at=datetime.now(UTC).isoformat(timespec="seconds"))
        texts = list(split_passages(note.text[:_MAX_CHARACTERS]))
        vectors = embed_texts(texts) if uses_embeddings(self.embeddings) else []
        self._open(journal).add([_key(real.crew), _key(real.scope), key], note, texts, vectors)

    def _search(
        self, journal: str, query: str, scope: str, crew: str | None, not_from: Sequence[str] = ()
    ) -> builtins.list[Remembered]:
        vector = embed_query(query, self.embeddings)
        which = MemoryFilter(_key(scope), None if crew is None else [_key(crew), _key("")], not_from)
        return self._open(journal).search(which, query, vector, self.results)

    def _delete(self, journal: str, scope: str | None, crew: str | None) -> int:
        return self._open(journal).delete(self._filter(scope, crew))


def _key(name: str) -> str:
    """Rows are matched by digests of the real names, since redaction could give two users the same one."""
    return sha256(name.encode(errors="surrogatepass")).hexdigest()


def _redact(note: Remembered, redact: Callable[[str], str] | None) -> Remembered:
    redactor = Redactor(redact)
    clean = Remembered(*map(redactor.text, note))._replace(run_id=note.run_id)
    if redactor.failure:
        raise redactor.failure
    return clean
