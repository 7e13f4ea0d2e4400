"""A project's folder: finding its entry point, and loading a crew that is written only in YAML or JSONC."""

from __future__ import annotations

import functools
import os
import tomllib
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

from clearcrew._crew.api import Agent, Crew, Step, Task
from clearcrew._crew.definition_base import Definition
from clearcrew._text import suggest
from clearcrew.errors import SetupError
from clearcrew.project._config import (
    ConfigError,
    ConfigMapping,
    as_mapping,
    load_env,
    read_config_text,
    read_jsonc,
)
from clearcrew.project._resolver import NameResolver
from clearcrew.project._scalars import settle
from clearcrew.project._yaml import read_yaml

_MAX_CHAIN = 60  # definitions in a row that each need one further down the file


@dataclass
class _Samples:
    inputs: dict[str, Any]
    apply: bool = True


def load_crew(folder: str | os.PathLike[str]) -> Crew:
    """The crew that a folder's YAML or JSON files describe. Their `inputs` serve a kickoff that has none.

    Args:
        folder: The folder with `agents.yaml` and `tasks.yaml`, which may be in `config/`, or with `crew.jsonc`.
    """
    crew, samples = read_project(Path(folder))
    if samples:
        held = crew.__dict__["_samples"] = _Samples(samples)
        crew.before_kickoff_callbacks.insert(0, lambda inputs: inputs or dict(samples if held.apply else {}))
    return crew


def take_samples(crew: object) -> dict[str, Any]:
    """The sample inputs of a crew from `load_crew`, which then no longer fills them in, as a server must not."""
    held = vars(crew).get("_samples")
    if not isinstance(held, _Samples):
        return {}
    held.apply = False
    return dict(held.inputs)


def read_project(path: Path) -> tuple[Crew, dict[str, Any]]:
    """The crew and sample inputs of a folder, or of the project that a YAML or JSON file belongs to."""
    path = Path(os.path.abspath(path))
    folder = path.parent if path.is_file() else path
    load_env(folder)
    is_json = path.is_file() and path.suffix.lower().startswith(".json")
    json_file = path if is_json else _json_file(folder, "crew")
    project = _from_json(json_file) if json_file else _from_yaml(folder)
    inputs = project.settings.pop("inputs", None) or ConfigMapping("")
    return project.crew(), dict(settle(as_mapping(inputs, "`inputs`", project.settings.where("inputs"))))


def is_project(folder: Path) -> bool:
    return bool(_json_file(folder, "crew") or _yaml_file(folder, "tasks"))


def _json_file(folder: Path, stem: str) -> Path | None:
    return next(filter(Path.is_file, (folder / f"{stem}{end}" for end in (".jsonc", ".json"))), None)


def _yaml_file(folder: Path, stem: str) -> Path | None:
    places = (place / f"{stem}{end}" for place in (folder, folder / "config") for end in (".yaml", ".yml"))
    return next(filter(Path.is_file, places), None)


def _from_yaml(folder: Path) -> _FolderResolver:
    agents, tasks, settings = (_yaml_file(folder, stem) for stem in ("agents", "tasks", "crew"))
    if not agents or not tasks:
        missing = "agents.yaml" if tasks else "tasks.yaml"
        raise SetupError(f"There is no {missing} in {folder} or its config folder, and no crew.jsonc.")
    crew_settings = read_yaml(settings) if settings else ConfigMapping(str(tasks))
    return _FolderResolver(folder, crew_settings, _entries(read_yaml(agents)), _entries(read_yaml(tasks)))


def _entries(file: ConfigMapping) -> dict[str, ConfigMapping]:
    """A file's definitions by name. A name that begins with a dot only holds YAML anchors, and is skipped."""
    names = [name for name in file if not name.startswith(".")]
    if not names:
        raise ConfigError("The file defines nothing. Write a name, with its keywords below it.", file.where())
    return {name: as_mapping(file[name], repr(name), file.where(name)) for name in names}


def _from_json(path: Path) -> _FolderResolver:
    settings = read_jsonc(path)
    names, written = settings.get("agents"), settings.pop("tasks", None)
    for key, value in {"agents": names, "tasks": written}.items():
        if not value or not isinstance(value, list):
            raise ConfigError(f'"{key}" must be a list of at least one.', settings.where(key))
    manager = settings.get("manager_agent")
    with settings.locate_errors("agents"):
        everyone = [*settings["agents"], *([manager] if isinstance(manager, str) else [])]
        agents = {str(name): _json_agent(path.parent / "agents", str(name)) for name in everyone}
    tasks = ConfigMapping(settings.file)
    for number, value in enumerate(written, 1):
        entry = as_mapping(value, "A task", settings.where("tasks"))
        tasks.add(str(entry.get("name") or f"task_{number}"), entry, entry.line)
    return _FolderResolver(path.parent, settings, agents, tasks)


def _json_agent(folder: Path, name: str) -> ConfigMapping:
    path = _json_file(folder, name) if Path(name).name == name else None
    if not path:
        hint = suggest(name, [file.stem for file in folder.glob("*.json*")])
        raise SetupError(f"The agent {name!r} needs the file agents/{name}.jsonc.{hint}")
    entry = read_jsonc(path)
    if settings := entry.pop("settings", None):
        for key, value in as_mapping(settings, '"settings"', entry.where("settings")).items():
            if key not in entry or entry[key] != value:
                entry.add(key, value, settings.lines[key])
    return entry


