"""The one form of a tool call's arguments, and telling whether a later call has the values of a refused one."""

from __future__ import annotations

import contextlib
import dataclasses
import datetime
import json
import re
from collections import Counter
from collections.abc import Hashable, Iterator, Mapping
from decimal import MAX_EMAX, MAX_PREC, MIN_EMIN, Context, Decimal
from typing import Any, cast

from pydantic import BaseModel
from pydantic.fields import FieldInfo

from clearcrew._json import Json, dumps
from clearcrew._values import Unrecordable, to_plain

_SCALARS = str, int, float, bool, type(None)
_EMPTY_FACTORIES = list, dict, set, tuple, frozenset, str
_NUMBER = re.compile(r"-?(0|[1-9][0-9]{0,99})(\.[0-9]{1,99})?")
# 1,200, or a day
_WITH_SEPARATORS = re.compile(r"-?[0-9]{1,3}(,[0-9]{3})+(\.[0-9]+)?|[0-9]{4}-[0-9]{2}-[0-9]{2}")
_COUNTING = "zero one two three four five six seven eight nine ten eleven twelve"
_NUMBER_WORDS = {word: str(number) for number, word in enumerate(_COUNTING.split())}
_WORD = re.compile(r"-?\w+(?:\.\w+)*")
_SCHEMA_TYPES = "str", "string", "int", "integer", "float", "number", "bool", "boolean"
_MAX_DEPTH = 100
_EXACT = Context(prec=MAX_PREC, Emin=MIN_EMIN, Emax=MAX_EMAX)
_EPOCH = datetime.datetime(1970, 1, 1, tzinfo=datetime.UTC)
_to_text = json.JSONEncoder(ensure_ascii=False, separators=(",", ":"), default=to_plain).encode


class CallArguments:
    """Validated arguments. Two calls of a tool are the same call if their keys are equal.

    The text and the key leave out defaults. So a default that is written out changes nothing, and neither does
    one that is made afresh for each call, such as a request id.
    """

    def __init__(self, given: dict[str, Json], validated: BaseModel | None, schema: dict[str, Json]) -> None:
        """`validated` is None for a tool that has only its `schema`."""
        self.given, self.validated, self._schema = given, validated, schema
        chosen = self._readable(with_defaults=False)
        self.text = _to_text(chosen)
        self.key = freeze(chosen)

    def in_full(self) -> dict[str, Json]:
        """All that the tool will get, for a person to approve."""
        in_full: dict[str, Json] = to_plain(self._readable(with_defaults=True))
        return in_full

    def _readable(self, *, with_defaults: bool) -> dict[str, Any]:
        if self.validated is None:
            defaults = _defaults_in(self._schema)
            if with_defaults:
                return self.given | {name: v for name, v in defaults.items() if name not in self.given}
            return {
                n: v for n, v in self.given.items() if n not in defaults or freeze(v) != freeze(defaults[n])
            }
        readable = {}
        for name, value in _fields(self.validated, with_defaults).items():
            try:
                readable[name] = _opened(value, with_defaults, 0)
            except Unrecordable:  # a live object, for which the model's own words must stand
                if name in self.given:
                    readable[name] = self.given[name]
        return readable


def _defaults_in(schema: dict[str, Json]) -> dict[str, Json]:
    properties = schema.get("properties")
    nodes = properties.items() if isinstance(properties, dict) else ()
    return {name: node["default"] for name, node in nodes if isinstance(node, dict) and "default" in node}


def _fields(model: BaseModel, with_defaults: bool) -> dict[str, Any]:
    """Not by `model_dump`, as the user's serializers may hide or change what the tool gets."""
    values = {}
    for name, field in model.__pydantic_fields__.items():
        value = model.__dict__.get(name)
        if with_defaults or (name in model.__pydantic_fields_set__ and not _is_default(value, field)):
            values[field.validation_alias if isinstance(field.validation_alias, str) else name] = value
    return values | (model.__pydantic_extra__ or {})


def _is_default(value: Any, field: FieldInfo | dataclasses.Field[Any]) -> bool:
    factory: Any = field.default_factory
    default = factory() if factory in _EMPTY_FACTORIES else field.default
    try:
        return bool(value == default) and isinstance(value, bool) == isinstance(default, bool)
    except Exception:  # an array, say, which has no one truth value
        return False


