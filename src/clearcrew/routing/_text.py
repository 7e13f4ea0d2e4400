"""Where a text might pass from one topic to another: between its sentences, or at a cut within one."""

from __future__ import annotations

import math
import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from itertools import pairwise
from typing import NamedTuple

from clearcrew._text import has_words

_SENTENCE = re.compile(r"\S.*?(?:(?<=[.?!])(?=\s)|(?<=[。？！])|(?=\s*$))")
_LINKS = r"(?:(?:and|but|also|plus|after|because|since|while|then|as well as),?\s+)"
_LEADING_LINK = re.compile(r"(?:(?:and|but|also|plus),?\s+)+(?=\w)", re.IGNORECASE)
_TRAILING_LINK = re.compile(rf"\b{_LINKS}+$", re.IGNORECASE)
_GAP = re.compile(rf"(?:[,;:]|\s[-–—]+)?\s+{_LINKS}*", re.IGNORECASE)
_SIGN_OFF = re.compile(
    r"--|(?:\w+ ){0,2}(?:thanks|thank you|regards|wishes|cheers|sincerely|faithfully|best)"
    r"(?: \w+){0,2}[,.!]?",
    re.IGNORECASE,
)
_FORMULA = re.compile(
    r"(?:hi|hello|dear|good (?:morning|afternoon|evening)|thanks|thank you|cheers)(?: \w+){0,3}[,.!:]"
    r"|(?:\w+ )?(?:thanks|regards|wishes|sincerely|faithfully)[,.!]?",
    re.IGNORECASE,
)
_PLEASANTRY = re.compile(r"(?:\w+,? )?(?:i )?hope\b[^?]{0,40}", re.IGNORECASE)
_SPEECH = re.compile(r"\?|\b(?:i|my|me|we|our|it|is|not|also|please|p\.?s)\b|n['’]t\b", re.IGNORECASE)
_OPENER = re.compile(r"i|we|my|there|how|what|why|when|where|which|who|can|could|do|does|is|are|will|please")
_WORD = re.compile(r"\w+")
_ALSO_WITHIN = "my", "is", "are", "will", "do", "does", "which", "who", "when"  # as often as at a start
_SAME_TOPIC = re.compile(r"but|after|because|since|while|then|if|that|so", re.IGNORECASE)
_RUN_ON = 14  # words, from which a sentence with no punctuation may be two
_SHORT = 4  # words, the fewest of a clause that can be a request
_LONG = 9  # words, from which a line is no part of a signature

# What people write around a request, whatever it is about. These are learnt as belonging to no team.
_COURTESIES = (
    "Hello|Hi there|Hey|Good morning|Dear support team|To whom it may concern|I hope you are well"
    "|Thanks|Thank you in advance|Many thanks for your help|Kind regards|Best wishes|Sincerely"
    "|Sent from my phone|Please help|Can you help me?|Please advise|What should I do?|What can I do?"
    "|Why is that?|What is going on?|What happened?|How do I fix this?|Can you look into it?"
    "|Can you explain?|Is that possible?|I have a question|I have a problem|I need some help"
    "|One more thing|Two things|I don't understand|This is urgent|This is very frustrating"
    "|Sorry to bother you|Please get back to me as soon as possible|I look forward to your reply"
    "|Let me know|I have been a customer for years|It happened yesterday|I tried several times"
)
COURTESIES = _COURTESIES.split("|")


class Stretch(NamedTuple):
    start: int
    end: int

    def of(self, text: str) -> str:
        return text[self.start : self.end]


def words(text: str) -> list[str]:
    return _WORD.findall(text.lower())


def sentences(text: str) -> list[Stretch]:
    """The sentences with words in them, each without a leading "also" or "and"."""
    found = []
    for line in _lines_without_signature(text):
        for sentence in _SENTENCE.finditer(text, *line):
            link = _LEADING_LINK.match(text, *sentence.span())
            found.append(Stretch(link.end() if link else sentence.start(), sentence.end()))
    return [span for span in found if has_words(span.of(text))]


def _lines_without_signature(text: str) -> Iterator[Stretch]:
    """Drop the name, title and company under a sign-off, as "Head of Sales" would read as a topic."""
    begun = signed = False
    for match in re.finditer(r"[^\r\n]+", text):
        line = match[0].strip()
        if not signed or len(line.split()) >= _LONG or _SPEECH.search(line):
            signed = signed or (begun and _SIGN_OFF.fullmatch(line) is not None)
            begun = begun or has_words(line)
            yield Stretch(*match.span())


