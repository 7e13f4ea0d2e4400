"""Leaving out of a text what must not or cannot be stored, and putting it back for a resumed run.

A key is stored as "[hidden]" and a lone surrogate as "?". Beside the text go its gaps: a JSON list of each one's
position, with the key's fingerprint or the surrogate's number. Only a process that knows the key can fill it in.

If a redact hook changed the text too, its gaps are a JSON object, with that list under "keys". It has either the
places in the run's inputs of what was removed (`_removed.py`), or the real text, encrypted (`_seal.py`).
A redacted text with no gaps is lost.
"""

from __future__ import annotations

import json
import re
from collections.abc import Callable

from clearcrew._forks import cached_property
from clearcrew._json import Json, dumps
from clearcrew._keys import HIDDEN, find_keys, fingerprint, key_with
from clearcrew._text import digest
from clearcrew.journal._removed import InputSecrets, spell, unescape
from clearcrew.journal._seal import KEY_VARIABLE, seal, unseal
from clearcrew.journal._texts import evict

SEALED = '{"sealed"'  # how the gaps of an encrypted text begin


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


class HookGaps:
    """Makes the gaps of the texts that one run's hook changes."""

    def __init__(self, redact: Callable[[str], str], inputs: str, key: str | None) -> None:
        self._redact, self._inputs, self._key = redact, inputs, key
        self._sealed: dict[str, str] = {}  # each token differs, and equal texts are to share a row

    @cached_property
    def _secrets(self) -> tuple[InputSecrets, str]:
        return InputSecrets(self._inputs, self._redact(self._inputs)), digest(self._inputs)

    @cached_property
    def _stored_inputs(self) -> str:
        return leave_gaps(self._inputs)[0]

    def of(self, real: str, clean: str, key_gaps: str | None) -> str | None:
        """`real` is what `leave_gaps` gave. The inputs come first, as nothing of the secret is then stored."""
        keys = json.loads(key_gaps or "[]")
        if real != self._stored_inputs:
            secrets, inputs = self._secrets
            if pieces := secrets.pieces_of(real, clean):
                return dumps({"inputs": inputs, "pieces": pieces, "keys": keys})
        if not self._key:
            return None
        evict(self._sealed)
        token = self._sealed.get(real) or self._sealed.setdefault(real, seal(real, self._key))
        return dumps({"sealed": token, "keys": keys})


def why_unfilled(gaps: str, inputs: str | None) -> str | None:
    """Why this process cannot give a text back as it was, if it has been given these inputs as JSON."""
    marks = json.loads(gaps)
    if isinstance(marks, dict):
        if "sealed" in marks and unseal(marks["sealed"]) is None:
            return f"redacted, and encrypted with a {KEY_VARIABLE} that this process has not been given"
        if "inputs" in marks and marks["inputs"] != digest(inputs or ""):
            return "redacted"
        marks = marks["keys"]
    if all(isinstance(mark, int) or key_with(mark) for _, mark in marks):
        return None
    return "redacted, to hide a key that this process has not been given"


def fill_gaps(stored: str, gaps: str, inputs: str | None) -> str:
    """The text as it was, but for what `why_unfilled` says."""
    marks = json.loads(gaps)
    if isinstance(marks, list):
        return _fill_keys(stored, marks)
    real = unseal(marks["sealed"]) if "sealed" in marks else _fill_from_inputs(stored, marks, inputs or "")
    return stored if real is None else _fill_keys(real, marks["keys"])


def _fill_from_inputs(stored: str, marks: Json, inputs: str) -> str | None:
    if marks["inputs"] != digest(inputs):
        return None
    source, parts, end = unescape(inputs), [], 0
    for position, width, start, length, spelling in marks["pieces"]:
        parts += [stored[end:position], spell(source[start : start + length], spelling)]
        end = position + width
    return "".join([*parts, stored[end:]])


def _fill_keys(stored: str, marks: Json) -> str:
    pieces, end = [], 0
    for position, mark in marks:
        real, stand_in = (chr(mark), "?") if isinstance(mark, int) else (key_with(mark) or HIDDEN, HIDDEN)
        pieces += [stored[end:position], real]
        end = position + len(stand_in)
    return "".join([*pieces, stored[end:]])


def is_encodable(text: str) -> bool:
    try:
        return text.isascii() or bool(text.encode())
    except UnicodeEncodeError:
        return False
