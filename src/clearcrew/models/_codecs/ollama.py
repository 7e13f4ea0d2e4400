"""Ollama's own chat API: the only one of its routes on which silent truncation can be switched off."""

from __future__ import annotations

from clearcrew._findings import Fault
from clearcrew._json import Json
from clearcrew._text import clip
from clearcrew._types import Message, Reply, Request, StopReason, Tokens
from clearcrew.models import _prompts
from clearcrew.models._codecs.base import (
    Codec,
    CodecOptions,
    StreamAssembler,
    arguments_object,
    as_list,
    inline_image,
    join_text,
    optional_text,
    result_text,
    token_count,
    tool_call,
)
from clearcrew.models._codecs.chat import function_tool
from clearcrew.models._codecs.framing import StreamParser
from clearcrew.models._images import label_of

_STOPS: dict[str | None, StopReason] = {None: "end", "stop": "end", "length": "truncated"}
_NOT_OPTIONS = ("think", "keep_alive", "logprobs", "top_logprobs")


class OllamaCodec(Codec):
    API = "ollama"
    PATH = "/api/chat"

    def base_path(self, path: str) -> str:
        return path.removesuffix("/v1")

    def stream_parser(self) -> StreamParser:
        return StreamParser(ndjson=True)

    def encode(self, request: Request, options: CodecOptions) -> dict[str, Json]:
        ollama_options = _ollama_options(options)
        body: dict[str, Json] = {"model": options.model, "truncate": False, "shift": False}
        body |= {key: ollama_options.pop(key) for key in _NOT_OPTIONS if key in ollama_options}
        if request.tools and not request.must_answer:  # there is no other way to forbid calls
            body["tools"] = [function_tool(tool, options.quirks) for tool in request.tools]
        body["messages"] = [
            self._native_turn(message, options) or _message(message) for message in request.messages
        ]
        if request.schema and options.quirks.response_format == "json_object":
            body["format"] = "json"
        elif request.schema and options.quirks.response_format == "json_schema":
            body["format"] = request.schema
        if request.max_tokens:
            ollama_options["num_predict"] = request.max_tokens
        if ollama_options:
            body["options"] = ollama_options
        body["stream"] = request.stream  # it streams unless told not to
        return body

    def _read_reply(self, body: dict[str, Json], options: CodecOptions) -> Reply:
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
        reply = Reply(
            optional_text(message.get("content")), calls, _STOPS.get(body.get("done_reason"), "unknown")
        )
        if calls and message.get("thinking"):
            reply.native = self._as_native(
                _message(reply.message) | {"thinking": message["thinking"]}, options
            )
        return reply

    def _read_tokens(self, body: Json) -> Tokens:
        if not body.keys() & {"prompt_eval_count", "eval_count"}:  # a count of zero is left out
            raise KeyError
        return Tokens(token_count(body, "prompt_eval_count"), token_count(body, "eval_count"))

    def assembler(self, options: CodecOptions) -> StreamAssembler:
        return _OllamaAssembler(self, options)


def _ollama_options(options: CodecOptions) -> dict[str, Json]:
    ollama_options = dict(options.sampling)
    ollama_options |= ollama_options.pop("options", {})
    if options.context_window:
        ollama_options.setdefault("num_ctx", options.context_window)
    if "stop" in ollama_options:
        ollama_options["stop"] = as_list(ollama_options["stop"])
    if (thinking := ollama_options.pop("thinking", None)) is not None:
        ollama_options["think"] = (
            thinking.get("type") != "disabled" if isinstance(thinking, dict) else bool(thinking)
        )
    if effort := ollama_options.pop("reasoning_effort", None):
        ollama_options["think"] = {"none": False, "minimal": "low", "xhigh": "high"}.get(effort, effort)
    return ollama_options


def _message(message: Message) -> dict[str, Json]:
    item: dict[str, Json] = {"role": message.role, "content": result_text(message)}
    if message.images:
        item["images"] = [_image(url) for url in message.images]
    if len(message.images) > 1 and all(labels := [label_of(message, url) for url in message.images]):
        item["content"] += _prompts.IMAGES_IN_ORDER.format(labels=", ".join(labels))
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


class _OllamaAssembler(StreamAssembler):
    def __init__(self, codec: Codec, options: CodecOptions) -> None:
        super().__init__(codec, options)
        self._text: list[str] = []
        self._thinking: list[str] = []
        self._calls: list[Json] = []

    def _add_event(self, event: Json) -> str:
        message = event.get("message") or {}
        self._text.append(optional_text(message.get("content")))
        self._thinking.append(optional_text(message.get("thinking")))
        self._calls += message.get("tool_calls") or ()
        if self._ended and (self._text[-1] or message.get("tool_calls")):
            raise ValueError  # a second reply
        if event.get("done") and not self._ended:
            self._body = dict(event)
            self._ended = True
        return self._text[-1]

    def _complete(self) -> None:
        text, thinking = join_text(self._text), join_text(self._thinking)
        self._body["message"] = {"content": text, "thinking": thinking, "tool_calls": self._calls}


CODEC = OllamaCodec()
