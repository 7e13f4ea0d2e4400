"""A reader of one JSON value that forgives punctuation, and never chooses or changes a value.

It forgives other quotes, keys without quotes, Python's True, False and None, a trailing comma, and a missing
comma at the end of a line. It refuses what could stand for more than one value: a key with two values, a sum,
`1,000`, NaN, `...`, a comment, text without quotes, and a value that is never closed.
"""

from __future__ import annotations

import json
import re
from decimal import Decimal
from typing import Any, NamedTuple, NoReturn, Self

MAX_DEPTH = 200  # pydantic's own limit

_TOO_DEEP = "it is nested too deeply"
_LONGEST_QUOTED_KEY = 80
_SAFE_CHARACTERS = 15  # a float keeps this many digits
_WHOLE_FLOATS = 2.0**53  # from here on, a float skips whole numbers
_CLOSING_QUOTES = {'"': '"', "'": "'", "\u201c": "\u201d", "\u2018": "\u2019"}
_WORDS = {"true": True, "false": False, "null": None, "True": True, "False": False, "None": None}
_SPACE = re.compile(r"\s*")
_WORD = re.compile(r"\w+")
_NUMBER = re.compile(r"-?(?:0|[1-9][0-9]*)(\.[0-9]+)?([eE][-+]?[0-9]+)?")


class Unreadable(ValueError):
    """Text that is not one JSON value. Reading stopped at `position`."""

    def __init__(self, problem: str, position: int = 0) -> None:
        super().__init__(problem)
        self.position = position


class _WrittenNumber(float):
    text: str  # the number as it was written

    def __new__(cls, text: str) -> Self:
        number = super().__new__(cls, text)
        number.text = text
        return number


class LongNumber(_WrittenNumber):
    """A number that a float does not hold exactly."""


class PaddedNumber(_WrittenNumber):
    """A number such as 100.10, whose last zeros a Decimal keeps."""


class Parsed(NamedTuple):
    value: Any
    end: int
    is_repaired: bool


def read_float(text: str) -> float:
    """A float, or a `LongNumber` if the float would have other digits."""
    number = float(text)
    if len(text) <= _SAFE_CHARACTERS and 1e-300 < abs(number) < _WHOLE_FLOATS:
        return number
    try:
        is_exact = Decimal(text) == Decimal(repr(number)) and not _WHOLE_FLOATS <= abs(number) < 2.0**64
    except ArithmeticError:  # an exponent of twenty digits
        is_exact = False
    return number if is_exact else LongNumber(text)


def write_json(value: Any, *, sort_keys: bool = False) -> str:
    """Compact JSON, in which each `LongNumber` has all its digits. With `sort_keys`, it is for comparing."""
    if isinstance(value, dict):
        members = [f"{write_json(k)}:{write_json(v, sort_keys=sort_keys)}" for k, v in value.items()]
        return "{" + ",".join(sorted(members) if sort_keys else members) + "}"
    if isinstance(value, list):
        return "[" + ",".join([write_json(item, sort_keys=sort_keys) for item in value]) + "]"
    return value.text if isinstance(value, LongNumber if sort_keys else _WrittenNumber) else _encode(value)


def load_plain(text: str) -> Any:
    """The value of text that every reader of JSON takes in the same way. Raises ValueError for any other."""
    try:
        value = _decode_plain(text)
    except RecursionError:
        raise Unreadable(_TOO_DEEP) from None
    if text.count("[") + text.count("{") > MAX_DEPTH and nesting_depth(value) > MAX_DEPTH:
        raise Unreadable(_TOO_DEEP)
    return value


def nesting_depth(value: Any) -> int:
    depth, level = 0, [value]
    while level := [each for each in level if isinstance(each, dict | list)]:
        depth += 1
        level = [inner for each in level for inner in (each.values() if isinstance(each, dict) else each)]
    return depth


def parse_at(text: str, position: int) -> Parsed:
    """The value that begins at `position`, or after white space there. Raises `Unreadable`."""
    parser = _Parser(text, position)
    value = parser.read_value(0)
    return Parsed(value, parser.position, parser.is_repaired)


def parse_whole(text: str) -> Parsed:
    """The one value that is all of `text`. Raises `Unreadable`."""
    parsed = parse_at(text, 0)
    if text[parsed.end :].strip():
        raise Unreadable("more text follows it", parsed.end)
    return parsed


