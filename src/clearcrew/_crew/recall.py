"""Knowledge and memory in a run. Each search, and each thing remembered, is a step."""

from __future__ import annotations

import json
from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING, NamedTuple

from clearcrew._agent.prompt import block, say
from clearcrew._crew.agent import Agent
from clearcrew._crew.outputs import TaskOutput
from clearcrew._findings import Fault
from clearcrew._json import dumps
from clearcrew._runtime.config import journal_of, run_overrides
from clearcrew._runtime.effects import effect
from clearcrew._runtime.scope import Scope
from clearcrew._threads import in_thread
from clearcrew._types import Part, StepResult
from clearcrew.errors import SetupError
from clearcrew.knowledge import Knowledge, Memory, Remembered

if TYPE_CHECKING:
    from clearcrew._crew.crew import Crew
    from clearcrew._crew.job import Job
    from clearcrew._crew.staff import Staff

_INTRODUCTIONS = {
    "knowledge": "\n\nThese passages come from your reference material. Use those that bear on the work.",
    "memory": "\n\nThese notes were kept before this run, and may be out of date. Use those that help.",
}

_DEFAULT = Memory()

Found = list[tuple[str, str]]  # the source and the text of each passage


class _Mind(NamedTuple):
    """An agent's memory, and the one whose scope it goes by."""

    memory: Memory
    scoped_as: Memory


def check(job: Job) -> None:
    reads_stores = run_overrides.get().replays is None
    for agent in job.staff.working:
        for knowledge in _knowledge_of(job.crew, agent):
            if reads_stores:
                knowledge._check()
        if mind := _mind_of(job.crew, agent):
            mind.scoped_as._scope_from(job.inputs.plain, names_only=job.dry)
            if reads_stores:
                mind.memory._check(journal_of(job.crew.journal).location)


async def recall(staff: Staff, agent: Agent, query: str, scope: Scope) -> list[Part]:
    parts: list[Part] = []
    if shelves := _knowledge_of(staff.crew, agent):
        parts += await _retrieved(scope, "knowledge", query, partial(_look_up, shelves, query))
    if mind := _mind_of(staff.crew, agent):
        parts += await _retrieved(scope, "memory", query, partial(_think_back, mind, staff, query, scope))
    return parts


async def remember(staff: Staff, agent: Agent, output: TaskOutput, scope: Scope) -> None:
    if not (mind := _mind_of(staff.crew, agent)) or not output.raw.strip():
        return
    here = scope.child(scope.key_for("remember", output.name), "retrieval", "remember")
    recorder, whose = scope.run.recorder, mind.scoped_as._scope_from(staff.inputs.plain)
    note = Remembered(output.raw, _name(staff.crew), whose, output.name, staff.role(agent), scope.run.id)
    redact = recorder._redactor._hook if recorder._redactor else None

    def keep() -> str:
        mind.memory._keep(recorder.store.location, here.span.span_id, note, redact)
        return ""

    await _step(here, output.raw, keep)


def reset(crew: Crew) -> None:
    journal = journal_of(crew.journal).location
    for mind in dict.fromkeys(_mind_of(crew, agent) for agent in [None, *crew._everyone()]):
        if mind:
            whose = None if mind.scoped_as._input else mind.scoped_as.scope
            mind.memory._forget(journal, whose, _name(crew))


async def _retrieved(scope: Scope, kind: str, query: str, search: Callable[[], Found]) -> list[Part]:
    here = scope.child(scope.key_for(kind), "retrieval", kind)
    found = json.loads(await _step(here, query, lambda: dumps(search())))
    parts = [say(_INTRODUCTIONS[kind])] if found else []
    for source, text in found:
        quoted = dumps(source).replace("<", "\\u003c").replace(">", "\\u003e")
        parts += block(kind, Part("context", text, f"{kind}: {source}"), f" from={quoted}")
    return parts


async def _step(here: Scope, request: str, work: Callable[[], str]) -> str:
    async def act() -> StepResult:
        try:
            return StepResult(await in_thread(work))
        except SetupError as error:
            raise Fault("tool-error", str(error), "Put that right, then resume.") from None

    return (await effect(here, request, act, repeatable=True)).text


def _look_up(shelves: list[Knowledge], query: str) -> Found:
    return list(dict.fromkeys((p.source, p.text) for shelf in shelves for p in shelf._for_task(query)))


def _think_back(mind: _Mind, staff: Staff, query: str, scope: Scope) -> Found:
    run, whose = scope.run, mind.scoped_as._scope_from(staff.inputs.plain)
    own = [run.id, *([run.parent.record.run_id] if run.parent else [])]  # a rerun must not copy the first go
    found = mind.memory._recall(run.recorder.store.location, query, whose, _name(staff.crew), own)
    return [(f"{m.task} in run {m.run_id}" if m.run_id else "a note", m.text) for m in found]


def _knowledge_of(crew: Crew, agent: Agent) -> list[Knowledge]:
    given = [agent.knowledge, agent.knowledge_sources, crew.knowledge, crew.knowledge_sources]
    return [each if isinstance(each, Knowledge) else Knowledge(each) for each in given if each]


def _mind_of(crew: Crew, agent: Agent | None) -> _Mind | None:
    """The agent's own memory, else the crew's. The crew's scope holds for one that has none."""
    given = [agent.memory if agent else None, crew.memory]
    for each in given:
        if not isinstance(each, Memory | bool | None):
            raise SetupError(
                f"memory is True, False or a clearcrew.knowledge.Memory, not a {type(each).__name__}."
            )
    if not any(given):
        return None
    memories = [each for each in given if isinstance(each, Memory)] or [_DEFAULT]
    return _Mind(memories[0], next((memory for memory in memories if memory.scope), memories[0]))


def _name(crew: Crew) -> str:
    return crew.name or "crew"
