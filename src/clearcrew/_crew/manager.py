"""The manager: what it is told, and the decisions that code will accept from it."""

from __future__ import annotations

import dataclasses
from collections.abc import Sequence
from dataclasses import dataclass

from clearcrew._agent import words
from clearcrew._agent.loop import Conversation
from clearcrew._agent.prompt import input_block, placeholders, say, unfilled
from clearcrew._agent.typed import Rejected, invalid, read_value
from clearcrew._crew.brief import labelled
from clearcrew._crew.coworkers import toolbox
from clearcrew._crew.job import Job
from clearcrew._crew.outputs import TaskOutput
from clearcrew._crew.plan import Node, with_needs
from clearcrew._crew.task import Step, Task
from clearcrew._json import Json, dumps
from clearcrew._runtime.checks import inspect
from clearcrew._runtime.scope import Scope
from clearcrew._text import format_list
from clearcrew._types import Message, Part


@dataclass(frozen=True, slots=True)
class Decision:
    reason: str
    run: Sequence[str]
    then: str = "finish"
    answer: Sequence[str] | None = None
    note: str = ""

    def record(self, span: Scope) -> None:
        run = f"run {', '.join(self.run)}" if self.run else "run nothing"
        answer = f" with {', '.join(self.answer)}" if self.answer and self.then == "finish" else ""
        span.span.name = f"{run}, then {self.then}" + (answer if self.answer != self.run else "")
        span.span.reason = self.reason
        span.finish(dumps(dataclasses.asdict(self)))


class Manager:
    def __init__(self, job: Job) -> None:
        self.job = job
        self.agent = job.crew.manager_agent
        self.role = job.staff.role(self.agent) if self.agent else "manager"
        self.seen: dict[str, TaskOutput] = {}
        self._conversation: Conversation | None = None

    def persona(self) -> list[Part]:
        return (
            list(self.job.staff.persona(self.agent).parts)
            if self.agent
            else [Part("role", words.MANAGER_ROLE)]
        )

    def has_seen(self, name: str) -> bool:
        return self.seen.get(name) is self.job.outputs.get(name)

    async def decide(self, offered: Sequence[Node], scope: Scope, round_: int) -> Decision:
        async def accept(text: str, call: Scope) -> Decision:
            return _checked(read_value(text, call), offered, self.job)

        conversation = self._brought_up_to_date(offered)
        conversation.schema = decision_schema([node.name for node in offered], may_send_back=bool(self.seen))
        with scope.child(f"decision:{round_}", "decision", f"round {round_}", agent=self.role) as here:
            decision = await conversation.answer(here, accept)
            decision.record(here)
            await inspect(here, self.job.inputs.json, dumps(dataclasses.asdict(decision)))
        return decision

    def _brought_up_to_date(self, offered: Sequence[Node]) -> Conversation:
        news = [out for out in self.job.finished(self.job.plan.nodes) if not self.has_seen(out.name)]
        self.seen |= {output.name: output for output in news}
        parts = labelled(news)
        if self.seen or self._conversation:
            parts.append(say(f"\n\n{words.DECIDE_AGAIN}"))
        if self._conversation is None:
            tools = toolbox(self.job.staff, self.agent.tools if self.agent else ())
            self._conversation = Conversation(
                self.job.staff.route(self.agent), [self.system(offered)], "decision", tools
            )
            parts = self.request() + parts
        self._conversation.tell(*parts or [say(words.NO_INPUTS)])
        return self._conversation

    def system(self, offered: Sequence[Node]) -> Message:
        return Message.of("system", [*self.persona(), say(words.MANAGER + "".join(map(_entry, offered)))])

    def request(self) -> list[Part]:
        known = placeholders(self.agent._persona) if self.agent else []
        inputs, lists = self.job.inputs, {node.each for node in self.job.plan.nodes}
        texts = {
            n: f"[{len(inputs.plain[n])} items]" if n in lists else inputs[n]
            for n in inputs
            if n not in known
        }
        return [part for name, text in texts.items() for part in input_block(name, text)]


def _entry(node: Node) -> str:
    task = node.work
    assert isinstance(task, Task | Step)
    role = unfilled(task.agent.role) if isinstance(task, Task) and task.agent else ""
    notes = [role if task.name or not node.name.startswith(role[:4].lower()) else ""]
    notes += [f"after {need.name}" for need in node.needs]
    notes += ["works from the chosen tasks above it" * node.follows, "always runs" * task.required]
    remarks = "; ".join(filter(None, notes))
    return f"\n- {node.name}{f' ({remarks})' if remarks else ''}: {unfilled(task.description)}"


def decision_schema(names: list[str], *, may_send_back: bool) -> dict[str, Json]:
    tasks = {"type": "array", "items": {"type": "string", "enum": names}}
    then = {"type": "string", "enum": ["finish", "review"]}
    properties = {"reason": {"type": "string"}, "run": tasks, "then": then, "answer": tasks}
    schema: dict[str, Json] = {"type": "object", "properties": properties, "required": list(properties)}
    if may_send_back:
        properties["note"] = {"type": "string"}
    return schema


def _checked(value: Json, offered: Sequence[Node], job: Job) -> Decision:
    if not isinstance(value, dict) or "run" not in value or value.get("then") not in ("finish", "review"):
        raise _unusable('a decision needs "reason", "run", "answer", and "then" as "finish" or "review"')
    run = _names(value["run"], offered)
    answer = None if value.get("answer") is None else _names(value["answer"], offered)
    if value["then"] == "review" and not run:
        raise _unusable('"review" needs a task to run; to end, say "finish"')
    if value["then"] == "finish":
        coming = with_needs(node for node in offered if node.name in run or node.work.required)
        if absent := [n for n in answer or () if n not in job.outputs and job.plan.by_name[n] not in coming]:
            raise _unusable(f'the answer names {format_list(absent)}, which has not run and is not in "run"')
    return Decision(str(value.get("reason") or ""), run, value["then"], answer, str(value.get("note") or ""))


def _names(value: Json, offered: Sequence[Node]) -> list[str]:
    names = [node.name for node in offered]
    given = value if isinstance(value, list) else [value]
    if unknown := [name for name in given if name not in names]:
        raise _unusable(
            f"the decision names the unknown task {format_list(unknown)}; the tasks are {format_list(names)}"
        )
    return [name for name in names if name in given]


def _unusable(problem: str) -> Rejected:
    return dataclasses.replace(
        invalid(problem), fix="Give the manager a stronger model, or the crew a router."
    )
