"""Our requests, against the request types of the providers' own SDKs."""

import collections.abc
import json
import re
import types
import typing
from dataclasses import replace
from functools import cache
from typing import Literal

import pytest
import typing_extensions
from jsonschema import Draft202012Validator
from pydantic import BaseModel, Field, RootModel

from clearcrew._findings import Fault
from clearcrew._json import dumps, schema_of
from clearcrew._types import Message, Request, ToolCall, ToolSpec
from clearcrew.models import Quirks
from clearcrew.models._catalog import PROVIDERS
from clearcrew.models._codecs import CodecOptions, get_codec, schemas
from clearcrew.models._repair import repair_reply
from clearcrew.tools._base import wire_name

every_api = pytest.mark.parametrize("api", ["chat", "responses", "anthropic", "ollama"])
IMAGE = "data:image/png;base64,aGk="
TOOLS = [
    ToolSpec("add", "Adds.", {"type": "object", "properties": {"a": {"type": "integer"}}, "required": ["a"]}),
    ToolSpec("now", "Tells the time.", {}),
]
CALLS = [ToolCall("functions.add:0", "add", '{"a": 1}'), ToolCall("c2", "now", '{"broken')]
HISTORY = [
    Message("system", "Be brief."),
    Message("user", "Look.", images=[IMAGE]),
    Message("assistant", "Checking.", calls=CALLS),
    Message("tool", "1", answers=CALLS[0], images=[IMAGE]),
    Message("tool", "no clock", answers=CALLS[1], failed=True),
    Message("user", "Answer."),
]
SCHEMA_FORMAT = {"type": "json_schema", "json_schema": {"name": "n", "schema": {"type": "object"}}}


class Line(BaseModel):
    kind: Literal["sale"]
    amount: int = Field(1, gt=0)


class Bill(BaseModel):
    lines: list[Line]
    note: str | None = None


class Tree(BaseModel):
    children: list["Tree"]


class Open(BaseModel):
    counts: dict[str, int]


@cache
def fields_of(kind):
    hints = typing_extensions.get_type_hints(kind, include_extras=True)
    return hints, {key for key, hint in hints.items() if typing.get_origin(hint) is typing.Required}


def fits(value, kind):
    """Stricter than pydantic, which lets unknown keys through and never looks inside an Iterable."""
    origin, inner = typing.get_origin(kind) or kind, typing.get_args(kind)
    if origin in (typing.Required, typing.NotRequired, typing.Annotated):
        return fits(value, inner[0])
    if origin in (typing.Union, types.UnionType):
        return any(fits(value, option) for option in inner)
    if origin in (Literal, typing_extensions.Literal):
        return any(value == option and type(value) is type(option) for option in inner)
    if hasattr(kind, "__value__"):
        return fits(value, kind.__value__)
    if typing_extensions.is_typeddict(kind):
        hints, required = fields_of(kind)
        return (
            isinstance(value, dict)
            and required <= value.keys() <= hints.keys()
            and all(fits(member, hints[key]) for key, member in value.items())
        )
    if origin in (dict, collections.abc.Mapping):
        return isinstance(value, dict) and all(fits(member, inner[1]) for member in value.values())
    if inner:
        return isinstance(value, list) and all(fits(member, inner[0]) for member in value)
    return kind is typing.Any or isinstance(value, (int, float) if kind is float else kind)


def survives(value, kept):
    """Whether a pydantic model kept every key of `value`."""
    if isinstance(value, dict):
        return all(key in kept and (key == "parameters" or survives(value[key], kept[key])) for key in value)
    return all(map(survives, value, kept)) if isinstance(value, list) else value == kept


def is_valid(api, body):
    body = json.loads(dumps(body))
    if api == "ollama":
        from ollama import _types as sdk

        # The server has these two fields, and the Python SDK has not.
        assert body.pop("truncate") is body.pop("shift") is False
        messages = [m | {"images": [{"value": i} for i in m.get("images", ())]} for m in body["messages"]]
        typed = {
            "messages": [sdk.Message(**m) for m in messages],
            "options": sdk.Options(**body.get("options", {})),
        }
        return survives(body, sdk.ChatRequest(**body | typed).model_dump(warnings=False))
    if api == "mistral":
        from mistralai.client.models import ChatCompletionRequest

        return survives(body, ChatCompletionRequest.model_validate(body).model_dump(by_alias=True))
    if api == "groq":
        from groq.types.chat.completion_create_params import CompletionCreateParams as Params
    elif api == "anthropic":
        from anthropic.types.message_create_params import MessageCreateParams as Params
    elif api == "chat":
        from openai.types.chat.completion_create_params import CompletionCreateParams as Params
    else:
        from openai.types.responses.response_create_params import ResponseCreateParams as Params
    return fits(body, Params)


def turns(body):
    return body.get("messages") or body["input"]


@every_api
@pytest.mark.parametrize("schema", [None, Bill, Tree, Open, RootModel[list[Line]]])
@pytest.mark.parametrize("last", [False, True])
def test_requests_fit_the_sdk_types(api, schema, last):
    request = Request(HISTORY, TOOLS, schema and schema_of(schema), last, 99 if last else None, stream=last)
    sampling = {"reasoning_effort": "low"} | ({} if api == "responses" else {"stop": "END"})
    assert is_valid(api, get_codec(api).encode(request, CodecOptions("m", sampling, context_window=8192)))


