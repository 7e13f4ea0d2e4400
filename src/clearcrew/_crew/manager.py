"""The manager: what it is told, and the decisions that code accepts from it."""

from __future__ import annotations

import dataclasses
from collections.abc import Sequence
from dataclasses import dataclass

import clearcrew._prompts as prompts
from clearcrew._agent.loop import Conversation
from clearcrew._agent.parts import input_block, library, tag_placeholders
from clearcrew._agent.structured_output import AnswerRejected, invalid_output, parse_reply
from clearcrew._crew.coworkers import build_toolbox
from clearcrew._crew.definitions import TaskDefinition
from clearcrew._crew.manager_rules import blind_problem, model_problem, shown_inputs
from clearcrew._crew.outputs import TaskOutput
from clearcrew._crew.plan import Node, with_needs
from clearcrew._crew.state import CrewState
from clearcrew._crew.task_prompt import output_blocks
from clearcrew._json import Json, dumps, parse_if_json
from clearcrew._runtime.hooks import run_checks
from clearcrew._runtime.scope import Scope
from clearcrew._text import format_list
from clearcrew._types import Message, Part
from clearcrew.errors import SetupError


@dataclass(frozen=True, slots=True)
class Decision:
    reason: str
    run: Sequence[str]
    then: str = "finish"  # or "review"
    answer: Sequence[str] | None = None  # the tasks whose outputs form the reply
    note: str = ""

    def to_json(self) -> str:
        return dumps(dataclasses.asdict(self))

    def record(self, scope: Scope) -> None:
        name = f"run {', '.join(self.run) or 'nothing'}, then {self.then}"
        if self.answer and self.answer != self.run and self.then == "finish":
            name += f" with {', '.join(self.answer)}"
        scope.span.name, scope.span.reason = name, self.reason
        scope.finish(self.to_json())


class Manager:
    def __init__(self, state: CrewState) -> None:
        self._state = state
        self._agent = state.crew.manager_agent
        self._conversation: Conversation | None = None
        self.role = state.team.role(self._agent) if self._agent else "manager"
        self.seen: dict[str, TaskOutput] = {}  # the outputs that it has been shown
        self.would_drop: Sequence[str] = ()  # those that it was shown because it had left them out unread

    def has_seen(self, name: str) -> bool:
        return self.seen.get(name) is self._state.outputs.get(name)

    async def decide(
        self, offered: Sequence[Node], parent: Scope, round_: int, *, has_proposal: bool
    ) -> Decision:
        """With `has_proposal`, the manager is reviewing an answer that it has chosen already."""
        key, has_asked = f"decision:{round_}", False

        async def accept(text: str, call: Scope) -> Decision:
            nonlocal has_asked
            decision = _read_decision(parse_reply(text, call, conversation.schema), offered, self._state)
            if decision.run or decision.answer is not None or has_proposal or not self._state.outputs:
                return decision
            # It may mean that the last output is the reply, or that nothing fits and that was only a label.
            recorded = parent.recorded_result(key)
            if recorded and parse_if_json(recorded.text) == parse_if_json(decision.to_json()):
                return decision
            if has_asked:
                return dataclasses.replace(decision, answer=[])
            has_asked = True
            raise _bad_decision(
                '"answer" must list the tasks whose outputs are the reply, or be [] if none is'
            )

        if self._conversation is None:  # a router has hidden until now that the manager would be needed
            must_route = len(offered) > 1 and not self._state.outputs
            if problem := model_problem(self._state) or (must_route and blind_problem(self._state)):
                raise SetupError(problem)
        conversation = self._update_conversation(offered)
        conversation.schema = _decision_schema([node.name for node in offered], may_send_back=bool(self.seen))
        with parent.child(key, "decision", f"round {round_}", agent=self.role) as scope:
            decision = await conversation.answer(scope, accept)
            decision.record(scope)
            await run_checks(scope, self._state.inputs.json, decision.to_json())
        return decision

    def _update_conversation(self, offered: Sequence[Node]) -> Conversation:
        """Tell the manager the request, the first time, and every output that it has not seen."""
        state = self._state
        new = [output for output in state.outputs_of(state.plan.nodes) if not self.has_seen(output.name)]
        self.seen |= {output.name: output for output in new}
        parts = output_blocks(new)
        if self.seen or self._conversation:
            parts.append(library(f"\n\n{prompts.DECIDE_AGAIN}"))
        if self._conversation is None:
            toolbox = build_toolbox(state.team, self._agent.tools if self._agent else ())
            system = self.system_message(offered)
            self._conversation = Conversation(state.team.chain(self._agent), [system], "decision", toolbox)
            parts = self.request_parts() + parts
        self._conversation.add_user_message(*parts or [library(prompts.NO_INPUTS)])
        return self._conversation

    def system_message(self, offered: Sequence[Node]) -> Message:
        tasks = [part for node in offered for part in _task_entry(node)]
        return Message.of("system", [*self.persona(), library(prompts.MANAGER), *tasks])

    def request_parts(self) -> list[Part]:
        """Each input for it that its own texts do not hold. Of a list, it gets only the length."""
        inputs, lists = self._state.inputs, {node.each for node in self._state.plan.nodes}
        known = self._agent._placeholders if self._agent else []
        parts = []
        for name in shown_inputs(self._state):
            if name not in known:
                parts += input_block(
                    name, f"[{len(inputs.plain[name])} items]" if name in lists else inputs[name]
                )
        return parts

    def persona(self) -> Sequence[Part]:
        if self._agent:
            return self._state.team.system_message(self._agent).parts
        return [library(prompts.MANAGER_ROLE)]


