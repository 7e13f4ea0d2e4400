"""The routes for runs and sessions. Each is the method that has its name in `ROUTES`."""

from __future__ import annotations

import hashlib
import json
import os
from collections.abc import Mapping
from typing import Any
from urllib.parse import quote

from starlette.requests import Request
from starlette.responses import Response

from clearcrew._service.http.access import Requester
from clearcrew._service.http.backend import Backend
from clearcrew._service.http.exchange import (
    ApiError,
    event_stream,
    json_response,
    parse_idempotency_key,
    parse_wait,
    read_json_body,
    while_connected,
)
from clearcrew._service.http.openapi import ResolveRequest, StartRequest
from clearcrew._service.results import read_state, wait_until_settled
from clearcrew._service.service import NewRun
from clearcrew._threads import in_thread
from clearcrew.errors import SetupError
from clearcrew.flow import Flow
from clearcrew.journal import NotWaiting, RunReader

_CANCEL_SECONDS = 10  # if its worker is silent for longer, the next worker to get the run cancels it


class RunRoutes:
    def __init__(self, backend: Backend) -> None:
        self._backend, self._service = backend, backend.service

    async def start(self, request: Request, caller: Requester) -> Response:
        backend, wait = self._backend, self._begin_wait(request)
        run_id = self._new_run_id(parse_idempotency_key(request), caller)
        body = await read_json_body(request, StartRequest, backend.max_body)
        labels = caller.labels(body.session, body.metadata)
        if not caller.is_staff:
            self._refuse_reserved(body.inputs)
        inputs = await in_thread(backend.validate_inputs, body.inputs, caller)
        streams = body.session is not None if body.stream is None else body.stream
        submission = await backend.host.submit(
            NewRun(run_id, inputs, labels, streams=streams), backend.max_pending
        )
        record = submission.record  # an earlier run, if the request has answered its question
        response = await self._run_response(request, caller, record, wait, 202 if submission.entry else 200)
        response.headers["Location"] = quote(f"{request.scope.get('root_path', '')}/runs/{record.run_id}")
        return response

    async def get(self, request: Request, caller: Requester) -> Response:
        wait, record = self._begin_wait(request), await self._find_run(request, caller)
        return await self._run_response(request, caller, record, wait)

    async def events(self, request: Request, caller: Requester) -> Response:
        record = await self._find_run(request, caller)
        self._backend.held.hold(request)
        return event_stream(self._backend.feeds.stream(record, caller))

    async def cancel(self, request: Request, caller: Requester) -> Response:
        record = await self._find_run(request, caller)
        try:
            await in_thread(self._service.journal.cancel, record.run_id)
        except SetupError as error:
            raise ApiError(409, str(error)) from None
        record = await wait_until_settled(await in_thread(record.reload), _CANCEL_SECONDS)
        return await self._run_response(request, caller, record)

    async def resolve(self, request: Request, caller: Requester) -> Response:
        wait, record = self._begin_wait(request), await self._find_run(request, caller)
        body = await read_json_body(request, ResolveRequest, self._backend.max_body)
        if body.decision != "answer":
            caller.check_is_staff()
        by = body.by if caller.is_staff else str(caller.user)
        try:
            await in_thread(
                self._service.journal.resolve,
                record.run_id,
                body.decision,
                body.value,
                span_id=body.span_id,
                by=by,
            )
        except SetupError as error:
            raise _refused_answer(error, caller) from None
        return await self._run_response(request, caller, await in_thread(record.reload), wait)

    async def resume(self, request: Request, caller: Requester) -> Response:
        wait, record = self._begin_wait(request), await self._find_run(request, caller)
        caller.check_is_staff()
        try:
            await self._backend.host.resubmit(record.run_id, self._backend.max_pending)
        except SetupError as error:
            raise ApiError(409, str(error)) from None
        return await self._run_response(request, caller, await in_thread(record.reload), wait)

    async def history(self, request: Request, caller: Requester) -> Response:
        service, session = self._service, caller.stored_session(request.path_params["session"])
        name = await in_thread(service.redact, service.name)
        turns = [turn for turn in await in_thread(service.journal.history, session) if turn["name"] == name]
        turns = json.loads(json.dumps(turns), parse_constant=lambda _: None)  # JSON has no Infinity
        return json_response(turns if caller.is_staff else [turn | {"metadata": {}} for turn in turns])

    async def waiting(self, request: Request, caller: Requester) -> Response:
        def read() -> list[dict[str, Any]]:
            return [
                each for each in self._service.journal.waiting() if self._service.queue.find(each["run_id"])
            ]

        caller.check_is_staff()
        return json_response(await in_thread(read))

    def _refuse_reserved(self, inputs: Mapping[str, Any]) -> None:
        """Such inputs could put words in the system's mouth, or load the state that a flow saved for another user."""
        for name in inputs:
            if name.startswith("_") or (name == "id" and isinstance(self._service.crew, Flow)):
                raise ApiError(403, "Only staff may give a flow's id, or an input whose name begins with _.")

    def _begin_wait(self, request: Request) -> float:
        """The seconds for which the response may be held, if there is room for one more client that waits."""
        seconds = parse_wait(request)
        if seconds:
            self._backend.held.hold(request)
        return seconds

    async def _run_response(
        self, request: Request, caller: Requester, record: RunReader, wait: float = 0, status: int = 200
    ) -> Response:
        if wait:
            record = await while_connected(request, self._backend.watcher.wait_until_settled(record, wait))
        state = await in_thread(read_state, record)
        return json_response(caller.view(state).to_json(), status)

    def _new_run_id(self, idempotency_key: str | None, caller: Requester) -> str:
        """A key always gives the same id, so the journal's unique run ids make a repeated request harmless."""
        if idempotency_key is None:
            return os.urandom(16).hex()
        scope = [] if caller.is_staff else [caller.user]
        scoped_key = json.dumps([self._service.queue.name, idempotency_key, *scope])
        return hashlib.sha256(scoped_key.encode()).hexdigest()[:32]

    async def _find_run(self, request: Request, caller: Requester) -> RunReader:
        record = await in_thread(self._service.queue.find, request.path_params["run_id"])
        if not record or not caller.may_see(record):
            raise ApiError(404, "There is no such run.")
        return record


def _refused_answer(error: SetupError, caller: Requester) -> ApiError:
    """The journal's words name the run's other questions, which are not for a user to see."""
    status = 409 if isinstance(error, NotWaiting) else 422
    if caller.is_staff:
        return ApiError(status, str(error))
    return ApiError(
        status,
        "This answer cannot be used. Send text as `value`, with the `span_id` of a question in `waiting`.",
    )
