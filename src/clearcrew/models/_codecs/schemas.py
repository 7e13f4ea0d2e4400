"""JSON Schemas as providers want them. Replies are validated here anyway, so a provider may enforce less."""

from __future__ import annotations

import re
from collections.abc import Callable

from clearcrew._json import Json, dumps
from clearcrew.models import _prompts
from clearcrew.models._settings import Quirks
from clearcrew.models._typed_answer import WRAPPER, has_unknown_default, is_object, takes_null, target_of

Schema = dict[str, Json]

_SHAPE = frozenset({"type", "properties", "required", "items", "enum", "const", "anyOf", "$ref", "$defs"})
_WORDS = frozenset({"description", "title"})
_BOUNDS = frozenset({"minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum", "multipleOf"})
_HINTS = _BOUNDS | {"minItems", "maxItems", "pattern", "format"}
_OTHER_HINTS = frozenset({"minLength", "maxLength", "uniqueItems", "examples", "default", "discriminator"})
_FORMATS = ("date-time", "time", "date", "duration", "email", "hostname", "ipv4", "ipv6", "uuid")
_MOST_LEVELS, _MOST_PROPERTIES = 10, 5000  # OpenAI's
_MOST_OPTIONAL, _MOST_UNIONS = 24, 16  # Anthropic's
_MOST_REMEMBERED = 1024


class _Inexpressible(Exception):
    """The schema uses something that the provider's subset of JSON Schema cannot say."""


def cache_by_identity(convert: Callable[[Schema], Schema]) -> Callable[[Schema], Schema | None]:
    """Every turn sends the same schema objects, so each is converted once. None if it cannot be."""
    known: dict[int, tuple[Schema, Schema | None]] = {}  # holding a schema keeps its id from being reused

    def recall(schema: Schema) -> Schema | None:
        if (entry := known.get(id(schema))) is None:
            if len(known) >= _MOST_REMEMBERED:
                known.clear()
            try:
                entry = schema, convert(schema)
            except (
                _Inexpressible,
                RecursionError,
                TypeError,
                AttributeError,
            ):  # the last two if it is malformed
                entry = schema, None
            known[id(schema)] = entry
        return entry[1]

    return recall


def convert_children(node: Schema, convert: Callable[[Json], Json]) -> Schema:
    copy = dict(node)
    for key in node.keys() & {"properties", "$defs", "definitions"}:
        copy[key] = {name: convert(member) for name, member in node[key].items()}
    for key in node.keys() & {"anyOf", "oneOf", "allOf", "prefixItems"}:
        copy[key] = [convert(member) for member in node[key]]
    for key in node.keys() & {"items", "additionalProperties"}:
        if node[key] is not False:
            copy[key] = convert(node[key])
    return copy


@cache_by_identity
def with_object_root(schema: Schema) -> Schema:
    """An answer's schema with an object at its root, as providers demand. `restore_answer` undoes it."""
    if target := target_of(schema, schema):  # as for a type that holds itself
        schema = target | {key: value for key, value in schema.items() if key != "$ref"}
    if is_object(schema):
        return schema
    value = dict(schema)
    definitions = {"$defs": value.pop("$defs")} if "$defs" in value else {}
    return {"type": "object", "properties": {WRAPPER: value}, "required": [WRAPPER], **definitions}


def _close_node(node: Json, allowed: frozenset[str]) -> Schema:
    """One node that admits no further properties. An open dict or an untyped value cannot be closed."""
    if not isinstance(node, dict) or node.get("additionalProperties"):
        raise _Inexpressible
    closed = {key: value for key, value in node.items() if key not in ("default", "additionalProperties")}
    if closed.keys() - allowed or not closed.keys() & {"type", "anyOf", "$ref", "enum", "const"}:
        raise _Inexpressible
    if "$ref" in closed:
        if not re.fullmatch(r"#(/\$defs/[^/]+)?", closed["$ref"]):
            raise _Inexpressible
        return {"$ref": closed["$ref"]}
    kinds = closed["type"] if isinstance(closed.get("type"), list) else [closed.get("type")]
    if ("object" in kinds and "properties" not in closed) or ("array" in kinds and "items" not in closed):
        raise _Inexpressible
    return closed | {"additionalProperties": False} if "properties" in closed else closed


def _as_required(name: str, owner: Schema, root: Schema) -> Json:
    """A field that a model must write, though it has a default. It is told the default, or may write null."""
    field = owner["properties"][name]
    if not isinstance(field, dict) or name in owner.get("required", ()):
        return field
    field = dict(field)
    about = field.pop("description", "")
    if has_unknown_default(name, owner):
        hint = _prompts.NULL_FOR_DEFAULT
        if not takes_null([field], root):
            field = {"anyOf": [*(field.get("anyOf") or [field]), {"type": "null"}]}
    else:
        hint = _prompts.DEFAULT_IS.format(value=dumps(field.pop("default")))
        if "$ref" in field:  # nothing may stand beside a reference
            field = {"anyOf": [field]}
    return field | {"description": f"{about} ({hint})" if about else hint}


