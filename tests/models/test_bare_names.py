"""A model's name with no provider sends no prompt on a guess."""

import pytest
from crews import solo

from clearcrew.errors import SetupError
from clearcrew.models._resolve import connect
from clearcrew.models._settings import ModelSettings


@pytest.mark.parametrize("name", ["llama3", "qwen3:8b", "gpt-oss:20b", "ollama"])
def test_a_local_models_name_does_not_fall_to_openai(name, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "made-up-4417")
    monkeypatch.setenv("HTTPS_PROXY", "http://127.0.0.1:9")
    with pytest.raises(SetupError, match="names no provider"):
        solo(name).kickoff()
    connect(ModelSettings(model=f"openai/{name}")).check()
