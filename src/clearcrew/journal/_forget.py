"""Removing a person's data: their runs, the runs that copied from those, and what crews remembered of them.

Memories go first and the runs last, in one transaction, so after a crash the same call finds what is left. For
that reason too, the first journal is changed last: only it leads to the others.
"""

from __future__ import annotations

import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from clearcrew._text import format_list
from clearcrew.errors import JournalError, SetupError
from clearcrew.journal._connect import HasStore, open_store, resolve_location
from clearcrew.journal._history import blank_turns, later_turns
from clearcrew.journal._labels import label_keys, read_labels
from clearcrew.journal._memories import forget_memories
from clearcrew.journal._personal import PersonalRuns, Starts, Subject
from clearcrew.journal._prune import delete_runs, delete_unused_states, had_effect, is_running, lock_unchanged
from clearcrew.journal._recalls import RecalledPassage, Recalls, blank_recalls, find_recalls
from clearcrew.journal._rows import RunRow
from clearcrew.journal._store import Store
from clearcrew.journal._tombstones import add_tombstone, drop_leads, has_tombstone

_TRIES = 3


@dataclass
class Forgotten:
    run_ids: list[str] = field(default_factory=list)
    memories: int = 0
    blanked: list[str] = field(default_factory=list)  # the runs that stay, and had recalled a memory
    related: list[str] = field(default_factory=list)  # other people's runs that may hold some of the data

    def notes(self) -> Iterator[str]:
        if self.blanked:
            yield (
                f"These runs stay, with the memories or turns that they recalled blanked: {format_list(self.blanked)}. "
                "What their models wrote in other words is still there."
            )
        if self.related:
            yield (
                f"These runs stay, as they are not this person's alone: {format_list(self.related)}. They share a "
                "step or a saved state with a forgotten run. To remove one too, forget it by its id."
            )


def read_subject(run_id: object, session: object, metadata: Mapping[str, Any] | None) -> Subject:
    if sum(given is not None for given in (run_id, session, metadata)) != 1:
        raise SetupError("Say whose data to forget, with exactly one of run_id, session and metadata.")
    if run_id is not None:
        if not (isinstance(run_id, str) and run_id):
            raise SetupError(f"run_id is a run's whole id, not {run_id!r}.")
        return Subject(run_id)
    labels = read_labels(session, metadata)
    if not any(labels):
        raise SetupError('Empty metadata names nobody. Give at least one value, such as {"user": "u17"}.')
    return Subject(None, labels.session, [[key] for key in label_keys(*labels)])


def forget(
    journal: HasStore, subject: Subject, more_files: Sequence[str | os.PathLike[str]], *, dry_run: bool
) -> Forgotten:
    """`more_files` are memories to search besides those that the journal knows of."""
    store, memory_files = journal._store, _read_files(more_files)
    result = Forgotten()
    for _ in range(_TRIES):
        plans = list(_plan_all(store, subject, [], memory_files, set()))
        for plan in () if dry_run else plans:
            plan.check_at_rest()
        if all(plan.carry_out(result, dry_run) for plan in reversed(plans)):
            break
    else:
        raise JournalError(
            "These runs keep being resumed, so they were not forgotten. Stop them, and try again."
        )
    return result


def _read_files(given: Sequence[str | os.PathLike[str]]) -> list[str]:
    files = [given] if isinstance(given, str | os.PathLike) else given
    paths = [os.path.abspath(os.path.expanduser(file)) for file in files]
    for path in paths:
        if not os.path.isfile(path):
            raise SetupError(f"There is no memory at {path}, so nothing was forgotten.")
    return paths


def _plan_all(
    store: Store, subject: Subject, starts: Starts, memory_files: Sequence[str], seen: set[str]
) -> Iterator[_Removal]:
    """This journal's plan, and those of the journals in which its runs started linked runs."""
    seen.add(store.location)
    runs = PersonalRuns(store, subject, starts)
    yield _Removal(store, runs, subject, memory_files)
    for name, links in runs.elsewhere.items():
        if (location := resolve_location(name)) not in seen:  # the same id is another run there
            yield from _plan_all(open_store(location), subject._replace(run_id=None), links, (), seen)


