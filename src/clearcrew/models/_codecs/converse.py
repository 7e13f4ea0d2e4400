"""Amazon Bedrock's Converse API: its requests. `converse_replies` reads what comes back."""

from __future__ import annotations

import re
from collections.abc import Sequence

from clearcrew._findings import Fault
from clearcrew._json import Json, dumps
from clearcrew._text import digest
from clearcrew._types import Message, Reply, Request, Tokens, ToolSpec
from clearcrew.models import _prompts
from clearcrew.models._codecs import ollama_schemas, schemas
from clearcrew.models._codecs.base import (
    Codec,
    CodecOptions,
    StreamAssembler,
    arguments_object,
    asked_schema,
    inline_image,
    result_text,
    token_count,
    wants_any_json,
)
from clearcrew.models._codecs.claude import LONG_PREFIX, default_max_tokens, fit_thinking
from clearcrew.models._codecs.cloud_common import FILLER, untyped_image_parts
from clearcrew.models._codecs.converse_replies import ConverseAssembler, past_name, read_reply
from clearcrew.models._codecs.converse_settings import ModelFamily, family_of, translate_settings
from clearcrew.models._codecs.event_stream import EventStreamParser
from clearcrew.models._codecs.framing import StreamParser
from clearcrew.models._images import labelled_results
from clearcrew.models._text_tools import without_tool_messages
from clearcrew.models._typed_answer import is_object
from clearcrew.models._usage import read_count

_CACHE_POINT = {"cachePoint": {"type": "default"}}
_PLAIN_ID = re.compile(r"[A-Za-z0-9_-]{1,64}").fullmatch  # Claude takes less than Converse does
_CONVERSE_ID = re.compile(r"[A-Za-z0-9_.:-]{1,64}").fullmatch


class ConverseCodec(Codec):
    API = "converse"
    PATH = "/model/{model}/converse"
    STREAM_PATH = "/model/{model}/converse-stream"

    def stream_parser(self) -> StreamParser:
        return EventStreamParser()

    def encode(self, request: Request, options: CodecOptions) -> dict[str, Json]:
        family = family_of(options.model)
        body = translate_settings(options, stream=request.stream)
        inference, for_model = body.pop("inferenceConfig"), body.pop("additionalModelRequestFields")

        # Converse cannot forbid tool calls, and refuses past ones unless tools are listed. So a model with no
        # setting of its own for that gets no tools, and its past calls as text.
        has_tools = bool(request.tools) and (family.is_claude or not request.must_answer)
        messages = request.messages if has_tools else without_tool_messages(request.messages, "")
        if has_tools:
            body["toolConfig"] = {"tools": [_tool(tool, family) for tool in request.tools]}
            if request.must_answer:
                for_model["tool_choice"] = {"type": "none"}

        may_cache = options.cache is not False and (family.has_cache or (family.is_unnamed and options.cache))
        schema = _enforced_schema(request, options, has_tools=has_tools)
        if system := _system_text(request, options, is_enforced=bool(schema)):
            is_cached = may_cache and len(system) >= LONG_PREFIX
            body["system"] = [{"text": system}, _CACHE_POINT] if is_cached else [{"text": system}]
        items = body["messages"] = self._messages(messages, options)
        # Writing to the cache costs extra, and pays only for text that is sent again.
        if may_cache and (options.cache or has_tools or len(items) > 1) and items[-1]["role"] == "user":
            items[-1]["content"].append(_CACHE_POINT)

        if schema:
            structure = {"jsonSchema": {"name": "answer", "schema": dumps(schema)}}
            body["outputConfig"] = {"textFormat": {"type": "json_schema", "structure": structure}}
        thinking = for_model.get("thinking")
        if request.max_tokens:
            inference["maxTokens"] = request.max_tokens
        elif family.is_claude or (family.is_unnamed and thinking):  # Bedrock's own cap for Claude is low
            inference["maxTokens"] = default_max_tokens(options.model, thinking)
        if thinking and "maxTokens" in inference:
            is_mid_turn = self._is_mid_anothers_turn(request, options)
            for_model["thinking"] = fit_thinking(thinking, inference["maxTokens"], is_mid_turn=is_mid_turn)
        varying = {"additionalModelRequestFields": for_model, "inferenceConfig": inference}
        return body | {name: fields for name, fields in varying.items() if fields}

    def _messages(self, messages: Sequence[Message], options: CodecOptions) -> list[Json]:
        """The roles alternate, and the user begins."""
        family = family_of(options.model)
        items: list[Json] = []
        waiting: list[str] = []  # images that a result cannot hold follow the turn's last result
        for position, message in enumerate(messages, 1):
            if message.role == "assistant":
                _append(items, "assistant", self._native_turn(message, options) or _blocks(message, family))
            elif message.answers:
                _append(items, "user", [_result(message, message.answers.id, family)])
                waiting += [] if family.has_result_images else labelled_results(message)
                if waiting and (position == len(messages) or messages[position].role != "tool"):
                    _append(items, "assistant", [{"text": _prompts.TOOL_IMAGES_NEXT}])
                    _append(
                        items, "user", _blocks(Message("user", _prompts.TOOL_IMAGES, images=waiting), family)
                    )
                    waiting = []
            elif message.role != "system" and (blocks := _blocks(message, family)):
                if items and "toolResult" in items[-1]["content"][0] and not family.has_rich_results:
                    _append(items, "assistant", [{"text": _prompts.TOOL_RESULTS_SEEN}])
                _append(items, "user", blocks)
        if not items or items[0]["role"] != "user":
            items.insert(0, {"role": "user", "content": [{"text": FILLER}]})
        return items

    def _read_reply(self, body: dict[str, Json], options: CodecOptions) -> Reply:
        reply, turn = read_reply(body, family_of(options.model))
        if turn:
            reply.native = self._as_native(turn, options)
        return reply

    def _read_tokens(self, body: Json) -> Tokens:
        usage = body["usage"]
        cached, written = (
            token_count(usage, "cacheReadInputTokens"),
            token_count(usage, "cacheWriteInputTokens"),
        )
        sent, output = read_count(usage["inputTokens"]), token_count(usage, "outputTokens")
        return Tokens(sent + cached + written, output, cached, written)

    def assembler(self, options: CodecOptions) -> StreamAssembler:
        return ConverseAssembler(self, options)


