"""A list or model that a method gives to an inner flow, and that the inner flow changes in place.

Live, the two have one object. A resumed inner flow has a copy from the journal, so its caller would miss the changes.
"""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from clearcrew._runtime.scope import Scope
from clearcrew._values import Unrecordable, encode
from clearcrew.flow._edits import GraphNode
from clearcrew.flow._graph import ObjectGraph
from clearcrew.flow._recorder import Recorder


def shared_inputs(graph: ObjectGraph, inputs: Mapping[str, Any]) -> dict[str, GraphNode]:
    """The nodes of the inputs that are in the state themselves. Validation copies most others."""
    members = {name: graph.state.entries.get(name) for name in inputs}
    return {
        name: node
        for name, node in members.items()
        if type(node) is GraphNode and node.value is inputs[name] and node.layout and node.layout.is_data
    }


def hand_back(
    graph: ObjectGraph, copies: dict[str, GraphNode], inputs: Mapping[str, Any], scope: Scope
) -> None:
    """Give the caller's objects the changes, unless an outer flow has its own record of them that differs."""
    outer = [each for each in scope.observers if isinstance(each, Recorder) and each.graph is not graph]
    for name, copy in copies.items():
        given = inputs.get(name)
        if not (copy.layout and type(given) is type(copy.value)) or _is_equal(given, copy.value):
            continue
        if recorder := next((each for each in outer if each.graph.watches(given)), None):
            raise recorder.refuse(
                f"cannot be resumed: {scope.span.name} changes its input {name!r}, which the flow around it holds "
                "too. Start a new run. Give the inner flow a copy, and use the value that it returns."
            )
        copy.layout.write(given, *copy.layout.read(copy.value))


def _is_equal(one: Any, other: Any) -> bool:
    try:
        return bool(one is other or encode(one) == encode(other))
    except Unrecordable:
        return False
