"""Replies as small models write them, made into what they meant. Each repair is named."""

from __future__ import annotations

import json
import re
from dataclasses import replace

from clearcrew._json import Json, dumps
from clearcrew._types import Reply, Request, ToolCall
from clearcrew.models._codecs.base import call_id

_THINKING = re.compile(r"\s*(?:<(think|thinking)>|\[THINK\])")
_LONE_END = re.compile(r"^</think>[ \t]*$", re.M)
_MAY_CALL = ("{", "<function=", "Action Input")
_WRAPPERS = ("arguments", "properties", "parameters", "args", "kwargs", "input")
_BESIDE_WRAPPER = ("name", "type")
_MOST_WRAPPINGS = 3


def mend(reply: Reply, request: Request) -> Reply:
    if "</think" in reply.text or _THINKING.match(reply.text):
        reply = without_thinking(reply)
    if not request.tools or reply.stop not in ("end", "tools"):
        return reply
    if not reply.calls and not request.must_answer and any(mark in reply.text for mark in _MAY_CALL):
        reply = _with_written_calls(reply, request)
    if reply.calls:
        calls = [_unwrapped(call, request) for call in reply.calls]
        if calls != list(reply.calls):
            reply = replace(reply, calls=calls, repairs=(*reply.repairs, "unwrapped tool arguments"))
    return reply


def without_thinking(reply: Reply) -> Reply:
    """Thinking comes first. Tags further on are part of the answer."""
    text, position = reply.text, 0
    while opening := _THINKING.match(text, position):
        closing = f"</{opening[1]}>" if opening[1] else "[/THINK]"
        end = text.find(closing, opening.end())
        position = len(text) if end < 0 else end + len(closing)
    # Some chat templates write the opening tag themselves.
    lone = None if position else _LONE_END.search(text)
    if lone and not any(mark in text[: lone.start()] for mark in ("<think>", "```")):
        position = lone.end()
    if not position:
        return reply
    return replace(reply, text=text[position:].lstrip(), repairs=(*reply.repairs, "removed a think block"))


def _with_written_calls(reply: Reply, request: Request) -> Reply:
    from clearcrew.models._codecs.written import find_calls

    if not (found := find_calls(reply.text, request)):
        return reply
    calls = [
        ToolCall(call_id(len(request.messages), position), name, arguments)
        for position, (name, arguments) in enumerate(found.calls)
    ]
    repairs = (*reply.repairs, f"read a tool call written as text ({found.form})")
    # The provider's own form of the turn has no calls for the results to answer.
    return replace(reply, text=found.preamble, calls=calls, stop="tools", native=(), repairs=repairs)


def _unwrapped(call: ToolCall, request: Request) -> ToolCall:
    written = call.arguments
    if written.startswith("{") and not any(f'"{wrapper}"' in written for wrapper in _WRAPPERS):
        return call
    schema = next((tool.parameters for tool in request.tools if tool.name == call.name), None)
    if schema is None:
        return call
    value = given = _loaded(written)
    for _ in range(_MOST_WRAPPINGS):
        if isinstance(value, str):
            value = _loaded(value)
        elif isinstance(inner := _inside(value, schema), dict):
            value = inner
    return call._replace(arguments=dumps(value)) if isinstance(value, dict) and value is not given else call


def _inside(value: Json, schema: dict[str, Json]) -> Json:
    """What a wrapper holds, unless the tool may really take an argument of that name."""
    fields = schema.get("properties") or {}
    if not isinstance(value, dict) or value.keys() & fields or schema.get("additionalProperties"):
        return None
    keys = [key for key in value if key not in _BESIDE_WRAPPER]
    if len(keys) != 1 or keys[0] not in _WRAPPERS:
        return None
    inner = value[keys[0]]
    return _loaded(inner) if isinstance(inner, str) else inner


def _loaded(text: str) -> Json:
    try:
        return json.loads(text, strict=False)
    except (ValueError, RecursionError):
        return None
