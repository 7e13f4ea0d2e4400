"""Handing a task's output to the world: memory, callbacks and its file. Only an accepted answer is handed on."""

from __future__ import annotations

from dataclasses import replace

from clearcrew._crew.definitions import TaskDefinition
from clearcrew._crew.functions import run_callback
from clearcrew._crew.output_file import write_output_file
from clearcrew._crew.plan import Node
from clearcrew._crew.retrieval import remember
from clearcrew._crew.state import CrewState
from clearcrew._runtime.events import SpanContent
from clearcrew._runtime.scope import Scope

HELD = {"held": True}
"""The data of a task's span that ended before its output was delivered."""


async def deliver(state: CrewState, node: Node) -> None:
    task, output, scope = node.task, state.outputs[node.name], state.scopes[node.name]
    if isinstance(task, TaskDefinition):
        await remember(state.team, state.team.agent_for(task), output, scope)
    before = output.raw
    if task.callback:
        await run_callback(scope, "callback", task.callback, output)
    if state.crew.task_callback:
        await run_callback(scope, "task_callback", state.crew.task_callback, output)
    if output.raw.strip() != before.strip():
        state.edited.add(node.name)
        for shown in state.shown.values():  # those that have read it did not get the edit
            if shown.get(node.name) is output:
                shown[node.name] = replace(output, raw=before)
    await write_output_file(state, node, output, scope)


async def deliver_held(state: CrewState, node: Node) -> None:
    output, scope = state.outputs[node.name], state.scopes[node.name]
    state.held.remove(node.name)
    scope.lift_time_limit()  # it was for the task's own work
    await deliver(state, node)
    scope.run.emit(
        "deliver",
        scope.span,
        content=SpanContent(output=output.raw),
        definitions=scope.definitions,
        value=output,
        is_recorded=bool(scope.parent and (scope.parent.is_recorded or scope.parent.has_recorded("after:0"))),
    )


def must_hold(state: CrewState, task: Scope, key: str) -> bool:
    """Whether a task's output waits for the manager's last word. The record's way stands, so nothing repeats."""
    assert task.parent
    if recorded := task.parent.recorded_result(key):
        return bool(recorded.data == HELD)
    return state.may_send_back and not has_been_delivered(task)


def has_been_delivered(task: Scope) -> bool:
    """Whether the run had got past a task's answer before it was resumed."""
    return task.is_recorded or any(map(task.has_recorded, ("callback", "task_callback", "output_file")))
