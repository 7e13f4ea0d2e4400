"""A user's value as a model or a person reads it: plain JSON, whole, and the same in every process."""

from __future__ import annotations

import base64
import dataclasses
import enum
import io
import itertools
import re
from collections import deque
from collections.abc import ItemsView, Iterable, Iterator, KeysView, Mapping, ValuesView
from types import SimpleNamespace
from typing import Any

import pydantic_core
from pydantic import BaseModel

from clearcrew._json import Json, dumps, to_text
from clearcrew._keys import scrub
from clearcrew._values._images import Image, is_pil_image
from clearcrew._values._models import inspect_model
from clearcrew._values._scalars import is_made_from_text, unicode_encoding_of
from clearcrew.errors import SetupError

MAX_DEPTH = 100
MAX_ITEMS = 1_000_000  # that are taken from one iterator
LARGEST_INT = 10**4000  # Python refuses to write a much longer one in decimal
NOT_RECORDED = {"recorded": False}
"""Metadata for a dataclass field that holds a live object."""

_JSON_SCALARS = {str, int, float, bool, type(None)}
_PLACEHOLDER = re.compile(r"<[^<>]*+(?:<[^<>]*+>[^<>]*+)*+>")
_ADDRESS = re.compile(r" at 0x[0-9A-Fa-f]+>")
_ASCII_RUN = re.compile(rb"[ -~]{8}")
_CONTROL = re.compile(rb"[\x00-\x08\x0e-\x1a]")


class Unrecordable(ValueError):
    """A value cannot be stored or shown without loss. The message says which part, and why."""


def to_plain(value: Any) -> Json:
    """Data as plain JSON values. Raises `Unrecordable` for anything else."""
    return _Walk(may_use_str=False).plain(value, 0)


def readable(value: Any) -> Json:
    """As `to_plain`, but an object that is not data may have a `__str__` or `__repr__` that tells of it."""
    return _Walk(may_use_str=True).plain(value, 0)


def render(value: Any) -> str:
    """A `readable` value as text for a model."""
    text = value if type(value) is str else to_text(readable(value))
    return text if text.isascii() else text.encode(errors="backslashreplace").decode()


def model_to_plain(model: BaseModel, *, by_alias: bool = True) -> Json:
    plain = model.model_dump(mode="json", by_alias=by_alias, warnings=False)
    if not inspect_model(type(model)).has_sets:
        return plain
    return _with_sets_in_order(plain, model.model_dump(by_alias=by_alias, warnings=False))


def as_image(value: Any) -> Image:
    try:
        return Image(value)
    except SetupError as error:
        raise Unrecordable(str(error).removesuffix(".")) from None


def read_all(items: Iterable[Any]) -> list[Any]:
    taken = list(itertools.islice(items, MAX_ITEMS + 1))
    if len(taken) > MAX_ITEMS:
        raise Unrecordable(f"a {type(items).__name__} gave more than {MAX_ITEMS:,} items")
    return taken


def public_fields(instance: Any, *, with_attributes: bool = False) -> dict[str, Any]:
    """A dataclass's fields. `with_attributes` adds those that its methods have set."""
    fields = dataclasses.fields(instance)
    values = {field.name: getattr(instance, field.name) for field in fields if hasattr(instance, field.name)}
    if with_attributes:
        values |= getattr(instance, "__dict__", {})
        values.pop("__orig_class__", None)  # what `Pair[int](1)` leaves
    for field in fields:
        if field.metadata == NOT_RECORDED:
            values.pop(field.name, None)
    return values


