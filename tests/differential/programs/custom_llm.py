"""A BaseLLM subclass answers without a server."""

import json

from crewai import Agent, BaseLLM, Crew, Task


class Parrot(BaseLLM):
    def call(self, messages, tools=None, callbacks=None, available_functions=None, **more):
        text = " ".join(message["content"] for message in messages)
        return "heard " + ", ".join(word for word in ("walrus", "Careful", "penguin") if word in text)

    def supports_function_calling(self):
        return False


agent = Agent(role="Clerk", goal="Help", backstory="Careful", llm=Parrot(model="parrot", temperature=0.1))
result = Crew(
    agents=[agent], tasks=[Task(description="Describe a walrus", expected_output="A line", agent=agent)]
).kickoff()
print(json.dumps({"raw": result.raw, "model": agent.llm.model}))
