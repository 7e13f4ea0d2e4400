"""Tools of LangChain and CrewAI, known by their shape so that neither is imported."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from pydantic import BaseModel, Field

from clearcrew._json import Json, schema_of
from clearcrew.tools._base import BaseTool
from clearcrew.tools._schema_tool import SchemaTool


class _LangChainTool(SchemaTool):
    original: Any = Field(repr=False)  # it may hold a key

    def _validated(self, arguments: dict[str, Json]) -> dict[str, Any]:
        if self.args_schema:
            self.args_schema.model_validate(arguments)
        return arguments  # as written, since the tool parses them itself

    async def _run(self, /, **arguments: Any) -> Any:
        return await self.original.ainvoke(arguments)


class _CrewAITool(BaseTool):
    original: Any = Field(repr=False)

    def _validated(self, arguments: dict[str, Json]) -> dict[str, Any]:
        return self._arguments().model_validate(arguments).model_dump()

    def _run(self, /, **arguments: Any) -> Any:
        return self.original._run(**arguments)


def adopted(candidate: Any) -> BaseTool | None:
    """Another library's tool as one of ours, or None if it is no tool."""
    name, description = getattr(candidate, "name", None), getattr(candidate, "description", None)
    if isinstance(candidate, type) or not (isinstance(name, str) and isinstance(description, str)):
        return None
    if hasattr(candidate, "ainvoke") and hasattr(candidate, "args"):
        # Unlike args_schema, this one leaves out the arguments that LangChain injects.
        schema = getattr(candidate, "tool_call_schema", None) if candidate.args_schema else None
        model = _model(schema)
        written = schema_of(model) if model else schema if isinstance(schema, Mapping) else None
        return _LangChainTool(
            original=candidate,
            name=name,
            description=description,
            args_schema=model,
            parameters=dict(written or {"properties": candidate.args}),
            result_as_answer=getattr(candidate, "return_direct", False),
        )
    if hasattr(candidate, "_run") and (model := _model(getattr(candidate, "args_schema", None))):
        if description.startswith("Tool Name:"):  # older versions put the name and the schema first
            description = description.partition("Tool Description: ")[2] or description
        return _CrewAITool(
            original=candidate,
            name=name,
            description=description,
            args_schema=model,
            result_as_answer=getattr(candidate, "result_as_answer", False),
            max_usage_count=getattr(candidate, "max_usage_count", None),
        )
    return None


def _model(schema: Any) -> type[BaseModel] | None:
    return schema if isinstance(schema, type) and issubclass(schema, BaseModel) else None
