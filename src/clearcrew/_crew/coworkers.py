"""An agent's conversation, with all that it can call: its tools, its coworkers and whole crews."""

from __future__ import annotations

import inspect
import re
from collections.abc import Mapping, Sequence
from typing import Any

from clearcrew._agent import words
from clearcrew._agent.loop import Conversation, as_text
from clearcrew._agent.prompt import filled, input_block, output_block, say
from clearcrew._agent.tool_use import ToolUse
from clearcrew._agent.toolbox import Action, Outcome, Toolbox, Use
from clearcrew._crew import inputs
from clearcrew._crew.agent import Agent
from clearcrew._crew.code import notify
from clearcrew._crew.delegation import Ledger, Material
from clearcrew._crew.forethought import forethought
from clearcrew._crew.outputs import Turn
from clearcrew._crew.staff import Staff
from clearcrew._crew.task import Step, Task
from clearcrew._crew.team_tools import AgentTool, CrewTool
from clearcrew._findings import Fault
from clearcrew._json import Json, to_text
from clearcrew._runtime.budget import Budget, Meter
from clearcrew._runtime.scope import Scope
from clearcrew._text import clip, format_list
from clearcrew._types import Reply, ToolSpec
from clearcrew.errors import SetupError
from clearcrew.tools import BaseTool
from clearcrew.tools._base import wire_name

_TEXT = {"type": "string"}
_TYPES: dict[str, Json] = {
    "int": {"type": "integer"},
    "float": {"type": "number"},
    "bool": {"type": "boolean"},
    "list": {"type": "array", "items": _TEXT},
}
_DECLINED = re.compile(r"\W*NOT_MY_ROLE\b\W*(.*)", re.DOTALL)


def converse(
    staff: Staff, agent: Agent, task: Task | None, material: Material, schema: Json = None
) -> Conversation:
    tools = toolbox(staff, staff.tools(agent, task), staff.coworkers(agent, task), material)
    conversation = Conversation(
        staff.route(agent), [staff.persona(agent)], "work", tools, schema, agent.max_iter
    )
    conversation.may_compact = agent.respect_context_window
    if callback := agent.step_callback or staff.crew.step_callback:

        async def on_turn(reply: Reply, call: Scope) -> None:
            turn = Turn(call.span.agent, call.span.task, reply.text, [tool.name for tool in reply.calls])
            await notify(call, "callback", callback, turn)

        conversation.on_turn = on_turn
    return conversation


def toolbox(
    staff: Staff, tools: Sequence[BaseTool], coworkers: Sequence[Agent] = (), material: Material | None = None
) -> Toolbox:
    if not tools and not coworkers:
        return Toolbox()
    ledger = Ledger(material or Material())
    actions: list[Action] = [Delegate(staff, coworkers, ledger)] if coworkers else []
    for tool in tools:
        if isinstance(tool, AgentTool):
            actions.append(Delegate(staff, [tool.agent], ledger, tool))
        else:
            actions.append(AskCrew(tool, ledger) if isinstance(tool, CrewTool) else ToolUse(tool))
    return Toolbox(actions)


def hold_to_time(agent: Agent, scope: Scope) -> None:
    if agent.max_execution_time:
        scope.hold_to(Meter(Budget(seconds=agent.max_execution_time), f"the agent {scope.span.agent!r}"))


