"""FileWriterTool writes, and replaces a file only when told to."""

import json
from pathlib import Path

from crewai import Agent, Crew, Task
from crewai_tools import FileWriterTool

Path("kept.txt").write_text("old")
Path("replaced.txt").write_text("old")
agent = Agent(role="Clerk", goal="Help", backstory="Careful", tools=[FileWriterTool()])
task = Task(
    description='[[call * {"filename": "new.txt", "directory": "out", "content": "new"}]]\n'
    '[[call * {"filename": "kept.txt", "content": "new"}]]\n'
    '[[call * {"filename": "replaced.txt", "content": "new", "overwrite": true}]] [[say saved]]',
    expected_output="A line",
    agent=agent,
)
result = Crew(agents=[agent], tasks=[task]).kickoff()
print(json.dumps({"raw": result.raw}))
