"""The step function, through which every effect of a run passes, and its uses for code and approvals."""

from __future__ import annotations

import asyncio
import dataclasses
import itertools
from collections.abc import Awaitable, Callable, Sequence

import clearcrew._prompts as prompts
from clearcrew._findings import Fault, Finding
from clearcrew._json import Json
from clearcrew._own_names import IDENTITY_FIELD, own_name
from clearcrew._runtime.activity import running_user_code
from clearcrew._runtime.approvals import ApprovalDecision, Pause
from clearcrew._runtime.budget import LimitExceeded
from clearcrew._runtime.changes import StepRequest
from clearcrew._runtime.doubt import (
    MARK_IT,
    how_to_mark,
    is_task_function,
    under_own_name,
    why_resume_asks,
)
from clearcrew._runtime.failed_kickoffs import request_of
from clearcrew._runtime.modes import InDoubt, PossibleRepeat, RecordedStep, describe_step
from clearcrew._runtime.own_effects import OwnEffect, TryForms
from clearcrew._runtime.questions import ask_person, read_decision
from clearcrew._runtime.repeats import possible_repeat
from clearcrew._runtime.scope import Scope
from clearcrew._runtime.trial import answer_by_rule, withhold, withholds
from clearcrew._runtime.user_errors import as_fault
from clearcrew._text import clip, digest
from clearcrew._types import SideEffect, StepResult
from clearcrew.errors import SetupError
from clearcrew.journal import FINISHED, ApprovalPurpose, AttemptRow, Identity, SpanRow, digest_chain

Perform = Callable[[], Awaitable[StepResult]]


async def run_step(
    scope: Scope,
    request: StepRequest,
    perform: Perform,
    *,
    repeatable: bool = True,
    repeat: PossibleRepeat | None = None,
) -> StepResult:
    """Run `perform` as a step of `scope`, and commit its result. If one is on record, return that instead.

    With `repeat`, a person is asked first.
    """
    run, span = scope.run, scope.span
    chain = digest_chain(request.messages)
    span.digest, span.once = digest(request.text, *chain[-1:]), not repeatable
    found = None
    if run.mode.has_history:
        _charge_inner_budgets(scope)
        found = run.mode.lookup(span, request, (ancestor.span for ancestor in scope.ancestors()))
    if isinstance(found, InDoubt):
        raise _pause_in_doubt(scope, found.span, request)
    if isinstance(found, RecordedStep) and (why := found.record.why_redacted(found.span)):
        raise SetupError(
            f"Run {found.record.run_id} cannot be reused: the result of {describe_step(found.span)} was {why}."
        )
    if isinstance(found, RecordedStep) and not found.borrowed:
        return _read_result(scope, found)

    scope.check_limits()
    scope.set_request(request.text, request.messages)
    if request.messages:
        run.writer.attach_messages(span, request.messages, chain)
    identity = request.identity
    if isinstance(found, RecordedStep) and IDENTITY_FIELD in (identity or ()):
        identity = found.record.identity_of(found.span)  # a copy names the server that gave the result
    if identity is not None:
        span.identity = run.writer.add_identity(identity)
    if isinstance(found, RecordedStep):
        return _copy_result(scope, found)
    found = found or repeat
    if isinstance(found, PossibleRepeat) and not await _approve_repeat(scope, found, request):
        return _skip_repeat(scope)

    with scope:
        try:
            result = await perform()
        except Fault as fault:
            run.failed_steps.setdefault(fault, span)
            span.data = run.writer.add_data(_describe_fault(scope, fault))
            raise
        scope.finish(*result)
    if span.kind == "call":  # only the library's code follows, and it commits before its next effect
        run.writer.commit_soon()
    else:
        await run.writer.commit(durable=not repeatable)
    return result


def _charge_inner_budgets(scope: Scope) -> None:
    """A task's budget starts empty on resume. The run's own budget began with all that is on record."""
    if scope.span.kind == "call":
        for tracker in scope.trackers[len(scope.run.overrides.shared_trackers) + 1 :]:
            tracker.charge(scope.run.mode.recorded_attempts(scope.span))


def _read_result(scope: Scope, step: RecordedStep) -> StepResult:
    record, old = step.record, step.span
    data = scope.data = record.data(old)
    if isinstance(data, dict) and "fault" in data:
        code, message, fix = data["fault"]
        kind = LimitExceeded if code == "budget" else Fault
        _restore_findings(scope, data)
        fault = kind(code, message, fix, partial=data.get("partial"))
        if "cause" in data:
            fault.finding = scope.findings[data["cause"]]
        else:
            fault.finding = scope.add_finding(code, message, fix, degrades=True, pending=True)
        scope.run.failed_steps[fault] = dataclasses.replace(old) if not step.borrowed else scope.span
        raise fault
    return StepResult(record.text(old.output), data)


