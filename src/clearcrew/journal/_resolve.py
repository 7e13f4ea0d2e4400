"""The questions that a run waits on, and recording a person's answer to one."""

from __future__ import annotations

import dataclasses
import json
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from typing import Any, Literal

from clearcrew._json import dumps, parse_if_json
from clearcrew._keys import scrub
from clearcrew._text import format_list
from clearcrew._types import StepResult
from clearcrew.errors import SetupError
from clearcrew.journal._claims import check_unowned, last_number, lock_run
from clearcrew.journal._edits import EditRules, read_edit, show_invisible
from clearcrew.journal._linked import with_linked_runs
from clearcrew.journal._queue import requeue_paused
from clearcrew.journal._reader import RunReader
from clearcrew.journal._redact import Redact, Redactor
from clearcrew.journal._rows import FINISHED, SpanRow
from clearcrew.journal._seal import HOW_TO_SET
from clearcrew.journal._store import Store
from clearcrew.journal._writer import RunWriter

_DECIDED = "a person's decision: "
_OF_DOUBT = "happened", "retry"
# The keys of a step's data that say what went wrong inside it, which still counts after a decision.
_FINDINGS = "found", "resolved_by", "pending"


class NotWaiting(SetupError):
    """The run does not wait for this answer, or no longer does."""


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
    return [question for each in with_linked_runs(record, set()) for question in _unanswered(each)]


def _take_over(store: Store, run_id: str) -> RunReader:
    """In a transaction: a run that nobody else can write to."""
    row = lock_run(store, run_id)
    if not row:
        raise SetupError(f"Run {run_id} has been pruned.")
    try:
        check_unowned(store, row)
    except SetupError as error:
        raise NotWaiting(f"Run {run_id} waits for nothing, or has had its answer. {error}") from None
    store.query("UPDATE _runs SET owner = NULL WHERE run = ?", [row.run])  # shuts the last owner out
    row.owner = None
    return RunReader(store, row)


def _has_been_answered(record: RunReader, *, is_approval: bool) -> bool:
    """Whether the question that an answer was meant for may have had another person's answer already.

    A submitted run goes on to its next question by itself, so any answer counts. Another run is resumed by a
    person, so only the answers to its latest questions do.
    """
    for each in with_linked_runs(record, set(), only_paused=False):
        for span in each.spans:
            is_decided = (span.reason or "").startswith(_DECIDED)
            if not record.row.queue:
                counts = is_decided and span.started > (each.row.attributes.resumed_at or 0)
            elif is_approval:
                counts = span.output is not None
            else:
                counts = is_decided or (span.once and len(each.attempts_of[span.n]) > 1)
            if counts and (span.kind == "approval") == is_approval:
                return True
    return False


def check_can_go_on(record: RunReader) -> None:
    """Raise if the run could not use an answer, because its hook has changed a result for good."""
    query = "SELECT n FROM _texts WHERE run = ? AND redacted AND gaps IS NULL"
    lost = {number for (number,) in record._store.query(query, [record.row.run])}
    for step in record.spans if lost else ():
        is_reused = _is_done(step) and step.purpose not in ("hook", "validation")  # those just run again
        if is_reused and lost & {step.output, step.data} and not any(map(_is_done, record.ancestors(step))):
            raise SetupError(
                f"Run {record.run_id} cannot wait for a person's answer, as it could not go on afterwards: "
                f"the result of the {step.kind} {step.name!r} was redacted, and the run's inputs do not hold "
                f"what the hook removed. With a key, such text is kept encrypted until its run has finished. "
                f"{HOW_TO_SET} Then start a new run."
            )


def _is_done(span: SpanRow) -> bool:
    return span.digest is not None and span.output is not None


def resolve_question(
    record: RunReader, decision: str, value: Any, span_id: str | None, redact: Redact | None
) -> None:
    """Record an answer. A submitted run that waits for nothing more rejoins its queue in the same transaction."""
    store = record._store
    with store.transaction(durable=True), ExitStack() as elsewhere:
        record = _take_over(store, record.run_id)
        row, runs = record.row, list(with_linked_runs(record, set()))
        questions = [question for each in runs for question in _unanswered(each)]
        chosen = _choose_question(record, questions, decision, span_id).span_id
        if span_id is None and _has_been_answered(record, is_approval=decision not in _OF_DOUBT):
            raise NotWaiting(
                f"Run {record.run_id} has had an answer already, so this one may be meant for that question. "
                f"Name its question with --span or span_id. The run waits for: {_format_choices(questions)}."
            )
        asker = next(each for each in runs if chosen in each.by_id)
        if asker._store is not store:  # it commits first: a run that misses its requeuing can be resumed
            elsewhere.enter_context(asker._store.transaction(durable=True))
        if asker is not record:
            asker = _take_over(asker._store, asker.run_id)
            _choose_question(asker, _unanswered(asker), decision, chosen)  # it was read before it was locked
        for each in runs:
            check_can_go_on(each)
        _check_value(asker, decision, value, redact)
        _record_answer(asker, asker.by_id[chosen], decision, value)
        if len(questions) == 1 and row.status == "paused" and row.queue:
            requeue_paused(store, row)


