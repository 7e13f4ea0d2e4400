"""A run in which something was lost never ends ok, and the same run without the loss does."""

import random
import re

import pytest
from properties.cases import MARKS, check_all, seed_groups, violation
from properties.generate import generate
from properties.runs import Trial, choose_crashes

pytestmark = MARKS


@pytest.mark.parametrize("seeds", seed_groups(200))
def test_a_run_with_a_loss_never_ends_ok(seeds):
    check_all(seeds, careful_program, check)


def careful_program(seed):
    return generate(seed, is_careful=True)


def check(program, seed):
    dice = random.Random(f"loss {seed}")
    control = Trial(program, seed, "control")
    outcome = control.run_uninterrupted()
    if outcome.status != "ok":
        raise violation(f"with no loss, the status is {outcome.status}", control, outcome=outcome)

    if not control.world.possible_losses:  # a flow of plain methods asks nothing of the library
        return False
    place, what = loss = choose_loss(control.world.possible_losses, dice)
    lossy = Trial(program, seed, "lossy", loss)
    if dice.random() < 0.4:
        outcome = lossy.run_with_crashes(choose_crashes(control.moments, dice), dice)
    else:
        outcome = lossy.run_uninterrupted()
    if not lossy.world.has_lost:
        raise violation(f"the run never came to the loss: {what}, at {place}", lossy, outcome=outcome)
    if outcome.status not in ("degraded", "failed"):
        raise violation(
            f"the status is {outcome.status} after a loss: {what}, at {place}", lossy, outcome=outcome
        )
    return True


def choose_loss(possible, dice):
    """First the kind and then the place, or the kinds that any model call can have would crowd out the rest."""
    kinds = {}
    for place, what in sorted(possible):
        kinds.setdefault(re.sub(r"\S*\d\S*", "", what), []).append((place, what))
    return dice.choice(dice.choice(list(kinds.values())))
