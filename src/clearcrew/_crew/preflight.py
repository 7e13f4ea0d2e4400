"""All that can be found wrong with a kickoff before it costs anything."""

from __future__ import annotations

from clearcrew._agent.prompt import placeholders
from clearcrew._crew.coworkers import toolbox
from clearcrew._crew.inputs import Inputs
from clearcrew._crew.job import Job
from clearcrew._crew.plan import Node
from clearcrew._crew.staff import Staff
from clearcrew._crew.task import Task
from clearcrew._crew.tasks import output_path
from clearcrew._crew.team_tools import CrewTool
from clearcrew._runtime.budget import price_of
from clearcrew._runtime.config import run_overrides
from clearcrew._types import Tokens
from clearcrew.errors import SetupError


def check_definitions(job: Job) -> None:
    crew, staff = job.crew, job.staff
    for node in job.plan.nodes:
        try:
            _check_task(job, node)
        except SetupError as error:
            raise node.work._located(error) from None
    for agent in [*staff.working, *filter(None, [crew.manager_agent if job.is_managed else None])]:
        job.plan.require(placeholders(agent._persona), f"the agent {agent.role.strip()!r}", placeholder=True)
    for agent, task in staff.posts:
        toolbox(staff, staff.tools(agent, task), staff.coworkers(agent, task))
    if crew.router and not job.is_managed:
        raise SetupError("A router chooses among tasks, so it needs process=Process.hierarchical.")
    if (on := getattr(crew.router, "on", None)) and (examples := getattr(crew.router, "examples", None)):
        job.plan.require([on], "the router")
        job.nodes_named(list(examples), "the router has examples for")


def _check_task(job: Job, node: Node) -> None:
    if isinstance(node.work, Task) and node.work.agent is None:
        if not job.is_managed:
            raise SetupError(
                f"task {node.name!r} has no agent. Give it one with Task(agent=), or let a manager delegate it "
                "with process=Process.hierarchical."
            )
        if not job.staff.coworkers(job.staff.manager, node.work):
            raise SetupError(
                f"task {node.name!r} has no agent, and the manager has no team. Add Crew(agents=)."
            )
    if node.each and getattr(node.work, "human_input", False):
        raise SetupError(
            f"task {node.name!r} has both for_each and human_input. Put human_input on a later task."
        )
    if not job.dry:
        output_path(job, node)
    if isinstance(node.each, str) and not job.dry:
        job.items_for(node)
    elif isinstance(node.each, Node) and not _may_have_items(node.each):
        raise SetupError(
            f"task {node.name!r} works through {node.each.name!r}, which gives no list. Use a task with "
            "for_each, a Step that returns a list, or a task whose output type has a list called `items`."
        )


def _may_have_items(node: Node) -> bool:
    task = node.work
    return not isinstance(task, Task) or bool(
        node.each or (task._type and "items" in task._type.model_fields)
    )


def check_means(staff: Staff, in_dollars: bool = False, checked: tuple[object, ...] = ()) -> None:
    """A missing key, price or sandbox must show before the first call, not at the task that needs it."""
    crew = staff.crew
    in_dollars = in_dollars or (run_overrides.get().budget or crew.budget).usd is not None
    managing = [(crew.manager_agent, None)] if crew.process == "hierarchical" else []
    for agent, task in [*staff.posts, *managing]:
        for model in staff.route(agent).models:
            is_limited = in_dollars or (task and task.budget and task.budget.usd is not None)
            if is_limited and not run_overrides.get().replays:
                price_of(model, Tokens(1, 1))
        for tool in staff.tools(agent, task) if agent else ():
            if not run_overrides.get().replays:
                tool._check()
            if isinstance(tool, CrewTool) and tool.crew not in (*checked, crew):
                check_means(Staff(tool.crew, Inputs(None)), in_dollars, (*checked, crew))
