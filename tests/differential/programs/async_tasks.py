"""Two tasks run at once, and a third joins them."""

import json

from crewai import Agent, Crew, Task

left, right, editor = (
    Agent(role=role, goal="Help", backstory="Careful") for role in ("Left", "Right", "Editor")
)
north = Task(description="North [[tags north]]", expected_output="A line", agent=left, async_execution=True)
south = Task(description="South [[tags south]]", expected_output="A line", agent=right, async_execution=True)
join = Task(description="Join [[tags join]]", expected_output="A line", agent=editor, context=[north, south])
result = Crew(agents=[left, right, editor], tasks=[north, south, join]).kickoff()
print(json.dumps({"raw": result.raw, "raws": [output.raw for output in result.tasks_output]}))
