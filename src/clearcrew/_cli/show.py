"""Commands that read one run, or list them."""

from __future__ import annotations

import dataclasses
from collections.abc import Iterator
from datetime import datetime
from typing import TYPE_CHECKING

import click

from clearcrew._cli import common
from clearcrew._cli.common import dollars, journal_option, json_option, number, print_json, status_text, text
from clearcrew._console import printable
from clearcrew._json import Json
from clearcrew._text import clip, format_count, format_duration, format_list, suggest
from clearcrew.errors import SetupError
from clearcrew.journal import Journal, JournalReader, RunReader, SpanRow

if TYPE_CHECKING:
    from rich.text import Text
    from rich.tree import Tree

    from clearcrew._analysis.tree import SpanNode

_STATUSES = ["ok", "degraded", "failed", "paused", "queued", "running", "cancelled", "interrupted", "crashed"]
_MOST_SIBLINGS = 40


@click.command()
@click.option("-n", "--limit", type=click.IntRange(1), default=20, show_default=True, help="How many.")
@click.option("--status", type=click.Choice(_STATUSES), help="Only runs with this status.")
@click.option(
    "--origin", type=click.Choice(["live", "eval"]), default="live", help="eval lists evaluations' runs."
)
@journal_option
@json_option
def runs(limit: int, status: str | None, origin: str, journal: Journal, as_json: bool) -> None:
    """List the latest runs."""
    found = journal.runs(limit, status, origin=origin)
    if as_json:
        print_json(found)
    elif not found:
        kind = f"{status} runs" if status else "runs"
        common.tell(f"No {kind} in {journal.location}. Start one: clearcrew run TARGET")
    else:
        numbers = ["time", "calls", "tokens", "cost", "findings"]
        common.print_rich(
            common.table(
                ["run", "name", "status", "started", *numbers], map(_run_cells, found), numbers=numbers
            )
        )


def _run_cells(run: dict[str, Json]) -> list[object]:
    from clearcrew._analysis.cost import add_known

    started = datetime.fromisoformat(run["started_at"]).astimezone().strftime("%b %d %H:%M")
    tokens = add_known(run["input_tokens"], run["output_tokens"])
    figures = (
        format_duration(run["ms"]),
        run["calls"],
        number(tokens),
        dollars(run["usd"]),
        run["findings"] or "",
    )
    return [run["run_id"], clip(run["name"], 30), status_text(run["status"]), started, *figures]


@click.command()
@click.argument("run", default="last")
@click.option("--all", "everything", is_flag=True, help="Leave out no batch or call of a long run.")
@journal_option
@json_option
def show(run: str, everything: bool, journal: Journal, as_json: bool) -> None:
    """Show a run as a tree: decisions, skipped tasks, calls, tokens and time."""
    from rich.tree import Tree

    from clearcrew._analysis.tree import build_tree

    record = JournalReader(journal).find(run)
    root, error = build_tree(record), record.row.error
    if as_json:
        print_json(
            dataclasses.asdict(root) | {"run_id": record.run_id, "error": error, "output": record.output}
        )
        return
    drawn = Tree(_label(root, clip(f"{root.name}  {record.run_id}")), guide_style="dim")
    _draw_children(root, drawn, everything)
    ending = error or clip(record.output, 300)
    common.print_rich(drawn, text(f"\n{ending}" if ending else "", "red" if error else ""))


def _draw_children(node: SpanNode, drawn: Tree, everything: bool) -> None:
    children = [child for child in node.children if child.kind != "code" or not _is_uneventful(child)]
    hidden = 0
    for position, child in enumerate(children):
        if not everything and _MOST_SIBLINGS <= position < len(children) - 1 and _is_uneventful(child):
            hidden += 1
        else:
            _draw_children(child, drawn.add(_label(child, clip(_title(child)))), everything)
    if hidden:
        drawn.add(text(f"and {hidden:,} more that went well (--all shows them)", "dim"))


def _is_uneventful(node: SpanNode) -> bool:
    if node.status != "ok" or node.findings or len(node.attempts) > 1:
        return False
    if node.kind == "code" and node.calls:
        return False
    return all(map(_is_uneventful, node.children))


def _label(node: SpanNode, title: str) -> Text:
    # The empty text comes first so that the title's style does not spread to the rest.
    label = text("") + text(title, "dim" if node.kind == "call" else "bold") + "  "
    if node.status != "ok" or node.kind == "run":
        label += status_text(node.status) + "  "
    label += text(node.reason if node.status == "skipped" else _figures(node), "dim")
    if node.reason and node.status not in ("skipped", "failed"):
        label += text(f"\n{clip(node.reason, 400)}", "italic")
    for attempt in node.attempts:
        if attempt.repairs or len(node.attempts) > 1:
            note = attempt.repairs or attempt.error or attempt.status
            label += text(f"\nattempt {attempt.attempt}: {clip(note)}", "yellow")
    for finding in node.findings:
        label += text(f"\n! {finding.layer}/{finding.code}: {clip(finding.message, 400)}", "red")
    return label


