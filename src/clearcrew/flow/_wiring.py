"""A flow's wiring: the decorators, the graph of methods that they declare, and which calls follow which."""

from __future__ import annotations

import enum
import inspect
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Set
from dataclasses import dataclass, field
from itertools import takewhile
from typing import Any, Literal, Never, TypeVar, overload

from clearcrew._console import warn
from clearcrew._keywords import unknown_keyword
from clearcrew._types import SideEffect, side_effect_of
from clearcrew.errors import SetupError

F = TypeVar("F", bound=Callable[..., Any])
# The attributes that the decorators set on a function, or that @persist sets on a class.
_ROLE, _PERSISTS = "_flow_role", "_flow_persists"


@dataclass(frozen=True, slots=True)
class Condition:
    """The events that a method waits for. An event is the name of a method that ended, or a router's label."""

    operator: Literal["or", "and"]
    parts: tuple[Condition | str, ...]

    @property
    def events(self) -> list[str]:
        events: list[str] = []
        for part in self.parts:
            events += [part] if isinstance(part, str) else part.events
        return list(dict.fromkeys(events))

    def is_met_by(self, events: Set[str]) -> bool:
        met = (part in events if isinstance(part, str) else part.is_met_by(events) for part in self.parts)
        return all(met) if self.operator == "and" else any(met)

    def __str__(self) -> str:
        return f" {self.operator} ".join(p if isinstance(p, str) else f"({p})" for p in self.parts)


Trigger = Condition | str | enum.Enum | Callable[..., Any]


@dataclass(frozen=True, slots=True)
class FlowMethod:
    """A decorated method of a flow."""

    name: str
    function: Callable[..., Any]
    condition: Condition | None
    is_start: bool
    is_router: bool
    idempotent: bool | None  # None if the user has not said, which only a replay tells from False
    read_only: bool
    persists: bool

    @property
    def events(self) -> list[str]:
        """The methods and labels that this method listens to."""
        return self.condition.events if self.condition else []

    @property
    def side_effect(self) -> SideEffect:
        return side_effect_of(read_only=self.read_only, idempotent=bool(self.idempotent))

    @property
    def decorator(self) -> Literal["router", "start", "listen"]:
        if self.is_router:
            return "router"
        return "start" if self.is_start else "listen"

    def __str__(self) -> str:
        """A line of the flow's fingerprint, and so a stored format."""
        return f"@{self.decorator}({self.condition or ''}) {self.name}"


def or_(*triggers: Trigger) -> Condition:
    """A condition that is met by the first of its triggers.

    Args:
        *triggers: Methods, their names, routers' labels, or other conditions.
    """
    return _combine("or", triggers)


def and_(*triggers: Trigger) -> Condition:
    """A condition that is met when all of its triggers have happened.

    Args:
        *triggers: Methods, their names, routers' labels, or other conditions.
    """
    return _combine("and", triggers)


def start(
    condition: Trigger | None = None,
    *,
    idempotent: bool | None = None,
    read_only: bool = False,
    **unknown: Never,
) -> Callable[[F], F]:
    """Run the decorated method at kickoff.

    Args:
        condition: A method, its name, a label, `or_()` or `and_()`. The method runs whenever that is met,
            and at kickoff only if the flow has no plain `@start()`.
        idempotent: Whether it is safe to repeat. Otherwise a run that was cut short in it pauses on resume.
        read_only: Whether it has no side effect of its own, so that it may run again, and in an evaluation.
        **unknown: Any other keyword is a `SetupError`.
    """
    _refuse_keywords("start", unknown)
    if inspect.isfunction(condition) and not hasattr(condition, _ROLE):
        raise SetupError(f"Write @start(), with brackets, above {condition.__name__}.")
    return _role_decorator(condition, is_start=True, idempotent=idempotent, read_only=read_only)


def listen(
    condition: Trigger, *, idempotent: bool | None = None, read_only: bool = False, **unknown: Never
) -> Callable[[F], F]:
    """Run the decorated method after another. It may take that method's value as its argument.

    Args:
        condition: A method, its name, a router's label, `or_()` or `and_()`.
        idempotent: Whether it is safe to repeat. Otherwise a run that was cut short in it pauses on resume.
        read_only: Whether it has no side effect of its own, so that it may run again, and in an evaluation.
        **unknown: Any other keyword is a `SetupError`.
    """
    _refuse_keywords("listen", unknown)
    return _role_decorator(_combine("or", (condition,)), idempotent=idempotent, read_only=read_only)


