"""Recording a run before it begins: for a queue, or as a turn that may have to wait for earlier ones."""

from __future__ import annotations

import json
from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

from clearcrew._json import Json
from clearcrew.errors import RunChanged, SetupError
from clearcrew.journal._claims import lock_or_insert_run, lock_run
from clearcrew.journal._connect import HasStore
from clearcrew.journal._deliveries import has_untold_question
from clearcrew.journal._labels import is_same_user
from clearcrew.journal._queue import QueueEntry, RunQueue, queue_entry
from clearcrew.journal._reader import RunReader
from clearcrew.journal._redact import Redact, Redactor
from clearcrew.journal._resolve import answer_questions, pending_questions
from clearcrew.journal._retry import retry_lost_transaction
from clearcrew.journal._rows import RunRow, TextRow, insert_statement, to_columns
from clearcrew.journal._seal import HOW_TO_SET, sealing_key
from clearcrew.journal._store import Store
from clearcrew.journal._tombstones import check_not_removed
from clearcrew.journal._turns import Arrival, Turns, open_turns_before
from clearcrew.journal._writer import first_texts

AsAnswer = Callable[[Mapping[str, Json], str], tuple[str, Sequence[str]]]
"""Gives the text and images with which a message answers a question.

It takes the inputs of the turn that has asked, and those of the crews that the turn kicked off, as JSON text.
"""


class RunRequest(NamedTuple):
    row: RunRow
    inputs: str  # as JSON
    typed_inputs: str
    as_answer: AsAnswer | None = None  # set if the run is a turn
    is_chat: bool = False  # its user hears only the replies to their messages. See _deliveries.py


class Submission(NamedTuple):
    """If the message answered a question, `record` is the run that had asked."""

    record: RunReader
    entry: QueueEntry | None  # None if the journal had the run already
    is_held_up: bool = False  # by an earlier turn


@retry_lost_transaction
def submit_run(
    queue: RunQueue, request: RunRequest, redact: Redact | None, *, delay: float = 0, room: int | None = None
) -> Submission:
    """Record a queued run. A run with this id that is there already is returned untouched."""
    store = queue._store
    request.row.queue = queue.name
    new, texts = _to_store(store, request, redact)
    with store.transaction(durable=True):
        row, is_new = _arrive(store, request, new, texts, redact)
        if not is_new:
            return Submission(RunReader(store, row), None)
        earlier = open_turns_before(store, row)
        for turn in (*earlier, row):
            if not turn.queue and not is_attended(store, turn):  # a program began it, and has gone
                queue.adopt(turn)
        if row is not new:
            return Submission(record := RunReader(store, row).reload(), queue_entry(record), bool(earlier))
        return Submission(RunReader(store, row), queue.add(row, 0 if earlier else delay, room), bool(earlier))


@retry_lost_transaction
def submit_turn(journal: HasStore, request: RunRequest, redact: Redact | None) -> RunReader:
    """Record a turn that this process will run, or else the answer to a question. Return the run that is to go on."""
    store = journal._store
    new, texts = _to_store(store, request, redact)
    with store.transaction():
        row, is_new = _arrive(store, request, new, texts, redact)
        if is_new and row is not new and not row.queue:
            store.query("UPDATE _runs SET owner = ? WHERE run = ?", [new.owner, row.run])
        return RunReader(store, row).reload()


def is_attended(store: Store, turn: RunRow) -> bool:
    """Whether a live process is running a turn, or is about to. A turn that paused keeps its last owner's name."""
    return turn.status != "paused" and store.is_held(turn.owner)


def check_can_keep(journal: HasStore, inputs: str, typed_inputs: str, redact: Redact) -> None:
    """Raise if these inputs could not be kept for the process that will execute their run."""
    key = sealing_key(may_make_one=not journal._store.is_shared)
    if any(
        text.redacted and not text.gaps for text in first_texts([inputs, typed_inputs], Redactor(redact), key)
    ):
        raise SetupError(
            f"Inputs that the journal's redact hook changes can be queued only if they are encrypted. {HOW_TO_SET}"
        )


def _to_store(store: Store, request: RunRequest, redact: Redact | None) -> tuple[RunRow, list[TextRow]]:
    row, redactor = request.row, Redactor(redact)
    redactor.check_session(row.session)
    metadata = row.metadata if row.metadata and redactor.text(row.metadata) != row.metadata else ""
    attributes = row.attributes
    attributes.redacts, attributes.inputs = bool(redact), 1
    attributes.typed_inputs, attributes.real_metadata = (
        2 if request.typed_inputs else None,
        3 if metadata else None,
    )
    key = sealing_key(may_make_one=not store.is_shared) if redact else None
    return redactor.row(row), first_texts([request.inputs, request.typed_inputs, metadata], redactor, key)


def _arrive(
    store: Store, request: RunRequest, new: RunRow, texts: list[TextRow], redact: Redact | None
) -> tuple[RunRow, bool]:
    """In a transaction: the run that a request leads to, and whether the request is a new one."""
    turns = Turns(store, new.session, new.name) if new.session and request.as_answer else None
    submitted = new.attributes.submitted or ""
    if turns:
        turns.lock()
        if (known := turns.find(new.run_id)) and known.is_answer:
            if known.inputs != submitted:
                raise RunChanged(f"The id {new.run_id} was given to another message. Use another id.")
            return store.select(RunRow, "WHERE run = ?", known.run)[0], False
        if not (is_known := lock_run(store, new.run_id)):
            check_not_removed(store, new.run_id)
        number = new.attributes.turn = turns.next_number()
        if not is_known and (asker := _answer(store, turns, request, redact)):
            turns.add(number, new.run_id, Arrival(asker.run, submitted, is_answer=True))
            return asker, True
    row = lock_or_insert_run(store, new)
    if row is not new:
        return row, False
    for text in texts:
        text.run = new.run
        store.query(f"INSERT {insert_statement(TextRow)}", to_columns(text))
    if turns:
        turns.add(
            number, new.run_id, Arrival(new.run, submitted, is_answer=False), "" if request.is_chat else None
        )
    return new, True


def _has_question(record: RunReader) -> bool:
    return any(question.waits_for == "answer" for question in pending_questions(record))


def _answer(store: Store, turns: Turns, request: RunRequest, redact: Redact | None) -> RunRow | None:
    """The turn whose question this message has answered, if one was waiting for that."""
    assert request.as_answer
    for row in turns.open_turns():
        record = RunReader(store, row)
        is_for_another = row.metadata and is_same_user(row, request.row.metadata) is False
        may_have_missed = request.is_chat or not request.row.queue  # a client of /runs looks for itself
        if row.status == "paused" and not (
            is_for_another or (may_have_missed and has_untold_question(record))
        ):
            inputs = json.loads(record.text(row.attributes.inputs) or "{}")
            handed_on = "".join(record.text(span.request) for span in record.spans if span.kind == "crew")
            if _has_question(record) and answer_questions(
                record, *request.as_answer(inputs, handed_on), redact
            ):
                return record.reload().row
    return None
