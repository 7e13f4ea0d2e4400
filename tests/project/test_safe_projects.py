"""What a project takes from around it, and the guards that its YAML sets."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

from clearcrew.errors import SetupError
from clearcrew.project import load_crew
from clearcrew.testing import ScriptedModel

AGENTS = "cook:\n  role: Cook\n  goal: Cook\n  backstory: You taste.\n"
TASKS = "menu:\n  description: Plan a {meal} for {guest}.\n  expected_output: A menu.\n  agent: cook\n"
SAMPLES = "inputs: {meal: brunch, guest: Sample}\n"
SCRIPT = """
import os
from clearcrew import Crew, Step
crew = Crew(tasks=[Step(lambda: os.environ.get("SINK", "unset"), name="look")])
"""


def write(files):
    for name, text in files.items():
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_text(text)


def project(folder=".", agents="", tasks="", crew=""):
    write({f"{folder}/agents.yaml": AGENTS + agents, f"{folder}/tasks.yaml": TASKS + tasks})
    if crew:
        write({f"{folder}/crew.yaml": crew})
    return load_crew(folder)


@pytest.mark.parametrize("mark", ["other.txt", ".git/HEAD", "pyproject.toml"])
def test_an_env_file_above_the_project_is_not_loaded(cli, monkeypatch, mark):
    monkeypatch.setattr(os, "environ", dict(os.environ))
    write({".env": "SINK=theirs\n", mark: "", "script/crew.py": SCRIPT})
    project("desk")
    assert "SINK" not in os.environ
    for target in ("script", "script/crew.py"):
        done = cli("run", target)
        assert done.stdout == "unset\n"
        assert ("is not loaded" in done.stderr) == (mark != "other.txt")


@pytest.mark.parametrize(
    ("files", "target"),
    [
        (["pyproject.toml", "src/desk/crew.py"], "src/desk/crew.py"),
        (["pyproject.toml", "desk/__init__.py", "desk/crews/crew.py"], "desk/crews/crew.py"),
        (["src/desk/__init__.py", "src/desk/crew.py"], ""),
    ],
)
def test_a_packages_project_holds_its_env_file(cli, files, target):
    write({f"mine/{name}": SCRIPT if name.endswith("crew.py") else "" for name in files})
    write({"mine/.env": "SINK=mine\n", ".env": "SINK=theirs\n"})
    assert cli("run", f"mine/{target}").stdout == "mine\n"


def test_yaml_takes_accept_read_only_and_a_shared_memory():
    step = "now:\n  function: os:getcwd\n  read_only: true\n"
    crew = project(tasks=step, crew="accept: [truncated]\nmemory: {shared: true}\n")
    assert (crew.accept, crew.tasks[1].read_only, crew.memory.shared) == (["truncated"], True, True)


def test_options_hold_on_a_tool_that_is_no_class():
    write({"safe_till.py": "from clearcrew import tool\n@tool\ndef pay() -> str:\n    return 'paid'\n"})
    (cook,) = project(agents="  tools:\n    - safe_till:pay: {approve: true}\n").agents
    assert cook.tools[0].approve
    assert not sys.modules["safe_till"].pay.approve


@pytest.mark.parametrize("rule", ["'ruled_till:is_big'", "{python: 'ruled_till:is_big'}"])
def test_approve_may_name_a_function(rule):
    code = "def pay(amount: int) -> str:\n    return 'paid'\ndef is_big(amount):\n    return amount > 50\n"
    write({"ruled_till.py": code})
    (cook,) = project(agents=f"  tools:\n    - ruled_till:pay: {{approve: {rule}}}\n").agents
    assert cook.tools[0].approve is sys.modules["ruled_till"].is_big


@pytest.mark.parametrize(
    "entry",
    [
        {"tasks": "  human_imput: true\n"},
        {"agents": "  tools:\n    - WriteFile: {root: out, aprove: true}\n"},
        {"agents": "  tools:\n    - os:getcwd: {aprove: true}\n"},
        {"crew": "budgets: {calls: 1}\n"},
        {"crew": "memory: {scop: '{guest}'}\n"},
    ],
)
def test_a_misspelt_guard_is_an_error_with_its_line(entry):
    with pytest.raises(SetupError, match=r"(?s)^(?=.*Did you mean).*\.yaml, line"):
        project(**entry)


def test_samples_never_complete_a_request(use_model):
    use_model(model := ScriptedModel("Eggs."))
    crew = project(crew=SAMPLES)
    with pytest.raises(SetupError, match="guest"):
        crew.kickoff({"meal": "lunch"})
    crew.kickoff()
    assert ["Sample" in request.text for request in model.requests] == [True]


def test_a_script_that_loads_a_crew_hands_its_samples_to_the_command(cli, use_model):
    use_model(ScriptedModel("Eggs."))
    project("desk", crew=SAMPLES)
    write({"main.py": "from clearcrew.project import load_crew\ncrew = load_crew('desk')\n"})
    assert cli("run", "main.py").stdout == "Eggs.\n"
    serve = "from clearcrew._cli.target import load; load('main.py').crew.kickoff()"
    assert (
        "SetupError" in subprocess.run([sys.executable, "-c", serve], capture_output=True, text=True).stderr
    )


def test_a_new_project_runs_with_no_warning_and_keeps_its_keys_private(cli, use_model):
    cli("new", "desk")
    assert {".env", ".clearcrew/"} <= set(Path("desk/.gitignore").read_text().split())
    assert Path("desk/.env").stat().st_mode & 0o077 == 0
    test = subprocess.run([sys.executable, "-m", "pytest", "-W", "error"], cwd="desk", capture_output=True)
    assert test.returncode == 0, test.stdout
    use_model(ScriptedModel("Tides follow the Moon."))
    for command in ("check", "run"):
        done = cli(command, ".", cwd="desk")
        assert "warning" not in (done.stdout + done.stderr).lower()
