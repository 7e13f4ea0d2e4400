"""What a model is shown of a tool's signature, and what the tool gets of the model's arguments."""

import dataclasses
import datetime
import enum
import functools
import json
from decimal import Decimal
from typing import Annotated, Literal, NotRequired, TypedDict, Unpack

import pytest
from crews import codes, solo
from pydantic import AliasChoices, BaseModel, ConfigDict, Field, field_validator, model_validator

from clearcrew import BaseTool, tool
from clearcrew.errors import RunChanged, SetupError
from clearcrew.testing import Answer, ScriptedModel, call_tool, replay


def exchange(candidate, **arguments):
    """The parameters that the model was shown, and what it was told of its call."""
    model = ScriptedModel([lambda asked: Answer(calls=[(asked.tools[0], arguments)]), "Done."])
    solo(model, [candidate]).kickoff()
    return model.requests[0].body["tools"][0]["function"]["parameters"]["properties"], model.requests[1].last


def taking(hint):
    def take(value):
        return repr(value)

    take.__annotations__["value"] = hint
    return take


class Size(enum.IntEnum):
    SMALL = 1


class Address(TypedDict):
    postcode: str
    floor: NotRequired[int]


@dataclasses.dataclass
class Line:
    sku: str
    count: int = 1


class Cat(BaseModel):
    kind: Literal["cat"]
    chip: str


class Dog(BaseModel):
    kind: Literal["dog"]
    chip: int


@pytest.mark.parametrize(
    ("hint", "sent", "got"),
    [
        (str, 90210, "90210"),
        (str | None, 12345678901234567890123, "12345678901234567890123"),
        (str | int, 7, 7),
        (list[str], "[1, 2]", ["1", "2"]),
        (dict[str, int] | None, '{"a": "2"}', {"a": 2}),
        (str | list[str], '["a"]', '["a"]'),
        (tuple[str, int], [1, "2"], ("1", 2)),
        (list[int] | list[str], ["007"], ["007"]),
        (list[int] | list[str], [7], [7]),
        (float, "1.5e3", 1500.0),
        (Size, "1", Size.SMALL),
        (Literal[10, 20], "20", 20),
        (Decimal, "1.10", Decimal("1.10")),
        (datetime.timedelta, 30, datetime.timedelta(seconds=30)),
        (datetime.date | Literal["2026"], 2026, "2026"),
        (list[Address], [{"postcode": 75001}], [{"postcode": "75001"}]),
        (Line, '{"sku": 5}', Line("5")),
        (Cat | Dog, {"kind": "cat", "chip": 5}, Cat(kind="cat", chip="5")),
    ],
)
def test_argument_whose_meaning_is_plain_reaches_the_tool(hint, sent, got):
    assert exchange(taking(hint), value=sent)[1] == repr(got)


@pytest.mark.parametrize(
    ("hint", "sent"),
    [
        (str, 1.10),
        (str, True),
        (int, True),
        (list[float], [False]),
        (list[int] | list[str], [True]),
        (float, "1e400"),
        (datetime.datetime, "2.0260511e7"),
        (Size, True),
        (int, 1.2345678901234567e19),
        (float, 12345678901234567891),
        (float, "12345678901234567891"),
        (datetime.datetime, 20260511),
        (datetime.datetime | None, "20260511"),
        (datetime.datetime | Literal["now"], 20260511),
        (datetime.datetime | list[datetime.datetime], "20260511"),
        (list[str], "a, b"),
        (list[str], 'Either ["a"] or none'),
        (Line, {"sku": "a", "quantity": 3}),
        (Address, {"postcode": "a", "flor": 3}),
        (Cat | Dog, {"kind": "dog", "chip": 5, "name": "Rex"}),
    ],
)
def test_argument_that_would_change_or_be_dropped_is_refused(hint, sent):
    assert exchange(taking(hint), value=sent)[1].startswith("Error: take did not run. value")


def test_null_stands_for_a_default_only_if_that_is_none():
    def search(language: str = None, limit: int = 10):  # noqa: RUF013
        return [language, limit]

    assert exchange(search, language=None)[1] == "[null,10]"
    assert "did not run" in exchange(search, limit=None)[1]


def test_schema_drops_an_unknown_key_only_if_its_author_said_so():
    class Payment(BaseModel):
        amount: int = Field(validation_alias=AliasChoices("amount", "sum"))

    class Loose(Payment):
        model_config = ConfigDict(extra="ignore")

    class Renaming(Payment):
        @model_validator(mode="before")
        @classmethod
        def rename(cls, given):
            return {"amount": given["total"]}

    def pay(schema, **arguments):
        return exchange(tool("pay", args_schema=schema)(lambda amount: amount), **arguments)[1]

    assert "currency: There is no such argument. It takes 'amount'" in pay(Payment, amount=5, currency="JPY")
    assert [pay(Payment, sum=5), pay(Loose, amount=5, currency="JPY"), pay(Renaming, total=5)] == ["5"] * 3
    assert "raised KeyError" in pay(Renaming, amount=5)


def test_annotated_text_and_star_arguments_are_shown_and_filled():
    def total(start: Annotated[int, "Where to begin"], /, step=1, *more: int, scale: int = 1):
        return [start, step, more, scale]

    shown, told = exchange(total, start=1, more=[2, "3"], scale=2)
    assert (shown["start"]["description"], shown["more"]["type"]) == ("Where to begin", "array")
    assert told == "[1,1,[2,3],2]"


