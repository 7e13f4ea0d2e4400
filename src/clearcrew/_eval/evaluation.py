"""Running every case. Each trial is an ordinary run, with an id that follows from the evaluation's name."""

from __future__ import annotations

import inspect
import itertools
import os
import re
import time
from collections import defaultdict
from collections.abc import Awaitable, Callable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import pydantic_core

from clearcrew._agent.llm import LLM
from clearcrew._eval.report import Figures, Trial, compare_variants, summarize
from clearcrew._eval.scoring import NOTHING, EvalCase, Judge, Mark, answer_of, marks_for, scorer_marks
from clearcrew._runtime.budget import Budget, UsageTracker
from clearcrew._runtime.concurrency import gather_limited
from clearcrew._runtime.config import JournalLike, Runnable, TrialRules, override_runs, resolve_journal
from clearcrew._runtime.links import outer_scope
from clearcrew._runtime.record import record
from clearcrew._runtime.trial import FIXED_NAMES, WITHHELD, allows, effect_name, needs_value, rules_of
from clearcrew._runtime.user_errors import format_exception
from clearcrew._text import clip, digest
from clearcrew._threads import call_user
from clearcrew.errors import BudgetExceeded, ClearCrewError, RunFailed, RunPaused, SetupError
from clearcrew.journal import Journal, JournalReader, RunReader, SpanRow

ScorerFunction = Callable[[EvalCase, Any], Any]

_CASE_NUMBER = re.compile(r"\d+(?=\.\d+-\w{4}$)")  # in the id of a trial's run
_ALLOWABLE = "tool", "code", "callback"  # the kinds of step that `allow` names


class Variant(NamedTuple):
    """What is evaluated. An evaluation has one variant, or compares two. The report calls them "sides"."""

    name: str
    subject: Runnable | Callable[..., Any]  # a crew, a flow, or a function that takes the inputs
    model: LLM | None = None  # to use in place of all of the subject's own
    check_inputs: Callable[[dict[str, Any]], object] | None = None  # raises SetupError, and makes no call
    run_remotely: Callable[[dict[str, Any], str], Awaitable[Any]] | None = None  # takes inputs and a run id

    @property
    def journal(self) -> JournalLike:
        return self.subject.journal if isinstance(self.subject, Runnable) else None

    async def run(self, inputs: dict[str, Any], run_id: str) -> Any:
        if self.run_remotely:
            return await self.run_remotely(inputs, run_id)
        if isinstance(self.subject, Runnable):
            return await self.subject._for_new_run().akickoff(inputs, run_id)
        parameters = inspect.signature(self.subject).parameters
        if not any(parameter.kind is parameter.VAR_KEYWORD for parameter in parameters.values()):
            inputs = {name: value for name, value in inputs.items() if name in parameters}
        async with record(getattr(self.subject, "__name__", "code"), run_id=run_id):
            return await call_user(self.subject, **inputs)