def _check_value(record: RunReader, decision: str, value: Any, redact: Redact | None) -> None:
    if value is None or decision == "retry" or (isinstance(value, str) and not value):  # nothing is stored
        return
    if decision == "approve":
        raise SetupError(
            "'approve' takes no value, and would ignore this one. Leave it out, or answer 'edit'."
        )
    if record.row.attributes.redacts and not redact:
        raise SetupError(
            f"Run {record.run_id} has a redact hook, which must see this value before it is stored. "
            "Answer through the Journal(redact=) that the crew has."
        )
    if redact and Redactor(redact).text(text := scrub(_as_text(value))) != text:
        raise SetupError("The redact hook changes this value, so the run could not use it. Reword it.")


def _record_answer(record: RunReader, span: SpanRow, decision: str, value: Any) -> None:
    store, before = record._store, record.data(span) or {}
    writer = RunWriter(store, record.row, last_number(store, record.row.run))
    found = {name: column for name, column in before.items() if name in _FINDINGS}
    if decision == "retry":
        span.data = writer.add_data(found | {"retry": True})
    else:
        if decision == "happened":
            text, data = _step_result(span, value)
        else:
            rules = EditRules(*before.get("edit", ()))
            text, data = encode_approval(span, decision, value, record.text(span.request), rules), None
        span.output, span.status = writer.add_text(text), "ok"
        span.data = writer.add_data(found | (data or {}) or None)
    span.reason = f"{_DECIDED}{decision}"
    writer.stage(span)
    store.write([writer.take_batch()], wait=True)


def encode_approval(span: SpanRow, decision: str, value: Any, shown: str, rules: EditRules) -> str:
    """The result of an approval step. The span's purpose says what is being approved."""
    if decision == "edit" and span.purpose == "repeat":
        raise SetupError("A repeat can be approved or denied, but not edited.")
    with _as_setup_error():
        value = json.loads(dumps(value))
    if decision == "edit":
        value = read_edit(value, shown, rules, is_call=span.purpose == "call")
    if decision == "deny" and span.purpose == "output" and not str(value or "").strip():
        raise SetupError("Give the reason to deny an output: the agent acts on that.")
    return dumps({"decision": decision, "value": value})


def _unanswered(record: RunReader) -> list[PendingQuestion]:
    questions = []
    for span in record.spans:
        waits_for: Literal["approval", "doubt"]
        if span.kind == "approval" and span.output is None:
            waits_for = "approval"
            decisions = ["approve", "deny"] if span.purpose == "repeat" else ["approve", "edit", "deny"]
        elif record.is_in_doubt(span):
            waits_for, decisions = "doubt", list(_OF_DOUBT)
        else:
            continue
        request = record.text(span.request)
        if span.purpose == "call":
            request = show_invisible(request)
        questions.append(
            PendingQuestion(span.span_id, waits_for, span.name, span.agent, span.task, request, decisions)
        )
    return questions


def _choose_question(
    record: RunReader, questions: list[PendingQuestion], decision: str, span_id: str | None
) -> PendingQuestion:
    if record.row.status == "cancelled":
        raise NotWaiting(f"Run {record.run_id} was cancelled. Resume it first, and it will ask again.")
    if record.row.status in FINISHED or not questions:
        raise NotWaiting(f"Run {record.run_id} waits for nothing. `clearcrew show` says how it stands.")
    matching = [question for question in questions if span_id in (None, question.span_id)]
    matching = [question for question in matching if decision in question.decisions] or matching
    if len(matching) != 1:
        choices = _format_choices(questions)
        if matching:
            raise SetupError(f"Say which one, with --span or span_id. The run waits for: {choices}.")
        raise NotWaiting(f"That question is unknown, or has its answer. The run waits for: {choices}.")
    [question] = matching
    if decision not in question.decisions:
        raise SetupError(f"{question.name} takes one of {format_list(question.decisions)}, not {decision!r}.")
    return question


def _format_choices(questions: list[PendingQuestion]) -> str:
    return ", ".join(f"{question.span_id} ({question.name})" for question in questions)


def _as_text(value: Any) -> str:
    """A person's value as a model would read it."""
    from clearcrew._values import render  # it loads pydantic

    with _as_setup_error():
        return render(value)


def _step_result(span: SpanRow, value: Any) -> StepResult:
    """What a step that happened would itself have recorded."""
    if span.kind == "tool":
        return StepResult("done" if value is None else scrub(_as_text(value)))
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
