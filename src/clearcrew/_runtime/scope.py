"""A scope is a span while it runs: its place in the tree, and the limits that hold inside it."""

from __future__ import annotations

import time
from collections import Counter
from collections.abc import Awaitable, Callable, Iterator, Sequence
from types import TracebackType
from typing import Any, NamedTuple, Self, TypeVar

from clearcrew._findings import LAYERS, Fault, Finding
from clearcrew._json import Json
from clearcrew._runtime.approvals import Pause
from clearcrew._runtime.budget import Budget, DelegationCounter, LimitExceeded, UsageTracker
from clearcrew._runtime.config import WorkerShutdown
from clearcrew._runtime.events import SpanContent
from clearcrew._runtime.run import Run
from clearcrew._text import digest
from clearcrew._types import Message, StepResult
from clearcrew.journal import SpanAttributes, SpanKind, SpanRow

T = TypeVar("T")
_NO_CONTENT = SpanContent()


class _Deadline(NamedTuple):
    at: float  # on the run's clock
    tracker: UsageTracker


class Scope:
    """Use a scope in a `with`, which records its span and how the block ended."""

    __slots__ = (
        "_content",
        "_deadline",
        "_is_final",
        "_keys",
        "checks",
        "counter",
        "definitions",
        "inner_findings",
        "parent",
        "run",
        "span",
        "trackers",
        "value",
    )

    def __init__(self, run: Run, parent: Scope | None, key: str, kind: SpanKind, name: str) -> None:
        self.run, self.parent = run, parent
        self.trackers: tuple[UsageTracker, ...]  # the budgets above it, outermost first
        self.counter: DelegationCounter
        self.checks: Sequence[Callable[..., Any]]
        self.definitions: dict[str, Any]  # the crew, task and agent, for hooks and listeners
        self._deadline: _Deadline | None
        if parent:
            self.trackers, self.counter, self._deadline = parent.trackers, parent.counter, parent._deadline
            self.checks, self.definitions = parent.checks, parent.definitions
            above, path = parent.span, parent.path_of(key)
            parent_id, agent, task, depth = above.span_id, above.agent, above.task, above.depth
        else:
            self.trackers, self._deadline = (*run.overrides.shared_trackers, run.tracker), None
            self.counter = DelegationCounter(run.tracker.budget)
            self.checks, self.definitions = run.config.checks, run.config.definitions
            path, parent_id, agent, task, depth = key, None, None, None, 0
        self.value: Any = None  # the output, as the user's code gets it
        self.inner_findings: tuple[Finding, ...] = ()  # of a step: those of the calls and crews inside it
        self._keys: Counter[str] | None = None
        self._content = _NO_CONTENT
        self._is_final = False  # the run finished this span before it was resumed, so its row stands
        number, span_id = run.writer.next_number(), digest(run.id, path)
        self.span: SpanRow = SpanRow(
            run.writer.row.run, number, span_id, parent_id, path, kind, name, agent, task, depth, time.time()
        )
        if old := run.mode.visit(path):
            self.span.n, self.span.call = old.n, old.call
            self._is_final = old.output is not None and parent is not None
            if not self._is_final:
                self.span.started = old.started

    # The tree

    def child(
        self, key: str, kind: SpanKind, name: str, *, agent: str | None = None, task: str | None = None
    ) -> Scope:
        """`key` must follow from the run's structure alone: never from timing or a provider's call id."""
        child = Scope(self.run, self, key, kind, name)
        child.span.agent = agent or child.span.agent
        child.span.task = task or child.span.task
        return child

    def path_of(self, key: str) -> str:
        return f"{self.span.path}/{key}" if self.span.path else key

    def key_for(self, kind: str, *request: str) -> str:
        """A key for what the user's code asks for. It follows from the request, so threads may ask in any order."""
        self._keys = self._keys or Counter()
        key = f"{kind}:{digest(*request)}"
        self._keys[key] += 1
        return f"{key}.{self._keys[key]}"

    def ancestors(self) -> Iterator[Scope]:
        scope = self.parent
        while scope:
            yield scope
            scope = scope.parent

    def has_recorded(self, key: str) -> bool:
        """Whether the run had begun the child with this key before it was resumed."""
        record = self.run.mode.record
        return bool(record and record.span_at(self.path_of(key)))

    def recorded_result(self, key: str) -> StepResult | None:
        """The result of the child with this key, if the run had finished that child before it was resumed."""
        record = self.run.mode.record
        old = record.span_at(self.path_of(key)) if record else None
        if not record or not old or old.output is None:
            return None
        return StepResult(record.text(old.output), record.data(old))

    # The span's row

    def __enter__(self) -> Self:
        self._stage()
        self.run.emit("start", self.span, content=self._content, definitions=self.definitions)
        return self

    def __exit__(self, _: object, error: BaseException | None, __: TracebackType | None) -> None:
        span = self.span
        if isinstance(error, Fault):
            error.finding = error.finding or self.add_finding(
                error.code, error.message, error.fix, degrades=False
            )
            span.layer = error.finding.layer
        if isinstance(error, LimitExceeded):
            self.run.limit_exceeded = self.run.limit_exceeded or error
        if isinstance(error, Exception):
            span.status = "failed"
        elif isinstance(error, Pause):
            span.status = "paused"
        elif error is not None:
            span.status = "interrupted"
        elif span.status == "running":
            span.status = "ok"
        if error is not None:
            span.reason = span.reason or str(error) or None
        span.ms = (time.time() - span.started) * 1000
        self._stage()
        self.run.emit("end", span, content=self._content, definitions=self.definitions, value=self.value)

    def _stage(self) -> None:
        if not self._is_final:
            self.run.writer.stage(self.span)

    def set_request(self, request: str, messages: Sequence[Message] = ()) -> None:
        if self.run.listeners:
            self._content = SpanContent(request, messages)
        if not self._is_final:
            self.span.request = self.run.writer.add_text(request)

    def set_attributes(self, attributes: SpanAttributes) -> None:
        if not self._is_final:
            self.span.attributes = self.run.writer.add_attributes(attributes)

    def finish(self, text: str, data: Json = None) -> None:
        """Give the span its output, which makes it final."""
        if self.run.listeners:
            self._content = SpanContent(self._content.request, self._content.messages, text)
        if not self._is_final:
            self.span.output = self.run.writer.add_text(text)
            self.span.data = self.run.writer.add_data(data)

    def skip(self, reason: str, output: str = "") -> None:
        """Record the span as skipped, in place of entering it."""
        self.span.status, self.span.reason = "skipped", reason
        with self:
            self.finish(output)

    def fail(self, output: str) -> None:
        """Finish the span with a failure that the run goes on from."""
        self.span.status = "failed"
        self.finish(output)

    def annotate(self, remark: str) -> None:
        """Put on record something that was done quietly, such as a repair."""
        self.span.reason = f"{self.span.reason}; {remark}" if self.span.reason else remark
        self._stage()

    async def flush(self) -> None:
        """Commit what the run has recorded so far, so that a reader of the journal sees it."""
        await self.run.writer.commit()

    # Findings

    def add_finding(
        self,
        code: str,
        message: str,
        fix: str,
        *,
        degrades: bool,
        certain: bool = True,
        layer: str | None = None,
    ) -> Finding:
        """Pin a finding to this span. If it `degrades` the run, the run cannot end `ok`.

        A fact that does not is one that a later try may put right: call `run.degrade` if none does. One that
        never harms the answer has its code in `HARMLESS`. With `certain=False`, it is a suspicion.
        """
        span = self.span
        finding = Finding(
            layer or LAYERS[code], code, span.agent, span.task, span.span_id, message, fix, certain
        )
        self.count_finding(finding, degrades=degrades)
        span.layer = span.layer or finding.layer
        self._stage()
        self.run.emit("finding", span, finding=finding)
        return finding

    def count_finding(self, finding: Finding, *, degrades: bool) -> None:
        """Add a finding to the run, and to each step around this span."""
        self.run.add_finding(finding, degrades=degrades)
        for scope in self.ancestors():
            if scope.span.digest:
                scope.inner_findings += (finding,)

    def fault(self, code: str, message: str, fix: str) -> Fault:
        """A fault to raise, pinned to this span although the span may have ended."""
        return Fault(code, message, fix, finding=self.add_finding(code, message, fix, degrades=False))

    def absorb(self, fault: Fault) -> Finding:
        """Go on in spite of a fault. The step that failed becomes final, since a resumed run must go the same way."""
        if step := self.run.failed_steps.pop(fault, None):
            step.output = self.run.writer.add_text("")
            self.run.writer.stage(step)
        return fault.finding or self.add_finding(fault.code, fault.message, fault.fix, degrades=False)

    # Limits

    def apply_budget(self, tracker: UsageTracker) -> None:
        """Put all that happens in this scope under a budget."""
        if self.parent:
            self.trackers = (*self.trackers, tracker)
        if tracker.budget.seconds is None or self.run.mode.is_offline:
            return
        end = tracker.budget.seconds + (self.run.clock.seconds if self.parent else 0)
        if not self._deadline or end < self._deadline.at:
            self._deadline = _Deadline(end, tracker)

    def reset_counter(self, budget: Budget | None = None) -> None:
        """Count delegations and rounds afresh, as each kickoff and each batch does."""
        self.counter = DelegationCounter(budget or self.counter.budget)

    async def with_deadline(self, work: Awaitable[T]) -> T:
        """Stop `work` when the nearest budget of seconds is spent."""
        if not self._deadline:
            return await work
        try:
            async with self.run.clock.alarm(self._deadline.at) as alarm:
                return await work
        except TimeoutError:
            if alarm.expired():
                raise self._deadline.tracker.exceeded("seconds") from None
            raise

    def check_limits(self) -> None:
        """Raise if the run may start nothing more."""
        self.run.raise_if_stopped()
        if control := self.run.overrides.control:  # a run that a tool starts must stop with the tool's run
            if control.revoked:
                raise WorkerShutdown
            # Leaving from inside a tool would put that tool in doubt.
            if control.draining and self.run.control and not any(s.span.digest for s in self.ancestors()):
                raise WorkerShutdown
        if self._deadline and self.run.clock.seconds >= self._deadline.at:
            raise self._deadline.tracker.exceeded("seconds")
