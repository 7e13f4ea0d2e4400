"""Reading a request and making a response, in the ways that every route shares."""

from __future__ import annotations

import asyncio
import codecs
import contextlib
import json
import zlib
from collections.abc import AsyncIterable, Coroutine, Mapping
from typing import Any, TypeVar

from pydantic import BaseModel, ValidationError
from starlette.requests import ClientDisconnect, Request
from starlette.responses import Response, StreamingResponse

from clearcrew._service.http.openapi import MAX_KEY_LENGTH, MAX_WAIT_SECONDS
from clearcrew._service.log import warn_sparingly
from clearcrew._text import clip

M = TypeVar("M", bound=BaseModel)
T = TypeVar("T")
RETRY_SOON = {"Retry-After": "5"}
KEEP_ALIVE = b": waiting\n\n"
_BODY_SECONDS = 60
_LINGER_SECONDS = 5
_UNREADABLE = "The body is cut short, badly encoded, or took over a minute to arrive."
_NO_STORE = {"Cache-Control": "no-store"}
_STREAM_HEADERS = {"Content-Type": "text/event-stream", "X-Accel-Buffering": "no", **_NO_STORE}


class ApiError(Exception):
    """Ends a request with an error status, and a message for the client."""

    def __init__(self, status: int, message: str, headers: Mapping[str, str] | None = None) -> None:
        super().__init__(message)
        self.status, self.headers = status, headers or {}


def json_response(content: object, status: int = 200, headers: Mapping[str, str] | None = None) -> Response:
    """Starlette's own JSON response cannot hold a lone surrogate, which a model's text may have."""
    return Response(json.dumps(content), status, {**_NO_STORE, **(headers or {})}, "application/json")


def event_stream(chunks: AsyncIterable[bytes], headers: Mapping[str, str] | None = None) -> Response:
    return StreamingResponse(chunks, headers={**_STREAM_HEADERS, **(headers or {})})


async def read_json_body(request: Request, schema: type[M], max_bytes: int) -> M:
    body = await _read_body(request, max_bytes)
    try:
        return schema.model_validate_json(body.removeprefix(codecs.BOM_UTF8))
    except ValidationError as error:
        first = error.errors(include_input=False)[0]
        status = 400 if first["type"] == "json_invalid" else 422
        field = clip(".".join(map(str, first["loc"])) or "The body")
        fields = ", ".join(schema.model_fields)
        raise ApiError(status, f"{field}: {first['msg']}. The body's fields are: {fields}.") from None


async def _read_body(request: Request, max_bytes: int) -> bytes:
    too_large = ApiError(
        413, f"The body is over {max_bytes:,} bytes. The server's --max-body, or max_body=, sets the limit."
    )
    length = request.headers.get("Content-Length", "")
    if length.isdecimal() and float(length) > max_bytes:
        raise too_large
    if request.headers.get("Content-Type", "").partition(";")[0].strip().lower() != "application/json":
        raise ApiError(415, "Send JSON, with the header Content-Type: application/json.")
    body = bytearray()
    try:
        async with asyncio.timeout(_BODY_SECONDS):
            async for chunk in request.stream():
                body += chunk
                if len(body) > max_bytes:
                    raise too_large
        if request.headers.get("Content-Encoding", "").lower() in ("gzip", "deflate"):
            body = bytearray(zlib.decompressobj(zlib.MAX_WBITS | 32).decompress(body, max_bytes + 1))
    except (OSError, ClientDisconnect, zlib.error):
        raise ApiError(400, _UNREADABLE) from None
    if len(body) > max_bytes:
        raise too_large
    return bytes(body)


async def discard_body(request: Request) -> None:
    """If a connection closes while its client is still sending, the client gets a reset and not the refusal."""
    if request.headers.get("Connection", "").lower() == "close" and "Expect" not in request.headers:
        with contextlib.suppress(OSError, ClientDisconnect, RuntimeError):  # the last if it has been read
            async with asyncio.timeout(_LINGER_SECONDS):
                async for _ in request.stream():
                    pass


def parse_wait(request: Request) -> float:
    """The seconds that `?wait=` asks for."""
    with contextlib.suppress(ValueError):
        seconds = float(request.query_params.get("wait", 0))
        if 0 <= seconds <= MAX_WAIT_SECONDS:
            return seconds
    raise ApiError(400, f"The wait parameter is a number of seconds from 0 to {MAX_WAIT_SECONDS}.")


def read_header(request: Request, name: str) -> str | None:
    """As UTF-8, where Starlette reads Latin-1."""
    value = request.headers.get(name)
    return value and value.encode("latin-1").decode(errors="surrogateescape")


def parse_idempotency_key(request: Request) -> str | None:
    key = read_header(request, "Idempotency-Key")
    if key is not None and not 0 < len(key) <= MAX_KEY_LENGTH:
        raise ApiError(400, f"An Idempotency-Key has 1 to {MAX_KEY_LENGTH} characters.")
    return key


async def while_connected(request: Request, waiting: Coroutine[Any, Any, T]) -> T:
    """Await something that has no effect, but give it up and raise ClientDisconnect if the client leaves."""

    async def notice_disconnect() -> None:
        while (await request.receive())["type"] != "http.disconnect":
            pass

    outcome, leaving = asyncio.create_task(waiting), asyncio.create_task(notice_disconnect())
    try:
        await asyncio.wait([outcome, leaving], return_when=asyncio.FIRST_COMPLETED)
        if not outcome.done():
            raise ClientDisconnect
        return outcome.result()
    finally:
        outcome.cancel()
        leaving.cancel()


class HeldRequests:
    """The requests that wait or stream. A limit on them leaves room for short ones, such as /health and cancel."""

    def __init__(self, limit: int) -> None:
        self._limit = limit
        self._held: set[int] = set()

    def hold(self, request: Request) -> None:
        """Count a request, or refuse it. Call this before the request has any effect."""
        if len(self._held) >= self._limit:
            warn_sparingly(f"{self._limit:,} clients are waiting or streaming, so more of them get 503.")
            headers = {**RETRY_SOON, "Connection": "close"}
            raise ApiError(503, "Too many clients are waiting. Try again later, or without wait.", headers)
        self._held.add(id(request))

    def release(self, request: Request) -> None:
        self._held.discard(id(request))
