"""Bedrock's Converse, on model-written replies. Every request passes botocore's model of the service."""

import json

import pytest
from models.codecs.clouds import bedrock_model, converse, converse_events, frames, sent

from clearcrew._findings import Fault
from clearcrew._types import Message, Request, Tokens, ToolCall, ToolSpec
from clearcrew.models._codecs import CodecOptions, get_codec

CLAUDE = "us.anthropic.claude-haiku-4-5-20251001-v1:0"
NOVA = "us.amazon.nova-2-lite-v1:0"
LLAMA = "us.meta.llama4-maverick-17b-instruct-v1:0"
QWEN = "qwen.qwen3-32b-v1:0"
PROFILE = "arn:aws:bedrock:us-east-1:123456789012:application-inference-profile/a1b2c3"
MODELS = [CLAUDE, NOVA, LLAMA, QWEN, PROFILE]

ASK = Message("user", "Go.")
SCHEMA = {"type": "object", "properties": {"city": {"type": "string"}}, "required": ["city"]}
TOOLS = [ToolSpec("find", "Finds.", SCHEMA), ToolSpec("now", "", {})]
CALL = ToolCall("t1", "find", '{"city": "Oslo"}')
USE = {"toolUse": {"toolUseId": "t1", "name": "find", "input": {"city": "Oslo"}}}
ROUND = [ASK, Message("assistant", "", calls=[CALL]), Message("tool", "Cold.", answers=CALL)]
SIGNED = {"reasoningContent": {"reasoningText": {"text": "Hmm, well.", "signature": "c2ln"}}}
REDACTED = {"reasoningContent": {"redactedContent": "c2VjcmV0IQ=="}}
PNG = "data:image/png;base64,AAAA"
IMAGE = {"image": {"format": "png", "source": {"bytes": "AAAA"}}}
CACHE_POINT = {"cachePoint": {"type": "default"}}


def read(body, model="m"):
    return get_codec("converse").decode(body, CodecOptions(model))


def turn_sent_back(reply, model="m"):
    results = [Message("tool", "Cold.", answers=each) for each in reply.calls]
    return sent("converse", model, [ASK, reply.message, *results], tools=TOOLS)["messages"][1]["content"]


def test_a_request_has_its_system_text_tools_and_settings():
    guardrail = {"guardrail_identifier": "g1", "guardrailVersion": "1", "streamProcessingMode": "sync"}
    sampling = {"temperature": 0, "top_p": 0.5, "top_k": 3, "stop": "END", "service_tier": "flex"}
    options = {"sampling": sampling | {"guardrail_config": guardrail}}
    messages = [Message("system", "Be brief."), Message("system", " "), ASK]
    specs = [
        {"name": "find", "description": "Finds.", "inputSchema": {"json": SCHEMA}},
        {"name": "now", "inputSchema": {"json": {"type": "object", "properties": {}}}},
    ]
    assert sent("converse", NOVA, messages, tools=TOOLS, max_tokens=50, options=options) == {
        "guardrailConfig": {"guardrailIdentifier": "g1", "guardrailVersion": "1"},
        "serviceTier": {"type": "flex"},
        "toolConfig": {"tools": [{"toolSpec": spec} for spec in specs]},
        "system": [{"text": "Be brief."}],
        "messages": [{"role": "user", "content": [{"text": "Go."}]}],
        "additionalModelRequestFields": {"inferenceConfig": {"topK": 3}},
        "inferenceConfig": {"temperature": 0, "topP": 0.5, "stopSequences": ["END"], "maxTokens": 50},
    }
    streamed = sent("converse", NOVA, messages, stream=True, options=options)
    assert streamed["guardrailConfig"]["streamProcessingMode"] == "sync"


