"""A task's tools replace its agent's."""

import json

from crewai import Agent, Crew, Task
from crewai.tools import tool


@tool
def hammer(nail: str) -> str:
    """Hit a nail."""
    return nail


@tool
def saw(plank: str) -> str:
    """Cut a plank."""
    return plank


agent = Agent(role="Clerk", goal="Help", backstory="Careful", tools=[hammer])
result = Crew(
    agents=[agent],
    tasks=[
        Task(description="Cut [[offered]]", expected_output="A line", agent=agent, tools=[saw]),
        Task(description="Hit [[offered]]", expected_output="A line", agent=agent),
    ],
).kickoff()
print(json.dumps({"raws": [output.raw for output in result.tasks_output]}))
