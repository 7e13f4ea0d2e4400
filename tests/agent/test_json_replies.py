"""A typed reply has one reading, or is asked for again. The replies are model-written."""

import datetime
from decimal import Decimal
from typing import Annotated

import pytest
from crews import codes, solo
from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, RootModel

from clearcrew import LLM, Journal
from clearcrew._agent import structured_output
from clearcrew._json import parse_if_json
from clearcrew.errors import RunFailed, RunPaused
from clearcrew.testing import ScriptedModel


class Bill(BaseModel):
    amount: float
    note: str = ""
    lines: list[int] = []
    description: str = ""


RIGHT = '{"amount": 7}'
SCHEMA = '{"type": "object", "description": "A bill", "properties": {%s}}' % ", ".join(  # noqa: UP031
    f'"{name}": {{"type": "string"}}' for name in Bill.model_fields
)


def ask(*replies, output_type=Bill):
    model = ScriptedModel(list(replies))
    result = solo(model, output_pydantic=output_type).kickoff()
    assert result.status == "ok"
    return result.pydantic, model


@pytest.mark.parametrize(
    ("reply", "why"),
    [
        ('{"amount": 1}\nOn second thoughts:\n{"amount": 2}', "2 different JSON values"),
        ('{"amount": 1} or rather {"total": 2}', "2 different JSON values"),
        ('```json\n{"amount": 1}\n```\nNow with tax: {"amount": 1 * 1.2}', "'*' stands where a comma"),
        ('{"amount": 1, "amount": 2}', "'amount' has two values"),
        ('{"amount": 1,000}', "where a colon belongs after the key 'amount'"),
        ('{"amount": 12 euros}', "'e' stands"),
        ('{"amount": 007}', "'0' stands"),
        ('{"amount": NaN}', "where a value belongs"),
        ('{"amount": 1e999}', "too large"),
        ('{"amount": 1, "lines": [1, 2, ...]}', "where a value belongs after the key 'lines'"),
        ('{"amount": 1, "lines": [1, 2 // and 40 more\n]}', "a comment"),
        ('{"amount": 1, "lines": [1, 2', "ends before it is closed"),
        ('{"amount": 1, "note": "pay by', "never closed"),
        ('{"amount": 1, "note": pay now}', "where a value belongs"),
        ('{"amount": 1, "note": "say "}" twice"}', "closes nothing"),
        ('{"amount": 1, "note": "C:\\new\\data"}', "backslash"),
        ('{"amount": 1}, "note": "late"', "only a part"),
        ('"amount": 9, "deposit": {"amount": 1}', "only a part"),
        ('{"amount": x, "deposit": {"amount": 1}}', "where a value belongs"),
        ('I cannot tell. An example would be {"amount": 0}', "as an example"),
        ('{"amount": 1}\nSorry, it is 2.', "take it back"),
        ('{"amount": 1}\nHmm, let me think.', "take it back"),
        ('{"amount": 1}\nI fear that total isn\'t right.', "take it back"),
        ('{"amount": 100}\nWith tax it is 120, not 100.', "other figures"),
        ('```json\n{"amount": 100}\n```\nRichtig w\u00e4re 120.', "other figures"),
        ('Not this: {"amount": 1}', "call it wrong"),
        ('The previous (wrong) answer was {"amount": 1}.', "call it wrong"),
        ('Example Output: {"amount": 1}', "as an example"),
        ('Hm. <think>Perhaps {"amount": 1}</think>', "no JSON"),
        (SCHEMA, "it is the schema"),
        pytest.param('{"amount": 1, "x": ' + "[" * 900 + "]" * 900 + "}", "nested too deeply", id="deep"),
    ],
)
def test_a_reply_without_one_reading_is_asked_for_again(reply, why):
    bill, model = ask(reply, RIGHT)
    assert bill == Bill(amount=7)
    assert why in model.requests[1].last


@pytest.mark.parametrize(
    "reply",
    [
        f"{RIGHT}\nThat is:\n```json\n{RIGHT}\n```",
        f"By the list [1] and {{the rules}}, it is {RIGHT} [2, p. 3].",
        f'The tool gave {{"rows": [{{"price": 3.5}}, {{"price": 3.5}}]}}, so here it is in JSON format: {RIGHT}',
        f"```js\nif (a) {{ b = [c[0], {{d: e}}] }}\n```\n```json\n{RIGHT}\n```",
        f"{SCHEMA}\n{RIGHT}",
        f'Is it {{"amount": 1}}?</think>{RIGHT}',
        f'{RIGHT} <think>Or {{"amount": 1}}?</think>',
        f"\ufeff{RIGHT}}}",
        f"{RIGHT}\nLet me know if that is wrong. Sorry for the delay!",
        f"{RIGHT}\n1. The Q3 total is $7.00.\n2. It is due.",
        f"The invoice from Example Corp gives: {RIGHT}",
        f"It looks like the total, less fees such as tax, is: {RIGHT}",
        f"My previous answer was wrong, so here is a new one: {RIGHT}",
        "{'amount': 7, 'lines': [],}",
        '{amount: 7\n"note": \u201c\u201d}',
        '{"amount": 7, "amount": 7}',
    ],
)
def test_a_reply_with_one_reading_is_taken_at_once(reply):
    assert ask(reply)[0] == Bill(amount=7)


