"""What crews remember between runs, in a file or in the journal's PostgreSQL database."""

from __future__ import annotations

import builtins
import os
import re
import uuid
from collections.abc import Callable, Mapping, Sequence
from datetime import UTC, datetime
from typing import Any, Never

from clearcrew._json import dumps, parse_if_json
from clearcrew._keywords import refuse_unknown
from clearcrew._runtime.activity import journal_of
from clearcrew._runtime.config import JournalLike, resolve_journal
from clearcrew._runtime.embedding import Vectorizer, with_embedder
from clearcrew._runtime.isolation import implied_session
from clearcrew._runtime.links import outer_scope
from clearcrew._runtime.run import Run
from clearcrew._runtime.scope import Scope
from clearcrew._runtime.stand_ins import label_stand_ins
from clearcrew._runtime.trial import allows
from clearcrew._text import suggest
from clearcrew.errors import SetupError
from clearcrew.journal import (
    Journal,
    MemoryFilter,
    Redactor,
    SearchFilter,
    memory_file,
    memory_key,
    read_labels,
)
from clearcrew.knowledge._memory_store import MemoryStore, Remembered, open_store, rank_memories
from clearcrew.knowledge._passages import check_query, check_results, split_passages
from clearcrew.knowledge._vectors import (
    check_embedder_options,
    choose_embedder,
    inherited_embedder,
    pack_vectors,
)
from clearcrew.models._embed import EmbedderLike, as_embedder

_PLACEHOLDER = re.compile(r"\{([^\W\d][\w-]*)\}")
_BRACES = re.compile(r"""\{(?!["'{])[^{}]*\}?""")  # not those of JSON
_MAX_CHARACTERS = 1_000_000


