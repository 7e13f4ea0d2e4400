"""The public face of a journal."""

from __future__ import annotations

import copy
import dataclasses
import os
import sys
from collections.abc import Mapping, Sequence
from datetime import timedelta
from typing import Any

from clearcrew._console import tell
from clearcrew.errors import SetupError
from clearcrew.journal._answers import Response, check_response
from clearcrew.journal._connect import open_store, resolve_location
from clearcrew.journal._folders import DEFAULT_PATH, other_journals
from clearcrew.journal._forget import forget, read_subject
from clearcrew.journal._labels import read_labels
from clearcrew.journal._lookup import JournalReader
from clearcrew.journal._maintenance import save_run
from clearcrew.journal._prune import prune_runs
from clearcrew.journal._redact import Redact
from clearcrew.journal._resolve import resolve_question
from clearcrew.journal._store import Store
from clearcrew.journal._tombstones import check_not_removed
from clearcrew.journal._transcript import read_transcript
from clearcrew.journal._waiting import (
    apply_deadlines,
    cancel_with_linked_runs,
    expire_all,
    list_all_waiting,
    list_waiting,
)


class Journal:
    """The record of runs.

    Args:
        location: A file's path, a PostgreSQL URL, or "memory". The default is CLEARCREW_JOURNAL, or else
            .clearcrew/journal.db in the project's folder.
        redact: A function that takes each text before it is stored, and returns what to store.
    """

    def __init__(
        self, location: str | os.PathLike[str] | None = None, *, redact: Redact | None = None
    ) -> None:
        if redact is not None and not callable(redact):
            raise SetupError(f"redact is a function from text to text, not a {type(redact).__name__}.")
        self.redact = redact
        self.location = resolve_location(location)
        name = os.fspath(location or os.environ.get("CLEARCREW_JOURNAL") or DEFAULT_PATH)
        is_relative = os.path.isabs(self.location) and not os.path.isabs(name) and not name.startswith("~")
        self._relative_name = name if is_relative else None  # it leads elsewhere from another folder
        self._held: Store | None = None

    def __repr__(self) -> str:
        return f"Journal({self.location!r})"

    def sql(self, query: str, parameters: Sequence[Any] | Mapping[str, Any] = ()) -> list[dict[str, Any]]:
        """The rows of a read-only query over the public views."""
        columns, rows = JournalReader(self).query(query, parameters)
        return [dict(zip(columns, row, strict=True)) for row in rows]

    def runs(
        self,
        limit: int = 20,
        status: str | None = None,
        *,
        origin: str | None = "live",
        session: str | None = None,
        metadata: Mapping[str, Any] | None = None,
    ) -> list[dict[str, Any]]:
        """The latest runs, newest first, each with its calls, tokens and dollars.

        An evaluation's runs have the `origin` "eval". None gives the runs of every origin. With `metadata`, a
        run must have all of its values.
        """
        reader = JournalReader(self)
        if not reader.exists():
            return []
        labels, limit = read_labels(session, metadata), sys.maxsize if limit < 0 else limit
        records = reader.runs(status=status, origin=origin, labels=labels, limit=limit)
        return [dataclasses.asdict(record.summary()) for record in records if status in (None, record.status)]

    def history(self, session: str) -> list[dict[str, Any]]:
        """A session's turns, oldest first."""
        return read_transcript(self._store, session)

    def waiting(
        self, run: str | None = None, *, session: str | None = None, metadata: Mapping[str, Any] | None = None
    ) -> list[dict[str, Any]]:
        """What waits for a person: in one run, or else in all live runs, oldest first.

        With `metadata`, a run must have all of its values.
        """
        labels, reader = read_labels(session, metadata), JournalReader(self)
        if run is not None:
            return list_waiting([apply_deadlines(reader.find(run, strict=True))], labels)
        return list_all_waiting(self._store, labels) if reader.exists() else []

    def resolve(
        self, run: str, decision: str, value: Any = None, *, span_id: str | None = None, by: str | None = None
    ) -> None:
        """Answer one question that a run waits for. A submitted run then goes on; resume any other.

        `run` and `span_id` are whole ids. `by` is who decided, for the record.
        """
        check_response(response := Response(decision, value, by))
        resolve_question(apply_deadlines(JournalReader(self).require(run)), response, span_id, self.redact)

    def cancel(self, run_id: str) -> bool:
        """Stop a paused, queued, crashed or served run. It can be resumed later. False if it had ended already.

        A server or worker that has the run stops it within about a second.
        """
        return cancel_with_linked_runs(JournalReader(self).require(run_id))

    def _expire_questions(self) -> None:
        """Settle every question that is past its deadline. It is one query if there is none."""
        if self._store.exists():
            expire_all(self._store)

    def save(self, run: str, path: str | os.PathLike[str]) -> None:
        """Write one run to a file of its own, which `clearcrew.testing.replay` reads."""
        save_run(JournalReader(self).find(run, strict=True), path)

    def prune(
        self,
        *,
        older_than: timedelta | None = None,
        keep: int | None = None,
        paused: bool = False,
        dry_run: bool = False,
    ) -> list[str]:
        """Remove the runs that are older than `older_than` and not among the latest `keep`, and give their ids.

        `keep` counts live runs. A run that is running or queued, or has the latest of a persisted state, is never
        removed. One that waits for a person, or stopped after a side effect, is removed only with `paused`.
        """
        return prune_runs(self._store, older_than, keep, paused=paused, dry_run=dry_run)

    def forget(
        self,
        run_id: str | None = None,
        *,
        session: str | None = None,
        metadata: Mapping[str, Any] | None = None,
        memory_files: Sequence[str | os.PathLike[str]] = (),
        dry_run: bool = False,
    ) -> list[str]:
        """Remove a person's runs and memories, bytes included, and give the ids of the runs.

        Args:
            run_id: One run's whole id.
            session: In its place, every run and memory of this session.
            metadata: In its place, every run whose metadata has all these values.
            memory_files: Files of `Memory(path=)` to search besides those that the journal knows of.
            dry_run: Whether to only give the ids.
        """
        result = forget(self, read_subject(run_id, session, metadata), memory_files, dry_run=dry_run)
        for note in result.notes():
            tell(f"note: {note}")
        return result.run_ids

    @property
    def _store(self) -> Store:
        return self._held or open_store(self.location)

    def _hold(self) -> Journal:
        """A copy for a server. If its file is deleted or replaced, it fails, where this one would open the new file."""
        held = copy.copy(self)
        held._held = self._store
        return held


def check_not_elsewhere(journal: Journal, run_id: str, target: str | None) -> None:
    """Refuse to begin a run that this program began from another working folder, and so in another journal."""
    if not journal._relative_name or JournalReader(journal).get(run_id):
        return
    for location in other_journals(journal._relative_name, journal.location, target):
        other = Journal(location)
        if JournalReader(other).get(run_id):
            raise SetupError(
                f"Run {run_id} is in {location}, which this program uses from another folder. Here it would "
                f"start again. To go on with it, name that journal with CLEARCREW_JOURNAL or journal=. If this "
                f"is other work, give it a new run_id, or name {journal.location} in full."
            )
        check_not_removed(other._store, run_id)
