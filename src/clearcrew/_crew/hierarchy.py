"""The hierarchical process: a manager chooses tasks in rounds, and code enforces its choice."""

from __future__ import annotations

import itertools
from collections.abc import Sequence

import clearcrew._prompts as prompts
from clearcrew._crew.briefing import brief_tasks
from clearcrew._crew.dataflow import ScheduledTask, round_schedule
from clearcrew._crew.decision import Decision
from clearcrew._crew.delivery import deliver_held
from clearcrew._crew.functions import evaluate_when
from clearcrew._crew.manager import Manager
from clearcrew._crew.merge import merge_answers
from clearcrew._crew.omissions import (
    NextStep,
    builds_on,
    describe_omissions,
    dropped_tasks,
    is_triage,
    next_steps,
    report_dropped,
    report_unfinished,
)
from clearcrew._crew.outputs import TaskOutput
from clearcrew._crew.plan import Node
from clearcrew._crew.router_step import ask_router
from clearcrew._crew.scheduler import IF_UNROUTED, last_to_run, run_schedule
from clearcrew._crew.stale import may_run_again, stale_tasks, withhold_stale
from clearcrew._crew.state import CrewState
from clearcrew._findings import Fault
from clearcrew._runtime.budget import LimitExceeded
from clearcrew._runtime.scope import Scope
from clearcrew._runtime.step import is_format_1
from clearcrew._text import clip


async def run_hierarchical(state: CrewState, scope: Scope) -> TaskOutput:
    manager = Manager(state)
    rounds = _Rounds(state, manager, scope)
    chosen = await rounds.run()
    if not state.outputs_of(chosen):
        chosen = await _run_fallbacks(state, scope)
        await _run_required(state, scope)
    report_unfinished(
        state, [n for n in chosen if n.name in state.outputs], scope, by_router=not rounds.decisions
    )
    for node in state.plan.nodes:
        if node.name not in state.outputs and node.name not in state.skipped:
            state.skip(node, scope, "not chosen")
    if not state.outputs_of(chosen):
        raise Fault("unrouted", f"no task fits this request: {rounds.reason}", IF_UNROUTED)
    report_dropped(state, chosen, scope, read=list(filter(manager.has_seen, state.outputs)))
    withhold_stale(state, chosen, scope)
    await _deliver_all(state, chosen, scope)
    answers = state.outputs_of(chosen)
    state.answered_by = [answer.name for answer in answers]
    return await merge_answers(state, manager, answers, scope)


