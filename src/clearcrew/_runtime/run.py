"""The state that all of a run's scopes share."""

from __future__ import annotations

import asyncio
from typing import Any, Literal

from clearcrew._findings import Fault, Finding
from clearcrew._runtime.budget import Clock, LimitExceeded, UsageTracker
from clearcrew._runtime.config import RunConfig, RunControl, RunOverrides
from clearcrew._runtime.events import EventType, RunEvent, listener_factories, redact_event
from clearcrew._runtime.modes import Mode
from clearcrew.errors import BudgetExceeded, RunFailed
from clearcrew.journal import FindingRow, RunWriter, SpanRow


class Run:
    def __init__(self, config: RunConfig, overrides: RunOverrides, writer: RunWriter, mode: Mode) -> None:
        self.config, self.overrides, self.writer, self.mode = config, overrides, writer, mode
        self.id = writer.row.run_id
        self.is_open = True
        self.loop: asyncio.AbstractEventLoop | None = None
        self.clock = Clock((writer.row.ms or 0) / 1000)
        self.tracker = UsageTracker(overrides.budget or config.budget, "the run")
        self.call_counts = mode.call_counts()  # by agent
        self.outputs: list[Any] = []  # of the tasks that have finished
        self.findings: list[Finding] = []
        self.degraded_by: list[Finding] = []
        self.limit_exceeded: LimitExceeded | None = None
        self.failed_steps: dict[Fault, SpanRow] = {}  # where each fault began
        self._finding_rows: dict[Finding, FindingRow] = {}
        self.listeners = list(overrides.listeners)
        if not mode.is_offline:
            self.listeners += filter(None, (factory() for factory in listener_factories))
        if config.verbose and not overrides.shows_progress:
            from clearcrew._runtime.progress import Progress

            self.listeners.append(Progress())
        if mode.record:
            for call in mode.record.calls:
                self.tracker.charge(mode.recorded_attempts(call))

    @property
    def status(self) -> Literal["ok", "degraded"]:
        return "degraded" if self.degraded_by else "ok"

    @property
    def control(self) -> RunControl | None:
        """Set if a server or worker has leased this very run, and not just a run around it."""
        return self.overrides.control_of(self.config.run_id)

    @property
    def own_ids(self) -> list[str]:
        """This run's id, and that of the run which it does again. Neither run's work is an earlier memory."""
        return [self.id, *self.mode.borrows_from]

    def emit(self, type: EventType, span: SpanRow, **fields: Any) -> None:
        """Tell the listeners. `fields` are those of `RunEvent`."""
        if not self.listeners:
            return
        event = RunEvent(type, self.id, span, **fields)
        if self.writer.redactor:
            event = redact_event(event, self.writer.redactor)
        for listener in self.listeners:
            listener(event)

    def add_finding(self, finding: Finding, *, degrades: bool) -> None:
        self.findings.append(finding)
        self._finding_rows[finding] = self.writer.add_finding(finding)
        if degrades:
            self.degrade(finding)

    def degrade(self, finding: Finding) -> None:
        """Count a finding against the run's answer."""
        self.degraded_by.append(finding)
        if row := self._finding_rows.get(finding):
            row.degrades = True
            self.writer.stage(row)

    def raise_if_stopped(self) -> None:
        """Raise what has ended the run, even if the user's code caught it before."""
        if self.limit_exceeded:
            raise self.limit_exceeded
        if self.config.strict and self.degraded_by:
            first = self.degraded_by[0]
            raise Fault(
                first.code, first.message, f"{first.fix} (strict=True makes this an error.)", finding=first
            )

    def public_error(self, fault: Fault) -> RunFailed:
        """The exception that a user gets for a fault."""
        kind = BudgetExceeded if isinstance(fault, LimitExceeded) else RunFailed
        return kind(
            f"{fault.finding or fault.message}\n  {fault.fix}".rstrip(), self.id, self.findings, self.outputs
        )
