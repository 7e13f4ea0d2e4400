"""Finding the session that a chat request belongs to, and submitting its message there once.

A chat front end sends no session, but the whole transcript each time. So a message's id begins with a digest of its
caller and transcript, and the next request, which begins with that transcript, finds the session by it.
"""

from __future__ import annotations

import asyncio
import json
import os
import weakref
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from clearcrew._crew.chat import chat_inputs
from clearcrew._service.http.access import Requester, session_word
from clearcrew._service.http.backend import Backend
from clearcrew._service.http.chat_protocol import ChatMessage, ChatRequest
from clearcrew._service.results import read_state
from clearcrew._service.service import NewRun
from clearcrew._text import digest
from clearcrew._threads import in_thread
from clearcrew.journal import QueueFull, RunReader

_MOST_REFUSED = 10_000


@dataclass(frozen=True, slots=True)
class ChatCall:
    body: ChatRequest
    caller: Requester
    session: str | None  # as the caller has named it
    idempotency_key: str | None
    is_retry: bool  # the client says that it has sent this request before


class ChatTurn(NamedTuple):
    record: RunReader  # if the message answered a question, the run that had asked
    request: str  # the same for a request and its repeats
    is_repeated: bool


class ChatSessions:
    """Its coroutine runs on the executors' loop, so that all requests share its locks."""

    def __init__(self, backend: Backend, input_name: str | None, holding_reply: str) -> None:
        self._backend, self._service = backend, backend.service
        self._input_name, self._holding_reply = input_name, holding_reply
        self._locks: weakref.WeakValueDictionary[str, asyncio.Lock] = weakref.WeakValueDictionary()
        self._refused: dict[str, None] = {}  # the requests that found the queue full, whose retries are new

    async def submit(self, call: ChatCall) -> ChatTurn:
        said = [message for message in call.body.messages if message.role in ("user", "assistant")]
        prefix = self._id_prefix(call, said)
        may_continue = call.session is None and len(said) > 2 and said[-2].role == "assistant"
        earlier = self._id_prefix(call, said[:-2]) if may_continue else None
        message_id = prefix + digest(call.idempotency_key or os.urandom(16).hex())
        # Two chats that are alike so far must not both take one session, and a retry must see its original.
        async with self._locks.setdefault(earlier or prefix, asyncio.Lock()):
            record = await in_thread(self._find_repeated, call, prefix, message_id)
            is_repeated = record is not None
            if not record:
                session = call.session
                if earlier:
                    session = await in_thread(self._find_session, call.caller, earlier, said[-2].text)
                session = session or await in_thread(self._find_unanswered, call, said)
                run = await in_thread(self._new_run, call, message_id, session)
                record = await self._submit_run(run, prefix)
        return ChatTurn(record, prefix, is_repeated)

    async def _submit_run(self, run: NewRun, prefix: str) -> RunReader:
        try:
            record = (await self._backend.host.submit(run, self._backend.max_pending)).record
        except QueueFull:
            self._refused[prefix] = None
            if len(self._refused) > _MOST_REFUSED:
                del self._refused[next(iter(self._refused))]
            raise
        self._refused.pop(prefix, None)
        return record

    def _find_unanswered(self, call: ChatCall, said: Sequence[ChatMessage]) -> str | None:
        """The session of a request that got no reply, if this one repeats it or adds a message to it."""
        queue, found = self._service.queue, []
        if len(said) > 1 and said[-2].role == "user":
            found = queue.sessions_ending_with(self._id_prefix(call, said[:-1]))
        repeated = queue.sessions_ending_with(self._id_prefix(call, said))
        found += [record for record in repeated if record.row.status in ("failed", "cancelled")]
        sessions = (record.row.session for record in found if call.caller.may_see(record))
        return next((call.caller.shown_session(session) for session in sessions if session), None)

    def _id_prefix(self, call: ChatCall, said: Sequence[ChatMessage]) -> str:
        """System messages do not count, since some front ends put the time of day in them."""
        sender = ["staff", call.body.user] if call.caller.is_staff else ["user", call.caller.user]
        transcript = [(message.role, message.text.strip(), message.images) for message in said]
        return digest(json.dumps([self._service.queue.name, sender, call.session, transcript])) + "-"

    def _find_repeated(self, call: ChatCall, prefix: str, message_id: str) -> RunReader | None:
        """The run that this request has led to before."""
        queue = self._service.queue
        if call.idempotency_key:
            found = [queue.find(message_id), *queue.sessions_ending_with(message_id)]
        elif call.is_retry and prefix not in self._refused:
            found = [*queue.sessions_ending_with(prefix)]
        else:
            return None
        return next((record for record in found if record and call.caller.may_see(record)), None)

    def _find_session(self, caller: Requester, prefix: str, reply: str) -> str | None:
        for record in self._service.queue.sessions_ending_with(prefix):
            if record.row.session and caller.may_see(record) and self._has_replied(record, reply):
                return caller.shown_session(record.row.session)
        return None

    def _has_replied(self, record: RunReader, reply: str) -> bool:
        """Whether a reply is ours. Earlier turns' answers may come before it, and its reader may have cut it short."""
        assert record.row.session
        reply, answer = reply.strip(), read_state(record).raw
        if reply.endswith(self._holding_reply.strip()):
            return True
        if answer is not None and (reply.endswith(answer.strip()) or answer.strip().startswith(reply)):
            return True
        turns = self._service.journal.history(record.row.session)
        return any(reply.endswith(each["question"].strip()) for turn in turns for each in turn["questions"])

    def _new_run(self, call: ChatCall, message_id: str, session: str | None) -> NewRun:
        """A session has its own history. A new one starts from the transcript."""
        body, caller = call.body, call.caller
        messages = [_as_sent_by(caller, each) for each in (body.messages[-1:] if session else body.messages)]
        labels = caller.labels(session or f"chat-{session_word(os.urandom(16))}", _metadata(call))
        given = chat_inputs(self._service.crew, messages, self._input_name)
        inputs = self._backend.validate_inputs(given, caller)
        return NewRun(message_id, inputs, labels, streams=bool(body.stream), is_chat=True)


def _as_sent_by(caller: Requester, message: ChatMessage) -> dict[str, Any]:
    """A signed-in user's words never have the system's authority."""
    if message.role in ("system", "developer"):
        return message.to_json() | {"role": "system" if caller.is_staff else "user"}
    return message.to_json()


def _metadata(call: ChatCall) -> dict[str, Any] | None:
    """Front ends add fields of their own, so a user's are ignored and not refused."""
    if not call.caller.is_staff:
        return None
    metadata = {name: value for name, value in (call.body.metadata or {}).items() if name != "session"}
    return metadata | {"user": call.body.user} if call.body.user else metadata
