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


@pytest.mark.parametrize("name", ["codex-mini-latest", "computer-use-preview", "ft:davinci-002:shop::7a"])
def test_openais_other_names_need_no_prefix(name, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "made-up-4417")
    connect(ModelSettings(model=name)).check()


def test_any_name_goes_to_openai_if_the_user_gave_its_address(monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "made-up-4417")
    monkeypatch.setenv("OPENAI_BASE_URL", "https://api.openai.com/v1")
    connect(ModelSettings(model="next-years-model")).check()
