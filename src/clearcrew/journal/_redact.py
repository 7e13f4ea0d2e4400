"""Hiding keys, and applying a user's redaction hook, in text, JSON and rows."""

from __future__ import annotations

import dataclasses
import json
import re
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable
from operator import attrgetter
from typing import Any, NamedTuple

from clearcrew._json import Json, dumps, parse_if_json
from clearcrew._keys import SHORTEST, find_keys, scrub, unfinished_key
from clearcrew._types import Message, Part, ToolCall
from clearcrew.errors import JournalError, SetupError
from clearcrew.journal._images import around_images
from clearcrew.journal._labels import label_keys
from clearcrew.journal._rows import AttemptRow, FindingRow, R, Row, RunRow, SpanRow

Redact = Callable[[str], str]

_CACHED_CHARACTERS = 4_000_000
_CHANGES_KEPT = 20
_WITHHELD = "[withheld: the redaction hook failed]"
_STREAM_DROPPED = "[not kept: a stream cannot be redacted, as a secret may be cut across its events]"
_STREAM = re.compile(r"^(?:data:|event:|\{)", re.MULTILINE)
_LITERAL = re.compile(r'"(?:[^"\\]++|\\.)*+"?|-?\d[\d.eE+-]*+', re.DOTALL)
_MEMBER = re.compile(r'"(\w++)": ?"((?:[^"\\\n]++|\\.)*+)')
_FREE_TEXT: dict[type, tuple[str, ...]] = {
    RunRow: ("name", "error", "metadata"),
    SpanRow: ("path", "name", "agent", "task", "reason"),
    AttemptRow: ("error", "url", "repairs"),
    FindingRow: ("agent", "task", "message", "fix"),
}
_FREE_ATTRIBUTES = "target", "folder", "default_model", "model_override", "watch", "rerun_from"
_GET_FREE_TEXT: dict[type, Callable[[Any], Iterable[str | None]]] = {
    kind: attrgetter(*names) for kind, names in _FREE_TEXT.items()
} | {RunRow: lambda row: (row.name, row.error, row.metadata, row.attributes.target, *row.attributes.watch)}


class _Element(NamedTuple):
    value: Json
    clean: str
    is_changed: bool


BodyMemo = dict[str, list[_Element]]
"""The messages, tools and settings of a conversation's last request, each with its redacted JSON."""


