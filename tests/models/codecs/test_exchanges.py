"""Real requests with their replies: what the official SDKs read in each reply, and what we would send next."""

import json
import random
import re
from base64 import b64decode
from collections import Counter
from typing import NamedTuple
from urllib.parse import unquote

import pytest
from models.codecs.clouds import EVENT_STREAM, bedrock_model, sent
from models.codecs.test_recorded import chat_by_sdk, events_of, responses_by_sdk

from clearcrew._findings import Fault
from clearcrew._types import Message, Request, ToolSpec
from clearcrew.models._codecs import CodecOptions, classify_error, get_codec
from clearcrew.models._repair import repair_reply
from clearcrew.models._settings import Quirks

APIS = {
    r"/model/(.+)/converse(?:-stream)?$": "converse",
    r"/models/(.+):(?:generate|streamGenerate)Content$": "gemini",
    r"/chat/completions$": "chat",
    r"/responses$": "responses",
}
# Model-labelled, by line from 0.
ERRORS = {
    **dict.fromkeys((16, 17, 18, 19, 20, 21, 31, 55, 82), ("bad-request", False)),
    54: ("rate-limit", True),
    75: ("refused", False),
    83: ("context-overflow", False),
}
REJECTED_CALL = 69
OTHER_ENDPOINTS = [38, 71]  # a batch and an embedding
TOOLS = [ToolSpec("any", "", {})]
ASK = Message("user", "Go.")


class Exchange(NamedTuple):
    number: int
    api: str
    model: str
    row: dict

    @property
    def raw(self):
        return b64decode(self.row["body_base64"]) if "body_base64" in self.row else self.row["body"].encode()

    @property
    def is_stream(self):
        return "stream" in self.row["content_type"]

    def read(self, cuts=()):
        """Our reply, and the text that was shown on the way."""
        codec, raw = get_codec(self.api), self.raw
        options = CodecOptions(self.model, quirks=Quirks(reports_cost=self.row["provider"] == "openrouter"))
        if self.row["status"] != 200:
            raise classify_error(self.row["status"], self.row["body"], {})
        if not self.is_stream:
            return codec.decode(json.loads(raw), options), None
        parser, assembler, edges = (
            codec.stream_parser(),
            codec.assembler(options),
            [0, *sorted(cuts), len(raw)],
        )
        events = [event for n, end in enumerate(edges[1:]) for event in parser.feed(raw[edges[n] : end])]
        shown = "".join([assembler.feed(event) for event in events + parser.close()])
        return assembler.finish(), shown

    def our_request(self, messages):
        if self.api in ("gemini", "converse"):
            return sent(self.api, self.model, messages, tools=TOOLS)
        return get_codec(self.api).encode(Request(messages, TOOLS), CodecOptions(self.model))


@pytest.fixture
def exchanges(rows):
    all_rows, found = rows("provider_exchanges.jsonl"), []
    for number, row in enumerate(all_rows):
        for pattern, api in APIS.items():
            if match := re.search(pattern, row["endpoint"]):
                model = unquote(match[1]) if match.groups() else row["request"]["model"]
                found.append(Exchange(number, api, model, row))
    assert sorted([each.number for each in found] + OTHER_ENDPOINTS) == list(range(len(all_rows)))
    return found


@pytest.fixture
def answered(exchanges):
    return [each for each in exchanges if each.number not in (*ERRORS, REJECTED_CALL)]


def gemini_by_sdk(exchange):
    from google.genai.types import GenerateContentResponse

    body = exchange.row["body"]
    chunks = [
        GenerateContentResponse._from_response(response=each, kwargs={})
        for each in (events_of(body) if exchange.is_stream else [json.loads(body)])
    ]
    calls = [(call.id, call.name, call.args) for chunk in chunks for call in chunk.function_calls or ()]
    assert chunks[-1].candidates[0].finish_reason == "STOP"
    usage = chunks[-1].usage_metadata
    sent_tokens = usage.prompt_token_count + (usage.tool_use_prompt_token_count or 0)
    tokens = sent_tokens, usage.total_token_count - sent_tokens, usage.cached_content_token_count or 0
    text = "".join(chunk.text or "" for chunk in chunks)
    return text, calls, "tools" if calls else "end", (*tokens, 0, usage.thoughts_token_count or 0)


