"""Server-sent events and newline-delimited JSON, from chunks that may be cut at any byte."""

from __future__ import annotations

import json

from clearcrew._findings import Fault
from clearcrew._json import Json
from clearcrew._json_syntax import read_float
from clearcrew._text import clip
from clearcrew._types import Tokens

DONE = "[DONE]"
"""The event that ends a Chat Completions stream. It is the only one that is not JSON on the wire."""

MAX_EVENT_BYTES = 64 * 2**20
_FIELDS = (b"data:", b"event:", b"error:", b"id:", b"retry:", b":")

decode_json = json.JSONDecoder(strict=False, parse_float=read_float).decode
"""A provider's JSON. A long number keeps its digits, since it may be among a tool call's arguments."""


class StreamParser:
    """Cuts one streamed reply into its events, each parsed as JSON."""

    def __init__(self, ndjson: bool = False) -> None:
        self._ndjson = ndjson
        self._line = bytearray()  # the start of a line whose end has not come
        self._data = bytearray()
        self._is_error = False
        self._is_unframed = False
        self._after_return = False

    def feed(self, chunk: bytes) -> list[Json]:
        """The events that this chunk completes."""
        if not chunk:
            return []
        if self._after_return:
            chunk = chunk.removeprefix(b"\n")  # the second half of a CRLF
        self._after_return = chunk.endswith(b"\r")
        lines = chunk.splitlines()
        rest = lines.pop() if lines and not chunk.endswith((b"\n", b"\r")) else b""
        if lines and self._line:
            lines[0] = bytes(self._line) + lines[0]
            self._line.clear()
        self._line += rest
        events: list[Json] = []
        for line in lines:
            self._add_line(line, events)
        if len(self._line) + len(self._data) > MAX_EVENT_BYTES:
            raise oversize_event_fault()
        return events

    def close(self) -> list[Json]:
        """A last event that lacks its line end. Raises `Fault` if it was cut off."""
        try:
            return self.feed(b"\r\n\n")
        except Fault:
            raise early_end_fault() from None

    def _add_line(self, line: bytes, events: list[Json]) -> None:
        line = line.removeprefix(b"\xef\xbb\xbf")
        if self._ndjson:
            if line.strip():
                events.append(parse_event(line))
        elif not line:
            data, is_error = bytes(self._data).strip(), self._is_error
            self._data.clear()
            self._is_error = self._is_unframed = False
            if is_error:
                events.append(_error_event(data))
            elif data:
                events.append(parse_event(data))
        elif line.startswith((b"{", b"[")) or (self._is_unframed and not line.startswith(_FIELDS)):
            # A server that fails may write its error with no framing. Google's runs over several lines.
            self._data += line + b"\n"
            self._is_unframed = True
        else:
            name, _, value = line.partition(b":")
            if name in (b"data", b"error"):  # llama.cpp has sent failures in a field of their own
                self._data += value.removeprefix(b" ") + b"\n"
            if name == b"error" or (name == b"event" and value.strip() == b"error"):
                self._is_error = True


def early_end_fault(tokens: Tokens | None = None) -> Fault:
    fix = "Try again. If it keeps happening, look for a proxy that closes long connections."
    return Fault("unavailable", "the stream ended before the reply did", fix, retry=True, tokens=tokens)


def oversize_event_fault() -> Fault:
    message = f"one event of the stream is larger than {MAX_EVENT_BYTES >> 20} MiB"
    return Fault("unavailable", message, "Check that the base URL leads to the API.")


def parse_event(data: bytes) -> Json:
    try:
        text = data.decode()
        return DONE if text == DONE else decode_json(text)
    except (ValueError, RecursionError):
        message = f"unreadable event in the stream: {clip(data.decode(errors='replace'))}"
        raise Fault("unavailable", message, "Check that the base URL leads to the API.", retry=True) from None


def _error_event(data: bytes) -> Json:
    try:
        event = parse_event(data)
    except Fault:
        event = data.decode(errors="replace")
    if isinstance(event, dict) and event.get("error"):
        return event
    return {"error": event or "the stream reported an error"}
