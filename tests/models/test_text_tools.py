from dataclasses import replace

import pytest
from jsonschema import Draft202012Validator

from clearcrew._types import Message, Part, Reply, Request, ToolCall, ToolSpec
from clearcrew.models._text_tools import describe_tools, read_tool_call

both = pytest.mark.parametrize("constrained", [True, False])


def one_field(name, definition):
    properties = {name: {"$ref": "#/$defs/Item"}}
    return {"type": "object", "properties": properties, "required": [name], "$defs": {"Item": definition}}


WEATHER = ToolSpec("weather", "Today's weather.", one_field("city", {"type": "string"}))
ORDER = ToolSpec("order", "Find an order.", one_field("id", {"type": "integer"}))
ASKED = Request(
    [Message.of("system", [Part("role", "Be brief.")]), Message("user", "Oslo?")], [WEATHER, ORDER]
)
CALL = '{"tool": "weather", "arguments": {"city": "Oslo"}}'


def allowed(request):
    return Draft202012Validator(describe_tools(request, constrained=True).schema).is_valid


@both
def test_a_request_without_tools_passes_through(constrained):
    request, reply = replace(ASKED, tools=()), Reply(CALL)
    assert describe_tools(request, constrained=constrained) is request
    assert read_tool_call(reply, request, constrained=constrained) is reply


@both
def test_tools_move_into_the_system_message(constrained):
    sent = describe_tools(ASKED, constrained=constrained)
    system = sent.messages[0]
    assert not sent.tools and (sent.schema is not None) == constrained
    assert "- weather: Today's weather.\n  city (string)" in system.content
    assert "".join(part.text for part in system.parts) == system.content
    assert ASKED.messages[0].content == "Be brief."


@both
def test_each_turn_only_appends_to_the_prompt(constrained):
    reply = read_tool_call(Reply(CALL), ASKED, constrained=constrained)
    later = replace(
        ASKED, messages=[*ASKED.messages, reply.message, Message("tool", "Snow", answers=reply.calls[0])]
    )
    turns = [
        describe_tools(r, constrained=constrained) for r in (ASKED, later, replace(later, must_answer=True))
    ]
    first, second, last = ("\0".join(message.content for message in turn.messages) for turn in turns)
    assert last.startswith(second) and second.startswith(first) and "weather returned: Snow" in second
    assert [message.role for message in turns[2].messages] == ["system", "user", "assistant", "user"]
    assert not any(message.calls for message in turns[2].messages)
    assert read_tool_call(Reply(CALL), later, constrained=constrained).calls[0].id == "call_1"


def test_only_valid_calls_and_answers_are_allowed():
    valid = allowed(replace(ASKED, schema=one_field("ok", {"type": "boolean"})))
    assert valid({"tool": "weather", "arguments": {"city": "Oslo"}})
    assert valid({"tool": "order", "arguments": {"id": 7}})
    assert valid({"answer": {"ok": True}})
    assert not valid({"tool": "order", "arguments": {"id": "7"}})
    assert not valid({"tool": "order", "arguments": {"id": 7, "more": 1}})
    assert not valid({"tool": "other", "arguments": {}})
    assert not valid({"answer": "yes"})


def test_a_recursive_schema_still_refers_to_itself():
    tree = ToolSpec("tree", "", {"type": "object", "properties": {"left": {"$ref": "#"}}})
    valid = allowed(replace(ASKED, tools=[tree]))
    assert valid({"tool": "tree", "arguments": {"left": {"left": {}}}})
    assert not valid({"tool": "tree", "arguments": {"left": {"answer": "no"}}})


def test_must_answer_allows_no_call():
    request = replace(ASKED, must_answer=True)
    assert allowed(request)({"answer": "Snow"})
    assert not allowed(request)({"tool": "order", "arguments": {"id": 7}})
    assert not read_tool_call(Reply(CALL), request, constrained=False).calls


@pytest.mark.parametrize(
    ("text", "constrained"),
    [
        (CALL, True),
        (CALL, False),
        (f"Let me look.\n```json\n{CALL}\n```", False),
        ('<tool_call>[{"name": "weather", "arguments": {"city": "Oslo"}}]</tool_call>', False),
    ],
)
def test_a_call_is_read_back(text, constrained):
    reply = read_tool_call(Reply(text, native=("chat", {})), ASKED, constrained=constrained)
    assert reply == Reply("", (ToolCall("call_0", "weather", '{"city":"Oslo"}'),), "tools")


def test_an_answer_is_unwrapped():
    assert read_tool_call(Reply('{"answer": "Snow\\n"}'), ASKED, constrained=True) == Reply("Snow\n")
    typed = replace(ASKED, schema={"type": "object"})
    assert read_tool_call(Reply('{"answer": {"tool": "order"}}'), typed, constrained=True) == Reply(
        '{"tool":"order"}'
    )


@both
@pytest.mark.parametrize(
    "reply",
    [
        Reply(CALL, stop="truncated"),
        Reply("Snow."),
        Reply('{"name": "Ada"}'),
        Reply('{"tool":' + "[" * 10**5),
    ],
)
def test_anything_else_is_left_alone(reply, constrained):
    assert read_tool_call(reply, ASKED, constrained=constrained) is reply