def _describe_fault(scope: Scope, fault: Fault) -> dict[str, Json]:
    data: dict[str, Json] = {"fault": [fault.code, fault.message, fault.fix]} | scope.run.findings.describe(
        scope.span.span_id
    )
    data |= _effects_inside(scope)
    if isinstance(fault.partial, str):
        data["partial"] = fault.partial
    if fault.finding in scope.findings:
        data["cause"] = scope.findings.index(fault.finding)
    return data


def _restore_findings(scope: Scope, data: dict[str, Json]) -> None:
    columns = data.get("found", ()), data.get("resolved_by", ()), data.get("pending", ())
    for (*fields, degrades), resolved_by, pending in itertools.zip_longest(*columns):
        finding = Finding(*fields)
        scope.log_finding(finding, degrades=degrades, pending=bool(pending))
        if resolved_by:
            scope.run.findings.resolve(finding, resolved_by)


def _copy_result(scope: Scope, step: RecordedStep) -> StepResult:
    """The copy lets the new run stand on its own. It has no attempt, as it cost nothing."""
    scope.span.reason = f"reused from run {step.record.run_id}"
    with scope:
        scope.span.status = step.span.status
        scope.finish(step.record.text(step.span.output), step.record.data(step.span))
    return _read_result(scope, step)


def _pause_in_doubt(scope: Scope, old: SpanRow, request: StepRequest) -> Pause:
    if not old.once:  # whoever answers goes by the record
        scope.run.writer.stage(dataclasses.replace(old, once=True))
    what = f"{old.name}({clip(request.text)})" if old.kind == "tool" else old.name
    mark = how_to_mark(scope.span) if scope.span.once else ""
    return Pause(f"{what} started and did not finish, so it may or may not have happened.{mark}", "doubt")


async def _approve_repeat(scope: Scope, repeat: PossibleRepeat, request: StepRequest) -> bool:
    assert scope.parent
    key = scope.span.path.removeprefix(scope.parent.path_of(""))
    question = f"{scope.span.name} may have had its effect {repeat.when}. Run it again?"
    try:
        answer = await request_approval(
            scope.parent,
            f"{key}/repeat",
            "repeat",
            question,
            request.text,
            expires_after=repeat.expires_after,
        )
    except Pause as pause:
        pause.args = (f"{pause}{how_to_mark(scope.span)}",)
        raise
    return answer.decision == "approve"


def _skip_repeat(scope: Scope) -> StepResult:
    text = prompts.NOT_REPEATED if scope.span.kind == "tool" else "null"
    scope.span.status, scope.span.reason = "skipped", "a person chose not to repeat it"
    with scope:
        if scope.span.kind == "code":
            message = f"{scope.span.name} was not repeated, so it has no value"
            fix = "Approve the repeat, or rerun from a later task."
            scope.add_finding("tool-unavailable", message, fix, degrades=True)
        scope.finish(text, scope.run.findings.describe(scope.span.span_id) or None)
    return StepResult(text)


def begin_attempt(scope: Scope, earlier: int = 0) -> AttemptRow:
    """Stage one try at a step, after `earlier` tries in this process. Commit it before acting on it."""
    run, span = scope.run, scope.span
    number = len(run.mode.recorded_attempts(span)) + earlier + 1
    attempt = AttemptRow(span.run, run.writer.next_number(), span.n, number, run.writer.now())
    run.writer.stage(attempt)
    return attempt


def end_attempt(scope: Scope, attempt: AttemptRow, status: str, error: str | None = None) -> None:
    attempt.status, attempt.error, attempt.ms = (
        status,
        error,
        (scope.run.writer.now() - attempt.started) * 1000,
    )
    scope.run.writer.stage(attempt)
    scope.run.emit("attempt", scope.span, attempt=attempt)


async def request_approval(
    scope: Scope,
    key: str,
    purpose: ApprovalPurpose,
    question: str,
    subject: str,
    identity: Identity | None = None,
    schema: Json = None,
    expires_after: float | None = None,
) -> ApprovalDecision:
    """An approval is a step whose result a person gives: on a terminal, or later, while the run is paused."""
    step, request = scope.child(key, "approval", question), StepRequest(subject, identity=identity)
    return await run_approval(step, purpose, request, schema, expires_after)


