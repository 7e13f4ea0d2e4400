"""A conversation as the messages of Chat Completions, in an order and form that strict servers take."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence

from clearcrew._json import Json
from clearcrew._types import Message
from clearcrew.models import _prompts
from clearcrew.models._codecs.base import CodecOptions, call_id, result_text
from clearcrew.models._codecs.turns import alternate_roles
from clearcrew.models._images import chat_image, image_parts, labelled_results

SIGNED_FIELDS = ("reasoning_details", "extra_content")
REASONING_FIELDS = ("reasoning_content", "reasoning")
_SKIP_SIGNATURE = {"google": {"thought_signature": "skip_thought_signature_validator"}}
_NO_REASONING = " "  # the least that DeepSeek takes


def order_messages(messages: Sequence[Message], options: CodecOptions) -> list[Message]:
    """The messages as they go on the wire, with those that only the wire needs."""
    ordered: list[Message] = []
    for message in alternate_roles(_with_tool_images(messages)):
        if message.role == "user" and ordered and ordered[-1].role == "tool" and _is_mistral(options):
            filler = _prompts.TOOL_IMAGES_NEXT if message.images else _prompts.TOOL_RESULTS_SEEN
            ordered.append(Message("assistant", filler))
        ordered.append(message)
    return ordered


def encode_message(message: Message, native: Json, options: CodecOptions) -> Json:
    """`native` is the turn as this model wrote it, if it did."""
    if message.answers:
        id_ = _wire_id(message.answers.id, options)
        return {"role": "tool", "content": result_text(message), "tool_call_id": id_}
    if message.images:
        text = [{"type": "text", "text": message.content}] if message.content else []
        return {"role": message.role, "content": [*text, *image_parts(message, chat_image)]}
    if message.role != "assistant":
        return text_message(message)

    quirks = options.quirks
    item = dict(native or text_message(message))
    if message.calls:
        item["tool_calls"] = [call | {"id": _wire_id(call["id"], options)} for call in item["tool_calls"]]
        if quirks.thought_signatures and not native:
            item["tool_calls"][0]["extra_content"] = _SKIP_SIGNATURE
    if quirks.reasoning_fields is not None:  # another host of a model with this name may have written them
        for field in {*SIGNED_FIELDS, *REASONING_FIELDS}.difference(quirks.reasoning_fields):
            item.pop(field, None)
    if quirks.requires_reasoning:
        item.setdefault("reasoning_content", _NO_REASONING)
    return item


def text_message(message: Message) -> dict[str, Json]:
    item: dict[str, Json] = {"role": message.role, "content": message.content}
    if message.calls:
        item["tool_calls"] = [
            {"id": call.id, "type": "function", "function": {"name": call.name, "arguments": call.arguments}}
            for call in message.calls
        ]
    return item


def _with_tool_images(messages: Sequence[Message]) -> Iterator[Message]:
    """A tool message cannot hold images, so they follow the turn's last result."""
    waiting: list[str] = []
    for position, message in enumerate(messages, 1):
        yield message
        if message.role == "tool":
            waiting += labelled_results(message)
            if waiting and (position == len(messages) or messages[position].role != "tool"):
                yield Message("user", _prompts.TOOL_IMAGES, images=waiting)
                waiting = []


def _is_mistral(options: CodecOptions) -> bool:
    """Its rules are in its models' templates, so they hold on any host: for Codestral and Pixtral too."""
    name = options.model.lower()
    return "stral" in name or "xtral" in name


def _wire_id(given: str, options: CodecOptions) -> str:
    if _is_mistral(options) and not re.fullmatch(r"[A-Za-z0-9]{9}", given):
        return call_id(given)
    return given
