"""The page for one run as a file, with the answer to everything that it could ask."""

from __future__ import annotations

import dataclasses
import math

from clearcrew._analysis.graph import DataFlowGraph
from clearcrew._json import Json, to_text
from clearcrew._viewer.html import render_page
from clearcrew._viewer.run_view import MESSAGES_PER_PAGE, ROWS_PER_PAGE, RunView
from clearcrew.journal import RunReader

_MOST_RAW = 20_000_000  # characters: each request repeats its conversation, so they add up fast
_LEFT_OUT: dict[str, Json] = {
    "text": "Left out, to keep this file small. `clearcrew saw --raw` has it.",
    "left": 0,
    "more": None,
}


def export_html(record: RunReader) -> str:
    view = RunView(record.snapshot(), chunk=None)
    answers: dict[str, Json] = {"head": view.head(), "flow": view.flow(), "cost": view.cost()}
    for number in range(math.ceil(len(record.spans) / ROWS_PER_PAGE)):
        answers[f"rows/{number}"] = view.rows(str(number))
    for span in record.spans:
        answers[f"span/{span.span_id}"] = view.span(span.span_id)
    room = _MOST_RAW
    for call in record.calls:
        for number in range(math.ceil((call.message_count or 0) / MESSAGES_PER_PAGE)):
            key = f"messages/{call.conversation}/{number}"
            if key not in answers:
                answers[key] = view.messages(str(call.conversation), str(number))
        for attempt in record.attempts_of[call.n]:
            bodies = view.raw(call.span_id, str(attempt.n)) if room > 0 else [_LEFT_OUT] * 2
            answers[f"raw/{call.span_id}/{attempt.n}"] = bodies
            room -= sum(len(body["text"]) for body in bodies)
    return render_page({"run": record.run_id, "answers": answers, "wording": _follow_index(record)})


def _follow_index(record: RunReader) -> dict[str, Json]:
    """The texts that `follow` searches, numbered, so that the file can follow a phrase itself."""
    graph = DataFlowGraph(record)
    texts: dict[str, int] = {}

    def number(value: Json) -> int:
        return texts.setdefault(to_text(value), len(texts))

    works = [
        dataclasses.asdict(work.label)
        | {
            "status": work.span.status,
            "given": [number(source.value) for source in work.given],
            "output": None if work.output is None else number(work.output),
            "receivers": [later.span.span_id for later in work.receivers],
            "redone": work.redone,
            "gave_label": work.gave_label,
            "is_writer": work in graph.writers,
        }
        for work in graph.hand_offs
    ]
    calls = [
        {
            "span_id": call.span_id,
            "agent": call.agent,
            "task": call.task,
            "call": call.call,
            "purpose": call.purpose,
            "conversation": call.conversation,
            "length": call.message_count,
        }
        for call in record.calls
    ]
    return {
        "inputs": {source.name: number(source.value) for source in [*graph.histories, *graph.inputs]},
        "works": works,
        "calls": calls,
        "conversations": {
            str(conversation): [
                number(message.transcript) for message in graph.conversations.messages(conversation)
            ]
            for conversation in dict.fromkeys(call.conversation for call in record.calls)
        },
        "answer": number(record.output),
        "texts": list(texts),
    }
