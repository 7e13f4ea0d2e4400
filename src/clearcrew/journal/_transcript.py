"""What was said in a session's turns, read from their runs."""

from __future__ import annotations

import json
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from clearcrew._json import Json, parse_if_json, to_text
from clearcrew.journal._labels import read_labels
from clearcrew.journal._linked import with_linked_runs
from clearcrew.journal._reader import RunReader
from clearcrew.journal._rows import FINISHED, RunRow, from_columns
from clearcrew.journal._store import Store
from clearcrew.journal._texts import read_text
from clearcrew.journal._turns import RUN_COLUMNS

_IMAGE_SCHEMES = "data:", "http://", "https://"  # a redact hook may have left something else
_SPOKEN = """SELECT t.run, s.kind, s.path, s.name, s.task, s.request, q.text, s.output, a.text, s.data FROM _turns t
    JOIN _spans s ON s.run = t.run AND (s.kind IN ('run', 'crew') OR s.purpose = 'question')
    LEFT JOIN _texts q ON q.run = s.run AND q.n = s.request LEFT JOIN _texts a ON a.run = s.run AND a.n = s.output
    WHERE {where} ORDER BY t.run, s.n"""


class Exchange(NamedTuple):
    """An agent's question to the user."""

    question: str
    answer: str | None
    images: Sequence[str] = ()


class FlowsKickoff(NamedTuple):
    """A crew that a flow's method kicked off."""

    crew: str
    method: str | None
    inputs: dict[str, Json]
    output: str


@dataclass(slots=True)
class PastTurn:
    record: RunReader
    inputs: dict[str, Json] = field(default_factory=dict)  # as the tasks got them
    answer: str | None = None
    questions: list[Exchange] = field(default_factory=list)
    kickoffs: list[FlowsKickoff] = field(default_factory=list)

    @property
    def number(self) -> int:
        return self.record.row.attributes.turn or 0


def read_turns(store: Store, where: str, *parameters: object) -> list[PastTurn]:
    """The turns whose rows in `_turns t` meet a condition, oldest first."""
    where += " AND NOT t.is_answer"
    query = f"SELECT {RUN_COLUMNS} FROM _turns t CROSS JOIN _runs r WHERE {where} AND r.run = t.run"
    rows = (
        from_columns(RunRow, row) for row in store.query(f"{query} ORDER BY t.crew, t.number", parameters)
    )
    turns = {row.run: PastTurn(RunReader(store, row)) for row in rows}

    def text(run: int, number: int | None, whole: str | None) -> str:
        return read_text(store, run, number)[0] if whole is None else whole

    with_links = {}
    for run, kind, path, name, task, *texts, data in store.query(_SPOKEN.format(where=where), parameters):
        if not (turn := turns.get(run)):  # it has arrived between the two queries
            continue
        request, output = text(run, *texts[:2]), text(run, *texts[2:])
        if kind == "approval":
            turn.questions.append(_exchange(turn.record, request, output, data))
        elif kind == "run":
            turn.inputs = _read_inputs(request)
            turn.answer = output if turn.record.row.status in FINISHED else None
        elif not request:
            with_links[run] = turn
        elif "/tool:" not in path and path.count("crew:") == 1:
            turn.kickoffs.append(FlowsKickoff(name, task, _read_inputs(request), output))
    for turn in with_links.values():
        _, *linked = with_linked_runs(turn.record, set(), only_paused=False)
        turn.questions += [
            _exchange(each, each.text(span.request), each.text(span.output), span.data)
            for each in linked
            for span in each.spans
            if span.purpose == "question"
        ]
    return list(turns.values())


def _read_inputs(text: str) -> dict[str, Json]:
    inputs = parse_if_json(text)  # a hook that fails leaves no JSON
    return inputs if isinstance(inputs, dict) else {}


def _exchange(record: RunReader, question: str, result: str, data: int | None) -> Exchange:
    decided = parse_if_json(result)
    if not isinstance(decided, dict) or decided.get("decision") != "answer":
        return Exchange(question, None)
    images = json.loads(record.document(data) or "{}").get("images", ())
    return Exchange(
        question, to_text(decided["value"]), [url for url in images if url.startswith(_IMAGE_SCHEMES)]
    )


def read_transcript(store: Store, session: str) -> list[dict[str, Any]]:
    """The turns of all the session's conversations, as `Journal.history` gives them."""
    read_labels("" if session is None else session)
    if not store.exists():
        return []
    turns = read_turns(store, "t.session = ?", session)
    if len({turn.record.row.name for turn in turns}) > 1:
        turns.sort(key=lambda turn: turn.record.row.run)
    rows = store.query("SELECT run_id, started_at, inputs FROM runs WHERE session = ?", [session])
    given = {run_id: values for run_id, *values in rows}
    return [_describe(turn, *given[turn.record.run_id]) for turn in turns if turn.record.run_id in given]


def _describe(turn: PastTurn, started_at: str, inputs: str | None) -> dict[str, Any]:
    """The inputs are as the caller gave them, without what a callback added."""
    record = turn.record
    return {
        "run_id": record.run_id,
        "name": record.row.name,
        "status": record.status,
        "started_at": started_at,
        "inputs": _read_inputs(inputs or ""),
        "answer": turn.answer,
        "metadata": json.loads(record.row.metadata or "{}"),
        "questions": [{"question": each.question, "answer": each.answer} for each in turn.questions],
    }
