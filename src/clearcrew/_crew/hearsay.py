"""Inputs that reach a task only second-hand, through the output of another."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence

from clearcrew._crew.job import Job
from clearcrew._crew.outputs import TaskOutput
from clearcrew._crew.plan import Node
from clearcrew._crew.task import Step, Task
from clearcrew._matching import normalize_text
from clearcrew._runtime.scope import Scope
from clearcrew._text import format_list

LONG = 500  # characters

Hearsay = dict[str, list[Node]]
"""For each input that a task does not see itself, the tasks whose outputs may carry it."""


def hearsay(order: Sequence[Node], sees: Mapping[Node, Sequence[Node]]) -> dict[Node, Hearsay]:
    heard: dict[Node, Hearsay] = {}
    for node in order:
        heard[node] = {}
        for source in sees.get(node, ()):
            for name in [*source.inputs, *heard.get(source, ())]:
                if name not in node.inputs:
                    heard[node].setdefault(name, []).append(source)
    return heard


def is_exposed(node: Node) -> bool:
    """`reads`, even an empty one, says that the author has thought about it. So do a Step's parameters."""
    return isinstance(node.work, Task) and node.work.reads is None


def warnings_for(job: Job, sees: Mapping[Node, Sequence[Node]], *, any_length: bool = False) -> Iterator[str]:
    in_code: set[tuple[Node, str]] = set()  # code that holds an input does not paraphrase it
    for node, heard in hearsay(job.plan.ordered, sees).items():
        if isinstance(node.work, Step):
            handed = [name for name, sources in heard.items() if any((s, name) in in_code for s in sources)]
            in_code.update((node, name) for name in node.inputs + handed)
        for name, sources in heard.items() if is_exposed(node) else ():
            retellers = [source.name for source in sources if (source, name) not in in_code]
            if retellers and (any_length or len(job.inputs[name]) >= LONG):
                size = "" if any_length else f" ({len(job.inputs[name]):,} characters)"
                yield (
                    f"task {node.name!r} gets {name!r}{size} only through the output of {format_list(retellers)}, "
                    f"so it cannot know what was left out. Add reads=[{name!r}], or reads=[] if that is meant."
                )


def watch(job: Job, node: Node, context: Sequence[TaskOutput], scope: Scope) -> None:
    """A watched term that is in an input, and did not make it into this task's prompt, is a fact."""
    if not job.crew.watch or not is_exposed(node):
        return
    assert isinstance(node.work, Task)
    sees = {job.plan.by_name[name]: [job.plan.by_name[n] for n in shown] for name, shown in job.shown.items()}
    heard = hearsay(list(sees), sees)[node]
    given = [*(job.inputs[name] for name in node.inputs), *(output.raw for output in context)]
    prompt = normalize_text("\n".join([node.work.description, node.work.expected_output, *given]))
    for name, sources in heard.items():
        original = normalize_text(job.inputs[name])
        if lost := [
            term
            for term in job.crew.watch
            if normalize_text(term) in original and normalize_text(term) not in prompt
        ]:
            through = format_list(source.name for source in sources)
            message = f"{format_list(lost)} is in the input {name!r}, but not in what this task got through {through}"
            scope.note("lost-input", message, f"Add reads=[{name!r}] to the task.", degrades=True)
