"""The page for one run as a file, with the answer to everything that it could ask."""

from __future__ import annotations

from typing import Any

from clearcrew._analysis.flow import Graph
from clearcrew._json import Json, dumps
from clearcrew._matching import normalize_text
from clearcrew._viewer.html import page
from clearcrew._viewer.run_view import MESSAGES, ROWS, RunView
from clearcrew.journal import RunReader

_MOST_RAW = 20_000_000  # characters: each request repeats its conversation, so they add up fast
_LEFT_OUT: dict[str, Any] = {
    "text": "Left out, to keep this file small. `clearcrew saw --raw` has it.",
    "left": 0,
    "more": None,
}


def export_html(record: RunReader) -> str:
    view = RunView(record.snapshot(), chunk=None)
    answers: dict[str, Any] = {"head": view.head(), "flow": view.flow(), "cost": view.cost()}
    for number in range(-(-len(record.spans) // ROWS)):
        answers[f"rows/{number}"] = view.rows(str(number))
    for span in record.spans:
        answers[f"span/{span.span_id}"] = view.span(span.span_id)
    room = _MOST_RAW
    for call in record.calls:
        for number in range(-(-(call.message_count or 0) // MESSAGES)):
            if (key := f"messages/{call.conversation}/{number}") not in answers:
                answers[key] = view.messages(str(call.conversation), str(number))
        for attempt in record.attempts_of[call.n]:
            bodies = view.raw(call.span_id, str(attempt.n)) if room > 0 else [_LEFT_OUT] * 2
            answers[f"raw/{call.span_id}/{attempt.n}"] = bodies
            room -= sum(len(body["text"]) for body in bodies)
    return page({"run": record.run_id, "answers": answers, "wording": _wording(record)})


def _wording(record: RunReader) -> dict[str, Any]:
    """What `follow` compares, already in its plain form, so that the file can follow a phrase by itself."""
    graph, texts = Graph(record), dict[str, int]()

    def number(value: Json) -> int:
        return texts.setdefault(value if isinstance(value, str) else dumps(value), len(texts))

    works = [
        work.label
        | {
            "status": work.span.status,
            "given": [number(source.value) for source in work.sources],
            "output": None if work.output is None else number(work.output),
        }
        for work in graph.hand_offs
    ]
    calls = [
        {name: getattr(call, name) for name in ("span_id", "agent", "task", "call", "conversation")}
        | {"length": call.message_count}
        for call in record.calls
    ]
    return {
        "inputs": {source.name: number(source.value) for source in graph.inputs},
        "works": works,
        "calls": calls,
        "conversations": {
            str(c.conversation): [number(m.transcript) for m in graph.conversation(c)] for c in record.calls
        },
        "answer": number(record.output),
        "texts": list(map(normalize_text, texts)),
    }
