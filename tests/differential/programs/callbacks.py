"""The order of a crew's and its tasks' callbacks."""

import json

from crewai import Agent, Crew, Task

order = []


def before(inputs):
    order.append(f"before {inputs}")
    return inputs | {"word": "changed"}


def after(result):
    order.append(f"after {result.raw}")
    return result


agent = Agent(role="Clerk", goal="Help", backstory="Careful")
first = Task(
    description="First [[say {word}]]",
    expected_output="A line",
    agent=agent,
    callback=lambda output: order.append(f"callback {output.raw}"),
)
second = Task(description="Second [[say end]]", expected_output="A line", agent=agent)
result = Crew(
    agents=[agent],
    tasks=[first, second],
    before_kickoff_callbacks=[before],
    after_kickoff_callbacks=[after],
    step_callback=lambda step: order.append("step"),
    task_callback=lambda output: order.append(f"task_callback {output.raw}"),
).kickoff(inputs={"word": "given"})
print(json.dumps({"raw": result.raw, "order": order}))
