import json
from pathlib import Path

import pytest


@pytest.mark.parametrize(("encoding", "header"), [("utf-8-sig", ""), ("latin-1", "# coding: latin-1\r\n")])
def test_only_the_imports_change(cli, encoding, header):
    text = header + "é = 'crewai'; from {} import (\r\n  Agent,  # who\r\n  Task as T,\r\n)\r\n"
    file = Path("main.py")
    file.write_bytes(before := text.format("crewai").encode(encoding))
    assert "+é = 'crewai'; from clearcrew import (" in cli("migrate").stdout
    assert file.read_bytes() == before
    cli("migrate", "--apply")
    assert file.read_bytes() == text.format("clearcrew").encode(encoding)
    assert "no import to change" in cli("migrate").stderr


def test_names_with_different_homes_are_split(cli):
    file = Path("main.py")
    file.write_text(
        "import crewai\nif crewai.Task: from crewai import Crew, Flow\n"
        "def f():\n    from crewai import (Agent,  # who\n        Knowledge)\n    return Agent, Knowledge\n"
    )
    cli("migrate", file, "--apply")
    exec(file.read_text(), names := {})
    assert [kind.__name__ for kind in (*names["f"](), names["Flow"])] == ["Agent", "Knowledge", "Flow"]
    assert "# who" in file.read_text()


def test_it_lists_what_differs_and_skips_environments(cli):
    Path("env").mkdir()
    Path("env/pyvenv.cfg").touch()
    Path("env/lib.py").write_text("from crewai import Agent\n")
    Path("broken.py").write_text("import crewai\ndef (\n")
    Path("main.py").write_text(
        "from crewai import Crew\nfrom crewai_tools import EXASearchTool\n"
        "Crew(process='hierarchical',\n  verbos=True, cache=False)\n"
    )
    report = json.loads(cli("migrate", "--json").stdout)
    assert [change["file"] for change in report["changes"]] == ["main.py"]
    assert [(note["file"], note["line"], note["kind"]) for note in report["notes"]] == [
        ("broken.py", 2, "unread"),
        ("main.py", 2, "unsupported"),
        ("main.py", 3, "differs"),
        ("main.py", 4, "differs"),
    ]
