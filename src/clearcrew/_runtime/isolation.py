"""Runs that share no memory with others. That is on the run's row, so it holds for whoever resumes the run."""

from __future__ import annotations

from clearcrew._runtime.activity import journal_of
from clearcrew._runtime.children import held_ticket
from clearcrew._runtime.config import RunConfig, current_overrides
from clearcrew._runtime.run import Run
from clearcrew._runtime.scope import Scope
from clearcrew._text import digest
from clearcrew.journal import JournalReader, label_keys_of


def is_unlabelled_request(config: RunConfig, outer: Scope | None) -> bool:
    """Whether a kickoff has no session, is not submitted, and is no replay, rerun or trial."""
    overrides = outer.run.overrides if outer else current_overrides()
    if config.labels.session or overrides.labels.session or overrides.control:
        return False
    return not (config.rerun or overrides.replay or overrides.trial or (outer and outer.run.mode.is_offline))


def is_isolated(run: Run) -> bool:
    row = run.writer.row
    return not row.session and bool(row.queue or row.attributes.isolated)


def implied_session(scope: Scope) -> str:
    """Stands for the session of a run that has none. Other metadata or another state may be another person's."""
    if is_isolated(scope.run):
        return f"\0{scope.run.id}"
    labels = [*label_keys_of(scope.run.writer.row), *scope.state_ids]
    return f"\0{digest(*labels)}" if labels else ""


def isolate(run: Run, why: str) -> None:
    row = run.writer.row
    if not row.attributes.isolated:
        row.attributes.isolated = why
        run.writer.stage(row)


def settle_isolation(run: Run, outer: Scope | None, *, is_reused: bool) -> str | None:
    """Why a run with no session is isolated, if it is. `outer` is the scope that its kickoff came from."""
    row = run.mode.record.row if run.mode.record and run.mode.is_offline else run.writer.row
    if row.session:
        return None
    if is_reused:
        isolate(run, "reused")
    elif row.queue or run.overrides.control or _stems_from_isolated(run, outer):
        isolate(run, "submitted")
    return row.attributes.isolated


def _stems_from_isolated(run: Run, outer: Scope | None) -> bool:
    """Whether the run is linked to, or does again, a run that shares no memory."""
    ticket, reader = held_ticket(), JournalReader(journal_of[run])
    ids = run.writer.row.parent, ticket.run_id if ticket else None
    rows = [record.row for run_id in ids if run_id and (record := reader.get(run_id))]
    if outer:
        rows.append(outer.run.writer.row)
    return any(row.queue or row.attributes.isolated for row in rows)
