"""Inputs that reach a task only through what a model wrote of them: long ones, and those with watched terms."""

from __future__ import annotations

import inspect
import re
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from clearcrew._crew.dataflow import indirect_inputs, visible_outputs
from clearcrew._crew.definitions import CrewDefinition, CrewTool, StepDefinition, TaskDefinition
from clearcrew._crew.inputs import Inputs
from clearcrew._crew.outputs import TaskOutput
from clearcrew._crew.plan import Node, wanted_inputs
from clearcrew._crew.state import CrewState
from clearcrew._findings import Fault
from clearcrew._runtime.accept import accepted_around, fail_unless_accepted, is_settled
from clearcrew._runtime.journals import journal_for
from clearcrew._runtime.links import outer_scope
from clearcrew._runtime.scope import Scope
from clearcrew._runtime.step import is_format_1
from clearcrew._text import conceal, format_list
from clearcrew.errors import SetupError
from clearcrew.journal import JournalReader

LONG_INPUT = 500  # characters
_MOST_QUOTED = 2  # so that the message stays a line or two
_NEVER_LONG = re.compile(
    r"(<class ')?(datetime\.|decimal\.|uuid\.)?(bool|int|float|Decimal|date|datetime|UUID)('>)?"
)


class SecondHand(NamedTuple):
    """An input that a task gets only through what models wrote of it."""

    task: str
    input: str
    size: int | None  # None if the input has no value yet
    summarisers: Sequence[str]

    @property
    def problem(self) -> str:
        size = ", which may be long," if self.size is None else f" ({self.size:,} characters)"
        return (
            f"task {self.task!r} gets {self.input!r}{size} only through the output of "
            f"{format_list(self.summarisers)}, so it cannot know what was left out"
        )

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
    sees = sees or visible_outputs(state)  # in the order in which the tasks run
    held_by_code: set[tuple[Node, str]] = set()  # code that holds an input does not paraphrase it
    for node, indirect in indirect_inputs(list(sees), sees).items():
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
                size = None if state.names_only else len(state.inputs[name])
                yield SecondHand(node.name, name, size, summarisers)


def _is_long(state: CrewState, name: str) -> bool:
    if not state.names_only:
        return len(state.inputs[name]) >= LONG_INPUT
    parameters = (
        p for node in state.plan.nodes for p, source in node.arguments + node.condition if source == name
    )
    return not any(map(_is_scalar, parameters))


def _is_scalar(parameter: inspect.Parameter) -> bool:
    return bool(_NEVER_LONG.fullmatch(str(parameter.annotation)))


def is_allowed(crew: CrewDefinition, scope: Scope | None = None) -> bool:
    """Whether the crew, or what is around it, lets an input travel second-hand."""
    return not crew.strict and "lost-input" in [
        *crew.accept,
        *(scope.accepted if scope else accepted_around()),
    ]


def refuse_second_hand(state: CrewState, run_id: str | None, scope: Scope | None = None) -> None:
    """Raise if a task would get a long input only as a summary. A run that is on record goes on all the same."""
    found = next(second_hand_inputs(state), None)
    around = scope or outer_scope()
    if not found or is_allowed(state.crew, scope):
        return
    if is_settled(around):
        return
    record = (
        JournalReader(journal_for(state.crew.journal, run_id)).get(run_id) if run_id and not scope else None
    )
    if not (record and record.has_begun):
        raise _refusal(state, found)


def _refusal(state: CrewState, found: SecondHand) -> SetupError:
    return state.plan.by_name[found.task].task._with_location(SetupError(str(found)))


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
            raise _refusal(state, found)
        for agent, task in state.team.assignments:
            tools = state.team.tools(agent, task)
            crews += [tool.crew for tool in tools if isinstance(tool, CrewTool) and tool.crew not in crews]


