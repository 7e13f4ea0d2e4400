"""A run's texts as they are stored: each once, and a long one as pieces that it shares with others."""

from __future__ import annotations

import json
import re
import threading
from collections.abc import Callable
from functools import partial
from typing import Any

from clearcrew._json import dumps
from clearcrew._text import digest, shared_prefix
from clearcrew.errors import JournalError
from clearcrew.journal._dedup import WORTH_SHARING, SharedStretches
from clearcrew.journal._images import split_at_images
from clearcrew.journal._rows import TextRow
from clearcrew.journal._store import Store

MAX_CHARACTERS = 200_000_000  # neither database takes a value of 1 GB
_CACHE_SIZE = 2048  # past this, a long job repeats some text to keep its memory flat
_WITHHELD = "[withheld: too long to store]"
_OPENING = re.compile("\x01(\\d+):(\\d+)\x02")  # stands for the first characters of another text
_SHORTEST_OPENING, _LONGEST_OPENING = 32, 256


class TextTable:
    """Numbers one run's texts, and stages a row for each new one. They have been through redaction."""

    def __init__(
        self,
        run: int,
        next_number: Callable[[], int],
        stage: Callable[[TextRow], None],
        lock: threading.RLock,
    ) -> None:
        self._run, self._next_number, self._stage = run, next_number, stage
        self._lock = lock
        self.failure: JournalError | None = None
        self._numbers: dict[str | tuple[str, str | None], int] = {}
        self._stretches = SharedStretches()
        self._openings: dict[str, tuple[int, str]] = {}

    def has(self, text: str) -> bool:
        return text in self._numbers

    def add(self, text: str, *, redacted: bool = False, gaps: str | None = None) -> int:
        if len(text) > MAX_CHARACTERS:
            self.failure = self.failure or JournalError(
                f"A text of {len(text):,} characters cannot be recorded, as the limit is {MAX_CHARACTERS:,}. "
                "Keep such data in a file, and pass its path."
            )
            text, redacted, gaps = _WITHHELD, True, None
        key = (text, gaps) if redacted or gaps else text
        if number := self._numbers.get(key):
            return number
        with self._lock:
            if len(around := split_at_images(text)) > 1:
                return self._add_with_images(around, redacted, gaps)
            is_long = len(text) >= WORTH_SHARING
            if is_long and (pieces := self._stretches.split(text, self._add_row)):
                number = self._add_row(None, redacted, dumps(pieces), gaps)
            else:
                number = self._add_row(text, redacted, None, gaps)
                if is_long:
                    self._stretches.remember(text, number)
            if len(self._numbers) >= _CACHE_SIZE:
                evict(self._numbers)
            self._numbers[key] = number
        return number

    def _add_with_images(self, pieces: list[str], redacted: bool, gaps: str | None) -> int:
        """The cache has only digests of such texts, so that a long job does not keep its images in memory."""

        def add_once(name: str, row: Callable[[], int]) -> int:
            evict(self._numbers)
            number = self._numbers[name, "image"] = self._numbers.pop((name, "image"), 0) or row()
            return number

        # Each piece is stored whole, as the views join only one level.
        numbers = dumps([add_once(digest(each), partial(self._add_row, each)) for each in pieces if each])
        return add_once(f"{numbers} {redacted} {gaps}", partial(self._add_row, None, redacted, numbers, gaps))

    def add_body(self, kind: str, folded: str) -> int:
        """Bodies of one kind begin alike, so each refers to the opening of the first."""
        first, opening = self._openings.get(kind, (0, ""))
        if (shared := shared_prefix(opening, folded)) >= _SHORTEST_OPENING:
            return self.add(f"\x01{first}:{shared}\x02{folded[shared:]}")
        number = self.add(folded)
        self._openings[kind] = number, folded[:_LONGEST_OPENING]
        return number

    def _add_row(
        self, text: str | None, redacted: bool = False, pieces: str | None = None, gaps: str | None = None
    ) -> int:
        row = TextRow(self._run, self._next_number(), text, redacted, pieces, gaps)
        self._stage(row)
        return row.n


def read_text(store: Store, run: int, number: int | None) -> tuple[str, str | None]:
    """A text as it is stored, and its gaps."""
    if number is not None:
        query = "SELECT text, pieces, gaps FROM _texts WHERE run = ? AND n = ?"
        for text, pieces, gaps in store.query(query, [run, number]):
            if pieces:
                numbers = json.loads(pieces)
                read = {n: read_text(store, run, n)[0] for n in set(numbers)}
                text = "".join([read[n] for n in numbers])
            return text, gaps
    return "", None


def with_opening(folded: str, text: Callable[[int], str]) -> str:
    """A body as it was given to `add_body`."""
    mark = _OPENING.match(folded)
    return text(int(mark[1]))[: int(mark[2])] + folded[mark.end() :] if mark else folded


def evict(cache: dict[Any, Any]) -> None:
    """Drop the older half of a full cache."""
    if len(cache) >= _CACHE_SIZE:
        for key in list(cache)[: _CACHE_SIZE // 2]:
            cache.pop(key, None)
