"""Running every case. Each trial is an ordinary run, with an id that follows from the evaluation's name."""

from __future__ import annotations

import dataclasses
import inspect
import os
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import pydantic_core

from clearcrew._agent.llm import LLM
from clearcrew._eval.cases import Case
from clearcrew._eval.figures import Trial, paired, summary
from clearcrew._eval.judge import Judge
from clearcrew._eval.scoring import NOTHING, Mark, from_scorer, marks_for
from clearcrew._runtime.budget import Budget, UsageTracker
from clearcrew._runtime.concurrency import gather_limited
from clearcrew._runtime.config import override_runs, resolve_journal
from clearcrew._runtime.runner import record
from clearcrew._runtime.step import format_exception
from clearcrew._text import clip, digest
from clearcrew._threads import call_user
from clearcrew.errors import BudgetExceeded, ClearCrewError, RunFailed, RunPaused, SetupError
from clearcrew.journal import JournalReader


class Side(NamedTuple):
    """A crew, a flow or a function, and perhaps a model to use in place of all of its own."""

    name: str
    subject: Any
    model: LLM | None = None
    workers: Any = None  # a Cluster that does its runs


@dataclass
class Evaluation:
    sides: Sequence[Side]
    cases: Sequence[Case]
    scorers: Sequence[Callable[..., Any]] = ()
    repeats: int = 1
    at_once: int = 8
    budget: Budget = field(default_factory=Budget)
    name: str = field(default_factory=lambda: os.urandom(4).hex())
    on_trial: Callable[[], None] = lambda: None

    def __post_init__(self) -> None:
        if not self.scorers and not any(case.expect for case in self.cases):
            raise SetupError(
                "Nothing says what is right. Add a column such as expect_tasks, or a scorer or a judge."
            )
        self.trials: list[list[Trial]] = [[] for _ in self.sides]
        self.stopped: str | None = None
        self._meter = UsageTracker(self.budget, "the evaluation")

    async def run(self) -> dict[str, Any]:
        """The sides take turns, so that a budget that runs out leaves them with the same cases."""
        self._check()
        jobs = [
            (n, case, repeat)
            for repeat in range(1, self.repeats + 1)
            for case in self.cases
            for n in range(len(self.sides))
        ]
        began = time.monotonic()

        async def trial(job: tuple[int, Case, int]) -> Trial | None:
            if self.budget.seconds is not None and time.monotonic() - began >= self.budget.seconds:
                self.stopped = self._meter.exceeded("seconds").message
            with override_runs(shared_trackers=(self._meter,), unattended=True, shows_progress=True):
                done = None if self.stopped else await self._trial(*job)
            self.on_trial()
            return done

        for (side, _, _), done in zip(
            jobs, await gather_limited(trial, jobs, at_once=self.at_once), strict=True
        ):
            self.trials[side] += [done] if done else []
        sides = [
            summary(side.name, trials, self.repeats)
            for side, trials in zip(self.sides, self.trials, strict=True)
        ]
        versus = paired(*self.trials) if len(self.sides) == 2 else None
        return {
            "name": self.name,
            "cases": len(self.cases),
            "stopped": self.stopped,
            "sides": sides,
            "versus": versus,
        }

    def _check(self) -> None:
        for side in self.sides:
            for case in self.cases if hasattr(side.subject, "_prepare") else ():
                try:
                    with override_runs(model=side.model):
                        if side.workers:
                            side.workers._checked(case.inputs)
                        else:
                            side.subject._prepare(case.inputs, None)
                except SetupError as error:
                    raise SetupError(f"case {case.number}: {error}") from None

    async def _trial(self, position: int, case: Case, repeat: int) -> Trial | None:
        side = self.sides[position]
        inputs = pydantic_core.to_json(case.inputs, fallback=str).decode()
        run_id = f"{self.name}-{'ab'[position]}{case.number}.{repeat}-{digest(inputs)[:4]}"
        trial, result = Trial(case.number, repeat, run_id, "failed"), None
        try:
            with override_runs(model=side.model):
                result = await _outcome(side.workers or side.subject, case.inputs, run_id)
        except Exception as error:
            if self._ends_it(error):
                return None
            if isinstance(error, ClearCrewError) and not isinstance(error, RunFailed | RunPaused):
                raise
            trial.finding = clip(
                str(error).partition("\n")[0]
                if isinstance(error, ClearCrewError)
                else format_exception(error),
                300,
            )
        trial.answer = "" if result is None else str(getattr(result, "raw", result))
        _read_usage(trial, side.subject)
        try:
            trial.marks = marks_for(case, result) | await self._scored(case, result, run_id, side)
        except BudgetExceeded as error:
            self._ends_it(error)
            return None
        return trial

    def _ends_it(self, error: Exception) -> bool:
        is_ours = isinstance(error, BudgetExceeded) and f"{self._meter.subject} reached" in str(error)
        if is_ours:
            self.stopped = str(error).splitlines()[0].partition(": ")[2]
        return is_ours

    async def _scored(self, case: Case, result: Any, run_id: str, side: Side) -> dict[str, list[Mark]]:
        journal = getattr(side.subject, "journal", None)  # a judge reads the inputs, so it is redacted alike
        marks = {}
        for n, scorer in enumerate(self.scorers):
            name = getattr(scorer, "__name__", f"scorer {n + 1}")
            if isinstance(scorer, Judge):
                async with record("judge", journal=journal, run_id=f"{run_id}-judge-{digest(name)[:4]}"):
                    verdict = await scorer(case, result)
            else:
                try:
                    verdict = await call_user(scorer, case, result)
                except Exception as error:
                    if result is not None:
                        raise SetupError(
                            f"case {case.number}: the scorer {name!r} raised {format_exception(error)}"
                        ) from error
                    verdict = False  # it need not expect the None of a failed run
            marks[name] = from_scorer(name, verdict)
            if result is None:
                marks[name] = [
                    Mark(mark.expected, NOTHING) for mark in marks[name] or from_scorer(name, False)
                ]
        return marks


async def _outcome(subject: Any, inputs: dict[str, Any], run_id: str) -> Any:
    if hasattr(subject, "akickoff"):
        own = subject._for_new_run() if hasattr(subject, "_for_new_run") else subject
        return await own.akickoff(inputs, run_id)
    parameters = inspect.signature(subject).parameters
    takes_any = any(parameter.kind is parameter.VAR_KEYWORD for parameter in parameters.values())
    async with record(getattr(subject, "__name__", "code"), run_id=run_id):
        return await call_user(subject, **{k: v for k, v in inputs.items() if takes_any or k in parameters})


def _read_usage(trial: Trial, subject: Any) -> None:
    """From the journal, so that a failed run counts, and a resumed evaluation has the first one's times."""
    journal = resolve_journal(getattr(subject, "journal", None))
    run = JournalReader(journal).find(trial.run_id)
    figures = dataclasses.asdict(run.summary())
    trial.status, trial.calls, trial.usd, trial.ms = (
        figures[name] for name in ("status", "calls", "usd", "ms")
    )
    trial.tokens = (
        None if figures["input_tokens"] is None else figures["input_tokens"] + figures["output_tokens"]
    )
    trial.finding = clip(str(run.findings[0]), 300) if run.findings else trial.finding
