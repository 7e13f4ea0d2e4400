"""The questions that a run waits on, and settling them: by a person's answer, or by their deadline."""

from __future__ import annotations

import dataclasses
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from typing import Any, Literal

from clearcrew._decisions import LAPSED, RESOLVED, has_passed, iso_time
from clearcrew._text import format_list
from clearcrew.errors import SetupError
from clearcrew.journal._answers import (
    Response,
    encode_approval as encode_approval,
    record_expiry,
    record_response,
)
from clearcrew.journal._claims import check_unowned, lock_run
from clearcrew.journal._edits import show_invisible
from clearcrew.journal._linked import with_linked_runs
from clearcrew.journal._queue import requeue_paused
from clearcrew.journal._reader import RunReader
from clearcrew.journal._redact import Redact
from clearcrew.journal._rows import FINISHED, SpanRow
from clearcrew.journal._seal import HOW_TO_SET
from clearcrew.journal._store import Store

WaitsFor = Literal["approval", "doubt", "answer"]


class NotWaiting(SetupError):
    """The run does not wait for this answer, or no longer does."""


@dataclass(frozen=True, slots=True)
class PendingQuestion:
    """An approval or a question for the user that has no answer yet, or a side effect that is in doubt."""

    span_id: str
    waits_for: WaitsFor
    name: str
    agent: str | None
    task: str | None
    request: str
    decisions: list[str]  # the answers that it takes
    asked_at: str
    expires_at: str | None

    def to_dict(self) -> dict[str, Any]:
        return {"for" if name == "waits_for" else name: v for name, v in dataclasses.asdict(self).items()}

    @staticmethod
    def text_for_user(questions: Iterable[PendingQuestion], before: Iterable[str] = ()) -> str | None:
        """What `AskUser` has asked, as one message that starts with `before`. None if only staff are awaited."""
        texts = [*before, *(question.request for question in questions if question.waits_for == "answer")]
        return "\n\n".join(dict.fromkeys(texts)) or None


def pending_questions(record: RunReader) -> list[PendingQuestion]:
    """What a person must decide before the run can go on."""
    if record.status in ("queued", "running", "cancelled", *FINISHED):
        return []
    return [question for each in with_linked_runs(record, set()) for question in _unanswered(each)]


def _unanswered(record: RunReader) -> list[PendingQuestion]:
    return [
        _describe(record, span)
        for span in record.spans
        if (span.kind == "approval" and span.output is None) or record.is_in_doubt(span)
    ]


def _describe(record: RunReader, span: SpanRow) -> PendingQuestion:
    waits_for, request = _waits_for(span), record.text(span.request)
    if waits_for == "doubt":
        decisions = ["happened", "retry"]
    elif waits_for == "answer":
        decisions = ["answer"]
    else:
        decisions = ["approve", "deny"] if span.purpose == "repeat" else ["approve", "edit", "deny"]
    return PendingQuestion(
        span.span_id,
        waits_for,
        span.name,
        span.agent,
        span.task,
        show_invisible(request) if span.purpose == "call" else request,
        decisions,
        asked_at=iso_time(span.started),
        expires_at=None if waits_for == "doubt" else (record.data(span) or {}).get("expires"),
    )


def _waits_for(span: SpanRow) -> WaitsFor:
    if span.kind != "approval":
        return "doubt"
    return "answer" if span.purpose == "question" else "approval"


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


# Settling questions


def resolve_question(
    record: RunReader, response: Response, span_id: str | None, redact: Redact | None
) -> None:
    """Record an answer. A submitted run that waits for nothing more rejoins its queue in the same transaction."""
    with record._store.transaction(durable=True):
        record = _take_over(record._store, record.run_id)
        runs = list(with_linked_runs(record, set()))
        questions = [question for each in runs for question in _unanswered(each)]
        chosen = _choose_question(record, questions, response.decision, span_id)
        if span_id is None and _has_been_answered(record, chosen.waits_for):
            raise NotWaiting(
                f"Run {record.run_id} has had an answer already, so this one may be meant for that question. "
                f"Name its question with --span or span_id. The run waits for: {_format_choices(questions)}."
            )
        for each in runs:
            check_can_go_on(each)
        if not _settle(record, [chosen], response, redact):
            raise NotWaiting(f"The question {chosen.span_id} ({chosen.name}) has just had its answer.")


