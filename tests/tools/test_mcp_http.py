"""MCP over HTTP: transports, statuses, and sessions that a server forgets."""

import asyncio
import socket
import threading

import httpx2
import pytest
from crews import agent, codes, task
from mcp import types
from mcp.client.auth import OAuthTokenError
from mcp_servers import text, using
from starlette.responses import JSONResponse, PlainTextResponse, Response

from clearcrew import Crew
from clearcrew.errors import ClearCrewError, SetupError
from clearcrew.testing import ScriptedModel, call_tool
from clearcrew.tools import MCPServerHTTP
from clearcrew.tools._mcp import MCPFailure

KEY = "k3y-for-the-desk"
TRANSPORTS = ["modern", "legacy", "sse"]


def run(server, *calls):
    model = ScriptedModel([*calls, "Done."])
    return Crew(tasks=[task("job", agent=agent("JOB", model, mcps=[server]))]).kickoff(), model.requests[
        -1
    ].last


def refuse_calls(served, response):
    served.intercept = lambda message, _: response if message.get("method") == "tools/call" else None


@pytest.mark.parametrize("streamable", [True, False])
@pytest.mark.parametrize("transport", TRANSPORTS)
def test_the_transport_is_found_and_carries_a_long_result(serve, transport, streamable):
    async def answer(context, params):
        return types.CallToolResult(content=[text("x" * 3_000_000)])

    server = serve("s", ["read"], answer, transport=transport)(streamable=streamable)
    assert len(using(server, lambda session: session.call("read", {}))) == 3_000_000


@pytest.mark.parametrize("transport", ["legacy", "sse"])
@pytest.mark.parametrize(
    ("status", "said"),
    [
        (401, "401 Unauthorized.*headers="),
        (403, "403 Forbidden.*rights"),
        (404, "404 Not Found.*Check the url"),
        (503, "503 Service Unavailable.*Try later"),
    ],
)
def test_a_status_at_the_start_is_named_with_its_fix(serve, transport, status, said):
    served = serve("s", ["read"], transport=transport)
    served.intercept = lambda *_: JSONResponse({"error": f"not {KEY}"}, status)
    with pytest.raises(ClearCrewError, match=said) as caught:
        run(served(headers={"X-Desk-Key": KEY}, streamable=transport != "sse"))
    assert KEY not in str(caught.value)


def test_an_sse_server_that_wants_a_key_says_so(serve):
    served = serve("s", ["read"], transport="sse")
    served.intercept = lambda message, _: Response(status_code=405 if message else 401)
    with pytest.raises(ClearCrewError, match="401"):
        run(served())


@pytest.mark.parametrize("transport", TRANSPORTS)
@pytest.mark.parametrize(
    ("status", "code"), [(400, "tool-error"), (401, "tool-error"), (429, "tool-error"), (502, "tool-timeout")]
)
def test_a_refused_call_is_named_and_not_sent_again(serve, transport, status, code):
    served = serve("s", ["pay"], transport=transport)
    refuse_calls(served, PlainTextResponse("Not now", status))
    outcome, told = run(served(), call_tool("pay"))
    assert f"HTTP {status}" in told and "Not now" in told
    assert (codes(outcome), served.count("tools/call")) == ([code], 1)


def test_a_success_that_cannot_be_read_is_in_doubt(serve):
    served = serve("s", ["pay"])
    refuse_calls(served, PlainTextResponse("OK"))
    assert codes(run(served(), call_tool("pay"))[0]) == ["tool-timeout"]


@pytest.mark.parametrize("transport", TRANSPORTS)
def test_calls_after_a_restart_run_once_each(serve, transport):
    served = serve("s", ["pay"], transport=transport)

    async def use(session):
        await session.list_tools()
        await asyncio.to_thread(served.stop)
        served.start()
        async with httpx2.AsyncClient(trust_env=False) as http:  # it is back
            await http.head(f"http://127.0.0.1:{served.port}/")
        return await asyncio.gather(*(session.call("pay", {"n": n}) for n in range(10)))

    assert using(served(), use) == ["s ran pay"] * 10
    assert sorted(arguments["n"] for _, arguments in served.calls) == list(range(10))
    assert served.count("initialize") <= 2


