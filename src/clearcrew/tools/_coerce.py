"""Fitting a model's arguments to a tool's schema, before they are validated.

A value changes its type only where its meaning is plain and nothing of it is lost. What a validator would
take and silently change, such as `true` for a number or a key that it does not know, is refused.
"""

from __future__ import annotations

import re
from decimal import Decimal
from functools import lru_cache
from typing import Any

from pydantic import AliasChoices, AliasPath, BaseModel
from pydantic.json_schema import GenerateJsonSchema

from clearcrew._json import Json, dumps, read_json
from clearcrew._text import clip, format_list

_TYPES = {
    str: "string",
    int: "integer",
    float: "number",
    bool: "boolean",
    list: "array",
    dict: "object",
    type(None): "null",
}
_TIME_FORMS = {
    "date": "YYYY-MM-DD",
    "date-time": "YYYY-MM-DDTHH:MM:SS",
    "time": "HH:MM:SS",
}
_INTEGER = re.compile(r"0|-?[1-9][0-9]{0,99}")
_FRACTION = re.compile(r"-?(0|[1-9][0-9]{0,15})\.[0-9]{1,99}")
_NUMBER = re.compile(r"-?[0-9]{1,400}(\.[0-9]{1,400})?([eE][-+]?[0-9]{1,9})?")
_EXACT_DIGITS = 15  # any decimal of this many digits survives a float
_MAX_DEPTH = 100

# Marks that `input_schema` puts on a node.
_PARSED_BY_USER = "x-parsed"  # a validator sees the value first, and may take what the schema does not show
_OTHER_NAMES = "x-names"  # further keys of an object, each with the property that it stands for
_DECIMAL = "x-decimal"


def coerce_arguments(arguments: dict[str, Json], schema: dict[str, Json], *, strict: bool) -> dict[str, Json]:
    """Raises ValueError, in words for the model. Unless `strict`, a doubtful value is left to the validator."""
    coerced: dict[str, Json] = _Coercion(schema, strict).fit(arguments, schema, ())
    return coerced


def is_nullable(node: dict[str, Json]) -> bool:
    """Whether a schema takes null whatever its `type` says, as those made from OpenAPI do."""
    is_listed = isinstance(node.get("enum"), list) and None in node["enum"]
    return is_listed or node.get("nullable") is True or node.get("x-nullable") is True


def check_times(value: Json, model: type[BaseModel]) -> None:
    """Raises ValueError if the value has a number where the model wants a date or a time."""
    if _has_times(model):
        _TimeCheck(input_schema(model), strict=False).fit(value, input_schema(model), ())


@lru_cache(maxsize=1024)
def _has_times(model: type[BaseModel]) -> bool:
    return any(f"'format': {form!r}" in repr(input_schema(model)) for form in _TIME_FORMS)


@lru_cache(maxsize=1024)
def decimal_fields(model: type[BaseModel]) -> frozenset[str]:
    """The keys of the model's Decimal fields, at whatever depth."""
    nodes = input_schema(model), *input_schema(model).get("$defs", {}).values()
    return frozenset(
        key for node in nodes for key, field in _properties(node).items() if _DECIMAL in repr(field)
    )


@lru_cache(maxsize=1024)
def input_schema(model: type[BaseModel]) -> dict[str, Json]:
    """A model's JSON Schema, with what its validator takes and drops beyond that."""
    return model.model_json_schema(schema_generator=_InputSchema)


@lru_cache(maxsize=1024)
def input_keys(model: type[BaseModel]) -> dict[str, dict[str, bool]]:
    """For each field, the keys that fill it, and whether it takes a key's whole value or only a part."""
    by_name = model.model_config.get("populate_by_name") or model.model_config.get("validate_by_name")
    keys = {}
    for name, field in model.model_fields.items():
        alias = field.validation_alias or name
        choices = alias.choices if isinstance(alias, AliasChoices) else [alias]
        paths = [choice.path if isinstance(choice, AliasPath) else [choice] for choice in choices]
        keys[name] = {str(path[0]): len(path) == 1 for path in paths}
        if by_name:
            keys[name].setdefault(name, True)
    return keys