def test_parameter_with_an_alias_of_its_own_is_passed_by_its_name():
    def book(from_: str = Field("Oslo", alias="from")):
        return from_

    assert [exchange(book, **given)[1] for given in ({"from": "Rome"}, {})] == ["Rome", "Oslo"]


def test_unpacked_keywords_are_shown_and_checked():
    def deliver(*parcels: int, **address: Unpack[Address]):
        return [parcels, address]

    shown, told = exchange(deliver, postcode=75001)
    assert (list(shown), told) == (["parcels", "postcode", "floor"], '[[],{"postcode":"75001"}]')
    assert "did not run" in exchange(deliver, postcode="a", flor=1)[1]


def test_edited_annotated_text_is_a_change_to_a_recorded_run():
    def crew(text):
        return solo(model, [taking(Annotated[int, text])])

    model = ScriptedModel("Done.")
    run_id = crew("In euros").kickoff().run_id
    with pytest.raises(RunChanged):
        replay(crew("In cents"), run_id)


def local_tools():
    class Parcel(BaseModel):
        grams: int

    @tool
    def weigh(parcels: "list[Parcel]") -> "NotImportedHere":  # noqa: F821
        return parcels[0].grams

    class Scales(BaseTool):
        name: str = "scales"
        description: str = "Weighs."

        def _run(self, parcels: list["Parcel"]):
            return parcels[0].grams

    return weigh, Scales


def test_postponed_annotations_find_local_classes():
    weigh, scales = local_tools()
    assert [exchange(each, parcels=[{"grams": 5}])[1] for each in (weigh, scales())] == ["5", "5"]
    with pytest.raises(SetupError, match="'Missing' is not defined"):
        exchange(taking("Missing"))


def passing_on(function):
    @functools.wraps(function)
    def wrapper(*args, **kwargs):
        return function(*args, **kwargs)

    return wrapper


def by_position(function):
    return functools.wraps(function)(lambda *args: function(*args))


def with_shelf(function):
    @functools.wraps(function)
    def wrapper(sku):
        return function("A", sku)

    return wrapper


def locate(shelf: str, sku: "str"):
    return f"{shelf}/{sku!r}"


@dataclasses.dataclass
class Shelf:
    name: str

    async def __call__(self, sku: str):
        """Finds an article."""
        return locate(self.name, sku)

    @passing_on
    def method(self, sku: "str"):
        return locate(self.name, sku)

    @tool
    def made(self, sku: str):
        return locate(self.name, sku)

    @tool
    @classmethod
    def of_class(cls, sku: str):
        return locate("A", sku)

    @classmethod
    @tool
    def under_class(cls, sku: str):
        return locate("A", sku)

    @tool
    @staticmethod
    def static(sku: str):
        return locate("A", sku)


@pytest.mark.parametrize(
    "candidate",
    [
        with_shelf(locate),
        by_position(with_shelf(locate)),
        functools.partial(passing_on(locate), "A"),
        functools.partial(tool(locate), shelf="A"),
        functools.cache(functools.partial(locate, "A")),
        Shelf("A"),
        Shelf("A").method,
        Shelf("A").made,
        Shelf.of_class,
        Shelf.under_class,
        Shelf("B").static,
    ],
)
def test_any_callable_is_a_tool_of_the_arguments_that_are_left(candidate):
    shown, told = exchange(candidate, sku=7)
    assert (shown, told) == ({"sku": {"type": "string"}}, "A/'7'")


def test_class_is_a_tool_that_makes_an_instance_and_an_unbound_method_is_none():
    model = ScriptedModel([call_tool("Line", sku="a"), lambda asked: asked.last])
    result = solo(model, [tool(Line)]).kickoff()
    assert (json.loads(result.raw), codes(result)) == ({"sku": "a", "count": 1}, [])
    with pytest.raises(SetupError, match="take it from an instance"):
        exchange(Shelf.made)


def test_model_cannot_reach_what_a_partial_has_fixed_through_other_keywords():
    def query(text: str, **options):
        return [text, options]

    fixed = functools.partial(query, tenant="ours")
    assert "did not run" in exchange(fixed, text="a", tenant="theirs")[1]
    assert exchange(fixed, text="a", p0="b")[1] == '["a",{"tenant":"ours","p0":"b"}]'


def test_default_is_the_functions_own_object():
    seen = []
    exchange(tool("note")(lambda text, log=seen: log.append(text)), text="a")
    assert seen == ["a"]


def test_tool_of_a_tool_is_a_copy_that_keeps_its_options():
    original = tool(approve=True, timeout=3)(locate)
    renamed = tool("find", timeout=5)(original)
    assert (renamed.name, renamed.approve, renamed.timeout, renamed("A", "b")) == ("find", True, 5, "A/'b'")
    assert (original.name, original.timeout, tool(original).approve) == ("locate", 3, True)
    scales = local_tools()[1]
    assert tool(scales(), idempotent=True).idempotent
    with pytest.raises(SetupError, match="Pass an instance"):
        tool(scales)


def test_strict_schema_takes_a_date_and_a_validator_may_give_a_live_object():
    class Visit(BaseModel):
        model_config = ConfigDict(strict=True)
        day: datetime.date
        room: int

        @field_validator("room")
        @classmethod
        def look_up(cls, number):
            return object()

    visit = tool("visit", args_schema=Visit)(lambda day, room: [day.day, type(room).__name__])
    assert exchange(visit, day="2026-05-11", room=1)[1] == '[11,"object"]'
