"""Tool calls in a reply's text run, are left as an example, or are asked for again. The replies are model-written."""

from decimal import Decimal

import pytest
from crews import solo

from clearcrew import LLM
from clearcrew.errors import RunFailed
from clearcrew.testing import ScriptedModel

CALL = '{"name": "pay", "arguments": {"amount": 5}}'
OTHER = CALL.replace("5", "6")
ACTION = 'Action: pay\nAction Input: {"amount": 5}'
MADE_UP = "\nObservation: Paid.\nFinal Answer: It is paid."

either_way = pytest.mark.parametrize("native_tools", [True, False])


def run(replies, native_tools=True):
    paid = []

    def pay(amount: Decimal):
        paid.append(amount)
        return "ok"

    model = ScriptedModel(replies)
    result = solo(LLM("m", base_url=model.base_url, native_tools=native_tools), [pay]).kickoff()
    assert result.status == "ok"
    return result.raw, paid, model


@either_way
@pytest.mark.parametrize(
    ("reply", "amounts"),
    [
        (f"Thought: I could guess, but I don't want to.\n{ACTION}{MADE_UP}", [5]),
        ('**Action:** `Pay`\n**Action Input:** {"amount": 5}\n**Observation:** Paid.', [5]),
        (f"```sql\nselect 1\n```\n<tool_call>{CALL}</tool_call>", [5]),
        (f"{CALL}\n{OTHER}", [5, 6]),
        ((ACTION + MADE_UP).lower(), [5]),
        (f"Action:\n```json\n{CALL}\n```{MADE_UP}", [5]),
        pytest.param('{"arguments": {"amount": 5' + " " * 400 + '}, "name": "pay"}', [5], id="late name"),
    ],
)
def test_a_plain_call_runs(reply, amounts, native_tools):
    answer, paid, _ = run([reply, "Done."], native_tools)
    assert (answer, sorted(paid)) == ("Done.", amounts)


@either_way
@pytest.mark.parametrize(
    "reply",
    [
        f"{CALL}\nNo, I mean:\n{OTHER}",
        f"<tool_call>{CALL}</tool_call>\nIt is paid.",
        f"I'll call it like this:\n<tool_call>{CALL}</tool_call>",
        f"If you agree, this is next:\n<tool_call>{CALL}</tool_call>",
        f"For example:\n{OTHER}\nSo.\n<tool_call>{CALL}</tool_call>",
        f"The format is:\n{ACTION}{MADE_UP}",
        f"{ACTION}\nFinal Answer: It is paid.",
        f'Action: pay\nAction Input: {{"amount": 2 + 3}}{MADE_UP}',
        f"Action: pay(5){MADE_UP}",
        '<tool_call>{"name": "pay", "arguments": {"amount": 5, "amount": 6}}</tool_call>',
        '<tool_call>{"name": "pay", "arguments": {"amount": 5',
        "<function=pay><parameter=amount>5</parameter><parameter=amount>6</parameter></function>",
        "[pay(amount=5)]",
        f"Par exemple :\n<tool_call>{CALL}</tool_call>",
        f'{{"tool_calls": [{CALL}]}}',
        ACTION.replace("Action Input", "Input") + MADE_UP,
    ],
)
def test_text_that_may_be_a_call_neither_runs_nor_is_the_answer(reply, native_tools):
    answer, paid, model = run([reply, CALL.replace("5", "7"), "Done."], native_tools)
    assert (answer, paid) == ("Done.", [7])
    assert model.requests[1].last.startswith("No tool ran")


@either_way
@pytest.mark.parametrize(
    "reply", [f"For example:\n```json\n{CALL}\n```", f"I'll show it.\n> {CALL}\nThat is all."]
)
def test_an_example_is_an_answer(reply, native_tools):
    assert run([reply], native_tools)[:2] == (reply, [])


def test_a_result_made_up_for_an_unknown_tool_is_not_the_answer():
    answer, paid, model = run([ACTION.replace("pay", "Wire money") + MADE_UP, ACTION, "Done."])
    assert (answer, paid) == ("Done.", [5])
    assert "Wire money" in model.requests[1].last


def test_a_model_that_stays_unclear_fails_the_run():
    with pytest.raises(RunFailed, match="tool call as text"):
        run(f"{ACTION}\nFinal Answer: It is paid.")
