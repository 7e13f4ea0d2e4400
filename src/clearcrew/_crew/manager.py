"""The manager: what it is told, and how it is asked to decide."""

from __future__ import annotations

import dataclasses
from collections.abc import Collection, Sequence

import clearcrew._prompts as prompts
from clearcrew._agent.loop import Conversation
from clearcrew._agent.parts import input_block, library, name_placeholders
from clearcrew._agent.structured_output import parse_reply
from clearcrew._crew.coworkers import build_toolbox
from clearcrew._crew.decision import Decision, bad_decision, decision_schema, read_decision
from clearcrew._crew.definitions import OPEN_ANSWER, TaskDefinition
from clearcrew._crew.manager_rules import blind_problem, is_blind, model_problem, shown_inputs
from clearcrew._crew.outputs import TaskOutput
from clearcrew._crew.plan import Node
from clearcrew._crew.state import CrewState
from clearcrew._crew.task_prompt import output_blocks
from clearcrew._json import dumps, parse_if_json
from clearcrew._runtime.hooks import run_checks
from clearcrew._runtime.scope import Scope
from clearcrew._runtime.step import is_format_1
from clearcrew._types import Message, Part
from clearcrew.errors import SetupError

_LONGEST_REPEATED = 2_000  # characters of an input that the manager's own texts hold already


class Manager:
    def __init__(self, state: CrewState) -> None:
        self._state = state
        self._agent = state.crew.manager_agent
        self._conversation: Conversation | None = None
        self.role = state.team.role(self._agent) if self._agent else "manager"
        self.seen: dict[str, TaskOutput] = {}  # the outputs that it has been shown
        self.reminder = ""  # of what its answer leaves out, to say before its next decision

    def has_seen(self, name: str) -> bool:
        return self.seen.get(name) is self._state.outputs.get(name)

    async def decide(
        self, offered: Sequence[Node], parent: Scope, round_: int, *, has_proposal: bool
    ) -> Decision:
        """With `has_proposal`, the manager is reviewing an answer that it has chosen already."""
        state = self._state
        if self._conversation is None:  # a router has hidden until now that the manager would be needed
            must_route = len(offered) > 1 and state.outputs.keys() <= {n.name for n in state.plan.opening}
            if problem := model_problem(state) or (must_route and blind_problem(state)):
                raise SetupError(problem)
        with parent.child(f"decision:{round_}", "decision", f"round {round_}", agent=self.role) as scope:
            decision = None
            if round_ == 1 and state.team.chain(self._agent).is_small and not is_format_1(scope):
                from clearcrew._crew.narrow import decide_narrowly  # its patterns are slow to compile

                decision = await decide_narrowly(state, self._describe_team, offered, scope)
            decision = decision or await self._ask(offered, scope, round_, has_proposal)
            decision.record(scope)
            await run_checks(scope, state.inputs.json, decision.to_json())
        return decision

    async def _ask(self, offered: Sequence[Node], scope: Scope, round_: int, has_proposal: bool) -> Decision:
        state, has_asked = self._state, False
        has_candidate = any(not state.plan.by_name[name].task.internal for name in state.outputs)

        async def accept(text: str, call: Scope) -> Decision:
            nonlocal has_asked
            decision = read_decision(parse_reply(text, call, conversation.schema), offered, state)
            if decision.run or decision.answer is not None or has_proposal or not has_candidate:
                return decision
            # It may mean that the last output is the reply, or that nothing fits and that was only a label.
            recorded = scope.parent and scope.parent.recorded_result(f"decision:{round_}")
            if recorded and parse_if_json(recorded.text) == parse_if_json(decision.to_json()):
                return decision
            if has_asked:
                return dataclasses.replace(decision, answer=[])
            has_asked = True
            raise bad_decision(
                '"answer" must list the tasks whose outputs are the reply, or be [] if none is'
            )

        listed = [node for node in offered if node not in state.plan.opening]  # those have run
        conversation = self._update_conversation(listed)
        conversation.schema = decision_schema(listed)
        return await conversation.answer(scope, accept)

    def _update_conversation(self, offered: Sequence[Node]) -> Conversation:
        """Tell the manager the request, the first time, and every output that it has not seen."""
        state = self._state
        new = [output for output in state.outputs_of(state.plan.nodes) if not self.has_seen(output.name)]
        self.seen |= {output.name: output for output in new}
        parts = output_blocks(new)
        if self.reminder:
            parts.append(library(f"\n\n{self.reminder}"))
            self.reminder = ""
        if self._conversation or any(not state.plan.by_name[name].task.internal for name in self.seen):
            parts.append(library(f"\n\n{prompts.DECIDE_AGAIN}"))
        if self._conversation is None:
            toolbox = build_toolbox(state.team, self._agent.tools if self._agent else ())
            messages = [self.system_message(offered), *state.history.for_reader(shown_inputs(state))]
            self._conversation = Conversation(state.team.chain(self._agent), messages, "decision", toolbox)
            parts = (self.request_parts() or [library(prompts.NO_INPUTS)]) + parts
        self._conversation.add_user_message(*parts)
        return self._conversation

    def system_message(self, offered: Sequence[Node]) -> Message:
        return Message.of("system", [*self.persona(), library(prompts.MANAGER), *self._task_list(offered)])

    def _describe_team(self, offered: Sequence[Node]) -> Message:
        return Message.of("system", [*self.persona(), *self._task_list(offered)])

    def _task_list(self, offered: Sequence[Node]) -> list[Part]:
        return [
            library(prompts.TASKS),
            *(part for node in offered for part in _task_entry(self._state, node)),
        ]

    def request_parts(self, without: Collection[str] = ()) -> list[Part]:
        """Each input that is meant for it. Of a list, it gets only the length."""
        inputs, lists = self._state.inputs, {node.each for node in self._state.plan.nodes}
        known = self._agent._placeholders if self._agent else []
        # An input that only its own texts name is the request, which belongs in the turn that it answers.
        read = {name for node in self._state.plan.nodes for name in node.inputs}
        parts = []
        for name in shown_inputs(self._state):
            if name in without:
                continue
            if name in lists:
                parts += input_block(name, f"[{len(inputs.plain[name])} items]")
            elif name in known and (name in read or len(inputs[name]) > _LONGEST_REPEATED):
                parts.append(library(prompts.GIVEN_ABOVE.format(input=name)))
            else:
                parts += input_block(name, inputs[name])
        return parts

    def persona(self) -> Sequence[Part]:
        if self._agent:
            return self._state.team.system_message(self._agent).parts
        return [library(prompts.MANAGER_ROLE)]


