"""Two agents in sequence, and the fields of what they return."""

import json

from crewai import Agent, Crew, Process, Task

scout = Agent(role="Scout", goal="Find #facts", backstory="A #patient reader", verbose=True)
writer = Agent(role="Writer", goal="Write #prose", backstory="A #brisk writer", allow_delegation=False)
find = Task(name="find", description="Look at #tides [[tags notes]]", expected_output="A #list", agent=scout)
write = Task(name="write", description="Write it up [[tags essay]]", expected_output="A #page", agent=writer)
result = Crew(agents=[scout, writer], tasks=[find, write], process=Process.sequential, verbose=True).kickoff()
fields = ("name", "description", "expected_output", "summary", "raw", "agent", "pydantic", "json_dict")
tasks = [{field: getattr(output, field) for field in fields} for output in result.tasks_output]
print(json.dumps({"raw": result.raw, "str": str(result), "tasks": tasks, "first": find.output.raw}))
