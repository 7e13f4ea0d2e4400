"""A scope is a span while it runs: its place in the tree, and the limits that hold inside it."""

from __future__ import annotations

import asyncio
import contextlib
import itertools
from collections.abc import Awaitable, Callable, Hashable, Iterable, Iterator, Mapping, Sequence
from types import TracebackType
from typing import Any, Literal, NamedTuple, Protocol, Self, TypeVar

from clearcrew._exceptions import error_text
from clearcrew._findings import LAYERS, Fault, Finding
from clearcrew._keys import scrub
from clearcrew._runtime.approvals import Pause
from clearcrew._runtime.budget import Budget, DelegationCounter, LimitExceeded, UsageTracker
from clearcrew._runtime.caught import CaughtErrors
from clearcrew._runtime.config import RunConfig, WorkerShutdown
from clearcrew._runtime.events import EventType
from clearcrew._runtime.retries import Effect, FailedTry, Try
from clearcrew._runtime.run import Run
from clearcrew._runtime.span import SpanRecorder
from clearcrew._text import digest
from clearcrew._threads import may_abandon
from clearcrew.journal import SpanKind

T = TypeVar("T")


class _Deadline(NamedTuple):
    at: float  # on the run's clock
    tracker: UsageTracker


class CodeObserver(Protocol):
    """Is told where the user's code starts and stops. A flow's recorder is one."""

    def enter(self, step: Scope) -> None:
        """The code of a step is about to run."""

    def leave(self, step: Scope, *, succeeded: bool) -> None:
        """The code of a step has ended. What is staged now is committed with the step's result."""

    def wait(self, scope: Scope) -> None:
        """The code in a scope has made a kickoff or a model call, which may be on record."""

    def go_on(self, scope: Scope, *, succeeded: bool) -> None:
        """That kickoff or call has ended."""


