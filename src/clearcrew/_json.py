"""JSON as models write it, and schemas as models read them."""

from __future__ import annotations

import json
import re
from functools import lru_cache
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from pydantic import BaseModel, ValidationError

Json = Any

dumps = json.JSONEncoder(ensure_ascii=False, separators=(",", ":")).encode
"""The one JSON form used on the wire and in the journal, so that a request can be rebuilt byte for byte."""

_FENCED = re.compile(r"```(?:json)?[ \t]*\n(.*?)```", re.DOTALL | re.IGNORECASE)
_OPENING = re.compile(r"[{\[]")
_FORMS = {"date": "YYYY-MM-DD", "datetime": "YYYY-MM-DDTHH:MM:SS", "time": "HH:MM:SS"}
_MAX_OPENINGS = 50
_MAX_REPAIRED = 200_000  # characters; json-repair is slow on long text


def read_json(text: str, *, repair: bool, schema: dict[str, Json] | None = None) -> tuple[Json, str | None]:
    """The JSON in a reply, and what had to be done to read it. Raises ValueError if there is none.

    Repair turns a cut-off `{"amount": 12` into valid data, so it is only for replies that ended normally.
    """
    try:
        try:
            return json.loads(text, strict=False), None
        except ValueError:
            return _extract(text.rpartition("</think>")[2], repair)
    except RecursionError:
        raise ValueError("the JSON is nested too deeply") from None


def _extract(text: str, repair: bool) -> tuple[Json, str]:
    text = fenced[1] if (fenced := _FENCED.search(text)) else text
    found: list[tuple[int, Json]] = []
    position = 0
    for _ in range(_MAX_OPENINGS):
        if not (opening := _OPENING.search(text, position)):
            break
        try:
            value, position = json.JSONDecoder(strict=False).raw_decode(text, opening.start())
            found.append((position - opening.start(), value))
        except json.JSONDecodeError as error:
            if re.match(r"""\[?\s*\{\s*["'\w]+\s*:|\{\s*["']""", text[opening.start() :]):
                return _repair(text[opening.start() :], repair, error)  # not its intact inner parts
            position = opening.end()
    if not found:
        raise ValueError("there is no JSON in it")
    return max(found, key=lambda sized: sized[0])[1], "took JSON out of surrounding text"


def _repair(text: str, repair: bool, error: json.JSONDecodeError) -> tuple[Json, str]:
    if repair and len(text) <= _MAX_REPAIRED:
        import json_repair

        if isinstance(value := json_repair.loads(text), dict | list):
            return value, "repaired malformed JSON"
    raise ValueError(f"it is not valid JSON ({error.msg})")


def to_text(value: Json) -> str:
    """Text as it is, and any other value as JSON."""
    return value if isinstance(value, str) else dumps(value)


def parse_if_json(value: Json) -> Json:
    """The parsed value of JSON text. Anything else is returned as it is."""
    try:
        return json.loads(value) if isinstance(value, str) else value
    except ValueError:
        return value


def format_problems(error: ValidationError, most: int = 5) -> str:
    """A validation error in words that a person or a model can act on."""
    lines = []
    for problem in error.errors(include_url=False)[:most]:
        where = ".".join(map(str, problem["loc"]))
        line = problem["msg"]
        form = _FORMS.get(problem["type"].partition("_")[0])
        if form and problem["type"].endswith(("_parsing", "_type")):
            line = f"Write it as {form}"
        if where:
            line = f"{where}: {line}"
        if where and problem["type"] != "missing":
            line += f" (got {repr(problem['input'])[:80]})"
        lines.append(line)
    return "; ".join(lines)


@lru_cache(maxsize=512)
def schema_of(model: type[BaseModel]) -> dict[str, Json]:
    """A model's JSON Schema, less the titles, which only repeat the names. Callers must not change it."""
    schema: dict[str, Json] = _strip_titles(model.model_json_schema())
    return schema


def _strip_titles(node: Json) -> Json:
    if isinstance(node, list):
        return [_strip_titles(member) for member in node]
    if not isinstance(node, dict):
        return node
    schema = {}
    for key, value in node.items():
        if key in ("properties", "$defs"):  # their keys are the user's names, and one may be "title"
            schema[key] = {name: _strip_titles(member) for name, member in value.items()}
        elif key in ("default", "enum", "const", "examples"):  # values, not schemas
            schema[key] = value
        elif key != "title":
            schema[key] = _strip_titles(value)
    return schema


def outline_schema(schema: dict[str, Json]) -> str:
    """A schema in few words. Constrained decoding enforces a schema, but never shows it to the model."""
    return _outline(schema, schema.get("$defs", {}), ())


def _outline(node: Json, definitions: dict[str, Json], within: tuple[str, ...]) -> str:
    if not isinstance(node, dict):
        return "any"
    if "$ref" in node:
        name = node["$ref"].rpartition("/")[2]
        shape = name if name in within else _outline(definitions.get(name), definitions, (*within, name))
    elif "enum" in node or "const" in node:
        shape = "|".join(dumps(value) for value in node.get("enum") or [node.get("const")])
    elif options := node.get("anyOf") or node.get("oneOf"):
        shape = "|".join(_outline(option, definitions, within) for option in options)
    elif "properties" in node:
        fields = (f"{dumps(k)}: {_outline(v, definitions, within)}" for k, v in node["properties"].items())
        return "{" + ", ".join(fields) + "}"
    elif "items" in node:
        shape = f"[{_outline(node['items'], definitions, within)}, ...]"
    else:
        shape = str(node.get("format") or node.get("type", "any"))
    return f"{shape} ({node['description']})" if node.get("description") else shape
