"""Finding the one JSON value in a reply that also holds prose, code or thinking.

Every stretch that may be the answer is a candidate, whether or not it can be read. The reply is accepted only
if all of them can be read and are the same value.
"""

from __future__ import annotations

import math
import re
from collections.abc import Collection, Iterator
from contextlib import suppress
from decimal import Decimal
from typing import Any, NamedTuple

from clearcrew._json_prose import check_afterword, check_introductions
from clearcrew._json_syntax import LongNumber, PaddedNumber, Unreadable, parse_at, parse_whole, write_json

_REPAIRED = "repaired malformed JSON"
_SCHEMA_KEYS = {
    "type",
    "title",
    "description",
    "properties",
    "required",
    "additionalProperties",
    "$defs",
    "$schema",
}
_TYPE_KEYS = {"type", "anyOf", "oneOf", "allOf", "$ref", "enum", "const"}
_MOST_INTRODUCTION = 200  # characters before a candidate that may say what it is

_MARK = re.compile(
    r"(?P<opening>[{\[])|(?P<closing>[}\]])|<(?P<think>think|thinking|reasoning)>|(?P<thought></think>)"
    r"""|(?<![\w\\])(?P<member>[\w\\]++["']\s*+:)(?=\s*+(?:["'\d{\[,-]|true|false|null))"""
    r"|```(?!json)(?P<language>[a-z][\w+#-]{0,30})[ \t]*+\r?\n",
    re.I,
)
_LOOKS_LIKE_JSON = re.compile(
    r"""\{\s*+(?:[,"'\u201c\u2018]|/[/*]|[^{}:=\n]{0,64}+(?:[:=]|\Z))"""
    r"""|\[\s*+(?:["'\u201c\u2018{\[]|-?\d|(?:true|false|null|none|nan)\b|\Z)""",
    re.I,
)
_BRACKET_OR_STRING = re.compile(r'[{}\[\]]|"(?:[^"\\]++|\\.)*+"?', re.S)
_KEY_WORD = re.compile(r"(?<!\w)(\w++)[^\w:=]{0,8}+[:=]")
_ESCAPE = re.compile(r"\\u([0-9a-fA-F]{4})")
_SPARE_BRACES = re.compile(r"(?:\s*+\})++")
_AFTER_KEY = re.compile(r"""["']\s*:\s*\Z""")
_GOES_ON = re.compile(
    r"""\s*+,\s*+(?:\.\.\.|\u2026)|\s*+,?\s*+["'][^"'\n]{1,64}+["']\s*+:| *+[*+] *+[\d\[{]"""
)
_ASIDE = re.compile(
    r"<(think|thinking|reasoning)>.*?(?:</\1>|\Z)|```[a-z][^\n`]*+\n.*?(?:```|\Z)", re.I | re.S
)


class _Candidate(NamedTuple):
    start: int
    end: int
    value: Any = None
    is_repaired: bool = False
    problem: str = ""  # why it cannot be read


