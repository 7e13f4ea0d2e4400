"""Inputs that reach a task only through what a model wrote of them: long ones, and those with watched terms."""

from __future__ import annotations

import inspect
import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from typing import NamedTuple

from clearcrew._crew.dataflow import indirect_inputs, visible_outputs
from clearcrew._crew.definitions import CrewDefinition, CrewTool, StepDefinition, TaskDefinition
from clearcrew._crew.inputs import Inputs
from clearcrew._crew.plan import Node, wanted_inputs
from clearcrew._crew.state import CrewState
from clearcrew._runtime.config import current_overrides
from clearcrew._text import format_list
from clearcrew.errors import SetupError

LONG_INPUT = 500  # characters
_NEVER_LONG = re.compile(
    r"(<class ')?(datetime\.|decimal\.|uuid\.)?(bool|int|float|Decimal|date|datetime|UUID)('>)?"
)


class SecondHandError(SetupError):
    """A fault of the definition, though it takes a long input to show it."""


class SecondHand(NamedTuple):
    node: Node
    input: str
    problem: str

    @property
    def fix(self) -> str:
        return f"Add reads=[{self.input!r}] to the task, or reads=[] if that is meant."

    def __str__(self) -> str:
        return f"{self.problem}. {self.fix}"


def second_hand_inputs(
    state: CrewState, sees: Mapping[Node, Sequence[Node]] | None = None
) -> Iterator[SecondHand]:
    """Each input that is long, or may be if it has no value yet, and that a task gets only as a summary."""
    if not state.names_only and len(state.inputs.json) < LONG_INPUT:
        return
    held_by_code: set[tuple[Node, str]] = set()  # code that holds an input does not paraphrase it
    for node, indirect in indirect_inputs(state.plan.ordered, sees or visible_outputs(state)).items():
        if isinstance(node.task, StepDefinition):
            passed_on = [
                name for name, via in indirect.items() if any((s, name) in held_by_code for s in via)
            ]
            held_by_code.update((node, name) for name in node.inputs + passed_on)
        if _has_declared_reads(node):
            continue
        for name, via in indirect.items():
            summarisers = [source.name for source in via if (source, name) not in held_by_code]
            if summarisers and _is_long(state, name):
                size = (
                    ", which may be long,"
                    if state.names_only
                    else f" ({len(state.inputs[name]):,} characters)"
                )
                problem = (
                    f"task {node.name!r} gets {name!r}{size} only through the output of "
                    f"{format_list(summarisers)}, so it cannot know what was left out"
                )
                yield SecondHand(node, name, problem)


def _is_long(state: CrewState, name: str) -> bool:
    if not state.names_only:
        return len(state.inputs[name]) >= LONG_INPUT
    parameters = (
        p for node in state.plan.nodes for p, source in node.arguments + node.condition if source == name
    )
    return not any(map(_is_scalar, parameters))


def _is_scalar(parameter: inspect.Parameter) -> bool:
    return bool(_NEVER_LONG.fullmatch(str(parameter.annotation)))


def is_allowed(crew: CrewDefinition, accepted: Collection[str] = ()) -> bool:
    """Whether the crew, or what is around it, lets an input travel second-hand."""
    return not crew.strict and "lost-input" in [*crew.accept, *accepted, *current_overrides().accept]


def refuse(found: SecondHand) -> SetupError:
    return SecondHandError(str(found.node.task._with_location(SetupError(found))))


def check_open_inputs(crew: CrewDefinition) -> None:
    """Raise `SetupError` if some caller's input could be refused as second-hand. It needs no inputs."""
    crews = [crew]
    for each in crews:  # it grows by the crews that are tools
        if is_allowed(each):
            continue
        try:
            state = CrewState(each, Inputs(dict.fromkeys(wanted_inputs(each), "")), names_only=True)
        except SetupError:  # a Step may take an input that nothing else names, so only a kickoff can tell
            continue
        for found in second_hand_inputs(state):
            raise refuse(found)
        for agent, task in state.team.assignments:
            tools = state.team.tools(agent, task)
            crews += [tool.crew for tool in tools if isinstance(tool, CrewTool) and tool.crew not in crews]


def _has_declared_reads(node: Node) -> bool:
    """`reads`, even an empty one, says that the author has thought about it. So do a Step's parameters."""
    return not isinstance(node.task, TaskDefinition) or node.task.reads is not None
