"""Model-written replies and streams in each API's form, whole, cut and damaged."""

import copy
import json
from contextlib import suppress

import pytest
from hypothesis import given, strategies as st

from clearcrew._findings import Fault
from clearcrew._json import dumps
from clearcrew._types import Message, Request, Tokens
from clearcrew.models._codecs import CodecOptions, StreamParser, get_codec

APIS = ("chat", "responses", "anthropic", "ollama")
every_api = pytest.mark.parametrize("api", APIS)
TARGET = CodecOptions("m")
ARGUMENTS = '{"city":"Zürich"}'
JSON = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=5),
    lambda inner: (
        st.lists(inner, max_size=2) | st.dictionaries(st.sampled_from(["type", "error", "x"]), inner)
    ),
    max_leaves=4,
)


def chat(pieces, cut):
    usage = {"prompt_tokens": 10, "completion_tokens": 5, "prompt_tokens_details": {"cached_tokens": 4}}
    reason = "length" if cut else "tool_calls"
    calls = [{"id": id_, "function": {"name": "f", "arguments": ARGUMENTS}} for id_ in "ab"]
    message = {"content": "".join(pieces), "reasoning_content": "SIGNED", "tool_calls": calls}
    deltas = [{"reasoning_content": "SIG"}, {"reasoning_content": "NED"}, *({"content": p} for p in pieces)]
    deltas += [{"tool_calls": [{"index": n, "id": "ab"[n], "function": {"name": "f"}}]} for n in (0, 1)]
    for part in (ARGUMENTS[:5], ARGUMENTS[5:]):
        deltas += [{"tool_calls": [{"index": n, "function": {"arguments": part}}]} for n in (0, 1)]
    events = [{"choices": [{"index": 0, "delta": delta}]} for delta in deltas]
    events.append({"choices": [{"delta": None, "finish_reason": reason}], "usage": usage})
    return {"choices": [{"message": message, "finish_reason": reason}], "usage": usage}, events


def responses(pieces, cut):
    output = [
        {"type": "reasoning", "id": "r", "summary": [], "encrypted_content": "SIGNED"},
        {
            "type": "message",
            "role": "assistant",
            "content": [{"type": "output_text", "text": "".join(pieces)}],
        },
        *({"type": "function_call", "call_id": id_, "name": "f", "arguments": ARGUMENTS} for id_ in "ab"),
    ]
    body = {
        "status": "incomplete" if cut else "completed",
        "incomplete_details": {"reason": "max_output_tokens"} if cut else None,
        "output": output,
        "usage": {"input_tokens": 10, "output_tokens": 5, "input_tokens_details": {"cached_tokens": 4}},
    }
    events = [{"type": "response.output_text.delta", "delta": piece} for piece in pieces]
    events += [{"type": "response.output_item.done", "item": item} for item in output]
    return body, [*events, {"type": f"response.{body['status']}", "response": body | {"output": []}}]


def anthropic(pieces, cut):
    usage = {"input_tokens": 6, "cache_read_input_tokens": 4, "output_tokens": 5}
    reason = "max_tokens" if cut else "tool_use"
    uses = [{"type": "tool_use", "id": id_, "name": "f", "input": json.loads(ARGUMENTS)} for id_ in "ab"]
    thinking = {"type": "thinking", "thinking": "", "signature": "SIGNED"}
    blocks = [
        (thinking | {"signature": ""}, [{"signature": "SIGNED"}]),
        ({"type": "text", "text": ""}, [{"text": piece} for piece in pieces]),
        *(
            (use | {"input": {}}, [{"partial_json": p} for p in (ARGUMENTS[:5], ARGUMENTS[5:])])
            for use in uses
        ),
    ]
    events = [{"type": "message_start", "message": {"usage": usage | {"output_tokens": 1}}}, {"type": "ping"}]
    for index, (block, deltas) in enumerate(blocks):
        events.append({"type": "content_block_start", "index": index, "content_block": block})
        events += [{"type": "content_block_delta", "index": index, "delta": delta} for delta in deltas]
    totals = {"output_tokens": 5, "input_tokens": None}
    events.append({"type": "message_delta", "delta": {"stop_reason": reason}, "usage": totals})
    content = [thinking, {"type": "text", "text": "".join(pieces)}, *uses]
    return {"content": content, "stop_reason": reason, "usage": usage}, events


