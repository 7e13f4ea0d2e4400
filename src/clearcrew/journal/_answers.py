"""Checking a person's answer, and writing it as the result of the step that waits for it."""

from __future__ import annotations

import json
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any, NamedTuple

from clearcrew._decisions import EXPIRED, RESOLVED, describe_decision, describe_expiry
from clearcrew._json import dumps, parse_if_json
from clearcrew._keys import scrub
from clearcrew._text import clip
from clearcrew._types import StepResult
from clearcrew.errors import SetupError
from clearcrew.journal._claims import last_number
from clearcrew.journal._edits import EditRules, read_edit
from clearcrew.journal._reader import RunReader
from clearcrew.journal._redact import Redact, Redactor
from clearcrew.journal._rows import SpanRow, TextRow
from clearcrew.journal._seal import HOW_TO_SET, sealing_key
from clearcrew.journal._store import Batch
from clearcrew.journal._writer import RunWriter

# The keys of a step's data that say what went wrong inside it, which still counts after a decision.
_FINDINGS = "found", "resolved_by", "pending"
_LONGEST_NAME = 200


class Response(NamedTuple):
    """What a person says to a question."""

    decision: str
    value: Any = None
    by: str | None = None
    images: Sequence[str] = ()  # as in `Message`


def check_response(response: Response) -> None:
    decision, value, by, _ = response
    if by is not None and not (
        isinstance(by, str) and by.strip() and len(by) <= _LONGEST_NAME and by.isprintable()
    ):
        raise SetupError(f"by is a name of 1 to {_LONGEST_NAME} printable characters, not {clip(repr(by))}.")
    if decision == "answer" and (value is None or not _as_text(value).strip()):
        raise SetupError("Give the answer's text: the agent goes on from that.")


def record_response(record: RunReader, span: SpanRow, response: Response, redact: Redact | None) -> None:
    """In a transaction, on a run that nobody else can write to."""
    decision, value, by, images = response
    _check_value(record, response, redact)
    redactor, before = Redactor(redact), record.data(span) or {}
    # Only a user's own words may hold secrets. Any other value is one that the hook leaves as it is.
    writer = _open_writer(record, redact if decision == "answer" else None)
    data = {name: column for name, column in before.items() if name in _FINDINGS}
    if decision == "retry":
        data["retry"] = True
    else:
        if decision == "happened":
            text, more = _step_result(span, value)
        else:
            rules = EditRules(*before.get("edit", ()))
            text = encode_approval(span, decision, value, record.text(span.request), rules)
            more = {"images": list(images)} if images else None
        span.output, span.status = writer.add_text(text), "ok"
        data |= more or {}
    span.data = writer.add_data(data or None)
    span.reason = describe_decision(RESOLVED, decision, by and redactor.text(by))
    if span.kind == "approval":
        span.ms = max(time.time() - span.started, 0) * 1000
    if failure := redactor.failure or (writer.redactor and writer.redactor.failure):
        raise failure
    _write(record, writer, span)


def record_expiry(record: RunReader, span: SpanRow, deadline: str) -> None:
    """In a transaction, on a run that nobody else can write to."""
    writer = _open_writer(record, None)
    span.output, span.data, span.status = writer.add_text(EXPIRED), None, "ok"
    span.reason = describe_expiry(deadline, is_question=span.purpose == "question")
    _write(record, writer, span)


def _open_writer(record: RunReader, redact: Redact | None) -> RunWriter:
    store = record._store
    key = sealing_key(may_make_one=not store.is_shared) if redact else None
    return RunWriter(store, record.row, last_number(store, record.row.run), redact, key=key)


def _write(record: RunReader, writer: RunWriter, span: SpanRow) -> None:
    """The span goes round the writer, as its words have been through the hook once already."""
    texts = writer.take_batch()
    stored = [TextRow(*values) for _, values in texts.rows]
    if any(text.redacted and not text.gaps for text in stored):
        raise SetupError(
            "The journal's redact hook changes this answer, so the run can have it only if it is kept "
            f"encrypted. {HOW_TO_SET}"
        )
    record._store.write([texts, Batch(texts.log, [span])], wait=True)


def _check_value(record: RunReader, response: Response, redact: Redact | None) -> None:
    decision, value = response.decision, response.value
    is_stored = not (value is None or decision == "retry" or (isinstance(value, str) and not value))
    if is_stored and decision == "approve":
        raise SetupError(
            "'approve' takes no value, and would ignore this one. Leave it out, or answer 'edit'."
        )
    if (is_stored or response.by) and record.row.attributes.redacts and not redact:
        raise SetupError(
            f"Run {record.run_id} has a redact hook, which must see this {'value' if is_stored else 'name'} "
            "before it is stored. Answer through the Journal(redact=) that the crew has."
        )
    if not (is_stored and redact) or decision == "answer":
        return
    if Redactor(redact).text(text := scrub(_as_text(value))) != text:
        raise SetupError("The redact hook changes this value, so the run could not use it. Reword it.")


def encode_approval(span: SpanRow, decision: str, value: Any, shown: str, rules: EditRules) -> str:
    """The result of an approval step. The span's purpose says what is being approved."""
    if decision == "edit" and span.purpose == "repeat":
        raise SetupError("A repeat can be approved or denied, but not edited.")
    if decision == "answer":
        value = _as_text(value)
    with _as_setup_error():
        value = json.loads(dumps(value))
    if decision == "edit":
        value = read_edit(value, shown, rules, is_call=span.purpose == "call")
    if decision == "deny" and span.purpose == "output" and not str(value or "").strip():
        raise SetupError("Give the reason to deny an output: the agent acts on that.")
    return dumps({"decision": decision, "value": value})


def _as_text(value: Any) -> str:
    """A person's value as a model would read it."""
    if isinstance(value, str):
        return value
    from clearcrew._values import render  # it loads pydantic

    with _as_setup_error():
        return render(value)


def _step_result(span: SpanRow, value: Any) -> StepResult:
    """What a step that happened would itself have recorded."""
    if span.kind == "tool":
        return StepResult("done" if value is None else scrub(_as_text(value)))
    from clearcrew._values import round_trip, to_plain

    with _as_setup_error():
        encoded, decoded = round_trip(parse_if_json(value))
        text = dumps(to_plain(decoded))
    return StepResult(text, None if dumps(encoded) == text else {"value": encoded})


@contextmanager
def _as_setup_error() -> Iterator[None]:
    from clearcrew._values import Unrecordable

    try:
        yield
    except (Unrecordable, TypeError) as error:
        raise SetupError(f"This value cannot be recorded: {error}. Give text, or plain data.") from None
