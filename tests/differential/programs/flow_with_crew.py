"""A flow runs a crew and keeps its result."""

import json
from pathlib import Path

from crewai import Agent, Crew, Task
from crewai.flow.flow import Flow, listen, start
from pydantic import BaseModel


class Poem(BaseModel):
    topic: str = ""
    text: str = ""


class Publish(Flow[Poem]):
    @start()
    def write(self):
        agent = Agent(role="Clerk", goal="Help", backstory="Careful")
        crew = Crew(
            agents=[agent],
            tasks=[Task(description="On {topic} [[tags poem]]", expected_output="A line", agent=agent)],
        )
        self.state.text = crew.kickoff(inputs={"topic": self.state.topic}).raw

    @listen(write)
    def save(self):
        Path("poem.txt").write_text(self.state.text)


flow = Publish()
print(json.dumps({"result": flow.kickoff(inputs={"topic": "#rain"}), "text": flow.state.text}))