class _Walk:
    def __init__(self, *, may_use_str: bool) -> None:
        self._may_use_str = may_use_str

    def plain(self, value: Any, depth: int) -> Json:
        kind = type(value)
        if kind in _JSON_SCALARS:
            return hex(value) if kind is int and abs(value) >= LARGEST_INT else value
        if depth >= MAX_DEPTH:
            raise Unrecordable(f"it holds itself, or is nested more than {MAX_DEPTH} deep")
        depth += 1
        if kind is list:
            return [self.plain(member, depth) for member in value]
        if kind is dict or isinstance(value, Mapping):
            return self._mapping(list(value.items()), depth)
        if isinstance(value, enum.Enum):
            return self.plain(value.value, depth)
        if isinstance(value, SimpleNamespace):
            return self.plain(vars(value), depth)
        if isinstance(value, list | tuple | deque | KeysView | ValuesView | ItemsView):
            return [self.plain(member, depth) for member in value]
        if isinstance(value, set | frozenset):
            return _in_order([self.plain(member, depth) for member in value])
        if isinstance(value, bytes | bytearray | memoryview):
            return _bytes_as_text(bytes(value))
        if isinstance(value, BaseModel):
            return self._model(value, depth)
        if isinstance(value, Image) or is_pil_image(value):
            return as_image(value).url
        if dataclasses.is_dataclass(kind):
            answer = getattr(value, "_answer", None)  # such as a crew's output, which stands for its answer
            return self.plain(answer() if callable(answer) else public_fields(value), depth)
        if (members := _members_of(value)) is not value:
            return self.plain(members, depth)
        try:
            return pydantic_core.to_jsonable_python(value)
        except (pydantic_core.PydanticSerializationError, ValueError, TypeError):
            return self._other(value, depth)

    def _mapping(self, pairs: list[tuple[Any, Any]], depth: int) -> Json:
        plain = {self._key(key, depth): self.plain(member, depth) for key, member in pairs}
        # Two keys with one text, such as 1 and "1", would lose a value.
        return plain if len(plain) == len(pairs) else [self.plain(pair, depth) for pair in pairs]

    def _key(self, key: Any, depth: int) -> str:
        if type(key) is str:
            return key
        if isinstance(key, tuple):
            return ",".join(self._key(part, depth) for part in key)
        return "None" if key is None else to_text(self.plain(key, depth))

    def _model(self, model: BaseModel, depth: int) -> Json:
        try:
            return model_to_plain(model)
        except (pydantic_core.PydanticSerializationError, ValueError):
            return self.plain(model.model_dump(by_alias=True, warnings=False), depth)

    def _other(self, value: Any, depth: int) -> Json:
        kind: Any = type(value)
        has_own_str = self._may_use_str and kind.__str__ is not object.__str__
        if is_made_from_text(kind.__module__, kind.__qualname__):
            return str(value)
        if isinstance(value, Iterable) and not has_own_str:
            return self.plain(read_all(value), depth)
        text = str(value) if self._may_use_str else None
        if text is None or _ADDRESS.search(text) or (text == repr(value) and _PLACEHOLDER.fullmatch(text)):
            raise Unrecordable(
                f"an object of the type {kind.__name__} is not data, and has no text of its own"
            )
        if "..." in text and any(
            hasattr(member, "shape") for member in getattr(value, "__dict__", {}).values()
        ):
            raise Unrecordable(f"the text of a {kind.__name__} leaves out a part of its array or table")
        return text


def _members_of(value: Any) -> Any:
    """What a table, a database row, an array or an iterator holds, as its own text may leave some out."""
    kind = type(value)
    if kind.__name__ in ("NAType", "NaTType") and kind.__module__.startswith("pandas"):
        return None
    if kind.__module__ == "numpy" and hasattr(kind, "astype") and value.dtype.kind in "mM":
        return value.astype(str).tolist()  # else a moment becomes its count of nanoseconds
    if hasattr(kind, "reset_index"):  # pandas
        table = value.to_frame() if hasattr(kind, "to_frame") else value
        if type(table.index).__name__ != "RangeIndex":
            table = table.reset_index(allow_duplicates=True)
        return table.to_dict("records" if table.columns.is_unique else "split")
    if hasattr(kind, "_mapping") or (kind.__module__, kind.__name__) == ("sqlite3", "Row"):
        names = list(getattr(value, "_mapping", value).keys())
        pairs = list(zip(names, value, strict=True))
        return dict(pairs) if len(set(names)) == len(names) else pairs
    for method in ("tolist", "to_dicts", "to_pylist", "to_list"):  # numpy, torch, polars and arrow
        if hasattr(kind, method):
            return getattr(value, method)()
    if isinstance(value, io.StringIO | io.BytesIO):
        return value.getvalue()
    return read_all(value) if isinstance(value, Iterator) else value


def _bytes_as_text(data: bytes) -> str:
    """Text stays in the open, in whatever encoding, so that the redaction hook can read it."""
    if encoding := unicode_encoding_of(data):
        return data.decode("utf-8" if encoding == "utf-8" else "utf-16")
    if _ASCII_RUN.search(data) and not _CONTROL.search(data):
        return data.decode(errors="backslashreplace")
    without_keys = scrub(data.decode("latin-1")).encode("latin-1")
    return f"base64:{base64.b64encode(without_keys).decode()}"


def _in_order(members: list[Json]) -> list[Json]:
    try:
        return sorted(members)
    except TypeError:
        return sorted(members, key=dumps)


def _with_sets_in_order(plain: Json, python: Any) -> Json:
    """pydantic writes a set in its own order, which changes from one process to the next."""
    if isinstance(plain, list) and isinstance(python, set | frozenset):
        return _in_order(plain)
    if isinstance(plain, list) and isinstance(python, list | tuple) and len(plain) == len(python):
        return [_with_sets_in_order(*pair) for pair in zip(plain, python, strict=True)]
    if isinstance(plain, dict) and isinstance(python, dict) and len(plain) == len(python):
        return {
            key: _with_sets_in_order(plain[key], member)
            for key, member in zip(plain, python.values(), strict=True)
        }
    return plain
