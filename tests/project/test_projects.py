import json
import os
import subprocess
import sys
from pathlib import Path

import pytest
from crews import results

from clearcrew.errors import SetupError
from clearcrew.project import load_crew
from clearcrew.testing import ScriptedModel, call_tool

AGENTS = "cook:\n  role: Cook\n  goal: Run a café\n  backstory: >\n    You taste\n    everything.\n"
TASKS = "menu:\n  description: Plan a {meal}.\n  expected_output: A menu.\n  agent: cook\n"
CLASS = """
from crewai import Agent, Crew, Task
from crewai.project import CrewBase, agent, crew, task

@CrewBase
class Kitchen:
    @agent
    def cook(self):
        return Agent(config=self.agents_config["cook"])

    @task
    def menu(self):
        return Task(config=self.tasks_config["menu"])

    @crew
    def crew(self):
        return Crew(agents=self.agents, tasks=self.tasks)
"""
MAIN = """
from kitchen.crew import Kitchen

def run():
    try:
        Kitchen().crew().kickoff(inputs={"meal": "lunch"})
    except Exception as error:
        raise Exception(f"It went wrong: {error}")
"""
PACKAGE = {
    "src/kitchen/__init__.py": "",
    "src/kitchen/crew.py": CLASS,
    "src/kitchen/main.py": MAIN,
    "src/kitchen/config/agents.yaml": AGENTS,
    "src/kitchen/config/tasks.yaml": TASKS,
}
SCRIPTS = {"pyproject.toml": '[project.scripts]\nrun_crew = "kitchen.main:run"\n'}


def write(files):
    for name, text in files.items():
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_bytes(text.encode() if isinstance(text, str) else text)


def yaml_crew(agents=AGENTS, tasks=TASKS):
    write({"agents.yaml": agents, "tasks.yaml": tasks})
    return load_crew(".")


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-be", "cp1252"])
def test_yaml_reads_the_same_however_an_editor_saved_it(encoding):
    (cook,) = yaml_crew(AGENTS.replace("\n", "\r\n").encode(encoding)).agents
    assert (cook.goal, cook.backstory) == ("Run a café", "You taste everything.\n")


BOMB = "a0: &a0 [x, x]\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}, *a{n}, *a{n}]\n" for n in range(20))


@pytest.mark.parametrize(
    ("tasks", "words", "line"),
    [
        (TASKS.replace("  agent", "\tagent"), "tab", 4),
        (TASKS.replace("description: ", "description:\xa0"), "no-break", 2),
        (TASKS + TASKS, "given twice", 5),
        (TASKS.replace("cook", "cok"), "Did you mean 'cook'", 4),
        (TASKS.replace("A menu.", "A menu: short"), "in quotes", 3),
        (TASKS + "  batch_size: 0\n", "batch_size", 5),
        (TASKS + "  context: [menu]\n", "cycle", 5),
        (TASKS + "  tools: [FetchPag]\n", "Did you mean 'FetchPage'", 5),
        (TASKS + "  tools: [ReadFile]\n", "root", 5),
        (TASKS + "  output_json:\n    dish: strr\n", "Did you mean 'str'", 6),
        (TASKS + "  name: !!python/name:os.getcwd\n", "tag", 5),
        (TASKS.replace("A menu.", "A menu for table #12"), "'#12' .* comment", 3),
        (TASKS.replace("A menu.", "#menu"), "'#menu' .* comment", 3),
        pytest.param(f"a: &a {'x' * 9000}\nb: [{'*a, ' * 600}]", "aliases", 1, id="long alias"),
        (TASKS + "  budget: {usd: 1,50}\n", "'50' has no value", 5),
        ("menu:\n", "empty", 1),
        ("- menu\n", "pairs", 1),
        ("a: &a [*a]", "nested", 1),
        pytest.param("a: " + "[" * 5000, "nested", 1, id="deep"),
        pytest.param(BOMB, "aliases", "", id="bomb"),
    ],
)
def test_a_mistake_gives_its_file_and_line(tasks, words, line):
    with pytest.raises(SetupError, match=rf"(?s){words}.*tasks.yaml, line {line}"):
        yaml_crew(tasks=tasks)


