"""Which run the user's code is in, and how that is carried to another thread."""

from __future__ import annotations

import contextlib
import functools
import inspect
from collections.abc import Callable, Iterator
from contextvars import ContextVar
from dataclasses import dataclass, field
from typing import Any, ParamSpec, TypeVar, cast

from clearcrew._runtime.config import run_overrides
from clearcrew._runtime.deps import metadata_of
from clearcrew._runtime.scope import Scope
from clearcrew._text import digest, redact_hook
from clearcrew._threads import blocked_loops, loops_blocked_by_waiting
from clearcrew.errors import SetupError
from clearcrew.journal import FINISHED

P = ParamSpec("P")
T = TypeVar("T")

user_scope: ContextVar[Scope | None] = ContextVar("clearcrew_scope", default=None)
"""The step or `record()` block that the user's code is running in."""
started_by: ContextVar[Scope | None] = ContextVar("clearcrew_started_by", default=None)
"""The step or `record()` block that started this thread, or submitted this job, without `carry`."""
job: ContextVar[tuple[Scope, str] | None] = ContextVar("clearcrew_job", default=None)
"""The scope that started this thread or submitted this job, and a key that a resumed scope gives it too."""

CARRIED: list[ContextVar[Any]] = [run_overrides]
"""The library's other context variables that follow a run into a thread. The user's own never do."""


def current_scope() -> Scope | None:
    """The scope that a kickoff or a model call joins."""
    scope = user_scope.get()
    if scope is None or not scope.run.is_open:
        return None
    if scope is started_by.get() and scope.span.output is not None:  # a job has outlived its step
        return None
    return scope


def job_of(scope: Scope) -> str | None:
    """The key of the thread or job that the calling code is in, if `scope` handed it out."""
    owner, key = job.get() or (None, None)
    return key if owner is scope else None


def will_run_again(scope: Scope) -> bool:
    """Whether a scope's run has stopped short of the scope's end, so that a resume would run its code again."""
    return scope.span.output is None and scope.run.writer.row.status not in ("running", *FINISHED)


def carry_into(scope: Scope, function: Callable[P, T], *, is_implicit: bool = False) -> Callable[P, T]:
    """`function`, made to run in `scope` on any thread. If `is_implicit`, only for as long as the scope lasts."""
    values = {variable: variable.get() for variable in CARRIED}
    values |= {user_scope: scope, started_by: scope if is_implicit else None}
    values[redact_hook] = scope.run.writer.redactor.text if scope.run.writer.redactor else None
    values[blocked_loops] = loops_blocked_by_waiting()  # async code may go on to block on the other thread

    def call(*args: P.args, **kwargs: P.kwargs) -> T:
        with variables_set(values):
            return function(*args, **kwargs)

    async def call_async(*args: P.args, **kwargs: P.kwargs) -> Any:
        with variables_set(values):
            return await cast(Any, function(*args, **kwargs))

    if is_implicit:
        return call
    wrapper: Any = call_async if inspect.iscoroutinefunction(function) else call
    return functools.wraps(function)(wrapper)


@contextlib.contextmanager
def variables_set(values: dict[ContextVar[Any], Any]) -> Iterator[None]:
    tokens = [variable.set(value) for variable, value in values.items()]
    try:
        yield
    finally:
        for token in tokens:
            token.var.reset(token)


@dataclass(frozen=True, slots=True)
class Current:
    """Where in a run the calling code is.

    Attributes:
        run_id: The run's id.
        span_id: The id of the tool call, Step, callback or `record()` block.
        agent: The role of the agent that is working, if any.
        task: The name of the task that is running, if any.
        journal: The location of the run's journal.
        session: The run's session, if it has one.
    """

    run_id: str
    span_id: str
    agent: str | None
    task: str | None
    journal: str
    session: str | None
    _scope: Scope = field(repr=False, compare=False)

    @property
    def idempotency_key(self) -> str:
        """A key for this step that stays the same when the run is resumed, or run again from a task."""
        scope = self._scope
        scope.run.mode.check_new_key(scope.span.name, (above.span for above in scope.ancestors()))
        span, run_id = scope.run.mode.earlier_key(scope.span) or (scope.span, self.run_id)
        return span.span_id + digest(span.path, run_id)

    @property
    def metadata(self) -> dict[str, Any]:
        """A copy of the run's metadata."""
        return metadata_of(self._scope.run)

    @property
    def deps(self) -> Any:
        """The kickoff's deps, or None if it has none."""
        return self._scope.deps() if self._scope.deps else None

    def carry(self, function: Callable[P, T]) -> Callable[P, T]:
        """Wrap a function for another thread, so that its kickoffs and model calls are part of this run."""
        return carry_into(self._scope, function)


def current() -> Current:
    """In a tool, a Step or a `record()` block: the run, and a key that stays the same across resumes."""
    scope = current_scope()
    if scope is None:
        raise SetupError(
            "current() works only in a run: inside a tool, a Step, a callback or record(). "
            "For a thread that one of those starts, wrap its function in current().carry."
        )
    run, span = scope.run, scope.span
    return Current(
        run.id, span.span_id, span.agent, span.task, run.writer.location, run.overrides.labels.session, scope
    )