class Memory:
    """Outputs of earlier runs, and notes of your own. Pass it as the `memory` of an agent or a crew.

    Args:
        path: A SQLite file to keep it in. By default it goes with the journal: beside the journal's file, or
            in its PostgreSQL database.
        scope: Whose memory it is. It may hold one placeholder, such as "{user_id}", which an input fills.
        shared: Whether every session, and every crew whose memory is shared too, may recall its outputs.
        results: The most passages of one search, from 1 to 50.
        embeddings: Whether to search by meaning as well as by keywords. By default, where possible.
        embedder: What gives texts their vectors: "local", "provider/model", an `LLM` or a function.
        journal: The journal that it goes with. A crew's memory goes with the run's journal, whatever this is.
    """

    def __init__(
        self,
        path: str | os.PathLike[str] | None = None,
        scope: str | None = None,
        *,
        shared: bool = False,
        results: int = 5,
        embeddings: bool | None = None,
        embedder: EmbedderLike | None = None,
        journal: JournalLike = None,
        **unknown: Never,
    ) -> None:
        refuse_unknown(Memory, unknown)
        check_results(results)
        check_embedder_options(embeddings, embedder)
        if not isinstance(shared, bool):
            raise SetupError(f"shared is True or False, not {shared!r}.")
        if not isinstance(path, str | os.PathLike | None):
            raise SetupError(f"A memory's path is the name of a file, not a {type(path).__name__}.")
        if isinstance(path, str) and "://" in path:
            raise SetupError("A memory's path is the name of a file, not a URL. Give a database as journal=.")
        if scope is not None and not (isinstance(scope, str) and scope.strip()):
            raise SetupError(f'A memory\'s scope is text, such as "{{user_id}}", not {scope!r}.')
        for braces in _BRACES.findall(scope or ""):
            if not _PLACEHOLDER.fullmatch(braces):
                raise SetupError(
                    f"No input can fill {braces} in a memory's scope, so all users would share it. "
                    'Name one input, as in "{user_id}".'
                )
        names = _PLACEHOLDER.findall(scope or "")
        if len(names) > 1:
            raise SetupError(
                f"The scope {scope!r} has several placeholders, so two users could fill it alike. Use one input."
            )
        self.path, self.scope, self.journal = path, scope, journal
        self.shared, self.results, self.embeddings = shared, results, embeddings
        self.embedder = embedder
        self._input: str | None = names[0] if names else None  # the input that fills the scope

    def add(
        self, text: str, *, scope: str | None = None, crew: str | None = None, session: str | None = None
    ) -> None:
        """Store a note.

        Args:
            text: The note.
            scope: Whose note it is. Outside its crew's run, needed if the memory's own scope has a placeholder.
            crew: The name of the only crew that may recall it. By default, every crew may.
            session: The only session that may recall it. By default, the current run's. Outside a run, or if
                the memory is shared, every session may.
        """
        if not isinstance(text, str) or not text.strip() or len(text) > _MAX_CHARACTERS:
            raise SetupError(f"A memory is text of 1 to {_MAX_CHARACTERS:,} characters.")
        journal, caller = self._journal(), _calling_scope()
        note = Remembered(text, crew or "", self._single_scope(scope), session=_read_session(session))
        redact, audience = journal.redact, note.session
        if caller:  # it may hold what this run's caller said
            if not (_may_write(caller) or self._has_recorded_notes(caller)):
                return
            run = caller.run
            self._note_file(run)
            redact = journal_of[run].redact or redact
            audience = audience or ("" if self.shared else self._session_of(caller, note.scope))
            shown = note.session or (run.writer.row.session if audience else None)
            note = note._replace(run_id=run.id, session=shown or "")
        key = f"note:{uuid.uuid4().hex}"
        self._store(journal.location, key, note, redact, session=audience, inherited=inherited_embedder(self))

    def search(
        self, query: str, *, scope: str | None = None, crew: str | None = None, session: str | None = None
    ) -> builtins.list[Remembered]:
        """The passages of one scope's memories that best match, best first.

        Args:
            query: The text to match.
            scope: Whose memories to search. Outside its crew's run, needed if the memory's own scope has a placeholder.
            crew: Search only what this crew can recall.
            session: Search what this session can recall. By default, what the current run can, or else a run
                with no session.
        """
        caller, whose, session = _calling_scope(), self._single_scope(scope), _read_session(session)
        if caller and not session:
            session = self._session_of(caller, whose)
        owners = None if crew is None else [crew]
        journal = self._journal().location
        return self._search(journal, query, whose, crew, (), session, owners, inherited_embedder(self))

    def list(
        self, *, scope: str | None = None, crew: str | None = None, session: str | None = None
    ) -> builtins.list[Remembered]:
        """The memories, newest first. Inside a run, by default only those of its scope and session.

        Args:
            scope: Only this scope. By default the memory's own, or every scope if it has no fixed one.
            crew: Only the memories of the crew with this name.
            session: Only the memories of this session.
        """
        return self._open(self._journal().location).newest(self._callers_filter(scope, crew, session))

    def reset(self, *, scope: str | None = None, crew: str | None = None, session: str | None = None) -> int:
        """Remove the memories that `list` gives for the same arguments, and return their number."""
        if (caller := _calling_scope()) and not _may_write(caller):
            return 0
        return self._open(self._journal().location).delete(self._callers_filter(scope, crew, session))

    def _has_recorded_notes(self, caller: Scope) -> bool:
        """With a hosted embedder a note is a step, which a replay comes back to and does not perform."""
        given = inherited_embedder(self) if self.embedder is None else self.embedder
        is_hosted = self.embeddings is not False and as_embedder(given).is_hosted
        return is_hosted and allows(caller.run.overrides.trial, "memory")

    def _journal(self) -> Journal:
        caller = None if self.journal else _calling_scope()
        return journal_of[caller.run] if caller else resolve_journal(self.journal)

    def _session_of(self, caller: Scope, scope: str) -> str:
        row, crew = caller.run.writer.row, caller.run.config.definitions.get("crew")
        is_served = row.queue and crew and any(each.memory is self for each in [crew, *crew._all_agents])
        # A served crew's own scope is everyone's.
        names_caller = scope and not (is_served and scope == self.scope)
        return row.session or ("" if names_caller or self.shared else implied_session(caller))

    def _note_file(self, run: Run) -> None:
        """`Journal.forget` finds a memory's own file through the runs that used it."""
        writer = run.writer
        attributes, file = writer.row.attributes, self.path and memory_file(self.path, writer.location)
        if isinstance(file, str) and file not in attributes.memory_files:
            attributes.memory_files = [*attributes.memory_files, file]
            writer.stage(writer.row)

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
        caller = _calling_scope()
        filled = caller.memory_scopes if caller else {}
        template = self.scope or ("" if self.shared else next(iter(filled), ""))
        whose = filled.get(template) if _PLACEHOLDER.search(template) else template
        if whose is None:
            raise SetupError(f"This memory is scoped by {template!r}. Say whose you mean with scope=.")
        return whose

    def _callers_filter(self, scope: str | None, crew: str | None, session: str | None) -> MemoryFilter:
        """Inside a run, what is left out is that run's own, as the result may reach its model."""
        which, caller = self._filter(scope, crew, session), _calling_scope()
        if not caller or scope is not None or session is not None:
            return which
        whose = self._single_scope(None) if caller.memory_scopes or not self._input else ""
        if whose:
            which = which._replace(scope_key=memory_key(whose))
        session = "" if self.shared else self._session_of(caller, whose)
        return which._replace(session_key=memory_key(session)) if session else which

    def _filter(self, scope: str | None, crew: str | None, session: str | None) -> MemoryFilter:
        if scope is None and not self._input:
            scope = self.scope
        return MemoryFilter(
            scope_key=None if scope is None else memory_key(str(scope)),
            crew_keys=None if crew is None else [memory_key(str(crew))],
            crew=crew,
            session_key=None if session is None else memory_key(_read_session(session)),
        )

    def _open(self, journal: str) -> MemoryStore:
        return open_store(self.path, journal)

    def _check(self, journal: str) -> None:
        self._open(journal).check()

    def _store(
        self,
        journal: str,
        key: str,
        real: Remembered,
        redact: Callable[[str], str] | None,
        owner: str = "",
        session: str = "",
        inherited: EmbedderLike | None = None,
    ) -> None:
        """A second call with the same key does nothing. It is stored under `owner`, or else its crew's name."""
        note = _redact(real, redact)._replace(created_at=datetime.now(UTC).isoformat(timespec="seconds"))
        texts = list(split_passages(note.text[:_MAX_CHARACTERS]))
        session_key, is_shared = session and memory_key(session), self.shared and bool(real.task)
        keys = memory_key(owner or real.crew), memory_key(real.scope), session_key, key, int(is_shared)

        def add(vectorizer: Vectorizer) -> None:
            vectors = [
                pack_vectors({vectorizer.space.name: own}) for own in vectorizer.embed(texts, "passage")
            ]
            self._open(journal).add(keys, note, texts, vectors)

        if embedder := choose_embedder(self.embeddings, self.embedder, inherited):
            with_embedder(embedder, "remember", note.text, add, self.journal)
        else:
            self._open(journal).add(keys, note, texts, [])

    def _search(
        self,
        journal: str,
        query: str,
        scope: str,
        crew: str | None,
        not_from: Sequence[str] = (),
        session: str = "",
        owners: Sequence[str] | None = None,
        inherited: EmbedderLike | None = None,
    ) -> builtins.list[Remembered]:
        """Among the notes for the crew of this name, and the outputs that were stored under `owners`."""
        which = SearchFilter(
            scope_key=memory_key(scope),
            session_key=session and memory_key(session),
            output_crews=None if owners is None else [memory_key(owner) for owner in owners],
            note_crews=None if crew is None else [memory_key(crew), memory_key("")],
            shared=self.shared,
            excluded_runs=not_from,
        )
        check_query(query)
        embedder = choose_embedder(self.embeddings, self.embedder, inherited) if query.strip() else None
        if not embedder:
            return self._open(journal).search(which, query, [], self.results)

        def find(vectorizer: Vectorizer) -> builtins.list[tuple[str, str]]:
            store = self._open(journal)
            by_meaning = rank_memories(store, which, query, vectorizer)
            return _to_record(store.search(which, query, by_meaning, self.results))

        return _from_record(with_embedder(embedder, "memory", query, find, self.journal))


