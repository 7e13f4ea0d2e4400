"""Tool classes that take their arguments as CrewAI's do."""

from __future__ import annotations

from typing import Any, ClassVar

from pydantic import BaseModel

from clearcrew import tools
from clearcrew._help import document_fields
from clearcrew._json import Json
from clearcrew._types import ToolSpec


@document_fields
class BaseTool(tools.BaseTool):
    """As `clearcrew.BaseTool`, except that a model nested in `args_schema` reaches `_run` as a dict."""

    _ignored_keywords: ClassVar[frozenset[str]] = frozenset(
        {"env_vars", "description_updated", "current_usage_count"}
    )

    def _keywords(self, given: dict[str, Json], validated: BaseModel | None) -> dict[str, Any]:
        if self.args_schema and validated:
            return validated.model_dump()
        return super()._keywords(given, validated)


class TargetedTool(BaseTool):
    """A tool whose file or page is given to its constructor, or else by the model."""

    _target_field: ClassVar[str]  # the name of that field, and of that argument

    read_only: bool = True

    def __init__(self, target: Any = None, /, **keywords: Any) -> None:
        super().__init__(**keywords | ({} if target is None else {self._target_field: target}))

    def _target(self, requested: str | None) -> str:
        if target := requested or getattr(self, self._target_field):
            return str(target)
        raise ValueError(f"Give {self._target_field}.")

    def _spec(self, *, with_notes: bool = True) -> ToolSpec:
        spec = super()._spec(with_notes=with_notes)
        if self.args_schema:
            return spec
        properties, required = dict(spec.parameters["properties"]), spec.parameters.get("required", [])
        if properties.pop(self._target_field, None) is None:  # a subclass has its own arguments
            return spec
        if not getattr(self, self._target_field):
            properties, required = (
                {self._target_field: {"type": "string"}} | properties,
                [*required, self._target_field],
            )
        return ToolSpec(
            spec.name, spec.description, spec.parameters | {"properties": properties, "required": required}
        )

    def model_post_init(self, context: Any, /) -> None:
        # Without its query, which may hold a key.
        if fixed := getattr(self, self._target_field):
            target = str(fixed).partition("?")[0].rpartition("@")[2]
            self._describe_target(f"{self.description} It is set to {target}.", target)
