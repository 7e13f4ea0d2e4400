"""@persist. A saved state is in a step's data, and the run's details say which step."""

from __future__ import annotations

import json
import time

from clearcrew._json import Json, dumps
from clearcrew._runtime.scope import Scope
from clearcrew._text import digest
from clearcrew.errors import SetupError
from clearcrew.flow._codec import is_lost
from clearcrew.flow._state import Snapshot
from clearcrew.journal._record import RunRecord, select
from clearcrew.journal._rows import RunRow
from clearcrew.journal._store import Store


def mark_saved(step: Scope, state_id: Json) -> None:
    recorder = step.run.recorder
    place = {_key(state_id): [time.time(), step.span.span_id]}
    recorder.row.details = dumps(json.loads(recorder.row.details) | place)
    recorder.stage(recorder.row)


def last_saved(store: Store, state_id: Json) -> Snapshot:
    key = _key(state_id)
    records = (RunRecord(store, row) for row in select(store, RunRow, "WHERE details LIKE ?", f'%"{key}":%'))
    if not (record := max(records, key=lambda record: record.details[key][0], default=None)):
        return {}
    step = record.by_id[record.details[key][1]]
    if record.is_redacted(step):
        raise SetupError(f"The saved state {state_id!r} was redacted, so no run can start from it.")
    return {name: value for name, value in record.data(step)["saved"].items() if not is_lost(value)}


def _key(state_id: Json) -> str:
    return f"state_{digest(str(state_id))}"
