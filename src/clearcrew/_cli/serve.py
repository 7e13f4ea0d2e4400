"""The long-lived commands, which accept and execute submitted runs."""

from __future__ import annotations

import asyncio
import contextlib
import json
import logging
import os
import signal
import sys
import threading
from collections.abc import Callable, Coroutine
from typing import TYPE_CHECKING, NoReturn

import click

from clearcrew._cli.common import own_journal_option, queue_option, tell, temporal_option
from clearcrew._cli.run import accept_option, export_traces
from clearcrew._console import printable
from clearcrew._exceptions import error_text
from clearcrew._hosts import is_loopback
from clearcrew._keys import hide_passwords
from clearcrew._text import format_count
from clearcrew.errors import ClearCrewError, JournalError, SetupError

if TYPE_CHECKING:
    from clearcrew._service.runner import Runner
    from clearcrew._service.service import CrewService

_STOP_SIGNALS = signal.SIGINT, signal.SIGTERM
_WANTED_OPEN_FILES = 10_240  # the most that macOS grants
_EXIT_SECONDS = 5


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
            help="The most runs that this process executes at a time.",
        ),
        accept_option,
        queue_option,
        own_journal_option,
        click.argument("target"),
    ]:
        command = option(command)
    return command


@click.command()
@_service_options
@click.option(
    "--host",
    default="127.0.0.1",
    show_default=True,
    help="The address to listen on. Any address but loopback needs a token.",
)
@click.option(
    "--port",
    type=click.IntRange(0, 65535),
    default=8000,
    show_default=True,
    help="The port to listen on. 0 picks a free port.",
)
@click.option(
    "--token",
    help="The bearer token that clients must send. Prefer CLEARCREW_TOKEN, which `ps` does not show.",
)
@click.option(
    "--temporal",
    metavar="HOST:PORT",
    help="Send runs to workers through this Temporal. Default: CLEARCREW_TEMPORAL, if set.",
)
@click.option(
    "--max-body",
    type=click.IntRange(1),
    default=2**20,
    show_default=True,
    help="The most bytes in a request's body.",
)
@click.option(
    "--max-pending",
    type=click.IntRange(1),
    default=1000,
    show_default=True,
    help="The most queued and running runs. Further requests get 429.",
)
@click.option(
    "--input",
    "input_name",
    metavar="NAME",
    help="The input that takes a chat's message, if the crew has several.",
)
def serve(
    target: str,
    journal: str | None,
    queue: str | None,
    at_once: int,
    drain: float,
    accept: list[str],
    host: str,
    port: int,
    token: str | None,
    temporal: str | None,
    max_body: int,
    max_pending: int,
    input_name: str | None,
) -> None:
    """Serve a crew or flow over HTTP."""
    from clearcrew._service.http.access import Access
    from clearcrew._service.http.app import CrewApp
    from clearcrew._service.http.backend import Backend
    from clearcrew._service.http.chat import ChatRoutes
    from clearcrew._service.http.connections import serving
    from clearcrew._service.http.host import ExecutorHost

    # The target is loaded first, because its project's .env may set the token and Temporal's address.
    runner = _load_runner(target, journal, queue, temporal, drain, accept, has_peers=False)
    service = runner.service
    access = Access(token or os.environ.get("CLEARCREW_TOKEN"))
    if not access.token and not is_loopback(host):
        raise SetupError(
            f"Anyone who can reach {host!r} could start runs. Set CLEARCREW_TOKEN, or leave out --host."
        )
    temporal = temporal or os.environ.get("CLEARCREW_TEMPORAL")
    stdout = sys.stdout  # before it is redirected

    def announce(url: str) -> None:
        click.echo(url, stdout)
        where = f"on the workers of the queue {service.queue.name!r}" if temporal else "in this process"
        tell(
            f"Serving {service.name}. Runs are executed {where}, and recorded in {service.journal.location}. "
            "Ctrl-C stops it."
        )

    async def main() -> None:
        _raise_open_files_limit()
        executor = ExecutorHost(service, lambda: runner, temporal=temporal, at_once=at_once)
        backend = Backend(executor, max_body=max_body, max_pending=max_pending)
        app = CrewApp(backend, access, ChatRoutes(backend, input_name), drain=drain)
        async with serving(app, host, port) as url:  # first, so that a port in use interrupts no run
            stop = _catch_stop_signals(drain)
            await executor.start()
            announce(url)
            await stop.wait()
            await executor.drain(drain)  # requests are still answered, and new runs wait in the journal

    _warn_of_other_queues(service)
    _run_service(main)


