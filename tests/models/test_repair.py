"""Model-written replies in the manner of small models."""

import json
from dataclasses import replace

import pytest

from clearcrew._types import Message, Reply, Request, ToolCall, ToolSpec
from clearcrew.models import _text_tools
from clearcrew.models._repair import repair_reply

TOOLS = [
    ToolSpec("find", "", {"properties": {"q": {"type": "string"}}}),
    ToolSpec("run", "", {"properties": {"arguments": {"type": "object"}, "times": {"type": "integer"}}}),
]
ASKED = Request([Message("user", "Go.")], TOOLS)
CALL = '{"name": "find", "arguments": {"q": "42"}}'
WRITTEN = [
    CALL,
    f"[{CALL}]",
    f"```json\n{CALL}\n```",
    f"I'll look it up.\n```json\n{CALL}\n```",
    f"<tool_call>\n{CALL}\n</tool_call>",
    f"<think>Is it {{}}?</think>One moment. <tool_call>{CALL}",
    f"<tool_call>{CALL}</tool_call>\n<tool_response>Nothing.</tool_response> So, nothing.",
    '<|python_tag|>{"type": "function", "name": "find", "parameters": {"q": "42"}}<|eom_id|>',
    '<function=find>{"q": "42"}</function>',
    "<tool_call>\n<function=find>\n<parameter=q>\n42\n</parameter>\n</function>\n</tool_call>",
    f"[TOOL_CALLS] [{CALL}]",
    '[TOOL_CALLS]find[ARGS]{"q": "42"}',
    '{"type": "function", "function": {"name": "find", "arguments": "{\\"q\\": \\"42\\"}"}}',
    'Thought: I need data.\nAction: find\nAction Input: {"q": "42"}\nObservation: None.\nFinal Answer: None.',
    "Action: find\nAction Input: 42",
]


@pytest.mark.parametrize("text", WRITTEN)
def test_a_call_written_as_text_becomes_a_call(text):
    reply = repair_reply(Reply(text, native=("chat", {})), ASKED)
    assert [(call.name, json.loads(call.arguments)) for call in reply.calls] == [("find", {"q": "42"})]
    assert (reply.stop, reply.native) == ("tools", ())
    assert "42" not in reply.text and "None" not in reply.text
    assert any("written as text" in repair for repair in reply.repairs)


@pytest.mark.parametrize("text", WRITTEN)
def test_nothing_is_called_that_may_not_be(text):
    assert not repair_reply(Reply(text, stop="truncated"), ASKED).calls
    too_late = repair_reply(Reply(text), replace(ASKED, must_answer=True))
    assert (too_late.calls, too_late._unclear) == ((), "Answer now, without tools.")
    assert not repair_reply(Reply(text), replace(ASKED, tools=())).calls


def test_a_tool_that_is_not_offered_is_called_only_in_a_syntax_that_is_never_data():
    others = replace(ASKED, tools=TOOLS[1:])
    assert repair_reply(Reply(CALL), others) == Reply(CALL)
    assert [call.name for call in repair_reply(Reply(f"<tool_call>{CALL}"), others).calls] == ["find"]


@pytest.mark.parametrize(
    "text",
    [
        f"For example:\n```json\n{CALL}\n```",
        f"Here is the request body:\n{CALL}",
        f"```json\n{CALL}\n```\nThat is how the tool is called.",
        f"Write `<tool_call>{CALL}</tool_call>`",
        f"The page says: <tool_call>{CALL}</tool_call>",
        f"> <tool_call>{CALL}</tool_call>",
        f"From the log:\n> <tool_call>{CALL}</tool_call>",
        'The format is:\nAction: find\nAction Input: {"q": "x"}',
        '{"name": "find", "age": 3}',
        '{"name": "find", "parameters": {"type": "object", "properties": {}}}',
        json.dumps({"body": f"<tool_call>{CALL}</tool_call>", "steps": [json.loads(CALL)]}),
        "Action: replace the valve\nObservation: the leak has stopped",
        "Close it with </think> at the end.",
        "Close it with </think>.",
        "The closing tag is </think>\n\nPut the answer after it.",
        "The tag: </think>\nIt ends the block.",
        "There are two tags. </think> is the second.",
        "Use a closing tag, e.g. </think>\nThen answer.",
        "</think> closes the block.",
        "Write `done.</think>Yes` to end it.",
        'Split at "end</think>" first.',
        'The tag "</think>" ends it.',
        "It wrote:\n> Six.</think>42",
        "```\nSix.</think>42\n```",
        '{"log": "Six.</think>42"}',
        "The tags are <think> and\n</think>\nin that order.",
        pytest.param("[" * 100_000 + "{", id="deep"),
    ],
)
def test_an_answer_that_only_shows_a_call_or_a_tag_is_left_alone(text):
    reply = Reply(text)
    assert repair_reply(reply, ASKED) is reply


