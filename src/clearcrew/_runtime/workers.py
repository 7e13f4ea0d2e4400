"""Noting which step starts a thread or a process, or submits a job to an executor.

Python keeps no record of that, and no hook reports it, so four methods of the standard library are wrapped when the
first run opens. Outside a run, each wrapper only calls the original. For greenlets, gevent has a hook.

A job in a `ThreadPoolExecutor` is its submitter's work, whoever owns the pool, so it joins the submitter's run. A
thread or a process may serve anybody, so its kickoffs are only linked (`links.py`).
"""

from __future__ import annotations

import contextvars
import functools
import sys
import threading
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from multiprocessing.process import BaseProcess
from typing import Any

from clearcrew._runtime.activity import note_parallel, number_job
from clearcrew._runtime.children import TICKET_ATTRIBUTE, call_with_ticket, issue_ticket
from clearcrew._runtime.current import carry_into, current_scope, job, started_by, user_scope, variables_set
from clearcrew._runtime.links import outer_scope
from clearcrew._runtime.scope import Scope
from clearcrew._threads import blocked_loops, loops_blocked_by_waiting

_Method = Callable[..., Any]
_wrapped: set[type] = set()
_OUTSIDE: dict[Any, None] = {user_scope: None, started_by: None}  # a pool's own workers belong to no step


def watch_workers() -> None:
    if not _wrapped:
        _wrap(threading.Thread, "start", _start_thread)
        _wrap(ThreadPoolExecutor, "submit", _submit_to_threads)
        _wrap(BaseProcess, "start", _start_process)
    # It is slow to import, and a program that has a pool from before the run has imported it already.
    if pool := getattr(sys.modules.get("concurrent.futures.process"), "ProcessPoolExecutor", None):
        _wrap(pool, "submit", _submit_to_processes)
    if (greenlet := getattr(sys.modules.get("gevent"), "Greenlet", None)) and greenlet not in _wrapped:
        _wrapped.add(greenlet)
        greenlet.add_spawn_callback(_start_greenlet)


def _wrap(owner: type, name: str, wrapper: _Method) -> None:
    if owner in _wrapped:
        return
    _wrapped.add(owner)
    original = getattr(owner, name)

    @functools.wraps(original)
    def method(*args: Any, **kwargs: Any) -> Any:
        if scope := outer_scope():
            return wrapper(scope, original, *args, **kwargs)
        return original(*args, **kwargs)

    setattr(owner, name, method)


def _working_for(scope: Scope, function: _Method) -> _Method:
    values = {user_scope: None, started_by: scope, blocked_loops: loops_blocked_by_waiting()}
    return functools.partial(_call_with, values, function)


def _as_job(scope: Scope, function: _Method, target: object, arguments: Iterable[Any]) -> _Method:
    """`function`, under a key that follows from the user's `target` and its plain arguments: see `slots.py`."""
    note_parallel(scope)
    name = getattr(target, "__qualname__", type(target).__name__)
    plain = [each[:200] if type(each) is str else hex(each) for each in arguments if type(each) in (str, int)]
    key = number_job(scope, ascii([name, plain]))
    return functools.partial(_call_with, {job: (scope, key)}, function)


def _call_with(values: dict[Any, Any], function: _Method, /, *args: Any, **kwargs: Any) -> Any:
    with variables_set(values):
        return function(*args, **kwargs)


def _start_thread(scope: Scope, start: _Method, thread: threading.Thread) -> None:
    if thread.ident is None and not thread.name.startswith("clearcrew-"):
        target, arguments = getattr(thread, "_target", None), getattr(thread, "_args", None)
        if not isinstance(arguments, list | tuple):  # an iterator must not be used up
            arguments = ()
        run = _as_job(scope, _working_for(scope, thread.run), thread if target is None else target, arguments)

        def run_once() -> None:
            vars(thread).pop("run", None)  # it would keep the run in memory for as long as the object
            run()

        vars(thread)["run"] = run_once
    start(thread)


def _start_greenlet(greenlet: Any) -> None:
    if (scope := outer_scope()) and greenlet.gr_context is None:
        note_parallel(scope)
        greenlet.gr_context = contextvars.Context()
        greenlet.gr_context.run(started_by.set, scope)


def _submit_to_threads(
    scope: Scope, submit: _Method, pool: Any, function: _Method, /, *args: Any, **kwargs: Any
) -> Any:
    if type(pool).__module__ != "concurrent.futures.interpreter":  # that subclass pickles its jobs
        if scope is current_scope():
            carried = carry_into(scope, function, is_implicit=True)
        else:
            carried = _working_for(scope, function)
        function = _as_job(scope, carried, function, args)
    with variables_set(_OUTSIDE):
        return submit(pool, function, *args, **kwargs)


def _start_process(_: Scope, start: _Method, process: BaseProcess) -> None:
    setattr(process, TICKET_ATTRIBUTE, issue_ticket())
    start(process)


def _submit_to_processes(
    _: Scope, submit: _Method, pool: Any, function: _Method, /, *args: Any, **kwargs: Any
) -> Any:
    if ticket := issue_ticket():
        function = functools.partial(call_with_ticket, ticket, function)
    with variables_set(_OUTSIDE):
        return submit(pool, function, *args, **kwargs)