@cache_by_identity
def for_openai_strict(schema: Schema) -> Schema:
    """For OpenAI's strict mode: every object closed, and every property required."""
    schema = with_object_root(schema) or schema
    properties = 0

    def convert(given: Json, level: int) -> Schema:
        nonlocal properties
        node = _close_node(given, _SHAPE | _WORDS | _HINTS)
        if node.get("format", "date") not in _FORMATS or re.search(r"\(\?<?[=!]", node.get("pattern", "")):
            raise _Inexpressible
        if "properties" in node:
            node["properties"] = {name: _as_required(name, node, schema) for name in node["properties"]}
            node["required"] = list(node["properties"])
            properties += len(node["required"])
            level += 1
        if level > _MOST_LEVELS or properties > _MOST_PROPERTIES:
            raise _Inexpressible
        return convert_children(node, lambda child: convert(child, level))

    return convert(schema, 0)


@cache_by_identity
def for_anthropic(schema: Schema) -> Schema:
    """Closed objects and no recursion. Constraints that it cannot enforce move into descriptions."""
    schema = with_object_root(schema) or schema
    optional = unions = 0

    def convert(given: Json) -> Schema:
        nonlocal optional, unions
        if not isinstance(given, dict):
            raise _Inexpressible
        node = {"anyOf" if key == "oneOf" else key: value for key, value in given.items()}
        hints = {key: node.pop(key) for key in given if key in _HINTS or key in _OTHER_HINTS}
        if hints.get("format") in _FORMATS:
            node["format"] = hints.pop("format")
        if hints:
            node["description"] = f"{node.get('description', '')} {dumps(hints)}".lstrip()
        node = _close_node(node, _SHAPE | _WORDS | {"format"})
        optional += len(node.get("properties", {}).keys() - set(node.get("required", ())))
        unions += "anyOf" in node or isinstance(node.get("type"), list)
        if optional > _MOST_OPTIONAL or unions > _MOST_UNIONS:
            raise _Inexpressible
        return convert_children(node, convert)

    if _is_recursive(schema):
        raise _Inexpressible
    return convert(schema)


def _is_recursive(schema: Schema) -> bool:
    from graphlib import CycleError, TopologicalSorter

    nodes = {"#": schema} | {f"#/$defs/{name}": node for name, node in schema.get("$defs", {}).items()}
    uses = {name: re.findall(r'"\$ref":"([^"]*)"', dumps(node)) for name, node in nodes.items()}
    try:
        TopologicalSorter(uses).prepare()
    except CycleError:
        return True
    return False


@cache_by_identity
def simplify(schema: Schema) -> Schema:
    """The schema without `const`, titles, exclusive bounds or keys beside a `$ref`, which Gemini refuses."""

    def convert(given: Json) -> Json:
        if not isinstance(given, dict):
            return given
        dropped = ("title", "$schema", "const", "exclusiveMinimum", "exclusiveMaximum")
        node = {key: value for key, value in given.items() if key not in dropped}
        if "const" in given:
            node["enum"] = [given["const"]]
        if "$ref" in node and "anyOf" not in node and any(key[0] != "$" for key in node):
            node["anyOf"] = [{"$ref": node.pop("$ref")}]
        return convert_children(node, convert)

    converted: Schema = convert(schema)
    return converted


@cache_by_identity
def without_loose_patterns(schema: Schema) -> Schema:
    """llama-server refuses a pattern that lacks ^ or $, so such a one moves into the description."""

    def convert(given: Json) -> Json:
        if not isinstance(given, dict):
            return given
        node = convert_children(given, convert)
        if not re.fullmatch(r"\^.*\$", node.get("pattern", "^$"), re.S):
            hint = dumps({"pattern": node.pop("pattern")})
            node["description"] = f"{node.get('description', '')} {hint}".lstrip()
        return node

    converted: Schema = convert(schema) if '"pattern":"' in dumps(schema) else schema
    return converted


def parameters(schema: Schema) -> Schema:
    """A tool's parameters. Providers insist on an object with properties, even for a tool that takes none."""
    if "type" in schema and "properties" in schema:
        return schema
    if "$ref" in schema and is_object(schema):
        schema = with_object_root(schema) or schema
    return {"type": "object", "properties": {}, **schema}


def answer_format(schema: Schema, quirks: Quirks) -> dict[str, Json]:
    """The schema of an answer, as both of OpenAI's APIs describe it."""
    schema = with_object_root(schema) or schema
    if quirks.simple_schemas:
        schema = simplify(schema) or schema
    if not quirks.strict_schemas:
        return {"name": "answer", "schema": schema}
    closed = for_openai_strict(schema)
    return {"name": "answer", "strict": closed is not None, "schema": closed or schema}
