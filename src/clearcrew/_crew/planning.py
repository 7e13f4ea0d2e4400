"""What is added to an agent's prompt before it starts: plans, knowledge and memories. Each is on record."""

from __future__ import annotations

from collections.abc import Sequence

import clearcrew._prompts as prompts
from clearcrew._agent.loop import Conversation, accept_text
from clearcrew._agent.parts import block, fill_text, json_only, library
from clearcrew._agent.structured_output import invalid_output, parse_reply
from clearcrew._crew.definitions import AgentDefinition, TaskDefinition
from clearcrew._crew.retrieval import retrieve
from clearcrew._crew.state import CrewState
from clearcrew._crew.team import Team
from clearcrew._json import Json
from clearcrew._runtime.scope import Scope
from clearcrew._text import format_list
from clearcrew._types import Part


async def augment_prompt(
    team: Team, agent: AgentDefinition, conversation: Conversation, prompt: Sequence[Part], scope: Scope
) -> list[Part]:
    """Search the agent's knowledge and memory, have it plan if it reasons, and return the parts to add."""
    parts = await retrieve(team, agent, prompt, scope)
    if agent.reasoning:
        request = prompts.PLAN_FIRST
        if tools := [spec.name for spec in conversation.toolbox.specs]:
            request += prompts.WITH_TOOLS.format(tools=format_list(tools))
        thinking = Conversation(conversation.chain, [team.system_message(agent)], "reasoning")
        thinking.add_user_message(*prompt, *parts, library(request))
        parts += plan_block(await thinking.answer(scope, accept_text, "reasoning/"), "reasoning")
    return parts


def plan_block(plan: str, source: str) -> list[Part]:
    return block("plan", Part("context", plan, source))


async def plan_tasks(state: CrewState, scope: Scope) -> dict[str, str]:
    """One call that writes a short plan for each task. It sees the tasks' texts, and no more of the inputs."""
    tasks = {n.name: n.task for n in state.plan.nodes if isinstance(n.task, TaskDefinition) and not n.each}
    schema = {
        "type": "object",
        "properties": {name: {"type": "string"} for name in tasks},
        "required": list(tasks),
    }

    async def accept(text: str, call: Scope) -> dict[str, Json]:
        plans = parse_reply(text, call, schema)
        if not isinstance(plans, dict) or tasks.keys() - plans.keys():
            raise invalid_output(f"it needs a plan for each of {format_list(tasks)}")
        return plans

    team, llm = state.team, state.crew.planning_llm
    parts = [library(prompts.PLAN_TASKS)]
    for name, task in tasks.items():
        parts += [
            library(f"\n- {name}: "),
            Part("instructions", fill_text(task.description, state.inputs), name),
        ]
    plans: dict[str, Json] = {}
    with scope.child("planning", "planning", "planning", agent="planner") as planning:
        if tasks:
            chain = team.chain_of(llm) if llm else team.chain(None)
            conversation = Conversation(chain, [], "planning", schema=schema)
            conversation.add_user_message(*parts, json_only(schema))
            plans = await conversation.answer(planning, accept)
        planning.finish("\n".join(f"{name}: {plans[name]}" for name in tasks))
    return {name: str(plans[name]) for name in tasks}