def converse_events_by_sdk(raw):
    from botocore.eventstream import EventStreamBuffer
    from botocore.parsers import EventStreamJSONParser

    buffer, shape = EventStreamBuffer(), bedrock_model().shape_for("ConverseStreamOutput")
    buffer.add_data(raw)
    return [EventStreamJSONParser().parse(message.to_response_dict(), shape) for message in buffer]


def converse_by_sdk(exchange):
    from botocore.parsers import RestJSONParser

    if exchange.row["content_type"] == EVENT_STREAM:
        whole, uses, text = {}, {}, ""
        for event in converse_events_by_sdk(exchange.raw):
            whole |= event.get("messageStop", {}) | event.get("metadata", {})
            if (start := event.get("contentBlockStart")) and "toolUse" in start["start"]:
                uses[start["contentBlockIndex"]] = start["start"]["toolUse"] | {"input": ""}
            if piece := event.get("contentBlockDelta"):
                text += piece["delta"].get("text", "")
                if "toolUse" in piece["delta"]:
                    uses[piece["contentBlockIndex"]]["input"] += piece["delta"]["toolUse"]["input"]
        uses = [use | {"input": json.loads(use["input"] or "{}")} for use in uses.values()]
    else:
        response = {"status_code": 200, "headers": {}, "body": exchange.raw}
        whole = RestJSONParser().parse(response, bedrock_model().shape_for("ConverseResponse"))
        blocks = whole["output"]["message"]["content"]
        texts = [
            each for block in blocks for each in block.get("citationsContent", {}).get("content", [block])
        ]
        text = "".join(each.get("text", "") for each in texts)
        uses = [block["toolUse"] for block in blocks if "toolUse" in block]
    calls = [(u["toolUseId"], u["name"], u["input"]) for u in uses if u.get("type") != "server_tool_use"]
    usage = whole["usage"]
    tokens = usage["totalTokens"] - usage["outputTokens"], usage["outputTokens"]
    cache = usage.get("cacheReadInputTokens", 0), usage.get("cacheWriteInputTokens", 0)
    return text, calls, {"end_turn": "end", "tool_use": "tools"}[whole["stopReason"]], (*tokens, *cache)


BY_SDK = {
    "gemini": gemini_by_sdk,
    "converse": converse_by_sdk,
    "chat": lambda exchange: chat_by_sdk(exchange.row["body"], exchange.is_stream),
    "responses": lambda exchange: responses_by_sdk(exchange.row["body"], exchange.is_stream),
}


def test_every_reply_reads_as_the_official_sdk_reads_it(answered):
    for exchange in answered:
        text, calls, stop, tokens = BY_SDK[exchange.api](exchange)
        (reply, shown), number, size = exchange.read(), exchange.number, len(exchange.raw)
        assert (reply.text, reply.stop, reply.tokens[: len(tokens)]) == (text, stop, tokens), number
        for ours, (id_, name, arguments) in zip(reply.calls, calls, strict=True):
            assert (ours.name, json.loads(ours.arguments)) == (name, arguments), number
            assert ours.id == id_ if id_ else ours.id, number
        if exchange.is_stream:
            assert shown == text, number
            assert exchange.read(range(size)) == (reply, shown), number
            assert exchange.read(random.Random(number).sample(range(size), 40)) == (reply, shown), number
        if exchange.row["provider"] == "openrouter":
            assert reply._usd == json.loads(exchange.raw)["usage"]["cost"], number
    assert Counter(each.api for each in answered) == {"gemini": 45, "converse": 25, "chat": 3, "responses": 2}


def test_every_error_gets_its_class(exchanges):
    faults = {}
    for exchange in exchanges:
        if exchange.number in ERRORS:
            with pytest.raises(Fault) as raised:
                exchange.read()
            faults[exchange.number] = raised.value
    assert {number: (fault.code, fault.retry) for number, fault in faults.items()} == ERRORS
    assert 48 <= faults[54].wait < 49


def test_a_call_that_groq_rejected_is_read_from_the_error(exchanges):
    row = next(each.row for each in exchanges if each.number == REJECTED_CALL)
    tools = [ToolSpec(**tool["function"]) for tool in row["request"]["tools"]]
    reply = get_codec("chat").reply_in_error(row["status"], row["body"], CodecOptions("m"))
    (call,) = repair_reply(reply, Request([ASK], tools)).calls
    assert (call.name, json.loads(call.arguments)) == ("get_something_by_name", {"foo": "bar"})


