"""A run that crashes anywhere, and is resumed, gives what the uninterrupted run gives."""

import difflib
import random

import pytest
from properties.cases import MARKS, check_all, seed_groups, violation
from properties.generate import generate
from properties.runs import Trial, choose_crashes
from properties.values import validations
from properties.world import Process

pytestmark = MARKS
RETRIES = [584, 4659, 5665, 6746, 9808]  # rare programs, in which a job with side effects is tried again


@pytest.mark.parametrize("seeds", [*seed_groups(300), pytest.param(RETRIES, id="retries")])
def test_a_resumed_run_has_the_same_answer_status_and_side_effects(seeds):
    check_all(seeds, generate, check)


def check(program, seed):
    dice = random.Random(f"crashes {seed}")
    whole, broken = Trial(program, seed, "whole"), Trial(program, seed, "broken")
    expected = whole.run_uninterrupted()
    if expected.status not in ("ok", "degraded", "failed"):
        raise violation("the uninterrupted run broke", whole, outcome=expected)
    compare(whole, expected, broken, broken.run_with_crashes(choose_crashes(whole.moments, dice), dice))

    if expected.status != "failed" and dice.random() < 0.3:
        check_nothing_runs_again(whole, expected, broken)
    return broken.world.crashes > 0


def compare(whole, expected, broken, got):
    more, fewer = broken.world.effects - whole.world.effects, whole.world.effects - broken.world.effects
    if got.status != expected.status:
        headline = f"the status is {got.status}, not {expected.status}"
    elif got.answer != expected.answer:
        headline = "the answer differs"
    elif more or fewer:
        headline = "the side effects differ"
    else:
        return
    raise violation(
        headline,
        broken,
        uninterrupted=expected,
        resumed=got,
        extra_effects=dict(more),
        missing_effects=dict(fewer),
        first_difference=first_difference(whole.world.seen, broken.world.seen),
    )


def check_nothing_runs_again(whole, expected, broken):
    """A finished run gives its result again without a model, a tool, a validator, a hook or a callback."""
    before = broken.world.work + validations
    compare(whole, expected, broken, broken.live(Process(broken.world)))
    if again := broken.world.work + validations - before:
        raise violation("a finished run did work again", broken, work=dict(again))


def first_difference(expected, got):
    """The first thing that a model or function was given only in the resumed run."""
    for name, text in got:
        if (name, text) not in expected:
            others = [other for place, other in expected if place == name and (place, other) not in got]
            closest = max(
                others, key=lambda o: difflib.SequenceMatcher(None, o, text).quick_ratio(), default=""
            )
            lines = difflib.unified_diff(closest.splitlines(), text.splitlines(), n=0, lineterm="")
            return "\n".join([f"in what {name} was given", *list(lines)[2:]])
    return None
