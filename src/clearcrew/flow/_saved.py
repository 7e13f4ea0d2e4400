"""@persist. A saved state is in a step's data, and the run's details say which step."""

from __future__ import annotations

from clearcrew._json import Json
from clearcrew._runtime.scope import Scope
from clearcrew._text import digest
from clearcrew.errors import SetupError
from clearcrew.flow._codec import is_lost
from clearcrew.flow._state import Snapshot
from clearcrew.journal import JournalReader


def mark_saved(step: Scope, state_id: Json) -> None:
    step.run.writer.mark_saved_state(_key(state_id), step.span)


def last_saved(scope: Scope, state_id: Json) -> Snapshot:
    found = JournalReader(scope.run.writer).saved_state(_key(state_id))
    if found is None:
        return {}
    record, step = found
    if record.is_redacted(step):
        raise SetupError(f"The saved state {state_id!r} was redacted, so no run can start from it.")
    return {name: value for name, value in record.data(step)["saved"].items() if not is_lost(value)}


def _key(state_id: Json) -> str:
    return f"state_{digest(str(state_id))}"