class _Shape:
    """What a schema says that helps to read a reply. Fields are known by name alone, at whatever depth.

    That also suits a model that left out a level, as when it gives a batch's list without `items`.
    """

    def __init__(self, schema: dict[str, Any], decimals: Collection[str]) -> None:
        self._schema, self._decimals = schema, decimals
        self._types: dict[str | None, set[str]] = {}  # of each field's values and items; None is the root
        self._definitions = dict(_members(schema, "$defs"))
        self._followed: set[tuple[str, str | None]] = set()
        self._collect(schema, None)
        self._words = _key_words("".join(f"{name}: " for name in self._types if name is not None))
        self.is_object = bool(self._words) and "array" not in self._types.get(None, ())

    def _collect(self, node: Any, field: str | None) -> None:
        if isinstance(node, list):
            for member in node:
                self._collect(member, field)
        elif isinstance(node, dict):
            kind = node.get("type")
            types = self._types.setdefault(field, set())
            types.update(map(str, kind) if isinstance(kind, list) else [str(kind)])
            for key in ("anyOf", "oneOf", "allOf", "items", "prefixItems", "additionalProperties"):
                self._collect(node.get(key), field)
            for name, member in _members(node, "properties"):
                self._collect(member, name)
            name = str(node.get("$ref")).rpartition("/")[2]
            if name in self._definitions and (name, field) not in self._followed:
                self._followed.add((name, field))
                self._collect(self._definitions[name], field)

    def has_field_in(self, text: str) -> bool:
        """Whether the text has one of the answer's fields as a key. If none are known, any text may."""
        return not self._words or not self._words.isdisjoint(_key_words(text))

    def is_echo(self, value: Any) -> bool:
        """Whether the value is the schema itself."""
        fields = dict(_members(self._schema, "properties"))
        if not fields or "properties" in fields or not isinstance(value, dict):
            return False
        described = dict(_members(value, "properties"))
        if described.keys() != fields.keys() or value.keys() - _SCHEMA_KEYS:
            return False
        return all(isinstance(each, dict) and each.keys() & _TYPE_KEYS for each in described.values())

    def settle_numbers(self, value: Any, field: str | None = None) -> Any:
        """The value with each long or padded number in the form that loses least in its field."""
        if isinstance(value, dict):
            return {k: self.settle_numbers(v, k if k in self._types else field) for k, v in value.items()}
        if isinstance(value, list):
            return [self.settle_numbers(item, field) for item in value]
        if not isinstance(value, LongNumber | PaddedNumber):
            return value
        types = self._types.get(field, set())
        takes_text = {"number", "string"} <= types  # as pydantic describes a Decimal
        if isinstance(value, PaddedNumber):
            return value.text if takes_text and field in self._decimals else float(value)
        if takes_text:
            return value.text
        if not value or math.isinf(value):
            raise ValueError("a number is too large or too small to be read")
        if "integer" in types and "number" not in types:
            exact = Decimal(value.text)
            is_rounded = "e" in value.text.lower()  # as an id is, once a spreadsheet has shown it
            return int(exact) if exact == int(exact) and not is_rounded else value.text
        return float(value)


def find_value(
    text: str, repair: bool, schema: dict[str, Any], decimals: Collection[str]
) -> tuple[Any, str | None]:
    """See `read_json`."""
    shape, remark = _Shape(schema, decimals), None
    candidates = _read_alone(text)
    if not candidates:
        candidates, remark = _find_candidates(text, shape), "took JSON out of surrounding text"
    candidates = _possible_answers(candidates, text, shape)
    value = _only_value(candidates, text)
    if any(candidate.is_repaired for candidate in candidates):
        if not repair:
            raise ValueError("it is not valid JSON: check its quotes and commas")
        remark = _REPAIRED
    settled = shape.settle_numbers(value)
    return settled, remark or (None if settled == value else "kept all the digits of a number")


def _read_alone(text: str) -> list[_Candidate]:
    with suppress(Unreadable):
        parsed = parse_whole(text)
        # A word or a quotation is prose, unless it is JSON as it stands.
        if isinstance(parsed.value, dict | list) or not parsed.is_repaired:
            return [_Candidate(0, len(text), parsed.value, parsed.is_repaired)]
    return []


def _find_candidates(text: str, shape: _Shape) -> list[_Candidate]:
    """One pass, which steps over each candidate whole: a fence or a tag inside a string is part of the string."""
    found: list[_Candidate] = []
    position = 0
    awaited: list[str] = []  # the brackets that would close those that are open in the prose
    while mark := _MARK.search(text, position):
        position = mark.end()
        if mark["think"]:
            position = _end_of_thinking(text, mark)
        elif mark["thought"]:  # the chat template wrote the opening tag
            if not any(candidate.problem for candidate in found):  # else the tag may be in a broken string
                found.clear()
        elif mark["language"]:
            end = text.find("```", position)
            if end >= 0 and not shape.has_field_in(text[position:end]):
                position = end + 3
        elif mark["member"]:
            if shape.has_field_in(mark["member"]):
                found.append(_Candidate(mark.start(), position, problem="only a part of it is in brackets"))
        elif mark["closing"] and awaited[-1:] == [mark[0]]:
            awaited.pop()
        elif mark["closing"]:
            raise ValueError(f"it is not valid JSON: a {mark[0]} closes nothing")
        elif candidate := _read_candidate(text, mark.start()):
            found.append(candidate)
            spare = _SPARE_BRACES.match(text, candidate.end) if isinstance(candidate.value, dict) else None
            position = spare.end() if spare else candidate.end
        else:
            awaited.append("}" if mark[0] == "{" else "]")
    return found


