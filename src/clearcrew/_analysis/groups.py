"""Many runs in groups: by day, week, session or a value in their metadata."""

from __future__ import annotations

import json
import time
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from datetime import date
from typing import Generic, TypeVar

from clearcrew._json import Json, to_text
from clearcrew.journal import RunReader, RunRow, RunStatus

T = TypeVar("T")
GroupKey = tuple[str | None, ...]  # a value for each level, or None where the runs have none

PERIODS = "day", "week"
METADATA = "metadata."


@dataclass(slots=True)
class RunGroup(Generic[T]):
    key: GroupKey
    tally: T
    statuses: Counter[RunStatus] = field(default_factory=Counter)

    @property
    def runs(self) -> int:
        return self.statuses.total()


def tally_groups(
    records: Iterable[RunReader],
    levels: Sequence[str],
    new_tally: Callable[[], T],
    add_run: Callable[[T, RunReader], None],
) -> list[RunGroup[T]]:
    """Add each run to its group's tally. A level is "day", "week", "session" or "metadata.NAME"."""
    groups: dict[GroupKey, RunGroup[T]] = {}
    for record in records:
        key = tuple(_value_at(level, record.row) for level in levels)
        if key not in groups:
            groups[key] = RunGroup(key, new_tally())
        groups[key].statuses[record.status] += 1
        add_run(groups[key].tally, record)
    return list(groups.values())


def sort_groups(
    groups: Sequence[RunGroup[T]], levels: Sequence[str], size: Callable[[RunGroup[T]], float]
) -> list[RunGroup[T]]:
    """Days and weeks go in order. On any other level the largest is first, and runs without a value are last."""
    sizes: dict[GroupKey, float] = {}
    for group in groups:
        for depth in range(1, len(levels) + 1):
            sizes[group.key[:depth]] = sizes.get(group.key[:depth], 0) + size(group)

    def place(group: RunGroup[T]) -> list[tuple[bool, float, str]]:
        return [
            (value is None, 0 if level in PERIODS else -sizes[group.key[:depth]], value or "")
            for depth, (level, value) in enumerate(zip(levels, group.key, strict=True), 1)
        ]

    return sorted(groups, key=place)


def time_zone() -> str:
    """The zone that days and weeks are in, such as "UTC" or "CET/CEST"."""
    return "/".join(dict.fromkeys(time.tzname))


def _value_at(level: str, row: RunRow) -> str | None:
    if level == "day":
        return date.fromtimestamp(row.started).isoformat()
    if level == "week":
        year, week, _ = date.fromtimestamp(row.started).isocalendar()
        return f"{year}-W{week:02}"
    if level == "session":
        return row.session
    value = _look_up(json.loads(row.metadata or "{}"), level.removeprefix(METADATA))
    if isinstance(value, float) and value.is_integer():
        value = int(value)
    return None if value is None else to_text(value)  # so 17 and "17" are one group, as one filter finds both


def _look_up(metadata: Json, name: str) -> Json:
    """A name with dots is a key of its own, or else a path through nested objects."""
    if name in metadata:
        return metadata[name]
    for key in name.split("."):
        metadata = metadata.get(key) if isinstance(metadata, dict) else None
    return metadata
