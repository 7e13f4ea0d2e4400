"""The command that says where the tokens and dollars went."""

from __future__ import annotations

import contextlib
import math
import time
from collections.abc import Iterator
from datetime import datetime, timedelta
from typing import TYPE_CHECKING, Any

import click

from clearcrew._analysis.cost import GROUPS, KINDS, cost as cost_of, growth
from clearcrew._cli.common import (
    dollars,
    journal_option,
    json_option,
    print_json,
    read_age,
    show,
    table,
    tell,
    text,
)
from clearcrew._text import clip, format_count, format_duration
from clearcrew.errors import SetupError
from clearcrew.journal import Journal, JournalReader, RunReader

if TYPE_CHECKING:
    from rich.console import RenderableType

Report = dict[str, Any]
_FIGURES = ["calls", "input", "output", "cost", "time"]
_NAMES = KINDS | {"output": "output"}
_MOST_ROWS = 15
_ESTIMATE = "The split is an estimate: each call's reported input tokens, shared out by characters."


def _moment(context: click.Context, parameter: click.Parameter, written: str | None) -> float | None:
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
@click.option("--since", metavar="WHEN", callback=_moment, help="Runs begun since: 7d, 2026-03-01.")
@click.option("--until", metavar="WHEN", callback=_moment, help="Runs begun before.")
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
    is_period = (since, until, crew) != (None, None, None)
    if is_period and (run, other) != (None, None):
        raise SetupError("Give either a run, or a period with --since, --until and --crew.")
    report = cost_of(
        _period(journal, since, until, crew) if is_period else [JournalReader(journal).find(run or "last")]
    )
    before = None if other is None else cost_of([JournalReader(journal).find(other)])
    if before:
        report |= {"vs": before, "growth": growth(before, report)}
    if as_json:
        print_json(report)
    elif not report["runs"]:
        tell(f"No run in {journal.location} fits. `clearcrew runs` lists their names and times.")
    else:
        show(*(_comparison(report) if before else _breakdown(report)))


def _period(
    journal: Journal, since: float | None, until: float | None, crew: str | None
) -> Iterator[RunReader]:
    start, end = -math.inf if since is None else since, math.inf if until is None else until
    if start > end:
        raise SetupError("--since is later than --until. For the week before last: --since 14d --until 7d")
    return JournalReader(journal).runs(name=crew, since=start, until=end, oldest_first=True)


def _breakdown(report: Report) -> Iterator[RenderableType]:
    total = report["total"]
    yield text(_headline(report), "bold")
    if not total["calls"]:
        return
    for group in GROUPS:
        rows = [[_name(row["name"]), *_figures(row)] for row in report[f"by_{group}"]]
        yield from _section([group, *_FIGURES], rows, _FIGURES)
    if total["input_tokens"]:
        split = [(KINDS[kind], tokens) for kind, tokens in total["input_split"].items()]
        shares = [("repeated", total["repeated_tokens"]), ("cached", total["cached_tokens"])] + [
            (f"{name} ({format_count(report[name]['calls'], 'call')})", report[name]["input_tokens"])
            for name in ("retries", "corrections")
        ]
        for title, parts in [("input", split), ("of the input", shares)]:
            rows = [[name, _count(n), _share(n, total["input_tokens"])] for name, n in parts]
            yield from _section([title, "tokens", "share"], rows, ["tokens", "share"])
        yield text(f"\n{_ESTIMATE}", "dim")
    yield from _unknowns(report)


def _comparison(report: Report) -> Iterator[RenderableType]:
    yield text(f"before  {_headline(report['vs'])}\nafter   {_headline(report)}", "bold")
    if changes := report["growth"]:
        if ((top := changes[0])["change"] or 0) > 0:
            whose = f" of {_name(top['agent'])}" if top["agent"] else ""
            yield text(f"\nWhat grew most: the {_NAMES[top['kind']]}{whose}, by {top['change']:,} tokens.")
        numbers = ["before", "after", "change", "calls"]
        yield from _section(["agent", "tokens of", *numbers], [_change(row) for row in changes], numbers)
        yield text(f"\n{_ESTIMATE}", "dim")
    else:
        yield text("\nEach agent used the same tokens in both.")
    yield from _unknowns(report["vs"])
    yield from _unknowns(report)


def _change(row: Report) -> list[str]:
    tokens = _count(row["before"]), _count(row["after"]), _count(row["change"], "+,")
    return [
        _name(row["agent"]),
        _NAMES[row["kind"]],
        *tokens,
        f"{row['calls_before']} → {row['calls_after']}",
    ]


def _section(columns: list[str], rows: list[list[str]], numbers: list[str]) -> Iterator[RenderableType]:
    yield text("")
    yield table(columns, rows[:_MOST_ROWS], numbers=numbers)
    if len(rows) > _MOST_ROWS:
        yield text(f"and {len(rows) - _MOST_ROWS:,} more (--json lists them)", "dim")


def _unknowns(report: Report) -> Iterator[RenderableType]:
    usage, price = report["total"]["unknown_usage"], report["total"]["unknown_price"]
    if usage:
        yield text(f"{_subject(report)}: {format_count(usage, 'call')} reported no usage.", "yellow")
    if price > usage:
        unpriced = format_count(price - usage, "call")
        yield text(f"{_subject(report)}: {unpriced} had no price. Give one with LLM(price=).", "yellow")


def _subject(report: Report) -> str:
    runs: list[str] = report["runs"]
    return runs[0] if len(runs) == 1 else format_count(len(runs), "run")


def _headline(report: Report) -> str:
    _, read, written, usd, spent = _figures(report["total"])
    calls = format_count(report["total"]["calls"], "call")
    return f"{_subject(report)}  {calls} · {read} in, {written} out · cost {usd} · {spent or '0 ms'} in calls"


def _figures(row: Report) -> list[str]:
    """A + marks a sum that leaves out calls whose figure is unknown."""
    tokens = [
        _count(n) + "+" * bool(n is not None and row["unknown_usage"])
        for n in (row["input_tokens"], row["output_tokens"])
    ]
    usd = "unknown" if row["usd"] is None else dollars(row["usd"]) + "+" * bool(row["unknown_price"])
    return [_count(row["calls"]), *tokens, usd, format_duration(row["ms"])]


def _name(name: str | None) -> str:
    return clip(name or "(none)", 50)


def _count(tokens: int | None, form: str = ",") -> str:
    return "unknown" if tokens is None else format(tokens, form)


def _share(tokens: int | None, whole: int) -> str:
    return "" if tokens is None else f"{tokens / whole:.0%}"


COMMANDS = [cost]