def _task_entry(state: CrewState, node: Node) -> list[Part]:
    """One line of the manager's list of tasks."""
    task, notes = node.task, []
    if isinstance(task, TaskDefinition) and task.agent:
        notes.append("".join(part.text for part in name_placeholders(task.agent.role, node.name)))
    notes += [prompts.TASK_NEEDS.format(task=need.name) for need in node.needs]
    if is_blind(state, node):
        notes.append(prompts.TASK_BLIND)
    elif node.follows and node is not state.plan.ordered[0]:
        notes.append(prompts.TASK_FOLLOWS)
    if task.required and node.name not in state.outputs:
        notes.append(prompts.TASK_REQUIRED)
    if task.internal:
        notes.append(prompts.TASK_INTERNAL)
    if task.fallback:
        notes.append(prompts.TASK_FALLBACK)
    remarks = f" ({'; '.join(filter(None, notes))})" if any(notes) else ""
    options = [node.name, [need.name for need in node.needs], node.follows, task.required]
    parts = [
        library(f"\n- {node.name}{remarks}: ", option=dumps([*options, task.internal, task.fallback])),
        *name_placeholders(task.description, node.name),
    ]
    if isinstance(task, TaskDefinition) and task.expected_output.strip() not in ("", OPEN_ANSWER):
        parts += [library(prompts.TASK_GIVES), *name_placeholders(task.expected_output, node.name)]
    return parts
