"""`@CrewBase` and its decorators: a crew as a class, with YAML files beside it."""

from __future__ import annotations

import functools
import inspect
import os
from collections import UserDict
from collections.abc import Callable, Sequence
from contextvars import ContextVar
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, TypeVar, cast

from pydantic import BaseModel

from clearcrew._console import warn
from clearcrew._crew.api import Agent, Crew, Task
from clearcrew._crew.definition_base import Definition
from clearcrew._crew.definitions import BaseTask
from clearcrew._runtime.bridge import run_sync
from clearcrew._text import format_list, suggest
from clearcrew.errors import SetupError
from clearcrew.project._config import ConfigMapping, as_mapping, load_env
from clearcrew.project._resolver import NameResolver
from clearcrew.project._yaml import read_yaml
from clearcrew.tools import BaseTool

Method = TypeVar("Method", bound=Callable[..., Any])
Class = TypeVar("Class", bound=type)

_MARK = "_clearcrew_kind"
_RETURN_TYPES: dict[str, type[Definition]] = {"agent": Agent, "task": BaseTask, "crew": Crew}


@dataclass
class _PendingCall:
    """A call of a decorated method that has not yet returned."""

    instance: Any
    name: str
    entries: dict[str, ConfigMapping] = field(default_factory=dict)  # the last YAML entry read, by kind


_active_calls: ContextVar[tuple[_PendingCall, ...]] = ContextVar("active_calls", default=())


def CrewBase(cls: Class) -> Class:
    """Gives each instance `agents_config` and `tasks_config`, from YAML files beside the class's own file."""
    folder = _folder_of(cls)
    load_env(folder)
    original = cast(Any, cls).__init__

    @functools.wraps(original)
    def __init__(self: Any, *args: Any, **keywords: Any) -> None:
        original(self, *args, **keywords)
        for kind, definition in (("agent", Agent), ("task", Task)):
            source = getattr(self, f"{kind}s_config", f"config/{kind}s.yaml")
            if isinstance(source, str | os.PathLike):
                setattr(
                    self,
                    f"{kind}s_config",
                    _YamlConfig(folder / source, kind, definition, _MethodResolver(folder, self)),
                )

    cast(Any, cls).__init__ = __init__
    cast(Any, cls).is_crew_class = True
    for name, value in {"base_directory": folder, "get_mcp_tools": _get_mcp_tools}.items():
        if name not in vars(cls):
            setattr(cls, name, value)
    return cls


def agent(method: Method) -> Method:
    """Makes an agent, once for each instance. YAML calls it by the method's name."""
    return _memoize(method, "agent")


def task(method: Method) -> Method:
    """Makes a Task or a Step, named after the method. Tasks run in the order of their methods."""
    return _memoize(method, "task")


def crew(method: Method) -> Method:
    """Makes the crew. `self.agents` and `self.tasks` are ready when it is called."""
    return _memoize(method, "crew")


def tool(method: Method) -> Method:
    """Makes a tool that YAML can name in `tools`."""
    return _memoize(method, "tool")


def llm(method: Method) -> Method:
    """Makes a model that YAML can name in `llm`."""
    return _memoize(method, "llm")


def callback(method: Method) -> Method:
    """A function that YAML can name: the method itself or, if it takes nothing, what it returns."""
    if len(inspect.signature(method).parameters) > 1:
        return _mark(method, "callback")
    return _memoize(method, "callback")


def cache_handler(method: Method) -> Method:
    """Accepted, with a warning: tool results are not cached."""
    message = (
        "@cache_handler has no effect here. A tool runs each time that it is called; cache inside the tool."
    )
    warn(message, stacklevel=2)
    return _memoize(method, "cache_handler")


def before_kickoff(method: Method) -> Method:
    """Gets the inputs, and may return others."""
    return _mark(method, "before_kickoff")


def after_kickoff(method: Method) -> Method:
    """Gets the result, and may return another."""
    return _mark(method, "after_kickoff")


def output_pydantic(cls: Class) -> Class:
    """A nested class that YAML can name as a task's output type."""
    return cls  # any nested model can be named, so there is nothing to mark