class Scope(SpanRecorder):
    """Use a scope in a `with`, which records its span and how the block ended."""

    __slots__ = (
        "_caught",
        "_deadline",
        "_failed_tries",
        "_keys",
        "_strict",
        "accepted",
        "checks",
        "counter",
        "definitions",
        "deps",
        "holds_text",
        "memory_scopes",
        "needed_tools",
        "observers",
        "parent",
        "state_ids",
        "trackers",
        "tries",
        "value",
    )

    def __init__(self, run: Run, parent: Scope | None, key: str, kind: SpanKind, name: str) -> None:
        super().__init__(run, parent, key, kind, name)
        self.parent = parent
        self.observers: tuple[CodeObserver, ...] = parent.observers if parent else ()
        self.trackers: tuple[UsageTracker, ...]  # the budgets above it, outermost first
        self.counter: DelegationCounter
        self.checks: Sequence[Callable[..., Any]]
        self.definitions: dict[str, Any]  # the crew, task and agent, for hooks and listeners
        self._deadline: _Deadline | None
        self._strict: Scope | None = parent._strict if parent else None  # the outermost that is strict
        self.accepted: Sequence[str] = parent.accepted if parent else run.overrides.accept  # findings' codes
        if parent:
            self.trackers, self.counter, self._deadline = parent.trackers, parent.counter, parent._deadline
            self.checks, self.definitions = parent.checks, parent.definitions
        else:
            self.trackers, self._deadline = (*run.overrides.shared_trackers, run.tracker), None
            self.counter = DelegationCounter(run.tracker.budget)
            self.checks, self.definitions = run.config.checks, run.config.definitions
        # Whose work it is, for memory: each scope with a placeholder and what it became, and the ids of `@persist`.
        self.memory_scopes: Mapping[str, str | None] = parent.memory_scopes if parent else {}
        self.state_ids: tuple[str, ...] = parent.state_ids if parent else ()
        self.tries: tuple[Try, ...] = parent.tries if parent else ()  # those that it lies in, outermost first
        self.deps: Callable[[], Any] | None = parent.deps if parent else None
        self.holds_text: bool = bool(
            parent and parent.holds_text
        )  # no listener gets a reply as it is written
        self._failed_tries: dict[Hashable, list[FailedTry]] = {}  # of its children, by job
        self.value: Any = None  # the output, as the user's code gets it
        # A task's `must_use`: each tool that has yet to succeed, and whether it may still be called.
        self.needed_tools: dict[str, bool] | None = None
        self._caught: CaughtErrors | None = None
        self._keys: dict[str, Iterator[int]] = {}

    # The tree

    def child(
        self, key: str, kind: SpanKind, name: str, *, agent: str | None = None, task: str | None = None
    ) -> Scope:
        """`key` must follow from the run's structure alone: never from timing or a provider's call id."""
        child = Scope(self.run, self, key, kind, name)
        child.span.agent = agent or child.span.agent
        child.span.task = task or child.span.task
        return child

    def key_for(self, kind: str, *request: str) -> str:
        """A key for what the user's code asks for. It follows from the request, so threads may ask in any order."""
        if self._caught:
            self._caught.go_on()
        key = f"{kind}:{digest(*request)}"
        return f"{key}.{next(self._keys.setdefault(key, itertools.count(1)))}"

    def ancestors(self) -> Iterator[Scope]:
        scope = self.parent
        while scope:
            yield scope
            scope = scope.parent

    # Its start and end

    def __enter__(self) -> Self:
        self._stage()
        self._emit("start")
        return self

    def __exit__(self, _: object, error: BaseException | None, __: TracebackType | None) -> None:
        span = self.span
        if isinstance(error, Fault):
            error.finding = self._pin(error)
            span.layer = error.finding.layer
        if isinstance(error, LimitExceeded):
            self.run.limit_exceeded = self.run.limit_exceeded or error
        # A try that has only paused will go on by itself.
        has_failed = isinstance(error, Exception | asyncio.CancelledError)
        if self.parent and self.tries is not self.parent.tries:
            if has_failed:
                self.fail_try(self.tries[-1].effects())
            elif not error and span.kind == "crew":  # it may have been another crew, of the same name
                self.fail_try(self.tries[-1].untaken())
        if self._caught and isinstance(error, Exception):
            self._caught.give_up()
        if error and self.parent and span.kind == "record":
            cause = (self._caught and self._caught.stop) or self.run.limit_exceeded or error
            self.parent._catch().add(span.path, f"the block {span.name!r}", cause, self.open_findings)
        if isinstance(error, Exception):
            span.status = "failed"
        elif isinstance(error, Pause):
            span.status = "paused"
        elif error is not None:
            span.status = "interrupted"
        elif span.status == "running":
            span.status = "ok"
        if error is not None:
            span.reason = span.reason or error_text(error) or None
        span.ms = (self.run.writer.now() - span.started) * 1000
        self._stage()
        self._emit("end", value=self.value)

    def _emit(self, type: EventType, **fields: Any) -> None:
        if self.run.listeners:
            fields |= {"content": self._content, "definitions": self.definitions}
            self.run.emit(type, self.span, is_recorded=self._is_final, **fields)

    def skip(self, reason: str, output: str = "") -> None:
        """Record the span as skipped, in place of entering it."""
        self.span.status, self.span.reason = "skipped", reason
        with self:
            self.finish(output)

    # Findings

    @property
    def findings(self) -> list[Finding]:
        """Those of this span and of all inside it, resolved or not."""
        return [entry.finding for entry in self.run.findings.beneath(self.span.span_id)]

    @property
    def open_findings(self) -> list[Finding]:
        return [entry.finding for entry in self.run.findings.open_beneath(self.span.span_id)]

    @property
    def status(self) -> Literal["ok", "degraded"]:
        return "degraded" if self.open_findings else "ok"

    def add_finding(
        self,
        code: str,
        message: str,
        fix: str,
        *,
        degrades: bool,
        pending: bool = False,
        certain: bool = True,
        layer: str | None = None,
    ) -> Finding:
        """Pin a finding to this span. If it `degrades`, nothing around the span is `ok` until it is resolved.

        It is `pending` if a later try in the same task may resolve it. With `certain=False`, it is a suspicion.
        """
        span = self.span
        finding = Finding(
            layer or LAYERS[code],
            code,
            span.agent,
            span.task,
            span.span_id,
            scrub(message),
            scrub(fix),
            certain,
        )
        self.log_finding(finding, degrades=degrades, pending=pending)
        span.layer = span.layer or finding.layer
        self._stage()
        self.run.emit("finding", span, finding=finding)
        return finding

    def log_finding(self, finding: Finding, *, degrades: bool, pending: bool) -> None:
        """Count a finding as lying in this span."""
        spans = [scope.span.span_id for scope in (self, *self.ancestors())]
        self.run.findings.add(finding, spans, degrades=degrades, pending=pending)
        self._note_open_findings(self.ancestors())

    def resolve(self, *findings: Finding) -> None:
        """Record that this span has put findings right. Pass a failed scope's `open_findings` to cover all of it."""
        for finding in findings:
            self.run.findings.resolve(finding, self.span.span_id)
        if findings:
            self._note_open_findings([self, *self.ancestors()])

    def _note_open_findings(self, scopes: Iterable[Scope]) -> None:
        """After a crash, a person may say that a side effect happened. What had gone wrong inside it still counts."""
        for scope in scopes:
            span = scope.span
            if span.once and span.status == "running" and span.output is None and not scope._is_final:
                span.data = self.run.writer.add_data(
                    self.run.findings.describe(span.span_id, first_open=True) or None
                )
                scope._stage()

    def fault(self, code: str, message: str, fix: str) -> Fault:
        """A fault to raise, pinned to this span although the span may have ended."""
        fault = Fault(code, message, fix)
        fault.finding = self._pin(fault)
        return fault

    def _pin(self, fault: Fault) -> Finding:
        return fault.finding or self.add_finding(
            fault.code, fault.message, fault.fix, degrades=True, pending=True
        )

    def absorb(self, fault: Fault) -> Finding:
        """Go on in spite of a fault, whose finding stays open until it is resolved."""
        self.run.make_final(fault)
        return self._pin(fault)

    def apply_rules(self, config: RunConfig) -> None:
        """This scope is a kickoff or a `record()` block. If that is strict, an open finding in it is an error."""
        self.accepted = (*self.accepted, *config.accept)
        if config.strict:
            self._strict = self._strict or self

    def settle(self) -> None:
        """The work in this scope is done, so what is open in it will stay open."""
        self.check_caught()
        if self._strict:
            for entry in self.run.findings.open_beneath(self.span.span_id):
                entry.pending = False
        self.raise_if_stopped()

    # Jobs that may be tried again

    def begin_try(self, job: Hashable) -> None:
        """If a sibling failed at the same job, its side effects stand for equal ones in this scope."""
        assert self.parent
        failed = self.parent._failed_tries.get(job, [])
        # Calls in one reply run beside each other, so neither is a second try, whichever starts later.
        earlier = next((each for each in failed if each.turn is None or each.turn != self._turn), None)
        if earlier:
            failed.remove(earlier)
        self.tries = (*self.tries, Try(job, earlier.effects if earlier else ()))

    def fail_try(self, effects: list[Effect]) -> None:
        if self.parent and effects:
            self.parent._failed_tries.setdefault(self.tries[-1].job, []).append(
                FailedTry(self._turn, effects)
            )

    @property
    def _turn(self) -> str | None:
        return self.span.path.rpartition("/")[0] if self.span.kind in ("tool", "delegation") else None

    # Failures that the user's code may catch

    @contextlib.contextmanager
    def serving(self, key: str, inner: Scope | None = None) -> Iterator[None]:
        """Around a kickoff or model call that the user's code in this scope makes, under a key from `key_for`.

        A failure stays open though the code catches it, unless the same request succeeds afterwards.
        """
        request = key.rpartition(".")[0]
        if inner:
            inner.begin_try(request)
        earlier = list(self._caught.left_open[request]) if self._caught else []
        succeeded = False
        for observer in self.observers:
            observer.wait(self)
        try:
            yield
            succeeded = True
        except BaseException as error:
            left_open = inner.open_findings if inner else []
            if isinstance(error, Fault):
                left_open.append(self._pin(error))
            self._catch().add(
                request, f"the crew {inner.span.name!r}" if inner else "a model call", error, left_open
            )
            raise
        finally:
            for observer in self.observers:
                observer.go_on(self, succeeded=succeeded)
        if self._caught:
            self._caught.unrecorded.pop(request, None)
            (inner or self).resolve(*earlier)

    def _catch(self) -> CaughtErrors:
        self._caught = self._caught or CaughtErrors(self.run)
        return self._caught

    def check_caught(self) -> None:
        """The user's code in this scope has returned. Nothing that it caught on the way is lost."""
        if not self._caught:
            return
        if self._caught.stop:
            raise self._caught.stop
        self._caught.go_on()
        for problem in list(self._caught.unrecorded.values()):
            fix = "Put that right, or have the code ask again."
            self.add_finding(
                "absorbed-failure", f"{problem}, and the code went on", fix, degrades=True, pending=True
            )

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

    def lift_time_limit(self) -> None:
        """From now on, only the limits around this scope hold."""
        self._deadline = self.parent._deadline if self.parent else None

    def reset_counter(self, budget: Budget | None = None) -> None:
        """Count delegations and rounds afresh, as each kickoff and each batch does."""
        self.counter = DelegationCounter(budget or self.counter.budget)

    async def with_deadline(self, work: Awaitable[T]) -> T:
        """Stop `work` when the nearest budget of seconds is spent."""
        if not self._deadline:
            return await work
        try:
            async with self.run.clock.alarm(self._deadline.at) as alarm:
                with may_abandon():
                    return await work
        except TimeoutError:
            if alarm.expired():
                raise self._deadline.tracker.exceeded("seconds") from None
            raise

    def raise_if_stopped(self) -> None:
        """Raise what has ended this part of the run, even if the user's code caught it before."""
        if self.run.limit_exceeded:
            raise self.run.limit_exceeded
        for entry in self.run.findings.open_beneath(self._strict.span.span_id) if self._strict else ():
            if not entry.pending:
                first = entry.finding
                fix = f"{first.fix} (strict=True makes this an error.)"
                raise Fault(first.code, first.message, fix, finding=first)

    def check_limits(self) -> None:
        """Raise if the run may start nothing more."""
        self.raise_if_stopped()
        if control := self.run.overrides.control:  # a run that a tool starts must stop with the tool's run
            if control.revoked:
                raise WorkerShutdown
            # Leaving from inside a tool would put that tool in doubt.
            if control.draining and self.run.control and not any(s.span.digest for s in self.ancestors()):
                raise WorkerShutdown
        is_closed = self.run.config.is_closed
        if is_closed and is_closed() and not any(scope.span.digest for scope in self.ancestors()):
            raise WorkerShutdown
        if self._deadline and self.run.clock.seconds >= self._deadline.at:
            raise self._deadline.tracker.exceeded("seconds")
