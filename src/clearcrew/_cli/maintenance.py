"""Commands that look after a journal."""

from __future__ import annotations

from datetime import timedelta

import click

from clearcrew._cli.common import journal_option, json_option, print_json, read_age, tell
from clearcrew._text import format_count
from clearcrew.journal import Journal, JournalReader


@click.command()
@click.option(
    "--older-than", metavar="AGE", callback=read_age, help="Only runs begun before this: 12h, 30d, 8w."
)
@click.option("--keep", type=click.IntRange(0), metavar="N", help="Spare the latest N runs.")
@click.option("--paused", is_flag=True, help="Also runs that wait for a person.")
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
    for run_id in runs if dry_run else ():
        tell(run_id)
    tell(
        f"{'Would remove' if dry_run else 'Removed'} {format_count(len(runs), 'run')} from {journal.location}."
    )


@click.command()
@click.argument("run")
@click.argument("file", type=click.Path(dir_okay=False))
@journal_option
def save(run: str, file: str, journal: Journal) -> None:
    """Save a run as one file, to replay in a test."""
    journal.save(run, file)
    tell(f"Saved {file}. It holds every prompt and reply of the run.")


COMMANDS = [save, prune]
