"""Earlier turns' messages, which are stored once for all the runs that are sent them.

A thread is a list of messages that only grows. A call's row names a thread and a length, and its request body has a
mark in their place. So a turn's record holds nothing for each turn before it.
"""

from __future__ import annotations

import json
import re
from collections.abc import Sequence
from typing import NamedTuple

from clearcrew._json import dumps
from clearcrew._types import Message, Part, Role
from clearcrew.journal._store import Store

_MARK = re.compile("\x03([^\x03]*)\x03")  # JSON text never holds a raw control character
_IMAGE_MARK = re.compile("\x04(\\d+)\x04")


class ThreadRef(NamedTuple):
    thread: int
    length: int


class ThreadMessage(NamedTuple):
    turn: int  # the number of the turn that it is from. For a summary, that of the last turn in it
    role: Role
    content: str
    images: Sequence[str] = ()

    def to_message(self) -> Message:
        return Message(self.role, self.content, [Part("history", self.content, "earlier turns")], self.images)


def read_thread(store: Store, thread: int, length: int) -> list[ThreadMessage]:
    query = (
        "SELECT turn, role, content, images FROM _history WHERE thread = ? AND position < ? ORDER BY position"
    )
    rows = store.query(query, [thread, length])
    return [
        ThreadMessage(turn, role, text, tuple(json.loads(images or "[]")))
        for turn, role, text, images in rows
    ]


def placed_messages(thread: int, stored: Sequence[ThreadMessage]) -> list[Message]:
    messages = [each.to_message() for each in stored]
    for position, message in enumerate(messages):
        message._place = thread, position
    return messages


def thread_at(messages: Sequence[Message], start: int) -> ThreadRef | None:
    """The thread that begins at a position of a conversation, for as far as no hook has changed it."""
    place = messages[start]._place
    if not place or place[1]:
        return None
    length = 1
    while start + length < len(messages) and messages[start + length]._place == (place[0], length):
        length += 1
    return ThreadRef(place[0], length)


def fold_thread(body: str, messages: Sequence[Message]) -> str:
    """Replace the stretch of a request that holds a thread. It is left as it is if a text cannot be found in it.

    The mark has what an API's format puts between the messages, wherever that differs from two messages earlier.
    """
    start = next((at for at, message in enumerate(messages) if message._place), None)
    ref = None if start is None else thread_at(messages, start)
    if start is None or not ref or "\x03" in body or "\x04" in body:
        return body
    held, folded = messages[start : start + ref.length], body
    for number, data in enumerate(_image_data(held)):
        folded = folded.replace(data, f"\x04{number}\x04")
    gaps, end = [], 0
    for message in held:
        found = folded.find(written := dumps(message.content), end)
        if found < 0:
            return body
        gaps.append(folded[end:found])
        end = found + len(written)
    changes = {at: gap for at, gap in enumerate(gaps) if at and (at < 3 or gap != gaps[at - 2])}
    return f"{gaps[0]}\x03{dumps([*ref, changes])}\x03{folded[end:]}"


def unfold_thread(store: Store, body: str) -> str:
    if not (mark := _MARK.search(body)):
        return body
    thread, length, changes = json.loads(mark[1])
    held = [each.to_message() for each in read_thread(store, thread, length)]
    gaps = [""]
    for at in range(1, len(held)):
        gaps.append(changes[str(at)] if str(at) in changes else gaps[at - 2])
    middle = "".join(gap + dumps(message.content) for gap, message in zip(gaps, held, strict=False))
    images = dict(enumerate(_image_data(held)))
    whole = body[: mark.start()] + middle + body[mark.end() :]
    return _IMAGE_MARK.sub(lambda found: images.get(int(found[1]), ""), whole)


def _image_data(messages: Sequence[Message]) -> list[str]:
    """Some APIs take a data: URL whole, and others only its bytes."""
    return [
        url.partition(",")[2] for message in messages for url in message.images if url.startswith("data:")
    ]
