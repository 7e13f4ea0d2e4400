"""A run keeps the default model that it began with."""

import json
import sqlite3
from contextlib import closing
from dataclasses import replace

import pytest
from crews import agent, task
from models.servers import KEY, hello

from clearcrew import LLM, Crew, Journal
from clearcrew.errors import RunChanged, RunFailed, RunPaused
from clearcrew.models._catalog import PROVIDERS


@pytest.fixture
def server(serve, monkeypatch):
    def answer(request):
        request.answer("No such model", 404) if request.body["model"] == "typo" else hello(request)

    started = serve(answer)
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    monkeypatch.setenv("OPENAI_BASE_URL", started.url)
    return started


def crew(llm):
    writer = agent("A", llm())
    return Crew(tasks=[task("draft", agent=writer, human_input=True), task("edit", agent=writer)])


def pause(llm):
    with pytest.raises(RunPaused):
        crew(llm).kickoff(run_id="r")
    Journal().resolve("r", "approve")


@pytest.mark.parametrize("is_format_1", [False, True])
@pytest.mark.parametrize("llm", [lambda: None, lambda: LLM(temperature=0)])
def test_new_release_has_another_default(llm, is_format_1, server, monkeypatch):
    with monkeypatch.context() as released:
        released.setitem(PROVIDERS, "openai", replace(PROVIDERS["openai"], default_model="gpt-4.1-mini"))
        pause(llm)
    if is_format_1:
        with closing(sqlite3.connect(Journal().location)) as database, database:
            [(text,)] = database.execute("SELECT attributes FROM _runs")
            old = {name: value for name, value in json.loads(text).items() if name != "default_model"}
            database.execute("UPDATE _runs SET attributes = ?", [json.dumps(old | {"format": 1})])
    assert crew(llm).kickoff(run_id="r").status == "ok"
    LLM().call("Hi")
    assert [request.body["model"] for request in server.requests] == ["gpt-4.1-mini"] * 2 + ["gpt-5.4-mini"]


def test_old_model_is_not_sent_to_a_new_host(server, serve, monkeypatch):
    pause(lambda: None)
    other = serve()
    monkeypatch.setenv("MODEL", "ollama/m")
    monkeypatch.setenv("OLLAMA_HOST", other.url)
    with pytest.raises(RunChanged):
        crew(lambda: None).kickoff(run_id="r")
    assert (len(server.requests), other.requests) == (1, [])


def test_mended_variable_is_not_passed_over_in_silence(server, monkeypatch):
    monkeypatch.setenv("MODEL", "typo")
    with pytest.raises(RunFailed):
        crew(lambda: None).kickoff(run_id="r")
    monkeypatch.setenv("MODEL", "right")
    with pytest.raises(RunChanged, match="typo"):
        crew(lambda: None).kickoff(run_id="r")


def test_paused_run_outlives_a_change_of_the_variable(server, monkeypatch):
    monkeypatch.setenv("MODEL", "right")
    pause(lambda: None)
    monkeypatch.setenv("MODEL", "newer")
    assert crew(lambda: None).kickoff(run_id="r").status == "ok"
    assert [request.body["model"] for request in server.requests] == ["right", "right"]


def test_local_models_name_is_not_kept_for_openai(server, monkeypatch):
    monkeypatch.setenv("MODEL", "llama3")
    pause(lambda: None)
    monkeypatch.setenv("MODEL", "gpt-4o")
    with pytest.raises(RunChanged):
        crew(lambda: None).kickoff(run_id="r")