async def run_approval(
    step: Scope, purpose: ApprovalPurpose, request: StepRequest, schema: Json, expires_after: float | None
) -> ApprovalDecision:
    step.span.purpose = purpose

    async def perform() -> StepResult:
        if trial := step.run.overrides.trial:
            return answer_by_rule(trial, purpose)
        return await ask_person(step, request.text, schema, expires_after)

    return read_decision((await run_step(step, request, perform)).text, request.text)


async def run_effect(
    scope: Scope,
    request: StepRequest,
    act: Perform,
    *,
    side_effect: SideEffect,
    reusable: bool = True,
    forms: Sequence[str] = (),
    alike: Sequence[str] = (),
    allow_repeats: bool = False,
    expires_after: float | None = None,
    authors_name: str | None = None,
) -> StepResult:
    """Run the user's code as a step. If it may happen only once, its start is on disk before it begins.

    The result's data is a dict. If `act` puts a finding's code under "failure", the step counts as failed.
    In a job that is tried again, the earlier result of a side effect stands for it, if that is `reusable`.
    Steps are equal if they share one of their `forms`. Without any, the request's text is the only one.
    A tool's calls may mean the same deed if they share one of the looser forms in `alike`.
    `expires_after` is for the approval of a repeat. `authors_name` is a server's name for its tool.
    """
    run, span, around, is_recorded = scope.run, scope.span, scope.tries, scope.is_recorded
    repeatable = side_effect != "once"
    asked: list[str] = []
    earlier, may_be_second_try = None, False
    if around or span.kind == "tool" or (is_task_function(span) and not is_format_1(scope)):
        # A Step's request does not hold its inputs, so the jobs around it tell equal steps from others.
        jobs = [ascii(each.job) for each in around]
        known = TryForms.of(span, request.identity, authors_name, forms or [request.text], jobs)
        asked = known.kept
        earlier = None if repeatable else next(filter(None, [each.take(known.same) for each in around]), None)
        may_be_second_try = known.may_be_among(around)
        scope.begin_try(asked[0])
    effect = _note_effect(scope, request, side_effect, alike, asked if around else ())
    if side_effect == "idempotent" and not is_format_1(scope):
        run.own_effects.pass_key(effect, run.id, allow_repeats=allow_repeats)
        run.own_effects.pass_key_between_tries(span, run.id, asked, around)
        if effect.first_result:  # the crews that it kicks off again must not repeat their side effects
            done = effect.first_result.data.get("done", ())
            scope.tries[-1].follow((inner, StepResult(*outcome)) for inner, outcome in done)
    earlier = earlier or effect.standing_result()

    async def perform() -> StepResult:
        if withholds(run.overrides.trial, span, side_effect):
            return withhold(span)
        if earlier and not reusable:
            message = f"{span.name} had its effect in an earlier try, and is not safe to repeat"
            raise Fault(
                "tool-unavailable", message, f"{MARK_IT} Else let the failure end the run, and resume it."
            )
        if earlier:
            return _reuse(scope, earlier)
        if authors_name and not repeatable and run.mode.announce_effect:  # links know effects by plain names
            run.mode.announce_effect(authors_name)
        attempt = begin_attempt(scope)
        await run.writer.commit_before_effect(attempt, durable=not repeatable)
        text, data = await _run_attempt(scope, attempt, act, request.identity)
        if found := run.findings.describe(span.span_id):
            data = (data or {}) | found
        if done := _effects_inside(scope, may_run_again=side_effect == "idempotent"):
            data = (data or {}) | done
        if code := (data or {}).get("failure"):
            end_attempt(scope, attempt, code, text)
            span.status = "failed"
            if code == "tool-timeout":
                run.doubts.note_unanswered(under_own_name(span, request.identity))
            if span.kind == "tool" and (effects := scope.tries[-1].effects()):
                data |= {"effects": effects}
        else:
            end_attempt(scope, attempt, "ok")
        return StepResult(text, data)

    may_be_second_try = may_be_second_try or effect.may_do_over(allow_repeats=allow_repeats)
    repeat = None if earlier else possible_repeat(scope, effect, alike, may_be_second_try=may_be_second_try)
    repeat = repeat and repeat._replace(expires_after=expires_after)
    try:
        text, data = await run_step(scope, request, perform, repeatable=repeatable, repeat=repeat)
    except Fault:
        effect.has_raised = True
        raise
    finally:
        if is_recorded or earlier:  # the run did not go in, whether the step gave a result or a fault
            for each in around:
                each.add_recorded((scope.data or {}).get("done", ()))
    result = effect.result = StepResult(text, data or {})
    _restore_findings(scope, result.data)
    if effects := result.data.get("effects"):
        scope.fail_try([(inner, StepResult(*outcome)) for inner, outcome in effects])
    if not repeatable and result.data.get("failure") in (None, "tool-timeout"):  # that may have happened too
        for each in around:
            each.done.append((asked, result))
        run.doubts.note_done(under_own_name(span, request.identity), alike, effect.around)
    return result