def router(
    condition: Trigger, *, idempotent: bool | None = None, read_only: bool = False, **unknown: Never
) -> Callable[[F], F]:
    """Like `listen`, but the method returns a label, which starts the methods that listen to that label.

    Args:
        condition: A method, its name, a router's label, `or_()` or `and_()`.
        idempotent: Whether it is safe to repeat. Otherwise a run that was cut short in it pauses on resume.
        read_only: Whether it has no side effect of its own, so that it may run again, and in an evaluation.
        **unknown: Any other keyword is a `SetupError`.
    """
    _refuse_keywords("router", unknown)
    return _role_decorator(
        _combine("or", (condition,)), is_router=True, idempotent=idempotent, read_only=read_only
    )


@overload
def persist(persistence: F) -> F: ...
@overload
def persist(persistence: object = None, verbose: bool = False) -> Callable[[F], F]: ...
def persist(persistence: object = None, verbose: bool = False, **unknown: Never) -> Any:
    """Save the state after the decorated method, or after each method of the decorated class.

    A kickoff with an `id` input starts from the last state that was saved under that id.

    Args:
        persistence: CrewAI's store. It is refused, since the journal holds the state.
        verbose: CrewAI's logging switch. It is ignored with a warning.
        **unknown: Any other keyword is a `SetupError`.
    """

    def mark(target: F) -> F:
        setattr(target, _PERSISTS, True)
        return target

    _refuse_keywords("persist", unknown, ["verbose"])
    if inspect.isclass(persistence) or inspect.isfunction(persistence):  # written without brackets
        return mark(persistence)
    refuse_store(persistence)
    if verbose:
        warn("@persist ignores verbose=: the journal shows each save.", stacklevel=2)
    return mark


def refuse_store(persistence: object) -> None:
    """Ignored, it would leave a flow to start from nothing, and to save its state somewhere else."""
    if persistence is not None:
        raise SetupError(
            f"A flow's state is kept in the journal, so this {type(persistence).__name__} would be neither read "
            "nor written. Remove it, keep @persist(), and choose the place with Flow(journal=...)."
        )


def _refuse_keywords(
    decorator: str, unknown: Iterable[str], known: Iterable[str] = ("idempotent", "read_only")
) -> None:
    for name in unknown:
        raise SetupError(unknown_keyword(f"@{decorator}", name, known))


def _combine(operator: Literal["or", "and"], triggers: tuple[Trigger, ...]) -> Condition:
    if not triggers:
        raise SetupError(f"{operator}_() needs at least one method or label.")
    parts = tuple(_read_trigger(trigger) for trigger in triggers)
    if len(parts) == 1 and isinstance(parts[0], Condition):
        return parts[0]
    return Condition(operator, parts)


def _read_trigger(trigger: Trigger) -> Condition | str:
    if isinstance(trigger, Condition):
        return trigger
    event = label_of(trigger) or getattr(trigger, "__name__", None)
    if event is None:
        raise SetupError(f"A flow listens to a method, a name, a label, or_() or and_(), not {trigger!r}.")
    return event


def label_of(value: object) -> str | None:
    value = getattr(value, "value", value)  # an enum's member
    return str(value) if isinstance(value, str | int) else None


def _role_decorator(trigger: Trigger | None, **role: bool | Condition | None) -> Callable[[F], F]:
    """`role` holds fields of `FlowMethod`. Stacked decorators add theirs together."""
    if trigger is not None:
        role["condition"] = _combine("or", (trigger,))

    def mark(function: F) -> F:
        blank = {
            "condition": None,
            "is_start": False,
            "is_router": False,
            "idempotent": None,
            "read_only": False,
        }
        stated = {name: value for name, value in role.items() if value is not blank[name]}
        setattr(function, _ROLE, getattr(function, _ROLE, blank) | stated)
        return function

    return mark


def methods_of(flow: type) -> list[FlowMethod]:
    """A flow's decorated methods in the order of their definition, a base class's first."""
    members = {name: member for base in reversed(flow.__mro__) for name, member in vars(base).items()}
    methods = []
    for name, member in members.items():
        role = getattr(member, _ROLE, None)
        if isinstance(role, dict):
            persists = hasattr(member, _PERSISTS) or hasattr(flow, _PERSISTS)
            methods.append(FlowMethod(name, member, persists=persists, **role))
    return methods


def labels_of(method: FlowMethod) -> Iterator[str]:
    """The string constants in a router's code, among which are the labels that it spells out."""
    code = getattr(inspect.unwrap(method.function), "__code__", None)
    if not code or not method.is_router:
        return
    for constant in code.co_consts:
        members = constant if isinstance(constant, tuple) else (constant,)
        yield from (member for member in members if isinstance(member, str))


