import pytest
from embedders import EmbeddingServer


@pytest.fixture(autouse=True)
def by_words_alone(monkeypatch):
    monkeypatch.setenv("CLEARCREW_EMBEDDINGS", "0")


@pytest.fixture
def own_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("CLEARCREW_CACHE", str(tmp_path / "cache"))
    return tmp_path / "cache"


@pytest.fixture
def server(own_cache):
    started = EmbeddingServer()
    yield started
    started.close()
