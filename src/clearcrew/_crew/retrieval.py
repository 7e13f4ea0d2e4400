"""Knowledge and memory in a run. Each search, and each output that is remembered, is a step."""

from __future__ import annotations

import json
from collections.abc import Callable, Sequence
from typing import NamedTuple

import clearcrew._prompts as prompts
from clearcrew._agent.parts import block, library
from clearcrew._crew.definitions import (
    OPEN_ANSWER,
    AgentDefinition,
    AgentTool,
    CrewDefinition,
    CrewTool,
    TaskDefinition,
)
from clearcrew._crew.inputs import Inputs
from clearcrew._crew.outputs import TaskOutput
from clearcrew._crew.plan import fingerprint
from clearcrew._crew.team import Team
from clearcrew._exceptions import error_text
from clearcrew._findings import Fault
from clearcrew._json import dumps
from clearcrew._runtime.changes import StepRequest
from clearcrew._runtime.config import check_resources, resolve_journal
from clearcrew._runtime.embedding import check_embedder
from clearcrew._runtime.isolation import implied_session, is_isolated
from clearcrew._runtime.scope import Scope
from clearcrew._runtime.stand_ins import note_recalled
from clearcrew._runtime.step import is_format_1, run_effect
from clearcrew._threads import in_thread
from clearcrew._types import Message, Part, SideEffect, StepResult
from clearcrew.errors import SetupError
from clearcrew.journal import LAYOUT, identify_messages, memory_key
from clearcrew.knowledge._knowledge import Knowledge
from clearcrew.knowledge._memory import Memory, source_of
from clearcrew.knowledge._memory_store import Remembered
from clearcrew.knowledge._tool import KnowledgeSearch
from clearcrew.knowledge._vectors import embedder_for, has_model_failed
from clearcrew.models._embed import Embedder, EmbedderLike, as_embedder
from clearcrew.routing._router import ExampleRouter, require_numpy

_DEFAULT_MEMORY = Memory()

Passages = list[tuple[str, str]]  # the source and the text of each

_Sources = list[tuple[Knowledge, EmbedderLike | None]]  # each with the embedder of its agent or crew


class _MemoryBinding(NamedTuple):
    """An agent's memory, and the memory whose scope it goes by."""

    memory: Memory
    scoped_by: Memory

    @property
    def is_common(self) -> bool:
        """Whether nothing but a session can say whose it is."""
        return not (self.scoped_by.scope or self.memory.shared)


def check_stores(team: Team) -> None:
    """Raise before the first call if an agent's knowledge or memory cannot be used."""
    for agent in team.reachable_agents:
        for knowledge, _ in _knowledge_of(team.crew, agent):
            check_resources(knowledge._check)
        if binding := _memory_of(team.crew, agent):
            _check_memory(team, binding)


def check_knowledge(team: Team, scope: Scope) -> None:
    """Raise if knowledge has pages that cannot be read, or an embedder cannot be used.

    A run that the first release began goes on without them. A resumed run may need no embedder any more.
    """
    if scope.is_replayed or is_format_1(scope):
        return
    for knowledge, _ in _all_knowledge(team):
        knowledge._check_whole()
    if not scope.record:
        for embedder in _named_embedders(team):
            check_embedder(embedder, scope)
        if isinstance(team.crew.router, ExampleRouter) and team.crew.router.embedder is not None:
            require_numpy()


def hosted_embedders(crew: CrewDefinition) -> list[Embedder]:
    """Those of a crew's knowledge, memory and router, each once. Nothing is sent, and no key is needed."""
    named = _named_embedders(Team(crew, Inputs(None)))
    return [embedder for embedder in named if embedder.is_hosted]


def _named_embedders(team: Team) -> list[Embedder]:
    crew = team.crew
    stores: list[tuple[Knowledge | Memory, EmbedderLike | None]] = [*_all_knowledge(team)]
    for agent in team.reachable_agents:
        if binding := _memory_of(crew, agent):
            stores.append((binding.memory, _memory_embedder(crew, agent)))
    given = [
        inherited if store.embedder is None else store.embedder
        for store, inherited in stores
        if store.embeddings is not False
    ]
    given.append(crew.router.embedder if isinstance(crew.router, ExampleRouter) else None)
    distinct = {each if isinstance(each, str) else id(each): each for each in given if each is not None}
    return [as_embedder(each) for each in distinct.values()]


