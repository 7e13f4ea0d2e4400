"""A Chat Completions server on loopback that answers from a script."""

from __future__ import annotations

import json
import re
from collections.abc import Awaitable, Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import pydantic_core
from aiohttp import web

from clearcrew._json import Json, dumps


@dataclass(frozen=True)
class Asked:
    """One request, as the server received it.

    Attributes:
        body: The request's JSON, in the form of Chat Completions.
        raw: The same, as the text that was sent.
    """

    body: dict[str, Json]
    raw: str = field(repr=False)

    @property
    def messages(self) -> list[dict[str, Json]]:
        """The messages, as dicts with a role and content."""
        return list(self.body["messages"])

    @property
    def text(self) -> str:
        """Every message's text."""
        return "\n".join(map(_text_of, self.messages))

    @property
    def images(self) -> list[str]:
        """The URL of every image, in order."""
        return [
            part["image_url"]["url"] for m in self.messages for part in _parts_of(m) if "image_url" in part
        ]

    @property
    def system(self) -> str:
        """The text of the system messages."""
        return "\n".join(message["content"] for message in self.messages if message["role"] == "system")

    @property
    def last(self) -> str:
        """The last message's text."""
        return _text_of(self.messages[-1])

    @property
    def turn(self) -> int:
        """1 for a conversation's first request, and one more after each reply."""
        return 1 + sum(message["role"] == "assistant" for message in self.messages)

    @property
    def tools(self) -> list[str]:
        """The names of the tools on offer."""
        return [tool["function"]["name"] for tool in self.body.get("tools", ())]

    @property
    def schema(self) -> dict[str, Json] | None:
        """The JSON Schema of the answer, if it is typed."""
        schema: dict[str, Json] | None = (
            self.body.get("response_format", {}).get("json_schema", {}).get("schema")
        )
        return schema

    @property
    def is_decision(self) -> bool:
        """Whether a manager is being asked what to run."""
        return {"run", "then"} <= set((self.schema or {}).get("properties", ()))


def _parts_of(message: dict[str, Json]) -> list[Json]:
    content = message.get("content") or ""
    return content if isinstance(content, list) else [{"text": content}]


def _text_of(message: dict[str, Json]) -> str:
    return "\n".join(part["text"] for part in _parts_of(message) if "text" in part)


@dataclass(frozen=True)
class Answer:
    """A scripted reply that is more than text.

    Attributes:
        text: The reply's text. With a `status` other than 200, the error's message.
        calls: The tools to call: each a name, and its arguments as a dict or as JSON text.
        finish_reason: Why the reply ended, such as "length". By default "stop" or "tool_calls".
        status: The HTTP status.
        headers: The response's headers, such as Retry-After.
    """

    text: str = ""
    calls: Sequence[tuple[str, Mapping[str, Any] | str]] = ()
    finish_reason: str | None = None
    status: int = 200
    headers: Mapping[str, str] = field(default_factory=dict)


def call_tool(name: str, /, **arguments: Any) -> Answer:
    """A reply that calls one tool."""
    return Answer(calls=[(name, arguments)])


def decide(*run: str, then: str = "finish", answer: Sequence[str] | None = None, **more: str) -> Answer:
    """A manager's decision. `more` takes its `reason` and `note`."""
    named = {} if answer is None else {"answer": list(answer)}
    return Answer(dumps({"reason": "as scripted", "run": run, "then": then, **named, **more}))


def as_answer(scripted: Any) -> Answer:
    if isinstance(scripted, Answer):
        return scripted
    return Answer(scripted if isinstance(scripted, str) else pydantic_core.to_json(scripted).decode())


class ScriptedServer:
    """Serves the replies that `answer` gives, and counts the tokens that they report."""

    def __init__(self, answer: Callable[[Asked], Awaitable[Answer]]) -> None:
        self._answer = answer
        self.billed = 0

    async def start(self) -> str:
        self._runner = web.ServerRunner(
            web.Server(self._handle, access_log=None, handler_cancellation=True), shutdown_timeout=0.01
        )
        await self._runner.setup()
        await web.TCPSite(self._runner, "127.0.0.1", 0, backlog=4096).start()
        return f"http://127.0.0.1:{self._runner.addresses[0][1]}/v1"

    async def stop(self) -> None:
        await self._runner.cleanup()

    async def _handle(self, request: web.BaseRequest) -> web.Response:
        raw = (await request.content.read()).decode()
        asked = Asked(json.loads(raw), raw)
        answer = await self._answer(asked)
        if answer.status != 200:
            return web.json_response(
                {"error": {"message": answer.text}}, status=answer.status, headers=answer.headers
            )
        completion = _completion(asked, answer)
        self.billed += completion["usage"]["total_tokens"]
        if asked.body.get("stream"):
            return web.Response(text="".join(_chunks(completion)), content_type="text/event-stream")
        return web.json_response(completion, headers=answer.headers, dumps=dumps)


def _completion(asked: Asked, answer: Answer) -> dict[str, Json]:
    cap = asked.body.get("max_tokens") or asked.body.get("max_completion_tokens")
    text = answer.text[: cap * 4] if cap else answer.text
    message: dict[str, Json] = {"role": "assistant", "content": text or None}
    if answer.calls:
        message["tool_calls"] = [
            {
                "id": f"call_{asked.turn}_{n}",
                "type": "function",
                "function": {"name": name, "arguments": given if isinstance(given, str) else dumps(given)},
            }
            for n, (name, given) in enumerate(answer.calls)
        ]
    finish = "tool_calls" if answer.calls else "stop"
    if text != answer.text:
        finish = "length"
    elif answer.finish_reason:
        finish = answer.finish_reason
    read, written = len(asked.text) // 4 + 1, max(len(text) // 4, 1)
    return {
        "choices": [{"index": 0, "message": message, "finish_reason": finish}],
        "usage": {"prompt_tokens": read, "completion_tokens": written, "total_tokens": read + written},
    }


def _chunks(completion: dict[str, Json]) -> Iterator[str]:
    """The same reply as a stream, a word at a time."""
    [choice] = completion["choices"]
    deltas: list[Json] = [
        {"content": word} for word in re.findall(r"\s*\S+|\s+", choice["message"]["content"] or "")
    ]
    deltas += [
        {"tool_calls": [{"index": n, **call}]}
        for n, call in enumerate(choice["message"].get("tool_calls", ()))
    ]
    events = [{"choices": [{"index": 0, "delta": delta}]} for delta in deltas]
    events.append({"choices": [{"index": 0, "delta": {}, "finish_reason": choice["finish_reason"]}]})
    events.append({"choices": [], "usage": completion["usage"]})
    yield from (f"data: {dumps(event)}\n\n" for event in events)
    yield "data: [DONE]\n\n"
