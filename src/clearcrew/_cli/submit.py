"""The commands that submit a run to workers, wait for it and cancel it."""

from __future__ import annotations

import sys

import click

from clearcrew._cli.common import (
    DEGRADED,
    FAILED,
    INTERRUPTED,
    journal_option,
    json_option,
    own_journal_option,
    print_json,
    queue_option,
    tell,
    temporal_option,
)
from clearcrew._cli.run import label_options
from clearcrew._console import printable
from clearcrew.journal import Journal, JournalReader, RunReader

_TIMED_OUT = 5  # the exit code of `wait`
_CANCEL_SECONDS = 10  # for which `cancel` waits for a worker


@click.command()
@click.argument("target")
@click.argument("inputs", nargs=-1, metavar="[NAME=VALUE|NAME=@FILE]...")
@click.option(
    "--run-id", help="The run's id. If that run exists and has failed or was cancelled, it is resumed."
)
@click.option("--wait", "waits", is_flag=True, help="Wait for the run, and print its answer.")
@label_options
@own_journal_option
@temporal_option
@queue_option
@json_option
def submit(
    target: str,
    inputs: tuple[str, ...],
    run_id: str | None,
    waits: bool,
    session: str | None,
    metadata: dict[str, str],
    journal: str | None,
    temporal: str | None,
    queue: str | None,
    as_json: bool,
) -> None:
    """Queue a run for the workers, and print its id."""
    from clearcrew._cli.target import load, read_inputs
    from clearcrew._service.client import Cluster

    given, loaded = read_inputs(inputs), load(target)
    cluster = Cluster(loaded.crew, journal=journal, temporal=temporal, queue=queue)
    run_id = cluster.submit(given or None, run_id, session=session, metadata=metadata)
    if waits:
        tell(f"Run {run_id} is in the queue {cluster.queue!r}.")
        _wait_and_report(JournalReader(cluster.journal).require(run_id), None, as_json)
    elif as_json:
        print_json(cluster.get(run_id))
    else:
        click.echo(run_id)
        tell(f"The run is in the queue {cluster.queue!r}. Get the answer with: clearcrew wait {run_id}")


@click.command()
@click.argument("run")
@click.option(
    "--timeout",
    type=click.FloatRange(0),
    metavar="SECONDS",
    help="Stop waiting after this long, and exit with 5. The run goes on.",
)
@journal_option
@json_option
def wait(run: str, timeout: float | None, journal: Journal, as_json: bool) -> None:
    """Wait until a run ends or pauses, and print its answer."""
    _wait_and_report(JournalReader(journal).find(run, strict=True), timeout, as_json)


def _wait_and_report(record: RunReader, timeout: float | None, as_json: bool) -> None:
    from clearcrew._runtime.bridge import run_sync
    from clearcrew._service.results import kickoff_error, read_state, wait_until_settled

    try:
        record = run_sync(wait_until_settled(record, timeout))
    except KeyboardInterrupt:
        tell(f"\nThe run goes on. Stop it with: clearcrew cancel {record.run_id}")
        sys.exit(INTERRUPTED)
    state = read_state(record)
    if as_json:
        print_json(state.to_json())
    if state.status in ("queued", "running"):
        tell(f"Run {state.run_id} is still {state.status}. {state.error or ''}".strip())
        sys.exit(_TIMED_OUT)
    if state.raw is None:
        raise kickoff_error(record)
    if not as_json:
        click.echo(printable(state.raw))
    if state.status == "degraded":
        tell(f"warning: the run is degraded. See why: clearcrew doctor {state.run_id}")
        sys.exit(DEGRADED)


@click.command()
@click.argument("run")
@journal_option
@json_option
def cancel(run: str, journal: Journal, as_json: bool) -> None:
    """Stop a submitted, paused or crashed run. Its finished steps stay in the journal, and it can be resumed."""
    from clearcrew._runtime.bridge import run_sync
    from clearcrew._service.results import read_state, wait_until_settled

    record = JournalReader(journal).find(run, strict=True)
    journal.cancel(record.run_id)
    state = read_state(run_sync(wait_until_settled(record.reload(), _CANCEL_SECONDS)))
    if as_json:
        print_json(state.to_json())
    if state.status in ("queued", "running"):
        tell(
            f"The worker that has run {state.run_id} is silent. The next worker to get the run will cancel it."
        )
    elif state.status != "cancelled":
        tell(f"Run {state.run_id} had ended already: it is {state.status}.")
        sys.exit(FAILED)
    else:
        tell(f"Cancelled run {state.run_id}.")


COMMANDS = [submit, wait, cancel]
