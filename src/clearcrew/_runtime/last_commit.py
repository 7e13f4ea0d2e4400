"""A run's last commit, and how long it may wait for a locked journal."""

from __future__ import annotations

import asyncio
import contextlib
from collections.abc import AsyncIterator, Iterator

from clearcrew._console import tell
from clearcrew._runtime.run import Run
from clearcrew.errors import BudgetExceeded, JournalError
from clearcrew.journal import LEAST_WAIT, StillWaiting


@contextlib.asynccontextmanager
async def commit_at_end(run: Run) -> AsyncIterator[None]:
    """Commit what the run has staged, however the block ends."""
    try:
        yield
    except GeneratorExit:  # the task will never be scheduled again
        with _keep_first_error(run):
            run.writer.commit_now(seconds=0)
        raise
    except BaseException as error:
        with _keep_first_error(run):
            await run.writer.commit(seconds=_patience(run, error))
        raise
    await run.writer.commit(seconds=_patience(run, None))


@contextlib.contextmanager
def commit_now_at_end(run: Run) -> Iterator[None]:
    """As `commit_at_end`, for a thread that may block."""
    try:
        yield
    except BaseException as error:
        with _keep_first_error(run):
            run.writer.commit_now(seconds=_patience(run, error))
        raise
    run.writer.commit_now(seconds=_patience(run, None))


def _patience(run: Run, error: BaseException | None) -> float | None:
    if isinstance(error, asyncio.CancelledError | KeyboardInterrupt | BudgetExceeded | StillWaiting):
        return LEAST_WAIT
    limit = run.tracker.budget.seconds
    return None if limit is None else max(limit - run.clock.seconds, LEAST_WAIT)


@contextlib.contextmanager
def _keep_first_error(run: Run) -> Iterator[None]:
    try:
        yield
    except StillWaiting as error:
        tell(f"warning: the end of run {run.id} is not recorded yet. {error}")
    except JournalError:
        pass
