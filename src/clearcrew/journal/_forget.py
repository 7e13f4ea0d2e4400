"""Removing a person's data: their runs, the runs that copied from those, and what crews remembered of them.

Memories go first and the runs last, in one transaction, so after a crash the same call finds what is left.
"""

from __future__ import annotations

import json
import os
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from clearcrew._text import digest, format_list
from clearcrew.errors import JournalError, SetupError
from clearcrew.journal._connect import HasStore, open_store, resolve_location
from clearcrew.journal._labels import SESSION_KEY, label_keys, label_keys_of, read_labels
from clearcrew.journal._memories import forget_memories
from clearcrew.journal._prune import (
    delete_runs,
    delete_unused_states,
    had_effect,
    is_running,
    latest_savers,
    lock_unchanged,
)
from clearcrew.journal._reader import RunReader
from clearcrew.journal._recalls import RecalledPassage, blank_recalls, find_recalls, has_remembered
from clearcrew.journal._rows import RunRow
from clearcrew.journal._store import Store
from clearcrew.journal._tombstones import Tombstone, read_tombstones, save_tombstone

_JUDGE = "-judge-"  # follows a trial's id in the id of the run that scores it
_WITH_LINKS = "SELECT DISTINCT run FROM _spans WHERE kind = 'crew' AND output IS NULL"
_TRIES = 3


class Subject(NamedTuple):
    """Whose data is to go."""

    run_ids: Collection[str] = ()
    session: str | None = None
    labels: Sequence[Collection[str]] = ()  # a run must have one label key of each group

    def matches(self, keys: Collection[str]) -> bool:
        return bool(self.labels) and all(not set(group).isdisjoint(keys) for group in self.labels)


