"""A call's messages, in the JSON that the GenAI conventions give schemas for."""

from __future__ import annotations

import itertools
import json
from collections.abc import Sequence

from clearcrew._analysis.conversations import is_from_earlier_turn
from clearcrew._json import Json, dumps
from clearcrew._types import Message

_LONGEST_TEXT = 16_000
_MOST_MESSAGES = 64


class JsonText(str):
    """JSON whose strings are already cut to length."""


def input_messages(messages: Sequence[Message]) -> JsonText | None:
    return _as_text([_shape(message) for message in _fit_messages(messages)]) if messages else None


def output_messages(reply: Message, finish_reason: str) -> JsonText:
    return _as_text([_shape(reply) | {"finish_reason": finish_reason}])


def fit_text(text: str) -> str:
    return _encodable(text if len(text) <= _LONGEST_TEXT else f"{text[: _LONGEST_TEXT - 1]}…")


def _fit_messages(messages: Sequence[Message]) -> list[Message]:
    """The persona, the task and the latest messages. In a session, earlier turns stand between the first two."""
    own = (position for position, message in enumerate(messages) if not is_from_earlier_turn(message))
    kept = set(itertools.islice(own, 2))
    others = [position for position in range(len(messages)) if position not in kept]
    kept.update(others[len(kept) - _MOST_MESSAGES :])
    return [messages[position] for position in sorted(kept)]


def _shape(message: Message) -> dict[str, Json]:
    text = fit_text(message.content)
    if message.role == "tool":
        call_id = fit_text(message.answers.id) if message.answers else ""
        return {
            "role": "tool",
            "parts": [{"type": "tool_call_response", "id": call_id or None, "response": text}],
        }
    parts: list[Json] = [{"type": "text", "content": text}] if text else []
    for call in message.calls:
        call_id, name, arguments = map(fit_text, call)
        parts.append(
            {"type": "tool_call", "id": call_id or None, "name": name, "arguments": _value_of(arguments)}
        )
    return {"role": message.role, "parts": parts}


def _value_of(arguments: str) -> Json:
    """Arguments that are cut, or are not strict JSON, stay the text that the model wrote."""
    try:
        value = json.loads(arguments)
        json.dumps(value, allow_nan=False)
    except (ValueError, RecursionError):
        return arguments
    return value


def _as_text(messages: list[dict[str, Json]]) -> JsonText:
    return JsonText(_encodable(dumps(messages)))


def _encodable(text: str) -> str:
    """Protobuf refuses a lone surrogate, and the whole batch with it."""
    return text.encode(errors="replace").decode()
