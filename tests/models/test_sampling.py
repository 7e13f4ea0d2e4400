"""A request has only the settings that its API and model take, and what is left out is on record."""

import importlib
import json
import re
from pathlib import Path

import pytest
from crews import agent, solo, task
from models.servers import KEY, hello
from pydantic import BaseModel, Field

from clearcrew import LLM, Crew
from clearcrew.errors import ClearCrewWarning, RunFailed, SetupError
from clearcrew.models._sampling import ACCEPTED
from clearcrew.tools import tool

pytestmark = pytest.mark.filterwarnings("ignore:.* is called without")
EVERYTHING = {
    "temperature": 0.5,
    "top_p": 0.9,
    "top_k": 5,
    "min_p": 0.1,
    "stop": ["END"],
    "seed": 7,
    "logit_bias": {"1": 1},
    "logprobs": True,
    "top_logprobs": 2,
    "presence_penalty": 0.1,
    "frequency_penalty": 0.1,
    "repeat_penalty": 1.1,
    "reasoning_effort": "low",
    "thinking": True,
    "verbosity": "low",
    "service_tier": "auto",
    "parallel_tool_calls": False,
    "user": "u1",
    "response_format": {"type": "json_object"},
}


@tool(read_only=True)
def look(word: str) -> str:
    """Look a word up."""
    return word


def sent(serve, model, tools=(), **settings):
    server = serve()
    result = solo(LLM(model, base_url=server.url, api_key=KEY, **settings), tools).kickoff()
    dropped = [
        f.message.split(" without ")[1].split(":")[0] for f in result.findings if f.code == "dropped-setting"
    ]
    return server.requests[0].body, dropped


@pytest.mark.parametrize(
    ("model", "settings", "types"),
    [
        ("azure/gpt-4o", {}, "openai.types.chat.completion_create_params:CompletionCreateParamsStreaming"),
        (
            "azure/gpt-5.6-luna",
            {"api": "chat"},
            "openai.types.chat.completion_create_params:CompletionCreateParamsStreaming",
        ),
        (
            "azure/gpt-5.4-mini",
            {},
            "openai.types.responses.response_create_params:ResponseCreateParamsStreaming",
        ),
        (
            "anthropic/claude-opus-5-5",
            {},
            "anthropic.types.message_create_params:MessageCreateParamsStreaming",
        ),
        (
            "anthropic/claude-haiku-4-5",
            {},
            "anthropic.types.message_create_params:MessageCreateParamsStreaming",
        ),
        ("groq/openai/gpt-oss-120b", {}, "groq.types.chat.completion_create_params:CompletionCreateParams"),
        ("mistral/m", {}, "mistralai.client.models.chatcompletionrequest:ChatCompletionRequestTypedDict"),
    ],
)
def test_every_field_is_one_that_the_official_sdk_has(model, settings, types, serve):
    module, name = types.split(":")
    known = getattr(importlib.import_module(module), name).__annotations__
    body, dropped = sent(serve, model, [look], **EVERYTHING | settings)
    assert [field for field in body if field not in known] == []
    assert dropped