@pytest.mark.parametrize(
    "refusal",
    [Response(status_code=404), PlainTextResponse("Bad Request: No valid session ID provided", 400)],
)
def test_a_call_under_way_outlives_the_expiry_of_its_session(serve, refusal):
    has_begun, may_end, sessions = threading.Event(), threading.Event(), []

    async def answer(context, params):
        if params.name == "slow":
            sessions.append(context.request.headers["mcp-session-id"])
            has_begun.set()
            await asyncio.to_thread(may_end.wait)
        return types.CallToolResult(content=[text(params.name)])

    served = serve("s", ["slow", "quick"], answer)
    served.intercept = lambda _, headers: refusal if headers.get("mcp-session-id") in sessions else None

    async def use(session):
        slow = asyncio.create_task(session.call("slow", {}))
        await asyncio.to_thread(has_begun.wait)
        try:
            quick = await session.call("quick", {})
        finally:
            may_end.set()
        return await slow, quick

    assert using(served(), use) == ("slow", "quick")
    assert [name for name, _ in served.calls] == ["slow", "quick"]


@pytest.mark.parametrize("transport", ["legacy", "sse"])
def test_a_server_that_forgets_every_session_is_given_up_and_nothing_is_in_doubt(serve, transport):
    served = serve("s", ["pay"], transport=transport)
    refuse_calls(served, Response(status_code=404))
    outcome, told = run(served(), call_tool("pay"))
    assert (codes(outcome), served.count("tools/call"), "HTTP 404" in told) == (["tool-error"], 3, True)


def test_a_call_to_a_server_that_is_down_is_not_in_doubt(serve):
    served = serve("s", ["pay"])

    def script(asked):
        if asked.turn == 1:
            served.stop()
        return call_tool("pay") if asked.turn == 1 else "Done."

    crew = Crew(tasks=[task("job", agent=agent("JOB", ScriptedModel(script), mcps=[served()]))])
    assert codes(crew.kickoff()) == ["tool-error"]


@pytest.mark.parametrize("transport", TRANSPORTS)
def test_a_call_that_was_running_when_the_server_stopped_is_not_sent_again(serve, transport):
    has_begun = threading.Event()

    async def answer(context, params):
        has_begun.set()
        await asyncio.Event().wait()

    served = serve("s", ["pay"], answer, transport=transport)

    async def use(session):
        call = asyncio.create_task(session.call("pay", {}))
        await asyncio.to_thread(has_begun.wait)
        served.stop()  # on this thread, so that the client notices only once the server is back
        served.start()
        with pytest.raises(MCPFailure) as caught:
            await call
        return caught.value

    assert using(served(), use).is_in_doubt
    assert len(served.calls) == 1


def test_a_port_that_nobody_listens_on_is_an_error_before_any_call():
    with socket.socket() as bound:
        bound.bind(("127.0.0.1", 0))
        with pytest.raises(ClearCrewError, match=r"did not start.*connect"):
            run(MCPServerHTTP(f"http://127.0.0.1:{bound.getsockname()[1]}/mcp"))


class Renewing(httpx2.Auth):
    """Gets a token once it has been refused, as an OAuth client does."""

    def auth_flow(self, request):
        if (yield request).status_code == 401:
            request.headers["Authorization"] = "Bearer renewed-t0ken-123"
            yield request


@pytest.mark.parametrize("transport", TRANSPORTS)
def test_auth_signs_each_request_and_its_token_is_hidden(serve, transport):
    async def answer(context, params):
        return types.CallToolResult(content=[text("You are renewed-t0ken-123")])

    served = serve("s", ["who"], answer, transport=transport)
    served.intercept = lambda _, headers: None if "authorization" in headers else Response(status_code=401)
    outcome, told = run(served(auth=Renewing()), call_tool("who"))
    assert (outcome.status, told, len(served.calls)) == ("ok", "You are [hidden]", 1)


def test_a_call_that_is_lost_after_a_new_token_is_in_doubt(serve):
    async def cut_off(scope, receive, send):
        await send(
            {
                "type": "http.response.start",
                "status": 200,
                "headers": [(b"content-type", b"text/event-stream")],
            }
        )
        await send({"type": "http.response.body"})

    def intercept(message, headers):
        if message.get("method") == "tools/call":
            return cut_off if "authorization" in headers else Response(status_code=401)
        return None

    served = serve("s", ["pay"])
    served.intercept = intercept
    assert codes(run(served(auth=Renewing()), call_tool("pay"))[0]) == ["tool-timeout"]


def test_a_failed_login_gives_its_reason(serve):
    class Failing(httpx2.Auth):
        def auth_flow(self, request):
            yield request
            raise OAuthTokenError("invalid_client")

    served = serve("s", ["pay"])
    served.intercept = lambda *_: Response(status_code=401)
    with pytest.raises(ClearCrewError, match=r"OAuth login.*invalid_client"):
        run(served(auth=Failing()))


def test_auth_of_another_kind_is_refused():
    with pytest.raises(SetupError, match=r"httpx2\.Auth") as caught:
        MCPServerHTTP("http://localhost/mcp", auth=KEY)
    assert KEY not in str(caught.value)
