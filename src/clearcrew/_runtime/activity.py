"""What users' code has under way in each open run, and what it leaves unfinished when it returns."""

from __future__ import annotations

import asyncio
import contextlib
import itertools
import os
import threading
from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from weakref import WeakKeyDictionary

from clearcrew._findings import Finding
from clearcrew._runtime.approvals import Pause
from clearcrew._runtime.current import job_of, user_scope
from clearcrew._runtime.run import Run
from clearcrew._runtime.scope import Scope
from clearcrew._text import digest, format_list
from clearcrew.errors import RunPaused
from clearcrew.journal import FINISHED, Journal, SpanKind

POLL_SECONDS = 0.02


@dataclass(eq=False, slots=True)
class _Outstanding:
    """A kickoff or model call that the user's code has made."""

    what: str
    finding: Finding | None = None  # says that the code did not wait for it


@dataclass(slots=True)
class Activity:
    steps: dict[Scope, None] = field(default_factory=dict)  # whose code is running, oldest first
    requests: defaultdict[Scope, list[_Outstanding]] = field(default_factory=lambda: defaultdict(list))
    linked: dict[str, str | None] = field(default_factory=dict)  # the journal that each names, by run id
    job_numbers: dict[str, Iterator[int]] = field(default_factory=dict)
    lent: dict[Scope, int] = field(default_factory=dict)  # its keys in `lent_scopes`
    is_parallel: bool = False  # the code has handed out work, or made two requests at once
    lock: threading.Lock = field(default_factory=threading.Lock)


open_runs: dict[Run, Activity] = {}
journal_of: WeakKeyDictionary[Run, Journal] = WeakKeyDictionary()  # a thread may outlive its run
lent_scopes: dict[int, Scope] = {}  # those that child processes have tickets for, oldest first


class LinkedPause(Pause):
    """A run waits because a run that is linked to it does."""

    def __init__(self, run_id: str, journal: str | None) -> None:
        where = f" (--journal {journal})" if journal else ""
        super().__init__(f"The linked run {run_id}{where} waits for a person")


@contextlib.contextmanager
def track_run(run: Run, journal: Journal) -> Iterator[None]:
    journal_of[run] = journal
    open_runs[run] = activity = Activity()
    try:
        yield
    finally:
        open_runs.pop(run, None)
        if run.writer.row.status in FINISHED:
            for number in activity.lent.values():
                lent_scopes.pop(number, None)


@contextlib.contextmanager
def running_user_code(scope: Scope) -> Iterator[None]:
    """Around the user's code in a step or a `record()` block."""
    activity = open_runs.get(scope.run)
    steps = activity.steps if activity else {}
    steps[scope] = None
    outer = user_scope.get()
    user_scope.set(scope)
    try:
        yield
    except RunPaused as paused:
        raise_if_linked_pause(paused)
        raise
    finally:
        user_scope.set(outer)  # not by token: a `record()` block may end in another context
        del steps[scope]
    report_loose_ends(scope)


def raise_if_linked_pause(error: BaseException) -> None:
    """A step has not failed if its error says only that a run linked to it waits for a person."""
    scope = user_scope.get()
    activity = open_runs.get(scope.run) if scope and scope.span.digest else None
    if activity and isinstance(error, RunPaused) and error.run_id in activity.linked:
        raise LinkedPause(error.run_id, activity.linked[error.run_id]) from None


@contextlib.contextmanager
def track_request(scope: Scope, what: str) -> Iterator[None]:
    """Around a kickoff or model call that the code in `scope` makes, perhaps from another thread."""
    activity = open_runs.get(scope.run)
    if activity is None:
        yield
        return
    request, has_succeeded = _Outstanding(what), False
    with activity.lock:
        activity.requests[scope].append(request)
        activity.is_parallel |= len(activity.requests[scope]) > 1
    try:
        yield
        has_succeeded = True
    finally:
        if scope.run.is_open:
            with activity.lock:
                activity.requests[scope].remove(request)
                if not activity.requests[scope]:
                    del activity.requests[scope]
                if has_succeeded and request.finding:
                    scope.resolve(request.finding)