@click.command()
@_service_options
@temporal_option
@click.option(
    "--takeover",
    type=click.FloatRange(2, 3600),
    default=10,
    show_default=True,
    metavar="SECONDS",
    help="How long a worker may be silent before its runs go to another worker.",
)
def worker(
    target: str,
    journal: str | None,
    queue: str | None,
    at_once: int,
    drain: float,
    accept: list[str],
    temporal: str | None,
    takeover: float,
) -> None:
    """Execute a crew's or flow's runs as Temporal dispatches them."""
    from clearcrew._service.temporal import TemporalExecutor

    runner = _load_runner(target, journal, queue, temporal, drain, accept, has_peers=True)
    service = runner.service
    service.check_journal_is_shared()
    service.check_can_execute()
    _raise_open_files_limit()

    async def main() -> None:
        from clearcrew._service.worker import run_worker

        executor = await TemporalExecutor.connect(service, temporal)
        stop = _catch_stop_signals(drain)
        tell(f"Working on the queue {service.queue.name!r}, {at_once} runs at a time. Ctrl-C stops it.")
        await run_worker(executor, runner, stop, at_once=at_once, takeover=takeover, drain=drain)

    _warn_of_other_queues(service)
    _run_service(main)


def execute_isolated() -> NoReturn:
    """The life of a process that a `ProcessIsolator` starts for one run."""
    from clearcrew._cli.target import load
    from clearcrew._runtime.bridge import run_in_background
    from clearcrew._service.isolation import EXIT_SETTLED, EXIT_UNFINISHED
    from clearcrew._service.runner import Runner
    from clearcrew._service.service import CrewService
    from clearcrew._threads import in_thread

    parent = os.fdopen(os.dup(0), "rb", buffering=0)
    with open(os.devnull, "rb") as nothing:
        os.dup2(nothing.fileno(), 0)  # the crew's code must not read what the parent sends
    settings, code = json.loads(parent.readline()), EXIT_UNFINISHED

    async def main() -> None:
        nonlocal code
        stop = _catch_stop_signals(settings["drain"])
        stops = [asyncio.create_task(stop.wait()), asyncio.create_task(in_thread(parent.read, 1))]
        watching = run_in_background(runner.watch_leases())
        execution = run_in_background(runner.execute(*settings["dispatch"]))
        draining = None
        while not execution.done():
            if runner.is_hung:
                os._exit(1)
            if not draining and any(each.done() for each in stops):
                draining = run_in_background(runner.drain(settings["drain"]))
            await asyncio.wait([execution], timeout=0.1)
        watching.cancel()
        code = EXIT_UNFINISHED if execution.result() else EXIT_SETTLED

    try:
        crew, _, address = load(settings["target"])
        service = CrewService(crew, settings["journal"], settings["queue"], settings["accept"])
        runner = Runner(service, address, has_peers=settings["has_peers"], isolator=None)
        _run_service(main)
    except ClearCrewError as error:
        tell(f"{type(error).__name__}: {error_text(error)}")
        code = EXIT_UNFINISHED if isinstance(error, JournalError) else 1  # an outage is not the run's crash
    last_resort = threading.Timer(_EXIT_SECONDS, os._exit, [code])  # the crew may have left a thread running
    last_resort.daemon = True
    last_resort.start()
    sys.exit(code)


