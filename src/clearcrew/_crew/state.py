"""The state of one kickoff. Definitions are shared between runs; this never is."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any

from clearcrew._agent.loop import Conversation
from clearcrew._crew.definitions import CrewDefinition
from clearcrew._crew.inputs import Inputs
from clearcrew._crew.outputs import TaskOutput
from clearcrew._crew.plan import Node, Plan
from clearcrew._crew.team import Team
from clearcrew._runtime.answer import AnswerText
from clearcrew._runtime.scope import Scope
from clearcrew._text import format_list, suggest
from clearcrew._types import Message, Part
from clearcrew.errors import SetupError


@dataclass
class EarlierMessages:
    """What was said before this kickoff's request."""

    messages: dict[tuple[str, ...], Sequence[Message]] = field(default_factory=dict)  # by the reader's inputs
    system: Sequence[Message] = ()  # those that the caller gave
    images: Sequence[str] = ()  # that came with the request

    def for_reader(self, inputs: Iterable[str]) -> Sequence[Message]:
        """What follows the system message of an agent that reads these inputs."""
        return self.messages.get(tuple(sorted(set(inputs))), ())

    def with_instructions(self, own: Message) -> Message:
        """Some APIs take only one system message."""
        added = [Part("instructions", f"\n\n{message.content}", "system message") for message in self.system]
        return Message.of("system", [*own.parts, *added]) if added else own


class CrewState:
    """The dicts are keyed by a task's name."""

    def __init__(self, crew: CrewDefinition, inputs: Inputs, *, names_only: bool = False) -> None:
        self.crew = crew
        self.inputs = inputs
        self.names_only = names_only  # the inputs have no values, as in `check` with none given
        self.is_managed = crew.process == "hierarchical"
        self.plan = Plan(crew.tasks, inputs, in_order=not self.is_managed)
        self.team = Team(crew, inputs)
        self.outputs: dict[str, TaskOutput] = {}
        self.skipped: dict[str, str] = {}  # with the reason
        self.conditions: dict[str, str] = {}  # what each `when` was last asked with
        self.conversations: dict[str, Conversation] = {}  # kept in case the manager sends a task back
        self.shown: dict[str, dict[str, TaskOutput]] = {}  # the outputs that each task was given
        self.reached: dict[str, set[str]] = {}  # the inputs that each task saw, itself or through others
        self.watched: dict[str, list[str]] = {}  # the watched terms that each text holds
        self.texts: dict[str, tuple[str, str]] = {}  # description and expected output, which items share
        self.scopes: dict[str, Scope] = {}
        self.first_rounds: dict[str, int] = {}  # in which a manager first had each task run
        self.own_words: dict[str, Part] = {}  # the part of the request that a task gets in place of the whole
        self.briefings: dict[str, list[Part]] = {}  # what each task is told of the decision that chose it
        self.plans: dict[str, str] = {}  # from `planning=True`
        self.history = EarlierMessages()
        self.answer_text: AnswerText | None = None  # if somebody reads the answer as it is written
        self.last_task: Node | None = None  # whose output is the answer, once nothing can run after it
        self.answered_by: list[str] = []
        self.may_send_back = False  # the manager may yet reject an output, or one that it was built on
        self.held: set[str] = set()  # the tasks whose outputs wait for that, undelivered
        self.edited: set[str] = set()  # the tasks whose text a callback has changed

    @property
    def settled(self) -> set[str]:
        """The tasks that have run or been skipped."""
        return self.outputs.keys() | self.skipped.keys()

    def items_for(self, node: Node) -> list[Any]:
        """The list that a task with `for_each` works through."""
        assert node.each
        if isinstance(node.each, str):
            name, items = node.each, self.inputs.plain[node.each]
        elif node.each.name in self.outputs:
            name, output = node.each.name, self.outputs[node.each.name]
            items = output.to_dict().get("items") if output.items is None else output.items
        else:
            return []  # the task that makes the list was skipped
        if not isinstance(items, list):
            hint = (
                f" On the command line, give a file: {name}=@rows.csv" if isinstance(node.each, str) else ""
            )
            raise SetupError(f"task {node.name!r} works through {name!r}, which is not a list.{hint}")
        return items

    def nodes_named(self, names: Sequence[str], who: str) -> list[Node]:
        """`who` begins the error for an unknown name, as in "the router chose"."""
        tasks = self.plan.by_name
        for name in names:
            if not isinstance(name, str) or name not in tasks:
                raise SetupError(
                    f"{who} {name!r}, but the tasks are {format_list(tasks)}.{suggest(str(name), tasks)}"
                )
        return [node for node in self.plan.ordered if node.name in names]

    def skip(self, node: Node, scope: Scope, reason: str) -> None:
        self.skipped[node.name] = reason
        scope.child(f"skip:{node.name}", "task", node.name, task=node.name).skip(reason)

    def discard(self, name: str, scope: Scope) -> None:
        """Forget a task's output, so that not even an error carries it."""
        output = self.outputs.pop(name)
        scope.run.outputs[:] = [other for other in scope.run.outputs if other is not output]

    def outputs_of(self, nodes: Sequence[Node]) -> list[TaskOutput]:
        """The outputs of those that have run."""
        return [self.outputs[node.name] for node in nodes if node.name in self.outputs]
