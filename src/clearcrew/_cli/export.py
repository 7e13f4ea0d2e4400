"""The command that takes a run out of the journal."""

from __future__ import annotations

from pathlib import Path

import click

from clearcrew._atomic import replace_file
from clearcrew._cli.common import journal_option, tell
from clearcrew.errors import SetupError
from clearcrew.journal import Journal, JournalReader, keep_out_of_git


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
@click.option(
    "--html",
    type=click.Path(dir_okay=False, path_type=Path),
    metavar="FILE",
    help="Write the viewer's page as one file. It holds every prompt and reply.",
)
@journal_option
def export(run: str, otlp: str | None, content: bool | None, html: Path | None, journal: Journal) -> None:
    """Export a run as a web page, or to an OpenTelemetry collector."""
    if html is None and otlp is None:
        raise click.UsageError("Say where the run should go: --html FILE or --otlp [URL].")
    run = JournalReader(journal).find(run, strict=True).run_id
    if html:
        from clearcrew._viewer.export import export_html

        page = export_html(JournalReader(journal).find(run))
        try:
            keep_out_of_git(html)
            replace_file(html, page.encode(errors="replace"), private=True)
        except OSError as error:
            raise SetupError(f"Cannot write {html}: {error.strerror}.") from None
        tell(f"Wrote {html}. It holds the run's inputs, prompts and replies: read it before you share it.")
    if otlp is not None:
        from clearcrew import otel

        click.echo(f"Sent trace {otel.export(run, journal, endpoint=otlp, content=content)}")


COMMANDS = [export]
