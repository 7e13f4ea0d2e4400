import importlib
import re
import subprocess
import sys
from pathlib import Path

import pytest
from crews import any_reply

from clearcrew._cli import cli
from clearcrew._findings import LAYERS
from clearcrew.models._catalog import BUILT_IN
from clearcrew.testing import ScriptedModel

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted((ROOT / "docs").glob("*.md"))]
EMBEDS = [pytest.mark.real_model, pytest.mark.smoke]
REFERENCE = (ROOT / "docs/reference.md").read_text(encoding="utf-8")


def code_of(page):
    return "\n".join(re.findall(r"^```python\n(.*?)^```", page.read_text(encoding="utf-8"), re.M | re.S))


def with_code():
    for page in PAGES:
        if (code := code_of(page)) and page.name != "workers.md":  # that one runs with the cluster's tests
            yield pytest.param(page, id=page.name, marks=EMBEDS if "ExampleRouter" in code else [])


@pytest.mark.parametrize("page", list(with_code()))
def test_code_in_the_docs_runs(page, use_model):
    use_model(ScriptedModel(any_reply))
    Path("page.py").write_text(code_of(page), encoding="utf-8")
    done = subprocess.run([sys.executable, "page.py"], capture_output=True, text=True, input="", check=False)
    assert done.returncode == 0, done.stderr


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    links = re.findall(r"\]\((?!https?:|#)([^)#]+)", page.read_text(encoding="utf-8"))
    assert [link for link in links if not (page.parent / link).exists()] == []


def test_architecture_page_names_files_and_functions_that_exist():
    page = (ROOT / "docs/architecture.md").read_text(encoding="utf-8")
    places = re.findall(r"`([\w/]+\.py)`(?:: `(?:\w+\.)?(\w+)`)?", page)
    assert len(places) > 20
    for path, name in places:
        if path != "__init__.py":
            folder = ROOT if path.startswith("tests/") else ROOT / "src/clearcrew"
            assert name in (folder / path).read_text(encoding="utf-8"), path


def test_reference_lists_every_public_name_and_command():
    package = ROOT / "src/clearcrew"
    modules = [
        "clearcrew",
        *(f"clearcrew.{p.stem}" for p in package.iterdir() if p.name[0] != "_" and p.name != "py.typed"),
    ]
    names = [name for module in modules for name in getattr(importlib.import_module(module), "__all__", ())]
    assert [name for name in [*names, *cli.commands] if not re.search(rf"`{name}\b", REFERENCE)] == []


def test_doctor_page_has_a_row_for_every_finding():
    page = (ROOT / "docs/doctor.md").read_text(encoding="utf-8")
    assert [code for code in LAYERS if not re.search(rf"\| `{code}` \| (fact|suspicion) \|", page)] == []


def test_providers_page_has_a_row_for_every_provider():
    page = (ROOT / "docs/providers.md").read_text(encoding="utf-8")
    assert [p.name for p in BUILT_IN if not re.search(rf"^\| `{p.name}`[, ]", page, re.M)] == []
