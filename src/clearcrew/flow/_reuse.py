"""A flow's instance keeps its state from one kickoff to the next, but never from one caller to another."""

from __future__ import annotations

from typing import Any

from clearcrew._runtime.activity import journal_of
from clearcrew._runtime.isolation import is_isolated
from clearcrew._runtime.scope import Scope
from clearcrew._text import format_list
from clearcrew.errors import SetupError
from clearcrew.flow._graph import ObjectGraph
from clearcrew.flow._state import copy_state, renew_id, state_id
from clearcrew.journal import Journal, JournalReader, label_keys_of


class InstanceHistory:
    """What the kickoffs of one instance have left in it, and for whom. Make it before the first."""

    def __init__(self, state: Any, *, has_fixed_id: bool) -> None:
        self.graph: ObjectGraph | None = None  # of the latest kickoff, once it has ended
        self._first_state, self._has_fixed_id = copy_state(state), has_fixed_id
        self._last_run: tuple[Journal, str] | None = None
        self._span_id: str | None = None
        self._caller: list[str | None] = []
        self._changed_attributes: set[str] = set()

    def begin(self, scope: Scope, state: Any, outputs: list[Any], *, persists: bool, saved_id: Any) -> Any:
        """The state that a kickoff starts from. `saved_id` is the id that it gives for `@persist`, if any."""
        graph, caller = self.graph, _caller_of(scope)
        if self._span_id == scope.span.span_id:  # it is resumed, so it begins where it began
            if graph:
                graph.revert(outputs)
        elif self._span_id:
            self._changed_attributes |= graph.changed_attributes() if graph else set()
            is_other_id = not (saved_id is None or state is None) and str(saved_id) != str(state_id(state))
            if caller != self._caller or is_other_id or self._was_forgotten(scope, persists=persists):
                state = self._start_afresh(scope.span.name)
        if graph:
            graph.close()
        self.graph, self._caller = None, caller
        self._span_id = scope.span.span_id
        if not scope.is_replayed:
            self._last_run = journal_of[scope.run], scope.run.id
        return state

    def _was_forgotten(self, scope: Scope, *, persists: bool) -> bool:
        """Whether the run that left the state is gone. `prune` keeps one that saved it, but may remove any other."""
        if scope.record or not self._last_run or not (persists or label_keys_of(scope.run.writer.row)):
            return False
        journal, run_id = self._last_run
        if JournalReader(journal).get(run_id):
            return False
        if persists:
            return True
        raise SetupError(
            f"This {scope.span.name} has the state of run {run_id}, which has been forgotten or pruned. "
            "Make a new instance."
        )

    def _start_afresh(self, flow: str) -> Any:
        fix = "Make a new instance for each session, metadata or id."
        if names := sorted(self._changed_attributes):
            raise SetupError(f"This {flow} has kept {format_list(names)} from another caller's run. {fix}")
        if self.graph and self.graph.has_state_changed():
            raise SetupError(
                f"This {flow} has another caller's state, and your code has changed that state since. {fix}"
            )
        state = copy_state(self._first_state)
        if state is not None and not self._has_fixed_id:
            renew_id(state)
        return state


def _caller_of(scope: Scope) -> list[str | None]:
    """What says whose kickoff it is. A trial, and a served request with no session, are callers of their own."""
    run = scope.run
    row = scope.record.row if scope.record else run.writer.row
    labels = label_keys_of(row)[: 1 if row.session else None]  # a session's key comes first
    if run.overrides.trial or is_isolated(run):
        labels = [run.id]
    return [*labels, *scope.state_ids, *scope.memory_scopes.values()]
