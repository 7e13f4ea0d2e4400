"""What a manager's choice of answers leaves out: outputs that nothing carries on, and the rest of a pipeline."""

from __future__ import annotations

import math
from collections.abc import Collection, Iterator, Sequence
from typing import NamedTuple

import clearcrew._prompts as prompts
from clearcrew._crew.definitions import StepDefinition, TaskDefinition
from clearcrew._crew.manager_rules import is_blind
from clearcrew._crew.plan import Node
from clearcrew._crew.state import CrewState
from clearcrew._findings import Fault
from clearcrew._runtime.accept import fail_unless_accepted, has_finished
from clearcrew._runtime.scope import Scope
from clearcrew._runtime.step import is_format_1

_IF_DROPPED = "If it only informs the manager or other tasks, mark it internal=True."
_IF_UNFINISHED = "If it is optional, give it a `when`. If it is not, tell the manager so in its description."
_LONGEST_VERDICT = 200  # characters


class NextStep(NamedTuple):
    """A task that has not run, and the task of the answer that it would have worked from."""

    node: Node
    source: Node


def builds_on(state: CrewState, later: Node, earlier: Node) -> bool:
    """Whether a task is meant to work from another's output. To see it only by default is not enough."""
    if earlier in later.needs:
        return True
    is_later = state.plan.position[earlier] < state.plan.position[later]
    return is_later and later.follows and not is_blind(state, earlier)


def dropped_tasks(state: CrewState, answering: Collection[Node], coming: Collection[Node] = ()) -> list[Node]:
    """The tasks whose outputs are not in the answer, and that no task built on. `coming` are about to run."""
    ran = [node for node in state.plan.ordered if node.name in state.outputs or node in coming]
    tested = {need for node in state.plan.nodes if node.name in state.conditions for need in node.needs}
    used = {node for node in tested if isinstance(node.task, StepDefinition) or _is_verdict(state, node)}
    for node in reversed(ran):
        if (node.task.internal or node.task.required) and node not in answering and node not in used:
            continue  # an audit or a log carries nothing on to the reply
        if node in coming:
            used.update(other for other in ran if builds_on(state, node, other))
            continue
        for seen in map(state.plan.by_name.__getitem__, state.shown[node.name]):
            if builds_on(state, node, seen) or isinstance(seen.task, StepDefinition):
                used.add(seen)
    return [
        node
        for node in ran
        if not (node in used or node in answering or node.task.internal or _has_effect(node, answering))
    ]


def _has_effect(node: Node, answering: Collection[Node]) -> bool:
    """A callback that the answer's tasks have too, such as a logger, is not what a task is run for."""
    own, *others = (getattr(n.task.callback, "__code__", n.task.callback) for n in [node, *answering])
    return bool(node.task.required or node.task.output_file or (own and own not in others))


def next_steps(
    state: CrewState, answering: Collection[Node], coming: Collection[Node] = ()
) -> Iterator[NextStep]:
    """Each task that goes on from one of the answer, and has not run."""
    for node in state.plan.nodes:
        task = node.task
        if node.name in state.settled or node in coming or task.required or task.internal or task.fallback:
            continue
        for source in answering:
            # Without a `context`, only a task that lacks the other's inputs plainly comes after it.
            is_next = source in node.needs or (source.inputs and not node.inputs)
            if is_next and builds_on(state, node, source) and not source.task.fallback:
                yield NextStep(node, source)
                break


def is_pipeline_step(node: Node, done: Collection[Node]) -> bool:
    """Whether a task can be there only to go on from tasks that are `done`."""
    has_own_reason = node.inputs or node.when or not isinstance(node.task, TaskDefinition)
    return bool(node.needs) and not has_own_reason and all(need in done for need in node.needs)


def is_triage(state: CrewState, node: Node, answering: Collection[Node]) -> bool:
    """Whether a task gave a verdict, in a round before any task of the answer was chosen."""
    rounds = [state.first_rounds.get(each.name, math.inf) for each in (node, *answering)]
    return all(rounds[0] < later for later in rounds[1:]) and _is_verdict(state, node)


def _is_verdict(state: CrewState, node: Node) -> bool:
    """Whether an output is a label, or one sentence that names another task."""
    from clearcrew._matching import find_sentences, is_label  # its patterns are slow to compile

    if node.name not in state.outputs:
        return False
    text = state.outputs[node.name].raw
    is_sentence = len(text) <= _LONGEST_VERDICT and len(list(find_sentences(text))) == 1
    return is_label(text) or (is_sentence and _names_a_task(state, node))


def _names_a_task(state: CrewState, node: Node) -> bool:
    from clearcrew._matching import split_words

    words = set(split_words(state.outputs[node.name].raw.replace("_", " ")))
    others = (other.name.replace("_", " ") for other in state.plan.nodes if other is not node)
    return any(words.intersection(split_words(name)[:1]) for name in others)


def describe_omissions(dropped: Sequence[Node], steps: Sequence[NextStep]) -> str:
    lines = [prompts.DROPPED.format(tasks=", ".join(node.name for node in dropped))] if dropped else []
    lines += [prompts.UNFINISHED.format(task=node.name, source=source.name) for node, source in steps]
    return "\n".join(lines)


def report_dropped(
    state: CrewState, answering: Sequence[Node], scope: Scope, *, read: Collection[str]
) -> None:
    """`read` are the outputs that the manager has read."""
    shown = {name for node in answering if not node.task.fallback for name in state.shown.get(node.name, ())}
    read = {*read, *(name for names in state.shown.values() for name in names)}
    for node in dropped_tasks(state, answering):
        name, task = node.name, state.scopes[node.name]
        if name not in read:
            message = f"{name!r} ran, but its output is not in the answer and nothing read it"
            if name in state.held and not is_format_1(scope):
                partial = "\n\n".join(output.raw for output in state.outputs_of(answering))
                fault = Fault("dropped-answer", message, _IF_DROPPED, partial=partial)
                fail_unless_accepted(task, fault, stands=has_finished(scope))
            else:  # the task that was to read it was skipped, or the record stands
                task.add_finding("dropped-answer", message, _IF_DROPPED, degrades=False)
        elif not is_format_1(scope):
            from clearcrew._matching import is_label  # its patterns are slow to compile

            was_triage = is_triage(state, node, answering)
            if was_triage and is_label(state.outputs[name].raw) and _names_a_task(state, node):
                continue
            is_lost = name not in shown and not was_triage
            message = f"the manager left the output of {name!r} out of the answer"
            if name in shown:
                message += ", though a later task saw it"
            task.add_finding("dropped-answer", message, _IF_DROPPED, degrades=is_lost)


def report_unfinished(state: CrewState, answering: Sequence[Node], scope: Scope, *, by_router: bool) -> None:
    if is_format_1(scope):
        return
    done = [node for node in state.plan.nodes if node.name in state.outputs]
    for node, source in next_steps(state, answering):
        message = f"the answer is the output of {source.name!r}, and {node.name!r}, which goes on from it, did not run"
        degrades = is_pipeline_step(node, done) and not by_router
        state.scopes[source.name].add_finding("dropped-answer", message, _IF_UNFINISHED, degrades=degrades)
