"""The agents of one kickoff: who does a task, with which model, tools and coworkers."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from functools import lru_cache
from typing import NamedTuple

import clearcrew._prompts as prompts
from clearcrew._agent.llm import LLM, BaseLLM
from clearcrew._agent.parts import compose, fill_parts, fill_text, library
from clearcrew._crew.definitions import AgentDefinition, AgentTool, CrewDefinition, TaskDefinition
from clearcrew._crew.inputs import Inputs
from clearcrew._forks import cached_property
from clearcrew._runtime.config import current_overrides
from clearcrew._text import format_list, suggest
from clearcrew._types import Message, Part
from clearcrew.errors import SetupError
from clearcrew.models._model import ModelChain
from clearcrew.tools._base import BaseTool
from clearcrew.tools._shared_names import with_distinct_names


class Assignment(NamedTuple):
    agent: AgentDefinition
    task: TaskDefinition | None  # None if the agent is asked by delegation


class Team:
    def __init__(self, crew: CrewDefinition, inputs: Inputs) -> None:
        self.crew = crew
        self.inputs = inputs
        self.mcp_tools: dict[AgentDefinition, list[BaseTool]] = {}
        self.is_format_1 = False  # the first release began the run, so its manager goes on as it began
        self._llms: dict[str | None, LLM] = {}  # by name; None is the default model
        self._default_manager: AgentDefinition | None = None

    @cached_property
    def members(self) -> list[AgentDefinition]:
        return [agent for agent in self.crew._all_agents if agent is not self.crew.manager_agent]

    @property
    def manager(self) -> AgentDefinition:
        if self.crew.manager_agent:
            return self.crew.manager_agent
        if self._default_manager is None:
            self._default_manager = self.crew._agent_class(
                role="manager", goal=prompts.MANAGER_GOAL, backstory=""
            )
        return self._default_manager

    @cached_property
    def assignments(self) -> list[Assignment]:
        """Every way in which this kickoff could put an agent to work."""
        tasks = [task for task in self.crew.tasks if isinstance(task, TaskDefinition)]
        return self.reachable_from([Assignment(self.agent_for(task), task) for task in tasks])

    def reachable_from(self, start: Sequence[Assignment]) -> list[Assignment]:
        """These assignments, and all that they could delegate."""
        found = list(start)
        for agent, task in found:  # the list grows as it is walked
            as_tools = [tool.agent for tool in self.tools(agent, task) if isinstance(tool, AgentTool)]
            for other in [*self.coworkers(agent, task), *as_tools]:
                if Assignment(other, None) not in found:
                    found.append(Assignment(other, None))
        return found

    @property
    def reachable_agents(self) -> list[AgentDefinition]:
        return list(dict.fromkeys(agent for agent, _ in self.assignments))

    def agent_for(self, task: TaskDefinition) -> AgentDefinition:
        """A task with no agent is the manager's, to split and delegate."""
        return task.agent or self.manager

    def tools(self, agent: AgentDefinition, task: TaskDefinition | None) -> Sequence[BaseTool]:
        tools = task.tools if task and task.tools else [*agent.tools, *self.mcp_tools.get(agent, ())]
        if not any(tool._server_source for tool in tools):
            return tools
        return with_distinct_names(tools, ["delegate"] if self.coworkers(agent, task) else [])

    def coworkers(self, agent: AgentDefinition, task: TaskDefinition | None) -> list[AgentDefinition]:
        if agent.delegates_to is not None:
            return list(dict.fromkeys(self._find_member(other, agent) for other in agent.delegates_to))
        if agent.allow_delegation or (task is not None and task.agent is None):
            return [other for other in self.members if other is not agent]
        return []

    def _find_member(self, other: AgentDefinition | str, delegator: AgentDefinition) -> AgentDefinition:
        if not isinstance(other, str):
            return other
        roles = {member.role.strip(): member for member in self.members}
        if other not in roles:
            raise SetupError(
                f"{delegator!r} delegates to {other!r}, but the roles are {format_list(roles)}.{suggest(other, roles)}"
            )
        return roles[other]

    @property
    def _lenders(self) -> list[AgentDefinition]:
        """Who may lend the manager a model. Nobody chose the default model for an agent that has no work."""
        working = self.members if self.is_format_1 else self.reachable_agents
        return [member for member in self.members if member.llm or member in working]

    @property
    def has_manager_model(self) -> bool:
        crew = self.crew
        return bool(crew.manager_llm or crew.manager_agent or self._lenders or current_overrides().model)

    def llm(self, agent: AgentDefinition | None) -> BaseLLM:
        """An agent's model. None stands for the manager, who uses a member's model before the default one."""
        llm = agent.llm if agent else None
        is_manager = agent is None or agent is self.crew.manager_agent or agent is self._default_manager
        if llm is None and is_manager:
            llm = self.crew.manager_llm or next((member.llm for member in self._lenders), None)
        return self.llm_of(llm)

    def llm_of(self, llm: BaseLLM | str | None) -> BaseLLM:
        if isinstance(llm, BaseLLM):
            return llm
        return self._llms.get(llm) or self._llms.setdefault(llm, LLM(llm))

    def chain(self, agent: AgentDefinition | None) -> ModelChain:
        chain = self.chain_of(self.llm(agent))
        if agent and agent.max_rpm:
            chain = chain._replace(rpm=min(agent.max_rpm, chain.rpm or agent.max_rpm))
        if agent and agent.max_retry_limit is not None:
            chain = chain._replace(retries=agent.max_retry_limit)
        return chain

    def chain_of(self, llm: BaseLLM | str | None) -> ModelChain:
        chain = self.llm_of(llm)._chain()
        return chain._replace(rpm=self.crew.max_rpm) if self.crew.max_rpm else chain

    @property
    def default_model(self) -> str | None:
        """The name of the default model, if any agent uses it."""
        return self._llms[None].model if None in self._llms else None

    def role(self, agent: AgentDefinition) -> str:
        return " ".join(fill_text(agent.role, self.inputs).split())

    def system_message(self, agent: AgentDefinition) -> Message:
        texts = agent.role, agent.goal, agent.backstory
        if agent is self._default_manager:
            role, goal, backstory = ([library(text)] for text in texts)
            return Message.of("system", compose(prompts.ROLE, role=role, goal=goal, backstory=backstory))
        if any("{" in text for text in texts):
            return Message.of("system", _role_parts(prompts.ROLE, *texts, self.inputs))
        return Message.of("system", _fixed_role_parts(prompts.ROLE, *texts))


def _role_parts(wording: str, role: str, goal: str, backstory: str, inputs: Mapping[str, str]) -> list[Part]:
    texts = {"role": role, "goal": goal, "backstory": backstory}
    slots = {name: fill_parts(text.strip(), inputs, "role", name) for name, text in texts.items()}
    return compose(wording, **slots)


@lru_cache(maxsize=256)
def _fixed_role_parts(wording: str, role: str, goal: str, backstory: str) -> tuple[Part, ...]:
    """An agent with no placeholder has the same system message in every run."""
    return tuple(_role_parts(wording, role, goal, backstory, {}))
