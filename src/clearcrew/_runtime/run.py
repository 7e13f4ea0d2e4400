"""A run's state, from opening its record to closing it."""

from __future__ import annotations

import asyncio
import os
import time
from collections import Counter
from collections.abc import Callable, Sequence
from contextvars import ContextVar
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

from clearcrew._runtime.budget import Budget, Limit, Meter
from clearcrew._values import Fault, Finding, Json, dumps
from clearcrew.errors import BudgetExceeded, RunFailed, SetupError
from clearcrew.journal import Journal
from clearcrew.journal._record import select
from clearcrew.journal._recorder import Recorder, new_key
from clearcrew.journal._rows import RunRow, Span
from clearcrew.journal._store import open_store

JournalLike = Journal | str | os.PathLike[str] | None
Happening = Literal["start", "end", "retry", "wait", "text", "finding", "progress"]


class Signal(NamedTuple):
    """Something that just happened on a span."""

    what: Happening
    run_id: str
    span: Span
    detail: Any = None


Listener = Callable[[Signal], None]


@dataclass(frozen=True, slots=True)
class Surroundings:
    """What the caller of a program, such as the command line, sets for the runs that it starts."""

    journal: JournalLike = None
    budget: Budget | None = None
    listeners: Sequence[Listener] = ()
    shows_progress: bool = False
    details: dict[str, Json] = field(default_factory=dict)
    streams: bool = False  # a listener wants replies' text as it comes
    instead_of_kickoff: Callable[[Any, Any], None] | None = None


surroundings: ContextVar[Surroundings] = ContextVar("clearcrew_surroundings", default=Surroundings())  # noqa: B039


@dataclass(slots=True)
class Order:
    """What to run, and under which rules."""

    name: str
    inputs: str = "{}"  # as JSON
    run_id: str | None = None
    journal: JournalLike = None
    budget: Budget = field(default_factory=Budget)
    strict: bool = False
    verbose: bool = False
    details: dict[str, Json] = field(default_factory=dict)


class Run:
    def __init__(self, order: Order) -> None:
        around = surroundings.get()
        self.order = order
        self.id = order.run_id or os.urandom(8).hex()
        self.meter = Meter(around.budget or order.budget, "the run")
        self.listeners = list(around.listeners)
        self.streams = around.streams
        self.findings: list[Finding] = []
        self.degraded_by: list[Finding] = []
        self.outputs: list[Any] = []
        self.calls: Counter[str | None] = Counter()  # by agent
        self.halt: Limit | None = None
        self.loop: asyncio.AbstractEventLoop | None = None
        self.is_open = True
        self._began = time.monotonic()
        self.recorder = self._open_record(around)
        if order.verbose and not around.shows_progress:
            from clearcrew._runtime.progress import Progress

            self.listeners.append(Progress())

    def _open_record(self, around: Surroundings) -> Recorder:
        journal = around.journal or self.order.journal
        store = open_store(journal.location if isinstance(journal, Journal) else journal)
        if self.order.run_id and select(store, RunRow, "WHERE run_id = ?", self.id):
            raise SetupError(f"The journal already has a run {self.id!r}. Choose another run_id.")
        details = dumps(self.order.details | around.details)
        row = RunRow(
            new_key(),
            self.id,
            self.order.name,
            "running",
            time.time(),
            None,
            store.owner.token,
            None,
            details,
        )
        store.owner.runs.add(row.run)
        recorder = Recorder(store, row)
        recorder.stage(row)
        return recorder

    @property
    def seconds(self) -> float:
        return time.monotonic() - self._began

    @property
    def status(self) -> Literal["ok", "degraded"]:
        return "degraded" if self.degraded_by else "ok"

    def emit(self, what: Happening, span: Span, detail: Any = None) -> None:
        for listener in self.listeners:
            listener(Signal(what, self.id, span, detail))

    def check_standing(self) -> None:
        """Raise what has ended the run, even if user code caught it before."""
        if self.halt:
            raise self.halt
        if self.order.strict and self.degraded_by:
            first = self.degraded_by[0]
            raise Fault(
                first.code, first.message, f"{first.fix} (strict=True makes this an error.)", finding=first
            )

    def explain(self, error: BaseException) -> BaseException:
        """The exception that a user gets for one raised inside the run."""
        if not isinstance(error, Fault):
            return error
        kind = BudgetExceeded if isinstance(error, Limit) else RunFailed
        message = f"{error.finding or error.message}\n  {error.fix}".rstrip()
        explained = kind(message, self.id, self.findings, self.outputs)
        explained.__cause__, explained.__suppress_context__ = error.__cause__, True
        return explained

    def end(self, status: str, error: BaseException | None) -> None:
        row = self.recorder.row
        row.status, row.ms = status, self.seconds * 1000
        row.error = (str(error) or type(error).__name__) if error else None
        self.recorder.stage(row)
        self.is_open = False

    def let_go(self) -> None:
        self.recorder.store.owner.runs.discard(self.recorder.row.run)
