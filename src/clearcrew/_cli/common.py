"""What the commands share: options, exit codes and printing."""

from __future__ import annotations

import json
import re
import shutil
import sys
from collections.abc import Iterable, Sequence
from datetime import timedelta
from typing import Any

import click

from clearcrew._console import is_terminal, tell as tell
from clearcrew._display.styles import (
    StyledText,
    as_text,
    dollars as dollars,
    join_lines,
    number as number,
    status_text as status_text,
    text as text,
)
from clearcrew._display.terminal import takes_styles
from clearcrew._keys import scrub
from clearcrew._layout import format_columns, unstyle, wrap
from clearcrew.journal import Journal

FAILED, USAGE, DEGRADED, PAUSED, INTERRUPTED = 1, 2, 3, 4, 130  # exit codes
_UNITS = {"s": "seconds", "m": "minutes", "h": "hours", "d": "days", "w": "weeks"}

json_option = click.option("--json", "as_json", is_flag=True, help="Print JSON.")
journal_option = click.option(
    "--journal",
    metavar="PATH|URL",
    callback=lambda _, __, path: Journal(path),
    help="The journal. Default: CLEARCREW_JOURNAL, or the project's .clearcrew/journal.db.",
)
own_journal_option = click.option(
    "--journal", metavar="PATH|URL", help="The journal. Default: the crew's own."
)
queue_option = click.option("--queue", metavar="NAME", help="The queue. Default: the crew's name.")
temporal_option = click.option(
    "--temporal", metavar="HOST:PORT", help="Default: CLEARCREW_TEMPORAL, or localhost:7233."
)


def read_age(_: click.Context, __: click.Parameter, written: str | None) -> timedelta | None:
    if written is None:
        return None
    found = re.fullmatch(r"(\d{1,8})([smhdw])", written)
    if not found:
        raise click.BadParameter("give a whole number and a unit (s, m, h, d or w), such as 30d.")
    return timedelta(**{_UNITS[found[2]]: int(found[1])})


def print_json(value: Any) -> None:
    click.echo(scrub(json.dumps(value, indent=2, default=str)))


def output_width() -> int | None:
    """None in a pipe, where lines stay whole for grep."""
    return shutil.get_terminal_size().columns if is_terminal(sys.stdout) else None


def table(
    columns: Sequence[str], rows: Iterable[Sequence[Any]], *, numbers: Sequence[str] = ()
) -> StyledText:
    """A table that fits stdout. The columns named in `numbers` are aligned to the right."""
    cells = [[text(column, "bold") for column in columns], *(list(map(as_text, row)) for row in rows)]
    right = {position for position, column in enumerate(columns) if column in numbers}
    return join_lines(format_columns(cells, right=right, width=output_width()))


def print_styled(*blocks: StyledText) -> None:
    """Print each block on stdout, folded to a terminal's width."""
    shown = join_lines(blocks)
    lines = wrap(shown if takes_styles(sys.stdout) else unstyle(shown), output_width())
    click.echo("\n".join(line.rstrip() for line in lines))


def mark_partial(figure: str, calls_left_out: int) -> str:
    """A + marks a sum that leaves out calls whose figure is unknown. If all are, there is no figure to mark."""
    return f"{figure}+" if calls_left_out and figure else figure
