"""The command that starts a project."""

from __future__ import annotations

import shlex
from pathlib import Path

import click

from clearcrew._atomic import replace_file
from clearcrew.errors import SetupError

_FILES = {
    "agents.yaml": """\
planner:
  role: Planner
  goal: Find the few points that a newcomer must know
  backstory: You teach for a living, and leave out whatever can wait.

writer:
  role: Writer
  goal: Explain things in plain words
  backstory: You write short sentences, and add no facts of your own.
""",
    "tasks.yaml": """\
outline:
  description: List the three main points about {topic}.
  expected_output: Three bullet points.
  agent: planner

explain:
  description: Turn the outline into an explanation of {topic}.
  expected_output: One paragraph.
  agent: writer
  context: [outline]
""",
    "crew.yaml": """\
budget:
  calls: 20
inputs: # samples, for `clearcrew run` with no inputs
  topic: tides
""",
    "test_crew.py": """\
from pathlib import Path

from clearcrew.project import load_crew
from clearcrew.testing import ScriptedModel


def test_the_writer_works_from_the_outline():
    model = ScriptedModel({"Planner": "- The Moon pulls the sea.", "Writer": "Tides follow the Moon."})
    crew = load_crew(Path(__file__).parent)
    crew.journal = "memory"
    for agent in crew.agents:
        agent.llm = model

    result = crew.kickoff({"topic": "tides"})

    assert result.raw == "Tides follow the Moon."
    assert "The Moon pulls the sea." in model.requests[-1].text
""",
    ".env": """\
# Name a model and give its key. A variable that is already set wins over this file.
# MODEL=openai/gpt-4o-mini
# OPENAI_API_KEY=
""",
    ".gitignore": ".env\n.clearcrew/\n__pycache__/\n",
}


@click.command()
@click.argument("name", type=click.Path(path_type=Path))
def new(name: Path) -> None:
    """Start a project: two agents, two tasks and a test."""
    try:
        if name.exists() and (not name.is_dir() or any(name.iterdir())):
            raise SetupError(f"{name} already exists. Name a new or empty folder.")
        name.mkdir(parents=True, exist_ok=True)
        for file, text in _FILES.items():
            replace_file(name / file, text.encode(), private=file == ".env", overwrite=False)
    except OSError as error:
        raise SetupError(f"{name} cannot be made: {error.strerror}. Choose another name.") from None
    click.echo(f"Made {name}. Name a model in its .env, then:\n\n  cd {shlex.quote(str(name))}")
    click.echo('  pip install pytest && pytest\n  clearcrew check .\n  clearcrew run . topic="deep sea"')


COMMANDS = [new]