@pytest.mark.parametrize(
    ("model", "sampling", "wanted"),
    [
        (CLAUDE, {"top_k": 3}, {"top_k": 3}),
        (CLAUDE, {"thinking": 2000}, {"thinking": {"type": "enabled", "budget_tokens": 2000}}),
        (PROFILE, {"thinking": 2000}, {"thinking": {"type": "enabled", "budget_tokens": 2000}}),
        (
            "us.anthropic.claude-sonnet-4-6",
            {"thinking": True, "reasoning_effort": "high"},
            {"thinking": {"type": "adaptive"}, "output_config": {"effort": "high"}},
        ),
        (NOVA, {"thinking": True}, {"reasoningConfig": {"type": "enabled", "maxReasoningEffort": "medium"}}),
        (NOVA, {"thinking": False}, None),
        ("openai.gpt-oss-120b-1:0", {"thinking": False}, {"reasoning_effort": "low"}),
        ("us.openai.gpt-5.6-luna", {"reasoning_effort": "none"}, {"reasoning": {"effort": "none"}}),
        (QWEN, {"reasoning_effort": "xhigh"}, {"reasoning_config": "high"}),
        ("deepseek.v3.2", {"reasoning_effort": "low"}, {"reasoning_effort": "high"}),
    ],
)
def test_a_models_own_settings_have_the_form_of_its_family(model, sampling, wanted):
    body = sent("converse", model, [ASK], options={"sampling": sampling})
    assert body.get("additionalModelRequestFields") == wanted


def test_claudes_cap_leaves_room_beyond_its_thinking():
    body = sent("converse", CLAUDE, [ASK], options={"sampling": {"thinking": 40_000}})
    assert 40_000 < body["inferenceConfig"]["maxTokens"] <= 64_000
    capped = sent("converse", CLAUDE, [ASK], max_tokens=5000, options={"sampling": {"thinking": 40_000}})
    assert capped["additionalModelRequestFields"]["thinking"]["budget_tokens"] < 5000
    assert "inferenceConfig" not in sent("converse", NOVA, [ASK])


def test_reasoning_goes_back_untouched_and_only_to_its_model(play):
    body = converse(SIGNED, REDACTED, "\n", "Looking.", USE, reason="tool_use")
    reply = read(body)
    assert (reply.text, reply.stop, json.loads(reply.calls[0].arguments)) == (
        "\nLooking.",
        "tools",
        {"city": "Oslo"},
    )
    assert play("converse", frames(converse_events(body))) == (reply, reply.text)
    assert turn_sent_back(reply) == [SIGNED, REDACTED, {"text": "Looking."}, USE]
    assert turn_sent_back(reply, NOVA) == [{"text": "\nLooking."}, USE]


@pytest.mark.parametrize(
    ("model", "goes_back"),
    [("moonshot.kimi-k2-thinking", True), ("us.deepseek.r1-v1:0", False), (CLAUDE, False)],
)
def test_unsigned_reasoning_goes_back_only_to_models_that_take_it(model, goes_back):
    reasoning = {"reasoningContent": {"reasoningText": {"text": "Hm."}}}
    use = {"toolUse": USE["toolUse"] | {"toolUseId": "t1" if model == CLAUDE else "functions.find:0"}}
    reply = read(converse(reasoning, use, reason="tool_use"), model)
    assert (reply.text, turn_sent_back(reply, model)) == ("", [reasoning, use] if goes_back else [use])


def test_redacted_reasoning_in_pieces_is_joined_as_bytes(play):
    events = converse_events(converse(REDACTED, "Yes."))
    events.insert(1, events[1])
    joined = {"reasoningContent": {"redactedContent": "c2VjcmV0IXNlY3JldCE="}}
    assert turn_sent_back(play("converse", frames(events))[0])[0] == joined