@dataclass
class Evaluation:
    """Runs each case on each variant, and scores the results. One with an earlier one's name resumes it."""

    variants: Sequence[Variant]
    cases: Sequence[EvalCase]
    scorers: Sequence[ScorerFunction | Judge] = ()
    repeats: int = 1
    at_once: int = 8
    budget: Budget = field(default_factory=Budget)  # over all of the runs
    name: str = field(default_factory=lambda: os.urandom(4).hex())
    allow: Sequence[str] = ()  # the side effects that its runs may have
    approves: bool = False  # whether a call that needs approval, and would really run, gets it

    def __post_init__(self) -> None:
        if not self.scorers and not any(case.expect for case in self.cases):
            raise SetupError(
                "Nothing says what is right. Add a column such as expect_tasks, or a scorer or a judge."
            )
        names = [*self._expectations, *map(_scorer_name, self.scorers, itertools.count())]
        if twice := next((name for name in names if names.count(name) > 1), None):
            raise SetupError(
                f"Two metrics are called {twice!r}, so one would hide the other. Rename a scorer."
            )
        self.trials: list[list[Trial]] = [[] for _ in self.variants]
        self._rules = TrialRules(
            "eval", [self.allow] if isinstance(self.allow, str) else list(self.allow), self.approves
        )
        self._stop_reason: str | None = None
        self._tracker = UsageTracker(self.budget, "the evaluation")

    @property
    def _expectations(self) -> set[str]:
        return {name for case in self.cases for name in case.expect}

    @property
    def metrics(self) -> set[str]:
        """The names of the cases' expectations and of the scorers."""
        return self._expectations | set(map(_scorer_name, self.scorers, itertools.count()))

    async def run(self, on_trial: Callable[[], None] = lambda: None) -> Figures:
        """Return the report. The variants alternate, so a budget that runs out leaves them the same cases."""
        if (outer := outer_scope()) and outer.run.overrides.trial:
            raise SetupError("An evaluation cannot run inside another. Call it from outside the crew.")
        self._check_cases()
        jobs = [
            (position, case, repeat)
            for repeat in range(1, self.repeats + 1)
            for case in self.cases
            for position in range(len(self.variants))
        ]
        run_ids = self._run_ids(jobs)
        began = time.monotonic()

        async def run_job(number: int) -> Trial | None:
            if self.budget.seconds is not None and time.monotonic() - began >= self.budget.seconds:
                self._stop_reason = self._tracker.exceeded("seconds").message
            trial = None
            if not self._stop_reason:
                with override_runs(
                    shared_trackers=(self._tracker,), trial=self._rules, unattended=True, shows_progress=True
                ):
                    trial = await self._run_trial(*jobs[number], run_ids[number])
            on_trial()
            return trial

        trials = await gather_limited(run_job, range(len(jobs)), at_once=self.at_once)
        for (position, _, _), trial in zip(jobs, trials, strict=True):
            if trial:
                self.trials[position].append(trial)
        return self._report()

    def _report(self) -> Figures:
        met = {*FIXED_NAMES, *(name for trials in self.trials for trial in trials for name in trial.steps)}
        return {
            "name": self.name,
            "cases": len(self.cases),
            "stopped": self._stop_reason,
            "allowed": self._rules.allow,
            "unused_allow": [name for name in self._rules.allow if name not in met],
            "approves": self.approves,
            "sides": [
                summarize(variant.name, trials, self.repeats)
                for variant, trials in zip(self.variants, self.trials, strict=True)
            ],
            "versus": compare_variants(*self.trials) if len(self.variants) == 2 else None,
        }

    def _check_cases(self) -> None:
        for variant in self.variants:
            for names in variant.subject._needed_effects() if isinstance(variant.subject, Runnable) else ():
                if not allows(self._rules, *names):
                    raise SetupError("{}. {}".format(*needs_value(names[0])))
            if not variant.check_inputs:
                continue
            for case in self.cases:
                try:
                    with override_runs(model=variant.model, trial=self._rules):
                        variant.check_inputs(case.inputs)
                except SetupError as error:
                    raise SetupError(f"case {case.number}: {error}") from None

    def _run_ids(self, jobs: Sequence[tuple[int, EvalCase, int]]) -> list[str]:
        """Each job's run. A case that has moved in the file keeps the run that it had, with its side effects."""
        wanted = []
        for position, case, repeat in jobs:
            inputs = pydantic_core.to_json(case.inputs, fallback=str).decode()
            wanted.append(f"{self.name}-{'ab'[position]}{case.number}.{repeat}-{digest(inputs)[:4]}")
        begun = {run_id for variant in self.variants for run_id in self._begun_runs(variant)}
        moved: defaultdict[str, list[str]] = defaultdict(list)  # in the order of their cases
        for run_id in sorted(begun.difference(wanted), key=lambda each: (len(each), each)):
            moved[_CASE_NUMBER.sub("", run_id)].append(run_id)
        return [
            same.pop(0) if run_id not in begun and (same := moved[_CASE_NUMBER.sub("", run_id)]) else run_id
            for run_id in wanted
        ]

    def _begun_runs(self, variant: Variant) -> list[str]:
        """Raises if they have other rules. A run keeps its own, so the report would name rules not in force."""
        journal = resolve_journal(variant.journal)
        run_ids = [run_id for run_id in runs_of(self.name, journal) if _CASE_NUMBER.search(run_id)]
        rules = rules_of(JournalReader(journal).require(run_ids[0]).row) if run_ids else None
        if rules and (set(rules.allow), rules.approves) != (set(self._rules.allow), self.approves):
            options = [f"--allow {name}" for name in rules.allow] + ["--approve"] * rules.approves
            raise SetupError(
                f"The evaluation {self.name} began with {' '.join(options) or 'no --allow or --approve'}. "
                "Resume it the same way, or start a new one."
            )
        return run_ids

    async def _run_trial(self, position: int, case: EvalCase, repeat: int, run_id: str) -> Trial | None:
        """Run and score one case. None if the evaluation's budget ran out first."""
        variant = self.variants[position]
        trial = Trial(case.number, repeat, run_id, "failed")
        result = None
        try:
            with override_runs(model=variant.model):
                result = await variant.run(case.inputs, run_id)
        except (RunFailed, RunPaused) as error:
            if self._stop_if_out_of_budget(error):
                return None
            trial.finding = clip(str(error).partition("\n")[0], 300)
        except ClearCrewError:
            raise  # a fault in the setup or the journal would spoil every trial
        except Exception as error:
            trial.finding = clip(format_exception(error), 300)
        if result is not None:
            trial.answer = str(answer_of(result))
        _fill_from_journal(trial, variant.journal)
        try:
            trial.marks = marks_for(case, result) | await self._run_scorers(case, result, run_id, variant)
        except BudgetExceeded as error:
            self._stop_if_out_of_budget(error)
            return None
        return trial

    def _stop_if_out_of_budget(self, error: Exception) -> bool:
        """Stop, and return True, if the limit that was reached is the evaluation's and not one run's."""
        if not isinstance(error, BudgetExceeded) or f"{self._tracker.subject} reached" not in str(error):
            return False
        self._stop_reason = str(error).splitlines()[0].partition(": ")[2]
        return True

    async def _run_scorers(
        self, case: EvalCase, result: Any, run_id: str, variant: Variant
    ) -> dict[str, list[Mark]]:
        by_scorer = {}
        for position, scorer in enumerate(self.scorers):
            name = _scorer_name(scorer, position)
            if isinstance(scorer, Judge):
                # A judge reads the inputs, so its run is redacted as the variant's is.
                score = await scorer.score(case, result, run_id, variant.journal)
            else:
                score = await _call_scorer(scorer, name, case, result)
            marks = scorer_marks(name, score)
            if result is None:  # a failed run misses, whatever the scorer says
                marks = [Mark(mark.expected, NOTHING) for mark in marks or scorer_marks(name, False)]
            by_scorer[name] = marks
        return by_scorer