class _Parser:
    def __init__(self, text: str, position: int) -> None:
        self._text = text
        self.position = position
        self.is_repaired = False
        self._last_key = ""

    def read_value(self, depth: int) -> Any:
        mark = self._next_mark()
        if mark in ("{", "["):
            if depth >= MAX_DEPTH:
                raise Unreadable(_TOO_DEEP, self.position)
            self.position += 1
            return self._read_object(depth + 1) if mark == "{" else self._read_list(depth + 1)
        if mark in _CLOSING_QUOTES:
            return self._read_string(mark)
        if number := _NUMBER.match(self._text, self.position):
            return self._read_number(number)
        word = _WORD.match(self._text, self.position)
        if not word or word[0] not in _WORDS:
            self._refuse("a value")
        self.position = word.end()
        self.is_repaired |= word[0].istitle()
        return _WORDS[word[0]]

    def _read_object(self, depth: int) -> dict[str, Any]:
        members: dict[str, Any] = {}
        while not self._take("}"):
            key = self._read_key()
            value = self.read_value(depth)
            if key in members and write_json(members[key]) != write_json(value):
                raise Unreadable(f"{_name_key(key)} has two values", self.position)
            members[key] = value
            self._end_member("}", value)
        return members

    def _read_list(self, depth: int) -> list[Any]:
        items: list[Any] = []
        while not self._take("]"):
            items.append(self.read_value(depth))
            self._end_member("]", items[-1])
        return items

    def _read_key(self) -> str:
        mark = self._next_mark()
        if mark in _CLOSING_QUOTES:
            key = self._read_string(mark)
        else:
            word = _WORD.match(self._text, self.position)
            if not word:
                self._refuse("a key")
            key, self.position, self.is_repaired = word[0], word.end(), True
        if not self._take(":"):
            self._refuse("a colon")
        self._last_key = key
        return key

    def _end_member(self, closing: str, value: Any) -> None:
        start = self.position
        if self._take(","):
            self.is_repaired |= self._next_mark() == closing
            return
        mark = self._next_mark()
        if mark == closing:
            return
        # Two strings in a row may be one in Python's manner, and two numbers a difference.
        is_key = closing == "}" and mark in _CLOSING_QUOTES
        is_row = closing == "]" and mark == "{" and isinstance(value, dict)
        if not (is_key or is_row) or "\n" not in self._text[start : self.position]:
            self._refuse(f"a comma or {closing}")
        self.is_repaired = True

    def _read_string(self, opening: str) -> str:
        closing = _CLOSING_QUOTES[opening]
        found = re.compile(rf"((?:[^{closing}\\]++|\\.)*+){closing}", re.S).match(
            self._text, self.position + 1
        )
        if not found:
            raise Unreadable("a string is never closed", len(self._text))
        self.position, body = found.end(), found[1]
        self.is_repaired |= opening != '"'
        if "\\" not in body:
            return body
        escaped = re.sub(r'\\.|"', lambda m: {"\\'": "'", '"': '\\"'}.get(m[0], m[0]), body, flags=re.S)
        self.is_repaired |= escaped != body
        try:
            string: str = _decode_plain(f'"{escaped}"')
        except ValueError:  # in "C:\new\data", the first backslash is then no line break either
            raise Unreadable("a string has a backslash that is not doubled", self.position) from None
        return string

    def _read_number(self, number: re.Match[str]) -> float:
        self.position = number.end()
        if number[1] or number[2]:
            value = read_float(number[0])
            is_padded = type(value) is float and not number[2] and number[0].endswith("0")
            return PaddedNumber(number[0]) if is_padded else value
        try:
            return int(number[0])
        except ValueError:
            raise Unreadable("a number has too many digits", self.position) from None

    def _next_mark(self) -> str:
        """The next character that is not white space, or nothing at the end."""
        if self._text[self.position : self.position + 1].isspace():
            self.position = _SPACE.match(self._text, self.position).end()  # type: ignore[union-attr]
        return self._text[self.position : self.position + 1]

    def _take(self, mark: str) -> bool:
        is_there = self._next_mark() == mark
        self.position += is_there
        return is_there

    def _refuse(self, expected: str) -> NoReturn:
        text, position = self._text, self.position
        if position == len(text):
            raise Unreadable("it ends before it is closed", position)
        if text.startswith(("//", "/*", "#"), position):
            raise Unreadable("it has a comment", position)
        # The text is not quoted: a secret that is cut in half would pass redaction.
        place = f" after {_name_key(self._last_key)}" if self._last_key else ""
        raise Unreadable(f"{text[position]!r} stands where {expected} belongs{place}", position)


def _name_key(key: str) -> str:
    return f"the key {key!r}" if len(key) <= _LONGEST_QUOTED_KEY else "a long key"


def _plain_object(members: list[tuple[str, Any]]) -> dict[str, Any]:
    value = dict(members)
    if len(value) < len(members):
        raise Unreadable("a key is repeated")
    return value


def _plain_float(text: str) -> float:
    if isinstance(number := read_float(text), LongNumber):
        raise Unreadable("a float does not hold a number")
    return number


def _refuse_constant(name: str) -> NoReturn:
    raise Unreadable(f"{name} is not a number")


_encode = json.JSONEncoder(ensure_ascii=False).encode
_decode_plain = json.JSONDecoder(
    strict=False, object_pairs_hook=_plain_object, parse_float=_plain_float, parse_constant=_refuse_constant
).decode
