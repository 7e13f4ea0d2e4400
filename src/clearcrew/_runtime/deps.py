"""`deps`: live objects for a run's own code. No model sees them, and the journal has only that there were some."""

from __future__ import annotations

import contextlib
import functools
import inspect
import json
from collections.abc import AsyncIterator, Callable
from typing import Any

from clearcrew._runtime.run import Run
from clearcrew._runtime.scope import Scope
from clearcrew._threads import call_user
from clearcrew.errors import SetupError
from clearcrew.journal import RunRow, label_keys


class DepsMissing(SetupError):
    """A run that was given deps is to go on without any."""


def is_factory(deps: object) -> bool:
    """Any other object is the deps itself, even one that can be called."""
    return inspect.isroutine(deps) or isinstance(deps, functools.partial)


def check_deps(deps: Any) -> None:
    if is_factory(deps):
        try:
            inspect.signature(deps).bind({})
        except TypeError:
            raise SetupError(
                "A function as deps= is given the run's metadata, and nothing else. Write it as "
                "`lambda metadata: ...`. To pass the function itself, put it in a dict."
            ) from None
        except ValueError:  # a built-in function may have no signature
            return


def require_deps(row: RunRow, deps: object) -> None:
    if row.attributes.has_deps and deps is None:
        raise DepsMissing(
            f"Run {row.run_id} was given deps, and cannot go on without them. Pass deps= again, or have the "
            "crew make them: Crew(deps=lambda metadata: ...)."
        )


def metadata_of(run: Run) -> dict[str, Any]:
    """A copy of the metadata as it was given. A stand-in for redacted text could be taken for another person."""
    labels, keys = run.overrides.labels, (run.mode.record or run.writer).row.attributes.label_keys
    if keys and set(keys) != set(label_keys(*labels)):
        raise SetupError(
            f"The metadata of run {run.id} was redacted, and this process cannot restore it. Pass it again: "
            "kickoff(run_id=, metadata=)."
        )
    return dict(json.loads(labels.metadata or "{}"))


@contextlib.asynccontextmanager
async def provide_deps(scope: Scope, deps: Any) -> AsyncIterator[None]:
    """Give a kickoff's scope its deps. A generator's code after its `yield` runs when the block ends."""
    async with contextlib.AsyncExitStack() as stack:
        if deps is not None and not is_factory(deps):
            scope.deps = lambda: deps
        elif deps is not None and scope.run.mode.is_offline:  # little of the user's code runs, if any
            scope.deps = functools.cache(lambda: _make_on_demand(deps, metadata_of(scope.run), stack))
        elif deps is not None:
            made = await _make(deps, metadata_of(scope.run), stack)
            scope.deps = lambda: made
        yield


async def _make(
    factory: Callable[..., Any], metadata: dict[str, Any], stack: contextlib.AsyncExitStack
) -> Any:
    """A generator is not told how the run ended, so the code after a bare `yield` runs after a pause too."""
    if inspect.isasyncgenfunction(factory):
        opened = contextlib.asynccontextmanager(factory)(metadata)
        made = await opened.__aenter__()
        stack.push_async_callback(opened.__aexit__, None, None, None)
    elif inspect.isgeneratorfunction(factory):
        manager = contextlib.contextmanager(factory)(metadata)
        made = await call_user(manager.__enter__)
        stack.push_async_callback(call_user, manager.__exit__, None, None, None)
    else:
        made = await call_user(factory, metadata)
    return made


def _make_on_demand(
    factory: Callable[..., Any], metadata: dict[str, Any], stack: contextlib.AsyncExitStack
) -> Any:
    if inspect.iscoroutinefunction(factory) or inspect.isasyncgenfunction(factory):
        raise SetupError("A replay does not call an async function for its deps. Pass the objects as deps=.")
    if inspect.isgeneratorfunction(factory):
        return stack.enter_context(contextlib.contextmanager(factory)(metadata))
    return factory(metadata)
