"""The ASGI app. For each request it finds the route and the caller, and turns errors into responses."""

from __future__ import annotations

import contextlib
from collections import Counter
from collections.abc import AsyncIterator, Awaitable, Callable

from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect, Request
from starlette.responses import Response
from starlette.routing import Match, Route, Router
from starlette.types import Receive, Scope, Send

from clearcrew._service.http.access import STAFF, Access, Requester
from clearcrew._service.http.backend import Backend
from clearcrew._service.http.chat import ChatRoutes
from clearcrew._service.http.chat_protocol import chat_error
from clearcrew._service.http.exchange import RETRY_SOON, ApiError, discard_body, json_response
from clearcrew._service.http.metrics import render_metrics
from clearcrew._service.http.openapi import ROUTES, HealthResponse, openapi_document
from clearcrew._service.http.routes import RunRoutes
from clearcrew._service.log import warn_sparingly
from clearcrew._threads import in_thread
from clearcrew.errors import JournalError, RunChanged, SetupError
from clearcrew.journal import QueueFull

_Handler = Callable[[Request, Requester], Awaitable[Response]]


class CrewApp:
    """An ASGI app that serves one crew or flow. `create_app` makes one."""

    def __init__(self, backend: Backend, access: Access, chat: ChatRoutes, *, drain: float) -> None:
        self._backend, self._access, self._drain = backend, access, drain
        self._responses: Counter[tuple[str, int]] = Counter()  # by route and status code
        self._other_protocols = Router(lifespan=self.lifespan)  # it refuses WebSockets
        self._routes: list[Route] = []
        own: dict[str, _Handler] = {
            "health": self._health,
            "metrics": self._metrics,
            "openapi": self._openapi,
        }
        runs = RunRoutes(backend)
        for each in ROUTES:
            handler = own.get(each.name) or getattr(chat if each.is_chat else runs, each.name)
            route = Route(each.path.replace("{session}", "{session:path}"), handler, name=each.name)
            route.methods = {each.method.upper()}
            self._routes.append(route)

    @contextlib.asynccontextmanager
    async def lifespan(self, app: object = None) -> AsyncIterator[None]:
        """Resume unfinished runs at the start, and drain at the end. Give it to the app that mounts this one."""
        host = self._backend.host
        await host.start()
        try:
            yield
        finally:
            await host.drain(self._drain)
            host.reset()

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            await self._other_protocols(scope, receive, send)
            return
        self._backend.host.wake()
        request = Request(scope, receive)
        try:
            with contextlib.suppress(ClientDisconnect):
                response = await self._respond(request)
                await response(scope, receive, send)
        finally:
            self._backend.held.release(request)

    async def _respond(self, request: Request) -> Response:
        route, match = self._match(request.scope)
        name = route.name if route and match is Match.FULL else "other"
        try:
            caller = STAFF if name == "health" else await self._access.identify(request)
            if not route:
                raise ApiError(404, "Not Found. /openapi.json lists the routes.")
            if match is not Match.FULL:
                allowed = {"Allow": ", ".join(route.methods or ())}
                raise ApiError(405, "Method Not Allowed. /openapi.json lists the routes.", allowed)
            response: Response = await route.endpoint(request, caller)
        except (ApiError, QueueFull, JournalError, RunChanged, SetupError, HTTPException) as error:
            if isinstance(error, HTTPException) and "app" in request.scope:
                raise  # it is the login's, for the handlers of the app that mounts this one
            await discard_body(request)
            response = _error_response(_as_api_error(error), request)
        self._responses[name, response.status_code] += 1
        return response

    def _match(self, scope: Scope) -> tuple[Route | None, Match]:
        """No two routes have the same path."""
        for route in self._routes:
            match, found = route.matches(scope)
            if match is not Match.NONE:
                scope["path_params"] = found["path_params"]
                return route, match
        return None, Match.NONE

    async def _health(self, request: Request, caller: Requester) -> Response:
        """This route is open to all, so it gives no details."""
        if await self._backend.host.is_healthy():
            return json_response(HealthResponse(status="ok").model_dump())
        return json_response(HealthResponse(status="unavailable").model_dump(), 503)

    async def _metrics(self, request: Request, caller: Requester) -> Response:
        caller.check_is_staff()
        text = await in_thread(render_metrics, self._backend.service.queue, dict(self._responses))
        return Response(text, media_type="text/plain; version=0.0.4")

    async def _openapi(self, request: Request, caller: Requester) -> Response:
        document = openapi_document(
            self._backend.service.name,
            self._backend.input_names,
            has_token=bool(self._access.token),
            prefix=request.scope.get("root_path", ""),
        )
        return json_response(document)


def _as_api_error(error: Exception) -> ApiError:
    if isinstance(error, ApiError):
        return error
    if isinstance(error, HTTPException):
        return ApiError(error.status_code, str(error.detail), error.headers)
    if isinstance(error, QueueFull):
        return ApiError(429, "The queue is full. Try again later.", RETRY_SOON)
    if isinstance(error, JournalError):
        warn_sparingly(error)
        return ApiError(503, "The journal is unavailable. The server's log says why.", RETRY_SOON)
    return ApiError(409 if isinstance(error, RunChanged) else 422, str(error))


def _error_response(error: ApiError, request: Request) -> Response:
    if not request.scope["path"].removeprefix(request.scope.get("root_path", "")).startswith("/v1/"):
        return json_response({"error": str(error)}, error.status, error.headers)
    status = 400 if error.status == 422 else error.status
    retries = {} if "Retry-After" in error.headers else {"X-Should-Retry": "false"}
    return json_response(chat_error(status, str(error)), status, {**error.headers, **retries})
