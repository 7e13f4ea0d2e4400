"""A typed result, and the ways to read it."""

import json

from crewai import Agent, Crew, Task
from pydantic import BaseModel


class Stop(BaseModel):
    town: str


class Trip(BaseModel):
    days: int
    stops: list[Stop]


agent = Agent(role="Clerk", goal="Help", backstory="Careful")
task = Task(
    description='Plan [[say {"days": 2, "stops": [{"town": "York"}]}]]',
    expected_output="A line",
    agent=agent,
    output_pydantic=Trip,
)
result = Crew(agents=[agent], tasks=[task]).kickoff()
print(
    json.dumps(
        {
            "raw": result.raw,
            "typed": repr(result.pydantic),
            "json_dict": result.json_dict,
            "to_dict": result.to_dict(),
            "days": result["days"],
            "str": str(result),
            "task": task.output.to_dict(),
        }
    )
)
