"""What a chat's user is told about a turn: its answer, its question, or that it waits for staff."""

from __future__ import annotations

import contextlib
import itertools
from collections.abc import AsyncGenerator

from clearcrew._service.http.access import Caller
from clearcrew._service.http.backend import Backend
from clearcrew._service.http.chat_sessions import ChatTurn
from clearcrew._service.http.events import AnswerEvent
from clearcrew._service.http.exchange import ApiError
from clearcrew._service.http.openapi import MAX_WAIT_SECONDS
from clearcrew._service.results import RunState, is_in_progress, read_state
from clearcrew._threads import in_thread
from clearcrew._types import UsageMetrics
from clearcrew.journal import FINISHED, JournalReader, Labels, RunReader

HOLDING_REPLY = (
    "This needs a check by our staff. Please write again in a while, and I will tell you the outcome."
)
_BREAK = "\n\n"
_RETRACTED = "\n\n---\n\n"  # the API cannot take back what it has sent
_UNANSWERED = "An earlier message could not be answered."
_KEPT_CHECK_SECONDS = 1
_MAX_LATE_TURNS = 50


class ChatReply:
    """One request's reply. Leaving it unread has no effect on the run."""

    def __init__(self, backend: Backend, turn: ChatTurn, caller: Caller, holding_reply: str) -> None:
        self._backend, self._caller, self._holding_reply = backend, caller, holding_reply
        self._record, self._is_answer = turn
        self._reader = JournalReader(backend.service.journal)
        self.usage: UsageMetrics | None = None  # once the run has its answer

    async def pieces(self, *, is_live: bool) -> AsyncGenerator[str, None]:
        """The text, with an empty piece now and then while there is none. Raises ApiError if the run has failed."""
        while not (obstacle := await in_thread(self._paused_before)) and self._record.row.status == "queued":
            await self._backend.watcher.wait_while(self._record, ["queued"], _KEPT_CHECK_SECONDS)
            self._record = await in_thread(self._record.reload)
            yield ""
        for late in await in_thread(self._late_answers):
            yield late + _BREAK
        if obstacle:
            yield obstacle.question or self._holding_reply
            return
        if is_live:
            async with contextlib.aclosing(self._draft()) as draft:
                async for piece in draft:
                    yield piece
        else:
            self._state = await self._settle()
            yield self._state.raw or ""
        self.usage = self._state.token_usage
        if self._state.status == "paused":
            yield self._state.question or self._holding_reply
        elif self._state.status not in FINISHED:
            raise self._failure(self._state)

    async def _draft(self) -> AsyncGenerator[str, None]:
        async with contextlib.aclosing(self._backend.feeds.follow(self._record, has_spans=False)) as batches:
            async for events in batches:
                for event in events:
                    if isinstance(event, RunState):
                        self._state = event
                        return
                    if isinstance(event, AnswerEvent) and event.type != "paused":
                        yield _RETRACTED if event.type == "retract" else event.text
                if not events:
                    yield ""
        raise ApiError(503, "The journal is unavailable. The run goes on once it is back.")

    async def _settle(self) -> RunState:
        record = self._record
        while await in_thread(is_in_progress, record):
            record = await self._backend.watcher.wait_until_settled(record, MAX_WAIT_SECONDS)
        return await in_thread(read_state, record)

    def _failure(self, state: RunState) -> ApiError:
        """Not a 5xx, which clients and gateways send again by themselves."""
        reason = f" {state.error}" if state.error and self._caller.is_staff else ""
        return ApiError(424, f"Run {state.run_id} has no answer: it is {state.status}.{reason}")

    def _earlier_turns(self, limit: int, status: str | None = None) -> list[RunReader]:
        """Newest first."""
        row = self._record.row
        labels = Labels(row.session)
        return list(
            self._reader.runs(name=row.name, labels=labels, status=status, before_key=row.run, limit=limit)
        )

    def _paused_before(self) -> RunState | None:
        """The turn that keeps this one from starting until a person answers."""
        if self._record.row.status != "queued":
            return None
        paused = (turn for turn in self._earlier_turns(1, "paused") if not is_in_progress(turn))
        return next((state for state in map(read_state, paused) if state.status == "paused"), None)

    def _late_answers(self) -> list[str]:
        """The answers of the turns that got the holding reply, and have ended since the previous message."""
        if self._is_answer or not (latest := self._earlier_turns(1)):
            return []
        previous = latest[0].row.started

        def was_open(turn: RunReader) -> bool:
            return turn.row.run == latest[0].row.run or _ended_at(turn) > previous

        earlier = self._earlier_turns(2)
        if len(earlier) > 1 and was_open(earlier[1]):
            earlier = self._earlier_turns(_MAX_LATE_TURNS)
        turns = reversed(list(itertools.takewhile(was_open, earlier)))
        held = itertools.dropwhile(lambda turn: not _last_waited_for_staff(turn), turns)
        return [
            turn.output if turn.row.status in FINISHED else _UNANSWERED
            for turn in held
            if turn.row.status in (*FINISHED, "failed", "cancelled")
        ]


def _ended_at(turn: RunReader) -> float:
    if turn.row.status in ("queued", "running", "paused"):
        return float("inf")
    return max((span.started + (span.ms or 0) / 1000 for span in turn.spans), default=turn.row.started)


def _last_waited_for_staff(turn: RunReader) -> bool:
    """If the user was asked last, the rest of the turn was the reply to their answer."""
    waits = [span for span in turn.spans if span.kind == "approval" or turn.is_in_doubt(span)]
    return bool(waits) and waits[-1].purpose != "question"
