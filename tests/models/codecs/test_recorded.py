"""Real replies, against what the providers' own SDKs read in them."""

import json
import random
from collections import Counter

import pytest

from clearcrew._findings import Fault
from clearcrew.models._codecs import CodecOptions, classify_error, get_codec

APIS = {
    "/chat/completions": "chat",
    "/responses": "responses",
    "/messages": "anthropic",
    "/api/chat": "ollama",
}
# Model-labelled, by line from 0: the code, and whether to retry.
ERRORS = {
    **dict.fromkeys((7, 8, 14, 18, 27, 44), ("bad-request", False)),
    **dict.fromkeys((35, 43), ("rate-limit", True)),
    **dict.fromkeys((36, 50), ("auth", False)),
    **dict.fromkeys((51, 52, 53), ("context-overflow", False)),
}
REJECTIONS = (41, 42)  # Groq's checks of what its model wrote


def events_of(body):
    lines = [line[5:].strip() for line in body.split("\n") if line.startswith("data:")]
    return [json.loads(line) for line in lines if line != "[DONE]"]


def chat_by_sdk(body, streamed):
    from openai.lib.streaming.chat import ChatCompletionStreamState
    from openai.types.chat import ChatCompletion, ChatCompletionChunk

    if streamed:
        state = ChatCompletionStreamState()
        for event in events_of(body):
            for choice in event["choices"]:
                choice["delta"].pop("reasoning_details", None)  # OpenRouter's own, which the SDK cannot merge
            if event["choices"] or event.get("usage"):
                state.handle_chunk(ChatCompletionChunk.construct(**event))
        whole = state.current_completion_snapshot
    else:
        whole = ChatCompletion.construct(**json.loads(body))
    choice, usage = whole.choices[0], whole.usage
    calls = [
        (c.id, c.function.name, json.loads(c.function.arguments)) for c in choice.message.tool_calls or ()
    ]
    stop = {"stop": "end", "tool_calls": "tools", "length": "truncated"}[choice.finish_reason]
    cached = getattr(usage.prompt_tokens_details, "cached_tokens", 0) or 0
    tokens = usage.prompt_tokens, usage.total_tokens - usage.prompt_tokens, cached
    if choice.message.refusal:
        return choice.message.refusal, [], "refused", tokens
    return choice.message.content or "", calls, stop, tokens


def responses_by_sdk(body, streamed):
    from openai.types.responses import Response

    whole = Response.construct(**(events_of(body)[-1]["response"] if streamed else json.loads(body)))
    calls = [(i.call_id, i.name, json.loads(i.arguments)) for i in whole.output if i.type == "function_call"]
    stop = "truncated" if whole.incomplete_details else "tools" if calls else "end"
    usage = whole.usage
    return (
        whole.output_text,
        calls,
        stop,
        (usage.input_tokens, usage.output_tokens, usage.input_tokens_details.cached_tokens),
    )


def anthropic_by_sdk(body, streamed):
    import anthropic

    http = pytest.importorskip(anthropic.DefaultHttpxClient.__mro__[1].__module__.partition(".")[0])
    kind = {"content-type": "text/event-stream" if streamed else "application/json"}
    transport = http.MockTransport(lambda _: http.Response(200, headers=kind, content=body.encode()))
    asked = {"model": "m", "max_tokens": 9, "messages": []}
    with anthropic.Anthropic(
        api_key="k", base_url="http://127.0.0.1", http_client=http.Client(transport=transport)
    ) as client:
        if streamed:
            with client.messages.stream(**asked) as stream:
                whole = stream.get_final_message()
        else:
            whole = client.messages.create(**asked)
    calls = [(b.id, b.name, b.input) for b in whole.content if b.type == "tool_use"]
    stop = {"end_turn": "end", "stop_sequence": "end", "tool_use": "tools", "max_tokens": "truncated"}
    usage = whole.usage
    sent = usage.input_tokens + usage.cache_read_input_tokens + usage.cache_creation_input_tokens
    text = "".join(b.text for b in whole.content if b.type == "text")
    return text, calls, stop[whole.stop_reason], (sent, usage.output_tokens, usage.cache_read_input_tokens)


BY_SDK = {"chat": chat_by_sdk, "responses": responses_by_sdk, "anthropic": anthropic_by_sdk}


@pytest.fixture
def recorded(rows):
    def described(number, row):
        api = next((api for path, api in APIS.items() if row["endpoint"].endswith(path)), None)
        return number, api, "event-stream" in row["content_type"], row

    return [described(*pair) for pair in enumerate(rows("provider_replies.jsonl"))]


def test_every_reply_reads_as_the_official_sdk_reads_it(recorded, play):
    seen = Counter()
    for number, api, streamed, row in recorded:
        if not api or number in ERRORS or number in REJECTIONS:
            continue
        text, calls, stop, tokens = BY_SDK[api](row["body"], streamed)
        raw = row["body"].encode()
        if streamed:
            reply, shown = play(api, raw)
            assert shown == ("" if stop == "refused" else text), number
            assert play(api, raw, range(len(raw))) == (reply, shown), number
            assert play(api, raw, random.Random(number).sample(range(len(raw)), 40)) == (reply, shown), number
        else:
            reply = get_codec(api).decode(json.loads(raw), CodecOptions("m"))
        assert (reply.text, reply.stop, reply.tokens[:3]) == (text, stop, tokens), number
        for ours, (id_, name, arguments) in zip(reply.calls, calls, strict=True):
            assert (ours.name, json.loads(ours.arguments)) == (name, arguments), number
            assert ours.id == id_ if id_ else ours.id, number
        seen[api] += 1
    assert seen == {"chat": 21, "responses": 5, "anthropic": 8}


def test_every_error_gets_its_class(recorded, play):
    found = {}
    for number, api, _, row in recorded:
        if number in REJECTIONS:
            continue
        if row["status"] != 200:
            fault = classify_error(row["status"], row["body"], {})
        elif number in ERRORS:
            with pytest.raises(Fault) as raised:
                play(api, row["body"].encode(), range(0, len(row["body"]), 7))
            fault = raised.value
        else:
            continue
        found[number] = fault.code, fault.retry
    assert found == ERRORS


def test_a_rejection_is_a_reply_that_is_no_answer(recorded, play):
    whole, streamed = (recorded[number][-1]["body"] for number in REJECTIONS)
    reply = get_codec("chat").reply_in_error(400, whole, CodecOptions("m"))
    assert '"foo": "bar"' in reply.text and "did not match schema" in reply._unclear
    reply, _ = play("chat", streamed.encode(), range(0, len(streamed), 7))
    assert (reply.text, "did not call a tool" in reply._unclear) == ("", True)