def test_a_stray_key_is_refused_with_its_line():
    with pytest.raises(SetupError, match=r"'contxt' \(tasks.yaml, line 5\).*'context'"):
        yaml_crew(tasks=TASKS + "  contxt: []\n")


def test_a_missing_input_at_kickoff_points_at_the_task(use_model):
    use_model(ScriptedModel("Soup."))
    with pytest.raises(SetupError, match=r"(?s)meal.*tasks.yaml, line 1"):
        yaml_crew().kickoff()


def test_yaml_alone_gives_batches_types_tools_and_a_budget(use_model):
    model = use_model(ScriptedModel(lambda _: results((n, {"dish": "soup", "sides": []}) for n in (0, 1))))
    write({"crew.yaml": "budget: {calls: 5}\ninputs: {meal: brunch}"})
    typed = "  for_each: guests\n  output_pydantic: {dish: soup | pie, sides: [str], price: 'float?'}\n"
    crew = yaml_crew(AGENTS + "  tools: [ReadFile: {root: .}]\n", TASKS + typed)
    result = crew.kickoff({"guests": ["a vegan", "a child"], "meal": "brunch"})
    assert [item.dish for item in result.items] == ["soup", "soup"]
    assert "brunch" in model.requests[0].text
    assert (crew.budget.calls, crew.agents[0].tools[0].name) == (5, "read_file")


def test_an_entry_with_a_function_is_a_step(cli, use_model):
    use_model(ScriptedModel("Soup."))
    write({"agents.yaml": AGENTS, "steps.py": "def shout(menu):\n    return menu.upper()"})
    write({"tasks.yaml": TASKS + "loud:\n  function: steps:shout\n"})
    assert cli("run", ".", "meal=tea").stdout == "SOUP.\n"


def test_env_file_does_not_override_the_environment(monkeypatch):
    monkeypatch.setattr(os, "environ", {**os.environ, "OVEN": "hot"})
    write({".env": "\ufeffSINK=full\r\nOVEN=cold\r\n"})
    yaml_crew()
    assert (os.environ["OVEN"], os.environ["SINK"]) == ("hot", "full")


@pytest.mark.parametrize("more", [SCRIPTS, {}], ids=["scripts", "no pyproject"])
def test_a_crewai_package_runs_with_the_inputs_of_its_main(cli, use_model, more):
    model = use_model(ScriptedModel("Soup."))
    write(PACKAGE | more)
    assert cli("run", ".").stdout == "Soup.\n"
    cli("run", ".", "meal=supper")
    cli("replay", "last")
    assert ["lunch" in asked.text for asked in model.requests] == [True, False]


def test_a_class_runs_without_its_main_and_its_mistakes_have_lines(cli, use_model):
    use_model(ScriptedModel("Soup."))
    write(PACKAGE)
    assert cli("run", "src/kitchen/crew.py", "meal=tea").stdout == "Soup.\n"
    write({"src/kitchen/config/agents.yaml": AGENTS + "  max_iter: 0\n"})
    assert cli("run", ".", code=2).stderr.endswith("src/kitchen/config/agents.yaml, line 7\n")


def test_a_script_runs_up_to_the_kickoff_under_its_main_guard(cli, use_model):
    use_model(ScriptedModel("Soup."))
    guard = "if __name__ == '__main__':\n    Kitchen().crew().kickoff({'meal': 'tea'})\n"
    write({"app.py": CLASS + guard, "config/agents.yaml": AGENTS, "config/tasks.yaml": TASKS})
    assert cli("run", "app.py").stdout == "Soup.\n"


def test_a_flow_project_runs(cli, use_model):
    use_model(ScriptedModel("Soup."))
    flow = """
from crewai.flow import Flow, start
from kitchen.crew import Kitchen

class Day(Flow):
    @start()
    def plan(self):
        return Kitchen().crew().kickoff({"meal": "tea"}).raw.upper()

def kickoff():
    Day().kickoff()
"""
    write(PACKAGE | {"src/kitchen/main.py": flow})
    assert cli("run", ".").stdout == "SOUP.\n"


