"""Finding one text in another. All of it compares words, and none of it knows what they mean."""

from __future__ import annotations

import contextlib
import json
import re
import unicodedata
from collections.abc import Iterator

from clearcrew._json import Json

_RUN = 3  # words in a row that count as a trace: any two long texts share many pairs
_UNSPACED = "\u0e00-\u0e7f\u3000-\u30ff\u3400-\u9fff"  # Thai, Japanese and Chinese
_ESCAPE = re.compile(r"\\+(?:u([0-9a-f]{4})|([nrt]))?")  # any number of backslashes: any depth of nesting
_QUOTE = re.compile('["`\u00ab\u00bb\u02bc\u2018-\u201f\u2039\u203a]')
_WRAP = re.compile(f" (?:(?<=[-{_UNSPACED}] )|(?=[-{_UNSPACED}]))")  # a line may break here without a space
_WORD = re.compile(f"(?=\\w)[{_UNSPACED}]|[^\\W{_UNSPACED}]+")
_SENTENCE_END = re.compile(
    r"(?<=[.!?])\s+|(?<=[.!?][\"')\u2019\u201d])\s+|(?<=[\u3002\uff01\uff1f])"
    r"|\n[ \t\r]*(?:\n|(?=[-*\u2022#]+ |\|))"  # a lone line break may be wrapping, unless a list goes on
)


def normalize_text(text: str) -> str:
    """The form in which texts are compared: without case, wrapping, JSON escapes or styles of quote."""
    if "\\" in text:
        text = _ESCAPE.sub(_unescape, text.lower())
        text = text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")  # joins surrogate pairs
    text = _QUOTE.sub("'", unicodedata.normalize("NFKC", text).casefold())
    return _WRAP.sub("", " ".join(text.split()))


def _unescape(escape: re.Match[str]) -> str:
    if escape[1]:
        return chr(int(escape[1], 16))
    return " " if escape[2] else ""


def find_strings(value: Json) -> Iterator[tuple[str, str]]:
    """Each string within a value, after its position, such as `[3].body`. JSON in a string is opened."""
    waiting = [("", value)]
    while waiting:
        position, value = waiting.pop()
        if isinstance(value, str) and value.lstrip().startswith(("[", "{", '"')):
            with contextlib.suppress(ValueError, RecursionError):
                waiting.append((position, json.loads(value)))
                continue
        if isinstance(value, str):
            yield position, value
        elif isinstance(value, list):
            waiting += reversed([(f"{position}[{n}]", item) for n, item in enumerate(value)])
        elif isinstance(value, dict):
            waiting += reversed([(f"{position}.{key}", item) for key, item in value.items()])


def find_sentences(value: Json) -> Iterator[tuple[str, str]]:
    """Each sentence within a value, after its string's position. Bare ids and dates are not sentences."""
    for position, string in find_strings(value):
        for sentence in _SENTENCE_END.split(string):
            if any(map(str.isalpha, sentence)):
                yield position, " ".join(sentence.split())


class PhraseIndex:
    """A text, indexed once, so that looking for another in it takes time in proportion to that other."""

    def __init__(self, text: str) -> None:
        self.plain = normalize_text(text)
        self._runs: dict[int, set[int]] = {}

    def of(self, text: str) -> list[bool]:
        """For each run of words in `text`, whether it is here too."""
        words = _WORD.findall(normalize_text(text))
        length = min(_RUN, len(words))
        if length not in self._runs:
            self._runs[length] = set(_runs(_WORD.findall(self.plain), length))
        return list(map(self._runs[length].__contains__, _runs(words, length)))


def _runs(words: list[str], length: int) -> Iterator[int]:
    return map(hash, zip(*(words[start:] for start in range(length)), strict=False))


def survival(source: Json, output: str) -> float | None:
    """The share of a text's or a value's wording that is in `output`. None if it has no words."""
    traces = PhraseIndex(output)
    found = [trace for _, sentence in find_sentences(source) for trace in traces.of(sentence)]
    return sum(found) / len(found) if found else None
