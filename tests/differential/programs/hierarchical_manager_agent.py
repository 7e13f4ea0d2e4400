"""Whose persona a task is done under, when the crew has a manager of its own."""

import json

from crewai import Agent, Crew, Task

manager = Agent(role="Manager", goal="Lead", backstory="The #boss", allow_delegation=True)
agent = Agent(role="Writer", goal="Write", backstory="The #worker")
task = Task(description="[[route write]] [[tags text]]", expected_output="A line", agent=agent, name="write")
result = Crew(agents=[agent], tasks=[task], process="hierarchical", manager_agent=manager).kickoff()
print(json.dumps({"raw": result.raw, "agent": result.tasks_output[0].agent}))
