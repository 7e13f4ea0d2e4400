"""The journal and a budget, for a job written in plain code."""

from __future__ import annotations

import contextlib
import contextvars
import functools
from collections.abc import Callable, Iterator
from types import TracebackType
from typing import ParamSpec, Self, TypeVar

from clearcrew._findings import Finding
from clearcrew._runtime.budget import Budget, Meter
from clearcrew._runtime.conduct import explained, root_of
from clearcrew._runtime.config import JournalLike, RunConfig
from clearcrew._runtime.run import Run
from clearcrew._runtime.scope import Scope, enclosing, inside
from clearcrew._types import UsageMetrics

P = ParamSpec("P")
T = TypeVar("T")


class record:
    """Use it in `with` or `async with`. Every model call and kickoff inside is part of one run."""

    def __init__(
        self,
        name: str,
        *,
        budget: Budget | None = None,
        journal: JournalLike = None,
        run_id: str | None = None,
        strict: bool = False,
        verbose: bool = False,
    ) -> None:
        self._order = RunConfig(name, "{}", run_id, journal, budget or Budget(), strict, verbose)

    @property
    def run_id(self) -> str:
        return self._scope.run.id

    @property
    def status(self) -> str:
        return self._scope.run.recorder.row.status

    @property
    def findings(self) -> list[Finding]:
        return self._scope.run.findings

    @property
    def token_usage(self) -> UsageMetrics:
        return self._scope.meters[-1].usage

    def carry(self, function: Callable[P, T]) -> Callable[P, T]:
        """Wrap a function for another thread, which would not otherwise know that it is in this run."""

        @functools.wraps(function)
        def carried(*args: P.args, **kwargs: P.kwargs) -> T:
            context = contextvars.copy_context()
            context.run(inside.set, self._scope)
            return context.run(function, *args, **kwargs)

        return carried

    def __enter__(self) -> Self:
        self._block = contextlib.ExitStack()
        outer = None if self._order.run_id else enclosing()
        self._scope = self._block.enter_context(self._part_of(outer) if outer else self._own_run())
        self._block.callback(inside.reset, inside.set(self._scope))
        return self

    def __exit__(
        self, kind: type[BaseException] | None, error: BaseException | None, trace: TracebackType | None
    ) -> None:
        self._block.__exit__(kind, error, trace)

    async def __aenter__(self) -> Self:
        return self.__enter__()

    async def __aexit__(
        self, kind: type[BaseException] | None, error: BaseException | None, trace: TracebackType | None
    ) -> None:
        self.__exit__(kind, error, trace)

    @contextlib.contextmanager
    def _own_run(self) -> Iterator[Scope]:
        run, is_finished = Run(self._order), False
        try:
            with root_of(run) as root:
                root.hold_to(run.meter)
                run.recorder.commit_now()
                yield root
                root.finish("")
            run.recorder.commit_now()
            is_finished = True
        finally:
            run.let_go(is_finished=is_finished)

    @contextlib.contextmanager
    def _part_of(self, outer: Scope) -> Iterator[Scope]:
        name = self._order.name
        with explained(outer.run), outer.child(outer.key_for("record", name), "record", name) as scope:
            scope.hold_to(Meter(self._order.budget, repr(name)))
            yield scope
            scope.finish("")
