"""The command that scores a crew on labelled cases."""

from __future__ import annotations

import contextlib
import csv
import io
import os
import sys
from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING, Any, TextIO

import click

from clearcrew._atomic import is_database, replace_file
from clearcrew._cli.common import (
    FAILED,
    json_option,
    own_journal_option,
    print_json,
    queue_option,
    tell,
    temporal_option,
)
from clearcrew._cli.run import budget_option, with_limits
from clearcrew._text import format_list
from clearcrew.errors import SetupError
from clearcrew.files._sheets import safe_cell
from clearcrew.journal import Journal

if TYPE_CHECKING:
    from clearcrew._eval.evaluation import Evaluation, Variant
    from clearcrew._runtime.config import Runnable

_SHEET_COLUMNS = (
    "case repeat run_id status is_miss calls tokens usd ms finding answer"  # attributes of a Trial
)


def _read_pairs(_: click.Context, __: click.Parameter, given: tuple[str, ...]) -> dict[str, str]:
    pairs = {key: value for key, _, value in (pair.rpartition("=") for pair in given)}
    if len(pairs) < len(given):
        raise click.BadParameter("give each name once.")
    return pairs


@click.command("eval")
@click.argument("target")
@click.argument("cases")
@click.option("--vs", metavar="OTHER", help="Another TARGET, a function as module:name, or model=NAME.")
@click.option("--model", help="Use this model for every agent of TARGET.")
@click.option(
    "--rename", multiple=True, metavar="COLUMN=NAME", callback=_read_pairs, help="As in team=expect_tasks."
)
@click.option(
    "--scorer", "scorers", multiple=True, metavar="MODULE:NAME", help="A function of (case, result)."
)
@click.option(
    "--judge", "rules", multiple=True, metavar="RULE", help="A rule for a model to judge answers by."
)
@click.option("--judge-model", metavar="NAME", help="Default: the default model.")
@click.option(
    "--allow",
    multiple=True,
    metavar="NAME",
    help="Let this tool, Step or callback have its side effect, or all.",
)
@click.option(
    "--approve", is_flag=True, help="Approve the calls that need it and would really run. Default: deny."
)
@click.option("--repeats", type=click.IntRange(1), default=1, help="Runs of each case.")
@click.option("--at-once", type=click.IntRange(1), default=8, show_default=True, help="Runs at a time.")
@click.option("--resume", metavar="NAME", help="Go on with that evaluation. Finished runs cost nothing.")
@click.option(
    "--min",
    "floors",
    multiple=True,
    metavar="[METRIC=]SHARE",
    callback=_read_pairs,
    help="Exit with 1 below this.",
)
@click.option(
    "--csv", "sheet", type=click.File("a", encoding="utf-8", lazy=False), help="Write a row for each run."
)
@click.option("--workers", is_flag=True, help="Have the cluster's workers do the runs.")
@temporal_option
@queue_option
@own_journal_option
@budget_option
@json_option
def evaluate(
    target: str,
    cases: str,
    floors: dict[str, str],
    sheet: TextIO | None,
    journal: str | None,
    workers: bool,
    temporal: str | None,
    queue: str | None,
    as_json: bool,
    **options: Any,
) -> None:
    """Score a crew on labelled cases, from a CSV, XLSX or JSON Lines file."""
    from clearcrew._eval.evaluation import runs_of
    from clearcrew._eval.report import format_report
    from clearcrew._runtime.bridge import run_sync
    from clearcrew._runtime.config import override_runs, resolve_journal

    if not os.path.exists(cases):
        cases = cases.removeprefix("@")  # Errors spell a file's options as for an input: @file?name=value.
    evaluation = _build_evaluation(target, cases, **options)
    if workers or temporal or queue:
        _use_workers(evaluation, journal, temporal, queue)
    cases_file = cases.partition("?")[0]
    if sheet and os.path.isfile(cases_file) and os.path.samefile(sheet.name, cases_file):
        raise SetupError("--csv names the file of cases, which it would overwrite. Name another.")
    if sheet and is_database(sheet.name):
        raise SetupError(f"{sheet.name} is a database, such as a journal. Name another file for --csv.")
    if options["resume"]:
        used = Journal(journal) if journal else resolve_journal(evaluation.variants[0].journal)
        if not runs_of(evaluation.name, used):
            raise SetupError(f"{used.location} has no evaluation {evaluation.name!r} to resume.")
    minimums = _read_minimums(floors, evaluation.metrics)
    tell(f"If this is cut short, go on with: --resume {evaluation.name}")
    total = len(evaluation.cases) * evaluation.repeats * len(evaluation.variants)
    with override_runs(journal=journal), _progress(total) as advance, contextlib.redirect_stdout(sys.stderr):
        report = run_sync(evaluation.run(advance))
    if sheet:
        _write_sheet(evaluation, sheet)
    if as_json:
        print_json(report)
    else:
        click.echo(format_report(report))
    shortfalls = list(_shortfalls(report["sides"][0]["metrics"], minimums))
    for line in shortfalls:
        tell(line)
    sys.exit(FAILED if shortfalls or report["stopped"] else 0)


