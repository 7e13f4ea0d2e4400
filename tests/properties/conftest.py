import pytest
from properties import world


@pytest.fixture(autouse=True)
def crashable(chosen_journal, monkeypatch):
    monkeypatch.setenv("CLEARCREW_JOURNAL", "memory")  # each trial sets its own, and this undoes that
    world.install(monkeypatch)
