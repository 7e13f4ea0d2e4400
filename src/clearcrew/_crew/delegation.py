"""Keeping count of one agent's delegations, so that they cannot run away or fail unnoticed."""

from __future__ import annotations

import itertools
from collections import Counter
from collections.abc import Awaitable, Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import NamedTuple

import clearcrew._prompts as prompts
from clearcrew._agent.parts import block, library
from clearcrew._agent.required_tools import note_tool
from clearcrew._agent.tool_calls import ToolInvocation, ToolOutcome
from clearcrew._findings import Fault, Finding
from clearcrew._keys import scrub
from clearcrew._runtime.budget import LimitExceeded
from clearcrew._runtime.hooks import run_checks
from clearcrew._runtime.scope import Scope
from clearcrew._text import clip
from clearcrew._types import Message, Part
from clearcrew.journal import Brief, SpanAttributes

_MAX_REPEATS = 1


class DelegationContext(NamedTuple):
    """What a delegator's task saw. Coworkers get the inputs always, and an output when a brief names it."""

    inputs: Sequence[Part] = ()
    images: Sequence[str] = ()
    outputs: Mapping[str, str] = {}
    history: Sequence[Message] = ()  # the session's earlier turns


class Delegation(NamedTuple):
    coworker: str
    brief: Brief
    job: Hashable  # equal for two delegations that ask for the same, of whichever coworker
    inputs: Sequence[str] = ()  # the names of the inputs that go with the brief
    context: Sequence[str] = ()  # the names of the results that go with it
    named: str = ""  # the results that the call itself named, as it wrote them
    remarks: Sequence[str | None] = ()  # what had to be guessed to read the call
    tool: str = ""  # the name under which it was offered


class _FailedDelegation(NamedTuple):
    delegation: Delegation
    finding: Finding
    scope: Scope


def brief_parts(brief: Brief) -> list[Part]:
    parts = [Part("instructions", brief.task, "brief")]
    rest = [
        (prompts.EXPECTED, brief.expected_output),
        (prompts.LEAVE_ALONE, brief.leave_alone),
        ("\n\n", brief.context),
    ]
    for heading, text in rest:
        if text:
            parts += [library(heading), Part("instructions", text, "brief")]
    return parts


def job_of(brief: Brief) -> Hashable:
    """Every field counts, since what sets two jobs apart may be in any. Case, spacing and a full stop do not."""
    from clearcrew._matching import normalize_text  # its patterns are slow to compile

    return tuple(normalize_text(text).removesuffix(".") for text in brief)


