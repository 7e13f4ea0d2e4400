"""`Crew.check`: who will see what, and what it should cost, before any call."""

from __future__ import annotations

import dataclasses
import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from clearcrew._agent.parts import placeholders
from clearcrew._crew.coworkers import build_toolbox
from clearcrew._crew.dataflow import IndirectInputs, indirect_inputs, visible_outputs
from clearcrew._crew.definitions import CrewDefinition, TaskDefinition
from clearcrew._crew.inputs import Inputs
from clearcrew._crew.manager import Manager
from clearcrew._crew.manager_rules import manager_problems, shown_inputs
from clearcrew._crew.output_file import check_output_files
from clearcrew._crew.plan import Node, wanted_inputs
from clearcrew._crew.preflight import check_definitions, ignored_keywords
from clearcrew._crew.second_hand import is_allowed, second_hand_inputs
from clearcrew._crew.state import CrewState
from clearcrew._crew.task_prompt import item_block, task_parts
from clearcrew._layout import format_columns
from clearcrew._runtime.model_call import estimate_tokens
from clearcrew._text import escape_controls, format_count
from clearcrew._types import Message, Request
from clearcrew.knowledge._memory import Memory


@dataclass(frozen=True)
class TaskVisibility:
    """What one task will see.

    Attributes:
        task: The task's name.
        agent: The role of its agent, or None for a Step.
        first_hand: The inputs that it gets whole.
        second_hand: Each other input that may reach it, and the tasks that the input comes through.
        outputs: The tasks whose outputs it gets.
        calls: Model calls, or None where that depends on a list that an earlier task makes.
        input_tokens: An estimate from what is known now, so without earlier outputs and tool results.
    """

    task: str
    agent: str | None
    first_hand: list[str]
    second_hand: dict[str, list[str]]
    outputs: list[str]
    calls: int | None
    input_tokens: int


@dataclass(frozen=True)
class Check:
    """What `Crew.check` found. Print it for a table.

    Attributes:
        tasks: What each task will see.
        inputs: The names of the inputs.
        errors: What must be put right.
        warnings: What is probably not meant.
        notes: What is worth knowing.
    """

    tasks: list[TaskVisibility]
    inputs: list[str]
    errors: list[str]
    warnings: list[str]
    notes: list[str]

    @property
    def ok(self) -> bool:
        """Whether there are no errors."""
        return not self.errors

    @property
    def calls(self) -> int:
        """The model calls to expect if every task runs."""
        return sum(task.calls or 0 for task in self.tasks)

    @property
    def input_tokens(self) -> int:
        """An estimate of the tokens that those calls will read."""
        return sum(task.input_tokens for task in self.tasks)

    @property
    def mermaid(self) -> str:
        """A diagram. Solid arrows carry text verbatim, and dotted ones mark an input that arrives second-hand."""
        inputs = {name: f"i{n}" for n, name in enumerate(self.inputs)}
        tasks = {task.task: f"t{n}" for n, task in enumerate(self.tasks)}
        lines = [f'{key}[/"{_escape_label(name)}"/]' for name, key in inputs.items()]
        lines += [f'{key}["{_escape_label(name)}"]' for name, key in tasks.items()]
        for task in self.tasks:
            sources = [inputs[name] for name in task.first_hand] + [tasks[name] for name in task.outputs]
            lines += [f"{source} --> {tasks[task.task]}" for source in sources]
            lines += [f"{inputs[name]} -. second-hand .-> {tasks[task.task]}" for name in task.second_hand]
        return "\n    ".join(["flowchart LR", *lines])

    def to_dict(self) -> dict[str, Any]:
        """The fields and properties, as plain values."""
        return dataclasses.asdict(self) | {
            n: getattr(self, n) for n in ("ok", "calls", "input_tokens", "mermaid")
        }

    def __str__(self) -> str:
        header = "task", "first-hand", "second-hand", "outputs of", "calls", "tokens in"
        lines = format_columns([header, *map(_table_row, self.tasks)])
        total = format_count(self.calls, "call")
        if any(task.calls is None for task in self.tasks):
            total += " and more for each list that a task makes"
        total += f", reading about {self.input_tokens:,} tokens"
        lines += ["", f"If every task runs: {total}. Tools, retries and earlier outputs add to that."]
        for kind, messages in [("error", self.errors), ("warning", self.warnings), ("note", self.notes)]:
            lines += [f"{kind}: {message}" for message in messages]
        return escape_controls("\n".join(lines))


def _table_row(task: TaskVisibility) -> tuple[str, ...]:
    indirect = [f"{name} (via {', '.join(sources)})" for name, sources in task.second_hand.items()]
    lists = (", ".join(names) or "-" for names in (task.first_hand, indirect, task.outputs))
    return task.task, *lists, "?" if task.calls is None else str(task.calls), f"{task.input_tokens:,}"


def _escape_label(name: str) -> str:
    return "".join(c if c.isalnum() or c in " _-" else f"#{ord(c)};" for c in name)


