"""The keys that this process knows, so that none is stored, printed or exported.

Whatever is given a key registers it. The journal's writer, the console, events and `clip` then hide it.
"""

from __future__ import annotations

import json
import os
import re
from bisect import bisect_left
from collections import deque
from collections.abc import Iterator, Mapping
from contextlib import suppress
from functools import lru_cache
from hashlib import blake2b
from typing import Any
from urllib.parse import quote, unquote

HIDDEN = "[hidden]"
SHORTEST = 8  # anything shorter turns up inside innocent words and numbers

_KEY_NAME = re.compile(
    r"(?i)(api[_-]?key|(access|secret|private|subscription)[_-]key|token|secret|password|authorization)$"
)
_CURSOR_NAME = re.compile(r"(?i)(^|[_-]|next)(page|next|continuation)[_-]?token$")
# What is given as a key and is none. Hiding it would damage the results and replies that use it.
_ORDINARY = re.compile(
    r"""[A-Za-z]{,15} | [A-Za-z_ -]{,11}                       # "ollama" or "lm-studio", for a local server
    | [\d.,:/ -]{,15}                                          # a number or a date
    | (\W)\1* | <[A-Za-z|/_ -]*> | \[[A-Za-z_]*\] | \$\{\w+\}     # a placeholder, or a tokenizer's token
    | (~ | \.\.? | [A-Za-z]: | /[A-Z]?[a-z]+) ([/\\]+(?:[A-Z]?[a-z\d_. -]++|$))++   # the file that holds the key
    | https?://[a-z\d.:-]+ (/([a-z._-]{,15}\d? | v[\d.]+))*    # the address that gives it out
    """,
    re.VERBOSE,
)
_URL_WITH_PASSWORD = re.compile(r"[\w+:.-]+://[^\s/:]*:(?P<password>[^\s/]+)@")
_NEVER_ESCAPED = re.compile(r"[\w.-]+", re.ASCII)
_FEW = 64  # up to this many spellings, looking for each is quicker than the index
_GRAM = 4
_STRIDE = SHORTEST - _GRAM + 1  # so a sample of a text falls wholly within any key's last characters
_DEEPEST_JSON = 3  # a document in a Step's value, in a request
_KEPT_TOKENS = 1000

# Threads share these without a lock, so each is changed by single operations and read through a copy.
_keys: set[str] = set()
_tokens: deque[str] = deque()
_spellings: dict[str, str] = {}  # by fingerprint
_index: dict[str, set[tuple[str, int]]] = {}  # by a few characters: the spellings that have them, and where
_environment: dict[Any, Any] = {}
_additions = 0


def register_keys(*values: str | None) -> None:
    """Hide these from now on, except those that could be ordinary words."""
    for value in values:
        if value and value not in _keys:
            if is_unmistakable(_bare(value)):
                for spelling in spellings(value):
                    _add(spelling)
            _keys.add(value)


def register_named_keys(values: Mapping[str, str]) -> None:
    """Register the variables, headers or parameters whose names say that they are keys."""
    register_keys(*(value for name, value in values.items() if is_key_name(name)))


def is_key_name(name: str) -> bool:
    return bool(_KEY_NAME.search(name)) and not _CURSOR_NAME.search(name)


def register_token(token: str) -> None:
    """Register a short-lived key. Only the latest are kept, as every call may bring a new one."""
    if token in _keys:
        return
    register_keys(token)
    _tokens.append(token)
    if len(_tokens) > _KEPT_TOKENS:
        _keys.discard(expired := _tokens.popleft())
        for spelling in spellings(expired):
            _spellings.pop(fingerprint(spelling), None)
            for gram, offset in _grams(spelling):
                _index.get(gram, set()).discard((spelling, offset))


def spellings(value: str) -> set[str]:
    """A key as it is, and as JSON, JSON inside JSON and URLs spell it."""
    bare = _bare(value)
    if _NEVER_ESCAPED.fullmatch(bare):
        return {bare}
    found = {bare, json.dumps(bare)[1:-1].replace("/", "\\/")}
    for _ in range(_DEEPEST_JSON):
        found |= {json.dumps(each, ensure_ascii=only)[1:-1] for each in found for only in (False, True)}
    return {*found, quote(bare, safe="", errors="replace")} - {""}


def is_unmistakable(spelling: str) -> bool:
    return len(spelling) >= SHORTEST and not _ORDINARY.fullmatch(spelling)


def fingerprint(spelling: str) -> str:
    return blake2b(spelling.encode(errors="replace"), digest_size=6).hexdigest()


def key_with(fingerprint: str) -> str | None:
    _read_environment()
    return _spellings.get(fingerprint)


