"""The command that takes a run out of the journal."""

from __future__ import annotations

import click

from clearcrew._cli.common import journal_option
from clearcrew.journal import Journal


@click.command()
@click.argument("run")
@click.option(
    "--otlp",
    metavar="[URL]",
    is_flag=False,
    flag_value="",
    help="Send it to an OpenTelemetry collector. Default: OTEL_EXPORTER_OTLP_ENDPOINT, or localhost:4318.",
)
@click.option("--content/--no-content", default=None, help="With --otlp: also prompts, replies and results.")
@journal_option
def export(run: str, otlp: str | None, content: bool | None, journal: Journal) -> None:
    """Export a run to another tool."""
    outputs = {"--otlp [URL]": otlp}
    if all(chosen is None for chosen in outputs.values()):
        raise click.UsageError(f"Say where the run should go: {' or '.join(outputs)}.")
    if otlp is not None:
        from clearcrew import otel

        click.echo(f"Sent trace {otel.export(run, journal, endpoint=otlp, content=content)}")


COMMANDS = [export]
