"""The `run` command, and the options and reporting of every command that runs a crew."""

from __future__ import annotations

import contextlib
import dataclasses
import json
import os
import sys
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import click

from clearcrew._cli.common import DEGRADED, json_option, own_journal_option, print_json, tell
from clearcrew._console import printable
from clearcrew._text import format_count, format_list, suggest
from clearcrew.errors import RunFailed, RunPaused, SetupError

if TYPE_CHECKING:
    from clearcrew._cli.target import LoadedTarget
    from clearcrew._crew.outputs import CrewOutput
    from clearcrew._runtime.budget import Budget


def _read_budget(_: click.Context, __: click.Parameter, text: str | None) -> dict[str, Any]:
    try:
        pairs = [pair.split("=") for pair in text.split(",")] if text else []
        limits = {name.strip(): None if value == "none" else json.loads(value) for name, value in pairs}
    except ValueError:
        raise click.BadParameter("write it like calls=20,usd=0.5") from None
    if len(limits) < len(pairs):
        raise click.BadParameter("give each limit once.")
    return limits


budget_option = click.option(
    "--budget",
    metavar="calls=N,usd=N,...",
    callback=_read_budget,
    help="Limits on the whole of this command.",
)


def _read_accept(_: click.Context, __: click.Parameter, codes: tuple[str, ...]) -> list[str]:
    from clearcrew._runtime.accept import read_accepted

    return read_accepted(codes)


accept_option = click.option(
    "--accept",
    metavar="CODE",
    multiple=True,
    callback=_read_accept,
    help="A finding that gives a degraded result, and not an error. May be repeated.",
)


def _read_metadata(_: click.Context, __: click.Parameter, pairs: tuple[str, ...]) -> dict[str, str]:
    metadata = {}
    for name, equals, value in (pair.partition("=") for pair in pairs):
        if not (name and equals) or name in metadata:
            raise click.BadParameter("write it like user=u17, and give each name once.")
        metadata[name] = value
    return metadata


def label_options(command: Callable[..., None]) -> Callable[..., None]:
    metadata = click.option(
        "--metadata",
        metavar="NAME=VALUE",
        multiple=True,
        callback=_read_metadata,
        help="A label for the run in the journal. No model sees it. May be repeated.",
    )
    session = click.option("--session", metavar="ID", help="Whose run it is, for memory and for `forget`.")
    return session(metadata(command))


def with_limits(budget: Budget | None, limits: dict[str, Any]) -> Budget:
    """The budget, with the limits from --budget in place of its own."""
    from clearcrew._runtime.budget import Budget

    if unknown := limits.keys() - Budget.__dataclass_fields__.keys():
        raise SetupError(
            f"--budget has no {min(unknown)!r}. It takes: {', '.join(Budget.__dataclass_fields__)}."
        )
    return dataclasses.replace(budget or Budget(), **limits)


def running_options(command: Callable[..., None]) -> Callable[..., None]:
    for option in [
        json_option,
        click.option("-q", "--quiet", is_flag=True, help="Show no progress."),
        click.option("--stream", is_flag=True, help="Show replies as they are written."),
        own_journal_option,
        budget_option,
        accept_option,
    ]:
        command = option(command)
    return command


@click.command()
@click.argument("target")
@click.argument("inputs", nargs=-1, metavar="[NAME=VALUE|NAME=@FILE]...")
@click.option("--run-id", help="An id of your choice for the run.")
@click.option(
    "--with-samples", is_flag=True, help="Take the inputs that are not given from TARGET's samples."
)
@label_options
@running_options
def run(
    target: str,
    inputs: tuple[str, ...],
    run_id: str | None,
    with_samples: bool,
    session: str | None,
    metadata: dict[str, str],
    **options: Any,
) -> None:
    """Run a crew and print its answer. With no inputs, it runs on TARGET's samples."""
    from clearcrew._cli.target import load, read_inputs
    from clearcrew._runtime.config import override_runs
    from clearcrew.journal import read_labels

    given, labels = read_inputs(inputs), read_labels(session, metadata)
    loaded = load(target)
    if with_samples or not given:
        given = loaded.inputs | given
    else:
        _check_needs_no_sample(loaded, given)
    with override_runs(labels=labels):
        run_and_report(loaded, lambda: loaded.crew.kickoff(given, run_id), **options)


def _check_needs_no_sample(target: LoadedTarget, given: dict[str, Any]) -> None:
    """A real amount must not be refunded to the sample's account."""
    from clearcrew._crew.api import Crew
    from clearcrew._crew.plan import wanted_inputs

    missing = [name for name in target.inputs if name not in given]
    if isinstance(target.crew, Crew) and not target.crew.before_kickoff_callbacks:
        missing = [name for name in missing if name in wanted_inputs(target.crew)]
    if missing:
        unknown = [name for name in given if name not in target.inputs]
        raise SetupError(
            f"No value was given for {format_list(missing)}, and samples do not fill in beside real inputs."
            f"{suggest(unknown[0], missing) if unknown else ''} Add {missing[0]}=VALUE, or pass --with-samples."
        )


def run_and_report(
    target: LoadedTarget,
    kickoff: Callable[[], Any],
    *,
    budget: dict[str, Any],
    journal: str | None,
    stream: bool,
    quiet: bool,
    as_json: bool,
    accept: list[str],
    usage_prefix: str = "",
) -> None:
    """Call `kickoff` under the `running_options`, and print its result."""
    from clearcrew._runtime.config import override_runs
    from clearcrew._runtime.progress import Progress

    export_traces()
    overrides = override_runs(
        journal=journal,
        budget=with_limits(target.crew.budget, budget) if budget else None,
        listeners=[] if quiet else [Progress()],
        shows_progress=True,
        target=target.address,
        streams=stream,
        accept=accept,
    )
    try:
        with overrides, contextlib.redirect_stdout(sys.stderr):  # what a tool prints is not the result
            result = target.crew._to_output(kickoff())
    except (RunFailed, RunPaused) as stop:
        if as_json:
            print_json(_stop_to_json(stop))
        raise
    _print_result(result, as_json, quiet, usage_prefix)


def _print_result(result: CrewOutput, as_json: bool, quiet: bool, usage_prefix: str) -> None:
    from clearcrew._crew.outputs import output_to_json

    if as_json:
        print_json(output_to_json(result))
    else:
        click.echo(printable(result.raw))
    if not quiet:
        usage = result.token_usage
        spent = (
            f"{format_count(usage.successful_requests, 'call')}, {format_count(usage.total_tokens, 'token')}"
        )
        tell(f"\n{result.status}: {usage_prefix}{spent}. See the run: clearcrew show {result.run_id}")
    if result.status == "degraded":
        sys.exit(DEGRADED)


def export_traces() -> None:
    """Send runs to OpenTelemetry, if the environment names an exporter."""
    if any(name.startswith("OTEL_EXPORTER_OTLP") for name in os.environ):
        from clearcrew.otel import instrument_from_environment

        instrument_from_environment()


def _stop_to_json(stop: RunFailed | RunPaused) -> dict[str, Any]:
    return {
        "run_id": stop.run_id,
        "status": "paused" if isinstance(stop, RunPaused) else "failed",
        "error": str(stop),
        "tasks": {output.name: output.raw for output in stop.outputs},
        "findings": [dataclasses.asdict(finding) for finding in stop.findings],
    }


COMMANDS = [run]
