"""Storing a long string once, although it is also inside bodies and other texts."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Iterator

from clearcrew._json import Json, dumps
from clearcrew._text import shared_prefix
from clearcrew._types import Message

WORTH_SHARING = 1500  # characters
_SHARED, _RECENT, _DEEPEST = 32, 4, 8
_PROBE = 64
_WORTH_FOLDING = 48
_SEARCHED_FOR = 64
_BETWEEN_QUOTES = re.compile(r'(?:[^"\\]++|\\.)++')
_MARK = re.compile("\x01(\\d*)\x02")  # JSON text never holds a raw control character


def fold(document: str, strings: Iterable[str], number: Callable[[str], int]) -> str:
    """Replace each of `strings`, where JSON text holds it, with a mark that bears its number."""
    document = document.replace("\x01", "\x01\x02")
    long = [string for string in strings if len(string) >= _WORTH_FOLDING]
    if len(long) > _SEARCHED_FOR:  # one pass, which finds only those that are a whole JSON string
        real = {dumps(string)[1:-1]: string for string in long}
        return _BETWEEN_QUOTES.sub(
            lambda found: f"\x01{number(real[found[0]])}\x02" if found[0] in real else found[0], document
        )
    for string in long:
        if len(around := document.split(dumps(string)[1:-1])) > 1:
            document = f"\x01{number(string)}\x02".join(around)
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
    """Finds what a long text shares with a run's earlier ones, such as an input that every batch reads."""

    def __init__(self) -> None:
        # Both hold texts that are stored whole, with their numbers. The last is the latest used.
        self._shared: dict[str, int] = {}
        self._recent: dict[str, int] = {}
        self._misses = 0
        self._searches_to_skip = 4  # a short run has little to gain

    def remember(self, text: str, number: int) -> None:
        if len(text) >= WORTH_SHARING:
            _keep_latest(self._recent, text, number, _RECENT)

    def split(self, text: str, store: Callable[[str], int], depth: int = 0) -> list[int] | None:
        """The numbers of the pieces that make the text, or None if it shares nothing. `store` adds a piece."""
        if len(text) < WORTH_SHARING or depth > _DEEPEST:
            return None
        shared = _longest_in(text, self._shared) or self._search(text)
        if not shared:
            return None
        number = self._shared.get(shared) or self._recent.get(shared) or store(shared)
        _keep_latest(self._shared, shared, number, _SHARED)
        numbers = []
        for between in text.split(shared):
            if pieces := self.split(between, store, depth + 1):
                numbers += pieces
            elif between:
                numbers.append(store(between))
                self.remember(between, numbers[-1])
            numbers.append(number)
        return numbers[:-1]

    def _search(self, text: str) -> str:
        """A run whose texts are all new searches less often, at intervals that vary so as to match no rhythm."""
        if self._searches_to_skip:
            self._searches_to_skip -= 1
            return ""
        candidates = [*reversed(self._recent), *list(self._shared)[-2:]]
        stretches = (_common_stretch(text, earlier) for earlier in candidates)
        found = _longest_in(text, self._recent) or next(filter(None, stretches), "")
        self._misses = 0 if found else self._misses + 1
        self._searches_to_skip = self._misses // 2 % 8
        return found


def _keep_latest(texts: dict[str, int], text: str, number: int, most: int) -> None:
    texts.pop(text, None)
    texts[text] = number
    if len(texts) > most:
        del texts[next(iter(texts))]


def _longest_in(text: str, pieces: Iterable[str]) -> str:
    fitting = (piece for piece in sorted(pieces, key=len, reverse=True) if len(piece) <= len(text))
    return next((piece for piece in fitting if piece[-_PROBE:] in text and piece in text), "")


def _common_stretch(text: str, earlier: str) -> str:
    """Look for a few samples of one text in the other, and grow a match in both directions."""
    for eighths in (4, 2, 6, 1, 7):
        here = len(text) * eighths // 8
        there = earlier.find(text[here : here + _PROBE])
        if there >= 0:
            start = here - shared_prefix(text[:here][::-1], earlier[:there][::-1])
            end = here + shared_prefix(text[here:], earlier[there:])
            # The ends may match by chance, as "row 1" and "row 12" do, and the next text would then not fit.
            if end - start >= WORTH_SHARING + 2 * _PROBE:
                return text[start + _PROBE : end - _PROBE]
    return ""
