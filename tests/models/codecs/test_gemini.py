"""Gemini's generateContent, on model-written replies. Every request passes google-genai's types."""

import json

import pytest
from models.codecs.clouds import gemini, sent, sse

from clearcrew._findings import Fault
from clearcrew._types import Message, Tokens, ToolCall, ToolSpec
from clearcrew.models._codecs import CodecOptions, get_codec
from clearcrew.models._settings import Quirks

MODEL = "gemini-3.5-flash"
ASK = Message("user", "Go.")
SCHEMA = {"type": "object", "properties": {"city": {"type": "string"}}, "required": ["city"]}
TOOLS = [ToolSpec("find", "Finds.", SCHEMA), ToolSpec("now", "", {})]
PNG = "data:image/png;base64,AAAA"
SKIP = "skip_thought_signature_validator"


def call(name="find", signature=None, **fields):
    signed = {"thoughtSignature": signature} if signature else {}
    return {"functionCall": {"name": name, "args": {"city": "Oslo"}, **fields}, **signed}


def read(body, model=MODEL, **options):
    return get_codec("gemini").decode(body, CodecOptions(model, **options))


def next_turn(reply, model=MODEL, **options):
    results = [Message("tool", f"r{n}", answers=each) for n, each in enumerate(reply.calls)]
    messages = [ASK, reply.message, *(results or [ASK])]
    return sent("gemini", model, messages, tools=TOOLS, options=options)["contents"]


def config_for(model, options=None, **sampling):
    body = sent("gemini", model, [ASK], options={"sampling": sampling, **(options or {})})
    return body.get("generationConfig", {})


def test_a_request_has_its_system_text_tools_and_cap():
    messages = [Message("system", "Be brief."), Message("system", "Be kind."), ASK]
    body = sent("gemini", MODEL, messages, tools=TOOLS, must_answer=True, max_tokens=50, stream=True)
    no_arguments = {"type": "object", "properties": {}}
    declarations = [
        {"name": "find", "description": "Finds.", "parametersJsonSchema": SCHEMA},
        {"name": "now", "description": "", "parametersJsonSchema": no_arguments},
    ]
    assert body == {
        "tools": [{"functionDeclarations": declarations}],
        "systemInstruction": {"parts": [{"text": "Be brief.\n\nBe kind."}]},
        "contents": [{"role": "user", "parts": [{"text": "Go."}]}],
        "toolConfig": {"functionCallingConfig": {"mode": "NONE"}},
        "generationConfig": {"maxOutputTokens": 50},
    }


def test_signed_parts_go_back_untouched_and_thoughts_are_not_text():
    parts = [
        {"text": "Hm.", "thought": True},
        {"text": "Looking.", "thoughtSignature": "c2lnMA=="},
        call(signature="c2lnMQ==", id="a1"),
        call(id="a2"),
    ]
    reply = read(gemini(*parts))
    assert (reply.text, reply.stop, [each.id for each in reply.calls]) == ("Looking.", "tools", ["a1", "a2"])
    results = [
        {"functionResponse": {"id": f"a{n + 1}", "name": "find", "response": {"output": f"r{n}"}}}
        for n in (0, 1)
    ]
    assert next_turn(reply)[1:] == [{"role": "model", "parts": parts}, {"role": "user", "parts": results}]


def test_made_up_ids_are_stable_and_distinct_and_are_not_sent():
    reply = read(gemini(call(), call()))
    assert len({each.id for each in reply.calls}) == 2
    assert reply.calls == read(gemini(call(), call())).calls
    contents = next_turn(reply)
    assert contents[1]["parts"] == [call(), call()]
    assert '"id"' not in json.dumps(contents)


@pytest.mark.parametrize("other", [{"model": "gemini-3.8-flash"}, {"issuer": "vertex_ai"}])
def test_another_model_or_service_gets_the_placeholder_signature(other):
    reply = read(gemini("Looking.", call(signature="c2ln", id="a1"), call(id="a2")))
    assert next_turn(reply, **other)[1]["parts"] == [{"text": "Looking."}, call(signature=SKIP), call()]


