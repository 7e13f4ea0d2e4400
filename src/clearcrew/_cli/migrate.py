"""The command that moves a project's imports from CrewAI to clearcrew."""

from __future__ import annotations

from pathlib import Path

import click

from clearcrew._cli.common import json_option, print_json, tell
from clearcrew._text import escape_controls, format_count
from clearcrew.errors import ClearCrewError


@click.command()
@click.argument("path", default=".", type=click.Path(exists=True, path_type=Path))
@click.option("--apply", "applies", is_flag=True, help="Write the changes.")
@json_option
def migrate(path: Path, applies: bool, as_json: bool) -> None:
    """Show a CrewAI project's imports as clearcrew's, and what will differ."""
    from clearcrew.compat._migration import plan_migration

    found = plan_migration(path)
    edited = [change for change in found if change.new != change.old]
    for change in edited if applies else ():
        try:
            change.apply()
        except OSError as error:
            raise ClearCrewError(
                f"{change.path} cannot be written: {error.strerror}. Fix that, and run this again."
            ) from None
    notes = [{"file": change.path.as_posix(), **note._asdict()} for change in found for note in change.notes]
    if as_json:
        files = [{"file": change.path.as_posix(), "diff": change.diff} for change in edited]
        print_json({"applied": applies, "changes": files, "notes": notes})
        return
    for change in edited:
        click.echo(escape_controls(change.diff) + "\n")
    for note in notes:
        click.echo(escape_controls("{file}:{line}: {kind}: {message}".format(**note)))
    if not edited:
        tell("There is no import to change.")
    elif applies:
        tell(
            f"Changed {format_count(len(edited), 'file')}. In your dependencies, put clearcrew in crewai's place."
        )
    else:
        tell(f"Would change {format_count(len(edited), 'file')}. To do it, add --apply.")


COMMANDS = [migrate]
