"""AWS's binary framing, against botocore's parser."""

import json
import struct
from zlib import crc32

import pytest
from models.codecs.clouds import converse, converse_events, frame, frames, raw_frame, text_headers

from clearcrew._findings import Fault
from clearcrew.models._codecs.event_stream import EventStreamParser

EVENTS = converse_events(converse("Blåbær 😀"))
RAW = frames(EVENTS)


def test_headers_of_every_type_are_read_as_botocore_reads_them():
    from botocore.eventstream import EventStreamBuffer

    values = [b"", b"", b"1", b"22", b"4444", b"8" * 8, b"\0\2\xff\xff", b"\0\1s", b"t" * 8, b"u" * 16]
    others = b"".join(bytes([1, ord("a") + kind, kind]) + value for kind, value in enumerate(values))
    raw = RAW + raw_frame(others + text_headers({":event-type": "ping", ":message-type": "event"}), b"{}")
    theirs = EventStreamBuffer()
    theirs.add_data(raw)
    wanted = [{message.headers[":event-type"]: json.loads(message.payload)} for message in theirs]
    assert len(wanted) == len(EVENTS) + 1
    for cut in range(len(raw)):
        parser = EventStreamParser()
        assert parser.feed(raw[:cut]) + parser.feed(raw[cut:]) + parser.close() == wanted


def test_any_changed_byte_is_a_fault_that_is_tried_again(play):
    for position in range(len(RAW)):
        with pytest.raises(Fault, match="damaged") as raised:
            play("converse", RAW[:position] + bytes([RAW[position] ^ 1]) + RAW[position + 1 :])
        assert raised.value.retry


@pytest.mark.parametrize(
    "headers", [b"\x05ab", b"\x01a\x0a", b"\x01a\x07\x00\x09short", b"\x01\xff\x07\x00\x00"]
)
def test_headers_that_make_no_sense_are_a_fault(headers):
    with pytest.raises(Fault, match="damaged"):
        EventStreamParser().feed(raw_frame(headers, b"{}"))


@pytest.mark.parametrize(("length", "problem"), [(2**31, "larger than 64 MiB"), (0, "damaged")])
def test_a_frames_length_is_judged_before_its_bytes_come(length, problem):
    prelude = struct.pack(">II", length, 0)
    with pytest.raises(Fault, match=problem):
        EventStreamParser().feed(prelude + struct.pack(">I", crc32(prelude)))


@pytest.mark.parametrize(
    ("kind", "message", "code", "retry"),
    [
        ("throttlingException", "Too many tokens, please wait before trying again.", "rate-limit", True),
        ("serviceUnavailableException", "Bedrock is unable to process your request.", "unavailable", True),
        ("internalServerException", "An internal error.", "unavailable", True),
        (
            "modelStreamErrorException",
            "Model produced invalid sequence as part of ToolUse.",
            "unavailable",
            True,
        ),
        ("validationException", "A field is wrong.", "bad-request", False),
        ("validationException", "Input is too long for requested model.", "context-overflow", False),
    ],
)
def test_an_exception_in_a_stream_gets_its_class(kind, message, code, retry, play):
    with pytest.raises(Fault, match=message) as raised:
        play("converse", frames(EVENTS[:2]) + frame(kind, {"message": message}, "exception"))
    assert (raised.value.code, raised.value.retry) == (code, retry)


def test_an_error_frame_is_read_from_its_headers(play):
    headers = {":message-type": "error", ":error-code": "InternalFailure", ":error-message": "It broke."}
    with pytest.raises(Fault, match="InternalFailure: It broke"):
        play("converse", raw_frame(text_headers(headers), b""))
