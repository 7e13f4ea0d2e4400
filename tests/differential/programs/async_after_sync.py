"""What an async task with no `context` sees."""

import json

from crewai import Agent, Crew, Task

agent = Agent(role="Clerk", goal="Help", backstory="Careful")
first = Task(description="First [[tags first]]", expected_output="A line", agent=agent)
second = Task(description="Second [[tags second]]", expected_output="A line", agent=agent)
aside = Task(description="Aside [[tags aside]]", expected_output="A line", agent=agent, async_execution=True)
last = Task(description="Last [[tags last]]", expected_output="A line", agent=agent)
result = Crew(agents=[agent], tasks=[first, second, aside, last]).kickoff()
print(
    json.dumps(
        {"aside": aside.output.raw, "raw": result.raw, "raws": [output.raw for output in result.tasks_output]}
    )
)
