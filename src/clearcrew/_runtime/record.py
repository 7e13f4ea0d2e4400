"""`record()`: a block of plain code as a run."""

from __future__ import annotations

import contextlib
from collections.abc import AsyncIterator, Callable, Iterator, Mapping, Sequence
from types import TracebackType
from typing import Any, ParamSpec, Self, TypeVar

from clearcrew._findings import Finding
from clearcrew._runtime.accept import read_accepted
from clearcrew._runtime.activity import (
    request_scope,
    running_user_code,
)
from clearcrew._runtime.budget import Budget, UsageTracker
from clearcrew._runtime.config import (
    JournalLike,
    RunConfig,
)
from clearcrew._runtime.current import carry_into
from clearcrew._runtime.last_commit import commit_now_at_end
from clearcrew._runtime.placement import place_run, scope_to_join
from clearcrew._runtime.run import Run
from clearcrew._runtime.runner import check_redaction, open_run, raise_public_errors, root_scope, start_run
from clearcrew._runtime.scope import Scope
from clearcrew._types import UsageMetrics
from clearcrew.journal import (
    LEAST_WAIT,
    read_labels,
)

P = ParamSpec("P")
T = TypeVar("T")


def _first_wait(run: Run) -> float | None:
    """How long a `record()` block may wait for a locked journal before it begins."""
    seconds = run.tracker.budget.seconds
    return seconds and max(seconds, LEAST_WAIT)


class record:
    """The journal and a budget, for a job in plain code. Use it in `with` or `async with`.

    Every model call and kickoff inside the block is part of one run.

    Args:
        name: The run's name in the journal.
        budget: Limits on the whole block.
        journal: A `Journal` or its location. The default is CLEARCREW_JOURNAL, or a local file.
        run_id: An id of your choice. A known id resumes that run.
        strict: Whether a finding that would degrade the run is an error.
        verbose: Whether to show progress on stderr.
        accept: Findings that give `degraded` and a result, and not an error.
        session: Whose run it is, for memory and for `Journal.forget`.
        metadata: JSON values that label the run in the journal. No model sees them.
    """

    def __init__(
        self,
        name: str,
        *,
        budget: Budget | None = None,
        journal: JournalLike = None,
        run_id: str | None = None,
        strict: bool = False,
        verbose: bool = False,
        accept: Sequence[str] = (),
        session: str | None = None,
        metadata: Mapping[str, Any] | None = None,
    ) -> None:
        self._config = RunConfig(name, "{}", run_id, journal, budget or Budget(), strict, verbose)
        self._config.accept, self._config.labels = read_accepted(accept), read_labels(session, metadata)

    @property
    def run_id(self) -> str:
        """The run's id."""
        return self._scope.run.id

    @property
    def status(self) -> str:
        """The block's status: "running" inside it, and then how it ended."""
        return self._scope.span.status if self._scope.parent else self._scope.run.writer.row.status

    @property
    def findings(self) -> list[Finding]:
        """What has gone wrong in the block."""
        return self._scope.findings

    @property
    def token_usage(self) -> UsageMetrics:
        """What the block has used."""
        return self._scope.trackers[-1].usage

    def carry(self, function: Callable[P, T]) -> Callable[P, T]:
        """Wrap a function for another thread, so that its kickoffs and model calls are part of this run."""
        return carry_into(self._scope, function)

    def __enter__(self) -> Self:
        self._block = contextlib.ExitStack()
        outer = scope_to_join(self._config, "record", self._config.name)
        self._scope = self._block.enter_context(self._join_run(outer) if outer else self._own_run())
        self._block.enter_context(running_user_code(self._scope))
        return self

    def __exit__(
        self, kind: type[BaseException] | None, error: BaseException | None, trace: TracebackType | None
    ) -> None:
        self._block.__exit__(kind, error, trace)

    async def __aenter__(self) -> Self:
        self._async_block = block = contextlib.AsyncExitStack()
        if outer := scope_to_join(self._config, "record", self._config.name):
            self._scope = block.enter_context(self._join_run(outer))
        else:
            self._scope = await block.enter_async_context(self._own_run_async())
        block.enter_context(running_user_code(self._scope))
        return self

    async def __aexit__(
        self, kind: type[BaseException] | None, error: BaseException | None, trace: TracebackType | None
    ) -> None:
        await self._async_block.__aexit__(kind, error, trace)

    @contextlib.contextmanager
    def _own_run(self) -> Iterator[Scope]:
        with (
            place_run(self._config) as place,
            open_run(place) as run,
            commit_now_at_end(run),
            root_scope(run, place.link) as root,
        ):
            place.root = root
            run.writer.commit_now(_first_wait(run))
            yield root
            root.finish("")

    @contextlib.asynccontextmanager
    async def _own_run_async(self) -> AsyncIterator[Scope]:
        async with start_run(self._config) as root:
            await root.run.writer.commit(seconds=_first_wait(root.run))
            yield root
            root.finish("")

    @contextlib.contextmanager
    def _join_run(self, outer: Scope) -> Iterator[Scope]:
        name = self._config.name
        check_redaction(self._config, outer)
        _, scope = request_scope(outer, outer.key_for("record", name), "record", name)
        with raise_public_errors(scope), scope:
            scope.apply_budget(UsageTracker(self._config.budget, repr(name)))
            scope.apply_rules(self._config)
            yield scope
            scope.settle()
            scope.span.status = scope.status
            scope.finish("")
