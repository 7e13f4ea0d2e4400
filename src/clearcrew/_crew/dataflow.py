"""Which outputs each task waits for and sees, and so which inputs reach it only second-hand."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from clearcrew._crew.plan import Node, Plan, with_needs
from clearcrew._crew.state import CrewState

IndirectInputs = dict[str, list[Node]]
"""For each input that a task does not see itself, the tasks whose outputs may carry it."""


class ScheduledTask(NamedTuple):
    """A task's place in a process."""

    node: Node
    waits_for: Sequence[Node]
    sees: Sequence[Node]


def sequential_schedule(plan: Plan) -> list[ScheduledTask]:
    """Async tasks that follow one another overlap, so by default each sees what came before them all."""
    schedule = []
    earlier: list[Node] = []
    overlapping: list[Node] = []
    last_in_order: list[Node] = []
    for node in _with_fallbacks_placed(plan):
        if not node.task.async_execution:
            earlier += overlapping
            overlapping = []
        sees = list(earlier) if node.context is None else node.context
        if node.task.fallback and node.context is None:  # it runs only if the others that reply have not
            sees = [seen for seen in sees if seen.task.internal or seen.task.fallback]
        schedule.append(ScheduledTask(node, [*last_in_order, *sees, *node.needs], sees))
        if node.task.async_execution:
            overlapping.append(node)
        else:
            earlier.append(node)
            last_in_order = [node]
    return schedule


def _with_fallbacks_placed(plan: Plan) -> list[Node]:
    """The fallbacks come after every task that could fit, and before the tasks that close the sequence."""
    if not plan.fallbacks:
        return plan.nodes
    others = [node for node in plan.nodes if not node.task.fallback]
    needed = {need for node in plan.fallbacks for need in node.needs}
    start = len(others)
    for at, node in reversed(list(enumerate(others))):
        if node in needed or not (node.task.internal or node in plan.closing):
            break
        if node in plan.closing or plan.position[node] > plan.position[plan.fallbacks[-1]]:
            start = at
    return [*others[:start], *plan.fallbacks, *others[start:]]


def round_schedule(state: CrewState, chosen: Sequence[Node]) -> list[ScheduledTask]:
    """The tasks that a manager chose, and what they need. They run at once, except where one has to wait."""
    included = set(with_needs(chosen, state.settled))
    nodes = [node for node in state.plan.ordered if node in included]
    earlier = [node for node in state.plan.nodes if node.name in state.outputs and node not in included]
    schedule = []
    for position, node in enumerate(nodes):
        if node.follows:
            waits_for, sees = nodes[:position], earlier + nodes[:position]
        else:
            waits_for, sees = [need for need in node.needs if need in included], earlier
        schedule.append(ScheduledTask(node, waits_for, sees if node.context is None else node.context))
    return schedule


def visible_outputs(state: CrewState) -> dict[Node, Sequence[Node]]:
    """The outputs that each task is sure to see if all are run. A manager's later rounds may show it more."""
    schedule = (
        round_schedule(state, state.plan.ordered) if state.is_managed else sequential_schedule(state.plan)
    )
    sees = {scheduled.node: scheduled.sees for scheduled in schedule}
    opening = state.plan.opening if state.is_managed else []
    for node in sees:
        if opening and node.context is None and node not in opening:
            sees[node] = list(dict.fromkeys([*opening, *sees[node]]))
    return sees


def indirect_inputs(order: Sequence[Node], sees: Mapping[Node, Sequence[Node]]) -> dict[Node, IndirectInputs]:
    indirect: dict[Node, IndirectInputs] = {}
    for node in order:
        indirect[node] = {}
        for source in sees.get(node, ()):
            for name in [*source.inputs, *indirect.get(source, ())]:
                if name not in node.inputs:
                    indirect[node].setdefault(name, []).append(source)
    return indirect
