"""Taking a run's inputs out of its spans' names, for traces and logs that must hold no content."""

from __future__ import annotations

import dataclasses
import re
from collections.abc import Iterator

from clearcrew._json import Json, parse_if_json, to_text
from clearcrew.journal import SpanRow

_SHORTEST = 4  # characters. A shorter value is looked for only in a role, and only as a word of its own


class InputMask:
    """Puts `{name}` back where the value of the input `name` stands."""

    def __init__(self) -> None:
        self._unread: list[str] = []
        self._names: dict[str, str] = {}  # by the value's text
        self._masked: dict[tuple[str, bool], str] = {}

    def add(self, inputs: str) -> None:
        """`inputs` is the JSON of one kickoff. It is read only if a name is masked."""
        self._unread.append(inputs)

    def span(self, span: SpanRow) -> SpanRow:
        while self._unread:
            self._read(parse_if_json(self._unread.pop()))
        name = span.name if span.kind == "call" else self._mask(span.name, span.kind == "delegation")
        agent, task = span.agent and self._mask(span.agent, True), span.task and self._mask(span.task, False)
        return dataclasses.replace(span, name=name, agent=agent, task=task)

    def _read(self, inputs: Json) -> None:
        self._masked.clear()
        for name, value in inputs.items() if isinstance(inputs, dict) else ():
            whole = " ".join(to_text(value).split())  # as in a role
            self._names.setdefault(whole, name)
            for text in _texts_in(value):
                # The second form is that of a task's name which was made from a role or a description.
                for form in " ".join(text.split()), re.sub(r"[\W_]+", "_", text[:400].lower()).strip("_"):
                    if len(form) >= _SHORTEST:
                        self._names.setdefault(form, name)

    def _mask(self, text: str, is_role: bool) -> str:
        if (text, is_role) not in self._masked:
            found = [
                value
                for value in self._names
                if len(value) >= (1 if is_role else _SHORTEST) and value in text
            ]
            pattern = "|".join(map(_pattern, sorted(found, key=len, reverse=True)))
            masked = re.sub(pattern, lambda match: f"{{{self._names[match[0]]}}}", text) if found else text
            self._masked[text, is_role] = masked
        return self._masked[text, is_role]


def _pattern(value: str) -> str:
    if len(value) >= _SHORTEST or not value.isascii():
        return re.escape(value)
    word = "[0-9]" if value.isdigit() else "[A-Za-z]"
    return f"(?<!{word}){re.escape(value)}(?!{word})"


def _texts_in(value: Json) -> Iterator[str]:
    if isinstance(value, dict | list):
        for member in value.values() if isinstance(value, dict) else value:
            yield from _texts_in(member)
    elif isinstance(value, str):
        yield value
