import pytest


@pytest.fixture(autouse=True)
def by_words_alone(monkeypatch):
    monkeypatch.setenv("CLEARCREW_EMBEDDINGS", "0")
