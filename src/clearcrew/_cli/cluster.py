"""The command that starts a cluster on this machine."""

from __future__ import annotations

import contextlib
import shlex
import signal
import time
from collections.abc import Iterator
from pathlib import Path

import click

from clearcrew._cli.common import FAILED, tell
from clearcrew.errors import SetupError

_PORT = click.IntRange(0, 65535)


@click.command()
@click.option(
    "--folder",
    type=click.Path(file_okay=False, path_type=Path),
    default=".clearcrew/cluster",
    help="Where the data and logs are kept. Default: .clearcrew/cluster.",
)
@click.option("--postgres-port", type=_PORT, default=0, help="Default: the last one used, or any free port.")
@click.option(
    "--temporal-port", type=_PORT, default=0, help="Default: the last one used, or 7233 if it is free."
)
def cluster(folder: Path, postgres_port: int, temporal_port: int) -> None:
    """Start PostgreSQL and Temporal here, to try out workers."""
    from clearcrew._service.dev_cluster import Postgres, Temporal, write_private

    if reasons := dict.fromkeys(filter(None, [Postgres.missing(), Temporal.missing()])):
        raise SetupError("\n  ".join(reasons))
    postgres, temporal = Postgres(folder, postgres_port), Temporal(folder, temporal_port, ui=True)
    temporal.usual_port = 7233
    with contextlib.suppress(KeyboardInterrupt), _interrupted_once(), postgres, temporal:
        env = postgres.folder / "env"
        write_private(
            env, f"export CLEARCREW_JOURNAL={postgres.url}\nexport CLEARCREW_TEMPORAL={temporal.address}\n"
        )
        tell(f"PostgreSQL is on 127.0.0.1:{postgres.port}.")
        tell(f"Temporal is on {temporal.address}, and its UI on {temporal.ui_url}")
        tell(f"In other terminals:\n  source {shlex.quote(str(env))}\n  clearcrew worker TARGET")
        tell("Ctrl-C stops the cluster. Its data is kept.")
        while not (death := postgres.died() or temporal.died()):
            time.sleep(0.2)
        tell(death)
        raise click.exceptions.Exit(FAILED)


@contextlib.contextmanager
def _interrupted_once() -> Iterator[None]:
    """A second Ctrl-C must not cut the stopping short, which would leave a server running."""

    def interrupt(*_: object) -> None:
        for number in before:
            signal.signal(number, signal.SIG_IGN)
        raise KeyboardInterrupt

    before = {number: signal.getsignal(number) for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)}
    if before[signal.SIGHUP] == signal.SIG_IGN:  # under nohup
        del before[signal.SIGHUP]
    for number in before:
        signal.signal(number, interrupt)
    try:
        yield
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)


COMMANDS = [cluster]
