"""The plan of a kickoff: what each task is called, and exactly what it will see. No I/O happens here."""

from __future__ import annotations

import graphlib
import inspect
import itertools
import re
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any, NamedTuple

from clearcrew._agent.parts import placeholders
from clearcrew._crew.definitions import BaseTask, CrewDefinition, StepDefinition, TaskDefinition
from clearcrew._keys import HIDDEN, hide_passwords, scrub
from clearcrew._text import format_list, suggest
from clearcrew.errors import SetupError
from clearcrew.routing import Router

_FILLER = {"a", "an", "and", "for", "in", "of", "on", "the", "this", "to", "with"}


@dataclass(eq=False, slots=True)
class Node:
    """A task's place in the plan."""

    name: str
    task: BaseTask
    named: list[str] = field(default_factory=list)  # inputs that are placeholders in its or its agent's texts
    reads: list[str] = field(default_factory=list)  # inputs that it gets besides those
    context: list[Node] | None = None  # None leaves it to the process
    needs: list[Node] = field(default_factory=list)  # the tasks that must run or be skipped first
    when: Callable[..., Any] | None = None
    condition: list[Argument] = field(default_factory=list)  # the arguments of `when`
    arguments: list[Argument] = field(default_factory=list)  # of a Step
    each: str | Node | None = None  # the input or task whose items it works through
    follows: bool = False  # it has nothing to work from but earlier outputs

    @property
    def agent_task(self) -> TaskDefinition:
        """The task, where it is known not to be a Step."""
        assert isinstance(self.task, TaskDefinition)
        return self.task

    @property
    def inputs(self) -> list[str]:
        """The inputs that it sees first-hand."""
        return self.named + self.reads + ([self.each] if isinstance(self.each, str) else [])


class Argument(NamedTuple):
    """A parameter of a user's function, and the input or task that fills it."""

    parameter: inspect.Parameter
    source: str | Node


