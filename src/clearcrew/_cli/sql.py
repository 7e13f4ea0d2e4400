"""The command that queries the journal."""

from __future__ import annotations

import csv
import io
import math
import sys
from typing import Any

import click

from clearcrew._cli.common import journal_option, json_option, print_json, print_styled, table
from clearcrew._keys import scrub
from clearcrew.errors import SetupError
from clearcrew.files._sheets import safe_cell
from clearcrew.journal import Journal, JournalReader

_LONGEST_QUERY = 1_000_000


@click.command()
@click.argument("query")
@click.option("--format", "form", type=click.Choice(["table", "csv", "json"]), help="Default: table.")
@journal_option
@json_option
def sql(query: str, form: str | None, journal: Journal, as_json: bool) -> None:
    """Run one read-only query. A QUERY of - is read from stdin.

    The views are runs, spans, model_calls, seen, tool_calls and findings.
    """
    if as_json and form not in (None, "json"):
        raise SetupError(f"Give either --json or --format {form}.")
    columns, found = JournalReader(journal).query(_read_query(query))
    if not columns:
        raise SetupError('The query is empty. Try: clearcrew sql "SELECT * FROM runs"')
    rows = [[_json_value(value) for value in row] for row in found]
    if as_json or form == "json":
        if twice := next((name for name in columns if columns.count(name) > 1), None):
            raise SetupError(
                f"Two columns are called {twice!r}, and JSON can keep only one. Rename one with AS."
            )
        print_json([dict(zip(columns, row, strict=True)) for row in rows])
    elif form == "csv":
        sheet = io.StringIO()
        csv.writer(sheet, lineterminator="\n").writerows(map(safe_cell, row) for row in [columns, *rows])
        click.echo(scrub(sheet.getvalue()), nl=False)
    else:
        numbers = [name for n, name in enumerate(columns) if not any(isinstance(r[n], str) for r in rows)]
        cells = (["NULL" if value is None else value for value in row] for row in rows)
        print_styled(table(columns, cells, numbers=numbers))


def _read_query(query: str) -> str:
    try:
        query = sys.stdin.read(_LONGEST_QUERY + 1).removeprefix("\ufeff") if query == "-" else query
        query.encode()
    except UnicodeError:
        raise SetupError("The query is not valid text. Save it as UTF-8.") from None
    if len(query) > _LONGEST_QUERY:
        raise SetupError(f"The query is longer than {_LONGEST_QUERY:,} characters. Shorten it.")
    return query


def _json_value(value: Any) -> Any:
    """JSON has neither bytes nor infinity."""
    if isinstance(value, bytes):
        return value.hex()
    return str(value) if isinstance(value, float) and math.isinf(value) else value


COMMANDS = [sql]
