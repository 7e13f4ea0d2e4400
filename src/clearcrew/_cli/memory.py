"""Commands that list and reset what crews remember."""

from __future__ import annotations

import os
from typing import TYPE_CHECKING

import click

from clearcrew._cli.common import journal_option, json_option, print_json, show, table, tell
from clearcrew._text import clip
from clearcrew.journal import Journal

if TYPE_CHECKING:
    from clearcrew.knowledge import Memory

scope_option = click.option("--scope", help="Only this scope, such as one user's id.")
crew_option = click.option("--crew", metavar="NAME", help="Only this crew.")
path_option = click.option(
    "--path",
    type=click.Path(exists=True, dir_okay=False),
    help="The memory's file. Default: beside the journal, or in its PostgreSQL database.",
)


@click.group()
def memory() -> None:
    """List or reset what crews remember."""


@memory.command("list")
@scope_option
@crew_option
@path_option
@journal_option
@json_option
def list_(scope: str | None, crew: str | None, path: str | None, journal: Journal, as_json: bool) -> None:
    """List memories, newest first."""
    store = _memory(path, journal)
    found = store.list(scope=scope, crew=crew)
    if as_json:
        print_json([each._asdict() for each in found])
    elif found:
        rows = [(m.created_at, m.crew, m.scope, m.task, clip(" ".join(m.text.split()))) for m in found]
        show(table(["when", "crew", "scope", "task", "text"], rows))
    else:
        tell(f"No memories found in {store._open(journal.location).location}.")


@memory.command()
@scope_option
@crew_option
@path_option
@journal_option
@json_option
def reset(scope: str | None, crew: str | None, path: str | None, journal: Journal, as_json: bool) -> None:
    """Remove memories: all of them, unless --scope or --crew is given."""
    store = _memory(path, journal)
    removed = store.reset(scope=scope, crew=crew)
    if as_json:
        print_json({"removed": removed})
        return
    place = store._open(journal.location).location
    tell(f"Removed {removed:,} {'memory' if removed == 1 else 'memories'} from {place}.")
    if removed and "://" in place:
        tell("PostgreSQL's files, log and backups may hold the text for some time yet.")
    if removed and ("://" in journal.location or os.path.exists(journal.location)):
        tell("The journal still holds the runs that they came from. Remove those with: clearcrew prune")


def _memory(path: str | None, journal: Journal) -> Memory:
    from clearcrew.knowledge import Memory

    return Memory(path, journal=journal)


COMMANDS = [memory]