def _end_of_thinking(text: str, opening: re.Match[str]) -> int:
    closing = re.compile(f"</{opening['think']}>", re.I).search(text, opening.end())
    if not closing:
        raise ValueError(f"its {opening[0]} block never ends")
    return closing.end()


def _read_candidate(text: str, start: int) -> _Candidate | None:
    """None for a bracket in prose."""
    try:
        value, end, is_repaired = parse_at(text, start)
    except Unreadable as error:
        if error.position - start < _MOST_INTRODUCTION and not _LOOKS_LIKE_JSON.match(text, start):
            return None
        # Its intact inner parts are no candidates.
        return _Candidate(start, max(_end_of_brackets(text, start), error.position), problem=str(error))
    return _Candidate(start, end, value, is_repaired)


def _end_of_brackets(text: str, start: int) -> int:
    opening, depth = text[start], 0
    closing = "}" if opening == "{" else "]"
    for mark in _BRACKET_OR_STRING.finditer(text, start):
        depth += (mark[0] == opening) - (mark[0] == closing)
        if not depth:
            return mark.end()
    return len(text)


def _possible_answers(candidates: list[_Candidate], text: str, shape: _Shape) -> list[_Candidate]:
    """Leave out the schema, a citation such as [1], and other data that the answer follows.

    An object after the answer stays, whatever its keys: it may be a correction.
    """
    if not candidates:
        raise ValueError("there is no JSON in it")
    candidates = [candidate for candidate in candidates if not shape.is_echo(candidate.value)]
    if not candidates:
        raise ValueError("it is the schema, not a value that fits the schema")
    answers: list[_Candidate] = []
    for candidate in candidates:
        if candidate.problem:  # a key in it may have lost its colon
            written = text[candidate.start : candidate.end].replace('"', '":')
        else:
            written = write_json(candidate.value)
        has_brace = "{" in written or "}" in written
        if not shape.is_object or shape.has_field_in(written) or (answers and has_brace):
            answers.append(candidate)
    first = candidates[0]
    if not answers and len(text) > first.end - first.start:
        is_remnant = first.value == {} and '"' in text
        if is_remnant or isinstance(first.value, list) or shape.has_field_in(text):
            raise ValueError("there is no JSON object with its fields in it")
    return answers or candidates


def _only_value(candidates: list[_Candidate], text: str) -> Any:
    for start, end, _, _, problem in candidates:
        if problem:
            raise ValueError(f"it is not valid JSON: {problem}")
        if _AFTER_KEY.search(_introduction(text, start)) or _GOES_ON.match(text, end):
            raise ValueError("it is not valid JSON: only a part of it is in brackets")
    if (count := len({write_json(each.value, sort_keys=True) for each in candidates})) > 1:
        raise ValueError(f"it holds {count} different JSON values, and only one can be the answer")
    check_introductions([_introduction(text, candidate.start) for candidate in candidates])
    check_afterword(
        _ASIDE.sub("", text[candidates[-1].end :]), write_json(candidates[0].value).replace("\\n", " ")
    )
    return candidates[0].value


def _introduction(text: str, start: int) -> str:
    return text[max(start - _MOST_INTRODUCTION, 0) : start]


def _key_words(text: str) -> set[str]:
    """The last word of each key."""
    text = _ESCAPE.sub(lambda escape: chr(int(escape[1], 16)), text)
    return {word.casefold() for word in _KEY_WORD.findall(text)}


def _members(node: dict[str, Any], key: str) -> Iterator[tuple[str, Any]]:
    if isinstance(node.get(key), dict):
        yield from node[key].items()
