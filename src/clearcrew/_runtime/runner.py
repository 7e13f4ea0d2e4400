"""A run from start to end: choosing its mode, running its body, and recording how it ended."""

from __future__ import annotations

import asyncio
import contextlib
from collections.abc import AsyncIterator, Awaitable, Callable, Iterator, Sequence
from dataclasses import replace
from typing import TypeVar

from clearcrew._console import tell
from clearcrew._exceptions import error_text
from clearcrew._findings import Fault
from clearcrew._keys import safe_cause
from clearcrew._runtime.activity import (
    must_wait,
    report_loose_ends,
    request_scope,
    running_user_code,
    track_request,
    track_run,
    wait_for_turn,
    wait_while,
)
from clearcrew._runtime.bridge import is_awaited_by_step
from clearcrew._runtime.budget import LimitExceeded, UsageTracker
from clearcrew._runtime.changes import definition_change, run_changed
from clearcrew._runtime.config import (
    RerunFrom,
    RunConfig,
    RunOverrides,
    TrialRules,
    WorkerShutdown,
    current_overrides,
)
from clearcrew._runtime.current import current_scope
from clearcrew._runtime.deps import provide_deps, require_deps
from clearcrew._runtime.last_commit import commit_at_end
from clearcrew._runtime.links import Link, count_linked_runs
from clearcrew._runtime.modes import Mode, Replay, Rerun, Resume, Verify
from clearcrew._runtime.paused import raise_run_paused
from clearcrew._runtime.placement import Placement, place_run, scope_to_join, stands_apart, wait_for_link
from clearcrew._runtime.run import Run
from clearcrew._runtime.scope import Scope
from clearcrew._runtime.trial import rules_of
from clearcrew._runtime.workers import watch_workers
from clearcrew._text import conceal, digest, redacting
from clearcrew._threads import may_abandon
from clearcrew.errors import JournalError, RunChanged, RunFailed, SetupError
from clearcrew.journal import (
    FINISHED,
    Claim,
    Journal,
    JournalReader,
    Labels,
    NullWriter,
    Redactor,
    RunAttributes,
    RunReader,
    RunRow,
    RunStatus,
    RunWriter,
    inherit_label_keys,
    label_keys,
    past_effects,
    wait_for_journal,
)

T = TypeVar("T")


async def execute_run(config: RunConfig, body: Callable[[Scope], Awaitable[T]]) -> T:
    """Run `body` as a run of its own or, from inside a tool or `record()`, as part of the run around it."""
    if outer := scope_to_join(config, "crew", config.name, config.inputs):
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
    if config.deps is None and (outer := current_scope()) and (deps := outer.deps):
        is_same_caller = all(
            own in (None, theirs)
            for own, theirs in zip(config.labels, outer.run.overrides.labels, strict=True)
        )
        config = replace(config, deps=(lambda _: deps()) if is_same_caller else None)
    async with start_run(config) as root:
        run = root.run
        run.loop = asyncio.get_running_loop()
        value = await root.with_deadline(_with_deps(config, body, root))
        if run.overrides.encode_result and run.writer.row.queue:
            root.span.data = run.writer.add_data(run.overrides.encode_result(value))
    return value


async def _with_deps(config: RunConfig, body: Callable[[Scope], Awaitable[T]], scope: Scope) -> T:
    if config.deps is None:
        return await body(scope)
    async with provide_deps(scope, config.deps):
        return await body(scope)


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
        return await _execute_in_scope(config, body, scope)


@contextlib.asynccontextmanager
async def start_run(config: RunConfig) -> AsyncIterator[Scope]:
    """The top scope of a run of its own. No wait for the journal blocks the event loop."""
    overrides = current_overrides()
    await wait_for_link(config)
    with place_run(config) as place:
        if place.link:
            await wait_while(place.link.must_wait)
        if not overrides.replay:
            seconds = (overrides.budget or config.budget).seconds
            await wait_for_journal(place.journal, place.config.run_id, seconds)
        with open_run(place) as run:
            async with commit_at_end(run):
                with root_scope(run, place.link) as place.root:
                    yield place.root


async def execute_nested(config: RunConfig, body: Callable[[Scope], Awaitable[T]], scope: Scope) -> T:
    """Run a crew that an agent calls as a tool: in `scope`, or as a run that is linked to it."""
    recorded = scope.record.children.get(scope.span.span_id, ()) if scope.record else ()
    if not stands_apart(config, scope, was_joined=lambda: any(span.kind != "crew" for span in recorded)):
        return await _execute_in_scope(config, body, scope)
    try:
        with running_user_code(scope):
            value = await _execute_own_run(config, body)
    except RunFailed:  # the link has put the failure on this run's record
        run, cause = scope.run, scope.open_findings[-1]
        raise run.limit_exceeded or next(f for f in [*run.failed_steps] if f.finding == cause) from None
    scope.span.status = scope.status
    return value


