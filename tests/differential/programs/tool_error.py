"""A tool's exception goes to the model, and a usage limit holds."""

import json

from crewai import Agent, Crew, Task
from crewai.tools import tool

ran = []


@tool
def broken(key: str) -> str:
    """Always fails."""
    ran.append("broken")
    raise RuntimeError("the #disk is full")


@tool("once", max_usage_count=1)
def once(n: int) -> str:
    """Works once."""
    ran.append(f"once {n}")
    return "fine"


agent = Agent(role="Clerk", goal="Help", backstory="Careful", tools=[broken, once])
fail = Task(
    description='[[call broken {"key": "k"}]] [[tags failure]]', expected_output="A line", agent=agent
)
twice = Task(
    description='[[call once {"n": 1}]] [[call once {"n": 2}]] [[say done]]',
    expected_output="A line",
    agent=agent,
)
result = Crew(agents=[agent], tasks=[fail, twice]).kickoff()
print(json.dumps({"raws": [output.raw for output in result.tasks_output], "ran": ran}))
