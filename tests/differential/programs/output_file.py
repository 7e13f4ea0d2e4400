"""Files take placeholders, get their folders, and hold typed results as JSON."""

import json

from crewai import Agent, Crew, Task
from pydantic import BaseModel


class Count(BaseModel):
    total: int


agent = Agent(role="Clerk", goal="Help", backstory="Careful")
text = Task(
    description="Report [[say Crème for {town}]]",
    expected_output="A line",
    agent=agent,
    output_file="reports/{town}/report.md",
    markdown=True,
)
typed = Task(
    description='Count [[say {"total": 7}]]',
    expected_output="A line",
    agent=agent,
    output_pydantic=Count,
    output_file="count.json",
)
result = Crew(agents=[agent], tasks=[text, typed]).kickoff(inputs={"town": "york"})
print(json.dumps({"first": text.output.raw, "total": result.pydantic.total}))
