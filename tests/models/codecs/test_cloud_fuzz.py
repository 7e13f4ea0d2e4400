"""Random replies of Gemini's API and of Converse. CLEARCREW_FUZZ_CASES sets how many of each kind."""

import json
import random
from contextlib import suppress

import pytest
from models.codecs.clouds import converse, converse_events, frame, frames, gemini, sent, sse
from models.test_fuzz import CASES, any_object, played, split, text_of

from clearcrew._findings import Fault
from clearcrew._types import Message, Request, ToolCall, ToolSpec
from clearcrew.models._codecs import CodecOptions, get_codec

TOOLS = [ToolSpec("find", "", {})]
MODELS = {
    "gemini": ["gemini-2.5-flash", "gemini-3.5-flash", "gemma-3-27b-it"],
    "converse": ["anthropic.claude-sonnet-4-6", "amazon.nova-lite-v1:0", "mistral.pixtral-large-2502-v1:0"],
}


def any_reply(rng, api):
    """A reply's text and calls, its whole body, and its stream's events up to the one that ends it."""
    text, thought = text_of(rng), text_of(rng)
    calls = [(rng.choice(["find", "run"]), any_object(rng)) for _ in range(rng.randrange(4))]
    if api == "converse":
        reasoning = {"reasoningContent": {"reasoningText": {"text": thought, "signature": "c2ln"}}}
        uses = [
            {"toolUse": {"toolUseId": f"t{n}", "name": name, "input": arguments}}
            for n, (name, arguments) in enumerate(calls)
        ]
        body = converse(reasoning, text, *uses)
        return text, calls, body, converse_events(body, lambda whole: split(rng, whole))[:-1]
    parts = [{"text": piece, "thought": True} for piece in split(rng, thought)]
    parts += [{"text": piece} for piece in split(rng, text)]
    parts += [{"functionCall": {"name": name, "args": arguments}} for name, arguments in calls]
    parts = [part | {"thoughtSignature": "c2ln"} if rng.random() < 0.3 else part for part in parts]
    events = [gemini(*some, reason=None) for some in split(rng, parts)]
    return text, calls, gemini(*parts), [*events, gemini()]


def framed(api, events):
    return frames(events) if api == "converse" else sse(*events)


def a_stream_gives_all_of_its_reply_or_nothing(rng, api):
    text, calls, _, events = any_reply(rng, api)
    raw, at = framed(api, events), rng.randrange(len(events))
    error = frame("internalServerException", {}, "exception") if api == "converse" else sse({"error": "no"})
    assert played(rng, api, raw) == (text, calls), raw
    assert played(rng, api, raw[: rng.randrange(len(raw.rstrip()))]) is None, raw
    assert played(rng, api, framed(api, events[:at])) is None, raw
    assert played(rng, api, framed(api, events[:at]) + error + framed(api, events[at:])) is None, raw


def spoilt(rng, value):
    """The value with one part of it, at any depth, gone or of another type."""
    if not (value and isinstance(value, dict | list)) or rng.random() < 0.15:
        return rng.choice([None, "", "x", 0, 1.5, True, [], [None], ["x"], {}, {"x": 1}])
    copy = value.copy()
    key = rng.choice(list(copy) if isinstance(copy, dict) else range(len(copy)))
    if rng.random() < 0.15:
        del copy[key]
    else:
        copy[key] = spoilt(rng, copy[key])
    return copy


def a_reply_of_any_shape_is_a_fault_or_can_be_sent_back(rng, api):
    _, _, body, events = any_reply(rng, api)
    codec, options, at = get_codec(api), CodecOptions("m"), rng.randrange(len(events))
    events = [dict([event]) for event in events] if api == "converse" else events
    events[at] = spoilt(rng, events[at])
    for given in (events, None):
        with suppress(Fault):
            assembler = codec.assembler(options)
            shown = [assembler.feed(event) for event in given or ()]
            reply = assembler.finish() if given else codec.decode(spoilt(rng, body), options)
            assert all(isinstance(each, str) for each in [reply.text, *shown, *sum(reply.calls, ())])
            results = [Message("tool", "Done.", answers=call) for call in reply.calls]
            assert codec.encode(Request([reply.message, *results], TOOLS), options)


def any_conversation_makes_a_valid_request_that_loses_no_text(rng, api):
    model, messages = rng.choice(MODELS[api]), []

    def content():
        return rng.choice(["", " ", f"word{len(messages)}."])

    def images():
        return ["data:image/png;base64,AAAA"] * rng.choice([0, 0, 1, 2])

    for _ in range(rng.randrange(7)):
        role = rng.choice(["system", "user", "assistant", "assistant"])
        calls = [ToolCall(f"{n}{text_of(rng)}", "find", text_of(rng)) for n in range(rng.randrange(3))]
        calls = calls if role == "assistant" else []
        messages.append(Message(role, content(), calls=calls, images=images() if role == "user" else ()))
        for call in calls:
            messages.append(
                Message("tool", content(), answers=call, images=images(), failed=rng.random() < 0.3)
            )
    body = json.dumps(
        sent(api, model, messages, tools=rng.choice([TOOLS, ()]), must_answer=rng.random() < 0.3)
    )
    assert all(message.content.strip() in body for message in messages), body
    assert body.count("AAAA") == sum(len(message.images) for message in messages), body


CHECKS = [
    a_stream_gives_all_of_its_reply_or_nothing,
    a_reply_of_any_shape_is_a_fault_or_can_be_sent_back,
    any_conversation_makes_a_valid_request_that_loses_no_text,
]


@pytest.mark.parametrize("api", MODELS)
@pytest.mark.parametrize("check", CHECKS)
def test_random_exchanges(check, api):
    for seed in range(CASES):
        check(random.Random(seed), api)
