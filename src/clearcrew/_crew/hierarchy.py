"""The hierarchical process: a manager chooses tasks in rounds, and code enforces its choice."""

from __future__ import annotations

import itertools
from collections.abc import Sequence
from typing import Any

from clearcrew._crew.code import applies, name_of, recorded
from clearcrew._crew.job import Job
from clearcrew._crew.manager import Decision, Manager
from clearcrew._crew.merge import merge
from clearcrew._crew.outputs import TaskOutput
from clearcrew._crew.plan import Node, with_needs
from clearcrew._crew.tasks import Slot, run_slots
from clearcrew._findings import Fault
from clearcrew._runtime.budget import Limit
from clearcrew._runtime.scope import Scope
from clearcrew._text import clip
from clearcrew._threads import call_user, in_thread


async def run_hierarchy(job: Job, scope: Scope) -> TaskOutput:
    manager = Manager(job)
    answer, reason = await _rounds(job, manager, scope)
    await _run_required(job, scope)
    for node in job.plan.nodes:
        if node.name not in job.outputs and node.name not in job.skipped:
            job.skip(node, scope, "not chosen")
    if not (answers := job.finished(answer)):
        raise Fault("unrouted", f"no task fits this request: {reason}", "Add a task for such requests.")
    _note_unused(job, manager, answers, scope)
    _note_stale(job, answers)
    job.answered_by = [answer.name for answer in answers]
    return await merge(job, manager, answers, scope)


async def _rounds(job: Job, manager: Manager, scope: Scope) -> tuple[Sequence[Node], str]:
    """The tasks that form the answer, and the last reason given."""
    decisions: list[Decision] = []
    decision = await _foregone(job, scope)
    proposed: Sequence[Node] = ()
    latest: Sequence[Node] = ()
    for round_ in itertools.count(1):
        if decision is None:
            if not (offered := await _offered(job, scope)):
                return (), "every task's `when` is false"
            _check_rounds(decisions, scope)
            decisions.append(decision := await manager.decide(offered, scope, round_))
        slots = round_of(job, _chosen(job, decision))
        await run_slots(job, slots, scope, f"#{round_}", decision.note or decision.reason)
        latest = _unawaited(slots, job) or latest
        if decision.then == "finish":
            proposed = _answer(job, decision, latest, proposed)
            if not job.crew.review or all(manager.has_seen(node.name) for node in proposed):
                break
        decision = None
    assert decision
    return proposed, decision.reason


async def _foregone(job: Job, scope: Scope) -> Decision | None:
    """A first decision that needs no model: the router's, or the choice of a lone task."""
    if router := job.crew.router:
        with scope.child("route", "decision", "router") as here:
            names, reason = await recorded(
                here.child("router", "code", name_of(router)), "", lambda: _ask(job)
            )
            if names is not None:
                decision = Decision(
                    reason, [node.name for node in job.nodes_named(names, "the router chose")]
                )
                decision.record(here)
                return decision
            here.span.name, here.span.reason = "left to the manager", reason
            here.finish("")
    return Decision("it is the only task", [job.plan.nodes[0].name]) if len(job.plan.nodes) == 1 else None


async def _ask(job: Job) -> tuple[list[str] | None, str]:
    router: Any = job.crew.router
    if hasattr(router, "match") and hasattr(router, "on"):
        match = await in_thread(router.match, job.inputs[router.on])
        return list(match.tasks) if match.sure else None, match.reason
    names = await call_user(router, dict(job.inputs.given))
    chosen = None if names is None else [names] if isinstance(names, str) else list(names)
    return chosen, f"{name_of(router)} returned {chosen}"


async def _offered(job: Job, scope: Scope) -> list[Node]:
    """A `when` that reads an output which is yet to come cannot rule its task out yet."""
    for node in job.plan.ordered:
        if all(isinstance(source, str) or source.name in _settled(job) for _, source in node.condition):
            await applies(job, node, scope)
    return [node for node in job.plan.nodes if node.name not in job.skipped]


