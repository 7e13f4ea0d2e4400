"""Working out what a redact hook removed from a text, and where a run's inputs have the same words.

The hook is a black box, so this compares texts. A poor guess costs a text that cannot be restored, and never
gives a wrong one: what is kept of a text and what is taken from the inputs always add up to it exactly.
"""

from __future__ import annotations

import itertools
import json
import re
from collections.abc import Iterator
from typing import NamedTuple

from clearcrew._text import shared_prefix

_LINE_END = re.compile(r'(?<=[\n"])')  # in JSON, a string is as good as a line
_TOKEN = re.compile(r"\w+|\W")
_ESCAPE = re.compile(r"\\(?:u....|.)")
_MAX_TOKENS = 10_000  # comparing takes quadratic time
_MAX_SECRETS = 500
_SPELLINGS = 7


class Change(NamedTuple):
    start: int  # in the real text
    removed: str
    stand_in: str


class Piece(NamedTuple):
    """A stand-in in a stored text, and the place in the inputs of what it stands for. This is a stored format."""

    position: int
    width: int
    start: int
    length: int
    spelling: int


def find_changes(real: str, clean: str, start: int = 0) -> Iterator[Change]:
    """The stretches in which the two differ, each as short as can be told."""
    if real == clean:
        return
    if pairs := _pair_up(real, clean):
        for before, after in pairs:
            yield from find_changes(before, after, start)
            start += len(before)
        return
    head = shared_prefix(real, clean)
    tail = shared_prefix(real[head:][::-1], clean[head:][::-1])
    yield Change(start + head, real[head : len(real) - tail], clean[head : len(clean) - tail])


def _pair_up(real: str, clean: str) -> list[tuple[str, str]]:
    """Both texts in smaller stretches that correspond, or nothing if they have no word in common."""
    from difflib import SequenceMatcher

    old, new = (list(filter(None, _LINE_END.split(text))) for text in (real, clean))
    if len(old) == len(new) > 1:
        return list(zip(old, new, strict=True))
    if min(len(old), len(new)) < 2 or len(real) < _MAX_TOKENS:
        old, new = _TOKEN.findall(real), _TOKEN.findall(clean)
    blocks = SequenceMatcher(None, old, new).get_opcodes() if len(old) <= _MAX_TOKENS else []
    return [("".join(old[a:b]), "".join(new[c:d])) for _, a, b, c, d in blocks] if len(blocks) > 1 else []


class InputSecrets:
    """What the hook removed from a run's inputs. Models and tools repeat it, so it turns up in other texts."""

    def __init__(self, inputs: str, clean: str) -> None:
        self._places: dict[str, tuple[int, int, int]] = {}
        changes = find_changes(unescape(inputs), unescape(clean))
        for start, removed, _ in itertools.islice(changes, _MAX_SECRETS):
            for spelling in range(_SPELLINGS if removed else 0):
                self._places.setdefault(spell(removed, spelling), (start, len(removed), spelling))
        longest_first = sorted(self._places, key=len, reverse=True)
        self._pattern = re.compile(f"({'|'.join(map(re.escape, longest_first))})")

    def pieces_of(self, real: str, clean: str) -> list[Piece] | None:
        """What turns `clean` back into `real`, or None if the hook removed more than the inputs have."""
        if not self._places:
            return None
        first, *rest = self._pattern.split(real)
        if not (rest and clean.startswith(first)):
            return None
        pieces, position = [], len(first)
        for number in range(0, len(rest), 2):
            secret, kept = rest[number : number + 2]
            if number + 2 == len(rest):
                end = len(clean) - len(kept) if clean.endswith(kept) else -1
            elif clean.startswith(secret + kept, position):
                end = position + len(secret)
            else:
                end = clean.find(kept, position)
            if end < position:
                return None
            if clean[position:end] != secret:  # a piece there would show a reader what the secret is
                pieces.append(Piece(position, end - position, *self._places[secret]))
            position = end + len(kept)
        return pieces


def unescape(document: str) -> str:
    """JSON text with its strings as they read. A `Piece` counts places in this."""
    return _ESCAPE.sub(lambda found: json.loads(f'"{found[0]}"'), document)


def spell(text: str, spelling: int) -> str:
    """As it is for 0. Each further pair of numbers is one level deeper in JSON, the first of them in ASCII."""
    for _ in range((spelling + 1) // 2):
        text = json.dumps(text, ensure_ascii=spelling % 2 == 1)[1:-1]
    return text