class _Removal:
    """What is to go from one journal. Making it changes nothing."""

    def __init__(
        self, store: Store, runs: PersonalRuns, subject: Subject, memory_files: Sequence[str]
    ) -> None:
        self._store, self._runs, self._subject = store, runs, subject
        self._files = sorted({*memory_files, *runs.memory_files})
        self._changed = [*runs.rows, *(row for rows in runs.outdated.values() for row in rows)]

    def check_at_rest(self) -> None:
        self._refuse_if_running(self._changed, "Nothing was forgotten")

    def _refuse_if_running(self, rows: Iterable[RunRow], outcome: str) -> None:
        """A running run has the data in its process, and would write it again."""
        if running := {row.run_id for row in rows if is_running(self._store, row)}:
            raise SetupError(
                f"{outcome}, as a run that holds the data is running: {format_list(sorted(running))}. "
                "Wait for it, or stop it, and forget again."
            )

    def carry_out(self, result: Forgotten, dry_run: bool) -> bool:
        """Add what was done to `result`. False if a run has changed since the plan was made."""
        store, runs = self._store, self._runs
        recalls = find_recalls(store, runs.keys, runs.rows)
        sources, (run_id, session, _) = recalls.sources, self._subject
        # Memories name their run by its id. If that is now somebody else's too, a session tells them apart.
        writers = sources - runs.reused if session else sources
        result.memories += forget_memories(store.location, writers, self._files, session, dry_run=dry_run)
        is_known = runs.rows or result.memories or (run_id and has_tombstone(store, run_id))
        if run_id and not is_known:
            raise SetupError(
                f"There is no run {run_id!r} in {store.location}. "
                "Give the run's whole id: `clearcrew runs` lists them."
            )
        if not dry_run and store.exists():
            recalls = find_recalls(store, runs.keys, runs.rows)  # again, now that no run can recall any more
            self._add_later_turns(recalls)
            self._refuse_if_running(recalls.rows.values(), "Only the memories were forgotten")
            with store.transaction(durable=True):
                rows = [*self._changed, *recalls.rows.values()]
                if recalls.sources != sources or len(lock_unchanged(store, rows)) < len(rows):
                    return False
                self._delete(recalls)
            delete_unused_states(store)
            store.erase()  # even if nothing was found, as a crash or a prune may have left bytes
        result.run_ids[:0] = [row.run_id for row in runs.rows]
        result.blanked += [row.run_id for _, row in sorted(recalls.rows.items())]
        result.related += sorted(runs.shared)
        return True

    def _add_later_turns(self, recalls: Recalls) -> None:
        """A later turn has recalled a forgotten one, and may have written a summary of it."""
        for row, summaries in later_turns(self._store, self._runs.rows):
            recalls.rows[row.run] = row
            recalls.passages[row.run] |= {RecalledPassage(text, text) for text in summaries if text}

    def _delete(self, recalls: Recalls) -> None:
        store, runs = self._store, self._runs
        for leads in runs.pruned:
            drop_leads(store, leads)
        for row in runs.rows:
            add_tombstone(store, row.run_id, had_effect(store, row))
        blank_turns(store, runs.rows)
        delete_runs(store, runs.rows)
        edited = dict(recalls.rows)
        for run, row in edited.items():
            blank_recalls(store, run, recalls.passages[run])
            row.attributes.blankings += 1
        for state, rows in runs.outdated.items():
            for row in rows:
                del edited.setdefault(row.run, row).attributes.saved_states[state]
        for run, row in edited.items():
            store.query("UPDATE _runs SET attributes = ? WHERE run = ?", [row.attributes.to_json(), run])