@pytest.mark.parametrize(("issuer", "signature"), [("gemini", "c2ln"), ("vertex_ai", SKIP)])
def test_a_turn_from_the_chat_route_keeps_its_signature(issuer, signature):
    written = {
        "id": "c1",
        "function": {"name": "find", "arguments": '{"city": "Oslo"}'},
        "extra_content": {"google": {"thought_signature": "c2ln"}},
    }
    body = {"choices": [{"message": {"tool_calls": [written]}, "finish_reason": "tool_calls"}]}
    reply = get_codec("chat").decode(body, CodecOptions(MODEL))
    assert next_turn(reply, issuer=issuer)[1]["parts"] == [call(signature=signature)]


def test_a_signature_with_no_data_beside_it_is_not_sent_back():
    reply = read(gemini({"thoughtSignature": "c2ln"}, "", "Yes.", {"text": "", "thoughtSignature": "ZW5k"}))
    assert next_turn(reply)[1]["parts"] == [{"text": "Yes."}, {"text": "", "thoughtSignature": "ZW5k"}]


def test_results_have_a_turn_to_themselves_and_their_images_follow():
    calls = [ToolCall("x", "find", "{}"), ToolCall("y", "now", "not JSON")]
    messages = [
        Message("assistant", "", calls=calls),
        Message("tool", "A map.", images=[PNG], answers=calls[0]),
        Message("tool", "No clock.", answers=calls[1], failed=True),
        Message("user", "Answer now.", images=["https://example.com/a.WEBP?size=2"]),
        Message("assistant", ""),
    ]
    _, _, results, shown, last = sent("gemini", MODEL, messages, tools=TOOLS)["contents"]
    responses = [part["functionResponse"]["response"] for part in results["parts"]]
    assert responses == [{"output": "A map."}, {"error": "No clock."}]
    assert shown["parts"][0] == {"inlineData": {"mimeType": "image/png", "data": "AAAA"}}
    linked = {"fileData": {"mimeType": "image/webp", "fileUri": "https://example.com/a.WEBP?size=2"}}
    assert last["parts"] == [linked, {"text": "Answer now."}]


def test_early_gemma_gets_its_system_text_from_the_user():
    body = sent("gemini", "gemma-3-27b-it", [Message("system", "Be brief."), ASK], schema=SCHEMA)
    assert body == {"contents": [{"role": "user", "parts": [{"text": "Be brief."}, {"text": "Go."}]}]}


@pytest.mark.parametrize(
    ("model", "tools", "is_sent"),
    [
        ("gemini-2.5-flash", (), True),
        ("gemini-2.5-flash", TOOLS, False),
        ("8123456789", TOOLS, False),
        ("gemini-3-flash-preview", TOOLS, True),
        ("gemini-flash-latest", TOOLS, True),
    ],
)
def test_a_schema_goes_with_tools_only_to_models_that_take_both(model, tools, is_sent):
    body = sent("gemini", model, [ASK], tools=tools, schema=SCHEMA, must_answer=True)
    wanted = {"responseMimeType": "application/json", "responseJsonSchema": SCHEMA}
    assert body.get("generationConfig") == (wanted if is_sent else None)


def test_the_users_own_format_is_used_when_the_request_has_no_schema():
    mode = {"responseMimeType": "application/json"}
    own = {"type": "json_schema", "json_schema": {"name": "n", "schema": {"const": "x"}}}
    assert config_for(MODEL, {"response_format": {"type": "json_object"}}) == mode
    assert config_for(MODEL, {"response_format": {"type": "text"}}) == {}
    assert config_for(MODEL, {"response_format": own}) == mode | {"responseJsonSchema": {"enum": ["x"]}}
    body = sent("gemini", MODEL, [ASK], schema=SCHEMA, options={"response_format": own})
    assert body["generationConfig"]["responseJsonSchema"] == SCHEMA
    unasked = sent("gemini", MODEL, [ASK], schema=SCHEMA, options={"quirks": Quirks(response_format="none")})
    assert "generationConfig" not in unasked


def test_settings_get_geminis_names():
    numbers = {
        "temperature": 0,
        "top_p": 0.5,
        "top_k": 3,
        "seed": 7,
        "presence_penalty": 1,
        "frequency_penalty": 2,
    }
    assert config_for(MODEL, **numbers, stop="END", logprobs=True, top_logprobs=4) == {
        "temperature": 0,
        "topP": 0.5,
        "topK": 3,
        "seed": 7,
        "presencePenalty": 1,
        "frequencyPenalty": 2,
        "stopSequences": ["END"],
        "responseLogprobs": True,
        "logprobs": 4,
    }
    safety = [{"category": "HARM_CATEGORY_HARASSMENT", "threshold": "BLOCK_NONE"}]
    for given in (safety, {"HARM_CATEGORY_HARASSMENT": "BLOCK_NONE"}):
        sampling = {"safety_settings": given, "service_tier": "default"}
        body = sent("gemini", MODEL, [ASK], options={"sampling": sampling})
        assert (body["safetySettings"], body["serviceTier"]) == (safety, "standard")


