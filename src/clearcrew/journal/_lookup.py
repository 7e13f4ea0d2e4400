"""Finding runs in a journal."""

from __future__ import annotations

import itertools
import math
import re
import sys
from collections.abc import Collection, Iterator, Sequence
from typing import Any

from clearcrew._text import format_list
from clearcrew.errors import SetupError
from clearcrew.journal._connect import HasStore
from clearcrew.journal._labels import NO_LABELS, Labels, label_keys, label_keys_of
from clearcrew.journal._reader import RunReader
from clearcrew.journal._rows import RunRow
from clearcrew.journal._search import search_runs
from clearcrew.journal._turns import open_turns_before

EMBEDDING_RUN = "(embedding)"
"""The name of a run that only records the calls of an embedder that was used outside any run."""

_GENERATED_ID = re.compile(r"(?!\d+$)[0-9a-f]{16}")  # sixteen digits are more likely an order's number
_SHORTEST_PREFIX = 4
_PAGE = 200  # runs


class JournalReader:
    """Finds the runs in a journal. It never creates the journal."""

    def __init__(self, journal: HasStore) -> None:
        self._store = journal._store

    def exists(self) -> bool:
        return self._store.exists()

    def get(self, run_id: str) -> RunReader | None:
        """The run with exactly this id."""
        return next(self._select("WHERE run_id = ?", run_id), None) if self.exists() else None

    def require(self, run_id: str) -> RunReader:
        """The run with exactly this id, or else an error. Python code changes a run only through this."""
        if not isinstance(run_id, str):
            raise SetupError(f"A run's id is text, not {run_id!r}.")
        self.check_exists()
        if record := self.get(run_id):
            return record
        raise self._no_run(run_id, "Give the run's whole id: `clearcrew runs` lists them.")

    def find(self, run: str, *, strict: bool = False) -> RunReader:
        """A run by its id, a unique prefix, or "last", which is the latest live run of the user's own.

        With `strict`, a prefix stands only for a generated id, since "ticket-1" is not short for "ticket-12".
        That is for a command that changes a run, and for whatever does not show which run it found.
        """
        found = list(self._select("WHERE run_id = ?", run))
        if found:
            return found[0]
        if run == "last":
            latest = "WHERE origin = 'live' AND name != ? ORDER BY run DESC LIMIT 1"
            found = list(self._select(latest, EMBEDDING_RUN)) or list(self.runs(limit=1))
        elif run:
            found = list(self._select("WHERE run_id > ? AND run_id < ? LIMIT 4", run, run + "\U0010ffff"))
        if not found:
            raise self._no_run(run, "`clearcrew runs` lists them.")
        if strict and run != "last" and not any(_may_shorten(record.row, run) for record in found):
            raise self._no_run(run, "Give the run's whole id: `clearcrew runs` lists them.")
        if len(found) > 1:
            ids = format_list(record.run_id for record in found)
            raise SetupError(f"{run!r} could be {ids}. Give more of the id.")
        return found[0]

    def _no_run(self, run: str, advice: str) -> SetupError:
        return SetupError(f"There is no run {run!r} in {self._store.location}. {advice}")

    def runs(
        self,
        *,
        name: str | None = None,
        status: str | None = None,
        origin: str | None = "live",
        labels: Labels = NO_LABELS,
        label_groups: Sequence[Collection[str]] = (),
        text: str | None = None,
        since: float = -math.inf,
        until: float = math.inf,
        before_key: int = sys.maxsize,
        limit: int = sys.maxsize,
        oldest_first: bool = False,
    ) -> Iterator[RunReader]:
        """The runs that pass every filter, up to `limit` of them. Only a page of them is held at a time.

        A run must have every value in `labels`, and one label key of each of `label_groups`. Those are compared with
        its real labels, even if the stored ones are redacted. `text` is looked for in ids, names, inputs and
        answers. An `origin` of None allows any.
        """
        self.check_exists()
        conditions = ["started >= ? AND started < ?"]
        values: list[Any] = [since, until]
        for column, value in (("name", name), ("origin", origin), ("session", labels.session)):
            if value is not None:
                conditions.append(f"{column} = ?")
                values.append(value)
        if status:
            conditions.append("status = ?")
            values.append("running" if status == "crashed" else status)
        groups = [*label_groups, *([key] for key in label_keys(None, labels.metadata))]
        is_stored_as_running = status in ("running", "crashed")
        size = _PAGE if groups or text or is_stored_as_running else min(max(limit, 1), _PAGE)
        rows = self._page_through(
            " AND ".join(conditions), values, before_key, size, oldest_first=oldest_first
        )
        if groups:
            rows = (row for row in rows if _has_one_of_each(row, groups))
        if text:
            rows = search_runs(self._store, text, rows)
        records = (RunReader(self._store, row) for row in rows)
        if is_stored_as_running:
            records = (record for record in records if record.status == status)
        return itertools.islice(records, min(limit, sys.maxsize))

    def _page_through(
        self, where: str, values: list[Any], before_key: int, size: int, *, oldest_first: bool
    ) -> Iterator[RunRow]:
        low, high = -1, before_key
        if oldest_first:  # or the reading would never end in a journal that grows faster than it is read
            [(latest,)] = self._store.query("SELECT coalesce(max(run), 0) FROM _runs")
            high = min(high, latest + 1)
        order = "ASC" if oldest_first else "DESC"
        clauses = f"WHERE run > ? AND run < ? AND {where} ORDER BY run {order} LIMIT ?"
        while True:
            page = self._store.select(RunRow, clauses, low, high, *values, size)
            yield from page
            if len(page) < size:
                return
            if oldest_first:
                low = page[-1].run
            else:
                high = page[-1].run

    def latest_with_task(self, name: str, task: str) -> RunReader | None:
        """A crew's latest live run that reached a task, named or given by span id, or else its latest run."""
        reached = (
            "SELECT 1 FROM _spans s WHERE s.run = _runs.run AND kind = 'task' AND ? IN (s.name, span_id)"
        )
        clauses = f"WHERE name = ? AND origin = 'live' ORDER BY EXISTS ({reached}) DESC, run DESC LIMIT 1"
        return next(self._select(clauses, name, task), None)

    def turn_ahead_of(self, record: RunReader) -> RunReader | None:
        """The oldest turn that has to end before this one may begin."""
        return next((RunReader(self._store, row) for row in open_turns_before(self._store, record.row)), None)

    def query(self, sql: str, parameters: Any = ()) -> tuple[list[str], list[Any]]:
        """The columns and rows of a user's read-only query."""
        self.check_exists()
        return self._store.query_read_only(sql, parameters)

    def _select(self, clauses: str, *parameters: Any) -> Iterator[RunReader]:
        self.check_exists()
        return (RunReader(self._store, row) for row in self._store.select(RunRow, clauses, *parameters))

    def check_exists(self) -> None:
        if not self.exists():
            raise SetupError(
                f"There is no journal at {self._store.location}. Run a crew from this folder first, "
                "or name its journal with --journal or CLEARCREW_JOURNAL."
            )


def _has_one_of_each(row: RunRow, groups: Sequence[Collection[str]]) -> bool:
    keys = set(label_keys_of(row))
    return not any(keys.isdisjoint(group) for group in groups)


def _may_shorten(row: RunRow, prefix: str) -> bool:
    is_generated = _GENERATED_ID.fullmatch(row.run_id) and not row.attributes.has_chosen_id
    return bool(is_generated) and len(prefix) >= _SHORTEST_PREFIX
