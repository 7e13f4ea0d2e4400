"""What a run waits for, and a person's answer to it."""

from __future__ import annotations

from typing import Any

from clearcrew._json import dumps, parse_if_json
from clearcrew._text import format_list
from clearcrew.errors import SetupError
from clearcrew.journal._claim import FINISHED, disowned, last_number
from clearcrew.journal._record import RunRecord
from clearcrew.journal._recorder import Recorder
from clearcrew.journal._rows import Span
from clearcrew.journal._tickets import go_on

ONCE = "once"  # the purpose of a step that must not be repeated unasked
_DECIDED = "a person's decision: "
DECISIONS = {"approval": ("approve", "edit", "deny"), "doubt": ("happened", "retry")}


def in_doubt(record: RunRecord, span: Span) -> bool:
    """It started, it did not finish, and nobody has said that it may run again."""
    started = span.purpose == ONCE and span.output is None and bool(record.attempts_of[span.n])
    return started and not (record.data(span) or {}).get("retry")


def waiting(record: RunRecord) -> list[dict[str, Any]]:
    return [] if record.status in ("queued", "running", "cancelled", *FINISHED) else _open_questions(record)


def has_had_an_answer(record: RunRecord) -> bool:
    """An approval that has its result, or a step in doubt that was decided or is on a later try."""
    return any(
        (span.kind == "approval" and span.output is not None)
        or (span.reason or "").startswith(_DECIDED)
        or (span.purpose == ONCE and len(record.attempts_of[span.n]) > 1)
        for span in record.spans
    )


def _open_questions(record: RunRecord) -> list[dict[str, Any]]:
    return [
        {
            "span_id": span.span_id,
            "for": (kind := "approval" if span.kind == "approval" else "doubt"),
            "name": span.name,
            "agent": span.agent,
            "task": span.task,
            "request": record.text(span.request),
            "decisions": [d for d in DECISIONS[kind] if (d, span.purpose) != ("edit", "repeat")],
        }
        for span in record.spans
        if (span.kind == "approval" and span.output is None) or in_doubt(record, span)
    ]


def resolve(record: RunRecord, decision: str, value: Any, span_id: str | None) -> None:
    """A submitted run joins its queue again, in the same transaction, once it waits for nothing more."""
    store = record.store
    with store.transaction(durable=True):
        record = RunRecord(store, row := disowned(store, record.run_id))
        span = record.by_id[_the_one(record, decision, span_id)]
        is_last = len(_open_questions(record)) == 1
        recorder = Recorder(store, row, last_number(store, row.run))
        if decision == "retry":
            span.data = recorder.data({"retry": True})
        else:
            span.output, span.data = recorder.text(_answer(span, decision, value)), None
            span.status = "ok"
        span.reason = f"{_DECIDED}{decision}"
        recorder.stage(span)
        store.write([recorder.batch()], wait=True)
        if is_last and row.status == "paused" and "queue" in record.details:
            go_on(store, row)


def _the_one(record: RunRecord, decision: str, span_id: str | None) -> str:
    if record.row.status == "cancelled":
        raise SetupError(f"Run {record.run_id} was cancelled. Resume it first, and it will ask again.")
    if record.row.status in FINISHED or not (every := _open_questions(record)):
        raise SetupError(f"Run {record.run_id} waits for nothing. `clearcrew show` says how it stands.")
    named = [entry for entry in every if entry["span_id"].startswith(span_id or "")]
    if len(named) != 1:
        choices = ", ".join(f"{entry['span_id']} ({entry['name']})" for entry in every)
        problem = (
            "Say which one, with --span or span_id"
            if named
            else "That question is unknown, or has its answer"
        )
        raise SetupError(f"{problem}. The run waits for: {choices}.")
    if decision not in named[0]["decisions"]:
        raise SetupError(
            f"{named[0]['name']} takes one of {format_list(named[0]['decisions'])}, not {decision!r}."
        )
    return str(named[0]["span_id"])


def _answer(span: Span, decision: str, value: Any) -> str:
    if decision != "happened":
        return approval(span, decision, value)
    if span.kind == "tool":
        return value if isinstance(value, str) else "done" if value is None else dumps(value)
    return dumps(parse_if_json(value))


def approval(span: Span, decision: str, value: Any) -> str:
    """The result of an approval step. Its purpose says what is being approved."""
    if decision == "edit" and span.purpose == "call" and not isinstance(value := parse_if_json(value), dict):
        raise SetupError('Edited arguments are a JSON object, such as {"amount": 10}.')
    if decision == "edit" and span.purpose == "repeat":
        raise SetupError("A repeat can be approved or denied, but not edited.")
    if not value and span.purpose == "output" and decision != "approve":
        raise SetupError(
            "Give the new text to edit an output, or the reason to deny it: the agent acts on that."
        )
    return dumps({"decision": decision, "value": value})
