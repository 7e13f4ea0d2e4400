"""What to run, and what surrounds it."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field, replace
from typing import Any, Literal, NamedTuple

from clearcrew._json import Json
from clearcrew._runtime.budget import Budget, Meter
from clearcrew._types import Message
from clearcrew.errors import SetupError
from clearcrew.journal import Journal
from clearcrew.journal._record import RunRecord
from clearcrew.journal._rows import Span
from clearcrew.journal._tickets import Turn

JournalLike = Journal | str | os.PathLike[str] | None
Happening = Literal["start", "end", "retry", "wait", "ask", "attempt", "text", "finding", "progress"]


class Signal(NamedTuple):
    """Something that just happened on a span."""

    what: Happening
    run_id: str
    span: Span
    detail: Any = None
    scope: Any = None  # at a start or an end


class Content(NamedTuple):
    """The detail of a "start" or an "end". It has been through the journal's redaction."""

    request: str
    messages: Sequence[Message]
    output: str


Listener = Callable[[Signal], None]
watchers: list[Callable[[], Listener | None]] = []
"""Each is asked for a listener as a run opens, in the context of the code that starts the run."""


@dataclass(slots=True)
class RunConfig:
    name: str
    inputs: str = "{}"  # as JSON
    run_id: str | None = None
    journal: JournalLike = None
    budget: Budget = field(default_factory=Budget)
    strict: bool = False
    verbose: bool = False
    details: dict[str, Json] = field(default_factory=dict)
    checks: Sequence[Callable[..., Any]] = ()
    definitions: dict[str, Any] = field(default_factory=dict)
    outline: str = ""  # the definition in words: a run resumes only while they stay the same

    def __post_init__(self) -> None:
        if self.run_id is not None:
            check_run_id(self.run_id)


def check_run_id(run_id: object) -> None:
    if not (isinstance(run_id, str) and 0 < len(run_id) <= 200 and run_id.isprintable()):
        raise SetupError(f"A run_id is 1 to 200 printable characters, not {run_id!r}.")


class Leaving(BaseException):
    """This process does no more of a submitted run. Like a pause, it lets sibling calls finish."""

    status = "interrupted"


@dataclass(frozen=True, slots=True)
class RunOverrides:
    """What the caller of a program, such as the command line, sets for the runs that it starts."""

    journal: JournalLike = None
    budget: Budget | None = None
    listeners: Sequence[Listener] = ()
    shows_progress: bool = False
    details: dict[str, Json] = field(default_factory=dict)
    streams: bool = False  # a listener wants replies' text as it comes
    unattended: bool = False  # a question pauses the run, even if there is a terminal
    shared_meters: Sequence[Meter] = ()  # budgets over many runs
    model: Any = None  # an LLM to use in place of every other
    replays: RunRecord | None = None
    turn: Turn | None = None  # at a submitted run, which is claimed already
    keep: Callable[[Any], Json] | None = None  # what to store of a submitted run's result
    instead_of_kickoff: Callable[[Any, Any], None] | None = None


run_overrides: ContextVar[RunOverrides] = ContextVar("clearcrew_surroundings", default=RunOverrides())  # noqa: B039


@contextmanager
def override_run(**changes: Any) -> Iterator[None]:
    token = run_overrides.set(replace(run_overrides.get(), **changes))
    try:
        yield
    finally:
        run_overrides.reset(token)


def check_resources(check: Callable[[], object]) -> bool:
    """Run a check of keys, prices, tools or stores, and say whether it ran. A replay uses none of them."""
    if run_overrides.get().replays:
        return False
    check()
    return True


def recorded_default_model() -> str | None:
    """The model that `LLM()` meant in the run that is being replayed, so that a replay needs no setting."""
    if record := run_overrides.get().replays:
        return record.details.get("model") or next((call.name for call in record.calls), None)
    return None


def journal_of(own: JournalLike) -> Journal:
    """The surroundings may move a crew's journal, but its redaction goes with it."""
    chosen = run_overrides.get().journal or own
    if isinstance(chosen, Journal) and (chosen is own or chosen.redact):
        return chosen
    location = chosen.location if isinstance(chosen, Journal) else chosen
    return Journal(location, redact=own.redact if isinstance(own, Journal) else None)
