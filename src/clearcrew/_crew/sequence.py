"""The sequential process: every task, in order."""

from __future__ import annotations

from clearcrew._crew.job import Job
from clearcrew._crew.outputs import TaskOutput
from clearcrew._crew.plan import Node, Plan
from clearcrew._crew.tasks import Slot, run_slots
from clearcrew._findings import Fault
from clearcrew._runtime.scope import Scope


async def run_sequence(job: Job, scope: Scope) -> TaskOutput:
    await run_slots(job, sequence(job.plan), scope)
    if not job.outputs:
        raise Fault(
            "unrouted", "every task's `when` was false", "Add a task for such inputs, or loosen a `when`."
        )
    return job.finished(job.plan.nodes)[-1]


def sequence(plan: Plan) -> list[Slot]:
    """Async tasks that follow one another overlap, so by default each sees what came before them all."""
    slots = []
    earlier: list[Node] = []
    overlapping: list[Node] = []
    last_in_order: list[Node] = []
    for node in plan.nodes:
        if not node.work.async_execution:
            earlier, overlapping = earlier + overlapping, []
        sees = earlier if node.context is None else node.context
        slots.append(Slot(node, [*last_in_order, *sees, *node.needs], sees))
        if node.work.async_execution:
            overlapping.append(node)
        else:
            earlier, last_in_order = [*earlier, node], [node]
    return slots