def _load_runner(
    target: str,
    journal: str | None,
    queue: str | None,
    temporal: str | None,
    drain: float,
    accept: list[str],
    *,
    has_peers: bool,
) -> Runner:
    from clearcrew._cli.target import load
    from clearcrew._crew.api import Crew
    from clearcrew._service.isolation import ProcessIsolator
    from clearcrew._service.runner import Runner
    from clearcrew._service.service import CrewService

    isolator = ProcessIsolator(
        [sys.executable, "-c", f"from {__name__} import execute_isolated; execute_isolated()"],
        {
            "target": target,
            "journal": journal,
            "queue": queue,
            "drain": drain,
            "accept": accept,
            "has_peers": has_peers,
        },
    )
    crew, _, address = load(target)
    service = CrewService(crew, journal, queue, accept)
    service.check_takes_any_inputs()
    if not queue and isinstance(crew, Crew) and crew.name is None:
        if has_peers or temporal or os.environ.get("CLEARCREW_TEMPORAL"):
            tell(
                f"warning: the crew has no name, so the name of its queue, {service.queue.name!r}, changes "
                "whenever the crew's texts do. Give it a Crew(name=), or pass --queue."
            )
        else:  # no other program has to arrive at the same name, so use one that survives edits
            service.queue.name = os.path.basename(address)
            # Servers of a/crew.py and b/crew.py must not execute each other's runs.
            path = os.path.relpath(address) if os.path.isabs(address) else ""
            if os.sep in path and not service.queue.has_runs_of(address):
                service.queue.name = path[-200:]
    return Runner(service, address, has_peers=has_peers, isolator=isolator)


def _raise_open_files_limit() -> None:
    """The usual limit of 1,024 is only a default, which a process may raise."""
    if sys.platform == "win32":
        return
    import resource

    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    wanted = _WANTED_OPEN_FILES if hard == resource.RLIM_INFINITY else min(hard, _WANTED_OPEN_FILES)
    if soft != resource.RLIM_INFINITY:
        with contextlib.suppress(ValueError, OSError):
            resource.setrlimit(resource.RLIMIT_NOFILE, (max(soft, wanted), hard))


def _warn_of_other_queues(service: CrewService) -> None:
    """This query also shows at start-up whether the journal can be used."""
    for queue, count in service.queue.waiting_elsewhere(service.name):
        tell(
            f"warning: the queue {queue!r} has {format_count(count, 'run')} of a crew of this name. "
            "Only a server or worker with that --queue will execute them."
        )


class _EscapingFormatter(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        return printable(hide_passwords(super().format(record)))


def _run_service(main: Callable[[], Coroutine[None, None, None]]) -> None:
    """Set up traces and logging, and run `main` with whatever the crew prints sent to stderr."""
    from clearcrew._service.log import logger

    export_traces()
    if not logger.hasHandlers():  # otherwise the crew's module has set up logging its own way
        handler = logging.StreamHandler()
        handler.setFormatter(_EscapingFormatter("%(asctime)s %(message)s"))
        logger.addHandler(handler)
        logger.setLevel(logging.INFO)
    with contextlib.redirect_stdout(sys.stderr):
        asyncio.run(main())


def _catch_stop_signals(drain: float) -> asyncio.Event:
    """Return an event that the first Ctrl-C or SIGTERM sets. A second signal ends the process at once."""
    from clearcrew._service.log import logger

    loop, stop = asyncio.get_running_loop(), asyncio.Event()

    def restore_defaults() -> None:
        for number in _STOP_SIGNALS:
            signal.signal(number, signal.SIG_DFL)

    def on_signal(*_: object) -> None:
        restore_defaults()
        loop.call_soon_threadsafe(logger.info, "Stopping. Calls and tools have %g s to finish.", drain)
        loop.call_soon_threadsafe(stop.set)

    for number in _STOP_SIGNALS:
        signal.signal(number, on_signal)
    if hasattr(os, "register_at_fork"):  # or a tool could not terminate a process that it has forked
        os.register_at_fork(after_in_child=restore_defaults)
    return stop


COMMANDS = [serve, worker]
