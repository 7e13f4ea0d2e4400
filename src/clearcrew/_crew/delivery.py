"""Handing a task's output to the world: memory, callbacks and its file. Only an accepted answer is handed on."""

from __future__ import annotations

from clearcrew._crew.definitions import TaskDefinition
from clearcrew._crew.functions import run_callback
from clearcrew._crew.output_file import write_output_file
from clearcrew._crew.plan import Node
from clearcrew._crew.retrieval import remember
from clearcrew._crew.state import CrewState
from clearcrew._runtime.scope import Scope

HELD = {"held": True}
"""The data of a task's span that ended before its output was delivered."""


async def deliver(state: CrewState, node: Node) -> None:
    task, output, scope = node.task, state.outputs[node.name], state.scopes[node.name]
    if isinstance(task, TaskDefinition):
        await remember(state.team, state.team.agent_for(task), output, scope)
    if task.callback:
        await run_callback(scope, "callback", task.callback, output)
    if state.crew.task_callback:
        await run_callback(scope, "task_callback", state.crew.task_callback, output)
    await write_output_file(state, node, output, scope)


async def deliver_held(state: CrewState) -> None:
    """The manager can no longer send anything back, so deliver what has waited for that, in the plan's order."""
    state.may_send_back = False
    for node in state.plan.ordered:
        if node.name in state.held and node.name not in state.skipped:
            state.held.remove(node.name)
            state.scopes[node.name].lift_time_limit()  # it was for the task's own work
            await deliver(state, node)


def must_hold(state: CrewState, task: Scope, key: str) -> bool:
    """Whether a task's output waits for the manager's last word. The record's way stands, so nothing repeats."""
    assert task.parent
    if recorded := task.parent.recorded_result(key):
        return bool(recorded.data == HELD)
    return state.may_send_back and not has_been_delivered(task)


def has_been_delivered(task: Scope) -> bool:
    """Whether the run had got past a task's answer before it was resumed."""
    return task.is_recorded or any(map(task.has_recorded, ("callback", "task_callback", "output_file")))
