"""Which journal a kickoff uses."""

from __future__ import annotations

import contextlib

from clearcrew._json import Json
from clearcrew._runtime.activity import journal_of
from clearcrew._runtime.config import JournalLike, current_overrides, resolve_journal
from clearcrew._runtime.links import id_in_trial, outer_scope
from clearcrew._runtime.scope import Scope
from clearcrew.journal import Journal, JournalReader, check_not_elsewhere

_left_behind: dict[tuple[str, str], str] = {}  # a run's journal, by where its name leads now and the run's id


def journal_for(own: JournalLike, run_id: str | None, outer: Journal | None = None) -> Journal:
    """The journal that is named, or else that of the run around the caller, or else the default."""
    if (scope := outer_scope()) and (apart := journal_apart(own, scope)):
        return apart
    named = resolve_journal(own)
    if run_id and (location := _left_behind.get((named.location, run_id))):
        return Journal(location, redact=named.redact)
    if outer is None and scope:
        outer = journal_of[scope.run]
    if run_id and outer is None and not current_overrides().replay:
        check_not_elsewhere(named, run_id, current_overrides().target)
    if outer and outer.location == named.location and not named.redact:
        return outer  # with its hook
    if outer is None or own or current_overrides().journal:
        return named
    # A run that exists goes on where it is. Anywhere else it would start again.
    if run_id and named.location != outer.location and _holds(named, run_id) and not _holds(outer, run_id):
        return named
    return outer


def journal_apart(own: JournalLike, outer: Scope) -> Journal | None:
    """The journal of a kickoff inside a run, if it names another place or another redaction than that run has.

    An override moves the outer run's journal, and so that of a kickoff which names the same, but no other.
    """
    if not own:
        return None
    named, around = _as_journal(own), journal_of[outer.run]
    moved_from = _as_journal(outer.run.config.journal or around)
    is_elsewhere = named.location not in (around.location, moved_from.location)
    inner_hook, outer_hook = named.redact, around.redact
    if inner_hook and outer_hook and inner_hook != outer_hook:
        location = named.location if is_elsewhere else around.location
        return Journal(location, redact=lambda text: outer_hook(inner_hook(text)))
    return Journal(named.location, redact=inner_hook or outer_hook) if is_elsewhere else None


def _as_journal(given: JournalLike) -> Journal:
    return given if isinstance(given, Journal) else Journal(given)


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
    reader = JournalReader(journal_for(own, run_id))
    record = reader.get(id_in_trial(run_id)) or reader.get(run_id)
    return record.given_inputs() if record else None
