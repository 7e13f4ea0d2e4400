"""A run of format 1 goes on as it began, although its tool calls would now be judged otherwise."""

import shutil

import pytest
from upgrade import calls

from clearcrew import Journal
from clearcrew.testing import replay

PAID = {"edited": [700], "finished": []}


@pytest.mark.sqlite
@pytest.mark.parametrize("name", calls.EARLIER)
def test_a_run_resumes_and_replays_with_only_the_approved_effect(name, tmp_path, monkeypatch):
    monkeypatch.setenv("CLEARCREW_JOURNAL", shutil.copy(calls.FIXTURE, tmp_path))
    monkeypatch.setattr(calls, "effects", [])
    if Journal().waiting(name):
        Journal().resolve(name, "approve")
    result = calls.build(name).kickoff(run_id=name)
    assert (result.status, result.raw) == (
        "ok",
        "Closed." if name == "finished" else "Closed.\n\nClosed again.",
    )
    assert replay(calls.build(name), name).raw == result.raw
    assert calls.effects == PAID.get(name, [200])
