"""Small functions on text: digests, wording for messages, and safe output on a terminal."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from hashlib import blake2b

from clearcrew._keys import scrub

redact_hook: ContextVar[Callable[[str], str] | None] = ContextVar("clearcrew_redact", default=None)
"""The redaction hook of the run that the code is in, which must see a text before it is shortened."""

_CONTROLS = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")


def digest(*texts: str) -> str:
    """A 64-bit hash. Journals hold these, so the formula is part of the storage format."""
    return blake2b("\0".join(texts).encode(errors="replace"), digest_size=8).hexdigest()


def trace_id(run_id: str) -> str:
    """The OpenTelemetry trace id of a run."""
    return blake2b(run_id.encode(errors="replace"), digest_size=16).hexdigest()


def has_words(text: str) -> bool:
    return re.search(r"\w", text) is not None


def shared_prefix(a: str, b: str) -> int:
    """The length of the longest common prefix. A binary search keeps the comparing in C."""
    low, high = 0, min(len(a), len(b))
    while low < high:
        middle = (low + high + 1) // 2
        if a.startswith(b[low:middle], low):
            low = middle
        else:
            high = middle - 1
    return low


def clip(text: str, limit: int = 200) -> str:
    """The text as one line of at most `limit` characters, for messages. No secret is left cut in half."""

    def as_line(whole: str) -> str:
        line = " ".join(whole[: limit * 4].split())
        return line if len(line) <= limit and len(whole) <= limit * 4 else line[: limit - 1] + "…"

    return _shorten_safely(text, as_line)


def shorten(text: str, limit: int) -> str:
    """The first `limit` characters. Use it in place of a slice, which may leave half a secret."""
    return _shorten_safely(text, lambda whole: whole[:limit])


def _shorten_safely(text: str, cut: Callable[[str], str]) -> str:
    """Models get the real words wherever the journal's hook will still know them after the cut."""
    text, hook = scrub(text), redact_hook.get()
    short = cut(text)
    if hook is None or short == text:
        return short
    clean = hook(text)
    if clean == text:
        return short
    safe, stored = cut(clean), hook(short)
    shared = shared_prefix(safe, stored)
    return short if stored[shared:] in ("", "…") else safe


@contextmanager
def redacting(hook: Callable[[str], str] | None) -> Iterator[None]:
    """Make `hook`, which must not raise, the `redact_hook` inside the block."""
    outer = redact_hook.get()
    redact_hook.set(hook)
    try:
        yield
    finally:
        redact_hook.set(outer)  # not by token: a `record()` block may end in another context


def suggest(word: str, choices: Iterable[str]) -> str:
    """A "Did you mean" sentence to append to an error, or "" if no choice is near."""
    import difflib

    nearest = difflib.get_close_matches(word, list(choices), n=1)
    return f" Did you mean {nearest[0]!r}?" if nearest else ""


def format_list(names: Iterable[object]) -> str:
    """Such as: 'a', 'b' and 'c'."""
    *most, last = [repr(name) for name in names] or ["none"]
    return f"{', '.join(most)} and {last}" if most else last


def format_count(number: int, noun: str) -> str:
    plural = noun + ("es" if noun.endswith("ch") else "s")
    return f"{number:,} {noun if number == 1 else plural}"


def format_duration(ms: float | None) -> str:
    if ms is None:
        return ""
    if ms < 1000:
        return f"{ms:.0f} ms"
    if ms < 120_000:
        return f"{ms / 1000:.1f} s"
    return f"{ms / 60_000:.1f} min"


def format_columns(rows: Sequence[Sequence[str]]) -> list[str]:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return ["  ".join(map(str.ljust, row, widths)).rstrip() for row in rows]


def escape_controls(text: str) -> str:
    """Spell out the characters that would move a terminal's cursor, retitle its window or reorder a line."""
    return _CONTROLS.sub(lambda control: ascii(control[0])[1:-1], text.replace("\r\n", "\n"))
