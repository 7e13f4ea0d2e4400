"""Runs that are only trials, such as an evaluation's cases. They have no side effect that nobody allowed."""

from __future__ import annotations

import json

import clearcrew._prompts as prompts
from clearcrew._findings import Fault
from clearcrew._runtime.config import TrialRules
from clearcrew._types import SideEffect, StepResult
from clearcrew.journal import ApprovalPurpose, RunRow, SpanRow

EVERYTHING = "all"
FIXED_NAMES = EVERYTHING, "output_file", "memory", "persist", "listeners"  # that `allow` takes in any crew
WITHHELD = "withheld, as the run is a trial"
"""The reason on the span of a side effect that did not happen."""


def rules_of(row: RunRow) -> TrialRules | None:
    """The rules are on the run's row, so they hold for whoever resumes it."""
    if row.origin == "live":
        return None
    return TrialRules(row.origin, row.attributes.allow, row.attributes.approves)


def allows(rules: TrialRules | None, *names: str | None) -> bool:
    return rules is None or any(name in rules.allow for name in (EVERYTHING, *names))


def effect_name(step: SpanRow) -> str:
    """What `--allow` calls a step's side effect."""
    if step.kind == "retrieval":
        return "memory"
    return "output_file" if _key(step) == "output_file" else step.name


def withholds(rules: TrialRules | None, step: SpanRow, side_effect: SideEffect) -> bool:
    if rules is None or side_effect == "none":
        return False
    return not allows(rules, effect_name(step), step.task if _key(step) == "code" else None)


def withhold(step: SpanRow) -> StepResult:
    """The result of a step that is not performed. Raises if the run cannot go on without its value."""
    if _key(step) in ("code", "method") or _key(step).startswith("before:"):
        raise Fault("tool-unavailable", *needs_value(step.name))
    step.status, step.reason = "skipped", WITHHELD
    return StepResult(prompts.WITHHELD if step.kind == "tool" else "null")


def needs_value(name: str) -> tuple[str, str]:
    """The problem and its fix."""
    return (
        f"{name} may have a side effect, so an evaluation does not run it, and cannot go on without it",
        f"Mark a Step or a flow's method that has none with read_only=True, or pass --allow {name}.",
    )


def answer_by_rule(rules: TrialRules, purpose: ApprovalPurpose) -> StepResult:
    """A trial takes every output as it stands. A call would really run, so that is for the user to say."""
    if purpose == "output" or (purpose == "call" and rules.approves):
        return StepResult(json.dumps({"decision": "approve", "value": None}))
    reason = None if purpose == "question" else prompts.NOBODY_TO_APPROVE
    return StepResult(json.dumps({"decision": "deny", "value": reason}))


def _key(step: SpanRow) -> str:
    return step.path.rpartition("/")[2]
