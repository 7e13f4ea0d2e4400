"""All that can be found wrong with a kickoff before it costs anything."""

from __future__ import annotations

from clearcrew._crew.coworkers import build_toolbox
from clearcrew._crew.definitions import CrewDefinition, CrewTool, TaskDefinition
from clearcrew._crew.inputs import Inputs
from clearcrew._crew.output_file import output_path
from clearcrew._crew.plan import Node
from clearcrew._crew.state import CrewState
from clearcrew._crew.team import Assignment, Team
from clearcrew._runtime.budget import required_price
from clearcrew._runtime.config import check_resources, current_overrides
from clearcrew._text import suggest
from clearcrew._types import Tokens
from clearcrew.errors import SetupError
from clearcrew.models._model import ModelChain
from clearcrew.routing import ExampleRouter, Router


def ignored_keywords(crew: CrewDefinition) -> list[str]:
    return [message for part in [crew, *crew._all_agents, *crew.tasks] for message in part.ignored_keywords]


def check_definitions(state: CrewState) -> None:
    """Raise if the tasks, agents and inputs do not fit together."""
    crew, team = state.crew, state.team
    for node in state.plan.nodes:
        try:
            _check_task(state, node)
        except SetupError as error:
            raise node.task._with_location(error) from None
    agents = team.reachable_agents
    if state.is_managed and crew.manager_agent:
        agents.append(crew.manager_agent)
    for agent in agents:
        state.plan.require(agent._placeholders, f"the agent {agent.role.strip()!r}", placeholder=True)
    for agent, task in team.assignments:
        build_toolbox(team, team.tools(agent, task), team.coworkers(agent, task))
    if all(node.task.internal for node in state.plan.nodes):
        raise SetupError("Every task is internal, so the crew can give no reply. Take internal=True off one.")
    if crew.router:
        _check_router(state)


def _check_router(state: CrewState) -> None:
    router = state.crew.router
    if not state.is_managed:
        raise SetupError("A router chooses among tasks, so it needs process=Process.hierarchical.")
    if isinstance(router, Router):
        state.plan.require([router.on], "the router")
    if isinstance(router, ExampleRouter):
        state.nodes_named(list(router.examples), "the router has examples for")


def _check_task(state: CrewState, node: Node) -> None:
    task = node.task
    if task.fallback and (task.internal or task.required):
        other = "internal" if task.internal else "required"
        raise SetupError(
            f"task {node.name!r} is a fallback, which replies only when no other task fits, so it cannot be {other}."
        )
    if needed := [need.name for need in node.needs if need.task.fallback and not task.fallback]:
        raise SetupError(
            f"task {node.name!r} needs {needed[0]!r}, which runs only when no other task fits. "
            "Make both fallbacks, or take it out of the context: a task with no context sees every earlier reply."
        )
    if isinstance(task, TaskDefinition) and task.must_use:
        _check_must_use(state, node)
    if isinstance(task, TaskDefinition) and task.agent is None:
        if not state.is_managed:
            raise SetupError(
                f"task {node.name!r} has no agent. Give it one with Task(agent=), or let a manager delegate it "
                "with process=Process.hierarchical."
            )
        if not state.team.coworkers(state.team.manager, task):
            raise SetupError(
                f"task {node.name!r} has no agent, and the manager has no team. Add Crew(agents=)."
            )
    if node.each and node.agent_task.human_input:
        raise SetupError(
            f"task {node.name!r} has both for_each and human_input. Put human_input on a later task."
        )
    if not state.names_only:
        output_path(state, node)
    if isinstance(node.each, str) and not state.names_only:
        state.items_for(node)
    elif isinstance(node.each, Node) and not _may_give_items(node.each):
        raise SetupError(
            f"task {node.name!r} works through {node.each.name!r}, which gives no list. Use a task with "
            "for_each, a Step that returns a list, or a task whose output type has a list called `items`."
        )


def _check_must_use(state: CrewState, node: Node) -> None:
    task = node.agent_task
    names = _tools_within_reach(state.team, [Assignment(state.team.agent_for(task), task)])
    for name in task.must_use:
        if names is not None and name not in names:
            raise SetupError(
                f"task {node.name!r} must use {name!r}, but neither its agent nor a coworker has such a tool."
                f"{suggest(name, names) or ' Add it to tools=.'}"
            )


def _tools_within_reach(
    team: Team, start: list[Assignment], outer: tuple[CrewDefinition, ...] = ()
) -> set[str] | None:
    """The names of all tools that some agents can call or have called. None until MCP servers have listed theirs."""
    names: set[str] = set()
    for agent, task in team.reachable_from(start):
        if agent.mcps and agent not in team.mcp_tools:
            return None
        for tool in team.tools(agent, task):
            names.add(tool.name)
            if isinstance(tool, CrewTool) and tool.crew not in outer:
                inner = Team(tool.crew, Inputs(None))
                if (theirs := _tools_within_reach(inner, inner.assignments, (*outer, tool.crew))) is None:
                    return None
                names |= theirs
    return names


def _may_give_items(node: Node) -> bool:
    if not isinstance(node.task, TaskDefinition) or node.each:
        return True
    return node.task._output_type is not None and "items" in node.task._output_type.model_fields


def check_models_and_tools(
    team: Team, needs_prices: bool = False, outer: tuple[CrewDefinition, ...] = ()
) -> None:
    """A missing key, price or sandbox must show before the first call, not at the task that needs it."""
    crew = team.crew
    needs_prices = needs_prices or (current_overrides().budget or crew.budget).usd is not None
    managing = (
        [(crew.manager_agent, None)] if crew.process == "hierarchical" and team.has_manager_model else []
    )
    for agent, task in [*team.assignments, *managing]:
        chain = team.chain(agent)  # this checks its key
        if needs_prices or (task and task.budget and task.budget.usd is not None):
            _check_prices(chain)
        for tool in team.tools(agent, task) if agent else ():
            check_resources(tool._check)
            if isinstance(tool, CrewTool) and tool.crew not in (*outer, crew):
                check_models_and_tools(Team(tool.crew, Inputs(None)), needs_prices, (*outer, crew))


def _check_prices(chain: ModelChain) -> None:
    check_resources(lambda: [required_price(model, Tokens(1, 1)) for model in chain.models])