@pytest.mark.parametrize(
    ("model", "sampling", "wanted"),
    [
        ("gemini-2.5-pro", {"thinking": False}, {"thinkingBudget": 128}),
        ("gemini-2.5-flash-lite", {"reasoning_effort": "none"}, {"thinkingBudget": 0}),
        ("gemini-2.5-flash", {"thinking": True}, {"thinkingBudget": -1}),
        ("gemini-2.5-flash", {"reasoning_effort": "medium"}, {"thinkingBudget": 8192}),
        ("gemini-2.0-flash", {"thinking": False}, None),
        ("gemini-3-flash-preview", {"thinking": False}, {"thinkingLevel": "MINIMAL"}),
        ("gemini-3-flash-preview", {"thinking": 2000}, {"thinkingBudget": 2000}),
        ("gemini-3-pro-preview", {"reasoning_effort": "medium"}, {"thinkingLevel": "HIGH"}),
        ("gemini-3.1-pro-preview", {"reasoning_effort": "minimal"}, {"thinkingLevel": "LOW"}),
        ("gemini-3.8-flash", {"thinking": False}, {"thinkingLevel": "LOW"}),
        ("gemini-3.8-flash", {"thinking": True, "reasoning_effort": "xhigh"}, {"thinkingLevel": "HIGH"}),
        ("gemini-4-neon", {"reasoning_effort": "max"}, {"thinkingLevel": "XHIGH"}),
        (MODEL, {"thinking": {"type": "enabled", "budget_tokens": 900}}, {"thinkingBudget": 900}),
        (MODEL, {"thinking": {"type": "disabled"}}, {"thinkingLevel": "MINIMAL"}),
        (
            MODEL,
            {"thinking": {"include_thoughts": True}, "reasoning_effort": "low"},
            {"includeThoughts": True, "thinkingLevel": "LOW"},
        ),
    ],
)
def test_thinking_is_asked_for_in_the_form_of_the_models_generation(model, sampling, wanted):
    assert config_for(model, **sampling).get("thinkingConfig") == wanted


def test_only_vertex_turns_off_the_thinking_of_flash_2_5():
    for issuer, budget in [("vertex_ai", 0), ("gemini", 128)]:
        config = config_for("gemini-2.5-flash", {"issuer": issuer}, thinking=False)
        assert config["thinkingConfig"] == {"thinkingBudget": budget}


def test_no_finish_reason_of_the_sdks_but_stop_passes_for_success():
    from google.genai.types import FinishReason

    outcomes = {}
    for reason in [*(each.value for each in FinishReason), "NEW_REASON"]:
        try:
            reply = read(gemini("Half", reason=reason))
            outcomes[reason] = "told" if reply._unclear else reply.stop
        except Fault as fault:
            outcomes[reason] = fault.code, fault.retry, fault.tokens
    assert [reason for reason, outcome in outcomes.items() if outcome == "end"] == ["STOP"]
    wanted = {
        **dict.fromkeys(["SAFETY", "RECITATION", "MODEL_ARMOR"], "filtered"),
        **dict.fromkeys(["OTHER", "NEW_REASON"], "unknown"),
        **dict.fromkeys(["MAX_TOKENS", "CONTINUATION"], "truncated"),
        **dict.fromkeys(["MALFORMED_FUNCTION_CALL", "UNEXPECTED_TOOL_CALL"], "told"),
        "MALFORMED_RESPONSE": ("unavailable", True, Tokens(100, 10)),
        "MISSING_THOUGHT_SIGNATURE": ("bad-request", False, Tokens(100, 10)),
    }
    assert {reason: outcomes[reason] for reason in wanted} == wanted


def test_no_call_runs_from_a_turn_that_lost_one():
    assert not read(gemini(call(), reason="MALFORMED_FUNCTION_CALL")).calls
    assert read(gemini(call(), reason="MAX_TOKENS")).stop == "truncated"


