"""What a text is about, as far as its words tell. The lists are English; other words all count as content."""

from __future__ import annotations

import re

from clearcrew._matching import _WORD, normalize_text

_GRAMMAR = """a about above after again all also am an and any are as at be been before being but by can could did do
does each for from had has have he her here him his how i if in into is it its just may me more most must my no not
now of on once one only or our out over s she should so some such t than that the their them then there these they
this those to too up us very was we were what when where whether which while who why will with would you your"""
_FILLER = """able ahead answer anything appropriate asap assist best better bit care carry check continue deal done
everything figure find finish fix get give go going good got great handle help issue job kindly know let look make
matter necessary need needed needful next nice ok okay output part please possible problem proceed quick quickly reply
request response rest result right run see situation something soon sort stuff take task text thank thanks thing things
think try useful usual want way well whatever work"""
_ENDING = re.compile(r"(?<=\w{3})(?:ing|ed|ies|es|s|e|y)$")
_STEM = 6  # letters, so that "translator" meets "translation"
_EMPTY = frozenset(f"{_GRAMMAR} {_FILLER}".split())


def topics(text: str) -> set[str]:
    """The stems of the words that say something."""
    words = set(_WORD.findall(normalize_text(text).replace("_", " "))) - _EMPTY
    return {_ENDING.sub("", word)[:_STEM] if word.isalpha() else word for word in words}


def share(part: set[str], whole: set[str]) -> float:
    """How much of `part` is in `whole`."""
    return len(part & whole) / len(part) if part else 0.0