output_json = output_pydantic


def decorated_methods(cls: type, kind: str) -> list[str]:
    """The names of a class's methods of one kind, in the order of their definition."""
    return [name for name, member in _members(cls).items() if getattr(member, _MARK, None) == kind]


def _members(cls: type) -> dict[str, Any]:
    return {name: member for base in reversed(cls.__mro__) for name, member in vars(base).items()}


def _mark(method: Method, kind: str) -> Method:
    setattr(method, _MARK, kind)
    return method


def _memoize(method: Method, kind: str) -> Method:
    """Marks a method, and runs it once for each instance and set of arguments."""

    @functools.wraps(method)
    def memoized(self: Any, *args: Any, **keywords: Any) -> Any:
        calls = vars(self).setdefault("_made", {}).setdefault(method, [])
        for arguments, made in calls:
            if arguments == (args, keywords):
                return made
        made = _call_method(self, method, kind, lambda: method(self, *args, **keywords))
        calls.append(((args, keywords), made))
        return made

    return cast(Method, _mark(memoized, kind))


def _call_method(instance: Any, method: Callable[..., Any], kind: str, call: Callable[[], Any]) -> Any:
    name, outer = method.__name__, _active_calls.get()
    chain = [call_record.name for call_record in outer if call_record.instance is instance]
    if chain.count(name) > len(type(instance).__mro__):  # an override may call the method that it replaces
        cycle = " needs ".join(map(repr, [*dict.fromkeys(chain[chain.index(name) :]), name]))
        raise SetupError(f"These form a cycle: {cycle}. Remove one of these references.")
    call_record = _PendingCall(instance, name)
    token = _active_calls.set((*outer, call_record))
    try:
        if kind == "crew":
            _collect_agents_and_tasks(instance)
        made = call()
        made = run_sync(made) if inspect.iscoroutine(made) else made
    except SetupError as error:
        if kind in call_record.entries:
            raise call_record.entries[kind].locate_error(error) from error.__cause__
        raise
    finally:
        _active_calls.reset(token)
    if kind in _RETURN_TYPES:
        _complete_definition(made, call_record, kind)
    return made


def _collect_agents_and_tasks(instance: Any) -> None:
    def made(kind: str) -> list[Any]:
        return [getattr(instance, name)() for name in decorated_methods(type(instance), kind)]

    tasks = made("task")
    workers = [task.agent for task in tasks if isinstance(task, Task) and task.agent]
    instance.agents, instance.tasks = list(dict.fromkeys([*workers, *made("agent")])), tasks


def _complete_definition(made: Any, call_record: _PendingCall, kind: str) -> None:
    """Checks what a method returned, and gives it its default name, its YAML line, its servers and hooks."""
    instance = call_record.instance
    if not isinstance(made, _RETURN_TYPES[kind]):
        raise SetupError(f"@{kind} {call_record.name}() must return the {kind}, not {type(made).__name__}.")
    if entry := call_record.entries.get(kind):
        made.__dict__["_where"] = entry.where()
    if isinstance(made, Agent | Task):
        move_servers_to_agent(made)
    if isinstance(made, BaseTask):
        made.name = made.name or call_record.name
    if isinstance(made, Crew):
        made.name = made.name or type(instance).__name__
        for moment in ("before_kickoff", "after_kickoff"):
            present = getattr(made, f"{moment}_callbacks")
            hooks = [getattr(instance, name) for name in decorated_methods(type(instance), moment)]
            present += [hook for hook in hooks if hook not in present]


def _folder_of(cls: type) -> Path:
    # A method knows its file even when its module is not in sys.modules.
    functions = [inspect.unwrap(member) for member in vars(cls).values() if inspect.isfunction(member)]
    try:
        file = Path(functions[0].__code__.co_filename if functions else inspect.getfile(cls))
    except (TypeError, OSError):
        return Path.cwd()
    return file.absolute().parent if file.is_file() else Path.cwd()


