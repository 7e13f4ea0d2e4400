"""A crew with no Python of its own: YAML files, or `crew.jsonc` and its agents."""

from __future__ import annotations

import functools
import os
from collections.abc import Callable
from pathlib import Path
from typing import Any

from clearcrew._crew.agent import Agent
from clearcrew._crew.crew import Crew
from clearcrew._crew.definition import Definition
from clearcrew._crew.task import Step, Task
from clearcrew._text import suggest
from clearcrew.errors import SetupError
from clearcrew.project._entry import Entry, Misplaced, as_entry, load_env
from clearcrew.project._jsonc import read_jsonc
from clearcrew.project._names import Names
from clearcrew.project._yaml import read_yaml

_MAX_CHAIN = 60  # of definitions that each wait for one further down the file


def load_crew(folder: str | os.PathLike[str]) -> Crew:
    """The crew that a folder's YAML or JSON files describe. Their `inputs` are its defaults."""
    crew, defaults = read_project(Path(folder))
    if defaults:
        crew.before_kickoff_callbacks.insert(0, lambda inputs: defaults | dict(inputs or {}))
    return crew


def read_project(path: Path) -> tuple[Crew, dict[str, Any]]:
    """The crew and default inputs of a folder, or of the project that a YAML or JSON file belongs to."""
    path = Path(os.path.abspath(path))
    folder = path.parent if path.is_file() else path
    load_env(folder)
    definition = (
        path if path.is_file() and path.suffix.lower().startswith(".json") else _json_file(folder, "crew")
    )
    project = _from_json(definition) if definition else _from_yaml(folder)
    inputs = project.settings.pop("inputs", None) or Entry("")
    return project.crew(), dict(as_entry(inputs, "`inputs`", project.settings.where("inputs")))


def is_project(folder: Path) -> bool:
    return bool(_json_file(folder, "crew") or _yaml_file(folder, "tasks"))


def _json_file(folder: Path, stem: str) -> Path | None:
    return next(filter(Path.is_file, (folder / f"{stem}{end}" for end in (".jsonc", ".json"))), None)


def _yaml_file(folder: Path, stem: str) -> Path | None:
    places = (place / f"{stem}{end}" for place in (folder, folder / "config") for end in (".yaml", ".yml"))
    return next(filter(Path.is_file, places), None)


def _from_yaml(folder: Path) -> _Project:
    agents, tasks, settings = (_yaml_file(folder, stem) for stem in ("agents", "tasks", "crew"))
    if not agents or not tasks:
        missing = "agents.yaml" if tasks else "tasks.yaml"
        raise SetupError(f"There is no {missing} in {folder} or its config folder, and no crew.jsonc.")
    of_crew = read_yaml(settings) if settings else Entry(str(tasks))
    return _Project(folder, of_crew, _entries(read_yaml(agents)), _entries(read_yaml(tasks)))


def _entries(file: Entry) -> dict[str, Entry]:
    """A name that begins with a dot only holds anchors for the others."""
    names = [name for name in file if not name.startswith(".")]
    if not names:
        raise Misplaced("The file defines nothing. Write a name, with its keywords below it.", file.where())
    return {name: as_entry(file[name], repr(name), file.where(name)) for name in names}


def _from_json(path: Path) -> _Project:
    settings = read_jsonc(path)
    names, written = settings.get("agents"), settings.pop("tasks", None)
    for key, value in {"agents": names, "tasks": written}.items():
        if not value or not isinstance(value, list):
            raise Misplaced(f'"{key}" must be a list of at least one.', settings.where(key))
    manager = settings.get("manager_agent")
    with settings.blamed("agents"):
        everyone = [*settings["agents"], *([manager] if isinstance(manager, str) else [])]
        agents = {str(name): _json_agent(path.parent / "agents", str(name)) for name in everyone}
    tasks = Entry(settings.file)
    for number, value in enumerate(written, 1):
        entry = as_entry(value, "A task", settings.where("tasks"))
        tasks.add(str(entry.get("name") or f"task_{number}"), entry, entry.line)
    return _Project(path.parent, settings, agents, tasks)


def _json_agent(folder: Path, name: str) -> Entry:
    path = _json_file(folder, name) if Path(name).name == name else None
    if not path:
        hint = suggest(name, [file.stem for file in folder.glob("*.json*")])
        raise SetupError(f"The agent {name!r} needs the file agents/{name}.jsonc.{hint}")
    entry = read_jsonc(path)
    if settings := entry.pop("settings", None):
        entry.update(as_entry(settings, '"settings"', entry.where("settings")))
        entry.lines |= settings.lines
    return entry


class _Project(Names):
    def __init__(
        self, folder: Path, settings: Entry, agents: dict[str, Entry], tasks: dict[str, Entry]
    ) -> None:
        super().__init__(folder)
        self.settings, self.entries = settings, {"agent": agents, "task": tasks}
        self.made: dict[tuple[str, str], Any] = {}
        self.making: list[tuple[str, str]] = []

    def own(self, kind: str) -> dict[str, Callable[[], Any]]:
        return {name: functools.partial(self._make, kind, name) for name in self.entries.get(kind, ())}

    def crew(self) -> Crew:
        agents, tasks = ([make() for make in self.own(kind).values()] for kind in ("agent", "task"))
        given = self.keywords(self.settings, Crew, "crew")
        agents = [agent for agent in agents if agent is not given.get("manager_agent")]
        defaults: dict[str, Any] = {"name": self.folder.name, "agents": agents, "tasks": tasks}
        with given.blamed():
            if "tasks" in given:
                raise SetupError("Crew: tasks: they are those of tasks.yaml, in its order. Remove this key.")
            return Crew(**defaults | given)

    def _make(self, kind: str, name: str) -> Any:
        key = kind, name
        if key in self.making:
            cycle = " needs ".join(repr(name) for _, name in [*self.making[self.making.index(key) :], key])
            raise SetupError(f"These form a cycle: {cycle}. Take one out of another.")
        if len(self.making) > _MAX_CHAIN:
            raise SetupError(
                f"Over {_MAX_CHAIN} {kind}s each need a later one. Put each after what it needs."
            )
        if key not in self.made:
            self.making.append(key)
            self.made[key] = self._define(kind, name, self.entries[kind][name].copy())
            self.making.pop()
        return self.made[key]

    def _define(self, kind: str, name: str, entry: Entry) -> Definition:
        with entry.blamed("type"):
            of = self._class(kind, entry)
        keywords = self.keywords(entry, of, name)
        if kind == "task":
            keywords.setdefault("name", name)
        with entry.blamed():
            made = of(**keywords)
        made.__dict__["_where"] = entry.where()
        return made

    def _class(self, kind: str, entry: Entry) -> type[Definition]:
        written = entry.pop("type", kind)
        if kind == "task" and "conditional" in str(written).lower():
            written = {"python": "clearcrew:ConditionalTask"}
        if isinstance(written, dict) and "python" in written:
            found = self._imported(str(written["python"]))
            if isinstance(found, type) and issubclass(found, Definition):
                return found
        elif str(written).lower().rpartition(".")[2] == kind:
            return Agent if kind == "agent" else Step if "function" in entry else Task
        raise SetupError(f"{written!r} is not a type of {kind}. Leave `type` out, or name a subclass.")
