"""Working out what a redact hook removed from a text, and where a run's inputs have the same words.

The hook is a black box, so this compares texts. A poor guess costs a text that cannot be restored, and never
gives a wrong one: what is kept of a text and what is taken from the inputs always add up to it exactly.
"""

from __future__ import annotations

import json
import re
from collections.abc import Iterator
from typing import NamedTuple

from clearcrew._text import shared_prefix

_AGREEMENT = 12  # characters, after which two texts count as the same again
_LONGEST_SECRET, _LONGEST_STAND_IN = 20_000, 300
_LONGEST_SPLIT = 4000  # characters; comparing word by word takes quadratic time
_TOKEN = re.compile(r"(?:\w|\\+u[0-9a-f]{4})+|\\+.|\W")
_ESCAPE = re.compile(r'\\(?:u[0-9a-fA-F]{4}|["\\/bfnrt])')
_SPELLINGS = 7


class Change(NamedTuple):
    position: int  # in the clean text
    stand_in: str
    start: int  # in the real text
    removed: str


class InputPiece(NamedTuple):
    """A stand-in in a stored text, and the place in the inputs of what it stands for. This is a stored format."""

    position: int
    width: int
    start: int
    length: int
    spelling: int


def find_changes(real: str, clean: str) -> Iterator[Change]:
    """The stretches in which the two differ, in linear time. Secrets that lie close together are one."""
    start = position = 0
    while start < len(real) or position < len(clean):
        if same := shared_prefix(real[start : start + 4096], clean[position : position + 4096]):
            start, position = start + same, position + same
            continue
        rest = real[start : start + _LONGEST_SECRET], clean[position : position + _LONGEST_SECRET]
        length, width = _next_agreement(*rest)
        yield Change(position, rest[1][:width], start, rest[0][:length])
        start, position = start + length, position + width


def _next_agreement(real: str, clean: str) -> tuple[int, int]:
    """How much of each to pass over. Their ends agree."""
    best = len(real), len(clean)
    real, clean = real + "\0" * _AGREEMENT, clean + "\0" * _AGREEMENT
    for width in range(min(best[1], _LONGEST_STAND_IN) + 1):
        length = real.find(clean[width : width + _AGREEMENT], 0, max(sum(best) - width, 0) + _AGREEMENT - 1)
        if length >= 0 and length + width:
            best = length, width
    return best


def split_change(change: Change) -> list[Change]:
    """The words in a change that differ."""
    from difflib import SequenceMatcher

    if len(change.removed) + len(change.stand_in) > _LONGEST_SPLIT:
        return [change]
    old, new = _TOKEN.findall(change.removed), _TOKEN.findall(change.stand_in)
    parts, position, start = [], change.position, change.start
    for kind, a, b, c, d in SequenceMatcher(None, old, new, autojunk=False).get_opcodes():
        removed, stand_in = "".join(old[a:b]), "".join(new[c:d])
        if kind != "equal":
            parts.append(_trimmed(Change(position, stand_in, start, removed)))
        position, start = position + len(stand_in), start + len(removed)
    return parts


def _trimmed(change: Change) -> Change:
    """Without what a hook left of a word, such as the last digits of a card."""
    position, stand_in, start, removed = change
    head = shared_prefix(removed, stand_in)
    tail = shared_prefix(removed[head:][::-1], stand_in[head:][::-1])
    return Change(
        position + head,
        stand_in[head : len(stand_in) - tail],
        start + head,
        removed[head : len(removed) - tail],
    )


class InputSecrets:
    """What the hook removed from a run's inputs. Models and tools repeat it, so it turns up in other texts."""

    def __init__(self, inputs: str, clean: str) -> None:
        # All else is blanked: a piece that pointed at stored text would tell a reader what it stands for.
        parts, end = [], 0
        for change in find_changes(unescape(inputs), unescape(clean)):
            parts += ["\0" * (change.start - end), change.removed]
            end = change.start + len(change.removed)
        self._secrets = "".join(parts)

    def pieces_of(self, real: str, clean: str) -> list[InputPiece] | None:
        """What turns `clean` back into `real`, or None if the hook removed more than the inputs have."""
        pieces = []
        for change in find_changes(real, clean):
            whole = self._piece(change)
            for piece in [whole] if whole else map(self._piece, split_change(change)):
                if not piece:
                    return None
                pieces.append(piece)
        return pieces

    def _piece(self, change: Change) -> InputPiece | None:
        plain = change.removed
        for spelling in range(_SPELLINGS):
            plain = unescape(plain) if spelling % 2 else plain
            start = -1 if "\0" in plain else self._secrets.find(plain)
            if start >= 0 and spell(plain, spelling) == change.removed:
                return InputPiece(change.position, len(change.stand_in), start, len(plain), spelling)
        return None


def unescape(document: str) -> str:
    """JSON text with its strings as they read. A `InputPiece` counts places in this."""
    return _ESCAPE.sub(lambda found: json.loads(f'"{found[0]}"'), document)


def spell(text: str, spelling: int) -> str:
    """As it is for 0. Each further pair of numbers is one level deeper in JSON, the first of them in ASCII."""
    for _ in range((spelling + 1) // 2):
        text = json.dumps(text, ensure_ascii=spelling % 2 == 1)[1:-1]
    return text
