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


def nearest_name(written: str, names: Collection[str]) -> str | None:
    """The tool that an unknown name is most like, if it is like any. A shared noun is not enough."""
    verb = _words(written)[:1]
    scores = {
        name: (are_alike(written, name), _words(name)[:1] == verb, _likeness(written, name)) for name in names
    }
    near = [
        name for name, (alike, same_verb, likeness) in scores.items() if alike or same_verb or likeness >= 0.8
    ]
    return max(near, key=scores.__getitem__, default=None)


def are_alike(written: str, name: str) -> bool:
    """Whether one name is the other with a word more, or with a slip of the pen."""
    first, second = set(_words(written)), set(_words(name))
    return bool(first and second and (first <= second or second <= first)) or _likeness(written, name) >= 0.9


def _likeness(written: str, name: str) -> float:
    from difflib import SequenceMatcher  # slow to import

    return SequenceMatcher(None, _letters(written[:200]), _letters(name[:200])).ratio()


def name_words(name: str) -> list[str]:
    """The words of a name in snake_case, camelCase or any other style."""
    return re.findall(r"[^\W_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).casefold())


def _words(name: str) -> list[str]:
    return name_words(name[:200])


def _letters(name: str) -> str:
    return re.sub(r"[\W_]+", "", name.casefold())