class Plan:
    def __init__(self, tasks: Sequence[BaseTask], inputs: Collection[str], *, in_order: bool) -> None:
        if not tasks:
            raise SetupError("The crew has no tasks. Give it some with Crew(tasks=[...]).")
        self.inputs = inputs
        self.nodes = [Node(name, task) for name, task in zip(task_names(tasks), tasks, strict=True)]
        self.by_name = {node.name: node for node in self.nodes}
        self.fallbacks = [node for node in self.nodes if node.task.fallback]
        self._by_task = {id(node.task): node for node in reversed(self.nodes)}
        self._by_parameter = {slug(name): node for name, node in self.by_name.items()} | self.by_name
        for node in self.nodes:
            try:
                self._connect(node)
            except SetupError as error:
                raise node.task._with_location(error) from None
        self.ordered = self._order(in_order)
        self.position = {node: n for n, node in enumerate(self.ordered)}
        # A manager need not choose these: they always run, and are there to inform it.
        self.opening = list(itertools.takewhile(lambda n: n.task.internal and n.task.required, self.ordered))
        self.closing = set(_closing_tasks(self.ordered)) if self.fallbacks else set()

    def _connect(self, node: Node) -> None:
        task, who = node.task, f"task {node.name!r}"
        if task.context is not None:
            node.context = list(dict.fromkeys(self._find_node(other, who) for other in task.context))
        self.require(task.reads or (), who)
        self.require(placeholders(str(task.output_file or "")), who, placeholder=True)
        node.reads = list(dict.fromkeys(task.reads or ()))
        if isinstance(task, TaskDefinition):
            self._connect_task(node, task, who)
        elif isinstance(task, StepDefinition):
            node.arguments = self._match_arguments(
                task.function, f"step {node.name!r}", [*node.reads, *(node.context or ())]
            )
            node.reads = [source for _, source in node.arguments if isinstance(source, str)]
            node.context = _only_nodes([*(node.context or ()), *(source for _, source in node.arguments)])
        if task.when:
            node.when, node.condition = task.when, self._match_arguments(task.when, f"the `when` of {who}")
        if isinstance(task, TaskDefinition) and task._condition:
            self._connect_condition(node, task._condition, who)
        node.needs = _only_nodes([*(node.context or ()), *(source for _, source in node.condition)])

    def _connect_condition(self, node: Node, condition: Callable[..., Any], who: str) -> None:
        """A ConditionalTask's condition becomes a `when` that is given the last output before it."""
        earlier = self.nodes[: self.nodes.index(node)]
        if not earlier or node.when:
            raise SetupError(f"{who} has a condition, so it needs a task before it, and no `when`.")
        outputs = inspect.Parameter("outputs", inspect.Parameter.VAR_POSITIONAL, annotation="TaskOutput")
        node.condition = [Argument(outputs, source) for source in earlier]
        node.when = lambda *outputs: any(outputs) and condition(next(filter(None, reversed(outputs))))

    def _connect_task(self, node: Node, task: TaskDefinition, who: str) -> None:
        own = placeholders(task.description, task.expected_output)
        named = list(dict.fromkeys(own + (task.agent._placeholders if task.agent else [])))
        self.require(named, who, placeholder=True)
        if task.for_each is not None:
            if isinstance(task.for_each, str) and (
                task.for_each in self.inputs or task.for_each not in self.by_name
            ):
                self.require([task.for_each], who)
                node.each = task.for_each
            else:
                node.each = self._find_node(task.for_each, who)
            node.context = _only_nodes([*(node.context or ()), node.each])
        node.named = [name for name in named if name != node.each]
        node.reads = [name for name in node.reads if name not in named and name != node.each]
        node.follows = not own and not task.reads and node.context is None

    def require(self, names: Iterable[str], who: str, *, placeholder: bool = False) -> None:
        for name in names:
            if name not in self.inputs:
                wants = f"has the placeholder {{{name}}}" if placeholder else f"reads {name!r}"
                has = f"the inputs are {format_list(self.inputs)}" if self.inputs else "there are no inputs"
                fix = (
                    suggest(name, self.inputs)
                    or f" Pass inputs={{{name!r}: ...}}, or {name}=... on the command line."
                )
                escape = f" To keep the braces as text, write {{{{{name}}}}}." if placeholder else ""
                raise SetupError(f"{who} {wants}, but {has}.{fix}{escape}")

    def _find_node(self, task: BaseTask | str, who: str) -> Node:
        if node := self.by_name.get(task) if isinstance(task, str) else self._by_task.get(id(task)):
            return node
        hint = suggest(task, self.by_name) if isinstance(task, str) else ""
        raise SetupError(
            f"{who} depends on {task!r}, which is not in the crew.{hint or ' Add it to tasks=.'}"
        )

    def _match_arguments(
        self, function: Callable[..., Any], who: str, declared: Sequence[str | Node] = ()
    ) -> list[Argument]:
        """Parameters are filled by name. Those that name nothing take what is left of `declared`, in order."""
        tasks = self._by_parameter
        parameters = inspect.signature(function).parameters
        spare = [s for s in declared if s not in [tasks.get(name, name) for name in parameters]]
        arguments = []
        for name, parameter in parameters.items():
            if name in self.inputs and name in tasks:
                raise SetupError(f"{who} takes {name!r}, which is both an input and a task. Rename the task.")
            if name in self.inputs or name in tasks:
                arguments.append(Argument(parameter, name if name in self.inputs else tasks[name]))
            elif parameter.kind is parameter.VAR_POSITIONAL:
                arguments, spare = arguments + [Argument(parameter, source) for source in spare], []
            elif parameter.kind is parameter.VAR_KEYWORD:
                arguments += [Argument(_keyword(source), source) for source in spare]
            elif parameter.default is parameter.empty:
                if not spare:
                    raise SetupError(
                        f"{who} takes {name!r}, but the inputs are {format_list(self.inputs)} and the tasks are "
                        f"{format_list(self.by_name)}.{suggest(name, [*self.inputs, *tasks])}"
                    )
                arguments.append(Argument(parameter, spare.pop(0)))
        return arguments

    def _order(self, in_order: bool) -> list[Node]:
        """As declared, except that a task comes after what it needs."""
        position = {node: n for n, node in enumerate(self.nodes)}
        ahead = [
            (node, need) for node in self.nodes for need in node.needs if position[need] >= position[node]
        ]
        if not ahead:
            return self.nodes
        try:
            graphlib.TopologicalSorter({node: node.needs for node in self.nodes}).prepare()
        except graphlib.CycleError as error:
            cycle = " needs ".join(repr(node.name) for node in reversed(error.args[1]))
            raise SetupError(f"The tasks form a cycle: {cycle}. Take one out of another's context.") from None
        if in_order:
            node, need = ahead[0]
            raise SetupError(f"task {node.name!r} needs {need.name!r}, which runs after it. Reorder tasks=.")
        return with_needs(self.nodes)


def _closing_tasks(nodes: Sequence[Node]) -> Iterator[Node]:
    """The tasks that work only on the reply of another, as an editor does. They are never the task that fits."""
    has_reply, has_read_inputs = False, False
    for node in nodes:
        if node.task.internal or node.task.fallback:
            continue
        # Where no task has inputs, a `when` marks one more specialist.
        follows_reply = node.follows and has_reply and (has_read_inputs or not node.when)
        if not node.inputs and (follows_reply or any(not need.task.internal for need in node.needs)):
            yield node
        has_reply, has_read_inputs = True, has_read_inputs or bool(node.inputs)


def _only_nodes(sources: Iterable[str | Node]) -> list[Node]:
    return list(dict.fromkeys(source for source in sources if isinstance(source, Node)))


