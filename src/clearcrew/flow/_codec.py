"""A flow's values as JSON, and back as what they were."""

from __future__ import annotations

import dataclasses
import datetime
import decimal
import enum
import pathlib
import uuid
from collections.abc import Iterator
from typing import Any

import pydantic_core
from pydantic import BaseModel, TypeAdapter

from clearcrew._crew.outputs import TaskOutput
from clearcrew._json import Json
from clearcrew.errors import SetupError

TAG = "$type"
_LOST = "unrecorded"
_MAX_DEPTH = 100
_COLLECTIONS = {kind.__name__: kind for kind in (tuple, set, frozenset)}
_SCALARS = datetime.datetime, datetime.date, datetime.time, datetime.timedelta, decimal.Decimal, uuid.UUID
_TEXTUAL: dict[str, type] = {kind.__name__: kind for kind in (*_SCALARS, pathlib.Path)}
_classes: dict[str, type] = {}


def encode(value: Any) -> Json:
    """Never fails: a value with no JSON form becomes a placeholder, which `is_lost` recognizes."""
    try:
        return _encode(value, 0)
    except (TypeError, ValueError, AttributeError):
        return {TAG: _LOST, "value": id(value)}  # the id tells when another object takes its place


def is_lost(encoded: Json) -> bool:
    """Whether this is the placeholder for a value that could not be encoded."""
    return isinstance(encoded, dict) and encoded.get(TAG) == _LOST


def _encode(value: Any, depth: int) -> Json:
    kind, depth = type(value), depth + 1
    if depth > _MAX_DEPTH:
        raise ValueError("nested too deeply")
    if isinstance(value, enum.Enum):
        return {TAG: _register_class(kind), "value": _encode(value.value, depth)}
    if value is None or isinstance(value, str | int | float):
        return value
    # Containers are copied before they are walked, as another branch may be changing them.
    if isinstance(value, list):
        return [_encode(member, depth) for member in value.copy()]
    if isinstance(value, dict):
        pairs = [[_encode(key, depth), _encode(member, depth)] for key, member in value.copy().items()]
        is_plain = all(isinstance(key, str) and key != TAG for key, _ in pairs)
        return dict(pairs) if is_plain else {TAG: "dict", "value": pairs}
    if kind in _COLLECTIONS.values():
        return {TAG: kind.__name__, "value": _encode(list(value), depth)}
    if isinstance(value, BaseModel):
        return {TAG: _register_class(kind), "value": _encode(fields_of(value), depth)}
    if dataclasses.is_dataclass(kind):
        names = [field.name for field in dataclasses.fields(kind)]
        kept = [name for name in names if not (kind is TaskOutput and name.startswith("_"))]
        return {
            TAG: _register_class(kind),
            "value": _encode({name: getattr(value, name) for name in kept}, depth),
        }
    for name, textual in _TEXTUAL.items():
        if isinstance(value, textual):
            return {TAG: name, "value": pydantic_core.to_jsonable_python(value)}
    raise TypeError(kind)


def fields_of(model: BaseModel) -> dict[str, Any]:
    return vars(model) | (model.model_extra or {})


def decode(encoded: Json) -> Any:
    """The value that `encode` was given, with its types."""
    if isinstance(encoded, list):
        return [decode(member) for member in encoded]
    if not isinstance(encoded, dict):
        return encoded
    if TAG not in encoded:
        return {key: decode(member) for key, member in encoded.items()}
    tag, value = encoded[TAG], decode(encoded["value"])
    if tag == "dict":
        return dict(value)
    if tag in _COLLECTIONS:
        return _COLLECTIONS[tag](value)
    if tag in _TEXTUAL:
        return TypeAdapter(_TEXTUAL[tag]).validate_python(value)
    return _rebuild(_find_class(tag), value)


def _rebuild(kind: Any, value: Any) -> Any:
    """Validators and constructors ran when the value was first made, and might change it if run again."""
    if issubclass(kind, enum.Enum):
        return kind(value)
    if issubclass(kind, BaseModel):
        return kind.model_construct(**value)
    instance = object.__new__(kind)
    for name, member in value.items():
        object.__setattr__(instance, name, member)
    return instance


def _register_class(kind: type) -> str:
    """Remember a class for `decode`, and return its tag."""
    name = f"{kind.__module__}:{kind.__qualname__}"
    _classes[name] = kind
    return name


def _find_class(name: str) -> type:
    """Only a class that the program has defined already: the journal never causes an import."""
    if name not in _classes:
        module, _, inner = name.partition(":")
        alike = [kind for kind in _data_classes() if kind.__qualname__ == inner]
        if module.startswith("clearcrew."):
            # A release may move the class, and a user's may have the same name.
            alike = [kind for kind in alike if kind.__module__.startswith("clearcrew.")]
        # A script's module has one name when Python runs it, and another when the command line does.
        found = [kind for kind in alike if kind.__module__ == module] or alike
        if not found:
            raise SetupError(f"A recorded value is a {name}. Define that class at the top level of a module.")
        _classes[name] = found[-1]
    return _classes[name]


def _data_classes() -> Iterator[type]:
    """Every pydantic model, enum and dataclass in the process."""
    kinds: list[type] = [object]
    seen = {id(object)}
    for kind in kinds:
        children: list[type] = type.__subclasses__(kind)
        kinds += [child for child in children if id(child) not in seen]
        seen.update(map(id, children))
        if BaseModel in kind.__mro__ or enum.Enum in kind.__mro__ or "__dataclass_fields__" in vars(kind):
            yield kind
