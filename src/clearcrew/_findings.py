"""Findings: what can go wrong in a run, and the layer that each kind belongs to.

To add a finding, put its code in `_CODES`, and a row for it in docs/doctor.md. Then:

- If it leaves an output incomplete, raise `Fault`, or call `fail_unless_accepted` in `_runtime/accept.py`.
- If the model is told of it and answers all the same, call `scope.add_finding(..., degrades=True)` where it
  happens. Call `scope.resolve` where a later try puts it right.
- If it is only advice, write a rule in `_analysis/rules.py`, which the doctor applies after the run.
"""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any

from clearcrew._types import Tokens

_CODES = {
    "tool": ["tool-error", "tool-timeout", "tool-arguments", "tool-unavailable", "tool-empty", "tool-result"],
    "agent": [
        "empty-output",
        "truncated",
        "invalid-output",
        "guardrail",
        "iteration-limit",
        "refused",
        "tool-unused",
    ],
    "orchestration": [
        "loop",
        "depth-limit",
        "budget",
        "unrouted",
        "lost-input",
        "dropped-answer",
        "unused-output",
        "role-mismatch",
        "vague-brief",
        "stale-context",
        "over-delegation",
        "could-be-code",
        "absorbed-failure",
        "outside-run",
        "diverged",
    ],
    "provider": [
        "auth",
        "quota",
        "rate-limit",
        "unavailable",
        "context-overflow",
        "bad-request",
        "dropped-setting",
    ],
}
LAYERS = {code: layer for layer, codes in _CODES.items() for code in codes}
"""The layer of each finding's code."""


@dataclass(frozen=True, slots=True)
class Finding:
    """Something that went wrong, pinned to its layer and span.

    Attributes:
        layer: "tool", "agent", "orchestration" or "provider".
        code: The kind of trouble, such as "tool-error". docs/doctor.md lists the codes.
        agent: The role of the agent that was working, if any.
        task: The name of the task that was running, if any.
        span_id: The span where the trouble began.
        message: What happened.
        fix: What to do about it.
        certain: True for a fact, and False for a suspicion.
    """

    layer: str
    code: str
    agent: str | None
    task: str | None
    span_id: str
    message: str
    fix: str
    certain: bool = True

    def __str__(self) -> str:
        where = f" in task {self.task!r}" if self.task else ""
        return f"{self.layer}/{self.code}{where}: {self.message}"


@dataclass(eq=False)
class Fault(Exception):
    """A failure on its way up through a run. It becomes a finding on the span where it began.

    Attributes:
        code: The finding's code. A model raises "auth", "quota", "rate-limit", "unavailable",
            "context-overflow" or "bad-request".
        message: What happened.
        fix: What to do about it.
        retry: Whether the same request may succeed later.
        wait: The seconds that the provider asked for before a retry.
        tokens: What the failed reply was billed.
        finding: The finding, once the run has recorded one.
        partial: What there was of an incomplete output.
    """

    code: str
    message: str
    fix: str = ""
    retry: bool = False
    wait: float | None = None
    tokens: Tokens | None = None
    finding: Finding | None = field(default=None, repr=False)
    partial: str | list[Any] | None = field(default=None, repr=False)

    def __str__(self) -> str:
        return self.message