class Delegate(Action):
    """`delegate`, with a choice of coworker, or one agent as a tool of its own."""

    def __init__(
        self, staff: Staff, coworkers: Sequence[Agent], ledger: Ledger, tool: AgentTool | None = None
    ) -> None:
        self._staff, self._ledger = staff, ledger
        self._roster = {staff.role(agent): agent for agent in coworkers}
        if len(self._roster) < len(coworkers):
            raise SetupError(
                "Two coworkers have the same role, so a delegator cannot tell them apart. Rename one."
            )
        choice = {} if tool else {"coworker": {"type": "string", "enum": list(self._roster)}}
        brief = {name: _TEXT | {"description": meaning} for name, meaning in words.BRIEF_FIELDS.items()}
        earlier = {"use_results": {"type": "array", "items": _TEXT, "description": words.USE_RESULTS}}
        parameters = {
            "type": "object",
            "properties": choice | brief | earlier,
            "required": [*choice, "task", "expected_output"],
        }
        self.name = tool.name if tool else "delegate"
        description = (
            filled(tool.description, staff.inputs)
            if tool
            else words.DELEGATE + "".join(map(self._entry, coworkers))
        )
        self.spec = ToolSpec(wire_name(self.name), description, parameters)

    def _entry(self, agent: Agent) -> str:
        tools = ", ".join(tool.name for tool in self._staff.tools(agent, None))
        goal = " ".join(filled(agent.goal, self._staff.inputs).split())
        return f"\n- {self._staff.role(agent)}: {goal}" + (f" (tools: {tools})" if tools else "")

    async def run(self, use: Use) -> Outcome:
        given, remark = use.arguments()
        remarks = [remark]
        role = self._role(given.get("coworker"), use, remarks)
        brief = _brief(given, use, remarks)
        named = self._named_results(given.get("use_results") or [], brief, remarks)
        material, agent = self._ledger.material, self._roster[role]

        async def work(here: Scope) -> str:
            hold_to_time(agent, here)
            here.definitions = here.definitions | {"agent": agent}
            conversation = converse(self._staff, agent, None, material._replace(outputs=named))
            results = [part for name, text in named.items() for part in output_block(name, text)]
            prompt = [say(brief), *material.inputs, *results]
            prompt += await forethought(self._staff, agent, conversation, prompt, here)
            conversation.tell(prompt[0], say(words.MAY_DECLINE), *prompt[1:], images=material.images)
            text = await here.in_time(conversation.answer(here, as_text))
            if declined := _DECLINED.match(text):
                fix = "Give the team a member for such work, or sharpen the coworkers' goals."
                raise Fault("role-mismatch", f"{role!r} declined the brief: {clip(declined[1])}", fix)
            return text

        sources = dict.fromkeys(part.source for part in material.inputs if part.kind == "input")
        return await self._ledger.hand_over(
            use, role, {"brief": brief, "inputs": list(sources), "context": list(named)}, remarks, work
        )

    def close(self, scope: Scope) -> None:
        self._ledger.close(scope)

    def _role(self, given: Json, use: Use, remarks: list[str | None]) -> str:
        if isinstance(given, str) and given in self._roster:
            return given
        said = set(re.findall(r"\w+", to_text(given).casefold())) - {"the", "a", "our"}
        words_of = {role: set(re.findall(r"\w+", role.casefold())) for role in self._roster}
        fitting = [role for role, own in words_of.items() if said and (said <= own or own <= said)]
        if given is None and len(self._roster) == 1:
            return next(iter(self._roster))
        if len(fitting) != 1:
            raise use.bad_arguments(f"coworker must be one of {format_list(self._roster)}, not {given!r}")
        remarks.append(f"took {given!r} to mean {fitting[0]!r}")
        return fitting[0]

    def _named_results(self, given: Json, brief: str, remarks: list[str | None]) -> Mapping[str, str]:
        results = self._ledger.results
        names = [str(name) for name in given] if isinstance(given, list) else [str(given)]
        if unknown := [name for name in names if name not in results]:  # too much is safer than too little
            remarks.append(
                f"there is no result {format_list(unknown)}, so it got all {len(results)} earlier ones"
            )
            return dict(results)
        mentioned = re.findall(r"\br\d+\b", brief)
        return {name: results[name] for name in [*names, *mentioned] if name in results}


def _brief(given: dict[str, Json], use: Use, remarks: list[str | None]) -> str:
    def text(name: str) -> str:
        value = given.get(name)
        if isinstance(value, dict):  # some models fill in the field's schema instead of its value
            remarks.append(f"unwrapped {name}, which was an object")
            return "\n".join(to_text(member) for key, member in value.items() if key != "type").strip()
        return to_text(value).strip() if value else ""

    if not (task := text("task") or text("question")):
        raise use.bad_arguments("task must say what to produce")
    rest = [
        (words.EXPECTED, text("expected_output")),
        (words.LEAVE_ALONE, text("leave_alone")),
        ("\n\n", text("context")),
    ]
    return task + "".join(heading + value for heading, value in rest if value)


class AskCrew(Action):
    """A crew as a tool. Its arguments are the crew's inputs."""

    def __init__(self, tool: CrewTool, ledger: Ledger) -> None:
        self._crew, self._ledger, self.name = tool.crew, ledger, tool.name
        lists = {task.for_each for task in tool.crew.tasks if isinstance(task, Task)}
        steps = [inspect.signature(work.function) for work in tool.crew.tasks if isinstance(work, Step)]
        hints = {
            p.name: re.sub(r"<class '|\W.*", "", str(p.annotation))
            for step in steps
            for p in step.parameters.values()
        }
        wanted: dict[str, Any] = {
            n: _TYPES.get("list" if n in lists else hints.get(n, ""), _TEXT) for n in tool.crew._wanted()
        }
        self.spec = ToolSpec(
            wire_name(tool.name),
            tool.description,
            {"type": "object", "properties": wanted, "required": list(wanted)},
        )

    async def run(self, use: Use) -> Outcome:
        given, remark = use.arguments()
        try:
            kickoff = self._crew._prepare(given, None)
        except SetupError as error:
            raise use.bad_arguments(str(error).partition(". ")[0]) from None

        async def work(here: Scope) -> str:
            with here.child("crew", "crew", kickoff.order.name) as inner:
                return str((await kickoff.within(inner)).raw)

        request = {"brief": kickoff.inputs.json, "inputs": [], "context": []}
        return await self._ledger.hand_over(use, self.name, request, [remark], work)

    def close(self, scope: Scope) -> None:
        self._ledger.close(scope)


def material_of(values: inputs.Inputs, names: Sequence[str], outputs: Mapping[str, str]) -> Material:
    parts = [part for name in names for part in input_block(name, values[name])]
    return Material(parts, [values.images[name] for name in names if name in values.images], outputs)
