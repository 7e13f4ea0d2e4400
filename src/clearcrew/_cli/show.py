"""Commands that read one run."""

from __future__ import annotations

import dataclasses
import json
import sys
from collections.abc import Iterator

import click

from clearcrew._analysis.conversations import caller_of, is_from_earlier_turn
from clearcrew._cli.common import journal_option, json_option, output_width, print_json, print_styled, text
from clearcrew._cli.runs import metadata_text, runs
from clearcrew._console import printable
from clearcrew._display.terminal import can_encode
from clearcrew._json import Json
from clearcrew._text import clip, format_count, format_list, suggest
from clearcrew._types import Message
from clearcrew.errors import SetupError
from clearcrew.journal import Journal, JournalReader, RunReader, RunRow, SpanRow


@click.command()
@click.argument("run", default="last")
@click.option("--all", "everything", is_flag=True, help="Leave out no batch or call of a long run.")
@journal_option
@json_option
def show(run: str, everything: bool, journal: Journal, as_json: bool) -> None:
    """Show a run as a tree: decisions, skipped tasks, calls, tokens and time."""
    from clearcrew._display.draw import ASCII_GUIDES, GUIDES, draw_tree
    from clearcrew._display.tree import build_tree

    record = JournalReader(journal).find(run)
    root, error = build_tree(record), record.row.error
    row = record.row
    if as_json:
        labels = {
            "session": row.session,
            "turn": row.attributes.turn,
            "metadata": json.loads(row.metadata or "{}"),
        }
        ending = {"run_id": record.run_id, "error": error, "output": record.output}
        print_json(dataclasses.asdict(root) | ending | labels)
        return
    guides = GUIDES if can_encode(sys.stdout, "".join(GUIDES)) else ASCII_GUIDES
    shown = [draw_tree(root, record.run_id, output_width(), everything=everything, guides=guides)]
    if row.session or row.metadata:
        shown.append(text(_labels_line(row), "dim"))
    last_words = error or clip(record.output, 300)
    print_styled(*shown, text(f"\n{last_words}" if last_words else "", "red" if error else ""))


def _labels_line(row: RunRow) -> str:
    labels = [
        row.session and f"session {row.session}",
        row.attributes.turn and f"turn {row.attributes.turn}",
        row.metadata and metadata_text(json.loads(row.metadata), 200),
    ]
    return " · ".join(label for label in labels if isinstance(label, str))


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
        print_styled(text(f"━━ {_caller(call)}, call {call.call}{task}, {call.name}", "bold"))
        start = 0 if raw else printed.get(call.conversation, 0)
        printed[call.conversation] = call.message_count or 0
        if call.output and record.reply(call).strip():  # the reply is the conversation's next message
            printed[call.conversation] += 1
        if start:
            print_styled(text(f"({format_count(start, 'message')} as above, then:)", "dim"))
        sections = _raw_sections(record, call) if raw else _message_sections(record, call, start)
        for heading, content in sections:
            print_styled(text(f"── {heading}", "cyan"))
            click.echo(printable(content))
        click.echo()


def _caller(call: SpanRow) -> str:
    return caller_of(call.agent, call.purpose)


def _select_calls(record: RunReader, who: str, number: int | None) -> list[SpanRow]:
    """The calls of the agent or task that `who` names, whole or in part."""
    prompted = [call for call in record.calls if call.purpose != "embedding"]
    agents = list(dict.fromkeys(map(_caller, prompted)))
    tasks = list(dict.fromkeys(call.task for call in prompted if call.task))
    name = _match_name(who, agents, tasks)
    if name in agents:
        calls = [call for call in prompted if _caller(call) == name]
    else:
        calls = [call for call in prompted if call.task == name]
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
        yield (
            message.role + (", in an earlier turn" if is_from_earlier_turn(message) else ""),
            message.transcript,
        )
    if call.output:
        yield "reply", record.reply(call)
    else:
        yield "no reply", call.reason or call.status


def _raw_sections(record: RunReader, call: SpanRow) -> Iterator[tuple[str, str]]:
    for attempt in record.attempts_of[call.n]:
        yield f"request, attempt {attempt.attempt}", record.request(attempt)
        yield f"reply, {attempt.status}", record.document(attempt.reply)


def _message_json(message: Message) -> dict[str, Json]:
    marks = {"earlier_turn": True} if is_from_earlier_turn(message) else {}
    return {"role": message.role, "content": message.transcript, **marks}


def _call_json(record: RunReader, call: SpanRow) -> dict[str, Json]:
    return {
        "span_id": call.span_id,
        "agent": call.agent,
        "task": call.task,
        "call": call.call,
        "purpose": call.purpose,
        "status": call.status,
        "messages": list(map(_message_json, record.messages(call))),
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
