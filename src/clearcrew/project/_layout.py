"""Where a project's folder keeps its entry point."""

from __future__ import annotations

import tomllib
from pathlib import Path
from typing import Any, NamedTuple

from clearcrew.errors import SetupError
from clearcrew.project._entry import read_text
from clearcrew.project._folder import is_project


class Start(NamedTuple):
    path: Path  # a Python file, or a folder or file that describes the crew
    function: str = ""


def start_of(folder: Path) -> Start:
    settings = _pyproject(folder)
    if definition := _table(settings, "tool", "crewai").get("definition"):
        if not str(definition).endswith((".json", ".jsonc")) or not (folder / definition).is_file():
            raise SetupError(
                f"pyproject.toml's definition {definition!r} is not a crew's JSON file in {folder}. "
                "Name crew.jsonc there. A flow must be written in Python."
            )
        return Start(folder / definition)
    if start := _script(folder, settings) or _python_in(folder):
        return start
    if is_project(folder):
        return Start(folder)
    packages = sorted(path for path in [*folder.glob("src/*"), *folder.glob("*")] if path.is_dir())
    starts = [start for path in packages if _is_package(path) and (start := _python_in(path))]
    if len(starts) == 1:
        return starts[0]
    raise SetupError(
        f"{folder} has neither crew.py nor main.py, and no crew.jsonc or tasks.yaml. "
        "Name the file that defines the crew."
    )


def module_of(file: Path) -> tuple[Path, str]:
    """The folder to import a file from, and its dotted name there."""
    root, parts = file.parent, [file.stem]
    while _is_package(root):
        root, parts = root.parent, [root.name, *parts]
    return root, ".".join(parts)


def _is_package(folder: Path) -> bool:
    return folder.name.isidentifier() and ((folder / "__init__.py").is_file() or folder.parent.name == "src")


def _python_in(folder: Path) -> Start | None:
    files = [path for path in (folder / "crew.py", folder / "main.py") if path.is_file()]
    if files and b"@CrewBase" in files[0].read_bytes():
        files.reverse()  # a crew class has no inputs: its main has them
    return Start(files[0]) if files else None


def _script(folder: Path, settings: dict[str, Any]) -> Start | None:
    scripts = _table(settings, "project", "scripts") or _table(settings, "tool", "poetry", "scripts")
    usual = [script for script in scripts.values() if str(script).endswith((".main:run", ".main:kickoff"))]
    for script in filter(None, [scripts.get("run_crew"), scripts.get("kickoff"), *usual]):
        module, _, function = str(script).partition(":")
        for root in (folder / "src", folder):
            if (file := root / f"{module.replace('.', '/')}.py").is_file():
                return Start(file, function)
    return None


def _pyproject(folder: Path) -> dict[str, Any]:
    if not (folder / "pyproject.toml").is_file():
        return {}
    name, text = read_text((folder / "pyproject.toml").absolute())
    try:
        return tomllib.loads(text)
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise SetupError(f"{name} is not valid TOML: {error}") from None


def _table(settings: Any, *keys: str) -> dict[str, Any]:
    for key in keys:
        settings = settings[key] if isinstance(settings.get(key), dict) else {}
    return dict(settings)
