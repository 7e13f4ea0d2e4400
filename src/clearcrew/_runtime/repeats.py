"""Putting together what the guards know: whether a side effect needs a person's word before it runs."""

from __future__ import annotations

import dataclasses
from collections.abc import Sequence

from clearcrew._runtime.doubt import is_task_function
from clearcrew._runtime.modes import PossibleRepeat
from clearcrew._runtime.own_effects import OwnEffect
from clearcrew._runtime.scope import Scope


def possible_repeat(
    scope: Scope, effect: OwnEffect, alike: Sequence[str], *, may_be_second_try: bool
) -> PossibleRepeat | None:
    """Whether this very run may have had a side effect without its agents knowing."""
    mode, span = scope.run.mode, scope.span
    asked = mode.record.span_at(f"{span.path}/repeat") if mode.record else None
    if not effect.is_once:  # a mark that was added since settles an open question, but undoes no denial
        return PossibleRepeat("earlier") if asked and asked.output is not None else None
    if not mode.recorded_attempts(span):
        known = span if effect.own_name == span.name else dataclasses.replace(span, name=effect.own_name)
        if when := scope.run.doubts.when(known, alike):
            return PossibleRepeat(when)
        if scope.run.doubts.is_in_another_turn(known, effect.request):
            return PossibleRepeat("in another turn")
        if is_task_function(span) and any(old.has_raised for old in effect.earlier[-1:]):
            return PossibleRepeat("in a try that raised")
        if effect.sent_back():
            return PossibleRepeat("before it was sent back")
        if may_be_second_try:
            return PossibleRepeat("in an earlier try")
        if effect.in_failed_kickoff:
            return PossibleRepeat("in a kickoff that failed")
    return PossibleRepeat("earlier") if asked else None  # whatever the timing is now
