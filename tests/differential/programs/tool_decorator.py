"""`@tool`, bare and named, with a default argument."""

import json

from crewai import Agent, Crew, Task
from crewai.tools import tool


@tool
def add(a: int, b: int = 10) -> int:
    """Add two numbers."""
    return a + b


@tool("Word Counter")
def count(text: str) -> str:
    """Count the words of a text."""
    return f"{len(text.split())} words"


agent = Agent(role="Clerk", goal="Help", backstory="Careful", tools=[add, count])
use = Task(
    description='[[call add {"a": 1}]] [[call word_counter {"text": "a b c"}]] [[results]]',
    expected_output="A line",
    agent=agent,
)
result = Crew(
    agents=[agent], tasks=[use, Task(description="List [[offered]]", expected_output="A line", agent=agent)]
).kickoff()
print(
    json.dumps(
        {
            "raws": [output.raw for output in result.tasks_output],
            "names": [add.name, count.name],
            "direct": add.run(a=2, b=3),
        }
    )
)
