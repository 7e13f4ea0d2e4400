"""A task without a crew."""

import json

from crewai import Agent, Task

agent = Agent(role="Clerk", goal="Help", backstory="Careful")
task = Task(
    description="Sum up [[tags summary]]", expected_output="A line", agent=agent, output_file="summary.txt"
)
output = task.execute_sync(context="The #minutes")
other = Task(description="[[say hello]]", expected_output="A line").execute_sync(agent=agent)
print(json.dumps({"raw": output.raw, "kept": task.output.raw, "other": [other.raw, other.agent]}))
