"""Reading a typed answer that was held to a provider's form of its schema. See `_codecs/schemas.py`."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import suppress

from clearcrew._json import Json
from clearcrew._json_syntax import parse_whole, write_json

WRAPPER = "typed_answer"
"""The one field of the object that stands in for an answer which is not an object."""


def restore_answer(text: str, schema: dict[str, Json]) -> str:
    """The answer without its wrapper, and without the nulls that stand for fields left out."""
    if WRAPPER not in text and "null" not in text:
        return text
    with suppress(ValueError, RecursionError):
        given, _, is_repaired = parse_whole(text)
        is_wrapped = isinstance(given, dict) and given.keys() == {WRAPPER} and not is_object(schema)
        value = _without_nulls(given[WRAPPER] if is_wrapped else given, [schema], schema)
        if not is_repaired and (is_wrapped or value != given):
            return write_json(value)
    return text


def is_object(schema: dict[str, Json]) -> bool:
    root = target_of(schema, schema) or schema
    return root.get("type") == "object" or "properties" in root


def target_of(node: dict[str, Json], root: dict[str, Json]) -> dict[str, Json] | None:
    """The definition that a node refers to."""
    target: dict[str, Json] | None = root.get("$defs", {}).get(node.get("$ref", "").removeprefix("#/$defs/"))
    return target


def has_unknown_default(name: str, owner: dict[str, Json]) -> bool:
    """Whether a field may be left out, but has no default to show: a factory makes it."""
    field = owner["properties"][name]
    return name not in owner.get("required", ()) and isinstance(field, dict) and "default" not in field


def takes_null(nodes: Sequence[Json], root: dict[str, Json]) -> bool:
    return any(
        "null" in node.get("type", "null") and None in node.get("enum", [None])
        for node in _options(nodes, root)
    )


def _without_nulls(value: Json, nodes: Sequence[Json], root: dict[str, Json]) -> Json:
    """`nodes` are all the schemas that the value may have, which are several inside a union."""
    if not isinstance(value, dict | list):
        return value
    options = list(_options(nodes, root))
    if isinstance(value, list):
        items = [option.get("items") for option in options]
        return [_without_nulls(item, items, root) for item in value]
    kept = {}
    for name, member in value.items():
        owners = [option for option in options if name in option.get("properties", ())]
        fields = [owner["properties"][name] for owner in owners]
        is_absent = member is None and any(has_unknown_default(name, owner) for owner in owners)
        if not is_absent or takes_null(fields, root):
            kept[name] = _without_nulls(member, fields, root)
    return kept


def _options(nodes: Sequence[Json], root: dict[str, Json]) -> Iterator[dict[str, Json]]:
    """The schemas behind these references and unions."""
    waiting, seen = list(nodes), set()
    while waiting:
        node = waiting.pop()
        if isinstance(node, dict) and id(node) not in seen:
            seen.add(id(node))
            target = target_of(node, root)
            behind = [target] if target else node.get("anyOf") or node.get("oneOf")
            if behind:
                waiting += behind
            else:
                yield node
