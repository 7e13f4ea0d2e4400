"""A run from start to end: choosing its mode, running its body, and recording how it ended."""

from __future__ import annotations

import asyncio
import contextlib
import os
import sys
from collections.abc import AsyncIterator, Awaitable, Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from types import TracebackType
from typing import Any, ParamSpec, Self, TypeVar

from clearcrew._console import tell
from clearcrew._findings import Fault, Finding
from clearcrew._keys import safe_cause
from clearcrew._runtime.accept import read_accepted
from clearcrew._runtime.activity import (
    LinkedPause,
    must_wait,
    report_loose_ends,
    request_scope,
    running_user_code,
    track_request,
    track_run,
    wait_for_turn,
    wait_while,
)
from clearcrew._runtime.approvals import Pause
from clearcrew._runtime.bridge import is_awaited_by_step
from clearcrew._runtime.budget import Budget, LimitExceeded, UsageTracker
from clearcrew._runtime.changes import definition_change, run_changed
from clearcrew._runtime.config import (
    JournalLike,
    RerunFrom,
    RunConfig,
    RunOverrides,
    WorkerShutdown,
    current_overrides,
)
from clearcrew._runtime.current import carry_into, current_scope
from clearcrew._runtime.last_commit import commit_at_end, commit_now_at_end
from clearcrew._runtime.links import linked_attempts
from clearcrew._runtime.modes import Mode, Replay, Rerun, Resume, Verify
from clearcrew._runtime.placement import Placement, place_run, wait_for_link
from clearcrew._runtime.run import Run
from clearcrew._runtime.scope import Scope
from clearcrew._runtime.workers import watch_workers
from clearcrew._text import digest, redacting
from clearcrew._threads import may_abandon
from clearcrew._types import UsageMetrics
from clearcrew.errors import JournalError, RunChanged, RunFailed, RunPaused, SetupError
from clearcrew.journal import (
    FINISHED,
    LEAST_WAIT,
    Claim,
    Journal,
    JournalReader,
    NullWriter,
    Redactor,
    RunAttributes,
    RunReader,
    RunStatus,
    RunWriter,
    read_labels,
    wait_for_journal,
)

P = ParamSpec("P")
T = TypeVar("T")


async def execute_run(config: RunConfig, body: Callable[[Scope], Awaitable[T]]) -> T:
    """Run `body` as a run of its own or, from inside a tool or `record()`, as part of the run around it."""
    if outer := None if config.run_id else current_scope():
        return await execute_joined(outer, _join_crew(config, body, outer))
    with may_abandon(is_awaited_by_step()):
        return await _execute_own_run(config, body)


async def execute_joined(outer: Scope, work: Awaitable[T]) -> T:
    """Await a kickoff or model call of the code in `outer`, and commit it before that code can act on it."""
    try:
        with may_abandon(is_awaited_by_step()):
            value = await work
    except RunFailed:
        await outer.flush()
        raise
    await outer.flush()
    return value


async def _execute_own_run(config: RunConfig, body: Callable[[Scope], Awaitable[T]]) -> T:
    async with _start_run(config) as root:
        run = root.run
        run.loop = asyncio.get_running_loop()
        value = await root.with_deadline(body(root))
        if run.overrides.encode_result and run.writer.row.queue:
            root.span.data = run.writer.add_data(run.overrides.encode_result(value))
    return value


async def _join_crew(config: RunConfig, body: Callable[[Scope], Awaitable[T]], outer: Scope) -> T:
    key = outer.key_for("crew", config.name, config.inputs)
    await wait_for_turn(outer, key.rpartition(".")[0])
    key, scope = request_scope(outer, key, "crew", config.name, digest(config.fingerprint))
    scope.definitions = config.definitions
    scope.reset_counter(config.budget)
    with (
        track_request(outer, f"the crew {config.name!r}"),
        raise_public_errors(scope),
        outer.serving(key, scope),
        scope,
    ):
        if outer.run.mode.record:
            await wait_while(lambda: must_wait(scope))
        return await execute_nested(config, body, scope)


@contextlib.asynccontextmanager
async def _start_run(config: RunConfig) -> AsyncIterator[Scope]:
    """The top scope of a run of its own. No wait for the journal blocks the event loop."""
    overrides = current_overrides()
    await wait_for_link(config)
    with place_run(config) as place:
        if place.link:
            await wait_while(place.link.must_wait)
        if not overrides.replay:
            seconds = (overrides.budget or config.budget).seconds
            await wait_for_journal(place.journal, place.config.run_id, seconds)
        with _open_run(place) as run:
            async with commit_at_end(run):
                with _root_scope(run) as place.root:
                    yield place.root


