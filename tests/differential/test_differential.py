import functools
import json
import sys

import pytest
from differential.differences import INTENDED, UNINTENDED
from differential.harness import EXPECTED, PROGRAMS, running

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="each program runs in a fork")

CREWAI = json.loads(EXPECTED.read_text("utf-8"))["programs"]


@pytest.fixture(scope="module")
def outcome():
    with running("clearcrew", sys.executable) as run:
        yield functools.cache(run)


@pytest.mark.parametrize("name", sorted(PROGRAMS))
def test_program_does_what_it_does_on_crewai(name, outcome):
    _, instead = INTENDED.get(name, ("", {}))
    _, tested_below = UNINTENDED.get(name, ("", []))
    ignored = dict.fromkeys(tested_below)
    assert outcome(name) | ignored == CREWAI[name] | instead | ignored


@pytest.mark.parametrize(
    ("name", "field"),
    [
        pytest.param(name, field, marks=pytest.mark.xfail(reason=cause, raises=AssertionError, strict=True))
        for name, (cause, fields) in UNINTENDED.items()
        for field in fields
    ],
)
def test_unintended_difference_is_gone(name, field, outcome):
    assert outcome(name)[field] == CREWAI[name][field]


def test_every_recording_has_its_program():
    assert set(CREWAI) == set(PROGRAMS)


def test_every_intended_difference_is_a_difference():
    for name, (_, instead) in INTENDED.items():
        assert [field for field, ours in instead.items() if ours == CREWAI[name][field]] == [], name
