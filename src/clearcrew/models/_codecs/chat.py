"""Chat Completions, as OpenAI and the many compatible servers speak it."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

from clearcrew._findings import Fault
from clearcrew._json import Json, parse_if_json
from clearcrew._types import Message, Reply, Request, StopReason, Tokens, ToolSpec
from clearcrew.models import _prompts
from clearcrew.models._codecs import schemas
from clearcrew.models._codecs.base import (
    Codec,
    CodecOptions,
    StreamAssembler,
    join_text,
    optional_text,
    token_count,
    tool_call,
)
from clearcrew.models._codecs.chat_calls import CallPieces
from clearcrew.models._codecs.chat_messages import (
    REASONING_FIELDS,
    SIGNED_FIELDS,
    encode_message,
    order_messages,
    text_message,
)
from clearcrew.models._codecs.chat_rejections import rejected_reply
from clearcrew.models._codecs.faults import classify_error
from clearcrew.models._codecs.framing import DONE
from clearcrew.models._settings import Quirks
from clearcrew.models._typed_answer import is_object
from clearcrew.models._usage import read_count

_STOPS: dict[str | None, StopReason] = {
    **dict.fromkeys((None, "", "stop", "eos", "end_turn"), "end"),
    **dict.fromkeys(("tool_calls", "function_call"), "tools"),
    **dict.fromkeys(("length", "model_length", "max_tokens"), "truncated"),
    "content_filter": "filtered",
}
_FAILED_STOPS = ("error", "insufficient_system_resource")


class ChatCodec(Codec):
    API = "chat"
    PATH = "/chat/completions"

    def encode(self, request: Request, options: CodecOptions) -> dict[str, Json]:
        quirks = options.quirks
        body: dict[str, Json] = {"model": options.model, **options.sampling}
        if isinstance(body.get("thinking"), bool):
            body["thinking"] = {"type": "enabled" if body["thinking"] else "disabled"}
        if request.tools:
            body["tools"] = [function_tool(tool, quirks) for tool in request.tools]
        messages, response_format = request.messages, _response_format(request, options)
        # JSON mode is refused unless the prompt has the word.
        if response_format == {"type": "json_object"} and not any(
            "json" in m.content.lower() for m in messages
        ):
            messages = [*messages, Message("user", _prompts.JSON_MODE)]
        body["messages"] = [
            encode_message(message, self._native_turn(message, options), options)
            for message in order_messages(messages, options)
        ]
        if response_format:
            body["response_format"] = response_format
        if request.tools and request.must_answer:
            body["tool_choice"] = "none"
        if request.max_tokens:
            body[quirks.max_tokens_field] = request.max_tokens
        if request.stream:
            body["stream"] = True
            if quirks.stream_options:
                body["stream_options"] = {"include_usage": True}
        return body

    def reply_in_error(self, status: int, body: str, options: CodecOptions) -> Reply | None:
        return rejected_reply(parse_if_json(body), options) if status == 400 else None

    def _read_reply(self, body: dict[str, Json], options: CodecOptions) -> Reply:
        if not body.get("choices"):
            fix = "Check that the base URL leads to the API, and that the prompt fits the model's context."
            raise Fault("unavailable", "the reply has no choices", fix, retry=True)
        choice, *others = body["choices"]
        for other in () if options.has_choices else others:
            if _has_content(other.get("message")) and other["message"] != choice.get("message"):
                raise _choices_fault()
        reason = choice.get("finish_reason")
        if choice.get("error") or reason in _FAILED_STOPS:
            raise classify_error(200, choice.get("error") or f"the model stopped with {reason!r}", {})
        stop = _STOPS.get(reason and reason.partition(":")[0], "unknown")  # Gemini adds a cause after a colon
        message = (choice.get("message") or {}) if stop == "filtered" else choice["message"]
        if message.get("refusal"):
            return Reply(optional_text(message["refusal"]), stop="refused")
        written = _calls_in(message)
        calls = [
            tool_call(
                call.get("id"),
                call["function"]["name"],
                call["function"].get("arguments"),
                (body.get("id"), n),
            )
            for n, call in enumerate(written)
        ]
        reply = Reply(_text(message.get("content")), calls, stop)

        keeps_reasoning = calls or options.quirks.requires_reasoning
        fields = SIGNED_FIELDS + REASONING_FIELDS if keeps_reasoning else SIGNED_FIELDS
        extras = {key: message[key] for key in fields if message.get(key)}
        if keeps_reasoning and _thinking(message.get("content")):
            extras["content"] = message["content"]
        if extras or any(call.get("extra_content") for call in written):
            turn = text_message(reply.message) | extras
            for ours, theirs in zip(turn.get("tool_calls", ()), written, strict=True):
                if theirs.get("extra_content"):
                    ours["extra_content"] = theirs["extra_content"]
            reply.native = self._as_native(turn, options)
        return reply

    def _read_tokens(self, body: Json) -> Tokens:
        usage = body["usage"]
        sent, written = read_count(usage["prompt_tokens"]), token_count(usage, "completion_tokens")
        # Gemini and xAI count reasoning only in the total.
        unlisted = max(token_count(usage, "total_tokens") - sent - written, 0)
        return Tokens(
            sent,
            written + unlisted,
            token_count(usage, "prompt_tokens_details", "cached_tokens")
            or token_count(usage, "prompt_cache_hit_tokens")  # DeepSeek
            or token_count(usage, "num_cached_tokens")  # Mistral has had this name, and the next
            or token_count(usage, "prompt_token_details", "cached_tokens"),
            token_count(usage, "prompt_tokens_details", "cache_write_tokens"),
            token_count(usage, "completion_tokens_details", "reasoning_tokens") or unlisted,
        )

    def assembler(self, options: CodecOptions) -> StreamAssembler:
        return _ChatAssembler(self, options)


def function_tool(tool: ToolSpec, quirks: Quirks) -> dict[str, Json]:
    schema = schemas.without_loose_patterns(tool.parameters) or tool.parameters
    if quirks.simple_schemas:
        schema = schemas.simplify(schema) or schema
    function = {"name": tool.name, "description": tool.description, "parameters": schemas.parameters(schema)}
    return {"type": "function", "function": function}


def _response_format(request: Request, options: CodecOptions) -> Json:
    """Where there is none, the prompt's outline of the schema has to do."""
    quirks = options.quirks
    if request.tools and not quirks.format_beside_tools:
        return None
    if not request.schema:
        return options.response_format and dict(options.response_format)
    if quirks.response_format == "json_schema":
        schema = schemas.without_loose_patterns(request.schema) or request.schema
        return {"type": "json_schema", "json_schema": schemas.answer_format(schema, quirks)}
    if quirks.response_format == "json_object" and is_object(request.schema):  # it would forbid a list
        return {"type": "json_object"}
    return None


