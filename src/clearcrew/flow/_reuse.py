"""A flow's instance keeps its state from one kickoff to the next, but never from one caller to another."""

from __future__ import annotations

from typing import Any

from clearcrew._runtime.activity import journal_of
from clearcrew._runtime.scope import Scope
from clearcrew._text import format_list
from clearcrew.errors import SetupError
from clearcrew.flow._graph import ObjectGraph
from clearcrew.flow._state import copy_state, renew_id, state_id
from clearcrew.journal import JournalReader, label_keys_of


class InstanceHistory:
    """What the kickoffs of one instance have left in it, and for whom. Make it before the first."""

    def __init__(self, state: Any, *, has_fixed_id: bool) -> None:
        self.graph: ObjectGraph | None = None  # of the latest kickoff, once it has ended
        self._first_state, self._has_fixed_id = copy_state(state), has_fixed_id
        self._run_id: str | None = None
        self._span_id: str | None = None
        self._caller: list[str] = []
        self._changed_attributes: set[str] = set()

    def begin(self, scope: Scope, state: Any, saved_id: Any, outputs: list[Any]) -> Any:
        """The state that a kickoff starts from. `saved_id` is the id that it gives for `@persist`, if any."""
        graph, caller = self.graph, _caller_of(scope)
        if self._span_id == scope.span.span_id:  # it is resumed, so it begins where it began
            if graph:
                graph.revert(outputs)
        elif self._run_id:
            self._changed_attributes |= graph.changed_attributes() if graph else set()
            if caller != self._caller or self._is_other_state(scope, state, saved_id):
                state = self._start_afresh(scope.span.name)
        if graph:
            graph.close()
        self.graph, self._caller = None, caller
        self._run_id, self._span_id = scope.run.id, scope.span.span_id
        return state

    def _is_other_state(self, scope: Scope, state: Any, saved_id: Any) -> bool:
        if saved_id is None or state is None or not self._run_id:
            return False
        if str(saved_id) != str(state_id(state)):
            return True
        # The run that left this state may have been forgotten.
        return not scope.record and JournalReader(journal_of[scope.run]).get(self._run_id) is None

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


def _caller_of(scope: Scope) -> list[str]:
    """The run's session, or else its metadata. A session's key comes first."""
    row = scope.record.row if scope.record else scope.run.writer.row
    keys = list(label_keys_of(row))
    return keys[:1] if row.session else keys
