"""The command that says where the tokens and dollars went."""

from __future__ import annotations

import contextlib
import dataclasses
import math
import time
from collections.abc import Iterator
from datetime import datetime, timedelta
from typing import TYPE_CHECKING

import click

from clearcrew._cli.common import (
    dollars,
    journal_option,
    json_option,
    print_json,
    print_rich,
    read_age,
    table,
    tell,
    text,
)
from clearcrew._text import clip, format_count, format_duration
from clearcrew.errors import SetupError
from clearcrew.journal import Journal, JournalReader, RunReader

if TYPE_CHECKING:
    from rich.console import RenderableType

    from clearcrew._analysis.cost import CostReport, CostRow, TokenChange

_FIGURES = ["calls", "input", "output", "cost", "time"]
_KIND_NAMES = {
    "role": "role text",
    "instructions": "instructions",
    "tools": "tool schemas",
    "input": "inputs",
    "context": "context",
    "history": "history",
    "output": "output",
}
_MOST_ROWS = 15
_UNKNOWN = "unknown"
_ESTIMATE = "The split is an estimate: each call's reported input tokens, shared out by characters."


def _read_moment(context: click.Context, parameter: click.Parameter, written: str | None) -> float | None:
    if written is None:
        return None
    with contextlib.suppress(click.BadParameter):
        return time.time() - (read_age(context, parameter, written) or timedelta()).total_seconds()
    try:
        return datetime.fromisoformat(written).timestamp()
    except (ValueError, OverflowError, OSError):
        raise click.BadParameter("give an age such as 12h or 7d, or a date such as 2026-03-01.") from None


@click.command()
@click.argument("run", required=False)
@click.option("--vs", "other", metavar="OTHER", help="Show what grew from the run OTHER to RUN.")
@click.option("--since", metavar="WHEN", callback=_read_moment, help="Runs begun since: 7d, 2026-03-01.")
@click.option("--until", metavar="WHEN", callback=_read_moment, help="Runs begun before.")
@click.option("--crew", metavar="NAME", help="Runs of this crew, named as in `clearcrew runs`.")
@journal_option
@json_option
def cost(
    *,
    run: str | None,
    other: str | None,
    since: float | None,
    until: float | None,
    crew: str | None,
    journal: Journal,
    as_json: bool,
) -> None:
    """Show where calls, tokens, dollars and time went, in a run or a period."""
    from clearcrew._analysis.cost import find_growth, measure_cost

    is_period = (since, until, crew) != (None, None, None)
    if is_period and (run, other) != (None, None):
        raise SetupError("Give either a run, or a period with --since, --until and --crew.")
    if is_period:
        report = measure_cost(_period(journal, since, until, crew))
    else:
        report = measure_cost([JournalReader(journal).find(run or "last")])
    if other is not None:
        before = measure_cost([JournalReader(journal).find(other)])
        changes = find_growth(before, report)
        if as_json:
            growth = list(map(dataclasses.asdict, changes))
            print_json(dataclasses.asdict(report) | {"vs": dataclasses.asdict(before), "growth": growth})
        else:
            print_rich(*_comparison(before, report, changes))
    elif as_json:
        print_json(dataclasses.asdict(report))
    elif report.runs:
        print_rich(*_breakdown(report))
    else:
        tell(f"No run in {journal.location} fits. `clearcrew runs` lists their names and times.")


def _period(
    journal: Journal, since: float | None, until: float | None, crew: str | None
) -> Iterator[RunReader]:
    start = -math.inf if since is None else since
    end = math.inf if until is None else until
    if start > end:
        raise SetupError("--since is later than --until. For the week before last: --since 14d --until 7d")
    return JournalReader(journal).runs(name=crew, since=start, until=end, oldest_first=True)


def _breakdown(report: CostReport) -> Iterator[RenderableType]:
    yield text(_headline(report), "bold")
    if not report.total.calls:
        return
    groups = {
        "agent": report.by_agent,
        "task": report.by_task,
        "model": report.by_model,
        "purpose": report.by_purpose,
    }
    for group, rows in groups.items():
        yield from _section([group, *_FIGURES], [[_name(row.name), *_figures(row)] for row in rows], _FIGURES)
    yield from _input_shares(report)
    yield from _unknowns(report)