def find_keys(text: str) -> list[str]:
    """The keys that a text holds, longest first."""
    if len(text) < SHORTEST:
        return []
    _read_environment()
    if len(_spellings) > _FEW:
        found = list(set(_look_up(text)))
    else:
        found = list(filter(text.__contains__, tuple(_spellings.values())))
    return sorted(found, key=len, reverse=True) if found else found


def unfinished_key(text: str) -> str:
    """The longest end of a text that a key begins with, as when a stream is half-way through one."""
    _read_environment()
    known, longest = _in_order(_additions)
    for start in range(max(len(text) - longest, 0), len(text)):
        at = bisect_left(known, end := text[start:])
        if at < len(known) and known[at].startswith(end):
            return end
    return ""


def scrub(text: str) -> str:
    """The text with every known key hidden."""
    for key in find_keys(text):
        text = text.replace(key, HIDDEN)
    return text


def scrub_json(value: Any) -> Any:
    if isinstance(value, dict):
        return {scrub_json(name): scrub_json(member) for name, member in value.items()}
    if isinstance(value, list | tuple):
        return [scrub_json(member) for member in value]
    return scrub(value) if isinstance(value, str) else value


def hide_passwords(text: str) -> str:
    """An error's text, with whatever has the form of a credential hidden. It is not for results."""
    from clearcrew._passwords import find_passwords  # its patterns are slow to compile

    if not find_passwords(text):
        return text
    text = scrub(text)  # first, since a known key would not be found once a part of it is hidden
    pieces, position = [], 0
    for start, end in find_passwords(text):
        if start >= position:
            pieces += [text[position:start], HIDDEN]
        position = max(position, end)
    return "".join([*pieces, text[position:]])


def safe_cause(error: BaseException | None) -> BaseException | None:
    """An exception to chain another to, or None if its traceback would show a key.

    Passwords are taken out of its arguments, and those of its own causes, so that it can usually be kept.
    """
    if error is None:
        return None
    import traceback

    if find_keys("".join(traceback.format_exception(error))):
        return None
    for each in _chain(error):
        hidden = [hide_passwords(part) if isinstance(part, str) else part for part in each.args]
        if any(new is not old for new, old in zip(hidden, each.args, strict=True)):
            with suppress(AttributeError):  # it is frozen
                each.args = tuple(hidden)
    # Only the messages are read, as a line of source such as `password=password` holds none.
    said = "".join(line for each in _chain(error) for line in traceback.format_exception_only(each))
    return error if hide_passwords(said) == said else None


def _chain(error: BaseException) -> list[BaseException]:
    """An exception with its causes and members, each once."""
    found = {id(error): error}
    waiting = [error]
    while waiting:
        each = waiting.pop()
        members = each.exceptions if isinstance(each, BaseExceptionGroup) else ()
        for linked in (each.__cause__, each.__context__, *members):
            if linked is not None and id(linked) not in found:
                found[id(linked)] = linked
                waiting.append(linked)
    return list(found.values())


def _bare(value: str) -> str:
    return re.sub(r"(?i)^(bearer|basic|token) +", "", value.strip())


def _add(spelling: str) -> None:
    global _additions
    for gram, offset in _grams(spelling):
        _index.setdefault(gram, set()).add((spelling, offset))
    _spellings[fingerprint(spelling)] = spelling
    _additions += 1


@lru_cache(maxsize=1)
def _in_order(additions: int) -> tuple[list[str], int]:
    """The spellings as of so many additions, and the length of the longest."""
    known = sorted(_spellings.copy().values())
    return known, max(map(len, known), default=0)


def _grams(spelling: str) -> list[tuple[str, int]]:
    """They come from the end, since a provider's keys all begin alike."""
    first = len(spelling) - SHORTEST
    return [(spelling[offset : offset + _GRAM], offset) for offset in range(first, first + _STRIDE)]


def _look_up(text: str) -> Iterator[str]:
    """Takes the same time however many keys there are, as on a server with a key for each customer."""
    for at in [at for at in range(0, len(text), _STRIDE) if text[at : at + _GRAM] in _index]:
        for spelling, offset in tuple(_index[text[at : at + _GRAM]]):
            if at >= offset and text.startswith(spelling, at - offset):
                yield spelling


def _read_environment() -> None:
    global _environment
    # Comparing the undecoded variables takes a fiftieth of the time of reading them.
    current = getattr(os.environ, "_data", os.environ)
    if current != _environment:
        latest = dict(current)  # in one step, as another thread may be changing it
        variables = {os.fsdecode(name): os.fsdecode(value) for name, value in latest.items()}
        register_named_keys(variables)
        for url in filter(None, map(_URL_WITH_PASSWORD.match, variables.values())):
            if url.string.count(url["password"]) == 1:  # else it is the user's or the database's name too
                register_keys(url["password"], unquote(url["password"]))
        _environment = latest
