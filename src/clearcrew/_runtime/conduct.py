"""Taking a run from its order to its outcome."""

from __future__ import annotations

import asyncio
import contextlib
import json
import sys
from collections.abc import Awaitable, Callable, Iterator
from typing import TypeVar

from clearcrew._findings import Fault
from clearcrew._runtime.budget import Limit, Meter
from clearcrew._runtime.config import RunConfig, run_overrides
from clearcrew._runtime.people import Pause
from clearcrew._runtime.run import Run
from clearcrew._runtime.scope import Scope, enclosing
from clearcrew._text import escape_controls
from clearcrew.errors import JournalError, RunPaused, SetupError

T = TypeVar("T")


async def conduct(order: RunConfig, body: Callable[[Scope], Awaitable[T]]) -> T:
    """Do `body` as a run of its own or, from inside a tool or `record()`, as part of the run around it."""
    if not order.run_id and (outer := enclosing()):
        scope = outer.child(outer.key_for("crew", order.name, order.inputs), "crew", order.name)
        scope.definitions = order.definitions
        scope.count_afresh(order.budget)
        with explained(outer.run), scope:
            return await nested(order, body, scope)
    run = Run(order)
    run.loop, is_finished = asyncio.get_running_loop(), False
    try:
        with root_of(run) as root:
            root.hold_to(run.meter)
            value = await root.in_time(body(root))
            if (keep := run_overrides.get().keep) and "queue" in json.loads(run.recorder.row.details):
                root.span.data = run.recorder.data(keep(value))
        await run.recorder.commit()
        is_finished = True
    finally:
        run.let_go(is_finished=is_finished)
    return value


async def nested(order: RunConfig, body: Callable[[Scope], Awaitable[T]], scope: Scope) -> T:
    if getattr(order.journal, "redact", None) and not scope.run.recorder._redactor:
        raise SetupError(
            f"The crew {order.name!r} redacts its journal, but here it is part of a run that does not. "
            "Give the outer crew, flow or record() a Journal with the hook too."
        )
    scope.asks(order.inputs)
    scope.checks = [*scope.checks, *order.checks]
    scope.hold_to(Meter(order.budget, f"the crew {order.name!r}"))
    return await scope.in_time(body(scope))


@contextlib.contextmanager
def root_of(run: Run) -> Iterator[Scope]:
    """The run's top scope. However the block ends, the run's row says how."""
    root = Scope(run, None, "", "run", run.order.name)
    root.asks(run.order.inputs)
    try:
        with _paused_as_error(run), explained(run), root:
            yield root
            run.check_standing()
            root.span.status = run.status
    except BaseException as error:
        run.end(root.span.status, error)
        with contextlib.suppress(JournalError):  # the first error is the one to report
            run.recorder.commit_now()  # not awaited: a cancelled task may not get another turn
        raise
    run.end(run.status, None)
    if run.degraded_by:
        causes = "".join(f"\n  {finding}" for finding in run.degraded_by[:5])
        print(escape_controls(f"warning: run {run.id} is degraded:{causes}"), file=sys.stderr)


@contextlib.contextmanager
def _paused_as_error(run: Run) -> Iterator[None]:
    try:
        yield
    except Pause as pause:
        answers = "--happened RESULT or --retry" if pause.waits_for == "doubt" else "--approve or --deny"
        then = "" if run.turn else ", then resume the run"
        message = f"{pause}\n  Answer with `clearcrew resolve {run.id}` and {answers}{then}."
        raise RunPaused(message, run.id, run.findings, run.outputs) from None


@contextlib.contextmanager
def explained(run: Run) -> Iterator[None]:
    """Where faults leave for user code, they become the public exceptions."""
    try:
        yield
    except Fault as fault:
        if isinstance(fault, Limit):
            run.halt = run.halt or fault
        raise run.explain(fault) from fault.__cause__