def test_bedrocks_own_tools_are_not_calls_and_cited_text_is_text():
    use = {"toolUse": USE["toolUse"] | {"type": "server_tool_use"}}
    result = {"toolUseId": "t1", "type": "nova_code_interpreter_result", "status": "error"}
    cited = {"citationsContent": {"content": [{"text": "Oslo"}], "citations": []}}
    reply = read(converse(use, {"toolResult": result | {"content": []}}, "It is ", cited))
    assert (reply.text, reply.calls, reply.stop) == ("It is Oslo", [], "end")
    assert turn_sent_back(reply)[:2] == [use, {"toolResult": result | {"content": [{"json": None}]}}]


def test_claude_keeps_its_tools_when_it_must_answer():
    body = sent("converse", CLAUDE, [*ROUND, ASK], tools=TOOLS, must_answer=True)
    assert body["additionalModelRequestFields"] == {"tool_choice": {"type": "none"}}
    assert body["messages"][1]["content"] == [USE]


@pytest.mark.parametrize(("model", "tools"), [(NOVA, TOOLS), (PROFILE, TOOLS), (CLAUDE, ())])
def test_a_model_that_may_call_nothing_gets_past_calls_as_text(model, tools):
    body = sent("converse", model, [*ROUND, ASK], tools=tools, must_answer=True)
    texts = [message["content"][0]["text"] for message in body["messages"]]
    assert "toolConfig" not in body
    assert "Oslo" in texts[1]
    assert "Cold." in texts[2]


@pytest.mark.parametrize("model", MODELS)
def test_any_history_becomes_turns_that_bedrock_takes(model):
    odd = [ToolCall("call|" + "x" * 70, "find the city", "not JSON"), ToolCall("functions.now:1", "now", "")]
    messages = [
        Message("assistant", "Welcome."),
        Message("user", " \n"),
        Message("assistant", "\n", calls=odd),
        Message("tool", "", answers=odd[0]),
        Message("tool", "", answers=odd[1], images=[PNG, PNG]),
        Message("user", "One.", images=[PNG]),
        Message("user", "Two."),
    ]
    text = json.dumps(sent("converse", model, messages, tools=TOOLS))
    assert all(word in text for word in ("Welcome.", "not JSON", "One.", "Two."))
    assert text.count(json.dumps(IMAGE)) == 3
    assert sent("converse", model, [Message("system", "Greet.")])["messages"][0]["role"] == "user"


@pytest.mark.parametrize(
    ("model", "result", "turns"),
    [
        (NOVA, {"content": [IMAGE, {"text": "Down."}], "status": "error"}, 3),
        (LLAMA, {"content": [IMAGE, {"text": "Error: Down."}]}, 5),
        (QWEN, {"content": [{"text": "Error: Down."}]}, 5),
    ],
)
def test_a_result_holds_only_what_its_family_takes(model, result, turns):
    failed = Message("tool", "Down.", answers=CALL, failed=True, images=[PNG])
    messages = sent("converse", model, [*ROUND[:2], failed, ASK], tools=TOOLS)["messages"]
    assert (messages[2]["content"][0], len(messages)) == (
        {"toolResult": {"toolUseId": "t1", **result}},
        turns,
    )


def test_an_image_at_a_url_is_refused():
    request = Request([Message("user", "Look.", images=["https://example.com/a.png"])])
    with pytest.raises(Fault, match="does not fetch an image"):
        get_codec("converse").encode(request, CodecOptions(CLAUDE))


@pytest.mark.parametrize(
    ("model", "tools", "is_sent"),
    [(CLAUDE, TOOLS, True), (QWEN, (), True), (QWEN, TOOLS, False), (NOVA, (), False)],
)
def test_a_schema_goes_only_where_bedrock_enforces_it(model, tools, is_sent):
    config = sent("converse", model, [ASK], tools=tools, schema=SCHEMA).get("outputConfig")
    schema = config and json.loads(config["textFormat"]["structure"]["jsonSchema"]["schema"])
    assert schema == (SCHEMA | {"additionalProperties": False} if is_sent else None)


