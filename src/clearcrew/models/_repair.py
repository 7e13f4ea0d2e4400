"""Repairs to replies as small models write them: think blocks, wrapped arguments, and text tool calls.

Each repair adds its name to `Reply.repairs`, which the journal keeps.
"""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import replace
from itertools import islice

from clearcrew._json import Json
from clearcrew._json_syntax import parse_whole, write_json
from clearcrew._tool_names import find_name
from clearcrew._types import Message, Reply, Request, ToolCall
from clearcrew.models._typed_answer import restore_answer

REJECTED = "read a reply that the provider rejected"

_THINKING = re.compile(r"\s*(?:<(think|thinking)>|\[THINK\])")
_END = "</think>"
_END_ON_OWN_LINE = re.compile(r"^</think>[ \t]*\r?$", re.M)
_MOST_ENDS = 16
# Thinking runs straight into its closing tag, or ends a sentence or line first. A quoted tag is a word in a sentence.
_TOUCHES_END = re.compile(r"[\w.!?)\]}$\u3002\uff01\uff1f]\Z|[.!?][\"'\u201d]\Z")
_STOPS_BEFORE_END = re.compile(r"(?:\A|(?<!e\.g)(?<!i\.e)[.!?\u3002\uff01\uff1f]) *\Z")
_SENTENCE_GOES_ON = re.compile(r" +[a-z(]|[.,;:)'\u201d]")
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
        reply = without_thinking(reply, request.messages)
    if REJECTED in reply.repairs and reply._unclear and not request.tools:
        return replace(reply, text="")  # a listener would be shown it as the answer
    if request.schema and (answer := restore_answer(reply.text, request.schema)) != reply.text:
        reply = replace(reply, text=answer)
    if not request.tools or reply.stop not in ("end", "tools"):
        return reply
    is_unread = not reply._unclear or REJECTED in reply.repairs
    if reply.text and is_unread and _may_hold_call(reply.text):
        from clearcrew.models._text_calls import with_text_tool_calls  # its patterns are slow to compile

        reply = with_text_tool_calls(reply, request)
    if reply.calls:
        calls = [_unwrap_arguments(call, request) for call in reply.calls]
        if calls != list(reply.calls):
            reply = replace(reply, calls=calls, repairs=(*reply.repairs, "unwrapped tool arguments"))
    return reply


def _may_hold_call(text: str) -> bool:
    return any(mark in text for mark in _CALL_MARKS) or text.rstrip("`] \n").endswith(")")


def without_thinking(reply: Reply, messages: Sequence[Message] = ()) -> Reply:
    """The reply without the think blocks at its start. Tags further on are part of the answer."""
    text, position = reply.text, 0
    while opening := _THINKING.match(text, position):
        closing = f"</{opening[1]}>" if opening[1] else "[/THINK]"
        end = text.find(closing, opening.end())
        position = len(text) if end < 0 else end + len(closing)
    position = position or _after_lone_end(text, messages)
    if not position:
        return reply
    return replace(reply, text=text[position:].lstrip(), repairs=(*reply.repairs, "removed a think block"))


def _after_lone_end(text: str, messages: Sequence[Message]) -> int:
    """Where thinking ends whose opening tag the chat template wrote, or 0."""
    if _END not in text or text.lstrip().startswith(('{"', "{\n", "[{", '["')):
        return 0
    is_topic = any(_END in message.content for message in messages if message.role != "assistant")
    for tag in islice(re.finditer(_END, text), _MOST_ENDS):
        before = text[: tag.start()]
        if "<think>" in before:
            break
        if before.count("```") % 2:
            continue
        if _END_ON_OWN_LINE.match(text, tag.start()) or (not is_topic and _ends_thinking(text, tag)):
            return tag.end()
    return 0


def _ends_thinking(text: str, tag: re.Match[str]) -> bool:
    line = text[: tag.start()].rpartition("\n")[2]
    if line.count("`") % 2 or line.count('"') % 2 or line.startswith((">", "    ")):  # it is in a quotation
        return False
    ending, goes_on = line[-16:], _SENTENCE_GOES_ON.match(text, tag.end())
    if _TOUCHES_END.search(ending):
        return not goes_on or goes_on[0].startswith(" ")
    return not goes_on and bool(_STOPS_BEFORE_END.search(ending))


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