class Redactor:
    """Each method returns what to store in place of its argument: keys are hidden, and then the hook is applied."""

    def __init__(self, hook: Redact | None) -> None:
        self.hook = hook
        self.failure: JournalError | None = None
        self._cache: dict[str, str] = {}
        self._messages: dict[str, Message] = {}  # listeners are given the whole conversation at every call
        self._cached_characters = 0

    def text(self, text: str) -> str:
        """JSON stays JSON, and the hook sees each string in it unescaped."""
        text = scrub(text)
        if self.hook is None:
            return text
        clean = self._cache.get(text)
        if clean is None:
            clean = self._apply_hook(text)
            if self._cached_characters > _CACHED_CHARACTERS:
                self._cache, self._messages, self._cached_characters = {}, {}, 0
            self._cache[text] = clean
            self._cached_characters += len(text) + 100
        return clean

    def changes(self) -> list[tuple[str, str]]:
        """Some of the shortest texts that the hook has lately changed, each with what it became."""
        changed = [(real, clean) for real, clean in self._cache.copy().items() if real != clean]
        return sorted(changed, key=lambda pair: len(pair[0]))[:_CHANGES_KEPT]

    def _apply_hook(self, text: str) -> str:
        if not _is_json(text):
            text = self._call_hook(text)
            return _LITERAL.sub(self._escaped, text) if "\\" in text else text
        text = _LITERAL.sub(self._literal, text)
        whole = self._call_hook(text)  # for a hook that knows a value by its key
        return whole if whole == text or (whole[:1] == text[:1] and _is_json(whole)) else text

    def body(self, body: str, earlier: BodyMemo) -> str:
        """A request, which repeats its conversation. What `earlier` holds is not shown to the hook again."""
        fields = parse_if_json(body := scrub(body))
        if not isinstance(fields, dict):
            return self.text(body)
        members, is_changed = [], False
        for name, value in fields.items():
            is_list = isinstance(value, list)
            values = value if is_list else [{name: value}]
            old = earlier.get(name, [])
            earlier[name] = new = [
                old[n] if n < len(old) and old[n].value == each else self._element(each)
                for n, each in enumerate(values)
            ]
            is_changed = is_changed or any(element.is_changed for element in new)
            joined = ",".join([element.clean for element in new])
            members.append(f"{dumps(name)}:[{joined}]" if is_list else joined.strip()[1:-1].strip())
        return "{" + ",".join(filter(None, members)) + "}" if is_changed else body

    def _element(self, value: Json) -> _Element:
        written = dumps(value)
        clean = self.text(written) if isinstance(value, dict | list) else _LITERAL.sub(self._literal, written)
        return _Element(value, clean, clean != written)

    def document(self, document: str) -> str:
        is_stream = _STREAM.search(document) and not _is_json(document)
        return _STREAM_DROPPED if is_stream else self.text(document)

    def message(self, message: Message) -> Message:
        if self.hook is None and not find_keys(message.transcript):
            return message
        ids = [call.id for call in (*message.calls, message.answers) if call]
        key = " ".join([message.digest, *ids])
        if not message.parts and (known := self._messages.get(key)):
            return known
        content = self.text(message.content)
        calls = [self._call(call) for call in message.calls]
        answers = message.answers and self._call(message.answers)
        parts = [Part(p.kind, self.text(p.text), self.text(p.source)) for p in message.parts]
        clean = Message(message.role, content, _align_parts(parts, content), calls=calls, answers=answers)
        if self.hook and not parts:  # the digest does not cover parts, which only the first messages have
            self._messages[key] = clean
        return clean

    def _call(self, call: ToolCall) -> ToolCall:
        return call._replace(name=self.text(call.name), arguments=self.text(call.arguments))

    def rows(self, rows: Iterable[Row]) -> list[Row]:
        """As `row`. One search for keys covers them all."""
        rows = list(rows)
        if self.hook is None and not _hold_key(rows):
            return rows
        return [self.row(row) for row in rows]

    def row(self, row: R) -> R:
        """A copy, if anything is to change: the running crew keeps the real words."""
        if type(row) not in _FREE_TEXT or (self.hook is None and not _hold_key([row])):
            return row
        real, row = row, dataclasses.replace(row)
        for name in _FREE_TEXT[type(row)]:
            if value := getattr(row, name):
                setattr(row, name, self.text(value))
        if isinstance(row, RunRow) and isinstance(real, RunRow):
            values = {name: getattr(row.attributes, name) for name in _FREE_ATTRIBUTES}
            row.attributes = dataclasses.replace(row.attributes, **self.fields(values))
            # The digests let `forget` find the run.
            if row.metadata != real.metadata and not row.attributes.label_keys:
                row.attributes.label_keys = label_keys(real.session, real.metadata)
            if self.failure and row.metadata == _WITHHELD:
                row.metadata = None  # readers take it for JSON
        return row

    def check_session(self, session: str | None) -> None:
        """A session is stored as it is. Redacted, two people's would be the same, and so would their memories."""
        if session and self.text(session) != session:
            raise self.failure or SetupError(
                "The session has a key in it, or text that the journal's redact hook changes, and a session "
                "is stored as it is. Use an id that is no secret, such as a customer's number."
            )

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
            clean: object = around_images(self.hook, text) if text and self.hook else text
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


KEYS_ONLY = Redactor(None)


def has_key_in_pieces(body: str) -> bool:
    """Whether the events of a stream spell a key between them, or break off in one."""
    pieces = defaultdict(list)
    for name, piece in _MEMBER.findall(body):
        pieces[name].append(piece)
    return any(
        find_keys(text) or len(unfinished_key(text)) > SHORTEST for text in map("".join, pieces.values())
    )


def _hold_key(rows: Iterable[Row]) -> bool:
    texts: list[str | None] = []
    for row in rows:
        if free_text := _GET_FREE_TEXT.get(type(row)):
            texts += free_text(row)
    return bool(find_keys("\n".join(filter(None, texts))))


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
