"""From the names in a project's files to the objects that they stand for."""

from __future__ import annotations

import dataclasses
import datetime
import importlib
import importlib.util
import inspect
import keyword
import sys
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any, Literal

from pydantic import BaseModel, create_model

from clearcrew import tools
from clearcrew._agent.llm import LLM
from clearcrew._crew.definition_base import Definition
from clearcrew._exceptions import error_text
from clearcrew._keys import safe_cause
from clearcrew._runtime.budget import Budget
from clearcrew._text import format_list, suggest
from clearcrew.errors import SetupError
from clearcrew.knowledge._knowledge import Knowledge
from clearcrew.knowledge._memory import Memory
from clearcrew.models._embed import as_embedder
from clearcrew.project._config import ConfigMapping, as_mapping
from clearcrew.project._scalars import YamlScalar, settle
from clearcrew.tools._adapters import as_tool
from clearcrew.tools._options import check_keywords

_BUILT_IN_TOOLS = [name for name in tools.__all__ if name not in ("BaseTool", "tool") and "MCP" not in name]
_FUNCTION_KEYS = (
    "callback",
    "step_callback",
    "task_callback",
    "when",
    "condition",
    "function",
    "router",
    "deps",
)
_LIST_KEYS = ("tools", "context", "agents", "delegates_to", "guardrails", "checks", "mcps")
_NAME_KEYS = (
    "agent",
    "manager_agent",
    "context",
    "for_each",
    "llm",
    "manager_llm",
    "output_file",
    "embedder",
)
_FUNCTION_LIST_KEYS = ("before_kickoff_callbacks", "after_kickoff_callbacks", "checks")

_SCALAR_TYPES = {"str": str, "int": int, "float": float, "bool": bool, "date": datetime.date}


class _UnknownKey(str):
    """A key that is not a keyword. Its repr adds the file and line, and so the warning that quotes it has them."""

    where = ""

    def __repr__(self) -> str:
        return f"{super().__repr__()} ({self.where})"


