"""FileReadTool, with a path from the model and from the program."""

import json
from pathlib import Path

from crewai import Agent, Crew, Task
from crewai_tools import FileReadTool

Path("notes.txt").write_text("#alpha\n#beta\n#gamma\n")
agent = Agent(role="Clerk", goal="Help", backstory="Careful", tools=[FileReadTool()])
whole = Task(
    description='[[call * {"file_path": "notes.txt"}]] [[tags whole]]', expected_output="A line", agent=agent
)
part = Task(
    description='[[call * {"file_path": "notes.txt", "start_line": 2, "line_count": 1}]] [[tags part]]',
    expected_output="A line",
    agent=agent,
    context=[],
)
result = Crew(agents=[agent], tasks=[whole, part]).kickoff()
print(
    json.dumps(
        {
            "raws": [output.raw for output in result.tasks_output],
            "direct": FileReadTool(file_path="notes.txt").run(),
        }
    )
)