def _all_knowledge(team: Team) -> _Sources:
    found: _Sources = []
    for agent, task in team.assignments:
        found += _knowledge_of(team.crew, agent)
        for tool in team.tools(agent, task):
            if isinstance(knowledge := getattr(tool, "knowledge", None), Knowledge):
                is_of_tool = isinstance(tool, KnowledgeSearch)
                found.append((knowledge, embedder_for(knowledge, team.crew, agent, is_of_tool)))
    return found


def _check_memory(team: Team, binding: _MemoryBinding) -> None:
    binding.scoped_by._scope_from(team.inputs.plain)
    check_resources(lambda: binding.memory._check(resolve_journal(team.crew.journal).location))


async def retrieve(team: Team, agent: AgentDefinition, prompt: Sequence[Part], scope: Scope) -> list[Part]:
    """The passages and memories that bear on a prompt, as further parts of it."""
    parts: list[Part] = []
    if sources := _knowledge_of(team.crew, agent):
        parts += await _search(
            scope, "knowledge", prompts.KNOWLEDGE, prompt, lambda q: _search_knowledge(sources, q, scope)
        )
    if binding := _memory_of(team.crew, agent):
        binding.memory._note_file(scope.run)
        parts += await _search(
            scope, "memory", prompts.MEMORY, prompt, lambda q: _search_memory(binding, team, agent, q, scope)
        )
    return parts


async def remember(team: Team, agent: AgentDefinition, output: TaskOutput, scope: Scope) -> None:
    binding = _memory_of(team.crew, agent)
    if not binding or not output.raw.strip():
        return
    step = scope.child(scope.key_for("remember", output.name), "retrieval", "remember")
    writer, whose = scope.run.writer, binding.scoped_by._scope_from(team.inputs.plain)
    note = Remembered(output.raw, _name_of(team.crew), whose, output.name, team.role(agent), scope.run.id)
    note = note._replace(session=writer.row.session or "")

    def store() -> str:
        if not _is_isolated(binding, team, scope):  # else no run could ever recall it
            redact = writer.redactor.hook if writer.redactor else None
            owner, session = memory_owner(team.crew), _session(binding, scope)
            embedder = _inherited(_memory_embedder(team.crew, agent), scope)
            binding.memory._store(writer.location, step.span.span_id, note, redact, owner, session, embedder)
        return ""

    binding.memory._note_file(scope.run)
    await _run_in_thread(step, StepRequest(output.raw), store, "idempotent")


def reset_memories(crew: CrewDefinition) -> None:
    location = resolve_journal(crew.journal).location
    for binding in dict.fromkeys(_memory_of(crew, agent) for agent in [None, *crew._all_agents]):
        if binding:
            memory, scoped_by = binding
            which = memory._filter(None if scoped_by._input else scoped_by.scope, None, None)
            memory._open(location).delete(which._replace(crew_keys=[*map(memory_key, _owners(crew, memory))]))


def has_common_memory(crew: CrewDefinition, outer: Sequence[CrewDefinition] = ()) -> bool:
    """Whether a kickoff could use a memory that has no scope and is not shared, in a crew that it calls too."""
    agents, tools = list(crew._all_agents), [t for task in crew.tasks for t in getattr(task, "tools", ())]
    for agent in agents:  # the list grows as it is walked
        tools += agent.tools
        others = [*(agent.delegates_to or ()), *(tool.agent for tool in tools if isinstance(tool, AgentTool))]
        agents += [other for other in others if not isinstance(other, str) and other not in agents]
    if any((binding := _memory_of(crew, agent)) and binding.is_common for agent in agents):
        return True
    inner = [tool.crew for tool in tools if isinstance(tool, CrewTool) and tool.crew not in (*outer, crew)]
    return any(has_common_memory(each, (*outer, crew)) for each in inner)


def has_input_scope(crew: CrewDefinition) -> bool:
    """Whether a crew keeps memories apart by an input, which says that it serves several people."""
    return bool(_scoped_by_input(crew, crew._all_agents))


def _scoped_by_input(crew: CrewDefinition, agents: Sequence[AgentDefinition]) -> dict[str, Memory]:
    """The memories whose scope has a placeholder, by that scope."""
    bindings = filter(None, (_memory_of(crew, agent) for agent in [None, *agents]))
    return {memory.scope: memory for _, memory in bindings if memory.scope and memory._input}


