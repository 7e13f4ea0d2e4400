"""A run of format 1 goes on as it began, although its replies would now be read otherwise."""

import json
import shutil

import pytest
from upgrade import untidy

from clearcrew.testing import replay

EXPECTED = json.loads(untidy.OUTPUTS.read_text(encoding="utf-8"))


@pytest.mark.sqlite
@pytest.mark.parametrize("name", untidy.PROGRAMS)
def test_a_paused_run_resumes_and_replays_with_the_readings_that_it_had(name, tmp_path, monkeypatch):
    monkeypatch.setenv("CLEARCREW_JOURNAL", shutil.copy(untidy.FIXTURE, tmp_path))
    assert untidy.finish(name) == EXPECTED[name]
    replayed = replay(untidy.build(name)[0], name)
    assert [output.raw for output in replayed.tasks_output] == EXPECTED[name][1]
