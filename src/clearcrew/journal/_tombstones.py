"""What stays of a removed run: digests, so that its id cannot repeat a side effect, and `forget` finds the rest."""

from __future__ import annotations

import json
import re
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from clearcrew._json import Json, dumps
from clearcrew._text import digest
from clearcrew.errors import RunChanged
from clearcrew.journal._labels import label_keys_of
from clearcrew.journal._rows import RunRow
from clearcrew.journal._store import Store

_ITEM_ID = re.compile(r"(.+\.item-)\d+")  # of a run of kickoff_for_each
_JUDGE = "-judge-"  # follows a trial's id in the id of the run that scores it


class Leads(NamedTuple):
    """Whose a run is, and where else its data went. A run's key here is the digest of its id."""

    key: str
    started: float
    labels: Sequence[str]  # from `label_keys`
    source: str  # the key of the run that it is a rerun or a judge of, if any
    links: Sequence[Sequence[str]]  # each linked run's journal, which is empty for this one, and its key
    memory_files: Sequence[str]


def leads_of(store: Store, row: RunRow, links: Iterable[dict[str, Json]]) -> Leads:
    source = row.parent or (row.run_id.rpartition(_JUDGE)[0] if row.name == "judge" else "")
    places = [(link.get("journal", ""), digest(link["run_id"])) for link in links]
    return Leads(
        digest(row.run_id),
        row.started,
        label_keys_of(row),
        source and digest(source),
        [("" if location == store.location else location, key) for location, key in places],
        row.attributes.memory_files,
    )


def batch_of(run_id: str) -> str:
    """A name that the items of one batch share. Any other run's is its id."""
    return item[1] if (item := _ITEM_ID.fullmatch(run_id)) else run_id


def add_tombstone(store: Store, run_id: str, had_effect: bool, leads: Leads | None = None) -> None:
    """An id that is used and removed again has several, which may be different people's."""
    add = "INSERT INTO _tombstones VALUES (?, ?, ?)"
    store.query(add, [digest(run_id), had_effect, leads and dumps(leads)])
    batch = batch_of(run_id)  # in another list, the same item has another number
    if had_effect and batch != run_id and not has_tombstone(store, batch):
        store.query(add, [digest(batch), True, None])


def has_tombstone(store: Store, run_id: str) -> bool:
    return store.exists() and bool(store.query("SELECT 1 FROM _tombstones WHERE key = ?", [digest(run_id)]))


def read_leads(store: Store) -> list[Leads]:
    """Those of the pruned runs."""
    rows = store.query("SELECT leads FROM _tombstones WHERE leads IS NOT NULL")
    return [Leads(*json.loads(leads)) for (leads,) in rows]


def drop_leads(store: Store, leads: Leads) -> None:
    store.query("UPDATE _tombstones SET leads = NULL WHERE key = ? AND leads = ?", [leads.key, dumps(leads)])


def check_not_removed(store: Store, run_id: str) -> None:
    batch = batch_of(run_id)
    if store.query("SELECT 1 FROM _tombstones WHERE key = ? AND had_effect LIMIT 1", [digest(batch)]):
        which = f"Run {run_id}" if batch == run_id else f"An item of the batch of run {run_id}"
        raise RunChanged(
            f"{which} had side effects, and was then pruned or forgotten, so it would repeat them. "
            "To do the work again, give it a new run_id."
        )
