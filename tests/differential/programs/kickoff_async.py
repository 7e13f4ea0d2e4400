"""The two awaitable kickoffs."""

import asyncio
import json

from crewai import Agent, Crew, Task


def crew():
    agent = Agent(role="Clerk", goal="Help", backstory="Careful")
    return Crew(
        agents=[agent],
        tasks=[Task(description="[[say Hello {name}]]", expected_output="A line", agent=agent)],
    )


async def main():
    return await asyncio.gather(
        crew().kickoff_async(inputs={"name": "Ada"}), crew().akickoff(inputs={"name": "Bo"})
    )


print(json.dumps({"raws": [result.raw for result in asyncio.run(main())]}))
