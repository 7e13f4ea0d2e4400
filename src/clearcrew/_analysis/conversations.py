"""What model calls were sent, and whose words those were."""

from __future__ import annotations

from collections.abc import Sequence

from clearcrew._json import parse_if_json, to_text
from clearcrew._types import Message, Part, PartKind
from clearcrew.journal import RunReader, SpanRow


class Conversations:
    """A run's conversations. Each is read once, however many calls were sent a prefix of it."""

    def __init__(self, record: RunReader) -> None:
        self._record = record
        self._messages: dict[int | None, list[Message]] = {}
        by_length = sorted(record.calls, key=lambda call: call.message_count or 0)
        self._longest_calls = {call.conversation: call for call in by_length}

    def longest_call(self, conversation: int | None) -> SpanRow:
        """The call that was sent the whole conversation."""
        return self._longest_calls[conversation]

    def messages(self, conversation: int | None) -> list[Message]:
        if conversation not in self._messages:
            self._messages[conversation] = self._record.messages(self.longest_call(conversation))
        return self._messages[conversation]

    def sent_to(self, call: SpanRow) -> list[Message]:
        return self.messages(call.conversation)[: call.message_count or 0]


def is_from_earlier_turn(message: Message) -> bool:
    """Whether a message is from before this run: from its session's history, or from a chat that was passed in."""
    return any(part.kind == "history" for part in message.parts)


def users_answer(record: RunReader, span: SpanRow) -> str | None:
    """What the user answered, if the span is a question that has had its answer."""
    decided = parse_if_json(record.text(span.output)) if span.purpose == "question" else None
    if not isinstance(decided, dict) or decided.get("decision") != "answer":
        return None
    return to_text(decided.get("value", ""))


def caller_of(agent: str | None, purpose: str | None) -> str:
    """Who made a model call. The summary of a long history borrows an agent's model, but is not its work."""
    return "summary" if purpose == "summary" else agent or "code"


def attributed_kinds(message: Message) -> list[PartKind]:
    """The kind of each part, except that the library's words between a persona's fields count as "role"."""
    kinds = [part.kind for part in message.parts]
    persona_end = max((position for position, kind in enumerate(kinds) if kind == "role"), default=0)
    for position in range(persona_end):
        if kinds[position] == "library":
            kinds[position] = "role"
    return kinds


def parts_by_origin(message: Message) -> list[Part]:
    """A message's parts, with neighbours of one origin joined. Only inputs and context keep their source."""
    if is_from_earlier_turn(message):
        return [Part("history", message.transcript, "")]
    joined: list[Part] = []
    for kind, part in zip(attributed_kinds(message), message.parts, strict=True):
        text, source = part.text, part.source if kind in ("input", "context") else ""
        if joined and (joined[-1].kind, joined[-1].source) == (kind, source):
            text = joined.pop().text + text
        joined.append(Part(kind, text, source))
    return joined


def text_without_library(message: Message) -> str:
    """A message's text, less the library's wording. Format 1 did not mark that wording, so there it stays."""
    if not message.parts:
        return message.content
    return "".join(" " if part.kind == "library" else part.text for part in message.parts)


def authored_parts(message: Message) -> list[Part]:
    """The parts that the crew's author wrote: no input, earlier output or label of the library's."""
    parts = _without_trailing_blocks(message.parts) if is_format_1(message) else message.parts
    return [part for part in parts if part.kind in ("role", "instructions")]


def is_format_1(message: Message) -> bool:
    """Format 1 put the library's wording in "role" and "instructions" parts, and gave those no source."""
    return any(part.kind in ("role", "instructions") and not part.source for part in message.parts)


def block_kinds(message: Message) -> set[PartKind]:
    """The kinds of part in the blocks that end a prompt of format 1."""
    return {part.kind for part in message.parts[len(_without_trailing_blocks(message.parts)) :]}


def _without_trailing_blocks(parts: Sequence[Part]) -> Sequence[Part]:
    """A prompt ends with blocks of three parts: a label, an input or an earlier output, and a closing label."""
    end = len(parts)
    while end > 3 and parts[end - 2].kind in ("input", "context"):
        end -= 3
    return parts[:end]