def fill_memory_scopes(
    crew: CrewDefinition, agents: Sequence[AgentDefinition], inputs: Inputs, scope: Scope
) -> None:
    """Say whose kickoff it is, for the memories that the user's code opens. None stands for a missing input."""
    filled: dict[str, str | None] = {}
    for template, memory in _scoped_by_input(crew, agents).items():
        try:
            filled[template] = memory._scope_from(inputs.plain)
        except SetupError:
            filled[template] = None
    scope.memory_scopes = filled or scope.memory_scopes


def memory_owner(crew: CrewDefinition) -> str:
    """What a crew's memories are stored under: the name that the user gave it, or else its texts."""
    return crew.name if crew.name and not is_lone_agent(crew) else f"\0{fingerprint(crew)}"


def _owners(crew: CrewDefinition, memory: Memory) -> list[str]:
    """The first release stored a lone agent's memories under its role, and all unnamed crews' under "crew"."""
    return [memory_owner(crew), _name_of(crew)] if crew.name or memory.shared else [memory_owner(crew)]


def is_lone_agent(crew: CrewDefinition) -> bool:
    """`Agent.kickoff` names its crew after a role, which other agents may have too."""
    task = crew.tasks[0] if len(crew.tasks) == 1 else None
    return isinstance(task, TaskDefinition) and (task.description, task.expected_output) == (
        "{request}",
        OPEN_ANSWER,
    )


def _is_isolated(binding: _MemoryBinding, team: Team, scope: Scope) -> bool:
    """A served crew is built before any request, so a fixed scope of its own cannot be a caller's."""
    is_served = scope.run.writer.row.queue and team.crew is scope.run.config.definitions.get("crew")
    is_for_all = is_served and not (binding.scoped_by._input or binding.memory.shared)
    return bool(binding.is_common or is_for_all) and is_isolated(scope.run)


def _session(binding: _MemoryBinding, scope: Scope) -> str:
    return scope.run.writer.row.session or (implied_session(scope) if binding.is_common else "")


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
    if kind == "memory":
        note_recalled(scope.run, (text for _, text in found))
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
            text = await in_thread(work)
        except SetupError as error:
            raise Fault("tool-error", error_text(error), "Put that right, then resume.") from None
        if has_model_failed():  # the warning comes only once in a process
            step.annotate("by words alone, as the embedding model did not load")
        return StepResult(text)

    return (await run_effect(step, request, act, side_effect=side_effect)).text


def _search_knowledge(sources: _Sources, query: str, scope: Scope) -> Passages:
    found = (knowledge._for_task(query, _inherited(embedder, scope)) for knowledge, embedder in sources)
    return list(dict.fromkeys((passage.source, passage.text) for each in found for passage in each))


def _search_memory(
    binding: _MemoryBinding, team: Team, agent: AgentDefinition, query: str, scope: Scope
) -> Passages:
    run, whose = scope.run, binding.scoped_by._scope_from(team.inputs.plain)
    owners = [] if _is_isolated(binding, team, scope) else _owners(team.crew, binding.memory)
    session, name = _session(binding, scope), _name_of(team.crew)
    found = binding.memory._search(
        run.writer.location,
        query,
        whose,
        name,
        run.own_ids,
        session,
        owners,
        _inherited(_memory_embedder(team.crew, agent), scope),
    )
    return [(source_of(memory), memory.text) for memory in found]


def _knowledge_of(crew: CrewDefinition, agent: AgentDefinition) -> _Sources:
    """An agent's embedder is for its own knowledge, and never gets the crew's."""
    own = crew.embedder if agent.embedder is None else agent.embedder
    given = [(agent.knowledge, own), (agent.knowledge_sources, own)]
    given += [(crew.knowledge, crew.embedder), (crew.knowledge_sources, crew.embedder)]
    return [
        (each if isinstance(each, Knowledge) else Knowledge(each), embedder)
        for each, embedder in given
        if each
    ]


def _memory_embedder(crew: CrewDefinition, agent: AgentDefinition) -> EmbedderLike | None:
    is_own = isinstance(agent.memory, Memory) or not crew.memory
    return agent.embedder if is_own and agent.embedder is not None else crew.embedder


def _inherited(embedder: EmbedderLike | None, scope: Scope) -> EmbedderLike | None:
    """The first release ignored the `embedder` of a crew or an agent, and so does a run that it began."""
    return None if is_format_1(scope) else embedder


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