async def _execute_in_scope(config: RunConfig, body: Callable[[Scope], Awaitable[T]], scope: Scope) -> T:
    """Run `body` in a scope of another run, under its own budget and checks as well as that run's."""
    check_redaction(config, scope)
    scope.set_request(config.inputs)
    scope.checks = [*scope.checks, *config.checks]
    scope.apply_budget(UsageTracker(config.budget, f"the crew {config.name!r}"))
    scope.apply_rules(config)
    value = await scope.with_deadline(_with_deps(config, body, scope))
    scope.settle()
    if scope.span.kind == "crew":
        scope.span.status = scope.status
    return value


def check_redaction(config: RunConfig, outer: Scope) -> None:
    """Before a kickoff or a block joins another run, whose writer would not apply its hook."""
    if isinstance(config.journal, Journal) and config.journal.redact and not outer.run.writer.redactor:
        raise SetupError(
            f"{config.name!r} redacts its journal, but here it is part of a run that does not. "
            "Give the outer crew, flow or record() a Journal with the hook too."
        )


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


def choose_mode(place: Placement, overrides: RunOverrides, record: RunReader | None) -> Mode:
    """A run's mode, from what is asked and from `record`, which the journal has under the run's id."""
    config, journal = place.config, place.journal
    for known in filter(None, [record, overrides.replay]):
        known.exact(config.inputs)  # what a redact hook took out of the inputs comes back from them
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
    mode.announce_effect = place.link.announce_effect if place.link else None
    if rerun:
        redactor = Redactor(journal.redact) if journal.redact else None
        return Rerun(mode, JournalReader(journal).require(rerun.run_id).exact(config.inputs), rerun, redactor)
    return mode


def _check_session(session: str | None, record: RunReader | None) -> None:
    """One caller must not get another's result, or go on with another's run, by using the same id."""
    if session and record and record.has_begun and session != record.row.session:
        raise RunChanged(
            f"Run {record.run_id} was not started in the session {session!r}. Use another run_id."
        )


def _check_setup(record: RunReader, config: RunConfig) -> None:
    if not record.has_begun and record.row.attributes.setup not in (None, config.setup):
        raise SetupError(
            f"Run {record.run_id} was sent to a {config.name} that was made with other values. Resume it on one "
            "that is made with the same, or pass such values as inputs."
        )


def _check_origin(record: RunReader, trial: TrialRules | None) -> None:
    """A trial's results are made up in part, and a live run's effects are real, so neither may use the other."""
    origin = trial.origin if trial else "live"
    if record.has_begun and record.row.origin != origin:
        raise RunChanged(
            f"The origin of run {record.run_id} is {record.row.origin!r}, and that of the run around it is "
            f"{origin!r}. Use another run_id."
        )


def _replay_of_linked_run(config: RunConfig, journal: Journal) -> Mode:
    """A finished run does no more work, not even that of a linked run which had failed."""
    record = JournalReader(journal).get(config.run_id or "")
    control = current_overrides().control
    if control and control.verify_only and not (record and record.row.status in FINISHED):
        raise WorkerShutdown  # a worker's check stops where the record does
    if not (record and record.has_begun):
        raise RunChanged(f"The run around {config.name!r} has finished without it. Start a new run.")
    return Replay(record.exact(config.inputs))


@contextlib.contextmanager
def open_run(place: Placement) -> Iterator[Run]:
    """Own a run for the length of the block."""
    watch_workers()
    config, journal, overrides = place.config, place.journal, current_overrides()
    if place.link and place.link.trackers:
        overrides = replace(overrides, shared_trackers=place.link.trackers)
    if overrides.control and overrides.control.revoked:  # a thread of a stopped run must not go on by itself
        raise WorkerShutdown
    if session := config.labels.session or (None if place.link else overrides.labels.session):
        Redactor(journal.redact).check_session(session)  # before the claim, which makes the run's row
    claim, is_offline = None, place.link and place.link.is_offline
    if control := overrides.control_of(config.run_id):
        claim = control.lease.claim
    elif not (overrides.replay or is_offline):
        claim = Claim.take(journal, config.run_id, config.name)
        if place.link:
            claim.note_link(is_served=bool(overrides.control))
    try:
        if place.link and claim and claim.record:
            _check_origin(claim.record, place.link.trial or overrides.trial)
        _check_session(session, claim.record if claim else None)
        if is_offline:
            mode = _replay_of_linked_run(config, journal)
        else:
            mode = choose_mode(place, overrides, claim.record if claim else None)
        if place.link:
            place.link.share_effects(mode)
        known = mode.record or (claim.record if claim else None)
        if known and not mode.is_offline:
            require_deps(known.row, config.deps)
            _check_setup(known, config)
        turn = mode.guarded_source if isinstance(mode, Rerun) else known
        if turn and not mode.is_offline:
            mode.doubts.in_other_turns = past_effects(turn)
        real = _real_metadata(known, config.labels.metadata or overrides.labels.metadata) if known else None
        writer = _open_writer(place, overrides, mode, claim, real)
        row = mode.record.row if mode.record else writer.row
        overrides = replace(overrides, labels=Labels(row.session, real or row.metadata), trial=rules_of(row))
        run = Run(config, overrides, writer, mode)
        if mode.record:
            count_linked_runs(run, mode.record, journal)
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