@pytest.mark.parametrize(
    ("model", "settings", "expected", "dropped"),
    [
        ("mistral/m", {"seed": 7}, {"random_seed": 7, "seed": None}, []),
        ("azure/gpt-4o", {"seed": 7, "stop": "END"}, {"seed": 7, "stop": "END", "input": None}, []),
        (
            "azure/gpt-5",
            {"temperature": 0.2, "seed": 7},
            {"temperature": None, "seed": None},
            ["temperature", "seed"],
        ),
        ("azure/gpt-5", {"temperature": 1}, {"temperature": None}, []),
        ("azure/gpt-5.4-mini", {"temperature": 0}, {"temperature": 0}, []),
        (
            "azure/gpt-5.4-mini",
            {"temperature": 0, "thinking": True},
            {"reasoning": {"effort": "medium"}},
            ["temperature"],
        ),
        ("azure/gpt-5.6-luna", {"temperature": 0, "reasoning_effort": "none"}, {"temperature": 0}, []),
        ("azure/prod", {"temperature": 0, "priced_as": "o3"}, {"temperature": None}, ["temperature"]),
        ("gpt-5.6-luna", {"max_tokens": 99}, {"max_completion_tokens": 99, "max_tokens": None}, []),
        ("m", {"parallel_tool_calls": False}, {"parallel_tool_calls": None}, []),
        (
            "azure/m",
            {"response_format": {"type": "json_object"}},
            {"text": {"format": {"type": "json_object"}}, "response_format": None},
            [],
        ),
        (
            "ollama/m",
            {"response_format": {"type": "json_object"}},
            {"format": "json", "response_format": None},
            [],
        ),
        (
            "claude-haiku-4-5",
            {"thinking": True},
            {"thinking": {"type": "enabled", "budget_tokens": 8192}},
            [],
        ),
        (
            "claude-haiku-4-5",
            {"reasoning_effort": "high", "max_tokens": 4000},
            {"thinking": {"type": "enabled", "budget_tokens": 2000}, "output_config": None},
            [],
        ),
        (
            "claude-haiku-4-5",
            {"temperature": 0, "top_p": 0.5, "seed": 1},
            {"temperature": 0},
            ["top_p", "seed"],
        ),
        ("claude-haiku-4-5", {"user": "u1"}, {"metadata": {"user_id": "u1"}}, []),
        (
            "claude-opus-4-7",
            {"temperature": 0, "thinking": True},
            {"thinking": {"type": "adaptive"}},
            ["temperature"],
        ),
        (
            "claude-opus-5-5",
            {"thinking": False},
            {"thinking": None, "max_tokens": 64000, "stream": True},
            ["thinking"],
        ),
        ("claude-sonnet-5-5", {"thinking": False}, {"thinking": {"type": "between_tools"}}, []),
        ("claude-3-haiku-20240307", {}, {"max_tokens": 4096}, []),
    ],
)
def test_setting_is_translated_or_dropped_on_record(model, settings, expected, dropped, serve):
    body, found = sent(serve, model, **settings)
    assert ({name: body.get(name) for name in expected}, found) == (expected, dropped)


def test_user_is_warned_before_the_call(serve):
    with pytest.warns(ClearCrewWarning, match="without seed"):
        LLM("anthropic/m", base_url=serve().url, seed=1).call("Hi")


def test_safeguard_is_never_dropped(serve):
    with pytest.raises(SetupError, match="guardrail_config"):
        LLM("m", base_url=serve().url, guardrail_config={"guardrailIdentifier": "g"}).call("Hi")


def refusing(field, message):
    def answer(request):
        request.answer({"error": {"message": message}}, 400) if field in request.body else hello(request)

    return answer


@pytest.mark.parametrize(
    ("name", "value", "message"),
    [
        ("temperature", 0, "Unsupported parameter: 'temperature' is not supported with this model."),
        ("temperature", 0, "`temperature` is deprecated for this model."),
        ("stop", "END", "Unknown parameter: 'stop'."),
        ("seed", 1, 'Invalid JSON payload received. Unknown name "seed": Cannot find field.'),
        ("top_k", 1, "property 'top_k' is unsupported"),
        ("user", "u", "Unrecognized request argument supplied: user"),
        ("presence_penalty", 1, "Penalty is not enabled for this model"),
        ("reasoning_effort", "low", "Unsupported value: 'reasoning.effort' does not support 'low'"),
    ],
)
def test_setting_that_a_400_names_is_dropped_once(name, value, message, serve, sql):
    server = serve(refusing(name, message))
    llm = LLM("m", base_url=server.url, max_retries=0, top_p=0.5, **{name: value})
    result = Crew(tasks=[task(each, agent=agent("A", llm)) for each in ("one", "two")]).kickoff()
    assert [(name in request.body, request.body["top_p"]) for request in server.requests] == [
        *[(True, 0.5), (False, 0.5), (False, 0.5)]
    ]
    [finding] = result.findings
    assert finding.code == "dropped-setting" and f"without {name}" in finding.message
    assert sorted(sql("select http_status from model_calls")) == [(200,), (200,), (400,)]


def test_calls_that_are_refused_together_all_go_on(serve):
    server = serve(refusing("temperature", "temperature is not supported"))
    llm = LLM("m", base_url=server.url, max_retries=0, temperature=0)
    results = solo(llm).kickoff_for_each([{} for _ in range(8)])
    assert [[finding.code for finding in result.findings] for result in results] == [["dropped-setting"]] * 8


@pytest.mark.parametrize(
    ("message", "requests"),
    [
        ("temperature is not supported", 2),
        ("Conversation roles must alternate user/assistant", 1),
        ("messages.1.content.0: Invalid `signature` in `thinking` block", 1),
        ("Please stop sending empty messages", 1),
        ("top_p is not supported", 1),
    ],
)
def test_400_that_is_about_something_else_is_not_tried_again(message, requests, serve):
    server = serve(lambda request: request.answer({"error": {"message": message}}, 400))
    with pytest.raises(RunFailed, match="bad-request"):
        LLM("m", base_url=server.url, temperature=0, user="u", thinking=True, stop="END").call("Hi")
    assert len(server.requests) == requests


