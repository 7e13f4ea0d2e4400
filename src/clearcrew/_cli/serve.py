"""Commands that stay up and carry out submitted runs."""

from __future__ import annotations

import asyncio
import contextlib
import logging
import os
import sys
from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING

import click

from clearcrew._cli.common import own_journal_option, queue_option, tell, temporal_option
from clearcrew._text import escape_controls, format_count
from clearcrew.errors import SetupError

if TYPE_CHECKING:
    from clearcrew._service.hands import Hands
    from clearcrew._service.runner import Runner

_NAME_IT = "Give it a Crew(name=), or pass --queue."


def _service_options(command: Callable[..., None]) -> Callable[..., None]:
    for option in [
        click.option(
            "--drain",
            type=click.FloatRange(0, 86_400),
            default=25,
            show_default=True,
            metavar="SECONDS",
            help="On Ctrl-C or SIGTERM, how long calls and tools under way may take to finish.",
        ),
        click.option(
            "--at-once",
            type=click.IntRange(1, 100_000),
            default=50,
            show_default=True,
            help="Runs at a time.",
        ),
        queue_option,
        own_journal_option,
        click.argument("target"),
    ]:
        command = option(command)
    return command


@click.command()
@_service_options
@click.option("--host", default="127.0.0.1", show_default=True, help="Any but loopback needs a token.")
@click.option(
    "--port", type=click.IntRange(0, 65535), default=8000, show_default=True, help="0 is any free one."
)
@click.option("--token", help="What clients must send. Better: CLEARCREW_TOKEN, which `ps` does not show.")
@click.option(
    "--temporal", metavar="HOST:PORT", help="Hand runs to workers. Default: CLEARCREW_TEMPORAL, if set."
)
@click.option(
    "--max-body", type=click.IntRange(1), default=2**20, show_default=True, help="Bytes in a request."
)
@click.option(
    "--max-pending", type=click.IntRange(1), default=1000, show_default=True, help="Queued and running runs."
)
def serve(
    target: str,
    journal: str | None,
    queue: str | None,
    at_once: int,
    drain: float,
    host: str,
    port: int,
    token: str | None,
    temporal: str | None,
    max_body: int,
    max_pending: int,
) -> None:
    """Take a crew's runs over HTTP."""
    from clearcrew._service.here import Here
    from clearcrew._service.http.api import Api
    from clearcrew._service.http.door import is_loopback
    from clearcrew._service.http.listen import listen
    from clearcrew._service.signals import asked_to_stop

    # First, as a project's .env may set what follows.
    runner = _runner(target, journal, queue, temporal, has_peers=False)
    token = (token or os.environ.get("CLEARCREW_TOKEN", "")).strip() or None
    temporal, desk, stdout = temporal or os.environ.get("CLEARCREW_TEMPORAL"), runner.desk, sys.stdout
    if not token and not is_loopback(host):
        raise SetupError(
            f"Anyone who can reach {host!r} could start runs. Set CLEARCREW_TOKEN, or leave out --host."
        )
    if token and not (token.isascii() and token.isprintable()):
        raise SetupError("A token must fit in an HTTP header. Use ASCII letters, digits and punctuation.")

    def ready(url: str) -> None:
        click.echo(url, stdout)
        where = f"go to the workers of the queue {desk.queue.name!r}" if temporal else "are carried out here"
        tell(f"Serving {desk.name}. Runs {where}, and are kept in {desk.journal.location}. Ctrl-C stops it.")

    async def main() -> None:
        if temporal:
            from clearcrew._service.temporal import Temporal

            hands: Hands = await Temporal.reach(desk, temporal, expects_workers=True)
        else:
            desk.check_means()
            hands = Here(runner, at_once)
        await listen(
            Api(desk, hands, token, max_body, max_pending), host, port, asked_to_stop(drain), drain, ready
        )

    with _as_service(runner):
        asyncio.run(main())


@click.command()
@_service_options
@temporal_option
@click.option(
    "--takeover",
    type=click.FloatRange(2, 3600),
    default=10,
    show_default=True,
    metavar="SECONDS",
    help="How long a worker may be silent before its runs go to another.",
)
def worker(
    target: str,
    journal: str | None,
    queue: str | None,
    at_once: int,
    drain: float,
    temporal: str | None,
    takeover: float,
) -> None:
    """Carry out the runs that Temporal hands out."""
    from clearcrew._service.signals import asked_to_stop
    from clearcrew._service.temporal import Temporal, check_shared

    runner = _runner(target, journal, queue, temporal, has_peers=True)
    check_shared(desk := runner.desk)
    desk.check_means()

    async def main() -> None:
        from clearcrew._service.worker import work

        reached, stop = await Temporal.reach(desk, temporal), asked_to_stop(drain)
        tell(f"Working on the queue {desk.queue.name!r}, {at_once} runs at a time. Ctrl-C stops it.")
        await work(reached, runner, stop, at_once=at_once, takeover=takeover, drain=drain)

    with _as_service(runner):
        asyncio.run(main())


def _runner(
    target: str, journal: str | None, queue: str | None, temporal: str | None, *, has_peers: bool
) -> Runner:
    from clearcrew._cli.target import load
    from clearcrew._service.desk import Desk
    from clearcrew._service.runner import Runner

    crew, defaults, address = load(target)
    desk = Desk(crew, journal, queue, defaults)
    if not queue and getattr(crew, "name", True) is None:
        if has_peers or temporal or os.environ.get("CLEARCREW_TEMPORAL"):
            tell(
                f"warning: the crew has no name, so its queue {desk.queue.name!r} changes with its texts. {_NAME_IT}"
            )
        else:  # no other program has to arrive at the same name
            desk.queue.name = os.path.basename(address)
    return Runner(desk, address, has_peers=has_peers)


class _Harmless(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        return escape_controls(super().format(record))


@contextlib.contextmanager
def _as_service(runner: Runner) -> Iterator[None]:
    from clearcrew._cli.run import export_traces
    from clearcrew._service.runner import logger

    export_traces()
    for queue, count in runner.desk.left_elsewhere():  # this also shows now if the journal cannot be used
        tell(
            f"warning: the queue {queue!r} has {format_count(count, 'run')} of a crew of this name, "
            "which only a process with that --queue takes."
        )
    if not logger.hasHandlers():  # else the crew's module has set logging up its own way
        logger.addHandler(handler := logging.StreamHandler())
        handler.setFormatter(_Harmless("%(asctime)s %(message)s"))
        logger.setLevel(logging.INFO)
    with contextlib.redirect_stdout(sys.stderr):
        yield


COMMANDS = [serve, worker]