def _build_evaluation(
    target: str,
    cases: str,
    *,
    vs: str | None,
    model: str | None,
    rename: dict[str, str],
    scorers: tuple[str, ...],
    rules: tuple[str, ...],
    judge_model: str | None,
    resume: str | None,
    budget: dict[str, Any],
    allow: tuple[str, ...],
    approve: bool,
    repeats: int,
    at_once: int,
) -> Evaluation:
    from clearcrew._cli.target import load_function, load_subject
    from clearcrew._eval.evaluation import Evaluation
    from clearcrew._eval.scoring import Judge, read_cases
    from clearcrew.files._read import read_argument

    parsed_cases = read_cases(read_argument(cases), rename)
    subject = load_subject(target)
    variants = [_build_variant(model or target, subject, model)]
    if vs and vs.startswith("model="):
        other_model = vs.removeprefix("model=")
        variants.append(_build_variant(other_model, subject, other_model))
    elif vs:
        variants.append(_build_variant(vs, load_subject(vs), None))
    functions = [load_function(scorer) for scorer in scorers]
    judges = [Judge(rule, judge_model) for rule in rules]
    allowed = [name.strip() for names in allow for name in names.split(",")]
    evaluation = Evaluation(
        variants,
        parsed_cases,
        [*functions, *judges],
        repeats,
        at_once,
        with_limits(None, budget),
        allow=allowed,
        approves=approve,
    )
    if resume:
        evaluation.name = resume
    return evaluation


def _build_variant(name: str, subject: Runnable | Callable[..., Any], model: str | None) -> Variant:
    from clearcrew._agent.llm import LLM
    from clearcrew._crew.api import Crew
    from clearcrew._eval.evaluation import Variant

    check_inputs = subject._prepare if isinstance(subject, Crew) else None
    return Variant(name, subject, LLM(model) if model else None, check_inputs)


def _use_workers(
    evaluation: Evaluation, journal: str | None, temporal: str | None, queue: str | None
) -> None:
    from clearcrew._service.client import Cluster

    budget, variants = evaluation.budget, evaluation.variants
    if (budget.calls, budget.tokens, budget.usd) != (None, None, None):
        raise SetupError(
            "Workers cannot share a --budget, except of seconds. Limit each run with Crew(budget=)."
        )
    subjects: list[Any] = [variant.subject for variant in variants]  # Cluster refuses a function
    clusters = [Cluster(subject, journal=journal, temporal=temporal, queue=queue) for subject in subjects]
    if subjects[0] is not subjects[-1] and clusters[0].queue == clusters[-1].queue:
        raise SetupError(
            f"Both crews have the queue {clusters[0].queue!r}, so the same workers would do both. "
            "Give each its own Crew(name=), and its own workers."
        )
    evaluation.variants = [
        variant._replace(
            check_inputs=cluster._validate_inputs if variant.check_inputs else None,
            run_remotely=cluster.akickoff,
        )
        for variant, cluster in zip(variants, clusters, strict=True)
    ]


def _split_figure(figure: str) -> tuple[str, str]:
    """The metric and the kind of rate that a name in --min means, as in "tasks.recall"."""
    if figure.endswith((".precision", ".recall")):
        metric, _, kind = figure.rpartition(".")
        return metric, kind
    return figure, "accuracy"


def _read_minimums(floors: dict[str, str], metrics: set[str]) -> dict[str, float]:
    """The lowest share that --min allows for each figure. The name "" stands for every metric's accuracy."""
    for figure, share in floors.items():
        if figure and figure not in metrics and _split_figure(figure)[0] not in metrics:
            raise SetupError(f"--min names {figure!r}, but the metrics are {format_list(sorted(metrics))}.")
        if not share.replace(".", "", 1).isdecimal() or float(share) > 1:
            raise SetupError(f"--min takes a share from 0 to 1, such as 0.9, not {share!r}.")
    return {figure: float(share) for figure, share in floors.items()}


def _shortfalls(metrics: dict[str, Any], minimums: dict[str, float]) -> Iterator[str]:
    for figure, minimum in minimums.items():
        named, kind = _split_figure(figure)
        names = [named] if named else list(metrics)
        for name in names or ["nothing was scored"]:
            rate = metrics.get(name, {}).get(kind)
            value = rate["value"] if rate else 0
            if value < minimum:
                yield f"{name}: {kind} is {value:.1%}, below {minimum:.1%}."


@contextlib.contextmanager
def _progress(total: int) -> Iterator[Callable[[], None]]:
    from clearcrew._display.live import live_area

    row = live_area.add("runs", total)

    def advance() -> None:
        row.done += 1
        if not live_area.is_available() and row.done % max(total // 10, 1) == 0:
            tell(f"{row.done} of {total} runs")

    try:
        yield advance
    finally:
        live_area.remove(row)


def _write_sheet(evaluation: Evaluation, sheet: TextIO) -> None:
    """The file was opened before the runs, so that a bad path cost nothing, and is replaced only now."""
    from clearcrew._eval.report import format_labels

    metrics = dict.fromkeys(name for trials in evaluation.trials for trial in trials for name in trial.marks)
    columns = _SHEET_COLUMNS.split()
    rows: list[list[Any]] = [
        ["side", *columns, *(f"{metric} {end}" for metric in metrics for end in ("expected", "got"))]
    ]
    for variant, trials in zip(evaluation.variants, evaluation.trials, strict=True):
        for trial in trials:
            row = [variant.name, *(getattr(trial, column) for column in columns)]
            for metric in metrics:
                marks = trial.marks.get(metric, [])
                row.append("; ".join(format_labels(mark.expected) for mark in marks))
                row.append("; ".join(format_labels(mark.got) for mark in marks))
            rows.append(row)
    text = io.StringIO()
    csv.writer(text).writerows([map(safe_cell, row) for row in rows])
    replace_file(sheet.name, text.getvalue().encode("utf-8-sig", "replace"), private=True)


COMMANDS = [evaluate]
