"""A task is not named after a key in its first words. A run that has such a name on record goes on under it."""

from __future__ import annotations

from clearcrew._crew.definitions import CrewDefinition
from clearcrew._crew.plan import task_names
from clearcrew._runtime.config import replayed_record
from clearcrew._runtime.journals import journal_for
from clearcrew._runtime.links import outer_scope
from clearcrew.journal import JournalReader


def keep_recorded_names(crew: CrewDefinition, run_id: str | None) -> None:
    """Give the tasks the names that the run knows them by, since its steps are stored under those."""
    outer = outer_scope()
    record = replayed_record() or (outer.record if outer else None)
    if not (run_id or record):
        return
    with_keys = task_names(crew.tasks, with_keys=True)
    renamed = set(with_keys) - set(task_names(crew.tasks))
    if renamed and run_id:
        record = JournalReader(journal_for(crew.journal, run_id)).get(run_id) or record
    if not (renamed and record):
        return
    lines = record.text(record.row.attributes.fingerprint).splitlines()
    if any(f"task {name}" in lines for name in renamed) or any(span.task in renamed for span in record.spans):
        for task, name in zip(crew.tasks, with_keys, strict=True):
            task.name = name
