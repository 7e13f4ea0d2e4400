"""What went wrong in the kickoffs and model calls of a user's code, which that code may have caught."""

from __future__ import annotations

import asyncio
from collections import defaultdict
from collections.abc import Sequence

from clearcrew._exceptions import error_text
from clearcrew._findings import Fault, Finding
from clearcrew._runtime.approvals import Pause
from clearcrew._runtime.budget import LimitExceeded
from clearcrew._runtime.config import WorkerShutdown
from clearcrew._runtime.run import Run
from clearcrew._text import clip
from clearcrew.errors import RunChanged
from clearcrew.journal import SpanRow


class CaughtErrors:
    """Of one scope. A `request` names what the code asked for, and is the same when the code asks again."""

    def __init__(self, run: Run) -> None:
        self._run = run
        self.left_open: defaultdict[str, list[Finding]] = defaultdict(list)  # by request
        self.unrecorded: dict[str, str] = {}  # by request: how it ended, if that made no finding
        self.stop: BaseException | None = None  # what the code has no right to go on from
        self._latest: list[Fault] = []  # the code has not yet gone on from these
        self._final_steps: list[SpanRow] = []

    def add(self, request: str, what: str, error: BaseException, open_findings: Sequence[Finding]) -> None:
        self.left_open[request] += open_findings
        if isinstance(error, Pause | WorkerShutdown | RunChanged | LimitExceeded):
            self.stop = self.stop or error
        elif isinstance(error, Fault):
            self._latest.append(error)
        elif isinstance(error, asyncio.CancelledError):
            self.unrecorded[request] = f"{what} was cancelled before it ended"
        elif isinstance(error, Exception) and not open_findings:
            self.unrecorded[request] = f"{what} raised {type(error).__name__}: {clip(error_text(error))}"

    def go_on(self) -> None:
        """The code has gone on from its failures, so a resumed run must meet them again to go the same way."""
        while self._latest:
            if step := self._run.make_final(self._latest.pop()):
                self._final_steps.append(step)

    def give_up(self) -> None:
        """The code has failed after all, so a resumed run tries again."""
        for step in self._final_steps:
            step.output = None
            self._run.writer.stage(step)
