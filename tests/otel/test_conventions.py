"""What a model call's span says, against the GenAI conventions."""

import json
import threading
from http.server import ThreadingHTTPServer

import jsonschema
import pytest
from crews import solo
from models.servers import Request, chat, delta
from upgrade import reading

from clearcrew import LLM, Journal, otel
from clearcrew.knowledge import Memory
from clearcrew.models import Model, Reply
from clearcrew.otel._models import locate_model, response_model_and_id
from clearcrew.testing import Answer, ScriptedModel, call_tool


def part(kind, **fields):
    return {"properties": {"type": {"const": kind}, **fields}, "required": ["type", *fields]}


def messages_with(**fields):
    """The conventions' schemas, less their catch-all part, which would let any mistake through."""
    text = {"type": "string"}
    parts = [
        part("text", content=text),
        part("tool_call", id=text, name=text, arguments={}),
        part("tool_call_response", id=text, response={}),
    ]
    fields |= {"role": {"enum": ["system", "user", "assistant", "tool"]}}
    fields |= {"parts": {"type": "array", "items": {"oneOf": parts}}}
    return {"type": "array", "items": {"type": "object", "properties": fields, "required": list(fields)}}


INPUT = messages_with()
OUTPUT = messages_with(finish_reason={"enum": ["stop", "length", "content_filter", "tool_call", "error"]})


def value_of(value):
    kind = value.WhichOneof("value")
    return (
        [value_of(each) for each in value.array_value.values]
        if kind == "array_value"
        else getattr(value, kind)
    )


def attributes(item):
    return {each.key.removeprefix("gen_ai."): value_of(each.value) for each in item.attributes}


def of(spans, operation):
    ordered = sorted(spans, key=lambda span: span.start_time_unix_nano)
    return [found for found in map(attributes, ordered) if found.get("operation.name") == operation]


@pytest.fixture
def server():
    with ThreadingHTTPServer(("127.0.0.1", 0), Request) as made:
        made.requests, made.url = [], f"http://127.0.0.1:{made.server_port}/v1"
        threading.Thread(target=made.serve_forever, args=[0.01], daemon=True).start()
        yield made
        made.shutdown()


@pytest.mark.parametrize(
    ("name", "expected", "sent"),
    [
        ("gpt-4o", "openai", "gpt-4o"),
        ("openai/gpt-4o", "openai", "gpt-4o"),
        ("meta-llama/Llama-3.1-8B", "openai", "meta-llama/Llama-3.1-8B"),
        ("mistral/mistral-small-latest", "mistral_ai", "mistral-small-latest"),
        ("xai/grok-4", "x_ai", "grok-4"),
        ("together_ai/openai/gpt-oss-120b", "together", "openai/gpt-oss-120b"),
    ],
)
def test_a_call_names_its_provider_and_the_model_as_it_was_sent(traced, server, name, expected, sent):
    server.script = [lambda request: request.answer(chat())]
    spans = traced(solo(LLM(name, base_url=server.url, api_key="x", api="chat")))
    [call], [agent] = of(spans, "chat"), of(spans, "invoke_agent")
    assert call["request.model"] == server.requests[0].body["model"] == sent
    assert call["provider.name"] == agent["provider.name"] == expected
    assert (call["server.address"], call["server.port"]) == ("127.0.0.1", server.server_port)
    assert f"chat {sent}" in [span.name for span in spans]


@pytest.mark.parametrize(
    ("name", "url", "sent", "expected"),
    [
        (
            "openai/gpt-oss-120b",
            "https://api.groq.com/openai/v1/chat/completions",
            "openai/gpt-oss-120b",
            "groq",
        ),
        ("deepseek/r1", "https://openrouter.ai/api/v1/chat/completions", "deepseek/r1", "openrouter"),
        ("deepseek/r1", "https://gateway.example/v1/chat/completions", "deepseek/r1", "openai"),
        ("my-claude", "https://gateway.example/v1/messages", "my-claude", "anthropic"),
        ("azure/prod", "https://a.openai.azure.com/openai/v1/responses", "prod", "azure.ai.openai"),
        (
            "azure_ai/phi",
            "https://a.services.ai.azure.com/models/chat/completions",
            "phi",
            "azure.ai.inference",
        ),
        ("acme/big", "https://acme.example/v1/chat/completions", "big", "acme"),
        ("local", "http://127.0.0.1:443/v1/chat/completions", "Owner/Small", "local"),
    ],
)
def test_the_host_and_the_request_say_more_than_the_prefix(name, url, sent, expected):
    address = locate_model(name, url, json.dumps({"model": sent}))
    assert address == (expected, sent, url.split("/")[2].partition(":")[0], 443)


