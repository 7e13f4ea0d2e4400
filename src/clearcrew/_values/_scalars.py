"""Values that hold no others, such as dates and decimals, as a tag and JSON. The tags are a stored format."""

from __future__ import annotations

import base64
import codecs
import datetime
import decimal
import importlib
import json
import pathlib
import re
import sys
import uuid
from collections.abc import Callable
from typing import Any, NamedTuple

import pydantic_core

from clearcrew._json import Json
from clearcrew._keys import find_keys
from clearcrew._values._classes import class_name, find_class
from clearcrew._values._images import Image, image_format, image_url

# Classes of these modules are made again from their own text.
_TEXT_MODULES = "fractions", "ipaddress", "pathlib", "pydantic.networks", "pydantic_core", "zoneinfo"
_TEXT_CLASS = re.compile(r"Fraction|IPv[46]\w+|\w*Path|\w*(?:Url|Dsn)|ZoneInfo")
_MARKS = {codecs.BOM_UTF16_LE: "utf-16-le", codecs.BOM_UTF16_BE: "utf-16-be"}


class _Scalar(NamedTuple):
    write: Callable[[Any], Json]
    read: Callable[[Json], Any]


def _write_moment(moment: datetime.datetime | datetime.time) -> str:
    """ISO 8601, with the name of the time zone in brackets, so that arithmetic still knows summer time."""
    zone = getattr(moment.tzinfo, "key", None) or ""
    return f"{moment.isoformat()}[{zone}]{'+' * moment.fold}" if zone or moment.fold else moment.isoformat()


def _read_moment(kind: Any, text: str) -> Any:
    written, _, zone = text.partition("[")
    name, _, fold = zone.partition("]")
    moment = kind.fromisoformat(written)
    if name:
        from zoneinfo import ZoneInfo

        moment = moment.replace(tzinfo=ZoneInfo(name))
    return moment.replace(fold=1) if fold else moment


def _read_duration(text: str) -> Any:
    return pydantic_core.SchemaValidator({"type": "timedelta"}).validate_python(text)


def _write_bytes(data: bytes) -> Json:
    """Only an image as base64, in which a key or the redaction hook's patterns could not be seen."""
    if image_format(data) and not find_keys(data.decode("latin-1")):
        return {"base64": base64.b64encode(data).decode()}
    encoding = unicode_encoding_of(data) or "latin-1"
    return {"text": data.decode(encoding)} | ({} if encoding == "utf-8" else {"encoding": encoding})


def _read_bytes(written: Json) -> bytes:
    if "base64" in written:
        return base64.b64decode(written["base64"])
    return str(written["text"]).encode(written.get("encoding", "utf-8"))


def _write_pattern(pattern: re.Pattern[Any]) -> Json:
    source = pattern.pattern
    return [source if isinstance(source, str) else _write_bytes(source), pattern.flags]


def _read_pattern(written: Json) -> Any:
    source, flags = written
    return re.compile(source if isinstance(source, str) else _read_bytes(source), flags)


def _read_array(written: Json) -> Any:
    array = importlib.import_module("numpy").array(written["values"], written["dtype"])
    return array[()] if written["shape"] is None else array.reshape(written["shape"])


def _read_text(written: Json) -> Any:
    name, text = written
    if not is_made_from_text(*name.split(":")):
        raise ValueError(f"{name} is not a type that is stored as text")
    module, _, inner = name.partition(":")
    return getattr(importlib.import_module(module), inner)(text)


def _read_subclass(written: Json) -> Any:
    name, text, nanosecond = written
    moment = _read_moment(find_class(name, None), text)
    return moment.replace(nanosecond=nanosecond) if nanosecond else moment


_SCALARS: dict[str, _Scalar] = {
    # The first three are for what JSON cannot hold: half of a surrogate pair, a huge number, NaN.
    "str": _Scalar(json.dumps, json.loads),
    "int": _Scalar(hex, lambda text: int(text, 16)),
    "float": _Scalar(repr, float),
    "complex": _Scalar(repr, complex),
    "bytes": _Scalar(_write_bytes, _read_bytes),
    "bytearray": _Scalar(_write_bytes, lambda written: bytearray(_read_bytes(written))),
    "range": _Scalar(lambda value: [value.start, value.stop, value.step], lambda written: range(*written)),
    "datetime": _Scalar(_write_moment, lambda text: _read_moment(datetime.datetime, text)),
    "time": _Scalar(_write_moment, lambda text: _read_moment(datetime.time, text)),
    "date": _Scalar(datetime.date.isoformat, datetime.date.fromisoformat),
    "timedelta": _Scalar(pydantic_core.to_jsonable_python, _read_duration),
    "Decimal": _Scalar(str, decimal.Decimal),
    "UUID": _Scalar(str, uuid.UUID),
    "Path": _Scalar(str, pathlib.Path),
    "Pattern": _Scalar(_write_pattern, _read_pattern),
    "Image": _Scalar(lambda image: image.url, lambda url: Image(image_url(url))),
}
_TAGS: dict[type, str] = {
    kind: kind.__name__
    for kind in (
        *(str, int, float, complex, bytes, bytearray, range, decimal.Decimal, uuid.UUID, re.Pattern, Image),
        *(datetime.datetime, datetime.time, datetime.date, datetime.timedelta),
    )
} | {type(pathlib.Path()): "Path"}
_READERS = {tag: scalar.read for tag, scalar in _SCALARS.items()} | {
    "numpy": _read_array,
    "text": _read_text,
    "datetime subclass": _read_subclass,
}


def encode_scalar(value: Any) -> tuple[str, Json] | None:
    """The tag and the JSON of a value, or None if it is not a scalar."""
    kind = type(value)
    if tag := _TAGS.get(kind):
        return tag, _SCALARS[tag].write(value)
    if is_made_from_text(kind.__module__, kind.__qualname__):
        return "text", [class_name(kind), str(value)]
    if isinstance(value, datetime.datetime) and value == value:  # pandas' NaT is not equal to itself
        return "datetime subclass", [class_name(kind), _write_moment(value), getattr(value, "nanosecond", 0)]
    numpy = sys.modules.get("numpy")
    if not (numpy and (kind is numpy.ndarray or isinstance(value, numpy.generic))):
        return None
    if value.dtype.kind in "biufU" and value.dtype.char != "g":  # JSON has no long double
        shape = list(value.shape) if kind is numpy.ndarray else None
        return "numpy", {"dtype": str(value.dtype), "shape": shape, "values": value.tolist()}
    return None


def is_scalar_tag(tag: str) -> bool:
    return tag in _READERS


def decode_scalar(tag: str, written: Json) -> Any:
    return _READERS[tag](written)


def unicode_encoding_of(data: bytes) -> str | None:
    """UTF-8, or the UTF-16 that their byte order mark names, if the bytes are valid in it."""
    encoding = _MARKS.get(bytes(data[:2]), "utf-8")
    try:
        data.decode(encoding)
    except UnicodeDecodeError:
        return None
    return encoding


def is_made_from_text(module: str, name: str) -> bool:
    return module.partition("._")[0] in _TEXT_MODULES and bool(_TEXT_CLASS.fullmatch(name))
