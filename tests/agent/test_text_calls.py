"""Tool calls in a reply's text run, are left as an example, or are asked for again. The replies are model-written."""

import json
from decimal import Decimal

import pytest
from crews import solo

from clearcrew import LLM, tool
from clearcrew.errors import RunFailed
from clearcrew.testing import Answer, ScriptedModel, call_tool

CALL = '{"name": "pay", "arguments": {"amount": 5}}'
OTHER = CALL.replace("5", "6")
ACTION = 'Action: pay\nAction Input: {"amount": 5}'
MADE_UP = "\nObservation: Paid.\nFinal Answer: It is paid."

either_way = pytest.mark.parametrize("native_tools", [True, False])


def run(replies, native_tools=True, status="ok", **options):
    paid = []

    @tool(**options)
    def pay(amount: Decimal):
        paid.append(amount)
        return "ok"

    def look_up(amount: Decimal):
        return "unpaid"

    model = ScriptedModel(replies)
    result = solo(LLM("m", base_url=model.base_url, native_tools=native_tools), [pay, look_up]).kickoff()
    assert result.status == status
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
    answer, paid, model = run([reply, CALL.replace("5", "7"), "Done."], native_tools, "degraded")
    assert (answer, paid) == ("Done.", [7])
    assert model.requests[1].last.startswith("No tool ran")


@either_way
@pytest.mark.parametrize(
    "reply", [f"For example:\n```json\n{CALL}\n```", f"I'll show it.\n> {CALL}\nThat is all."]
)
def test_an_example_is_an_answer(reply, native_tools):
    assert run([reply], native_tools)[:2] == (reply, [])


def test_a_result_made_up_for_an_unknown_tool_is_not_the_answer():
    answer, paid, model = run([ACTION.replace("pay", "Pay money") + MADE_UP, ACTION, "Done."])
    assert (answer, paid) == ("Done.", [5])
    assert "Pay money" in model.requests[1].last


def test_a_model_that_stays_unclear_fails_the_run():
    with pytest.raises(RunFailed, match="tool call as text"):
        run(f"{ACTION}\nFinal Answer: It is paid.")


@either_way
@pytest.mark.parametrize(
    "recap",
    [
        ACTION + MADE_UP,
        f"Thought: That is done.\n{ACTION}",
        'Action: Pay\nAction Input: {"amount": "5.00"}' + MADE_UP,
        f"It is paid.\n<tool_call>{CALL}</tool_call>",
        f"Action: pay(amount=5){MADE_UP}",
    ],
)
def test_a_recap_does_not_run_the_call_again(recap, native_tools):
    answer, paid, model = run([CALL, recap, "Done."], native_tools)
    assert (answer, paid) == ("Done.", [5])
    assert "made that call already" in model.requests[2].last


@pytest.mark.parametrize(
    "arguments",
    [
        pytest.param('{"to": ["kim"], "text": "Hi\nBye"}', id="a raw line break"),
        pytest.param('{"to": "[\\"kim\\"]", "text": "Hi\\nBye"}', id="a list as text"),
    ],
)
def test_a_recap_does_not_run_again_a_call_that_was_written_untidily(arguments):
    sent = []

    def send(to: list[str], text: str):
        sent.append((to, text))
        return "ok"

    recap = 'Action: send\nAction Input: {"to": ["kim"], "text": "Hi\\nBye"}' + MADE_UP
    solo(ScriptedModel([Answer(calls=[("send", arguments)]), recap, "Done."]), [send]).kickoff()
    assert sent == [(["kim"], "Hi\nBye")]


def test_a_recap_does_not_run_the_call_again_after_compaction():
    paid = []

    def pay(amount: int):
        paid.append(amount)
        return "x" * 2000

    too_long = Answer("This model's maximum context length is 8192 tokens", status=400)
    solo(ScriptedModel([CALL, too_long, ACTION + MADE_UP, "Done."]), [pay]).kickoff()
    assert paid == [5]


def test_a_recap_does_not_run_again_a_long_call_that_compaction_has_shortened():
    sent, arguments = [], {"text": "Dear Kim, " * 50}

    def send(text: str):
        sent.append(text)
        return "x" * 2000

    too_long = Answer("This model's maximum context length is 8192 tokens", status=400)
    recap = f"Action: send\nAction Input: {json.dumps(arguments)}{MADE_UP}"
    solo(ScriptedModel([Answer(calls=[("send", arguments)]), too_long, recap, "Done."]), [send]).kickoff()
    assert sent == [arguments["text"]]


def test_a_recap_may_give_the_arguments_as_the_tool_got_them():
    shipped = []

    def ship(now: bool):
        shipped.append(now)
        return "ok"

    recap = 'Action: ship\nAction Input: {"now": true}' + MADE_UP
    solo(ScriptedModel([Answer(calls=[("ship", {"now": "yes"})]), recap, "Done."]), [ship]).kickoff()
    assert shipped == [True]