def runs_of(name: str, journal: Journal) -> list[str]:
    """The ids of an evaluation's runs. They begin with "NAME-", and "." is the character after "-"."""
    if not JournalReader(journal).exists():
        return []
    query = "SELECT run_id FROM runs WHERE run_id > ? AND run_id < ?"
    return [row["run_id"] for row in journal.sql(query, [f"{name}-", f"{name}."])]


def _scorer_name(scorer: ScorerFunction | Judge, position: int) -> str:
    if isinstance(scorer, Judge):
        return scorer.name
    name = getattr(scorer, "__name__", "<lambda>")
    return f"scorer {position + 1}" if name == "<lambda>" else name


async def _call_scorer(scorer: ScorerFunction, name: str, case: EvalCase, result: Any) -> Any:
    try:
        return await call_user(scorer, case, result)
    except Exception as error:
        if result is None:  # a scorer need not expect the None of a failed run
            return False
        raise SetupError(
            f"case {case.number}: the scorer {name!r} raised {format_exception(error)}"
        ) from error


def _fill_from_journal(trial: Trial, journal: JournalLike) -> None:
    """The journal has a failed run's usage too, and gives a resumed evaluation the first one's times."""
    used = resolve_journal(journal)
    run = JournalReader(used).require(trial.run_id)
    summary = run.summary()
    trial.status, trial.calls, trial.usd, trial.ms = summary.status, summary.calls, summary.usd, summary.ms
    if summary.input_tokens is not None:
        trial.tokens = summary.input_tokens + (summary.output_tokens or 0)
    spans = list(_spans_with_linked(run, used))
    trial.withheld = [effect_name(span) for span in spans if span.reason == WITHHELD]
    trial.steps = {
        name for span in spans if span.kind in _ALLOWABLE for name in (span.name, span.task) if name
    }
    trial.questions = sum(span.kind == "approval" for span in spans)
    if run.findings:
        trial.finding = clip(str(run.findings[0]), 300)


def _spans_with_linked(run: RunReader, journal: Journal) -> Iterator[SpanRow]:
    yield from run.spans
    for run_id, location in {link["run_id"]: link.get("journal") for link in run.links()}.items():
        its_journal = Journal(location) if location else journal
        if linked := JournalReader(its_journal).get(run_id):
            yield from _spans_with_linked(linked, its_journal)
