"""Plain code in a crew."""

from __future__ import annotations

import pydantic_core
from pydantic import BaseModel

from clearcrew._crew.code import asked_with, bound, name_of, recorded
from clearcrew._crew.job import Job
from clearcrew._crew.outputs import TaskOutput
from clearcrew._crew.plan import Node
from clearcrew._crew.task import Step
from clearcrew._json import to_text
from clearcrew._runtime.scope import Scope


async def run_step(job: Job, node: Node, step: Step, scope: Scope) -> TaskOutput:
    here = scope.child("code", "code", name_of(step.function))
    function = bound(step.function, node.arguments, job)
    value = await recorded(here, asked_with(node.arguments, job), function, repeatable=step.idempotent)
    return TaskOutput(
        raw="" if value is None else to_text(pydantic_core.to_jsonable_python(value)),
        pydantic=value if isinstance(value, BaseModel) else None,
        json_dict=value if isinstance(value, dict) else None,
        items=value if isinstance(value, list) else None,
        name=node.name,
        description=step.description,
        _work=step,
        _value=value,
    )
