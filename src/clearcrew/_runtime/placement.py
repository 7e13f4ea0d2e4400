"""Where a run of its own stands: its id, its journal, and its link to a run around it."""

from __future__ import annotations

import contextlib
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace

from clearcrew._exceptions import error_text
from clearcrew._findings import Finding
from clearcrew._runtime.accept import accepted_around
from clearcrew._runtime.activity import wait_for_turn
from clearcrew._runtime.children import held_ticket, link_to_parent
from clearcrew._runtime.config import RunConfig, current_overrides, resolve_journal
from clearcrew._runtime.current import current_scope, user_scope, will_run_again
from clearcrew._runtime.journals import journal_apart, journal_for, note_if_moved
from clearcrew._runtime.links import Link, LinkRequest, Trouble, link_to, outer_scope
from clearcrew._runtime.scope import Scope
from clearcrew._text import digest, format_list
from clearcrew.errors import JournalError, RunChanged, RunFailed, RunPaused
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
        place.config = replace(config, run_id=link.run_id, accept=[*config.accept, *accepted_around()])
    trouble = None
    try:
        if link or config.run_id:
            place.journal = journal_for(config.journal, config.run_id, link.journal if link else None)
        if link and link.effects and not JournalReader(place.journal).get(link.run_id):
            raise RunChanged(
                f"The run {link.run_id} ran {format_list(link.effects)}, and {place.journal.location} no longer "
                "has it, so that could happen twice. Put the journal back, or check and start a new run."
            )
        yield place
        if link and place.root and (findings := place.root.open_findings):
            trouble = _trouble_from("is degraded", findings[0])
    except BaseException as error:
        trouble = _trouble_after(error)
        raise
    finally:
        if link:
            if trouble and place.journal.redact:  # the outer run may have no hook
                trouble = trouble._replace(message=Redactor(place.journal.redact).text(trouble.message))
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
        return link_to(outer, request, is_joinable=outer is current_scope())
    ticket = held_ticket()
    return link_to_parent(ticket, request, has_journal=bool(config.journal)) if ticket else None


def _link_request(config: RunConfig) -> LinkRequest:
    outer = outer_scope()
    apart = outer and journal_apart(config.journal, outer)
    definition = digest(config.name, config.fingerprint, config.inputs)
    return LinkRequest(config.name, config.run_id, definition, apart.location if apart else None)


def _trouble_after(error: BaseException) -> Trouble:
    if isinstance(error, RunFailed) and error.findings:
        return _trouble_from("failed", error.findings[-1])
    if isinstance(error, RunPaused):
        return Trouble("outside-run", "waits for a person", "Resolve that run, and resume it.", is_pause=True)
    return Trouble("outside-run", f"stopped: {error_text(error) or type(error).__name__}", "Resume that run.")


def _trouble_from(how: str, finding: Finding) -> Trouble:
    return Trouble(finding.code, f"{how}: {finding.message}", finding.fix)
