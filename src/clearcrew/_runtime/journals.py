"""Which journal a kickoff uses."""

from __future__ import annotations

import contextlib

from clearcrew._json import Json
from clearcrew._runtime.activity import journal_of
from clearcrew._runtime.config import JournalLike, current_overrides, resolve_journal
from clearcrew._runtime.links import outer_scope
from clearcrew.journal import Journal, JournalReader

_left_behind: dict[tuple[str, str], str] = {}  # a run's journal, by where its name leads now and the run's id


def journal_for(own: JournalLike, run_id: str | None, outer: Journal | None = None) -> Journal:
    """The journal that is named, or else that of the run around the caller, or else the default."""
    named = resolve_journal(own)
    if run_id and (location := _left_behind.get((named.location, run_id))):
        return Journal(location, redact=named.redact)
    if outer is None and (scope := outer_scope()):
        outer = journal_of[scope.run]
    if outer is None or own or current_overrides().journal:
        return named
    # A run that exists goes on where it is. Anywhere else it would start again.
    if run_id and named.location != outer.location and _holds(named, run_id) and not _holds(outer, run_id):
        return named
    return outer


def _holds(journal: Journal, run_id: str) -> bool:
    return JournalReader(journal).get(run_id) is not None


def note_if_moved(own: JournalLike, before: Journal, run_id: str, used: Journal) -> None:
    """A relative name leads elsewhere once a tool has changed directory, but the id must still find its run.

    `before` is what `own` named when the run began.
    """
    with contextlib.suppress(OSError):  # the new directory has been deleted
        now = resolve_journal(own).location
        if now != before.location:
            _left_behind[now, run_id] = used.location


def recorded_inputs(own: JournalLike, run_id: str) -> dict[str, Json] | None:
    """The inputs of the run with this id, for a kickoff that leaves them out. None if the id is new."""
    record = JournalReader(journal_for(own, run_id)).get(run_id)
    return record.given_inputs() if record else None
