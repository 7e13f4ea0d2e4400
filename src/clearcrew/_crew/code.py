"""Calling users' functions from a crew: conditions, routers, guardrails and callbacks. Each is a step."""

from __future__ import annotations

import json
from collections.abc import Callable, Iterator, Sequence
from copy import deepcopy
from typing import Any
from weakref import WeakValueDictionary

import pydantic_core
from pydantic import BaseModel

from clearcrew._crew.job import Job
from clearcrew._crew.outputs import TaskOutput, Turn
from clearcrew._crew.plan import Argument, Node
from clearcrew._findings import Fault
from clearcrew._json import Json, dumps
from clearcrew._runtime.effects import effect
from clearcrew._runtime.scope import Scope
from clearcrew._text import digest
from clearcrew._threads import call_user
from clearcrew._types import StepResult

_MODEL = "$model"
_met: WeakValueDictionary[str, type[BaseModel]] = WeakValueDictionary()


async def recorded(here: Scope, request: str, function: Callable[[], Any], *, repeatable: bool = True) -> Any:
    """A function's value, after the same trip through JSON that it makes when the run is resumed."""

    async def act() -> StepResult:
        value = await call_user(function)
        try:
            return StepResult(dumps(_encoded(value)))
        except (pydantic_core.PydanticSerializationError, ValueError, RecursionError) as error:
            message = f"{here.span.name} returned a value that cannot be recorded: {error}"
            raise Fault("tool-result", message, "Return JSON-able values or pydantic models.") from None

    return json.loads((await effect(here, request, act, repeatable=repeatable)).text, object_hook=_decoded)


async def notify(
    scope: Scope, key: str, callback: Callable[..., Any] | None, value: TaskOutput | Turn
) -> None:
    about = value.raw if isinstance(value, TaskOutput) else repr(value)

    async def act() -> StepResult:
        assert callback
        await call_user(callback, value)
        return StepResult("")

    if callback:
        await effect(scope.child(key, "callback", name_of(callback)), digest(about), act, repeatable=False)


async def applies(job: Job, node: Node, scope: Scope) -> bool:
    """Whether a task's `when` holds. If it does not, the task is skipped."""
    if node.when is None:
        return True
    asked = asked_with(node.condition, job)  # it is asked again only if what it reads has changed
    if job.conditions.get(node.name) != asked:
        key = scope.key_for(f"when:{node.name}") if node.name in job.conditions else f"when:{node.name}"
        holds = bound(node.when, node.condition, job)

        async def as_bool() -> bool:
            return bool(await call_user(holds))

        job.conditions[node.name] = asked
        if await recorded(scope.child(key, "code", f"when of {node.name}", task=node.name), asked, as_bool):
            job.skipped.pop(node.name, None)
        elif node.name not in job.skipped:
            job.skip(node, scope, "its `when` is false")
    return node.name not in job.skipped


def bound(function: Callable[..., Any], arguments: Sequence[Argument], job: Job) -> Callable[[], Any]:
    has_star = any(parameter.kind is parameter.VAR_POSITIONAL for parameter, _ in arguments)
    by_position, by_name = [], {}
    for parameter, source in arguments:
        if isinstance(source, str):
            value = deepcopy(job.inputs.given[source])  # a change to it would not happen again on resume
        elif output := job.outputs.get(source.name):
            value = output if TaskOutput.__name__ in str(parameter.annotation) else deepcopy(output._value)
        else:
            value = None if parameter.default is parameter.empty else parameter.default
        if parameter.kind in (parameter.POSITIONAL_ONLY, parameter.VAR_POSITIONAL) or (
            has_star and parameter.kind is parameter.POSITIONAL_OR_KEYWORD
        ):
            by_position.append(value)
        else:
            by_name[parameter.name] = value
    return lambda: function(*by_position, **by_name)


def asked_with(arguments: Sequence[Argument], job: Job) -> str:
    """Stands for a function's arguments in the journal, which already holds their text."""
    return "\n".join(
        f"input {source}" if isinstance(source, str) else f"output of {source.name}: {_mark(job, source)}"
        for _, source in arguments
    )


def _mark(job: Job, node: Node) -> str:
    return digest(job.outputs[node.name].raw) if node.name in job.outputs else "skipped"


def name_of(function: Callable[..., Any]) -> str:
    return getattr(function, "__name__", type(function).__name__)


def _encoded(value: Any) -> Json:
    if isinstance(value, BaseModel):
        _met[name := _full_name(type(value))] = type(value)
        return {_MODEL: name, "value": value.model_dump(mode="json", by_alias=True, round_trip=True)}
    if isinstance(value, dict):
        plain = {key: _encoded(member) for key, member in value.items()}
        return {_MODEL: None, "value": list(plain.items())} if _MODEL in plain else plain
    if isinstance(value, list | tuple | Iterator):
        return [_encoded(member) for member in value]
    return pydantic_core.to_jsonable_python(value)


def _decoded(value: dict[str, Json]) -> Any:
    if _MODEL not in value:
        return value
    if (name := value[_MODEL]) is None:
        return dict(value["value"])
    # Only a class that the program has defined already: the journal never causes an import.
    model = _met.get(name) or next((m for m in _subclasses(BaseModel) if _full_name(m) == name), None)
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
