"""Small functions on text: digests, wording for messages, and safe output on a terminal."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Iterator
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


def conceal(text: str) -> str:
    """The text as the journal would keep it. Use it before quoting a part, which may be half a secret."""
    hook = redact_hook.get()
    return hook(text) if hook else scrub(text)


def clip(text: str, limit: int = 200) -> str:
    """The text as one line of at most `limit` characters, for messages. No secret is left cut in half."""
    text = scrub(text)
    line = _as_line(text, limit)
    if line == text or not redact_hook.get() or (clean := conceal(text)) == text:
        return line
    # The real words are kept wherever the hook still knows them after the cut.
    is_safe = " ".join(clean.split()).startswith(conceal(line).removesuffix("…"))
    return line if is_safe else _as_line(clean, limit)


def _as_line(text: str, limit: int) -> str:
    line = " ".join(text[: limit * 4].split())
    return line if len(line) <= limit and len(text) <= limit * 4 else line[: limit - 1] + "…"


def shorten(text: str, limit: int) -> str:
    """The first `limit` characters, or fewer if a secret lies across that place. Use it in place of a slice."""
    text = scrub(text)
    if len(text) <= limit or not redact_hook.get() or (clean := conceal(text)) == text:
        return text[:limit]
    for fewer in (0, 4, 8, 16, 32, 64, 128, 256):
        short = text[: max(limit - fewer, 0)]
        if short and clean.startswith(conceal(short)):
            return short
    return clean[:limit]


@contextmanager
def redacting(hook: Callable[[str], str] | None) -> Iterator[None]:
    """Make `hook`, which must not raise, the `redact_hook` inside the block."""
    outer = redact_hook.get()
    redact_hook.set(hook)
    try:
        yield
    finally:
        if redact_hook.get() is hook:  # a `record()` block may end in another context, inside another run
            redact_hook.set(outer)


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


def escape_controls(text: str) -> str:
    """Spell out the characters that would move a terminal's cursor, retitle its window or reorder a line."""
    return _CONTROLS.sub(lambda control: ascii(control[0])[1:-1], text.replace("\r\n", "\n"))