def source_of(memory: Remembered) -> str:
    """The label of a recalled passage, by which `Journal.forget` finds it in other runs."""
    return f"{memory.task or 'a note'} in run {memory.run_id}" if memory.run_id else "a note"


def _to_record(found: Sequence[Remembered]) -> list[tuple[str, str]]:
    """Each memory as two labelled passages, its text and its other fields, so that `forget` blanks both."""
    return [(source_of(memory), text) for memory in found for text in (memory.text, dumps(memory[1:]))]


def _from_record(passages: Sequence[tuple[str, str]]) -> list[Remembered]:
    texts = [text for _, text in passages]
    fields = [read if isinstance(read := parse_if_json(text), list) else [] for text in texts[1::2]]
    return [Remembered(text, *others) for text, others in zip(texts[::2], fields, strict=True)]


def _calling_scope() -> Scope | None:
    scope = outer_scope()
    return scope if scope and scope.run.is_open else None


def _may_write(caller: Scope) -> bool:
    return allows(caller.run.overrides.trial, "memory") and not caller.is_replayed


def _read_session(session: str | None) -> str:
    return read_labels(session).session or ""


def _redact(note: Remembered, redact: Callable[[str], str] | None) -> Remembered:
    redactor = Redactor(redact)
    clean = Remembered(*map(redactor.text, note))._replace(run_id=note.run_id)
    if redactor.failure:
        raise redactor.failure
    return clean._replace(text=label_stand_ins(note.text, clean.text)) if redact else clean
