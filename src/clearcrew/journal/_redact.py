"""Applying a user's redaction hook to text, to JSON and to rows."""

from __future__ import annotations

import dataclasses
import json
import re
from collections.abc import Callable, Collection

from clearcrew._json import Json, dumps
from clearcrew._types import Message, Part
from clearcrew.errors import JournalError
from clearcrew.journal._rows import AttemptRow, FindingRow, R, RunRow, SpanRow

Redact = Callable[[str], str]

_WITHHELD = "[withheld: the redaction hook failed]"
_STREAM_DROPPED = "[not kept: a stream cannot be redacted, as a secret may be cut across its events]"
_STREAM = re.compile(r"^(?:data:|event:|\{)", re.MULTILINE)
_LITERAL = re.compile(r'"(?:[^"\\]++|\\.)*+"?|-?\d[\d.eE+-]*+', re.DOTALL)
_FREE_TEXT: dict[type, tuple[str, ...]] = {
    RunRow: ("name", "error"),
    SpanRow: ("path", "name", "agent", "task", "reason"),
    AttemptRow: ("error", "url", "repairs"),
    FindingRow: ("agent", "task", "message", "fix"),
}


class Redactor:
    """Each method returns what to store in place of its argument."""

    def __init__(self, hook: Redact) -> None:
        self.hook = hook
        self.failure: JournalError | None = None

    def text(self, text: str) -> str:
        """JSON stays JSON, and the hook sees each string in it unescaped."""
        if not _is_json(text):
            text = self._call_hook(text)
            return _LITERAL.sub(self._escaped, text) if "\\" in text else text
        text = _LITERAL.sub(self._literal, text)
        whole = self._call_hook(text)  # for a hook that knows a value by its key
        return whole if whole == text or (whole[:1] == text[:1] and _is_json(whole)) else text

    def document(self, document: str) -> str:
        is_stream = _STREAM.search(document) and not _is_json(document)
        return _STREAM_DROPPED if is_stream else self.text(document)

    def message(self, message: Message) -> Message:
        content = self.text(message.content)
        calls = [c._replace(name=self.text(c.name), arguments=self.text(c.arguments)) for c in message.calls]
        parts = [Part(p.kind, self.text(p.text), self.text(p.source)) for p in message.parts]
        return Message(message.role, content, _align_parts(parts, content), calls=calls)

    def row(self, row: R) -> R:
        """A copy: the running crew keeps the real words."""
        row = dataclasses.replace(row)
        for name in _FREE_TEXT.get(type(row), ()):
            if value := getattr(row, name):
                setattr(row, name, self.text(value))
        if isinstance(row, RunRow):
            names = "target", "folder", "default_model", "model_override", "watch", "rerun_from"
            free_text = {name: getattr(row.attributes, name) for name in names}
            row.attributes = dataclasses.replace(row.attributes, **self.fields(free_text))
        return row

    def fields(self, values: dict[str, Json], keep: Collection[str] = ()) -> dict[str, Json]:
        """Redact the strings in each field's value, but not the fields' names, which readers depend on."""
        return {
            name: value if name in keep else json.loads(_LITERAL.sub(self._literal, dumps(value)))
            for name, value in values.items()
        }

    def _escaped(self, found: re.Match[str]) -> str:
        return self._literal(found) if "\\" in found[0] else found[0]

    def _literal(self, found: re.Match[str]) -> str:
        written = found[0]
        try:
            real = json.loads(written) if written[0] == '"' else written
        except ValueError:  # quotation marks in prose
            return written
        clean = self.text(real) if written[0] == '"' else self._call_hook(real)
        return written if clean == real else dumps(clean)

    def _call_hook(self, text: str) -> str:
        """A failure is kept for the next commit to raise, where no `except` of a tool's can swallow it."""
        try:
            clean: object = self.hook(text) if text else text
        except Exception as error:
            what = f"raised {type(error).__name__}"  # its message may quote the secret
        else:
            if isinstance(clean, str):
                return clean
            what = f"returned {type(clean).__name__}"
        self.failure = self.failure or JournalError(
            f"The journal's redact hook {what}, so the text was withheld and the run stopped. "
            "Make it return a string for every string."
        )
        return _WITHHELD


def _is_json(text: str) -> bool:
    if not text.lstrip().startswith(("{", "[", '"')):
        return False
    try:
        json.loads(text)
    except (ValueError, RecursionError):
        return False
    return True


def _align_parts(parts: list[Part], content: str) -> list[Part]:
    """Parts that add up to `content`. Those that a secret ran across become one."""
    head: list[Part] = []
    tail: list[Part] = []
    while len(parts) > 1 and content.startswith(parts[0].text):
        head.append(parts.pop(0))
        content = content.removeprefix(head[-1].text)
    while len(parts) > 1 and content.endswith(parts[-1].text):
        tail.insert(0, parts.pop())
        content = content.removesuffix(tail[0].text)
    return [*head, *(part._replace(text=content) for part in parts[:1]), *tail]
