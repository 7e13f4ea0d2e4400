"""Ollama's own chat API: the only one of its routes on which silent truncation can be switched off."""

from __future__ import annotations

from clearcrew._findings import Fault
from clearcrew._json import Json
from clearcrew._text import clip
from clearcrew._types import Message, Reply, Request, StopReason, Tokens
from clearcrew.models._codecs.base import (
    Assembler,
    Codec,
    Target,
    arguments_object,
    as_list,
    count,
    inline_image,
    result_text,
    string,
    tool_call,
)
from clearcrew.models._codecs.chat import function_tool

_STOPS: dict[str | None, StopReason] = {None: "end", "stop": "end", "length": "truncated"}
_NOT_OPTIONS = ("think", "keep_alive", "logprobs", "top_logprobs")


class Ollama(Codec):
    API = "ollama"
    PATH = "/api/chat"

    def encode(self, request: Request, target: Target) -> dict[str, Json]:
        options = _options(target)
        body: dict[str, Json] = {"model": target.model, "truncate": False, "shift": False}
        body |= {key: options.pop(key) for key in _NOT_OPTIONS if key in options}
        if request.tools and not request.must_answer:  # there is no other way to forbid calls
            body["tools"] = [function_tool(tool, target.quirks) for tool in request.tools]
        body["messages"] = [self._kept(message, target) or _message(message) for message in request.messages]
        if request.schema and "no_schema" not in target.quirks:
            body["format"] = "json" if "json_object" in target.quirks else request.schema
        if request.max_tokens:
            options["num_predict"] = request.max_tokens
        if options:
            body["options"] = options
        body["stream"] = request.stream  # it streams unless told not to
        return body

    def _read(self, body: dict[str, Json], target: Target) -> Reply:
        message = body["message"]
        if body.get("done") is False:
            raise Fault("unavailable", "the model stopped before its reply ended", "Try again.", retry=True)
        calls = [
            tool_call(
                call.get("id"),
                call["function"]["name"],
                call["function"].get("arguments"),
                (body.get("created_at"), n),
            )
            for n, call in enumerate(message.get("tool_calls") or ())
        ]
        reply = Reply(string(message.get("content")), calls, _STOPS.get(body.get("done_reason"), "unknown"))
        if calls and message.get("thinking"):
            reply.native = self._keep(_message(reply.message) | {"thinking": message["thinking"]}, target)
        return reply

    def _tokens(self, body: Json) -> Tokens:
        if not body.keys() & {"prompt_eval_count", "eval_count"}:  # a count of zero is left out
            raise KeyError
        return Tokens(count(body, "prompt_eval_count"), count(body, "eval_count"))

    def assembler(self, target: Target) -> Assembler:
        return _Stream(self, target)


def _options(target: Target) -> dict[str, Json]:
    options = dict(target.sampling)
    options |= options.pop("options", {})
    if target.context_window:
        options.setdefault("num_ctx", target.context_window)
    if "stop" in options:
        options["stop"] = as_list(options["stop"])
    if (thinking := options.pop("thinking", None)) is not None:
        options["think"] = (
            thinking.get("type") != "disabled" if isinstance(thinking, dict) else bool(thinking)
        )
    if effort := options.pop("reasoning_effort", None):
        options["think"] = {"none": False, "minimal": "low", "xhigh": "high"}.get(effort, effort)
    return options


def _message(message: Message) -> dict[str, Json]:
    item: dict[str, Json] = {"role": message.role, "content": result_text(message)}
    if message.images:
        item["images"] = [_image(url) for url in message.images]
    if message.answers:
        item["tool_name"] = message.answers.name
    if message.calls:
        item["tool_calls"] = [
            {"function": {"name": call.name, "arguments": arguments_object(call)}} for call in message.calls
        ]
    return item


def _image(url: str) -> str:
    if inline := inline_image(url):
        return inline[1]
    fix = "Download the image, and pass the file."
    raise Fault(
        "bad-request",
        f"Ollama does not fetch images, and one is the URL {clip(url.partition('?')[0], 80)}",
        fix,
    )


class _Stream(Assembler):
    def __init__(self, codec: Codec, target: Target) -> None:
        super().__init__(codec, target)
        self._text: list[str] = []
        self._thinking: list[str] = []
        self._calls: list[Json] = []

    def _take(self, event: Json) -> str:
        message = event.get("message") or {}
        self._text.append(string(message.get("content")))
        self._thinking.append(string(message.get("thinking")))
        self._calls += message.get("tool_calls") or ()
        if event.get("done"):
            self._body = dict(event)
            self._ended = True
        return self._text[-1]

    def _complete(self) -> None:
        text, thinking = "".join(self._text), "".join(self._thinking)
        self._body["message"] = {"content": text, "thinking": thinking, "tool_calls": self._calls}


CODEC = Ollama()
