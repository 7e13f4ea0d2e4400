"""An agent's steps, around a tool call."""

import json

from crewai import Agent, Crew, Task
from crewai.tools import tool

order = []


@tool
def ping(host: str) -> str:
    """Ping a host."""
    order.append("tool")
    return "pong"


agent = Agent(
    role="Clerk",
    goal="Help",
    backstory="Careful",
    tools=[ping],
    step_callback=lambda step: order.append(f"step {getattr(step, 'output', None)}"),
)
result = Crew(
    agents=[agent],
    tasks=[
        Task(description='Ping [[call ping {"host": "a"}]] [[say up]]', expected_output="A line", agent=agent)
    ],
).kickoff()
print(json.dumps({"raw": result.raw, "order": order}))
