"""The agents of one kickoff: who does a task, with which model, tools and coworkers."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cached_property
from typing import TYPE_CHECKING

from clearcrew._agent import words
from clearcrew._agent.llm import LLM, BaseLLM
from clearcrew._agent.prompt import fill, filled
from clearcrew._crew.agent import Agent
from clearcrew._crew.inputs import Inputs
from clearcrew._crew.task import Task
from clearcrew._crew.team_tools import AgentTool
from clearcrew._text import format_list, suggest
from clearcrew._types import Message
from clearcrew.errors import SetupError
from clearcrew.models._model import ModelChain
from clearcrew.tools import BaseTool

if TYPE_CHECKING:
    from clearcrew._crew.crew import Crew


class Staff:
    def __init__(self, crew: Crew, inputs: Inputs) -> None:
        self.crew = crew
        self.inputs = inputs
        self.served: dict[Agent, list[BaseTool]] = {}  # by their MCP servers
        self._llms: dict[str | None, LLM] = {}

    @cached_property
    def members(self) -> list[Agent]:
        return [agent for agent in self.crew._everyone() if agent is not self.crew.manager_agent]

    @cached_property
    def manager(self) -> Agent:
        return self.crew.manager_agent or Agent(role="manager", goal=words.MANAGER_GOAL, backstory="")

    @cached_property
    def posts(self) -> list[tuple[Agent, Task | None]]:
        """Everyone whom this kickoff could ask: with their task, or with None if it is by delegation."""
        posts: list[tuple[Agent, Task | None]] = [
            (self.agent_for(t), t) for t in self.crew.tasks if isinstance(t, Task)
        ]
        for agent, task in posts:  # it grows as it is walked
            as_tools = [tool.agent for tool in self.tools(agent, task) if isinstance(tool, AgentTool)]
            asked = dict.fromkeys([*self.coworkers(agent, task), *as_tools])
            posts += [(other, None) for other in asked if (other, None) not in posts]
        return posts

    @property
    def working(self) -> list[Agent]:
        return list(dict.fromkeys(agent for agent, _ in self.posts))

    def agent_for(self, task: Task) -> Agent:
        """A task with no agent is open: it is the manager's, to split and delegate."""
        return task.agent or self.manager

    def tools(self, agent: Agent, task: Task | None) -> Sequence[BaseTool]:
        return task.tools if task and task.tools else [*agent.tools, *self.served.get(agent, ())]

    def coworkers(self, agent: Agent, task: Task | None) -> list[Agent]:
        if agent.delegates_to is not None:
            return list(dict.fromkeys(self._named(other, agent) for other in agent.delegates_to))
        is_open = task is not None and task.agent is None
        return (
            [other for other in self.members if other is not agent]
            if agent.allow_delegation or is_open
            else []
        )

    def _named(self, other: Agent | str, agent: Agent) -> Agent:
        if isinstance(other, Agent):
            return other
        roles = {member.role.strip(): member for member in self.members}
        if other not in roles:
            raise SetupError(
                f"{agent!r} delegates to {other!r}, but the roles are {format_list(roles)}.{suggest(other, roles)}"
            )
        return roles[other]

    def route(self, agent: Agent | None) -> ModelChain:
        """None is the automatic manager. It uses a worker's model before one that the user did not choose."""
        llm = agent.llm if agent else None
        if llm is None and (agent is None or (agent not in self.members and agent is self.manager)):
            llm = self.crew.manager_llm or next((member.llm for member in self.members), None)
        if not isinstance(llm, BaseLLM):
            llm = self._llms.get(llm) or self._llms.setdefault(llm, LLM(llm))
        route = llm._chain()
        if rpm := min(filter(None, [agent.max_rpm if agent else None, self.crew.max_rpm]), default=None):
            route = route._replace(rpm=rpm)
        if agent and agent.max_retry_limit is not None:
            route = route._replace(retries=agent.max_retry_limit)
        return route

    @property
    def default_model(self) -> str | None:
        return self._llms[None].model if None in self._llms else None

    def role(self, agent: Agent) -> str:
        return " ".join(filled(agent.role, self.inputs).split())

    def persona(self, agent: Agent) -> Message:
        return Message.of("system", fill(agent._persona, self.inputs, "role"))
