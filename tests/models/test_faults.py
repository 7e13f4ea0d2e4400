import json
import socket
import struct
from pathlib import Path

import pytest
from crews import solo
from models.servers import KEY, chat, delta, hello

from clearcrew import LLM
from clearcrew.errors import ClearCrewError
from clearcrew.tools import tool

pytestmark = pytest.mark.usefixtures("no_pauses")
HEADER = "tenant-secret-42"


def error(status, message, **fields):
    def answer(request):
        quoted = f"{message} (you sent {request.headers['Authorization']} and {request.headers['X-Tenant']})"
        request.answer({"error": {"message": quoted, **fields}}, status)

    return answer


def reset(request):
    request.connection.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
    socket.close(request.connection.detach())


def endless(request):
    request.begin()
    while True:
        request.wfile.write(b" " * 2**20)


def trickle(request):
    request.stream()
    while not request.server.ended.wait(0.01):
        request.wfile.write(b": ping\n\n")


def stall(request):
    request.stream(delta("Hel"))
    request.hang()


def error_in_stream(request):
    request.stream(delta("Hel"), {"error": {"message": f"Overloaded, {KEY}", "type": "server_error"}})


def page(status):
    return lambda r: r.answer(f"<html><body>Gateway trouble {KEY}</body></html>", status, kind="text/html")


STREAM = {"stream": True}
FAULTS = {  # what the server does, settings, requests, code, words of the message
    "401": (error(401, "Incorrect API key"), {}, 1, "auth", "Incorrect API key"),
    "429 credit": (error(429, "No credit", type="insufficient_quota"), {}, 1, "quota", "No credit"),
    "400": (error(400, "Unknown field"), {}, 1, "bad-request", "Unknown field"),
    "500": (error(500, "Oops"), {}, 3, "unavailable", "HTTP 500"),
    "529": (error(529, "Overloaded"), {}, 3, "unavailable", "HTTP 529"),
    "500 to a stream": (error(500, "Oops"), STREAM, 3, "unavailable", "HTTP 500"),
    "reset": (reset, {}, 3, "unavailable", "failed 3 times"),
    "hang": (lambda r: r.hang(), {"timeout": 1}, 3, "unavailable", "no reply within 1 s"),
    "stalled stream": (stall, STREAM | {"idle_timeout": 1}, 3, "unavailable", "silent for 1 s"),
    "only pings": (trickle, STREAM | {"timeout": 1}, 3, "unavailable", "no reply within 1 s"),
    "cut stream": (lambda r: r.stream(delta("Hel")), STREAM, 3, "unavailable", "stream"),
    "error in a 200 stream": (error_in_stream, STREAM, 3, "unavailable", "Overloaded"),
    "error in a 200 body": (error(200, "Overloaded"), {}, 3, "unavailable", "Overloaded"),
    "html 502": (page(502), {}, 3, "unavailable", "HTTP 502"),
    "html 200": (page(200), {}, 3, "unavailable", "Gateway trouble"),
    "empty choices": (lambda r: r.answer({"choices": []}), {}, 3, "unavailable", "choices"),
    "empty body": (lambda r: r.answer(""), {}, 3, "unavailable", "empty"),
    "deep json": (lambda r: r.answer("[" * 200_000), {}, 3, "unavailable", "unreadable"),
    "short body": (lambda r: r.answer("{", Content_Length="99"), {}, 3, "unavailable", "payload"),
    "endless": (endless, {}, 1, "unavailable", "64 MiB"),
    "redirect": (lambda r: r.answer("", 307, Location="/elsewhere"), {}, 1, "bad-request", "redirect"),
}


def llm_at(server, **settings):
    return LLM(
        "m", base_url=server.url, api_key=KEY, extra_headers={"X-Tenant": HEADER}, max_retries=2, **settings
    )


def failure_of(crew):
    with pytest.raises(ClearCrewError) as caught:
        crew.kickoff()
    return str(caught.value)


def on_disk():
    return b"".join(file.read_bytes() for file in Path(".clearcrew").glob("*.db*") if file.is_file()).decode(
        "latin-1"
    )


