"""A kickoff as a turn of its session: it is recorded at once, and runs when the turns before it have ended."""

from __future__ import annotations

import asyncio
import contextlib
import os
import time
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field
from typing import Any, Generic, TypeVar
from weakref import WeakValueDictionary

from clearcrew._console import tell
from clearcrew._exceptions import error_text
from clearcrew._runtime.config import RunConfig, current_overrides, override_runs
from clearcrew._runtime.deps import DepsMissing, is_factory
from clearcrew._runtime.journals import journal_for
from clearcrew._runtime.placement import is_inside_run
from clearcrew._text import digest
from clearcrew.errors import (
    BudgetExceeded,
    ClearCrewError,
    JournalError,
    RunChanged,
    RunFailed,
    RunPaused,
    SetupError,
)
from clearcrew.journal import (
    FINISHED,
    AsAnswer,
    JournalReader,
    Labels,
    PendingQuestion,
    Redactor,
    RunAttributes,
    RunReader,
    RunRequest,
    RunRow,
    WaitingTurn,
    check_can_keep,
    is_same_user,
    label_keys_of,
    note_questions_told,
    note_user_is_away,
    pending_questions,
    submit_turn,
    wait_for_journal,
)

T = TypeVar("T")
_LONGEST_POLL = 0.5
_QUIET_SECONDS = 60  # a longer wait is announced


@dataclass(frozen=True, slots=True)
class TurnRunner(Generic[T]):
    """How a crew or a flow executes the runs of a conversation."""

    as_answer: AsAnswer
    start: Callable[[], Awaitable[T]]  # the caller's own run
    go_on: Callable[[str], Awaitable[T]]  # the run whose question the caller has answered, by its id
    finish: Callable[[str, Any], Awaitable[object]]  # a run that nobody waits for, by its id, with its deps


@dataclass
class _Line:
    """A conversation's callers on one event loop. Those elsewhere learn of each other from the journal."""

    door: asyncio.Lock = field(default_factory=asyncio.Lock)  # they arrive in the order in which they called
    has_moved: asyncio.Event = field(default_factory=asyncio.Event)

    def move(self) -> None:
        self.has_moved.set()
        self.has_moved = asyncio.Event()


_lines: WeakValueDictionary[tuple[object, ...], _Line] = WeakValueDictionary()


async def run_as_turn(config: RunConfig, runner: TurnRunner[T]) -> T:
    """Run a kickoff in its session's order. One that is no turn just runs."""
    around = current_overrides()
    labels = Labels(*(own or outer for own, outer in zip(config.labels, around.labels, strict=True)))
    is_live = not (around.replay or around.trial or around.control or config.rerun)
    if not ((labels.session or config.run_id) and is_live) or is_inside_run():
        return await runner.start()
    return await _OwnTurn(config, labels, runner).run()


