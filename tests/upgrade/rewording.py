"""Gives every built-in prompt other words, as a later release might."""

import re

from clearcrew import _prompts
from clearcrew.models import _prompts as text_tool_prompts

VARIABLE = "TEST_REWORDED_PROMPTS"  # makes a server that a test starts do the same
# Slots, and the words that a reply has to use.
KEPT = re.compile(r"(\{+[^{}]*\}+|NOT_MY_ROLE|</?\w+>|\"\w+\")")


def reword(text):
    pieces = KEPT.split(text)
    pieces[::2] = [re.sub(r"[A-Za-z]+", lambda word: f"{word[0][::-1]}o", piece) for piece in pieces[::2]]
    return "".join(pieces)


def reword_prompts(set_attribute=setattr):
    for module in (_prompts, text_tool_prompts):
        for name, wording in list(vars(module).items()):
            if name.isupper():
                is_text = isinstance(wording, str)
                new = reword(wording) if is_text else {key: reword(text) for key, text in wording.items()}
                set_attribute(module, name, new)
