"""The classic project: YAML, decorators, and hooks around the kickoff."""

import json

from crewai import Agent, Crew, Process, Task
from crewai.agents.agent_builder.base_agent import BaseAgent
from crewai.project import CrewBase, after_kickoff, agent, before_kickoff, crew, task

order = []


@CrewBase
class Newsroom:
    agents: list[BaseAgent]
    tasks: list[Task]

    @before_kickoff
    def prepare(self, inputs):
        order.append("before")
        return inputs | {"year": "#leap"}

    @after_kickoff
    def finish(self, result):
        order.append(f"after {result.raw}")
        return result

    @agent
    def reporter(self) -> Agent:
        return Agent(config=self.agents_config["reporter"], verbose=True)

    @agent
    def editor(self) -> Agent:
        return Agent(config=self.agents_config["editor"], goal="The #keyword wins")

    @task
    def research(self) -> Task:
        return Task(config=self.tasks_config["research"])

    @task
    def aside(self) -> Task:
        return Task(config=self.tasks_config["aside"])

    @task
    def edit(self) -> Task:
        return Task(config=self.tasks_config["edit"])

    @crew
    def crew(self) -> Crew:
        return Crew(agents=self.agents, tasks=self.tasks, process=Process.sequential)


project = Newsroom()
result = project.crew().kickoff(inputs={"topic": "#tides"})
print(
    json.dumps(
        {
            "raws": [output.raw for output in result.tasks_output],
            "names": [output.name for output in result.tasks_output],
            "agents": [output.agent for output in result.tasks_output],
            "order": order,
            "memoised": project.editor() is project.editor(),
        }
    )
)
