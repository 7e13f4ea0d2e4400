"""An incomplete output fails its run, unless `accept=` names its finding."""

from __future__ import annotations

from collections.abc import Iterable

from clearcrew._findings import LAYERS, Fault
from clearcrew._runtime.changes import StepRequest
from clearcrew._runtime.config import current_overrides
from clearcrew._runtime.links import outer_scope
from clearcrew._runtime.scope import Scope
from clearcrew._runtime.step import is_format_1, run_step
from clearcrew._text import format_list, suggest
from clearcrew._types import StepResult
from clearcrew.errors import SetupError
from clearcrew.journal import FINISHED

OF_A_REPLY = "truncated", "refused", "empty-output"
_ONLY_OF_AN_ITEM = "invalid-output", "guardrail", "context-overflow"  # the item is None, never the bad value
_OF_A_CREW = "lost-input", "stale-context", "dropped-answer", "tool-unused"
_OF_A_FLOW = "unrouted", "diverged"
ACCEPTABLE = *OF_A_REPLY, *_ONLY_OF_AN_ITEM, *_OF_A_CREW, *_OF_A_FLOW
# These give `degraded` and a result in any case, so to name one changes nothing.
_ALWAYS = (
    *(code for code, layer in LAYERS.items() if layer == "tool"),
    "iteration-limit",
    "absorbed-failure",
    "role-mismatch",
    "loop",
    "outside-run",
    "check",
)


def read_accepted(codes: str | Iterable[str] | None) -> list[str]:
    if codes is not None and not isinstance(codes, Iterable):
        raise SetupError(f"accept= takes a list of findings' codes, such as ['truncated'], not {codes!r}.")
    read = [codes] if isinstance(codes, str) else list(codes or ())
    for code in read:
        if code not in ACCEPTABLE and code not in _ALWAYS:
            hint = suggest(str(code), ACCEPTABLE) or " Remove it."
            raise SetupError(f"accept= takes {format_list(ACCEPTABLE)}, not {code!r}.{hint}")
    return read


def accepted_around() -> tuple[str, ...]:
    """The codes that hold for a kickoff which the calling code makes."""
    outer = outer_scope()
    return *current_overrides().accept, *(outer.accepted if outer else ())


def has_finished(scope: Scope) -> bool:
    """Whether the record holds a scope as finished. What it delivered then stands, whatever is accepted now."""
    if scope.parent:
        return scope.is_recorded
    return bool(scope.record and scope.record.row.status in FINISHED)


def is_settled(around: Scope | None) -> bool:
    """Whether a kickoff is part of a replay, a finished run or one of format 1, and so is past being refused."""
    if current_overrides().replay:
        return True
    return bool(around and around.record and (around.record.row.status in FINISHED or is_format_1(around)))


def offer_accept(fault: Fault) -> Fault:
    """Add the way out to a fault's fix."""
    fault.fix = f"{fault.fix} To take what there is, pass accept=[{fault.code!r}]."
    return fault


def fail_unless_accepted(scope: Scope, fault: Fault, *, stands: bool = False) -> None:
    """Raise `fault`, or only degrade `scope` if the user accepts it, or if the record's outcome `stands`."""
    if not (stands or fault.code in scope.accepted):
        offer_accept(fault)
        fault.finding = scope.fault(fault.code, fault.message, fault.fix).finding
        raise fault
    scope.add_finding(fault.code, fault.message, fault.fix, degrades=True)


def _had_failed(scope: Scope) -> bool:
    """Whether the run is resumed after a failure. Its top span says so: a queue has changed its row's status."""
    return bool(scope.record and scope.record.spans[0].status == "failed")


def gets_new_tries(call: Scope, next_call: str) -> bool:
    """Whether an answer that has had its last try is asked for again, as when the run that it failed is resumed.

    `next_call` is the key of the call that would follow. A failure that the run went on from stays a failure.
    """
    assert call.parent
    if call.parent.has_recorded(next_call):
        return True
    if call.run.mode.is_offline or any(
        s.is_recorded or s.span.kind == "delegation" for s in call.ancestors()
    ):
        return False
    # A rerun borrows replies from a run that may have gone on.
    is_borrowed = (call.span.reason or "").startswith("reused")
    return is_borrowed or (call.is_recorded and _had_failed(call) and not is_format_1(call))


async def fail_until_resumed(scope: Scope, key: str, name: str, fault: Fault) -> None:
    """Raise `fault`. If that ends the run, this returns when it is resumed, so that the caller can try again.

    It is a step, so a failure that the run went on from stays a failure.
    """

    async def perform() -> StepResult:
        if not (scope.has_recorded(key) and _had_failed(scope)):
            raise fault
        return StepResult("")

    try:
        await run_step(scope.child(key, "code", name), StepRequest(""), perform)
    except Fault as raised:
        raised.partial = fault.partial  # the record keeps only a text
        raise
