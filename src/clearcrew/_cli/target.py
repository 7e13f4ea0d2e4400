"""Finding the crew that a TARGET names, and the inputs that arguments give."""

from __future__ import annotations

import contextlib
import importlib
import importlib.util
import inspect
import os
import sys
import traceback
from collections.abc import Callable, Iterator, Sequence
from importlib.machinery import ModuleSpec
from pathlib import Path
from types import ModuleType
from typing import Any, NamedTuple, TypeGuard, cast

from clearcrew._crew.api import Crew
from clearcrew._crew.plan import fingerprint
from clearcrew._keys import hide_passwords, safe_cause
from clearcrew._runtime.bridge import run_sync
from clearcrew._runtime.config import override_runs
from clearcrew._text import format_list, suggest
from clearcrew.errors import ClearCrewError, SetupError
from clearcrew.files._read import read_argument
from clearcrew.flow import Flow
from clearcrew.journal import RunReader
from clearcrew.project._config import ConfigError, load_env
from clearcrew.project._crew_base import decorated_methods
from clearcrew.project._folder import EntryPoint, find_entry_point, module_of, read_project, take_samples

CrewOrFlow = Crew | Flow[Any]

_CONFIG_EXTENSIONS = (".yaml", ".yml", ".json", ".jsonc")
_MAIN_FUNCTIONS = ("run", "kickoff", "main")


class LoadedTarget(NamedTuple):
    """What a TARGET argument names."""

    crew: CrewOrFlow
    inputs: dict[str, Any]  # the samples that it came with
    address: str  # a TARGET that names it from any folder


class _KickedOff(BaseException):
    """A script reached its own kickoff while it was loading. The command runs that crew instead."""

    def __init__(self, crew: CrewOrFlow, inputs: Any) -> None:
        self.crew, self.inputs = crew, inputs


class _CrewAIOnDemand:
    """Provides CrewAI's import names once the target, or anything that it imports, asks for one."""

    @classmethod
    def find_spec(cls, name: str, path: Any = None, target: Any = None) -> ModuleSpec | None:
        if name not in ("crewai", "crewai_tools"):
            return None
        from clearcrew.compat import install

        sys.meta_path.remove(cls)
        install()
        return importlib.util.find_spec(name)


def load(target: str, run: RunReader | None = None) -> LoadedTarget:
    """Import a project folder, a Python file or a module, and find its crew or flow: that of `run`, if it can."""
    where, name = _split(target)
    is_path = os.path.exists(where)
    address = os.path.abspath(where) if is_path else where
    if name:
        address += f":{name}"
    try:
        with _loading(target):
            if is_path:
                return LoadedTarget(*_load_path(Path(where), name, target, run), address)
            load_env(Path.cwd())
            return LoadedTarget(*_read_module(_import(where), name, target, run), address)
    except _KickedOff as kickoff:
        return LoadedTarget(kickoff.crew, take_samples(kickoff.crew) | dict(kickoff.inputs or {}), address)


def load_subject(target: str) -> CrewOrFlow | Callable[..., Any]:
    """What `eval` runs: a crew, a flow, or a named function that takes the inputs."""
    found = _load_member(target)
    if inspect.isfunction(found) and inspect.signature(found).parameters:
        return found
    return load(target).crew


def load_function(target: str) -> Callable[..., Any]:
    found = _load_member(target)
    if not callable(found):
        raise SetupError(f"{target!r} is not a function. Name one as file.py:name or module:name.")
    return cast(Callable[..., Any], found)


def _load_member(target: str) -> Any:
    """The object that file.py:name or module:name names, or None."""
    where, name = _split(target)
    if not name or os.path.isdir(where):
        return None
    with contextlib.suppress(_KickedOff), _loading(target):
        module = _run_file(Path(where)) if os.path.exists(where) else _import(where)
        return getattr(module, name, None)
    return None


def _split(target: str) -> tuple[str, str]:
    where, colon, name = target.rpartition(":")
    return (where, name) if colon and name.isidentifier() else (target, "")


