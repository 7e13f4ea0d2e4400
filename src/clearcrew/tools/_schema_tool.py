"""A tool whose arguments are described by a JSON Schema, not by Python types."""

from __future__ import annotations

from itertools import islice
from typing import Any

from clearcrew._json import Json
from clearcrew._text import clip
from clearcrew._types import ToolSpec
from clearcrew.errors import SetupError
from clearcrew.tools._base import BaseTool, wire_name

_MOST_PROBLEMS = 5


class SchemaTool(BaseTool):
    """Subclass it and write `_run(self, /, **arguments)`. The arguments arrive as the model wrote them."""

    parameters: dict[str, Any]

    def _spec(self) -> ToolSpec:
        # Providers refuse an object without `properties`, which is how many schemas say "no arguments".
        parameters = {"type": "object", "properties": {}} | self.parameters
        parameters.pop("$schema", None)
        return ToolSpec(wire_name(self.name), self.description, parameters)

    def _validated(self, arguments: dict[str, Json]) -> dict[str, Any]:
        try:
            from jsonschema import Draft202012Validator, validators
            from referencing import Registry
        except ImportError:
            raise SetupError(
                f'The tool {self.name!r} needs the mcp extra. In a clone, run: pip install ".[mcp]"'
            ) from None
        try:
            dialect = validators.validator_for(self.parameters, default=Draft202012Validator)
            # An empty registry, because the default one downloads whatever a $ref names.
            validator = dialect(self.parameters, registry=Registry(), format_checker=dialect.FORMAT_CHECKER)
            errors = list(islice(validator.iter_errors(arguments), _MOST_PROBLEMS))
        except Exception as error:  # a faulty schema can raise nearly anything
            raise ValueError(
                f"The tool's own schema cannot be checked ({clip(str(error))}), so use another tool"
            ) from None
        if errors:
            raise ValueError("; ".join(map(_problem, errors)))
        return arguments


def _problem(error: Any) -> str:
    where = ".".join(map(str, error.absolute_path))
    given = repr(error.instance)
    # The value comes first in the message, so a long one would push out what is wrong with it.
    message = clip(error.message.replace(given, clip(given, 80)), 400)
    if error.validator == "format" and error.validator_value == "date":
        message += ", written YYYY-MM-DD"
    return f"{where}: {message}" if where else message
