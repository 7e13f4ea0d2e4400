"""The options with which `runs`, `cost` and `doctor` pick many runs and group them."""

from __future__ import annotations

import contextlib
import functools
import json
import math
import re
import time
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Any

import click

from clearcrew._analysis.groups import METADATA, PERIODS, RunGroup, time_zone
from clearcrew._cli.common import read_age, tell, text
from clearcrew._display.styles import StyledText
from clearcrew._json import Json, parse_if_json
from clearcrew._text import clip
from clearcrew.errors import SetupError
from clearcrew.journal import Journal, JournalReader, RunReader, label_keys, read_labels, read_subject

SELECTION_OPTIONS = "--since, --until, --crew, --session, --metadata and --by"
_SCALAR = re.compile(r"true|false|null|-?(0|[1-9][0-9]{0,99})(\.[0-9]+)?")
_MOST_DOTS = 100  # a deeper object may be too deep to write as JSON
_MOST_LEVELS = 2
_LEVELS = "day, week, session or metadata.NAME"


@dataclass(frozen=True, slots=True)
class RunSelection:
    since: float | None = None
    until: float | None = None
    crew: str | None = None
    session: str | None = None
    metadata: Sequence[Collection[str]] = ()  # from `read_metadata`
    by: Sequence[str] = ()

    @property
    def is_given(self) -> bool:
        return self != RunSelection()

    @property
    def has_period(self) -> bool:
        return (self.since, self.until) != (None, None)

    def runs(self, journal: Journal, **more: Any) -> Iterator[RunReader]:
        """`more` is for `JournalReader.runs`."""
        since = -math.inf if self.since is None else self.since
        until = math.inf if self.until is None else self.until
        if since > until:
            raise SetupError(
                "--since is later than --until. For the week before last: --since 14d --until 7d"
            )
        labels = read_labels(self.session)
        return JournalReader(journal).runs(
            name=self.crew, labels=labels, label_groups=self.metadata, since=since, until=until, **more
        )


def read_metadata(arguments: Sequence[str]) -> Sequence[Collection[str]]:
    """Groups of label keys. A run that fits the arguments has one key of each group."""
    groups: list[Collection[str]] = []
    for argument in arguments:
        name, _, value = argument.partition("=")
        if isinstance(values := parse_if_json(argument), dict):
            groups += read_subject(None, None, values).labels
        elif name and value:
            groups.append(
                [key for each in _readings(name, value) for key in label_keys(None, json.dumps(each))]
            )
        else:
            raise click.UsageError(f"--metadata takes NAME=VALUE or a JSON object, not {argument!r}.")
    return tuple(groups)


def _readings(name: str, written: str) -> Iterator[dict[str, Json]]:
    """A shell cannot tell 17 from "17", nor a key with a dot from a path through nested objects."""
    for value in written, *([json.loads(written)] if _SCALAR.fullmatch(written) else []):
        yield {name: value}
        nested: Json = value
        for key in reversed(name.split(".", _MOST_DOTS)):
            nested = {key: nested}
        yield nested


def _read_moment(context: click.Context, parameter: click.Parameter, written: str | None) -> float | None:
    if written is None:
        return None
    with contextlib.suppress(click.BadParameter):
        return time.time() - (read_age(context, parameter, written) or timedelta()).total_seconds()
    try:
        return datetime.fromisoformat(written).timestamp()
    except (ValueError, OverflowError, OSError):
        raise click.BadParameter("give an age such as 12h or 7d, or a date such as 2026-03-01.") from None


def _read_levels(_: click.Context, __: click.Parameter, written: Sequence[str]) -> Sequence[str]:
    if any(name in ("", "metadata", METADATA) for name in written):
        raise click.BadParameter(f"give {_LEVELS}, such as metadata.user.")
    levels = tuple(
        name if name in (*PERIODS, "session") else METADATA + name.removeprefix(METADATA) for name in written
    )
    if len(levels) > _MOST_LEVELS or len(set(levels)) < len(levels):
        raise click.BadParameter(
            "give one level, or two different ones, such as --by week --by metadata.user."
        )
    return levels


_OPTIONS = {
    "since": click.option(
        "--since", metavar="WHEN", callback=_read_moment, help="Runs begun since: 7d, 2026-03-01."
    ),
    "until": click.option("--until", metavar="WHEN", callback=_read_moment, help="Runs begun before."),
    "crew": click.option("--crew", metavar="NAME", help="Runs of this crew, named as in `clearcrew runs`."),
    "session": click.option("--session", metavar="ID", help="Runs of this session."),
    "metadata": click.option(
        "--metadata",
        metavar="NAME=VALUE|JSON",
        multiple=True,
        callback=lambda _, __, arguments: read_metadata(arguments),
        help="Runs whose metadata has all these values.",
    ),
    "by": click.option(
        "--by",
        metavar="LEVEL",
        multiple=True,
        callback=_read_levels,
        help=f"Group by {_LEVELS}. Repeat it for a second level. Days and ISO weeks are in local time.",
    ),
}


def selection_options(command: Callable[..., None]) -> Callable[..., None]:
    """Add the options to a command, which gets them as one argument, `selection`."""

    @functools.wraps(command)
    def with_selection(**arguments: Any) -> None:
        selection = RunSelection(**{name: arguments.pop(name) for name in _OPTIONS})
        command(selection=selection, **arguments)

    decorated: Callable[..., None] = with_selection
    for option in reversed(_OPTIONS.values()):
        decorated = option(decorated)
    return decorated


# Showing groups


def groups_json(
    levels: Sequence[str], groups: Sequence[RunGroup[Any]], figures: Callable[[Any], Mapping[str, Json]]
) -> dict[str, Json]:
    """`figures` gives the rest of a group's members from its tally."""
    listed = [
        {
            "key": dict(zip(levels, group.key, strict=True)),
            "runs": group.runs,
            "statuses": dict(group.statuses),
            **figures(group.tally),
        }
        for group in groups
    ]
    return {"by": levels, "time_zone": time_zone(), "groups": listed}


def key_cells(group: RunGroup[Any]) -> list[StyledText]:
    return [text("(none)", "dim") if value is None else text(clip(value, 60) or '""') for value in group.key]


def explain_groups(levels: Sequence[str], groups: Sequence[RunGroup[Any]]) -> Iterator[StyledText]:
    """The line that goes under the groups. A level that may be mistyped is told of at once."""
    for depth, level in enumerate(levels):
        if level.startswith(METADATA) and all(group.key[depth] is None for group in groups):
            name = level.removeprefix(METADATA)
            tell(f"None of these runs has {name!r} in its metadata. --by takes {_LEVELS}.")
    if "week" in levels:
        yield text(f"\nWeeks are ISO weeks, from Monday, in local time ({time_zone()}).", "dim")
    elif "day" in levels:
        yield text(f"\nDays are in local time ({time_zone()}).", "dim")


def tell_none_fits(journal: Journal) -> None:
    tell(f"No run in {journal.location} fits. `clearcrew runs` lists their names, times and labels.")
