"""What was said in a session's turns, read from their runs."""

from __future__ import annotations

import json
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from clearcrew._json import Json, parse_if_json, to_text
from clearcrew.journal._labels import read_labels
from clearcrew.journal._reader import RunReader
from clearcrew.journal._rows import FINISHED, RunRow, from_columns
from clearcrew.journal._store import Store
from clearcrew.journal._texts import read_text
from clearcrew.journal._turns import RUN_COLUMNS

_SPOKEN = """SELECT t.run, s.purpose, s.request, q.text, s.output, a.text FROM _turns t
    JOIN _spans s ON s.run = t.run AND (s.parent_id IS NULL OR s.purpose = 'question')
    LEFT JOIN _texts q ON q.run = s.run AND q.n = s.request LEFT JOIN _texts a ON a.run = s.run AND a.n = s.output
    WHERE {where} ORDER BY t.run, s.n"""


class Exchange(NamedTuple):
    """An agent's question to the user."""

    question: str
    answer: str | None
    images: Sequence[str] = ()


@dataclass(slots=True)
class PastTurn:
    record: RunReader
    inputs: dict[str, Json] = field(default_factory=dict)  # as the tasks got them
    answer: str | None = None
    questions: list[Exchange] = field(default_factory=list)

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

    for run, purpose, request, asked, output, answered in store.query(
        _SPOKEN.format(where=where), parameters
    ):
        if not (turn := turns.get(run)):  # it has arrived between the two queries
            continue
        if purpose == "question":
            turn.questions.append(_exchange(text(run, request, asked), text(run, output, answered)))
        else:
            turn.inputs = _read_inputs(text(run, request, asked))
            turn.answer = text(run, output, answered) if turn.record.row.status in FINISHED else None
    for turn in turns.values():
        if not turn.record.has_begun:
            turn.inputs = _read_inputs(turn.record.text(turn.record.row.attributes.inputs))
    return list(turns.values())


def _read_inputs(text: str) -> dict[str, Json]:
    inputs = parse_if_json(text)  # a hook that fails leaves no JSON
    return inputs if isinstance(inputs, dict) else {}


def _exchange(question: str, result: str) -> Exchange:
    decided = parse_if_json(result)
    if not isinstance(decided, dict) or decided.get("decision") != "answer":
        return Exchange(question, None)
    return Exchange(question, to_text(decided["value"]), decided.get("images") or ())


def read_transcript(store: Store, session: str) -> list[dict[str, Any]]:
    """The turns of all the session's conversations, as `Journal.history` gives them."""
    read_labels("" if session is None else session)
    if not store.exists():
        return []
    times = dict(store.query("SELECT run_id, started_at FROM runs WHERE session = ?", [session]))
    turns = read_turns(store, "t.session = ?", session)
    if len({turn.record.row.name for turn in turns}) > 1:
        turns.sort(key=lambda turn: turn.record.row.run)
    return [_describe(turn, times.get(turn.record.run_id)) for turn in turns]


def _describe(turn: PastTurn, started_at: str | None) -> dict[str, Any]:
    record = turn.record
    return {
        "run_id": record.run_id,
        "name": record.row.name,
        "status": record.status,
        "started_at": started_at,
        "inputs": turn.inputs,
        "answer": turn.answer,
        "metadata": json.loads(record.row.metadata or "{}"),
        "questions": [{"question": each.question, "answer": each.answer} for each in turn.questions],
    }
