"""The command line: parse, call, print.

To add a command:

1. Write a `@click.command()` function in the module for its subject, and add it to that module's `COMMANDS`.
   `common.py` has the shared options and the printing. Raise a `ClearCrewError` to fail with a message.
2. If the module is new, import it here and add it to `_MODULES`.
3. List the command in docs/reference.md.

Every module here is imported for every command. So import the rest of clearcrew, apart from the journal, and
anything else that is slow to load, inside the command's function: `clearcrew runs` must not wait for pydantic.
"""

from __future__ import annotations

import io
import os
import sys
import warnings
from typing import Any

import click

from clearcrew import __version__
from clearcrew._cli import (
    chat,
    check,
    cluster,
    cost,
    doctor,
    eval,
    export,
    follow,
    maintenance,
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
from clearcrew._console import LossyStream
from clearcrew._exceptions import error_text
from clearcrew.errors import ClearCrewError, RunChanged, RunFailed, RunPaused, SetupError

# In the order of `clearcrew --help`.
_MODULES = [
    run,
    check,
    chat,
    new,
    eval,
    resume,
    show,
    view,
    follow,
    doctor,
    cost,
    sql,
    export,
    serve,
    submit,
    cluster,
    maintenance,
]

# The first class that fits an error gives its exit code.
_EXIT_CODES = [(RunChanged, FAILED), (SetupError, USAGE), (RunPaused, PAUSED), (ClearCrewError, FAILED)]


class _CommandGroup(click.Group):
    """Lists commands in the order given, and turns errors into messages and exit codes."""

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
            tell(f"{type(error).__name__}: {error_text(error)}")
            if isinstance(error, RunFailed) and error.run_id:
                tell(f"  See the run: clearcrew show {error.run_id}")
            ctx.exit(next(code for kind, code in _EXIT_CODES if isinstance(error, kind)))


@click.group(
    cls=_CommandGroup,
    commands=[command for module in _MODULES for command in module.COMMANDS],
    context_settings={"help_option_names": ["-h", "--help"]},
)
@click.version_option(__version__, prog_name="clearcrew")
def cli() -> None:
    """Run teams of LLM agents, and see exactly what they did.

    TARGET is a project folder, a Python file, or module:name. RUN is a run's id, a unique prefix, or 'last'.
    """


def main() -> None:
    for stream in (sys.stdout, sys.stderr):  # a Windows code page cannot spell every model's reply
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="replace")
    # A reader of stderr that goes away must not fail a tool that prints there.
    sys.stderr = LossyStream(sys.stderr)
    warnings.showwarning = lambda message, *_, **__: tell(f"warning: {message}")
    cli(prog_name="clearcrew")