@pytest.mark.parametrize(
    ("name", "url", "expected"),
    [
        (
            "gemini-3.5-flash",
            "https://generativelanguage.googleapis.com/v1beta/models/gemini-3.5-flash:generateContent",
            ("gcp.gemini", "gemini-3.5-flash"),
        ),
        (
            "gemini/gemini-3.5-flash",
            "https://gateway.example/v1/projects/p/locations/l/publishers/google/models/gemini-3.5-flash:generateContent",
            ("gcp.vertex_ai", "gemini-3.5-flash"),
        ),
        (
            "vertex_ai/claude-haiku-4-5@2025",
            "https://aiplatform.googleapis.com/v1/projects/p/publishers/anthropic/models/claude-haiku-4-5@2025:rawPredict",
            ("gcp.vertex_ai", "claude-haiku-4-5@2025"),
        ),
        (
            "bedrock/converse/us.amazon.nova-pro-v1:0",
            "https://bedrock-runtime.us-east-1.amazonaws.com/model/us.amazon.nova-pro-v1%3A0/converse",
            ("aws.bedrock", "us.amazon.nova-pro-v1:0"),
        ),
        ("openai/gpt-4o", "https://[redacted]/v1/responses", ("openai", "gpt-4o")),
    ],
)
def test_a_model_is_found_when_the_body_does_not_name_it(name, url, expected):
    assert locate_model(name, url, '{"contents":[]}')[:2] == expected


@pytest.mark.parametrize(
    ("name", "expected"),
    [("mine", ("custom", "mine")), ("us/mine", ("custom", "us/mine")), ("anthropic/x", ("anthropic", "x"))],
)
def test_a_users_own_model_has_a_provider_and_no_server(traced, name, expected):
    class Mine(Model):
        def complete(self, request):
            return Reply("Done.")

    Mine.name = name
    [call] = of(traced(solo(Mine())), "chat")
    assert (call["provider.name"], call["request.model"]) == expected
    assert "server.address" not in call and "server.port" not in call


def test_a_hosted_embedders_request_is_no_chat(traced, server):
    body = {"data": [{"index": 0, "embedding": [1.0, 0.0]}], "usage": {"prompt_tokens": 3, "total_tokens": 3}}
    server.script = [lambda request: request.answer(body)]
    memory = Memory(embedder=LLM("mistral/mistral-embed", base_url=server.url, api_key="x"))

    def note() -> None:
        """Keep a note."""
        memory.add("The fan is loud.")

    spans = traced(solo(ScriptedModel([call_tool("note"), "Done."]), [note]), content=True)
    [call] = of(spans, "embeddings")
    assert (call["provider.name"], call["request.model"]) == ("mistral_ai", server.requests[0].body["model"])
    assert call["usage.input_tokens"] == 3 and len(of(spans, "chat")) == 2
    assert not {"output.messages", "response.finish_reasons"} & set(call)


def test_after_a_fallback_the_span_is_of_the_model_that_answered(traced, server):
    server.script = [lambda request: request.answer("no", 401), lambda request: request.answer(chat())]
    second = LLM("groq/second", base_url=server.url, api_key="x")
    spans = traced(solo(LLM("mistral/first", base_url=server.url, api_key="x", fallbacks=[second])))
    [call] = of(spans, "chat")
    [failure] = [attributes(event) for span in spans for event in span.events]
    assert (call["provider.name"], call["request.model"], call["response.model"]) == (
        "groq",
        "second",
        "second",
    )
    assert (failure["provider.name"], failure["request.model"]) == ("mistral_ai", "first")


@pytest.mark.parametrize("stream", [False, True])
def test_a_call_has_what_its_reply_said_of_itself(traced, server, stream):
    usage = {
        "prompt_tokens": 100,
        "completion_tokens": 30,
        "prompt_tokens_details": {"cached_tokens": 50, "cache_write_tokens": 20},
        "completion_tokens_details": {"reasoning_tokens": 7},
    }
    about = {"id": "chatcmpl-1", "model": "gpt-4o-2024-08-06", "usage": usage}
    events = {"model": "", "choices": []}, delta("Hello.", "stop") | about
    server.script = [lambda request: request.stream(*events) if stream else request.answer(chat() | about)]
    [call] = of(traced(solo(LLM("gpt-4o", base_url=server.url, api_key="x", stream=stream))), "chat")
    assert {key: value for key, value in call.items() if key.startswith(("response.", "usage."))} == {
        "response.id": "chatcmpl-1",
        "response.model": "gpt-4o-2024-08-06",
        "response.finish_reasons": ["stop"],
        "usage.input_tokens": 100,
        "usage.output_tokens": 30,
        "usage.cache_read.input_tokens": 50,
        "usage.cache_creation.input_tokens": 20,
        "usage.reasoning.output_tokens": 7,
    }


