"""What the commands share: options, exit codes and printing."""

from __future__ import annotations

import json
import re
import shutil
import sys
from collections.abc import Iterable, Sequence
from datetime import timedelta
from typing import TYPE_CHECKING, Any

import click

from clearcrew._console import tell as tell
from clearcrew._display.styles import (
    dollars as dollars,
    number as number,
    status_text as status_text,
    text as text,
)
from clearcrew._keys import scrub
from clearcrew.journal import Journal

if TYPE_CHECKING:
    from rich.console import RenderableType
    from rich.table import Table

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


def table(columns: Sequence[str], rows: Iterable[Sequence[Any]], *, numbers: Sequence[str] = ()) -> Table:
    """A table for `print_rich`. The columns named in `numbers` are aligned to the right."""
    from rich.table import Table
    from rich.text import Text

    made = Table(box=None, pad_edge=False, header_style="bold")
    for column in columns:
        made.add_column(text(column), justify="right" if column in numbers else "left", overflow="fold")
    for row in rows:
        made.add_row(*(cell if isinstance(cell, Text) else text(cell) for cell in row))
    return made


def print_rich(*renderables: RenderableType) -> None:
    """Print tables and styled text on stdout."""
    from rich.console import Console

    # In a pipe, lines stay whole for grep.
    console = Console(
        highlight=False, width=shutil.get_terminal_size().columns if sys.stdout.isatty() else 10_000
    )
    with console.capture() as captured:
        for renderable in renderables:
            console.print(renderable)
    click.echo("\n".join(line.rstrip() for line in captured.get().splitlines()))


def mark_partial(figure: str, calls_left_out: int) -> str:
    """A + marks a sum that leaves out calls whose figure is unknown. If all are, there is no figure to mark."""
    return f"{figure}+" if calls_left_out and figure else figure
