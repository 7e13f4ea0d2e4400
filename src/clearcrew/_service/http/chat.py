"""The routes of OpenAI's API, for chat front ends."""

from __future__ import annotations

import contextlib
import time
from collections.abc import AsyncIterator

from starlette.requests import Request
from starlette.responses import Response

from clearcrew._crew.chat import message_input
from clearcrew._service.http.access import Requester
from clearcrew._service.http.backend import Backend
from clearcrew._service.http.chat_protocol import (
    END_OF_STREAM,
    ChatRequest,
    Completion,
    chat_error,
    format_data,
    model_list,
)
from clearcrew._service.http.chat_replies import HOLDING_REPLY, ChatReply
from clearcrew._service.http.chat_sessions import ChatCall, ChatSessions
from clearcrew._service.http.exchange import (
    KEEP_ALIVE,
    ApiError,
    event_stream,
    json_response,
    parse_idempotency_key,
    read_header,
    read_json_body,
    while_connected,
)
from clearcrew._service.log import warn_sparingly
from clearcrew.errors import JournalError, SetupError
from clearcrew.journal import read_labels


class ChatRoutes:
    def __init__(self, backend: Backend, input_name: str | None, holding_reply: str | None = None) -> None:
        if holding_reply is not None and not (isinstance(holding_reply, str) and holding_reply.strip()):
            raise SetupError(f"holding_reply is text that is not empty, not {holding_reply!r}.")
        if input_name is not None:
            message_input(backend.service.crew, input_name)
        self._backend, self._holding_reply = backend, holding_reply or HOLDING_REPLY
        self._sessions = ChatSessions(backend, input_name, self._holding_reply)
        self._created = time.time()

    async def models(self, request: Request, caller: Requester) -> Response:
        return json_response(model_list(self._backend.service.name, self._created))

    async def chat(self, request: Request, caller: Requester) -> Response:
        backend = self._backend
        backend.held.hold(request)
        body = await read_json_body(request, ChatRequest, backend.max_body)
        body.check_can_be_honoured()
        is_retry = request.headers.get("X-Stainless-Retry-Count", "0") != "0"
        call = ChatCall(body, caller, _named_session(request, body), parse_idempotency_key(request), is_retry)
        turn = await backend.host.call(self._sessions.submit(call))
        record, reply = turn.record, ChatReply(backend, turn, caller, self._holding_reply)
        completion = Completion(record.run_id, backend.service.name, time.time())
        labels = {"X-Run-Id": record.run_id, "X-Session-Id": caller.shown_session(record.row.session or "")}
        headers = {name: value.strip() for name, value in labels.items() if value.isascii()}
        if body.stream:
            has_usage = bool(body.stream_options and body.stream_options.include_usage)
            return event_stream(_chunks(reply, completion, has_usage), headers)
        text = await while_connected(request, _whole_text(reply))
        return json_response(completion.whole(text, reply.usage), headers=headers)


def _named_session(request: Request, body: ChatRequest) -> str | None:
    in_header, in_body = read_header(request, "X-Session-Id"), (body.metadata or {}).get("session")
    if in_header is not None and in_body not in (None, in_header):
        raise SetupError("X-Session-Id and metadata.session name different sessions. Send one of them.")
    return read_labels(in_body if in_header is None else in_header).session


async def _whole_text(reply: ChatReply) -> str:
    return "".join([piece async for piece in reply.pieces(is_live=False)])


async def _chunks(reply: ChatReply, completion: Completion, has_usage: bool) -> AsyncIterator[bytes]:
    yield completion.chunk({"role": "assistant", "content": ""})
    try:
        async with contextlib.aclosing(reply.pieces(is_live=True)) as pieces:
            async for piece in pieces:
                yield completion.chunk({"content": piece}) if piece else KEEP_ALIVE
    except ApiError as error:
        yield format_data(chat_error(error.status, str(error)))
    except JournalError as error:
        warn_sparingly(error)
        yield format_data(chat_error(503, "The journal is unavailable. The server's log says why."))
    else:
        yield completion.chunk({}, "stop")
        if has_usage:
            yield completion.usage_chunk(reply.usage)
    yield END_OF_STREAM
