"""One crew over a list of inputs."""

import asyncio
import json

from crewai import Agent, Crew, Task

agent = Agent(role="Clerk", goal="Help", backstory="Careful")
crew = Crew(
    agents=[agent],
    tasks=[
        Task(
            description="[[say Hello {name}]]",
            expected_output="A line",
            agent=agent,
            output_file="{name}.txt",
        )
    ],
)
plain = crew.kickoff_for_each(inputs=[{"name": "ada"}, {"name": "bo"}])
awaited = asyncio.run(crew.kickoff_for_each_async(inputs=[{"name": "cy"}, {"name": "di"}]))
print(json.dumps({"plain": [result.raw for result in plain], "awaited": [result.raw for result in awaited]}))