def _get_mcp_tools(self: Any, *names: str) -> list[Any]:
    """The tools of the servers in `mcp_server_params`: all of them, or those named."""
    parameters = getattr(self, "mcp_server_params", None)
    return mcp_placeholders(parameters, names) if parameters else []


class _MethodResolver(NameResolver):
    """Resolves names to the decorated methods and nested models of a crew class."""

    def __init__(self, folder: Path, instance: Any) -> None:
        super().__init__(folder)
        self.instance = instance

    def factories(self, kind: str) -> dict[str, Callable[[], Any]]:
        cls = type(self.instance)
        names = decorated_methods(cls, kind)
        if kind == "output type":
            names = [n for n, m in _members(cls).items() if inspect.isclass(m) and issubclass(m, BaseModel)]
        return {name: functools.partial(self._member, name, kind) for name in names}

    def _member(self, name: str, kind: str) -> Any:
        member = getattr(self.instance, name)
        is_itself = kind == "output type" or (kind == "callback" and inspect.signature(member).parameters)
        return member if is_itself else member()


class _YamlConfig(UserDict[str, Any]):
    """A YAML file's entries. The names in each are resolved when it is first read."""

    def __init__(self, path: Path, kind: str, definition: type[Definition], names: NameResolver) -> None:
        self.path, self.kind, self.definition, self.names = path, kind, definition, names
        self.written = read_yaml(path) if path.exists() else ConfigMapping(str(path))
        self.data = dict(self.written)

    def __getitem__(self, name: str) -> Any:
        if name not in self.data:
            if not self.path.exists():
                raise SetupError(f"There is no {self.path}. Name the file in `{self.kind}s_config`.")
            fix = suggest(str(name), self.data) or f" It has {format_list(self.data)}."
            raise SetupError(f"{self.written.file} has no {self.kind} called {name!r}.{fix}")
        if name in self.written and self.data[name] is self.written[name]:
            entry = as_mapping(self.data[name], repr(name), self.written.where(name))
            self.data[name] = self.names.keywords(entry, self.definition, name)
        if _active_calls.get() and isinstance(self.data[name], ConfigMapping):
            _active_calls.get()[-1].entries[self.kind] = self.data[name]
        return self.data[name]

    def get(self, name: str, default: Any = None) -> Any:
        return self[name] if name in self.data else default


class _MCPPlaceholder(BaseTool):
    """Stands for a server in `tools=`, until `move_servers_to_agent` moves it to the agent's `mcps`."""

    name: str = "mcp_server"
    description: str = "The tools of an MCP server."
    server: Any

    def _run(self) -> str:
        raise SetupError("get_mcp_tools() is for what an @agent or @task method returns. Use Agent(mcps=).")


def mcp_placeholders(parameters: Any, names: Sequence[str]) -> list[BaseTool]:
    """A placeholder for each server of `mcp_server_params`, limited to the tools in `names` if there are any."""
    from clearcrew.tools._mcp import server_from_parameters

    several = parameters if isinstance(parameters, list) else [parameters]
    servers = [server_from_parameters(each) for each in several]
    if names and len(servers) == 1:
        servers = [replace(servers[0], tools=names)]
    elif names:
        offers = [
            [name for name in run_sync(_list_tool_names(server)) if name in names] for server in servers
        ]
        if missing := set(names).difference(*offers):
            raise SetupError(f"No server in mcp_server_params offers {format_list(sorted(missing))}.")
        servers = [replace(s, tools=offer) for s, offer in zip(servers, offers, strict=True) if offer]
    return [_MCPPlaceholder(server=server) for server in servers]


def move_servers_to_agent(made: Agent | Task) -> None:
    agent = made if isinstance(made, Agent) else made.agent
    if agent and (servers := [tool.server for tool in made.tools if isinstance(tool, _MCPPlaceholder)]):
        agent.mcps = [*agent.mcps, *servers]
        made.tools = [tool for tool in made.tools if not isinstance(tool, _MCPPlaceholder)]


async def _list_tool_names(server: Any) -> list[str]:
    from clearcrew.tools._mcp import Session

    session = Session(server)
    try:
        return [tool["name"] for tool in await session.list_tools()]
    finally:
        await session.close()
