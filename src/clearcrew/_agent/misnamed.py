"""Finding a key that was meant for a field with a default. pydantic would drop it, and use the default."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from functools import lru_cache
from types import NoneType, UnionType
from typing import Annotated, Any, NamedTuple, Union, get_args, get_origin

from pydantic import BaseModel, RootModel

from clearcrew._json import Json
from clearcrew._tool_names import name_words
from clearcrew.tools._coerce import input_keys

_ALIKE = 0.8  # the share of letters that a slip of spelling keeps
_LONGEST_KEY = 80


class _Field(NamedTuple):
    name: str
    keys: tuple[str, ...]  # those that fill it
    annotation: Any
    has_default: bool


def find_misnamed(value: Json, annotation: Any) -> Iterator[tuple[str, str]]:
    """Each unknown key that resembles an absent field, with that field's key. It runs no validator."""
    if not isinstance(value, dict | list):
        return
    origin, arguments = get_origin(annotation), get_args(annotation)
    if origin in (Union, UnionType):
        options = [option for option in arguments if option is not NoneType]
        # In a union, the key may belong to any of the types.
        found = [list(find_misnamed(value, option)) for option in options]
        yield from found[0] if all(found) else ()
    elif origin is Annotated:
        yield from find_misnamed(value, arguments[0])
    elif isinstance(value, dict) and isinstance(origin, type) and issubclass(origin, Mapping) and arguments:
        for member in value.values():
            yield from find_misnamed(member, arguments[-1])
    elif isinstance(value, list) and (len(arguments) == 1 or arguments[1:] == (...,)):
        for item in value:
            yield from find_misnamed(item, arguments[0])
    elif origin is None and isinstance(annotation, type) and issubclass(annotation, RootModel):
        yield from find_misnamed(value, annotation.model_fields["root"].annotation)
    elif origin is None and isinstance(annotation, type) and issubclass(annotation, BaseModel):
        yield from _check_object(value if isinstance(value, dict) else {}, _fields_of(annotation))


def _check_object(value: dict[str, Json], fields: tuple[_Field, ...]) -> Iterator[tuple[str, str]]:
    unknown = dict.fromkeys(value)
    absent = []
    for field in fields:
        given = [key for key in field.keys if key in value]
        for key in given:
            unknown.pop(key, None)
            yield from find_misnamed(value[key], field.annotation)
        if field.has_default and not given:
            absent.append(field)
    for key in unknown:
        for field in absent:
            if len(key) <= _LONGEST_KEY and any(_resembles(key, name) for name in (field.name, *field.keys)):
                yield key, field.keys[0]


@lru_cache(maxsize=512)
def _fields_of(model: type[BaseModel]) -> tuple[_Field, ...]:
    if any(each.info.mode != "after" for each in model.__pydantic_decorators__.model_validators.values()):
        return ()  # it may rename keys
    return tuple(
        _Field(name, tuple(input_keys(model)[name]), field.annotation, not field.is_required())
        for name, field in model.model_fields.items()
    )


@lru_cache(maxsize=1024)  # a list's rows repeat their keys
def _resembles(key: str, name: str) -> bool:
    from difflib import SequenceMatcher  # slow to import

    one, other = name_words(key), name_words(name)
    if not one or not other:
        return False
    if set(one) <= set(other) or set(other) <= set(one):
        return True
    return SequenceMatcher(None, "".join(one), "".join(other)).ratio() >= _ALIKE