def _keyword(source: str | Node) -> inspect.Parameter:
    return inspect.Parameter(
        slug(source if isinstance(source, str) else source.name), inspect.Parameter.KEYWORD_ONLY
    )


def with_needs(chosen: Iterable[Node], settled: Collection[str] = ()) -> list[Node]:
    """The chosen tasks, each after those of its needs that are not `settled` yet."""
    ordered: dict[Node, None] = {}
    pending = list(chosen)[::-1]
    while pending:
        if missing := [n for n in pending[-1].needs if n not in ordered and n.name not in settled]:
            pending += missing[::-1]
        else:
            ordered[pending.pop()] = None
    return list(ordered)


def task_names(tasks: Sequence[BaseTask], *, with_keys: bool = False) -> list[str]:
    """A task without a name is called after its agent, or after its first words if the agent has several."""
    taken = Counter(task.name for task in tasks if task.name)
    if len(set(tasks)) < len(tasks):
        raise SetupError(f"{Counter(tasks).most_common(1)[0][0]!r} is in the crew twice. Make a second Task.")
    if twice := [name for name, times in taken.items() if times > 1]:
        raise SetupError(f"Two tasks are called {twice[0]!r}. Give each its own name=.")
    load = Counter(task.agent for task in tasks if isinstance(task, TaskDefinition))
    names = []
    for task in tasks:
        name = task.name
        if not name:
            stem = name = _default_name(task, load, with_keys)
            while name in taken:
                taken[stem] += 1
                name = f"{stem}_{taken[stem]}"
            taken[name] += 1
        names.append(name)
    return names


def _default_name(task: BaseTask, load: Counter[Any], with_keys: bool) -> str:
    if isinstance(task, TaskDefinition):
        text = task.agent.role if task.agent and load[task.agent] == 1 else task.description
        # A name reaches paths, logs and traces, where a key would not be known again in this spelling.
        return _first_words(text[:400] if with_keys else scrub(text[:1000]), with_keys)
    name: str = getattr(task.function, "__name__", "") if isinstance(task, StepDefinition) else ""
    return name if name.isidentifier() else "step"


@lru_cache(maxsize=1024)
def _first_words(text: str, with_keys: bool) -> str:
    text = re.sub(r"\{[\w-]+\}", " ", text[:400])
    if not with_keys and re.search(r"[:=[]|\S{20}", text):  # most texts have no room for a password
        text = hide_passwords(text).replace(HIDDEN, " ")
    words = slug(text).split("_")
    return "_".join([word for word in words if word not in _FILLER][:3])[:48] or "task"


def slug(text: str) -> str:
    return re.sub(r"[\W_]+", "_", text.lower()).strip("_")


def wanted_inputs(crew: CrewDefinition) -> list[str]:
    """The inputs that a crew asks for."""
    tasks = {form for name in task_names(crew.tasks) for form in (name, slug(name))}
    wanted = [name for agent in crew._all_agents for name in agent._placeholders]
    if isinstance(crew.router, Router):
        wanted.append(crew.router.on)
    for task in crew.tasks:
        wanted += [*(task.reads or ()), *placeholders(str(task.output_file or ""))]
        functions = [task.when] if task.when else []
        if isinstance(task, TaskDefinition):
            wanted += placeholders(task.description, task.expected_output)
            if isinstance(task.for_each, str) and task.for_each not in tasks:
                wanted.append(task.for_each)
        elif isinstance(task, StepDefinition) and not (task.reads or task.context):
            functions.append(task.function)
        wanted += [
            name for function in functions for name in _required_parameters(function) if name not in tasks
        ]
    return list(dict.fromkeys(wanted))


def _required_parameters(function: Callable[..., Any]) -> list[str]:
    parameters = inspect.signature(function).parameters.values()
    return [
        p.name for p in parameters if p.default is p.empty and p.kind not in (p.VAR_KEYWORD, p.VAR_POSITIONAL)
    ]


def fingerprint(crew: CrewDefinition) -> str:
    """A crew's definition in words, by which a resumed run tells whether it is still the same crew.

    Runs and queue names are stored with a digest of this text, so its layout must never change, whatever the
    prompts say. Budgets and the bodies of functions are left out: changing those is a reason to resume.
    """
    lines = [f"process: {crew.process}"]
    for name, task in zip(task_names(crew.tasks), crew.tasks, strict=True):
        lines.append(f"task {name}")
        if isinstance(task, TaskDefinition):
            lines += [
                task.description,
                task.expected_output,
                f"by {task.agent.role if task.agent else 'the manager'}",
            ]
    for agent in crew._all_agents:
        lines.append(f"You are {agent.role.strip()}. {agent.backstory.strip()}")
        lines.append(f"Your goal: {agent.goal.strip()}")
        lines.append(f"tools: {', '.join(tool.name for tool in agent.tools)}")
    return "\n".join(lines)