def _text(content: Json) -> str:
    if isinstance(content, list):  # Mistral's reasoning models
        return "".join([part["text"] for part in content if part["type"] == "text"])
    return optional_text(content)


def _thinking(content: Json) -> list[Json]:
    return [part for part in content if part["type"] == "thinking"] if isinstance(content, list) else []


def _calls_in(message: Json) -> Sequence[Json]:
    if message.get("function_call") and not message.get("tool_calls"):  # the API's first form of a call
        return [{"index": 0, "function": message["function_call"]}]
    return message.get("tool_calls") or ()


def _has_content(message: Json) -> bool:
    return bool(message and (message.get("content") or message.get("refusal") or _calls_in(message)))


def _choices_fault() -> Fault:
    message = "the reply has several choices, though one was asked for"
    return Fault("unavailable", message, "Check the server, or any gateway before it.", retry=True)


class _ChatAssembler(StreamAssembler):
    def __init__(self, codec: Codec, options: CodecOptions) -> None:
        super().__init__(codec, options)
        self._choice: dict[str, Json] = {}
        self._message: dict[str, Json] = {}
        self._texts: defaultdict[str, list[str]] = defaultdict(list)
        self._calls = CallPieces()
        self._details: list[list[Json]] = []
        self._thinking: list[Json] = []
        self._rejected: Reply | None = None
        self._is_done = False
        # Some servers never give a finish reason. But a gateway also writes [DONE] when its source breaks off.
        self._awaits_reason = False

    def feed(self, event: Json) -> str:
        self._rejected = self._rejected or rejected_reply(event, self._options)
        return "" if self._rejected else super().feed(event)

    def finish(self) -> Reply:
        return replace(self._rejected, tokens=self.tokens) if self._rejected else super().finish()

    def _add_event(self, event: Json) -> str:
        if event == DONE:
            self._is_done = True
            self._ended = bool(self._choice.get("finish_reason") or not self._awaits_reason or self._ended)
            return ""
        usage = event.get("usage") or (event.get("x_groq") or {}).get("usage")
        if usage:
            self._body["usage"] = usage
        if event.get("id"):
            self._body["id"] = event["id"]
        choices = event.get("choices") or ()
        if not choices and usage:  # the totals, which follow a whole reply
            self._awaits_reason = False
        elif not choices and event.keys() & {"message", "detail"}:  # an error in a form of the server's own
            self._awaits_reason = True
        return "".join([self._add_choice(choice) for choice in choices])

    def _add_choice(self, choice: Json) -> str:
        delta = choice.get("delta") or {}
        has_content = _has_content(delta)
        if choice.get("index") not in (None, 0, "0"):
            if has_content and not self._options.has_choices:
                raise _choices_fault()
            return ""
        if has_content:
            if self._is_done:
                raise ValueError  # a second reply
            self._ended = False  # Gemini gives a finish reason with each call
        self._body["choices"] = [self._choice]
        self._awaits_reason |= "finish_reason" in choice
        if choice.get("error"):
            self._choice["error"], self._ended = choice["error"], True
        if reason := choice.get("finish_reason"):
            self._ended = True
            earlier = self._choice.get("finish_reason")
            # A gateway's closing "stop" does not undo what its source said.
            if _STOPS.get(earlier) == "end" or (
                _STOPS.get(earlier) == "tools" and _STOPS.get(reason) != "end"
            ):
                self._choice["finish_reason"] = reason
        return self._add_delta(delta)

    def _add_delta(self, delta: Json) -> str:
        for key in ("refusal", *REASONING_FIELDS):
            if delta.get(key):
                self._texts[key].append(delta[key])
        if delta.get("extra_content"):
            self._message["extra_content"] = delta["extra_content"]
        for piece in delta.get("reasoning_details") or ():
            last = self._details[-1][-1] if self._details else {}
            continues = all(piece.get(key) == last.get(key) for key in ("type", "index"))
            if last and continues and "data" not in piece and not last.get("signature"):
                self._details[-1].append(piece)
            else:
                self._details.append([piece])
        for piece in _calls_in(delta):
            self._calls.add(piece)
        self._thinking += _thinking(delta.get("content"))
        if text := _text(delta.get("content")):
            self._texts["content"].append(text)
        return text

    def _complete(self) -> None:
        is_cut_off = _STOPS.get(self._choice.get("finish_reason")) not in ("end", "tools")
        self._choice["message"] = self._message | {
            **{key: join_text(pieces) for key, pieces in self._texts.items()},
            "reasoning_details": [_join_details(pieces) for pieces in self._details],
            "tool_calls": self._calls.finish(is_cut_off=is_cut_off),
        }
        if self._thinking:
            text = self._choice["message"].get("content")
            said = [{"type": "text", "text": text}] if text else []
            self._choice["message"]["content"] = [_join_thinking(self._thinking), *said]


def _join_thinking(pieces: list[Json]) -> Json:
    whole = {key: value for piece in pieces for key, value in piece.items() if value is not None}
    text = join_text([_text(piece.get("thinking")) for piece in pieces])
    return whole | {"thinking": [{"type": "text", "text": text}]}


def _join_details(pieces: list[Json]) -> Json:
    whole = {key: value for piece in pieces for key, value in piece.items() if value is not None}
    for key in whole.keys() & {"text", "summary"}:
        whole[key] = "".join([piece.get(key) or "" for piece in pieces])
    return whole


CODEC = ChatCodec()
