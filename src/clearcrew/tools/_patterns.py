"""Matching a JSON Schema's pattern in bounded time.

The pattern is somebody else's and the text is a model's, so an engine that backtracks could take hours, and hold
the GIL meanwhile. Patterns are ECMA-262's. They are respelt for Rust's regex, which is linear and comes with pydantic.
"""

from __future__ import annotations

import re
from functools import lru_cache

from pydantic_core import SchemaError, SchemaValidator, ValidationError, core_schema

_MAX_PATTERN = 5_000  # characters
_MAX_STEPS = 10_000_000  # a pattern's size, with its repeats written out, times a text's length

_ESCAPE = r"\\(?:[pPu]\{[\w=]+\}|u[0-9A-Fa-f]{4}|x[0-9A-Fa-f]{2}|.)"
_TOKEN = re.compile(
    rf"""(?P<set>\[(?:[^\]\\]|\\.)*+\])
    | (?P<open>\((?:\?:|\?<\w+>|(?!\?)))
    | (?P<repeat>(?:[*+?]|\{{(?P<least>[0-9]+)(?:,(?P<most>[0-9]*))?\}})\??(?![*+?{{]))
    | {_ESCAPE} | .""",
    re.VERBOSE | re.DOTALL,
)
_SET_MEMBER = re.compile(rf"{_ESCAPE}|--|\[:|.", re.DOTALL)
_SHARED_ESCAPE = re.compile(r"\\(?:[tnrfv]|[pPux].+)")
_SETS = {"d": "0-9", "w": "0-9A-Za-z_", "s": r"\t-\r\p{Zs}\u2028\u2029\uFEFF"}
_OUTSIDE_SETS = {
    ".": r"[^\n\r\u2028\u2029]",
    r"\b": r"(?-u:\b)",
    "[^]": "(?s:.)",
    **{sign: sign for sign in "^$|"},
}


class UncheckedPattern(Exception):
    """The pattern is of another dialect or looks around or back, or it and the text are too large."""


def matches(pattern: str, text: str) -> bool:
    """Whether the pattern is found in the text. Raises UncheckedPattern."""
    validator, size = _compile(pattern)
    if validator is None or size * len(text) > _MAX_STEPS:
        raise UncheckedPattern
    try:
        validator.validate_python(text)
    except ValidationError as error:
        if error.errors()[0]["type"] != "string_pattern_mismatch":  # a lone surrogate
            raise UncheckedPattern from None
        return False
    return True


@lru_cache(maxsize=256)
def _compile(pattern: str) -> tuple[SchemaValidator | None, int]:
    try:
        respelt, size = _respell(pattern)
        return SchemaValidator(core_schema.str_schema(pattern=respelt, regex_engine="rust-regex")), size
    except (UncheckedPattern, SchemaError, UnicodeError):
        return None, 0


def _respell(pattern: str) -> tuple[str, int]:
    """The pattern in Rust's syntax, and its size."""
    if len(pattern) > _MAX_PATTERN:
        raise UncheckedPattern
    pieces = []
    groups: list[list[int]] = [[]]  # for each open one, the sizes of its parts
    for token in _TOKEN.finditer(pattern):
        if token["open"]:
            groups.append([])
            pieces.append("(?:")
        elif token[0] == ")" and len(groups) > 1:
            size = sum(groups.pop())
            groups[-1].append(size + 1)
            pieces.append(")")
        elif token["repeat"] and groups[-1]:
            groups[-1][-1] *= max(int((token["most"] or token["least"] or "1")[:12]), 1)
            pieces.append(token[0])
        else:
            groups[-1].append(1)
            pieces.append(_respell_atom(token[0]))
    return "".join(pieces), sum(groups[0])


def _respell_atom(atom: str) -> str:
    if atom in _OUTSIDE_SETS:
        return _OUTSIDE_SETS[atom]
    if atom in ("[]", *"()[]{}*+?"):
        raise UncheckedPattern
    if not atom.startswith("["):
        return _respell_character(atom)
    opening = "[^" if atom.startswith("[^") else "["
    members = _SET_MEMBER.findall(atom[len(opening) : -1])
    return opening + "".join(each if each == "-" else _respell_character(each) for each in members) + "]"


def _respell_character(written: str) -> str:
    """One character or one escape. Signs go by their numbers, as Rust gives some of them a meaning."""
    if _SHARED_ESCAPE.fullmatch(written):
        return written
    is_escape, last = len(written) == 2 and written[0] == "\\", written[-1]
    if is_escape and last.lower() in _SETS:
        return f"[{'^' if last.isupper() else ''}{_SETS[last.lower()]}]"
    if len(written) == 1 or (is_escape and not last.isalnum()):
        return f"\\x{{{ord(last):x}}}"
    raise UncheckedPattern
