"""Reading text tool calls, in the syntaxes that small models use.

A text tool call is one that a model wrote into its reply's text, and not through the provider's tool calling.
Running a tool by mistake is worse than missing a call. So such calls must end the reply, name tools that were
offered and hold valid JSON, and the words before them must not present them as an example.
"""

from __future__ import annotations

import json
import re
from dataclasses import replace
from typing import NamedTuple

from clearcrew._json import Json, dumps
from clearcrew._types import Reply, Request, ToolCall
from clearcrew.models._codecs.base import call_id

_Call = tuple[str, str]  # a name, and arguments as JSON text
_ToolSchemas = dict[str, dict[str, Json]]

_MOST_CHARACTERS = 1_000_000
_MOST_CALLS = 128
_MOST_PREAMBLE = 300  # characters before a call that has no tag

_TAG = r"<tool_call>|<\|tool_call\|>|<\|python_tag\|>|\[TOOL_CALLS\]"
_START = re.compile(rf"(?P<tag>{_TAG}|<function=)|^[ \t]*(?:(?P<react>Action:)|```|\[?\s{{0,20}}\{{)", re.M)
_BETWEEN = re.compile(rf"(?:[\s;,]|{_TAG}|</tool_call>|<\|eo[mt]_id\|>|```(?:json|tool_call|tool_code)?)*+")
_FUNCTION = re.compile(r"<function=([\w.-]{1,128})>\s*")
_PARAMETER = re.compile(r"<parameter=([^<>\n]{1,128})>\n?(.*?)\n?</parameter>\s*", re.S)
_FUNCTION_END = re.compile(r"\s*</function>")
_NAMED = re.compile(r"([\w.-]{1,128})(?:\[CALL_ID\]\w{1,64})?(?:\[ARGS\])?(?=\{)")
_ACTION = re.compile(r"\s*Action:[ \t]*`?([\w.-]{1,128})`?\s+Action Input:\s*(?:```(?:json)?\s*)?")
_AFTER_ACTION = re.compile(r"\s*+(?:```)?\s*+(?:\Z|Observation\b)")
_EXAMPLE_WORDS = re.compile(
    r"\b(example|e\.g|for instance|such as|like (this|so)|looks? like|format|syntax|would|could|you can"
    r"|you (should|need|must|may)|do not|don't|never|says|said|contains|wrote|final answer)\b",
    re.I,
)
_INTENT_WORDS = re.compile(
    r"\b(I('ll|’ll| will| need| should| am going|'m going)|let me|let's|calling)\b|^Thought:", re.I
)
_CALL_KEYS = {"name", "tool", "action", "arguments", "parameters", "args", "action_input", "id", "type"}
_decode = json.JSONDecoder(strict=False).raw_decode


def with_text_tool_calls(reply: Reply, request: Request) -> Reply:
    found = _find_text_tool_calls(reply.text, request)
    if not found:
        return reply
    calls = [
        ToolCall(call_id(len(request.messages), position), name, arguments)
        for position, (name, arguments) in enumerate(found.calls)
    ]
    repairs = (*reply.repairs, f"read a tool call written as text ({found.form})")
    # The provider's own form of the turn has no calls for the results to answer.
    return replace(reply, text=found.preamble, calls=calls, stop="tools", native=(), repairs=repairs)


class _TextToolCalls(NamedTuple):
    """The calls in a reply's text, the words before them, and the name of the syntax that they use."""

    preamble: str
    calls: list[_Call]
    form: str


def _find_text_tool_calls(text: str, request: Request) -> _TextToolCalls | None:
    if len(text) > _MOST_CHARACTERS:
        return None
    start = _START.search(text)
    if not start:
        return None
    preamble, rest = text[: start.start()].strip(), text[start.start() :]
    if start["tag"]:
        form = "tagged"
    elif start["react"]:
        form = "ReAct"
    else:
        form = "JSON"
    if introduces_example(preamble):
        return None
    if form == "JSON" and preamble and (len(preamble) > _MOST_PREAMBLE or not _INTENT_WORDS.search(preamble)):
        return None
    tools = {tool.name: tool.parameters for tool in request.tools}
    # A typed answer may look like a call.
    answer_fields = set((request.schema or {}).get("properties", ())) if form == "JSON" else set()
    try:
        calls = (
            [_parse_react_action(rest, tools)]
            if form == "ReAct"
            else _parse_calls(rest, tools, answer_fields)
        )
    except (ValueError, RecursionError):
        return None
    return (
        _TextToolCalls(preamble, calls, form) if calls and all(name in tools for name, _ in calls) else None
    )


