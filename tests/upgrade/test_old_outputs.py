"""A run of format 1 goes on as it began, although its outputs would now be held back."""

import shutil

import pytest
from upgrade import incomplete

from clearcrew import Journal
from clearcrew.testing import replay


@pytest.mark.sqlite
@pytest.mark.parametrize(("name", "status"), incomplete.STATUSES.items())
def test_a_run_resumes_and_replays_and_delivers_nothing_again(name, status, tmp_path, monkeypatch):
    monkeypatch.setenv("CLEARCREW_JOURNAL", shutil.copy(incomplete.FIXTURE, tmp_path))
    monkeypatch.setattr(incomplete, "delivered", [])
    Journal().resolve(name, "approve")
    result = incomplete.build(name).kickoff(run_id=name)
    replayed = replay(incomplete.build(name), name)
    assert (result.status, replayed.status, replayed.raw) == (status, status, result.raw)
    assert incomplete.delivered == []


@pytest.mark.sqlite
@pytest.mark.parametrize(("term", "status"), [("aw", "degraded"), ("t", "ok")])
def test_a_run_keeps_matching_its_watched_terms_inside_words(term, status, tmp_path, monkeypatch):
    monkeypatch.setenv("CLEARCREW_JOURNAL", shutil.copy(incomplete.FIXTURE, tmp_path))
    Journal().resolve("second-hand", "approve")
    crew = incomplete.build("second-hand")
    crew.watch = [term]
    assert crew.kickoff(run_id="second-hand").status == status
