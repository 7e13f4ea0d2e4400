"""The questions that a run waits on, and recording a person's answer to one."""

from __future__ import annotations

import dataclasses
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, Literal

from clearcrew._json import dumps, parse_if_json
from clearcrew._keys import scrub
from clearcrew._text import format_list
from clearcrew._types import StepResult
from clearcrew.errors import SetupError
from clearcrew.journal._claims import check_unowned, last_number, lock_run
from clearcrew.journal._queue import requeue_paused
from clearcrew.journal._reader import RunReader
from clearcrew.journal._rows import FINISHED, RunRow, SpanRow
from clearcrew.journal._store import Store
from clearcrew.journal._writer import RunWriter

_DECIDED = "a person's decision: "
# The keys of a step's data that say what went wrong inside it, which still counts after a decision.
_FINDINGS = "found", "resolved_by", "pending"


@dataclass(frozen=True, slots=True)
class PendingQuestion:
    """An approval that has no answer yet, or a side effect that is in doubt."""

    span_id: str
    waits_for: Literal["approval", "doubt"]
    name: str
    agent: str | None
    task: str | None
    request: str
    decisions: list[str]  # the answers that it takes

    def to_dict(self) -> dict[str, Any]:
        return {"for" if name == "waits_for" else name: v for name, v in dataclasses.asdict(self).items()}


def pending_questions(record: RunReader) -> list[PendingQuestion]:
    """What a person must decide before the run can go on."""
    if record.status in ("queued", "running", "cancelled", *FINISHED):
        return []
    return [question for each in _with_linked_runs(record, set()) for question in _unanswered(each)]


def _with_linked_runs(record: RunReader, seen: set[str], *, only_paused: bool = True) -> Iterator[RunReader]:
    """A run, and the runs that its steps started. With `only_paused`, those that it waits for."""
    seen.add(record.run_id)
    yield record
    if only_paused and record.row.status != "paused":
        return
    for run_id in record.linked_run_ids():
        if run_id not in seen:
            for row in record._store.select(RunRow, "WHERE run_id = ?", run_id):
                if row.status == "paused" or not only_paused:
                    yield from _with_linked_runs(RunReader(record._store, row), seen, only_paused=only_paused)


def _take_over(store: Store, run_id: str) -> RunReader:
    """In a transaction: a run that nobody else can write to."""
    row = lock_run(store, run_id)
    if not row:
        raise SetupError(f"Run {run_id} has been pruned.")
    check_unowned(store, row)
    store.query("UPDATE _runs SET owner = NULL WHERE run = ?", [row.run])  # shuts the last owner out
    row.owner = None
    return RunReader(store, row)


def has_been_answered(record: RunReader) -> bool:
    """Whether a person has answered any question of the run, or of a run that it started."""
    return any(
        (span.kind == "approval" and span.output is not None)
        or (span.reason or "").startswith(_DECIDED)
        or (span.once and len(each.attempts_of[span.n]) > 1)
        for each in _with_linked_runs(record, set(), only_paused=False)
        for span in each.spans
    )


def resolve_question(record: RunReader, decision: str, value: Any, span_id: str | None) -> None:
    """Record an answer. A submitted run that waits for nothing more rejoins its queue in the same transaction."""
    store = record._store
    with store.transaction(durable=True):
        record = _take_over(store, record.run_id)
        row, runs = record.row, list(_with_linked_runs(record, set()))
        questions = [question for each in runs for question in _unanswered(each)]
        chosen = _choose_question(record, questions, decision, span_id).span_id
        asker = next(each for each in runs if chosen in each.by_id)
        if asker is not record:
            asker = _take_over(store, asker.run_id)
            _choose_question(asker, _unanswered(asker), decision, chosen)  # it was read before it was locked
        span = asker.by_id[chosen]
        writer = RunWriter(store, asker.row, last_number(store, asker.row.run))
        found = {name: column for name, column in (asker.data(span) or {}).items() if name in _FINDINGS}
        if decision == "retry":
            span.data = writer.add_data(found | {"retry": True})
        else:
            text, data = _step_result(span, decision, value)
            span.output, span.status = writer.add_text(text), "ok"
            span.data = writer.add_data(found | (data or {}) or None)
        span.reason = f"{_DECIDED}{decision}"
        writer.stage(span)
        store.write([writer.take_batch()], wait=True)
        if len(questions) == 1 and row.status == "paused" and row.queue:
            requeue_paused(store, row)


