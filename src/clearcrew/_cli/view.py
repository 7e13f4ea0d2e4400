"""The command that opens the viewer."""

from __future__ import annotations

import asyncio
import contextlib
import sys
import webbrowser
from urllib.parse import quote

import click

from clearcrew._cli.common import journal_option, tell
from clearcrew.journal import Journal, JournalReader


@click.command()
@click.argument("run", required=False)
@click.option("--port", type=click.IntRange(0, 65535), default=0, help="Default: any free port.")
@click.option("--no-browser", is_flag=True, help="Only print the link.")
@journal_option
def view(run: str | None, port: int, no_browser: bool, journal: Journal) -> None:
    """Open a page on the journal, or on one run."""
    from clearcrew._viewer.server import ViewerServer

    place = f"#run={quote(JournalReader(journal).find(run).run_id, safe='')}" if run else ""

    server = ViewerServer(journal)

    def ready(link: str) -> None:
        click.echo(link + place)
        tell("Ctrl-C stops the viewer.")
        if not no_browser and sys.stdout.isatty():
            asyncio.get_running_loop().run_in_executor(
                None, webbrowser.open, server.single_use_link(link) + place
            )

    with contextlib.suppress(KeyboardInterrupt):
        asyncio.run(server.serve(port, ready))


COMMANDS = [view]
