"""What is added to an agent's prompt before it starts: plans, knowledge and memories. Each is on record."""

from __future__ import annotations

from collections.abc import Sequence

from clearcrew._agent import words
from clearcrew._agent.loop import Conversation, as_text
from clearcrew._agent.prompt import block, filled, say
from clearcrew._agent.typed import invalid, read_value
from clearcrew._crew.agent import Agent
from clearcrew._crew.job import Job
from clearcrew._crew.staff import Staff
from clearcrew._crew.task import Task
from clearcrew._json import Json, outline_schema
from clearcrew._runtime.scope import Scope
from clearcrew._text import format_list
from clearcrew._types import Part


def recalls(staff: Staff, agent: Agent) -> bool:
    return any(
        holder.memory or holder.knowledge or holder.knowledge_sources for holder in (agent, staff.crew)
    )


async def forethought(
    staff: Staff, agent: Agent, conversation: Conversation, prompt: Sequence[Part], scope: Scope
) -> list[Part]:
    parts: list[Part] = []
    if recalls(staff, agent):
        from clearcrew._crew.recall import recall

        query = "".join(
            part.text
            for part in prompt
            if part.kind != "context" and not part.text.startswith(words.SHAPE[:12])
        )
        parts += await recall(staff, agent, query, scope)
    if agent.reasoning:
        tools = words.WITH_TOOLS.format(tools=format_list(s.name for s in conversation.toolbox.specs)) * bool(
            conversation.toolbox.specs
        )
        thinking = Conversation(conversation.route, [staff.persona(agent)], "reasoning")
        thinking.tell(*prompt, *parts, say(words.PLAN_FIRST + tools))
        parts += plan_block(await thinking.answer(scope, as_text, "reasoning/"), "reasoning")
    return parts


def plan_block(plan: str, source: str) -> list[Part]:
    return block("plan", Part("context", plan, source))


async def plan_tasks(job: Job, scope: Scope) -> dict[str, str]:
    """One call that writes a short plan for each task. It sees the tasks' texts, and no more of the inputs."""
    tasks = {node.name: node.work for node in job.plan.nodes if isinstance(node.work, Task) and not node.each}
    schema = {
        "type": "object",
        "properties": {name: {"type": "string"} for name in tasks},
        "required": list(tasks),
    }

    async def accept(text: str, call: Scope) -> dict[str, Json]:
        if not isinstance(plans := read_value(text, call), dict) or tasks.keys() - plans.keys():
            raise invalid(f"it needs a plan for each of {format_list(tasks)}")
        return plans

    planner = (
        Agent(role="planner", goal="", backstory="", llm=job.crew.planning_llm)
        if job.crew.planning_llm
        else None
    )
    conversation = Conversation(job.staff.route(planner), [], "planning", schema=schema)
    entries = "".join(f"\n- {name}: {filled(task.description, job.inputs)}" for name, task in tasks.items())
    conversation.tell(say(words.PLAN_TASKS + entries + words.SHAPE.format(shape=outline_schema(schema))))
    with scope.child("planning", "planning", "planning", agent="planner") as here:
        plans = await conversation.answer(here, accept) if tasks else {}
        here.finish("\n".join(f"{name}: {plans[name]}" for name in tasks))
    return {name: str(plans[name]) for name in tasks}
