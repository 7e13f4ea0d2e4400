"""`kickoff_for_each`: a run for each set of inputs, with ids by which the same call goes on where it stopped."""

from __future__ import annotations

import itertools
import os
import re
from collections import defaultdict, deque
from collections.abc import Sequence

from clearcrew._crew.kickoff import CrewKickoff
from clearcrew._crew.output_file import check_files_of_items
from clearcrew._crew.outputs import CrewOutput
from clearcrew._crew.reuse import check_items
from clearcrew._runtime.changes import definition_change, name_effects
from clearcrew._runtime.concurrency import gather_limited
from clearcrew._runtime.config import RunConfig, check_run_id, resolve_journal
from clearcrew._runtime.current import current_scope
from clearcrew._runtime.failed_kickoffs import BATCH_FAILED
from clearcrew._runtime.journals import journal_for, note_if_moved
from clearcrew._runtime.placement import is_inside_run
from clearcrew._runtime.unvisited import linked_effects
from clearcrew._text import digest
from clearcrew._threads import in_thread
from clearcrew.errors import RunChanged, RunFailed, RunPaused, SetupError
from clearcrew.journal import FINISHED, Journal, JournalReader, RunReader

_ITEM_ID = re.compile(r"(.+)\.item-\d+")
_MAX_ID = 180  # leaves room in a run's id for the item's number


async def run_each(kickoffs: Sequence[CrewKickoff], run_id: str | None, at_once: int) -> list[CrewOutput]:
    """The outputs, in order. Inside a run, items with no `run_id` are part of that run, and resume with it."""
    batch_id = None if run_id is None else read_batch_id(run_id)
    if not kickoffs or (batch_id is None and is_inside_run()):
        scope = current_scope()
        if kickoffs and not (scope and scope.record):
            _check_files(kickoffs)
        return await _run_all(kickoffs, None, at_once)
    configs = [kickoff.config for kickoff in kickoffs]
    own = configs[0].journal
    named = resolve_journal(own)
    if batch_id is None:
        batch_id, journal, numbers = os.urandom(8).hex(), named, list(range(len(configs)))
    else:
        journal = await in_thread(journal_for, own, item_id(batch_id, 0))
        numbers = await in_thread(number_items, configs, journal, batch_id)
    if run_id is None or not await in_thread(JournalReader(journal).get, item_id(batch_id, 0)):
        _check_files(kickoffs)  # a batch that has begun is left to go on
    for config, number in zip(configs, numbers, strict=True):
        config.run_id, config.journal = item_id(batch_id, number), journal  # a tool may change directory
    try:
        return await _run_all(kickoffs, batch_id, at_once)
    finally:
        for number in {0, *numbers}:
            note_if_moved(own, named, item_id(batch_id, number), journal)


def _check_files(kickoffs: Sequence[CrewKickoff]) -> None:
    check_files_of_items(kickoffs[0]._crew, [kickoff.inputs for kickoff in kickoffs])


def item_id(batch_id: str, number: int) -> str:
    return f"{batch_id}.item-{number}"


def read_batch_id(run_id: str) -> str:
    """An error's `run_id` is that of one item. Passed back, it stands for the item's batch."""
    check_run_id(run_id)
    item = _ITEM_ID.fullmatch(run_id)
    batch_id = item[1] if item else run_id
    if len(batch_id) > _MAX_ID:
        raise SetupError(f"The run_id of kickoff_for_each has at most {_MAX_ID} characters. Shorten it.")
    return batch_id


def number_items(configs: Sequence[RunConfig], journal: Journal, batch_id: str) -> list[int]:
    """The number of each item's run: that of a recorded run with the same inputs, or else a new one."""
    recorded = _recorded_items(journal, batch_id, len(configs))
    by_digest: defaultdict[str | None, deque[int]] = defaultdict(deque)
    for number, record in recorded.items():
        by_digest[record.row.attributes.digest].append(number)
    unused = (number for number in itertools.count() if number not in recorded)
    numbers = []
    for config in configs:
        same = by_digest[digest(config.inputs, config.fingerprint)]
        numbers.append(same.popleft() if same else next(unused))

    # An item that has gone and one that is new may be the same item, edited.
    new = next((config for config, n in zip(configs, numbers, strict=True) if n not in recorded), None)
    if new:
        for number in sorted(recorded.keys() - numbers):
            if _has_done_something(record := recorded[number].reload()):
                raise RunChanged(
                    f"The list lacks the item of run {record.run_id}, and has a new one that could repeat its "
                    f"work: {definition_change(record, new)}\n  Undo the change, or give another run_id to just the "
                    f"items that have never run.{name_effects(record)}"
                )
    return numbers


def _recorded_items(journal: Journal, batch_id: str, at_least: int) -> dict[int, RunReader]:
    reader, recorded = JournalReader(journal), {}
    for number in itertools.count():
        record = reader.get(item_id(batch_id, number))
        if record is None and number >= at_least:
            break
        if record and record.has_begun:
            recorded[number] = record
    return recorded


def _has_done_something(record: RunReader) -> bool:
    return record.row.status in FINISHED or any(s.once or linked_effects(record, s) for s in record.spans)


async def _run_all(kickoffs: Sequence[CrewKickoff], batch_id: str | None, at_once: int) -> list[CrewOutput]:
    check_items([kickoff.reuse for kickoff in kickoffs])
    finished: dict[int, CrewOutput] = {}

    async def run_item(position: int) -> CrewOutput:
        finished[position] = await kickoffs[position].run_at_once()
        return finished[position]

    try:
        return await gather_limited(run_item, range(len(kickoffs)), at_once=at_once)
    except Exception as error:
        for scope in filter(None, (kickoffs[position].scope for position in finished)):
            # The code may catch this and start the batch again, which must not repeat what these items did.
            scope.fail_try(scope.tries[-1].done)
            scope.annotate(BATCH_FAILED)
        how = "resume the run around them"
        if batch_id:
            how = f"call kickoff_for_each again with the same inputs and run_id={batch_id!r}"
        note = f"{len(finished):,} of {len(kickoffs):,} items have finished. To go on, {how}."
        if isinstance(error, RunFailed | RunPaused):
            error.outputs = [finished[position] for position in sorted(finished)]
            error.args = (f"{error}\n  {note}",)
        elif batch_id:
            error.add_note(note)
        raise
