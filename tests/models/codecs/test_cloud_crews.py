"""Crews on Gemini's own API and on Converse, over loopback. Every request passes the official SDK's types."""

import asyncio
import json

import pytest
from models.codecs.clouds import (
    EVENT_STREAM,
    check_converse,
    check_gemini,
    converse,
    converse_events,
    frame,
    frames,
    gemini,
    sse,
)
from models.servers import KEY
from pydantic import BaseModel

from clearcrew import LLM, Agent, Crew, Journal, Task, tool
from clearcrew.errors import RunFailed, RunPaused

SIGNATURE = "c2lnbmF0dXJl" * 40


class Weather(BaseModel):
    city: str
    degrees: int


class GeminiServer:
    model = "gemini/gemini-3.5-flash"
    paths = ("gemini-3.5-flash:generateContent", "gemini-3.5-flash:streamGenerateContent?alt=sse")
    call = gemini({"functionCall": {"name": "look", "args": {"city": "Oslo"}}, "thoughtSignature": SIGNATURE})
    malformed = gemini(reason="MALFORMED_FUNCTION_CALL")
    image = gemini("Here.", {"inlineData": {"mimeType": "image/png", "data": "AAAA"}})
    text = staticmethod(gemini)
    stream_type = "text/event-stream"
    stream_error = sse({"error": {"code": 503, "message": "Overloaded.", "status": "UNAVAILABLE"}})

    @staticmethod
    def check(request):
        check_gemini(request.body)

    @staticmethod
    def pieces(body):
        (candidate,) = body["candidates"]
        parts = candidate["content"]["parts"]
        parts = [each for p in parts for each in ([p["text"][:3], p["text"][3:]] if "text" in p else [p])]
        return [
            *(sse(gemini(part, reason=None)) for part in parts),
            sse(gemini(reason=candidate["finishReason"])),
        ]


class ConverseServer:
    model = "bedrock/us.anthropic.claude-haiku-4-5-20251001-v1:0"
    paths = ("v1%3A0/converse", "v1%3A0/converse-stream")
    call = converse(
        {"reasoningContent": {"reasoningText": {"text": "Hm.", "signature": SIGNATURE}}},
        {"toolUse": {"toolUseId": "t1", "name": "look", "input": {"city": "Oslo"}}},
        reason="tool_use",
    )
    malformed = converse(reason="malformed_tool_use")
    image = converse("Here.", {"image": {"format": "png", "source": {"bytes": "AAAA"}}})
    text = staticmethod(converse)
    stream_type = EVENT_STREAM
    stream_error = frame("serviceUnavailableException", {"message": "Overloaded."}, "exception")

    @staticmethod
    def check(request):
        check_converse(request.body, stream=is_streamed(request))

    @staticmethod
    def pieces(body):
        return [frames([event]) for event in converse_events(body)]


def is_streamed(request):
    return "stream" in request.path.lower()


@pytest.fixture(params=[GeminiServer, ConverseServer])
def api(request):
    return request.param


@pytest.fixture
def start(api, serve):
    """Starts a server that gives these replies, whole or streamed as it is asked. Bytes are a stream as it is."""
    servers = []

    def answering(body):
        def answer(request):
            if not is_streamed(request):
                return request.answer(body)
            request.begin(kind=api.stream_type)
            return request.wfile.write(body if isinstance(body, bytes) else b"".join(api.pieces(body)))

        return answer

    def start_server(*bodies):
        servers.append(serve(*map(answering, bodies)))
        return servers[-1]

    yield start_server
    for request in (request for server in servers for request in server.requests):
        api.check(request)


def crew_on(api, server, *, looked=None, approve=False, stream=None, **task):
    @tool(approve=approve)
    def look(city: str) -> str:
        """The temperature in a city."""
        looked.append(city)
        return "4 degrees"

    llm = LLM(api.model, base_url=server.url, api_key=KEY, stream=stream)
    tools = [] if looked is None else [look]
    agent = Agent(role="Forecaster", goal="Tell the weather", backstory="Brief.", llm=llm, tools=tools)
    return Crew(tasks=[Task(description="Weather in Oslo?", expected_output="A line", agent=agent, **task)])


@pytest.mark.parametrize("stream", [False, True])
def test_a_tool_and_a_typed_result(api, start, stream):
    server, looked = start(api.call, api.text('{"city": "Oslo", "degrees": 4}')), []
    result = crew_on(api, server, looked=looked, stream=stream, output_pydantic=Weather).kickoff()
    assert (result.status, result.pydantic, looked) == ("ok", Weather(city="Oslo", degrees=4), ["Oslo"])
    assert (result.token_usage.prompt_tokens, result.token_usage.completion_tokens) == (200, 20)
    _, second = server.requests
    assert second.path.replace(":0", "%3A0").endswith(api.paths[stream])
    assert SIGNATURE in json.dumps(second.body)
    assert "4 degrees" in json.dumps(second.body)


def test_a_listener_gets_the_answer_in_pieces(api, start):
    crew = crew_on(api, start(api.call, api.text("Blåbær weather.")), looked=[])

    async def listen():
        return [event async for event in crew.stream()]

    events = asyncio.run(listen())
    assert [event.text for event in events if event.type == "text"] == ["Blå", "bær weather."]
    assert events[-1].result.raw == "Blåbær weather."


@pytest.mark.parametrize("stream", [False, True])
def test_a_paused_run_resumes_with_its_signature(api, start, stream):
    server, looked = start(api.call, api.text("Cold.")), []
    with pytest.raises(RunPaused) as paused:
        crew_on(api, server, looked=looked, approve=True, stream=stream).kickoff()
    Journal().resolve(paused.value.run_id, "approve", by="dana")
    result = crew_on(api, server, looked=looked, approve=True, stream=stream).kickoff(
        run_id=paused.value.run_id
    )
    assert (result.raw, result.status, looked, len(server.requests)) == ("Cold.", "ok", ["Oslo"], 2)
    assert SIGNATURE in json.dumps(server.requests[1].body)


def test_a_model_hears_of_its_malformed_call(api, start):
    server, looked = start(api.malformed, api.call, api.text("Cold.")), []
    result = crew_on(api, server, looked=looked).kickoff()
    assert (result.raw, result.status, looked) == ("Cold.", "ok", ["Oslo"])
    assert "malformed" in json.dumps(server.requests[1].body).lower()


def test_malformed_calls_to_the_end_fail_the_run(api, start):
    with pytest.raises(RunFailed, match="tool-arguments"):
        crew_on(api, start(api.malformed), looked=[]).kickoff()


def test_a_stream_that_breaks_is_asked_for_again(api, start, no_pauses):
    half = b"".join(api.pieces(api.text("Wrong."))[:2])
    server = start(half + api.stream_error, half, api.text("Cold."))
    assert crew_on(api, server, stream=True).kickoff().raw == "Cold."
    assert len(server.requests) == 3


def test_an_image_in_the_reply_fails_the_run_at_once(api, start):
    server = start(api.image)
    with pytest.raises(RunFailed, match="only text can be an answer") as raised:
        crew_on(api, server).kickoff()
    assert (raised.value.partial, len(server.requests)) == ("Here.", 1)