def ollama(pieces, cut):
    calls = [{"function": {"name": "f", "arguments": json.loads(ARGUMENTS)}}] * 2
    end = {"done": True, "done_reason": "length" if cut else "stop", "prompt_eval_count": 10, "eval_count": 5}
    messages = [{"thinking": "SIGNED"}, *({"content": piece} for piece in pieces), {"tool_calls": calls}]
    events = [{"message": message, "done": False} for message in messages]
    return end | {"message": {"content": "".join(pieces), "thinking": "SIGNED", "tool_calls": calls}}, [
        *events,
        end,
    ]


def sample(api, pieces=("Hé", "llo"), cut=False):
    return {"chat": chat, "responses": responses, "anthropic": anthropic, "ollama": ollama}[api](pieces, cut)


def wire(api, events, end="\n"):
    lines = [dumps(e) if api == "ollama" else f": ping{end}data: {dumps(e)}{end}" for e in events]
    return "".join(line + end for line in lines).encode()


@every_api
@given(st.lists(st.text(), max_size=4), st.sampled_from(["\n", "\r\n", "\r"]), st.lists(st.integers(0, 1500)))
def test_a_stream_cut_anywhere_reads_as_the_whole_body(play, api, pieces, end, cuts):
    body, events = sample(api, pieces)
    reply = get_codec(api).decode(body, TARGET)
    assert play(api, wire(api, events, end), cuts) == (reply, "".join(pieces))
    assert (reply.text, reply.stop) == ("".join(pieces), "tools")
    assert reply.tokens == Tokens(10, 5, 0 if api == "ollama" else 4)
    assert [call[1:] for call in reply.calls] == [("f", ARGUMENTS)] * 2
    assert len({call.id for call in reply.calls}) == 2


@every_api
@given(st.data())
def test_a_stream_that_stops_early_is_never_an_answer(play, api, data):
    raw = wire(api, sample(api)[1]).rstrip()
    with pytest.raises(Fault) as raised:
        play(api, raw[: data.draw(st.integers(0, len(raw) - 1))])
    assert (raised.value.code, raised.value.retry) == ("unavailable", True)
    assert play(api, raw)[0].stop == "tools"


@every_api
def test_a_truncated_reply_is_named_so_even_if_it_has_calls(play, api):
    body, events = sample(api, cut=True)
    for reply in (get_codec(api).decode(body, TARGET), play(api, wire(api, events))[0]):
        assert (reply.text, reply.stop, len(reply.calls)) == ("Héllo", "truncated", 2)


@every_api
def test_thinking_goes_back_only_to_the_model_that_wrote_it(api):
    reply = get_codec(api).decode(sample(api)[0], TARGET)
    said = Message("assistant", reply.text, calls=reply.calls, native=json.loads(dumps(reply.native)))
    for other in APIS:
        for model in ("m", "fallback"):
            sent = dumps(get_codec(other).encode(Request([said]), CodecOptions(model)))
            assert ("SIGNED" in sent) == ((other, model) == (api, "m"))
            assert "Zürich" in sent


def places(node):
    for key in list(node) if isinstance(node, dict) else range(len(node)):
        yield node, key
        if isinstance(node[key], dict | list):
            yield from places(node[key])


@every_api
@pytest.mark.parametrize("streamed", [False, True])
@given(st.data(), JSON)
def test_any_damage_gives_a_usable_reply_or_a_fault(play, api, streamed, data, junk):
    whole = [copy.deepcopy(sample(api)[streamed])]
    spots = list(places(whole[0] if streamed else whole))
    parent, key = spots[data.draw(st.integers(0, len(spots) - 1))]
    parent[key] = junk
    with suppress(Fault):
        reply = play(api, wire(api, whole[0]))[0] if streamed else get_codec(api).decode(whole[0], TARGET)
        assert all(isinstance(text, str) for text in (reply.text, *sum(reply.calls, ())))
        assert all(isinstance(number, int) for number in reply.tokens or ())
        dumps(get_codec(api).encode(Request([reply.message]), TARGET))


