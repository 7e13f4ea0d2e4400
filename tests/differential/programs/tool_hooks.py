"""Hooks change a tool's input and result, and block a call."""

import json

from crewai import Agent, Crew, Task
from crewai.hooks import after_tool_call, before_tool_call
from crewai.tools import tool

order, ran = [], []


@tool
def fetch(key: str) -> str:
    """Fetch a key."""
    ran.append(key)
    return f"got {key}"


@before_tool_call
def guard(context):
    order.append(f"before {context.tool_name} {context.tool_input['key']}")
    if context.tool_input["key"] == "secret":
        return False
    context.tool_input["key"] += "!"
    return None


@after_tool_call
def shout(context):
    order.append(f"after {context.tool_name}")
    return context.tool_result.upper()


agent = Agent(role="Clerk", goal="Help", backstory="Careful", tools=[fetch])
allowed = Task(
    description='[[call fetch {"key": "open"}]] [[results]]', expected_output="A line", agent=agent
)
blocked = Task(
    description='[[call fetch {"key": "secret"}]] [[say gave up]]', expected_output="A line", agent=agent
)
result = Crew(agents=[agent], tasks=[allowed, blocked]).kickoff()
print(json.dumps({"raws": [output.raw for output in result.tasks_output], "order": order, "ran": ran}))