def test_gateway_that_takes_no_tools_while_the_model_reasons(serve):
    def answer(request):
        if request.body.get("reasoning_effort") == "none":
            return hello(request)
        message = (
            "Function tools with reasoning_effort are not supported for gpt-5.6 in /v1/chat/completions."
        )
        return request.answer(json.dumps({"error": {"message": message}}), 400)

    server = serve(answer)
    [finding] = solo(LLM("gpt-5.6", base_url=server.url), [look]).kickoff().findings
    assert "without reasoning" in finding.message
    with pytest.raises(RunFailed, match='api="responses"'):
        solo(LLM("gpt-5.6", base_url=server.url, reasoning_effort="high"), [look]).kickoff()


def test_table_in_the_docs_is_the_one_in_the_code():
    page = (Path(__file__).parents[2] / "docs/models.md").read_text(encoding="utf-8")
    header, _, *rows = page[page.index("| Setting |") :].partition("\n\n")[0].splitlines()
    listed = {
        api: {"temperature", "top_p", "reasoning_effort", "thinking"}
        for api in re.findall(r"`(\w+)`", header)
    }
    for row in rows:
        names, *cells = row.strip("|").split("|")
        for api, cell in zip(listed, cells, strict=True):
            listed[api] |= set(re.findall(r"`(\w+)`", names) if cell.strip() else ())
    assert listed == ACCEPTED


@pytest.mark.parametrize(
    ("model", "is_refused", "message"),
    [
        ("m", lambda r: r.body.get("stream"), "Your organization must be verified to stream this model."),
        (
            "bedrock/m",
            lambda r: r.path.endswith("-stream"),
            "This model doesn't support tool use in streaming mode.",
        ),
        ("bedrock/m", lambda r: "system" in r.body, "This model doesn't support system messages."),
        ("m", lambda r: r.body["messages"][0]["role"] == "system", "System role not supported"),
    ],
)
def test_model_is_asked_again_in_a_form_that_it_takes(model, is_refused, message, serve):
    server = serve(lambda r: r.answer({"message": message}, 400) if is_refused(r) else hello(r))
    llm = LLM(model, base_url=server.url, api_key=KEY, max_retries=0, stream="stream" in message)
    assert [solo(llm, [look]).kickoff().raw for _ in range(2)] == ["Hello."] * 2
    assert len(server.requests) == 3 and b"JOB" in server.requests[-1].data


def test_providers_own_tools_are_added_to_the_agents(serve):
    body, _ = sent(serve, "gemini/m", [look], extra_body={"tools": [{"googleSearch": {}}]})
    assert [list(each) for each in body["tools"]] == [["functionDeclarations"], ["googleSearch"]]


def test_gemini_gets_nothing_beside_a_reference(serve):
    class Address(BaseModel):
        city: str

    class Parcel(BaseModel):
        to: Address = Field(description="Where it goes")

    server = serve(lambda request: request.answer("", 404))
    with pytest.raises(RunFailed):
        LLM("gemini/m", base_url=server.url).call("Hi", response_model=Parcel)
    field = server.requests[0].body["generationConfig"]["responseJsonSchema"]["properties"]["to"]
    assert field == {"description": "Where it goes", "anyOf": [{"$ref": "#/$defs/Address"}]}


def calls_then_fails(serve):
    """A Responses server that reasons, calls a tool, and is then gone."""
    call = {"type": "function_call", "call_id": "c1", "name": "look", "arguments": '{"word": "a"}'}
    output = [{"type": "reasoning", "id": "r1", "summary": [], "encrypted_content": "sealed"}, call]
    return serve(lambda request: request.answer({"output": output}), lambda request: request.answer("", 404))


@pytest.mark.parametrize(
    "model", ["azure/gpt-5", "anthropic/claude-haiku-4-5", "bedrock/anthropic.claude-haiku-4-5"]
)
def test_fallback_in_the_middle_of_a_turn_is_sent_what_it_accepts(model, serve):
    first, second = calls_then_fails(serve), serve()
    fallback = LLM(model, base_url=second.url, api_key=KEY, thinking=True)
    solo(LLM("gpt-5", base_url=first.url, api="responses", fallbacks=[fallback]), [look]).kickoff()
    assert b"sealed" in first.requests[1].data
    assert b"sealed" not in second.requests[0].data and b"budget_tokens" not in second.requests[0].data
