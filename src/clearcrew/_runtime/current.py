"""Which run the user's code is in."""

from __future__ import annotations

from contextvars import ContextVar
from dataclasses import dataclass

from clearcrew._runtime.scope import Scope
from clearcrew._text import digest
from clearcrew.errors import SetupError

user_scope: ContextVar[Scope | None] = ContextVar("clearcrew_scope", default=None)
"""The step or `record()` block that the user's code is running in."""


def current_scope() -> Scope | None:
    scope = user_scope.get()
    return scope if scope and scope.run.is_open else None


@dataclass(frozen=True, slots=True)
class Current:
    """Where in a run the calling code is.

    Attributes:
        run_id: The run's id.
        span_id: The id of the tool call, Step, callback or `record()` block.
        agent: The role of the agent that is working, if any.
        task: The name of the task that is running, if any.
        idempotency_key: A key for this step that stays the same when the run is resumed.
        journal: The location of the run's journal.
    """

    run_id: str
    span_id: str
    agent: str | None
    task: str | None
    idempotency_key: str
    journal: str


def current() -> Current:
    """In a tool, a Step or a `record()` block: the run, and a key that stays the same across resumes."""
    scope = current_scope()
    if scope is None:
        raise SetupError("current() works only in a run: inside a tool, a Step, a callback or record().")
    run, span = scope.run, scope.span
    key = span.span_id + digest(span.path, run.id)
    return Current(run.id, span.span_id, span.agent, span.task, key, run.writer.location)
