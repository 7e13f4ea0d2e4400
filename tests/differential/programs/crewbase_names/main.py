"""Names in YAML resolve to decorated tools, models and types, at paths of the class's choosing."""

import json

from crewai import LLM, Agent, Crew, Task, project
from crewai.project import CrewBase, agent, crew, task
from crewai.tools import tool
from pydantic import BaseModel


@tool("stock")
def stock(item: str) -> str:
    """Count an item."""
    return f"9 {item}"


@CrewBase
class Store:
    agents_config = "staff.yaml"
    tasks_config = "work.yaml"

    @project.tool
    def stock_tool(self):
        return stock

    @project.llm
    def cool(self):
        return LLM(model="gpt-4o", temperature=0.5)

    @project.output_pydantic
    class Verdict(BaseModel):
        reorder: bool

    @agent
    def keeper(self):
        return Agent(config=self.agents_config["keeper"])

    @task
    def count(self):
        return Task(config=self.tasks_config["count"])

    @task
    def show(self):
        return Task(config=self.tasks_config["show"])

    @task
    def judge(self):
        return Task(config=self.tasks_config["judge"])

    @crew
    def crew(self):
        return Crew(agents=self.agents, tasks=self.tasks)


result = Store().crew().kickoff()
print(
    json.dumps(
        {
            "count": result.tasks_output[0].raw,
            "settings": json.loads(result.tasks_output[1].raw),
            "verdict": repr(result.pydantic),
        }
    )
)
