import functools
import json
import sys

import pytest
from differential.differences import INTENDED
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
    assert outcome(name) == CREWAI[name] | instead


def test_every_recording_has_its_program():
    assert set(CREWAI) == set(PROGRAMS)


def test_every_intended_difference_is_a_difference():
    for name, (_, instead) in INTENDED.items():
        assert [field for field, ours in instead.items() if ours == CREWAI[name][field]] == [], name