def request_scope(
    outer: Scope, key: str, kind: SpanKind, name: str, definition: str | None = None
) -> tuple[str, Scope]:
    """The key and scope of a request. On resume, the number in `key` becomes that of its own record."""
    job, request = job_of(outer), key.rpartition(".")[0]
    if slots := outer.run.mode.slots:
        key = f"{request}.{slots.take(outer.path_of(request), definition, job)}"
    scope = outer.child(key, kind, name)
    if identity := {field: value for field, value in [("crew", definition), ("job", job)] if value}:
        scope.span.identity = outer.run.writer.add_identity(identity)
    return key, scope


async def wait_for_turn(outer: Scope, request: str) -> None:
    """On resume, let other jobs take their own records of an equal request. `request` is a key with no number."""
    if (slots := outer.run.mode.slots) and (job := job_of(outer)):
        while slots.belongs_to_others(outer.path_of(request), job):
            await asyncio.sleep(POLL_SECONDS)


def note_parallel(scope: Scope) -> None:
    if activity := open_runs.get(scope.run):
        activity.is_parallel = True


def number_job(scope: Scope, description: str) -> str:
    """A key for a job that the code in `scope` hands out. Jobs that look alike are told apart by their order."""
    activity = open_runs.get(scope.run)
    if activity is None:
        return ""
    name = digest(scope.span.path, job_of(scope) or "", description)
    return f"{name}.{next(activity.job_numbers.setdefault(name, itertools.count(1)))}"


def must_wait(request: Scope) -> bool:
    """On resume, one worker may reach new work while another is still going over its record. That is no repeat."""
    activity = open_runs.get(request.run)
    spans = (scope.span for scope in (request, *request.ancestors()))
    return bool(activity and activity.is_parallel and request.run.mode.is_ahead(spans))


async def wait_while(condition: Callable[[], bool]) -> None:
    await asyncio.sleep(0)  # tasks that were started together get to make their requests
    while condition():
        await asyncio.sleep(POLL_SECONDS)


def report_loose_ends(scope: Scope) -> None:
    """The work in a scope has ended well. Open a finding for all that it should have come to, and has not."""
    effects, calls = scope.run.mode.take_unvisited(scope.span)
    if calls and not effects:
        scope.add_finding(
            "diverged",
            f"the resumed code did not ask again for {calls:,} of the model calls that were paid for",
            "Keep times and random values out of prompts, or make them in a Step of their own.",
            degrades=False,
        )
    if effects:
        scope.add_finding(
            "diverged",
            f"{format_list(effects)} ran before the run was resumed, and the resumed code did not ask for it again",
            "Check what that did. Keep times and random values out of names, inputs and run ids, "
            "or make them in a Step of their own.",
            degrades=True,
        )
    activity = open_runs.get(scope.run)
    if activity and activity.requests:
        with activity.lock:
            for asker in [scope] if scope.parent else list(activity.requests):
                for number, request in enumerate(activity.requests.get(asker, ()), 1):
                    request.finding = request.finding or _report_unfinished(asker, request, number)


def _report_unfinished(asker: Scope, request: _Outstanding, number: int) -> Finding:
    which = f" (number {number})" if number > 1 else ""  # equal findings would be resolved together
    return asker.add_finding(
        "outside-run",
        f"{asker.span.name} did not wait for {request.what}{which}",
        "Wait for the thread, process or task, and take its result, before the function returns.",
        degrades=True,
        pending=True,
    )


def _disown_after_fork() -> None:
    """The parent's runs go on in the parent. A child neither joins them nor writes to them."""
    for run in open_runs:
        run.is_open = False
        run.writer.refuse_further_commits()
    open_runs.clear()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_disown_after_fork)