@dataclass(eq=False, slots=True)
class MethodCall:
    """One call of a flow's method."""

    method: FlowMethod
    number: int  # among the calls of this method, from 1
    lineage: dict[str, int]  # this call and those that led to it, by method, without a loop's finished laps
    upstream: list[str] = field(default_factory=list)  # the methods whose ends met its condition
    cause: MethodCall | None = None  # the last of those calls, whose value is its argument
    deferred: list[MethodCall] = field(default_factory=list)  # calls that wait for this router to decide
    value: Any = None  # as a member of the flow's graph
    label: str | None = None  # the value as a label
    has_run: bool = False  # in this process, and not only on record
    is_lost: bool = False  # its value could not be recorded, and the run has been resumed

    @property
    def key(self) -> str:
        if self.number == 1:
            return f"task:{self.method.name}"
        return f"task:{self.method.name}#{self.number}"


class FlowScheduler:
    """Decides which calls are due. That depends only on the order in which calls end, so a resume repeats it."""

    def __init__(self, methods: list[FlowMethod]) -> None:
        self._methods = methods
        self._call_counts: Counter[str] = Counter()
        # For each method, the events since its last call, and the call that each came from.
        self._received: defaultdict[str, dict[str, MethodCall]] = defaultdict(dict)
        self._last_lineage: dict[str, dict[str, int]] = {}
        self._queued: list[tuple[set[MethodCall], list[MethodCall]]] = []  # calls awaited, and calls due then

    def start(self) -> list[MethodCall]:
        """Return the calls that are due at kickoff."""
        starts = [method for method in self._methods if method.is_start]
        unconditional = [method for method in starts if not method.condition]
        return [self._new_call(method, []) for method in unconditional or starts]

    def advance(self, ended: MethodCall) -> list[MethodCall]:
        """Return the calls that are due now that one has ended.

        Routers go first, one at a time. Then the method's listeners go at once, and after them a label's.
        """
        others = [method for method in self._methods if method is not ended.method]
        due = ended.deferred + self._broadcast(others, ended.method.name, ended)
        label = ended.label if ended.method.is_router else None
        chosen = self._broadcast(self._methods, label, ended) if label else []
        if routers := [call for call in due + chosen if call.method.is_router]:
            routers[0].deferred = [call for call in due + chosen if call is not routers[0]]
            due = routers[:1]
        elif due and chosen:
            self._queued.append(({ended}, chosen))
        else:
            due += chosen
        return self._release_queued(ended, due)

    def _release_queued(self, ended: MethodCall, due: list[MethodCall]) -> list[MethodCall]:
        """Queued calls wait for whole branches, so the calls that follow an awaited call take its place."""
        for awaited, queued in reversed(self._queued):
            if ended in awaited:
                awaited.remove(ended)
                awaited.update(due)
                if not awaited:
                    due = queued
        self._queued = [(awaited, queued) for awaited, queued in self._queued if awaited]
        return due

    def _broadcast(self, methods: list[FlowMethod], event: str, source: MethodCall) -> list[MethodCall]:
        calls = [self._deliver(method, event, source) for method in methods]
        return [call for call in calls if call]

    def _deliver(self, method: FlowMethod, event: str, source: MethodCall) -> MethodCall | None:
        """Pass an event to a method, and return a call of the method if the event makes it due."""
        if not method.condition or event not in method.events:
            return None
        received = self._received[method.name]
        received.pop(event, None)  # so that the latest event comes last
        received[event] = source
        if not method.condition.is_met_by(received.keys()):
            return None
        sources = list(self._received.pop(method.name).values())
        fires_once = method.condition.operator == "or" and len(method.events) > 1 and not method.is_router
        is_label = event != source.method.name
        if fires_once and not is_label and not self._is_new_lap(method, source):
            return None
        call = self._new_call(method, sources)
        self._last_lineage[method.name] = call.lineage | {method.name: call.number - 1}
        return call

    def _is_new_lap(self, method: FlowMethod, source: MethodCall) -> bool:
        """An or_ fires again only when a loop has come round: through its method, or one that led to it."""
        last = self._last_lineage.get(method.name)
        return last is None or any(source.lineage.get(name, 0) > number for name, number in last.items())

    def _new_call(self, method: FlowMethod, sources: list[MethodCall]) -> MethodCall:
        self._call_counts[method.name] += 1
        number = self._call_counts[method.name]
        before: Counter[str] = Counter()
        for source in sources:
            before |= Counter(source.lineage)
        # Left in, the last lap's calls would make each branch of this one look like a lap of its own.
        lineage = dict(takewhile(lambda entry: entry[0] != method.name, before.items()))
        lineage[method.name] = number
        upstream = list(dict.fromkeys(source.method.name for source in sources))
        return MethodCall(method, number, lineage, upstream, sources[-1] if sources else None)
