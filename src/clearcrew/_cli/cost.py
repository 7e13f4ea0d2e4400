"""The command that says where the tokens and dollars went."""

from __future__ import annotations

import dataclasses
from collections.abc import Iterator
from typing import TYPE_CHECKING

import click

from clearcrew._analysis.groups import sort_groups, tally_groups
from clearcrew._cli.common import (
    dollars,
    journal_option,
    json_option,
    mark_partial,
    number,
    print_json,
    print_styled,
    table,
    text,
)
from clearcrew._cli.selection import (
    SELECTION_OPTIONS,
    RunSelection,
    explain_groups,
    groups_json,
    key_cells,
    selection_options,
    tell_none_fits,
)
from clearcrew._display.styles import StyledText
from clearcrew._text import clip, format_count, format_duration
from clearcrew.errors import SetupError
from clearcrew.journal import Journal, JournalReader

if TYPE_CHECKING:
    from clearcrew._analysis.cost import CostReport, CostRow, TokenChange

_FIGURES = ["calls", "input", "output", "cost", "time"]
_KIND_NAMES = {
    "role": "role text",
    "instructions": "instructions",
    "tools": "tool schemas",
    "input": "inputs",
    "context": "context",
    "history": "history",
    "earlier_turns": "earlier turns",
    "output": "output",
}
_MOST_ROWS = 15
_UNKNOWN = "unknown"
_ESTIMATE = "The split is an estimate: each call's reported input tokens, shared out by characters."


@click.command()
@click.argument("run", required=False)
@click.option("--vs", "other", metavar="OTHER", help="Show what grew from the run OTHER to RUN.")
@selection_options
@journal_option
@json_option
def cost(
    *, run: str | None, other: str | None, selection: RunSelection, journal: Journal, as_json: bool
) -> None:
    """Show where calls, tokens, dollars and time went, in one run or in many."""
    from clearcrew._analysis.cost import find_growth, measure_cost

    if selection.is_given and (run, other) != (None, None):
        raise SetupError(f"Give either a run, or {SELECTION_OPTIONS} for many.")
    if selection.by:
        _print_groups(selection, journal, as_json)
        return
    if selection.is_given:
        report = measure_cost(selection.runs(journal, oldest_first=True), all_ids=as_json)
    else:
        report = measure_cost([JournalReader(journal).find(run or "last")])
    if other is not None:
        before = measure_cost([JournalReader(journal).find(other)])
        changes = find_growth(before, report)
        if as_json:
            growth = list(map(dataclasses.asdict, changes))
            print_json(dataclasses.asdict(report) | {"vs": dataclasses.asdict(before), "growth": growth})
        else:
            print_styled(*_comparison(before, report, changes))
    elif as_json:
        print_json(dataclasses.asdict(report))
    elif report.runs:
        print_styled(*_breakdown(report))
    else:
        tell_none_fits(journal)


def _print_groups(selection: RunSelection, journal: Journal, as_json: bool) -> None:
    from clearcrew._analysis.cost import CostRow, zero_if_empty

    groups = tally_groups(selection.runs(journal), selection.by, CostRow, CostRow.add_run)
    for group in groups:
        group.tally = zero_if_empty(group.tally)
    # Dollars rank the groups only if none are missing.
    is_priced = all(group.tally.unknown_price == group.tally.unknown_usage for group in groups)
    groups = sort_groups(
        groups, selection.by, lambda group: (group.tally.usd or 0) if is_priced else group.tally.tokens
    )
    if as_json:
        print_json(groups_json(selection.by, groups, dataclasses.asdict))
    elif groups:
        numbers = ["runs", *_FIGURES]
        rows = ([*key_cells(group), _count(group.runs), *_figures(group.tally)] for group in groups)
        usage = sum(group.tally.unknown_usage for group in groups)
        price = sum(group.tally.unknown_price for group in groups)
        print_styled(
            table([*selection.by, *numbers], rows, numbers=numbers),
            *explain_groups(selection.by, groups),
            *_unknown_lines(format_count(sum(group.runs for group in groups), "run"), usage, price),
        )
    else:
        tell_none_fits(journal)


def _breakdown(report: CostReport) -> Iterator[StyledText]:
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


def _input_shares(report: CostReport) -> Iterator[StyledText]:
    total = report.total
    if not total.input_tokens:
        return
    by_kind = {
        _KIND_NAMES[kind]: tokens
        for kind, tokens in total.input_split.items()
        if tokens or kind != "earlier_turns"
    }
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


def _comparison(before: CostReport, after: CostReport, changes: list[TokenChange]) -> Iterator[StyledText]:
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


def _section(columns: list[str], rows: list[list[str]], numbers: list[str]) -> Iterator[StyledText]:
    yield text("")
    yield table(columns, rows[:_MOST_ROWS], numbers=numbers)
    if len(rows) > _MOST_ROWS:
        yield text(f"and {len(rows) - _MOST_ROWS:,} more (--json lists them)", "dim")


def _unknowns(report: CostReport) -> Iterator[StyledText]:
    return _unknown_lines(_subject(report), report.total.unknown_usage, report.total.unknown_price)


def _unknown_lines(subject: str, usage: int, price: int) -> Iterator[StyledText]:
    if usage:
        yield text(f"{subject}: {format_count(usage, 'call')} reported no usage.", "yellow")
    if price > usage:
        unpriced = format_count(price - usage, "call")
        yield text(f"{subject}: {unpriced} had no price. Give one with LLM(price=).", "yellow")


def _subject(report: CostReport) -> str:
    return report.runs[0] if report.run_count == 1 else format_count(report.run_count, "run")


def _headline(report: CostReport) -> str:
    _, read, written, usd, spent = _figures(report.total)
    calls = format_count(report.total.calls, "call")
    return f"{_subject(report)}  {calls} · {read} in, {written} out · cost {usd} · {spent or '0 ms'} in calls"


def _figures(row: CostRow) -> list[str]:
    return [
        _count(row.calls),
        mark_partial(number(row.input_tokens), row.unknown_usage) or _UNKNOWN,
        mark_partial(number(row.output_tokens), row.unknown_usage) or _UNKNOWN,
        mark_partial(dollars(row.usd), row.unknown_price) or _UNKNOWN,
        format_duration(row.ms),
    ]


def _name(name: str | None) -> str:
    return clip(name or "(none)", 50)


def _count(tokens: int | None, form: str = ",") -> str:
    return _UNKNOWN if tokens is None else format(tokens, form)


def _share(tokens: int | None, whole: int) -> str:
    return "" if tokens is None else f"{tokens / whole:.0%}"


COMMANDS = [cost]
