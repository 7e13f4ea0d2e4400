"""The state of one kickoff. Definitions are shared between runs; this never is."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from clearcrew._agent.llm import LLM, BaseLLM
from clearcrew._agent.loop import Conversation
from clearcrew._agent.prompt import fill, filled, placeholders
from clearcrew._agent.toolbox import Toolbox
from clearcrew._crew.agent import Agent
from clearcrew._crew.inputs import Inputs
from clearcrew._crew.outputs import TaskOutput
from clearcrew._crew.plan import Node, Plan
from clearcrew._crew.task import Task
from clearcrew._runtime.budget import price_of
from clearcrew._runtime.calls import Route
from clearcrew._runtime.run import surroundings
from clearcrew._runtime.scope import Scope
from clearcrew._values import Message, Tokens, listed, suggest
from clearcrew.errors import SetupError

if TYPE_CHECKING:
    from clearcrew._crew.crew import Crew


class Job:
    def __init__(self, crew: Crew, inputs: Inputs, *, dry: bool = False) -> None:
        self.dry = dry  # the inputs are only names, for `check`
        self.crew = crew
        self.inputs = inputs
        self.is_managed = crew.process == "hierarchical"
        self.plan = Plan(crew.tasks, inputs, in_order=not self.is_managed)
        self.outputs: dict[str, TaskOutput] = {}
        self.skipped: dict[str, str] = {}  # with the reason
        self.conditions: dict[str, bool] = {}
        self.conversations: dict[str, Conversation] = {}
        self.shown: dict[str, dict[str, TaskOutput]] = {}  # the outputs that each task was given
        self.scopes: dict[str, Scope] = {}
        self._llms: dict[str | None, LLM] = {}
        self._check_definitions()

    def _check_definitions(self) -> None:
        crew = self.crew
        for node in self.plan.nodes:
            if isinstance(node.work, Task):
                if node.work.agent is None:
                    raise SetupError(f"task {node.name!r} has no agent. Give it one with Task(agent=).")
                Toolbox(node.work.tools or node.work.agent.tools)
            if isinstance(node.each, str) and not self.dry:
                self.items_for(node)
            elif isinstance(node.each, Node) and not _may_have_items(node.each):
                raise SetupError(
                    f"task {node.name!r} works through {node.each.name!r}, which gives no list. Use a task with "
                    "for_each, a Step that returns a list, or a task whose output type has a list called `items`."
                )
        if crew.manager_agent and self.is_managed:
            self.plan.require(placeholders(crew.manager_agent._persona), "the manager", placeholder=True)
        if crew.router and not self.is_managed:
            raise SetupError("A router chooses among tasks, so it needs process=Process.hierarchical.")
        if (on := getattr(crew.router, "on", None)) and (examples := getattr(crew.router, "examples", None)):
            self.plan.require([on], "the router")
            self.nodes_named(list(examples), "the router has examples for")

    def items_for(self, node: Node) -> list[Any]:
        assert node.each
        if isinstance(node.each, str):
            name, items = node.each, self.inputs.plain[node.each]
        elif output := self.outputs.get(name := node.each.name):
            items = output.to_dict().get("items") if output.items is None else output.items
        else:
            return []  # it was skipped
        if not isinstance(items, list):
            hint = (
                f" On the command line, give a file: {name}=@rows.csv" if isinstance(node.each, str) else ""
            )
            raise SetupError(f"task {node.name!r} works through {name!r}, which is not a list.{hint}")
        return items

    def check_models(self) -> None:
        """A missing key or price must show before the first call, not at the task that needs it."""
        tasks = [node.work for node in self.plan.nodes if isinstance(node.work, Task)]
        routes = [(self.route(task.agent), task.budget) for task in tasks if task.agent]
        routes += [(self.manager_route(), None)] if self.is_managed else []
        whole = surroundings.get().budget or self.crew.budget
        for route, own in routes:
            if whole.usd is not None or (own and own.usd is not None):
                for model in route.models:
                    price_of(model, Tokens(1, 1))

    def nodes_named(self, names: Sequence[str], who: str) -> list[Node]:
        for name in names:
            if not isinstance(name, str) or name not in self.plan.by_name:
                tasks = self.plan.by_name
                raise SetupError(
                    f"{who} {name!r}, but the tasks are {listed(tasks)}.{suggest(str(name), tasks)}"
                )
        return [node for node in self.plan.ordered if node.name in names]

    def route(self, agent: Agent) -> Route:
        route = self._route(agent.llm, agent.max_rpm)
        return route if agent.max_retry_limit is None else route._replace(retries=agent.max_retry_limit)

    def manager_route(self) -> Route:
        """The manager's model, or else the first worker's: never a provider that the user did not choose."""
        manager = self.crew.manager_agent
        if manager and manager.llm:
            return self.route(manager)
        workers = (node.work.agent for node in self.plan.nodes if isinstance(node.work, Task))
        chosen = self.crew.manager_llm or next(
            (agent.llm for agent in [*workers, *self.crew.agents] if agent), None
        )
        return self._route(chosen)

    def _route(self, llm: BaseLLM | str | None, rpm: int | None = None) -> Route:
        if not isinstance(llm, BaseLLM):
            llm = self._llms.get(llm) or self._llms.setdefault(llm, LLM(llm))
        rpm = min(filter(None, [rpm, self.crew.max_rpm]), default=None)
        return llm._route()._replace(rpm=rpm) if rpm else llm._route()

    def images(self, node: Node) -> list[str]:
        return [self.inputs.images[name] for name in node.inputs if name in self.inputs.images]

    def role(self, agent: Agent) -> str:
        return " ".join(filled(agent.role, self.inputs).split())

    def persona(self, agent: Agent) -> Message:
        return Message.of("system", fill(agent._persona, self.inputs, "role"))

    def skip(self, node: Node, scope: Scope, reason: str) -> None:
        self.skipped[node.name] = reason
        here = scope.child(f"skip:{node.name}", "task", node.name, task=node.name)
        here.span.status, here.span.reason = "skipped", reason
        with here:
            here.finish("")

    def finished(self, nodes: Sequence[Node]) -> list[TaskOutput]:
        return [self.outputs[node.name] for node in nodes if node.name in self.outputs]


def _may_have_items(node: Node) -> bool:
    task = node.work
    return not isinstance(task, Task) or bool(
        node.each or (task._type and "items" in task._type.model_fields)
    )
