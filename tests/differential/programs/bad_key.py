"""The provider refuses the key."""

import json

from crewai import Agent, Crew, Task

agent = Agent(role="Clerk", goal="Help", backstory="Careful")
try:
    Crew(
        agents=[agent], tasks=[Task(description="[[refuse 401]]", expected_output="A line", agent=agent)]
    ).kickoff()
except Exception as error:
    print(json.dumps({"says_why": "turned away" in str(error)}))
