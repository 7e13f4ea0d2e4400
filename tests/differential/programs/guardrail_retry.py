"""A guardrail's feedback reaches the model, and its value replaces the result."""

import json

from crewai import Agent, Crew, Task

judged = []


def insist(output):
    judged.append(output.raw)
    return (True, output.raw.upper()) if "sources" in output.raw else (False, "Add #sources")


agent = Agent(role="Clerk", goal="Help", backstory="Careful")
result = Crew(
    agents=[agent],
    tasks=[Task(description="Draft [[tags draft]]", expected_output="A line", agent=agent, guardrail=insist)],
).kickoff()
print(json.dumps({"raw": result.raw, "judged": judged}))
