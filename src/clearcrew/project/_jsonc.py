"""JSON with comments and trailing commas, as values that know their lines."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from clearcrew.project._entry import MAX_DEPTH, TOO_DEEP, Entry, Misplaced, as_entry, read_text

_STRING = r'"(?:[^"\\\n]|\\.)*+"?'
_COMMENT = re.compile(rf"({_STRING})|//.*|/\*[\s\S]*?(?:\*/|\Z)")
_LAST_COMMA = re.compile(rf"({_STRING})|,(?=\s*+[\]}}])")
_TOKEN = re.compile(rf'{_STRING}|[\[\]{{}}\n]|[^\s\[\]{{}},:"]+')


def read_jsonc(path: Path) -> Entry:
    name, text = read_text(path)
    for extra in (_COMMENT, _LAST_COMMA):
        text = extra.sub(lambda found: found[1] or " " + "\n" * found[0].count("\n"), text)
    tokens = list(_tokens(text, name))
    try:
        json.loads(text)
    except ValueError as error:
        problem, line = getattr(error, "msg", error), getattr(error, "lineno", 1)
        raise Misplaced(f"This is not valid JSON: {problem}.", f"{name}, line {line}") from None
    rest = iter(tokens)
    return as_entry(_value(*next(rest), rest, name), "The file", f"{name}, line 1")


def _tokens(text: str, name: str) -> Iterator[tuple[str, int]]:
    line, depth = 1, 0
    for token in _TOKEN.findall(text):
        depth += (token in ("[", "{")) - (token in ("]", "}"))
        if depth > MAX_DEPTH:
            raise Misplaced(TOO_DEEP, f"{name}, line {line}")
        if token == "\n":
            line += 1
        else:
            yield token, line


def _value(token: str, line: int, rest: Iterator[tuple[str, int]], name: str) -> Any:
    if token == "[":
        members = []
        while (member := next(rest))[0] != "]":
            members.append(_value(*member, rest, name))
        return members
    if token == "{":
        entry = Entry(name, line)
        while (key := next(rest))[0] != "}":
            entry.add(json.loads(key[0]), _value(*next(rest), rest, name), key[1])
        return entry
    return json.loads(token)
