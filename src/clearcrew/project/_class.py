"""`@CrewBase` and its decorators: a crew as a class, with its words in YAML beside it."""

from __future__ import annotations

import functools
import inspect
import os
import warnings
from collections import UserDict
from collections.abc import Callable
from contextvars import ContextVar
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, TypeVar, cast

from pydantic import BaseModel

from clearcrew._crew.agent import Agent
from clearcrew._crew.crew import Crew
from clearcrew._crew.definition import Definition
from clearcrew._crew.task import Task, Work
from clearcrew._runtime.bridge import run_sync
from clearcrew._text import format_list, suggest
from clearcrew.errors import ClearCrewWarning, SetupError
from clearcrew.project._entry import Entry, as_entry, load_env
from clearcrew.project._names import Names
from clearcrew.project._servers import hand_over, tools_of
from clearcrew.project._yaml import read_yaml

Method = TypeVar("Method", bound=Callable[..., Any])
Class = TypeVar("Class", bound=type)

_MARK = "_clearcrew_kind"
_RETURNS: dict[str, type[Definition]] = {"agent": Agent, "task": Work, "crew": Crew}


@dataclass
class _Making:
    """A call of a decorated method that has not yet returned."""

    instance: Any
    name: str
    entries: dict[str, Entry] = field(default_factory=dict)  # the latest that it read, of each kind


_making: ContextVar[tuple[_Making, ...]] = ContextVar("making", default=())


def CrewBase(cls: Class) -> Class:
    """Gives each instance `agents_config` and `tasks_config`, from YAML files beside the class's own file."""
    folder = _folder_of(cls)
    load_env(folder)
    original = cast(Any, cls).__init__

    @functools.wraps(original)
    def __init__(self: Any, *args: Any, **keywords: Any) -> None:
        original(self, *args, **keywords)
        for kind, of in (("agent", Agent), ("task", Task)):
            source = getattr(self, f"{kind}s_config", f"config/{kind}s.yaml")
            if isinstance(source, str | os.PathLike):
                setattr(self, f"{kind}s_config", _Config(folder / source, kind, of, _Methods(folder, self)))

    cast(Any, cls).__init__ = __init__
    cast(Any, cls).is_crew_class = True
    for name, value in {"base_directory": folder, "get_mcp_tools": _get_mcp_tools}.items():
        if name not in vars(cls):
            setattr(cls, name, value)
    return cls


def agent(method: Method) -> Method:
    """Makes an agent, once for each instance. YAML calls it by the method's name."""
    return _once(method, "agent")


def task(method: Method) -> Method:
    """Makes a Task or a Step, named after the method. Tasks run in the order of their methods."""
    return _once(method, "task")


def crew(method: Method) -> Method:
    """Makes the crew. `self.agents` and `self.tasks` are ready when it is called."""
    return _once(method, "crew")


def tool(method: Method) -> Method:
    """Makes a tool that YAML can name in `tools`."""
    return _once(method, "tool")


def llm(method: Method) -> Method:
    """Makes a model that YAML can name in `llm`."""
    return _once(method, "llm")


def callback(method: Method) -> Method:
    """A function that YAML can name: the method itself or, if it takes nothing, what it returns."""
    return (
        _marked(method, "callback")
        if len(inspect.signature(method).parameters) > 1
        else _once(method, "callback")
    )


def cache_handler(method: Method) -> Method:
    """Accepted, with a warning: tool results are not cached."""
    message = (
        "@cache_handler has no effect here. A tool runs each time that it is called; cache inside the tool."
    )
    warnings.warn(message, ClearCrewWarning, stacklevel=2)
    return _once(method, "cache_handler")


def before_kickoff(method: Method) -> Method:
    """Gets the inputs, and may return others."""
    return _marked(method, "before_kickoff")


def after_kickoff(method: Method) -> Method:
    """Gets the result, and may return another."""
    return _marked(method, "after_kickoff")


def output_pydantic(cls: Class) -> Class:
    """A nested class that YAML can name as a task's output type."""
    return cls  # any nested model can be named, so there is nothing to mark


output_json = output_pydantic


def methods(cls: type, kind: str) -> list[str]:
    """The names of a class's methods of one kind, in the order of their definition."""
    return [name for name, member in _members(cls).items() if getattr(member, _MARK, None) == kind]


def _members(cls: type) -> dict[str, Any]:
    return {name: member for base in reversed(cls.__mro__) for name, member in vars(base).items()}


def _marked(method: Method, kind: str) -> Method:
    setattr(method, _MARK, kind)
    return method


def _once(method: Method, kind: str) -> Method:
    @functools.wraps(method)
    def once(self: Any, *args: Any, **keywords: Any) -> Any:
        calls = vars(self).setdefault("_made", {}).setdefault(method, [])
        for arguments, made in calls:
            if arguments == (args, keywords):
                return made
        made = _make(self, method, kind, lambda: method(self, *args, **keywords))
        calls.append(((args, keywords), made))
        return made

    return cast(Method, _marked(once, kind))


