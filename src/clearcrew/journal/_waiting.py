"""All that waits for a person in a journal: listing it, expiring it, and cancelling the runs that wait."""

from __future__ import annotations

import contextlib
import json
import time
from collections.abc import Iterable
from typing import Any

from clearcrew._decisions import iso_time
from clearcrew.journal._labels import Labels, label_keys, label_keys_of
from clearcrew.journal._linked import awaited_runs, with_linked_runs
from clearcrew.journal._queue import cancel_run
from clearcrew.journal._reader import RunReader
from clearcrew.journal._resolve import NotWaiting, expire_questions_of, overdue_questions, pending_questions
from clearcrew.journal._retry import retry_lost_transaction
from clearcrew.journal._rows import FINISHED, RunRow
from clearcrew.journal._store import Store

# A failed run has ended, so it waits only once it is resumed. One with a queue entry is a worker's to go on with.
_STOPPED = """WHERE origin = 'live' AND (status = 'paused' OR (
    status IN ('running', 'interrupted') AND run NOT IN (SELECT run FROM _queue))) ORDER BY run"""
_PAUSED_AT = """WHERE status = 'paused' AND EXISTS (
    SELECT 1 FROM _spans s JOIN _texts t ON t.run = s.run AND t.n = s.data
    WHERE s.run = _runs.run AND s.output IS NULL AND ({})) ORDER BY run"""
# An open question's data begins with its deadline. A long text may be stored as pieces, and must be read to tell.
_OVERDUE = """s.kind = 'approval' AND (t.text IS NULL
    OR (substr(t.text, 1, 12) = '{"expires":"' AND substr(t.text, 13, 24) <= ?))"""
_LINK = "s.kind = 'crew' AND t.text LIKE ?"


def list_all_waiting(store: Store, labels: Labels) -> list[dict[str, Any]]:
    expire_all(store)
    rows = [row for row in store.select(RunRow, _STOPPED) if _has_labels(row, labels)]
    records = (RunReader(store, row) for row in rows)
    entries = list_waiting((r if r.row.status == "paused" else apply_deadlines(r) for r in records), labels)
    return sorted(entries, key=lambda entry: entry["asked_at"])


def list_waiting(records: Iterable[RunReader], labels: Labels) -> list[dict[str, Any]]:
    """A linked run's question is listed once, under the outermost run, which is the one to answer and resume."""
    entries: dict[str, dict[str, Any]] = {}
    for record in records:
        row = record.row
        for question in pending_questions(record) if _has_labels(row, labels) else ():
            listed = entries.get(question.span_id)
            if not listed or any(each.run_id == listed["run_id"] for each in with_linked_runs(record, set())):
                whose = {"session": row.session, "metadata": json.loads(row.metadata or "{}")}
                entries[question.span_id] = {"run_id": row.run_id} | question.to_dict() | whose
    return list(entries.values())


def _has_labels(row: RunRow, labels: Labels) -> bool:
    return not any(labels) or set(label_keys(*labels)) <= set(label_keys_of(row))


def apply_deadlines(record: RunReader) -> RunReader:
    """The run, once those of its questions that are past their deadline have expired."""
    if not overdue_questions(record):
        return record
    expire_all(record._store)  # a submitted run that waits for this one must rejoin its queue
    _expire(record)
    return record.reload()


def expire_all(store: Store) -> None:
    now, elsewhere = iso_time(time.time()), '%"journal":%'
    rows = store.select(RunRow, _PAUSED_AT.format(f"({_OVERDUE}) OR ({_LINK})"), now, elsewhere)
    if not (overdue := [row for row in rows if overdue_questions(RunReader(store, row))]):
        return
    # A question expires through the outermost run that waits for it, so that this run is requeued.
    outer = store.select(RunRow, _PAUSED_AT.format(_LINK), '%"run_id":%')
    for row in [*sorted(outer, key=lambda row: not row.queue), *overdue]:
        if overdue_questions(record := RunReader(store, row)):
            _expire(record)


@retry_lost_transaction
def _expire(record: RunReader) -> None:
    with contextlib.suppress(NotWaiting), record._store.transaction(durable=True):  # a linked run has gone on
        expire_questions_of(record)


def cancel_with_linked_runs(record: RunReader) -> bool:
    """The linked runs that it waits for are cancelled too, or their questions would stay open."""
    linked = awaited_runs(record)
    cancel_run(record)
    if record.reload().row.status in (*FINISHED, "failed"):
        return False
    for each in linked:
        cancel_with_linked_runs(each)
    return True
