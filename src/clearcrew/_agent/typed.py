"""Reading a reply as a typed value."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TypeVar

from pydantic import BaseModel, ValidationError

from clearcrew._agent import words
from clearcrew._json import Json, dumps, format_problems, read_json
from clearcrew._runtime.scope import Scope
from clearcrew._text import format_list

M = TypeVar("M", bound=BaseModel)
ASKED_AGAIN = 2


@dataclass
class Rejected(Exception):
    """An answer will not do. The model is told why, up to `retries` times, and then it is a fault."""

    code: str
    problem: str
    feedback: str
    fix: str
    retries: int = ASKED_AGAIN


def invalid(problem: str) -> Rejected:
    fix = "Simplify the type, describe its fields, or use a stronger model."
    return Rejected("invalid-output", problem, words.INVALID.format(problem=problem), fix)


def read_value(text: str, call: Scope) -> Json:
    try:
        value, repair = read_json(text, repair=True)
    except ValueError as error:
        raise invalid(str(error)) from None
    if repair:
        call.remark(repair)
    return value


def validated(model: type[M], value: Json) -> M:
    try:
        typed = model.model_validate_json(dumps(value))  # as JSON, so that strict models take dates
    except ValidationError as error:
        raise invalid(format_problems(error)) from None
    if value and isinstance(value, dict) and model.model_fields and not typed.model_fields_set:
        raise invalid(
            f"it has none of the fields {format_list(model.model_fields)}"
        )  # or defaults would pass for an answer
    return typed