class _InputSchema(GenerateJsonSchema):
    ignored_warning_kinds = {"skipped-choice", "non-serializable-default"}  # noqa: RUF012

    def function_before_schema(self, schema: Any) -> dict[str, Json]:
        return super().function_before_schema(schema) | {_PARSED_BY_USER: True}

    def function_wrap_schema(self, schema: Any) -> dict[str, Json]:
        return super().function_wrap_schema(schema) | {_PARSED_BY_USER: True}

    def function_plain_schema(self, schema: Any) -> dict[str, Json]:
        return {}

    def decimal_schema(self, schema: Any) -> dict[str, Json]:
        return {"type": ["number", "string"], _DECIMAL: True}

    def model_schema(self, schema: Any) -> dict[str, Json]:
        node, model = super().model_schema(schema), schema["cls"]
        node[_OTHER_NAMES] = {}
        for keys in input_keys(model).values():
            shown = next((key for key in keys if keys[key] and key in _properties(node)), None)
            node[_OTHER_NAMES] |= {key: shown if is_whole else None for key, is_whole in keys.items()}
        return self._closed(node, model.model_config)

    def typed_dict_schema(self, schema: Any) -> dict[str, Json]:
        config = getattr(schema.get("cls"), "__pydantic_config__", {})
        return self._closed(super().typed_dict_schema(schema), config)

    def dataclass_schema(self, schema: Any) -> dict[str, Json]:
        return self._closed(
            super().dataclass_schema(schema), getattr(schema["cls"], "__pydantic_config__", {})
        )

    def _closed(self, node: dict[str, Json], config: Any) -> dict[str, Json]:
        """Unknown keys are dropped only where the user asked for that."""
        if "properties" in node and not config.get("extra"):
            node.setdefault("additionalProperties", False)
        return node


class _Coercion:
    def __init__(self, root: dict[str, Json], strict: bool) -> None:
        self._root, self._strict = root, strict

    def fit(self, value: Json, node: Json, path: tuple[str | int, ...]) -> Json:
        if len(path) > _MAX_DEPTH:
            raise ValueError(f"The arguments are nested more than {_MAX_DEPTH} deep")
        declared = node.get("type") if isinstance(node, dict) else None
        if declared == _TYPES[type(value)] and "format" not in node:  # the usual case, in few steps
            if declared == "object":
                return self._fit_object(value, [node], path)
            return self._fit_array(value, [node], path) if declared == "array" else value
        options = self._options(node)
        types = {kind for option in options for kind in _types_of(option)}
        if not types or "any" in types:
            return value
        if _TYPES[type(value)] not in types:
            value = _convert(value, types, options)
        if isinstance(value, dict):
            return self._fit_object(value, [o for o in options if "object" in _types_of(o)], path)
        if isinstance(value, list):
            return self._fit_array(value, [o for o in options if "array" in _types_of(o)], path)
        if problem := self._find_loss(value, types, options):
            raise ValueError(f"{'.'.join(map(str, path))}: {problem} (got {clip(dumps(value), 80)})")
        return value

    def _find_loss(self, value: Json, types: set[str], options: list[dict[str, Json]]) -> str | None:
        return _loss(value, types, options) if self._strict else None

    def _options(self, node: Json, depth: int = 0) -> list[dict[str, Json]]:
        """The plain schemas of which a value must fit one. An empty one takes anything."""
        if not isinstance(node, dict) or depth > 8:
            return [{}]
        members = node.get("anyOf") or node.get("oneOf")
        if isinstance(node.get("$ref"), str):
            members = [self._look_up(node["$ref"])]
        elif isinstance(node.get("allOf"), list) and len(node["allOf"]) == 1:
            members = node["allOf"]
        if not isinstance(members, list) or "properties" in node:
            return [node]
        marks = {mark: True for mark in (_PARSED_BY_USER, _DECIMAL) if mark in node}
        members = [*members, {"type": "null"}] if is_nullable(node) else members
        return [option | marks for member in members for option in self._options(member, depth + 1)]

    def _look_up(self, reference: str) -> Json:
        node: Json = self._root if reference.partition("/")[0] == "#" else None
        for key in reference.split("/")[1:]:
            node = node.get(key) if isinstance(node, dict) else None
        return node

    def _fit_object(
        self, value: dict[str, Json], options: list[dict[str, Json]], path: tuple[str | int, ...]
    ) -> dict[str, Json]:
        if len(options) > 1:
            tagged = [option for option in options if _has_tags_of(value, option)]
            options = [option for option in tagged if not _unknown_keys(value, option)] or tagged[:1]
        if len(options) != 1:  # the validator chooses
            return value
        [node] = options
        properties = _properties(node)
        if self._strict and not value.keys() <= properties.keys() and (unknown := _unknown_keys(value, node)):
            where = ".".join(map(str, (*path, clip(unknown[0], 80))))
            raise ValueError(f"{where}: There is no such argument. It takes {format_list(properties)}")
        fitted, names = {}, node.get(_OTHER_NAMES, {})
        for key, member in value.items():
            name = names.get(key, key)
            if name not in properties:
                extra = None if "patternProperties" in node else node.get("additionalProperties")
                fitted[key] = self.fit(member, extra, (*path, key))
            elif member is not None or not self._null_means_absent(name, node):
                fitted[key] = self.fit(member, properties[name], (*path, key))
        return fitted

    def _null_means_absent(self, name: str, parent: dict[str, Json]) -> bool:
        """Where the default is a value, null might mean "none at all", so it is left to be refused."""
        node, required = parent["properties"][name], parent.get("required")
        if not isinstance(node, dict) or (isinstance(required, list) and name in required):
            return False
        takes_null = any(
            {"null", "any"} & _types_of(option) or _PARSED_BY_USER in option or is_nullable(option)
            for option in self._options(node)
        )
        return not takes_null and node.get("default") is None

    def _fit_array(
        self, value: list[Json], options: list[dict[str, Json]], path: tuple[str | int, ...]
    ) -> list[Json]:
        if len(options) == 1:
            first, items = options[0].get("prefixItems"), options[0].get("items")
        elif any("prefixItems" in option for option in options):  # the validator chooses
            return value
        else:
            first, items = None, {"anyOf": [option.get("items") for option in options]}
        nodes = dict(enumerate(first)) if isinstance(first, list) else {}
        return [self.fit(member, nodes.get(n, items), (*path, n)) for n, member in enumerate(value)]