class _Rounds:
    """The decisions of one kickoff, each followed by the tasks that it chose."""

    def __init__(self, state: CrewState, manager: Manager, scope: Scope) -> None:
        self._state, self._manager, self._scope = state, manager, scope
        self.decisions: list[Decision] = []  # the manager's own
        self.reason = "every task's `when` is false"  # the last one given
        self._proposed: Sequence[Node] = ()  # the answer, as the last decision to finish had it
        self._latest: Sequence[Node] = ()  # the final tasks of the last round that ran any
        self._has_sent_back = False
        self._reminded: Decision | None = None  # the decision whose omissions the manager was told of
        self._omitted: Sequence[Node] = ()  # the outputs that it left out

    async def run(self) -> Sequence[Node]:
        """Return the tasks that form the answer."""
        state, scope = self._state, self._scope
        decision = await _decide_without_model(state, scope)
        await _run_opening(state, scope)
        for round_ in itertools.count(1):
            decision = decision or await self._ask_manager(round_)
            if decision is None:
                return ()
            self.reason = decision.reason
            await self._run_round(decision, round_)
            if decision.then == "finish" and await self._may_finish(decision, round_):
                break
            decision = None
        return self._proposed

    async def _ask_manager(self, round_: int) -> Decision | None:
        offered = await _offer_tasks(self._state, self._scope)
        if all(node.task.internal or node.task.fallback for node in offered):
            return None
        _check_round_limit(self.decisions, self._scope)
        decision = await self._manager.decide(offered, self._scope, round_, has_proposal=bool(self._proposed))
        self.decisions.append(decision)
        return decision

    async def _run_round(self, decision: Decision, round_: int) -> None:
        state = self._state
        schedule = round_schedule(state, self._without_repeats(decision, _tasks_to_run(state, decision)))
        coming = [each.node for each in schedule]
        state.first_rounds = dict.fromkeys((node.name for node in coming), round_) | state.first_rounds
        # To send back some of the last round's answers keeps the others.
        keeps_latest = set(coming) <= set(self._latest) and not is_format_1(self._scope)
        final = self._latest if keeps_latest else _final_tasks(state, schedule, coming)
        finishes = decision.then == "finish"
        answering = (
            _answering_tasks(state, decision, final or self._latest, self._proposed) if finishes else final
        )
        self._has_sent_back = self._has_sent_back or any(node.name in state.outputs for node in coming)
        is_last = finishes and schedule and not (state.crew.review or self._has_sent_back)
        if is_last and not any(self._omissions(answering, coming)):
            await _deliver_all(state, [n for n in state.plan.nodes if n.name in state.outputs], self._scope)
            _note_last_task(state, schedule, answering)
        else:
            state.may_send_back = True
        brief_tasks(state, decision, answering)
        await run_schedule(state, schedule, self._scope, round_, decision.why)
        if not keeps_latest:
            self._latest = _final_tasks(state, schedule) or self._latest

    def _without_repeats(self, decision: Decision, chosen: Sequence[Node]) -> Sequence[Node]:
        """If the library asked for this decision, to name a task again, with no new note, is not to send it back."""
        state = self._state
        if not self._reminded or decision.note not in ("", self._reminded.note):
            return [
                n
                for n in chosen
                if decision.note or not (n in state.plan.opening and n.name in state.outputs)
            ]
        for node in chosen:
            if node in self._omitted:  # nor does it show that the manager has read the output
                self._manager.seen.pop(node.name, None)
        return [node for node in chosen if node.name not in state.outputs]

    async def _may_finish(self, decision: Decision, round_: int) -> bool:
        state = self._state
        self._proposed = _answering_tasks(state, decision, self._latest, self._proposed)
        dropped, steps = self._omissions(self._proposed)
        if (dropped or steps) and not self._reminded and state.may_send_back:
            self._reminded, self._omitted = decision, dropped
            self._manager.reminder = describe_omissions(dropped, steps)
            return False
        if self._needs_review():
            return False
        if state.plan.fallbacks and not state.outputs_of(self._proposed):
            return True  # a required task, such as a log, is to see the fallback's reply
        await _run_required(state, self._scope)
        await _refresh_stale(state, self._proposed, self._scope, round_)
        return not self._needs_review()

    def _omissions(
        self, answering: Sequence[Node], coming: Sequence[Node] = ()
    ) -> tuple[list[Node], list[NextStep]]:
        """What an answer leaves out that is worth a word to the manager. A triage that it has read is not."""
        state = self._state
        if not (self.decisions and (answering or state.plan.fallbacks)) or is_format_1(self._scope):
            return [], []
        dropped = [
            node
            for node in dropped_tasks(state, answering, coming)
            if node in coming or not (self._manager.has_seen(node.name) and is_triage(state, node, answering))
        ]
        return dropped, list(next_steps(state, answering, coming))

    def _needs_review(self) -> bool:
        return self._state.crew.review and not all(self._manager.has_seen(n.name) for n in self._proposed)


def _note_last_task(state: CrewState, schedule: Sequence[ScheduledTask], answering: Sequence[Node]) -> None:
    """A lone answer may be given out as it is written, if nothing that could change or stop it is still to come."""
    last, coming = last_to_run(schedule), {each.node for each in schedule}
    is_due = any(
        n.task.required and n.name not in state.settled and n not in coming for n in state.plan.nodes
    )
    is_settled = not (is_due or state.held or state.crew.review or state.edited)
    state.last_task = last if is_settled and list(answering) == [last] else None


async def _run_opening(state: CrewState, scope: Scope) -> None:
    """Internal tasks that always run and are listed first inform the first decision, and so need none."""
    if state.plan.opening:
        state.may_send_back = True
        await run_schedule(state, round_schedule(state, state.plan.opening), scope)


async def _run_fallbacks(state: CrewState, scope: Scope) -> list[Node]:
    fallbacks = state.plan.fallbacks
    if waiting := [node for node in fallbacks if node.name not in state.settled]:
        schedule = round_schedule(state, waiting)
        _note_last_task(state, schedule, _final_tasks(state, schedule, waiting))
        await run_schedule(state, schedule, scope)
        fallbacks = _final_tasks(state, schedule)
    return fallbacks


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
        await run_schedule(
            state, round_schedule(state, [node]), scope, f"{round_}.1", lambda _: prompts.REPLACED
        )


async def _decide_without_model(state: CrewState, parent: Scope) -> Decision | None:
    """The router's decision, or the choice of a lone task."""
    if state.crew.router and (decision := await ask_router(state, state.crew.router, parent)):
        return decision
    choices = [node.name for node in state.plan.nodes if node not in state.plan.opening]
    return Decision("it is the only task", choices) if len(choices) == 1 else None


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


def _final_tasks(
    state: CrewState, schedule: Sequence[ScheduledTask], coming: Sequence[Node] = ()
) -> list[Node]:
    """The tasks of a round that may reply, and that no other such task built on. `coming` are about to run."""
    replying = [each for each in schedule if not each.node.task.internal]
    built_on: set[Node] = set()
    for node, waits_for, _ in replying:
        if node.name in state.outputs or node in coming or not node.follows:
            built_on.update(earlier for earlier in waits_for if builds_on(state, node, earlier))
    return [each.node for each in replying if each.node not in built_on]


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
