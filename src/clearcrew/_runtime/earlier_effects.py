"""The side effects that a run and its reruns have had, and which of them a new step would repeat.

The crew may have been edited, so an effect is known by its name and arguments, and not by its place.
"""

from __future__ import annotations

import json
from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

from clearcrew._json import parse_if_json
from clearcrew._own_names import OwnName, is_same_tool, may_be_same_tool, own_name
from clearcrew._runtime.changes import StepRequest
from clearcrew._runtime.doubt import is_flow_method
from clearcrew._runtime.unvisited import linked_effects
from clearcrew.errors import RunChanged
from clearcrew.journal import Redactor, RunReader, SpanRow

_NAMELESS = "<lambda>", "partial"  # many functions go by these names


class EarlierStep(NamedTuple):
    record: RunReader
    span: SpanRow

    @property
    def own_name(self) -> str:
        return own_name(self.span.name, self.record.identity_of(self.span))


class EarlierEffects:
    """Of the runs that a run draws on, and of all their other reruns. A step counts however it was marked then."""

    def __init__(
        self, lineage: Sequence[RunReader], others: Sequence[RunReader], redactor: Redactor | None = None
    ) -> None:
        self._redactor = redactor
        self._by_name: defaultdict[tuple[str, str], list[EarlierStep]] = defaultdict(list)  # nearest first
        self._taken: set[str] = set()  # the ids of the spans that a step of this run stands for
        self._met: set[tuple[str, str]] = set()  # their names and requests, which copies in other runs share
        self._keys: dict[str, EarlierStep] = {}  # by path: the equal step, whose idempotency key it takes
        self._keyless: dict[str, EarlierStep] = {}  # by path: a similar step, where there is no equal one
        self.names: dict[str, str] = {}  # of all their effects and their linked runs', each with a run's id
        for record in (*lineage, *others):
            for span in record.spans:
                is_copy = span.digest and span.status == "ok" and record in lineage
                has_begun = (record.attempts_of[span.n] or is_copy) and span.status != "skipped"
                if span.kind in ("tool", "code", "callback") and has_begun:
                    step = EarlierStep(record, span)
                    self._by_name[span.kind, OwnName.read(step.own_name).tool].append(step)
                names = [span.name] if span.once and has_begun else linked_effects(record, span)
                self.names |= dict.fromkeys(names, record.run_id)

    def take(self, effect: EarlierStep) -> None:
        """A step of the rerun stands for this one, and for all inside it."""
        record = effect.record
        for span in (effect.span, *record.descendants(effect.span)):
            self._taken.add(span.span_id)
            if span.kind != "call":
                self._met.add((span.name, record.text(span.request)))

    def match(self, span: SpanRow, step: StepRequest, began: float | None) -> tuple[EarlierStep | None, bool]:
        """The earlier step that a side effect would repeat, and whether it is the same and has a result.

        A step that is safe to repeat has none, but gets a key. If this run `began` it once, that key must stay.
        """
        name = self._redactor.text(span.name) if self._redactor else span.name
        # A span's name is stored redacted, and an own name as it is.
        names = dict.fromkeys([own_name(name, step.identity), *([name] if name != span.name else ())])
        named = [(each, now) for now in names for each in self._by_name[span.kind, OwnName.read(now).tool]]
        earlier = [each for each, now in named if may_be_same_tool(each.own_name, now)]
        if span.once:
            same = (each for each, now in named if is_same_tool(each.own_name, now))
            # The result of a flow's method refers to the state of its own run.
            done = [each for each in same if each.span.status == "ok" and not is_flow_method(span)]
            equal = self._take_equal(span, step, done)
            return equal or self._similar(span, earlier), bool(equal)
        older = [each for each in earlier if began is None or each.span.started < began]
        older.sort(key=lambda each: each.span.started)  # all later ones took the key of the oldest
        if equal := self._take_equal(span, step, older):
            self._keys[span.path] = equal
        elif similar := self._similar(span, older):
            self._keyless[span.path] = similar
        return None, False

    def key_of(self, span: SpanRow) -> tuple[SpanRow, str] | None:
        """The step whose idempotency key this one must take, and the id of its run."""
        if similar := self._keyless.get(span.path):
            raise RunChanged(
                f"{span.name} ran in run {similar.record.run_id} with other arguments, and would get a new "
                "idempotency key. Rerun from a later task, or allow that with --repeat-effects."
            )
        equal = self._keys.get(span.path)
        return (equal.span, equal.record.run_id) if equal else None

    def _take_equal(
        self, span: SpanRow, step: StepRequest, among: Sequence[EarlierStep]
    ) -> EarlierStep | None:
        """The same step, if no other stands for it."""
        equal = [
            effect
            for effect in among
            if effect.span.span_id not in self._taken
            and (effect.span.task == span.task or span.name not in _NAMELESS)
            and _is_same(effect, step)
        ]
        if not equal:
            return None
        of_one_run = (effect for effect in equal if effect.record is equal[0].record)
        found = next((effect for effect in of_one_run if effect.span.task == span.task), equal[0])
        self.take(found)
        return found

    def _similar(self, span: SpanRow, among: Sequence[EarlierStep]) -> EarlierStep | None:
        """An earlier step that this one might repeat, although it has no equal.

        A model may word the same deed in many ways. One function may serve several tasks, so in another task it
        counts only if this run has not met it, and that task may have become this one.
        """
        for effect in among:
            old = effect.span
            is_met = old.span_id in self._taken or (old.name, effect.record.text(old.request)) in self._met
            if span.kind == "tool" or old.task == span.task or not is_met:
                return effect
        return None


def _is_same(effect: EarlierStep, step: StepRequest) -> bool:
    record, span = effect
    if step.inputs:
        kickoff = next(above for above in record.ancestors(span) if above.kind in ("run", "crew"))
        given = parse_if_json(record.text(kickoff.request))
        if not isinstance(given, dict) or any(
            given.get(name) != value for name, value in step.inputs.items()
        ):
            return False
    recorded = record.text(span.request)
    try:
        return recorded == step.text or bool(json.loads(recorded) == json.loads(step.text))
    except ValueError:
        return False
