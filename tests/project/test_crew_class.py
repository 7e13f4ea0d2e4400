import sys
from pathlib import Path

import pytest
from crews import agent as some_agent
from pydantic import BaseModel

from clearcrew import Agent, Crew, Step, Task, project
from clearcrew.errors import SetupError
from clearcrew.testing import ScriptedModel
from clearcrew.tools import FetchPage

AGENTS = "cook: {role: Cook, goal: Feed, backstory: Calm, llm: small, tools: [web]}"
MENU = "menu: {description: 'Plan {meal}', expected_output: A dish, agent: cook, output_pydantic: Dish, callback: note"


def kitchen(model, tasks=MENU + "}"):
    Path("a.yaml").write_text(AGENTS)
    Path("t.yaml").write_text(tasks)

    @project.CrewBase
    class Kitchen:
        agents_config, tasks_config = Path("a.yaml").absolute(), Path("t.yaml").absolute()

        def __init__(self):
            self.seen = []

        @project.output_pydantic
        class Dish(BaseModel):
            name: str

        @project.llm
        def small(self):
            return model

        @project.tool
        def web(self):
            return FetchPage()

        @project.callback
        def note(self):
            return lambda output: self.seen.append(output.name)

        @project.before_kickoff
        def choose(self, inputs):
            return {"meal": "lunch"}

        @project.after_kickoff
        def close(self, result):
            self.seen.append("closed")
            return result

        @project.agent
        def cook(self):
            return Agent(config=self.agents_config["cook"])

        @project.task
        def menu(self):
            return Task(config=self.tasks_config["menu"])

        @project.task
        def announce(self):
            return Step(lambda menu: menu.name.upper())

        @project.crew
        def crew(self):
            return Crew(agents=self.agents, tasks=self.tasks)

    return Kitchen


def test_yaml_names_resolve_to_methods_and_tasks_keep_their_order():
    model = ScriptedModel('{"name": "soup"}')
    made = kitchen(model)()
    result = made.crew().kickoff()
    assert (result.raw, [output.name for output in result.tasks_output]) == ("SOUP", ["menu", "announce"])
    assert made.seen == ["menu", "closed"]
    assert made.cook().tools == [made.web()]
    assert "Plan lunch" in model.requests[0].text


def test_methods_run_once_for_each_instance():
    cls = kitchen("openai/any")
    one, other = cls(), cls()
    assert one.menu().agent is one.cook() is not other.cook()


def test_a_task_that_needs_itself_is_an_error():
    with pytest.raises(SetupError, match=r"(?s)cycle.*t.yaml, line 1"):
        kitchen("openai/any", MENU + ", context: [menu]}")().crew()


def test_a_missing_entry_names_the_nearest():
    with pytest.raises(SetupError, match="Did you mean 'menus'"):
        kitchen("openai/any", "menus: {}")().crew()


def test_an_agent_gets_the_tools_of_the_class_s_mcp_server():
    pytest.importorskip("mcp")
    model = ScriptedModel("Done.")

    @project.CrewBase
    class Served:
        def __init__(self):
            server = Path(__file__).parents[1] / "tools/mcp_server.py"
            self.mcp_server_params = {
                "command": sys.executable,
                "args": [server, "stdio"],
                "env": {"ProgramFiles(x86)": "C:"},
            }

        @project.agent
        def helper(self):
            return some_agent("Helper", model, tools=self.get_mcp_tools("add"))

    Served().helper().kickoff("Go.")
    assert [tool["function"]["name"] for tool in model.requests[0].body["tools"]] == ["add"]
