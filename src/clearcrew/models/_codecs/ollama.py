"""Ollama's own chat API: the only one of its routes on which silent truncation can be switched off."""

from __future__ import annotations

from clearcrew._findings import Fault
from clearcrew._json import Json
from clearcrew._text import clip
from clearcrew._types import Message, Reply, Request, StopReason, Tokens, ToolSpec
from clearcrew.models import _prompts
from clearcrew.models._codecs import ollama_schemas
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
from clearcrew.models._codecs.faults import OLLAMA_CONTEXT_FIX
from clearcrew.models._codecs.framing import StreamParser
from clearcrew.models._codecs.turns import alternate_roles
from clearcrew.models._images import label_of
from clearcrew.models._typed_answer import is_object

_STOPS: dict[str | None, StopReason] = {None: "end", "stop": "end", "length": "truncated"}
_NOT_OPTIONS = ("think", "keep_alive", "logprobs", "top_logprobs")
_SMALLEST_DEFAULT_CONTEXT = 2048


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
            body["tools"] = [_tool(tool) for tool in request.tools]
        body["messages"] = [
            self._native_turn(message, options) or _message(message)
            for message in alternate_roles(request.messages)
        ]
        if "tools" not in body and (format_ := _format(request, options)):  # under one, no tool can be called
            body["format"] = format_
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
        if reply.stop == "truncated" and (size := _full_context(self.billed_tokens(body), options)):
            problem = f"the prompt and the reply filled the context of {size:,} tokens"
            raise Fault("context-overflow", problem, OLLAMA_CONTEXT_FIX)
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


def _tool(tool: ToolSpec) -> dict[str, Json]:
    parameters = ollama_schemas.for_tool(tool.parameters) or tool.parameters
    return {"type": "function", "function": tool._asdict() | {"parameters": parameters}}


def _format(request: Request, options: CodecOptions) -> Json:
    schema, kind = request.schema, str(options.quirks.response_format)
    if not schema:
        given = options.response_format or {}
        schema, kind = given.get("json_schema", {}).get("schema"), given.get("type", "text")
    if kind == "json_schema" and schema:
        return ollama_schemas.for_format(schema)
    if kind in ("json_object", "json_schema") and (not schema or is_object(schema)):  # "json" forbids a list
        return "json"
    return None


def _full_context(tokens: Tokens | None, options: CodecOptions) -> int | None:
    """The context's size, if a reply that stopped for "length" filled it. The word also means the output cap.

    Ollama does not say what size it used, which may be its default or the model's own limit. Those are round.
    """
    used = tokens.input + tokens.output if tokens else 0
    asked = _ollama_options(options).get("num_ctx")
    if isinstance(asked, int) and 0 < asked <= used:
        return asked
    for size in (used - 1, used):  # the last token is counted, though it did not fit
        if size >= _SMALLEST_DEFAULT_CONTEXT and (size % 1024 == 0 or (size % 1000 == 0 and not asked)):
            return size
    return None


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
