"""Which of a journal's runs hold a person's data: those that are named, and those that copied from them."""

from __future__ import annotations

import json
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from typing import NamedTuple

from clearcrew._text import digest
from clearcrew.journal._labels import SESSION_KEY
from clearcrew.journal._prune import latest_savers
from clearcrew.journal._reader import RunReader
from clearcrew.journal._rows import FINISHED, RunRow
from clearcrew.journal._store import Store
from clearcrew.journal._tombstones import Leads, leads_of, read_leads

_WITH_LINKS = "SELECT DISTINCT run FROM _spans WHERE kind = 'crew' AND output IS NULL"

Starts = list[tuple[Leads, str]]  # forgotten runs, each with the key of a linked run of its own


class Subject(NamedTuple):
    """Whose data is to go."""

    run_id: str | None = None
    session: str | None = None
    labels: Sequence[Collection[str]] = ()  # a run must have one label key of each group

    def matches(self, run: Leads) -> bool:
        return bool(self.labels) and all(not set(group).isdisjoint(run.labels) for group in self.labels)


class _KnownRun(NamedTuple):
    leads: Leads
    row: RunRow | None  # None if it was pruned


class PersonalRuns:
    """The subject's runs in one journal. `starts` lead here from another journal."""

    def __init__(self, store: Store, subject: Subject, starts: Starts) -> None:
        self._read(store)
        self.elsewhere: defaultdict[str, Starts] = defaultdict(list)  # the other journals to search
        self._gone: set[int] = set()  # places in `_runs`, as is every number that stands for a run here
        self._shared: set[int] = set()
        named = self._by_key[digest(subject.run_id)] if subject.run_id else []
        found = {*named, *(n for n, run in enumerate(self._runs) if subject.matches(run.leads))}
        found.update(n for outer, key in starts for n in self._follow_link(outer, key))
        while found:
            self._gone |= found
            found = set(self._followers(found)) - self._gone
        if subject.labels:  # a nested crew with its own journal may have its own labels too
            for location, _ in (link for run in self._runs for link in run.leads.links):
                if location and "://" not in location:  # a server that has been retired must not stop this
                    self.elsewhere.setdefault(location, [])
        gone = [self._runs[n] for n in sorted(self._gone)]
        self.rows = [run.row for run in gone if run.row]
        self.pruned = [run.leads for run in gone if not run.row]
        self.keys = {run.leads.key for run in gone} | ({digest(subject.run_id)} if subject.run_id else set())
        self.reused = {key for key in self.keys if not self._gone.issuperset(self._by_key[key])}
        self.shared = [row.run_id for n in self._shared - self._gone if (row := self._runs[n].row)]
        self.memory_files = {file for run in self._runs for file in run.leads.memory_files}
        self.outdated = self._outdated_savers()

    def _read(self, store: Store) -> None:
        exists = store.exists()
        self._rows = rows = store.select(RunRow, "ORDER BY run DESC") if exists else []
        starters = {run for (run,) in store.query(_WITH_LINKS)} if rows else set()
        self._runs = [
            _KnownRun(leads_of(store, row, RunReader(store, row).links() if row.run in starters else ()), row)
            for row in rows
        ]
        self._runs += [_KnownRun(leads, None) for leads in (read_leads(store) if exists else ())]
        self._by_key: defaultdict[str, list[int]] = defaultdict(list)  # a pruned id may be used again
        self._copies: defaultdict[str, list[int]] = defaultdict(list)  # by their source's key
        self._outers: defaultdict[str, set[int]] = defaultdict(set)  # by their linked run's key
        for n, (leads, _) in enumerate(self._runs):
            self._by_key[leads.key].append(n)
            self._copies[leads.source].append(n)
            for _, key in leads.links:
                self._outers[key].add(n)
        # The runs that have saved or loaded each state. One that has only loaded it has no version.
        self._users: defaultdict[str, dict[int, float | None]] = defaultdict(dict)
        self._places = {row.run: n for n, row in enumerate(rows)}
        for state, listed in store.query("SELECT key, runs FROM _flow_states") if rows else ():
            self._users[state] = {
                self._places[run]: None for run in json.loads(listed) if run in self._places
            }
        for n, row in enumerate(rows):
            for state, (version, _) in row.attributes.saved_states.items():
                self._users[state][n] = version

    def _followers(self, found: set[int]) -> Iterator[int]:
        """The runs that hold a copy of what these hold."""
        runs = [self._runs[n] for n in found]
        for leads, _ in runs:
            yield from (n for n in self._copies[leads.key] if self._is_copy(n, leads))
            for location, key in leads.links:
                if location:
                    self.elsewhere[location].append((leads, key))
                else:
                    yield from self._follow_link(leads, key)
        for outer in {n for leads, _ in runs for n in self._outers[leads.key]}:
            yield from self._unless_shared(outer, self._was_only_for_them(outer))
        for state in {state for _, row in runs if row for state in row.attributes.saved_states}:
            yield from self._follow_state(state)

    def _is_copy(self, n: int, source: Leads) -> bool:
        """If the source's id was used more than once, the copy may be of another of those runs."""
        return len(self._by_key[source.key]) == 1 or _is_same_person(
            source.labels, self._runs[n].leads.labels
        )

    def _follow_link(self, outer: Leads, key: str) -> Iterator[int]:
        for n in self._by_key[key]:
            inner = self._runs[n].leads
            was_begun_by_it = inner.started >= outer.started  # else the outer run only read it
            yield from self._unless_shared(n, was_begun_by_it and _is_same_person(outer.labels, inner.labels))

    def _was_only_for_them(self, n: int) -> bool:
        """An outer run that has not finished may have other people still to serve."""
        outer, row = self._runs[n]
        if (row and row.status not in FINISHED) or any(location for location, _ in outer.links):
            return False
        inner = (each for _, key in outer.links for each in self._by_key[key])
        return all(
            i in self._gone and _is_same_person(self._runs[i].leads.labels, outer.labels) for i in inner
        )

    def _follow_state(self, state: str) -> Iterator[int]:
        """A run that loads a saved state copies all of it."""
        users, is_personal = self._users[state], self._is_personal(state)
        first = min(version for n, version in users.items() if n in self._gone and version is not None)
        for n, version in users.items():
            if version is None or version > first:
                yield from self._unless_shared(n, is_personal)

    def _is_personal(self, state: str) -> bool:
        """Whether no other person's run has used this state."""
        theirs = {tuple(self._runs[n].leads.labels) for n in self._users[state] if n in self._gone}
        others = {tuple(self._runs[n].leads.labels) for n in self._users[state] if n not in self._gone}
        return all(any(_is_same_person(known, other) for known in theirs) for other in others)

    def _unless_shared(self, n: int, is_theirs: bool) -> Iterator[int]:
        if is_theirs:
            yield n
        else:
            self._shared.add(n)

    def _outdated_savers(self) -> dict[str, list[RunRow]]:
        """For each state that goes, the runs with its older versions. None of those may pass for the latest."""
        return {
            state: [
                self._rows[n] for n, version in self._users[state].items() if version and n not in self._gone
            ]
            for state, latest in latest_savers(self._rows).items()
            if self._places[latest.run] in self._gone and self._is_personal(state)
        }


def _is_same_person(known: Sequence[str], other: Sequence[str]) -> bool:
    """Whether `other` has no label that makes its run somebody else's."""
    ours, theirs = set(known), set(other)
    if sessions := _sessions(theirs):
        return sessions == _sessions(ours)
    return theirs <= ours or (bool(ours) and ours <= theirs)


def _sessions(keys: set[str]) -> set[str]:
    return {key for key in keys if key.startswith(SESSION_KEY)}
