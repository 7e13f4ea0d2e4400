"""Opening a run's record: a new one, one to resume, or one only to go over again."""

from __future__ import annotations

import contextlib
import dataclasses
import json
import os
import sys
import time
from typing import TYPE_CHECKING, NamedTuple

from clearcrew._json import Json, dumps
from clearcrew._runtime.config import RunConfig, RunOverrides, journal_of
from clearcrew._text import digest
from clearcrew.errors import JournalError, SetupError
from clearcrew.journal import Journal
from clearcrew.journal._claim import FINISHED, claim, clear_for_resume, give_back, last_number
from clearcrew.journal._record import RunRecord
from clearcrew.journal._recorder import Recorder, new_key
from clearcrew.journal._rows import Row, RunRow
from clearcrew.journal._tickets import Turn

if TYPE_CHECKING:
    from clearcrew._runtime.past import Parent, Past


class Opened(NamedTuple):
    recorder: Recorder
    past: Past | None = None
    parent: Parent | None = None


class _Unrecorded(Recorder):
    def stage(self, row: Row) -> None:
        pass

    def commit_now(self) -> None:
        pass


def open_record(order: RunConfig, around: RunOverrides, turn: Turn | None) -> Opened:
    if around.replays:
        return _offline(order, around.replays, strictly=False)
    journal = journal_of(order.journal)
    store = journal._store
    if turn and turn.is_rehearsal:
        return _offline(order, RunRecord(store, turn.row), strictly=True)
    details = _origin() | order.details | around.details
    parent = _parent(journal, details)
    row = RunRow(new_key(), order.run_id or os.urandom(8).hex(), order.name, "running", time.time())
    mine = row.owner = turn.claim if turn else store.owner.new_claim()
    found = row
    try:
        # Between machines even a new run is claimed, as only an owner may write.
        found = turn.row if turn else claim(store, row) if order.run_id or store.is_shared else row
        if found is not row:
            record = RunRecord(store, found)
            if found.status in FINISHED:
                store.owner.let_go(mine)
                return _offline(order, record, strictly=True)
            if record.has_begun:
                return _resumed(order, record, journal, mine)
            row.run, details = found.run, record.details | details
    except BaseException:
        if not turn:  # a turn is handed in by whoever took it
            with contextlib.suppress(JournalError):
                if found is not row:
                    give_back(store, found, mine)
            store.owner.let_go(mine)
        raise
    recorder = Recorder(store, row, redact=journal.redact)
    definition = {"inputs": recorder.text(order.inputs), "outline": recorder.text(order.outline)}
    row.details = dumps(details | definition | {"digest": digest(order.inputs, order.outline)})
    recorder.stage(row)
    return Opened(recorder, parent=parent)


def _offline(order: RunConfig, record: RunRecord, *, strictly: bool) -> Opened:
    from clearcrew._runtime.past import Past

    past = Past(record, offline=True)
    if strictly:
        _check_unchanged(order, past)
    return Opened(_Unrecorded(record.store, RunRow(0, record.run_id, order.name, "running", 0)), past)


def _resumed(order: RunConfig, record: RunRecord, journal: Journal, mine: str) -> Opened:
    from clearcrew._runtime.past import Past

    store, past = record.store, Past(record, offline=False)
    row = dataclasses.replace(record.row, status="running", owner=mine, error=None)
    _check_unchanged(order, past)
    parent = _parent(journal, record.details)
    recorder = Recorder(store, row, last_number(store, row.run), journal.redact)
    clear_for_resume(store, row)
    if record.row.status == "running":  # it crashed: count its time up to the last that is known of it
        began = record.details.get("resumed", row.started)
        last = max([began, *(a.started + (a.ms or 0) / 1000 for a in record.attempts.values())])
        row.ms = (row.ms or 0) + (last - began) * 1000
    row.details = dumps(record.details | {"resumed": time.time()})
    recorder.stage(row)
    return Opened(recorder, past, parent)


def _check_unchanged(order: RunConfig, past: Past) -> None:
    from clearcrew._runtime.difference import difference

    record = past.record
    if record.details["digest"] == digest(order.inputs, order.outline):
        return
    if (outline := record.text(record.details["outline"])) != order.outline:
        raise past.changed(f"the crew has changed:\n  {difference(outline, order.outline)}")
    old, new = json.loads(record.text(record.details["inputs"])), json.loads(order.inputs)
    name = next((name for name in old | new if old.get(name) != new.get(name)), None)
    texts = (dumps(inputs.get(name) if name else inputs) for inputs in (old, new))
    raise past.changed(f"the input{f' {name!r} has' if name else 's have'} changed:\n  {difference(*texts)}")


def _parent(journal: Journal, details: dict[str, Json]) -> Parent | None:
    if "parent" not in details:
        return None
    from clearcrew._runtime.past import Parent

    return Parent(journal._find(details["parent"]), details["from"], details["repeat_effects"])


def recorded_inputs(record: RunRecord) -> dict[str, Json]:
    """As they were given, before any callback changed them."""
    if record.inputs_redacted:
        raise SetupError(f"The inputs of run {record.run_id} were redacted. Pass them again, in Python.")
    return dict(json.loads(record.text(record.details.get("inputs")) or "{}"))


def _origin() -> dict[str, Json]:
    """The script that is running, so that `clearcrew resume` can find its crew."""
    main = sys.modules.get("__main__")
    script = getattr(main, "__file__", "") if getattr(main, "__spec__", None) is None else ""
    return {"target": os.path.abspath(script), "folder": os.getcwd()} if script.endswith(".py") else {}
