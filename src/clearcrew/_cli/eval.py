"""The command that scores a crew on labelled cases."""

from __future__ import annotations

import contextlib
import csv
import os
import sys
from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING, Any, TextIO

import click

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
from clearcrew._cli.sheets import safe_cell
from clearcrew._text import format_list
from clearcrew.errors import SetupError
from clearcrew.journal import Journal

if TYPE_CHECKING:
    from clearcrew._eval.evaluation import Evaluation


def _pairs(_: click.Context, parameter: click.Parameter, given: tuple[str, ...]) -> dict[str, str]:
    return {key: value for key, _, value in (pair.rpartition("=") for pair in given)}


@click.command("eval")
@click.argument("target")
@click.argument("cases")
@click.option("--vs", metavar="OTHER", help="Another TARGET, a function as module:name, or model=NAME.")
@click.option("--model", help="Use this model for every agent of TARGET.")
@click.option(
    "--rename", multiple=True, metavar="COLUMN=NAME", callback=_pairs, help="As in team=expect_tasks."
)
@click.option(
    "--scorer", "scorers", multiple=True, metavar="MODULE:NAME", help="A function of (case, result)."
)
@click.option(
    "--judge", "rules", multiple=True, metavar="RULE", help="A rule for a model to judge answers by."
)
@click.option("--judge-model", metavar="NAME", help="Default: the default model.")
@click.option("--repeats", type=click.IntRange(1), default=1, help="Runs of each case.")
@click.option("--at-once", type=click.IntRange(1), default=8, show_default=True, help="Runs at a time.")
@click.option("--resume", metavar="NAME", help="Go on with that evaluation. Finished runs cost nothing.")
@click.option(
    "--min",
    "floors",
    multiple=True,
    metavar="[METRIC=]SHARE",
    callback=_pairs,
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
    from clearcrew._eval.report import as_text
    from clearcrew._runtime.bridge import run_sync
    from clearcrew._runtime.config import override_runs, resolve_journal

    evaluation = _evaluation(target, cases, **options)
    if workers or temporal or queue:
        _fan_out(evaluation, journal, temporal, queue)
    if sheet and os.path.isfile(source := cases.partition("?")[0]) and os.path.samefile(sheet.name, source):
        raise SetupError("--csv names the file of cases, which it would overwrite. Name another.")
    subject = evaluation.sides[0].subject
    kept_in = Journal(journal) if journal else resolve_journal(getattr(subject, "journal", None))
    begun = "SELECT 1 FROM runs WHERE run_id > ?1 || '-' AND run_id < ?1 || '.' LIMIT 1"
    if options["resume"] and not kept_in.sql(begun, [evaluation.name]):
        raise SetupError(f"{kept_in.location} has no evaluation {evaluation.name!r} to resume.")
    least = _shares(floors, evaluation)
    tell(f"If this is cut short, go on with: --resume {evaluation.name}")
    total = len(evaluation.cases) * evaluation.repeats * len(evaluation.sides)
    with (
        override_runs(journal=journal),
        _progress(total) as evaluation.on_trial,
        contextlib.redirect_stdout(sys.stderr),
    ):
        report = run_sync(evaluation.run())
    if sheet:
        _write_sheet(evaluation, sheet)
    if as_json:
        print_json(report)
    else:
        click.echo(as_text(report))
    below = list(_below(report["sides"][0]["metrics"], least))
    for line in below:
        tell(line)
    sys.exit(FAILED if below or report["stopped"] else 0)


def _evaluation(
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
    **settings: int,
) -> Evaluation:
    from clearcrew._agent.llm import LLM
    from clearcrew._cli.target import load_function, load_subject
    from clearcrew._eval.cases import read_cases
    from clearcrew._eval.evaluation import Evaluation, Side
    from clearcrew._eval.judge import Judge
    from clearcrew._runtime.budget import Budget
    from clearcrew.files._read import read_argument

    read = read_cases(read_argument(cases), rename)
    sides = [Side(model or target, subject := load_subject(target), LLM(model) if model else None)]
    if vs and vs.startswith("model="):
        sides.append(Side(vs.removeprefix("model="), subject, LLM(vs.removeprefix("model="))))
    elif vs:
        sides.append(Side(vs, load_subject(vs)))
    scoring: list[Callable[..., Any]] = [
        *map(load_function, scorers),
        *(Judge(rule, judge_model) for rule in rules),
    ]
    evaluation = Evaluation(
        sides, read, scoring, settings["repeats"], settings["at_once"], with_limits(Budget(), budget)
    )
    evaluation.name = resume or evaluation.name
    return evaluation


def _fan_out(evaluation: Evaluation, journal: str | None, temporal: str | None, queue: str | None) -> None:
    from clearcrew._service.client import Cluster

    budget, sides = evaluation.budget, evaluation.sides
    if (budget.calls, budget.tokens, budget.usd) != (None, None, None):
        raise SetupError(
            "Workers cannot share a --budget, except of seconds. Limit each run with Crew(budget=)."
        )
    clusters = [Cluster(side.subject, journal=journal, temporal=temporal, queue=queue) for side in sides]
    if sides[0].subject is not sides[-1].subject and clusters[0].queue == clusters[-1].queue:
        raise SetupError(
            f"Both crews have the queue {clusters[0].queue!r}, so the same workers would do both. "
            "Give each its own Crew(name=), and its own workers."
        )
    evaluation.sides = [side._replace(workers=cluster) for side, cluster in zip(sides, clusters, strict=True)]


def _shares(floors: dict[str, str], evaluation: Evaluation) -> dict[str, float]:
    metrics = {name for case in evaluation.cases for name in case.expect} | {
        s.__name__ for s in evaluation.scorers
    }
    for name, share in floors.items():
        if (
            name
            and name not in metrics
            and not (name.rpartition(".")[0] in metrics and name.endswith((".precision", ".recall")))
        ):
            raise SetupError(f"--min names {name!r}, but the metrics are {format_list(sorted(metrics))}.")
        if not share.replace(".", "", 1).isdecimal() or float(share) > 1:
            raise SetupError(f"--min takes a share from 0 to 1, such as 0.9, not {share!r}.")
    return {name: float(share) for name, share in floors.items()}


def _below(metrics: dict[str, Any], least: dict[str, float]) -> Iterator[str]:
    for wanted, floor in least.items():
        name, _, kind = (
            wanted.rpartition(".") if wanted.endswith((".precision", ".recall")) else (wanted, "", "accuracy")
        )
        for each in [name] if name else metrics or ["nothing was scored"]:
            if (value := (metrics.get(each, {}).get(kind) or {"value": 0})["value"]) < floor:
                yield f"{each}: {kind} is {value:.1%}, below {floor:.1%}."


@contextlib.contextmanager
def _progress(total: int) -> Iterator[Callable[[], None]]:
    from rich.console import Console
    from rich.progress import MofNCompleteColumn, Progress

    console = Console(stderr=True)
    columns = *Progress.get_default_columns(), MofNCompleteColumn()
    with Progress(*columns, console=console, transient=True, disable=not console.is_terminal) as bar:
        row = bar.add_task("runs", total=total)

        def advance() -> None:
            bar.advance(row)
            if not console.is_terminal and (done := int(bar.tasks[0].completed)) % max(total // 10, 1) == 0:
                tell(f"{done} of {total} runs")

        yield advance


def _write_sheet(evaluation: Evaluation, sheet: TextIO) -> None:
    """The file was opened before the runs, so that a bad path cost nothing, and is emptied only now."""
    from clearcrew._eval.figures import written

    metrics = list(
        dict.fromkeys(name for trials in evaluation.trials for trial in trials for name in trial.marks)
    )
    fields = (
        "case",
        "repeat",
        "run_id",
        "status",
        "is_miss",
        "calls",
        "tokens",
        "usd",
        "ms",
        "finding",
        "answer",
    )
    rows: list[list[Any]] = [
        ["side", *fields, *(f"{name} {end}" for name in metrics for end in ("expected", "got"))]
    ]
    for side, trials in zip(evaluation.sides, evaluation.trials, strict=True):
        for trial in trials:
            marks = (
                "; ".join(written(m[end]) for m in trial.marks.get(name, ()))
                for name in metrics
                for end in (0, 1)
            )
            rows.append([side.name, *(getattr(trial, name) for name in fields), *marks])
    with open(sheet.name, "w", encoding="utf-8-sig", newline="") as file:
        csv.writer(file).writerows([map(safe_cell, row) for row in rows])


COMMANDS = [evaluate]
