"""Showing how a request differs from the recorded one."""

from __future__ import annotations

import difflib
import itertools
import re
from collections.abc import Sequence

from clearcrew._text import clip, shared_prefix
from clearcrew._types import Message

_AROUND = 60  # characters
_COMPARED = 300  # words from the first change


def difference(recorded: str, now: str) -> str:
    """The first change, word by word: [-recorded-]{+now+}."""
    start = shared_prefix(recorded, now)
    start -= len(re.findall(r"\w*$", recorded[max(start - _AROUND, 0) : start])[0])
    old, new = (
        re.findall(r"\w+|\W", text[start : start + _COMPARED * 20])[:_COMPARED] for text in (recorded, now)
    )
    shown = ["…" * (start > _AROUND), recorded[max(start - _AROUND, 0) : start]]
    for change, a, b, c, d in difflib.SequenceMatcher(None, old, new, autojunk=False).get_opcodes():
        gone, come = "".join(old[a:b]), "".join(new[c:d])
        if change == "equal" and len(gone) > _AROUND:
            shown.append(f"{gone[:_AROUND]}…")
            break
        shown.append(gone if change == "equal" else f"[-{gone}-]" * bool(gone) + f"{{+{come}+}}" * bool(come))
    return clip("".join(shown).replace("\n", "↵"), 600)


def first_difference(recorded: Sequence[Message], now: Sequence[Message]) -> str | None:
    for position, (old, new) in enumerate(
        itertools.zip_longest(recorded, now, fillvalue=Message("user", ""))
    ):
        if old.content != new.transcript:
            return f"message {position + 1} ({new.role}): {difference(old.content, new.transcript)}"
    return None