def _load_path(
    path: Path, name: str, target: str, run: RunReader | None
) -> tuple[CrewOrFlow, dict[str, Any]]:
    start = find_entry_point(path) if path.is_dir() else EntryPoint(path)
    if start.path.is_dir() or start.path.suffix.lower() in _CONFIG_EXTENSIONS:
        return read_project(start.path)
    is_inside = path.is_dir() and start.path.parent != path
    load_env(start.path.parent, root=path if is_inside else None)
    return _read_module(_run_file(start.path), name or start.function, target, run)


def _read_module(
    module: ModuleType, name: str, target: str, run: RunReader | None
) -> tuple[CrewOrFlow, dict[str, Any]]:
    samples, crew = getattr(module, "inputs", None), _find_crew(module, name, target, run)
    return crew, take_samples(crew) | (samples if isinstance(samples, dict) else {})


@contextlib.contextmanager
def _loading(target: str) -> Iterator[None]:
    """Run a user's code as it loads: stop it at its first kickoff, and turn its errors into SetupErrors."""

    def stop(crew: CrewOrFlow, inputs: Any) -> None:
        raise _KickedOff(crew, inputs)

    if _CrewAIOnDemand not in sys.meta_path:
        sys.meta_path.insert(0, _CrewAIOnDemand)
    arguments, sys.argv = sys.argv, [target]  # the command's arguments are not the script's
    try:
        with override_runs(on_kickoff=stop), contextlib.redirect_stdout(sys.stderr):
            yield
    except Exception as error:
        place = _user_code_location(error)
        wrapped = error.__cause__ or error.__context__
        if place and isinstance(wrapped, SetupError) and not isinstance(error, SetupError):
            error = wrapped  # a script's main function often wraps what it catches
        if isinstance(error, ConfigError):  # it names its own file and line
            raise SetupError(str(error)) from error
        cause = str(error) if isinstance(error, ClearCrewError) else f"loading {target} raised {error!r}"
        raise SetupError(hide_passwords(cause) + place) from safe_cause(error)
    finally:
        sys.argv = arguments


def _user_code_location(error: Exception) -> str:
    """A line for an error's message that names the innermost frame of the user's code, or ""."""
    package = str(Path(__file__).parents[1])
    for frame in reversed(traceback.extract_tb(error.__traceback__)):
        is_machinery = frame.filename.endswith(("contextlib.py", "importlib/__init__.py"))
        if not is_machinery and not frame.filename.startswith((package, "<")):
            return f"\n  {frame.filename}, line {frame.lineno}"
    return ""


def _run_file(path: Path) -> ModuleType:
    root, dotted = module_of(path.resolve())
    if path.suffix == ".py" and "." in dotted and path.stem.isidentifier():
        sys.path[:0] = [str(root), str(path.resolve().parent)]
        return importlib.import_module(dotted)
    if getattr(sys.modules.get(path.stem), "__file__", None) == str(path.resolve()):
        return sys.modules[path.stem]
    name = path.stem if path.stem not in sys.modules else f"{path.stem}_crew"
    spec = importlib.util.spec_from_file_location(name, path.resolve())
    if spec is None or spec.loader is None:
        raise SetupError(f"{path} is not a Python file. Name a .py file, a project folder, or module:name.")
    sys.path.insert(0, str(path.resolve().parent))
    sys.modules[name] = module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


def _import(name: str) -> ModuleType:
    sys.path.insert(0, os.getcwd())
    missing = SetupError(f"There is no file, folder or module {name!r}.{suggest(name, os.listdir())}")
    if not all(part.isidentifier() for part in name.split(".")) or name.endswith(".py"):
        raise missing
    try:
        return importlib.import_module(name)
    except ModuleNotFoundError as error:
        if f"{name}.".startswith(f"{error.name}."):
            raise missing from None
        raise


