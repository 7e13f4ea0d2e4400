"""The syntaxes in which small models write tool calls into their text. Each reader raises ValueError."""

from __future__ import annotations

import re
from collections.abc import Mapping
from contextlib import suppress
from typing import NamedTuple

from clearcrew._json import Json
from clearcrew._json_syntax import parse_at, parse_whole, write_json
from clearcrew._tool_names import find_name, nearest_name

MOST_CALLS = 128
NAME_KEYS = {"name", "tool", "tool_name", "action"}
TAG = r"<tool_call>|<\|tool_call\|>|<\|python_tag\|>|\[TOOL_CALLS\]"
ACTION = r"\**(?i:Action)(?: \d{1,3})?\**:\**"

_BETWEEN = re.compile(rf"(?:[\s;,]|{TAG}|</tool_call>|<\|eo[mt]_id\|>|```(?:json|tool_call|tool_code)?)*+")
_FUNCTION = re.compile(r"<function=([^<>\n]{1,128})>\s*")
_PARAMETER = re.compile(r"<parameter=([^<>\n]{1,128})>\n?(.*?)\n?</parameter>\s*", re.S)
_FUNCTION_END = re.compile(r"\s*</function>")
_NAMED = re.compile(r"([\w .-]{1,128})(?:\[CALL_ID\]\w{1,64})?(?:\[ARGS\])?(?=\{)")
_ACTION = re.compile(
    rf"{ACTION}[ \t]*+([^\n]{{1,128}}?)\s++\**(?i:Action Input)(?: \d{{1,3}})?\**:\**\s*+(?:```(?:json)?\s*+)?"
)
_NEXT_LABEL = re.compile(r"(?i:Observation|Final Answer|Thought)\*{0,2}:")
_ARGUMENT_KEYS = {"arguments", "parameters", "args", "action_input", "tool_input", "input"}
_LONGEST_NAME = 128


class WrittenCall(NamedTuple):
    name: str  # as it was written
    arguments: str  # JSON text


class CallReader:
    """Reads the calls that begin at a place in a reply's text."""

    def __init__(self, text: str, tools: Mapping[str, dict[str, Json]]) -> None:
        self._text = text
        self._tools = tools  # the schema of each one's arguments

    def is_offered(self, name: str) -> bool:
        return len(name) <= _LONGEST_NAME and find_name(name, self._tools) is not None

    def is_near(self, name: str) -> bool:
        """Whether the name is a tool's, or a misspelling of one."""
        return self.is_offered(name) or nearest_name(name, self._tools) is not None

    def read_action(self, start: int) -> tuple[list[WrittenCall], int]:
        """ReAct's `Action:` and `Action Input:`, and where they end."""
        action = self._expect(_ACTION, start)
        name, position = action[1].strip("`*\"'[] "), action.end()
        if self._text.startswith(("{", "[", '"'), position):
            value, end = self._read_value(position)
        else:
            end = self._text.find("\n", position)
            end = len(self._text) if end < 0 else end
            value = self._text[position:end].strip()
            if not value or _NEXT_LABEL.search(value) or value in ("None", "null", "N/A"):
                raise ValueError
        if isinstance(value, str) and not value.startswith("{"):
            ((field, schema),) = self._fields(name).items()  # bare text suits only a sole argument
            value = {field: _read_parameter(value, schema)}
        return [WrittenCall(name, write_json(value))], self._expect(_BETWEEN, end).end()

    def read_calls(self, start: int, answer_fields: set[str]) -> tuple[list[WrittenCall], int]:
        """The calls in a row, with or without tags, and where they end. There is at least one."""
        calls: list[WrittenCall] = []
        is_named = self._text.startswith("[TOOL_CALLS]", start)
        position = self._expect(_BETWEEN, start).end()
        while position < len(self._text) and len(calls) <= MOST_CALLS:
            try:
                more, end = self._read_next(position, is_named, answer_fields)
            except ValueError:
                break
            calls += more
            position = self._expect(_BETWEEN, end).end()
        if not 0 < len(calls) <= MOST_CALLS:
            raise ValueError
        return calls, position

    def _read_next(
        self, position: int, is_named: bool, answer_fields: set[str]
    ) -> tuple[list[WrittenCall], int]:
        if function := _FUNCTION.match(self._text, position):
            arguments, end = self._read_function(function.end(), self._fields(function[1]))
            return [WrittenCall(function[1], write_json(arguments))], end
        if is_named and (named := _NAMED.match(self._text, position)):
            arguments, end = self._read_value(named.end())
            return [WrittenCall(named[1].strip(), write_json(arguments))], end
        value, end = self._read_value(position)
        items = value if isinstance(value, list) and value else [value]
        return [self._as_call(item, answer_fields) for item in items], end

    def _read_function(self, position: int, fields: dict[str, Json]) -> tuple[Json, int]:
        """Llama writes JSON inside the tag. Qwen writes a tag for each argument, with strings left bare."""
        arguments: dict[str, Json] = {}
        if self._text.startswith("{", position):
            arguments, position = self._read_value(position)
        while parameter := _PARAMETER.match(self._text, position):
            name, value = parameter.groups()
            if name in arguments or "<parameter=" in value:  # given twice, or never closed
                raise ValueError
            arguments[name] = _read_parameter(value, fields.get(name))
            position = parameter.end()
        return arguments, self._expect(_FUNCTION_END, position).end()

    def _as_call(self, value: Json, answer_fields: set[str]) -> WrittenCall:
        if isinstance(value, dict) and "function" in value and value.keys() <= {"function", "id", "type"}:
            value = value["function"]
        # A typed answer may look like a call.
        if not isinstance(value, dict) or value.keys() <= answer_fields:
            raise ValueError
        (name,) = (value[key] for key in value.keys() & NAME_KEYS)
        if not isinstance(name, str) or value.keys() - NAME_KEYS - _ARGUMENT_KEYS - {"id", "type"}:
            raise ValueError
        if value.keys() == {"tool"}:
            return WrittenCall(name, "{}")
        (arguments,) = (value[key] for key in value.keys() & _ARGUMENT_KEYS)
        if not isinstance(arguments, dict | str | None):
            raise ValueError
        return WrittenCall(name, write_json(arguments or {}))

    def _read_value(self, position: int) -> tuple[Json, int]:
        value, end, is_repaired = parse_at(self._text, position)
        if is_repaired:  # as for a native call: what reaches a tool is what the model wrote
            raise ValueError
        return value, end

    def _fields(self, name: str) -> dict[str, Json]:
        fields: dict[str, Json] = self._tools.get(find_name(name, self._tools) or "", {}).get(
            "properties", {}
        )
        return fields

    def _expect(self, pattern: re.Pattern[str], position: int) -> re.Match[str]:
        if found := pattern.match(self._text, position):
            return found
        raise ValueError


def _read_parameter(text: str, schema: Json) -> Json:
    options = schema.get("anyOf", [schema]) if isinstance(schema, dict) else []
    if not any(isinstance(option, dict) and "string" in option.get("type", "") for option in options):
        with suppress(ValueError):
            if not (parsed := parse_whole(text)).is_repaired:
                return parsed.value
    return text