@pytest.mark.parametrize("host", ["groq", "mistral"])
@pytest.mark.parametrize("schema", [None, Bill, Tree, RootModel[list[Line]]])
@pytest.mark.parametrize("tools", [(), TOOLS])
@pytest.mark.parametrize("last", [False, True])
def test_chat_requests_fit_the_sdk_of_a_strict_host(host, schema, tools, last):
    options = CodecOptions(f"{host}-m", quirks=PROVIDERS[host].quirks)
    calls = [{"id": call.id, "function": {"name": call.name, "arguments": call.arguments}} for call in CALLS]
    thoughts = {"reasoning": "Hm.", "reasoning_content": "Hm.", "reasoning_details": [{"text": "Hm."}]}
    said = get_codec("chat").decode(as_reply("chat", {"tool_calls": calls, **thoughts}), options).message
    history = [*HISTORY[:2], said, *HISTORY[3:]]
    request = Request(history, tools, schema and schema_of(schema), last, 99 if last else None, stream=last)
    body = get_codec("chat").encode(request, options)
    assert is_valid(host, body)
    turns(body)[2]["surprise"] = 1
    assert not is_valid(host, body)


@every_api
@pytest.mark.parametrize("given", [{"type": "json_object"}, {"type": "text"}, SCHEMA_FORMAT])
def test_a_users_own_format_fits_the_sdk_types(api, given):
    assert is_valid(
        api, get_codec(api).encode(Request(HISTORY[:2]), CodecOptions("m", response_format=given))
    )


@every_api
def test_the_check_notices_a_wrong_key_at_any_depth(api):
    for place in (lambda b: b, lambda b: turns(b)[-1], lambda b: b["tools"][0]):
        body = get_codec(api).encode(Request(HISTORY, TOOLS), CodecOptions("m"))
        place(body)["surprise"] = 1
        assert not is_valid(api, body)


@every_api
def test_a_later_turn_changes_only_the_tail_of_the_body(api):
    first = get_codec(api).encode(Request(HISTORY[:2], TOOLS, max_tokens=50), CodecOptions("m"))
    later = get_codec(api).encode(
        Request(HISTORY, TOOLS, schema_of(Bill), max_tokens=9, stream=True), CodecOptions("m")
    )
    last = dumps(turns(first)[-1])
    assert dumps(later).startswith(dumps(first).partition(last)[0] + last)


@every_api
def test_nothing_is_sent_that_was_not_asked_for(api):
    body = get_codec(api).encode(Request([Message("user", "Hi")]), CodecOptions("m"))
    assert {key: value for key, value in body.items() if key not in ("model", "messages", "input")} == {
        "chat": {},
        "responses": {"store": False},
        "anthropic": {"max_tokens": 8192},
        "ollama": {"truncate": False, "shift": False, "stream": False},
    }[api]


def test_anthropic_gets_all_results_in_the_next_message():
    _, asked, answered = get_codec("anthropic").encode(Request(HISTORY, TOOLS), CodecOptions("m"))["messages"]
    ids = [block["id"] for block in asked["content"][1:]]
    assert all(re.fullmatch(r"[\w-]+", id_) for id_ in ids)
    results = [(block.get("tool_use_id"), block.get("is_error")) for block in answered["content"]]
    assert results == [(ids[0], None), (ids[1], True), (None, None)]


@pytest.mark.parametrize(
    ("system", "tools", "cache", "marks"),
    [
        ("a", (), None, 0),
        ("a", TOOLS, None, 1),
        ("a" * 5000, (), None, 1),
        ("a" * 5000, TOOLS, False, 0),
        ("a", (), True, 1),
    ],
    ids=["one-shot", "tools", "long-role", "off", "on"],
)
def test_anthropic_caches_what_will_be_sent_again(system, tools, cache, marks):
    request = Request([Message("system", system), Message("user", "Hi")], tools)
    body = get_codec("anthropic").encode(request, CodecOptions("m", cache=cache))
    assert dumps(body).count("cache_control") == marks
    assert is_valid("anthropic", body)


def test_the_default_cap_leaves_room_for_a_thinking_budget():
    body = get_codec("anthropic").encode(Request(HISTORY[:2]), CodecOptions("m", {"thinking": 20_000}))
    assert body["max_tokens"] > body["thinking"]["budget_tokens"] == 20_000


def test_ollama_gets_its_context_size_and_refuses_linked_images():
    target = CodecOptions("m", {"temperature": 0, "thinking": False}, context_window=9000)
    body = get_codec("ollama").encode(Request(HISTORY, max_tokens=5), target)
    assert (body["options"], body["think"]) == ({"temperature": 0, "num_ctx": 9000, "num_predict": 5}, False)
    with pytest.raises(Fault, match="does not fetch images"):
        get_codec("ollama").encode(Request([Message("user", "", images=["http://127.0.0.1/a.png"])]), target)


