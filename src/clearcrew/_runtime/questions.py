"""The work of an approval step: putting its question to a person, and reading the answer."""

from __future__ import annotations

import json
import time
from weakref import WeakKeyDictionary

from clearcrew._decisions import (
    EXPIRED,
    ON_THE_SPOT,
    describe_decision,
    describe_expiry,
    has_passed,
    iso_time,
    os_user,
)
from clearcrew._json import Json, parse_if_json
from clearcrew._keys import scrub
from clearcrew._runtime.activity import journal_of, open_runs
from clearcrew._runtime.approvals import (
    ApprovalDecision,
    Pause,
    ask_in_cell,
    ask_on_terminal,
    has_cell,
    has_terminal,
)
from clearcrew._runtime.run import Run
from clearcrew._runtime.scope import Scope
from clearcrew._text import clip, conceal
from clearcrew._threads import in_thread
from clearcrew._types import StepResult
from clearcrew.errors import JournalError
from clearcrew.journal import (
    KEYS_ONLY,
    EditRules,
    Journal,
    JournalReader,
    PendingQuestion,
    check_can_go_on,
    pending_questions,
    restore_unedited,
)

_left_open: WeakKeyDictionary[Run, dict[int, str]] = (
    WeakKeyDictionary()
)  # for the user, by their spans' numbers


async def ask_person(step: Scope, subject: str, schema: Json, expires_after: float | None) -> StepResult:
    """Ask on a terminal or in a cell, or else pause the run. `schema` is what an edit of `subject` must fit."""
    run, is_question = step.run, step.span.purpose == "question"
    deadline = _recorded_deadline(step)
    if deadline and has_passed(deadline):
        return _expire(step, deadline)
    if expires_after and not deadline:
        deadline = iso_time(time.time() + expires_after)
    _note_terms(
        step, deadline, EditRules() if is_question else EditRules.of(schema, subject, conceal(subject))
    )
    if (answer := await _ask_now(step, subject, schema)) is not None:
        if deadline and has_passed(deadline):
            return _expire(step, deadline)
        step.span.reason = describe_decision(ON_THE_SPOT, json.loads(answer)["decision"], os_user())
        return StepResult(answer)
    if run.writer.redactor:  # nobody is asked for an answer that the run could not use
        await run.writer.commit()
        await in_thread(check_can_go_on, run.writer.read())
    if not is_question:
        raise Pause(step.span.name)
    _left_open.setdefault(run, {})[step.span.n] = scrub(subject)
    raise Pause(f"{step.span.agent} asks: {clip(subject, 500)}", "answer")


async def _ask_now(step: Scope, subject: str, schema: Json) -> str | None:
    """None if nobody is here, or the person wants to decide later."""
    run = step.run
    if run.overrides.unattended or not (has_cell() or has_terminal()):
        return None
    if step.span.purpose == "question" and _is_in_turn(run):  # the session's next message is the answer
        return None
    run.emit("ask", step.span, text=step.span.name)
    await run.writer.commit()
    with run.clock.stopped():
        rules = EditRules.of(schema, subject, scrub(subject))
        if has_cell():
            return await ask_in_cell(step.span, subject, rules)
        return await in_thread(ask_on_terminal, step.span, subject, rules)


def _is_in_turn(run: Run) -> bool:
    if run.writer.row.attributes.turn is not None:
        return True
    around = [outer for outer, activity in list(open_runs.items()) if run.id in activity.linked]
    return any(_is_in_turn(outer) for outer in around if outer.id != run.id)


def _recorded_deadline(step: Scope) -> str | None:
    """A question keeps the deadline that it was first asked with."""
    old = step.record.span_at(step.span.path) if step.record else None
    return (step.record.data(old) or {}).get("expires") if step.record and old else None


def _note_terms(step: Scope, deadline: str | None, rules: EditRules) -> None:
    """Put on record what a process without the crew's code needs to know of the question."""
    writer, terms = step.run.writer, {"edit": rules} if any(rules) else {}
    if (
        deadline
    ):  # stored first, where a query finds it, and as it is, or a hook that hides dates would spoil it
        clean = (writer.redactor or KEYS_ONLY).fields(terms)
        step.span.data = writer.add_identity({"expires": deadline} | clean)
    else:
        step.span.data = writer.add_data(terms or None)
    writer.stage(step.span)


def _expire(step: Scope, deadline: str) -> StepResult:
    step.span.reason = describe_expiry(deadline, is_question=step.span.purpose == "question")
    return StepResult(EXPIRED)


def question_for_user(run: Run) -> str | None:
    """What a pausing run, and the runs that are linked to it, have asked the user."""
    own = [text for _, text in sorted(_left_open.get(run, {}).items())]
    activity, linked = open_runs.get(run), []
    for run_id, location in list(activity.linked.items()) if activity else ():
        try:
            record = JournalReader(Journal(location) if location else journal_of[run]).get(run_id)
            linked += pending_questions(record) if record and record.row.status == "paused" else []
        except JournalError:  # the pause's message says where that journal is
            continue
    return PendingQuestion.text_for_user(linked, own)


def read_decision(recorded: str, subject: str) -> ApprovalDecision:
    """The person may have edited a redacted `subject`. What was left as it was shown is the real thing."""
    answer = ApprovalDecision(**json.loads(recorded))
    if answer.decision != "edit":
        return answer
    edited = real = parse_if_json(answer.value)
    for shown in {conceal(subject), scrub(subject)} - {subject}:
        real = restore_unedited(real, parse_if_json(shown), parse_if_json(subject))
    return answer if real == edited else answer._replace(value=real)
