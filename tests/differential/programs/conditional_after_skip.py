"""What a condition sees after a skipped task."""

import json

from crewai import Agent, Crew, Task
from crewai.tasks.conditional_task import ConditionalTask

seen = []


def never(output):
    seen.append(output.raw)
    return False


agent = Agent(role="Clerk", goal="Help", backstory="Careful")
skipped = [
    ConditionalTask(description=f"[[say {n}]]", expected_output="A line", agent=agent, condition=never)
    for n in (1, 2)
]
result = Crew(
    agents=[agent], tasks=[Task(description="[[say hi]]", expected_output="A line", agent=agent), *skipped]
).kickoff()
print(json.dumps({"raw": result.raw, "seen": seen}))
