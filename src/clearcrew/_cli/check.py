"""The `check` command."""

from __future__ import annotations

import dataclasses
import platform
import sys
import warnings
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from clearcrew import __version__
from clearcrew._cli.common import FAILED, USAGE, dollars, json_option, print_json
from clearcrew._console import printable
from clearcrew._text import format_count
from clearcrew.errors import ClearCrewWarning, SetupError

if TYPE_CHECKING:
    from clearcrew._cli.live import ModelReport
    from clearcrew._crew.api import Crew


@click.command()
@click.argument("target", required=False)
@click.argument("inputs", nargs=-1, metavar="[NAME=VALUE|NAME=@FILE]...")
@click.option("--mermaid", is_flag=True, help="Print the data flow as a Mermaid diagram.")
@click.option("--live", is_flag=True, help="Make a few tiny calls to each model, to prove that it works.")
@click.option(
    "--model", "models", multiple=True, metavar="NAME", help="With --live, check this model instead."
)
@json_option
def check(
    target: str | None,
    inputs: tuple[str, ...],
    mermaid: bool,
    live: bool,
    models: tuple[str, ...],
    as_json: bool,
) -> None:
    """Show who will see what, and the calls to expect. No call is made, except with --live.

    With --live and no TARGET, it checks the default model.
    """
    from clearcrew._cli.target import read_inputs

    if not live and (models or not target):
        raise click.UsageError("Name a TARGET, or add --live to check a model alone.")
    given, code = read_inputs(inputs), 0
    fields: dict[str, Any] = {"ok": True}
    warnings.simplefilter("ignore", ClearCrewWarning)  # the reports have them
    crew = None
    if target:
        crew, defaults = _load_crew(target)
        report = crew.check(defaults | given or None)
        fields, code = report.to_dict(), 0 if report.ok else USAGE
        if not as_json:
            click.echo(f"{report.mermaid if mermaid else report}" + "\n" * live)
    if live:
        found = _check_live(crew, models, is_printed=not as_json)
        fields |= {"ok": fields["ok"] and found["ok"], "live": found}
        code = code or (0 if found["ok"] else FAILED)
    if as_json:
        print_json(fields)
    sys.exit(code)


def _load_crew(target: str) -> tuple[Crew, dict[str, Any]]:
    from clearcrew._cli.target import load
    from clearcrew._crew.api import Crew

    crew, defaults, _ = load(target)
    if not isinstance(crew, Crew):
        raise SetupError(
            f"{target} is a flow. Check each of its crews, or a model with `check --live --model NAME`, "
            "or draw it with its plot()."
        )
    return crew, defaults


def _check_live(crew: Crew | None, names: tuple[str, ...], *, is_printed: bool) -> dict[str, Any]:
    from clearcrew._agent.llm import LLM, BaseLLM
    from clearcrew._cli.live import check_embedders, check_models, models_of
    from clearcrew.project._config import load_env

    if crew is None:
        load_env(Path.cwd())
    llms: list[BaseLLM] = [LLM(name) for name in names] or (list(models_of(crew)) if crew else [LLM()])
    versions = f"clearcrew {__version__}, Python {platform.python_version()}, {platform.system()}"
    if is_printed:
        click.echo(versions if llms else "The crew calls no model.")
    reports = []
    for report in chain(check_models(llms), check_embedders(crew) if crew and not names else ()):
        reports.append(report)
        if is_printed:
            click.echo("\n" + printable(_format_report(report)))
    models = [dataclasses.asdict(report) | {"ok": report.ok} for report in reports]
    return {"ok": all(report.ok for report in reports), "versions": versions, "models": models}


def _format_report(report: ModelReport) -> str:
    api, url = report.api and f", {report.api} API", report.url and f" at {report.url}"
    lines = [f"{report.model}{api or ''}{url or ''}"]
    origins = [
        f"{what} from {origin}"
        for what, origin in [("key", report.key_from), ("address", report.address_from)]
        if origin
    ]
    lines += [f"  ({'; '.join(origins)})"] if origins else []
    for probe in report.checks:
        seconds = "" if probe.seconds is None else f"{probe.seconds:.1f} s"
        lines.append(f"  {probe.check:<13}{probe.status:<8}{seconds}".rstrip())
        lines += [f"    {line}" for line in (probe.message, probe.fix) if line]
    lines += [f"  note: {note}" for note in report.notes]
    if report.calls:
        lines.append(
            "  " + ", ".join(filter(None, [format_count(report.calls, "call"), dollars(report.usd)]))
        )
    return "\n".join(lines)


COMMANDS = [check]
