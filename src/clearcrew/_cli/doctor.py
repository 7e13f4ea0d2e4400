"""The command that says what broke."""

from __future__ import annotations

import sys
from collections.abc import Iterator
from datetime import timedelta
from typing import TYPE_CHECKING, Any

import click

from clearcrew._cli.common import journal_option, json_option, print_json, read_age, show, status_text, text
from clearcrew._text import clip, format_count
from clearcrew.journal import Journal, JournalReader

if TYPE_CHECKING:
    from rich.text import Text

_RUNS = 100
_MOST_FINDINGS = 20
_OUTCOMES = {
    "passed up": "It was passed up, and ended the run.",
    "absorbed": "It was absorbed: the work went on over it.",
}


@click.command()
@click.argument("run", required=False)
@click.option("--runs", type=click.IntRange(1, 10**9), metavar="N", help="Look over the latest N runs.")
@click.option(
    "--since", metavar="AGE", callback=read_age, help="Look over the runs of the last 12h, 7d or 8w."
)
@click.option("--crew", metavar="NAME", help=f"Look over this crew's runs: by default, its latest {_RUNS}.")
@journal_option
@json_option
def doctor(
    run: str | None,
    runs: int | None,
    since: timedelta | None,
    crew: str | None,
    journal: Journal,
    as_json: bool,
) -> None:
    """Say what broke first in a run, or what keeps breaking in many."""
    from clearcrew._analysis.doctor import doctor as examine
    from clearcrew._analysis.patterns import patterns, recent

    if runs is None and since is None and crew is None:
        report, lines = examine(JournalReader(journal).find(run or "last")), _one
    elif run:
        raise click.UsageError("Give either one RUN, or --runs, --since and --crew for many.")
    else:
        report, lines = (
            patterns(recent(journal, runs or (_RUNS if since is None else sys.maxsize), since, crew)),
            _many,
        )
    if as_json:
        print_json(report)
    else:
        show(*lines(report))


def _one(report: dict[str, Any]) -> Iterator[Text]:
    yield text(f"{report['run_id']}  ") + status_text(report["status"]) + text(f"  {report['statement']}")
    if origin := report["origin"]:
        yield text("\nWhat broke first" if origin["certain"] else "\nSuspected", "bold")
        yield _finding(origin)
        yield from (text(f"    {line}", "dim") for line in report["evidence"].splitlines())
        yield text("  " + " → ".join(map(_link, report["chain"])))
        if report["outcome"]:
            yield text(f"  {_OUTCOMES[report['outcome']]}")
        if origin["fix"]:
            yield text(f"  Fix: {origin['fix']}", "green")
    elif report["status"] == "ok":
        yield text("Nothing is wrong that the journal can show.")
    for heading, key in ("Other facts", "facts"), ("Suspicions", "suspicions"), ("Put right", "recovered"):
        if others := [finding for finding in report[key] if finding != origin]:
            yield text(f"\n{heading}", "bold")
            yield from map(_finding, others[:_MOST_FINDINGS])
            if len(others) > _MOST_FINDINGS:
                yield text(f"  and {len(others) - _MOST_FINDINGS:,} more (--json has them all)", "dim")


def _link(link: dict[str, Any]) -> str:
    name = clip(link["name"], 40)
    return name if link["kind"] == "merge" else f"{link['kind']} {name}"


def _many(report: dict[str, Any]) -> Iterator[Text]:
    if not report["runs"]:
        yield text("No run fits. `clearcrew runs` lists them.")
        return
    found = report["recurring"] + report["could_be_code"]
    yield text(f"Looked over {format_count(report['runs'], 'run')}.{'' if found else ' Nothing recurs.'}")
    for crew in dict.fromkeys(finding["crew"] for finding in found):
        yield text(f"\n{crew}", "bold")
        for finding in (finding for finding in found if finding["crew"] == crew):
            yield _finding(finding)
            of = f" of {finding['of']:,}" if "of" in finding else ""
            yield text(
                f"    {'A fact' if finding['certain'] else 'A suspicion'} in {finding['runs']:,}{of} runs."
            )
            if finding.get("points_at_design"):
                tried = f"{finding['prompts']} prompts and {len(finding['models'])} models"
                yield text(f"    It survived {tried}, which points at the design.", "yellow")
            yield text(f"    Fix: {finding['fix']}", "green")


def _finding(finding: dict[str, Any]) -> Text:
    where = ", ".join(filter(None, [finding["task"] and f"task {finding['task']}", finding["agent"]]))
    name = text(f"  {finding['layer']}/{finding['code']}", "red" if finding["certain"] else "yellow")
    return name + text(f"{f' ({where})' if where else ''}: {clip(finding['message'], 400)}")


COMMANDS = [doctor]
