"""What a chat's user is told about a turn: its answer, its question, or that it waits for staff."""

from __future__ import annotations

import contextlib
from collections.abc import AsyncGenerator

from clearcrew._service.http.access import Requester
from clearcrew._service.http.backend import Backend
from clearcrew._service.http.chat_sessions import ChatTurn
from clearcrew._service.http.events import AnswerEvent
from clearcrew._service.http.exchange import ApiError
from clearcrew._service.http.openapi import MAX_WAIT_SECONDS
from clearcrew._service.results import RunState, is_in_progress, read_state
from clearcrew._threads import in_thread
from clearcrew._types import UsageMetrics
from clearcrew.journal import (
    FINISHED,
    JournalReader,
    Labels,
    RunReader,
    note_questions_told,
    note_reply_told,
    take_untold_turns,
)

HOLDING_REPLY = (
    "This needs a check by our staff. Please write again in a while, and I will tell you the outcome."
)
_BREAK = "\n\n"
_RETRACTED = "\n\n---\n\n"  # the API cannot take back what it has sent
_UNANSWERED = "An earlier message could not be answered."
_KEPT_CHECK_SECONDS = 1


class ChatReply:
    """One request's reply. Leaving it unread has no effect on the run."""

    def __init__(self, backend: Backend, turn: ChatTurn, caller: Requester, holding_reply: str) -> None:
        self._backend, self._caller, self._holding_reply = backend, caller, holding_reply
        self._turn, self._record = turn, turn.record
        self._reader = JournalReader(backend.service.journal)
        self.usage: UsageMetrics | None = None  # once the run has its answer

    async def pieces(self, *, is_live: bool) -> AsyncGenerator[str, None]:
        """The text, with an empty piece now and then while there is none. Raises ApiError if the run has failed."""
        while not (obstacle := await in_thread(self._paused_before)) and self._record.row.status == "queued":
            await self._backend.watcher.wait_while(self._record, ["queued"], _KEPT_CHECK_SECONDS)
            self._record = await in_thread(self._record.reload)
            yield ""
        if not (obstacle or is_live):  # first, as an error could not carry the late answers
            self._state = await self._settle()
            if self._state.status not in (*FINISHED, "paused"):
                await in_thread(note_reply_told, self._record)
                raise self._failure(self._state)
        for late in await in_thread(self._late_answers):
            yield late + _BREAK
        if obstacle:
            yield await in_thread(self._tell_of_pause, *obstacle)
            return
        if is_live:
            has_begun = False
            async with contextlib.aclosing(self._draft()) as draft:
                async for piece in draft:
                    if piece and not has_begun:  # a reader who stops it does not want it again
                        await in_thread(note_reply_told, self._record)
                        has_begun = True
                    yield piece
        else:
            yield self._state.raw or ""
        self.usage = self._state.token_usage
        if self._state.status == "paused":
            yield await in_thread(self._tell_of_pause, self._record, self._state)
            return
        await in_thread(note_reply_told, self._record)
        if self._state.status not in FINISHED:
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
        return ApiError(
            424, f"Run {state.run_id} ended with no answer ({state.status}). You can write again.{reason}"
        )

    def _paused_before(self) -> tuple[RunReader, RunState] | None:
        """The turn that keeps this one from starting until a person answers."""
        row = self._record.row
        if row.status != "queued":
            return None
        labels = Labels(row.session)
        for turn in self._reader.runs(
            name=row.name, labels=labels, status="paused", before_key=row.run, limit=1
        ):
            if not is_in_progress(turn) and (state := read_state(turn)).status == "paused":
                return turn, state
        return None

    def _late_answers(self) -> list[str]:
        """Those of the turns that have ended since their user was last told of them."""
        turns = take_untold_turns(self._record, self._turn.request, is_repeated=self._turn.is_repeated)
        return [turn.output if turn.row.status in FINISHED else _UNANSWERED for turn in turns]

    def _tell_of_pause(self, turn: RunReader, state: RunState) -> str:
        if state.question:
            note_questions_told(turn.reload())
        return state.question or self._holding_reply