def _task_entry(node: Node) -> list[Part]:
    """One line of the manager's list of tasks."""
    task, notes = node.task, []
    if isinstance(task, TaskDefinition) and task.agent:
        role = tag_placeholders(task.agent.role)
        # A name that was made from the role says the role already.
        if role and (task.name or not node.name.startswith(role[:4].lower())):
            notes.append(role)
    notes += [prompts.TASK_NEEDS.format(task=need.name) for need in node.needs]
    if node.follows:
        notes.append(prompts.TASK_FOLLOWS)
    if task.required:
        notes.append(prompts.TASK_REQUIRED)
    remarks = f" ({'; '.join(notes)})" if notes else ""
    options = dumps([node.name, [need.name for need in node.needs], node.follows, task.required])
    description = Part("instructions", tag_placeholders(task.description), node.name)
    return [library(f"\n- {node.name}{remarks}: ", option=options), description]


def _decision_schema(names: list[str], *, may_send_back: bool) -> dict[str, Json]:
    tasks = {"type": "array", "items": {"type": "string", "enum": names}}
    then = {"type": "string", "enum": ["finish", "review"]}
    properties = {"reason": {"type": "string"}, "run": tasks, "then": then, "answer": tasks}
    schema: dict[str, Json] = {"type": "object", "properties": properties, "required": list(properties)}
    if may_send_back:
        properties["note"] = {"type": "string"}
    return schema


def _read_decision(value: Json, offered: Sequence[Node], state: CrewState) -> Decision:
    if not isinstance(value, dict) or "run" not in value or value.get("then") not in ("finish", "review"):
        raise _bad_decision('a decision needs "reason", "run", "answer", and "then" as "finish" or "review"')
    run = _read_names(value["run"], offered)
    answer = None if value.get("answer") is None else _read_names(value["answer"], offered)
    if value["then"] == "review" and not run:
        raise _bad_decision('"review" needs a task to run; to end, say "finish"')
    if value["then"] == "finish":
        coming = with_needs(node for node in offered if node.name in run or node.task.required)
        if absent := [
            n for n in answer or () if n not in state.outputs and state.plan.by_name[n] not in coming
        ]:
            raise _bad_decision(
                f'the answer names {format_list(absent)}, which has not run and is not in "run"'
            )
    return Decision(str(value.get("reason") or ""), run, value["then"], answer, str(value.get("note") or ""))


def _read_names(value: Json, offered: Sequence[Node]) -> list[str]:
    names = [node.name for node in offered]
    given = value if isinstance(value, list) else [value]
    if unknown := [name for name in given if name not in names]:
        raise _bad_decision(
            f"the decision names the unknown task {format_list(unknown)}; the tasks are {format_list(names)}"
        )
    return [name for name in names if name in given]


def _bad_decision(problem: str) -> AnswerRejected:
    return invalid_output(problem, "Give the manager a stronger model, or the crew a router.")
