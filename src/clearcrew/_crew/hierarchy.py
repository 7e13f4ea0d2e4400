"""The hierarchical process: a manager chooses tasks in rounds, and code enforces its choice."""

from __future__ import annotations

from collections.abc import Sequence

import clearcrew._prompts as prompts
from clearcrew._crew.dataflow import ScheduledTask, round_schedule
from clearcrew._crew.definitions import RouterFunction
from clearcrew._crew.delivery import deliver_held
from clearcrew._crew.functions import evaluate_when
from clearcrew._crew.manager import Decision, Manager
from clearcrew._crew.merge import merge_answers
from clearcrew._crew.outputs import TaskOutput
from clearcrew._crew.plan import Node
from clearcrew._crew.scheduler import run_schedule
from clearcrew._crew.stale import may_run_again, stale_tasks, withhold_stale
from clearcrew._crew.state import CrewState
from clearcrew._findings import Fault
from clearcrew._runtime.accept import fail_unless_accepted, has_finished
from clearcrew._runtime.budget import LimitExceeded
from clearcrew._runtime.scope import Scope
from clearcrew._runtime.step import is_format_1
from clearcrew._runtime.user_code import call_recorded, function_name
from clearcrew._text import clip
from clearcrew._threads import call_user
from clearcrew.errors import SetupError
from clearcrew.routing import Match, Router


async def run_hierarchical(state: CrewState, scope: Scope) -> TaskOutput:
    manager = Manager(state)
    chosen, reason = await _run_rounds(state, manager, scope)
    for node in state.plan.nodes:
        if node.name not in state.outputs and node.name not in state.skipped:
            state.skip(node, scope, "not chosen")
    if not state.outputs_of(chosen):
        raise Fault("unrouted", f"no task fits this request: {reason}", "Add a task for such requests.")
    _report_unread(state, manager, chosen, scope)
    withhold_stale(state, chosen, scope)
    await _deliver_all(state, chosen, scope)
    answers = state.outputs_of(chosen)
    state.answered_by = [answer.name for answer in answers]
    return await merge_answers(state, manager, answers, scope)


async def _run_rounds(state: CrewState, manager: Manager, scope: Scope) -> tuple[Sequence[Node], str]:
    """Return the tasks that form the answer, and the last reason given."""
    decisions: list[Decision] = []  # the manager's own
    decision = await _decide_without_model(state, scope)
    proposed: Sequence[Node] = ()
    latest: Sequence[Node] = ()
    round_, has_sent_back = 0, False
    dropping: Decision | None = None  # the decision for which the manager was shown what it would drop

    def needs_review() -> bool:
        return state.crew.review and not all(manager.has_seen(node.name) for node in proposed)

    while True:
        round_ += 1
        if decision is None:
            offered = await _offer_tasks(state, scope)
            if not offered:
                await _run_required(state, scope)
                return (), "every task's `when` is false"
            _check_round_limit(decisions, scope)
            decision = await manager.decide(offered, scope, round_, has_proposal=bool(proposed))
            decisions.append(decision)
        chosen = _tasks_to_run(state, decision)
        if dropping and decision.note in ("", dropping.note):
            chosen = _without_repeats(state, manager, chosen)
        schedule = round_schedule(state, chosen)
        has_sent_back = has_sent_back or any(each.node.name in state.outputs for each in schedule)
        drops = _would_drop(state, decision, schedule)
        if decision.then != "finish" or state.crew.review or has_sent_back or drops or not schedule:
            state.may_send_back = True
        else:
            await _deliver_all(state, [n for n in state.plan.nodes if n.name in state.outputs], scope)
        await run_schedule(state, schedule, scope, round_, decision.note or decision.reason)
        latest = _final_tasks(state, schedule) or latest
        if decision.then == "finish":
            proposed = _answering_tasks(state, decision, latest, proposed)
            dropped = [node.name for node in _unread(state, manager, proposed) if node.name in state.held]
            if dropped and not dropping and not is_format_1(scope):
                if not needs_review():  # the manager reads what it would drop, and decides again
                    dropping, manager.would_drop = decision, dropped
            elif not needs_review():
                await _run_required(state, scope)
                await _refresh_stale(state, proposed, scope, round_)
                if not needs_review():
                    return proposed, decision.reason
        decision = None


