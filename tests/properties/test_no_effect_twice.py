"""With default settings, a run that crashes anywhere, and is resumed, repeats no side effect."""

import random

import pytest
from properties.cases import MARKS, check_all, seed_groups, violation
from properties.generate import generate
from properties.programs import Code, parts_of
from properties.runs import Trial

pytestmark = MARKS
CRASHES = 3  # for each program, each in a run of its own


@pytest.mark.parametrize("seeds", seed_groups(100))
def test_a_resumed_run_repeats_no_side_effect_unasked(seeds):
    check_all(seeds, unmarked_program, check)


def unmarked_program(seed):
    program = generate(seed, is_careful=True)
    program.is_unmarked = True
    for part in parts_of(program):
        if isinstance(part, Code):
            part.idempotent = False
    return program


def check(program, seed):
    dice, whole = random.Random(f"effects {seed}"), Trial(program, seed, "whole")
    whole.run_uninterrupted()
    for n, moment in enumerate(dice.sample(range(whole.moments), min(CRASHES, whole.moments))):
        broken = Trial(program, seed, f"broken-{n}")
        outcome = broken.run_unattended(moment)
        if repeated := broken.world.effects - whole.world.effects:
            raise violation("a side effect was repeated", broken, outcome=outcome, repeated=dict(repeated))
        if outcome.status not in ("ok", "paused"):
            raise violation(f"the status is {outcome.status}", broken, outcome=outcome)
    return bool(whole.world.effects)
