"""One kickoff, from its inputs to its output."""

from __future__ import annotations

import dataclasses
import warnings
from collections.abc import Callable
from contextlib import AbstractAsyncContextManager, nullcontext
from typing import TYPE_CHECKING, Any

from clearcrew._crew.check import ignored_keywords, sight_lines
from clearcrew._crew.code import name_of, recorded
from clearcrew._crew.forethought import plan_tasks, recalls
from clearcrew._crew.hearsay import LONG, warnings_for
from clearcrew._crew.hierarchy import run_hierarchy
from clearcrew._crew.inputs import Inputs
from clearcrew._crew.job import Job
from clearcrew._crew.outline import outline
from clearcrew._crew.outputs import CrewOutput, TaskOutput
from clearcrew._crew.preflight import check_definitions, check_means
from clearcrew._crew.sequence import run_sequence
from clearcrew._crew.task import ConditionalTask
from clearcrew._runtime.conduct import conduct, nested
from clearcrew._runtime.config import RunConfig, journal_of
from clearcrew._runtime.opening import recorded_inputs
from clearcrew._runtime.scope import Scope
from clearcrew._text import digest
from clearcrew._threads import call_user
from clearcrew.errors import ClearCrewWarning, SetupError

if TYPE_CHECKING:
    from clearcrew._crew.crew import Crew


class Kickoff:
    """Making one checks everything that can be checked before a call."""

    def __init__(self, crew: Crew, inputs: Any, run_id: str | None = None) -> None:
        self.crew = crew
        self.inputs = Inputs(_inputs_of(crew, run_id) if inputs is None and run_id else inputs)
        # Callbacks may supply inputs, so with them the checks have to wait.
        self._job = None if crew.before_kickoff_callbacks else _checked_job(crew, self.inputs)
        verbose = bool(crew.verbose) or any(agent.verbose for agent in crew._everyone())
        name, details = crew.name or "crew", dict[str, Any]({"watch": crew.watch} if crew.watch else {})
        if self._job and (default := self._job.staff.default_model):
            details["model"] = default  # so that a replay needs no setting or key
        self.order = RunConfig(
            name,
            self.inputs.json,
            run_id,
            journal=crew.journal,
            budget=crew.budget,
            strict=crew.strict,
            verbose=verbose,
            details=details,
            checks=crew.checks,
            definitions={"crew": crew},
            outline=outline(crew),
        )

    async def run(self) -> CrewOutput:
        return await conduct(self.order, self.body)

    async def within(self, scope: Scope) -> CrewOutput:
        return await nested(self.order, self.body, scope)

    async def body(self, scope: Scope) -> CrewOutput:
        job = self._job or _checked_job(self.crew, await self._prepared_inputs(scope))
        scope.definitions = self.order.definitions
        usage = scope.meters[-1].usage
        try:
            async with _servers(job, scope):
                job.plans = await plan_tasks(job, scope) if self.crew.planning else {}
                answer = await (run_hierarchy if job.is_managed else run_sequence)(job, scope)
        finally:
            # CrewAI programs read these after a kickoff. No run ever reads them.
            self.crew.__dict__["_usage"] = usage
            for node in job.plan.nodes:
                node.work.__dict__["_latest"] = job.outputs.get(node.name)
        output = CrewOutput(
            raw=answer.raw,
            pydantic=answer.pydantic,
            json_dict=answer.json_dict,
            items=answer.items,
            tasks_output=[
                job.outputs.get(node.name) or TaskOutput(name=node.name)
                for node in job.plan.nodes
                if node.name in job.outputs or isinstance(node.work, ConditionalTask)
            ],
            answered_by=job.answered_by or [answer.name],
            token_usage=usage,
            run_id=scope.run.id,
            status=scope.run.status,
            findings=scope.run.findings,
            skipped=[node.name for node in job.plan.nodes if node.name in job.skipped],
        )
        for position, callback in enumerate(self.crew.after_kickoff_callbacks):
            output = await _after(
                callback, output, scope.child(f"after:{position}", "callback", name_of(callback))
            )
        output.status = scope.run.status
        if scope.run.past and not scope.parent:
            scope.run.past.check_answer(output.raw)
        scope.finish(output.raw)
        scope.value = output
        return output

    async def _prepared_inputs(self, scope: Scope) -> Inputs:
        given = self.inputs.given
        for position, callback in enumerate(self.crew.before_kickoff_callbacks):
            given = await _before(
                callback, given, scope.child(f"before:{position}", "callback", name_of(callback))
            )
        inputs = Inputs(given)
        scope.asks(inputs.json)
        return inputs


def _inputs_of(crew: Crew, run_id: str) -> dict[str, Any] | None:
    journal = journal_of(crew.journal)
    return recorded_inputs(journal._find(run_id)) if journal._has(run_id) else None


def _servers(job: Job, scope: Scope) -> AbstractAsyncContextManager[None]:
    if not any(agent.mcps for agent in job.staff.working):
        return nullcontext()
    from clearcrew._crew.servers import serving

    return serving(job.staff, scope)


def _checked_job(crew: Crew, inputs: Inputs) -> Job:
    job = Job(crew, inputs)
    check_definitions(job)
    is_long = len(inputs.json) >= LONG
    doubts = list(warnings_for(job, sight_lines(job))) if is_long else []
    if crew.strict and (doubts := ignored_keywords(crew) + doubts):
        raise SetupError(f"{doubts[0]} (strict=True makes this an error.)")
    for doubt in doubts:
        warnings.warn(doubt, ClearCrewWarning, stacklevel=5)
    check_means(job.staff)
    if any(recalls(job.staff, agent) for agent in job.staff.working):
        from clearcrew._crew import recall

        recall.check(job)
    return job


async def _before(callback: Callable[..., Any], inputs: dict[str, Any], here: Scope) -> Any:
    async def changed() -> Any:
        returned = await call_user(callback, inputs)
        return inputs if returned is None else returned

    changes = await recorded(here, digest(Inputs(inputs).json), changed, repeatable=False)
    return inputs if changes is None else changes


async def _after(callback: Callable[..., Any], output: CrewOutput, here: Scope) -> CrewOutput:
    async def changed() -> dict[str, Any]:
        returned = await call_user(callback, output)
        final = returned if isinstance(returned, CrewOutput) else output
        raw = returned if isinstance(returned, str) else final.raw
        return {"raw": raw, "pydantic": final.pydantic, "json_dict": final.json_dict}

    return dataclasses.replace(
        output, **await recorded(here, digest(output.raw), changed, repeatable=False) or {}
    )
