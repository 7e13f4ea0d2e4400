"""The puppets behind a real HTTP server, for the few programs that go through a provider's codec."""

import threading
from functools import cache

from properties.values import digest
from properties.world import Process

from clearcrew import LLM
from clearcrew.models import Fault, Message, Request, ToolCall, ToolSpec
from clearcrew.testing import Answer, ScriptedModel

STATUSES = {"auth": 401, "bad-request": 400, "context-overflow": 400, "unavailable": 503}
FINISH_REASONS = {"truncated": "length", "refused": "content_filter"}
_starting = threading.Lock()  # `cache` would let two threads start a server each


def llm_over_http(puppet, place, process, *, stream):
    name = f"puppet-{digest(place)}"
    process.puppets[name] = puppet
    # Azure, because it takes the schema of an answer together with tools, and a puppet needs both.
    settings = {"api": "chat", "api_key": "none", "max_retries": 1, "stream": stream}
    with _starting:
        return LLM(f"azure/{name}", base_url=server().base_url, **settings)


@cache
def server():
    return ScriptedModel(answer)


async def answer(asked):
    server().requests.clear()
    try:
        reply = await Process.running.puppets[asked.body["model"]].complete(as_request(asked))
    except Fault as fault:
        return Answer(fault.message, status=STATUSES[fault.code], headers={"retry-after-ms": "1"})
    calls = [(call.name, call.arguments) for call in reply.calls]
    return Answer(reply.text, calls, FINISH_REASONS.get(reply.stop))


def as_request(asked):
    messages = []
    for message in asked.messages:
        functions = [call["function"] for call in message.get("tool_calls", ())]
        calls = [ToolCall("", function["name"], function["arguments"]) for function in functions]
        messages.append(Message(message["role"], message.get("content") or "", calls=calls))
    tools = [ToolSpec(name, "", {}) for name in asked.tools]
    return Request(messages, tools, asked.schema, must_answer=asked.body.get("tool_choice") == "none")