def test_a_call_that_is_made_again_in_a_later_turn_runs_twice():
    assert run([CALL, CALL, "Done."], native_tools=False)[1] == [5, 5]
    replies = [reply for call in (CALL, OTHER, CALL.replace("5", "7")) for reply in [call] * 3]
    assert run([*replies, "Done."], allow_repeats=True)[1] == [5, 5, 6, 6, 7, 7]


def test_a_new_call_after_a_recap_is_not_lost():
    both = f"{ACTION}\nObservation: ok\n{ACTION.replace('5', '6')}{MADE_UP}"
    assert run([CALL, both, "Done."], status="degraded")[1] == [5]
    assert run([CALL, both, OTHER, "Done."])[1] == [5, 6]


def test_a_call_in_text_beside_a_native_one_is_asked_for():
    both = Answer(f"<tool_call>{OTHER}</tool_call>", calls=[("pay", {"amount": 5})])
    _, paid, model = run([both, call_tool("pay", amount=6), "Done."])
    assert paid == [5, 6]
    assert "did not run" in model.requests[1].last
    assert run([both, "Done."], status="degraded")[1] == [5]


@pytest.mark.parametrize("text", [f"<tool_call>{CALL}</tool_call>", "Calling:\npay(amount=5)", "I pay (now)"])
def test_an_account_of_a_native_call_is_not_another_call(text):
    _, paid, model = run([Answer(text, calls=[("pay", {"amount": 5})]), "Done."])
    assert (paid, model.requests[1].last) == ([5], "ok")


KIMI = '<|tool_call_begin|>functions.pay:0<|tool_call_argument_begin|>{"amount": 5}<|tool_call_end|>'


@pytest.mark.parametrize(
    "reply",
    [
        CALL.replace("pay", "pay_invoice"),
        CALL.replace("pay", "paay"),
        '{"name": "payInvoice", "parameters": {"amount": 5}}',
        f"<tool_call>{CALL}</tool_call>\nIt is paid.",
        '<tool_call>{"name": "pay", "arguments": {"amount": 5',
        "```tool_code\nprint(default_api.pay(amount=5))\n```",
        "I'll do it.\n```tool_code\npay(amount=5)\n```",
        "I'll do it.\npay(amount=5)",
        '{"tool_uses": [{"recipient_name": "functions.pay", "parameters": {"amount": 5}}]}',
        '{"functionCall": {"name": "pay", "args": {"amount": 5}}}',
        f"<|tool_calls_section_begin|>{KIMI}<|tool_calls_section_end|>",
        '<\uff5ctool\u2581call\u2581begin\uff5c>pay<\uff5ctool\u2581sep\uff5c>{"amount": 5}',
        '<function_calls><invoke name="pay"><parameter name="amount">5</parameter></invoke></function_calls>',
        "<tool_call>pay\n<arg_key>amount</arg_key><arg_value>5</arg_value></tool_call>",
        "<start_function_call>call:pay{amount:<escape>5<escape>}<end_function_call>",
        "<|tool_call_start|>[pay(amount=5)]<|tool_call_end|>",
        '<|START_ACTION|>[{"tool_call_id": "0", "tool_name": "pay", "parameters": {"amount": 5}}]<|END_ACTION|>',
    ],
)
def test_a_call_that_did_not_run_degrades_the_run_until_it_is_made(reply):
    others = Answer(calls=[("look_up", {"amount": 5}), ("pay", {"amount": 6})])
    assert run([reply, others, "Paid."], status="degraded")[:2] == ("Paid.", [6])
    assert run([reply, call_tool("pay", amount=5), "Paid."])[:2] == ("Paid.", [5])


@pytest.mark.parametrize("reply", [KIMI + KIMI.replace("5", "6"), "[pay(amount=5), pay(amount=6)]"])
def test_each_of_several_unreadable_calls_must_be_made(reply):
    assert run([reply, CALL, "Paid."], status="degraded")[1] == [5]
    assert run([reply, CALL, OTHER, "Paid."])[1] == [5, 6]


def test_an_unclear_call_that_is_then_quoted_was_an_example():
    assert run([f"Par exemple :\n<tool_call>{CALL}</tool_call>", f"Par exemple :\n> {CALL}"])[1] == []


@pytest.mark.parametrize(
    ("name", "then", "status"),
    [
        ("pay_invoice", "pay", "ok"),
        ("pay_invoice", "look_up", "degraded"),
        ("look_for", "look_up", "ok"),
        ("top_up", "look_up", "degraded"),
        ("refund", "pay", "degraded"),
    ],
)
def test_an_unknown_tool_is_put_right_only_by_one_that_it_could_have_meant(name, then, status):
    assert run([call_tool(name, amount=5), call_tool(then, amount=5), "Done."], status=status)[0] == "Done."
