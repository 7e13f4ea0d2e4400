"""Running a user's function as a step, so that it runs once and a resumed run gets the same value."""

from __future__ import annotations

import json
from collections.abc import AsyncIterator, Callable, Iterable, Iterator, Mapping
from typing import Any, TypeVar

from pydantic import BaseModel, ValidationError

from clearcrew._exceptions import error_text
from clearcrew._findings import Fault
from clearcrew._json import Json, dumps, format_problems
from clearcrew._runtime.changes import StepRequest
from clearcrew._runtime.scope import Scope
from clearcrew._runtime.step import Perform, run_effect
from clearcrew._text import digest
from clearcrew._threads import call_user
from clearcrew._types import SideEffect, StepResult
from clearcrew._values import (
    MAX_ITEMS,
    Unrecordable,
    decode,
    encode,
    inspect_model,
    read_all,
    round_trip,
    to_plain,
)

T = TypeVar("T")

_USE_DATA = "Return data, such as JSON values, dates, decimals, dataclasses or pydantic models."


def function_name(function: object) -> str:
    return getattr(function, "__name__", type(function).__name__)


async def call_to_end(function: Callable[..., Any], *args: Any) -> Any:
    """Call a user's function. A generator does its work only as it is read, so it is read into a list."""
    value = await call_user(function, *args)
    if isinstance(value, Iterator):
        return await call_user(read_all, value)
    if not isinstance(value, AsyncIterator):
        return value
    items = []
    async for item in value:
        items.append(item)
        if len(items) > MAX_ITEMS:
            raise Unrecordable(f"a {type(value).__name__} gave more than {MAX_ITEMS:,} items")
    return items


async def call_recorded(
    step: Scope,
    request: str,
    function: Callable[[], Any],
    *,
    side_effect: SideEffect = "none",
    classes: Iterable[type] = (),
) -> Any:
    """A function's value, as it comes back from the journal. `classes` are those that it is expected to hold."""
    return (await record_call(step, request, function, side_effect=side_effect, classes=classes))[0]


async def record_call(
    step: Scope,
    request: str,
    function: Callable[[], Any],
    *,
    side_effect: SideEffect,
    classes: Iterable[type] = (),
    inputs: Mapping[str, Json] | None = None,
) -> tuple[Any, str | None]:
    """The value, and its plain JSON if that is on record: a computed field may give another the next time.

    The step's output is that JSON. Its data has the encoded value, if that holds more.
    """
    live = []

    async def act() -> StepResult:
        value = await call_to_end(function)
        try:
            encoded, decoded = round_trip(value)
            text = dumps(to_plain(decoded))
        except Unrecordable as error:
            message = f"{step.span.name} ran, but its value cannot be recorded: {error}"
            raise Fault("tool-result", message, _USE_DATA) from None
        live.append(decoded)
        return StepResult(text, None if dumps(encoded) == text else {"value": encoded, "plain": True})

    text, data = await run_effect(step, StepRequest(request, inputs=inputs), act, side_effect=side_effect)
    if "value" not in data:
        return live[0] if live else json.loads(text), text
    return live[0] if live else decode(data["value"], classes), text if "plain" in data else None


async def run_inline(step: Scope, request: str, act: Perform) -> StepResult:
    """Run a hook or validator as a step.

    If the record cannot answer for it, it just runs. The steps that follow still check that the run is the same.
    """
    mode = step.run.mode
    old = mode.record.span_at(step.span.path) if mode.record else None
    if mode.record and old:
        is_finished = old.output is not None or old.data is not None
        is_usable = old.digest == digest(request) and not mode.record.is_redacted(old)
        if not is_usable or (mode.is_offline and not is_finished):
            return await act()
    elif mode.is_offline:
        return await act()
    return await run_effect(step, StepRequest(request), act, side_effect="none")


async def validate_once(
    scope: Scope, key: str, model: type[BaseModel], given: str, validate: Callable[[], T]
) -> T:
    """Call `validate`, which makes a `model` from the text `given`. Raises ValueError, in words for a model.

    If the model has validators or default factories of the user's, the outcome is a step of `scope`.
    """
    traits = inspect_model(model)
    if not traits.has_user_code:
        return _validate(validate)
    step = scope.child(key, "code", f"validation of {model.__name__}")
    step.span.purpose = "validation"
    live: list[T] = []

    async def act() -> StepResult:
        try:
            live.append(await call_user(_validate, validate))
        except ValueError as error:
            return StepResult("", {"rejected": error_text(error)})
        try:
            return StepResult(dumps(encode(live[0])))
        except Unrecordable:  # it holds a live object, which only its validators can make again
            return StepResult("")

    text, data = await run_inline(step, digest(given), act)
    if data and "rejected" in data:
        raise ValueError(data["rejected"])
    if live:
        return live[0]
    value: T = decode(json.loads(text), traits.classes) if text else await call_user(_validate, validate)
    return value


def _validate(validate: Callable[[], T]) -> T:
    try:
        return validate()
    except ValidationError as error:
        raise ValueError(format_problems(error)) from None
