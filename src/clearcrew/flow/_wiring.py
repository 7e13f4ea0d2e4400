"""The decorators, and the graph that they declare."""

from __future__ import annotations

import inspect
import warnings
from collections.abc import Callable, Iterator, Set
from dataclasses import dataclass
from typing import Any, Literal, TypeVar

from clearcrew._text import suggest
from clearcrew.errors import ClearCrewWarning, SetupError

F = TypeVar("F", bound=Callable[..., Any])
_ROLE, _PERSISTS = "_flow_role", "_flow_persists"


@dataclass(frozen=True, slots=True)
class Condition:
    needs: Literal["or", "and"]
    parts: tuple[Condition | str, ...]

    @property
    def names(self) -> list[str]:
        each = ([part] if isinstance(part, str) else part.names for part in self.parts)
        return list(dict.fromkeys(name for names in each for name in names))

    def holds(self, heard: Set[str]) -> bool:
        each = (part in heard if isinstance(part, str) else part.holds(heard) for part in self.parts)
        return all(each) if self.needs == "and" else any(each)

    def __str__(self) -> str:
        return f" {self.needs} ".join(p if isinstance(p, str) else f"({p})" for p in self.parts)


Trigger = Condition | str | Callable[..., Any]


@dataclass(frozen=True, slots=True)
class Method:
    name: str
    function: Callable[..., Any]
    condition: Condition | None
    starts: bool
    routes: bool
    idempotent: bool
    persists: bool

    @property
    def hears(self) -> list[str]:
        return self.condition.names if self.condition else []

    def __str__(self) -> str:
        kind = "router" if self.routes else "start" if self.starts else "listen"
        return f"@{kind}({self.condition or ''}) {self.name}"


def or_(*triggers: Trigger) -> Condition:
    """Holds at the first of these methods or labels."""
    return _condition("or", triggers)


def and_(*triggers: Trigger) -> Condition:
    """Holds when all of these methods or labels have happened."""
    return _condition("and", triggers)


def start(condition: Trigger | None = None, *, idempotent: bool = True) -> Callable[[F], F]:
    """The flow begins here. With a condition, the method runs whenever that holds."""
    if inspect.isfunction(condition) and not hasattr(condition, _ROLE):
        raise SetupError(f"Write @start(), with brackets, above {condition.__name__}.")
    return _marking(condition, starts=True, idempotent=idempotent)


def listen(condition: Trigger, *, idempotent: bool = True) -> Callable[[F], F]:
    """Run after a method or a router's label. The method may take that value as its argument."""
    return _marking(_condition("or", (condition,)), idempotent=idempotent)


def router(condition: Trigger, *, idempotent: bool = True) -> Callable[[F], F]:
    """A listener whose value is a label, which starts the methods that listen to it."""
    return _marking(_condition("or", (condition,)), routes=True, idempotent=idempotent)


def persist(persistence: Any = None, verbose: bool = False) -> Any:
    """Save the state after this method, or each method of this class. An `id` input brings it back."""

    def mark(target: F) -> F:
        setattr(target, _PERSISTS, True)
        return target

    if inspect.isclass(persistence) or inspect.isfunction(persistence):
        return mark(persistence)
    if persistence is not None or verbose:
        message = "@persist ignores its arguments: the state is kept in the journal. Use Flow(journal=...)."
        warnings.warn(message, ClearCrewWarning, stacklevel=2)
    return mark


def _condition(needs: Literal["or", "and"], triggers: tuple[Trigger, ...]) -> Condition:
    if not triggers:
        raise SetupError(f"{needs}_() needs at least one method or label.")
    parts = tuple(_part(trigger) for trigger in triggers)
    return parts[0] if len(parts) == 1 and isinstance(parts[0], Condition) else Condition(needs, parts)


def _part(trigger: Trigger) -> Condition | str:
    if isinstance(trigger, Condition):
        return trigger
    if (name := label_of(trigger) or getattr(trigger, "__name__", None)) is None:
        raise SetupError(f"A flow listens to a method, a name, a label, or_() or and_(), not {trigger!r}.")
    return name


def label_of(value: Any) -> str | None:
    value = getattr(value, "value", value)  # an enum's member
    return str(value) if isinstance(value, str | int) else None


def _marking(trigger: Trigger | None, **role: bool) -> Callable[[F], F]:
    heard = {} if trigger is None else {"condition": _condition("or", (trigger,))}

    def mark(function: F) -> F:
        blank = {"condition": None, "starts": False, "routes": False}
        setattr(function, _ROLE, getattr(function, _ROLE, blank) | role | heard)
        return function

    return mark


def methods_of(flow: type) -> list[Method]:
    """In the order of their definition, a base class's first."""
    members = {name: member for base in reversed(flow.__mro__) for name, member in vars(base).items()}
    return [
        Method(name, member, persists=hasattr(member, _PERSISTS) or hasattr(flow, _PERSISTS), **role)
        for name, member in members.items()
        if isinstance(role := getattr(member, _ROLE, None), dict)
    ]


def check_wiring(flow: str, methods: list[Method]) -> None:
    if not any(method.starts for method in methods):
        raise SetupError(f"{flow} has nowhere to begin. Put @start() above one of its methods.")
    names = [method.name for method in methods]
    labels = [label for method in methods for label in labels_of(method)]
    has_router = any(method.routes for method in methods)
    for method in methods:
        for name in (name for name in method.hears if name not in names + labels):
            # A router may compute its label, so only a near miss is worth a word there.
            if (nearest := suggest(name, names + labels)) or not has_router:
                message = f"{flow}.{method.name} listens to {name!r}, which is no method or known label."
                warnings.warn(message + nearest, ClearCrewWarning, stacklevel=4)


def labels_of(method: Method) -> Iterator[str]:
    """The texts in a router's code, among which are the labels that it spells out."""
    code = getattr(inspect.unwrap(method.function), "__code__", None)
    for constant in code.co_consts if code and method.routes else ():
        members = constant if isinstance(constant, tuple) else (constant,)
        yield from (member for member in members if isinstance(member, str))
