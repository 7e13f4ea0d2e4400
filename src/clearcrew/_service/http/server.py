"""The HTTP server: its life from listening to draining, and a handler for each route."""

from __future__ import annotations

import asyncio
import contextlib
import hashlib
import json
import logging
import os
from collections import Counter
from collections.abc import Callable

from aiohttp import web
from aiohttp.http import HttpProcessingError
from aiohttp.typedefs import Handler

from clearcrew._crew.api import Crew
from clearcrew._crew.plan import wanted_inputs
from clearcrew._service.executor import Executor
from clearcrew._service.http.connections import Connections, listen
from clearcrew._service.http.events import EventFeeds
from clearcrew._service.http.metrics import render_metrics
from clearcrew._service.http.middleware import (
    ApiError,
    AuthMiddleware,
    error_middleware,
    parse_wait,
    read_json_body,
)
from clearcrew._service.http.openapi import (
    MAX_KEY_LENGTH,
    ROUTES,
    HealthResponse,
    ResolveRequest,
    StartRequest,
    openapi_document,
)
from clearcrew._service.http.watcher import QueueWatcher
from clearcrew._service.results import cancel_and_wait, read_state
from clearcrew._service.service import NewRun
from clearcrew._threads import in_thread
from clearcrew.errors import JournalError, SetupError
from clearcrew.journal import NotWaiting, RunReader, read_labels

_HEALTH_SECONDS = 3
_STREAM_HEADERS = {
    "Content-Type": "text/event-stream",
    "Cache-Control": "no-store",
    "X-Accel-Buffering": "no",
}


def _should_log(record: logging.LogRecord) -> bool:
    """A malformed request has had its 400. Its traceback would quote the request, token included."""
    error = record.exc_info[1] if record.exc_info else None
    return not isinstance(error, HttpProcessingError | web.RequestPayloadError)


_logger = logging.getLogger("clearcrew.service.http")
_logger.addFilter(_should_log)


