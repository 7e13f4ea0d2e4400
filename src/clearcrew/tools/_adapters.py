"""Tools that are defined elsewhere: by a JSON Schema, by LangChain or by CrewAI."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from pydantic import BaseModel, Field

from clearcrew._json import Json, schema_of
from clearcrew._tool_names import wire_name
from clearcrew._types import ToolSpec
from clearcrew._values import IllustratedText
from clearcrew.errors import SetupError
from clearcrew.tools._base import BaseTool, tool
from clearcrew.tools._coerce import coerce_arguments, input_schema

NOT_TEXT = " left out: it is not text]"  # ends the note that stands for an image or a sound


class ScrubbedText(IllustratedText):
    """A result in which the tool itself has hidden a key."""


class SchemaTool(BaseTool):
    """A tool whose arguments are described by a JSON Schema, not by Python types.

    Subclass it and write `_run(self, /, **arguments)`. The arguments arrive as JSON values.
    """

    parameters: dict[str, Any]

    def _spec(self, *, with_notes: bool = True) -> ToolSpec:
        # Providers refuse an object without `properties`, which is how many schemas say "no arguments".
        parameters = {"type": "object", "properties": {}} | self._schema()
        parameters.pop("$schema", None)
        return ToolSpec(wire_name(self.name), self.description, parameters)

    def _is_partial(self, result: str) -> bool:
        return NOT_TEXT in result

    def _signature(self) -> None:
        return None

    def _coerce(self, given: dict[str, Json], *, strict: bool) -> dict[str, Json]:
        try:
            from clearcrew.tools._json_schema import find_problems
        except ImportError:
            raise SetupError(
                f'The tool {self.name!r} needs the mcp extra. In a clone, run: pip install ".[mcp]"'
            ) from None
        arguments = coerce_arguments(given, self._schema(), strict=strict)
        if problems := find_problems(arguments, self._schema()):
            raise ValueError("; ".join(problems))
        return arguments

    def _schema(self) -> dict[str, Json]:
        """Servers in Go write an empty list or object as null."""
        empty = [key for key in ("properties", "required") if self.parameters.get(key) is None]
        return {key: value for key, value in self.parameters.items() if key not in empty}


class _LangChainTool(SchemaTool):
    original: Any = Field(repr=False)  # it may hold a key

    def _coerce(self, given: dict[str, Json], *, strict: bool) -> dict[str, Json]:
        schema = input_schema(self.args_schema) if self.args_schema else self.parameters
        return coerce_arguments(given, schema, strict=strict)

    def _keywords(self, given: dict[str, Json], validated: BaseModel | None) -> dict[str, Any]:
        return given  # the tool parses them itself

    async def _run(self, /, **arguments: Any) -> Any:
        return await self.original.ainvoke(arguments)


class _CrewAITool(BaseTool):
    original: Any = Field(repr=False)

    def _keywords(self, given: dict[str, Json], validated: BaseModel | None) -> dict[str, Any]:
        return validated.model_dump() if validated else given

    def _run(self, /, **arguments: Any) -> Any:
        return self.original._run(**arguments)


def as_tool(candidate: Any) -> BaseTool:
    """The BaseTool for an entry of `tools=`: a tool, a function, or a tool of LangChain or CrewAI."""
    if isinstance(candidate, BaseTool):
        return candidate
    if adapter := _adapt_foreign_tool(candidate):
        return adapter
    if callable(candidate) and not isinstance(candidate, type):
        made: BaseTool = tool(candidate)
        return made
    hint = f" Pass an instance: {candidate.__name__}()." if isinstance(candidate, type) else ""
    raise SetupError(f"{candidate!r} is not a tool: use a function, @tool or a BaseTool.{hint}")


def _adapt_foreign_tool(candidate: Any) -> BaseTool | None:
    """Recognises LangChain's and CrewAI's tools by their attributes, so that neither library is imported."""
    name, description = getattr(candidate, "name", None), getattr(candidate, "description", None)
    if isinstance(candidate, type) or not (isinstance(name, str) and isinstance(description, str)):
        return None
    # A field may hold a function. A method of that name is more likely the tool's own business.
    own = getattr(candidate, "__dict__", {}).get("approve")
    approve = own if callable(own) else getattr(candidate, "approve", False) is True
    if hasattr(candidate, "ainvoke") and hasattr(candidate, "args"):
        # Unlike args_schema, this one leaves out the arguments that LangChain injects.
        schema = getattr(candidate, "tool_call_schema", None) if candidate.args_schema else None
        model = _as_model_class(schema)
        if model:
            schema = schema_of(model)
        if not schema or not isinstance(schema, Mapping):
            schema = {"properties": candidate.args}
        return _LangChainTool(
            original=candidate,
            name=name,
            description=description,
            args_schema=model,
            parameters=dict(schema),
            result_as_answer=getattr(candidate, "return_direct", False),
            approve=approve,
        )
    if hasattr(candidate, "_run") and (model := _as_model_class(getattr(candidate, "args_schema", None))):
        if description.startswith("Tool Name:"):  # older versions put the name and the schema first
            description = description.partition("Tool Description: ")[2] or description
        return _CrewAITool(
            original=candidate,
            name=name,
            description=description,
            args_schema=model,
            result_as_answer=getattr(candidate, "result_as_answer", False),
            max_usage_count=getattr(candidate, "max_usage_count", None),
            approve=approve,
        )
    return None


def _as_model_class(schema: Any) -> type[BaseModel] | None:
    return schema if isinstance(schema, type) and issubclass(schema, BaseModel) else None