def test_a_json_project_runs_with_its_own_tool(cli, use_model):
    model = use_model(ScriptedModel([call_tool("pantry"), "Leek soup."]))
    menu = {
        "name": "menu",
        "description": "Plan a {meal} // now,]",
        "expected_output": "A menu",
        "agent": "cook",
    }
    cook = {
        "role": "Cook",
        "goal": "Feed",
        "backstory": "",
        "tools": ["custom:pantry"],
        "settings": {"max_iter": 3},
    }
    write(
        {
            "crew.jsonc": f'{{ // who\n"agents": ["cook",], /* what\n*/ "tasks": [{json.dumps(menu)}],\n'
            '"inputs": {"meal": "lunch"},\n}',
            "agents/cook.jsonc": json.dumps(cook),
            "tools/pantry.py": "from crewai.tools import tool\n@tool\ndef pantry():\n  'Look.'\n  return 'leeks'",
        }
    )
    assert cli("run", ".").stdout == "Leek soup.\n"
    assert "Plan a lunch // now,]" in model.requests[0].text
    assert "leeks" in model.requests[1].last


@pytest.mark.parametrize(
    ("text", "words"),
    [('{/*\n*/ "a" 1}', "not valid JSON"), ('{"a": 1,\n"a": 2}', "twice"), ("\n" + "[" * 99, "nested")],
)
def test_a_mistake_in_json_gives_its_line(text, words):
    write({"crew.jsonc": text})
    with pytest.raises(SetupError, match=rf"(?s){words}.*crew.jsonc, line 2"):
        load_crew(".")


def test_a_new_project_passes_its_test_and_runs(cli, use_model):
    cli("new", "my crew")
    subprocess.run([sys.executable, "-m", "pytest", "-q"], cwd="my crew", check=True)
    use_model(ScriptedModel("Done."))
    assert cli("run", "my crew").stdout == "Done.\n"
    assert "already exists" in cli("new", "my crew", code=2).stderr


TYPED = "00123 1.10 1e3 0o17 0x1F 1_000 +44 12:30 NO yes on Null .inf 2024-03-01 12345678901234567890123"


@pytest.mark.parametrize("directive", ["", "%YAML 1.1\n---\n"])
def test_default_inputs_reach_the_model_as_typed(use_model, directive):
    model = use_model(ScriptedModel("Soup."))
    inputs = "".join(f"  v{n}: {text}\n" for n, text in enumerate(TYPED.split()))
    write(
        {
            "crew.yaml": f"{directive}inputs:\n{inputs}  meal: {{ids: [007, 7, 0.5, true, null, '']}}\n  e: {{a: ''}}"
        }
    )
    names = " ".join(f"{{v{n}}}" for n in range(len(TYPED.split())))
    yaml_crew(tasks=TASKS.replace("{meal}", f"{names} {{meal}} {{e}}")).kickoff()
    assert TYPED + ' {"ids":["007",7,0.5,true,null,""]} {"a":""}' in model.requests[0].text


def test_a_keyword_gets_text_or_a_number_as_its_type_asks():
    more = """\
  max_iter: 010
  llm: {model: openai/m, api_key: 00123, temperature: 0.70, max_tokens: 1_000}
  mcps: [{command: serve, args: [--version, 1.10], env: {PIN: 0042, DEBUG: true}, timeout: 2.50}]
"""
    tasks = TASKS.replace("A menu.", "1.10") + "  budget: {usd: 0.50}\n  output_file: >\n    menu.md\n"
    crew = yaml_crew(AGENTS.replace("Cook", "007") + more, tasks)
    (cook,), (menu,) = crew.agents, crew.tasks
    (server,) = cook.mcps
    assert (cook.role, cook.max_iter, cook.llm.temperature) == ("007", 10, 0.7)
    assert (list(server.args), server.timeout) == (["--version", "1.10"], 2.5)
    assert dict(server.env) == {"PIN": "0042", "DEBUG": "true"}
    assert (menu.expected_output, menu.budget.usd, menu.output_file) == ("1.10", 0.5, "menu.md")


