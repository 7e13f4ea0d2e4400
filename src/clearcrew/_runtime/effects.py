"""Users' code as steps: tools, code steps, conditions and callbacks."""

from __future__ import annotations

import dataclasses
import os
from collections.abc import Awaitable, Callable
from dataclasses import dataclass

from clearcrew._findings import Fault, Finding
from clearcrew._runtime.scope import Scope, enclosing, inside
from clearcrew._text import clip, digest
from clearcrew._types import StepResult
from clearcrew.errors import BudgetExceeded, JournalError, RunChanged, RunFailed, SetupError

_PACKAGE = os.path.dirname(os.path.dirname(__file__))


@dataclass(frozen=True, slots=True)
class Current:
    """Where in a run the calling code is."""

    run_id: str
    span_id: str
    agent: str | None
    task: str | None
    idempotency_key: str
    journal: str  # its location


def current() -> Current:
    """In a tool, a step or a `record()` block: the run, and a key that stays the same across resumes."""
    scope = enclosing()
    if scope is None:
        raise SetupError("current() works only in a run: inside a tool, a Step, a callback or record().")
    run, span = scope.run, scope.span
    key = span.span_id + digest(span.path, run.id)
    return Current(run.id, span.span_id, span.agent, span.task, key, run.recorder.store.location)


async def effect(
    here: Scope, request: str, act: Callable[[], Awaitable[StepResult]], *, repeatable: bool
) -> StepResult:
    """Do `act` as a step. Unless it is `repeatable`, its start is on disk before it begins."""

    async def perform() -> StepResult:
        attempt = here.attempt()
        await here.run.recorder.commit_to_act(attempt, durable=not repeatable)
        token, turn = inside.set(here), here.run.turn
        if turn:
            turn.effects += 1
        try:
            result = await act()
        except BaseException as error:
            fault = _as_fault(here, error)
            here.attempted(attempt, fault.code if fault else "interrupted", fault.message if fault else None)
            if fault is None or fault is error:
                raise
            raise fault from error
        finally:
            inside.reset(token)
            if turn:
                turn.effects -= 1
        if here.found_inside:  # a resumed run does not come back in here to find them again
            found = [[*dataclasses.astuple(f), f in here.run.degraded_by] for f in here.found_inside]
            result = StepResult(result.text, (result.data or {}) | {"found": found})
        code = result.data.get("failure") if isinstance(result.data, dict) else None
        here.attempted(attempt, code or "ok", result.text if code else None)
        here.span.status = "failed" if code else "ok"
        return result

    text, data = await here.step(request, perform, repeatable=repeatable)
    for *fields, degrades in () if here.found_inside else (data or {}).get("found", ()):
        here.run.add(Finding(*fields), degrades=degrades)
    return StepResult(text, data or {})


def _as_fault(here: Scope, error: BaseException) -> Fault | None:
    if isinstance(error, Fault):
        return error
    if not isinstance(error, Exception | SystemExit) or isinstance(error, JournalError | RunChanged):
        return None
    if isinstance(error, BudgetExceeded) and here.run.halt:
        return here.run.halt
    if isinstance(error, RunFailed) and error.run_id == here.run.id and error.findings:  # of a crew inside it
        cause = error.findings[-1]
        return Fault(cause.code, cause.message, cause.fix, finding=cause)
    return Fault(
        "tool-error",
        f"{here.span.name} raised {described(error)}",
        "Fix the function, then resume. If it is not idempotent, you will be asked whether to run it again.",
    )


def described(error: BaseException) -> str:
    """An exception in one line, with the place in the user's code that raised it."""
    last = error.__traceback__
    while last and last.tb_next:
        last = last.tb_next
    file = last.tb_frame.f_code.co_filename if last else _PACKAGE
    place = f" ({file}, line {last.tb_lineno})" if last and not file.startswith(_PACKAGE) else ""
    return f"{type(error).__name__}: {clip(str(error), 500)}{place}"
