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
from typing import Any, NamedTuple, cast

from clearcrew._crew.api import Crew
from clearcrew._runtime.bridge import run_sync
from clearcrew._runtime.config import override_runs
from clearcrew._text import format_list, suggest
from clearcrew.errors import ClearCrewError, SetupError
from clearcrew.files._read import read_argument
from clearcrew.project._config import ConfigError, load_env
from clearcrew.project._crew_base import decorated_methods
from clearcrew.project._folder import EntryPoint, find_entry_point, module_of, read_project

_DESCRIPTIONS = (".yaml", ".yml", ".json", ".jsonc")
_MAIN_FUNCTIONS = ("run", "kickoff", "main")


class Target(NamedTuple):
    crew: Crew  # or a Flow, which has the same kickoff
    inputs: dict[str, Any]  # the defaults that it came with
    address: str  # finds it again from any folder


class _KickedOff(BaseException):
    """A script reached its own kickoff while it was loading. The command runs that crew instead."""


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


def load(target: str) -> Target:
    where, name = _split(target)
    is_path = os.path.exists(where)
    address = (os.path.abspath(where) if is_path else where) + (f":{name}" if name else "")
    try:
        with _loading(target):
            if is_path:
                return Target(*_from_path(Path(where), name, target), address)
            load_env(Path.cwd())
            return Target(*_from_module(_import(where), name, target), address)
    except _KickedOff as kickoff:
        return Target(kickoff.args[0], dict(kickoff.args[1] or {}), address)


def load_subject(target: str) -> Any:
    """What `eval` runs: a crew, a flow, or a named function that takes the inputs."""
    if (
        _split(target)[1]
        and inspect.isfunction(found := _member(target))
        and inspect.signature(found).parameters
    ):
        return found
    return load(target).crew


def load_function(target: str) -> Callable[..., Any]:
    if not _split(target)[1] or not callable(found := _member(target)):
        raise SetupError(f"{target!r} is not a function. Name one as file.py:name or module:name.")
    return cast(Callable[..., Any], found)


def _member(target: str) -> Any:
    where, name = _split(target)
    with contextlib.suppress(_KickedOff), _loading(target):
        if not os.path.isdir(where):
            return getattr(_run_file(Path(where)) if os.path.exists(where) else _import(where), name, None)
    return None


def _split(target: str) -> tuple[str, str]:
    where, colon, name = target.rpartition(":")
    return (where, name) if colon and name.isidentifier() else (target, "")


def _from_path(path: Path, name: str, target: str) -> tuple[Crew, dict[str, Any]]:
    start = find_entry_point(path) if path.is_dir() else EntryPoint(path)
    if start.path.is_dir() or start.path.suffix.lower() in _DESCRIPTIONS:
        return read_project(start.path)
    load_env(start.path.parent)
    return _from_module(_run_file(start.path), name or start.function, target)


def _from_module(module: ModuleType, name: str, target: str) -> tuple[Crew, dict[str, Any]]:
    defaults = getattr(module, "inputs", None)
    return _crew_in(module, name, target), dict(defaults) if isinstance(defaults, dict) else {}


@contextlib.contextmanager
def _loading(target: str) -> Iterator[None]:
    def stop(crew: Crew, inputs: Any) -> None:
        raise _KickedOff(crew, inputs)

    if _CrewAIOnDemand not in sys.meta_path:
        sys.meta_path.insert(0, _CrewAIOnDemand)
    arguments, sys.argv = sys.argv, [target]  # the command's arguments are not the script's
    try:
        with override_runs(on_kickoff=stop), contextlib.redirect_stdout(sys.stderr):
            yield
    except Exception as error:
        package = str(Path(__file__).parents[1])
        frames = [
            f for f in traceback.extract_tb(error.__traceback__) if not f.filename.startswith((package, "<"))
        ]
        frames = [
            frame
            for frame in frames
            if not frame.filename.endswith(("contextlib.py", "importlib/__init__.py"))
        ]
        place = f"\n  {frames[-1].filename}, line {frames[-1].lineno}" if frames else ""
        if isinstance(mistake := error.__cause__ or error.__context__, SetupError) and frames:
            error = error if isinstance(error, SetupError) else mistake  # a main often wraps what it catches
        if isinstance(error, ConfigError):
            raise SetupError(str(error)) from error
        cause = str(error) if isinstance(error, ClearCrewError) else f"loading {target} raised {error!r}"
        raise SetupError(cause + place) from error
    finally:
        sys.argv = arguments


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


def _crew_in(module: ModuleType, name: str, target: str) -> Crew:
    members = {key: value for key, value in vars(module).items() if not _is_ours(value)}
    crews = {key: value for key, value in members.items() if _can_run(value)}
    found = None
    if name or "crew" in members:
        found = _made(members.get(name or "crew"))
    elif len(set(map(id, crews.values()))) == 1:
        found = next(iter(crews.values()))
    elif not crews:
        found = _started(module, members)
    if _can_run(found):
        return cast(Crew, found)
    if name and inspect.isfunction(members.get(name)):
        raise SetupError(f"{name}() in {target} neither kicked off a crew nor returned one.")
    has = (
        f"It has {format_list(crews)}: name one, as in {target.removesuffix(f':{name}')}:{min(crews)}."
        if crews
        else ""
    )
    fix = has or "Define `crew = Crew(...)`, or a function `crew` that returns one."
    raise SetupError(f"{target} has no crew called {name or 'crew'!r}. {fix}")


def _started(module: ModuleType, members: dict[str, Any]) -> Any:
    """For a module with no crew in plain sight: what it would kick off, or else its one crew or flow class."""
    file = getattr(module, "__file__", None)
    source = Path(file).read_bytes() if file else b""
    if file and b"kickoff" in source:
        if b"__main__" in source:
            script = {"__name__": "__main__", "__file__": file, "__package__": module.__package__}
            exec(compile(source, file, "exec", dont_inherit=True), script)
        elif main := next(filter(inspect.isfunction, map(members.get, _MAIN_FUNCTIONS)), None):
            return _made(main)
    classes = [value for value in members.values() if inspect.isclass(value)]
    for candidates in (filter(_is_flow, classes), (cls for cls in classes if decorated_methods(cls, "crew"))):
        if len(found := set(candidates)) == 1:
            return _made(found.pop())
    return None


def _made(found: Any) -> Any:
    if inspect.isfunction(found) or (
        inspect.isclass(found) and (_is_flow(found) or decorated_methods(found, "crew"))
    ):
        found = found()
    if inspect.iscoroutine(found):
        found = run_sync(found)
    makers = decorated_methods(type(found), "crew")
    return getattr(found, makers[0])() if makers else found


def _is_ours(value: Any) -> bool:
    """Such as the `crew` decorator, or Flow itself."""
    is_code = inspect.isfunction(value) or inspect.isclass(value)
    return inspect.ismodule(value) or (is_code and value.__module__.startswith("clearcrew."))


def _is_flow(cls: type) -> bool:
    return "clearcrew.flow" in sys.modules and issubclass(cls, sys.modules["clearcrew.flow"].Flow)


def _can_run(value: Any) -> bool:
    return isinstance(value, Crew) or _is_flow(type(value))


def read_inputs(arguments: Sequence[str]) -> dict[str, Any]:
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
