"""A tool's name as providers take it, and as models write it."""

from __future__ import annotations

import re
from collections.abc import Collection
from functools import lru_cache

from clearcrew._text import digest


@lru_cache(maxsize=1024)
def wire_name(name: str) -> str:
    """A tool's name in a form that every provider accepts."""
    plain = re.sub(r"[^A-Za-z0-9_-]+", "_", name.lower() if " " in name else name).strip("_")
    if not re.match(r"[A-Za-z]", plain):
        plain = f"tool_{plain}"
    return plain if len(plain) <= 64 and name.isascii() else f"{plain[:55]}_{digest(name)[:8]}"


def find_name(written: str, wire_names: Collection[str]) -> str | None:
    """The one tool that a written name means. It may be the author's own, or have a slip of case or punctuation."""
    for name in (written, wire_name(written)):
        if name in wire_names:
            return name
    letters = _letters(written.removeprefix("functions."))
    alike = [name for name in wire_names if _letters(name) == letters]
    return alike[0] if len(alike) == 1 else None


def _letters(name: str) -> str:
    return re.sub(r"[\W_]+", "", name.casefold())
