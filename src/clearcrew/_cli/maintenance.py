"""Commands that look after the journal's runs, a project's imports, and what crews remember."""

from __future__ import annotations

import contextlib
import dataclasses
import os
from datetime import timedelta
from pathlib import Path
from typing import TYPE_CHECKING

import click

from clearcrew._cli.common import journal_option, json_option, print_json, print_styled, read_age, table, tell
from clearcrew._cli.selection import read_metadata
from clearcrew._text import clip, escape_controls, format_count
from clearcrew.errors import ClearCrewError, SetupError
from clearcrew.journal import Journal, JournalReader, Subject, forget, read_subject

if TYPE_CHECKING:
    from clearcrew.knowledge import Memory

_scope_option = click.option("--scope", help="Only this scope, such as one user's id.")
_session_option = click.option("--session", help="Only this session.")
_crew_option = click.option("--crew", metavar="NAME", help="Only this crew.")
_path_option = click.option(
    "--path",
    type=click.Path(exists=True, dir_okay=False),
    help="The memory's file. Default: beside the journal, or in its PostgreSQL database.",
)


@click.command()
@click.option(
    "--older-than", metavar="AGE", callback=read_age, help="Only runs begun before this: 12h, 30d, 8w."
)
@click.option("--keep", type=click.IntRange(0), metavar="N", help="Spare the latest N live runs.")
@click.option(
    "--paused", is_flag=True, help="Also runs that wait for a person, or stopped after a side effect."
)
@click.option("--dry-run", is_flag=True, help="List the runs, and remove nothing.")
@journal_option
@json_option
def prune(
    older_than: timedelta | None,
    keep: int | None,
    paused: bool,
    dry_run: bool,
    journal: Journal,
    as_json: bool,
) -> None:
    """Remove old runs and their text for good."""
    JournalReader(journal).check_exists()
    runs = journal.prune(older_than=older_than, keep=keep, paused=paused, dry_run=dry_run)
    if as_json:
        print_json({"runs": runs, "dry_run": dry_run})
        return
    if dry_run:
        for run_id in runs:
            tell(run_id)
    verb = "Would remove" if dry_run else "Removed"
    tell(f"{verb} {format_count(len(runs), 'run')} from {journal.location}.")


@click.command("forget")
@click.option("--run-id", metavar="RUN", help="One run.")
@click.option("--session", help="Every run and memory of this session.")
@click.option(
    "--metadata",
    metavar="NAME=VALUE|JSON",
    multiple=True,
    help="Every run whose metadata has all these values.",
)
@click.option(
    "--memory-file",
    "files",
    metavar="FILE",
    multiple=True,
    help="A Memory(path=) that the journal does not know of.",
)
@click.option("--dry-run", is_flag=True, help="List the runs, and remove nothing.")
@journal_option
@json_option
def forget_person(
    run_id: str | None,
    session: str | None,
    metadata: tuple[str, ...],
    files: tuple[str, ...],
    dry_run: bool,
    journal: Journal,
    as_json: bool,
) -> None:
    """Remove a person's runs and memories for good."""
    if (run_id is not None) + (session is not None) + bool(metadata) != 1:
        raise click.UsageError("Say whose data to forget, with one of --run-id, --session and --metadata.")
    reader = JournalReader(journal)
    reader.check_exists()
    if run_id:
        with contextlib.suppress(SetupError):  # a pruned run may have left memories
            run_id = reader.find(run_id, strict=True).run_id
    subject = Subject(labels=read_metadata(metadata)) if metadata else read_subject(run_id, session, None)
    result = forget(journal, subject, files, dry_run=dry_run)
    if as_json:
        print_json(dataclasses.asdict(result) | {"dry_run": dry_run})
        return
    for removed in result.run_ids:
        click.echo(escape_controls(removed))
    runs, memories = format_count(len(result.run_ids), "run"), _count_memories(result.memories)
    tell(f"{'Would remove' if dry_run else 'Removed'} {runs} and {memories} from {journal.location}.")
    for note in result.notes():
        tell(note)
    if "://" in journal.location and not dry_run:
        tell("PostgreSQL's write-ahead log, replicas and backups may hold the text for some time yet.")


def _count_memories(number: int) -> str:
    return f"{number:,} {'memory' if number == 1 else 'memories'}"


@click.command()
@click.argument("run")
@click.argument("file", type=click.Path(dir_okay=False))
@journal_option
def save(run: str, file: str, journal: Journal) -> None:
    """Save a run as one file, to replay in a test."""
    journal.save(run, file)
    tell(f"Saved {file}. It holds every prompt and reply of the run.")


@click.command()
@click.argument("path", default=".", type=click.Path(exists=True, path_type=Path))
@click.option("--apply", "applies", is_flag=True, help="Write the changes.")
@json_option
def migrate(path: Path, applies: bool, as_json: bool) -> None:
    """Show a CrewAI project's imports as clearcrew's, and what will differ."""
    from clearcrew.compat._migration import plan_migration

    found = plan_migration(path)
    edited = [change for change in found if change.new != change.old]
    if applies:
        for change in edited:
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


@click.group()
def memory() -> None:
    """List or reset what crews remember."""


@memory.command("list")
@_scope_option
@_session_option
@_crew_option
@_path_option
@journal_option
@json_option
def list_memories(
    scope: str | None,
    session: str | None,
    crew: str | None,
    path: str | None,
    journal: Journal,
    as_json: bool,
) -> None:
    """List memories, newest first."""
    store = _open_memory(path, journal)
    found = store.list(scope=scope, session=session, crew=crew)
    if as_json:
        print_json([each._asdict() for each in found])
    elif found:
        rows = [
            (m.created_at, m.crew, m.scope, m.session, m.task, clip(" ".join(m.text.split()))) for m in found
        ]
        print_styled(table(["when", "crew", "scope", "session", "task", "text"], rows))
    else:
        tell(f"No memories found in {store._open(journal.location).location}.")


@memory.command()
@_scope_option
@_session_option
@_crew_option
@_path_option
@journal_option
@json_option
def reset(
    scope: str | None,
    session: str | None,
    crew: str | None,
    path: str | None,
    journal: Journal,
    as_json: bool,
) -> None:
    """Remove memories: all of them, unless --scope, --session or --crew is given."""
    store = _open_memory(path, journal)
    removed = store.reset(scope=scope, session=session, crew=crew)
    if as_json:
        print_json({"removed": removed})
        return
    place = store._open(journal.location).location
    tell(f"Removed {_count_memories(removed)} from {place}.")
    if removed and "://" in place:
        tell("PostgreSQL's files, log and backups may hold the text for some time yet.")
    if removed and ("://" in journal.location or os.path.exists(journal.location)):
        tell("The journal still holds the runs that they came from. To remove both, use: clearcrew forget")


def _open_memory(path: str | None, journal: Journal) -> Memory:
    from clearcrew.knowledge import Memory

    return Memory(path, journal=journal)


COMMANDS = [save, prune, forget_person, migrate, memory]
