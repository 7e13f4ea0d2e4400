"""Reading a reply as a typed value."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TypeVar

from pydantic import BaseModel, ValidationError

import clearcrew._prompts as prompts
from clearcrew._agent.misnamed import find_misnamed
from clearcrew._exceptions import error_text
from clearcrew._json import Json, dumps, format_problems, read_json, schema_of
from clearcrew._readings import Reading, find_reading, reading_key
from clearcrew._runtime.scope import Scope
from clearcrew._text import clip, format_list
from clearcrew._types import Reply
from clearcrew.tools._coerce import check_times, decimal_fields

M = TypeVar("M", bound=BaseModel)


@dataclass
class AnswerRejected(Exception):
    """An answer will not do. The model is sent `feedback` up to `retries` times, and then it is a fault."""

    code: str
    problem: str
    feedback: str
    fix: str
    retries: int = 2


def invalid_output(
    problem: str, fix: str = "Simplify the type, describe its fields, or use a stronger model."
) -> AnswerRejected:
    return AnswerRejected("invalid-output", problem, prompts.INVALID.format(problem=problem), fix)


def require_clear(reply: Reply, *, has_tools: bool) -> None:
    """Text that may be a tool call is no answer, and nor is one that the provider rejected."""
    if not reply._unclear or reply.calls:
        return
    if not has_tools:
        fix = "Reword the task, or use a stronger model. `clearcrew saw --raw` shows the provider's reason."
        raise AnswerRejected("invalid-output", "the provider rejected the model's reply", reply._unclear, fix)
    problem = "the reply held a tool call as text, which could not be run or taken for an answer"
    fix = "Use a model with native tool calling. `clearcrew saw --raw` shows the reply."
    raise AnswerRejected("tool-arguments", problem, reply._unclear, fix)


def read_arguments(text: str, scope: Scope, turn: str, schema: dict[str, Json]) -> tuple[Json, str | None]:
    """The arguments of a tool call that was made in a turn of `scope`, and a remark. Raises ValueError."""
    call = scope.recorded_result(turn)
    reading = find_reading(call.data, text) if call else None
    if reading is None:
        return read_json(text, repair=False, schema=schema)
    if "problem" in reading:
        raise ValueError(reading["problem"])
    return reading["value"], None


def parse_reply(
    text: str, call: Scope, schema: dict[str, Json] | None = None, model: type[BaseModel] | None = None
) -> Json:
    """The JSON in a reply that should fit `schema`, which may be that of `model`. It runs no user code.

    Unless the reply is plain JSON, how it was read goes on the model call's record. A resumed run then goes
    the same way, even if a later release would read the reply otherwise.
    """
    reading = find_reading(call.data, text) or _read_anew(text, call, schema, model)
    if "problem" in reading:
        raise invalid_output(reading["problem"])
    return reading["value"]


def _read_anew(
    text: str, call: Scope, schema: dict[str, Json] | None, model: type[BaseModel] | None
) -> Reading:
    reading: Reading
    is_call = call.span.kind == "call"  # else a guardrail or a person wrote the text
    holder = model or getattr(call.definitions.get("task"), "_output_type", None)  # a batch has no model
    try:
        value, remark = read_json(
            text, repair=True, schema=schema, decimals=decimal_fields(holder) if holder else ()
        )
        if model and is_call and "calls" not in (call.data or {}):  # a tool may well mean a Unix time
            check_times(value, model)
        for key, field in find_misnamed(value, model if is_call else None):
            raise ValueError(f"it has the unknown key {key!r}, and no {field!r}. Rename it, or leave it out")
    except ValueError as error:
        reading = {"problem": error_text(error)}
    else:
        reading = {"value": value}
        if not remark:
            return reading
        call.annotate(remark)
    if is_call:
        call.add_data(readings=(call.data or {}).get("readings", {}) | {reading_key(text): reading})
    return reading


def parse_typed_reply(model: type[M], text: str, call: Scope) -> M:
    return validate_reply(model, parse_reply(text, call, schema_of(model)))


def validate_reply(model: type[M], value: Json) -> M:
    """What `parse_reply` gave, as a `model`. It runs the model's validators, once."""
    try:
        typed = model.model_validate_json(dumps(value))  # as JSON, so that strict models take dates
    except ValidationError as error:
        raise invalid_output(format_problems(error)) from None
    # Otherwise the defaults would pass for an answer.
    if value and isinstance(value, dict) and model.model_fields and not typed.model_fields_set:
        raise invalid_output(f"it has none of the fields {format_list(model.model_fields)}")
    return typed


def read_option(reply: str, options: Sequence[str]) -> str:
    """The option that a reply of one word, or one phrase, names."""
    for said in (reply.strip(), reply.strip().strip('".')):
        alike = [option for option in options if option.casefold() == said.casefold()]
        if said in options or len(alike) == 1:
            return said if said in options else alike[0]
    raise invalid_output(f"{clip(reply)!r} is not one of {format_list(options)}")
