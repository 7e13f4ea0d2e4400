"""Repairs to replies as small models write them: think blocks, wrapped arguments, and text tool calls.

Each repair adds its name to `Reply.repairs`, which the journal keeps.
"""

from __future__ import annotations

import re
from dataclasses import replace

from clearcrew._json import Json
from clearcrew._json_syntax import parse_whole, write_json
from clearcrew._tool_names import find_name
from clearcrew._types import Reply, Request, ToolCall

_THINKING = re.compile(r"\s*(?:<(think|thinking)>|\[THINK\])")
_LONE_END = re.compile(r"^</think>[ \t]*$", re.M)
_CALL_MARKS = (
    "{",
    "<function=",
    "Action",
    "action input",
    "ACTION",
    "_call",
    "tool_code",
    "tool_use",
    "TOOL",
    "default_api.",
    "python_tag",
    "invoke name=",
    "\u2581call",
)
_WRAPPERS = ("arguments", "properties", "parameters", "args", "kwargs", "input")
_BESIDE_WRAPPER = ("name", "type")
_MOST_WRAPPINGS = 3


def repair_reply(reply: Reply, request: Request) -> Reply:
    """The reply that the model meant, with no think block and with its tool calls in their usual form."""
    if "</think" in reply.text or _THINKING.match(reply.text):
        reply = without_thinking(reply)
    if not request.tools or reply.stop not in ("end", "tools"):
        return reply
    if reply.text and not reply._unclear and _may_hold_call(reply.text):
        from clearcrew.models._text_calls import with_text_tool_calls  # its patterns are slow to compile

        reply = with_text_tool_calls(reply, request)
    if reply.calls:
        calls = [_unwrap_arguments(call, request) for call in reply.calls]
        if calls != list(reply.calls):
            reply = replace(reply, calls=calls, repairs=(*reply.repairs, "unwrapped tool arguments"))
    return reply


def _may_hold_call(text: str) -> bool:
    return any(mark in text for mark in _CALL_MARKS) or text.rstrip("`] \n").endswith(")")


def without_thinking(reply: Reply) -> Reply:
    """The reply without the think blocks at its start. Tags further on are part of the answer."""
    text, position = reply.text, 0
    while opening := _THINKING.match(text, position):
        closing = f"</{opening[1]}>" if opening[1] else "[/THINK]"
        end = text.find(closing, opening.end())
        position = len(text) if end < 0 else end + len(closing)
    # Some chat templates write the opening tag themselves.
    lone = None if position else _LONE_END.search(text)
    is_in_data = text.lstrip().startswith(('{"', "{\n", "[{", '["'))
    if lone and not is_in_data and not any(mark in text[: lone.start()] for mark in ("<think>", "```")):
        position = lone.end()
    if not position:
        return reply
    return replace(reply, text=text[position:].lstrip(), repairs=(*reply.repairs, "removed a think block"))


def _unwrap_arguments(call: ToolCall, request: Request) -> ToolCall:
    written = call.arguments
    if written.startswith("{") and not any(f'"{wrapper}"' in written for wrapper in _WRAPPERS):
        return call
    schemas = {tool.name: tool.parameters for tool in request.tools}
    schema = schemas.get(find_name(call.name, schemas) or "")
    if schema is None:
        return call
    value = given = _json_or_none(written)
    for _ in range(_MOST_WRAPPINGS):
        if isinstance(value, str):
            value = _json_or_none(value)
        elif isinstance(inner := _wrapper_content(value, schema), dict):
            value = inner
    if isinstance(value, dict) and value is not given:
        return call._replace(arguments=write_json(value))
    return call


def _wrapper_content(value: Json, schema: dict[str, Json]) -> Json:
    """What a wrapper holds, unless the tool may really take an argument of that name."""
    fields = schema.get("properties") or {}
    if not isinstance(value, dict) or value.keys() & fields or schema.get("additionalProperties"):
        return None
    keys = [key for key in value if key not in _BESIDE_WRAPPER]
    if len(keys) != 1 or keys[0] not in _WRAPPERS:
        return None
    inner = value[keys[0]]
    return _json_or_none(inner) if isinstance(inner, str) else inner


def _json_or_none(text: str) -> Json:
    try:
        value, _, is_repaired = parse_whole(text)
    except ValueError:
        return None
    return None if is_repaired else value