@pytest.mark.parametrize("name", FAULTS)
def test_fault_has_bounded_requests_a_name_and_no_secret(name, serve, sql, capfd):
    behaviour, settings, requests, code, words = FAULTS[name]
    server = serve(behaviour)
    message = failure_of(solo(llm_at(server, **settings)))
    assert len(server.requests) == requests
    assert words in message
    assert sql("select layer, code from findings") == [("provider", code)]
    assert sql("select count(*) from model_calls") == [(requests,)]
    everything = message + on_disk() + "".join(capfd.readouterr())
    assert KEY not in everything and HEADER not in everything


@pytest.mark.parametrize("name", [name for name, row in FAULTS.items() if row[2] > 1 and not row[1]])
def test_passing_fault_costs_one_more_request(name, serve):
    server = serve(FAULTS[name][0], hello)
    assert solo(llm_at(server)).kickoff().raw == "Hello."
    assert len(server.requests) == 2


@tool
def refund(amount: int) -> str:
    """Refund an amount."""
    Path("refunded").write_text(str(amount))
    return f"Refunded {amount}."


def test_bad_tool_json_runs_nothing_and_ends(serve, sql):
    call = {"id": "c", "type": "function", "function": {"name": "refund", "arguments": '{"amount": 12'}}
    server = serve(lambda r: r.answer(chat(None, tool_calls=[call])), hello)
    assert solo(llm_at(server), [refund]).kickoff().raw == "Hello."
    assert len(server.requests) == 2
    assert not Path("refunded").exists()
    assert ("tool-arguments",) in sql("select code from findings")


def test_server_without_tools_is_told_the_way_out(serve):
    server = serve(error(400, "gemma:2b does not support tools"))
    assert "native_tools=False" in failure_of(solo(llm_at(server), [refund]))


def test_tools_work_without_native_support(serve):
    written = json.dumps({"tool": "refund", "arguments": {"amount": 5}})
    considered = written.replace("5", "500")
    server = serve(lambda r: r.answer(chat(f"<think>\n{considered}\n</think>\n{written}")), hello)
    assert solo(llm_at(server, native_tools=False), [refund]).kickoff().raw == "Hello."
    assert Path("refunded").read_text() == "5"
    assert all("tools" not in request.body for request in server.requests)


@pytest.mark.parametrize(
    "behaviour",
    [
        hello,
        lambda r: r.stream(delta("Hel"), delta("lo.", "stop")),
        lambda r: r.stream(delta("Hel"), delta("lo.", "stop"), kind="text/plain"),
    ],
    ids=["plain json", "stream", "mislabelled stream"],
)
@pytest.mark.parametrize("stream", [True, False])
def test_reply_is_read_in_whichever_form_it_comes(behaviour, stream, serve):
    server = serve(behaviour)
    assert llm_at(server, stream=stream).call("Hi") == "Hello."
    assert server.requests[0].body.get("stream", False) is stream


@pytest.mark.parametrize("padding", range(370, 400, 6))
def test_no_part_of_a_key_survives_a_clipped_message(padding, serve):
    server = serve(lambda r: r.stream({"error": {"message": f"{'x' * padding} {KEY} and more"}}))
    assert KEY[:8] not in failure_of(solo(llm_at(server, stream=True)))


def test_credentials_in_a_url_are_sent_but_never_shown(serve):
    server = serve(lambda r: r.answer(f"{r.path} {r.headers['Authorization']} pass/word9", 401))
    url = server.url.replace("//", "//ann:pass%2Fword9@") + "/v1?sig=signed-0123"
    everything = failure_of(solo(LLM("m", base_url=url))) + on_disk()
    (request,) = server.requests
    assert request.path == "/v1/chat/completions?sig=signed-0123"
    assert request.headers["Authorization"] == "Basic YW5uOnBhc3Mvd29yZDk="
    assert [secret for secret in ("word9", "signed-0123", "YW5uOnBh") if secret in everything] == []


def test_token_is_not_shown(serve):
    server = serve(error(401, "Expired"))
    assert KEY not in failure_of(solo(LLM("m", base_url=server.url, api_key=lambda: KEY))) + on_disk()


@pytest.mark.parametrize("key", ["sk-first\nsecond", "sk-first’second"])
@pytest.mark.parametrize("given", [str, lambda key: lambda: key], ids=["text", "function"])
def test_mangled_key_is_refused_unseen(key, given, serve):
    server = serve()
    message = failure_of(solo(LLM("m", base_url=server.url, api_key=given(key))))
    assert "line break" in message and "sk-first" not in message
    assert server.requests == []
