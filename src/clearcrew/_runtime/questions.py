"""The work of an approval step: putting its question to a person, and reading the answer."""

from __future__ import annotations

import json

from clearcrew._json import Json, parse_if_json
from clearcrew._keys import scrub
from clearcrew._runtime.approvals import ApprovalDecision, Pause, ask_on_terminal, has_terminal
from clearcrew._runtime.scope import Scope
from clearcrew._text import conceal
from clearcrew._threads import in_thread
from clearcrew._types import StepResult
from clearcrew.journal import EditRules, check_can_go_on, restore_unedited


async def ask_person(step: Scope, subject: str, schema: Json) -> StepResult:
    """Ask on a terminal, or else pause the run. `schema` is what an edit of `subject` must fit."""
    run, question = step.run, step.span.name
    if not run.overrides.unattended and has_terminal():
        run.emit("ask", step.span, text=question)
        await run.writer.commit()
        with run.clock.stopped():
            rules = EditRules.of(schema, subject, scrub(subject))
            answer = await in_thread(ask_on_terminal, step.span, subject, rules)
        if answer is not None:
            return StepResult(answer)
    rules = EditRules.of(schema, subject, conceal(subject))
    if any(rules):
        step.span.data = run.writer.add_data({"edit": rules})
    if run.writer.redactor:  # nobody is asked for an answer that the run could not use
        await run.writer.commit()
        await in_thread(check_can_go_on, run.writer.read())
    raise Pause(question)


def read_decision(recorded: str, subject: str) -> ApprovalDecision:
    """The person may have edited a redacted `subject`. What was left as it was shown is the real thing."""
    answer = ApprovalDecision(**json.loads(recorded))
    if answer.decision != "edit":
        return answer
    edited = real = parse_if_json(answer.value)
    for shown in {conceal(subject), scrub(subject)} - {subject}:
        real = restore_unedited(real, parse_if_json(shown), parse_if_json(subject))
    return answer if real == edited else answer._replace(value=real)
