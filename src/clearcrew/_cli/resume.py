"""Commands that resume, resolve or replay a recorded run."""

from __future__ import annotations

import contextlib
import os
import shlex
from collections.abc import Iterator, Mapping
from functools import partial
from typing import TYPE_CHECKING, Any

import click

from clearcrew._cli.common import journal_option, json_option, print_json, tell
from clearcrew._cli.run import label_options, run_and_report, running_options
from clearcrew._decisions import os_user
from clearcrew._json import dumps
from clearcrew.errors import RunChanged, SetupError
from clearcrew.journal import (
    Journal,
    JournalReader,
    RunReader,
    check_resumable,
    open_saved_run,
    pending_questions,
    show_invisible,
)

if TYPE_CHECKING:
    from clearcrew._cli.target import LoadedTarget

_target_option = click.option(
    "--target", metavar="TARGET", help="Where the crew is. Default: where it was then."
)
_SHORT_ID = 8
_FLAGS = {
    "approve": "--approve",
    "edit": "--edit NEW",
    "deny": "--deny WHY",
    "happened": "--happened RESULT",
    "retry": "--retry",
    "answer": "--answer TEXT",
}


@click.command()
@click.argument("run")
@click.argument("inputs", nargs=-1, metavar="[NAME=VALUE|NAME=@FILE]...")
@_target_option
@running_options
def resume(
    run: str, inputs: tuple[str, ...], target: str | None, journal: str | None, **options: Any
) -> None:
    """Go on with a run that crashed, failed or paused. Recorded steps are not done again.

    Give the run's inputs again only if a redact hook has kept them out of the journal.
    """
    from clearcrew._cli.target import read_inputs
    from clearcrew._runtime.config import override_runs
    from clearcrew._service.results import encode_result

    opened, given = Journal(journal), read_inputs(inputs) or None
    record = JournalReader(opened).find(run, strict=True)
    if record.row.queue:
        check_resumable(record)
    loaded = _load_target(record, target)
    batch_id, is_item, number = record.run_id.rpartition(".item-")
    if is_item and number.isdigit() and not record.row.queue:  # a queue has every item from the start
        tell(
            "note: this run is one item of a batch, and other items may never have run. To finish them, call "
            f"kickoff_for_each again with the same inputs and run_id={batch_id!r}."
        )
    with (
        override_runs(encode_result=partial(encode_result, ran=loaded.crew)),
        _blaming_target(record, loaded),
    ):
        run_and_report(
            loaded, lambda: loaded.crew.kickoff(given, record.run_id), journal=opened.location, **options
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
    from clearcrew._crew.api import Crew
    from clearcrew._runtime.config import replay_of

    opened = Journal(journal)
    if os.path.isfile(run) and not task:
        record = open_saved_run(run)
    else:
        record = JournalReader(opened).find(run, strict=bool(task))
    with contextlib.nullcontext() if task else replay_of(record):
        loaded = _load_target(record, target)

        def kickoff() -> Any:
            if not task:
                return loaded.crew.kickoff(record.given_inputs())
            if not isinstance(loaded.crew, Crew):
                raise SetupError(
                    "--from takes a crew's run, not a flow's. Resume the flow, or run it afresh."
                )
            return loaded.crew.replay(task, run_id=record.run_id, repeat_effects=repeat_effects)

        usage_prefix = "" if task else "replayed, with no call made; it took "
        with _blaming_target(record, loaded):
            run_and_report(loaded, kickoff, journal=opened.location, usage_prefix=usage_prefix, **options)


@contextlib.contextmanager
def _blaming_target(record: RunReader, loaded: LoadedTarget) -> Iterator[None]:
    """A crew of another name that does not fit the run is more likely the wrong crew than an edited one."""
    from clearcrew._cli.target import run_name

    try:
        yield
    except RunChanged as error:
        if (name := run_name(loaded.crew)) == record.row.name:
            raise
        raise RunChanged(
            f"Run {record.run_id} is of {record.row.name!r}, but {loaded.address} gave {name!r}. Name the right "
            f"crew or flow with --target FILE:NAME, or run your program again with run_id={record.run_id!r}."
            f"\n  If it was only renamed: {error}"
        ) from None


def _load_target(record: RunReader, target: str | None) -> LoadedTarget:
    """Load the crew that --target names, or else the one that made the run."""
    from clearcrew._cli.target import load

    if target:
        return load(target)
    attributes = record.row.attributes
    if not (record.has_begun or attributes.target):
        raise SetupError(
            f"Run {record.run_id} has not begun: it is {record.status}. Name its crew with --target."
        )
    if not attributes.target or (record.has_begun and not record.text(attributes.fingerprint)):
        raise SetupError(
            f"Run {record.run_id} does not say where its crew is. Name it with --target, or, for a job in plain "
            f"code, run your program again with record(..., run_id={record.run_id!r})."
        )
    if attributes.folder and os.path.isdir(attributes.folder):
        os.chdir(attributes.folder)  # relative paths must mean what they meant then
    return load(attributes.target, record)


@click.command()
@click.argument("run")
@click.option("--approve", is_flag=True, help="Let the call run, or accept the output.")
@click.option("--edit", metavar="NEW", help="Approve with other arguments (as JSON), or with another output.")
@click.option("--deny", metavar="WHY", is_flag=False, flag_value="", help="Refuse. The agent is told why.")
@click.option("--happened", metavar="RESULT", help="The call in doubt took effect, with this result.")
@click.option("--retry", is_flag=True, help="The call in doubt did not take effect: run it again.")
@click.option("--answer", metavar="TEXT", help="The user's answer to an agent's question.")
@click.option("--by", metavar="NAME", help="Who decides, for the record. Default: the user who is logged in.")
@click.option("--span", metavar="ID", help="Which question, if the run has several or has had an answer.")
@_target_option
@journal_option
@json_option
def resolve(
    run: str,
    by: str | None,
    span: str | None,
    target: str | None,
    journal: Journal,
    as_json: bool,
    **answers: Any,
) -> None:
    """Answer what a run waits for. With no answer, show what that is."""
    record = JournalReader(journal).find(run, strict=True)
    run_id = record.run_id
    given = {name: value for name, value in answers.items() if value not in (None, False)}
    if len(given) > 1:
        raise click.UsageError(f"Give one answer, not {' and '.join(f'--{name}' for name in given)}.")
    for decision, value in given.items():
        has_words = by or (isinstance(value, str) and value)
        if has_words and record.row.attributes.redacts:
            journal = _with_hook(journal, record, target)
        # No name is stored unseen by a hook, and a linked run may have one of its own.
        if by is None and (journal.redact or not (record.row.attributes.redacts or record.links())):
            by = os_user()
        value = None if value is True else value
        journal.resolve(run_id, decision, value, span_id=_whole_id(record, span), by=by)
    entries = journal.waiting(run_id)
    if as_json:
        print_json(entries)
        return
    for entry in entries:
        click.echo(show_invisible(_format_question(entry)))
    if entries:
        return
    if not given:
        tell(f"Run {run_id} waits for nothing.")
    elif record.reload().row.status in ("queued", "running", "ok", "degraded"):
        tell(f"Resolved. It goes on: clearcrew wait {run_id}")
    else:
        tell(f"Resolved. Go on with: clearcrew resume {run_id}")


@click.command()
@label_options
@journal_option
@json_option
def waiting(session: str | None, metadata: dict[str, str], journal: Journal, as_json: bool) -> None:
    """List all that waits for a person, oldest first, or only for runs with these labels."""
    JournalReader(journal).check_exists()
    entries = journal.waiting(session=session, metadata=metadata)
    if as_json:
        print_json(entries)
        return
    for entry in entries:
        whose = [entry["session"], entry["metadata"] and dumps(entry["metadata"])]
        heading = "  ".join(filter(None, [entry["asked_at"], f"run {entry['run_id']}", *whose]))
        click.echo(show_invisible(f"{heading}\n{_format_question(entry)}"))
    if not entries:
        tell("Nothing waits.")


def _with_hook(journal: Journal, record: RunReader, target: str | None) -> Journal:
    """A person's words are stored, so the run's redact hook must see them. Only the crew has it."""
    own = _load_target(record, target).crew.journal
    return Journal(journal.location, redact=own.redact if isinstance(own, Journal) else None)


def _whole_id(record: RunReader, span: str | None) -> str | None:
    """A shorter prefix could fit the question that follows one which has just been answered."""
    if span is None or len(span) < _SHORT_ID:
        return span
    ids = [question.span_id for question in pending_questions(record) if question.span_id.startswith(span)]
    return ids[0] if len(ids) == 1 else span


def _format_question(entry: Mapping[str, Any]) -> str:
    """What a run waits for, and the command that answers it."""
    question = entry["name"]
    if entry["for"] == "doubt":
        question += " may or may not have happened."
    elif entry["for"] == "answer":
        question = f"{entry['agent']} asks the user:"
    if entry["expires_at"]:
        question += f" (expires at {entry['expires_at']})"
    command = f"clearcrew resolve {shlex.quote(entry['run_id'])} --span {entry['span_id'][:_SHORT_ID]}"
    flags = " | ".join(_FLAGS[decision] for decision in entry["decisions"])
    return f"{question}\n{entry['request']}\n  {command} {flags}\n"


COMMANDS = [resume, waiting, resolve, replay]