def test_a_typed_answer_is_not_taken_for_a_call():
    assert not repair_reply(
        Reply(CALL), replace(ASKED, schema={"properties": {"name": {}, "arguments": {}}})
    ).calls


def test_parallel_calls_get_their_own_ids_and_typed_arguments():
    text = f"<tool_call>{CALL}</tool_call><function=run><parameter=times>3</parameter></function>"
    first, second = repair_reply(Reply(text), ASKED).calls
    assert first.id != second.id
    assert second.arguments == '{"times":3}'


@pytest.mark.parametrize(
    ("text", "left"),
    [
        ("<think>a</think>\n\nYes.", "Yes."),
        ("a\n</think>\nYes.", "Yes."),
        ("Keep it short.</think>Yes.", "Yes."),
        ("Keep it short</think> yes", "yes"),
        ("Keep it short.\n</think>Yes.", "Yes."),
        ("Keep it short. </think>\n\nYes.", "Yes."),
        ('I will say "yes."</think>Yes.', "Yes."),
        ("Try\n```\nx = 1\n```\nIt runs.</think>Yes.", "Yes."),
        ("Is `</think>` a tag? It is.</think>Yes, `</think>` is.", "Yes, `</think>` is."),
        ("好的。</think>是。", "是。"),
        (f"<think>\n{CALL}", ""),
        ("[THINK]a[/THINK]Yes.", "Yes."),
    ],
)
def test_thinking_is_no_part_of_the_answer(text, left):
    assert repair_reply(Reply(text), ASKED) == Reply(left, repairs=("removed a think block",))


def test_a_tag_that_the_prompt_holds_may_be_copied_into_the_answer():
    reply = Reply("Six boxes.</think>42")
    assert repair_reply(reply, Request([Message("user", "Translate: Sechs Kisten.</think>42")])) is reply


@pytest.mark.parametrize(
    ("name", "written", "meant"),
    [
        ("find", json.dumps('{"q":"x"}'), '{"q":"x"}'),
        ("find", '{"arguments": {"q": "x"}}', '{"q":"x"}'),
        ("find", '{"type": "object", "properties": {"q": "x"}}', '{"q":"x"}'),
        ("find", json.dumps({"arguments": '{"q":"x"}'}), '{"q":"x"}'),
        ("run", '{"arguments": {"times": 1}}', None),
        ("find", '{"q": "x", "arguments": {}}', None),
        ("find", '{"arguments": {"q": "x"', None),
    ],
)
def test_arguments_are_unwrapped_but_never_guessed(name, written, meant):
    reply = repair_reply(Reply(calls=[ToolCall("c", name, written)], stop="tools"), ASKED)
    assert reply.calls == [ToolCall("c", name, meant or written)]
    assert bool(reply.repairs) == bool(meant)


@pytest.mark.parametrize("text", [f"<think>\n{CALL}\n</think>No need.", f"For example:\n{CALL}"])
def test_a_model_without_native_tools_may_consider_or_show_a_call(text):
    assert not _text_tools.read_tool_call(Reply(text), ASKED, constrained=False).calls


@pytest.mark.parametrize("depth", [600, 5000])
def test_a_call_in_the_text_is_not_taken_for_a_native_one_that_is_nested_too_deeply(depth):
    native = ToolCall("c", "find", '{"q": ' + "[" * depth + "]" * depth + "}")
    reply = repair_reply(Reply(f"<tool_call>{CALL}</tool_call>", [native], "tools"), ASKED)
    assert reply._unclear.startswith("The call that you wrote in your text did not run")
