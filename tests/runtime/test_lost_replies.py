"""The errors of real HTTP clients tell a request that got no answer from one that had no effect."""

import asyncio
import importlib
import socket
import struct
import threading
import urllib.request

import aiohttp
import pytest
from crews import codes, solo

from clearcrew.testing import ScriptedModel, call_tool

REPLIES = {
    "closed": b"",
    "garbled": b"HTT",
    "half": b"HTTP/1.1 200 OK\r\nContent-Length: 9\r\n\r\npa",
    **{str(status): b"HTTP/1.1 %d No\r\nContent-Length: 0\r\n\r\n" % status for status in (400, 502, 524)},
}


def by_urllib(url, seconds):
    with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(url, timeout=seconds) as reply:
        reply.read()


def by_requests(url, seconds):
    with importlib.import_module("requests").Session() as session:
        session.trust_env = False
        session.post(url, timeout=seconds).raise_for_status()


def by_httpx(url, seconds):
    importlib.import_module("httpx").post(url, timeout=seconds, trust_env=False).raise_for_status()


def by_aiohttp(url, seconds):
    async def post():
        async with aiohttp.ClientSession(timeout=aiohttp.ClientTimeout(seconds)) as session:
            await (await session.post(url, raise_for_status=True)).read()

    asyncio.run(post())


def serve_once(server, how):
    with server.accept()[0] as connection:
        connection.recv(65536)
        if how == "reset":
            connection.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
        else:
            connection.sendall(REPLIES[how])


@pytest.mark.parametrize("how", [*REPLIES, "reset", "silent", "refused"])
@pytest.mark.parametrize("client", [by_urllib, by_requests, by_httpx, by_aiohttp])
def test_call_is_in_doubt_if_its_request_was_sent_and_not_answered(client, how):
    pytest.importorskip(client.__name__.removeprefix("by_"))
    with socket.socket() as server:
        server.bind(("127.0.0.1", 0))
        if how != "refused":
            server.listen()
        if how not in ("refused", "silent"):
            threading.Thread(target=serve_once, args=(server, how), daemon=True).start()

        def pay():
            client(f"http://127.0.0.1:{server.getsockname()[1]}", 0.05 if how == "silent" else 30)

        result = solo(ScriptedModel([call_tool("pay"), "Done."]), [pay]).kickoff()
    assert codes(result) == ["tool-error" if how in ("400", "refused") else "tool-timeout"]


@pytest.mark.parametrize(
    ("message", "code"),
    [
        ("Connection lost while waiting for the bank", "tool-timeout"),
        ("Lost connection to MySQL server during query", "tool-timeout"),
        ("server closed the connection unexpectedly", "tool-timeout"),
        ("Connection closed by server.", "tool-timeout"),
        ("Connection refused", "tool-error"),
    ],
)
def test_an_error_whose_words_alone_tell_of_a_lost_connection_is_in_doubt(message, code):
    def pay():
        raise ConnectionError(message)

    assert codes(solo(ScriptedModel([call_tool("pay"), "Done."]), [pay]).kickoff()) == [code]
