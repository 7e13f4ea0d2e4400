"""What a run waits for, and a person's answer to it."""

from __future__ import annotations

from typing import Any

from clearcrew._json import parsed_if_json
from clearcrew._values import dumps, listed
from clearcrew.errors import SetupError
from clearcrew.journal._claim import FINISHED, held, last_number
from clearcrew.journal._record import RunRecord, select
from clearcrew.journal._recorder import Recorder
from clearcrew.journal._rows import RunRow, Span
from clearcrew.journal._tickets import submit_again

ONCE = "once"  # the purpose of a step that must not be repeated unasked
DECISIONS = {"approval": ("approve", "edit", "deny"), "doubt": ("happened", "retry")}


def in_doubt(record: RunRecord, span: Span) -> bool:
    """It started, it did not finish, and nobody has said that it may run again."""
    started = span.purpose == ONCE and span.output is None and bool(record.attempts_of[span.n])
    return started and not (record.data(span) or {}).get("retry")


def waiting(record: RunRecord) -> list[dict[str, Any]]:
    return [] if record.status in ("queued", "running", *FINISHED) else _open_questions(record)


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
    """A submitted run joins its queue again once it waits for nothing more."""
    try:
        _record_answer(record, decision, value, span_id)
    finally:  # also if it had the answer already, from a process that died just here
        for row in select(record.store, RunRow, "WHERE run = ? AND status = 'paused'", record.row.run):
            if "queue" in record.details and not _open_questions(RunRecord(record.store, row)):
                submit_again(record.store, row.run_id)


def _record_answer(record: RunRecord, decision: str, value: Any, span_id: str | None) -> None:
    with held(record.store, record.row) as row:
        record = RunRecord(record.store, row)  # as it stands, now that nobody else can change it
        span = record.by_id[_the_one(record, decision, span_id)]
        recorder = Recorder(record.store, row, last_number(record.store, row.run))
        if decision == "retry":
            span.data = recorder.data({"retry": True})
        else:
            span.output, span.data = recorder.text(_answer(span, decision, value)), None
            span.status = "ok"
        span.reason = f"a person's decision: {decision}"
        recorder.stage(span)
        recorder.commit_now()


def _the_one(record: RunRecord, decision: str, span_id: str | None) -> str:
    if record.row.status in FINISHED or not (every := _open_questions(record)):
        raise SetupError(f"Run {record.run_id} waits for nothing. `clearcrew show` says how it stands.")
    named = [entry for entry in every if entry["span_id"].startswith(span_id or "")]
    if len(named) != 1:
        choices = ", ".join(f"{entry['span_id']} ({entry['name']})" for entry in every)
        raise SetupError(f"Say which one, with --span or span_id=. The run waits for: {choices}.")
    if decision not in named[0]["decisions"]:
        raise SetupError(
            f"{named[0]['name']} takes one of {listed(named[0]['decisions'])}, not {decision!r}."
        )
    return str(named[0]["span_id"])


def _answer(span: Span, decision: str, value: Any) -> str:
    if decision != "happened":
        return approval(span, decision, value)
    if span.kind == "tool":
        return value if isinstance(value, str) else "done" if value is None else dumps(value)
    return dumps(parsed_if_json(value))


def approval(span: Span, decision: str, value: Any) -> str:
    """The result of an approval step. Its purpose says what is being approved."""
    if decision == "edit" and span.purpose == "call" and not isinstance(value := parsed_if_json(value), dict):
        raise SetupError('Edited arguments are a JSON object, such as {"amount": 10}.')
    if decision == "edit" and span.purpose == "repeat":
        raise SetupError("A repeat can be approved or denied, but not edited.")
    if not value and span.purpose == "output" and decision != "approve":
        raise SetupError(
            "Give the new text to edit an output, or the reason to deny it: the agent acts on that."
        )
    return dumps({"decision": decision, "value": value})
