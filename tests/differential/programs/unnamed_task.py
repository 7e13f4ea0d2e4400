"""What a task without a name is called."""

import json

from crewai import Agent, Crew, Task

agent = Agent(role="Clerk", goal="Help", backstory="Careful")
result = Crew(
    agents=[agent],
    tasks=[Task(description="Greet the guest [[say Welcome]]", expected_output="A line", agent=agent)],
    process="sequential",
).kickoff()
print(
    json.dumps(
        {
            "raw": result.raw,
            "name": result.tasks_output[0].name,
            "format": getattr(result.tasks_output[0], "output_format", None),
        }
    )
)
