"""The order of roles on the wire. The journal and a step's identity keep the messages as they were made."""

from __future__ import annotations

from collections.abc import Iterable

from clearcrew._types import Message


def alternate_roles(messages: Iterable[Message]) -> list[Message]:
    """Join neighbours of one role, which the chat templates of Gemma and Mistral refuse."""
    joined: list[Message] = []
    for message in messages:
        if joined and _can_join(joined[-1], message):
            last = joined.pop()
            text = "\n\n".join(filter(None, [last.content, message.content]))
            message = Message(message.role, text, images=(*last.images, *message.images), calls=message.calls)
        joined.append(message)
    return joined


def _can_join(first: Message, second: Message) -> bool:
    is_signed = first.native or second.native  # so it goes back untouched
    return first.role == second.role != "tool" and not first.calls and not is_signed
