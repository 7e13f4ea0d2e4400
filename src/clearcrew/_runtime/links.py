"""Linked runs: those that a step starts, but that cannot be part of the step's run.

A kickoff with its own `run_id` is one. So is a kickoff from a thread or process that a step started: it may be
serving somebody else, so it must not be joined. Its id then follows from the step and the request, so that a resumed
step finds it again. The outer run has a span for each link, which holds the names of the linked run's side effects.
"""

from __future__ import annotations

import contextlib
from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import replace
from typing import Literal, NamedTuple

from clearcrew._findings import Fault
from clearcrew._runtime.activity import (
    Activity,
    LinkedPause,
    journal_of,
    must_wait,
    open_runs,
    request_scope,
    track_request,
)
from clearcrew._runtime.budget import LimitExceeded, UsageTracker
from clearcrew._runtime.config import RunConfig, TrialRules
from clearcrew._runtime.current import current_scope, started_by, will_run_again
from clearcrew._runtime.modes import Mode
from clearcrew._runtime.run import Run
from clearcrew._runtime.scope import CodeObserver, Scope
from clearcrew._runtime.unvisited import link_data, linked_effects
from clearcrew._text import clip, digest
from clearcrew.errors import JournalError, RunChanged
from clearcrew.journal import NO_LABELS, Journal, JournalReader, Labels, RunReader


class LinkRequest(NamedTuple):
    name: str
    run_id: str | None  # if the user chose one
    digest: str  # of the definition and the inputs
    journal: str | None  # the location that it names, if any


class Trouble(NamedTuple):
    """Why a linked run did not end `ok`."""

    code: str
    message: str
    fix: str
    ending: Literal["degraded", "failed", "at-limit", "paused", "stopped"] = "stopped"


class Link(ABC):
    """The outer run, as a linked run sees it."""

    run_id: str  # of the linked run
    journal: Journal  # of the outer run
    location: str | None = None  # of the linked run's journal, if that is another
    trackers: Sequence[UsageTracker] = ()  # the outer run's budgets that hold for the linked run too
    is_offline = False  # the outer run only goes over its record, so the linked run must too
    labels: Labels = NO_LABELS  # those of the outer run, which the linked run takes if it has none
    label_keys: Sequence[str] = ()  # of the real labels, if those are redacted
    observers: tuple[CodeObserver, ...] = ()  # of the outer run, which must see the linked run's code too
    trial: TrialRules | None = None  # the outer run's rules
    effects: Sequence[str] = ()  # those that the linked run had begun before the outer run was resumed

    def _inherit_from(self, outer: Scope) -> None:
        run = outer.run
        self.journal, self.labels, self.trial = journal_of[run], run.overrides.labels, run.overrides.trial
        self.label_keys = run.writer.row.attributes.label_keys

    def configure(self, config: RunConfig) -> RunConfig:
        """The linked run's settings, with what it inherits."""
        return replace(config, run_id=self.run_id)

    def share_effects(self, mode: Mode) -> None:  # noqa: B027
        """A thread or process may be serving somebody else, so most links keep what they have done to themselves."""

    def must_wait(self) -> bool:
        """Whether the linked run should not begin yet: see `activity.must_wait`."""
        return False

    @abstractmethod
    def announce_effect(self, name: str) -> None:
        """Put on the outer run's record that a side effect will begin. Raises if it could be a repeat."""

    @abstractmethod
    def close(self, trouble: Trouble | None) -> None: ...


class LocalLink(Link):
    """A link to a scope in this process. If `is_joinable`, only the run's own id keeps it out of that scope."""

    def __init__(self, outer: Scope, activity: Activity, request: LinkRequest, *, is_joinable: bool) -> None:
        key = outer.key_for("run", request.run_id or request.digest)
        key, scope = request_scope(outer, key, "crew", request.name)
        self._scope = scope
        self._inherit_from(outer)
        self._is_joinable = is_joinable
        self.is_offline = outer.run.mode.is_offline and not request.run_id
        if is_joinable:
            self.trackers = outer.trackers
        else:
            _report_escape(outer)
        record = outer.run.mode.record
        old = record.span_at(scope.span.path) if record else None
        self.effects = linked_effects(record, old) if record and old else []
        self.run_id = id_in_trial(request.run_id, outer) if request.run_id else self._choose_id()
        self.location = request.journal
        activity.linked[self.run_id] = request.journal
        self._effects = list(self.effects)
        self._has_own_id = bool(request.run_id)
        self._refusal: RunChanged | None = None
        self._block = block = contextlib.ExitStack()
        # These are raised for the outer scope to see. The user's code gets the linked run's own error.
        block.enter_context(contextlib.suppress(Fault, RunChanged, LinkedPause))
        block.enter_context(track_request(outer, f"the run {self.run_id}"))
        block.enter_context(outer.serving(key, scope))
        scope.span.reason = f"linked run {self.run_id}"
        self._write_data()
        block.enter_context(scope)

    def _choose_id(self) -> str:
        return self._scope.span.span_id

    def must_wait(self) -> bool:
        return must_wait(self._scope)

    def announce_effect(self, name: str) -> None:
        scope = self._scope
        if name in self._effects or not scope.run.is_open:
            return
        try:
            scope.run.mode.check_new_effect(name, (each.span for each in (scope, *scope.ancestors())))
        except RunChanged as error:
            self._refusal = RunChanged(str(error))
            raise
        self._effects.append(name)
        self._write_data()
        scope.run.writer.commit_now()

    def close(self, trouble: Trouble | None) -> None:
        if not self._scope.run.is_open:
            self._block.pop_all()
            return
        with self._block:
            if self._refusal:  # it stops the outer run, even if the error is lost with its thread
                raise self._refusal
            if trouble:
                raise self._stop_for(trouble)
        if trouble and any(scope.span.once for scope in self._scope.ancestors()):
            # After a crash a person may say that the step happened, and the finding must outlast that.
            with contextlib.suppress(JournalError):  # the outer run's next commit raises it
                self._scope.run.writer.commit_now()

    def _stop_for(self, trouble: Trouble) -> BaseException:
        """A step that chose the id sees to that run itself, so it may go on from a pause or a limit."""
        is_the_steps_own = self._is_joinable and self._has_own_id
        if trouble.ending == "paused" and not is_the_steps_own:
            return LinkedPause(self.run_id, self.location)
        is_limit = trouble.ending == "at-limit" and self._is_joinable and not is_the_steps_own
        kind = LimitExceeded if is_limit else Fault
        return kind(trouble.code, f"the run {self.run_id} {clip(trouble.message, 500)}", trouble.fix)

    def _write_data(self) -> None:
        # The span gets no output, which would make it final: a resumed run may add to it.
        span, writer = self._scope.span, self._scope.run.writer
        data = {"run_id": self.run_id, "effects": self._effects, "shares_budget": self._is_joinable}
        span.data = writer.add_data(data | ({"journal": self.location} if self.location else {}))
        writer.stage(span)


