"""The state of one kickoff. Definitions are shared between runs; this never is."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from clearcrew._agent.loop import Conversation
from clearcrew._crew.inputs import Inputs
from clearcrew._crew.outputs import TaskOutput
from clearcrew._crew.plan import Node, Plan
from clearcrew._crew.staff import Staff
from clearcrew._runtime.scope import Scope
from clearcrew._text import format_list, suggest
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
        self.conditions: dict[str, str] = {}  # what each `when` was last asked with
        self.conversations: dict[str, Conversation] = {}
        self.shown: dict[str, dict[str, TaskOutput]] = {}  # the outputs that each task was given
        self.scopes: dict[str, Scope] = {}
        self.plans: dict[str, str] = {}
        self.answered_by: list[str] = []
        self.staff = Staff(crew, inputs)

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

    def nodes_named(self, names: Sequence[str], who: str) -> list[Node]:
        for name in names:
            if not isinstance(name, str) or name not in self.plan.by_name:
                tasks = self.plan.by_name
                raise SetupError(
                    f"{who} {name!r}, but the tasks are {format_list(tasks)}.{suggest(str(name), tasks)}"
                )
        return [node for node in self.plan.ordered if node.name in names]

    def skip(self, node: Node, scope: Scope, reason: str) -> None:
        self.skipped[node.name] = reason
        here = scope.child(f"skip:{node.name}", "task", node.name, task=node.name)
        here.span.status, here.span.reason = "skipped", reason
        with here:
            here.finish("")

    def finished(self, nodes: Sequence[Node]) -> list[TaskOutput]:
        return [self.outputs[node.name] for node in nodes if node.name in self.outputs]
