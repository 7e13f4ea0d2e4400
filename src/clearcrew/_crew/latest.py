"""`task.output` and `crew.usage_metrics`: each caller reads what its own latest kickoff gave.

A definition is shared, so it keeps these by caller, and forgets them when the caller has gone. No run reads them.
"""

from __future__ import annotations

import asyncio
import sys
import threading
import weakref
from collections.abc import Iterable, Mapping
from contextvars import ContextVar
from dataclasses import dataclass, field
from typing import Any

from clearcrew._crew.outputs import TaskOutput
from clearcrew._runtime.links import outer_scope
from clearcrew._runtime.run import Run
from clearcrew._threads import running_loop
from clearcrew._types import UsageMetrics


@dataclass(eq=False, slots=True)
class Latest:
    """What one kickoff has given so far."""

    names: Mapping[object, str] = field(default_factory=dict)  # of its tasks
    outputs: Mapping[str, TaskOutput] = field(default_factory=dict)
    usage: UsageMetrics | None = None
    run_id: str = ""

    def output_of(self, task: object) -> TaskOutput | None:
        return self.outputs.get(self.names.get(task, ""))


@dataclass(eq=False)
class _Caller:
    """A context that has made a kickoff. A task or a job that inherits it becomes a new caller at its own first."""

    owner: weakref.ref[Any]  # its asyncio task or thread
    parent: _Caller | None


class _ByCaller(weakref.WeakKeyDictionary[object, Latest]):
    def __init__(self, owner: object = None) -> None:
        super().__init__()
        self.owner = id(owner)  # a shallow copy of a definition must not share its results

    def __reduce__(self) -> tuple[Any, ...]:
        return _ByCaller, ()

    def __deepcopy__(self, _: object) -> _ByCaller:
        return _ByCaller()


_caller: ContextVar[_Caller | None] = ContextVar("clearcrew_caller", default=None)


def start_latest(definitions: Iterable[object], **known: Any) -> Latest:
    """Call this in the caller's own context, before its kickoff goes to another thread."""
    thread, is_async = threading.current_thread(), running_loop() is not None
    owner, caller = (asyncio.current_task() if is_async else None) or thread, _caller.get()
    if caller is None or caller.owner() is not owner:
        _caller.set(caller := _Caller(weakref.ref(owner), caller))
    latest = Latest(**known)
    for table in map(_table_of, definitions):
        table[caller] = latest
        if is_async:  # the task's context may end with the kickoff, as under `asyncio.run` or `gather`
            table[thread] = latest
        else:
            table.pop(thread, None)
    return latest


def share_with_run(latest: Latest, definitions: Iterable[object], run: Run) -> None:
    """A kickoff inside a run is also for that run's other steps, and for the thread that started the run."""
    for table in map(_table_of, definitions):
        table[run] = table[run.thread] = latest


def latest_of(definition: object) -> Latest:
    table, caller = _table_of(definition), _caller.get()
    while caller and caller not in table:
        caller = caller.parent
    own = table[caller] if caller else Latest()
    if scope := outer_scope():
        return own if own.run_id == scope.run.id else table.get(scope.run, own)
    return table.get(threading.current_thread(), own) if _is_alone_on_thread() else own


def _is_alone_on_thread() -> bool:
    """A notebook's cells run as several tasks, but they are one person's."""
    shell = sys.modules["IPython"].get_ipython() if "IPython" in sys.modules else None
    return running_loop() is None or hasattr(shell, "kernel") or len(asyncio.all_tasks()) == 1


def _table_of(definition: object) -> _ByCaller:
    fields = vars(definition)
    if "_by_caller" not in fields:
        fields.setdefault("_by_caller", _ByCaller(definition))  # another thread may be first
    table: _ByCaller = fields["_by_caller"]
    if table.owner != id(definition):
        table = fields["_by_caller"] = _ByCaller(definition)
    return table
