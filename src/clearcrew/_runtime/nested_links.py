"""A kickoff that only its journal or its labels keep out of the run around it.

It is a linked run, but it must behave as a joined one would: in a retry, on resume, in a rerun and at a limit.
The outer run's record holds its id, and none of its text.
"""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import replace

from clearcrew._findings import Fault
from clearcrew._runtime.activity import Activity, LinkedPause
from clearcrew._runtime.config import RerunFrom, RunConfig
from clearcrew._runtime.doubt import Doubts
from clearcrew._runtime.links import LinkRequest, LocalLink, Trouble
from clearcrew._runtime.modes import Mode
from clearcrew._runtime.own_effects import OwnEffect, OwnEffects
from clearcrew._runtime.scope import Scope
from clearcrew._text import digest
from clearcrew._types import StepResult
from clearcrew.journal import SpanRow


class NestedLink(LocalLink):
    """A job that is tried again is a rerun of the linked run that had its side effects, so none is repeated."""

    def __init__(self, outer: Scope, activity: Activity, request: LinkRequest) -> None:
        super().__init__(outer, activity, request, is_joinable=True)
        scope = self._scope
        self.observers = outer.observers
        # It is staged only if the outer run goes on from a failure, which a resumed run must then meet again.
        self._failure = scope.child("failure", "code", f"the failure of run {self.run_id}")
        self._failure.span.status = "failed"
        self.is_offline |= self._failure.is_recorded

        self._asked = [digest("run", request.digest, *(ascii(each.job) for each in scope.tries))]
        self._earlier_try = next(filter(None, [each.take(self._asked) for each in scope.tries]), None)
        self._redoes = self._earlier_try.text if self._earlier_try else self._earlier_run
        self._is_counted = False
        if self._earlier_try or self.effects:
            self._count_in_tries()

    def _choose_id(self) -> str:
        """A rerun takes over what lies before its start, and does the rest again."""
        earlier, is_borrowed = self._scope.run.mode.earlier_link(self._scope.span.path)
        self._earlier_run: str | None = earlier.get("run_id")
        self.effects = self.effects or (earlier.get("effects", []) if is_borrowed else [])
        self.is_offline |= bool(self._earlier_run and is_borrowed)
        return self._earlier_run if self._earlier_run and is_borrowed else super()._choose_id()

    def configure(self, config: RunConfig) -> RunConfig:
        scope = self._scope
        return replace(
            super().configure(config),
            strict=config.strict or bool(scope._strict),
            checks=[*scope.checks, *config.checks],
            rerun=config.rerun or (_from_start(self._redoes) if self._redoes else None),
        )

    def share_effects(self, mode: Mode) -> None:
        outer, around = (
            self._scope.run.mode,
            [scope.span for scope in (self._scope, *self._scope.ancestors())],
        )
        mode.doubts = _OuterDoubts(outer.doubts, around)
        mode.own_effects = _OuterEffects(outer.own_effects, around)

    def announce_effect(self, name: str) -> None:
        super().announce_effect(name)
        self._count_in_tries()

    def _count_in_tries(self) -> None:
        """This run stands for the one that it does again, as a rerun knows all that came before it."""
        if not self._is_counted:
            self._is_counted = True
            for each in self._scope.tries:
                each.done[:] = [effect for effect in each.done if effect[1] != self._earlier_try]
                each.done.append((self._asked, StepResult(self.run_id)))

    def close(self, trouble: Trouble | None) -> None:
        if trouble and trouble.ending == "degraded":  # it has its result, so an equal kickoff is no retry
            self._scope.tries[-1].done.clear()
        super().close(trouble)
        if trouble and trouble.ending == "paused":  # a `RunPaused` would not pass through `except Exception`
            raise LinkedPause(self.run_id, self.location) from None

    def _stop_for(self, trouble: Trouble) -> BaseException:
        stop = super()._stop_for(trouble)
        if isinstance(stop, Fault) and trouble.ending == "failed":
            self._scope.run.failed_steps[stop] = self._failure.span
        return stop


def _from_start(run_id: str) -> RerunFrom:
    return RerunFrom(run_id, digest(run_id, ""), repeat_effects=False)  # the id of the run's top span


class _OuterDoubts(Doubts):
    """What a linked run cannot be sure of, the run around it cannot, and the other way round."""

    def __init__(self, outer: Doubts, around: Sequence[SpanRow]) -> None:
        super().__init__()
        self._outer, self._around = outer, around

    def note_unanswered(self, step: SpanRow) -> None:
        self._outer.note_unanswered(step)

    def note_done(self, step: SpanRow, forms: Sequence[str], ancestors: Iterable[SpanRow]) -> None:
        self._outer.note_done(step, forms, [*ancestors, *self._around])

    def when(self, step: SpanRow, forms: Sequence[str]) -> str | None:
        return self._outer.when(step, forms)


class _OuterEffects(OwnEffects):
    """An agent of the outer run that is asked again does not repeat, through a linked run, what it has done."""

    def __init__(self, outer: OwnEffects, around: Sequence[SpanRow]) -> None:
        vars(self).update(vars(outer))  # the same tables
        self._around: list[SpanRow] = [*around, *(outer._around if isinstance(outer, _OuterEffects) else ())]

    def add(self, effect: OwnEffect, forms: Sequence[str], jobs: Sequence[str]) -> None:
        effect.around = [*effect.around, *self._around]
        super().add(effect, forms, jobs)

    def done_before(
        self, name: str, forms: Sequence[str], around: Sequence[SpanRow], path: str
    ) -> OwnEffect | None:
        return super().done_before(name, forms, [*around, *self._around], path)

    def pass_key(self, effect: OwnEffect, run_id: str, *, allow_repeats: bool) -> None:
        super().pass_key(effect, run_id, allow_repeats=allow_repeats)
        # A second try may be in another run.
        self._keys.setdefault(effect.step.span_id, (effect.step, run_id))
