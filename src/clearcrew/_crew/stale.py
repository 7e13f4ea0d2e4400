"""Outputs that were built on one which was later sent back or edited. None of them is delivered."""

from __future__ import annotations

from collections.abc import Collection, Iterator

from clearcrew._crew.definitions import StepDefinition
from clearcrew._crew.plan import Node
from clearcrew._crew.state import CrewState
from clearcrew._findings import Fault
from clearcrew._runtime.accept import fail_unless_accepted, has_finished
from clearcrew._runtime.scope import Scope
from clearcrew._runtime.step import is_format_1

_AFTER_SENDING_BACK = (
    "was later sent back and replaced",
    "Mark its tools read_only=True or idempotent=True, so that it may run again.",
)
_AFTER_EDIT = "a callback's edit has since changed", "Edit in a guardrail, which runs before any other task."


def stale_tasks(state: CrewState, answering: Collection[Node]) -> Iterator[Node]:
    """In order, each stale task that matters. Running one again may make a later one stale."""
    needed = _needed_tasks(state, answering)
    return (node for node in state.plan.ordered if node in needed and _replaced_source(state, node))


def may_run_again(state: CrewState, node: Node) -> bool:
    """Nobody asked for a second run, so it must not risk a second side effect."""
    if node.name not in state.held:
        return False
    if isinstance(node.task, StepDefinition):
        return node.task.read_only or node.task.idempotent
    team, task = state.team, node.agent_task
    agent = team.agent_for(task)
    tools = team.tools(agent, task)
    return not team.coworkers(agent, task) and all(tool.read_only or tool.idempotent for tool in tools)


def withhold_stale(
    state: CrewState, answering: Collection[Node], scope: Scope, *, by_edit: bool = False
) -> None:
    """Fail if a task that matters is still stale. Any other stale output is just not delivered."""
    needed, tainted = _needed_tasks(state, answering), set[str]()
    for node in state.plan.ordered:
        if _replaced_source(state, node) or tainted.intersection(_sources(state, node)):
            tainted.add(node.name)
    try:
        for node in stale_tasks(state, answering):
            change, fix = _AFTER_EDIT if by_edit else _AFTER_SENDING_BACK
            message = (
                f"{node.name!r} worked from an output of {_replaced_source(state, node)!r} that {change}"
            )
            stands = is_format_1(scope) or has_finished(scope)
            fault = Fault("stale-context", message, fix, partial=state.outputs[node.name].raw)
            fail_unless_accepted(state.scopes[node.name], fault, stands=stands)
    except Fault:
        for name in tainted:
            state.discard(name, scope)
        raise
    state.held -= tainted - {node.name for node in needed}


def _needed_tasks(state: CrewState, answering: Collection[Node]) -> set[Node]:
    """Those of the answer, those that must run or have a delivery of their own, and all that they worked from."""
    needed = set(answering)
    for node in reversed(state.plan.ordered):
        has_delivery = node.name in state.held and (node.task.callback or node.task.output_file)
        if node in needed or ((node.task.required or has_delivery) and node.name not in state.skipped):
            needed |= {node, *node.needs, *(state.plan.by_name[name] for name in _sources(state, node))}
    return needed


def _sources(state: CrewState, node: Node) -> list[str]:
    """The tasks that one worked from. Those that it only happened to see do not count."""
    ordered, shown = state.plan.ordered, state.shown.get(node.name, {})
    sources = ordered[: ordered.index(node)] if node.follows else node.needs
    return [source.name for source in sources if source.name in shown]


def _replaced_source(state: CrewState, node: Node) -> str | None:
    shown = state.shown.get(node.name, {})
    return next((name for name in _sources(state, node) if state.outputs[name].raw != shown[name].raw), None)
