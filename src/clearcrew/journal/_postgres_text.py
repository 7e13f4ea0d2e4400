"""Converting values and query parameters to the forms that PostgreSQL takes, and back."""

from __future__ import annotations

import itertools
import re
from collections.abc import Mapping, Sequence
from decimal import Decimal
from functools import lru_cache
from typing import Any

from clearcrew._json import dumps

# PostgreSQL's text cannot hold NUL. Its symbol stands for it, and a noncharacter escapes a real symbol.
_NUL, _ESCAPE = "\u2400", "\uffff"
_STORED = re.compile(f"{_ESCAPE}(.)|{_NUL}")
_NUL_IN_JSON = re.compile(r"(\\\\)|\\u0000")
# Matches strings, quoted names, comments and casts, in order to skip them, and then the placeholders.
_TOKEN = re.compile(
    r"""\bE'(?:[^'\\]|\\.)*+'|'[^']*+'|"[^"]*+"|--[^\n]*+|/\*.*?\*/|(\$\w*+\$).*?\1|::|\?(\d*+)|:([^\W\d]\w*+)""",
    re.DOTALL | re.IGNORECASE,
)


def encode_value(value: Any) -> Any:
    if isinstance(value, list):
        return [encode_value(member) for member in value]
    return _escape(value).replace("\0", _NUL) if isinstance(value, str) else value


def encode_json(value: Any) -> str:
    text = _escape(dumps(value))
    return _NUL_IN_JSON.sub(lambda found: found[1] or _NUL, text) if "\\u0000" in text else text


def _escape(text: str) -> str:
    if text.isascii():
        return text
    valid = text.encode(errors="replace").decode()  # a cut-off reply can end with half an emoji
    return valid.replace(_ESCAPE, _ESCAPE * 2).replace(_NUL, _ESCAPE + _NUL)


def decode_value(value: Any) -> Any:
    if isinstance(value, str) and not value.isascii():
        return _STORED.sub(lambda found: found[1] or "\0", value)
    if isinstance(value, Decimal):  # what sum() and avg() give
        return int(value) if value.as_tuple().exponent == 0 else float(value)
    return value


def bind_parameters(query: str, parameters: Sequence[Any] | Mapping[str, Any]) -> tuple[str, list[Any]]:
    """A query with SQLite's `?`, `?1` or `:name`, as one with `$1`, and its values in order."""
    if not parameters:  # so that JSON's `?` operator can be used
        return query, []
    query, names = _number_parameters(query, isinstance(parameters, Mapping))
    values = [parameters[name] for name in names] if isinstance(parameters, Mapping) else parameters
    return query, [encode_value(value) for value in values]


@lru_cache(maxsize=256)
def _number_parameters(query: str, by_name: bool) -> tuple[str, list[str]]:
    names: dict[str, int] = {}
    positions = itertools.count(1)

    def replace(token: re.Match[str]) -> str:
        number, name = token[2], token[3]  # the number is "" for a bare ?
        if by_name and name:
            return f"${names.setdefault(name, len(names) + 1)}"
        if not by_name and number is not None:
            return f"${number or next(positions)}"
        return token[0]

    return _TOKEN.sub(replace, query), list(names)
