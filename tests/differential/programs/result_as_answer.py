"""A tool's result ends the task."""

import json

from crewai import Agent, Crew, Task
from crewai.tools import tool


@tool("lookup", result_as_answer=True)
def lookup(key: str) -> str:
    """Look a key up."""
    return f"value of {key}"


agent = Agent(role="Clerk", goal="Help", backstory="Careful", tools=[lookup])
result = Crew(
    agents=[agent],
    tasks=[
        Task(
            description='[[call lookup {"key": "k"}]] [[say reworded]]', expected_output="A line", agent=agent
        )
    ],
).kickoff()
print(json.dumps({"raw": result.raw}))
