"""The side effects that a run has had, and which of them a rerun's step would repeat.

The crew may have been edited, so an effect is known by its name and arguments, and not by its place.
"""

from __future__ import annotations

import json
from collections import defaultdict
from typing import NamedTuple

from clearcrew._json import parse_if_json
from clearcrew._runtime.changes import StepRequest
from clearcrew._runtime.doubt import is_flow_method
from clearcrew.journal import RunReader, SpanRow

_NAMELESS = "<lambda>", "partial"  # many functions go by these names


class EarlierStep(NamedTuple):
    record: RunReader
    span: SpanRow


class EarlierEffects:
    """Of a run, and of those that it is a rerun of. A step counts however it was marked then."""

    def __init__(self, earlier: RunReader) -> None:
        self._by_name: defaultdict[tuple[str, str], list[EarlierStep]] = defaultdict(
            list
        )  # the latest run's first
        self._taken: set[str] = set()  # the ids of the spans that a step of the rerun stands for
        self._met: set[tuple[str, str]] = set()  # their names and requests, which copies in other runs share
        for record in earlier.lineage():
            for span in record.spans:
                has_begun = record.attempts_of[span.n] or (span.digest and span.status == "ok")
                if span.kind in ("tool", "code", "callback") and has_begun and span.status != "skipped":
                    self._by_name[span.kind, span.name].append(EarlierStep(record, span))

    def take(self, effect: EarlierStep) -> None:
        """A step of the rerun stands for this one, and for all inside it."""
        record = effect.record
        for span in (effect.span, *record.descendants(effect.span)):
            self._taken.add(span.span_id)
            if span.kind != "call":
                self._met.add((span.name, record.text(span.request)))

    def take_equal(
        self, span: SpanRow, name: str, step: StepRequest, *, for_key: bool = False
    ) -> EarlierStep | None:
        """The same step, if it succeeded and no other stands for it. `name` is as the journal has it.

        With `for_key` it need not have succeeded, and the oldest counts, as all later ones took its key.
        """
        earlier = self._by_name[span.kind, name]
        equal = [
            effect
            for effect in (sorted(earlier, key=lambda each: each.record.row.run) if for_key else earlier)
            if effect.span.span_id not in self._taken
            and (for_key or effect.span.status == "ok")
            and (effect.span.task == span.task or name not in _NAMELESS)
            and _is_same(effect, step)
        ]
        # The result of a flow's method refers to the state of its own run.
        if not equal or (is_flow_method(span) and not for_key):
            return None
        of_one_run = (effect for effect in equal if effect.record is equal[0].record)
        found = next((effect for effect in of_one_run if effect.span.task == span.task), equal[0])
        self.take(found)
        return found

    def similar(self, span: SpanRow, name: str) -> EarlierStep | None:
        """An earlier step that this one might repeat, although it has no equal.

        A model may word the same deed in many ways. One function may serve several tasks, so in another task it
        counts only if the rerun has not met it, and that task may have become this one.
        """
        for effect in self._by_name[span.kind, name]:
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
