"""Labels that go astray: a listener that nothing can start, and a router's value that nothing hears."""

from __future__ import annotations

import enum
import inspect
from collections.abc import Iterable, Sequence
from typing import Any

from clearcrew._console import warn
from clearcrew._text import clip, format_list, suggest
from clearcrew.errors import SetupError
from clearcrew.flow._code import returns_only_literals
from clearcrew.flow._wiring import FlowMethod, label_of, labels_of


def check_listeners(flow: type, methods: Sequence[FlowMethod]) -> None:
    """Raise if a method listens to a mistake. Where a router may compute that label, it is only a warning."""
    routers = [method for method in methods if method.is_router]
    labels = [label for method in routers for label in labels_of(method)]
    known = [method.name for method in methods] + labels
    for method in methods:
        for event in (event for event in method.events if event not in known):
            # With the undecorated methods, and without those that are named after the label that they hear.
            names = {
                name for name, _ in inspect.getmembers_static(flow, inspect.isfunction) if name[0] != "_"
            }
            names -= {each.name for each in methods if event in each.events}
            is_typo = _is_near(event, names, 0.8) or _is_near(event, labels, 0.9)
            hint = suggest(event, known)
            problem = (
                f"{flow.__name__}.{method.name} listens to {event!r}, which is no method or known label."
            )
            if not routers or (is_typo and all(returns_only_literals(each.function) for each in routers)):
                raise SetupError(problem + (hint or " Name a decorated method, or remove the listener."))
            if hint:
                warn(problem + hint, stacklevel=5)


def _is_near(word: str, others: Iterable[str], cutoff: float) -> bool:
    import difflib

    return bool(difflib.get_close_matches(word.casefold(), [each.casefold() for each in others], 1, cutoff))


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
    spelt = {each for method in methods for each in labels_of(method)}
    return _is_near(label, [each for each in labels if each not in spelt], 0.85)
