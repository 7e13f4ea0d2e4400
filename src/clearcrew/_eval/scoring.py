"""From a result to marks. A mark pairs what was expected with what came."""

from __future__ import annotations

import enum
import re
from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

from pydantic import BaseModel

from clearcrew._eval.cases import Case
from clearcrew._matching import normalize_text
from clearcrew.errors import SetupError

NOTHING = "(nothing)"
_SETS = "tasks", "flagged"
_TRUTHS = {"yes": "true", "no": "false"}


class Mark(NamedTuple):
    """Sets give precision and recall too. Labels give a confusion table."""

    expected: str | frozenset[str]
    got: str | frozenset[str]

    @property
    def is_right(self) -> bool:
        return self.expected == self.got


def marks_for(case: Case, result: Any) -> dict[str, list[Mark]]:
    """A failed run's result is None, and it misses everything."""
    return {name: _marks(name, expected, result) for name, expected in case.expect.items()}


def _marks(name: str, expected: Any, result: Any) -> list[Mark]:
    if name in ("contains", "absent"):
        text = normalize_text(str(getattr(result, "raw", result)))
        states = [
            ("present" if normalize_text(str(phrase)) in text else "absent", phrase)
            for phrase in _members(expected)
        ]
        wanted = "present" if name == "contains" else "absent"
        return [
            Mark(f"{phrase}: {wanted}", NOTHING if result is None else f"{phrase}: {state}")
            for state, phrase in states
        ]
    got = None if result is None else _found(name, result)
    if name in _SETS or isinstance(got, list | tuple | set) or isinstance(expected, list):
        members = frozenset([NOTHING]) if got is None else frozenset(map(label, _members(got)))
        return [Mark(frozenset(map(label, _members(expected, name == "tasks"))), members)]
    return [Mark(label(expected), label(got))]


def _found(name: str, result: Any) -> Any:
    if name == "answer":
        return getattr(result, "raw", result)
    if name == "tasks" and hasattr(result, "answered_by"):
        return result.answered_by
    values = [result]
    if outputs := getattr(result, "tasks_output", None):  # the answer's field, or else a task's
        values = [result.items or result.to_dict(), {out.name: out._value for out in outputs}]
        values += [output._value for output in reversed(outputs)]
    for value in values:
        fields = dict(value) if isinstance(value, BaseModel | Mapping) else {}
        if name in fields:
            return fields[name]
    if name in _SETS and isinstance(values[0], list | tuple | set):
        return (
            [n for n, flag in enumerate(values[0]) if flag]
            if all(f is None or isinstance(f, bool) for f in values[0])
            else values[0]
        )
    return None


def _members(value: Any, at_commas: bool = False) -> list[Any]:
    if not isinstance(value, str):
        return list(value) if isinstance(value, Iterable) else [value]
    members = (member.strip() for member in re.split(r"[;|,+]" if at_commas else "[;|]", value))
    return [member for member in members if member not in ("", "none")]


def label(value: Any) -> str:
    """Cells are text, so 'Yes' is True and '12.0' is 12."""
    if value is None:
        return NOTHING
    text = " ".join(str(value.value if isinstance(value, enum.Enum) else value).casefold().split())
    return text.rstrip("0").rstrip(".") if re.fullmatch(r"-?\d+\.\d+", text) else _TRUTHS.get(text, text)


def from_scorer(name: str, verdict: Any) -> list[Mark]:
    """A scorer gives True or False, an (expected, got) pair, a list of those, or None where it does not apply."""
    if verdict is None or isinstance(verdict, list):
        return [mark for each in verdict or () for mark in from_scorer(name, each)]
    if isinstance(verdict, bool):
        return [Mark("pass", "pass" if verdict else "fail")]
    if not isinstance(verdict, tuple) or len(verdict) != 2:
        raise SetupError(f"The scorer {name!r} returned {verdict!r}. Return a bool, or (expected, got).")
    return [
        Mark(*(frozenset(map(label, v)) if isinstance(v, set | frozenset) else label(v) for v in verdict))
    ]
