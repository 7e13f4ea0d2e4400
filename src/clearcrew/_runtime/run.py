"""A run's state, from opening its record to closing it."""

from __future__ import annotations

import asyncio
from collections import Counter
from dataclasses import replace
from typing import Any, Literal

from clearcrew._findings import Fault, Finding
from clearcrew._runtime.budget import Limit, Meter
from clearcrew._runtime.clock import Clock
from clearcrew._runtime.config import Content, Happening, Leaving, RunConfig, Signal, run_overrides, watchers
from clearcrew._runtime.logs import log_watcher
from clearcrew._runtime.opening import open_record
from clearcrew.errors import BudgetExceeded, JournalError, RunChanged, RunFailed
from clearcrew.journal._redact import Redactor
from clearcrew.journal._rows import Attempt, Span


class Run:
    def __init__(self, order: RunConfig) -> None:
        around = run_overrides.get()
        self.order = order
        if around.turn and around.turn.is_over:  # a thread of a stopped run, which must not go on by itself
            raise Leaving
        self.outer_turn = around.turn  # a tool may start a run of its own, which must stop with the tool's
        self.turn = around.turn if around.turn and around.turn.ticket.run_id == order.run_id else None
        self.recorder, self.past, self.parent = open_record(order, around, self.turn)
        self.id = self.recorder.row.run_id
        self.clock = Clock((self.recorder.row.ms or 0) / 1000)
        self.meter = Meter(around.budget or order.budget, "the run")
        self.meters = (*around.shared_meters, self.meter)
        self.listeners = list(around.listeners)
        self.streams, self.unattended = around.streams, around.unattended
        self.findings: list[Finding] = []
        self.degraded_by: list[Finding] = []
        self.outputs: list[Any] = []
        self.calls: Counter[str | None] = Counter()  # by agent
        self.halt: Limit | None = None
        self.loop: asyncio.AbstractEventLoop | None = None
        self.is_open = True
        self.failed_steps: dict[Fault, Any] = {}
        if not (self.past and self.past.offline):
            self.listeners += filter(None, (watcher() for watcher in (log_watcher, *watchers)))
        if self.past:
            self.past.restore(self.meter, self.calls)
        if order.verbose and not around.shows_progress:
            from clearcrew._runtime.progress import Progress

            self.listeners.append(Progress())

    @property
    def status(self) -> Literal["ok", "degraded"]:
        return "degraded" if self.degraded_by else "ok"

    def emit(self, what: Happening, span: Span, detail: Any = None, scope: Any = None) -> None:
        if self.listeners and (redactor := self.recorder._redactor):
            span, detail = _redacted(span, redactor), _redacted(detail, redactor)
        for listener in self.listeners:
            listener(Signal(what, self.id, span, detail, scope))

    def add(self, finding: Finding, *, degrades: bool) -> None:
        self.findings.append(finding)
        self.recorder.finding(finding)
        if degrades:
            self.degraded_by.append(finding)

    def check_standing(self) -> None:
        """Raise what has ended the run, even if user code caught it before."""
        if self.halt:
            raise self.halt
        if self.order.strict and self.degraded_by:
            first = self.degraded_by[0]
            raise Fault(
                first.code, first.message, f"{first.fix} (strict=True makes this an error.)", finding=first
            )

    def explain(self, fault: Fault) -> RunFailed:
        """The exception that a user gets for a fault."""
        kind = BudgetExceeded if isinstance(fault, Limit) else RunFailed
        return kind(
            f"{fault.finding or fault.message}\n  {fault.fix}".rstrip(), self.id, self.findings, self.outputs
        )

    def end(self, status: str, error: BaseException | None) -> None:
        row = self.recorder.row
        if self.turn and isinstance(error, RunChanged | JournalError):
            status = "interrupted"  # the trouble is this process's, and another may do better
        row.status, row.ms = status, self.clock.seconds * 1000
        row.error = (str(error) or type(error).__name__) if error else None
        self.recorder.stage(row)
        self.is_open = False

    def let_go(self, *, is_finished: bool) -> None:
        if not is_finished:  # a thread that outlives it must not write over what a resumed run has recorded
            writer = self.recorder.writer
            writer.error = writer.error or JournalError(f"Run {self.id} has stopped, and records no more.")
        if self.recorder.row.owner and not self.turn:
            self.recorder.store.owner.let_go(self.recorder.row.owner)


def _redacted(value: Any, redactor: Redactor) -> Any:
    """Listeners send things elsewhere, so they hear what the journal keeps. A streamed reply is the exception."""
    if isinstance(value, Content):
        messages = [redactor.message(message) for message in value.messages]
        return Content(redactor.text(value.request), messages, redactor.text(value.output))
    if isinstance(value, Finding):
        texts = {
            name: redactor.text(text)
            for name in ("agent", "task", "message")
            if (text := getattr(value, name))
        }
        return replace(value, **texts)  # type: ignore[arg-type]
    return redactor.row(value) if isinstance(value, Span | Attempt) else value
