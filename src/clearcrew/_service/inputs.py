"""Whether a submitted run's inputs will reach the crew's own code as the values that they are."""

from __future__ import annotations

import json
from collections.abc import Iterator
from typing import Any

from clearcrew._crew.api import Crew
from clearcrew._crew.inputs import Inputs
from clearcrew._crew.plan import Plan
from clearcrew._json import Json
from clearcrew._values import TAG, UnrecordedInput, class_name
from clearcrew.errors import SetupError
from clearcrew.flow import Flow
from clearcrew.routing import Router


def check_inputs_can_travel(crew: Crew | Flow[Any], inputs: Inputs) -> None:
    """Raise, before the run is queued, for an input that the journal cannot hand to a worker's code."""
    if not inputs.typed_json:
        return
    encoded = json.loads(inputs.typed_json)
    for name, code in _inputs_of_code(crew, inputs):
        for tag in _tags_in(encoded.get(name)):
            if tag == class_name(UnrecordedInput):
                raise SetupError(
                    f"The input {name!r} reaches a worker only through the journal, which cannot hold this "
                    f"{type(inputs.given[name]).__name__} as it is. Use text, numbers, dates, lists, dicts, "
                    "dataclasses or pydantic models."
                )
            module, _, kind = tag.partition(":")
            if module == "__main__" and getattr(code, "__module__", None) != module:
                raise SetupError(
                    f"The input {name!r} holds a {kind}, a class of this script, which workers do not import. "
                    "Move the class to a module that the crew imports."
                )


def check_inputs_arrived(crew: Crew | Flow[Any], given: dict[str, Any]) -> None:
    """Raise, before the run pays for anything, if this process lacks the class of an input that code needs."""
    missing = {name for name, value in given.items() if isinstance(value, UnrecordedInput)}
    if not missing:
        return
    for name, _ in _inputs_of_code(crew, Inputs(given)):
        if name in missing:
            raise SetupError(
                f"The input {name!r} is of a class that this process has not imported. Import it in the "
                "crew's module, start the workers again, and resume the run."
            )


def _inputs_of_code(crew: Crew | Flow[Any], inputs: Inputs) -> Iterator[tuple[str, object]]:
    """Each input that is handed to the user's code, with that code. A prompt needs only an input's JSON."""
    if isinstance(crew, Flow):
        yield from ((name, type(crew)) for name in inputs)
    elif crew.before_kickoff_callbacks:
        yield from ((name, crew.before_kickoff_callbacks[0]) for name in inputs)
    elif crew.router and not isinstance(crew.router, Router):
        yield from ((name, crew.router) for name in inputs)
    else:
        for node in Plan(crew.tasks, inputs, in_order=crew.process != "hierarchical").nodes:
            step = getattr(node.task, "function", None)
            for code, arguments in (step, node.arguments), (node.when, node.condition):
                yield from ((source, code) for _, source in arguments if isinstance(source, str))


def _tags_in(encoded: Json) -> Iterator[str]:
    if isinstance(encoded, dict):
        if TAG in encoded:
            yield encoded[TAG]
        encoded = list(encoded.values())
    if isinstance(encoded, list):
        for member in encoded:
            yield from _tags_in(member)
