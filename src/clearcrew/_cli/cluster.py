"""The command that starts a cluster on this machine."""

from __future__ import annotations

import contextlib
import os
import shlex
import signal
import time
from collections.abc import Iterator
from pathlib import Path

import click

from clearcrew._cli.common import FAILED, tell
from clearcrew.errors import SetupError
from clearcrew.journal import keep_out_of_git

_PORT = click.IntRange(0, 65535)


@click.command()
@click.option(
    "--folder",
    type=click.Path(file_okay=False, path_type=Path),
    default=".clearcrew/cluster",
    help="Where the data and logs are kept. Default: .clearcrew/cluster.",
)
@click.option(
    "--postgres-port",
    type=_PORT,
    default=0,
    help="PostgreSQL's port. Default: the port used last time, or any free port.",
)
@click.option(
    "--temporal-port",
    type=_PORT,
    default=0,
    help="Temporal's port. Default: the port used last time, or 7233 if it is free.",
)
def cluster(folder: Path, postgres_port: int, temporal_port: int) -> None:
    """Start PostgreSQL and Temporal on this machine, to try out workers."""
    from clearcrew._service.dev_cluster import PostgresServer, TemporalServer, write_private

    reasons = [reason for kind in (PostgresServer, TemporalServer) if (reason := kind.missing_reason())]
    if reasons:
        raise SetupError("\n  ".join(dict.fromkeys(reasons)))  # on Windows, both give the same reason
    keep_out_of_git(folder / "env")
    postgres = PostgresServer(folder, postgres_port)
    temporal = TemporalServer(folder, temporal_port, ui=True)
    temporal.preferred_port = 7233
    with contextlib.suppress(KeyboardInterrupt), _interrupt_only_once(), postgres, temporal:
        env, key = postgres.folder / "env", postgres.folder / "secret-key"
        if not key.exists():  # runs that wait from last time need the same one
            write_private(key, os.urandom(32).hex())
        variables = {"JOURNAL": postgres.url, "TEMPORAL": temporal.address, "SECRET_KEY": key.read_text()}
        write_private(env, "".join(f"export CLEARCREW_{name}={value}\n" for name, value in variables.items()))
        tell(f"PostgreSQL is on 127.0.0.1:{postgres.port}.")
        tell(f"Temporal is on {temporal.address}, and its UI on {temporal.ui_url}")
        tell(f"In other terminals:\n  source {shlex.quote(str(env))}\n  clearcrew worker TARGET")
        tell("Ctrl-C stops the cluster. Its data is kept.")
        while not (exit_reason := postgres.exit_reason() or temporal.exit_reason()):
            time.sleep(0.2)
        tell(exit_reason)
        raise click.exceptions.Exit(FAILED)


@contextlib.contextmanager
def _interrupt_only_once() -> Iterator[None]:
    """Raise KeyboardInterrupt on the first signal only. A second would cut the stop short and orphan a server."""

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
