"""Messages in the form of Chat Completions, as users pass them to `LLM.call` and `Agent.kickoff`."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from clearcrew._text import clip
from clearcrew._types import Message, Role
from clearcrew._values import MAX_IMAGES, Image, image_url
from clearcrew.errors import SetupError

Messages = str | Sequence[Mapping[str, Any]]

_ROLES: dict[str, Role] = {
    "system": "system",
    "developer": "system",
    "user": "user",
    "assistant": "assistant",
}
_MESSAGES_ARE = (
    "Messages are a string, or a list of {'role': 'system'|'user'|'assistant', 'content': ...}, "
    "where content is text, or a list of 'text' and 'image_url' parts."
)


def read_messages(messages: Messages) -> list[Message]:
    """A prompt, or messages in the form of Chat Completions, as `Message`s. A text is never taken for a path."""
    if isinstance(messages, str):
        return [Message("user", messages)]
    if not isinstance(messages, Iterable) or isinstance(messages, Mapping | bytes):
        raise SetupError(_MESSAGES_ARE)
    read = []
    for number, message in enumerate(messages, 1):
        try:
            read += _read_message(message)
        except SetupError as error:
            raise SetupError(f"Message {number} cannot be used. {error}") from None
    if not read:
        raise SetupError(_MESSAGES_ARE)
    if (count := sum(len(message.images) for message in read)) > MAX_IMAGES:
        raise SetupError(f"The messages have {count:,} images, and the limit is {MAX_IMAGES}. Send fewer.")
    return read


def _read_message(message: Any) -> list[Message]:
    """Nothing, for an assistant's turn in which it said and did nothing."""
    name = message.get("role") if isinstance(message, Mapping) else None
    if not isinstance(name, str) or name not in _ROLES:
        raise SetupError(_MESSAGES_ARE)
    role, content = _ROLES[name], message.get("content")
    if content is None and role == "assistant":
        if message.get("tool_calls") or message.get("function_call"):
            raise SetupError("It holds only tool calls. Leave out those, and their results.")
        if (content := message.get("refusal")) is None:
            return []
    if isinstance(content, str):
        return [Message(role, content)]
    parts = [_read_part(part) for part in (content if isinstance(content, list | tuple) else [content])]
    images = [part.url for part in parts if isinstance(part, Image)]
    if images and role != "user":
        raise SetupError(f"Models take images only from the user, and its role is {name!r}.")
    return [Message(role, "\n".join(part for part in parts if isinstance(part, str)), images=images or ())]


def _read_part(part: Any) -> str | Image:
    if isinstance(part, str):
        return part
    if not isinstance(part, Mapping):
        if part is None or isinstance(part, int | float | list):
            raise SetupError(_MESSAGES_ARE)
        return Image(part)
    kind = part.get("type")
    if kind in ("text", "input_text", "output_text", "refusal"):
        if isinstance(text := part.get("refusal" if kind == "refusal" else "text"), str):
            return text
    elif kind in ("image_url", "input_image"):
        source = part.get("image_url")
        source = source.get("url") if isinstance(source, Mapping) else source
        if source is None:
            raise SetupError(f"Its {kind!r} part has no URL. Give an http(s) or data: URL as 'image_url'.")
        return Image(image_url(source) if isinstance(source, str) else source)
    elif isinstance(kind, str):
        raise SetupError(f"It has a part of the type {clip(kind, 40)!r}. Only text and images are taken.")
    raise SetupError(_MESSAGES_ARE)


def messages_to_json(messages: Sequence[Message]) -> list[dict[str, Any]]:
    """What `read_messages` gave, in the form of Chat Completions. Reading that gives the same messages."""
    return [{"role": message.role, "content": _content_to_json(message)} for message in messages]


def _content_to_json(message: Message) -> str | list[dict[str, Any]]:
    if not message.images:
        return message.content
    images = [{"type": "image_url", "image_url": {"url": url}} for url in message.images]
    return [{"type": "text", "text": message.content}, *images] if message.content else images
