"""Storing a long string once, although it is also inside request and reply bodies."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Iterator

from clearcrew._json import Json, dumps
from clearcrew._types import Message

_WORTH_FOLDING = 48
_MARK = re.compile("\x01(\\d*)\x02")  # JSON text never holds a raw control character


def fold(document: str, strings: Iterable[str], number: Callable[[str], int]) -> str:
    """Replace each of `strings`, where JSON text holds it, with a mark that bears its number."""
    document = document.replace("\x01", "\x01\x02")
    for string in strings:
        if len(string) >= _WORTH_FOLDING and (written := dumps(string)[1:-1]) in document:
            document = document.replace(written, f"\x01{number(string)}\x02")
    return document


def unfold(document: str, text: Callable[[int], str]) -> str:
    return _MARK.sub(lambda mark: dumps(text(int(mark[1])))[1:-1] if mark[1] else "\x01", document)


def strings_in(value: Json) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list | tuple):
        for member in value.values() if isinstance(value, dict) else value:
            yield from strings_in(member)


def strings_of(message: Message) -> Iterable[str]:
    if message.images or message.calls or message.native:
        return strings_in((message.content, message.images, message.calls, message.native))
    return (message.content,)
