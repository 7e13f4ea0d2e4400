"""Cases: inputs, and what is expected of them."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from clearcrew.errors import SetupError

_PREFIXES = "expect_", "expected_"


@dataclass(frozen=True, slots=True)
class Case:
    number: int  # from 1
    inputs: dict[str, Any]
    expect: dict[str, Any]


def read_cases(rows: Any, renamed: Mapping[str, str]) -> list[Case]:
    """A column called expect_X is an expectation, and any other an input. A blank cell expects nothing."""
    if not isinstance(rows, list) or not rows or not all(isinstance(row, Mapping) for row in rows):
        raise SetupError("Cases are a table, or JSON Lines of objects, with at least one row.")
    if missing := [name for name in renamed if name not in rows[0]]:
        raise SetupError(
            f"The cases have no column {missing[0]!r} to rename. They have: {', '.join(rows[0])}."
        )
    return [_case(n, {renamed.get(k, k): v for k, v in row.items()}) for n, row in enumerate(rows, 1)]


def _case(number: int, row: dict[str, Any]) -> Case:
    inputs = dict(row.pop("inputs")) if isinstance(row.get("inputs"), Mapping) else {}
    expect = dict(row.pop("expect")) if isinstance(row.get("expect"), Mapping) else {}
    for name, value in row.items():
        if not name.startswith(_PREFIXES):
            inputs[name] = value
        elif value != "":
            expect[name.partition("_")[2]] = value
    return Case(number, inputs, {name: value for name, value in expect.items() if value is not None})