def _opened(value: Any, with_defaults: bool, depth: int) -> Any:
    """A value as JSON, but for decimals and times, which may be equal though they are written differently."""
    if type(value) in _SCALARS:
        return value
    if type(value) is list and depth <= _MAX_DEPTH:
        return [_opened(member, with_defaults, depth + 1) for member in value]
    if depth > _MAX_DEPTH or isinstance(value, Iterator):  # reading an iterator would use it up
        raise Unrecordable
    if isinstance(value, BaseModel):
        fields = _fields(value, with_defaults or value.__pydantic_root_model__)
        value = fields["root"] if value.__pydantic_root_model__ else fields
        return _opened(value, with_defaults, depth + 1)
    if dataclasses.is_dataclass(value) and not isinstance(value, type):
        pairs = [(field, getattr(value, field.name, None)) for field in dataclasses.fields(value)]
        value = {field.name: v for field, v in pairs if with_defaults or not _is_default(v, field)}
    if isinstance(value, Mapping) and all(type(key) is str for key in value):
        return {key: _opened(member, with_defaults, depth + 1) for key, member in value.items()}
    if isinstance(value, list | tuple):
        return _opened(list(value), with_defaults, depth)
    if hasattr(value, "get_secret_value"):  # the model wrote it, and stars would make all secrets equal
        return _opened(value.get_secret_value(), with_defaults, depth + 1)
    plain = to_plain(value)
    return value if isinstance(value, Decimal | datetime.datetime) else plain


def freeze(value: Any) -> Hashable:
    """A value that is equal for equal arguments, whatever the order of their keys."""
    if type(value) in (str, int):
        return cast(Hashable, value)
    if isinstance(value, dict):
        return frozenset([(key, freeze(member)) for key, member in value.items()])
    if isinstance(value, list):
        return tuple(map(freeze, value))
    if isinstance(value, bool) or value != value:  # Python takes True for 1, and no NaN for another
        return frozenset([str(value)])
    return cast(Hashable, value)


def key_text(key: Hashable) -> str:
    """A text that is equal, in every process, for equal results of `freeze`."""
    if isinstance(key, frozenset):
        return f"{{{','.join(sorted(map(key_text, key)))}}}"
    if isinstance(key, tuple):
        return f"[{','.join(map(key_text, key))}]"
    if isinstance(key, int | float | Decimal):
        return str(Decimal(key).normalize(_EXACT)) if key else "0"
    if isinstance(key, datetime.datetime) and key.utcoffset() is not None:
        return ascii(key - _EPOCH)
    return ascii(key)


def fold(key: Hashable) -> Hashable:
    """A result of `freeze`, without the case and the spacing of its texts."""
    if isinstance(key, frozenset | tuple):
        return type(key)(map(fold, key))
    return "".join(key.casefold().split()) if isinstance(key, str) else key


# What puts a refusal right


class CallValues:
    """The scalars in a call's arguments, whatever their types."""

    def __init__(self, arguments: Json) -> None:
        self._by_path = dict(_leaves(arguments))
        self._distinct = set(self._by_path.values())

    def __bool__(self) -> bool:
        return bool(self._by_path)

    def are_in(self, other: CallValues) -> bool:
        """Whether `other` has each of these: under the same name if both use it, and else under a new one."""
        own, others = self._by_path, other._by_path
        if not self._distinct <= other._distinct:
            return False
        if any(others[path] != value for path, value in own.items() if path in others):
            return False
        moved = Counter(value for path, value in own.items() if path not in others)
        return moved <= Counter(value for path, value in others.items() if path not in own)


def has_words_of(unreadable: str, later: dict[str, Json]) -> bool:
    """Whether `later` has every word of arguments that were not JSON, whose values cannot be told from names."""
    written = unreadable.replace("\\n", " ").casefold()
    found = Counter(_WORD.findall(dumps(later).replace("\\n", " ").casefold()))
    return Counter(word for word in _WORD.findall(written) if word not in ("null", "none")) <= found


def _leaves(value: Json) -> Iterator[tuple[tuple[str | int, ...], Hashable]]:
    """Each scalar that says something, after its place, in a form that does not depend on its type."""
    waiting: list[tuple[tuple[str | int, ...], Json]] = [((), value)]
    while waiting:
        path, value = waiting.pop()
        if isinstance(value, str) and value.lstrip().startswith(("[", "{")):
            with contextlib.suppress(ValueError, RecursionError):
                value = json.loads(value)
        if isinstance(value, dict):
            # Some models fill in an argument's schema: {"type": "string", "description": "tea"}.
            is_schema = bool(path) and len(value) == 2 and value.get("type") in _SCHEMA_TYPES
            waiting += [((*path, key), v) for key, v in value.items() if not (is_schema and key == "type")]
        elif isinstance(value, list):
            waiting += [((*path, n), member) for n, member in enumerate(value)]
        elif value is not None and (text := str(value).strip().casefold()):
            if _WITH_SEPARATORS.fullmatch(text):
                text = text.replace(",", "") if "," in text else text.replace("-", "")
            text = _NUMBER_WORDS.get(text, text)
            yield path, Decimal(text) if _NUMBER.fullmatch(text) else text