async def _run_required(state: CrewState, scope: Scope) -> None:
    if required := [n for n in state.plan.ordered if n.task.required and n.name not in state.settled]:
        await run_schedule(state, round_schedule(state, required), scope)


async def _deliver_all(state: CrewState, answering: Sequence[Node], scope: Scope) -> None:
    """The manager can no longer send anything back, so deliver what has waited for that, in the plan's order."""
    for position, node in enumerate(state.plan.ordered):
        if node.name in state.held and node.name not in state.skipped:
            await deliver_held(state, node)
            if node.name in state.edited:
                await _refresh_stale(state, answering, scope, f"edit-{position}")
                withhold_stale(state, answering, scope, by_edit=True)
    state.may_send_back = False


async def _refresh_stale(
    state: CrewState, answering: Sequence[Node], scope: Scope, round_: int | str
) -> None:
    for node in stale_tasks(state, answering):
        if not may_run_again(state, node):
            return
        await run_schedule(state, round_schedule(state, [node]), scope, f"{round_}.1", prompts.REPLACED)


async def _decide_without_model(state: CrewState, parent: Scope) -> Decision | None:
    """The router's decision, or the choice of a lone task."""
    if router := state.crew.router:
        with parent.child("route", "decision", "router") as scope:
            step = scope.child("router", "code", function_name(router))
            names, reason = await call_recorded(step, "", lambda: _ask_router(router, state))
            if names is not None:
                decision = Decision(
                    reason, [node.name for node in state.nodes_named(names, "the router chose")]
                )
                decision.record(scope)
                return decision
            scope.span.name, scope.span.reason = "left to the manager", reason
            scope.finish("")
    if len(state.plan.nodes) == 1:
        return Decision("it is the only task", [state.plan.nodes[0].name])
    return None


async def _ask_router(router: Router | RouterFunction, state: CrewState) -> tuple[list[str] | None, str]:
    if isinstance(router, Router):
        match = await call_user(router.match, state.inputs[router.on])
        if not isinstance(match, Match) or not isinstance(match.tasks, list | tuple):
            raise SetupError(
                f"{type(router).__name__}.match returned {clip(repr(match))}. Return a clearcrew.routing.Match "
                "with a list of task names, such as Match(['billing'], sure=True, reason='it names an invoice')."
            )
        return list(match.tasks) if match.sure else None, match.reason
    names = await call_user(router, {name: state.inputs.copy_of(name) for name in state.inputs.given})
    if names is not None:
        names = [names] if isinstance(names, str) else list(names)
    return names, f"{function_name(router)} returned {names}"


async def _offer_tasks(state: CrewState, scope: Scope) -> list[Node]:
    """The tasks that no `when` rules out. A `when` that reads an output which is yet to come cannot do so yet."""
    for node in state.plan.ordered:
        if all(isinstance(source, str) or source.name in state.settled for _, source in node.condition):
            await evaluate_when(state, node, scope)
    return [node for node in state.plan.nodes if node.name not in state.skipped]


def _check_round_limit(decisions: Sequence[Decision], scope: Scope) -> None:
    limit = scope.counter.budget.rounds
    if limit is None or len(decisions) < limit:
        return
    chain = " → ".join("+".join(decision.run) for decision in decisions)
    last = f" Its last reason: {clip(decisions[-1].reason)}" if decisions else ""
    has_repeated = len({tuple(decision.run) for decision in decisions}) < len(decisions)
    raise LimitExceeded(
        "loop" if has_repeated else "budget",
        f"the manager had not finished after {limit} rounds: {chain}.{last}",
        "Say in the tasks what is good enough, or raise Budget(rounds=).",
    )


