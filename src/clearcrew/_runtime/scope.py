"""A place in a run's tree, and the step function through which every effect passes."""

from __future__ import annotations

import itertools
import time
from collections import Counter
from collections.abc import Awaitable, Callable, Iterator, Sequence
from contextvars import ContextVar
from types import TracebackType
from typing import Any, Self, TypeVar

from clearcrew._findings import LAYERS, Fault, Finding
from clearcrew._json import Json
from clearcrew._runtime.budget import Budget, Limit, Meter, Tally
from clearcrew._runtime.config import Content, Leaving
from clearcrew._runtime.run import Run
from clearcrew._text import digest
from clearcrew._types import Message, StepResult
from clearcrew.journal._resolve import ONCE
from clearcrew.journal._rows import Attempt, Span

T = TypeVar("T")
_NO_CONTENT = Content("", (), "")


class Scope:
    """Use it in a `with`, which puts its span on record with the way it ended."""

    __slots__ = (
        "_content",
        "_is_final",
        "_keys",
        "_tries",
        "checks",
        "deadline",
        "definitions",
        "found_inside",
        "meters",
        "parent",
        "run",
        "span",
        "tally",
        "value",
    )

    def __init__(self, run: Run, parent: Scope | None, key: str, kind: str, name: str) -> None:
        self.run = run
        self.parent = parent
        self.meters: tuple[Meter, ...] = parent.meters if parent else run.meters
        self.tally: Tally = parent.tally if parent else Tally(run.meter.budget)
        self.deadline: tuple[float, Meter] | None = parent.deadline if parent else None
        self._keys: Counter[str] | None = None
        self._tries = 0
        self.definitions: dict[str, Any] = (
            parent.definitions if parent else run.order.definitions
        )  # the crew, task and agent
        self.value: Any = None  # the output as user code gets it
        self._content = _NO_CONTENT
        self.checks: Sequence[Callable[..., Any]] = parent.checks if parent else run.order.checks
        self.found_inside: tuple[Finding, ...] = ()  # for a step: what was found by calls and crews inside it
        above = parent.span if parent else None
        path: str = f"{above.path}/{key}" if above and above.path else key
        where = (above.agent, above.task, above.depth) if above else (None, None, 0)
        recorder, parent_id = run.recorder, above.span_id if above else None
        self.span: Span = Span(
            recorder.row.run,
            recorder.number(),
            digest(run.id, path),
            parent_id,
            path,
            kind,
            name,
            *where,
            time.time(),
        )
        self._is_final = False  # an earlier go at this run finished it, and its row stands
        if run.past and (old := run.past.record.by_path.get(path)):
            run.past.visited.add(old.n)
            self.span.n, self.span.call = old.n, old.call
            self._tries = len(run.past.record.attempts_of[old.n])
            self._is_final = old.output is not None and parent is not None
            self.span.started = self.span.started if self._is_final else old.started

    def child(
        self, key: str, kind: str, name: str, *, agent: str | None = None, task: str | None = None
    ) -> Scope:
        """`key` must follow from the run's structure alone: never from timing or a provider's call id."""
        child = Scope(self.run, self, key, kind, name)
        child.span.agent = agent or child.span.agent
        child.span.task = task or child.span.task
        return child

    def key_for(self, kind: str, *request: str) -> str:
        """A key for what user code asks for. It follows from the request, so threads may ask in any order."""
        self._keys = self._keys or Counter()
        key = f"{kind}:{digest(*request)}"
        self._keys[key] += 1
        return f"{key}.{self._keys[key]}"

    def __enter__(self) -> Self:
        self._save()
        self.run.emit("start", self.span, self._content, self)
        return self

    def __exit__(self, _: object, error: BaseException | None, __: TracebackType | None) -> None:
        span = self.span
        if isinstance(error, Fault):
            error.finding = error.finding or self.note(error.code, error.message, error.fix)
            span.layer = error.finding.layer
            if isinstance(error, Limit):
                self.run.halt = self.run.halt or error
        if error is not None:
            span.status = (
                "failed" if isinstance(error, Exception) else getattr(error, "status", "interrupted")
            )
            span.reason = span.reason or str(error) or None
        elif span.status == "running":
            span.status = "ok"
        span.ms = (time.time() - span.started) * 1000
        self._save()
        self.run.emit("end", span, self._content, self)

    def _save(self) -> None:
        if not self._is_final:
            self.run.recorder.stage(self.span)

    def asks(self, request: str, messages: Sequence[Message] = ()) -> None:
        if self.run.listeners:
            self._content = Content(request, messages, "")
        if not self._is_final:
            self.span.request = self.run.recorder.text(request)

    def finish(self, text: str, data: Json = None) -> None:
        if self.run.listeners:
            self._content = self._content._replace(output=text)
        if not self._is_final:
            self.span.output = self.run.recorder.text(text)
            self.span.data = self.run.recorder.data(data)

    def note(
        self,
        code: str,
        message: str,
        fix: str,
        *,
        degrades: bool = False,
        certain: bool = True,
        layer: str | None = None,
    ) -> Finding:
        span = self.span
        finding = Finding(
            layer or LAYERS[code], code, span.agent, span.task, span.span_id, message, fix, certain
        )
        self.run.add(finding, degrades=degrades)
        span.layer = span.layer or finding.layer
        self._save()
        self.run.emit("finding", span, finding)
        for scope in self.upwards():
            scope.found_inside = (*scope.found_inside, finding) if scope.span.digest else ()
        return finding

    def upwards(self) -> Iterator[Scope]:
        scope = self.parent
        while scope:
            yield scope
            scope = scope.parent

    def remark(self, remark: str) -> None:
        """Put on record something that was done quietly, such as a repair."""
        self.span.reason = f"{self.span.reason}; {remark}" if self.span.reason else remark
        self._save()

    def fault(self, code: str, message: str, fix: str) -> Fault:
        """A fault to raise, pinned to this span although it may have ended."""
        return Fault(code, message, fix, finding=self.note(code, message, fix))

    def absorb(self, fault: Fault) -> Finding:
        """Go on in spite of a fault, which stays on record. A resumed run must go the same way, so it is final."""
        if origin := self.run.failed_steps.pop(fault, None):
            origin.span.output = self.run.recorder.text("")
            origin._save()
        return fault.finding or self.note(fault.code, fault.message, fault.fix)

    def hold_to(self, meter: Meter) -> None:
        """Put all that happens in this scope under a budget."""
        if self.parent:
            self.meters = (*self.meters, meter)
        if meter.budget.seconds is not None and not (self.run.past and self.run.past.offline):
            end = meter.budget.seconds + (self.run.clock.seconds if self.parent else 0)
            if not self.deadline or end < self.deadline[0]:
                self.deadline = end, meter

    async def in_time(self, work: Awaitable[T]) -> T:
        """Stop `work` when the nearest budget of seconds is spent."""
        if not self.deadline:
            return await work
        try:
            async with self.run.clock.alarm(self.deadline[0]) as clock:
                return await work
        except TimeoutError:
            if clock.expired():
                raise self.deadline[1].reached("seconds") from None
            raise

    def count_afresh(self, budget: Budget | None = None) -> None:
        self.tally = Tally(budget or self.tally.budget)

    def check_limits(self) -> None:
        self.run.check_standing()
        if turn := self.run.outer_turn:
            # Leaving from inside a tool would put that tool in doubt.
            is_free = self.run.turn and not any(scope.span.digest for scope in self.upwards())
            if turn.is_over or (turn.is_leaving and is_free):
                raise Leaving
        if self.deadline and self.run.clock.seconds >= self.deadline[0]:
            raise self.deadline[1].reached("seconds")

    async def step(
        self,
        request: str,
        perform: Callable[[], Awaitable[StepResult]],
        *,
        messages: Sequence[Message] = (),
        repeatable: bool = True,
    ) -> StepResult:
        """Make this scope a step: give its recorded result, or do `perform` and commit that."""
        run, span = self.run, self.span
        chain = list(itertools.accumulate((message.digest for message in messages), digest))
        span.digest = digest(request, *chain[-1:])
        span.purpose = span.purpose if repeatable else ONCE
        if run.past and (result := await run.past.recall(self, request, messages)):
            return result
        self.check_limits()
        self.asks(request, messages)
        if messages:
            run.recorder.messages(span, messages, chain)
        if run.parent and (result := await run.parent.recall(self, request, messages)):
            return result
        with self:
            try:
                result = await perform()
            except Fault as fault:
                run.failed_steps.setdefault(fault, self)
                span.data = run.recorder.data({"fault": [fault.code, fault.message, fault.fix]})
                raise
            self.finish(*result)
        if span.kind == "call":  # only our own code follows, and it commits before its next effect
            run.recorder.commit_soon()
        else:
            await run.recorder.commit(durable=not repeatable)
        return result

    def attempt(self) -> Attempt:
        """Begin one try at this step. Commit before acting on it."""
        self._tries += 1
        attempt = Attempt(self.span.run, self.run.recorder.number(), self.span.n, self._tries, time.time())
        self.run.recorder.stage(attempt)
        return attempt

    def attempted(self, attempt: Attempt, status: str, error: str | None = None) -> None:
        attempt.status, attempt.error, attempt.ms = status, error, (time.time() - attempt.started) * 1000
        self.run.recorder.stage(attempt)
        self.run.emit("attempt", self.span, attempt)


inside: ContextVar[Scope | None] = ContextVar("clearcrew_scope", default=None)
"""The step or `record()` block that user code is running in."""


def enclosing() -> Scope | None:
    scope = inside.get()
    return scope if scope and scope.run.is_open else None