class NameResolver:
    """Turns the names in a project's files into objects.

    It knows the built-in tools and Python imports. A subclass adds the project's own agents, tasks and so on.
    """

    def __init__(self, folder: Path) -> None:
        self.folder = folder

    def factories(self, kind: str) -> dict[str, Callable[[], Any]]:
        """By name, a function that makes each of the project's objects of one kind, such as "agent"."""
        raise NotImplementedError

    def keywords(self, entry: ConfigMapping, definition: type[Definition], name: str) -> ConfigMapping:
        """The entry called `name`, as keywords for `definition`, with the names in it resolved."""
        keywords = ConfigMapping(entry.file, entry.line)
        keywords.lines = dict(entry.lines)
        for key, value in entry.items():
            if key not in definition.model_fields and key not in definition._renamed:
                key = _UnknownKey(key)
                key.where = entry.where(key)
            with entry.locate_errors(key):
                if value is None or (isinstance(value, YamlScalar) and value.value is None):
                    resolved = None
                elif key in _LIST_KEYS or key in _FUNCTION_LIST_KEYS:
                    members = value if isinstance(value, list) else [value]
                    resolved = [self._resolve(key, member, name) for member in members]
                else:
                    resolved = self._resolve(key, value, name)
            keywords[key] = settle(resolved, _annotation(definition, definition._renamed.get(key, key)))
        return keywords

    def _resolve(self, key: str, value: Any, name: str) -> Any:
        if isinstance(value, ConfigMapping) and list(value) == ["python"]:
            value = self._import_object(str(value["python"]))
            return _construct(value, {}) if key == "tools" and inspect.isclass(value) else value
        if key == "tools":
            return self._resolve_tool(value)
        if isinstance(value, ConfigMapping):
            return self._build_from_options(key, value, name)
        if not isinstance(value, str):
            return [self._resolve("", member, name) for member in value] if isinstance(value, list) else value
        if key == "mcps":
            return _build_server({"url": value})
        if key in _NAME_KEYS:
            value = value.removesuffix("\n")  # which `>` adds
        if key in ("agent", "agents", "manager_agent"):
            return self._find("agent", value)
        if key == "context":
            return self._find("task", value)
        if key in ("output_pydantic", "output_json"):
            return self._find("output type", value, importable=True)
        if key in _FUNCTION_KEYS or key in _FUNCTION_LIST_KEYS:
            return self._find("callback", value, importable=True)
        if key == "delegates_to" and value in self.factories("agent"):
            return self._find("agent", value)
        if key.endswith("llm") and value in self.factories("llm"):
            return self._find("llm", value)
        if key.startswith("guardrail") and value in self.factories("callback"):
            return self._find("callback", value)
        return value

    def _build_from_options(self, key: str, options: ConfigMapping, name: str) -> Any:
        if key in ("output_pydantic", "output_json"):
            return build_output_type(name, options)
        if key == "budget":
            limits = [field.name for field in dataclasses.fields(Budget)]
            if unknown := [limit for limit in options if limit not in limits]:
                raise SetupError(f"A budget has no {unknown[0]!r}. It takes {format_list(limits)}.")
            return _construct(Budget, options)
        if key == "embedder":
            return self._resolve_embedder(options)
        if "embedder" in options and key in ("memory", "knowledge"):
            options["embedder"] = self._resolve("embedder", options["embedder"], name)
        if key in ("memory", "knowledge"):
            return _construct(Memory if key == "memory" else Knowledge, options)
        if key == "mcps":
            return _build_server(options)
        if key.endswith("llm"):
            given = dict(options)
            model, provider = given.pop("deployment_name", given.get("model")), given.pop("provider", None)
            if not model:
                raise SetupError(f"{key} needs a `model`.")
            prefix = f"{provider}/" if provider else ""
            return _construct(LLM, given | {"model": prefix + str(model).removeprefix(prefix)})
        return options

    def _resolve_embedder(self, options: ConfigMapping) -> Any:
        """CrewAI's provider and config, or the options of an LLM."""
        if "model" in options:
            return self._build_from_options("llm", options, "")
        given = dict(options)
        if isinstance(config := given.get("config"), ConfigMapping):
            sizes = "dimensions", "output_dimensionality"
            given["config"] = {
                key: settle(value, int if key in sizes else str) for key, value in config.items()
            }
        as_embedder(given)  # so that an error names its line
        return given

    def _find(self, kind: str, name: str, *, importable: bool = False) -> Any:
        factories = self.factories(kind)
        if name in factories:
            return factories[name]()
        if importable and ("." in name or ":" in name):
            return self._import_object(name)
        fix = " Name one in Python as module:name." if importable else f" There are {format_list(factories)}."
        raise SetupError(f"There is no {kind} called {name!r}.{suggest(name, factories) or fix}")

    def _resolve_tool(self, written: Any) -> Any:
        """`Name`, or `Name: {option: value}`."""
        name = written
        options: dict[str, Any] = {}
        if isinstance(written, ConfigMapping) and len(written) == 1:
            name = next(iter(written))
            options = as_mapping(written[name], f"The options of {name}", written.where())
        if not isinstance(name, str):
            raise SetupError("Write a tool as its name, or as `Name: {option: value}`.")
        found = self._find("tool", name) if name in self.factories("tool") else self._find_tool(name)
        rule = options.get("approve")
        if isinstance(rule, str | ConfigMapping) and not isinstance(rule, YamlScalar):
            options = {**options, "approve": self._resolve("function", rule, name)}
        if inspect.isclass(found):
            return _construct(found, options)
        if not options:
            return found
        # A copy, so that an option such as `approve` holds here, and other users of the tool keep theirs.
        check_keywords(f"The tool {name}", options, tools.BaseTool.model_fields)
        checked = _construct(tools.BaseTool, {"name": name, "description": "", **options})
        return as_tool(found).model_copy(update={key: getattr(checked, key) for key in options})

    def _find_tool(self, name: str) -> Any:
        if name in _BUILT_IN_TOOLS:
            return getattr(tools, name)
        if name.startswith("custom:"):
            return _load_custom_tool(self.folder / "tools", name.removeprefix("custom:"))
        if "." in name or ":" in name:
            return self._import_object(name)
        if name.endswith("Tool"):
            if "crewai_tools" in sys.modules or importlib.util.find_spec("crewai_tools"):
                return self._import_object(f"crewai_tools:{name}")
            raise SetupError(f"For {name} and CrewAI's other tools, call clearcrew.compat.install() first.")
        known = [*self.factories("tool"), *_BUILT_IN_TOOLS]
        fix = suggest(name, known) or f" Use module:name, or one of {format_list(known)}."
        raise SetupError(f"There is no tool called {name!r}.{fix}")

    def _import_object(self, address: str) -> Any:
        module, _, name = address.rpartition(":" if ":" in address else ".")
        if not all(part.isidentifier() for part in [*module.split("."), name]):
            raise SetupError(f"{address!r} names nothing in Python. Write it as module:name.")
        roots = [self.folder, self.folder / "src"]
        sys.path[:0] = [str(root) for root in roots if root.is_dir() and str(root) not in sys.path]
        try:
            return getattr(importlib.import_module(module), name)
        except (ImportError, AttributeError) as error:
            raise SetupError(f"{address} cannot be imported: {error_text(error)}") from safe_cause(error)


