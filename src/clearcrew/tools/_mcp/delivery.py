"""How far a request got, which says whether the server can have acted on it.

The SDK's errors tell neither that nor an HTTP status. It sends each message in its caller's context, so the
streams and the HTTP client note both there.
"""

from __future__ import annotations

import re
from contextvars import ContextVar
from dataclasses import dataclass
from typing import Any, Self

from clearcrew._keys import register_token

_MAX_ERROR_BYTES = 10_000
_REJECTED = -32601, -32602  # JSON-RPC's codes for an unknown method, and for invalid parameters
_INVALID_REQUEST = -32600  # which the SDK also makes up for an HTTP success that it cannot read
# The protocol says 404, but servers that follow the TypeScript SDK's examples say this in a 400.
_NO_SESSION = re.compile(r"(?i)no valid session id|server not initialized")


@dataclass
class Delivery:
    """One request's way to a server, or a connection's first requests."""

    was_written: bool = False  # the transport took it
    was_accepted: bool = False  # a POST got a 2xx
    status: int | None = None  # of the last POST, if that failed
    said: str = ""  # the body that came with `status`
    lost_session: bool = False

    def never_arrived(self, error: BaseException) -> bool:
        """Whether it is certain that no tool ran, and a new connection may do better."""
        import httpx2
        from mcp.shared.exceptions import ConnectionClosedError

        if self.was_accepted:
            return False
        if self.lost_session or isinstance(error.__cause__, httpx2.ConnectError | httpx2.ConnectTimeout):
            return True
        return isinstance(error, ConnectionClosedError) and not self.was_written

    def is_in_doubt(self, error: BaseException) -> bool:
        code = getattr(error, "code", None)
        if self.status:
            return self.status >= 500 or self.was_accepted
        if code in _REJECTED or (code == _INVALID_REQUEST and not self.was_accepted):
            return False
        return not self.never_arrived(error)


current_delivery: ContextVar[Delivery] = ContextVar("current_delivery")


class WatchedWriter:
    """The SDK's stream of outgoing messages."""

    def __init__(self, stream: Any) -> None:
        self._stream = stream

    async def send(self, message: Any, /) -> None:
        await self._stream.send(message)
        current_delivery.get().was_written = True

    async def aclose(self) -> None:
        await self._stream.aclose()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.aclose()


async def note_request(request: Any) -> None:
    if token := request.headers.get("Authorization"):  # that of an `auth` object is seen nowhere else
        register_token(token)
    if await _is_message(request):  # it may be sent again with a new token, and the refusal then says nothing
        delivery = current_delivery.get()
        delivery.status, delivery.said, delivery.lost_session = None, "", False


async def note_response(response: Any) -> bool:
    """Returns whether the server refused a message."""
    request = response.request
    if not await _is_message(request):
        return False
    delivery = current_delivery.get()
    delivery.was_accepted |= response.is_success
    if not response.is_error:
        return False
    delivery.status = response.status_code
    kind, length = response.headers.get("Content-Type", ""), response.headers.get("Content-Length", "")
    # The SDK reads any JSON whole. Another body may be a page, or have no end.
    if "json" in kind or ("html" not in kind and length.isdecimal() and int(length) <= _MAX_ERROR_BYTES):
        delivery.said = (await response.aread()).decode(errors="replace")
    has_session = "Mcp-Session-Id" in request.headers or "session" in request.url.query.decode().lower()
    is_unknown = delivery.status == 404 or (delivery.status == 400 and _NO_SESSION.search(delivery.said))
    delivery.lost_session = has_session and bool(is_unknown)
    return True


async def _is_message(request: Any) -> bool:
    """The same client makes OAuth's requests."""
    return request.method == "POST" and b'"jsonrpc"' in await request.aread()


def advice_for(status: int) -> str:
    if status == 401:
        return "It needs a valid key: pass headers={'Authorization': 'Bearer <key>'}, or auth= for OAuth."
    if status == 403:
        return "It does not allow this. Check the key in headers= or auth=, and its rights or scopes."
    if 300 <= status < 400 or status in (404, 405):
        return "Check the url, which usually ends in /mcp or /sse."
    if status == 429:
        return "It has had too many requests. Try later."
    return "Try later, or look at its log." if status >= 500 else ""