class _TimeCheck(_Coercion):
    def _find_loss(self, value: Json, types: set[str], options: list[dict[str, Json]]) -> str | None:
        return _time_loss(value, options)


def _types_of(node: dict[str, Json]) -> set[str]:
    declared = node.get("type")
    if isinstance(declared, str | list):
        return {declared} if isinstance(declared, str) else set(map(str, declared))
    if isinstance(node.get("enum"), list):
        return {_TYPES.get(type(value), "any") for value in node["enum"]}
    return {"object" if "properties" in node else "any"}


def _properties(node: dict[str, Json]) -> dict[str, Json]:
    properties = node.get("properties")
    return properties if isinstance(properties, dict) else {}


def _unknown_keys(value: dict[str, Json], node: dict[str, Json]) -> list[str]:
    if (
        node.get("additionalProperties") is not False
        or _PARSED_BY_USER in node
        or "patternProperties" in node
    ):
        return []
    return [key for key in value if key not in _properties(node) and key not in node.get(_OTHER_NAMES, ())]


def _has_tags_of(value: dict[str, Json], node: dict[str, Json]) -> bool:
    """Whether an object has the constants by which the members of a union are told apart."""
    return all(
        value[key] == member["const"]
        for key, member in _properties(node).items()
        if key in value and isinstance(member, dict) and "const" in member
    )


def _convert(value: Json, types: set[str], options: list[dict[str, Json]]) -> Json:
    """The value as one of the wanted types, or as it is. A float never becomes text: 1.10 was read as 1.1."""
    if type(value) is int and "number" not in types:
        takes_text = any(
            "string" in _types_of(o) and o.get("format") not in ("duration", *_TIME_FORMS) for o in options
        )
        return str(value) if takes_text else value
    if not isinstance(value, str):
        return value
    if types & {"integer", "number"} and _INTEGER.fullmatch(value):
        return int(value)
    if "number" in types and _FRACTION.fullmatch(value) and _survives_float(value):
        return float(value)
    if "boolean" in types and value in ("true", "false"):
        return value == "true"
    if (
        types & {"array", "object"}
        and value.lstrip().startswith(("[", "{"))
        and not _is_parsed_by_user(options)
    ):
        try:
            parsed, remark = read_json(value, repair=False)
        except ValueError:
            return value
        return parsed if remark is None and _TYPES[type(parsed)] in types else value
    return value


def _loss(value: Json, types: set[str], options: list[dict[str, Json]]) -> str | None:
    """Why a validator would make another value of this one."""
    if isinstance(value, bool):
        return None if "boolean" in types else "It cannot be true or false"
    if not _is_number(value):
        return None
    if problem := _time_loss(value, options):
        return problem
    if isinstance(value, float):
        if any(_DECIMAL in option for option in options) and _digits(value) > _EXACT_DIGITS:
            return "Write it as text, so that it keeps all its digits"
        if "integer" in types and "number" not in types and abs(value) >= 2**53:
            return "Write it as a whole number, with all its digits"
    elif "number" in types and _TYPES[type(value)] not in types and not _survives_float(value):
        is_exact = any(_DECIMAL in option for option in options)
        return None if is_exact else "It has more digits than this argument can hold"
    return None


def _time_loss(value: Json, options: list[dict[str, Json]]) -> str | None:
    """A validator would take 20260511 for a day in 1970."""
    if not _is_number(value) or _is_parsed_by_user(options):
        return None
    forms = [_TIME_FORMS.get(str(option.get("format"))) for option in options if _may_take(option, value)]
    return f"Write it as {forms[0]}" if forms and all(forms) else None


def _may_take(option: dict[str, Json], number: Json) -> bool:
    choices = [option["const"]] if "const" in option else option.get("enum")
    if isinstance(choices, list):
        return number in choices
    return not _types_of(option) <= {"null", "array", "object"}


def _is_number(value: Json) -> bool:
    return isinstance(value, int | float) or (isinstance(value, str) and bool(_NUMBER.fullmatch(value)))


def _is_parsed_by_user(options: list[dict[str, Json]]) -> bool:
    return any(_PARSED_BY_USER in option for option in options)


def _survives_float(value: int | str) -> bool:
    exact = Decimal(value)
    return Decimal(repr(float(exact))) == exact


def _digits(value: float) -> int:
    return len(repr(value).partition("e")[0].replace(".", "").strip("-0"))
