"""The value codec: what goes in comes out, with its types, or is refused."""

import dataclasses
import datetime
import enum
import fractions
import ipaddress
import json
import pathlib
import re
import sqlite3
import subprocess
import sys
import textwrap
import threading
import types
import uuid
from collections import ChainMap, Counter, OrderedDict, defaultdict, deque
from decimal import Decimal
from typing import Generic, NamedTuple, TypeVar
from zoneinfo import ZoneInfo

import numpy
import pytest
from hypothesis import given, settings, strategies as st
from pydantic import BaseModel, HttpUrl, PrivateAttr, RootModel, SecretStr, field_validator

from clearcrew._values import Unrecordable, decode, encode, render, round_trip
from clearcrew.errors import SetupError

T = TypeVar("T")


class Colour(enum.Enum):
    RED = (1, 0)


class Rights(enum.IntFlag):
    READ = 1
    WRITE = 2


class Point(NamedTuple):
    x: int
    y: int


class Sku(str):
    pass


@dataclasses.dataclass(frozen=True, slots=True)
class Line:
    price: Decimal


class Price(BaseModel, extra="allow"):
    cents: int
    link: HttpUrl = HttpUrl("https://example.com/a")
    _visits: int = PrivateAttr(0)

    @field_validator("cents")
    @classmethod
    def from_euros(cls, value):
        return value * 100

    def model_post_init(self, _):
        self._visits += 1


class Box(BaseModel, Generic[T]):
    content: T


@dataclasses.dataclass
class Pair(Generic[T]):
    first: T


@dataclasses.dataclass
class Problem(Exception):
    code: int


class Tags(RootModel[set[str]]):
    pass


def stored(value):
    """The value after a trip through UTF-8 JSON text."""
    return decode(json.loads(json.dumps(encode(value), ensure_ascii=False).encode()))


@pytest.mark.parametrize(
    "value",
    [
        (1, [2, (3,)]),
        {1: "a", "1": "b", (1, 2): None, "$type": "mine"},
        frozenset({1}),
        Counter("aab"),
        OrderedDict(b=1, a=2),
        defaultdict(list, a=[1]),
        deque([1], maxlen=3),
        types.SimpleNamespace(a=1),
        [float("inf"), -0.0, 1.0, True, 1j, range(3)],
        ["half \ud83d", {"\ud83d": 1}, b"\xff\x00", b"text", bytearray(b"a")],
        [Decimal("1.10"), fractions.Fraction(1, 3), uuid.UUID(int=7), re.compile("a+", re.I)],
        [re.compile(b"a+"), "é".encode("utf-16"), b"\xff\xfe\x00", Pair[int](1)],
        [pathlib.Path("a/b"), pathlib.PureWindowsPath("C:/a"), ipaddress.ip_network("192.0.2.0/24")],
        [datetime.date(2024, 3, 2), datetime.time(1, 2), datetime.timedelta(days=-400, microseconds=5)],
        datetime.datetime(2024, 10, 27, 2, 30, tzinfo=ZoneInfo("Europe/Berlin"), fold=1),
        [Colour.RED, Rights.READ | Rights.WRITE, Point(1, 2), Sku("007"), Line(Decimal("2.50"))],
        [Price(cents=2, note="extra"), Box[int](content=1), Tags({"a"})],
        [numpy.float32(1.5), numpy.int64(3)],
    ],
    ids=lambda value: ascii(value)[:40],
)
def test_a_value_comes_back_with_its_types(value):
    back = stored(value)
    assert back == value
    assert ascii(back) == ascii(value)
    assert type(back) is type(value)


def test_a_model_is_not_validated_or_initialized_again():
    back = stored(Price(cents=2))
    assert (back.cents, back._visits, back.model_fields_set) == (200, 1, {"cents"})


def test_what_was_one_object_is_still_one():
    order = {"paid": False}
    back = stored({"orders": [order, {"paid": False}], "current": order})
    back["current"]["paid"] = True
    assert back["orders"] == [{"paid": True}, {"paid": False}]


def test_a_class_that_a_function_defines_again_is_the_one_that_comes_back():
    def define():
        class Local(BaseModel):
            n: int

        return Local

    first = define()
    encoded = encode(first(n=1))
    assert type(decode(encoded)) is first
    second = define()
    assert type(decode(encoded)) is second