class _FolderResolver(NameResolver):
    """Builds a folder's agents and tasks, each once, when the crew or another entry names it."""

    def __init__(
        self,
        folder: Path,
        settings: ConfigMapping,
        agents: dict[str, ConfigMapping],
        tasks: dict[str, ConfigMapping],
    ) -> None:
        super().__init__(folder)
        self.settings, self.entries = settings, {"agent": agents, "task": tasks}
        self.built: dict[tuple[str, str], Any] = {}
        self.in_progress: list[tuple[str, str]] = []

    def factories(self, kind: str) -> dict[str, Callable[[], Any]]:
        return {name: functools.partial(self._build_once, kind, name) for name in self.entries.get(kind, ())}

    def crew(self) -> Crew:
        agents, tasks = ([make() for make in self.factories(kind).values()] for kind in ("agent", "task"))
        given = self.keywords(self.settings, Crew, "crew")
        agents = [agent for agent in agents if agent is not given.get("manager_agent")]
        defaults: dict[str, Any] = {"name": self.folder.name, "agents": agents, "tasks": tasks}
        with given.locate_errors():
            if "tasks" in given:
                raise SetupError(
                    "Crew: tasks: the tasks are those of tasks.yaml, in its order. Remove this key."
                )
            return Crew(**defaults | given)

    def _build_once(self, kind: str, name: str) -> Any:
        key = kind, name
        if key in self.in_progress:
            cycle = " needs ".join(
                repr(name) for _, name in [*self.in_progress[self.in_progress.index(key) :], key]
            )
            raise SetupError(f"These form a cycle: {cycle}. Remove one of these references.")
        if len(self.in_progress) > _MAX_CHAIN:
            raise SetupError(
                f"Over {_MAX_CHAIN} {kind}s each need a later one. Put each after what it needs."
            )
        if key not in self.built:
            self.in_progress.append(key)
            self.built[key] = self._build(kind, name, self.entries[kind][name].copy())
            self.in_progress.pop()
        return self.built[key]

    def _build(self, kind: str, name: str, entry: ConfigMapping) -> Definition:
        with entry.locate_errors("type"):
            definition = self._definition_class(kind, entry)
        keywords = self.keywords(entry, definition, name)
        if kind == "task":
            keywords.setdefault("name", name)
        with entry.locate_errors():
            built = definition(**keywords)
        built.__dict__["_where"] = entry.where()
        return built

    def _definition_class(self, kind: str, entry: ConfigMapping) -> type[Definition]:
        written = entry.pop("type", kind)
        if kind == "task" and "conditional" in str(written).lower():
            written = {"python": "clearcrew:ConditionalTask"}
        if isinstance(written, dict) and "python" in written:
            found = self._import_object(str(written["python"]))
            if isinstance(found, type) and issubclass(found, Definition):
                return found
        elif str(written).lower().rpartition(".")[2] == kind:
            if kind == "agent":
                return Agent
            return Step if "function" in entry else Task
        raise SetupError(f"{written!r} is not a type of {kind}. Leave `type` out, or name a subclass.")


class EntryPoint(NamedTuple):
    path: Path  # a Python file, or a folder or file that describes the crew
    function: str = ""


def find_entry_point(folder: Path) -> EntryPoint:
    """What `clearcrew run FOLDER` runs, in the order that docs/projects.md gives."""
    settings = _read_pyproject(folder)
    if definition := _toml_table(settings, "tool", "crewai").get("definition"):
        if not str(definition).endswith((".json", ".jsonc")) or not (folder / definition).is_file():
            raise SetupError(
                f"pyproject.toml's definition {definition!r} is not a crew's JSON file in {folder}. "
                "Name crew.jsonc there. A flow must be written in Python."
            )
        return EntryPoint(folder / definition)
    if entry_point := _script_entry_point(folder, settings) or _python_entry_point(folder):
        return entry_point
    if is_project(folder):
        return EntryPoint(folder)
    packages = sorted(path for path in [*folder.glob("src/*"), *folder.glob("*")] if path.is_dir())
    entry_points = [
        entry_point for path in packages if _is_package(path) and (entry_point := _python_entry_point(path))
    ]
    if len(entry_points) == 1:
        return entry_points[0]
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


def _python_entry_point(folder: Path) -> EntryPoint | None:
    files = [path for path in (folder / "crew.py", folder / "main.py") if path.is_file()]
    if files and b"@CrewBase" in files[0].read_bytes():
        files.reverse()  # a crew class has no inputs, and main.py has them
    return EntryPoint(files[0]) if files else None


def _script_entry_point(folder: Path, settings: dict[str, Any]) -> EntryPoint | None:
    scripts = _toml_table(settings, "project", "scripts") or _toml_table(
        settings, "tool", "poetry", "scripts"
    )
    usual = [script for script in scripts.values() if str(script).endswith((".main:run", ".main:kickoff"))]
    for script in filter(None, [scripts.get("run_crew"), scripts.get("kickoff"), *usual]):
        module, _, function = str(script).partition(":")
        for root in (folder / "src", folder):
            if (file := root / f"{module.replace('.', '/')}.py").is_file():
                return EntryPoint(file, function)
    return None


def _read_pyproject(folder: Path) -> dict[str, Any]:
    if not (folder / "pyproject.toml").is_file():
        return {}
    name, text = read_config_text((folder / "pyproject.toml").absolute())
    try:
        return tomllib.loads(text)
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise SetupError(f"{name} is not valid TOML: {error}") from None


def _toml_table(settings: Any, *keys: str) -> dict[str, Any]:
    for key in keys:
        settings = settings[key] if isinstance(settings.get(key), dict) else {}
    return dict(settings)