@given(
    st.lists(st.sampled_from([b"data:", b"event: error", b"\n", b"\r", b"{}", b"1"]) | st.binary(max_size=3)),
    st.booleans(),
)
def test_any_bytes_parse_the_same_however_they_are_cut(pieces, ndjson):
    def parsed(chunks):
        events = StreamParser(ndjson)
        with suppress(Fault):
            return [event for chunk in chunks for event in events.feed(chunk)] + events.close()

    assert parsed(pieces) == parsed([b"".join(pieces)])


def test_an_endless_line_is_refused():
    events = StreamParser(ndjson=False)
    with pytest.raises(Fault, match="larger than"):
        for _ in range(65):
            events.feed(b"x" * 2**20)


@pytest.mark.parametrize(
    ("api", "event", "code", "billed"),
    [
        (
            "chat",
            {"error": {"code": 429, "message": "Slow."}, "usage": {"prompt_tokens": 3}},
            "rate-limit",
            3,
        ),
        ("anthropic", {"type": "error", "error": {"type": "overloaded_error"}}, "unavailable", 10),
        ("responses", {"type": "error", "code": "insufficient_quota", "message": "Pay."}, "quota", None),
        (
            "responses",
            {"type": "response.failed", "response": {"error": {"code": "server_error"}}},
            "unavailable",
            None,
        ),
        ("ollama", {"error": "the runner stopped"}, "unavailable", None),
    ],
)
def test_an_error_inside_a_stream_is_named_and_billed(play, api, event, code, billed):
    with pytest.raises(Fault) as raised:
        play(api, wire(api, [*sample(api)[1][:-1], event]))
    assert (raised.value.code, raised.value.tokens and raised.value.tokens.input) == (code, billed)


def test_empty_choices_are_a_billed_fault():
    with pytest.raises(Fault, match="no choices") as raised:
        get_codec("chat").decode({"choices": [], "usage": {"prompt_tokens": 7}}, TARGET)
    assert (raised.value.retry, raised.value.tokens) == (True, Tokens(7, 0))


@pytest.mark.parametrize(
    ("api", "body", "stop"),
    [
        ("chat", {"choices": [{"message": {"refusal": "No."}}]}, "refused"),
        ("chat", {"choices": [{"finish_reason": "content_filter"}]}, "filtered"),
        ("chat", {"choices": [{"message": {}, "finish_reason": "novel"}]}, "unknown"),
        (
            "responses",
            {"output": [{"type": "message", "content": [{"type": "refusal", "refusal": "No."}]}]},
            "refused",
        ),
        (
            "responses",
            {"output": [], "status": "incomplete", "incomplete_details": {"reason": "content_filter"}},
            "filtered",
        ),
        ("anthropic", {"content": [], "stop_reason": "refusal"}, "refused"),
        ("anthropic", {"content": [], "stop_reason": "pause_turn"}, "unknown"),
        ("ollama", {"message": {}, "done_reason": "load"}, "unknown"),
    ],
)
def test_a_reply_that_did_not_end_well_says_how(api, body, stop):
    reply = get_codec(api).decode(body, TARGET)
    assert (reply.stop, reply.tokens) == (stop, None)


def test_gemini_calls_without_indexes_stay_apart_and_keep_their_signature(play):
    signed = {"extra_content": {"google": {"thought_signature": "S"}}}
    calls = [{"id": "", "function": {"name": "f", "arguments": ARGUMENTS}} | extra for extra in (signed, {})]
    events = [{"choices": [{"delta": {"tool_calls": [call]}, "finish_reason": "stop"}]} for call in calls]
    reply, _ = play("chat", wire("chat", events))
    first, second = get_codec("chat").encode(Request([reply.message]), TARGET)["messages"][0]["tool_calls"]
    assert (first["extra_content"], second.get("extra_content")) == (signed["extra_content"], None)
    assert [first["id"], second["id"]] == [call.id for call in reply.calls]
    assert first["id"] != second["id"]
