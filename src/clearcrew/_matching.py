"""Finding one text in another. All of it compares words, and none of it knows what they mean."""

from __future__ import annotations

import contextlib
import json
import re
import unicodedata
from collections.abc import Iterable, Iterator

from clearcrew._json import Json, to_text

_PHRASE_WORDS = 3  # words in a row that count as a match: any two long texts share many pairs
_UNSPACED = "\u0e00-\u0e7f\u3000-\u30ff\u3400-\u9fff"  # Thai, Japanese and Chinese
# Any number of backslashes is any depth of nesting. Before another letter, they part two words, as in a path.
_ESCAPE = re.compile(r"\\+(?:u([0-9a-f]{4})|([nrtf]|(?=[a-z])))?", re.IGNORECASE | re.ASCII)
_QUOTE = re.compile('["`\u00ab\u00bb\u02bc\u2018-\u201f\u2039\u203a]')
_WRAP = re.compile(f" (?:(?<=[-{_UNSPACED}] )|(?=[-{_UNSPACED}]))")  # a line may break here without a space
_WORD = re.compile(f"(?=\\w)[{_UNSPACED}]|[^\\W{_UNSPACED}]+")
_SENTENCE_END = re.compile(
    r"(?<=[.!?])\s+|(?<=[.!?][\"')\u2019\u201d])\s+|(?<=[\u3002\uff01\uff1f])"
    r"|\n[ \t\r]*(?:\n|(?=[-*\u2022#]+ |\|))"  # a lone line break may be wrapping, unless a list goes on
)

# _viewer/page/matching.js has the rules of `Term` too, for an exported page. tests/terms.py holds both to them.
# In these scripts a space does not mark where a word ends: they have none, or join particles to a word.
_UNBOUNDED = re.compile(
    f"[{_UNSPACED}\u0e80-\u109f\u1780-\u17ff\U00020000-\U0003ffff"  # and Lao, Tibetan, Burmese and Khmer
    "\u0590-\u06ff\u1100-\u11ff\uac00-\ud7af"  # Hebrew, Arabic and Korean
    "\ufe00-\ufe0f]"  # the marks that choose an emoji's style
)
_NO_BREAK = re.compile(  # within 500.25, 1,500 or "can't"
    r"(?<=\d)(?:\.\d|,\d{1,3}(?!\d))|(?<=\d\.)\d|(?<=\d,)\d{1,3}(?!\d)|(?<=n)'t\b"
)
_RAISED = re.compile("[\u00b2\u00b3\u00b9\u2070-\u2079\u2116\u2120\u2122]")  # NFKC makes letters of these
_NUMBER_LIST = re.compile(r"\[[-\d.,]+\]")
_CHARACTER = r"\\+ud[89ab]\w\w\\+u\w{4}|\\+u[0-9a-f]{4}|\\+.?|."  # as it is written, so perhaps escaped
_STRIDES = [re.compile(f"(?:{_CHARACTER}){{1,{most}}}", re.IGNORECASE | re.DOTALL) for most in (2000, 40, 1)]
_QUOTED_AROUND = 30  # characters on each side of a match

_LABEL_WORDS = 4
_LABEL_CHARACTERS = 60
_LABEL_WORD = re.compile(f"[{_UNSPACED}]{{1,2}}|[^\\W\\d_][^\\s{_UNSPACED}]*")
_FULL_STOP = re.compile(r"[.!?](?!\w)|[\u061f\u0964\u3002\uff01\uff1f]")
_CLAUSE = re.compile(r"\b(?:i|we|you|he|she|they|am|is|are|was|were|has|have|had|will|please)\b")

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
        text = _ESCAPE.sub(_unescape, text)
        text = text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")  # joins surrogate pairs
    text = _QUOTE.sub("'", unicodedata.normalize("NFKC", text).casefold())
    return _WRAP.sub("", " ".join(text.split()))


def _unescape(escape: re.Match[str]) -> str:
    if escape[1]:
        return chr(int(escape[1], 16))
    return "" if escape[2] is None else " "