def check_lost_inputs(state: CrewState, node: Node, context: Sequence[TaskOutput], scope: Scope) -> None:
    """Before a task's first call: report what it should know of the inputs, and may not."""
    if _has_declared_reads(node):
        return
    lost = list(_lost_terms(state, node, context, scope)) if state.crew.watch else []
    for _, fault in lost:
        fail_unless_accepted(scope, fault, stands=scope.is_recorded or is_format_1(scope))
    indirect = state.reached[node.name].difference(node.inputs)
    if is_format_1(scope) or not any(_is_long(state, name) for name in indirect):
        return
    by_name = state.plan.by_name
    sees = {by_name[name]: [by_name[seen] for seen in shown] for name, shown in state.shown.items()}
    # The kickoff let these through. Any other comes from the order that a manager chose.
    foreseen = [found.input for found in second_hand_inputs(state) if found.task == node.name]
    for found in second_hand_inputs(state, sees):
        if found.task == node.name and found.input not in dict(lost):
            fault = Fault("lost-input", found.problem, found.fix)
            fail_unless_accepted(scope, fault, stands=scope.is_recorded or found.input in foreseen)


def _lost_terms(
    state: CrewState, node: Node, context: Sequence[TaskOutput], scope: Scope
) -> Iterator[tuple[str, Fault]]:
    """Each input or Step with a watched term that is in none of this task's inputs and context."""
    given = [*(state.inputs[name] for name in node.inputs), *(output.raw for output in context)]
    if is_format_1(scope):  # such a run took the task's own words for the term
        given += [node.agent_task.description, node.agent_task.expected_output]
    for name, kind, text, via, fix in _indirect_sources(state, node, scope):
        lost = [
            term
            for term in _watched_in(state, text, scope)
            if not any(term in _watched_in(state, each, scope) for each in given)
        ]
        if lost:
            quotes = "" if is_format_1(scope) else _quotes(lost, text)
            message = (
                f"{format_list(lost)} is in the {kind} {name!r}{quotes}, but not in what this task got "
                f"through {format_list(via)}"
            )
            yield name, Fault("lost-input", message, fix)


def _quotes(terms: Sequence[str], text: str) -> str:
    from clearcrew._matching import Term

    concealed = conceal(text)  # before it is cut, as half a secret would pass the redact hook
    quotes = dict.fromkeys(filter(None, (Term(term).quote(concealed) for term in terms[:_MOST_QUOTED])))
    return " ({})".format(", ".join(f'"{quote}"' for quote in quotes)) if quotes else ""


class _Source(NamedTuple):
    name: str
    kind: str
    text: str
    via: list[str]
    fix: str


def _indirect_sources(state: CrewState, node: Node, scope: Scope) -> Iterator[_Source]:
    """The inputs and the Steps' values that reach a task only through other tasks. A Step may load a text."""
    shown = state.shown[node.name]
    for name in state.inputs:
        if name not in node.inputs and (via := [seen for seen in shown if name in state.reached[seen]]):
            yield _Source(name, "input", state.inputs[name], via, f"Add reads=[{name!r}] to the task.")
    if is_format_1(scope):  # such a run watched only its inputs
        return
    for name in [n.name for n in state.plan.nodes if isinstance(n.task, StepDefinition)]:
        if name in shown or name not in state.outputs:
            continue
        if via := [seen for seen in shown if name in _tasks_behind(state, seen)]:
            fix = f"Add {name!r} to the task's context, or reads=[] if that is meant."
            yield _Source(name, "value of", state.outputs[name].raw, via, fix)


def _tasks_behind(state: CrewState, name: str) -> list[str]:
    names = [name]
    for each in names:  # it grows
        names += [seen for seen in state.shown[each] if seen not in names]
    return names


def _watched_in(state: CrewState, text: str, scope: Scope) -> list[str]:
    from clearcrew._matching import Term, find_terms  # its patterns are slow to compile

    if text not in state.watched:
        # A run of format 1 ends as it would have then, when a term also matched inside a longer word.
        terms = [Term(term, anywhere=is_format_1(scope)) for term in state.crew.watch]
        state.watched[text] = [term.text for term in find_terms(terms, text)]
    return state.watched[text]


def _has_declared_reads(node: Node) -> bool:
    """`reads`, even an empty one, says that the author has thought about it. So do a Step's parameters."""
    return not isinstance(node.task, TaskDefinition) or node.task.reads is not None


def lost_terms(watched: Sequence[str], source: str, text: str) -> list[str]:
    """The watched terms that `source` has, and `text` lacks."""
    if not watched:
        return []
    from clearcrew._matching import Term, find_terms  # its patterns are slow to compile

    held = find_terms(map(Term, watched), source)
    kept = find_terms(held, text)
    return [term.text for term in held if term not in kept]
