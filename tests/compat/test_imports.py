import subprocess
import sys

import pytest

from clearcrew.compat._imports import MODULES


def python(code, before=""):
    program = f"{before}\nimport clearcrew.compat as compat\ncompat.install()\n{code}"
    return subprocess.run([sys.executable, "-c", program], capture_output=True, text=True, check=False)


def test_every_name_of_the_table_imports():
    lines = [f"from {module} import {name}" for module, names in MODULES.items() for name in names]
    assert python("\n".join(lines)).stderr == ""


def test_installing_is_lazy_and_can_be_repeated():
    done = python(
        "import sys, crewai.project; compat.install(); print('pydantic' in sys.modules)\n"
        "import clearcrew; print(crewai.Agent is clearcrew.Agent, hasattr(crewai, 'nothing'))"
    )
    assert done.stdout.split() == ["False", "True", "False"]


@pytest.mark.parametrize(
    ("line", "advice"),
    [
        ("from crewai_tools import TavilySearchTool", "WebSearch"),
        ("import crewai.telemetry", "clearcrew.otel"),
        ("from crewai.mcp import MCPClient", "MCPServerHTTP"),
        ("from crewai import CrewBase", "from clearcrew.project import CrewBase"),
    ],
)
def test_an_absent_import_names_what_to_use(line, advice):
    last = python(line).stderr.splitlines()[-1]
    assert last.startswith("ImportError") and advice in last


def test_it_refuses_once_the_real_package_is_imported(tmp_path):
    (tmp_path / "crewai.py").touch()
    assert "real crewai is already imported" in python("", before="import crewai").stderr