@dataclass
class DelegationTracker:
    context: DelegationContext
    results: dict[str, str] = field(default_factory=dict)  # by label, or by the name of an earlier task
    _asked: Counter[Hashable] = field(default_factory=Counter)
    _asked_needlessly: Counter[Hashable] = field(default_factory=Counter)
    _labels: dict[Hashable, str] = field(default_factory=dict)  # of the requests that have a result
    _failures: list[_FailedDelegation] = field(default_factory=list)  # of earlier turns
    _count: int = 0

    def __post_init__(self) -> None:
        self.results |= self.context.outputs

    async def delegate(
        self, invocation: ToolInvocation, delegation: Delegation, work: Callable[[Scope], Awaitable[str]]
    ) -> ToolOutcome:
        """Run `work` under a delegation's span, unless the same request already has its result."""
        coworker, brief = delegation.coworker, "".join(part.text for part in brief_parts(delegation.brief))
        request = coworker, delegation.job, delegation.named
        self._count += 1  # before any await, so that labels follow the order of the calls
        recorded = invocation.scope.recorded_result(invocation.key)
        judged = (recorded and recorded.data) or {}  # the record's word stands
        label, earlier = f"r{self._count}", judged.get("stands") or self._labels.get(request)
        repeats = self._count_repeats(request, (coworker, delegation.job))
        scope = invocation.scope.child(invocation.key, "delegation", coworker, agent=coworker)
        scope.span.depth += 1
        scope.span.reason = "; ".join([clip(brief), *filter(None, delegation.remarks)])
        scope.set_request(brief)
        scope.begin_try(delegation.job)
        scope.set_attributes(SpanAttributes(delegation.inputs, delegation.context, delegation.brief, label))
        try:
            with scope:
                _count_against_limits(scope, repeats)
                if earlier:
                    scope.annotate(f"asked before, so {earlier} stands")
                    scope.finish(self.results[earlier])
                    self._resolve_failures(delegation, scope, ())
                    return ToolOutcome(prompts.ASKED_BEFORE.format(label=earlier), scope=scope)
                text = await scope.with_deadline(work(scope))
                await run_checks(scope, brief, text)
                scope.finish(text)
        except LimitExceeded:
            raise
        except Fault as fault:
            failed = _FailedDelegation(delegation, scope.absorb(fault), scope)
            told = prompts.WORKER_FAILED.format(coworker=coworker, problem=scrub(fault.message))
            return ToolOutcome(
                told, failed=True, scope=scope, remember=partial(self._failures.append, failed)
            )
        self._resolve_failures(delegation, scope, judged.get("puts_right", ()))
        note_tool(invocation.scope, delegation.tool)
        told = "".join(
            part.text for part in block("result", Part("context", text), f' id="{label}"')
        ).lstrip()
        return ToolOutcome(told, scope=scope, remember=partial(self._remember, request, label, text))

    def _remember(self, request: Hashable, label: str, text: str) -> None:
        self.results[label], self._labels[request] = text, label

    def _resolve_failures(self, done: Delegation, scope: Scope, also: Sequence[str]) -> None:
        """Only the same job, with the same results to work from, puts a failure right. `also` has spans' ids."""
        for failed in self._failures:
            is_same = failed.delegation.job == done.job and {*failed.delegation.context} == {*done.context}
            if is_same or failed.scope.span.span_id in also:
                scope.resolve(*failed.scope.open_findings)

    def _count_repeats(self, request: Hashable, brief: Hashable) -> int:
        """Asking for what is already answered counts against the brief, whichever results it names each time."""
        self._asked[request] += 1
        if request in self._labels:
            self._asked_needlessly[brief] += 1
        return max(self._asked[request] - 1, self._asked_needlessly[brief])

    def close(self) -> None:
        """An answer was accepted. Each delegation that it was written over gets a finding."""
        for failed in self._failures:
            if failed.finding in failed.scope.open_findings:
                coworker, cause = failed.delegation.coworker, failed.finding
                message = f"the answer was written although {coworker!r} failed: {cause.message}"
                failed.scope.add_finding("absorbed-failure", message, cause.fix, degrades=True)
        self._failures.clear()


def _count_against_limits(scope: Scope, repeats: int) -> None:
    chain, budget, counts = _chain_to(scope), scope.counter.budget, scope.counter.delegations
    drawn, links = " → ".join(chain), list(itertools.pairwise(chain))
    if repeats > _MAX_REPEATS:
        message = f"the same brief was repeated {repeats} times: {drawn}: {scope.span.reason}"
        raise LimitExceeded("loop", message, "Say in the task what a good enough result is.")
    if links[-1] in links[:-1]:
        message = f"the work is going round in a circle: {drawn}"
        raise LimitExceeded("loop", message, "Use delegates_to= so that work flows one way.")
    if budget.depth is not None and scope.span.depth > budget.depth:
        message = f"delegation went deeper than {budget.depth}: {drawn}"
        raise LimitExceeded("depth-limit", message, "Flatten the team, or raise Budget(depth=).")
    if budget.delegations is not None and counts.total() >= budget.delegations:
        so_far = ", ".join(f"{a} → {b} ×{n}" for (a, b), n in counts.most_common(4))
        message = f"the limit of {budget.delegations} delegations was reached at {drawn}. So far: {so_far}"
        raise LimitExceeded(
            "budget", message, "Say in the task when it is done, or raise Budget(delegations=)."
        )
    counts[links[-1]] += 1


def _chain_to(scope: Scope) -> list[str]:
    """Who asked whom, from the task's own agent down to this delegation."""
    chain: list[str] = []
    while scope.parent:
        if scope.span.kind == "delegation":
            if chain[:1] != [scope.span.name]:  # within a crew that is a tool, another agent asks next
                chain.insert(0, scope.span.name)
            chain.insert(0, scope.parent.span.agent or "code")
        scope = scope.parent
    return chain
