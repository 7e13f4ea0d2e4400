"""Cutting text into passages."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping
from typing import Any, NamedTuple

SIZE = 1500  # characters: about what the embedding model reads
_BREAKS = ("\n\n", "\n", ". ", "。", " ")


class Passage(NamedTuple):
    """A piece of a knowledge source that a search found.

    Attributes:
        text: The passage.
        source: Its file, with the page or sheet if there is one.
        metadata: The `metadata` of its knowledge source.
    """

    text: str
    source: str
    metadata: Mapping[str, Any]


def cut(text: str, size: int = SIZE, overlap: int = 0) -> Iterator[str]:
    """Split text into pieces of at most `size` characters.

    Each piece ends at the strongest break in its second half, and repeats up to `overlap` of the one before.
    """
    text, start = storable(text).strip(), 0
    while len(text) - start > size:
        earliest, end = start + max(size // 2, overlap + 1), start + size
        end = _after_break(text.rfind, earliest, end) or end
        if piece := text[start:end].strip():
            yield piece
        start = end - overlap
        start = _after_break(text.find, start, end) or start
    if piece := text[start:].strip():
        yield piece


def _after_break(find: Callable[[str, int, int], int], start: int, end: int) -> int | None:
    """The position after the strongest break that `find` locates between `start` and `end`."""
    for separator in _BREAKS:
        position = find(separator, start, end)
        if position >= 0:
            return position + len(separator)
    return None


def storable(text: str) -> str:
    """The text without lone surrogates, which SQLite refuses."""
    return text.encode(errors="replace").decode()
