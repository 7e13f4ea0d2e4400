"""An agent's conversation, with all that the agent can call: its tools, its coworkers and whole crews."""

from __future__ import annotations

import inspect
import json
import re
from collections.abc import Mapping, Sequence
from functools import partial

import clearcrew._prompts as prompts
from clearcrew._agent.loop import Conversation, accept_text
from clearcrew._agent.parts import fill_text, input_block, library, output_block
from clearcrew._agent.tool_calls import PreparedCall, Toolbox, ToolHandler, ToolInvocation
from clearcrew._agent.user_tools import UserToolHandler
from clearcrew._crew.definitions import (
    AgentDefinition,
    AgentTool,
    CrewDefinition,
    CrewTool,
    StepDefinition,
    TaskDefinition,
)
from clearcrew._crew.delegation import Delegation, DelegationContext, DelegationTracker, brief_parts, job_of
from clearcrew._crew.functions import run_callback
from clearcrew._crew.images import links_in
from clearcrew._crew.inputs import Inputs
from clearcrew._crew.outputs import AgentTurn, TaskOutput
from clearcrew._crew.plan import wanted_inputs
from clearcrew._crew.planning import augment_prompt
from clearcrew._crew.team import Team
from clearcrew._findings import Fault
from clearcrew._json import Json, dumps, to_text
from clearcrew._runtime.budget import Budget, UsageTracker
from clearcrew._runtime.config import override_runs
from clearcrew._runtime.scope import Scope
from clearcrew._runtime.step import is_format_1
from clearcrew._text import clip, digest, format_list
from clearcrew._tool_names import wire_name
from clearcrew._types import Reply, ToolSpec
from clearcrew.errors import SetupError
from clearcrew.journal import Brief, Coworker
from clearcrew.tools._base import BaseTool

_TEXT = {"type": "string"}
_SCHEMAS: dict[str, Json] = {
    "int": {"type": "integer"},
    "float": {"type": "number"},
    "bool": {"type": "boolean"},
    "list": {"type": "array", "items": _TEXT},
}
_BRIEF_KEYS = {"coworker", "task", "question", "expected_output", "leave_alone", "context", "use_results"}
_DECLINED = re.compile(r"\W*NOT_MY_ROLE\b\W*(.*)", re.DOTALL)


def build_conversation(
    team: Team, agent: AgentDefinition, task: TaskDefinition | None, context: DelegationContext
) -> Conversation:
    """A conversation that holds only the agent's system message, and any earlier turns."""
    toolbox = build_toolbox(team, team.tools(agent, task), team.coworkers(agent, task), context)
    conversation = Conversation(
        team.chain(agent),
        [team.system_message(agent), *context.history],
        toolbox=toolbox,
        max_iter=agent.max_iter,
        may_compact=agent.respect_context_window,
    )
    if callback := agent.step_callback or team.crew.step_callback:

        async def on_turn(reply: Reply, call: Scope) -> None:
            turn = AgentTurn(call.span.agent, call.span.task, reply.text, [tool.name for tool in reply.calls])
            await run_callback(call, "callback", callback, turn)

        conversation.on_turn = on_turn
    return conversation


def build_toolbox(
    team: Team,
    tools: Sequence[BaseTool],
    coworkers: Sequence[AgentDefinition] = (),
    context: DelegationContext | None = None,
) -> Toolbox:
    if not tools and not coworkers:
        return Toolbox()
    tracker = DelegationTracker(context or DelegationContext())
    handlers: list[ToolHandler] = [_CoworkerHandler(team, coworkers, tracker)] if coworkers else []
    for tool in tools:
        if isinstance(tool, AgentTool | CrewTool) and tool.approve:
            raise SetupError(
                f"{tool.name!r} is a delegation, which takes no approval. Set approve= on its own tools."
            )
        if isinstance(tool, AgentTool):
            handlers.append(_CoworkerHandler(team, [tool.agent], tracker, tool))
        elif isinstance(tool, CrewTool):
            handlers.append(_CrewHandler(tool, tracker))
        else:
            handlers.append(UserToolHandler(tool))
    return Toolbox(handlers)


def delegation_context(
    inputs: Inputs, names: Sequence[str], outputs: Sequence[TaskOutput]
) -> DelegationContext:
    parts = [part for name in names for part in input_block(name, inputs[name])]
    images = [*inputs.images_of(names), *links_in(outputs)]
    return DelegationContext(parts, images, {output.name: output.raw for output in outputs})


def apply_time_limit(agent: AgentDefinition, scope: Scope) -> None:
    if agent.max_execution_time:
        scope.apply_budget(
            UsageTracker(Budget(seconds=agent.max_execution_time), f"the agent {scope.span.agent!r}")
        )


