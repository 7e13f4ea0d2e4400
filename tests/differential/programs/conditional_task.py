"""One condition holds and one does not."""

import json

from crewai import Agent, Crew, Task
from crewai.tasks.conditional_task import ConditionalTask

seen = []


def is_short(output):
    seen.append(output.raw)
    return len(output.raw) < 5


agent = Agent(role="Clerk", goal="Help", backstory="Careful")
more = ConditionalTask(
    description="[[say a longer text]]", expected_output="A line", agent=agent, condition=is_short
)
again = ConditionalTask(
    description="[[say never]]", expected_output="A line", agent=agent, condition=is_short
)
result = Crew(
    agents=[agent],
    tasks=[
        Task(description="[[say hi]]", expected_output="A line", agent=agent),
        more,
        again,
        Task(description="[[say end]]", expected_output="A line", agent=agent),
    ],
).kickoff()
print(json.dumps({"raw": result.raw, "raws": [output.raw for output in result.tasks_output], "seen": seen}))
