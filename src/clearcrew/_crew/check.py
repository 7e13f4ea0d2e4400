"""Who will see what, and what it should cost, before any call."""

from __future__ import annotations

import dataclasses
import inspect
import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from clearcrew._agent.prompt import placeholders
from clearcrew._crew.brief import batch_schema, instructions, item_block, material
from clearcrew._crew.coworkers import toolbox
from clearcrew._crew.hearsay import Hearsay, hearsay, warnings_for
from clearcrew._crew.hierarchy import round_of
from clearcrew._crew.inputs import Inputs
from clearcrew._crew.job import Job
from clearcrew._crew.manager import Manager
from clearcrew._crew.plan import Node, names_of, slug
from clearcrew._crew.preflight import check_definitions
from clearcrew._crew.sequence import sequence
from clearcrew._crew.task import Step, Task
from clearcrew._json import schema_of
from clearcrew._runtime.calls import estimate_tokens
from clearcrew._text import escape_controls, format_columns, format_count
from clearcrew._types import Message, Request

if TYPE_CHECKING:
    from clearcrew._crew.crew import Crew


@dataclass(frozen=True)
class Sight:
    """What one task will see. `calls` is None where it depends on a list that an earlier task makes."""

    task: str
    agent: str | None
    first_hand: list[str]
    second_hand: dict[str, list[str]]  # each input, and the tasks that it comes through
    outputs: list[str]
    calls: int | None
    input_tokens: int  # of what is known now, so without earlier outputs and tool results


@dataclass(frozen=True)
class Check:
    tasks: list[Sight]
    inputs: list[str]
    errors: list[str]
    warnings: list[str]
    notes: list[str]

    @property
    def ok(self) -> bool:
        return not self.errors

    @property
    def calls(self) -> int:
        return sum(sight.calls or 0 for sight in self.tasks)

    @property
    def input_tokens(self) -> int:
        return sum(sight.input_tokens for sight in self.tasks)

    @property
    def mermaid(self) -> str:
        """Solid arrows carry text verbatim. Dotted ones mark an input that arrives only second-hand."""
        inputs = {name: f"i{n}" for n, name in enumerate(self.inputs)}
        tasks = {sight.task: f"t{n}" for n, sight in enumerate(self.tasks)}
        lines = [f'{key}[/"{_label(name)}"/]' for name, key in inputs.items()]
        lines += [f'{key}["{_label(name)}"]' for name, key in tasks.items()]
        for sight in self.tasks:
            sources = [inputs[name] for name in sight.first_hand] + [tasks[name] for name in sight.outputs]
            lines += [f"{source} --> {tasks[sight.task]}" for source in sources]
            lines += [f"{inputs[name]} -. second-hand .-> {tasks[sight.task]}" for name in sight.second_hand]
        return "\n    ".join(["flowchart LR", *lines])

    def to_dict(self) -> dict[str, Any]:
        return dataclasses.asdict(self) | {
            n: getattr(self, n) for n in ("ok", "calls", "input_tokens", "mermaid")
        }

    def __str__(self) -> str:
        rows = [
            ("task", "first-hand", "second-hand", "outputs of", "calls", "tokens in"),
            *map(_row, self.tasks),
        ]
        lines = format_columns(rows)
        more = " and more for each list that a task makes" * any(sight.calls is None for sight in self.tasks)
        total = f"{format_count(self.calls, 'call')}{more}, reading about {self.input_tokens:,} tokens"
        lines += ["", f"If every task runs: {total}. Tools, retries and earlier outputs add to that."]
        for kind, messages in [("error", self.errors), ("warning", self.warnings), ("note", self.notes)]:
            lines += [f"{kind}: {message}" for message in messages]
        return escape_controls("\n".join(lines))


def _row(sight: Sight) -> tuple[str, ...]:
    heard = [f"{name} (via {', '.join(sources)})" for name, sources in sight.second_hand.items()]
    lists = (", ".join(names) or "-" for names in (sight.first_hand, heard, sight.outputs))
    return sight.task, *lists, "?" if sight.calls is None else str(sight.calls), f"{sight.input_tokens:,}"


def _label(name: str) -> str:
    return "".join(c if c.isalnum() or c in " _-" else f"#{ord(c)};" for c in name)


def check(crew: Crew, given: Mapping[str, Any] | None) -> Check:
    job = Job(crew, Inputs(dict.fromkeys(crew._wanted(), "") if given is None else given), dry=given is None)
    check_definitions(job)
    sees = sight_lines(job)
    heard = hearsay(job.plan.ordered, sees)
    sights = [_sight(job, node, sees[node], heard[node]) for node in job.plan.nodes]
    warnings = [*warnings_for(job, sees, any_length=given is None), *_unused(job, sees)]
    errors = ignored_keywords(crew)
    if crew.strict and given is not None:
        errors, warnings = errors + warnings, []
    return Check(_managing(job) + sights, list(job.inputs), errors, warnings, list(_notes(job, given)))


