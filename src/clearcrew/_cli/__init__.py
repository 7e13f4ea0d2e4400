"""The command line: parse, call, print."""

from __future__ import annotations

import os
import sys
import warnings
from typing import Any

import click

from clearcrew import __version__
from clearcrew._cli import (
    cluster,
    cost,
    doctor,
    eval,
    export,
    follow,
    maintenance,
    memory,
    migrate,
    new,
    resume,
    run,
    serve,
    show,
    sql,
    submit,
    view,
)
from clearcrew._cli.common import FAILED, INTERRUPTED, PAUSED, USAGE, tell
from clearcrew.errors import ClearCrewError, RunChanged, RunFailed, RunPaused, SetupError

_EXIT_CODES = [(RunChanged, FAILED), (SetupError, USAGE), (RunPaused, PAUSED), (ClearCrewError, FAILED)]


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(self.commands)

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except KeyboardInterrupt:
            tell("\nInterrupted. What was done is in the journal. Go on with: clearcrew resume last")
            ctx.exit(INTERRUPTED)
        except ClearCrewError as error:
            if os.environ.get("CLEARCREW_DEBUG"):
                raise
            tell(f"{type(error).__name__}: {error}")
            if isinstance(error, RunFailed):
                tell(f"  See the run: clearcrew show {error.run_id}")
            ctx.exit(next(code for kind, code in _EXIT_CODES if isinstance(error, kind)))


@click.group(
    cls=_Commands,
    commands=[
        *run.COMMANDS,
        *new.COMMANDS,
        *eval.COMMANDS,
        *resume.COMMANDS,
        *show.COMMANDS,
        *view.COMMANDS,
        *follow.COMMANDS,
        *doctor.COMMANDS,
        *cost.COMMANDS,
        *sql.COMMANDS,
        *export.COMMANDS,
        *serve.COMMANDS,
        *submit.COMMANDS,
        *cluster.COMMANDS,
        *maintenance.COMMANDS,
        *migrate.COMMANDS,
        *memory.COMMANDS,
    ],
    context_settings={"help_option_names": ["-h", "--help"]},
)
@click.version_option(__version__, prog_name="clearcrew")
def cli() -> None:
    """Run teams of LLM agents, and see exactly what they did.

    TARGET is a project folder, a Python file, or module:name. RUN is a run's id, a unique prefix, or 'last'.
    """


def main() -> None:
    for stream in (sys.stdout, sys.stderr):  # a Windows code page cannot spell every model's reply
        if hasattr(stream, "reconfigure"):
            stream.reconfigure(errors="replace")
    warnings.showwarning = lambda message, *_, **__: tell(f"warning: {message}")
    cli(prog_name="clearcrew")
