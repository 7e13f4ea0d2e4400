"""Telling usage and cost that can be true from what cannot, which then counts as unknown."""

from __future__ import annotations

from typing import Any

from clearcrew._types import Tokens

MOST_TOKENS = 1_000_000_000  # in one reply; -1 as an unsigned number of 32 bits is more
MOST_DOLLARS = 1_000_000_000  # for one reply, or for a million tokens


def read_count(value: Any) -> int:
    """A count of tokens. Raises ValueError for anything that no reply can have used."""
    try:
        count = -1.0 if isinstance(value, bool) else float(value)
    except (TypeError, OverflowError):
        count = -1.0
    if not (0 <= count <= MOST_TOKENS and count.is_integer()):
        raise ValueError("that is not a count of tokens")
    return int(count)


def checked_tokens(tokens: object) -> Tokens | None:
    """The usage in whole numbers, or None if any part of it cannot be true."""
    try:
        return Tokens._make(map(read_count, tokens)) if isinstance(tokens, Tokens) else None
    except ValueError:
        return None


def is_price(usd: object) -> bool:
    return isinstance(usd, int | float) and not isinstance(usd, bool) and 0 <= usd <= MOST_DOLLARS
