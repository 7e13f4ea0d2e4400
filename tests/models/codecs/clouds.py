"""Replies in Gemini's and Converse's forms, and the official SDKs' judgement of requests."""

import json
import re
import struct
import warnings
from base64 import b64decode
from functools import cache
from itertools import pairwise
from zlib import crc32

from clearcrew._json import dumps
from clearcrew._types import Request
from clearcrew.models._codecs import CodecOptions, get_codec

EVENT_STREAM = "application/vnd.amazon.eventstream"


def gemini(*parts, reason="STOP", **candidate):
    content = {"role": "model", "parts": [{"text": p} if isinstance(p, str) else p for p in parts]}
    ending = {"finishReason": reason} if reason else {}
    usage = {"promptTokenCount": 100, "candidatesTokenCount": 10, "totalTokenCount": 110}
    return {"candidates": [{"content": content, **ending, **candidate}], "usageMetadata": usage}


def sse(*events):
    return "".join(f"data: {json.dumps(event, ensure_ascii=False)}\r\n\r\n" for event in events).encode()


def converse(*blocks, reason="end_turn"):
    content = [{"text": block} if isinstance(block, str) else block for block in blocks]
    usage = {"inputTokens": 100, "outputTokens": 10, "totalTokens": 110}
    return {
        "output": {"message": {"role": "assistant", "content": content}},
        "stopReason": reason,
        "usage": usage,
    }


def raw_frame(headers, payload):
    prelude = struct.pack(">II", len(headers) + len(payload) + 16, len(headers))
    start = prelude + struct.pack(">I", crc32(prelude)) + headers + payload
    return start + struct.pack(">I", crc32(start))


def text_headers(headers):
    return b"".join(
        bytes([len(name)]) + name.encode() + struct.pack(">BH", 7, len(value)) + value.encode()
        for name, value in headers.items()
    )


def frame(name, payload, kind="event"):
    headers = {f":{kind}-type": name, ":content-type": "application/json", ":message-type": kind}
    return raw_frame(text_headers(headers), json.dumps(payload, ensure_ascii=False).encode())


def frames(events):
    return b"".join(frame(name, payload) for name, payload in events)


def converse_events(body, split=lambda text: [text[:3], text[3:]]):
    """The events in which Bedrock would stream this reply."""
    events = [("messageStart", {"role": "assistant"})]
    for index, block in enumerate(body["output"]["message"]["content"]):
        at = {"contentBlockIndex": index}
        if use := block.get("toolUse"):
            head = {key: value for key, value in use.items() if key != "input"}
            events.append(("contentBlockStart", {**at, "start": {"toolUse": head}}))
            written = json.dumps(use["input"]) if use["input"] else ""
            deltas = [{"toolUse": {"input": piece}} for piece in split(written)]
        elif "text" in block:
            deltas = [{"text": piece} for piece in split(block["text"])]
        elif reasoning := block["reasoningContent"].get("reasoningText"):
            deltas = [{"reasoningContent": {"text": piece}} for piece in split(reasoning["text"])]
            deltas += [{"reasoningContent": {key: reasoning[key]}} for key in reasoning if key == "signature"]
        else:
            deltas = [block]
        events += [("contentBlockDelta", {**at, "delta": delta}) for delta in deltas]
        events.append(("contentBlockStop", at))
    return [
        *events,
        ("messageStop", {"stopReason": body["stopReason"]}),
        ("metadata", {"usage": body["usage"]}),
    ]


def sent(api, model, messages, *, options=None, **request):
    """Our request, as it goes on the wire, once the official SDK has found nothing wrong with it."""
    codec_options = CodecOptions(model, **options or {})
    body = json.loads(dumps(get_codec(api).encode(Request(messages, **request), codec_options)))
    if api == "gemini":
        check_gemini(body)
    else:
        check_converse(body, stream=request.get("stream", False))
    return body


@cache
def _gemini_request_type():
    from google.genai import types
    from pydantic import BaseModel

    class GenerateContentRequest(BaseModel, extra="forbid"):
        contents: list[types.Content]
        systemInstruction: types.Content | None = None
        tools: list[types.Tool] | None = None
        toolConfig: types.ToolConfig | None = None
        safetySettings: list[types.SafetySetting] | None = None
        serviceTier: types.ServiceTier | None = None
        generationConfig: types.GenerationConfig | None = None

    return GenerateContentRequest


def check_gemini(body):
    """google-genai's types, which forbid other fields, and the rules for turns, which they leave to the server."""
    request_type = _gemini_request_type()
    with warnings.catch_warnings():
        warnings.simplefilter("error")  # a value that an enum lacks is only a warning
        contents = request_type.model_validate_json(json.dumps(body)).contents
    assert contents[0].role == "user"
    assert all(content.parts for content in contents)
    for before, content in pairwise(contents):
        calls = [(p.function_call.id, p.function_call.name) for p in before.parts if p.function_call]
        results = [p.function_response for p in content.parts if p.function_response]
        assert [(result.id, result.name) for result in results] == calls
        assert len(results) in (0, len(content.parts))


@cache
def bedrock_model():
    import botocore.session

    return botocore.session.get_session().get_service_model("bedrock-runtime")


def _with_blobs(value, shape):
    """Decodes base64, and checks the enums, patterns and upper limits that ParamValidator leaves out."""
    if shape.type_name == "structure" and not shape.is_document_type:
        members = shape.members
        return {
            key: _with_blobs(each, members[key]) if key in members else each for key, each in value.items()
        }
    if shape.type_name == "list":
        return [_with_blobs(each, shape.member) for each in value]
    if shape.type_name == "string":
        assert value in shape.metadata.get("enum", [value])
        assert re.fullmatch(shape.metadata.get("pattern", "(?s).*"), value)
        assert len(value) <= shape.metadata.get("max", len(value))
    return b64decode(value, validate=True) if shape.type_name == "blob" else value


def check_converse(body, *, stream=False):
    """botocore's model of the service, and the rules for turns, which it leaves to the server."""
    from botocore.validate import ParamValidator

    shape = bedrock_model().operation_model("ConverseStream" if stream else "Converse").input_shape
    report = ParamValidator().validate(_with_blobs(body, shape) | {"modelId": "m"}, shape)
    assert not report.has_errors(), report.generate_report()
    messages = body["messages"]
    assert [each["role"] for each in messages] == [("user", "assistant")[n % 2] for n in range(len(messages))]
    assert all(message["content"] for message in messages)
    blocks = [block for message in messages for block in message["content"]]
    results = [block["toolResult"] for block in blocks if "toolResult" in block]
    inner = [block for result in results for block in result["content"]]
    assert all(block["text"].strip() for block in blocks + inner + body.get("system", []) if "text" in block)
    assert "toolConfig" in body or not results
    for before, message in pairwise(messages):
        calls = [b["toolUse"] for b in before["content"] if "toolUse" in b and "type" not in b["toolUse"]]
        answers = [block["toolResult"] for block in message["content"][: len(calls)]]
        assert [each["toolUseId"] for each in answers] == [each["toolUseId"] for each in calls]
