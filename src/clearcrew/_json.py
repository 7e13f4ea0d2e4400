"""JSON as models write it, and schemas as models read them."""

from __future__ import annotations

import json
import re
from collections.abc import Collection
from contextlib import suppress
from functools import lru_cache
from typing import TYPE_CHECKING, Any

from clearcrew._json_syntax import load_plain
from clearcrew._keys import hide_passwords, scrub
from clearcrew._text import shorten

if TYPE_CHECKING:
    from pydantic import BaseModel, ValidationError

Json = Any

dumps = json.JSONEncoder(ensure_ascii=False, separators=(",", ":")).encode
"""The one JSON form used on the wire and in the journal, so that a request can be rebuilt byte for byte."""

_PADDED = re.compile(r"\.[0-9]*+(?<=0)\s*+[,}\]]")
_FORMS = {"date": "YYYY-MM-DD", "datetime": "YYYY-MM-DDTHH:MM:SS", "time": "HH:MM:SS"}


def read_json(
    text: str, *, repair: bool, schema: dict[str, Json] | None = None, decimals: Collection[str] = ()
) -> tuple[Json, str | None]:
    """The one JSON value in a reply, and what had to be done to read it. Raises ValueError, which says why not.

    With `repair`, punctuation is forgiven. `schema` tells the answer from other JSON in the reply, and says
    which numbers must keep all their digits. The value is not checked against it. The fields named in `decimals`
    keep a number's last zeros too.
    """
    with suppress(ValueError):
        value = load_plain(text)
        may_be_echo = isinstance(value, dict) and "properties" in value
        if not may_be_echo and not (decimals and _PADDED.search(text)):
            return value, None
    from clearcrew._json_search import find_value  # its patterns are slow to compile

    return find_value(text, repair, schema or {}, decimals)


def to_text(value: Json) -> str:
    """Text as it is, and any other value as JSON."""
    return value if isinstance(value, str) else dumps(value)


def parse_if_json(value: Json) -> Json:
    """The parsed value of JSON text. Anything else is returned as it is."""
    try:
        return json.loads(value) if isinstance(value, str) else value
    except (ValueError, RecursionError):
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
            line += f" (got {shorten(repr(problem['input']), 80)})"
        lines.append(line)
    # A validator's message may quote a key, and a model reads this.
    return scrub(hide_passwords("; ".join(lines)))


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


def _default_note(field: Json) -> str:
    """Without it, a model that is given no value for the field would guess one."""
    default = field.get("default") if isinstance(field, dict) else None
    return "" if default in (None, "", [], {}) else f" (default {dumps(default)})"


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
        fields = (
            f"{dumps(name)}: {_outline(field, definitions, within)}{_default_note(field)}"
            for name, field in node["properties"].items()
        )
        return "{" + ", ".join(fields) + "}"
    elif "items" in node:
        shape = f"[{_outline(node['items'], definitions, within)}, ...]"
    else:
        shape = str(node.get("format") or node.get("type", "any"))
    return f"{shape} ({node['description']})" if node.get("description") else shape
