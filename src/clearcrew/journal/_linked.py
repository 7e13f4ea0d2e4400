"""A run together with the runs that its steps started, in whichever journals they are."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator

from clearcrew._json import Json
from clearcrew.errors import JournalError, SetupError
from clearcrew.journal._connect import open_store, resolve_location
from clearcrew.journal._gaps import SEALED
from clearcrew.journal._reader import RunReader
from clearcrew.journal._rows import FINISHED, RunRow
from clearcrew.journal._store import Store


def with_linked_runs(record: RunReader, seen: set[int], *, only_paused: bool = True) -> Iterator[RunReader]:
    """A run, and the runs that its steps started. With `only_paused`, those that it waits for."""
    seen.add(record.row.run)
    yield record
    if only_paused and record.row.status != "paused":
        return
    for link in record.links():
        linked = _find_linked(record, link)
        if linked and linked.row.run not in seen and (linked.row.status == "paused" or not only_paused):
            yield from with_linked_runs(linked, seen, only_paused=only_paused)


def awaited_runs(record: RunReader) -> list[RunReader]:
    """The paused runs that a paused run has started for itself, and so without those that a step sees to."""
    if record.row.status != "paused":
        return []
    spans = [span for span in record.spans if span.kind == "crew" and span.status == "paused"]
    links = [link for span in spans if (link := record.data(span) or {}).get("run_id")]
    return [run for link in links if (run := _find_linked(record, link)) and run.row.status == "paused"]


def _find_linked(record: RunReader, link: dict[str, Json]) -> RunReader | None:
    """None if its journal is out of this process's reach. The pause's message says where it is."""
    if link.get("journal") in (None, record._store.location):
        return _find(record._store, link["run_id"])
    try:
        store = open_store(resolve_location(link["journal"]))
        return _find(store, link["run_id"]) if store.exists() else None
    except (JournalError, SetupError):
        return None


def _find(store: Store, run_id: str) -> RunReader | None:
    return next((RunReader(store, row) for row in store.select(RunRow, "WHERE run_id = ?", run_id)), None)


def has_sealed_texts(record: RunReader) -> bool:
    """Whether a run, or one that is linked to it, holds a secret such as a user's answer."""
    query = "SELECT 1 FROM _texts WHERE run = ? AND gaps LIKE ? LIMIT 1"
    runs = with_linked_runs(record, set(), only_paused=False)
    return any(each._store.query(query, [each.row.run, f"{SEALED}%"]) for each in runs)


def drop_sealed_texts(store: Store, run_id: str) -> None:
    """A finished run needs its secrets no more, or those of its linked runs. A failed one may be resumed."""
    record = _find(store, run_id)
    if not record or record.row.status not in FINISHED:
        return
    for each in with_linked_runs(record, set(), only_paused=False):
        if each.row.attributes.redacts and each.row.status in FINISHED:
            with contextlib.nullcontext() if each._store is store else contextlib.suppress(JournalError):
                each._store.query(
                    "UPDATE _texts SET gaps = NULL WHERE run = ? AND gaps LIKE ?",
                    [each.row.run, f"{SEALED}%"],
                )
