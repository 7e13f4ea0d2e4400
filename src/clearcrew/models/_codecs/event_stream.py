"""AWS's binary event stream, from chunks that may be cut at any byte.

A frame is a prelude (its own length, its headers' length, and a CRC of those two), the headers, the payload,
and a CRC of all that. The framing is read here since a bearer token needs no botocore.
"""

from __future__ import annotations

import struct
from zlib import crc32

from clearcrew._findings import Fault
from clearcrew._json import Json
from clearcrew.models._codecs.framing import (
    MAX_EVENT_BYTES,
    StreamParser,
    early_end_fault,
    oversize_event_fault,
    parse_event,
)

_PRELUDE = struct.Struct(">III")
_CRC_BYTES = 4
_FIXED_SIZES = {0: 0, 1: 0, 2: 1, 3: 2, 4: 4, 5: 8, 8: 8, 9: 16}  # of a header's value, by its type
_BYTES, _STRING = 6, 7  # the types whose length comes before the value

# An exception in a stream has no status of its own. These are what it would have had before the stream began.
_STATUSES = {
    "validationexception": 400,
    "accessdeniedexception": 403,
    "resourcenotfoundexception": 404,
    "throttlingexception": 429,
}


class EventStreamParser(StreamParser):
    """Gives each event as `{its type: its payload}`, as boto3 does, and each exception as `{"error": ...}`."""

    def __init__(self) -> None:
        super().__init__()
        self._buffer = bytearray()

    def feed(self, chunk: bytes) -> list[Json]:
        self._buffer += chunk
        events = []
        while len(self._buffer) >= _PRELUDE.size:
            length, headers_length, checksum = _PRELUDE.unpack_from(self._buffer)
            headers_end, payload_end = _PRELUDE.size + headers_length, length - _CRC_BYTES
            if crc32(self._buffer[: _PRELUDE.size - _CRC_BYTES]) != checksum or headers_end > payload_end:
                raise _damaged_fault()
            if length > MAX_EVENT_BYTES:
                raise oversize_event_fault()
            if len(self._buffer) < length:
                break
            frame = bytes(self._buffer[:length])
            del self._buffer[:length]
            if crc32(frame[:payload_end]) != int.from_bytes(frame[payload_end:]):
                raise _damaged_fault()
            headers = _read_headers(frame[_PRELUDE.size : headers_end])
            events.append(_read_event(headers, frame[headers_end:payload_end]))
        return events

    def close(self) -> list[Json]:
        if self._buffer:
            raise early_end_fault()
        return []


def _read_headers(data: bytes) -> dict[str, str]:
    """The headers whose values are text."""
    headers, position = {}, 0
    try:
        while position < len(data):
            name_end = position + 1 + data[position]
            name, kind, start = data[position + 1 : name_end], data[name_end], name_end + 1
            if kind in (_BYTES, _STRING):
                size, start = int.from_bytes(data[start : start + 2]), start + 2
            else:
                size = _FIXED_SIZES[kind]
            position = start + size
            if kind == _STRING:
                headers[name.decode()] = data[start:position].decode()
    except (LookupError, ValueError):
        raise _damaged_fault() from None
    if position != len(data):
        raise _damaged_fault()
    return headers


def _read_event(headers: dict[str, str], payload: bytes) -> Json:
    if headers.get(":message-type", "event") == "event":
        return {headers.get(":event-type", ""): parse_event(payload) if payload else {}}
    kind = headers.get(":exception-type") or headers.get(":error-code") or "an unnamed exception"
    try:
        details = parse_event(payload)
    except Fault:
        details = None
    if not isinstance(details, dict):
        details = {"message": headers.get(":error-message") or payload.decode(errors="replace")}
    said = [kind, details.get("message") or details.get("Message"), details.get("originalMessage")]
    message = ": ".join([str(each) for each in said if each])
    status = _STATUSES.get(kind.lower()) or (429 if details.get("originalStatusCode") == 429 else 500)
    return {"error": {"code": status, "message": message}}


def _damaged_fault() -> Fault:
    fix = "Check that the base URL leads to the API, and that no proxy changes its replies."
    return Fault("unavailable", "a frame of the event stream is damaged", fix, retry=True)