def test_text_that_is_nested_too_deeply_to_parse_stays_text():
    assert parse_if_json("[" * 100_000) == "[" * 100_000


def test_marks_inside_a_string_are_part_of_it():
    bill = Bill(amount=1, note='```json\n{"amount": 2}\n```\n</think>\n<think> // ...')
    assert ask(f"Here:\n```json\n{bill.model_dump_json()}\n```")[0] == bill


def test_a_model_that_never_settles_fails_the_run():
    with pytest.raises(RunFailed, match="2 different JSON values") as failed:
        solo(ScriptedModel('{"amount": 1} {"amount": 2}'), output_pydantic=Bill).kickoff()
    assert codes(failed.value) == ["invalid-output"]


LONG = "12345678901234567.891234567"


class Exact(BaseModel):
    model_config = ConfigDict(strict=True)
    sums: dict[str, RootModel[Decimal]]
    count: int
    share: float


def test_long_numbers_keep_their_digits():
    reply = f'{{"sums": {{"a": {LONG}}}, "count": 9007199254740993.0, "share": {LONG}}}'
    value = ask(reply, output_type=Exact)[0]
    assert (value.sums["a"].root, value.count, value.share) == (Decimal(LONG), 9007199254740993, float(LONG))


def test_long_numbers_keep_their_digits_in_a_batch_and_in_a_direct_call():
    class Sum(BaseModel):
        total: Decimal

    batch = ScriptedModel(f'[{{"id": 0, "total": {LONG}}}]')
    [item] = solo(batch, output_pydantic=Sum, for_each="rows").kickoff({"rows": ["a"]}).items
    model = ScriptedModel(f'{{"total": {LONG}}}')
    direct = LLM("m", base_url=model.base_url, response_format=Sum).call("Go.")
    assert item.total == Sum.model_validate_json(direct).total == Decimal(LONG)


class Due(BaseModel):
    total: Decimal = Decimal(0)
    label: float | str = ""
    days: list[datetime.date | None] = []
    stamp: Annotated[datetime.datetime, BeforeValidator(lambda seconds: seconds)] | None = None


def test_a_decimal_keeps_its_last_zeros():
    due = ask('{"total": 100.10, "label": 1.50}', output_type=Due)[0]
    assert (str(due.total), due.label) == ("100.10", 1.5)
    batch = ScriptedModel('[{"id": 0, "total": 5.00}]')
    [item] = solo(batch, output_pydantic=Due, for_each="rows").kickoff({"rows": ["a"]}).items
    assert str(item.total) == "5.00"


@pytest.mark.parametrize("number", [0, "0", 86400.0])
def test_a_number_is_no_date_unless_a_validator_reads_it(number):
    due, model = ask({"days": [number]}, {"days": ["2026-05-11"], "stamp": 1_700_000_000}, output_type=Due)
    assert (due.days, due.stamp.year) == ([datetime.date(2026, 5, 11)], 2023)
    assert "days.0: Write it as YYYY-MM-DD" in model.requests[1].last


def test_a_later_reader_does_not_change_a_recorded_run(monkeypatch):
    model = ScriptedModel(['{"amount": 1} {"amount": 2}', f"Here: {RIGHT}"])
    crew = solo(model, output_pydantic=Bill, human_input=True)
    with pytest.raises(RunPaused):
        crew.kickoff(run_id="r")
    Journal().resolve("r", "approve")
    monkeypatch.setattr(structured_output, "read_json", lambda *_, **__: ({"amount": 8}, None))
    assert crew.kickoff(run_id="r").pydantic == Bill(amount=7)
    assert len(model.requests) == 2


class Line(BaseModel):
    unit_price: float = Field(0, alias="unitPrice")


class Order(BaseModel):
    name: str
    refund: float = 0
    lines: list[Line] | None = None


@pytest.mark.parametrize(
    ("reply", "key"),
    [
        ({"Refund": 5}, "Refund"),
        ({"refund_amount": 5}, "refund_amount"),
        ({"refnud": 5}, "refnud"),
        ({"lines": [{"unitPrice": 1}, {"unit_price": 5}]}, "unit_price"),
    ],
)
def test_a_default_never_stands_in_for_a_misnamed_key(reply, key):
    order, model = ask(
        {"name": "x"} | reply, {"name": "x", "refund": 5, "Refund": 5, "why": "late"}, output_type=Order
    )
    assert order == Order(name="x", refund=5)
    assert f"unknown key {key!r}" in model.requests[1].last
