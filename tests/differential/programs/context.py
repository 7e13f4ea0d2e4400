"""By default a task sees all earlier ones. A list chooses, and an empty list gives none."""

import json

from crewai import Agent, Crew, Task

agent = Agent(role="Clerk", goal="Help", backstory="Careful")
one = Task(description="One [[tags one]]", expected_output="A line", agent=agent)
two = Task(description="Two [[tags two]]", expected_output="A line", agent=agent)
three = Task(description="Three [[tags three]]", expected_output="A line", agent=agent)
chosen = Task(
    description="Chosen [[tags chosen]]", expected_output="A line", agent=agent, context=[one, three]
)
empty = Task(description="Empty [[tags empty]]", expected_output="A line", agent=agent, context=[])
none = Task(description="None [[tags none]]", expected_output="A line", agent=agent, context=None)
result = Crew(agents=[agent], tasks=[one, two, three, chosen, empty, none]).kickoff()
print(json.dumps({"raws": [output.raw for output in result.tasks_output]}))
