"""Who gets in, what they may send, and how they are refused."""

from __future__ import annotations

import asyncio
import hmac
import ipaddress
from collections import Counter
from typing import TypeVar
from urllib.parse import urlsplit

from aiohttp import web
from aiohttp.http import HttpProcessingError
from aiohttp.typedefs import Handler
from pydantic import BaseModel, ValidationError

from clearcrew._service.http.openapi import LONGEST_WAIT
from clearcrew._service.runner import logger
from clearcrew._text import clip
from clearcrew.errors import JournalError, RunChanged, SetupError
from clearcrew.journal import QueueFull

M = TypeVar("M", bound=BaseModel)
_BODY_SECONDS = 60


class Refused(Exception):
    def __init__(self, status: int, message: str, headers: dict[str, str] | None = None) -> None:
        self.response = web.json_response({"error": message}, status=status, headers=headers)


class Door:
    def __init__(self, token: str | None) -> None:
        self._token = token
        self.answered: Counter[tuple[str, int]] = Counter()  # by route and status

    @web.middleware
    async def middleware(self, request: web.Request, handler: Handler) -> web.StreamResponse:
        route = request.match_info.route.name or "other"
        try:
            if route != "health":
                self._check(request)
            response = await handler(request)
        except (Refused, QueueFull, JournalError, SetupError, web.HTTPClientError) as error:
            response = _refusal(error).response
        self.answered[route, response.status] += 1
        return response

    def _check(self, request: web.Request) -> None:
        if self._token:
            scheme, _, given = request.headers.get("Authorization", "").partition(" ")
            is_right = hmac.compare_digest(given.strip().encode(errors="replace"), self._token.encode())
            if scheme.lower() != "bearer" or not is_right:
                raise Refused(
                    401, "Send the header Authorization: Bearer TOKEN.", {"WWW-Authenticate": "Bearer"}
                )
        # A web page can post to loopback, or point its own name at it. Its browser says so.
        elif "Origin" in request.headers or not is_loopback(_host_of(request)):
            raise Refused(
                403, "Web pages and other host names need a token. Start the server with CLEARCREW_TOKEN."
            )


def _refusal(error: Exception) -> Refused:
    if isinstance(error, Refused):
        return error
    if isinstance(error, QueueFull):
        return Refused(429, "The queue is full. Try again later.", {"Retry-After": "5"})
    if isinstance(error, JournalError):
        logger.warning("%s", error)
        return Refused(
            503, "The journal cannot be used just now. The server's log says why.", {"Retry-After": "5"}
        )
    if isinstance(error, web.HTTPClientError):
        allowed = {name: value for name, value in error.headers.items() if name == "Allow"}
        return Refused(error.status, f"{error.reason}. /openapi.json lists the routes.", allowed)
    return Refused(409 if isinstance(error, RunChanged) else 422, str(error))


def _host_of(request: web.Request) -> str:
    try:
        return urlsplit(f"//{request.headers.get('Host', '')}").hostname or ""
    except ValueError:
        return ""


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


async def body_of(request: web.Request, shape: type[M], most_bytes: int) -> M:
    too_large = Refused(413, f"A body may have {most_bytes:,} bytes. The server's --max-body raises that.")
    if (request.content_length or 0) > most_bytes:
        raise too_large
    if request.content_type != "application/json":
        raise Refused(415, "Send JSON, with the header Content-Type: application/json.")
    body = bytearray()
    try:
        async with asyncio.timeout(_BODY_SECONDS):
            async for chunk in request.content.iter_any():
                body += chunk
                if len(body) > most_bytes:
                    raise too_large
    except (OSError, HttpProcessingError, web.RequestPayloadError):
        raise Refused(400, "The body is cut short, badly encoded, or took over a minute to arrive.") from None
    try:
        return shape.model_validate_json(body.removeprefix(b"\xef\xbb\xbf"))
    except ValidationError as error:
        first = error.errors(include_input=False)[0]
        where = clip(".".join(map(str, first["loc"])) or "The body")
        hint = f" The body's fields are: {', '.join(shape.model_fields)}."
        raise Refused(
            400 if first["type"] == "json_invalid" else 422, f"{where}: {first['msg']}.{hint}"
        ) from None


def wait_of(request: web.Request) -> float:
    try:
        if 0 <= (seconds := float(request.query.get("wait", 0))) <= LONGEST_WAIT:
            return seconds
    except ValueError:
        pass
    raise Refused(400, f"wait is a number of seconds from 0 to {LONGEST_WAIT}.")