def _make(instance: Any, method: Callable[..., Any], kind: str, call: Callable[[], Any]) -> Any:
    name, outer = method.__name__, _making.get()
    chain = [making.name for making in outer if making.instance is instance]
    if chain.count(name) > len(type(instance).__mro__):  # an override may call the method that it replaces
        cycle = " needs ".join(map(repr, [*dict.fromkeys(chain[chain.index(name) :]), name]))
        raise SetupError(f"These form a cycle: {cycle}. Take one out of another.")
    making = _Making(instance, name)
    token = _making.set((*outer, making))
    try:
        if kind == "crew":
            _gather(instance)
        made = call()
        made = run_sync(made) if inspect.iscoroutine(made) else made
    except SetupError as error:
        raise (making.entries[kind].placed(error) if kind in making.entries else error) from error.__cause__
    finally:
        _making.reset(token)
    if kind in _RETURNS:
        _finish(made, making, kind)
    return made


def _gather(instance: Any) -> None:
    def made(kind: str) -> list[Any]:
        return [getattr(instance, name)() for name in methods(type(instance), kind)]

    tasks = made("task")
    workers = [task.agent for task in tasks if isinstance(task, Task) and task.agent]
    instance.agents, instance.tasks = list(dict.fromkeys([*workers, *made("agent")])), tasks


def _finish(made: Any, making: _Making, kind: str) -> None:
    instance = making.instance
    if not isinstance(made, _RETURNS[kind]):
        raise SetupError(f"@{kind} {making.name}() must return the {kind}, not {type(made).__name__}.")
    if entry := making.entries.get(kind):
        made.__dict__["_where"] = entry.where()
    if isinstance(made, Agent | Task):
        hand_over(made)
    if isinstance(made, Work):
        made.name = made.name or making.name
    if isinstance(made, Crew):
        made.name = made.name or type(instance).__name__
        for moment in ("before_kickoff", "after_kickoff"):
            present = getattr(made, f"{moment}_callbacks")
            hooks = [getattr(instance, name) for name in methods(type(instance), moment)]
            present += [hook for hook in hooks if hook not in present]


def _folder_of(cls: type) -> Path:
    # A method knows its file even when its module is not in sys.modules.
    own = [inspect.unwrap(member) for member in vars(cls).values() if inspect.isfunction(member)]
    try:
        file = Path(own[0].__code__.co_filename if own else inspect.getfile(cls))
    except (TypeError, OSError):
        return Path.cwd()
    return file.absolute().parent if file.is_file() else Path.cwd()


def _get_mcp_tools(self: Any, *names: str) -> list[Any]:
    """The tools of the servers in `mcp_server_params`: all of them, or those named."""
    parameters = getattr(self, "mcp_server_params", None)
    return tools_of(parameters, names) if parameters else []


class _Methods(Names):
    def __init__(self, folder: Path, instance: Any) -> None:
        super().__init__(folder)
        self.instance = instance

    def own(self, kind: str) -> dict[str, Callable[[], Any]]:
        cls = type(self.instance)
        names = methods(cls, kind)
        if kind == "output type":
            names = [n for n, m in _members(cls).items() if inspect.isclass(m) and issubclass(m, BaseModel)]
        return {name: functools.partial(self._member, name, kind) for name in names}

    def _member(self, name: str, kind: str) -> Any:
        member = getattr(self.instance, name)
        is_itself = kind == "output type" or (kind == "callback" and inspect.signature(member).parameters)
        return member if is_itself else member()


class _Config(UserDict[str, Any]):
    """A YAML file's entries. The names in each are resolved when it is first read."""

    def __init__(self, path: Path, kind: str, of: type[Definition], names: Names) -> None:
        self.path, self.kind, self.of, self.names = path, kind, of, names
        self.written = read_yaml(path) if path.exists() else Entry(str(path))
        self.data = dict(self.written)

    def __getitem__(self, name: str) -> Any:
        if name not in self.data:
            if not self.path.exists():
                raise SetupError(f"There is no {self.path}. Name the file in `{self.kind}s_config`.")
            fix = suggest(str(name), self.data) or f" It has {format_list(self.data)}."
            raise SetupError(f"{self.written.file} has no {self.kind} called {name!r}.{fix}")
        if name in self.written and self.data[name] is self.written[name]:
            entry = as_entry(self.data[name], repr(name), self.written.where(name))
            self.data[name] = self.names.keywords(entry, self.of, name)
        if _making.get() and isinstance(self.data[name], Entry):
            _making.get()[-1].entries[self.kind] = self.data[name]
        return self.data[name]

    def get(self, name: str, default: Any = None) -> Any:
        return self[name] if name in self.data else default