def is_formula(sentence: str) -> bool:
    """Whether this only opens or closes a letter."""
    return bool(_FORMULA.fullmatch(sentence)) and not _SPEECH.search(sentence)


def is_pleasantry(clause: str) -> bool:
    return bool(_PLEASANTRY.fullmatch(clause))


def clauses(text: str, sentence: Stretch) -> list[Stretch]:
    """A sentence, cut where a request of its own seems to begin. It needs no examples, unlike `Cutter`."""
    found, start = [], sentence.start
    gaps = [gap for gap in _GAP.finditer(text, *sentence) if _opens_request(text, gap)]
    cuts = [gap for gap in gaps if gap[0].strip()]
    if not cuts and len(sentence.of(text).split()) >= _RUN_ON and text[sentence.end - 1].isalnum():
        cuts = sorted(gaps, key=lambda gap: abs(sum(sentence) - 2 * gap.start()))[:1]
    for gap in cuts:
        left, right = Stretch(start, gap.start()), Stretch(gap.end(), sentence.end)
        if min(len(left.of(text).split()), len(right.of(text).split())) >= _SHORT:
            found.append(left)
            start = right.start
    return [*found, Stretch(start, sentence.end)]


def _opens_request(text: str, gap: re.Match[str]) -> bool:
    before, after = (
        words(text[max(gap.start() - 20, 0) : gap.start()]),
        words(text[gap.end() : gap.end() + 20]),
    )
    if not (before and after and _OPENER.fullmatch(after[0])):
        return False
    if gap[0].strip():
        return not _SAME_TOPIC.search(gap[0])
    return not (
        _OPENER.fullmatch(before[-1]) or _SAME_TOPIC.fullmatch(before[-1]) or after[0] in _ALSO_WITHIN
    )


def share_out(text: str, owners: Mapping[Stretch, int]) -> dict[int, str]:
    """Each owner's words. What lies outside the spans goes with a neighbour, so that no word is lost."""
    spans = sorted(owners)
    runs = [(0, owners[spans[0]])]
    for before, after in pairwise(spans):
        if owners[before] != owners[after]:
            link = _TRAILING_LINK.search(text, before.end, after.start)
            runs.append((link.start() if link else after.start, owners[after]))
    ends = [start for start, _ in runs[1:]] + [len(text)]
    pieces: dict[int, list[str]] = {owner: [] for owner in sorted(owners.values())}
    for (start, owner), end in zip(runs, ends, strict=True):
        pieces[owner].append(text[start:end].strip())
    return {owner: " ".join(own) for owner, own in pieces.items()}


class Cutter:
    """Finds where one request may end and another begin, from how the examples end and begin."""

    def __init__(self, examples: Sequence[str]) -> None:
        texts = [found for text in examples if (found := words(text))]
        self._anywhere = Counter(word for text in texts for word in text)
        self._first = Counter(text[0] for text in texts)
        self._last = Counter(text[-1] for text in texts)

    def cuts(self, text: str, sentence: Stretch, marked: int, bare: int) -> list[tuple[Stretch, Stretch]]:
        """The likeliest cuts in a sentence: so many at punctuation or a linking word, so many at a space."""
        at_marks, at_spaces = [], []
        for gap in _GAP.finditer(text, *sentence):
            left, right = Stretch(sentence.start, gap.start()), Stretch(gap.end(), sentence.end)
            before, after = words(left.of(text)), words(right.of(text))
            shorter = min(len(before), len(after))
            if shorter < 2:
                continue
            cost = -self.closes(before[-1]) - self.opens(after[0])
            if gap[0].strip():
                at_marks.append((cost, left, right))
            elif shorter > 2:
                at_spaces.append((cost, left, right))
        return [(left, right) for _, left, right in sorted(at_marks)[:marked] + sorted(at_spaces)[:bare]]

    def opens(self, word: str) -> float:
        """The logarithm of the share of this word's uses that begin a request."""
        expected = 0.5 if _OPENER.fullmatch(word) else 0.05  # counted as one more use
        return math.log((self._first[word] + expected) / (self._anywhere[word] + 1))

    def closes(self, word: str) -> float:
        """The logarithm of the share of this word's uses that end a request."""
        expected = 0.02 if _OPENER.fullmatch(word) else 0.25
        return math.log((self._last[word] + expected) / (self._anywhere[word] + 1))


def terms(text: str) -> list[str]:
    """Words, pairs of words, and runs of four letters, which survive inflection and typing mistakes."""
    found = words(text)
    runs = (f"<{word}>"[start : start + 4] + "-" for word in found for start in range(len(word) - 1))
    return list(dict.fromkeys([*found, *map(" ".join, pairwise(found)), *runs]))
