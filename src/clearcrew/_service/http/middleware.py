"""What happens around every route: authentication, reading the request, and turning errors into responses."""

from __future__ import annotations

import asyncio
import codecs
import contextlib
import hmac
from typing import TypeVar
from urllib.parse import urlsplit

from aiohttp import web
from aiohttp.http import HttpProcessingError
from aiohttp.typedefs import Handler
from pydantic import BaseModel, ValidationError

from clearcrew._hosts import is_loopback
from clearcrew._service.http.openapi import MAX_WAIT_SECONDS, ErrorResponse
from clearcrew._service.log import warn_sparingly
from clearcrew._text import clip
from clearcrew.errors import JournalError, RunChanged, SetupError
from clearcrew.journal import QueueFull

M = TypeVar("M", bound=BaseModel)
_BODY_SECONDS = 60
RETRY_SOON = {"Retry-After": "5"}


class ApiError(Exception):
    """Ends a request with an error status, and a message for the client."""

    def __init__(self, status: int, message: str, headers: dict[str, str] | None = None) -> None:
        super().__init__(message)
        self.response = _error_response(status, message, headers)


@web.middleware
async def error_middleware(request: web.Request, handler: Handler) -> web.StreamResponse:
    try:
        return await handler(request)
    except ApiError as error:
        return error.response
    except QueueFull:
        return _error_response(429, "The queue is full. Try again later.", RETRY_SOON)
    except JournalError as error:
        warn_sparingly(error)
        return _error_response(503, "The journal is unavailable. The server's log says why.", RETRY_SOON)
    except RunChanged as error:
        return _error_response(409, str(error))
    except SetupError as error:
        return _error_response(422, str(error))
    except web.HTTPClientError as error:
        allowed = {name: value for name, value in error.headers.items() if name == "Allow"}
        return _error_response(error.status, f"{error.reason}. /openapi.json lists the routes.", allowed)


def _error_response(status: int, message: str, headers: dict[str, str] | None = None) -> web.Response:
    return web.json_response(ErrorResponse(error=message).model_dump(), status=status, headers=headers)


class AuthMiddleware:
    """Requires the bearer token. With no token, it admits only programs on this machine. /health is open."""

    def __init__(self, token: str | None) -> None:
        self._token = token

    @web.middleware
    async def handle(self, request: web.Request, handler: Handler) -> web.StreamResponse:
        if request.match_info.route.name != "health":
            if self._token:
                _check_token(request, self._token)
            else:
                _check_is_local_program(request)
        return await handler(request)


def _check_token(request: web.Request, token: str) -> None:
    scheme, _, given = request.headers.get("Authorization", "").partition(" ")
    matches = hmac.compare_digest(given.strip().encode(errors="replace"), token.encode())
    if scheme.lower() != "bearer" or not matches:
        raise ApiError(401, "Send the header Authorization: Bearer TOKEN.", {"WWW-Authenticate": "Bearer"})


def _check_is_local_program(request: web.Request) -> None:
    """A web page can post to loopback, or point its own host name at it. The browser's headers show both."""
    try:
        host = urlsplit(f"//{request.headers.get('Host', '')}").hostname or ""
    except ValueError:
        host = ""
    if "Origin" in request.headers or not is_loopback(host):
        raise ApiError(
            403, "Web pages and other host names need a token. Start the server with CLEARCREW_TOKEN."
        )


async def read_json_body(request: web.Request, schema: type[M], max_bytes: int) -> M:
    too_large = ApiError(
        413, f"The body is over {max_bytes:,} bytes. The server's --max-body sets the limit."
    )
    if (request.content_length or 0) > max_bytes:
        raise too_large
    if request.content_type != "application/json":
        raise ApiError(415, "Send JSON, with the header Content-Type: application/json.")
    body = bytearray()
    try:
        async with asyncio.timeout(_BODY_SECONDS):
            async for chunk in request.content.iter_any():
                body += chunk
                if len(body) > max_bytes:
                    raise too_large
    except (OSError, HttpProcessingError, web.RequestPayloadError):
        raise ApiError(
            400, "The body is cut short, badly encoded, or took over a minute to arrive."
        ) from None
    try:
        return schema.model_validate_json(body.removeprefix(codecs.BOM_UTF8))
    except ValidationError as error:
        first = error.errors(include_input=False)[0]
        status = 400 if first["type"] == "json_invalid" else 422
        field = clip(".".join(map(str, first["loc"])) or "The body")
        fields = ", ".join(schema.model_fields)
        raise ApiError(status, f"{field}: {first['msg']}. The body's fields are: {fields}.") from None


def parse_wait(request: web.Request) -> float:
    """The seconds that `?wait=` asks for."""
    with contextlib.suppress(ValueError):
        seconds = float(request.query.get("wait", 0))
        if 0 <= seconds <= MAX_WAIT_SECONDS:
            return seconds
    raise ApiError(400, f"The wait parameter is a number of seconds from 0 to {MAX_WAIT_SECONDS}.")
