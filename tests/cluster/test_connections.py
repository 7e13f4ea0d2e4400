"""PostgreSQL's connections are cut, go read-only, or are inherited by a forked child."""

import contextlib
import os
import signal
import subprocess
import sys
import threading

import pytest
from crews import solo
from services import PATIENCE, lines, until

from clearcrew import Journal
from clearcrew.errors import JournalError, SetupError
from clearcrew.journal import JournalReader, RunQueue, RunRequest, RunRow, submit_run
from clearcrew.testing import ScriptedModel

pytestmark = pytest.mark.cluster

OWNER = """
import os, time
from clearcrew import record

with record("job", run_id="run"):
    if os.environ.get("FORKS") and not os.fork():
        print(os.getpid(), file=open("child", "w"), flush=True)
        time.sleep(120)
        os._exit(0)
    open("begun", "w").close()
    input()
"""


@pytest.fixture
def admin(postgres, postgres_journal):
    import psycopg

    with psycopg.connect(postgres_journal, autocommit=True) as db:
        yield db
        db.execute("ALTER DATABASE clearcrew RESET default_transaction_read_only")


def cut_connections(admin):
    admin.execute(
        "SELECT pg_terminate_backend(pid, 5000) FROM pg_stat_activity WHERE application_name LIKE 'clearcrew %'"
    )


@contextlib.contextmanager
def owner_of_a_run(**env):
    with subprocess.Popen(
        [sys.executable, "-c", OWNER], stdin=subprocess.PIPE, env=os.environ | env
    ) as owner:
        try:
            until(lambda: os.path.exists("begun") or owner.poll() is not None)
            yield owner
        finally:
            owner.kill()


def status():
    return JournalReader(Journal()).find("run").status


def test_a_live_process_keeps_its_run_when_its_connections_are_cut(admin):
    with owner_of_a_run() as owner:
        owner.send_signal(signal.SIGSTOP)  # so that it cannot connect again before the others look
        cut_connections(admin)
        assert status() == "running" and Journal().prune(keep=0) == []
        with pytest.raises(SetupError, match="running now"):
            solo(ScriptedModel("x")).kickoff(run_id="run")
        owner.send_signal(signal.SIGCONT)
        [(before,)] = admin.execute("SELECT min(seen) FROM _heartbeats")
        until(lambda: not admin.execute("SELECT 1 FROM _heartbeats WHERE seen = %s", [before]).fetchall())
        cut_connections(admin)
        owner.communicate(b"\n", timeout=PATIENCE)
    assert status() == "ok"


def test_a_run_outlasts_the_servers_idle_session_timeout(admin, postgres_journal):
    connected = "SELECT 1 FROM pg_stat_activity WHERE application_name LIKE 'clearcrew %'"
    cut_connections(admin)
    with owner_of_a_run(CLEARCREW_JOURNAL=f"{postgres_journal}%20-cidle_session_timeout%3D300") as owner:
        until(lambda: not admin.execute(connected).fetchall())
        assert status() == "running"
        owner.communicate(b"\n", timeout=PATIENCE)
    assert status() == "ok"


def test_a_process_on_another_machine_is_dead_once_it_has_been_silent(admin, monkeypatch):
    from clearcrew.journal import _heartbeat

    with owner_of_a_run():
        pass
    cut_connections(admin)
    assert status() == "crashed"
    admin.execute("UPDATE _heartbeats SET process = 'elsewhere/1/1', seen = now()")
    assert status() == "running"
    admin.execute("UPDATE _heartbeats SET seen = now() - interval '31 seconds'")
    monkeypatch.setattr(_heartbeat, "_SILENT_SECONDS", 0.01)  # the server itself has only just started
    assert status() == "crashed"


def test_a_forked_child_does_not_keep_its_dead_parents_run_alive(admin):
    with owner_of_a_run(FORKS="1"):
        [child] = until(lambda: lines("child"))
        assert status() == "running"
    try:
        until(lambda: status() == "crashed", 20)
    finally:
        os.kill(int(child), signal.SIGKILL)


def test_a_run_waits_out_a_server_that_is_read_only_for_a_while(admin, sql):
    def fail_over(asked=None):
        admin.execute("ALTER DATABASE clearcrew SET default_transaction_read_only = on")
        cut_connections(admin)
        threading.Timer(0.5, admin.execute, ["ALTER DATABASE clearcrew RESET ALL"]).start()
        return "Done."

    model = ScriptedModel(fail_over)
    assert solo(model).kickoff().raw == "Done."
    fail_over()
    assert solo(model).kickoff().raw == "Done."
    assert len(model.requests) == 2 and sql("SELECT status FROM runs") == [("ok",), ("ok",)]


@pytest.mark.parametrize("statement", ["INSERT INTO _runs", "COMMIT"])
def test_a_connection_that_is_cut_within_a_transaction_costs_no_run(statement, admin, monkeypatch, sql):
    import psycopg

    execute, cuts = psycopg.Connection.execute, []

    def execute_and_cut(db, text, *arguments, **options):
        cursor = execute(db, text, *arguments, **options)
        if cuts and text.startswith(statement):
            cuts.pop()
            cut_connections(admin)
            execute(db, "SELECT 1")  # as if the reply had been lost
        return cursor

    solo(ScriptedModel("x")).kickoff()
    monkeypatch.setattr(psycopg.Connection, "execute", execute_and_cut)
    cuts.append(1)
    submit_run(RunQueue(Journal(), "q"), RunRequest(RunRow(0, "queued", "crew", "queued", 0), "{}", ""), None)
    assert not cuts and sql("SELECT status FROM runs") == [("ok",), ("queued",)]


def test_a_replica_can_be_read_and_is_named_when_a_run_needs_it(postgres_journal, monkeypatch):
    monkeypatch.setattr("clearcrew.journal._postgres._READ_ONLY_SECONDS", 0.2)
    solo(model := ScriptedModel("x")).kickoff()
    monkeypatch.setenv("CLEARCREW_JOURNAL", f"{postgres_journal}%20-cdefault_transaction_read_only%3Don")
    with pytest.raises(JournalError, match="Name the primary"):
        solo(model).kickoff()
    assert len(Journal().runs()) == len(model.requests) == 1
