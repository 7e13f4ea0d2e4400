"""From the names in a file to the things that they stand for."""

from __future__ import annotations

import dataclasses
import importlib
import importlib.util
import inspect
import sys
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

from clearcrew import tools
from clearcrew._agent.llm import LLM
from clearcrew._crew.definition import Definition
from clearcrew._runtime.budget import Budget
from clearcrew._text import format_list, suggest
from clearcrew.errors import SetupError
from clearcrew.project._entry import Entry, as_entry
from clearcrew.project._types import output_type

_BUILT_IN = [name for name in tools.__all__ if name not in ("BaseTool", "tool") and "MCP" not in name]
_FUNCTIONS = ("callback", "step_callback", "task_callback", "when", "condition", "function", "router")
_LISTS = ("tools", "context", "agents", "delegates_to", "guardrails", "checks", "mcps")
_LISTS_OF_FUNCTIONS = ("before_kickoff_callbacks", "after_kickoff_callbacks", "checks")


class _Stray(str):
    """A key that is no keyword. The warning quotes it, and so says where it stands."""

    where = ""

    def __repr__(self) -> str:
        return f"{super().__repr__()} ({self.where})"


class Names:
    """What every project can name. A subclass adds its own agents, tasks and so on."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder

    def own(self, kind: str) -> dict[str, Callable[[], Any]]:
        """The project's own things of one kind, each made when it is called for."""
        raise NotImplementedError

    def keywords(self, entry: Entry, of: type[Definition], name: str) -> Entry:
        keywords = Entry(entry.file, entry.line)
        keywords.lines = dict(entry.lines)
        for key, value in entry.items():
            if key not in of.model_fields and key not in of._renamed:
                key = _Stray(key)
                key.where = entry.where(key)
            with entry.blamed(key):
                if value is None:
                    keywords[key] = None
                elif key in _LISTS or key in _LISTS_OF_FUNCTIONS:
                    members = value if isinstance(value, list) else [value]
                    keywords[key] = [self._resolve(key, member, name) for member in members]
                else:
                    keywords[key] = self._resolve(key, value, name)
        return keywords

    def _resolve(self, key: str, value: Any, name: str) -> Any:
        if isinstance(value, Entry) and list(value) == ["python"]:
            value = self._imported(str(value["python"]))
            return _made(value, {}) if key == "tools" and inspect.isclass(value) else value
        if key == "tools":
            return self._tool(value)
        if isinstance(value, Entry):
            return self._described(key, value, name)
        if not isinstance(value, str):
            return [self._resolve("", member, name) for member in value] if isinstance(value, list) else value
        if key in ("agent", "agents", "manager_agent"):
            return self._find("agent", value)
        if key == "context":
            return self._find("task", value)
        if key in ("output_pydantic", "output_json"):
            return self._find("output type", value, importable=True)
        if key in _FUNCTIONS or key in _LISTS_OF_FUNCTIONS:
            return self._find("callback", value, importable=True)
        if key == "delegates_to" and value in self.own("agent"):
            return self._find("agent", value)
        kind = "llm" if key.endswith("llm") else "callback" if key.startswith("guardrail") else ""
        return self._find(kind, value) if kind and value in self.own(kind) else value

    def _described(self, key: str, options: Entry, name: str) -> Any:
        if key in ("output_pydantic", "output_json"):
            return output_type(name, options)
        if key == "budget":
            limits = [field.name for field in dataclasses.fields(Budget)]
            if unknown := [limit for limit in options if limit not in limits]:
                raise SetupError(f"A budget has no {unknown[0]!r}. It takes {format_list(limits)}.")
            return _made(Budget, options)
        if key == "mcps":
            return _made(tools.MCPServerHTTP if "url" in options else tools.MCPServerStdio, options)
        if key.endswith("llm"):
            given = dict(options)
            model, provider = given.pop("deployment_name", given.get("model")), given.pop("provider", None)
            if not model:
                raise SetupError(f"{key} needs a `model`.")
            prefix = f"{provider}/" if provider else ""
            return _made(LLM, given | {"model": prefix + str(model).removeprefix(prefix)})
        return options

    def _find(self, kind: str, name: str, *, importable: bool = False) -> Any:
        own = self.own(kind)
        if name in own:
            return own[name]()
        if importable and ("." in name or ":" in name):
            return self._imported(name)
        fix = " Name one in Python as module:name." if importable else f" There are {format_list(own)}."
        raise SetupError(f"There is no {kind} called {name!r}.{suggest(name, own) or fix}")

    def _tool(self, written: Any) -> Any:
        """`Name`, or `Name: {option: value}`."""
        name = written
        options: dict[str, Any] = {}
        if isinstance(written, Entry) and len(written) == 1:
            name = next(iter(written))
            options = as_entry(written[name], f"The options of {name}", written.where())
        if not isinstance(name, str):
            raise SetupError("Write a tool as its name, or as `Name: {option: value}`.")
        if name in self.own("tool"):
            return self._find("tool", name)
        found = self._tool_called(name)
        return _made(found, options) if inspect.isclass(found) else found

    def _tool_called(self, name: str) -> Any:
        if name in _BUILT_IN:
            return getattr(tools, name)
        if name.startswith("custom:"):
            return _tool_in(self.folder / "tools", name.removeprefix("custom:"))
        if "." in name or ":" in name:
            return self._imported(name)
        if name.endswith("Tool"):
            if "crewai_tools" in sys.modules or importlib.util.find_spec("crewai_tools"):
                return self._imported(f"crewai_tools:{name}")
            raise SetupError(f"For {name} and CrewAI's other tools, call clearcrew.compat.install() first.")
        known = [*self.own("tool"), *_BUILT_IN]
        fix = suggest(name, known) or f" Use module:name, or one of {format_list(known)}."
        raise SetupError(f"There is no tool called {name!r}.{fix}")

    def _imported(self, address: str) -> Any:
        module, _, name = address.rpartition(":" if ":" in address else ".")
        if not all(part.isidentifier() for part in [*module.split("."), name]):
            raise SetupError(f"{address!r} names nothing in Python. Write it as module:name.")
        roots = [self.folder, self.folder / "src"]
        sys.path[:0] = [str(root) for root in roots if root.is_dir() and str(root) not in sys.path]
        try:
            return getattr(importlib.import_module(module), name)
        except (ImportError, AttributeError) as error:
            raise SetupError(f"{address} cannot be imported: {error}") from error


def _made(kind: Callable[..., Any], options: dict[str, Any]) -> Any:
    try:
        return kind(**options)
    except SetupError:
        raise
    except (TypeError, ValueError) as error:
        raise SetupError(f"{kind.__name__} does not take these options: {error}") from None


def _tool_in(folder: Path, name: str) -> Any:
    """The tool, or the class of tools, that `tools/<name>.py` defines."""
    path = folder / f"{name}.py"
    spec = name.isidentifier() and importlib.util.spec_from_file_location(f"custom_tools.{name}", path)
    if not spec or not spec.loader or not path.is_file():
        names = [file.stem for file in folder.glob("*.py")]
        raise SetupError(f"The tool custom:{name} needs the file tools/{name}.py.{suggest(name, names)}")
    sys.modules[spec.name] = module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    members: Iterable[Any] = vars(module).values()
    for member in members:
        is_own_class = inspect.isclass(member) and member.__module__ == spec.name
        if isinstance(member, tools.BaseTool) or (is_own_class and issubclass(member, tools.BaseTool)):
            return member
    raise SetupError(f"tools/{name}.py defines no tool. Give it a subclass of BaseTool, or a @tool function.")