class _CoworkerHandler(ToolHandler):
    """The `delegate` tool, with a choice of coworker, or one agent as a tool of its own."""

    routing_arguments = ("coworker",)

    def __init__(
        self,
        team: Team,
        agents: Sequence[AgentDefinition],
        tracker: DelegationTracker,
        tool: AgentTool | None = None,
    ) -> None:
        self._team, self._tracker = team, tracker
        self._agents = {team.role(agent): agent for agent in agents}
        if len(self._agents) < len(agents):
            raise SetupError(
                "Two coworkers have the same role, so a delegator cannot tell them apart. Rename one."
            )
        if tool:
            self.name, description = tool.name, fill_text(tool.description, team.inputs)
            self.digest = digest(tool.agent.goal if tool.has_default_description else description)
        else:
            self.coworkers = [self._describe(agent) for agent in agents]
            self.name, description = (
                "delegate",
                prompts.DELEGATE + "".join(map(_format_coworker, self.coworkers)),
            )
            self.digest = digest(dumps(self.coworkers))
        self.spec = ToolSpec(
            wire_name(self.name), description, _brief_schema([] if tool else list(self._agents))
        )

    def spec_to_reach(self, tool: str) -> ToolSpec | None:
        """A brief for those who have the tool, with every result so far: a small model forgets to name them."""
        roles = [role for role, agent in self._agents.items() if tool in self._describe(agent).tools]
        if not roles:
            return super().spec_to_reach(tool)
        schema = _brief_schema(roles if self.coworkers else [])
        fields = {name: schema["properties"][name] for name in schema["required"]}
        if self._tracker.results:
            fields["use_results"] = {"const": list(self._tracker.results)}
        return self.spec._replace(parameters=schema | {"properties": fields, "required": list(fields)})

    def _describe(self, agent: AgentDefinition) -> Coworker:
        goal = " ".join(fill_text(agent.goal, self._team.inputs).split())
        return Coworker(self._team.role(agent), goal, [tool.name for tool in self._team.tools(agent, None)])

    async def prepare(self, invocation: ToolInvocation) -> PreparedCall:
        given, remarks = invocation.arguments(), [invocation.remark]
        role = self._choose_role(given.get("coworker"), invocation, remarks)
        brief = _read_brief(given, invocation, remarks)
        named = given.get("use_results")
        results = self._choose_results(named or [], brief, remarks)
        context = self._tracker.context._replace(outputs=results)
        inputs = list(dict.fromkeys(part.source for part in context.inputs if part.kind == "input"))
        delegation = Delegation(
            role, brief, job_of(brief), inputs, list(results), dumps(named), remarks, self.name
        )
        work = partial(self._ask, delegation, context)
        return PreparedCall(partial(self._tracker.delegate, invocation, delegation, work))

    async def _ask(self, delegation: Delegation, context: DelegationContext, scope: Scope) -> str:
        agent = self._agents[delegation.coworker]
        apply_time_limit(agent, scope)
        scope.definitions = scope.definitions | {"agent": agent}
        conversation = build_conversation(self._team, agent, None, context)
        brief = brief_parts(delegation.brief)
        inputs = list(context.inputs)
        results = [part for name, text in context.outputs.items() for part in output_block(name, text)]
        results += await augment_prompt(self._team, agent, conversation, brief + inputs + results, scope)
        brief.append(library(prompts.MAY_DECLINE))
        if conversation.chain.is_small and results and not is_format_1(scope):
            parts = [*results, library("\n\n"), *brief, *inputs]  # it heeds what it read last
        else:
            parts = [*brief, *inputs, *results]
        conversation.add_user_message(*parts, images=context.images)
        text = await scope.with_deadline(conversation.answer(scope, accept_text))
        if declined := _DECLINED.match(text):
            fix = "Give the team a member for such work, or sharpen the coworkers' goals."
            raise Fault(
                "role-mismatch", f"{delegation.coworker!r} declined the brief: {clip(declined[1])}", fix
            )
        return text

    def close(self, scope: Scope) -> None:
        self._tracker.close()

    def _choose_role(self, given: Json, invocation: ToolInvocation, remarks: list[str | None]) -> str:
        if isinstance(given, str) and given in self._agents:
            return given
        if given is None and len(self._agents) == 1:
            return next(iter(self._agents))
        said = set(re.findall(r"\w+", to_text(given).casefold())) - {"the", "a", "our"}
        words_of = {role: set(re.findall(r"\w+", role.casefold())) for role in self._agents}
        fitting = [role for role, own in words_of.items() if said and (said <= own or own <= said)]
        if len(fitting) != 1:
            raise invocation.bad_arguments(
                f"coworker must be one of {format_list(self._agents)}, not {given!r}"
            )
        remarks.append(f"took {given!r} to mean {fitting[0]!r}")
        return fitting[0]

    def _choose_results(self, given: Json, brief: Brief, remarks: list[str | None]) -> Mapping[str, str]:
        """The earlier results that `use_results` names, or that the brief mentions."""
        results = self._tracker.results
        names = [str(name) for name in given] if isinstance(given, list) else [str(given)]
        if unknown := [name for name in names if name not in results]:  # too much is safer than too little
            remarks.append(
                f"there is no result {format_list(unknown)}, so it got all {len(results)} earlier ones"
            )
            return dict(results)
        mentioned = re.findall(r"\br\d+\b", "\n".join(brief))
        return {name: results[name] for name in [*names, *mentioned] if name in results}