def _check_rounds(decisions: Sequence[Decision], scope: Scope) -> None:
    limit = scope.tally.budget.rounds
    if limit is not None and len(decisions) >= limit:
        chain = " → ".join("+".join(decision.run) for decision in decisions)
        last = f" Its last reason: {clip(decisions[-1].reason)}" if decisions else ""
        message = f"the manager had not finished after {limit} rounds: {chain}.{last}"
        raise Limit(
            "loop" if len({tuple(d.run) for d in decisions}) < len(decisions) else "budget",
            message,
            "Say in the tasks what is good enough, or raise Budget(rounds=).",
        )


def _chosen(job: Job, decision: Decision) -> list[Node]:
    named = decision.answer or () if decision.then == "finish" else ()
    return [
        n
        for n in job.plan.ordered
        if n.name in decision.run or (n.name in named and n.name not in job.outputs)
    ]


def round_of(job: Job, chosen: Sequence[Node]) -> list[Slot]:
    """The chosen tasks and what they need. They run at once, except where one has to wait for another."""
    included = set(with_needs(chosen, _settled(job)))
    nodes = [node for node in job.plan.ordered if node in included]
    earlier = [node for node in job.plan.nodes if node.name in job.outputs and node not in included]
    slots = []
    for position, node in enumerate(nodes):
        waits = nodes[:position] if node.follows else [need for need in node.needs if need in included]
        by_default = earlier + (waits if node.follows else [])
        slots.append(Slot(node, waits, by_default if node.context is None else node.context))
    return slots


def _settled(job: Job) -> set[str]:
    return job.outputs.keys() | job.skipped.keys()


def _unawaited(slots: Sequence[Slot], job: Job) -> list[Node]:
    awaited = {
        node
        for slot in slots
        for node in slot.waits
        if slot.node.name in job.outputs or not slot.node.follows
    }
    return [slot.node for slot in slots if slot.node not in awaited]


def _answer(job: Job, decision: Decision, latest: Sequence[Node], proposed: Sequence[Node]) -> Sequence[Node]:
    if decision.answer:
        return [node for node in job.plan.nodes if node.name in decision.answer]
    if not decision.run and decision.answer is not None:
        return ()  # nothing run and nothing named says that nothing fits: a triage label is not a reply
    # A review that accepts the answer, or sends a part of it back, keeps the rest of it.
    return proposed if proposed and set(decision.run) <= {node.name for node in proposed} else latest


async def _run_required(job: Job, scope: Scope) -> None:
    if waiting := [
        node for node in job.plan.ordered if node.work.required and node.name not in _settled(job)
    ]:
        await run_slots(job, round_of(job, waiting), scope)


def _note_unused(job: Job, manager: Manager, answers: Sequence[TaskOutput], scope: Scope) -> None:
    used = {*manager.seen, *(output.name for output in answers)}
    used.update(name for shown in job.shown.values() for name in shown)
    used.update(need.name for node in job.plan.nodes if node.name in job.conditions for need in node.needs)
    for node in job.plan.nodes:
        has_effect = node.work.required or node.work.output_file or node.work.callback
        if node.name in job.outputs and node.name not in used and not has_effect:
            message = f"{node.name!r} ran, but its output is not in the answer and nothing read it"
            job.scopes[node.name].note("unused-output", message, "Tell the manager when this task is needed.")


def _note_stale(job: Job, answers: Sequence[TaskOutput]) -> None:
    counted = [
        node for node in job.plan.nodes if node.work.required or any(node.name == a.name for a in answers)
    ]
    for node in with_needs(counted):
        for name, seen in job.shown.get(node.name, {}).items():
            if job.outputs[name].raw != seen.raw and (node.follows or job.plan.by_name[name] in node.needs):
                message = (
                    f"{node.name!r} worked from an output of {name!r} that was later sent back and replaced"
                )
                job.scopes[node.name].note(
                    "stale-context", message, "Have the manager run both again.", degrades=True
                )
