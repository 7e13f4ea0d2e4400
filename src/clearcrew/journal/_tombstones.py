"""What stays of a removed run: the digest of its id, so that the id cannot repeat a side effect."""

from __future__ import annotations

import json
from collections.abc import Sequence
from typing import NamedTuple

from clearcrew._json import dumps
from clearcrew._text import digest
from clearcrew.errors import RunChanged
from clearcrew.journal._store import Store

_SAVE = """INSERT INTO _tombstones VALUES (?, ?, ?, ?) ON CONFLICT (key) DO UPDATE
    SET had_effect = _tombstones.had_effect OR excluded.had_effect, labels = excluded.labels,
        memory_files = excluded.memory_files"""


class Tombstone(NamedTuple):
    key: str  # the digest of the run's id
    had_effect: bool
    # A pruned run's memories stay, and `forget` finds them by these.
    labels: Sequence[str] = ()  # from `label_keys`
    memory_files: Sequence[str] = ()


def save_tombstone(store: Store, tombstone: Tombstone) -> None:
    key, had_effect, labels, memory_files = tombstone
    store.query(_SAVE, [key, had_effect, dumps(labels), dumps(memory_files)])


def read_tombstones(store: Store, where: str, *parameters: str) -> list[Tombstone]:
    rows = store.query(f"SELECT * FROM _tombstones WHERE {where}", parameters)
    return [
        Tombstone(key, bool(had), json.loads(labels), json.loads(files)) for key, had, labels, files in rows
    ]


def check_not_removed(store: Store, run_id: str) -> None:
    if read_tombstones(store, "key = ? AND had_effect", digest(run_id)):
        raise RunChanged(
            f"Run {run_id} had side effects, and was then pruned or forgotten, so it would repeat them. "
            "To do the work again, give it a new run_id."
        )
