"""The source imports only what pyproject.toml declares. The development environment has far more."""

import ast
import re
import sys
import tomllib
from importlib.metadata import packages_distributions, requires
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]

# These are part of a declared package's interface, which decides their version.
BROUGHT_BY = {
    "anyio": "mcp",
    "httpx2": "mcp",
    "pydantic-core": "pydantic",
    "referencing": "jsonschema",
    "requests": "google-auth",
    "typing-extensions": "pydantic",
    "yarl": "aiohttp",
}


def names(requirements):
    return {re.sub(r"[_.]", "-", re.match(r"[\w.-]+", each)[0]).lower() for each in requirements}


def declared():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))["project"]
    extras = [needs for extra, needs in project["optional-dependencies"].items() if extra != "dev"]
    return names(project["dependencies"]).union(*map(names, extras))


def imported_by(path):
    for node in ast.walk(ast.parse(path.read_bytes())):
        if isinstance(node, ast.Import):
            yield from (alias.name.partition(".")[0] for alias in node.names)
        elif isinstance(node, ast.ImportFrom) and not node.level:
            yield node.module.partition(".")[0]


def test_every_imported_package_is_a_dependency_or_in_an_extra():
    allowed, homes = declared() | set(BROUGHT_BY), packages_distributions()
    imports = {(module, path.name) for path in ROOT.glob("src/**/*.py") for module in imported_by(path)}
    undeclared = {
        (module, file)
        for module, file in imports
        if module not in {"clearcrew", *sys.stdlib_module_names}
        and allowed.isdisjoint(names(homes.get(module, [module])))
    }
    assert ("click", "common.py") in imports
    assert undeclared == set()


@pytest.mark.parametrize(("package", "bringer"), BROUGHT_BY.items())
def test_an_undeclared_package_comes_with_a_declared_one(package, bringer):
    assert bringer in declared()
    assert package in names(requires(bringer))