def marks_in(value):
    """What a provider checks in past turns, in order: signatures, reasoning, calls and their ids."""
    if isinstance(value, list):
        return [mark for each in value for mark in marks_in(each)]
    if not isinstance(value, dict):
        return []
    marks = []
    for key, each in sorted((key.replace("_", "").lower(), each) for key, each in value.items()):
        if key == "thoughtsignature":  # google-genai writes it in base64's other alphabet
            marks.append((key, each.replace("-", "+").replace("_", "/")))
        elif key in ("functioncall", "functionresponse"):
            given = each.get("id", "")  # pydantic-ai sends ids that it made up
            marks.append((key, "" if given.startswith("pyd_ai_") else given, each["name"], each.get("args")))
        elif key in ("tooluse", "toolresult"):
            marks.append((key, each["toolUseId"], each.get("name"), each.get("input")))
        elif key == "toolcalls":
            marks += [(key, call["id"], call["function"]) for call in each or ()]
        elif key in ("reasoningcontent", "reasoningdetails", "encryptedcontent", "toolcallid"):
            marks += [(key, each)] if each else []
        else:
            marks += marks_in(each)
    return marks


def turns_of(request):
    return request.get("contents") or request.get("messages") or request["input"]


def as_reply(api, turn):
    """The body in which a past turn must have come."""
    if api == "converse":
        return {"output": {"message": turn}, "stopReason": "end_turn"}
    if api == "chat":
        return {"choices": [{"message": turn, "finish_reason": "stop"}]}
    text = re.sub(r'"id": "pyd_ai_\w+", ', "", json.dumps(turn))
    text = text.replace('"function_call"', '"functionCall"').replace(
        '"thought_signature"', '"thoughtSignature"'
    )
    return {"candidates": [{"content": json.loads(text), "finishReason": "STOP"}]}


def after(reply):
    return [reply.message, *([Message("tool", "Done.", answers=call) for call in reply.calls] or [ASK])]


def test_each_recorded_history_is_sent_with_all_that_the_recorded_request_had(exchanges):
    kinds = Counter()
    for exchange in exchanges:
        if wanted := marks_in(turns := turns_of(exchange.row["request"])):
            messages, codec = [ASK], get_codec(exchange.api)
            for turn in turns:
                if turn["role"] in ("assistant", "model"):
                    messages += after(
                        codec.decode(as_reply(exchange.api, turn), CodecOptions(exchange.model))
                    )
            assert marks_in(turns_of(exchange.our_request(messages))) == wanted, exchange.number
            kinds.update(mark[0] for mark in wanted)
    assert kinds.keys() >= {
        "thoughtsignature",
        "reasoningcontent",
        "functionresponse",
        "tooluse",
        "toolcalls",
    }


def test_the_request_after_a_reply_carries_what_the_recorded_next_request_did(answered, exchanges):
    pairs = []
    for exchange in answered:
        cassette, _, position = exchange.row["source"].rpartition("#")
        for following in exchanges:
            if following.row["source"] == f"{cassette}#{int(position) + 1}":
                before, then = (marks_in(turns_of(each.row["request"])) for each in (exchange, following))
                ours = exchange.our_request([ASK, *after(exchange.read()[0])])
                assert marks_in(turns_of(ours)) == then[len(before) :], exchange.number
                pairs.append((exchange.number, following.number))
    assert {(14, 20), (22, 27), (65, 64), (66, 61), (88, 87)} <= set(pairs)


def test_every_signature_and_call_id_in_a_reply_goes_back(answered):
    count = 0
    for exchange in answered:
        request = json.dumps(exchange.our_request([ASK, *after(exchange.read()[0])]))
        marks = r'"(?:thoughtSignature|signature|redactedContent|toolUseId)": ?"([^"]+)"'
        wanted = re.findall(marks, exchange.raw.decode(errors="replace"))
        wanted += [id_ for id_, _, _ in BY_SDK[exchange.api](exchange)[1] if id_]
        assert [mark for mark in wanted if mark not in request] == [], exchange.number
        assert "skip_thought_signature" not in request, exchange.number
        count += len(wanted)
    assert count > 40