def encode_approval(span: SpanRow, decision: str, value: Any) -> str:
    """The result of an approval step. The span's purpose says what is being approved."""
    if decision == "edit" and span.purpose == "call":
        value = parse_if_json(value)
        if not isinstance(value, dict):
            raise SetupError('Edited arguments are a JSON object, such as {"amount": 10}.')
    if decision == "edit" and span.purpose == "repeat":
        raise SetupError("A repeat can be approved or denied, but not edited.")
    if not value and span.purpose == "output" and decision != "approve":
        raise SetupError(
            "Give the new text to edit an output, or the reason to deny it: the agent acts on that."
        )
    return dumps({"decision": decision, "value": value})


def _unanswered(record: RunReader) -> list[PendingQuestion]:
    questions = []
    for span in record.spans:
        waits_for: Literal["approval", "doubt"]
        if span.kind == "approval" and span.output is None:
            waits_for = "approval"
            decisions = ["approve", "deny"] if span.purpose == "repeat" else ["approve", "edit", "deny"]
        elif record.is_in_doubt(span):
            waits_for, decisions = "doubt", ["happened", "retry"]
        else:
            continue
        request = record.text(span.request)
        questions.append(
            PendingQuestion(span.span_id, waits_for, span.name, span.agent, span.task, request, decisions)
        )
    return questions


def _choose_question(
    record: RunReader, questions: list[PendingQuestion], decision: str, span_id: str | None
) -> PendingQuestion:
    if record.row.status == "cancelled":
        raise SetupError(f"Run {record.run_id} was cancelled. Resume it first, and it will ask again.")
    if record.row.status in FINISHED or not questions:
        raise SetupError(f"Run {record.run_id} waits for nothing. `clearcrew show` says how it stands.")
    matching = [question for question in questions if question.span_id.startswith(span_id or "")]
    if len(matching) != 1:
        choices = ", ".join(f"{question.span_id} ({question.name})" for question in questions)
        if matching:
            raise SetupError(f"Say which one, with --span or span_id. The run waits for: {choices}.")
        raise SetupError(f"That question is unknown, or has its answer. The run waits for: {choices}.")
    [question] = matching
    if decision not in question.decisions:
        raise SetupError(f"{question.name} takes one of {format_list(question.decisions)}, not {decision!r}.")
    return question


def as_text(value: Any) -> str:
    """A person's value as a model would read it."""
    from clearcrew._values import render  # it loads pydantic

    with _as_setup_error():
        return render(value)


def _step_result(span: SpanRow, decision: str, value: Any) -> StepResult:
    """What the step itself would have recorded."""
    if decision != "happened":
        with _as_setup_error():
            return StepResult(encode_approval(span, decision, value))
    if span.kind == "tool":
        return StepResult("done" if value is None else scrub(as_text(value)))
    from clearcrew._values import round_trip, to_plain

    with _as_setup_error():
        encoded, decoded = round_trip(parse_if_json(value))
        text = dumps(to_plain(decoded))
    return StepResult(text, None if dumps(encoded) == text else {"value": encoded})


@contextmanager
def _as_setup_error() -> Iterator[None]:
    from clearcrew._values import Unrecordable

    try:
        yield
    except (Unrecordable, TypeError) as error:
        raise SetupError(f"This value cannot be recorded: {error}. Give text, or plain data.") from None