async def execute_nested(config: RunConfig, body: Callable[[Scope], Awaitable[T]], scope: Scope) -> T:
    """Run `body` in a scope of another run, under its own budget and checks as well as that run's."""
    if isinstance(config.journal, Journal) and config.journal.redact and not scope.run.writer.redactor:
        raise SetupError(
            f"The crew {config.name!r} redacts its journal, but here it is part of a run that does not. "
            "Give the outer crew, flow or record() a Journal with the hook too."
        )
    scope.set_request(config.inputs)
    scope.checks = [*scope.checks, *config.checks]
    scope.apply_budget(UsageTracker(config.budget, f"the crew {config.name!r}"))
    scope.apply_rules(config)
    value = await scope.with_deadline(body(scope))
    scope.settle()
    if scope.span.kind == "crew":
        scope.span.status = scope.status
    return value


def finish_with_answer(scope: Scope, answer: str) -> None:
    """Finish a kickoff's scope. A replay's answer must be the recorded one."""
    if not scope.parent:
        scope.run.mode.check_answer(answer)
    scope.finish(answer)


@contextlib.contextmanager
def raise_public_errors(scope: Scope) -> Iterator[None]:
    """Where faults leave for the user's code, they become the public exceptions."""
    run = scope.run
    try:
        yield
    except Fault as fault:
        if isinstance(fault, LimitExceeded):
            run.limit_exceeded = run.limit_exceeded or fault
        raise run.public_error(fault, scope.findings) from safe_cause(fault.__cause__)


def choose_mode(
    config: RunConfig, overrides: RunOverrides, journal: Journal, record: RunReader | None
) -> Mode:
    """A run's mode, from what is asked and from `record`, which the journal has under the run's id."""
    if overrides.replay:
        return Replay(overrides.replay, definition_change(overrides.replay, config))
    mode, rerun = Mode(), config.rerun
    if record and record.has_begun:
        if change := definition_change(record, config):
            raise run_changed(record, change)
        control = overrides.control_of(config.run_id)
        if control and control.verify_only:
            return Verify(record)
        if record.row.status in FINISHED:
            return Replay(record)
        mode, rerun, row = Resume(record), None, record.row
        if row.parent and row.attributes.rerun_from:
            rerun = RerunFrom(row.parent, row.attributes.rerun_from, row.attributes.repeat_effects)
    if rerun:
        redactor = Redactor(journal.redact) if journal.redact else None
        return Rerun(mode, JournalReader(journal).find(rerun.run_id), rerun, redactor)
    return mode


def _replay_of_linked_run(config: RunConfig, journal: Journal) -> Mode:
    """A finished run does no more work, not even that of a linked run which had failed."""
    record = JournalReader(journal).get(config.run_id or "")
    if not (record and record.has_begun):
        raise RunChanged(f"The run around {config.name!r} has finished without it. Start a new run.")
    return Replay(record)


@contextlib.contextmanager
def _open_run(place: Placement) -> Iterator[Run]:
    """Own a run for the length of the block."""
    watch_workers()
    config, journal, overrides = place.config, place.journal, current_overrides()
    if place.link and place.link.trackers:
        overrides = replace(overrides, shared_trackers=place.link.trackers)
    if overrides.control and overrides.control.revoked:  # a thread of a stopped run must not go on by itself
        raise WorkerShutdown
    claim, is_offline = None, place.link and place.link.is_offline
    if control := overrides.control_of(config.run_id):
        claim = control.lease.claim
    elif not (overrides.replay or is_offline):
        claim = Claim.take(journal, config.run_id, config.name)
    try:
        if is_offline:
            mode = _replay_of_linked_run(config, journal)
        else:
            mode = choose_mode(config, overrides, journal, claim.record if claim else None)
        mode.announce_effect = place.link.announce_effect if place.link else None
        run = Run(config, overrides, _open_writer(config, overrides, journal, mode, claim), mode)
        if mode.record:
            run.tracker.charge(list(linked_attempts(mode.record, journal)))
    except BaseException:
        if claim:
            claim.abandon()
        raise
    try:
        with track_run(run, journal), redacting(Redactor(journal.redact).text if journal.redact else None):
            yield run
    except BaseException:
        run.writer.refuse_further_commits()
        raise
    finally:
        if claim:
            claim.release()


