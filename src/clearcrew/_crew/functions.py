"""Calling users' functions from a crew: Steps, conditions, routers, guardrails and callbacks. Each is a step."""

from __future__ import annotations

import json
from collections.abc import Callable, Iterator, Sequence
from copy import deepcopy
from inspect import Parameter
from typing import Any
from weakref import WeakValueDictionary

import pydantic_core
from pydantic import BaseModel

from clearcrew._crew.definitions import StepDefinition
from clearcrew._crew.outputs import AgentTurn, TaskOutput
from clearcrew._crew.plan import Argument, Node
from clearcrew._crew.state import CrewState
from clearcrew._findings import Fault
from clearcrew._json import Json, dumps, to_text
from clearcrew._runtime.changes import StepRequest
from clearcrew._runtime.scope import Scope
from clearcrew._runtime.step import run_effect
from clearcrew._text import digest
from clearcrew._threads import call_user
from clearcrew._types import StepResult

_MODEL = "$model"
_known_models: WeakValueDictionary[str, type[BaseModel]] = WeakValueDictionary()


async def call_recorded(
    step: Scope, request: str, function: Callable[[], Any], *, repeatable: bool = True
) -> Any:
    """A function's value, after the same trip through JSON that the value makes when the run is resumed."""

    async def act() -> StepResult:
        value = await call_user(function)
        try:
            return StepResult(dumps(_encode(value)))
        except (pydantic_core.PydanticSerializationError, ValueError, RecursionError) as error:
            message = f"{step.span.name} returned a value that cannot be recorded: {error}"
            raise Fault("tool-result", message, "Return JSON-able values or pydantic models.") from None

    result = await run_effect(step, StepRequest(request), act, repeatable=repeatable)
    return json.loads(result.text, object_hook=_decode)


async def run_code_task(state: CrewState, node: Node, task: StepDefinition, scope: Scope) -> TaskOutput:
    value = await call_recorded(
        scope.child("code", "code", function_name(task.function)),
        _describe_arguments(node.arguments, state),
        _bind_arguments(task.function, node.arguments, state),
        repeatable=task.idempotent,
    )
    return TaskOutput(
        raw="" if value is None else to_text(pydantic_core.to_jsonable_python(value)),
        pydantic=value if isinstance(value, BaseModel) else None,
        json_dict=value if isinstance(value, dict) else None,
        items=value if isinstance(value, list) else None,
        name=node.name,
        description=task.description,
        _task=task,
        _value=value,
    )


async def run_callback(
    scope: Scope, key: str, callback: Callable[..., Any], value: TaskOutput | AgentTurn
) -> None:
    async def act() -> StepResult:
        await call_user(callback, value)
        return StepResult("")

    about = (
        value.raw
        if isinstance(value, TaskOutput)
        else dumps([value.agent, value.task, value.text, value.tools])
    )
    request = StepRequest(digest(about))
    await run_effect(scope.child(key, "callback", function_name(callback)), request, act, repeatable=False)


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


def function_name(function: object) -> str:
    return getattr(function, "__name__", type(function).__name__)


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
        return deepcopy(state.inputs.given[source])
    output = state.outputs.get(source.name)
    if output is None:  # the task was skipped
        return None if parameter.default is parameter.empty else parameter.default
    if TaskOutput.__name__ in str(parameter.annotation):
        return output
    return deepcopy(output._value)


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


def _encode(value: Any) -> Json:
    if isinstance(value, BaseModel):
        name = _full_name(type(value))
        _known_models[name] = type(value)
        return {_MODEL: name, "value": value.model_dump(mode="json", by_alias=True, round_trip=True)}
    if isinstance(value, dict):
        plain = {key: _encode(member) for key, member in value.items()}
        return {_MODEL: None, "value": list(plain.items())} if _MODEL in plain else plain
    if isinstance(value, list | tuple | Iterator):
        return [_encode(member) for member in value]
    return pydantic_core.to_jsonable_python(value)


def _decode(value: dict[str, Json]) -> Any:
    if _MODEL not in value:
        return value
    if (name := value[_MODEL]) is None:
        return dict(value["value"])
    # Only a class that the program has defined already: the journal never causes an import.
    model = _known_models.get(name) or next(
        (m for m in _subclasses(BaseModel) if _full_name(m) == name), None
    )
    if model is None:
        fix = "Define the class at the top level of a module that the crew imports."
        raise Fault("tool-result", f"a recorded value is a {name}, and there is no such class", fix)
    return model.model_validate_json(dumps(value["value"]))


def _full_name(model: type) -> str:
    return f"{model.__module__}.{model.__qualname__}"


def _subclasses(model: type[BaseModel]) -> Iterator[type[BaseModel]]:
    for subclass in reversed(model.__subclasses__()):
        yield subclass
        yield from _subclasses(subclass)