def _annotation(kind: Callable[..., Any], keyword: str) -> object:
    """The type that a class declares for a keyword, or None."""
    if field := getattr(kind, "model_fields", {}).get(keyword):
        return field.annotation
    try:
        annotation = inspect.signature(kind).parameters[keyword].annotation
    except (KeyError, ValueError):
        return None
    return None if annotation is inspect.Parameter.empty else annotation


def _construct(kind: Callable[..., Any], options: dict[str, Any]) -> Any:
    settled = {
        key: settle(value, _annotation(kind, key), prefers_numbers=kind is LLM)
        for key, value in options.items()
    }
    try:
        return kind(**settled)
    except SetupError:
        raise
    except (TypeError, ValueError) as error:
        raise SetupError(f"{kind.__name__} does not take these options: {error_text(error)}") from None


def _build_server(options: dict[str, Any]) -> Any:
    from clearcrew.tools._mcp.variables import expand_variables  # most projects have no server

    kind = tools.MCPServerHTTP if "url" in options else tools.MCPServerStdio
    settled = {key: settle(value, _annotation(kind, key)) for key, value in options.items()}
    return _construct(kind, expand_variables(settled))


def _load_custom_tool(folder: Path, name: str) -> Any:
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


def build_output_type(name: str, fields: ConfigMapping) -> type[BaseModel]:
    """A pydantic model of the fields that a file lists under `output_pydantic` or `output_json`."""
    members: dict[str, Any] = {}
    for field, written in fields.items():
        with fields.locate_errors(field):
            if not field.isidentifier() or keyword.iskeyword(field) or field.startswith("_"):
                raise SetupError(f"{field!r} cannot name a field. Use letters, digits and _, as in due_date.")
            if hasattr(BaseModel, field):
                raise SetupError(f"pydantic keeps the name {field!r} for itself. Rename the field.")
            optional = isinstance(written, str) and written.endswith("?")
            kind = _field_type(field, written[:-1] if optional else written)
            members[field] = (kind | None, None) if optional else (kind, ...)
    return create_model(name.title().replace("_", ""), **members)


def _field_type(name: str, written: Any) -> Any:
    list_type: Any = list
    literal_type: Any = Literal
    if isinstance(written, ConfigMapping):
        return build_output_type(name, written)
    if isinstance(written, list) and len(written) == 1:
        return list_type[_field_type(name, written[0])]
    if isinstance(written, str) and "|" in written:
        return literal_type[tuple(word.strip() for word in written.split("|"))]
    if isinstance(written, str) and written in _SCALAR_TYPES:
        return _SCALAR_TYPES[written]
    raise SetupError(
        f"{written!r} is not a type.{suggest(str(written), _SCALAR_TYPES)} The types are {format_list(_SCALAR_TYPES)}, "
        "a choice such as `low | high`, a list such as `[str]`, and nested fields."
    )
