"""The counts of one run. Prompts differ, so their tokens are not compared."""

import json

from crewai import Agent, Crew, Task

agent = Agent(role="Clerk", goal="Help", backstory="Careful")
crew = Crew(
    agents=[agent],
    tasks=[
        Task(description="[[say twelve chars]]", expected_output="A line", agent=agent),
        Task(description="[[say eight ch]]", expected_output="A line", agent=agent),
    ],
)
usage = crew.kickoff().token_usage
print(
    json.dumps(
        {
            "successful": usage.successful_requests,
            "completion": usage.completion_tokens,
            "adds_up": usage.total_tokens == usage.prompt_tokens + usage.completion_tokens,
            "on_crew": crew.usage_metrics.total_tokens == usage.total_tokens,
        }
    )
)
