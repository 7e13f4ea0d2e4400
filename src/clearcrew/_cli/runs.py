"""The command that lists runs, or counts them in groups."""

from __future__ import annotations

import dataclasses
import sys
from collections.abc import Iterable, Iterator, Sequence
from datetime import datetime

import click

from clearcrew._analysis.groups import RunGroup, sort_groups, tally_groups
from clearcrew._cli.common import (
    dollars,
    journal_option,
    json_option,
    mark_partial,
    number,
    output_width,
    print_json,
    print_styled,
    status_text,
    table,
    tell,
)
from clearcrew._cli.selection import (
    RunSelection,
    explain_groups,
    groups_json,
    key_cells,
    selection_options,
    tell_none_fits,
)
from clearcrew._display.styles import StyledText, as_text
from clearcrew._display.usage import UsageSum, add_known
from clearcrew._json import Json, to_text
from clearcrew._layout import columns_fit
from clearcrew._text import clip, format_duration
from clearcrew.journal import Journal, JournalReader, RunReader, RunStatus, RunSummary

_STATUSES: list[RunStatus] = [
    "ok",
    "degraded",
    "failed",
    "paused",
    "queued",
    "running",
    "cancelled",
    "interrupted",
    "crashed",
]
_LISTED = 20
_LEAST_NEEDED = "tokens", "calls", "time"


@click.command()
@click.option(
    "-n", "--limit", type=click.IntRange(1), help=f"How many. Default: {_LISTED}, or all with --by."
)
@click.option("--status", type=click.Choice(_STATUSES), help="Only runs with this status.")
@click.option(
    "--origin", type=click.Choice(["live", "eval"]), default="live", help="eval lists evaluations' runs."
)
@selection_options
@journal_option
@json_option
def runs(
    limit: int | None,
    status: str | None,
    origin: str,
    selection: RunSelection,
    journal: Journal,
    as_json: bool,
) -> None:
    """List the latest runs, or count them in groups."""
    records: Iterable[RunReader] = ()
    if JournalReader(journal).exists():
        limit = limit or (sys.maxsize if selection.by else _LISTED)
        records = selection.runs(journal, status=status, origin=origin, limit=limit)
    if selection.by:
        groups = tally_groups(records, selection.by, UsageSum, UsageSum.add_run)
        groups = sort_groups(groups, selection.by, lambda group: group.runs)
        if as_json:
            print_json(groups_json(selection.by, groups, _usage_json))
        elif groups:
            print_styled(_group_table(selection.by, groups), *explain_groups(selection.by, groups))
        else:
            tell_none_fits(journal)
        return
    found = [record.summary() for record in records]
    if as_json:
        print_json(list(map(dataclasses.asdict, found)))
    elif found:
        _print_runs(found)
    elif selection.is_given:
        tell_none_fits(journal)
    else:
        kind = f"{status} runs" if status else "runs"
        tell(f"No {kind} in {journal.location}. Start one: clearcrew run TARGET")


def _print_runs(found: Sequence[RunSummary]) -> None:
    """Session and metadata have a column only if some run has them."""
    numbers = ["time", "calls", "tokens", "cost", "findings"]
    labels = {
        "session": [clip(run.session or "", 40) for run in found],
        "metadata": [metadata_text(run.metadata, 40) for run in found],
    }
    labels = {name: cells for name, cells in labels.items() if any(cells)}
    cells = zip(*map(_run_cells, found), strict=True)
    columns = (
        dict(zip(["run", "name", "status", "started", *numbers], map(list, cells), strict=True)) | labels
    )
    shown = _fitting_columns(columns)
    print_styled(table(shown, zip(*(columns[name] for name in shown), strict=True), numbers=numbers))
    if left_out := [name for name in columns if name not in shown and any(columns[name])]:
        tell(f"No room for {', '.join(left_out)}. Widen the terminal, or use --json.")


def _fitting_columns(columns: dict[str, list[str]]) -> list[str]:
    """On a narrow terminal the empty ones go first. If no choice fits, all are kept, to be listed downwards."""
    width, shown = output_width(), list(columns)
    spare = list(dict.fromkeys([*(name for name in columns if not any(columns[name])), *_LEAST_NEEDED]))
    printed = {name: [name, *map(as_text, cells)] for name, cells in columns.items()}
    while width and not columns_fit(list(zip(*(printed[name] for name in shown), strict=True)), width):
        if not spare:
            return list(columns)
        shown.remove(spare.pop(0))
    return shown


def metadata_text(metadata: dict[str, Json], limit: int) -> str:
    return clip(" ".join(f"{name}={to_text(value)}" for name, value in metadata.items()), limit)


def _run_cells(run: RunSummary) -> list[str]:
    started = datetime.fromisoformat(run.started_at).astimezone().strftime("%b %d %H:%M")
    tokens = add_known(run.input_tokens, run.output_tokens)
    figures = (
        format_duration(run.ms),
        str(run.calls),
        number(tokens),
        dollars(run.usd),
        str(run.findings or ""),
    )
    return [run.run_id, clip(run.name, 30), status_text(run.status), started, *figures]


def _group_table(levels: Sequence[str], groups: Sequence[RunGroup[UsageSum]]) -> StyledText:
    statuses = [status for status in _STATUSES if any(group.statuses[status] for group in groups)]
    numbers = ["runs", *statuses, "calls", "tokens", "cost"]
    rows = (
        [
            *key_cells(group),
            number(group.runs),
            *(number(group.statuses[status] or None) for status in statuses),
            *_usage_cells(group.tally),
        ]
        for group in groups
    )
    return table([*levels, *numbers], rows, numbers=numbers)


def _usage_cells(usage: UsageSum) -> Iterator[str]:
    yield number(usage.calls)
    yield mark_partial(number(add_known(usage.input_tokens, usage.output_tokens)), usage.unknown_usage)
    yield mark_partial(dollars(usage.usd), usage.unknown_price)


def _usage_json(usage: UsageSum) -> dict[str, Json]:
    names = "calls", "input_tokens", "output_tokens", "usd", "unknown_usage", "unknown_price"
    return {name: getattr(usage, name) for name in names}
