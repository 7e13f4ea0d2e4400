"""A flow that a tool or other code tries again starts from a new state, so some of its methods must not run."""

from __future__ import annotations

import contextlib
from collections.abc import Container, Iterator

from clearcrew._findings import Fault
from clearcrew._runtime.doubt import MARK_IT
from clearcrew._runtime.scope import Scope
from clearcrew._text import digest
from clearcrew._types import StepResult
from clearcrew.flow._wiring import MethodCall

_RESUME = "Let the failure end the run, and resume it."


@contextlib.contextmanager
def guard_retry(step: Scope, call: MethodCall, changed_by_effects: Container[Scope]) -> Iterator[None]:
    """Around a method's step. `run_effect` refuses only one that is unmarked and had finished.

    An unmarked one that failed is in doubt. And a tool in it is reused, not run, so its changes would be missing.
    """
    tries, name = step.tries, call.method.name
    if not tries:
        yield
        return
    asked = [digest("method", call.key, *(ascii(each.job) for each in tries))]
    earlier = next(filter(None, [each.take(asked) for each in tries]), None)
    refusal = earlier and earlier.text
    try:
        if refusal and not (step.record and step.record.span_at(step.span.path)):
            message, _, fix = refusal.partition("\n")
            raise Fault("tool-unavailable", message, fix)
        yield
    except Fault:
        if call.method.side_effect == "once" and not refusal:
            refusal = f"{name} did not finish in an earlier try, and may have had its effect\n{MARK_IT}"
        raise
    finally:
        if step in changed_by_effects:
            refusal = (
                f"a side effect in {name} changed the state of an earlier try, and is not repeated\n{_RESUME}"
            )
        for each in tries if refusal else ():
            each.done.append((asked, StepResult(refusal or "")))