class _DetachedLink(Link):
    """For a thread or process that goes on after its run has stopped. The id lets the resumed step find its work."""

    def __init__(self, outer: Scope, request: LinkRequest) -> None:
        path = outer.path_of(outer.key_for("run", request.digest))
        self.run_id = id_in_trial(request.run_id, outer) if request.run_id else digest(outer.run.id, path)
        self._inherit_from(outer)

    def announce_effect(self, name: str) -> None:
        pass

    def close(self, trouble: Trouble | None) -> None:
        pass


def outer_scope() -> Scope | None:
    """The scope in this process that the calling code is in, or works for."""
    scope = current_scope() or started_by.get()
    return scope if scope and (scope.run in open_runs or will_run_again(scope)) else None


def id_in_trial(run_id: str, outer: Scope | None = None) -> str:
    """An id that code has chosen inside a run. In a trial it is made the trial's own, or it would name a live run."""
    outer = outer or outer_scope()
    if not (outer and outer.run.overrides.trial):
        return run_id
    suffix = f"-trial-{digest(outer.run.id)[:8]}"
    if run_id.endswith(suffix):  # the code has it from a result or an error
        return run_id
    return (run_id if len(run_id) < 150 else digest(run_id)) + suffix


def link_to(outer: Scope, request: LinkRequest, *, is_joinable: bool) -> Link | None:
    """None if the outer run has ended, and has no more to do with the request."""
    activity = open_runs.get(outer.run)
    if activity is None or not outer.run.is_open:
        return _DetachedLink(outer, request) if will_run_again(outer) else None
    if not is_joinable and outer.span.output is not None:
        outer = _likely_asker(list(activity.steps)) or outer
    return LocalLink(outer, activity, request, is_joinable=is_joinable)


def count_linked_runs(run: Run, record: RunReader, journal: Journal) -> None:
    """A resumed run begins with what its linked runs had spent under its budget, and had left in doubt."""
    since: dict[tuple[str, str | None], float] = {}
    for span in record.spans:
        if (data := link_data(record, span)).get("shares_budget"):
            since.setdefault((data["run_id"], data.get("journal")), span.started)
    for (run_id, location), started in since.items():
        if linked := JournalReader(Journal(location) if location else journal).get(run_id):
            attempts = (attempt for call in linked.calls for attempt in linked.attempts_of[call.n])
            run.tracker.charge([attempt for attempt in attempts if attempt.started >= started])
            run.mode.doubts.note_recorded(linked)


def _likely_asker(running: list[Scope]) -> Scope | None:
    """The step for which a worker does a job, when the step that started the worker has ended."""
    around = {above for scope in running for above in scope.ancestors()}
    innermost = [scope for scope in running if scope not in around]
    if len(innermost) > 1:  # a resumed run might guess another, and not find the link, so a person must say
        for scope in innermost:
            scope.span.once = bool(scope.span.digest)
            scope.run.writer.stage(scope.span)
    return innermost[-1] if innermost else None


def _report_escape(outer: Scope) -> None:
    budgets = [tracker.budget for tracker in outer.trackers]
    is_limited = any(limit is not None for b in budgets for limit in (b.calls, b.tokens, b.usd))
    outer.add_finding(
        "outside-run",
        f"a thread or process of {outer.span.name} started a run of its own, "
        f"which this run's {'budget does not limit' if is_limited else 'usage leaves out'}",
        "Use a ThreadPoolExecutor, or wrap the thread's function in current().carry.",
        degrades=is_limited,
    )