class ApiServer:
    """The HTTP API over one executor. Each route in `ROUTES` is handled by the method of its name."""

    def __init__(
        self, executor: Executor, *, token: str | None, max_body: int, max_pending: int, max_connections: int
    ) -> None:
        self._executor = executor
        self._service = executor.service
        self._token = token
        self._max_body = max_body
        self._max_pending = max_pending
        self._connections = Connections(max_connections)
        self._watcher = QueueWatcher(self._service.queue)
        self._feeds = EventFeeds(self._watcher)
        self._responses: Counter[tuple[str, int]] = Counter()  # by route and status code
        self._health_probe: asyncio.Future[bool] | None = None

    async def serve(
        self, host: str, port: int, stop: asyncio.Event, *, drain: float, on_ready: Callable[[str], None]
    ) -> None:
        """Serve until `stop` is set, and then drain. `on_ready` gets the server's URL."""
        runner = web.AppRunner(self._make_app(), access_log=None, logger=_logger, shutdown_timeout=1)
        await runner.setup()
        assert runner.server
        listeners = await listen(host, port)
        try:
            async with asyncio.TaskGroup() as group:
                accepting = [
                    group.create_task(self._connections.accept(each, runner.server)) for each in listeners
                ]
                polling = group.create_task(self._executor.poll_queue())
                url_host = f"[{host}]" if ":" in host else host
                on_ready(f"http://{url_host}:{listeners[0].getsockname()[1]}")
                await stop.wait()
                polling.cancel()
                # Requests are still answered meanwhile, and new runs wait in the journal.
                await self._executor.drain(drain)
                for task in accepting:
                    task.cancel()
        finally:
            for listener in listeners:
                listener.close()
            await runner.cleanup()

    def _make_app(self) -> web.Application:
        auth = AuthMiddleware(self._token)
        app = web.Application(
            middlewares=[self._connections.mark_busy, self._count_response, error_middleware, auth.handle]
        )
        for route in ROUTES:
            app.router.add_route(route.method, route.path, getattr(self, route.name), name=route.name)
        return app

    @web.middleware
    async def _count_response(self, request: web.Request, handler: Handler) -> web.StreamResponse:
        response = await handler(request)
        self._responses[request.match_info.route.name or "other", response.status] += 1
        return response

    # Routes

    async def start(self, request: web.Request) -> web.Response:
        wait = self._begin_wait(request)
        run_id = self._new_run_id(request.headers.get("Idempotency-Key"))
        body = await read_json_body(request, StartRequest, self._max_body)
        labels = read_labels(body.session, body.metadata)
        inputs = await in_thread(self._service.validate_inputs, body.inputs)
        submission = await self._executor.submit(NewRun(run_id, inputs, labels), self._max_pending)
        response = await self._run_response(submission.record, wait, status=202 if submission.entry else 200)
        response.headers["Location"] = f"/runs/{run_id}"
        return response

    async def get(self, request: web.Request) -> web.Response:
        wait, record = self._begin_wait(request), await self._find_run(request)
        return await self._run_response(record, wait)

    async def events(self, request: web.Request) -> web.StreamResponse:
        record = await self._find_run(request)
        self._connections.hold(request)
        response = web.StreamResponse(headers=_STREAM_HEADERS)
        with contextlib.suppress(ConnectionError):
            await response.prepare(request)
            async with contextlib.aclosing(self._feeds.stream(record)) as chunks:
                async for chunk in chunks:
                    await response.write(chunk)
        return response

    async def cancel(self, request: web.Request) -> web.Response:
        record = await self._find_run(request)
        try:
            record = await cancel_and_wait(record)
        except SetupError as error:
            raise ApiError(409, str(error)) from None
        return await self._run_response(record)

    async def resolve(self, request: web.Request) -> web.Response:
        wait, record = self._begin_wait(request), await self._find_run(request)
        body = await read_json_body(request, ResolveRequest, self._max_body)
        journal = self._service.journal
        try:
            await in_thread(journal.resolve, record.run_id, body.decision, body.value, span_id=body.span_id)
        except NotWaiting as error:
            raise ApiError(409, str(error)) from None
        return await self._run_response(await in_thread(record.reload), wait)

    async def resume(self, request: web.Request) -> web.Response:
        wait, record = self._begin_wait(request), await self._find_run(request)
        try:
            await self._executor.resubmit(record.run_id, self._max_pending)
        except SetupError as error:
            raise ApiError(409, str(error)) from None
        return await self._run_response(await in_thread(record.reload), wait)

    async def health(self, request: web.Request) -> web.Response:
        """This route needs no token, so it gives no details, and concurrent requests share one probe."""
        if not self._health_probe or self._health_probe.done():
            self._health_probe = asyncio.ensure_future(self._probe_health())
        probe = self._health_probe
        await asyncio.wait([probe], timeout=_HEALTH_SECONDS)
        if probe.done() and probe.result():
            return web.json_response(HealthResponse(status="ok").model_dump())
        return web.json_response(HealthResponse(status="unavailable").model_dump(), status=503)

    async def metrics(self, request: web.Request) -> web.Response:
        text = await in_thread(render_metrics, self._service.queue, dict(self._responses))
        return web.Response(text=text, headers={"Content-Type": "text/plain; version=0.0.4; charset=utf-8"})

    async def openapi(self, request: web.Request) -> web.Response:
        crew = self._service.crew
        input_names = wanted_inputs(crew) if isinstance(crew, Crew) else []
        return web.json_response(
            openapi_document(self._service.name, input_names, has_token=bool(self._token))
        )

    def _begin_wait(self, request: web.Request) -> float:
        """The seconds for which the response may be held, if there is room for one more client that waits."""
        seconds = parse_wait(request)
        if seconds:
            self._connections.hold(request)
        return seconds

    async def _run_response(self, record: RunReader, wait: float = 0, status: int = 200) -> web.Response:
        if wait:
            record = await self._watcher.wait_until_settled(record, wait)
        state = await in_thread(read_state, record)
        return web.json_response(state.to_json(), status=status)

    def _new_run_id(self, idempotency_key: str | None) -> str:
        """A key always gives the same id, so the journal's unique run ids make a repeated request harmless."""
        if idempotency_key is None:
            return os.urandom(16).hex()
        if not 0 < len(idempotency_key) <= MAX_KEY_LENGTH:
            raise ApiError(400, f"An Idempotency-Key has 1 to {MAX_KEY_LENGTH} characters.")
        scoped_key = json.dumps([self._service.queue.name, idempotency_key])
        return hashlib.sha256(scoped_key.encode()).hexdigest()[:32]

    async def _find_run(self, request: web.Request) -> RunReader:
        record = await in_thread(self._service.queue.find, request.match_info["run_id"])
        if not record:
            raise ApiError(404, "There is no such run.")
        return record

    async def _probe_health(self) -> bool:
        try:
            await in_thread(self._service.queue.check_writable)
        except JournalError:
            return False
        return await self._executor.is_healthy()
