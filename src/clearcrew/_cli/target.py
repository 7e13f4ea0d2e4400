"""Finding the crew that a TARGET names, and the inputs that arguments give."""

from __future__ import annotations

import contextlib
import importlib
import importlib.util
import inspect
import os
import sys
import traceback
from collections.abc import Iterator, Sequence
from pathlib import Path
from types import ModuleType
from typing import Any, NamedTuple

from clearcrew._crew.crew import Crew
from clearcrew._runtime.order import surrounded
from clearcrew._values import listed, suggest
from clearcrew.errors import ClearCrewError, SetupError
from clearcrew.files._argument import read_argument

_ENTRY_FILES = ("crew.py", "main.py")


class Target(NamedTuple):
    crew: Crew
    inputs: dict[str, Any]  # the defaults that it came with
    address: str  # finds it again from any folder


class _KickedOff(BaseException):
    """A script reached its own kickoff while it was loading. The command runs that crew instead."""


def load(target: str) -> Target:
    where, colon, name = target.rpartition(":")
    if not colon or not name.isidentifier():
        where, name = target, ""
    is_path = os.path.exists(where)
    address = (os.path.abspath(where) if is_path else where) + (f":{name}" if name else "")
    try:
        with _loading(target):
            module = _run_file(_entry(Path(where))) if is_path else _import(where)
            crew = _crew_in(module, name, target)
    except _KickedOff as kickoff:
        return Target(kickoff.args[0], dict(kickoff.args[1] or {}), address)
    defaults = getattr(module, "inputs", None)
    return Target(crew, dict(defaults) if isinstance(defaults, dict) else {}, address)


@contextlib.contextmanager
def _loading(target: str) -> Iterator[None]:
    def stop(crew: Crew, inputs: Any) -> None:
        raise _KickedOff(crew, inputs)

    try:
        with surrounded(instead_of_kickoff=stop), contextlib.redirect_stdout(sys.stderr):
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
        cause = str(error) if isinstance(error, ClearCrewError) else f"loading {target} raised {error!r}"
        raise SetupError(cause + place) from error


def _entry(path: Path) -> Path:
    if not path.is_dir():
        return path
    if entry := next((path / name for name in _ENTRY_FILES if (path / name).is_file()), None):
        return entry
    raise SetupError(f"{path} has neither {' nor '.join(_ENTRY_FILES)}. Name the file that defines the crew.")


def _run_file(path: Path) -> ModuleType:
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
    crews = {key: value for key, value in vars(module).items() if isinstance(value, Crew)}
    if not name and not hasattr(module, "crew") and len(set(crews.values())) == 1:
        return next(iter(crews.values()))
    found = getattr(module, name or "crew", None)
    if inspect.isfunction(found):
        found = found()
    if isinstance(found, Crew):
        return found
    has = (
        f"It has {listed(crews)}: name one, as in {target.removesuffix(f':{name}')}:{min(crews)}."
        if crews
        else ""
    )
    fix = has or "Define `crew = Crew(...)`, or a function `crew` that returns one."
    raise SetupError(f"{target} has no crew called {name or 'crew'!r}. {fix}")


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
