"""Cutting text into passages."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

SIZE = 1500  # characters: about what the embedding model reads
_BREAKS = ("\n\n", "\n", ". ", "。", " ")


class Passage(NamedTuple):
    """A stretch of a source. `source` names its file."""

    text: str
    source: str
    metadata: Mapping[str, Any]


def cut(text: str, size: int = SIZE, overlap: int = 0) -> Iterator[str]:
    """Each piece ends at the strongest break in its second half, and repeats up to `overlap` of the last."""
    text, start = storable(text).strip(), 0
    while len(text) - start > size:
        earliest, end = start + max(size // 2, overlap + 1), start + size
        end = next((at + len(b) for b in _BREAKS if (at := text.rfind(b, earliest, end)) >= 0), end)
        if piece := text[start:end].strip():
            yield piece
        start = end - overlap
        start = next((at + len(b) for b in _BREAKS if (at := text.find(b, start, end)) >= 0), start)
    if piece := text[start:].strip():
        yield piece


def storable(text: str) -> str:
    """SQLite refuses lone surrogates."""
    return text.encode(errors="replace").decode()
