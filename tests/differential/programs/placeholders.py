"""Inputs fill an agent's and a task's texts. Braces of JSON stay."""

import json

from crewai import Agent, Crew, Task

agent = Agent(role="{trade} expert", goal="Serve {client}", backstory="From {town}")
first = Task(description="Study {topic} [[tags study]]", expected_output="In {style}", agent=agent)
second = Task(
    description='Keep {"a": 1} [[say {count} of {sizes} in Zürich]]', expected_output="A line", agent=agent
)
inputs = {"trade": "Roof", "client": "#ada", "town": "#leeds", "topic": "#slate", "style": "#verse"}
result = Crew(agents=[agent], tasks=[first, second]).kickoff(inputs=inputs | {"count": 3, "sizes": [1, 2]})
print(
    json.dumps(
        {
            "raws": [output.raw for output in result.tasks_output],
            "agent": first.output.agent,
            "descriptions": [first.output.description, second.output.description],
        }
    )
)
