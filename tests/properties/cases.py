"""Which cases run, and how a failed one is reported.

CLEARCREW_PROPERTY_CASES=10000 pytest tests/properties                           # many
CLEARCREW_PROPERTY_CASES=1 CLEARCREW_PROPERTY_SEED=4711 pytest tests/properties  # one again

A seed fixes the program, the models' replies and the count of moments before each crash. Threads still race,
so a case with parallel parts may need a few tries to fail again.
"""

import os
import textwrap

import pytest
from properties.programs import show

GROUP = 50  # cases in one test, which share their journals
MARKS = [
    pytest.mark.sqlite,
    pytest.mark.filterwarnings("ignore:.* which is no method or known label"),  # the routers compute theirs
]


class Violation(Exception):
    """A property does not hold. The first line says which, and the rest how."""


def seed_groups(default_cases):
    first = int(os.environ.get("CLEARCREW_PROPERTY_SEED", "0"))
    seeds = range(first, first + int(os.environ.get("CLEARCREW_PROPERTY_CASES", default_cases)))
    groups = [seeds[start : start + GROUP] for start in range(0, len(seeds), GROUP)]
    return [pytest.param(group, id=f"{group[0]}-{group[-1]}") for group in groups]


def check_all(seeds, generate, check):
    """Fail with a line for each case that fails, and the whole of the one with the shortest program.

    `check` says whether the case put the property to the test. Most must, or passing would mean nothing.
    """
    failures, tested = [], 0
    for seed in seeds:
        print("seed", seed)  # shows which case it was, should one hang
        program = generate(seed)
        try:
            tested += check(program, seed)
        except Violation as violation:
            failures.append((seed, str(violation), show(program)))
    if failures:
        lines = [f"seed {seed}: {text.splitlines()[0]}" for seed, text, _ in failures]
        seed, text, program = min(failures, key=lambda failure: len(failure[2]))
        again = f"CLEARCREW_PROPERTY_SEED={seed} CLEARCREW_PROPERTY_CASES=1"
        pytest.fail("\n".join([*lines, "", again, text, program]), pytrace=False)
    assert len(seeds) < GROUP or tested > GROUP * 0.7


def violation(headline, trial, **facts):
    facts["what happened"] = "\n".join(trial.world.story)
    details = [f"{name}:\n{textwrap.indent(str(fact)[:2000], '  ')}" for name, fact in facts.items() if fact]
    return Violation("\n".join([headline, *details]).encode(errors="backslashreplace").decode())