def _input_shares(report: CostReport) -> Iterator[RenderableType]:
    total = report.total
    if not total.input_tokens:
        return
    by_kind = {_KIND_NAMES[kind]: tokens for kind, tokens in total.input_split.items()}
    by_cause = {
        "repeated": total.repeated_tokens,
        "cached": total.cached_tokens,
        f"retries ({format_count(report.retries.calls, 'call')})": report.retries.input_tokens,
        f"corrections ({format_count(report.corrections.calls, 'call')})": report.corrections.input_tokens,
    }
    for title, parts in ("input", by_kind), ("of the input", by_cause):
        rows = [[name, _count(tokens), _share(tokens, total.input_tokens)] for name, tokens in parts.items()]
        yield from _section([title, "tokens", "share"], rows, ["tokens", "share"])
    yield text(f"\n{_ESTIMATE}", "dim")


def _comparison(
    before: CostReport, after: CostReport, changes: list[TokenChange]
) -> Iterator[RenderableType]:
    yield text(f"before  {_headline(before)}\nafter   {_headline(after)}", "bold")
    if changes:
        top = changes[0]
        if (top.change or 0) > 0:
            whose = f" of {_name(top.agent)}" if top.agent else ""
            yield text(f"\nWhat grew most: the {_KIND_NAMES[top.kind]}{whose}, by {top.change:,} tokens.")
        numbers = ["before", "after", "change", "calls"]
        yield from _section(["agent", "tokens of", *numbers], list(map(_change_cells, changes)), numbers)
        yield text(f"\n{_ESTIMATE}", "dim")
    else:
        yield text("\nEach agent used the same tokens in both.")
    yield from _unknowns(before)
    yield from _unknowns(after)


def _change_cells(row: TokenChange) -> list[str]:
    tokens = _count(row.before), _count(row.after), _count(row.change, "+,")
    return [_name(row.agent), _KIND_NAMES[row.kind], *tokens, f"{row.calls_before} → {row.calls_after}"]


def _section(columns: list[str], rows: list[list[str]], numbers: list[str]) -> Iterator[RenderableType]:
    yield text("")
    yield table(columns, rows[:_MOST_ROWS], numbers=numbers)
    if len(rows) > _MOST_ROWS:
        yield text(f"and {len(rows) - _MOST_ROWS:,} more (--json lists them)", "dim")


def _unknowns(report: CostReport) -> Iterator[RenderableType]:
    usage, price = report.total.unknown_usage, report.total.unknown_price
    if usage:
        yield text(f"{_subject(report)}: {format_count(usage, 'call')} reported no usage.", "yellow")
    if price > usage:
        unpriced = format_count(price - usage, "call")
        yield text(f"{_subject(report)}: {unpriced} had no price. Give one with LLM(price=).", "yellow")


def _subject(report: CostReport) -> str:
    return report.runs[0] if len(report.runs) == 1 else format_count(len(report.runs), "run")


def _headline(report: CostReport) -> str:
    _, read, written, usd, spent = _figures(report.total)
    calls = format_count(report.total.calls, "call")
    return f"{_subject(report)}  {calls} · {read} in, {written} out · cost {usd} · {spent or '0 ms'} in calls"


def _figures(row: CostRow) -> list[str]:
    return [
        _count(row.calls),
        _mark_partial(_count(row.input_tokens), row.unknown_usage),
        _mark_partial(_count(row.output_tokens), row.unknown_usage),
        _mark_partial(dollars(row.usd) or _UNKNOWN, row.unknown_price),
        format_duration(row.ms),
    ]


def _mark_partial(figure: str, calls_left_out: int) -> str:
    """A + marks a sum that leaves out calls whose figure is unknown."""
    return f"{figure}+" if calls_left_out and figure != _UNKNOWN else figure


def _name(name: str | None) -> str:
    return clip(name or "(none)", 50)


def _count(tokens: int | None, form: str = ",") -> str:
    return _UNKNOWN if tokens is None else format(tokens, form)


def _share(tokens: int | None, whole: int) -> str:
    return "" if tokens is None else f"{tokens / whole:.0%}"


COMMANDS = [cost]
