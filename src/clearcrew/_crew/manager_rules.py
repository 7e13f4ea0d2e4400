"""Which inputs the manager is shown, and whether its model, or the planner's, is one that the user chose."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection, Iterator
from urllib.parse import urlsplit

from clearcrew._agent.parts import placeholders
from clearcrew._crew.definitions import AgentDefinition, TaskDefinition
from clearcrew._crew.plan import Node
from clearcrew._crew.state import CrewState
from clearcrew._crew.team import Team
from clearcrew._runtime.scope import Scope
from clearcrew._runtime.step import is_format_1
from clearcrew._text import format_list
from clearcrew.errors import SetupError
from clearcrew.models import Model


def check_manager(state: CrewState, scope: Scope) -> None:
    """Raise before the first call if the manager or the planner is sure to be asked, and may not be."""
    state.team.is_format_1 = is_format_1(scope)
    if problem := next(manager_problems(state), None):
        raise SetupError(problem)


def manager_problems(state: CrewState, *, with_models: bool = True) -> Iterator[str]:
    """`with_models` compares the agents' providers, which needs their keys."""
    crew = state.crew
    must_route = state.is_managed and not crew.router and len(state.plan.nodes) > len(state.plan.opening) + 1
    delegates = any(isinstance(task, TaskDefinition) and not task.agent for task in crew.tasks)
    is_asked = must_route or (state.is_managed and (crew.review or delegates))
    if is_asked and (with_models or not state.team.has_manager_model) and (problem := model_problem(state)):
        yield problem
    if must_route and (problem := blind_problem(state)):
        yield problem
    if with_models and crew.planning and not (crew.planning_llm or crew.manager_llm):
        yield from _planner_problems(state)


def shown_inputs(state: CrewState) -> list[str]:
    """The inputs that are meant for a model. What a Step or a `when` takes as an argument is meant for code."""
    if state.team.is_format_1:
        return list(state.inputs)
    manager = state.crew.manager_agent
    named = set(manager._placeholders if manager else ())
    for node in state.plan.nodes:
        is_for_model = isinstance(node.task, TaskDefinition)
        named.update(node.inputs if is_for_model else placeholders(node.task.description))
    return [name for name in state.inputs if name in named]


def is_blind(state: CrewState, node: Node) -> bool:
    """Whether a task has nothing to work from, as only the manager's own texts name the request."""
    manager = state.crew.manager_agent
    if not (manager and manager._placeholders and node.follows):
        return False
    return not any(other.inputs for other in state.plan.nodes)


def blind_problem(state: CrewState) -> str | None:
    """Why the manager cannot tell which tasks a request needs, if it cannot."""
    if not state.inputs or shown_inputs(state):
        return None
    example = getattr(state.crew.router, "on", None) or max(state.inputs, key=lambda n: len(state.inputs[n]))
    return (
        f"The manager would choose tasks without the request: no task's text names {format_list(state.inputs)}. "
        f"Put the input that it needs in the description of a Task or a Step, as in {{{example}}}."
    )


def model_problem(state: CrewState) -> str | None:
    """Why the manager has no model that it may use, if it has none."""
    crew, team = state.crew, state.team
    if team.is_format_1 or crew.manager_llm or (crew.manager_agent and crew.manager_agent.llm):
        return None
    if not team.has_manager_model:
        return (
            "The manager needs a model, and no agent of this crew has one to lend. Name it with manager_llm=."
        )
    if not _has_several_providers(team):
        return None
    private = _private_input(state, shown_inputs(state)) or _private_source(state)
    return private and (
        f"The agents use several providers, and the manager could carry {private} from one to another. "
        "Name a model that may see it all with manager_llm=."
    )


def _planner_problems(state: CrewState) -> Iterator[str]:
    texts = [task.description for task in state.crew.tasks if isinstance(task, TaskDefinition)]
    if state.team.is_format_1 or not texts or not _has_several_providers(state.team):
        return
    if private := _private_input(state, placeholders(*texts)):
        yield (
            f"The agents use several providers, and the planner could carry {private} from one to another. "
            "Name a model that may see it all with planning_llm=."
        )


def _providers(team: Team, agent: AgentDefinition | None) -> frozenset[str]:
    """Where an agent's prompts may go, fallbacks included. Two ports of one machine may be two providers' gateways."""
    return frozenset(map(_provider_of, team.chain(agent).models))


def _provider_of(model: Model) -> str:
    """The embedded and scripted models count as one provider. Any other model with no address stands for itself."""
    if model._is_in_process:
        return "this process"
    return urlsplit(model.url or "").netloc or model.name


def _all_providers(team: Team) -> set[frozenset[str]]:
    return {_providers(team, agent) for agent in [None, *team.reachable_agents]}


def _has_several_providers(team: Team) -> bool:
    return len(_all_providers(team)) > 1


def _private_input(state: CrewState, names: Collection[str]) -> str | None:
    """One of `names` that the tasks do not give to every provider."""
    team = state.team
    given_to: defaultdict[str, set[frozenset[str]]] = defaultdict(set)
    for node in state.plan.nodes:
        if isinstance(task := node.task, TaskDefinition):
            agent = team.agent_for(task)
            readers = {_providers(team, reader) for reader in [agent, *team.coworkers(agent, task)]}
            for name in node.inputs:
                given_to[name] |= readers
    everyone = _all_providers(team)
    return next((f"the input {name!r}" for name in names if given_to[name] != everyone), None)


def _private_source(state: CrewState) -> str | None:
    """Something besides the inputs that an output may quote, and that not every provider is given."""
    for node in state.plan.nodes:
        if not isinstance(node.task, TaskDefinition):
            return f"the output of {node.name!r}"
    for agent, task in state.team.assignments:
        has_store = agent.knowledge or agent.knowledge_sources or agent.memory or state.crew.memory
        if has_store or agent.mcps or state.team.tools(agent, task):
            return f"what the agent {agent.role.strip()!r} looks up"
    return None