def answer_questions(record: RunReader, text: str, images: Sequence[str], redact: Redact | None) -> bool:
    """In a transaction: take a user's message as the answer to all that a paused run has asked the user.

    False if it waits for no such answer. Questions that are past their deadline expire first.
    """
    expire_questions_of(record)
    row = lock_run(record._store, record.run_id)
    if not row or row.status != "paused":
        return False
    questions = pending_questions(RunReader(record._store, row))
    if not (asked := [question for question in questions if question.waits_for == "answer"]):
        return False
    record = _take_over(record._store, record.run_id)
    return _settle(record, asked, Response("answer", text, "customer", images), redact)


def expire_questions_of(record: RunReader) -> bool:
    """In a transaction: settle those of a run's questions that are past their deadline. False if it has none."""
    row = lock_run(record._store, record.run_id)
    if not row or not (overdue := overdue_questions(RunReader(record._store, row))):
        return False
    try:
        record = _take_over(record._store, record.run_id)
    except NotWaiting:  # a worker is about to resume it, and sees to the deadline
        return False
    return _settle(record, overdue, None, None)


def overdue_questions(record: RunReader) -> list[PendingQuestion]:
    return [question for question in pending_questions(record) if has_passed(question.expires_at)]


def _settle(
    record: RunReader, chosen: Sequence[PendingQuestion], response: Response | None, redact: Redact | None
) -> bool:
    """Write the response, or else the expiry, for a run that has been taken over. False if none was still open."""
    store, row = record._store, record.row
    runs, stores, has_written = list(with_linked_runs(record, set())), [store], False
    waits_for_more = sum(len(_unanswered(each)) for each in runs) > len(chosen)
    with ExitStack() as elsewhere:
        for question in chosen:
            asker = next((each for each in runs if question.span_id in each.by_id), None)
            if asker is None:  # a linked run has gone on since it was read
                continue
            if asker._store not in stores:  # it commits first: a run that misses its requeuing can be resumed
                stores.append(asker._store)
                elsewhere.enter_context(asker._store.transaction(durable=True))
            if asker is not record:  # it was read before it was locked
                asker = _take_over(asker._store, asker.run_id)
            if question not in _unanswered(asker):
                continue
            if response:
                record_response(asker, asker.by_id[question.span_id], response, redact)
            elif question.expires_at:
                record_expiry(asker, asker.by_id[question.span_id], question.expires_at)
            has_written = True
    if has_written and not waits_for_more and row.status == "paused" and row.queue:
        requeue_paused(store, row)
    return has_written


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


def _has_been_answered(record: RunReader, waits_for: WaitsFor) -> bool:
    """Whether the question that an answer was meant for may have been settled already.

    A submitted run goes on to its next question by itself, so any answer counts. Another run is resumed by a
    person, so only the answers to its latest questions do.
    """
    for each in with_linked_runs(record, set(), only_paused=False):
        for span in each.spans:
            is_decided = (span.reason or "").startswith((RESOLVED, LAPSED))
            if not record.row.queue:
                counts = is_decided and span.started > (each.row.attributes.resumed_at or 0)
            elif waits_for != "doubt":
                counts = span.output is not None
            else:
                counts = is_decided or (span.once and len(each.attempts_of[span.n]) > 1)
            if counts and _waits_for(span) == waits_for:
                return True
    return False


def _choose_question(
    record: RunReader, questions: list[PendingQuestion], decision: str, span_id: str | None
) -> PendingQuestion:
    if record.row.status == "cancelled":
        raise NotWaiting(f"Run {record.run_id} was cancelled. Resume it first, and it will ask again.")
    expired = next(_expired(record, span_id), None)
    if expired and (span_id or not questions) and record.row.status not in FINISHED:
        raise NotWaiting(f"It is too late: the question {expired.span_id} ({expired.name}) has expired.")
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
        raise SetupError(
            f"The question {question.name!r} takes one of {format_list(question.decisions)}, not {decision!r}."
        )
    if has_passed(question.expires_at):
        raise NotWaiting(f"It is too late: the question {question.span_id} ({question.name}) has expired.")
    return question


def _expired(record: RunReader, span_id: str | None) -> Iterator[SpanRow]:
    """The question with this id, or else each run's last one, if it has expired."""
    for each in with_linked_runs(record, set(), only_paused=False):
        asked = [span for span in each.spans if span.kind == "approval" and span_id in (None, span.span_id)]
        yield from (span for span in asked[-1:] if (span.reason or "").startswith(LAPSED))


def _format_choices(questions: list[PendingQuestion]) -> str:
    return ", ".join(f"{question.span_id} ({question.name})" for question in questions)
