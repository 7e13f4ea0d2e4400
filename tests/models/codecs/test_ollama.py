"""Schemas as Ollama takes them, and its two meanings of "length". test_ollama_server.py asks the real one."""

import pytest

from clearcrew._findings import Fault
from clearcrew._json import dumps
from clearcrew._types import Message, Request, ToolSpec
from clearcrew.models._codecs import CodecOptions, get_codec

CODEC, ASKED = get_codec("ollama"), [Message("user", "Go.")]
NODE = {"type": "object", "properties": {"next": {"$ref": "#/$defs/Node"}}}
SPEED = {"type": "string", "enum": ["post"]}


def parameters(schema):
    body = CODEC.encode(Request(ASKED, [ToolSpec("f", "", schema)]), CodecOptions("m"))
    return body["tools"][0]["function"]["parameters"]


@pytest.mark.parametrize(
    ("given", "sent"),
    [
        ({"$ref": "#/$defs/Speed", "description": "How."}, SPEED | {"description": "How."}),
        ({"allOf": [{"$ref": "#/definitions/a~1b"}]}, SPEED),
        ({"type": "array", "items": {"$ref": "#/$defs/Speed"}}, {"type": "array", "items": SPEED}),
        ({"const": "post", "type": "string"}, SPEED),
        ({"oneOf": [SPEED, {"type": "integer"}]}, {"anyOf": [SPEED, {"type": "integer"}]}),
        ({"anyOf": [SPEED, {"type": "null"}]}, {"type": ["string", "null"], "enum": ["post", None]}),
        ({"type": "integer", "default": 0}, {"type": "integer", "description": '{"default":0}'}),
        (
            {"$ref": "#/$defs/Node"},
            {"type": "object", "properties": {"next": {"type": "object", "description": "Fields: next."}}},
        ),
        ({"$ref": "#"}, {"type": "object", "description": "Fields: a."}),
        ({"$ref": "#/$defs/Missing"}, {}),
        ({"type": "string", "required": True}, {"type": "string"}),
        (True, {}),
    ],
)
def test_an_argument_is_said_in_the_keywords_that_ollama_keeps(given, sent):
    definitions = {"$defs": {"Speed": SPEED, "Node": NODE}, "definitions": {"a/b": SPEED}}
    assert parameters({"properties": {"a": given}, **definitions}) == {
        "type": "object",
        "properties": {"a": sent},
    }


def test_types_that_share_types_stay_small():
    levels = {f"T{n}": {"properties": {k: {"$ref": f"#/$defs/T{n + 1}"} for k in "ab"}} for n in range(40)}
    assert len(dumps(parameters({"$ref": "#/$defs/T0", "$defs": levels}))) < 30_000


@pytest.mark.parametrize(
    ("limit", "is_kept"),
    [
        ({"pattern": "^[A-Z]{3}-[0-9]+$"}, True),
        ({"pattern": r"^\d{3}$"}, False),
        ({"pattern": "^(?:a|b)$"}, False),
        ({"pattern": "[a-z]+"}, False),
        ({"maxLength": 80}, True),
        ({"maxLength": 5000}, False),
    ],
)
def test_a_format_has_no_limit_that_crashes_ollama(limit, is_kept):
    schema = {"type": "object", "properties": {"pattern": {"type": "string", **limit}}}
    sent = CODEC.encode(Request(ASKED, schema=schema), CodecOptions("m"))["format"]
    assert sent["properties"]["pattern"] == {"type": "string", **(limit if is_kept else {})}


@pytest.mark.parametrize(
    ("given", "sent"),
    [
        ({"type": "json_object"}, "json"),
        ({"type": "json_schema", "json_schema": {"name": "n", "schema": SPEED}}, SPEED),
        ({"type": "text"}, None),
    ],
)
def test_the_users_format_yields_to_a_type_and_to_tools(given, sent):
    options = CodecOptions("m", response_format=given)
    assert CODEC.encode(Request(ASKED), options).get("format") == sent
    assert CODEC.encode(Request(ASKED, schema={"type": "array"}), options)["format"] == {"type": "array"}
    assert "format" not in CODEC.encode(Request(ASKED, [ToolSpec("f", "", {})]), options)


def stopped_at(used, window):
    body = {
        "message": {"content": "So"},
        "done_reason": "length",
        "prompt_eval_count": used - 9,
        "eval_count": 9,
    }
    return CODEC.decode(body, CodecOptions("m", context_window=window))


@pytest.mark.parametrize(("used", "window"), [(301, 300), (4096, None), (4097, None), (8193, 100_000)])
def test_a_full_context_is_an_overflow(used, window):
    with pytest.raises(Fault) as raised:
        stopped_at(used, window)
    assert (raised.value.code, raised.value.tokens.output) == ("context-overflow", 9)
    assert "context_window" in raised.value.fix


@pytest.mark.parametrize(("used", "window"), [(299, 300), (3500, None), (1024, None), (3000, 4096)])
def test_a_reply_that_stops_with_room_left_reached_its_cap(used, window):
    assert stopped_at(used, window).stop == "truncated"
