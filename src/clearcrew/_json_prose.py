"""What the words around a reply's JSON say of it. The phrases are English; a figure counts in any language."""

from __future__ import annotations

import re
from decimal import Decimal

_NOUN = r"(?:answer|json|output|response|result|reply|value|format|object|data|one)"
_AS_EXAMPLE = re.compile(
    r"(?:\b(?:(?<!the )(?<!your )(?<!this )(?:examples?|template|placeholder)|e\.g\.|for instance"
    r"|(?:format|schema|shape) (?:is|would be))(?!\w)[^.!?\n]*"
    r"|\b(?:such as|looks? like|something like)(?: this| so| the following)?:?"
    r"|(?:^|[.!?] )(?:format|schema|shape):)[\s`*]*(?:json)?\s*\Z",
    re.I | re.M,
)
_PROPER_NAME = re.compile(rf"(?<=[a-z] )Example\b|\bExample(?= (?!(?i:{_NOUN})\b)[A-Z]\w)")
_AS_WRONG = re.compile(
    rf"\b(?:not(?: this| that)?|instead of|(?:wrong|incorrect|previous|earlier)\)?(?: {_NOUN})?(?: is| was)?):?"
    r"[\s`*]*(?:json)?\s*\Z",
    re.I,
)
_TAKEN_BACK = re.compile(
    r"(?:^|[.!?] )[\W_]{0,8}(?:sorry(?! for| about| to)|oops|wait|hm+|actually|correction|no,|(?:edit|update)\W{0,2}:)"
    r"(?!\w)|\b(?:I meant|my mistake|(?:scratch|ignore|disregard) (?:that|this|the above)"
    r"|(?:that|this|above)(?: \w++)?(?: is|['’]s| was)"
    r"(?: wrong| incorrect|(?: not|n['’]t) (?:right|correct)| (?:just |only )?an example))\b",
    re.I | re.M,
)
_CONDITION = re.compile(r"\b(?:if|whether|in case)\b[^.,;!?\n]*", re.I)
_FIGURE = re.compile(r"(?<![A-Za-z\d])\d++(?:,\d{3}(?!\d))*+(?:\.\d++)?")
_CITATION_OR_NUMBERING = re.compile(r"\[\d[^\[\]\n]{0,20}\]|^ *+\d{1,2}[.)] (?=\S)", re.M)


def check_introductions(introductions: list[str]) -> None:
    """Raises ValueError unless the JSON is put forward as the answer after one of them."""
    if all(_AS_EXAMPLE.search(_PROPER_NAME.sub("", words)) for words in introductions):
        raise ValueError("its JSON is given as an example, not as the answer")
    if all(_AS_WRONG.search(words) for words in introductions):
        raise ValueError("the words before its JSON seem to call it wrong")


def check_afterword(words: str, written: str) -> None:
    """Raises ValueError if the words after the JSON that is `written` may be a correction of it."""
    if _TAKEN_BACK.search(_CONDITION.sub("", words)):
        raise ValueError("the words after its JSON seem to take it back")
    figures = _figures(_CITATION_OR_NUMBERING.sub("", words))
    if figures and not figures <= _figures(written.replace(",", ", ")) | _figures(written):
        raise ValueError("the words after its JSON hold other figures, which may correct it")


def _figures(text: str) -> set[Decimal]:
    return {Decimal(figure.replace(",", "")) for figure in _FIGURE.findall(text)}
