"""A guardrail that never passes fails the crew."""

import json

from crewai import Agent, Crew, Task

judged = []


def never(output):
    judged.append(output.raw)
    return False, "too vague"


agent = Agent(role="Clerk", goal="Help", backstory="Careful")
try:
    Crew(
        agents=[agent],
        tasks=[
            Task(
                description="Draft [[say hello]]",
                expected_output="A line",
                agent=agent,
                guardrail=never,
                guardrail_max_retries=2,
            )
        ],
    ).kickoff()
except Exception as error:
    print(json.dumps({"judged": judged, "says_why": "too vague" in str(error)}))
