"""Calling users' functions from a crew: Steps, conditions, routers, guardrails and callbacks. Each is a step."""

from __future__ import annotations

import dataclasses
import json
from collections import deque
from collections.abc import Callable, Sequence
from copy import deepcopy
from inspect import Parameter
from typing import Any

from pydantic import BaseModel

from clearcrew._crew.definitions import StepDefinition
from clearcrew._crew.outputs import AgentTurn, TaskOutput
from clearcrew._crew.plan import Argument, Node
from clearcrew._crew.state import CrewState
from clearcrew._json import Json, dumps, to_text
from clearcrew._runtime.changes import StepRequest
from clearcrew._runtime.scope import Scope
from clearcrew._runtime.step import run_effect
from clearcrew._runtime.user_code import call_recorded, call_to_end, function_name, record_call
from clearcrew._text import digest
from clearcrew._threads import call_user
from clearcrew._types import StepResult, side_effect_of
from clearcrew._values import Unrecordable, decode, encode, round_trip, to_plain

_FORMS = "raw", "pydantic", "json_dict", "items", "_value"


async def run_code_task(state: CrewState, node: Node, task: StepDefinition, scope: Scope) -> TaskOutput:
    value, text = await record_call(
        scope.child("code", "code", function_name(task.function)),
        _describe_arguments(node.arguments, state),
        _bind_arguments(task.function, node.arguments, state),
        side_effect=side_effect_of(read_only=task.read_only, idempotent=task.idempotent),
        inputs={name: state.inputs.plain.get(name) for _, name in node.arguments if isinstance(name, str)},
    )
    plain = json.loads(text) if text else to_plain(value)
    is_model, is_list = (
        isinstance(value, BaseModel),
        isinstance(value, list | tuple | set | frozenset | deque),
    )
    return TaskOutput(
        raw="" if value is None else to_text(plain),
        pydantic=value if is_model else None,
        json_dict=_as_dict(value, plain) if isinstance(plain, dict) and not is_model else None,
        items=_as_list(value, plain) if is_list else None,
        name=node.name,
        description=task.description,
        _value=value,
    )


def _as_dict(value: Any, plain: dict[str, Json]) -> dict[str, Any]:
    return value if isinstance(value, dict) else plain


def _as_list(value: Any, plain: list[Json]) -> list[Any]:
    return plain if isinstance(value, set | frozenset) else list(value)  # a set has no order of its own


async def run_callback(
    scope: Scope, key: str, callback: Callable[..., Any], value: TaskOutput | AgentTurn
) -> None:
    """A callback may edit the output that it is given, so its edits are its step's result."""
    is_live = False

    async def act() -> StepResult:
        nonlocal is_live
        is_live, before = True, encode_forms(value)
        await call_to_end(callback, value)
        after = encode_forms(value)
        return StepResult("", None if after == before else {"edited": after})

    about = (
        value.raw
        if isinstance(value, TaskOutput)
        else dumps([value.agent, value.task, value.text, value.tools])
    )
    step = scope.child(key, "callback", function_name(callback))
    _, data = await run_effect(step, StepRequest(digest(about)), act, side_effect="once")
    if "edited" in data and not is_live:
        vars(value).update(decode(data["edited"]))
    if "edited" in data and isinstance(value, TaskOutput) and isinstance(value._value, str):
        value._value = value.raw  # which is what a Step gets


def encode_forms(output: TaskOutput | AgentTurn) -> Json:
    """The parts of a task's output that later tasks read."""
    if not isinstance(output, TaskOutput):
        return None
    try:
        return encode({name: getattr(output, name) for name in _FORMS}, simplify=True)
    except Unrecordable:
        return encode({"raw": output.raw})


def copy_output(output: TaskOutput) -> TaskOutput:
    """An output for the user's code, whose changes to it would not happen again on resume."""
    return dataclasses.replace(output, **_copy({name: getattr(output, name) for name in _FORMS}))


def _copy(value: Any) -> Any:
    try:
        return deepcopy(value)
    except TypeError:  # it holds a lock or a client
        return round_trip(value)[1]


async def evaluate_when(state: CrewState, node: Node, scope: Scope) -> bool:
    """Whether a task's `when` holds. If it does not, the task is skipped."""
    if node.when is None:
        return True
    request = _describe_arguments(node.condition, state)
    if state.conditions.get(node.name) == request:  # nothing that it reads has changed since it was asked
        return node.name not in state.skipped
    key = scope.key_for(f"when:{node.name}") if node.name in state.conditions else f"when:{node.name}"
    state.conditions[node.name] = request
    condition = _bind_arguments(node.when, node.condition, state)

    async def holds() -> bool:
        return bool(await call_user(condition))

    step = scope.child(key, "code", f"when of {node.name}", task=node.name)
    step.span.purpose = "condition"
    if await call_recorded(step, request, holds):
        state.skipped.pop(node.name, None)
    elif node.name not in state.skipped:
        state.skip(node, scope, "its `when` is false")
    return node.name not in state.skipped


def _bind_arguments(
    function: Callable[..., Any], arguments: Sequence[Argument], state: CrewState
) -> Callable[[], Any]:
    positional: set[object] = {Parameter.POSITIONAL_ONLY, Parameter.VAR_POSITIONAL}
    if any(parameter.kind is Parameter.VAR_POSITIONAL for parameter, _ in arguments):
        positional.add(Parameter.POSITIONAL_OR_KEYWORD)
    by_position = [
        _value_of(argument, state) for argument in arguments if argument.parameter.kind in positional
    ]
    by_name = {a.parameter.name: _value_of(a, state) for a in arguments if a.parameter.kind not in positional}
    return lambda: function(*by_position, **by_name)


def _value_of(argument: Argument, state: CrewState) -> Any:
    """A copy, since a change to the original would not happen again on resume."""
    parameter, source = argument
    if isinstance(source, str):
        return state.inputs.copy_of(source)
    output = state.outputs.get(source.name)
    if output is None:  # the task was skipped
        return None if parameter.default is parameter.empty else parameter.default
    if TaskOutput.__name__ in str(parameter.annotation):
        return copy_output(output)
    return _copy(output._value)


def _describe_arguments(arguments: Sequence[Argument], state: CrewState) -> str:
    """Stands for a function's arguments in the journal, which already holds their text. It is a stored format."""
    lines = []
    for _, source in arguments:
        if isinstance(source, str):
            lines.append(f"input {source}")
        elif source.name in state.outputs:
            lines.append(f"output of {source.name}: {digest(state.outputs[source.name].raw)}")
        else:
            lines.append(f"output of {source.name}: skipped")
    return "\n".join(lines)
