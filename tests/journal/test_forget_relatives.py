"""`forget` among other people's runs, pruned runs and other journals."""

import contextlib
import signal
import sqlite3
import subprocess
import sys
from contextlib import closing

import pytest
from crews import task
from people import ADDRESS, Credit, ask, holders, ids

from clearcrew import Crew, Journal, Step
from clearcrew._viewer.server import ViewerApi
from clearcrew.errors import ClearCrewError, JournalError, RunPaused, SetupError
from clearcrew.flow import Flow, persist, start
from clearcrew.journal import JournalReader
from clearcrew.knowledge import Memory
from clearcrew.testing import ScriptedModel


def nest(work, **labels):
    return Crew(tasks=[Step(lambda: work().status, name="work", idempotent=True)]).kickoff(
        run_id="outer", **labels
    )


@pytest.mark.parametrize("whose", [{"run_id": "outer"}, {"session": "ann"}])
@pytest.mark.parametrize("journal", [None, "inner.db"])
@pytest.mark.parametrize("is_inner_pruned", [False, True])
def test_a_pruned_run_still_leads_to_the_runs_that_it_started(whose, journal, is_inner_pruned):
    nest(lambda: ask("inner", memory=True, journal=journal), session="ann")
    Journal().prune(keep=0 if journal or is_inner_pruned else 1)
    if is_inner_pruned:
        Journal(journal).prune(keep=0)
    Journal().forget(**whose)
    assert holders() == []


def test_a_pruned_reruns_memories_go_with_the_first_run():
    crew = Crew(tasks=[task("reply", ScriptedModel(ADDRESS))], memory=True)
    crew.kickoff(run_id="first")
    crew.replay("reply", run_id="first")
    Journal().prune(keep=0)
    Journal().forget("first")
    assert holders() == []


def test_labels_are_looked_for_in_a_nested_crews_journal():
    def work():
        ask("for-ann", journal="inner.db", session="ann")
        return ask("for-bob", "Bob is away.", journal="inner.db", session="bob")

    nest(work)
    assert (Journal().forget(session="ann"), holders()) == (["for-ann"], [])
    assert (ids(), len(Journal("inner.db").runs())) == (["outer"], 1)


@pytest.mark.parametrize("is_pruned_again", [False, True])
def test_a_pruned_id_that_another_person_took_is_not_confused(is_pruned_again):
    ask("order-1", memory=True, session="ann")
    Journal().prune(keep=0)
    ask("order-1", "Bob is away.", memory=Memory("bob.db"), session="bob")
    if is_pruned_again:
        Journal().prune(keep=0)
    assert (Journal().forget(session="ann"), holders()) == ([], [])
    assert ids() == ([] if is_pruned_again else ["order-1"])
    assert [each.text for each in Memory("bob.db").list()] == ["Bob is away."]


def test_a_job_that_has_others_still_to_serve_stays(capsys):
    def work():
        ask("for-ann", session="ann")
        raise OSError("Bob's file is missing.")

    with contextlib.suppress(ClearCrewError, OSError):
        nest(work)
    assert (Journal().forget(session="ann"), ids()) == (["for-ann"], ["outer"])
    assert "'outer'" in capsys.readouterr().err


def test_another_persons_run_that_only_loaded_a_state_stays():
    @persist()
    class Shop(Flow):
        @start()
        def visit(self):
            if self.state["who"] == "bob":
                raise OSError("The till is down.")

    Shop().kickoff({"id": "shop", "who": "ann"}, run_id="ann", session="ann")
    with contextlib.suppress(ClearCrewError, OSError):
        Shop().kickoff({"id": "shop", "who": "bob"}, run_id="bob", session="bob")
    assert (Journal().forget(session="ann"), ids()) == (["ann"], ["bob"])


def test_a_person_who_returns_starts_afresh():
    for _ in range(2):
        assert Credit().kickoff({"id": "ann"}, session="ann") == 10
        ask("hello", memory=True, session="ann")
        assert len(Memory().list()) == 1
        assert (len(Journal().forget(session="ann")), holders()) == (2, [])


def paused_after_recalling(reply, paid, secret=ADDRESS):
    memory = Memory(shared=True)
    ask("larchwood-1", secret, memory=memory, session="ann")
    model = ScriptedModel(reply)
    question = task("reply", model, "Where does Ann live?", human_input=True)
    crew = Crew(name="desk", tasks=[Step(lambda: paid.append(1), name="pay"), question], memory=memory)
    with pytest.raises(RunPaused):
        crew.kickoff(run_id="bob", session="bob")
    assert "Larchwood" in model.requests[0].text
    Journal().forget(session="ann")
    assert holders() == []
    Journal().resolve("bob", "approve")
    return crew, model


@pytest.mark.parametrize("secret", [ADDRESS, "Ann: Larchwood", f"Zoë: {ADDRESS} and so on. " * 80])
def test_a_paused_run_resumes_without_the_memory_that_it_recalled(secret):
    paid = []
    crew, model = paused_after_recalling("No idea.", paid, secret)
    assert [crew.kickoff(run_id="bob").raw for _ in range(2)] == ["No idea."] * 2
    assert (paid, len(model.requests), holders()) == ([1], 1, [])


def test_a_reply_that_repeated_the_memory_is_never_delivered_blanked():
    with pytest.raises(SetupError, match="redacted"):
        paused_after_recalling(f"At {ADDRESS}.", [])[0].kickoff(run_id="bob")


def test_the_viewer_shows_a_second_blanking():
    for who, secret in [("cy", "Cy does live at Elm Court."), ("ann", ADDRESS), ("bob", "No idea.")]:
        ask(who, secret, memory=Memory(shared=True), session=who)
    viewer, call = ViewerApi(Journal()), JournalReader(Journal()).require("bob").calls[0]
    page = {"run": "bob", "conversation": str(call.conversation), "page": "0"}
    for who, word in [("cy", "Elm Court"), ("ann", "Larchwood")]:
        assert word in str(viewer.answer("messages", page))
        Journal().forget(session=who)
        assert word not in str(viewer.answer("messages", page))


@pytest.mark.sqlite
def test_a_second_call_reaches_a_nested_journal_whose_bytes_were_held(monkeypatch):
    nest(lambda: ask("inner", journal="inner.db"))
    monkeypatch.setattr("clearcrew.journal._sqlite.WAIT_SECONDS", 0)
    with closing(sqlite3.connect("inner.db")) as reader:
        reader.execute("BEGIN")
        reader.execute("SELECT * FROM runs").fetchall()
        with pytest.raises(JournalError, match="keeps their text"):
            Journal().forget("outer")
        reader.rollback()
        Journal().forget("outer")
        assert holders() == []


KILLED = """
import os, signal, sqlite3, sys
connect, left = sqlite3.connect, int(sys.argv[1])

def count(statement):
    global left
    left -= statement.startswith(("VACUUM", "COMMIT", "PRAGMA wal_checkpoint"))
    if left < 0:
        os.kill(os.getpid(), signal.SIGKILL)

def traced(*args, **options):
    db = connect(*args, **options)
    db.set_trace_callback(count)
    return db

sqlite3.connect = traced
from clearcrew import Journal
Journal().forget("outer")
"""


@pytest.mark.sqlite
@pytest.mark.parametrize("statements", range(1, 12, 2))
def test_a_second_call_finishes_one_that_was_killed(statements):
    nest(lambda: ask("inner", memory=True, journal="inner.db"))
    assert subprocess.run([sys.executable, "-c", KILLED, str(statements)]).returncode == -signal.SIGKILL
    Journal().forget("outer")
    assert (holders(), ids()) == ([], [])
