"""Pickling a user's value whose class cannot be imported, such as one defined inside a function."""

from __future__ import annotations

import io
import os
import pickle
from typing import Any
from weakref import WeakValueDictionary

import pydantic_core

_PROCESS = os.urandom(8).hex()  # a forked child has its parent's, and its parent's classes too
_local_classes: WeakValueDictionary[str, type] = WeakValueDictionary()


def portable(value: Any) -> Any:
    """What to pickle in place of `value`. It loads as plain JSON values in a process that lacks its classes."""
    try:
        pickle.dumps(value)
    except (pickle.PicklingError, AttributeError, TypeError):
        return _StandIn(value)
    return value


class _StandIn:
    def __init__(self, value: Any) -> None:
        self._value = value

    def __reduce__(self) -> tuple[Any, ...]:
        plain = pydantic_core.to_jsonable_python(self._value, bytes_mode="base64", fallback=str)
        try:
            _LocalPickler(data := io.BytesIO()).dump(self._value)
        except (pickle.PicklingError, AttributeError, TypeError):
            return _load, (pickle.dumps(plain), None)
        return _load, (data.getvalue(), plain)


class _LocalPickler(pickle.Pickler):
    def reducer_override(self, value: Any) -> Any:
        if not isinstance(value, type) or _is_importable(value):
            return NotImplemented
        key = f"{_PROCESS}:{id(value)}:{value.__qualname__}"
        _local_classes[key] = value
        return _find_class, (key,)


def _is_importable(kind: type) -> bool:
    try:
        return bool(pickle.dumps(kind))
    except (pickle.PicklingError, AttributeError):
        return False


def _find_class(key: str) -> type:
    return _local_classes[key]


def _load(data: bytes, plain: Any) -> Any:
    try:
        return pickle.loads(data)
    except KeyError:
        return plain
