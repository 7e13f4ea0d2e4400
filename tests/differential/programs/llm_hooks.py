"""Hooks add to a request and rewrite a reply."""

import json

from crewai import Agent, Crew, Task
from crewai.hooks import after_llm_call, before_llm_call

order = []


@before_llm_call
def add_note(context):
    order.append(f"before {context.agent.role}")
    context.messages.append({"role": "user", "content": "Mind the #note"})


@after_llm_call
def shout(context):
    order.append(f"after {context.response}")
    return context.response.upper()


agent = Agent(role="Clerk", goal="Help", backstory="Careful")
result = Crew(
    agents=[agent], tasks=[Task(description="[[tags reply]]", expected_output="A line", agent=agent)]
).kickoff()
print(json.dumps({"raw": result.raw, "order": order}))