def test_the_users_own_format_is_asked_for():
    own = {"type": "json_schema", "json_schema": {"name": "n", "schema": SCHEMA}}
    assert "outputConfig" in sent("converse", CLAUDE, [ASK], options={"response_format": own})
    assert "city" in sent("converse", NOVA, [ASK], options={"response_format": own})["system"][0]["text"]
    body = sent("converse", NOVA, [ASK], options={"response_format": {"type": "json_object"}})
    assert "JSON" in body["system"][0]["text"]


def test_definitions_are_written_out_for_models_that_do_not_see_them():
    def schema_for(model, place):
        schema = {"type": "object", "properties": {"at": {"$ref": "#/$defs/P"}}, "$defs": {"P": place}}
        body = sent("converse", model, [ASK], tools=[ToolSpec("go", "", schema)])
        return body["toolConfig"]["tools"][0]["toolSpec"]["inputSchema"]["json"]

    assert schema_for(NOVA, SCHEMA) == {"type": "object", "properties": {"at": SCHEMA}}
    assert "$defs" in schema_for(CLAUDE, SCHEMA)
    assert "$ref" not in str(schema_for(NOVA, {"type": "array", "items": {"$ref": "#/$defs/P"}}))


@pytest.mark.parametrize(
    ("model", "cache", "tools", "points"),
    [
        (CLAUDE, None, TOOLS, 2),
        (CLAUDE, None, (), 1),
        (CLAUDE, False, TOOLS, 0),
        ("anthropic.claude-3-haiku-20240307-v1:0", True, TOOLS, 0),
        (LLAMA, True, TOOLS, 0),
        (PROFILE, None, TOOLS, 0),
        (PROFILE, True, (), 2),
    ],
)
def test_cache_points_follow_what_will_be_sent_again(model, cache, tools, points):
    body = sent(
        "converse", model, [Message("system", "word " * 1000), ASK], tools=tools, options={"cache": cache}
    )
    assert [body["system"][-1], body["messages"][-1]["content"][-1]].count(CACHE_POINT) == points


def test_every_stop_reason_of_the_sdks_has_a_meaning():
    outcomes = {}
    for reason in [*bedrock_model().shape_for("StopReason").enum, "new_reason"]:
        try:
            reply = read(converse("Half", reason=reason))
            outcomes[reason] = "told" if reply._unclear else reply.stop
        except Fault as fault:
            outcomes[reason] = fault.code, fault.retry, fault.tokens
    assert outcomes == {
        **dict.fromkeys(["end_turn", "stop_sequence"], "end"),
        **dict.fromkeys(["max_tokens", "model_context_window_exceeded"], "truncated"),
        **dict.fromkeys(["guardrail_intervened", "content_filtered"], "filtered"),
        "tool_use": "tools",
        "malformed_tool_use": "told",
        "malformed_model_output": ("unavailable", True, Tokens(100, 10)),
        "new_reason": "unknown",
    }


def test_an_image_does_not_pass_for_an_answer(play):
    events = converse_events(converse("Here."))
    events.insert(1, ("contentBlockStart", {"contentBlockIndex": 7, "start": {"image": {"format": "png"}}}))
    for attempt in (lambda: read(converse("Here.", IMAGE)), lambda: play("converse", frames(events))):
        with pytest.raises(Fault, match="only text can be an answer"):
            attempt()


def test_input_tokens_include_the_cache():
    usage = {"inputTokens": 3, "outputTokens": 5, "cacheReadInputTokens": 1000, "cacheWriteInputTokens": 200}
    assert read(converse("Hi") | {"usage": usage}).tokens == Tokens(1203, 5, 1000, 200)


def test_arguments_that_are_not_json_reach_the_tools_check_as_written(play):
    events = converse_events(converse(USE, reason="tool_use"), split=lambda text: [text[:-1]])
    assert play("converse", frames(events))[0].calls == [ToolCall("t1", "find", '{"city": "Oslo"')]
