"""The command that says what broke."""

from __future__ import annotations

import dataclasses
import sys
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

import click

from clearcrew._analysis.groups import RunGroup, sort_groups, tally_groups
from clearcrew._cli.common import (
    journal_option,
    json_option,
    print_json,
    print_styled,
    status_text,
    text,
)
from clearcrew._cli.selection import (
    SELECTION_OPTIONS,
    RunSelection,
    explain_groups,
    groups_json,
    key_cells,
    selection_options,
)
from clearcrew._display.styles import StyledText
from clearcrew._json import Json
from clearcrew._layout import unstyle
from clearcrew._text import clip, format_count
from clearcrew.journal import Journal, JournalReader, RunReader

if TYPE_CHECKING:
    from clearcrew._analysis.doctor import ChainLink, Diagnosis
    from clearcrew._analysis.patterns import CrewFinding, PatternFinder, PatternReport
    from clearcrew._findings import Finding

_RUNS = 100
_MOST_FINDINGS = 20
_NONE_FITS = "No run fits. `clearcrew runs` lists them."
_OUTCOMES = {
    "passed up": "It was passed up, and ended the run.",
    "absorbed": "It was absorbed: the work went on over it.",
}


@click.command()
@click.argument("run", required=False)
@click.option(
    "--runs",
    type=click.IntRange(1, 10**9),
    metavar="N",
    help=f"Look over the latest N runs that fit. Default: {_RUNS}, or all with a period or --by.",
)
@selection_options
@journal_option
@json_option
def doctor(
    run: str | None, runs: int | None, selection: RunSelection, journal: Journal, as_json: bool
) -> None:
    """Say what broke first in a run, or what keeps breaking in many."""
    from clearcrew._analysis.doctor import diagnose
    from clearcrew._analysis.patterns import find_patterns

    if runs is None and not selection.is_given:
        diagnosis = diagnose(JournalReader(journal).find(run or "last"))
        if as_json:
            print_json(dataclasses.asdict(diagnosis))
        else:
            print_styled(*_diagnosis_lines(diagnosis))
        return
    if run:
        raise click.UsageError(f"Give either one RUN, or --runs, {SELECTION_OPTIONS} for many.")
    limit = runs or (sys.maxsize if selection.has_period or selection.by else _RUNS)
    records = selection.runs(journal, limit=limit)
    if selection.by:
        _print_groups(records, selection.by, as_json)
    elif as_json:
        print_json(_report_json(find_patterns(records)))
    else:
        print_styled(*_report_lines(find_patterns(records, all_ids=False)))


def _print_groups(records: Iterator[RunReader], levels: Sequence[str], as_json: bool) -> None:
    from clearcrew._analysis.patterns import PatternFinder

    groups = tally_groups(records, levels, lambda: PatternFinder(all_ids=as_json), PatternFinder.add_run)
    groups = sort_groups(groups, levels, lambda group: group.statuses["failed"] + group.statuses["degraded"])
    if as_json:
        print_json(groups_json(levels, groups, lambda finder: _report_json(finder.report())))
    elif groups:
        lines = [line for group in groups for line in _group_lines(levels, group)]
        print_styled(*lines[1:], *explain_groups(levels, groups))
    else:
        print_styled(text(_NONE_FITS))


def _group_lines(levels: Sequence[str], group: RunGroup[PatternFinder]) -> Iterator[StyledText]:
    title = ", ".join(
        f"{level} {unstyle(cell)}" for level, cell in zip(levels, key_cells(group), strict=True)
    )
    counts = ", ".join(f"{count:,} {status}" for status, count in group.statuses.most_common())
    patterns = list(_pattern_lines(group.tally.report()))
    yield text("")
    summary = f"  {format_count(group.runs, 'run')}: {counts}.{'' if patterns else ' Nothing recurs.'}"
    yield text(f"━━ {title}", "bold") + summary
    yield from patterns


def _diagnosis_lines(diagnosis: Diagnosis) -> Iterator[StyledText]:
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


def _report_json(report: PatternReport) -> dict[str, Json]:
    recurring = list(map(_pattern_json, report.recurring))
    could_be_code = list(map(_pattern_json, report.could_be_code))
    return {"runs": report.runs, "recurring": recurring, "could_be_code": could_be_code}


def _pattern_json(pattern: CrewFinding) -> dict[str, Json]:
    fields = dataclasses.asdict(pattern)
    return {"crew": fields.pop("crew"), **fields.pop("finding"), **fields}


def _report_lines(report: PatternReport) -> Iterator[StyledText]:
    if not report.runs:
        yield text(_NONE_FITS)
        return
    patterns = list(_pattern_lines(report))
    yield text(f"Looked over {format_count(report.runs, 'run')}.{'' if patterns else ' Nothing recurs.'}")
    yield from patterns


def _pattern_lines(report: PatternReport) -> Iterator[StyledText]:
    from clearcrew._analysis.patterns import RecurringFinding

    patterns = [*report.recurring, *report.could_be_code]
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


def _finding_line(finding: Finding) -> StyledText:
    line = text(f"  {finding.layer}/{finding.code}", "red" if finding.certain else "yellow")
    where = ", ".join(filter(None, [finding.task and f"task {finding.task}", finding.agent]))
    if where:
        line += text(f" ({where})")
    return line + text(f": {clip(finding.message, 400)}")


COMMANDS = [doctor]