def _tasks_to_run(state: CrewState, decision: Decision) -> list[Node]:
    names = set(decision.run)
    if decision.then == "finish":
        names.update(name for name in decision.answer or () if name not in state.outputs)
    return [node for node in state.plan.ordered if node.name in names]


def _without_repeats(state: CrewState, manager: Manager, chosen: Sequence[Node]) -> list[Node]:
    """The library asked for this decision, so to name a task again, with no note, is not to send it back."""
    for node in chosen:
        if node.name in manager.would_drop:
            manager.seen.pop(node.name, None)  # nor does it show that the manager has read the output
    return [node for node in chosen if node.name not in state.outputs]


def _final_tasks(state: CrewState, schedule: Sequence[ScheduledTask]) -> list[Node]:
    """The tasks of a round that no other task of it built on."""
    built_on: set[Node] = set()
    for scheduled in schedule:
        if scheduled.node.name in state.outputs or not scheduled.node.follows:
            built_on.update(scheduled.waits_for)
    return [scheduled.node for scheduled in schedule if scheduled.node not in built_on]


def _answering_tasks(
    state: CrewState, decision: Decision, latest: Sequence[Node], proposed: Sequence[Node]
) -> Sequence[Node]:
    if decision.answer:
        return [node for node in state.plan.nodes if node.name in decision.answer]
    if not decision.run and decision.answer is not None:
        return ()  # nothing run and nothing named says that nothing fits: a triage label is not a reply
    if proposed and set(decision.run) <= {node.name for node in proposed}:
        return proposed  # a review that accepts the answer, or sends a part of it back, keeps the rest
    return latest


def _would_drop(state: CrewState, decision: Decision, schedule: Sequence[ScheduledTask]) -> bool:
    """Whether a decision runs a task that nothing will read."""
    used = {node.name for each in schedule for node in [*each.waits_for, *each.sees]}
    answering = [state.plan.by_name[name] for name in decision.answer or ()]
    return bool(answering) and any(
        node.name not in used and node not in answering and not _has_effect(node, answering)
        for node, _, _ in schedule
    )


def _has_effect(node: Node, answering: Sequence[Node]) -> bool:
    """A callback that the answer's tasks have too, such as a logger, is not what a task is run for."""
    own, *others = (getattr(n.task.callback, "__code__", n.task.callback) for n in [node, *answering])
    return bool(node.task.required or node.task.output_file or (own and own not in others))


def _unread(state: CrewState, manager: Manager, answering: Sequence[Node]) -> list[Node]:
    """The tasks whose outputs are not in the answer, and that neither the manager nor a task has read."""
    used = {*filter(manager.has_seen, state.outputs), *(node.name for node in answering)}
    used.update(name for shown in state.shown.values() for name in shown)
    used.update(
        need.name for node in state.plan.nodes if node.name in state.conditions for need in node.needs
    )
    unread = state.outputs.keys() - used
    return [node for node in state.plan.nodes if node.name in unread and not _has_effect(node, answering)]


def _report_unread(state: CrewState, manager: Manager, answering: Sequence[Node], scope: Scope) -> None:
    fix = "Tell the manager when this task is needed, or set required=True if it is not for the answer."
    used = {node.name for node in answering}.union(*state.shown.values())
    for name in manager.would_drop:
        if manager.has_seen(name) and name not in used:
            message = f"the manager read the output of {name!r}, and left it out of the answer"
            state.scopes[name].add_finding("unused-output", message, fix, degrades=False)
    for node in _unread(state, manager, answering):
        message = f"{node.name!r} ran, but its output is not in the answer and nothing read it"
        if node.name in state.held and not is_format_1(scope):
            partial = "\n\n".join(output.raw for output in state.outputs_of(answering))
            fault = Fault("unused-output", message, fix, partial=partial)
            fail_unless_accepted(state.scopes[node.name], fault, stands=has_finished(scope))
        elif node.name not in manager.seen:  # the task that was to read it was skipped, or the record stands
            state.scopes[node.name].add_finding("unused-output", message, fix, degrades=False)