LEDGER = """
from typing import Annotated, Union
from clearcrew import BaseTool

class Ledger(BaseTool):
    name: str = "ledger"
    description: str = "Look."
    account: Union[str, int]
    branches: tuple[str, ...]
    codes: list[Annotated[str, "a code"]]
    rates: dict[str, float]

    def _run(self):
        return ""
"""


def test_a_tools_option_stays_as_typed_however_its_type_spells_text():
    write({"tools/ledger.py": LEDGER})
    options = "{account: 00123, branches: [12], codes: [7], rates: {vat: 0.20}}"
    (ledger,) = yaml_crew(f"{AGENTS}  tools:\n    - custom:ledger: {options}\n").agents[0].tools
    assert (ledger.account, ledger.branches, ledger.codes) == ("00123", ("12",), ["7"])
    assert ledger.rates == {"vat": 0.2}


@pytest.mark.parametrize("text", ["Close #{id}", "Close ticket #{id}", "Write with ## headings", "#{id}"])
def test_a_placeholder_or_heading_after_a_hash_is_not_dropped(text):
    with pytest.raises(SetupError, match="as a comment"):
        yaml_crew(tasks=TASKS.replace("A menu.", text))


@pytest.mark.parametrize(
    "line",
    [
        "llm: openai/m #llama3",
        "llm: #gpt-4o",
        "tools: #none",
        "max_rpm: #TODO",
        "goal: Cook well  #short",
        "goal: Cook well #TODO",
    ],
)
def test_a_comment_that_cannot_be_text_needs_no_space(line):
    goal = "" if line.startswith("goal") else "  goal: Cook well\n"
    assert (
        yaml_crew(f"cook:\n  role: Cook\n  backstory: Keen\n{goal}  {line}\n").agents[0].goal == "Cook well"
    )


def test_comments_stay_comments():
    (menu,) = yaml_crew(tasks=TASKS.replace("A menu.", "A menu. # 12").replace("cook", "cook #chef")).tasks
    assert (menu.expected_output, menu.agent.role) == ("A menu.", "Cook")


@pytest.mark.parametrize(
    "line",
    [
        'KEY="sk-secret',
        "set KEY=sk-secret",
        "KEY=“sk-secret”",
        "KEY:sk-secret",
        '$env:KEY="sk-secret"',
        "API_KEY sk-secret",
    ],
)
def test_a_line_of_the_env_file_is_never_skipped(line):
    write({".env": f"# keys\n\n{line}\n"})
    with pytest.raises(SetupError, match=r"(?s)NAME=value.*\.env, line 3") as refusal:
        yaml_crew()
    assert "sk-secret" not in str(refusal.value)


def test_headings_and_shell_lines_in_the_env_file_hold_no_setting(monkeypatch):
    monkeypatch.setattr(os, "environ", dict(os.environ))
    write({".env": "Kitchen settings\n=====\nset -a\n; SINK=empty\n// the sink\nSINK=full\n"})
    yaml_crew()
    assert os.environ["SINK"] == "full"


@pytest.mark.skipif(sys.platform != "linux", reason="elsewhere the environment is always Unicode")
def test_an_env_value_that_the_locale_cannot_hold_gets_a_message():
    write({".env": "VENUE=café\n", "agents.yaml": AGENTS, "tasks.yaml": TASKS})
    ascii_only = {**os.environ, "LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
    command = [sys.executable, "-m", "clearcrew", "check", "."]
    done = subprocess.run(command, env=ascii_only, capture_output=True, text=True, check=False)
    assert (done.returncode, "Set PYTHONUTF8=1" in done.stderr) == (2, True)


def test_a_json_agent_cannot_set_a_key_in_two_places():
    cook = '{"role": "Cook", "max_iter": 2, "settings": {"max_iter": 3}}'
    write({"crew.jsonc": '{"agents": ["cook"], "tasks": [{}]}', "agents/cook.jsonc": cook})
    with pytest.raises(SetupError, match="'max_iter' is given twice"):
        load_crew(".")
