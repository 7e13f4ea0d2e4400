"""Each guardrail gets what the one before it returned."""

import json

from crewai import Agent, Crew, Task


def shout(output):
    return True, output.raw.upper()


def sign(output):
    return True, output.raw + " (checked)"


agent = Agent(role="Clerk", goal="Help", backstory="Careful")
task = Task(
    description="Draft [[say hello]]",
    expected_output="A line",
    agent=agent,
    guardrails=[shout, sign],
    output_file="draft.txt",
)
result = Crew(agents=[agent], tasks=[task]).kickoff()
print(json.dumps({"raw": result.raw}))