def _title(node: SpanNode) -> str:
    if node.kind == "decision":
        return f"{node.agent or 'router'}: {node.name}"
    if node.kind == "task":
        return f"task {node.name} ({node.agent})" if node.agent else f"task {node.name}"
    if node.kind == "call":
        return f"call {node.call}  {node.name}"
    if node.kind == "tool":
        return f"tool {node.name} {clip(node.arguments or '', 80)}"
    if node.kind == "delegation":
        return f"delegation to {node.name} (depth {node.depth})"
    return node.name if node.name.startswith(node.kind) else f"{node.kind} {node.name}"


def _figures(node: SpanNode) -> str:
    if node.kind != "run" and [child.calls for child in node.children] == [1]:
        return format_duration(node.ms)  # the line below has the rest
    figures = []
    if node.calls and node.kind != "call":
        figures.append(format_count(node.calls, "call"))
    if node.input_tokens is not None:
        figures.append(f"{node.input_tokens:,} in, {node.output_tokens:,} out")
    if node.usd:
        figures.append(dollars(node.usd))
    if node.ms is not None:
        figures.append(format_duration(node.ms))
    return " · ".join(figures)


@click.command()
@click.argument("run")
@click.argument("agent")
@click.option("--call", "number", type=int, help="Only this call of the agent's, counted from 1.")
@click.option("--raw", is_flag=True, help="The exact request and reply bodies of each attempt.")
@journal_option
@json_option
def saw(run: str, agent: str, number: int | None, raw: bool, journal: Journal, as_json: bool) -> None:
    """Show exactly what an agent was sent, and what it replied.

    AGENT is a role or a task's name, or a part of one.
    """
    record = JournalReader(journal).find(run)
    calls = _select_calls(record, agent, number)
    if as_json:
        print_json([_call_json(record, call) for call in calls])
        return
    printed: dict[int | None, int] = {}  # how many messages of each conversation
    for call in calls:
        task = f", task {call.task}" if call.task else ""
        click.secho(printable(f"━━ {_caller(call)}, call {call.call}{task}, {call.name}"), bold=True)
        start = 0 if raw else printed.get(call.conversation, 0)
        printed[call.conversation] = call.message_count or 0
        if call.output and record.reply(call).strip():  # the reply is the conversation's next message
            printed[call.conversation] += 1
        if start:
            click.secho(f"({format_count(start, 'message')} as above, then:)", dim=True)
        sections = _raw_sections(record, call) if raw else _message_sections(record, call, start)
        for heading, content in sections:
            click.secho(f"── {heading}", fg="cyan")
            click.echo(printable(content))
        click.echo()


def _caller(call: SpanRow) -> str:
    return call.agent or "code"


def _select_calls(record: RunReader, who: str, number: int | None) -> list[SpanRow]:
    """The calls of the agent or task that `who` names, whole or in part."""
    agents = list(dict.fromkeys(map(_caller, record.calls)))
    tasks = list(dict.fromkeys(call.task for call in record.calls if call.task))
    name = _match_name(who, agents, tasks)
    if name in agents:
        calls = [call for call in record.calls if _caller(call) == name]
    else:
        calls = [call for call in record.calls if call.task == name]
    chosen = [call for call in calls if number in (None, call.call)]
    if not chosen:
        raise SetupError(
            f"{name!r} has no call {number}: its calls run from {calls[0].call} to {calls[-1].call}."
        )
    return chosen


def _match_name(who: str, agents: list[str], tasks: list[str]) -> str:
    wanted = who.casefold()
    for name in agents + tasks:
        if name.casefold() == wanted:
            return name
    for names in agents, tasks:
        matches = [name for name in names if wanted in name.casefold()]
        if len(matches) > 1:
            raise SetupError(f"{who!r} could be {format_list(matches)}. Give more of the name.")
        if matches:
            return matches[0]
    raise SetupError(
        f"{who!r} made no call in this run. Those who did: {format_list(agents)}.{suggest(who, agents)}"
    )


def _message_sections(record: RunReader, call: SpanRow, start: int) -> Iterator[tuple[str, str]]:
    for message in record.messages(call, start):
        yield message.role, message.transcript
    if call.output:
        yield "reply", record.reply(call)
    else:
        yield "no reply", call.reason or call.status


def _raw_sections(record: RunReader, call: SpanRow) -> Iterator[tuple[str, str]]:
    for attempt in record.attempts_of[call.n]:
        yield f"request, attempt {attempt.attempt}", record.request(attempt)
        yield f"reply, {attempt.status}", record.document(attempt.reply)


def _call_json(record: RunReader, call: SpanRow) -> dict[str, Json]:
    return {
        "span_id": call.span_id,
        "agent": call.agent,
        "task": call.task,
        "call": call.call,
        "purpose": call.purpose,
        "status": call.status,
        "messages": [
            {"role": message.role, "content": message.transcript} for message in record.messages(call)
        ],
        "reply": record.reply(call) if call.output else None,
        "attempts": [
            {
                "model": attempt.model,
                "status": attempt.status,
                "request": record.request(attempt),
                "reply": record.document(attempt.reply),
            }
            for attempt in record.attempts_of[call.n]
        ],
    }


COMMANDS = [runs, show, saw]
