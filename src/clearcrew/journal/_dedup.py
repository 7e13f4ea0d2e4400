"""Storing a long string once, although it is also inside bodies and other texts."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Iterator

from clearcrew._json import Json, dumps
from clearcrew._text import shared_prefix
from clearcrew._types import Message

WORTH_SHARING = 1500  # characters
_KEPT, _SEARCHED, _DEEPEST = 32, 4, 8
_PROBE = 64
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


class SharedStretches:
    """Finds what a long text shares with a run's recent ones, such as an input that every batch reads."""

    def __init__(self) -> None:
        self._known: dict[str, int] = {}  # long texts that are stored whole; the last is the latest used

    def remember(self, text: str, number: int) -> None:
        if len(text) >= WORTH_SHARING:
            self._known.pop(text, None)
            self._known[text] = number
            if len(self._known) > _KEPT:
                self._known.pop(next(iter(self._known)), None)

    def split(self, text: str, store: Callable[[str], int], depth: int = 0) -> list[int] | None:
        """The numbers of the pieces that make the text, or None if it shares nothing. `store` adds a piece."""
        if len(text) < WORTH_SHARING or depth > _DEEPEST:
            return None
        shared = self._known_piece_in(text) or self._new_piece_in(text)
        if not shared:
            return None
        number = self._known.get(shared) or store(shared)
        self.remember(shared, number)
        numbers = []
        for between in text.split(shared):
            if pieces := self.split(between, store, depth + 1):
                numbers += pieces
            elif between:
                numbers.append(store(between))
                self.remember(between, numbers[-1])
            numbers.append(number)
        return numbers[:-1]

    def _known_piece_in(self, text: str) -> str:
        candidates = sorted(self._known, key=len, reverse=True)
        return next((c for c in candidates if len(c) <= len(text) and c[-_PROBE:] in text and c in text), "")

    def _new_piece_in(self, text: str) -> str:
        """Look for a few samples of the text in the latest ones, and grow a match in both directions."""
        for earlier in list(self._known)[: -_SEARCHED - 1 : -1]:
            for eighths in (4, 2, 6, 1, 7):
                here = len(text) * eighths // 8
                there = earlier.find(text[here : here + _PROBE])
                if there < 0:
                    continue
                start = here - shared_prefix(text[:here][::-1], earlier[:there][::-1])
                end = here + shared_prefix(text[here:], earlier[there:])
                # The ends may match by chance, as "row 1" and "row 12" do, and the next text would then not fit.
                if end - start >= WORTH_SHARING + 2 * _PROBE:
                    return text[start + _PROBE : end - _PROBE]
        return ""