@pytest.mark.parametrize(
    "body",
    [
        'event: message_start\ndata: {"type":"message_start","message":{"id":"r","model":"m"}}\n\n',
        'event: response.created\r\ndata: {"response":{"id":"r","model":"m"}}\r\n\r\n',
        '{\n  "candidates": [\n{"model": "the reply\'s own word"}\n],\n  "modelVersion": "m", "responseId": "r"}',
        '{"id":"r","model":"m","done":false}\n{"model":"m","done":true}\n',
    ],
)
def test_each_api_names_its_model_in_its_own_place(body):
    assert response_model_and_id(body) == ("m", "r")


@pytest.mark.parametrize(
    ("answer", "reason"),
    [
        (Answer("Half", finish_reason="length"), "length"),
        (Answer("Half", finish_reason="content_filter"), "content_filter"),
        (Answer("no", status=400), "error"),
    ],
)
def test_a_call_that_fails_says_how_it_ended(traced, answer, reason):
    calls = of(traced(solo(ScriptedModel(lambda asked: answer))), "chat")
    assert calls[0]["response.finish_reasons"] == [reason]


@pytest.mark.parametrize("redacts", [False, True])
def test_tool_calls_are_parts_whose_ids_join_the_spans(traced, redacts):
    def look(word: str) -> str:
        """Look a word up."""
        return f"found {word}"

    twice = Answer("Looking.", [("look", {"word": "secret"}), ("look", '{"word": NaN')])
    once = Answer(calls=[("look", {"word": "fan"})])
    journal = Journal(redact=(lambda text: text.replace("secret", "[x]")) if redacts else None)
    crew = solo(ScriptedModel([twice, once, once, "Done."]), [look])
    crew.journal = journal
    spans = traced(crew, content=True)
    calls, word = of(spans, "chat"), "[x]" if redacts else "secret"
    inputs, outputs = (
        [json.loads(call[f"{side}.messages"]) for call in calls] for side in ("input", "output")
    )
    for asked, answered in zip(inputs, outputs, strict=True):
        jsonschema.validate(asked, INPUT)
        jsonschema.validate(answered, OUTPUT)
    assert [output[0]["finish_reason"] for output in outputs] == ["tool_call"] * 3 + ["stop"]
    text, good, broken = outputs[0][0]["parts"]
    assert (text["content"], good["arguments"], broken["arguments"]) == (
        "Looking.",
        {"word": word},
        '{"word": NaN',
    )
    ids = ["call_1_0", "call_1_1", "call_2_0", "call_3_0"]
    parts = [each for message in inputs[-1] for each in message["parts"]]
    for kind in ("tool_call", "tool_call_response"):
        assert [each["id"] for each in parts if each["type"] == kind] == ids
    assert {"type": "tool_call_response", "id": "call_1_0", "response": f"found {word}"} in parts
    assert sorted(tool["tool.call.id"] for tool in of(spans, "execute_tool")) == ids


@pytest.mark.sqlite
@pytest.mark.parametrize("journal", ["finished", "unfinished", "redacted", "incomplete", "untidy", "calls"])
def test_runs_of_the_first_release_follow_the_conventions_too(receiver, tmp_path, journal):
    path = reading.copy_journal(journal, tmp_path)
    for row in Journal(path).sql("SELECT DISTINCT run_id FROM spans"):
        otel.export(row["run_id"], path, endpoint=receiver.url, content=True)
    calls = of(receiver.spans, "chat")
    assert calls
    for call in calls:
        assert call["provider.name"] and not call["request.model"].startswith("openai/")
        assert ("server.address" in call) == ("server.port" in call)
        jsonschema.validate(json.loads(call["input.messages"]), INPUT)
        if call["clearcrew.status"] == "ok":
            jsonschema.validate(json.loads(call["output.messages"]), OUTPUT)
    assert all("tool.call.id" in tool for tool in of(receiver.spans, "execute_tool"))


def test_cache_creation_is_read_from_the_reply_where_the_journal_has_no_count(server, receiver):
    usage = {"input_tokens": 5, "output_tokens": 1, "cache_creation_input_tokens": 900}
    content = [{"type": "text", "text": '"cache_creation_input_tokens": 1'}]
    body = {"type": "message", "usage": usage, "content": content, "stop_reason": "end_turn"}
    server.script = [lambda request: request.answer(body)]
    solo(LLM("anthropic/claude-haiku-4-5", base_url=server.url, api_key="x")).kickoff()
    Journal()._store.query("UPDATE _attempts SET cache_written_tokens = NULL")
    otel.export("last", endpoint=receiver.url)
    assert of(receiver.spans, "chat")[0]["usage.cache_creation.input_tokens"] == 900