def _open_writer(
    config: RunConfig, overrides: RunOverrides, journal: Journal, mode: Mode, claim: Claim | None
) -> RunWriter:
    if mode.is_offline:
        assert mode.record
        return NullWriter(mode.record, config.name)
    assert claim
    if mode.record:
        return claim.resume(journal.redact)
    attributes = RunAttributes(default_model=config.default_model, watch=config.watch)
    if target := overrides.target or _main_script():
        attributes.target, attributes.folder = target, os.getcwd()
    writer = claim.begin(config.name, attributes, journal.redact)
    attributes.inputs, attributes.fingerprint = (
        writer.add_text(config.inputs),
        writer.add_text(config.fingerprint),
    )
    if config.typed_inputs:
        attributes.typed_inputs = writer.add_text(config.typed_inputs)
    attributes.digest = digest(config.inputs, config.fingerprint)
    if not writer.row.queue:  # a submitted run has its labels already
        writer.row.session = config.labels.session or overrides.labels.session
        writer.row.metadata = config.labels.metadata or overrides.labels.metadata
    if config.rerun:
        writer.row.parent, attributes.rerun_from, attributes.repeat_effects = config.rerun
    return writer


def _main_script() -> str | None:
    """The script that is running, so that `clearcrew resume` can find its crew."""
    main = sys.modules.get("__main__")
    script = getattr(main, "__file__", "")
    if getattr(main, "__spec__", None) is None and script.endswith(".py"):
        return os.path.abspath(script)
    return None


@contextlib.contextmanager
def _root_scope(run: Run) -> Iterator[Scope]:
    """The run's top scope. However the block ends, the run's row says how."""
    root = Scope(run, None, "", "run", run.config.name)
    root.set_request(run.config.inputs)
    root.apply_budget(run.tracker)
    root.apply_rules(run.config)
    try:
        with _raise_run_paused(root), raise_public_errors(root), root:
            yield root
            report_loose_ends(root)
            root.settle()
            root.span.status = root.status
    except BaseException as error:
        _end_run(run, _status_after(run, root, error), str(error) or type(error).__name__)
        raise
    _end_run(run, root.status, None)
    if root.open_findings:
        causes = "".join(f"\n  {finding}" for finding in root.open_findings[:5])
        tell(f"warning: run {run.id} is degraded:{causes}")


def _status_after(run: Run, root: Scope, error: BaseException) -> RunStatus:
    if run.control and isinstance(error, RunChanged | JournalError):
        return "interrupted"  # the trouble is this worker's, and another may do better
    if root.span.status in ("paused", "interrupted"):
        return root.span.status
    return "failed"


def _end_run(run: Run, status: RunStatus, error: str | None) -> None:
    row = run.writer.row
    row.status, row.error, row.ms = status, error, run.clock.seconds * 1000
    run.writer.stage(row)
    run.is_open = False


@contextlib.contextmanager
def _raise_run_paused(root: Scope) -> Iterator[None]:
    run = root.run
    try:
        yield
    except Pause as pause:
        answers = "--happened RESULT or --retry" if pause.waits_for == "doubt" else "--approve or --deny"
        then = "" if run.control else ", then resume the run"
        message = f"{pause}\n  Answer with `clearcrew resolve {run.id}` and {answers}{then}."
        if isinstance(pause, LinkedPause):
            message = (
                f"{pause}\n  See why with `clearcrew resolve {pause.run_id}`. Answer, then resume {run.id}."
            )
        raise RunPaused(message, run.id, root.findings, run.outputs) from None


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
        outer = None if self._config.run_id else current_scope()
        self._scope = self._block.enter_context(self._join_run(outer) if outer else self._own_run())
        self._block.enter_context(running_user_code(self._scope))
        return self

    def __exit__(
        self, kind: type[BaseException] | None, error: BaseException | None, trace: TracebackType | None
    ) -> None:
        self._block.__exit__(kind, error, trace)

    async def __aenter__(self) -> Self:
        self._async_block = block = contextlib.AsyncExitStack()
        if outer := None if self._config.run_id else current_scope():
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
            _open_run(place) as run,
            commit_now_at_end(run),
            _root_scope(run) as root,
        ):
            place.root = root
            run.writer.commit_now(_first_wait(run))
            yield root
            root.finish("")

    @contextlib.asynccontextmanager
    async def _own_run_async(self) -> AsyncIterator[Scope]:
        async with _start_run(self._config) as root:
            await root.run.writer.commit(seconds=_first_wait(root.run))
            yield root
            root.finish("")

    @contextlib.contextmanager
    def _join_run(self, outer: Scope) -> Iterator[Scope]:
        name = self._config.name
        _, scope = request_scope(outer, outer.key_for("record", name), "record", name)
        with raise_public_errors(scope), scope:
            scope.apply_budget(UsageTracker(self._config.budget, repr(name)))
            scope.apply_rules(self._config)
            yield scope
            scope.settle()
            scope.span.status = scope.status
            scope.finish("")