def test_chat_follows_each_quirk():
    def body(**quirks):
        request = Request(HISTORY, TOOLS, schema_of(Bill), max_tokens=5, stream=True)
        return get_codec("chat").encode(request, CodecOptions("m", quirks=Quirks(**quirks)))

    assert body(max_tokens_field="max_completion_tokens").keys() - body().keys() == {"max_completion_tokens"}
    assert body().keys() - body(response_format="none").keys() == {"response_format"}
    assert body().keys() - body(stream_options=False).keys() == {"stream_options"}
    assert "strict" not in body(strict_schemas=False)["response_format"]["json_schema"]
    assert body(response_format="json_object")["response_format"] == {"type": "json_object"}
    assert "JSON" in dumps(body(response_format="json_object")["messages"][-1])
    assert "skip_thought_signature_validator" in dumps(
        body(thought_signatures=True)["messages"][2]["tool_calls"][0]
    )
    assert not re.search("const|exclusiveMinimum", dumps(body(simple_schemas=True)))


def test_chat_describes_a_pattern_that_llama_server_would_refuse():
    whole = {"type": "string", "pattern": "^a$"}
    schema = {
        "type": "object",
        "properties": {"a": whole, "b": whole | {"pattern": "b"}},
        "required": ["a", "b"],
    }
    body = get_codec("chat").encode(Request(HISTORY, [ToolSpec("f", "", schema)], schema), CodecOptions("m"))
    for sent in (
        body["tools"][0]["function"]["parameters"],
        body["response_format"]["json_schema"]["schema"],
    ):
        assert sent["properties"] == {"a": whole, "b": {"type": "string", "description": '{"pattern":"b"}'}}


def test_schemas_are_enforced_only_where_they_can_be():
    bill = schemas.for_openai_strict(schema_of(Bill))
    assert (bill["required"], bill["additionalProperties"]) == (["lines", "note"], False)
    amount = schemas.for_anthropic(schema_of(Bill))["$defs"]["Line"]["properties"]["amount"]
    assert amount.keys() == {"type", "description"}
    assert "exclusiveMinimum" in amount["description"]
    assert schemas.for_openai_strict(schema_of(Open)) is schemas.for_anthropic(schema_of(Open)) is None
    assert schemas.for_anthropic(schema_of(Tree)) is None


def as_json_schema(node):
    node = dict(node)
    kind = node.pop("type", "any")
    if kind != "any":
        node["type"] = {"dict": "object", "float": "number", "tuple": "array"}.get(kind, kind)
    if "properties" in node:
        node["properties"] = {name: as_json_schema(member) for name, member in node["properties"].items()}
    return node | {"items": as_json_schema(node["items"])} if "items" in node else node


def as_reply(api, turn):
    if api == "chat":
        return {"choices": [{"message": turn}]}
    return {"responses": {"output": [turn]}, "anthropic": turn, "ollama": {"message": turn}}[api]


@every_api
def test_real_tool_sets_are_valid_and_their_calls_come_back(api, rows):
    truths = {row["id"]: row["ground_truth"] for row in rows("tool_calls_expected.jsonl")}
    assert len(truths) == 200
    for row in rows("tool_calls.jsonl"):
        named = {wire_name(f["name"]): f for f in row["function"]}
        assert len(named) == len(row["function"])
        tools = [
            ToolSpec(name, f["description"], as_json_schema(f["parameters"])) for name, f in named.items()
        ]
        ((wanted, options),) = truths[row["id"]][0].items()
        arguments = {key: values[0] for key, values in options.items() if values[0] != ""}
        said = Message("assistant", "", calls=[ToolCall("c1", wire_name(wanted), dumps(arguments))])
        request = Request([Message("user", row["question"][0][0]["content"]), said], tools)
        body = get_codec(api).encode(request, CodecOptions("m"))

        assert is_valid(api, body), row["id"]
        for tool in (tool.get("function", tool) for tool in body["tools"]):
            assert re.fullmatch(r"[A-Za-z_][A-Za-z0-9_-]{0,63}", tool["name"])
            check_schema(dumps(tool.get("parameters") or tool["input_schema"]))
        reply = get_codec(api).decode(as_reply(api, turns(body)[-1]), CodecOptions("m"))
        (call,) = repair_reply(reply, replace(request, messages=request.messages[:1])).calls
        assert (named[call.name]["name"], json.loads(call.arguments)) == (wanted, arguments)


@cache
def check_schema(text):
    Draft202012Validator.check_schema(json.loads(text))


def test_recorded_thinking_goes_back_untouched(rows):
    bodies = [
        json.loads(r["body"])
        for r in rows("provider_replies.jsonl")
        if r["provider"] == "anthropic" and "json" in r["content_type"]
    ]
    thoughtful = [body for body in bodies if any("thinking" in b["type"] for b in body.get("content", ()))]
    assert len(thoughtful) == 2
    for body in thoughtful:
        said = get_codec("anthropic").decode(body, CodecOptions("m")).message
        sent = get_codec("anthropic").encode(Request([HISTORY[1], said]), CodecOptions("m"))
        assert sent["messages"][1]["content"] == body["content"]
        assert is_valid("anthropic", sent)
