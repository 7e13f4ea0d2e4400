"""JSON Schemas as Ollama can take them. Calls and answers are validated here anyway, against the whole schema."""

from __future__ import annotations

import re

from clearcrew._json import Json, dumps
from clearcrew.models import _prompts
from clearcrew.models._codecs.schemas import Schema, cache_by_identity, convert_children

# Ollama drops these from a tool's argument, so they go into its description.
_HINTS = (
    *("default", "format", "pattern", "minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum"),
    *("multipleOf", "minLength", "maxLength", "minItems", "maxItems", "uniqueItems"),
)
_MOST_REFERENCES = 200  # written out for one tool; types that share types would grow without bound
_COUNTS = ("minLength", "maxLength", "minItems", "maxItems")
_MOST_REPEATS = 256
_PLAIN_PATTERN = re.compile(r"\^(?:(?:[\w -]|\[[\w -]+\])(?:[+*?]|\{\d\d?(?:,\d{0,2})?\})?)+\$", re.ASCII)


@cache_by_identity
def for_tool(schema: Schema) -> Schema:
    """With only the keywords that Ollama keeps: type, description, enum, anyOf, items, properties, required."""
    root = _Inliner(schema).convert(schema, ("#",))
    required = {"required": root["required"]} if "required" in root else {}
    return {"type": "object", "properties": root.get("properties", {}), **required}


class _Inliner:
    def __init__(self, root: Schema) -> None:
        self._root = root
        self._references = 0

    def convert(self, given: Json, within: tuple[str, ...]) -> Schema:
        """`within` has the references that are being written out."""
        if not isinstance(given, dict):  # `true` is a schema too, and Ollama refuses it
            return {}
        node = self._follow(given["$ref"], within) if isinstance(given.get("$ref"), str) else {}
        for part in given.get("allOf", ()):
            node = _merge(node, self.convert(part, within))
        if options := given.get("anyOf") or given.get("oneOf"):
            node = _merge(node, _union([self.convert(option, within) for option in options]))

        own = {key: given[key] for key in ("type", "enum", "description") if given.get(key)}
        if "const" in given:
            own["enum"] = [given["const"]]
        if "items" in given:
            own["items"] = self.convert(given["items"], within)
        if "properties" in given:
            own["properties"] = {name: self.convert(of, within) for name, of in given["properties"].items()}
        if isinstance(given.get("required"), list):
            own["required"] = given["required"]
        node = _merge(node, own)

        hints = {key: given[key] for key in _HINTS if given.get(key) is not None}
        if isinstance(given.get("additionalProperties"), dict):
            hints["additionalProperties"] = self.convert(given["additionalProperties"], within)
        if "prefixItems" in given:
            hints["prefixItems"] = [self.convert(item, within) for item in given["prefixItems"]]
        return _merge(node, {"description": dumps(hints)}) if hints else node

    def _follow(self, reference: str, within: tuple[str, ...]) -> Schema:
        target: Json = self._root if reference.startswith("#") else None
        for key in reference.split("/")[1:]:
            key = key.replace("~1", "/").replace("~0", "~")
            target = target.get(key) if isinstance(target, dict) else None
        self._references += 1
        if reference not in within and self._references <= _MOST_REFERENCES:
            return self.convert(target, (*within, reference))
        if isinstance(target, dict) and target.get("properties"):
            fields = ", ".join(target["properties"])
            return {"type": "object", "description": _prompts.HAS_FIELDS.format(fields=fields)}
        return {}


def _merge(node: Schema, more: Schema) -> Schema:
    merged = node | more
    for key in node.keys() & more.keys():
        if key == "description":
            merged[key] = f"{node[key]} {more[key]}"
        elif key == "properties":
            merged[key] = node[key] | more[key]
        elif key == "required":
            merged[key] = list(dict.fromkeys(node[key] + more[key]))
    return merged


def _union(options: list[Schema]) -> Schema:
    """An optional value is written as one with two types, since many templates do not show `anyOf`."""
    others = [option for option in options if option != {"type": "null"}]
    if len(options) != 2 or len(others) != 1 or not isinstance(others[0].get("type"), str):
        return {"anyOf": options}
    (only,) = others
    choices = {"enum": [*only["enum"], None]} if "enum" in only else {}
    return only | {"type": [only["type"], "null"], **choices}


@cache_by_identity
def for_format(schema: Schema) -> Schema:
    """Without what crashes Ollama as it builds a grammar: long repeats, and patterns with `\\d` or `(?:`."""

    def is_safe(key: str, value: Json) -> bool:
        if key == "pattern":
            return bool(_PLAIN_PATTERN.fullmatch(value))
        return key not in _COUNTS or value <= _MOST_REPEATS

    def convert(given: Json) -> Json:
        if not isinstance(given, dict):
            return given
        return convert_children({key: value for key, value in given.items() if is_safe(key, value)}, convert)

    converted: Schema = convert(schema)
    return converted
