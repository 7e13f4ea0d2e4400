"""Knowledge and memory in a run. Each search, and each output that is remembered, is a step."""

from __future__ import annotations

import json
from collections.abc import Callable, Sequence
from typing import NamedTuple

import clearcrew._prompts as prompts
from clearcrew._agent.parts import block, library
from clearcrew._crew.definitions import AgentDefinition, CrewDefinition
from clearcrew._crew.outputs import TaskOutput
from clearcrew._crew.team import Team
from clearcrew._findings import Fault
from clearcrew._json import dumps
from clearcrew._runtime.changes import StepRequest
from clearcrew._runtime.config import check_resources, resolve_journal
from clearcrew._runtime.scope import Scope
from clearcrew._runtime.step import run_effect
from clearcrew._threads import in_thread
from clearcrew._types import Message, Part, SideEffect, StepResult
from clearcrew.errors import SetupError
from clearcrew.journal import LAYOUT, identify_messages
from clearcrew.knowledge._knowledge import Knowledge
from clearcrew.knowledge._memory import Memory
from clearcrew.knowledge._memory_store import Remembered

_DEFAULT_MEMORY = Memory()

Passages = list[tuple[str, str]]  # the source and the text of each


class _MemoryBinding(NamedTuple):
    """An agent's memory, and the memory whose scope it goes by."""

    memory: Memory
    scoped_by: Memory


def check_stores(team: Team) -> None:
    """Raise before the first call if an agent's knowledge or memory cannot be used."""
    for agent in team.reachable_agents:
        for knowledge in _knowledge_of(team.crew, agent):
            check_resources(knowledge._check)
        if binding := _memory_of(team.crew, agent):
            _check_memory(team, binding)


def _check_memory(team: Team, binding: _MemoryBinding) -> None:
    binding.scoped_by._scope_from(team.inputs.plain)
    check_resources(lambda: binding.memory._check(resolve_journal(team.crew.journal).location))


async def retrieve(team: Team, agent: AgentDefinition, prompt: Sequence[Part], scope: Scope) -> list[Part]:
    """The passages and memories that bear on a prompt, as further parts of it."""
    parts: list[Part] = []
    if sources := _knowledge_of(team.crew, agent):
        parts += await _search(
            scope, "knowledge", prompts.KNOWLEDGE, prompt, lambda q: _search_knowledge(sources, q)
        )
    if binding := _memory_of(team.crew, agent):
        parts += await _search(
            scope, "memory", prompts.MEMORY, prompt, lambda q: _search_memory(binding, team, q, scope)
        )
    return parts


async def remember(team: Team, agent: AgentDefinition, output: TaskOutput, scope: Scope) -> None:
    binding = _memory_of(team.crew, agent)
    if not binding or not output.raw.strip():
        return
    step, writer = (
        scope.child(scope.key_for("remember", output.name), "retrieval", "remember"),
        scope.run.writer,
    )
    whose = binding.scoped_by._scope_from(team.inputs.plain)
    note = Remembered(output.raw, _name_of(team.crew), whose, output.name, team.role(agent), scope.run.id)

    def store() -> str:
        binding.memory._store(
            writer.location, step.span.span_id, note, writer.redactor.hook if writer.redactor else None
        )
        return ""

    await _run_in_thread(step, StepRequest(output.raw), store, "idempotent")


def reset_memories(crew: CrewDefinition) -> None:
    location = resolve_journal(crew.journal).location
    for binding in dict.fromkeys(_memory_of(crew, agent) for agent in [None, *crew._all_agents]):
        if binding:
            whose = None if binding.scoped_by._input else binding.scoped_by.scope
            binding.memory._delete(location, whose, _name_of(crew))


async def _search(
    scope: Scope, kind: str, introduction: str, prompt: Sequence[Part], search: Callable[[str], Passages]
) -> list[Part]:
    """The query is the user's instructions and inputs. The library's wording would only blur it."""
    own = [part for part in prompt if part.kind != "context"]
    query = "".join("\n" if part.kind == "library" else part.text for part in own).strip()
    identity = {"layout": LAYOUT} | identify_messages([Message.of("user", own)])
    step = scope.child(scope.key_for(kind), "retrieval", kind)
    found = json.loads(
        await _run_in_thread(step, StepRequest(query, identity=identity), lambda: dumps(search(query)))
    )
    parts = [library(introduction)] if found else []
    for source, text in found:
        quoted = dumps(source).replace("<", "\\u003c").replace(">", "\\u003e")
        parts += block(kind, Part("context", text, f"{kind}: {source}"), f" from={quoted}")
    return parts


async def _run_in_thread(
    step: Scope, request: StepRequest, work: Callable[[], str], side_effect: SideEffect = "none"
) -> str:
    async def act() -> StepResult:
        try:
            return StepResult(await in_thread(work))
        except SetupError as error:
            raise Fault("tool-error", str(error), "Put that right, then resume.") from None

    return (await run_effect(step, request, act, side_effect=side_effect)).text


def _search_knowledge(sources: list[Knowledge], query: str) -> Passages:
    return list(
        dict.fromkeys((p.source, p.text) for knowledge in sources for p in knowledge._for_task(query))
    )


def _search_memory(binding: _MemoryBinding, team: Team, query: str, scope: Scope) -> Passages:
    run, whose = scope.run, binding.scoped_by._scope_from(team.inputs.plain)
    found = binding.memory._search(run.writer.location, query, whose, _name_of(team.crew), run.own_ids)
    return [(f"{m.task} in run {m.run_id}" if m.run_id else "a note", m.text) for m in found]


def _knowledge_of(crew: CrewDefinition, agent: AgentDefinition) -> list[Knowledge]:
    given = [agent.knowledge, agent.knowledge_sources, crew.knowledge, crew.knowledge_sources]
    return [each if isinstance(each, Knowledge) else Knowledge(each) for each in given if each]


def _memory_of(crew: CrewDefinition, agent: AgentDefinition | None) -> _MemoryBinding | None:
    """The agent's own memory, else the crew's. The crew's scope holds for a memory that has none."""
    given = [agent.memory if agent else None, crew.memory]
    if not any(given):
        return None
    for each in given:
        if not isinstance(each, Memory | bool | None):
            raise SetupError(
                f"memory is True, False or a clearcrew.knowledge.Memory, not a {type(each).__name__}."
            )
    memories = [each for each in given if isinstance(each, Memory)] or [_DEFAULT_MEMORY]
    return _MemoryBinding(memories[0], next((memory for memory in memories if memory.scope), memories[0]))


def _name_of(crew: CrewDefinition) -> str:
    return crew.name or "crew"