def _append(items: list[Json], role: str, blocks: list[Json]) -> None:
    if items and items[-1]["role"] == role:
        items[-1]["content"] += blocks
    elif blocks:
        items.append({"role": role, "content": list(blocks)})


def _system_text(request: Request, options: CodecOptions, *, is_enforced: bool) -> str:
    """Converse has no JSON mode, so a user's `response_format` may have to be asked for in words."""
    texts = [message.content for message in request.messages if message.role == "system"]
    if wants_any_json(request, options):
        texts.append(_prompts.JSON_MODE)
    elif not (request.schema or is_enforced) and (schema := asked_schema(request, options)):
        texts.append(_prompts.ANSWER_SCHEMA.format(schema=dumps(schema)))
    return "\n\n".join([text for text in texts if text.strip()])


def _enforced_schema(request: Request, options: CodecOptions, *, has_tools: bool) -> Json:
    """Where a model would refuse the schema, the prompt's outline of it has to do."""
    schema, family = asked_schema(request, options), family_of(options.model)
    if not schema or options.quirks.response_format != "json_schema" or not family.has_schemas:
        return None
    if has_tools and not family.is_claude:  # the schema would shut out tool calls
        return None
    if not request.schema and not is_object(schema):  # nothing would take off the object around it
        return None
    return schemas.for_anthropic(schema)  # Bedrock has the same subset for all models


def _tool(tool: ToolSpec, family: ModelFamily) -> Json:
    schema = schemas.parameters(tool.parameters)
    if "$defs" in schema and not family.is_claude:  # Nova and others are not shown them, as with Ollama
        schema = ollama_schemas.for_tool(schema) or schema
    described = {"description": tool.description} if tool.description.strip() else {}
    return {"toolSpec": {"name": tool.name, **described, "inputSchema": {"json": schema}}}


def _blocks(message: Message, family: ModelFamily) -> list[Json]:
    blocks = untyped_image_parts(message, _image)
    if message.content.strip():
        blocks.append({"text": message.content})
    for call in message.calls:
        use = {
            "toolUseId": _id(call.id, family),
            "name": past_name(call.name),
            "input": arguments_object(call),
        }
        blocks.append({"toolUse": use})
    return blocks


def _result(message: Message, call_id: str, family: ModelFamily) -> Json:
    text = message.content if family.has_rich_results else result_text(message)
    content = untyped_image_parts(message, _image) if family.has_result_images else []
    if text.strip() or not content:
        content.append({"text": text if text.strip() else dumps(text)})
    status = {"status": "error"} if message.failed and family.has_rich_results else {}
    return {"toolResult": {"toolUseId": _id(call_id, family), "content": content, **status}}


def _id(given: str, family: ModelFamily) -> str:
    """Another provider's id may be too long, or hold other marks."""
    return given if (_PLAIN_ID if family.is_claude else _CONVERSE_ID)(given) else digest(given)


def _image(url: str) -> Json:
    inline = inline_image(url)
    if inline is None:
        message = "Bedrock does not fetch an image from a URL"
        raise Fault("bad-request", message, "Download the image, and pass the file.")
    kind = inline[0].removeprefix("image/").replace("jpg", "jpeg")
    return {"image": {"format": kind, "source": {"bytes": inline[1]}}}


CODEC = ConverseCodec()
