"""Anthropic's Messages API."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Sequence

from clearcrew._findings import Fault
from clearcrew._json import Json, dumps
from clearcrew._json_syntax import load_plain
from clearcrew._text import digest
from clearcrew._types import Message, Reply, Request, StopReason, Tokens, ToolCall
from clearcrew.models import _prompts
from clearcrew.models._codecs import claude, schemas
from clearcrew.models._codecs.base import (
    Codec,
    CodecOptions,
    StreamAssembler,
    arguments_object,
    as_list,
    asked_schema,
    inline_image,
    join_text,
    optional_text,
    token_count,
    tool_call,
    wants_any_json,
)
from clearcrew.models._images import image_parts
from clearcrew.models._usage import read_count

_DEFAULT_VERSION = "2023-06-01"  # later ones drop sampling settings, and gateways may not know them
_CACHED = {"type": "ephemeral"}
_STOPS: dict[str | None, StopReason] = {
    **dict.fromkeys((None, "end_turn", "stop_sequence"), "end"),
    "tool_use": "tools",
    **dict.fromkeys(("max_tokens", "model_context_window_exceeded"), "truncated"),
    "refusal": "refused",
}
_PLAIN_ID = re.compile(r"[A-Za-z0-9_-]+").fullmatch


class AnthropicCodec(Codec):
    API = "anthropic"
    PATH = "/messages"
    KEY_HEADER = "x-api-key"

    def base_path(self, path: str) -> str:
        return path.removesuffix("/messages").removesuffix("/v1") + "/v1"

    def headers(self, api_version: str | None) -> dict[str, str]:
        return {"anthropic-version": api_version or _DEFAULT_VERSION}

    def requires_stream(self, request: Request, options: CodecOptions) -> bool:
        return _max_tokens(request, options) > claude.LONGEST_UNSTREAMED

    def encode(self, request: Request, options: CodecOptions) -> dict[str, Json]:
        body: dict[str, Json] = {"model": options.model, **_settings(options)}
        output = body.pop("output_config", {})
        if request.tools:
            body["tools"] = [
                {"name": name, "description": description, "input_schema": schemas.parameters(parameters)}
                for name, description, parameters in request.tools
            ]
        if system := "\n\n".join([m.content for m in request.messages if m.role == "system" and m.content]):
            body["system"] = system
            # Writing to the cache costs extra, and pays only for text that is sent again. A long role is.
            if options.cache is not False and len(system) >= claude.LONG_PREFIX:
                body["system"] = [{"type": "text", "text": system, "cache_control": _CACHED}]
        body["messages"] = self._messages(request.messages, options)

        if options.cache or (options.cache is None and (request.tools or len(body["messages"]) > 1)):
            body.setdefault("cache_control", _CACHED)
        schema = asked_schema(request, options)
        takes_schema = options.quirks.response_format == "json_schema" and claude.takes_schema(options.model)
        if schema and takes_schema and (closed := schemas.for_anthropic(schema)):
            output["format"] = {"type": "json_schema", "schema": closed}
        elif not request.schema and (schema or wants_any_json(request, options)):  # it has no JSON mode
            body["system"] = _asking_for_json(body.get("system"), schema)
        if output:
            body["output_config"] = output
        if request.tools and request.must_answer:
            body["tool_choice"] = {"type": "none"}
        elif options.sampling.get("parallel_tool_calls") is False:
            body["tool_choice"] = {"type": "auto", "disable_parallel_tool_use": True}
        body["max_tokens"] = _max_tokens(request, options)
        if "thinking" in body:
            is_mid_turn = self._is_mid_anothers_turn(request, options)
            body["thinking"] = claude.fit_thinking(
                body["thinking"], body["max_tokens"], is_mid_turn=is_mid_turn
            )
        if request.stream:
            body["stream"] = True
        return body

    def _messages(self, messages: Sequence[Message], options: CodecOptions) -> list[Json]:
        items: list[Json] = []
        previous = ""
        for message in messages:
            if message.role == "system":
                continue
            if message.role == "assistant":
                items.append(
                    {"role": "assistant", "content": self._native_turn(message, options) or _blocks(message)}
                )
            elif previous == "tool":  # all results of a turn belong in the very next message
                items[-1]["content"] += _blocks(message)
            else:
                items.append({"role": "user", "content": _blocks(message)})
            previous = message.role
        return items

    def _read_reply(self, body: dict[str, Json], options: CodecOptions) -> Reply:
        reason = body.get("stop_reason")
        if reason == "schema_enforcement_failed":
            fix = "Try again, or simplify the schema."
            raise Fault("unavailable", "the provider could not hold the reply to its schema", fix, retry=True)
        blocks = body["content"]
        if not isinstance(blocks, list):
            raise TypeError
        calls = [
            tool_call(block.get("id"), block["name"], block.get("input"), (body.get("id"), position))
            for position, block in enumerate(blocks)
            if block["type"] == "tool_use"
        ]
        text = "".join([block["text"] for block in blocks if block["type"] == "text"])
        reply = Reply(text, calls, _STOPS.get(reason, "unknown"))
        if reply.stop == "refused" and not text:
            reply.text = optional_text((body.get("stop_details") or {}).get("explanation"))
        if any(block["type"] not in ("text", "tool_use") for block in blocks):
            reply.native = self._as_native(_blocks_to_send_back(blocks, calls), options)
        return reply

    def _read_tokens(self, body: Json) -> Tokens:
        usage = body["usage"]
        cached, written = (
            token_count(usage, "cache_read_input_tokens"),
            token_count(usage, "cache_creation_input_tokens"),
        )
        thinking = token_count(usage, "output_tokens_details", "thinking_tokens")
        sent = read_count(usage["input_tokens"]) + cached + written
        return Tokens(sent, token_count(usage, "output_tokens"), cached, written, thinking)

    def assembler(self, options: CodecOptions) -> StreamAssembler:
        return _AnthropicAssembler(self, options)


def _blocks_to_send_back(blocks: list[Json], calls: Sequence[ToolCall]) -> list[Json]:
    remaining_calls = iter(calls)
    kept = []
    for block in blocks:
        if block["type"] == "tool_use":
            call = next(remaining_calls)
            kept.append(block | {"id": call.id, "input": arguments_object(call)})
        # The API refuses the blank text that it writes.
        elif block["type"] != "text" or block["text"].strip():
            kept.append(block)
    return kept


def _settings(options: CodecOptions) -> dict[str, Json]:
    """The user's settings under this API's names."""
    given = options.sampling
    settings: dict[str, Json] = {
        name: given[name] for name in ("temperature", "top_p", "top_k", "service_tier") if name in given
    }
    if "stop" in given:
        settings["stop_sequences"] = as_list(given["stop"])
    if "user" in given:
        settings["metadata"] = {"user_id": given["user"]}
    return settings | claude.thinking_settings(options.model, given)


def _asking_for_json(system: Json, schema: Json) -> list[Json]:
    blocks = [{"type": "text", "text": system}] if isinstance(system, str) else system or []
    return [
        *blocks,
        {"type": "text", "text": f"{_prompts.JSON_MODE} {dumps(schema) if schema else ''}".strip()},
    ]


def _max_tokens(request: Request, options: CodecOptions) -> int:
    thinking = claude.thinking_settings(options.model, options.sampling).get("thinking")
    return request.max_tokens or claude.default_max_tokens(options.model, thinking)


def _blocks(message: Message) -> list[Json]:
    blocks = image_parts(message, _image)
    if message.content and not message.content.isspace():
        blocks.append({"type": "text", "text": message.content})
    if message.answers:
        result = {"type": "tool_result", "tool_use_id": _id(message.answers.id), "content": blocks}
        return [result | {"is_error": True} if message.failed else result]
    for call in message.calls:
        blocks.append(
            {"type": "tool_use", "id": _id(call.id), "name": call.name, "input": arguments_object(call)}
        )
    return blocks


def _id(given: str) -> str:
    return given if _PLAIN_ID(given) else digest(given)  # another provider's may hold dots and colons


def _image(url: str) -> Json:
    if inline := inline_image(url):
        return {"type": "image", "source": {"type": "base64", "media_type": inline[0], "data": inline[1]}}
    return {"type": "image", "source": {"type": "url", "url": url}}


class _AnthropicAssembler(StreamAssembler):
    def __init__(self, codec: Codec, options: CodecOptions) -> None:
        super().__init__(codec, options)
        self._blocks: list[dict[str, Json]] = []
        self._positions: dict[Json, int] = {}  # by the stream's index, which some gateways use again
        self._pieces: defaultdict[tuple[int, str], list[str]] = defaultdict(list)

    def _add_event(self, event: Json) -> str | None:
        kind = None if event == "[DONE]" else event["type"]  # gateways add that ending
        if kind == "content_block_delta":
            return self._add_delta(self._positions[event["index"]], event["delta"])
        if kind == "content_block_start":
            self._positions[event["index"]] = len(self._blocks)
            self._blocks.append(dict(event["content_block"]))
            self._ended = False
            return optional_text(self._blocks[-1].get("text"))
        if kind == "message_start":
            if self._blocks:
                raise ValueError  # a second reply
            self._body |= event["message"]
        elif kind == "message_delta":
            self._add_totals(event["delta"], event.get("usage") or {})
        elif kind == "message_stop":  # with no stop reason, it is a gateway's, whose source broke off
            self._ended = bool(self._body.get("stop_reason"))
        return None

    def _add_delta(self, position: int, delta: Json) -> str:
        is_text = self._blocks[position]["type"] == "text"
        if delta.get("partial_json" if is_text else "text"):
            raise ValueError  # it belongs to another block
        for key in delta.keys() & {"text", "thinking", "signature", "partial_json"}:
            self._pieces[position, key].append(delta[key])
        return optional_text(delta.get("text"))

    def _add_totals(self, delta: Json, usage: Json) -> None:
        earlier = self._body.get("stop_reason")
        self._body |= delta
        if earlier and (_STOPS.get(earlier) != "end" or not self._body["stop_reason"]):
            self._body["stop_reason"] = earlier
        totals = {key: value for key, value in usage.items() if value is not None}
        self._body["usage"] = (self._body.get("usage") or {}) | totals
        self._ended = bool(self._body.get("stop_reason"))

    def _complete(self) -> None:
        blocks = [dict(block) for block in self._blocks]
        for (position, key), pieces in self._pieces.items():
            block, joined = blocks[position], join_text(pieces)
            if key != "partial_json":
                block[key] = (block.get(key) or "") + joined
            elif joined:
                try:
                    block["input"] = load_plain(joined)
                except ValueError:
                    block["input"] = joined  # as it was written, for the tool's own check
        self._body["content"] = blocks


CODEC = AnthropicCodec()