@pytest.mark.parametrize("content", [{}, {"content": {}}, {"content": {"role": "model"}}])
def test_a_candidate_without_parts_keeps_its_reason(content):
    assert read({"candidates": [{**content, "finishReason": "SAFETY"}]}).stop == "filtered"
    with pytest.raises(Fault, match="unreadable"):
        read({"candidates": [content]})


def test_a_blocked_prompt_says_why(play):
    body = {"promptFeedback": {"blockReason": "OTHER", "blockReasonMessage": "A rule."}}
    for attempt in (lambda: read(body), lambda: play("gemini", sse(body))):
        with pytest.raises(Fault, match=r"blocked the prompt \(OTHER: A rule") as raised:
            attempt()
        assert (raised.value.code, raised.value.retry) == ("refused", False)


IMAGE = {"inlineData": {"mimeType": "image/png", "data": "AAAA"}}
CODE = [{"executableCode": {"language": "PYTHON", "code": "1"}}, {"codeExecutionResult": {"output": "1"}}]


@pytest.mark.parametrize("parts", [[IMAGE], [IMAGE, "Here it is."], CODE[:1], ["I will run it.", *CODE, ""]])
def test_what_is_not_text_does_not_pass_for_an_answer(parts, play):
    for attempt in (lambda: read(gemini(*parts)), lambda: play("gemini", sse(gemini(*parts)))):
        with pytest.raises(Fault, match="only text can be an answer") as raised:
            attempt()
        assert raised.value.code == "invalid-output"


def test_code_that_leads_to_an_answer_goes_back_with_it():
    reply = read(gemini(*CODE, "It is 1."))
    assert (reply.text, reply.stop) == ("It is 1.", "end")
    assert next_turn(reply)[1]["parts"] == [*CODE, {"text": "It is 1."}]


@pytest.mark.parametrize(("written", "total"), [(10, 157), (50, 157)])
def test_usage_counts_thoughts_once_and_the_prompts_of_googles_tools(written, total):
    usage = {"promptTokenCount": 100, "toolUsePromptTokenCount": 7, "cachedContentTokenCount": 60}
    usage |= {"candidatesTokenCount": written, "thoughtsTokenCount": 40, "totalTokenCount": total}
    assert read(gemini("Hi") | {"usageMetadata": usage}).tokens == Tokens(107, 50, 60, 0, 40)


def test_a_stream_joins_text_and_leaves_signed_parts_alone(play):
    thought, signed = {"text": "Hm", "thought": True}, {"text": "", "thoughtSignature": "c2ln"}
    events = [gemini(part, reason=None) for part in (thought, thought, "Blå", "bær")] + [gemini(signed)]
    events[0]["usageMetadata"]["cachedContentTokenCount"] = 5
    raw = sse(*events)
    reply, shown = play("gemini", raw, range(len(raw)))
    assert (reply.text, shown, reply.tokens) == ("Blåbær", "Blåbær", Tokens(100, 10, 5))
    assert next_turn(reply, "m")[1]["parts"] == [
        {"text": "HmHm", "thought": True},
        {"text": "Blåbær"},
        signed,
    ]
    assert read(events, "m") == reply  # the same stream as one array


def test_a_stream_goes_on_after_the_stop_that_comes_before_code_is_run(play):
    events = [gemini("So: ", CODE[0]), gemini(CODE[1], reason=None), gemini("1.")]
    assert play("gemini", sse(*events))[0].text == "So: 1."
    with pytest.raises(Fault, match="only text can be an answer"):
        play("gemini", sse(events[0]))


def test_a_later_stop_undoes_no_failure_and_later_text_needs_an_end(play):
    assert play("gemini", sse(gemini("A", reason="SAFETY"), gemini()))[0].stop == "filtered"
    with pytest.raises(Fault, match="ended before"):
        play("gemini", sse(gemini("A"), gemini("B", reason=None)))


ERROR = {"error": {"code": 429, "message": "Slow down.", "status": "RESOURCE_EXHAUSTED"}}


@pytest.mark.parametrize(
    "tail", [sse(ERROR), json.dumps(ERROR, indent=2).encode(), json.dumps([ERROR], indent=2).encode() + b"\n"]
)
def test_an_error_in_a_stream_keeps_its_class_and_what_was_billed(tail, play):
    with pytest.raises(Fault, match="Slow down") as raised:
        play("gemini", sse(gemini("A", reason=None)) + tail, range(0, 300, 7))
    assert (raised.value.code, raised.value.tokens) == ("rate-limit", Tokens(100, 10))
