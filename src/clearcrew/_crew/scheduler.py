"""Running a schedule of tasks, each as soon as those that it waits for have ended."""

from __future__ import annotations

import asyncio
import itertools
from collections.abc import Callable, Sequence

from clearcrew._crew.batches import BatchedTask
from clearcrew._crew.coworkers import apply_time_limit
from clearcrew._crew.dataflow import ScheduledTask, sequential_schedule
from clearcrew._crew.definitions import StepDefinition, TaskDefinition
from clearcrew._crew.delivery import HELD, deliver, must_hold
from clearcrew._crew.functions import evaluate_when, run_code_task
from clearcrew._crew.outputs import TaskOutput
from clearcrew._crew.plan import Node
from clearcrew._crew.run_task import run_agent_task
from clearcrew._crew.second_hand import check_lost_inputs
from clearcrew._crew.state import CrewState
from clearcrew._findings import Fault
from clearcrew._runtime.budget import UsageTracker
from clearcrew._runtime.concurrency import gather_limited
from clearcrew._runtime.hooks import run_checks
from clearcrew._runtime.scope import Scope
from clearcrew.journal import SpanAttributes

IF_UNROUTED = "To answer such requests, add a task with fallback=True."


async def run_sequential(state: CrewState, scope: Scope) -> TaskOutput:
    """The sequential process: every task in order, and the last output is the answer."""
    schedule, fallbacks = sequential_schedule(state.plan), state.plan.fallbacks
    replying = [each.node for each in schedule if not each.node.task.internal]
    start = next((at for at, each in enumerate(schedule) if each.node.task.fallback), len(schedule))
    end = start + len(fallbacks)
    state.last_task = last_to_run(schedule[:start] if end == len(schedule) else schedule)
    await run_schedule(state, schedule[:start], scope)
    if state.outputs_of(replying):
        for node in fallbacks:
            state.skip(node, scope, "another task fits")
    else:
        state.last_task = last_to_run(schedule[start:])
        await run_schedule(state, schedule[start:end], scope)
    if not state.outputs_of(replying):
        raise Fault("unrouted", "every task's `when` was false", f"Loosen a `when`. {IF_UNROUTED}")
    await run_schedule(state, schedule[end:], scope)
    return state.outputs_of(replying)[-1]


def last_to_run(schedule: Sequence[ScheduledTask]) -> Node | None:
    """The task that begins once all the others have ended, if there is one and it may reply."""
    is_chain = all(first.node in second.waits_for for first, second in itertools.pairwise(schedule))
    if not schedule or not (is_chain or {each.node for each in schedule[:-1]} <= set(schedule[-1].waits_for)):
        return None
    return None if schedule[-1].node.task.internal else schedule[-1].node


async def run_schedule(
    state: CrewState,
    schedule: Sequence[ScheduledTask],
    scope: Scope,
    round_: int | str = 0,
    why: Callable[[str], str] = str,
) -> None:
    """`round_` is the manager's, and `why` gives its note for a task that is sent back."""
    if all(first.node in second.waits_for for first, second in itertools.pairwise(schedule)):
        for scheduled in schedule:
            await _run_task(state, scheduled, scope, round_, why(scheduled.node.name))
        return
    ended = {scheduled.node: asyncio.Event() for scheduled in schedule}
    succeeded: set[Node] = set()
    has_failed = False

    async def run_branch(scheduled: ScheduledTask) -> None:
        nonlocal has_failed
        try:
            awaited = [node for node in scheduled.waits_for if node in ended]
            for node in awaited:
                await ended[node].wait()
            if succeeded.issuperset(awaited) and not has_failed:
                # Let all that are due start, even if one fails at once from the record.
                await asyncio.sleep(0)
                await _run_task(state, scheduled, scope, round_, why(scheduled.node.name))
                await scope.flush()  # a reader sees the task end, though its siblings work on
                succeeded.add(scheduled.node)
        except Exception:
            has_failed = True
            raise
        finally:
            ended[scheduled.node].set()

    await gather_limited(run_branch, schedule)


def _lacks_a_reply(state: CrewState, scheduled: ScheduledTask) -> bool:
    """Whether a closing task would make up a reply, in the fallback's place."""
    if scheduled.node not in state.plan.closing:
        return False
    sources = [node for node in scheduled.sees if not node.task.internal]
    return bool(sources) and not state.outputs_of(sources)


async def _run_task(
    state: CrewState, scheduled: ScheduledTask, parent: Scope, round_: int | str, note: str
) -> None:
    node, task = scheduled.node, scheduled.node.task
    if not await evaluate_when(state, node, parent):
        return
    if _lacks_a_reply(state, scheduled):
        state.skip(node, parent, "it has no reply to work on")
        return
    context = state.outputs_of(scheduled.sees)
    agent = state.team.agent_for(task) if isinstance(task, TaskDefinition) else None
    is_sent_back = node.name in state.outputs
    key = f"task:{node.name}#{round_}" if is_sent_back else f"task:{node.name}"
    scope = parent.child(
        key, "task", node.name, agent=state.team.role(agent) if agent else None, task=node.name
    )
    scope.set_attributes(SpanAttributes(inputs=node.inputs, context=[output.name for output in context]))
    scope.span.reason = f"sent back: {note}" if is_sent_back else None
    scope.definitions = parent.definitions | {"task": task, "agent": agent}
    if task.budget:
        scope.apply_budget(UsageTracker(task.budget, f"task {node.name!r}"))
    if agent:
        apply_time_limit(agent, scope)
    starts_afresh = bool(node.each) and state.is_managed  # if it is sent back, as it keeps no conversation
    if starts_afresh:
        scope.begin_try(f"task:{node.name}")
    with scope:
        try:
            output = await scope.with_deadline(_produce_output(state, node, context, note, scope))
        finally:
            if is_sent_back:
                state.discard(node.name, scope)
        if starts_afresh:
            scope.fail_try(scope.tries[-1].effects())  # they stand for equal ones in a later round
        state.outputs[node.name], state.scopes[node.name] = output, scope
        scope.run.outputs.append(output)
        await run_checks(scope, output.description, output.raw)
        scope.settle()
        if must_hold(state, scope, key):
            state.held.add(node.name)
            scope.finish(output.raw, HELD)
        else:
            state.held.discard(node.name)
            scope.value = output
            await deliver(state, node)
            scope.finish(output.raw)


async def _produce_output(
    state: CrewState, node: Node, context: Sequence[TaskOutput], note: str, scope: Scope
) -> TaskOutput:
    shown = state.shown.get(node.name, {})
    state.shown[node.name] = shown | {output.name: output for output in context}
    state.reached[node.name] = set(node.inputs).union(
        *(state.reached[seen] for seen in state.shown[node.name])
    )
    check_lost_inputs(state, node, context, scope)
    if isinstance(node.task, StepDefinition):
        return await run_code_task(state, node, node.task, scope)
    if node.each:
        return await BatchedTask(state, node, context, note, scope).run(scope)
    new = [output for output in context if shown.get(output.name) is not output]
    return await run_agent_task(state, node, new, note, scope)
