"""Which outputs each task waits for and sees, and so which inputs reach it only second-hand."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from clearcrew._crew.definitions import StepDefinition, TaskDefinition
from clearcrew._crew.outputs import TaskOutput
from clearcrew._crew.plan import Node, Plan, with_needs
from clearcrew._crew.state import CrewState
from clearcrew._runtime.scope import Scope
from clearcrew._text import format_list

LONG_INPUT = 500  # characters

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
    for node in plan.nodes:
        if not node.task.async_execution:
            earlier += overlapping
            overlapping = []
        sees = list(earlier) if node.context is None else node.context
        schedule.append(ScheduledTask(node, [*last_in_order, *sees, *node.needs], sees))
        if node.task.async_execution:
            overlapping.append(node)
        else:
            earlier.append(node)
            last_in_order = [node]
    return schedule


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
    return {scheduled.node: scheduled.sees for scheduled in schedule}


def indirect_inputs(order: Sequence[Node], sees: Mapping[Node, Sequence[Node]]) -> dict[Node, IndirectInputs]:
    indirect: dict[Node, IndirectInputs] = {}
    for node in order:
        indirect[node] = {}
        for source in sees.get(node, ()):
            for name in [*source.inputs, *indirect.get(source, ())]:
                if name not in node.inputs:
                    indirect[node].setdefault(name, []).append(source)
    return indirect


def indirect_input_warnings(
    state: CrewState, sees: Mapping[Node, Sequence[Node]], *, any_length: bool = False
) -> Iterator[str]:
    held_by_code: set[tuple[Node, str]] = set()  # code that holds an input does not paraphrase it
    for node, indirect in indirect_inputs(state.plan.ordered, sees).items():
        if isinstance(node.task, StepDefinition):
            passed_on = [
                name for name, via in indirect.items() if any((s, name) in held_by_code for s in via)
            ]
            held_by_code.update((node, name) for name in node.inputs + passed_on)
        if _has_declared_reads(node):
            continue
        for name, via in indirect.items():
            summarisers = [source.name for source in via if (source, name) not in held_by_code]
            if summarisers and (any_length or len(state.inputs[name]) >= LONG_INPUT):
                size = "" if any_length else f" ({len(state.inputs[name]):,} characters)"
                yield (
                    f"task {node.name!r} gets {name!r}{size} only through the output of {format_list(summarisers)}, "
                    f"so it cannot know what was left out. Add reads=[{name!r}], or reads=[] if that is meant."
                )


def check_watched_terms(state: CrewState, node: Node, context: Sequence[TaskOutput], scope: Scope) -> None:
    """Add a finding for a watched term that is in an input, and did not make it into this task's prompt."""
    if not state.crew.watch or _has_declared_reads(node):
        return
    from clearcrew._matching import normalize_text  # its patterns are slow to compile

    task = node.agent_task
    holders = {
        name: terms
        for name in state.inputs
        if name not in node.inputs and (terms := _watched_in(state, name))
    }
    if not holders:
        return
    given = [*(state.inputs[name] for name in node.inputs), *(output.raw for output in context)]
    prompt = normalize_text("\n".join([task.description, task.expected_output, *given]))
    for name, terms in holders.items():
        lost = [term for term in terms if normalize_text(term) not in prompt]
        via = [seen for seen in state.shown[node.name] if name in state.reached[seen]]
        if lost and via:
            through = format_list(via)
            message = f"{format_list(lost)} is in the input {name!r}, but not in what this task got through {through}"
            scope.add_finding("lost-input", message, f"Add reads=[{name!r}] to the task.", degrades=True)


def _watched_in(state: CrewState, name: str) -> list[str]:
    """The watched terms that an input holds."""
    from clearcrew._matching import normalize_text

    if name not in state.watched:
        text = normalize_text(state.inputs[name])
        state.watched[name] = [term for term in state.crew.watch if normalize_text(term) in text]
    return state.watched[name]


def _has_declared_reads(node: Node) -> bool:
    """`reads`, even an empty one, says that the author has thought about it. So do a Step's parameters."""
    return not isinstance(node.task, TaskDefinition) or node.task.reads is not None
