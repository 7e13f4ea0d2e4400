"""A result as a dict, which is also written to a file."""

import json

from crewai import Agent, Crew, Task
from pydantic import BaseModel


class Score(BaseModel):
    score: int
    why: str


agent = Agent(role="Clerk", goal="Help", backstory="Careful")
task = Task(
    description='Rate [[say {"score": 4, "why": "café"}]]',
    expected_output="A line",
    agent=agent,
    output_json=Score,
    output_file="score.json",
)
result = Crew(agents=[agent], tasks=[task]).kickoff()
print(
    json.dumps(
        {
            "json_dict": result.json_dict,
            "pydantic": result.pydantic,
            "json": result.json,
            "score": result["score"],
            "str": str(result),
        }
    )
)