def _find_crew(module: ModuleType, name: str, target: str, run: RunReader | None) -> CrewOrFlow:
    members = {key: value for key, value in vars(module).items() if not _is_library_member(value)}
    crews = {key: value for key, value in members.items() if _is_crew_or_flow(value)}
    found = None
    if run and not name and crews and (found := _maker_of(run, module, members)):
        return found
    if name or "crew" in members:
        found = _instantiate(members.get(name or "crew"))
    elif len(set(map(id, crews.values()))) == 1:
        found = next(iter(crews.values()))
    elif not crews:
        found = _discover_crew(module, members)
    if _is_crew_or_flow(found):
        return found
    if name and inspect.isfunction(members.get(name)):
        raise SetupError(f"{name}() in {target} neither kicked off a crew nor returned one.")
    if crews:
        fix = f"It has {format_list(crews)}: name one, as in {target.removesuffix(f':{name}')}:{min(crews)}."
    else:
        fix = "Define `crew = Crew(...)`, or a function `crew` that returns one."
    raise SetupError(f"{target} has no crew called {name or 'crew'!r}. {fix}")


def _maker_of(run: RunReader, module: ModuleType, members: dict[str, Any]) -> CrewOrFlow | None:
    """Which of a module's crews and flows made a run, if only one can have."""
    named = [each for each in members.values() if _is_crew_or_flow(each) and run_name(each) == run.row.name]
    text = run.text(run.row.attributes.fingerprint)
    alike = [each for each in named if isinstance(each, Crew) and fingerprint(each) == text]
    if len(set(map(id, alike or named))) == 1:
        return (alike or named)[0]
    member = members.get(run.row.name)
    if not named and inspect.isclass(member) and issubclass(member, Flow):
        return cast(CrewOrFlow, _discover_crew(module, members) or member())
    return None


def run_name(crew: CrewOrFlow) -> str:
    return type(crew).__name__ if isinstance(crew, Flow) else crew.name or "crew"


def _discover_crew(module: ModuleType, members: dict[str, Any]) -> Any:
    """For a module with no crew in plain sight: what it would kick off, or else its one crew or flow class."""
    file = getattr(module, "__file__", None)
    source = Path(file).read_bytes() if file else b""
    if file and b"kickoff" in source:
        if b"__main__" in source:
            script = {"__name__": "__main__", "__file__": file, "__package__": module.__package__}
            exec(compile(source, file, "exec", dont_inherit=True), script)
        elif main := next(filter(inspect.isfunction, map(members.get, _MAIN_FUNCTIONS)), None):
            return _instantiate(main)
    classes = [value for value in members.values() if inspect.isclass(value)]
    flow_classes = {cls for cls in classes if issubclass(cls, Flow)}
    crew_classes = {cls for cls in classes if decorated_methods(cls, "crew")}
    for candidates in (flow_classes, crew_classes):
        if len(candidates) == 1:
            return _instantiate(candidates.pop())
    return None


def _instantiate(found: Any) -> Any:
    """What a function, a flow class or a @CrewBase class makes. Any other value is returned as it is."""
    is_maker_class = inspect.isclass(found) and (issubclass(found, Flow) or decorated_methods(found, "crew"))
    if inspect.isfunction(found) or is_maker_class:
        found = found()
    if inspect.iscoroutine(found):
        found = run_sync(found)
    makers = decorated_methods(type(found), "crew")
    return getattr(found, makers[0])() if makers else found


def _is_library_member(value: Any) -> bool:
    """Whether a module's member is a module, or clearcrew's own code such as the `crew` decorator."""
    is_code = inspect.isfunction(value) or inspect.isclass(value)
    return inspect.ismodule(value) or (is_code and value.__module__.startswith("clearcrew."))


def _is_crew_or_flow(value: object) -> TypeGuard[CrewOrFlow]:
    # Not the `Runnable` protocol, which a flow's class and a mock would satisfy too.
    return isinstance(value, Crew | Flow)


def read_inputs(arguments: Sequence[str]) -> dict[str, Any]:
    """Read NAME=VALUE and NAME=@FILE arguments. A value that begins with @ is written @@."""
    inputs: dict[str, Any] = {}
    for argument in arguments:
        name, equals, value = argument.partition("=")
        if not equals or not name:
            raise SetupError(
                f'{argument!r} is not an input. Write name=value, quoting any spaces: topic="deep sea".'
            )
        if name in inputs:
            raise SetupError(f"The input {name!r} is given twice.")
        is_file = value.startswith("@") and not value.startswith("@@")
        inputs[name] = read_argument(value[1:]) if is_file else value.removeprefix("@")
    return inputs