def introduces_example(preamble: str) -> bool:
    """Whether these words explain or quote what follows them."""
    return bool(
        _EXAMPLE_WORDS.search(preamble) or preamble.count("`") % 2 or preamble.endswith(('"', "'", ">"))
    )


def _expect(pattern: re.Pattern[str], text: str, position: int) -> re.Match[str]:
    if found := pattern.match(text, position):
        return found
    raise ValueError


def _parse_react_action(text: str, tools: _ToolSchemas) -> _Call:
    """The first action only: whatever follows it rests on an observation that the model made up."""
    action = _expect(_ACTION, text, 0)
    if text.startswith(("{", '"'), action.end()):
        value, end = _decode(text, action.end())
    else:
        value = text[action.end() :].partition("\n")[0]
        end = action.end() + len(value)
    _expect(_AFTER_ACTION, text, end)
    if isinstance(value, str) and not value.startswith("{"):
        (field,) = tools.get(action[1], {}).get("properties", ())  # bare text suits only a sole argument
        if not value.strip() or value.startswith("Observation"):
            raise ValueError
        value = {field: value.strip()}
    return action[1], dumps(value)


def _parse_calls(text: str, tools: _ToolSchemas, answer_fields: set[str]) -> list[_Call]:
    calls: list[_Call] = []
    position = 0
    while (position := _expect(_BETWEEN, text, position).end()) < len(text):
        if calls and text.startswith(("<tool_response>", "Observation:"), position):
            break  # the model made up a result, and all that follows rests on it
        if function := _FUNCTION.match(text, position):
            value, position = _parse_function_tag(text, function.end(), tools.get(function[1], {}))
            calls.append((function[1], dumps(value)))
        elif text.startswith("[TOOL_CALLS]") and (named := _NAMED.match(text, position)):
            value, position = _decode(text, named.end())
            calls.append((named[1], dumps(value)))
        else:
            value, position = _decode(text, position)
            calls += [
                _parse_json_call(item, answer_fields)
                for item in (value if isinstance(value, list) else [value])
            ]
        if len(calls) > _MOST_CALLS:
            raise ValueError
    return calls


def _parse_function_tag(text: str, position: int, schema: dict[str, Json]) -> tuple[Json, int]:
    """Llama writes JSON inside the tag. Qwen writes a tag for each argument, with strings left bare."""
    arguments: dict[str, Json] = {}
    if text.startswith("{", position):
        arguments, position = _decode(text, position)
    while parameter := _PARAMETER.match(text, position):
        name, value = parameter.groups()
        arguments[name] = _parse_parameter(value, schema.get("properties", {}).get(name))
        position = parameter.end()
    return arguments, _expect(_FUNCTION_END, text, position).end()


def _parse_parameter(text: str, schema: Json) -> Json:
    options = schema.get("anyOf", [schema]) if isinstance(schema, dict) else []
    if any(isinstance(option, dict) and "string" in option.get("type", "") for option in options):
        return text
    try:
        return json.loads(text)
    except ValueError:
        return text


def _parse_json_call(value: Json, answer_fields: set[str]) -> _Call:
    if isinstance(value, dict) and "function" in value and value.keys() <= {"function", "id", "type"}:
        value = value["function"]
    if not isinstance(value, dict) or value.keys() - _CALL_KEYS or value.keys() <= answer_fields:
        raise ValueError
    (name,) = (value[key] for key in value.keys() & {"name", "tool", "action"})
    (arguments,) = (value[key] for key in value.keys() & {"arguments", "parameters", "args", "action_input"})
    if not isinstance(name, str) or not isinstance(arguments, dict | str):
        raise ValueError
    if isinstance(arguments, dict) and arguments.get("type") == "object" and "properties" in arguments:
        raise ValueError  # a tool's definition
    return name, dumps(arguments)
