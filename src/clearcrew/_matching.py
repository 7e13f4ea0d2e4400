"""Finding one text in another. All of it compares words, and none of it knows what they mean."""

from __future__ import annotations

import contextlib
import json
import re
import unicodedata
from collections.abc import Iterator

from clearcrew._json import Json

_PHRASE_WORDS = 3  # words in a row that count as a match: any two long texts share many pairs
_UNSPACED = "\u0e00-\u0e7f\u3000-\u30ff\u3400-\u9fff"  # Thai, Japanese and Chinese
_ESCAPE = re.compile(r"\\+(?:u([0-9a-f]{4})|([nrt]))?")  # any number of backslashes: any depth of nesting
_QUOTE = re.compile('["`\u00ab\u00bb\u02bc\u2018-\u201f\u2039\u203a]')
_WRAP = re.compile(f" (?:(?<=[-{_UNSPACED}] )|(?=[-{_UNSPACED}]))")  # a line may break here without a space
_WORD = re.compile(f"(?=\\w)[{_UNSPACED}]|[^\\W{_UNSPACED}]+")
_SENTENCE_END = re.compile(
    r"(?<=[.!?])\s+|(?<=[.!?][\"')\u2019\u201d])\s+|(?<=[\u3002\uff01\uff1f])"
    r"|\n[ \t\r]*(?:\n|(?=[-*\u2022#]+ |\|))"  # a lone line break may be wrapping, unless a list goes on
)

# The stop words are English. In another language, every word is a keyword.
_GRAMMAR = """a about above after again all also am an and any are as at be been before being but by can could did do
does each for from had has have he her here him his how i if in into is it its just may me more most must my no not
now of on once one only or our out over s she should so some such t than that the their them then there these they
this those to too up us very was we were what when where whether which while who why will with would you your"""
_FILLER = """able ahead answer anything appropriate asap assist best better bit care carry check continue deal done
everything figure find finish fix get give go going good got great handle help issue job kindly know let look make
matter necessary need needed needful next nice ok okay output part please possible problem proceed quick quickly reply
request response rest result right run see situation something soon sort stuff take task text thank thanks thing things
think try useful usual want way well whatever work"""
_STOP_WORDS = frozenset(f"{_GRAMMAR} {_FILLER}".split())
_ENDING = re.compile(r"(?<=\w{3})(?:ing|ed|ies|es|s|e|y)$")
_STEM_LETTERS = 6  # so that "translator" meets "translation"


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


def split_words(text: str) -> list[str]:
    """The normalized words of a text. In a script without spaces, each character is a word."""
    return _WORD.findall(normalize_text(text))


class PhraseIndex:
    """A text, indexed once, so that matching a sentence takes time in proportion to the sentence."""

    def __init__(self, text: str) -> None:
        self._words = split_words(text)
        self._phrases: dict[int, set[int]] = {}  # by their number of words

    def match_phrases(self, sentence: str) -> list[bool]:
        """For each phrase of three words in the sentence, whether the indexed text has that phrase too."""
        words = split_words(sentence)
        length = min(_PHRASE_WORDS, len(words))
        if length not in self._phrases:
            self._phrases[length] = set(_phrase_hashes(self._words, length))
        return list(map(self._phrases[length].__contains__, _phrase_hashes(words, length)))


def _phrase_hashes(words: list[str], length: int) -> Iterator[int]:
    return map(hash, zip(*(words[start:] for start in range(length)), strict=False))


def keywords(text: str) -> set[str]:
    """The stems of the words that say what a text is about."""
    words = set(split_words(text.replace("_", " "))) - _STOP_WORDS
    return {_ENDING.sub("", word)[:_STEM_LETTERS] if word.isalpha() else word for word in words}


def share_in(part: set[str], whole: set[str]) -> float:
    """The share of the words of `part` that are in `whole`."""
    return len(part & whole) / len(part) if part else 0.0
