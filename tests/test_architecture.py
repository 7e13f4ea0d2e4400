"""Rules of the code base that `lint-imports` cannot state."""

import ast
import graphlib
import re
import subprocess
import sys
from collections import defaultdict
from pathlib import Path

import pytest

PACKAGE = Path(__file__).parents[1] / "src/clearcrew"
SOURCES = {
    path.relative_to(PACKAGE).as_posix(): path.read_text(encoding="utf-8") for path in PACKAGE.rglob("*.py")
}


def files_matching(pattern, outside):
    return [
        name for name, text in SOURCES.items() if not name.startswith(outside) and re.search(pattern, text)
    ]


def test_no_import_cycle_even_through_functions_or_type_checking():
    import grimp

    graph = grimp.build_graph("clearcrew", cache_dir=None)
    imports = {module: graph.find_modules_directly_imported_by(module) for module in graph.modules}
    assert len(list(graphlib.TopologicalSorter(imports).static_order())) == len(SOURCES)


def test_only_the_journal_names_its_tables():
    table = r"(FROM|JOIN|INTO|UPDATE) _(runs|spans|attempts|messages|texts|findings|queue|bookings|memories|passages)\b"
    assert files_matching(table, outside=("journal/",)) == []
    assert files_matching(table, outside=()) != []


def test_only_the_runtime_and_the_service_know_a_runs_mode():
    flags = r"run\.mode\b|\.is_offline\b|\.verify_only\b|overrides(\(\))?\.(replay|control)\b|_runtime\.modes"
    assert files_matching(flags, outside=("_runtime/", "_service/")) == []
    assert files_matching(flags, outside=()) != []


def test_a_class_name_has_one_meaning():
    homes = defaultdict(list)
    for name, text in SOURCES.items():
        for node in ast.parse(text).body:
            if isinstance(node, ast.ClassDef) and not name.startswith("compat/"):  # those names are CrewAI's
                homes[node.name.lstrip("_")].append(name)
    assert {name: files for name, files in homes.items() if len(files) > 1} == {}


@pytest.mark.parametrize(
    ("code", "unwanted"),
    [
        ("import clearcrew._cli", {"pydantic", "aiohttp"}),
        (
            "from clearcrew import Agent, Crew, Task; import clearcrew.models._http_model",
            {
                "chardet",
                "difflib",
                "clearcrew._matching",
                "clearcrew.files._read",
                "clearcrew.models._text_calls",
            },
        ),
    ],
)
def test_slow_modules_load_only_when_they_are_used(code, unwanted):
    command = [sys.executable, "-c", f"{code}; import sys; print(*sys.modules)"]
    loaded = subprocess.run(command, capture_output=True, text=True, check=True).stdout.split()
    assert unwanted & set(loaded) == set()
