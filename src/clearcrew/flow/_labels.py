"""Telling a router's label that went astray from one with which the router ends the flow on purpose."""

from __future__ import annotations

import enum
import inspect
from collections.abc import Sequence
from typing import Any

from clearcrew._text import clip, format_list, suggest
from clearcrew.flow._wiring import FlowMethod, label_of, labels_of


def unheard_label(
    router: FlowMethod, value: Any, methods: Sequence[FlowMethod], flow: object
) -> tuple[str, str] | None:
    """A finding's message and fix, if nothing follows from a router's value and its author did not mean that."""
    label = label_of(value)
    heard = list(dict.fromkeys(event for method in methods for event in method.events))
    if value is None or label in heard:
        return None
    labels = [event for event in heard if event not in {method.name for method in methods}]
    if not labels and router.name in heard:  # its listeners take the value, as any method's do
        return None
    if isinstance(value, bool) and str(not value) in heard:
        return None
    if label is not None and _is_spelt_out(router, value, flow) and not _is_slip(label, labels, methods):
        return None
    shown = f"a {type(value).__name__}, which is no label" if label is None else repr(clip(label, 200))
    choices = f" The flow listens to {format_list(labels)}." if labels else ""
    return (
        f"{router.name} returned {shown}, so nothing followed it.{choices}{suggest(label or '', labels)}",
        "Return one of those labels, add a listener for this one, or return None to end the flow.",
    )


def _is_spelt_out(router: FlowMethod, value: Any, flow: object) -> bool:
    """Whether the router's own code has the label: as a literal, a constant's name or an enum's member."""
    function = inspect.unwrap(router.function)
    code = getattr(function, "__code__", None)
    if code is None:
        return False
    if isinstance(value, enum.Enum):
        return value.name in code.co_names
    known = function.__globals__ | {name: getattr(type(flow), name, None) for name in dir(type(flow))}
    constants = [known.get(name) for name in code.co_names if name.isupper()]
    constants += [label for table in constants if type(table) is dict for label in table.values()]
    return any(type(each) is type(value) and each == value != "" for each in [*code.co_consts, *constants])


def _is_slip(label: str, labels: Sequence[str], methods: Sequence[FlowMethod]) -> bool:
    """Whether it is nearly a label that has a listener, and that no router spells out."""
    import difflib

    spelt = {each for method in methods for each in labels_of(method)}
    orphans = [each.casefold() for each in labels if each not in spelt]
    return bool(difflib.get_close_matches(label.casefold(), orphans, cutoff=0.85))