def _real_metadata(record: RunReader, given: str | None) -> str | None:
    """A recorded run's metadata from before redaction, if the caller has given it again or it can be restored."""
    keys = record.row.attributes.label_keys
    if keys and given and set(keys) == set(label_keys(record.row.session, given)):
        return given
    return record.real_metadata() if keys else None


def _open_writer(
    place: Placement, overrides: RunOverrides, mode: Mode, claim: Claim | None, real_metadata: str | None
) -> RunWriter:
    config, journal = place.config, place.journal
    if mode.is_offline:
        assert mode.record
        return NullWriter(mode.record, config.name)
    assert claim
    if mode.record:
        return claim.resume(journal.redact, config.inputs)
    attributes = RunAttributes(default_model=config.default_model, watch=config.watch)
    overrides.note_target(attributes)
    if config.rerun:  # first, as the writer picks its key by it
        _, attributes.rerun_from, attributes.repeat_effects = config.rerun
    writer = claim.begin(config.name, attributes, journal.redact, config.inputs)
    attributes.inputs, attributes.fingerprint = (
        writer.add_text(config.inputs),
        writer.add_text(config.fingerprint),
    )
    if config.typed_inputs:
        attributes.typed_inputs = writer.add_text(config.typed_inputs)
    attributes.digest = digest(config.inputs, config.fingerprint)
    attributes.has_deps = config.deps is not None
    if not (writer.row.queue or attributes.turn):  # else it has its labels already
        attributes.has_chosen_id = bool(config.run_id)
        _label_run(writer.row, place, overrides)
    metadata = real_metadata or writer.row.metadata
    if metadata and Redactor(journal.redact).text(metadata) != metadata:
        attributes.real_metadata = writer.add_text(metadata)
    if config.rerun:
        writer.row.parent = config.rerun.run_id
    return writer


def _label_run(row: RunRow, place: Placement, overrides: RunOverrides) -> None:
    """What a new run does not say for itself comes from the run that it is linked to, or that it does again."""
    labels, trial = overrides.labels, overrides.trial
    keys: Sequence[str] = ()  # of the real labels, if those that are handed down were redacted
    if place.link:
        labels, keys, trial = place.link.labels, place.link.label_keys, place.link.trial or trial
    if place.config.rerun:
        earlier = JournalReader(place.journal).require(place.config.rerun.run_id).row
        labels, trial = Labels(earlier.session, earlier.metadata), trial or rules_of(earlier)
        keys = earlier.attributes.label_keys
    own = place.config.labels
    row.session, row.metadata = own.session or labels.session, own.metadata or labels.metadata
    if row.metadata == labels.metadata:
        row.attributes.label_keys = inherit_label_keys(keys, row.session)
    if trial:
        row.origin, row.attributes.allow, row.attributes.approves = trial


@contextlib.contextmanager
def root_scope(run: Run, link: Link | None) -> Iterator[Scope]:
    """The run's top scope. However the block ends, the run's row says how."""
    root = Scope(run, None, "", "run", run.config.name)
    root.observers = link.observers if link else ()
    root.set_request(run.config.inputs)
    root.apply_budget(run.tracker)
    root.apply_rules(run.config)
    try:
        with raise_run_paused(root), raise_public_errors(root), root:
            yield root
            report_loose_ends(root)
            root.settle()
            root.span.status = root.status
    except BaseException as error:
        _end_run(run, _status_after(run, root, error), error_text(error) or type(error).__name__)
        raise
    _end_run(run, root.status, None)
    if root.open_findings:
        causes = "".join(f"\n  {conceal(str(finding))}" for finding in root.open_findings[:5])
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
    if row.attributes.turn:
        run.writer.note_stand_ins()
    run.writer.stage(row)
    run.is_open = False
