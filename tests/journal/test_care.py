import json
import os
import sqlite3
from contextlib import closing
from datetime import timedelta
from pathlib import Path

import pytest
from crews import solo, task

from clearcrew import LLM, Crew, Journal, Step, record
from clearcrew.errors import RunPaused, SetupError
from clearcrew.journal import JournalReader, open_saved_run
from clearcrew.testing import ScriptedModel, replay


def on_disk():
    return b"".join(path.read_bytes() for path in Path(".clearcrew").glob("*.db*") if path.is_file())


def run(text):
    return solo(ScriptedModel(text)).kickoff().run_id


@pytest.mark.sqlite
def test_pruned_text_leaves_the_file_and_its_log_while_another_process_has_it_open(cli):
    old, new = run("forget-me " * 50_000), run("keep-me")
    size = len(on_disk())
    assert json.loads(cli("prune", "--keep", 1, "--dry-run", "--json").stdout)["runs"] == [old]
    assert len(Journal().runs()) == 2
    assert "Removed 1 run" in cli("prune", "--keep", 1).stderr
    assert b"forget-me" not in on_disk() and old.encode() not in on_disk()
    assert len(on_disk()) < size / 4
    assert JournalReader(Journal()).find(new).output == "keep-me"


def test_age_and_count_must_both_allow_it():
    first, second, _ = (run(text) for text in "abc")
    Journal()._store.query(
        "UPDATE _runs SET started = started - 31 * 86400 WHERE run_id IN (?, ?)", [first, second]
    )
    assert Journal().prune(older_than=timedelta(days=32)) == []
    assert Journal().prune(older_than=timedelta(days=30), keep=2) == [first]
    assert Journal().prune(older_than=timedelta(days=30)) == [second]


def test_running_and_paused_runs_are_spared(cli, use_model):
    with pytest.raises(RunPaused):
        solo(ScriptedModel("draft"), human_input=True).kickoff(run_id="waits")
    assert [entry["for"] for entry in Journal().waiting("waits")] == ["approval"]
    use_model(ScriptedModel("x"))
    with record("live") as live:
        LLM().call("One.")
        assert json.loads(cli("prune", "--keep", 0, "--json").stdout)["runs"] == []
        assert json.loads(cli("prune", "--keep", 0, "--paused", "--json").stdout)["runs"] == ["waits"]
        LLM().call("Two.")
    assert [(r["run_id"], r["calls"]) for r in Journal().runs()] == [(live.run_id, 2)]


def test_a_finished_run_is_not_pruned_while_the_run_that_started_it_may_resume():
    paid = []
    pay = Crew(tasks=[Step(lambda: paid.append(1), name="pay", idempotent=False)])
    ask = Crew(tasks=[task("ask", ScriptedModel("Fine."), human_input=True)])

    def work():
        pay.kickoff(run_id="pay")
        return ask.kickoff(run_id="ask").raw

    crew = Crew(tasks=[Step(work, idempotent=True)])
    with pytest.raises(RunPaused):
        crew.kickoff(run_id="r")
    pruned = Journal().prune(keep=0)
    Journal().resolve("r", "approve")
    assert (crew.kickoff(run_id="r").status, paid, pruned) == ("ok", [1], [])
    assert Journal().prune(keep=0) == ["ask", "pay", "r"]


@pytest.mark.parametrize("arguments", [[], ["--older-than", "30"], ["--keep", "-1"]])
def test_a_vague_prune_removes_nothing(arguments, cli):
    run("x")
    cli("prune", *arguments, code=2)
    assert len(Journal().runs()) == 1


def test_a_saved_run_is_one_file_that_reading_never_changes(cli):
    run("another run")
    crew = solo(ScriptedModel("the answer"))
    crew.kickoff()
    for _ in range(2):
        cli("save", "last", "saved/run.db")
    before = Path("saved/run.db").read_bytes()
    assert replay(crew, "saved/run.db").raw == "the answer"
    assert "the answer" in cli("show", "--journal", "saved/run.db").stdout
    assert os.listdir("saved") == ["run.db"]
    assert Path("saved/run.db").read_bytes() == before and b"another run" not in before
    with closing(sqlite3.connect("saved/run.db")) as db:
        assert db.execute("SELECT status FROM runs").fetchall() == [("ok",)]


@pytest.mark.parametrize("name", ["notes.txt", ".clearcrew/journal.db"])
@pytest.mark.sqlite
def test_only_a_saved_run_is_overwritten_or_opened_as_one(name):
    run("x")
    Journal()._store.close()
    Path("notes.txt").write_text("mine")
    before = Path(name).read_bytes()
    with pytest.raises(SetupError, match="not a saved run"):
        Journal().save("last", name)
    with pytest.raises(SetupError, match="not a saved run"):
        open_saved_run(name)
    assert Path(name).read_bytes() == before
