"""Removing old runs, but for those that something still needs."""

from __future__ import annotations

import functools
import json
import time
from collections import defaultdict
from collections.abc import Iterable, Sequence
from datetime import timedelta

from clearcrew.errors import SetupError
from clearcrew.journal._history import delete_unused_threads
from clearcrew.journal._lookup import EMBEDDING_RUN
from clearcrew.journal._reader import RunReader
from clearcrew.journal._rows import FINISHED, TABLES, RunRow
from clearcrew.journal._store import Store
from clearcrew.journal._tombstones import add_tombstone, batch_of, leads_of

_AT_ONCE = 500
# Format 1 marked a Step or a callback only if its user had said that it was unsafe to repeat.
_EFFECTS = """SELECT 1 FROM _spans s JOIN _attempts a ON a.run = s.run AND a.span = s.n
    WHERE s.run = ? AND (s.once OR (? = 1 AND s.kind IN ('code', 'callback'))) LIMIT 1"""
_QUESTIONS = "SELECT 1 FROM _spans WHERE run = ? AND kind = 'approval' LIMIT 1"
_MEMORIES = "SELECT 1 FROM _spans WHERE run = ? AND kind = 'retrieval' LIMIT 1"


def prune_runs(
    store: Store, older_than: timedelta | None, keep: int | None, *, paused: bool, dry_run: bool
) -> list[str]:
    """Remove runs down to the last byte of their text, and return their ids."""
    if older_than is None and keep is None:
        raise SetupError("Say what to prune: give an age (--older-than 30d), a count (--keep 100), or both.")
    if older_than is not None and (not isinstance(older_than, timedelta) or older_than < timedelta(0)):
        raise SetupError(f"older_than is a timedelta of zero or more, not {older_than!r}.")
    if keep is not None and (type(keep) is not int or keep < 0):
        raise SetupError(f"keep is a number of runs, zero or more, not {keep!r}.")
    if not store.exists():
        return []
    chosen = _choose(store, older_than, keep or 0, paused)
    if not dry_run:
        groups = (chosen[start : start + _AT_ONCE] for start in range(0, len(chosen), _AT_ONCE))
        chosen = [row for group in groups for row in _remove(store, group)]
        delete_unused_states(store)
        store.compact()
    return [row.run_id for row in chosen]


def _choose(store: Store, older_than: timedelta | None, keep: int, paused: bool) -> list[RunRow]:
    rows = store.select(RunRow, "ORDER BY run DESC")
    spared = {run for (run,) in store.query("SELECT run FROM _queue")}
    spared |= {row.run for row in rows if row.status == "queued" and not paused}  # a message that was kept
    spared |= {row.run for row in latest_savers(rows).values()}
    before = float("inf") if older_than is None else time.time() - older_than.total_seconds()
    batches: defaultdict[str, list[RunRow]] = defaultdict(list)
    for row in rows:
        batches[batch_of(row.run_id)].append(row)
    # Only its record lets a run or a batch be finished, once it has asked a question or had an effect.
    has_acted = functools.cache(lambda batch: any(_has_acted(store, row) for row in batches[batch]))
    chosen, resumable, newer = [], [], 0
    for row in rows:
        is_old = newer >= keep and row.started < before
        newer += row.origin == "live" and row.name != EMBEDDING_RUN
        is_spared = not is_old or row.run in spared or is_running(store, row)
        has_stopped = row.origin == "live" and row.status not in (*FINISHED, "cancelled")
        if not is_spared and (paused or not (has_stopped and has_acted(batch_of(row.run_id)))):
            chosen.append(row)
        elif row.status not in FINISHED:
            resumable.append(row)
    needed = _needed_by(resumable, store, {row.run_id: row for row in rows})
    unfinished = {batch_of(row.run_id) for row in resumable}
    return [row for row in chosen if row.run_id not in needed and batch_of(row.run_id) not in unfinished]


def _has_acted(store: Store, row: RunRow) -> bool:
    return row.status == "paused" or had_effect(store, row) or bool(store.query(_QUESTIONS, [row.run]))


def _needed_by(resumable: list[RunRow], store: Store, by_id: dict[str, RunRow]) -> set[str]:
    """A resumed run reads the run that it is a rerun of, and would repeat a linked run that it could not find."""
    needed: set[str] = set()
    unread = list(resumable)
    while unread:
        row = unread.pop()
        for run_id in (row.parent, *RunReader(store, row).linked_run_ids()):
            if run_id in by_id and run_id not in needed:
                needed.add(run_id)
                unread.append(by_id[run_id])
    return needed


def _remove(store: Store, rows: list[RunRow]) -> list[RunRow]:
    """Delete the runs that nobody has taken up since they were chosen, and return them."""
    with store.transaction():
        rows = lock_unchanged(store, rows)
        for row in rows:
            has_acted, leads = had_effect(store, row), leads_of(store, row, RunReader(store, row).links())
            if leads.links or leads.source or store.query(_MEMORIES, [row.run]):
                add_tombstone(store, row.run_id, has_acted, leads)
            elif has_acted:
                add_tombstone(store, row.run_id, has_acted)
        delete_runs(store, rows)
    return rows


# What `forget` does too


def is_running(store: Store, row: RunRow) -> bool:
    return row.status == "running" and store.is_held(row.owner)


def had_effect(store: Store, row: RunRow) -> bool:
    """Whether a run, or one that it started, began a side effect that must not be repeated."""
    if store.query(_EFFECTS, [row.run, row.attributes.format or 0]):
        return True
    return any(link.get("effects") for link in RunReader(store, row).links())


def latest_savers(rows: Iterable[RunRow]) -> dict[str, RunRow]:
    """For each state that `@persist` has saved, the run that holds its latest version."""
    saves = [(version, key, row) for row in rows for key, (version, _) in row.attributes.saved_states.items()]
    return {key: row for _, key, row in sorted(saves, key=lambda save: save[0])}


def lock_unchanged(store: Store, rows: Sequence[RunRow]) -> list[RunRow]:
    """In a transaction: lock these runs, and return those that are still as they were read."""
    now = {row.run: row for row in store.select(RunRow, f"{_among(rows)} ORDER BY run{store.for_update}")}
    return [row for row in rows if now.get(row.run) == row]


def delete_runs(store: Store, rows: Sequence[RunRow]) -> None:
    by_key = {row.run: row for row in rows}
    for run, message_id in store.query(f"SELECT run, message_id FROM _turns {_among(rows)} AND is_answer"):
        if had_effect(store, by_key[run]):  # sent again, the answer would be a turn of its own
            add_tombstone(store, message_id, had_effect=True)
    for table in (*TABLES.values(), "_queue", "_turns"):
        store.query(f"DELETE FROM {table} {_among(rows)}")
    delete_unused_threads(store, rows)


def delete_unused_states(store: Store) -> None:
    """Delete the rows of `_flow_states` that nobody holds, and that lead to no run."""
    states = store.query("SELECT key, claim, runs FROM _flow_states")  # first, so that no later run is missed
    rows = store.select(RunRow, "")
    saved, runs = latest_savers(rows), {row.run for row in rows if row.status not in FINISHED}
    for key, claim, listed in states:
        if not (key in saved or runs.intersection(json.loads(listed)) or store.is_held(claim)):
            unchanged = "key = ? AND coalesce(claim, '') = ? AND runs = ?"
            store.query(f"DELETE FROM _flow_states WHERE {unchanged}", [key, claim or "", listed])


def _among(rows: Sequence[RunRow]) -> str:
    return f"WHERE run IN ({', '.join(f'{row.run:d}' for row in rows) or 'NULL'})"
