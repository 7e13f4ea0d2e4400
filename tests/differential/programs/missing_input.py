"""A placeholder that the inputs lack stops the crew before any call."""

import json

from crewai import Agent, Crew, Task

agent = Agent(role="Clerk", goal="Help", backstory="Careful")
crew = Crew(
    agents=[agent],
    tasks=[Task(description="Study {topic} [[say done]]", expected_output="A line", agent=agent)],
)
try:
    crew.kickoff(inputs={"subject": "slate"})
except ValueError as error:
    print(json.dumps({"names_it": "topic" in str(error)}))
