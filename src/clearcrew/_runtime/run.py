"""The state that all of a run's scopes share."""

from __future__ import annotations

import asyncio
import threading
from collections.abc import Sequence
from typing import Any

from clearcrew._findings import Fault, Finding
from clearcrew._keys import scrub, scrub_json
from clearcrew._runtime.budget import Clock, LimitExceeded, UsageTracker
from clearcrew._runtime.config import RunConfig, RunControl, RunOverrides
from clearcrew._runtime.events import Broadcaster, EventType, RunEvent, listener_factories
from clearcrew._runtime.findings import FindingLog
from clearcrew._runtime.input_mask import InputMask
from clearcrew._runtime.modes import Mode
from clearcrew._runtime.trial import allows
from clearcrew._threads import caller_thread
from clearcrew._values import to_plain
from clearcrew.errors import BudgetExceeded, RunFailed
from clearcrew.journal import RunWriter, SpanRow


class Run:
    def __init__(self, config: RunConfig, overrides: RunOverrides, writer: RunWriter, mode: Mode) -> None:
        self.config, self.overrides, self.writer, self.mode = config, overrides, writer, mode
        self.id = writer.row.run_id
        self.doubts, self.own_effects = mode.doubts, mode.own_effects
        self.is_open = True
        waiting = caller_thread.get()
        self.thread = waiting.thread if waiting else threading.current_thread()  # that started the run
        self.loop: asyncio.AbstractEventLoop | None = None
        self.clock = Clock((writer.row.ms or 0) / 1000)
        self.tracker = UsageTracker(overrides.budget or config.budget, "the run")
        self.call_counts = mode.call_counts()  # by agent
        self.outputs: list[Any] = []  # of the tasks that have finished
        self.findings = FindingLog(writer, mode.resolved_findings())
        self.limit_exceeded: LimitExceeded | None = None
        self.failed_steps: dict[Fault, SpanRow] = {}  # where each fault began
        self.input_mask = InputMask()
        self.dropped_settings: set[str] = set()  # so that each has one finding
        self.listeners = list(overrides.listeners)
        self._broadcaster = Broadcaster(self.listeners, writer)
        if not mode.is_offline and allows(overrides.trial, "listeners"):
            self.listeners += filter(None, (factory() for factory in listener_factories))
        if config.verbose and not overrides.shows_progress:
            from clearcrew._runtime.progress import Progress

            self.listeners.append(Progress())
        if mode.record:
            for call in mode.record.calls:
                self.tracker.charge(mode.recorded_attempts(call))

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
        if self.listeners:
            self._broadcaster.send(RunEvent(type, self.id, span, mask=self.input_mask, **fields))

    def make_final(self, fault: Fault) -> SpanRow | None:
        """Keep a resumed run from trying the step where a fault began. Return that step, if it began in one."""
        step = self.failed_steps.pop(fault, None)
        if step and step.output is None:
            step.output = self.writer.add_text("")
            self.writer.stage(step)
        return step

    def public_error(self, fault: Fault, findings: Sequence[Finding]) -> RunFailed:
        """The exception that a user gets for a fault. Its cause is the last of its findings."""
        kind = BudgetExceeded if isinstance(fault, LimitExceeded) else RunFailed
        findings = sorted(findings, key=lambda finding: finding == fault.finding)
        message = scrub(f"{fault.finding or fault.message}\n  {fault.fix}".rstrip())
        error = kind(message, self.id, findings, self.outputs)
        is_list = isinstance(fault.partial, list)
        error.partial = (
            list(map(_without_keys, fault.partial or ())) if is_list else scrub_json(fault.partial)
        )
        return error


def _without_keys(item: Any) -> Any:
    """Errors are logged and sent on, so an item that holds a key gives way to its scrubbed JSON."""
    clean = scrub_json(plain := to_plain(item))
    return item if clean == plain else clean
