"""Users' own quality checks, on any span that has an output."""

from __future__ import annotations

from dataclasses import dataclass

from clearcrew._runtime.effects import effect
from clearcrew._runtime.scope import Scope
from clearcrew._text import digest
from clearcrew._threads import call_user
from clearcrew._types import StepResult

_LAYERS = {"tool": "tool", "task": "agent", "delegation": "agent"}


@dataclass(frozen=True, slots=True)
class Span:
    """What a check is given. `kind` is task, delegation, tool, decision or merge."""

    kind: str
    name: str
    agent: str | None
    task: str | None
    depth: int
    request: str  # a task's description, a delegation's brief, or a tool's arguments
    output: str


async def inspect(here: Scope, request: str, output: str) -> None:
    """Each check is a step, since it may ask a model. One that objects gives a finding, and degrades the run."""
    for position, check in enumerate(here.checks):
        span, name = here.span, getattr(check, "__name__", "check")
        seen = Span(span.kind, span.name, span.agent, span.task, span.depth, request, output)

        async def act() -> StepResult:
            try:
                verdict = await call_user(check, seen)  # noqa: B023
            except AssertionError as error:
                verdict = str(error) or False
            return StepResult("" if verdict in (None, True) else str(verdict or "it failed"))

        asked = here.child(f"check:{position}", "code", name)
        if objection := (await effect(asked, digest(output), act, repeatable=True)).text:
            fix, layer = (
                "Look at what this span was given, with `clearcrew saw`.",
                _LAYERS.get(span.kind, "orchestration"),
            )
            here.note("check", f"{name}: {objection}", fix, degrades=True, layer=layer)
