"""An LLM's settings reach the server, and a string names a model."""

import json
import os

from crewai import LLM, Agent, Crew, Task

llm = LLM(
    model="openai/gpt-4o",
    base_url=os.environ["OPENAI_BASE_URL"],
    api_key="scripted",
    temperature=0.25,
    top_p=0.5,
    seed=7,
    max_tokens=200,
)
agents = [
    Agent(role=f"Clerk {n}", goal="Help", backstory="Careful", llm=given)
    for n, given in enumerate([llm, "gpt-4.1"])
]
tasks = [Task(description="[[settings]]", expected_output="A line", agent=agent) for agent in agents]
result = Crew(agents=agents, tasks=tasks).kickoff()
print(json.dumps({"object": json.loads(tasks[0].output.raw), "string": json.loads(result.raw)}))
