"""JSON Schemas as providers want them."""

from __future__ import annotations

from clearcrew._values import Json

_STRICT_KEYS = {
    "type",
    "properties",
    "required",
    "items",
    "enum",
    "const",
    "anyOf",
    "description",
    "$ref",
    "$defs",
}


def strict(schema: dict[str, Json]) -> dict[str, Json] | None:
    """The schema with every object closed and every property required, or None if it cannot be strict."""
    try:
        return _closed(schema)
    except ValueError:
        return None


def _closed(schema: dict[str, Json]) -> dict[str, Json]:
    node = {key: value for key, value in schema.items() if key not in ("default", "additionalProperties")}
    is_open = node.get("type") == "object" and (
        "properties" not in node or schema.get("additionalProperties")
    )
    if is_open or not node or node.keys() - _STRICT_KEYS:
        raise ValueError
    for key in node.keys() & {"properties", "$defs"}:
        node[key] = {name: _closed(member) for name, member in node[key].items()}
    if "items" in node:
        node["items"] = _closed(node["items"])
    if "anyOf" in node:
        node["anyOf"] = [_closed(member) for member in node["anyOf"]]
    if "properties" in node:
        node |= {"required": list(node["properties"]), "additionalProperties": False}
    return {"$ref": node["$ref"]} if "$ref" in node else node