@dataclass
class Forgotten:
    run_ids: list[str] = field(default_factory=list)
    memories: int = 0
    blanked: list[str] = field(default_factory=list)  # the runs that stay, and had recalled a memory
    related: list[str] = field(default_factory=list)  # other people's runs that may hold some of the data

    def notes(self) -> Iterator[str]:
        if self.blanked:
            yield (
                f"These runs stay, with the memories that they recalled blanked: {format_list(self.blanked)}. "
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
        return Subject([run_id])
    labels = read_labels(session, metadata)
    if not any(labels):
        raise SetupError('Empty metadata names nobody. Give at least one value, such as {"user": "u17"}.')
    return Subject((), labels.session, [[key] for key in label_keys(*labels)])


def forget(
    journal: HasStore, subject: Subject, more_files: Sequence[str | os.PathLike[str]], *, dry_run: bool
) -> Forgotten:
    """`more_files` are memories to search besides those that the journal knows of."""
    store, memory_files = journal._store, _read_files(more_files)
    result = Forgotten()
    for _ in range(_TRIES):
        plans = list(_plan_all(store, subject, memory_files, set()))
        for plan in () if dry_run else plans:
            plan.check_at_rest()
        # The first journal is last, as only it leads to the others.
        if all(plan.carry_out(result, dry_run) for plan in reversed(plans)):
            break
    else:
        raise JournalError(
            "These runs keep being resumed, so they were not forgotten. Stop them, and try again."
        )
    if subject.run_ids and not (result.run_ids or result.memories or plans[0].knows_run):
        raise SetupError(
            f"There is no run {format_list(subject.run_ids)} in {store.location}. "
            "Give the run's whole id: `clearcrew runs` lists them."
        )
    for plan in () if dry_run else plans:
        if plan.store.exists():  # even if nothing was found, as a crash or a prune may have left bytes
            delete_unused_states(plan.store)
            plan.store.erase()
    return result


def _read_files(given: Sequence[str | os.PathLike[str]]) -> list[str]:
    files = [given] if isinstance(given, str | os.PathLike) else given
    paths = [os.path.abspath(os.path.expanduser(file)) for file in files]
    for path in paths:
        if not os.path.isfile(path):
            raise SetupError(f"There is no memory at {path}, so nothing was forgotten.")
    return paths


def _plan_all(
    store: Store, subject: Subject, memory_files: Sequence[str], seen: set[str]
) -> Iterator[_Removal]:
    """This journal's plan, and those of the journals in which its runs started linked runs."""
    seen.add(store.location)
    plan = _Removal(store, subject, memory_files)
    yield plan
    for location, run_ids in plan.elsewhere.items():
        if location not in seen:
            yield from _plan_all(open_store(location), subject._replace(run_ids=run_ids), (), seen)


class _Removal:
    """What is to go from one journal. Making it changes nothing."""

    def __init__(self, store: Store, subject: Subject, memory_files: Sequence[str]) -> None:
        self.store, self._subject = store, subject
        exists = store.exists()
        rows = store.select(RunRow, "ORDER BY run DESC") if exists else []
        pruned = read_tombstones(store, "labels <> '[]' OR memory_files <> '[]'") if exists else []
        self._rows = {row.run_id: row for row in rows}
        self._files = {*memory_files, *(f for row in rows for f in row.attributes.memory_files)}
        self._files.update(file for tombstone in pruned for file in tombstone.memory_files)
        # Runs are known by the digests of their ids, which is all that is left of a pruned one.
        self._gone = {digest(run_id) for run_id in subject.run_ids}
        self._gone.update(tombstone.key for tombstone in pruned if subject.matches(tombstone.labels))
        self._pruned = [tombstone for tombstone in pruned if tombstone.key in self._gone]
        self.knows_run = exists and any(read_tombstones(store, "key = ?", key) for key in self._gone)
        self._gone.update(digest(row.run_id) for row in rows if subject.matches(label_keys_of(row)))
        self._related: set[str] = set()
        self.elsewhere: defaultdict[str, set[str]] = defaultdict(set)  # linked runs, by their journal
        self._read_relations(rows)
        while more := {digest(row.run_id) for row in self._followers()} - self._gone:
            self._gone |= more
        self.doomed = [row for row in rows if self._is_gone(row.run_id)]
        self._outdated = self._outdated_savers()
        self._echoes: set[str] = set()  # runs that stay, but whose memories repeat a forgotten one
        self._recalls = self._find_recalls()

    def _is_gone(self, run_id: str) -> bool:
        return digest(run_id) in self._gone

    def _read_relations(self, rows: list[RunRow]) -> None:
        starters = {run for (run,) in self.store.query(_WITH_LINKS)} if rows else set()
        self._links = {row.run_id: RunReader(self.store, row).links() for row in rows if row.run in starters}
        self._savers: defaultdict[str, list[RunRow]] = defaultdict(list)
        for row in rows:
            for key in row.attributes.saved_states:
                self._savers[key].append(row)
        states = self.store.query("SELECT key, runs FROM _flow_states") if rows else []
        self._states = {key: json.loads(listed) for key, listed in states}  # the runs that last loaded each
        self._by_key = {row.run: row for row in rows}

    def _followers(self) -> Iterator[RunRow]:
        """The runs that hold a copy of what a run that is to go holds."""
        for row in self._rows.values():
            trial_id = row.run_id.rpartition(_JUDGE)[0] if row.name == "judge" else ""
            if any(run_id and self._is_gone(run_id) for run_id in (row.parent, trial_id)):
                yield row
        for run_id, links in self._links.items():
            yield from self._follow_links(self._rows[run_id], links)
        for key, savers in self._savers.items():
            if any(self._is_gone(row.run_id) for row in savers):
                yield from self._follow_state(key, savers)

    def _follow_links(self, outer: RunRow, links: list[dict[str, Any]]) -> Iterator[RunRow]:
        here = self.store.location
        local = [link["run_id"] for link in links if link.get("journal", here) == here]
        inner = [self._rows[run_id] for run_id in local if run_id in self._rows]
        if self._is_gone(outer.run_id):
            for row in inner:
                yield from self._unless_shared(row, _began_for(outer, row))
            for link in links:
                if link.get("journal", here) != here:
                    self._follow_into(link["journal"], outer, link["run_id"])
        elif gone := [row for row in inner if self._is_gone(row.run_id)]:
            is_only_use = len(gone) == len(inner) and len(local) == len(links)
            is_theirs = is_only_use and all(_is_same_person(row, outer) for row in gone)
            yield from self._unless_shared(outer, is_theirs and not is_running(self.store, outer))

    def _follow_into(self, location: str, outer: RunRow, run_id: str) -> None:
        other = open_store(resolve_location(location))
        rows = other.select(RunRow, "WHERE run_id = ?", run_id) if other.exists() else []
        if all(_began_for(outer, row) for row in rows):  # a pruned one may have left memories
            self.elsewhere[other.location].add(run_id)
        else:
            self._related.add(run_id)

    def _follow_state(self, key: str, savers: list[RunRow]) -> Iterator[RunRow]:
        """A run that loads a saved state copies all of it."""
        gone = [row for row in savers if self._is_gone(row.run_id)]
        first = min(row.attributes.saved_states[key][0] for row in gone)
        later = [row for row in savers if row.attributes.saved_states[key][0] > first]
        listed = filter(None, map(self._by_key.get, self._states.get(key, ())))
        later += [row for row in listed if key not in row.attributes.saved_states]
        is_theirs = self._is_personal(key)
        for row in later:
            yield from self._unless_shared(row, is_theirs)

    def _is_personal(self, key: str) -> bool:
        """Whether no other person's run has saved this state."""
        gone = [row for row in self._savers[key] if self._is_gone(row.run_id)]
        staying = [row for row in self._savers[key] if not self._is_gone(row.run_id)]
        return all(any(_is_same_person(each, row) for each in gone) for row in staying)

    def _unless_shared(self, row: RunRow, is_theirs: bool) -> Iterator[RunRow]:
        if is_theirs:
            yield row
        else:
            self._related.add(row.run_id)

    def _outdated_savers(self) -> dict[str, list[RunRow]]:
        """For each state that goes, the runs with its older versions. None of those may pass for the latest."""
        return {
            key: [row for row in self._savers[key] if not self._is_gone(row.run_id)]
            for key, latest in latest_savers(self._rows.values()).items()
            if self._is_gone(latest.run_id) and self._is_personal(key)
        }

    def _find_recalls(self) -> list[tuple[RunRow, set[RecalledPassage]]]:
        """The runs that stay, and what each has recalled of the memories that go."""
        if not (self._gone and self.store.exists()):
            return []
        while True:
            found = find_recalls(self.store, self._loses_memories)
            rows = [row for run in sorted(found) for row in self.store.select(RunRow, "WHERE run = ?", run)]
            recalls = [(row, found[row.run]) for row in rows if not self._is_gone(row.run_id)]
            echoes = {row.run_id for row, passages in recalls if has_remembered(self.store, row, passages)}
            if echoes <= self._echoes:
                return recalls
            self._echoes |= echoes

    def _loses_memories(self, run_id: str) -> bool:
        return self._is_gone(run_id) or run_id in self._echoes

    def check_at_rest(self) -> None:
        self._refuse_if_running(self._changed(), "Nothing was forgotten")

    def _changed(self) -> list[RunRow]:
        return [*self.doomed, *(row for rows in self._outdated.values() for row in rows)]

    def _refuse_if_running(self, rows: Iterable[RunRow], outcome: str) -> None:
        """A running run has the data in its process, and would write it again."""
        if running := {row.run_id for row in rows if is_running(self.store, row)}:
            raise SetupError(
                f"{outcome}, as a run that holds the data is running: {format_list(sorted(running))}. "
                "Wait for it, or stop it, and forget again."
            )

    def carry_out(self, result: Forgotten, dry_run: bool) -> bool:
        """Add what was done to `result`. False if a run has changed since the plan was made."""
        store, files, echoes = self.store, sorted(self._files), set(self._echoes)
        result.memories += forget_memories(
            store.location, self._loses_memories, files, self._subject.session, dry_run=dry_run
        )
        if not dry_run and store.exists():
            self._recalls = self._find_recalls()  # again, now that no run can recall any more
            recallers = [row for row, _ in self._recalls]
            self._refuse_if_running(recallers, "Only the memories were forgotten")
            with store.transaction(durable=True):
                rows = [*self._changed(), *recallers]
                if self._echoes != echoes or len(lock_unchanged(store, rows)) < len(rows):
                    return False
                self._delete()
        result.run_ids[:0] = [row.run_id for row in self.doomed]
        result.blanked += [row.run_id for row, _ in self._recalls]
        result.related += sorted(run_id for run_id in self._related if not self._is_gone(run_id))
        return True

    def _delete(self) -> None:
        store = self.store
        buried = [Tombstone(digest(row.run_id), had_effect(store, row)) for row in self.doomed]
        for tombstone in [*(Tombstone(each.key, each.had_effect) for each in self._pruned), *buried]:
            save_tombstone(store, tombstone)
        delete_runs(store, self.doomed)
        for row, passages in self._recalls:
            blank_recalls(store, row.run, passages)
        for key, rows in self._outdated.items():
            for row in rows:
                del row.attributes.saved_states[key]
                store.query(
                    "UPDATE _runs SET attributes = ? WHERE run = ?", [row.attributes.to_json(), row.run]
                )


def _began_for(outer: RunRow, linked: RunRow) -> bool:
    """A linked run that began before the outer run was only read by it."""
    return linked.started >= outer.started and _is_same_person(outer, linked)


def _is_same_person(known: RunRow, other: RunRow) -> bool:
    """Whether `other` has no labels that make it somebody else's."""
    ours, theirs = set(label_keys_of(known)), set(label_keys_of(other))
    if sessions := _sessions(theirs):
        return sessions == _sessions(ours)
    return theirs <= ours or (bool(ours) and ours <= theirs)


def _sessions(keys: Iterable[str]) -> set[str]:
    return {key for key in keys if key.startswith(SESSION_KEY)}