def check_crew(crew: CrewDefinition, given: Mapping[str, Any] | None) -> Check:
    names_only = given is None
    state = CrewState(
        crew, Inputs(dict.fromkeys(wanted_inputs(crew), "") if names_only else given), names_only=names_only
    )
    check_definitions(state)
    check_output_files(state)
    sees = visible_outputs(state)
    indirect = indirect_inputs(state.plan.ordered, sees)
    tasks = [_task_visibility(state, node, sees[node], indirect[node]) for node in state.plan.nodes]
    if state.is_managed and len(state.plan.nodes) > 1:
        tasks.insert(0, _manager_visibility(state))
    errors, warnings = ignored_keywords(crew), list(_unused_warnings(state, sees))
    second_hand = [str(found) for found in second_hand_inputs(state, sees)]
    if names_only or is_allowed(crew):
        warnings = second_hand + warnings
    else:
        errors += second_hand
    errors += manager_problems(state, with_models=False)
    if crew.strict and not names_only:
        errors, warnings = errors + warnings, []
    return Check(tasks, list(state.inputs), errors, warnings, list(_notes(state)))


def _task_visibility(
    state: CrewState, node: Node, sees: Sequence[Node], indirect: IndirectInputs
) -> TaskVisibility:
    calls: int | None
    agent, calls, tokens = None, 0, 0
    if isinstance(node.task, TaskDefinition):
        agent = state.team.role(state.team.agent_for(node.task))
        calls, tokens = _estimate_cost(state, node)
    second_hand = {name: [source.name for source in sources] for name, sources in indirect.items()}
    return TaskVisibility(
        node.name, agent, node.inputs, second_hand, [seen.name for seen in sees], calls, tokens
    )


def _estimate_cost(state: CrewState, node: Node) -> tuple[int | None, int]:
    """A task's calls and input tokens."""
    team, task = state.team, node.agent_task
    agent = team.agent_for(task)
    tools = build_toolbox(team, team.tools(agent, task), team.coworkers(agent, task)).specs
    prompt = Message.of("user", task_parts(state, node, ()))
    each_call = estimate_tokens(Request([team.system_message(agent), prompt], tools))
    if node.each is None:
        return 1, each_call
    source: str | Node | None = node.each
    while isinstance(source, Node):  # a task over a list gives a list as long
        source = source.each
    if source is None or state.names_only:
        return None, each_call
    items = state.inputs.plain[source]
    calls = math.ceil(len(items) / task.batch_size)
    known = []
    if source == node.each:  # else the items are an earlier task's results
        known = [part for n, item in enumerate(items) for part in item_block(n, item, source)]
    return calls, calls * each_call + estimate_tokens(Request([Message.of("user", known)]))


def _manager_visibility(state: CrewState) -> TaskVisibility:
    manager = Manager(state)
    messages = [manager.system_message(state.plan.nodes), Message.of("user", manager.request_parts())]
    calls = 2 if state.crew.merge == "model" else 1
    return TaskVisibility(
        "(manager)",
        manager.role,
        list(shown_inputs(state)),
        {},
        [],
        calls,
        estimate_tokens(Request(messages)),
    )


def _unused_warnings(state: CrewState, sees: Mapping[Node, Sequence[Node]]) -> Iterator[str]:
    nodes, agents = state.plan.nodes, state.team.reachable_agents
    read = {name for node in nodes for name in node.inputs + placeholders(str(node.task.output_file or ""))}
    read.update(name for agent in agents for name in agent._placeholders)
    read.update(source for node in nodes for _, source in node.condition if isinstance(source, str))
    for memory in [state.crew.memory, *(agent.memory for agent in agents)]:
        if isinstance(memory, Memory) and memory._input:
            read.add(memory._input)
    for name in state.inputs:
        if name not in read and not state.names_only:
            yield f"no task sees the input {name!r}. Put {{{name}}} in a description, or add reads=[{name!r}]."
    if state.is_managed:
        return
    used = {seen for node in nodes for seen in [*sees[node], *node.needs]}
    last = next((node for node in reversed(nodes) if not (node.task.internal or node.task.fallback)), None)
    for node in nodes:
        has_effect = node.task.output_file or node.task.callback or node.task.fallback or node is last
        if node not in used and isinstance(node.task, TaskDefinition) and not has_effect:
            yield f"nothing uses the output of {node.name!r}. Add it to a later task's context, or remove it."


def _notes(state: CrewState) -> Iterator[str]:
    if state.names_only and state.inputs:
        yield "no inputs were given, so their sizes are not counted, and any of them might be long."
    for node in state.plan.nodes:
        is_optional = state.is_managed and not node.task.required and len(state.plan.nodes) > 1
        if (node.when or is_optional) and (node.task.output_file or node.task.callback):
            effect = "an output_file" if node.task.output_file else "a callback"
            fix = "" if node.when else " Set required=True if it must run."
            yield f"{node.name!r} has {effect}, but may be skipped.{fix}"
