"""Leaving out of a text what must not or cannot be stored, and putting it back for a resumed run.

A key is stored as "[hidden]" and a lone surrogate as "?". Beside the text go its gaps: a JSON list of each one's
position, with the key's fingerprint or the surrogate's number. Only a process that knows the key can fill it in.
"""

from __future__ import annotations

import json
import re

from clearcrew._json import dumps
from clearcrew._keys import HIDDEN, find_keys, fingerprint, key_with


def leave_gaps(text: str) -> tuple[str, str | None]:
    """The text to store, and its gaps if it has any."""
    keys = find_keys(text)
    if not keys and is_encodable(text):
        return text, None
    gaps: list[tuple[int, int | str]] = []
    growth = 0

    def leave_out(found: re.Match[str]) -> str:
        nonlocal growth
        real = found[0]
        stored, mark = ("?", ord(real)) if len(real) == 1 else (HIDDEN, fingerprint(real))
        gaps.append((found.start() + growth, mark))
        growth += len(stored) - len(real)
        return stored

    return re.sub("|".join([*map(re.escape, keys), "[\ud800-\udfff]"]), leave_out, text), dumps(gaps)


def can_fill(gaps: str) -> bool:
    return all(isinstance(mark, int) or key_with(mark) for _, mark in json.loads(gaps))


def fill_gaps(stored: str, gaps: str) -> str:
    """The text as it was, but for the keys that this process does not know."""
    pieces, end = [], 0
    for position, mark in json.loads(gaps):
        real, stand_in = (chr(mark), "?") if isinstance(mark, int) else (key_with(mark) or HIDDEN, HIDDEN)
        pieces += [stored[end:position], real]
        end = position + len(stand_in)
    return "".join([*pieces, stored[end:]])


def is_encodable(text: str) -> bool:
    try:
        return text.isascii() or bool(text.encode())
    except UnicodeEncodeError:
        return False
