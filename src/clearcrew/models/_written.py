"""Telling whether a call that a model wrote in its text is one that it has really made."""

from __future__ import annotations

import re
from collections.abc import Mapping
from contextlib import suppress
from decimal import Decimal

from clearcrew._json import Json, dumps
from clearcrew._json_syntax import parse_whole
from clearcrew._tool_names import find_name, nearest_name
from clearcrew._types import Request, ToolCall

_WORD = re.compile(r"-?\w+(?:\.\d+)?")
_MARKUP = re.compile(r'<[^<>=]{1,64}>|\\n| string="\w+"')
_MOST_NAME_WORDS = 12  # a call's name is among its first words


def calls_made(request: Request) -> list[ToolCall]:
    """The calls of a conversation that did not fail."""
    shown = [message.answers for message in request.messages if message.answers and not message.failed]
    return [*request._made, *shown]


def repeats(name: str, arguments: str, made: ToolCall, tools: Mapping[str, dict[str, Json]]) -> bool:
    """Whether a readable call says nothing that `made` did not. A recap may leave an argument out."""
    tool = find_name(name, tools)
    if not tool or tool != find_name(made.name, tools):
        return False
    fields = tools[tool].get("properties", {})
    defaults = {key: field.get("default") for key, field in fields.items() if isinstance(field, dict)}
    earlier = defaults | _as_object(made.arguments)
    return all(
        _plain(_unquoted(value)) == _plain(_unquoted(earlier.get(key)))
        for key, value in _as_object(arguments).items()
    )


def describes(text: str, made: ToolCall, tools: Mapping[str, object]) -> bool:
    """Whether the text of a call, in any syntax, has the tool and the values of `made`."""
    words = _words(text)
    given = {key: value for key, value in _as_object(made.arguments).items() if value is not None}
    by_name = [{key: value} for key, value in given.items() if _words(key) in words]
    if not all(_words(dumps(each)) in words for each in by_name or given.values()):
        return False
    first = words.split()[:_MOST_NAME_WORDS]
    named = (find(word, tools) for find in (find_name, nearest_name) for word in first)
    return len(tools) == 1 or next(filter(None, named), None) == find_name(made.name, tools)


def is_quoted_in(text: str, answer: str) -> bool:
    """Whether an answer shows the text of a call in lines that begin with >."""
    quoted = _words(" ".join(line for line in answer.splitlines() if line.lstrip().startswith(">"))).split()
    return bool(quoted) and set(_words(text.partition("\n")[0]).split()) <= set(quoted)


def _words(text: str) -> str:
    return f" {' '.join(_WORD.findall(_MARKUP.sub(' ', text).casefold()))} "


def _as_object(arguments: str) -> dict[str, Json]:
    try:
        value = _unquoted(parse_whole(arguments).value)
    except ValueError:
        return {}
    return value if isinstance(value, dict) else {}


def _unquoted(value: Json) -> Json:
    """Some models write a list or an object as a string, and the tool takes it all the same."""
    if isinstance(value, str) and value.lstrip().startswith(("[", "{")):
        with suppress(ValueError):
            return parse_whole(value).value
    return value


def _plain(value: Json) -> Json:
    """A value in a form that does not depend on its type or case."""
    if isinstance(value, dict):
        return {key: _plain(member) for key, member in value.items()}
    if isinstance(value, list):
        return [_plain(member) for member in value]
    with suppress(ArithmeticError):
        if (number := Decimal(str(value))).is_finite():
            return number
    return str(value).strip().casefold()
