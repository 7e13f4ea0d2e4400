"""Commands that read one run, or list them."""

from __future__ import annotations

from datetime import datetime
from typing import TYPE_CHECKING, Any

import click

from clearcrew._analysis.tree import calls_of, known_sum, tree
from clearcrew._cli import common
from clearcrew._cli.common import dollars, journal_option, json_option, number, print_json, status_text, text
from clearcrew._text import clip, escape_controls, format_count, format_duration
from clearcrew.journal import Journal, JournalReader, RunReader, SpanRow

if TYPE_CHECKING:
    from rich.text import Text
    from rich.tree import Tree

_STATUSES = ["ok", "degraded", "failed", "paused", "queued", "running", "cancelled", "interrupted", "crashed"]
_MOST_SIBLINGS = 40


@click.command()
@click.option("-n", "--limit", type=click.IntRange(1), default=20, show_default=True, help="How many.")
@click.option("--status", type=click.Choice(_STATUSES), help="Only runs that stand so.")
@journal_option
@json_option
def runs(limit: int, status: str | None, journal: Journal, as_json: bool) -> None:
    """List the latest runs."""
    found = journal.runs(limit, status)
    if as_json:
        print_json(found)
    elif not found:
        common.tell(
            f"No {status + ' ' if status else ''}runs in {journal.location}. Start one: clearcrew run TARGET"
        )
    else:
        numbers = ["time", "calls", "tokens", "cost", "findings"]
        common.show(
            common.table(["run", "name", "status", "started", *numbers], map(_row, found), numbers=numbers)
        )


def _row(run: dict[str, Any]) -> list[Any]:
    started = datetime.fromisoformat(run["started_at"]).astimezone().strftime("%b %d %H:%M")
    tokens = known_sum([run["input_tokens"], run["output_tokens"]])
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

    root = tree(JournalReader(journal).find(run))
    if as_json:
        print_json(root)
        return
    drawn = Tree(_label(root), guide_style="dim")
    _draw(root, drawn, everything)
    ending = root["error"] or clip(root["output"], 300)
    common.show(drawn, text(f"\n{ending}" if ending else "", "red" if root["error"] else ""))


def _draw(node: dict[str, Any], drawn: Tree, everything: bool) -> None:
    children = [child for child in node["children"] if child["kind"] != "code" or not _is_quiet(child)]
    shown = [
        c
        for n, c in enumerate(children)
        if everything or n < _MOST_SIBLINGS or n == len(children) - 1 or not _is_quiet(c)
    ]
    for child in shown:
        _draw(child, drawn.add(_label(child)), everything)
    if len(shown) < len(children):
        drawn.add(text(f"and {len(children) - len(shown):,} more that went well (--all shows them)", "dim"))


def _is_quiet(node: dict[str, Any]) -> bool:
    is_plain = node["status"] == "ok" and not node["findings"] and len(node["attempts"]) < 2
    return (
        is_plain and (node["kind"] != "code" or not node["calls"]) and all(map(_is_quiet, node["children"]))
    )


def _label(node: dict[str, Any]) -> Text:
    label = text("") + text(_title(node), "dim" if node["kind"] == "call" else "bold") + "  "
    if node["status"] != "ok" or node["kind"] == "run":
        label += status_text(node["status"]) + "  "
    label += text(node["reason"] if node["status"] == "skipped" else _figures(node), "dim")
    if node["reason"] and node["status"] not in ("skipped", "failed"):
        label += text(f"\n{clip(node['reason'], 400)}", "italic")
    for attempt in node["attempts"]:
        if note := attempt["repairs"] or (
            len(node["attempts"]) > 1 and (attempt["error"] or attempt["status"])
        ):
            label += text(f"\nattempt {attempt['attempt']}: {clip(note)}", "yellow")
    for finding in node["findings"]:
        label += text(f"\n! {finding['layer']}/{finding['code']}: {clip(finding['message'], 400)}", "red")
    return label


def _title(node: dict[str, Any]) -> str:
    kind, name, agent = node["kind"], node["name"], node["agent"]
    titles = {
        "run": f"{name}  {node.get('run_id')}",
        "decision": f"{agent or 'router'}: {name}",
        "task": f"task {name}" + (f" ({agent})" if agent else ""),
        "call": f"call {node['call']}  {name}",
        "tool": f"tool {name} {clip(node['arguments'] or '', 80)}",
        "delegation": f"delegation to {name} (depth {node['depth']})",
    }
    return clip(titles.get(kind) or (name if name.startswith(kind) else f"{kind} {name}"))


def _figures(node: dict[str, Any]) -> str:
    calls = format_count(node["calls"], "call") if node["calls"] and node["kind"] != "call" else ""
    tokens = (
        "" if node["input_tokens"] is None else f"{node['input_tokens']:,} in, {node['output_tokens']:,} out"
    )
    if len(node["children"]) == 1 == node["children"][0]["calls"] and node["kind"] != "run":
        return format_duration(node["ms"])  # the line below has the rest
    return " · ".join(
        filter(None, [calls, tokens, dollars(node["usd"] or None), format_duration(node["ms"])])
    )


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
    calls = calls_of(record, agent, number)
    if as_json:
        print_json([_call(record, call) for call in calls])
        return
    printed: dict[int | None, int] = {}
    for call in calls:
        task = f", task {call.task}" if call.task else ""
        click.secho(
            escape_controls(f"━━ {call.agent or 'code'}, call {call.call}{task}, {call.name}"), bold=True
        )
        start = 0 if raw else printed.get(call.conversation, 0)
        printed[call.conversation] = (call.message_count or 0) + bool(
            call.output and record.reply(call).strip()
        )
        if start:
            click.secho(f"({format_count(start, 'message')} as above, then:)", dim=True)
        for heading, content in _bodies(record, call) if raw else _messages(record, call, start):
            click.secho(f"── {heading}", fg="cyan")
            click.echo(escape_controls(content))
        click.echo()


def _messages(record: RunReader, call: SpanRow, start: int) -> list[tuple[str, str]]:
    sent: list[tuple[str, str]] = [(m.role, m.transcript) for m in record.messages(call, start)]
    return [
        *sent,
        ("reply", record.reply(call)) if call.output else ("no reply", call.reason or call.status),
    ]


def _bodies(record: RunReader, call: SpanRow) -> list[tuple[str, str]]:
    return [
        body
        for a in record.attempts_of[call.n]
        for body in [
            (f"request, attempt {a.attempt}", record.request(a)),
            (f"reply, {a.status}", record.document(a.reply)),
        ]
    ]


def _call(record: RunReader, call: SpanRow) -> dict[str, Any]:
    return {
        **{name: getattr(call, name) for name in ("span_id", "agent", "task", "call", "purpose", "status")},
        "messages": [
            {"role": message.role, "content": message.transcript} for message in record.messages(call)
        ],
        "reply": record.reply(call) if call.output else None,
        "attempts": [
            {
                "model": a.model,
                "status": a.status,
                "request": record.request(a),
                "reply": record.document(a.reply),
            }
            for a in record.attempts_of[call.n]
        ],
    }


COMMANDS = [runs, show, saw]
