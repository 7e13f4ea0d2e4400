"""What a run tells its listeners, and the listener that writes log records."""

from __future__ import annotations

import dataclasses
import logging
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

from clearcrew._console import tell
from clearcrew._findings import Finding
from clearcrew._json import Json, dumps
from clearcrew._keys import hide_passwords, scrub, unfinished_key
from clearcrew._runtime.input_mask import InputMask
from clearcrew._text import clip, shared_prefix, trace_id
from clearcrew._types import Message
from clearcrew.journal import KEYS_ONLY, AttemptRow, Redactor, RunWriter, SpanRow

EventType = Literal[
    "start", "end", "retry", "wait", "ask", "attempt", "text", "finding", "progress", "deliver"
]

_logger = logging.getLogger("clearcrew")
_HARMLESS = 3  # of a key's first characters. To wait at the first would delay many an innocent word
_SPAN_FIELDS = "span_id", "parent_id", "layer", "kind", "agent", "task", "depth", "status", "ms"
_ATTEMPT_FIELDS = "attempt", "status", "model", "http_status", "input_tokens", "output_tokens", "usd", "ms"
_LAYER_OF_KIND = {
    "call": "provider",
    "tool": "tool",
    "code": "tool",
    "callback": "tool",
    "task": "agent",
    "batch": "agent",
}


@dataclass(frozen=True, slots=True)
class SpanContent:
    """What went into a span and came out of it."""

    request: str = ""
    messages: Sequence[Message] = ()
    output: str = ""


@dataclass(slots=True)
class RunEvent:
    """Something that just happened on a span. Each field after `span` is for the types named beside it."""

    type: EventType
    run_id: str
    span: SpanRow
    text: str = ""  # text, retry, wait, ask
    attempt: AttemptRow | None = None  # attempt
    finding: Finding | None = None  # finding
    progress: tuple[int, int] = (0, 0)  # progress: items done, and items in all
    content: SpanContent = field(default_factory=SpanContent)  # start, end
    definitions: Mapping[str, Any] = field(default_factory=dict)  # start, end: the crew, task and agent
    value: Any = None  # end, or deliver if it waited for a manager: the output, as the user's code gets it
    is_recorded: bool = False  # start, end, deliver: it had happened before the run was resumed
    mask: InputMask = field(default_factory=InputMask)  # of the run's inputs
    _unredacted: tuple[SpanRow, Redactor] | None = None

    def span_without_inputs(self) -> SpanRow:
        """The span with no input's value in its names. A hook could change a value past finding, so it comes last."""
        span, redactor = self._unredacted or (self.span, KEYS_ONLY)
        return redactor.row(self.mask.span(span))


Listener = Callable[[RunEvent], None]

listener_factories: list[Callable[[], Listener | None]] = []
"""Each is asked for a listener as a run opens, in the context of the code that starts the run."""


class Broadcaster:
    """Tells one run's listeners. They send things elsewhere, so they hear only what the journal keeps."""

    def __init__(self, listeners: list[Listener], writer: RunWriter) -> None:
        self._listeners, self._writer = listeners, writer
        # By span: the end of the streamed text that may begin a key, and the pieces that wait to show if it does.
        self._streams: dict[str, tuple[str, list[RunEvent]]] = {}
        self._has_warned = False

    def send(self, event: RunEvent) -> None:
        span_id = event.span.span_id
        shown, held = self._streams.pop(span_id, ("", []))
        if event.type != "text":
            if not event.attempt or event.attempt.status == "ok":  # else it may have broken off in a key
                self._release(shown, held)
            self._deliver(event)
            return
        held.append(event)
        begun = unfinished_key(shown + "".join([piece.text for piece in held]))
        if len(begun) > _HARMLESS:
            self._streams[span_id] = shown, held
        else:
            self._streams[span_id] = begun, []
            self._release(shown, held)

    def _release(self, shown: str, held: list[RunEvent]) -> None:
        """Deliver pieces of a reply, as one if a key runs across them."""
        text = shown + "".join([piece.text for piece in held])
        if held and (clean := scrub(text)) != text:
            held = [dataclasses.replace(held[0], text=clean[shared_prefix(shown, clean) :])]
        for piece in held:
            self._deliver(piece)

    def _deliver(self, event: RunEvent) -> None:
        event = self._clean(event)
        for listener in self._listeners:
            try:
                listener(event)
            except Exception as error:
                if not self._has_warned:
                    problem = clip(hide_passwords(repr(error)))
                    tell(f"warning: a listener of run {event.run_id} raised {problem}")
                self._has_warned = True

    def _clean(self, event: RunEvent) -> RunEvent:
        redactor = self._writer.redactor or KEYS_ONLY
        clean = dataclasses.replace(event, span=redactor.row(event.span), _unredacted=(event.span, redactor))
        # The hook cannot know a secret by a piece of a streamed reply, and the reader of a stream wants real words.
        if event.type != "text":
            clean.text = redactor.text(event.text)
        if (content := event.content).request or content.output or content.messages:
            messages = _CleanMessages(content.messages, redactor)
            clean.content = SpanContent(
                redactor.text(content.request), messages, redactor.text(content.output)
            )
        if event.attempt:
            clean.attempt = redactor.row(event.attempt)
        if finding := event.finding:
            texts = {name: getattr(finding, name) for name in ("agent", "task", "message", "fix")}
            clean.finding = dataclasses.replace(finding, **redactor.fields(texts))
        return clean


class _CleanMessages(Sequence[Message]):
    """Cleaned when read: most listeners never look, and every call brings the whole conversation."""

    def __init__(self, messages: Sequence[Message], redactor: Redactor) -> None:
        self._messages, self._redactor = list(messages), redactor

    def __len__(self) -> int:
        return len(self._messages)

    def __getitem__(self, index: Any) -> Any:
        if isinstance(index, slice):
            return [self._redactor.message(message) for message in self._messages[index]]
        return self._redactor.message(self._messages[index])


def _log(event: RunEvent) -> None:
    """Write a JSON record. It holds no input, prompt, reply or result."""
    if event.type not in ("start", "end", "attempt", "finding"):
        return
    span = event.span_without_inputs()
    fields: dict[str, Json] = {
        "event": event.type,
        "trace_id": trace_id(event.run_id),
        "run_id": event.run_id,
    }
    fields |= {name: getattr(span, name) for name in _SPAN_FIELDS}
    fields["layer"] = span.layer or _LAYER_OF_KIND.get(span.kind, "orchestration")
    # Any other tool's name may be one that the model made up.
    if span.kind == "tool" and (span.digest or span.status == "skipped"):
        fields["tool"] = span.name
    if event.attempt:
        fields |= {name: getattr(event.attempt, name) for name in _ATTEMPT_FIELDS}
    if event.finding:
        fields |= {"layer": event.finding.layer, "code": event.finding.code, "certain": event.finding.certain}
    is_trouble = event.finding or fields["status"] not in ("running", "ok", "skipped")
    _logger.log(
        logging.WARNING if is_trouble else logging.INFO, "%s", dumps(fields), extra={"clearcrew": fields}
    )


listener_factories.append(lambda: _log if _logger.isEnabledFor(logging.INFO) else None)
