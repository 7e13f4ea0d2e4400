"""Where a run of its own stands: its id, its journal, and its link to a run around it."""

from __future__ import annotations

import contextlib
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import Final

from clearcrew._exceptions import error_text
from clearcrew._runtime.accept import accepted_around
from clearcrew._runtime.activity import open_runs, wait_for_turn
from clearcrew._runtime.children import held_ticket, link_to_parent
from clearcrew._runtime.config import RunConfig, current_overrides, resolve_journal
from clearcrew._runtime.current import current_scope, user_scope, will_run_again
from clearcrew._runtime.journals import journal_apart, journal_for, note_if_moved
from clearcrew._runtime.links import Link, LinkRequest, Trouble, link_to, outer_scope
from clearcrew._runtime.nested_links import NestedLink
from clearcrew._runtime.scope import Scope
from clearcrew._text import digest, format_list
from clearcrew.errors import BudgetExceeded, JournalError, RunChanged, RunFailed, RunPaused
from clearcrew.journal import Journal, JournalReader, Redactor


@dataclass(slots=True)
class Placement:
    config: RunConfig
    journal: Journal
    link: Link | None
    root: Scope | None = None  # once the run has begun


def is_inside_run() -> bool:
    """Whether a kickoff from the calling code would be joined or linked to a run."""
    return bool(outer_scope() or held_ticket())


def stands_apart(config: RunConfig, outer: Scope, *, was_joined: Callable[[], bool]) -> bool:
    """Whether a kickoff inside a run is a linked run, as its journal or its labels are not that run's.

    One that is on the outer run's record goes on there. Anywhere else it would start again.
    """
    has_own_labels = any(
        own and own != theirs for own, theirs in zip(config.labels, outer.run.overrides.labels, strict=True)
    )
    return bool(has_own_labels or journal_apart(config.journal, outer)) and not was_joined()


def scope_to_join(config: RunConfig, kind: str, *request: str) -> Scope | None:
    """The scope that a kickoff becomes part of, under the key for `kind` and `request`. None for a run of its own."""
    outer = None if config.run_id else current_scope()
    if outer and stands_apart(
        config, outer, was_joined=lambda: outer.has_recorded(f"{kind}:{digest(*request)}.1")
    ):
        return None
    return outer


async def wait_for_link(config: RunConfig) -> None:
    """Before `place_run`, so that a thread of a resumed run does not take another thread's linked run."""
    if not config.run_id and (outer := outer_scope()):
        await wait_for_turn(outer, f"run:{digest(_link_request(config).digest)}")


@contextlib.contextmanager
def place_run(config: RunConfig) -> Iterator[Placement]:
    """Around a whole run. The run around it, if there is one, is told how the block ends."""
    named = resolve_journal(config.journal)
    link = _open_link(config)
    place = Placement(config, named, link)
    if link:
        place.config = link.configure(replace(config, accept=[*config.accept, *accepted_around()]))
    trouble = None
    try:
        if link or config.run_id:
            chosen = config.run_id and place.config.run_id
            place.journal = journal_for(config.journal, chosen, link.journal if link else None)
        if link and link.effects and not JournalReader(place.journal).get(link.run_id):
            raise RunChanged(
                f"The run {link.run_id} ran {format_list(link.effects)}, and {place.journal.location} no longer "
                "has it, so that could happen twice. Put the journal back, or check and start a new run."
            )
        yield place
        if link and place.root and (findings := place.root.open_findings):
            first = findings[0]
            trouble = _as_told(
                Trouble(first.code, f"is degraded: {first.message}", first.fix, "degraded"), place
            )
    except BaseException as error:
        trouble = _as_told(_trouble_after(error), place)
        # The outer run records what a step raises.
        if link and link.location and isinstance(error, RunFailed):
            error.args = (f"The run {link.run_id} {trouble.message}.\n  {trouble.fix}",)
        raise
    finally:
        if link:
            link.close(trouble)
        elif place.root:
            note_if_moved(config.journal, named, place.root.run.id, place.journal)


def _open_link(config: RunConfig) -> Link | None:
    overrides = current_overrides()
    if (overrides.replay and (config.run_id or not current_scope())) or overrides.control_of(config.run_id):
        return None
    if not config.run_id and (stopped := user_scope.get()) and will_run_again(stopped):
        raise JournalError(f"Run {stopped.run.id} has stopped. Resume it, and it will do this work.")
    if not is_inside_run():
        return None
    request = _link_request(config)
    if outer := outer_scope():
        if outer is current_scope() and not config.run_id and (activity := open_runs.get(outer.run)):
            return NestedLink(outer, activity, request)
        return link_to(outer, request, is_joinable=outer is current_scope())
    ticket = held_ticket()
    return link_to_parent(ticket, request, has_journal=bool(config.journal)) if ticket else None


def _link_request(config: RunConfig) -> LinkRequest:
    outer = outer_scope()
    apart = outer and journal_apart(config.journal, outer)
    session = [config.labels.session] if config.labels.session else []  # one person's run is not another's
    definition = digest(config.name, config.fingerprint, config.inputs, *session)
    return LinkRequest(config.name, config.run_id, definition, apart.location if apart else None)


def _trouble_after(error: BaseException) -> Trouble:
    if isinstance(error, RunFailed) and error.findings:
        cause = error.findings[-1]
        ending: Final = "at-limit" if isinstance(error, BudgetExceeded) else "failed"
        return Trouble(cause.code, f"failed: {cause.message}", cause.fix, ending)
    if isinstance(error, RunPaused):
        return Trouble("outside-run", "waits for a person", "Resolve that run, and resume it.", "paused")
    return Trouble("outside-run", f"stopped: {error_text(error) or type(error).__name__}", "Resume that run.")


def _as_told(trouble: Trouble, place: Placement) -> Trouble:
    """For the outer run's journal. A message may quote what was meant for the linked run's alone."""
    link = place.link
    if link and link.location and trouble.ending not in ("paused", "at-limit"):
        how = trouble.message.partition(":")[0]
        fix = f"See why with `clearcrew show {link.run_id} --journal {link.location}`."
        return trouble._replace(message=f"{how} ({trouble.code})", fix=fix)
    redact = Redactor(place.journal.redact).text  # the outer run may have no hook
    return trouble._replace(message=redact(trouble.message), fix=redact(trouble.fix))
