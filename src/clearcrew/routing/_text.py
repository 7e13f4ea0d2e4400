"""Cutting a text into segments that might each be about one thing."""

from __future__ import annotations

import re
from itertools import pairwise

from clearcrew._text import has_words

_SENTENCE_END = re.compile(r"(?<=[.?!])\s+|[\r\n]+|(?<=[。？！])")
_CLAUSE_END = re.compile(
    r"[,;:]\s|\s[-–—]+\s|\b(?:and|but|also|plus|after|because|since|while|then|as well as)\s", re.IGNORECASE
)
_SIGN_OFF = re.compile(
    r"--|(?:\w+ ){0,2}(?:thanks|thank you|regards|wishes|cheers|sincerely|faithfully|best)"
    r"(?: \w+){0,2}[,.!]?",
    re.IGNORECASE,
)
_SPEECH = re.compile(r"\?|\b(?:i|my|me|we|our|it|is|not|also|please|p\.?s)\b|n['’]t\b", re.IGNORECASE)
_OPENER = re.compile(
    r"(?:i|we|there|how|what|why|when|where|which|who|can|could|do|does|is|are|will|please)(?:['’]\w+)?",
    re.IGNORECASE,
)
_WORD = re.compile(r"\w+")
_SHORT = 4  # words, the fewest on each side of a cut that no punctuation marks
_LONG = 9  # words, from which a clause may hide two topics
_WINDOW = 24  # words, past which a topic would drown in its surroundings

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


def sentences(text: str) -> list[str]:
    parts = (part.strip() for part in _SENTENCE_END.split(_without_signature(text)))
    return list(dict.fromkeys(filter(has_words, parts)))


def _without_signature(text: str) -> str:
    """Drop the name, title and company under a sign-off, as "Head of Sales" would read as a topic."""
    kept: list[str] = []
    signed = False
    for line in map(str.strip, text.splitlines()):
        if not signed or len(line.split()) >= _LONG or _SPEECH.search(line):
            signed = signed or (any(map(has_words, kept)) and _SIGN_OFF.fullmatch(line) is not None)
            kept.append(line)
    return "\n".join(kept)


def pieces(sentence: str) -> list[str]:
    """A sentence's clauses, and the parts of those that run on."""
    found = []
    for clause in _CLAUSE_END.split(sentence):
        words = clause.split()
        if len(words) > 1:
            found += [clause.strip(), *_parts(words)]
    return [piece for piece in dict.fromkeys(found) if piece != sentence and has_words(piece)]


def _parts(words: list[str]) -> list[str]:
    """A clause cut in two where a new one seems to start, or else into windows."""
    starts = [at for at in range(_SHORT, len(words) - _SHORT + 1) if _starts_clause(words, at)]
    cuts = sorted(starts, key=lambda at: abs(len(words) - 2 * at))[:2]
    if len(words) > _WINDOW:
        size = _WINDOW // 2
        starts = [*range(0, len(words) - size, size * 2 // 3), len(words) - size]
        return [" ".join(words[start : start + size]) for start in starts]
    if not cuts and len(words) >= _LONG:
        cuts = [len(words) // 2]
    return [" ".join(side) for cut in cuts for side in (words[:cut], words[cut:])]


def _starts_clause(words: list[str], at: int) -> bool:
    """Whether a run of opening words, such as "how can I", starts here."""
    return bool(_OPENER.fullmatch(words[at]) and not _OPENER.fullmatch(words[at - 1]))


def terms(text: str) -> list[str]:
    """Words, pairs of words, and runs of four letters, which survive inflection and typing mistakes."""
    words = _WORD.findall(text.lower())
    runs = (f"<{word}>"[start : start + 4] + "-" for word in words for start in range(len(word) - 1))
    return list(dict.fromkeys([*words, *map(" ".join, pairwise(words)), *runs]))
