"""What a chat's user is told about a turn: its answer, its question, or that it waits for staff."""

from __future__ import annotations

import contextlib
import itertools
from collections.abc import AsyncGenerator

from clearcrew._decisions import RESOLVED
from clearcrew._service.http.access import Requester
from clearcrew._service.http.backend import Backend
from clearcrew._service.http.chat_sessions import ChatTurn
from clearcrew._service.http.events import AnswerEvent
from clearcrew._service.http.exchange import ApiError
from clearcrew._service.http.openapi import MAX_WAIT_SECONDS
from clearcrew._service.results import RunState, is_in_progress, read_state
from clearcrew._threads import in_thread
from clearcrew._types import UsageMetrics
from clearcrew.journal import FINISHED, JournalReader, Labels, RunReader, SpanRow, key_at

HOLDING_REPLY = (
    "This needs a check by our staff. Please write again in a while, and I will tell you the outcome."
)
_BREAK = "\n\n"
_RETRACTED = "\n\n---\n\n"  # the API cannot take back what it has sent
_UNANSWERED = "An earlier message could not be answered."
_KEPT_CHECK_SECONDS = 1
_MAX_LATE_TURNS = 50
_OPEN = "queued", "running", "paused", "interrupted"


class ChatReply:
    """One request's reply. Leaving it unread has no effect on the run."""

    def __init__(self, backend: Backend, turn: ChatTurn, caller: Requester, holding_reply: str) -> None:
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
        if self._is_answer or not (earlier := self._earlier_turns(2)):
            return []
        previous = earlier[0]
        if len(earlier) > 1 and _was_open(earlier[1], previous):
            earlier = self._earlier_turns(_MAX_LATE_TURNS)
        turns = [previous, *itertools.takewhile(lambda turn: _was_open(turn, previous), earlier[1:])]
        held = itertools.dropwhile(lambda turn: not _last_waited_for_staff(turn), reversed(turns))
        states = [read_state(turn) for turn in held if turn.row.status not in _OPEN]
        return [_UNANSWERED if state.raw is None else state.raw for state in states]


def _was_open(turn: RunReader, later: RunReader) -> bool:
    """Whether a turn had not ended when a later one arrived. Only the key tells when a kept turn arrived."""
    if turn.row.status in _OPEN:
        return True
    ended = max((span.started + (span.ms or 0) / 1000 for span in turn.spans), default=None)
    return ended is None or key_at(ended) > later.row.run


def _last_waited_for_staff(turn: RunReader) -> bool:
    """If the user was asked last, the rest of the turn was the reply to their answer."""
    waits = [span for span in turn.spans if span.kind == "approval" or _was_in_doubt(turn, span)]
    return bool(waits) and waits[-1].purpose != "question"


def _was_in_doubt(turn: RunReader, span: SpanRow) -> bool:
    is_decided = (span.reason or "").startswith(RESOLVED)
    return bool(span.once) and (is_decided or turn.is_in_doubt(span) or len(turn.attempts_of[span.n]) > 1)