def sight_lines(job: Job) -> dict[Node, Sequence[Node]]:
    """The outputs that each task is sure to see if all are run. A manager's later rounds may show it more."""
    slots = round_of(job, job.plan.ordered) if job.is_managed else sequence(job.plan)
    return {slot.node: slot.sees for slot in slots}


def ignored_keywords(crew: Crew) -> list[str]:
    return [message for part in [crew, *crew._everyone(), *crew.tasks] for message in part.ignored_keywords]


def wanted(crew: Crew) -> Iterator[str]:
    """The inputs that a crew asks for."""
    tasks = {form for name in names_of(crew.tasks) for form in (name, slug(name))}
    yield from placeholders(*(agent._persona for agent in crew._everyone()))
    yield from filter(None, [getattr(crew.router, "on", None)])
    for work in crew.tasks:
        yield from [*(work.reads or ()), *placeholders(str(work.output_file or ""))]
        functions = [work.when]
        if isinstance(work, Task):
            yield from placeholders(work.description, work.expected_output)
            yield from (
                [work.for_each] if isinstance(work.for_each, str) and work.for_each not in tasks else ()
            )
        elif isinstance(work, Step) and not (work.reads or work.context):
            functions.append(work.function)
        for function in filter(None, functions):
            for name, p in inspect.signature(function).parameters.items():
                if (
                    name not in tasks
                    and p.default is p.empty
                    and p.kind not in (p.VAR_KEYWORD, p.VAR_POSITIONAL)
                ):
                    yield name


def _sight(job: Job, node: Node, sees: Sequence[Node], heard: Hearsay) -> Sight:
    task = node.work
    calls, tokens = _cost(job, node, task) if isinstance(task, Task) else (0, 0)
    agent = job.staff.role(job.staff.agent_for(task)) if isinstance(task, Task) else None
    second_hand = {name: [source.name for source in sources] for name, sources in heard.items()}
    return Sight(node.name, agent, node.inputs, second_hand, [seen.name for seen in sees], calls, tokens)


def _cost(job: Job, node: Node, task: Task) -> tuple[int | None, int]:
    schema = batch_schema(task) if node.each else schema_of(task._type) if task._type else None
    prompt = Message.of("user", [*instructions(job, node, task, schema), *material(job, node, ())])
    staff, agent = job.staff, job.staff.agent_for(task)
    tools = toolbox(staff, staff.tools(agent, task), staff.coworkers(agent, task)).specs
    each_call = estimate_tokens(Request([staff.persona(agent), prompt], tools))
    if node.each is None:
        return 1, each_call
    source: str | Node | None = node.each
    while isinstance(source, Node):  # a task over a list gives a list as long
        source = source.each
    if source is None or job.dry:
        return None, each_call
    items = job.inputs.plain[source]
    calls = math.ceil(len(items) / task.batch_size)
    known = [part for n, item in enumerate(items) for part in item_block(n, item, source)] * (
        source == node.each
    )
    return calls, calls * each_call + estimate_tokens(Request([Message.of("user", known)]))


def _managing(job: Job) -> list[Sight]:
    if not job.is_managed or len(job.plan.nodes) == 1:
        return []
    manager = Manager(job)
    tokens = estimate_tokens(Request([manager.system(job.plan.nodes), Message.of("user", manager.request())]))
    return [
        Sight("(manager)", manager.role, list(job.inputs), {}, [], 1 + (job.crew.merge == "model"), tokens)
    ]


def _unused(job: Job, sees: Mapping[Node, Sequence[Node]]) -> Iterator[str]:
    nodes = job.plan.nodes
    read = {name for node in nodes for name in node.inputs + placeholders(str(node.work.output_file or ""))}
    read.update(placeholders(*(agent._persona for agent in job.staff.working)))
    holders: list[Any] = [job.crew, *job.staff.working]
    read.update(getattr(holder.memory, "_input", "") for holder in holders)
    read.update(source for node in nodes for _, source in node.condition if isinstance(source, str))
    for name in job.inputs:
        if name not in read and not job.dry:
            yield f"no task sees the input {name!r}. Put {{{name}}} in a description, or add reads=[{name!r}]."
    used = {seen for node in nodes for seen in [*sees[node], *node.needs]}
    for node in [] if job.is_managed else nodes[:-1]:
        if (
            node not in used
            and isinstance(node.work, Task)
            and not (node.work.output_file or node.work.callback)
        ):
            yield f"nothing uses the output of {node.name!r}. Add it to a later task's context, or remove it."


def _notes(job: Job, given: Mapping[str, Any] | None) -> Iterator[str]:
    if given is None and job.inputs:
        yield "no inputs were given, so their sizes are not counted, and any of them might be long."
    for node in job.plan.nodes:
        may_be_skipped = node.when or (job.is_managed and not node.work.required and len(job.plan.nodes) > 1)
        if may_be_skipped and (
            effect := "output_file" if node.work.output_file else node.work.callback and "callback"
        ):
            fix = "" if node.when else " Set required=True if it must run."
            yield f"{node.name!r} has {'an' if effect[0] == 'o' else 'a'} {effect}, but may be skipped.{fix}"
