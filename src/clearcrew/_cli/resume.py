"""Commands that take up a recorded run."""

from __future__ import annotations

import contextlib
import os
from functools import partial
from typing import TYPE_CHECKING, Any

import click

from clearcrew._cli.common import journal_option, json_option, print_json, tell
from clearcrew._cli.run import carry_out, running_options
from clearcrew._text import escape_controls
from clearcrew.errors import SetupError
from clearcrew.journal import Journal, JournalReader, RunReader, check_resumable

if TYPE_CHECKING:
    from clearcrew._cli.target import Target

_target_option = click.option(
    "--target", metavar="TARGET", help="Where the crew is. Default: where it was then."
)
_FLAGS = {
    "approve": "--approve",
    "edit": "--edit NEW",
    "deny": "--deny WHY",
    "happened": "--happened RESULT",
    "retry": "--retry",
}


@click.command()
@click.argument("run")
@_target_option
@running_options
def resume(run: str, target: str | None, journal: str | None, **options: Any) -> None:
    """Go on with a run that crashed, failed or paused. Recorded steps are not done again."""
    from clearcrew._runtime.config import override_runs
    from clearcrew._service.results import encode_result

    opened = Journal(journal)
    record = JournalReader(opened).find(run)
    if record.row.queue:
        check_resumable(record)
    loaded = _crew_of(record, target)
    with override_runs(encode_result=partial(encode_result, ran=loaded.crew)):
        carry_out(
            loaded, lambda: loaded.crew.kickoff(run_id=record.run_id), journal=opened.location, **options
        )


@click.command()
@click.argument("run")
@click.option(
    "--from",
    "task",
    metavar="TASK",
    help="Start a new run: reuse what came before TASK, and run the rest live.",
)
@click.option(
    "--repeat-effects", is_flag=True, help="With --from: run tools and callbacks again without asking."
)
@_target_option
@running_options
def replay(
    run: str, task: str | None, repeat_effects: bool, target: str | None, journal: str | None, **options: Any
) -> None:
    """Go over a run again with no network and no tool, and fail at the first request that differs.

    RUN may also be a file from `clearcrew save`.
    """
    from clearcrew._runtime.config import replay_of
    from clearcrew.journal import open_saved_run

    opened = Journal(journal)
    record = open_saved_run(run) if os.path.isfile(run) and not task else JournalReader(opened).find(run)
    with contextlib.nullcontext() if task else replay_of(record):
        loaded = _crew_of(record, target)

        def again() -> Any:
            if task and not hasattr(loaded.crew, "replay"):
                raise SetupError(
                    "--from takes a crew's run, not a flow's. Resume the flow, or run it afresh."
                )
            if task:
                return loaded.crew.replay(task, run_id=record.run_id, repeat_effects=repeat_effects)
            return loaded.crew.kickoff(record.given_inputs())

        carry_out(
            loaded,
            again,
            journal=opened.location,
            spent="" if task else "replayed, with no call made; it took ",
            **options,
        )


def _crew_of(record: RunReader, target: str | None) -> Target:
    from clearcrew._cli.target import load

    if target:
        return load(target)
    if not record.has_begun:
        raise SetupError(
            f"Run {record.run_id} has not begun: it is {record.status}. Name its crew with --target."
        )
    attributes = record.row.attributes
    if not attributes.target or not record.text(attributes.fingerprint):
        raise SetupError(
            f"Run {record.run_id} does not say where its crew is. Name it with --target, or, for a job in plain "
            f"code, run your program again with record(..., run_id={record.run_id!r})."
        )
    if attributes.folder and os.path.isdir(attributes.folder):
        os.chdir(attributes.folder)  # relative paths must mean what they meant then
    return load(attributes.target)


@click.command()
@click.argument("run")
@click.option("--approve", is_flag=True, help="Let the call run, or accept the output.")
@click.option("--edit", metavar="NEW", help="Approve with other arguments (as JSON), or with another output.")
@click.option("--deny", metavar="WHY", is_flag=False, flag_value="", help="Refuse. The agent is told why.")
@click.option("--happened", metavar="RESULT", help="The call in doubt took effect, with this result.")
@click.option("--retry", is_flag=True, help="The call in doubt did not take effect: run it again.")
@click.option("--span", metavar="ID", help="Which question, if the run has several.")
@journal_option
@json_option
def resolve(run: str, span: str | None, journal: Journal, as_json: bool, **answers: Any) -> None:
    """Answer what a run waits for. With no answer, show what that is."""
    run_id = JournalReader(journal).find(run).run_id
    given = {name: value for name, value in answers.items() if value not in (None, False)}
    if len(given) > 1:
        raise click.UsageError(f"Give one answer, not {' and '.join(f'--{name}' for name in given)}.")
    for decision, value in given.items():
        journal.resolve(run_id, decision, None if value is True else value, span_id=span)
    waiting = journal.waiting(run_id)
    if as_json:
        print_json(waiting)
        return
    for entry in waiting:
        question = (
            entry["name"] if entry["for"] == "approval" else f"{entry['name']} may or may not have happened."
        )
        flags = " | ".join(_FLAGS[decision] for decision in entry["decisions"])
        which = f" --span {entry['span_id'][:8]}" * (len(waiting) > 1)
        click.echo(
            escape_controls(f"{question}\n{entry['request']}\n  clearcrew resolve {run_id}{which} {flags}\n")
        )
    if not waiting:
        goes_on = JournalReader(journal).find(run_id).row.status in ("queued", "running", "ok", "degraded")
        then = f"It goes on: clearcrew wait {run_id}" if goes_on else f"Go on with: clearcrew resume {run_id}"
        tell(f"Resolved. {then}" if given else f"Run {run_id} waits for nothing.")


COMMANDS = [resume, resolve, replay]