def _note_effect(
    scope: Scope, request: StepRequest, side_effect: SideEffect, alike: Sequence[str], jobs: Sequence[str]
) -> OwnEffect:
    if side_effect == "none":
        return OwnEffect(scope.span, request.text, (), is_once=False)
    above = [each.span for each in scope.ancestors()]
    name = own_name(scope.span.name, request.identity)
    effect = OwnEffect(scope.span, request.text, above, is_once=side_effect == "once", own_name=name)
    scope.run.own_effects.add(effect, alike, jobs)
    if is_format_1(scope):
        effect.earlier = ()
    else:
        kickoffs = scope.run.mode.failed_kickoffs
        asked = request_of(scope.span.name, digest(request.text), request.identity)
        kickoffs.add(scope.span, asked, above)
        effect.in_failed_kickoff = kickoffs.first_try(scope.span, asked, above, is_once=effect.is_once)
    return effect


def is_format_1(scope: Scope) -> bool:
    """Whether the first release began the run. No newer rule may keep such a run from ending.

    In such a run a second try had a key and a result of its own, which must stay as they were.
    """
    return bool(scope.record and scope.record.row.attributes.format == 1)


def may_still_call(scope: Scope) -> bool:
    """False for a run that only goes over its record, and so does not care where its servers are today."""
    return not (scope.is_replayed or (scope.record and scope.record.row.status in FINISHED))


def _effects_inside(step: Scope, *, may_run_again: bool = False) -> dict[str, Json]:
    """For the data of a step that may be tried again, or whose job may. A resumed run does not go into the step."""
    around = step.parent.tries if step.parent else ()
    done = step.tries[-1].done if (around or may_run_again) and step.tries is not around else None
    return {"done": done} if done else {}


def _reuse(scope: Scope, earlier: StepResult) -> StepResult:
    """The result of a side effect in a try that failed. What went wrong inside it now lies in this step."""
    scope.annotate("an earlier try had done this, so its result stands")
    data = dict(earlier.data)
    if "failure" in data:
        scope.span.status = "failed"
    if "found" in data:
        findings = [(Finding(*fields), degrades) for *fields, degrades in data["found"]]
        here = [(dataclasses.replace(f, span_id=scope.span.span_id), degrades) for f, degrades in findings]
        data["found"] = [[*dataclasses.astuple(finding), degrades] for finding, degrades in here]
    return StepResult(earlier.text, data or None)


async def run_again(scope: Scope, act: Perform) -> StepResult:
    """In a replay, run the code of a step whose result is on record, so that the steps inside it are checked."""
    return await _run_attempt(scope, begin_attempt(scope), act)


async def _observed(scope: Scope, act: Perform) -> StepResult:
    succeeded = False
    for observer in scope.observers:
        observer.enter(scope)
    try:
        result = await act()
        succeeded = True
        return result
    finally:
        for observer in scope.observers:
            observer.leave(scope, succeeded=succeeded)


async def _run_attempt(
    scope: Scope, attempt: AttemptRow, act: Perform, identity: Identity | None = None
) -> StepResult:
    control = scope.run.control
    if control:
        control.active_effects += 1
    try:
        with running_user_code(scope):
            result = await (_observed(scope, act) if scope.observers else act())
            scope.check_caught()
        return result
    except BaseException as error:
        fault = as_fault(scope, error)
        if isinstance(error, asyncio.CancelledError) or (fault and fault.code == "tool-timeout"):
            scope.run.doubts.note_unanswered(under_own_name(scope.span, identity))
        if isinstance(fault, LimitExceeded) and (note := why_resume_asks(scope.span)) not in fault.fix:
            fault.fix += note
        if isinstance(error, Pause):
            error.args = (f"{error}{why_resume_asks(scope.span)}",)
        if fault is None:
            end_attempt(scope, attempt, "interrupted")
            raise
        end_attempt(scope, attempt, fault.code, fault.message)
        if fault is error:
            raise
        raise fault from error
    finally:
        if control:
            control.active_effects -= 1
