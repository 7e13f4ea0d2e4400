"""The command that says what broke."""

from __future__ import annotations

import dataclasses
import math
import sys
import time
from collections.abc import Iterator
from datetime import timedelta
from typing import TYPE_CHECKING

import click

from clearcrew._cli.common import (
    journal_option,
    json_option,
    print_json,
    print_rich,
    read_age,
    status_text,
    text,
)
from clearcrew._json import Json
from clearcrew._text import clip, format_count
from clearcrew.journal import Journal, JournalReader

if TYPE_CHECKING:
    from rich.text import Text

    from clearcrew._analysis.doctor import ChainLink, Diagnosis
    from clearcrew._analysis.patterns import CrewFinding, PatternReport
    from clearcrew._findings import Finding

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
    from clearcrew._analysis.doctor import diagnose
    from clearcrew._analysis.patterns import find_patterns

    if runs is None and since is None and crew is None:
        diagnosis = diagnose(JournalReader(journal).find(run or "last"))
        if as_json:
            print_json(dataclasses.asdict(diagnosis))
        else:
            print_rich(*_diagnosis_lines(diagnosis))
        return
    if run:
        raise click.UsageError("Give either one RUN, or --runs, --since and --crew for many.")
    earliest, limit = -math.inf, runs or _RUNS
    if since is not None:
        earliest, limit = time.time() - since.total_seconds(), runs or sys.maxsize
    report = find_patterns(JournalReader(journal).runs(name=crew, since=earliest, limit=limit))
    if as_json:
        recurring = list(map(_pattern_json, report.recurring))
        could_be_code = list(map(_pattern_json, report.could_be_code))
        print_json({"runs": report.runs, "recurring": recurring, "could_be_code": could_be_code})
    else:
        print_rich(*_pattern_lines(report))


def _diagnosis_lines(diagnosis: Diagnosis) -> Iterator[Text]:
    yield text(f"{diagnosis.run_id}  ") + status_text(diagnosis.status) + text(f"  {diagnosis.statement}")
    origin = diagnosis.origin
    if origin:
        yield text("\nWhat broke first" if origin.certain else "\nSuspected", "bold")
        yield _finding_line(origin)
        yield from (text(f"    {line}", "dim") for line in (diagnosis.evidence or "").splitlines())
        yield text("  " + " → ".join(map(_link_name, diagnosis.chain)))
        if diagnosis.outcome in _OUTCOMES:
            yield text(f"  {_OUTCOMES[diagnosis.outcome]}")
        if origin.fix:
            yield text(f"  Fix: {origin.fix}", "green")
    elif diagnosis.status == "ok":
        yield text("Nothing is wrong that the journal can show.")
    sections = {
        "Other facts": diagnosis.facts,
        "Suspicions": diagnosis.suspicions,
        "Put right": diagnosis.recovered,
    }
    for heading, findings in sections.items():
        others = [finding for finding in findings if finding != origin]
        if others:
            yield text(f"\n{heading}", "bold")
        for finding in others[:_MOST_FINDINGS]:
            yield _finding_line(finding)
            # It is seldom the result of what broke first, so mending that would leave it.
            if finding.code == "lost-input" and finding not in diagnosis.recovered:
                yield text(f"    Fix: {finding.fix}", "green")
        if len(others) > _MOST_FINDINGS:
            yield text(f"  and {len(others) - _MOST_FINDINGS:,} more (--json has them all)", "dim")


def _link_name(link: ChainLink) -> str:
    name = clip(link.name, 40)
    return name if link.kind == "merge" else f"{link.kind} {name}"


def _pattern_json(pattern: CrewFinding) -> dict[str, Json]:
    fields = dataclasses.asdict(pattern)
    return {"crew": fields.pop("crew"), **fields.pop("finding"), **fields}


def _pattern_lines(report: PatternReport) -> Iterator[Text]:
    from clearcrew._analysis.patterns import RecurringFinding

    if not report.runs:
        yield text("No run fits. `clearcrew runs` lists them.")
        return
    patterns = [*report.recurring, *report.could_be_code]
    yield text(f"Looked over {format_count(report.runs, 'run')}.{'' if patterns else ' Nothing recurs.'}")
    for crew in dict.fromkeys(pattern.crew for pattern in patterns):
        yield text(f"\n{crew}", "bold")
        for pattern in (pattern for pattern in patterns if pattern.crew == crew):
            yield _finding_line(pattern.finding)
            standing = "A fact" if pattern.finding.certain else "A suspicion"
            if isinstance(pattern, RecurringFinding):
                yield text(f"    {standing} in {pattern.runs:,} of {pattern.of:,} runs.")
                if pattern.points_at_design:
                    tried = f"{pattern.prompts} prompts and {len(pattern.models)} models"
                    yield text(f"    It survived {tried}, which points at the design.", "yellow")
            else:
                yield text(f"    {standing} in {pattern.runs:,} runs.")
            yield text(f"    Fix: {pattern.finding.fix}", "green")


def _finding_line(finding: Finding) -> Text:
    line = text(f"  {finding.layer}/{finding.code}", "red" if finding.certain else "yellow")
    where = ", ".join(filter(None, [finding.task and f"task {finding.task}", finding.agent]))
    if where:
        line += text(f" ({where})")
    return line + text(f": {clip(finding.message, 400)}")


COMMANDS = [doctor]