class Term:
    """A watched term or a followed phrase. It matches whole words, and the plain plural of its last one.

    A `*` at either end lets the word go on there. With `anywhere`, the text matches as it would for `grep`.
    """

    def __init__(self, text: str, *, anywhere: bool = False) -> None:
        phrase = _searchable(text)
        self._is_open_before = self._is_open_after = anywhere
        if not anywhere and re.match(r"\*[^* ]", phrase):
            self._is_open_before, phrase = True, phrase[1:]
        if not anywhere and re.search(r"[^* ]\*$", phrase):
            self._is_open_after, phrase = True, phrase[:-1]
        self.text, self.is_blank = text, not phrase
        self._pattern = re.compile(re.escape(phrase) if self._is_open_after else _with_endings(phrase))

    def is_in(self, text: str) -> bool:
        return self._search(_searchable(text)) is not None

    def quote(self, value: Json) -> str | None:
        """The first match as it is written, on one line, with a few words around it. Hide secrets first."""
        for text in [*(string for _, string in find_strings(value)), to_text(value)]:
            searchable = _searchable(text)
            if match := self._search(searchable):
                start, end = (_offset_after(text, _size(searchable[:at])) for at in match.span())
                return _excerpt(text, start, end)
        return None

    def _search(self, searchable: str) -> re.Match[str] | None:
        at = 0
        while not self.is_blank and (match := self._pattern.search(searchable, at)):
            starts_well = self._is_open_before or not _is_inside_word(searchable, match.start())
            if starts_well and (self._is_open_after or not _is_inside_word(searchable, match.end())):
                return match
            at = match.start() + 1
        return None


def find_terms(terms: Iterable[Term], text: str) -> list[Term]:
    """Those of the terms that a text holds."""
    searchable = _searchable(text)
    return [term for term in terms if term._search(searchable)]


def _searchable(text: str) -> str:
    """The normalized text, with a space where a word ends at a footnote's mark or a comma of JSON."""
    text = normalize_text(_RAISED.sub(r" \g<0> ", text))
    return _NUMBER_LIST.sub(lambda numbers: numbers[0].replace(",", ", "), text)


def _with_endings(phrase: str) -> str:
    """A pattern for the phrase, its plural, or its amount with no cents."""
    if phrase[-1:].isdecimal():
        return re.escape(phrase) + r"(?:\.00?)?"
    if not re.search(r"[^\W\d_]{2}$", phrase):
        return re.escape(phrase)
    if re.search("[^aeiou]y$", phrase):
        return re.escape(phrase[:-1]) + "(?:ies|ys?)"
    return re.escape(phrase) + ("(?:e?s)?" if re.search("(?:[osxz]|[cs]h)$", phrase) else "s?")


def _is_inside_word(text: str, at: int) -> bool:
    if at in (0, len(text)):
        return False
    return (_is_of_word(text[at - 1]) and _is_of_word(text[at])) or bool(_NO_BREAK.match(text, at))


def _is_of_word(character: str) -> bool:
    category = unicodedata.category(character)
    return category == "Nd" or (category[0] in "LM" and not _UNBOUNDED.match(character))


def _size(normalized: str) -> int:
    """A measure of a text that is the sum of those of its pieces, wherever it is cut."""
    return len(unicodedata.normalize("NFKD", normalized).replace(" ", ""))


def _offset_after(text: str, size: int) -> int:
    """Where a text goes on after its first `size`. Normalizing changes lengths, so offsets do not carry over."""
    at = 0
    for stride in _STRIDES:
        for piece in stride.finditer(text, at):
            passed = _size(normalize_text(piece[0]))
            if passed > size:
                break
            at, size = piece.end(), size - passed
    return at


def _excerpt(text: str, start: int, end: int) -> str:
    before, after = text[max(start - _QUOTED_AROUND, 0) : start], text[end : end + _QUOTED_AROUND]
    if start > _QUOTED_AROUND:
        before = "…" + re.sub(r"^\S*\s+", "", before)
    if end + _QUOTED_AROUND < len(text):
        after = re.sub(r"\s+\S*$", "", after) + "…"
    return " ".join(f"{before}{text[start:end]}{after}".split())


def is_label(text: str) -> bool:
    """Whether a text is a few words that are no sentence, a list of such, or JSON with only such values.

    A number and a boolean are labels. An empty text and `null` are not.
    """
    text = text.strip().removeprefix("```json").strip("`").strip()
    if text in ("", "null", '""'):
        return False
    return all(_is_label_line(line) for _, string in find_strings(text) for line in string.splitlines())


def _is_label_line(line: str) -> bool:
    if len(_LABEL_WORD.findall(_FULL_STOP.sub(" ", line))) > 1 and (
        _FULL_STOP.search(line) or _CLAUSE.search(line.lower())
    ):
        return False
    return all(
        len(label) <= _LABEL_CHARACTERS and len(_LABEL_WORD.findall(label)) <= _LABEL_WORDS
        for label in re.split("[,;|]", line)
    )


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
