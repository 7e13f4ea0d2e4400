"""What a pydantic model's schema says about the code that runs when it is validated or written."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from functools import lru_cache
from typing import Any, NamedTuple

from pydantic import BaseModel

_NOT_SCHEMAS = "default", "metadata", "expected", "members"


class ModelTraits(NamedTuple):
    has_user_code: bool  # so a second validation may have an effect, or give another value
    has_sets: bool
    classes: frozenset[type]  # the models, dataclasses and enums that it may hold
    made_afresh: frozenset[str]  # the names of the fields, at any depth, that have a default factory


@lru_cache(maxsize=512)
def inspect_model(model: type[BaseModel]) -> ModelTraits:
    model.model_rebuild()
    nodes = list(_nodes(model.__pydantic_core_schema__))
    return ModelTraits(
        has_user_code=any(map(_runs_user_code, nodes)),
        has_sets=any(node.get("type") in ("set", "frozenset") for node in nodes),
        classes=frozenset(node["cls"] for node in nodes if isinstance(node.get("cls"), type)),
        made_afresh=frozenset(
            field.get("serialization_alias") or name
            for node in nodes
            for name, field in _fields(node)
            if "default_factory" in field["schema"]
        ),
    )


def _fields(node: dict[str, Any]) -> Iterable[tuple[str, Any]]:
    if node["type"] == "dataclass-args":
        return [(field["name"], field) for field in node["fields"]]
    return list(node["fields"].items()) if node["type"] in ("model-fields", "typed-dict") else []


def _nodes(schema: Any) -> Iterator[dict[str, Any]]:
    waiting = [schema]
    while waiting:
        node = waiting.pop()
        if isinstance(node, list | tuple):
            waiting += node
        elif isinstance(node, dict) and isinstance(node.get("type"), str):
            yield node
            waiting += [value for key, value in node.items() if key not in _NOT_SCHEMAS]
        elif isinstance(node, dict):  # fields, by the user's names
            waiting += node.values()


def _runs_user_code(node: dict[str, Any]) -> bool:
    if node.get("post_init") or node.get("custom_init") or node["type"] == "computed-field":
        return True
    function = node.get("function") or node.get("default_factory")
    if isinstance(function, dict):  # a node of its own
        return False
    if function is None or function in (list, dict, set, tuple, str, int):
        return False
    function = getattr(function, "func", function)
    return not str(getattr(function, "__module__", "")).startswith(("pydantic.", "clearcrew."))