def test_a_generic_model_comes_back_in_a_process_that_has_not_yet_filled_it_in():
    program = """
        import json, sys
        from typing import Generic, TypeVar
        from pydantic import BaseModel
        from clearcrew._values import decode, encode

        T = TypeVar("T")

        class Item(BaseModel):
            n: int

        class Page(BaseModel, Generic[T]):
            rows: T

        def page():
            return Page[list[Item | None]](rows=[Item(n=1)])

        if sys.argv[1:]:
            back = decode(json.loads(sys.argv[1]))
            assert back == page() and type(back) is type(page())
        else:
            print(json.dumps(encode(page())))
    """
    command = [sys.executable, "-c", textwrap.dedent(program)]
    subprocess.run([*command, subprocess.check_output(command, text=True)], check=True)


def test_a_dataclass_with_live_parts_is_simplified_to_its_fields():
    @dataclasses.dataclass
    class Guarded:
        n: int

        def __post_init__(self):
            self.lock = threading.Lock()

    assert round_trip([Problem(7), Guarded(1)])[1] == [{"code": 7}, Guarded(1)]
    for value in Problem(7), Guarded(1):
        with pytest.raises(Unrecordable):
            encode(value)


def test_a_moment_is_never_cut_or_shown_as_a_number():
    class Timestamp(datetime.datetime):  # as in pandas
        nanosecond = 0

        def replace(self, nanosecond):
            self.nanosecond = nanosecond
            return self

    assert stored(Timestamp(2026, 3, 1).replace(nanosecond=7)).nanosecond == 7
    days = numpy.array(["2026-03-01", "NaT"], dtype="datetime64[ns]")
    assert (
        render([days, days[0]]) == '[["2026-03-01T00:00:00.000000000","NaT"],"2026-03-01T00:00:00.000000000"]'
    )


def test_the_missing_values_of_a_table_are_null():
    missing = [type(name, (), {"__module__": "pandas.api.typing"})() for name in ("NAType", "NaTType")]
    assert render(missing) == "[null,null]"


def holds_itself():
    value = []
    value.append(value)
    return value


@pytest.mark.parametrize("value", [threading.Lock(), object(), SecretStr("key"), holds_itself(), len])
def test_what_cannot_come_back_is_refused(value):
    for write in (encode, round_trip):
        with pytest.raises(Unrecordable):
            write({"a": [value]})


leaves = (
    st.none()
    | st.booleans()
    | st.integers()
    | st.floats(allow_nan=False)
    | st.text(st.characters())
    | st.sampled_from(["$type", "value", "ref"])
    | st.binary()
    | st.decimals(allow_nan=False)
    | st.datetimes()
    | st.timedeltas()
)
values = st.recursive(
    leaves,
    lambda inner: st.lists(inner) | st.tuples(inner, inner) | st.dictionaries(leaves, inner),
    max_leaves=12,
)


@settings(derandomize=True, max_examples=200, deadline=None)
@given(values)
def test_any_data_comes_back_and_can_be_shown(value):
    assert ascii(stored(value)) == ascii(value)
    assert isinstance(render(value).encode(), bytes)


def test_a_model_is_shown_all_of_a_value():
    database = sqlite3.connect(":memory:")
    database.row_factory = sqlite3.Row
    assert render(database.execute("SELECT 'Ann' AS name")) == '[{"name":"Ann"}]'
    assert json.loads(render(numpy.arange(2000))) == list(range(2000))
    assert render({1: "a", "1": "b"}) == '[[1,"a"],["1","b"]]'
    assert render([{"b", "a", "c"}, Tags({"z", "x", "y"})]) == '[["a","b","c"],["x","y","z"]]'
    assert render({"a": 1}.keys()) == '["a"]'
    assert render([pathlib.PurePosixPath("a/b"), types.SimpleNamespace(a=1)]) == '["a/b",{"a":1}]'

    class Report:
        def __init__(self):
            self.figures = numpy.arange(5000)

        def __str__(self):
            return f"Report of {self.figures}"

    with pytest.raises(Unrecordable, match="leaves out"):
        render(Report())
    with pytest.raises(Unrecordable, match="no text of its own"):
        render([object()])


def test_a_view_of_any_mapping_is_shown_as_its_members():
    prices = ChainMap({"tea": 2})
    assert render([prices.keys(), prices.values(), prices.items()]) == '[["tea"],[2],[["tea",2]]]'


def test_a_missing_class_is_not_replaced_by_a_namesake():
    for name in ("Color", "Line"):  # of a library, and of this module with other fields
        with pytest.raises(SetupError, match="Define that class"):
            decode({"$type": f"gone:{name}", "value": {"n": 1}})
