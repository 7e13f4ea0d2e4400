"""Values that JSON does not keep, and a way to compare values with their types."""

import dataclasses
import datetime
import enum
import hashlib
import math
import pathlib
import uuid
from collections import Counter, OrderedDict, defaultdict, deque
from decimal import Decimal
from typing import NamedTuple

from pydantic import BaseModel, field_validator

from clearcrew import CrewOutput, TaskOutput

validations = Counter()


class Price(BaseModel):
    """Its validators are not idempotent: a second pass gives another price, and rejects the day."""

    cents: int
    day: datetime.date
    note: str = ""

    @field_validator("cents")
    @classmethod
    def from_euros(cls, euros):
        validations["Price"] += 1
        return euros * 100

    @field_validator("day", mode="before")
    @classmethod
    def day_first(cls, text):
        return datetime.datetime.strptime(str(text), "%d/%m/%Y").date()


def price_fields(note=""):
    return {"cents": 2, "day": "02/03/2024", "note": note}


class Colour(enum.Enum):
    RED = 1


class Point(NamedTuple):
    x: int
    y: tuple


@dataclasses.dataclass
class Parcel:
    sizes: tuple
    tags: set


def shared():
    order = {"paid": False}
    return {"orders": [order], "current": order}


PRICE = Price(**price_fields())
# Each is made afresh, as a new process would make it.
VALUES = {
    "text": lambda: "plain",
    "JSON": lambda: {"b": [1, 2.5, None, True], "a": {"$type": "x", "$ref": 0}},
    "tuple": lambda: (1, ("a", [2, ()])),
    "set": lambda: {"tags": {"x", "y", "z", 8, 0}, "frozen": frozenset({(1, 2)})},
    "Decimal": lambda: Decimal("1.10"),
    "date": lambda: datetime.date(2024, 2, 29),
    "times": lambda: [
        datetime.datetime(2024, 3, 1, 12, tzinfo=datetime.timezone(datetime.timedelta(hours=2))),
        datetime.time(1, 2),
        datetime.timedelta(days=1, microseconds=3),
    ],
    "bytes": lambda: {"receipt": b"\xff\xd8\x00"},
    "Counter": lambda: Counter("abca"),
    "collections": lambda: [defaultdict(list, a=[1]), OrderedDict(b=1, a=2), deque([1, 2], maxlen=3)],
    "int keys": lambda: {2: "two", 1: "one"},
    "tuple keys": lambda: {(1, 2): "pair"},
    "NaN": lambda: [math.nan, math.inf, -0.0, 1.0],
    "big int": lambda: 10**30,
    "lone surrogate": lambda: "half an emoji \ud83d",
    "NUL": lambda: "a\x00b\r\n",
    "shared": shared,
    "enum": lambda: Colour.RED,
    "ids": lambda: [uuid.UUID(int=7), pathlib.PurePosixPath("a/b")],
    "named tuple": lambda: Point(1, (2,)),
    "dataclass": lambda: Parcel((1, 2), {"fragile"}),
    "pydantic": PRICE.model_copy,
}


def describe(value, seen=None):
    """Text that is equal for two values only if their types, contents and shared references are."""
    seen = {} if seen is None else seen
    if isinstance(value, CrewOutput):
        names = ["status", "raw", "pydantic", "json_dict", "items", "skipped", "tasks_output"]
        return f"CrewOutput({', '.join(describe(getattr(value, name)) for name in names)})"
    if isinstance(value, TaskOutput):
        names = ["name", "raw", "pydantic", "json_dict", "items"]
        return f"TaskOutput({', '.join(describe(getattr(value, name)) for name in names)})"
    if isinstance(value, list | dict | set):
        if id(value) in seen:
            return f"#{seen[id(value)][0]}"
        seen[id(value)] = len(seen), value
    if isinstance(value, BaseModel) or dataclasses.is_dataclass(value):
        members = [f"{name}={describe(member, seen)}" for name, member in vars(value).items()]
    elif isinstance(value, dict):
        members = [f"{describe(key, seen)}: {describe(member, seen)}" for key, member in value.items()]
    elif isinstance(value, set | frozenset):
        members = sorted(map(describe, value))
    elif isinstance(value, list | tuple | deque):
        members = [describe(member, seen) for member in value]
    else:
        return ascii(value)
    return f"{type(value).__name__}({', '.join(members)})"


def digest(*texts):
    return hashlib.blake2b(ascii(texts).encode(), digest_size=4).hexdigest()