def _format_coworker(coworker: Coworker) -> str:
    line = prompts.COWORKER.format(role=coworker.role, goal=coworker.goal)
    if coworker.tools:
        line += prompts.COWORKER_TOOLS.format(tools=", ".join(coworker.tools))
    return line


def _brief_schema(roles: list[str]) -> dict[str, Json]:
    choice = {"coworker": {"type": "string", "enum": roles}} if roles else {}
    brief = {name: _TEXT | {"description": meaning} for name, meaning in prompts.BRIEF_FIELDS.items()}
    earlier = {"use_results": {"type": "array", "items": _TEXT, "description": prompts.USE_RESULTS}}
    return {
        "type": "object",
        "properties": choice | brief | earlier,
        "required": [*choice, "task", "expected_output"],
    }


def _read_brief(given: dict[str, Json], invocation: ToolInvocation, remarks: list[str | None]) -> Brief:
    def field(name: str) -> str:
        value = given.get(name)
        if isinstance(value, dict):  # some models fill in the field's schema instead of its value
            remarks.append(f"unwrapped {name}, which was an object")
            return "\n".join(to_text(member) for key, member in value.items() if key != "type").strip()
        return to_text(value).strip() if value else ""

    task = field("task") or field("question")
    if not task:
        raise invocation.bad_arguments("task must say what to produce")
    unread = [name for name in given if name not in _BRIEF_KEYS and field(name)]
    if field("task") and field("question") not in ("", task):
        unread.append("question")
    if unread and not invocation.scope.has_recorded(invocation.key):
        raise invocation.bad_arguments(
            f"{clip(unread[0], 80)}: There is no such argument. Give it as context"
        )
    return Brief(task, field("expected_output"), field("leave_alone"), field("context"))


class _CrewHandler(ToolHandler):
    """A crew as a tool. Its arguments are the crew's inputs."""

    def __init__(self, tool: CrewTool, tracker: DelegationTracker) -> None:
        self._tool, self._tracker, self.name = tool, tracker, tool.name
        self.spec = ToolSpec(wire_name(tool.name), tool.description, _inputs_schema(tool.crew))
        self.digest = digest(dumps(self.spec))

    async def prepare(self, invocation: ToolInvocation) -> PreparedCall:
        try:
            # A second-hand input is refused when the crew runs: the model could only mend it by cutting the input.
            with override_runs(accept=["lost-input"]):
                kickoff = self._tool.prepare(invocation.arguments())
        except SetupError as error:
            raise invocation.bad_arguments(str(error).partition(". ")[0]) from None

        async def work(scope: Scope) -> str:
            with scope.child("crew", "crew", kickoff.config.name) as inner:
                return (await kickoff.run_within(inner)).raw

        job = self.name, json.dumps(kickoff.inputs.plain, sort_keys=True)  # no other crew does this one's job
        delegation = Delegation(
            self.name, Brief(kickoff.inputs.json), job, remarks=[invocation.remark], tool=self.name
        )
        return PreparedCall(partial(self._tracker.delegate, invocation, delegation, work))

    def close(self, scope: Scope) -> None:
        self._tracker.close()


def _inputs_schema(crew: CrewDefinition) -> dict[str, Json]:
    """An input is text, unless a task works through it as a list or a Step's annotation says otherwise."""
    types = {}
    for task in crew.tasks:
        if isinstance(task, StepDefinition):
            for name, parameter in inspect.signature(task.function).parameters.items():
                types[name] = re.sub(r"<class '|\W.*", "", str(parameter.annotation))
    for task in crew.tasks:
        if isinstance(task, TaskDefinition) and isinstance(task.for_each, str):
            types[task.for_each] = "list"
    properties = {name: _SCHEMAS.get(types.get(name, ""), _TEXT) for name in wanted_inputs(crew)}
    return {"type": "object", "properties": properties, "required": list(properties)}
