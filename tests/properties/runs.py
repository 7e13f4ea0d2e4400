"""Taking a program to its end: in one go, or through crashes and pauses."""

import os
import traceback
from typing import NamedTuple

from properties.build import Builder
from properties.programs import ForEach, Parallel, parts_of
from properties.values import describe
from properties.world import Process, World

from clearcrew import Budget, Journal
from clearcrew.errors import RunFailed, RunPaused

MOST_LIVES = 60


class Outcome(NamedTuple):
    status: str  # ok, degraded or failed; paused or crashed; or error, which no run should give
    answer: str = ""
    detail: str = ""  # the error's text, or the id of the run that is paused

    def __str__(self):
        return self.answer or self.detail


class Trial:
    """One run of a program. Each `kind` of trial has a journal of its own, so all can use the same run id."""

    def __init__(self, program, seed, kind, loss=None):
        self.program, self.world = program, World(seed, loss)
        self.run_id, self.journal = f"case-{seed}", Journal(f"{kind}.db")
        self._other_runs, self._asked_after_failure = set(), set()
        self.moments = 0  # at which the latest process could have crashed

    def run_uninterrupted(self):
        """A person at the terminal answers every approval, so nothing is resumed."""
        return self.live(Process(self.world, has_terminal=True))

    def run_with_crashes(self, crashes, dice):
        """`crashes` counts the moments from the start to the first crash, from there to the second, and so on.

        Some runs also begin with too small a budget, which is lifted once it has stopped them.
        """
        crashes, has_terminal = list(crashes), dice.random() < 0.3
        budget, self._other_runs = None, self._unfinished_runs()
        # A budget cannot limit a bare thread, and rightly degrades the run for that.
        has_threads = any(
            isinstance(part, Parallel) and part.how == "threads" for part in parts_of(self.program)
        )
        if dice.random() < 0.15 and not has_threads:
            budget = Budget(calls=dice.randint(1, 6))
        for _ in range(MOST_LIVES):
            process = Process(
                self.world, crashes[0] if crashes else None, has_terminal=has_terminal, budget=budget
            )
            # Before its first effect, a run may not have got as far as recording its inputs.
            has_begun = bool(self.world.effects) and not isinstance(self.program.main, ForEach)
            outcome = self.live(process, by_id_alone=has_begun and dice.random() < 0.4)
            if outcome.status == "crashed":
                crashes.pop(0)
                continue
            crashes[:1] = [moment - process.moments for moment in crashes[:1]]
            if outcome.status == "failed" and budget:
                self.world.story.append(f"failed, with a budget of {budget.calls} calls")
                budget = None
                continue
            try:
                questions = self._questions(outcome)
                if not questions:
                    return outcome
                if outcome.status == "paused" and dice.random() < 0.2:
                    questions = [dice.choice(questions)]
                for run_id, question in questions:
                    self._answer(run_id, question)
            except Exception as error:
                return broke(error)
        return Outcome("error", detail=f"The run has not ended after {MOST_LIVES} resumes.")

    def run_unattended(self, crash_at):
        """One crash, and then resumes. Nobody says that a step which is in doubt may run again."""
        self.live(Process(self.world, crash_at, has_terminal=True))
        return [self.live(Process(self.world, has_terminal=True)) for _ in range(2)][-1]

    def live(self, process, *, by_id_alone=False):
        os.environ["CLEARCREW_JOURNAL"] = self.journal.location
        self.world.story.append("kicked off by its id alone" if by_id_alone else "kicked off")
        try:
            with process:
                status, answer = Builder(self.program, process).run(self.run_id, by_id_alone=by_id_alone)
            outcome = Outcome(status, describe(answer))
        except RunPaused as paused:
            outcome = Outcome("paused", detail=paused.run_id)
        except RunFailed as error:
            outcome = Outcome("failed", detail=str(error))
        except Exception as error:
            outcome = broke(error)
        self.moments = process.moments
        return Outcome("crashed") if process.has_crashed else outcome

    def _questions(self, outcome):
        if outcome.status == "paused":
            questions = [(outcome.detail, question) for question in self.journal.waiting(outcome.detail)]
            assert questions, "the run is paused, but waits for nothing"
            return questions
        if outcome.status != "failed":
            return []
        # A failure is reported before a pause, so a branch beside it may be waiting.
        runs = self._unfinished_runs() - self._other_runs
        questions = {
            q["span_id"]: (run_id, q) for run_id in sorted(runs) for q in self.journal.waiting(run_id)
        }
        # A step that raised is in doubt each time that it is tried, so stop when no question is new.
        is_new = not questions.keys() <= self._asked_after_failure
        self._asked_after_failure |= questions.keys()
        return list(questions.values()) if is_new else []

    def _unfinished_runs(self):
        if not os.path.exists(self.journal.location):
            return set()
        rows = self.journal.sql("SELECT run_id FROM runs WHERE status NOT IN ('ok', 'degraded')")
        return {row["run_id"] for row in rows}

    def _answer(self, run_id, question):
        """Truthfully, from the effects that have happened."""
        if question["for"] == "doubt":
            decision, value = self.world.answer_doubt(question["span_id"])
        else:
            decision, value = self.world.answer_approval(question["name"], question["request"])
        self.world.story.append(f"{question['name']}: {decision} {'' if value is None else describe(value)}")
        self.journal.resolve(run_id, decision, value, span_id=question["span_id"])


def broke(error):
    places = [f"\n  {frame.filename}:{frame.lineno}" for frame in traceback.extract_tb(error.__traceback__)]
    return Outcome("error", detail=f"{type(error).__name__}: {error}{''.join(places[-3:])}")


def choose_crashes(moments, dice):
    """One to three crashes, the first within a run of this many moments."""
    return [dice.randrange(max(moments // (n + 1), 1)) for n in range(dice.choice([1, 1, 1, 2, 2, 3]))]