class _OwnTurn(Generic[T]):
    def __init__(self, config: RunConfig, labels: Labels, runner: TurnRunner[T]) -> None:
        self._config, self._labels, self._runner = config, labels, runner
        self._journal = journal_for(config.journal, config.run_id)
        self._seconds = (current_overrides().budget or config.budget).seconds
        self._is_kept = False

    async def run(self) -> T:
        config, session = self._config, self._labels.session
        line = self._line(session)
        async with line.door if session else contextlib.nullcontext():
            await wait_for_journal(self._journal, config.run_id or session, self._seconds)
            known = JournalReader(self._journal).get(config.run_id) if config.run_id else None
            arrival = self._arrive() if session and not known else None
        if arrival:
            return await self._take_new(*arrival, line)
        if known and known.row.attributes.turn and known.row.status not in FINISHED and not known.row.queue:
            return await self._resume(known)
        return await self._runner.start()

    def _line(self, session: str | None) -> _Line:
        key = asyncio.get_running_loop(), self._journal.location, session, self._config.name
        return _lines.setdefault(key, _Line())

    def _arrive(self) -> tuple[RunReader, WaitingTurn]:
        config, waiting = self._config, WaitingTurn(self._journal)
        attributes = RunAttributes(submitted=digest(config.inputs), has_chosen_id=bool(config.run_id))
        attributes.has_deps, attributes.setup = config.deps is not None, config.setup
        current_overrides().note_target(attributes)
        config.run_id = config.run_id or os.urandom(8).hex()
        row = RunRow(0, config.run_id, config.name, "queued", time.time(), owner=waiting.owner)
        row.attributes, (row.session, row.metadata) = attributes, self._labels
        request = RunRequest(row, config.inputs, config.typed_inputs, self._runner.as_answer)
        try:
            return submit_turn(self._journal, request, self._journal.redact), waiting
        except BaseException:
            waiting.release()
            raise

    async def _take_new(self, record: RunReader, waiting: WaitingTurn, line: _Line) -> T:
        if record.run_id == self._config.run_id:
            return await self._take(record, waiting, line)
        try:
            value = await self._take(record, waiting, line)
        except RunChanged as error:
            if not self._give_up(record, waiting, error):
                raise
            waiting.take_back_answer(self._config.run_id or "")
            return await self.run()
        await self._finish_kept(record, waiting, line)
        return value

    async def _resume(self, record: RunReader) -> T:
        """Go on with a turn, and then with the messages that were kept behind it."""
        row, line = record.row, self._line(record.row.session)
        is_same = record.has_begun or row.attributes.submitted == digest(self._config.inputs)
        if self._labels.session not in (None, row.session) or not is_same:
            raise RunChanged(f"Run {row.run_id} has other inputs, or another session. Use another run_id.")
        self._is_kept, waiting = row.status == "queued", WaitingTurn(self._journal)
        waiting.attend(record)
        value = await self._take(record, waiting, line)
        await self._finish_kept(record, waiting, line)
        return value

    async def _finish_kept(self, record: RunReader, waiting: WaitingTurn, line: _Line) -> None:
        """The caller has its own result. A message that cannot be run here stays kept."""
        with contextlib.suppress(Exception):
            last = None
            while (kept := waiting.next_kept(record)) and kept.run_id != last:
                last = kept.run_id
                await self._finish(kept, waiting, record)
                line.move()

    async def _take(self, record: RunReader, waiting: WaitingTurn, line: _Line) -> T:
        is_own = record.run_id == self._config.run_id
        try:
            while True:
                await self._wait(record, waiting, line)
                try:
                    return await (self._runner.start() if is_own else self._runner.go_on(record.run_id))
                except RunPaused:
                    note_questions_told(record.reload())
                    raise
                except SetupError:
                    if not waiting.is_taken(record):  # by another caller, just now
                        raise
        finally:
            with contextlib.suppress(JournalError):
                waiting.leave(record, is_kept=self._is_kept or bool(record.row.queue))
            waiting.release()
            line.move()

    async def _wait(self, record: RunReader, waiting: WaitingTurn, line: _Line) -> None:
        began, has_told, tried = time.monotonic(), False, set()
        while obstacle := waiting.obstacle(record):
            state, earlier = obstacle
            waited = time.monotonic() - began
            # A turn that pauses again may wait for a linked run whose journal is out of reach.
            if state == "paused" or (
                state == "left" and earlier.run_id in tried and earlier.row.status == "paused"
            ):
                raise self._keep(record, earlier)
            if state == "left" and earlier.run_id not in tried:
                tried.add(earlier.run_id)
                try:
                    await self._finish(earlier, waiting, record)
                except DepsMissing:  # this caller's slip must not cost an approved turn
                    raise
                except SetupError as error:
                    self._give_up(earlier, waiting, error)
                continue
            why = f"Run {earlier.run_id} of the session {record.row.session!r} is still {earlier.row.status}."
            if self._seconds is not None and waited > self._seconds:
                raise BudgetExceeded(
                    f"The budget of {self._seconds:g} s was spent in waiting. {why}", record.run_id
                )
            if waited > _QUIET_SECONDS and not has_told:
                tell(f"waiting: {why}")
                has_told = True
            tried.clear()
            with contextlib.suppress(TimeoutError):
                async with asyncio.timeout(min(0.02 + waited / 10, _LONGEST_POLL)):
                    await line.has_moved.wait()

    def _keep(self, record: RunReader, earlier: RunReader) -> RunPaused:
        if self._journal.redact and not record.has_begun:
            check_can_keep(
                self._journal, self._config.inputs, self._config.typed_inputs, self._journal.redact
            )
        self._is_kept = True
        question = PendingQuestion.text_for_user(pending_questions(earlier))
        note_questions_told(earlier)
        advice = f"Answer with `clearcrew resolve {earlier.run_id}`, then resume either run."
        if question:
            advice = "Show the user this error's `question`. Their next message is the answer."
        paused = RunPaused(
            f"Run {earlier.run_id} of this session waits for a person, so this message is kept as run "
            f"{record.run_id}.\n  {advice}",
            record.run_id,
        )
        paused.question = question
        return paused

    async def _finish(self, turn: RunReader, waiting: WaitingTurn, own: RunReader) -> None:
        """Take a turn whose own caller has gone as far as it goes. Its outcome is in the journal."""
        metadata, deps = self._labels.metadata or own.real_metadata(), self._config.deps
        is_same = set(label_keys_of(turn.row)) == set(label_keys_of(own.row)) or is_same_user(
            turn.row, metadata
        )
        note_user_is_away(turn)
        try:
            with override_runs(listeners=(), streams=False, labels=Labels(None, metadata)):
                await self._runner.finish(turn.run_id, deps if is_same or is_factory(deps) else None)
        except RunPaused:
            pass
        except RunFailed:
            _warn_of_failure(turn)
        except ClearCrewError:
            raise
        except Exception as error:  # as from the function that makes the deps, which may work the next time
            waiting.put_back(turn)
            error.add_note(
                f"This is from run {turn.run_id}, an earlier turn. `clearcrew cancel` would drop that turn."
            )
            raise

    def _give_up(self, turn: RunReader, waiting: WaitingTurn, error: SetupError) -> bool:
        """Fail a turn that cannot go on here. False if somebody else has it."""
        waiting.fail(turn, Redactor(self._journal.redact).text(error_text(error)))
        if has_failed := turn.reload().row.status == "failed":
            _warn_of_failure(turn)
        return has_failed


def _warn_of_failure(turn: RunReader) -> None:
    tell(f"warning: run {turn.run_id} of this session failed. See why: clearcrew show {turn.run_id}")
