"""The journal behind a real PgBouncer in transaction mode."""

import contextlib
import os
import shutil
import signal
import socket
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from urllib.parse import urlsplit

import pytest
from crews import solo
from services import PATIENCE, until
from upgrade import reading

from clearcrew import Cluster, Journal
from clearcrew._service.dev_cluster import find_free_port
from clearcrew.errors import JournalError, SetupError
from clearcrew.journal import JournalReader, SharedRateLimit
from clearcrew.knowledge import Memory
from clearcrew.testing import ScriptedModel

pytestmark = pytest.mark.cluster

RUNS = """
from crews import solo
from clearcrew.knowledge import Memory
from clearcrew.testing import ScriptedModel

for _ in range(8):  # psycopg prepares a statement that it has seen five times
    solo(ScriptedModel(lambda asked: "Done.")).kickoff()
"""
OWNER = """
from clearcrew import record

with record("job", run_id="run"):
    open("begun", "w").close()
    input()
"""
SESSION = """SELECT name, setting FROM pg_settings WHERE source = 'session' AND name != 'application_name'
    UNION ALL SELECT name, statement FROM pg_prepared_statements"""


def connect(url):
    import psycopg

    return psycopg.connect(url, autocommit=True, prepare_threshold=None)


def is_listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


@pytest.fixture
def database(postgres):
    """The direct URL of a database of the test's own."""
    name = f"test_{os.urandom(4).hex()}"
    with connect(postgres.url) as db:
        db.execute(f"CREATE DATABASE {name}")
        yield urlsplit(postgres.url)._replace(path=f"/{name}").geturl()
        db.execute(f"DROP DATABASE {name} WITH (FORCE)")


@pytest.fixture
def pooler(isolated, database, monkeypatch):
    """Starts PgBouncer with one server connection, makes it the default journal, and gives its URL."""
    program = shutil.which("pgbouncer") or shutil.which("pgbouncer", path="/usr/sbin")
    if not program:
        pytest.skip("PgBouncer is not installed (on Debian: apt install pgbouncer)")

    def start(**changes):
        direct, port = urlsplit(database), find_free_port()
        settings = {
            "listen_addr": "127.0.0.1",
            "listen_port": port,
            "unix_socket_dir": "",
            "auth_type": "any",
            "pool_mode": "transaction",
            "default_pool_size": 1,
        }
        server = f"host=127.0.0.1 port={direct.port} user={direct.username} password={direct.password}"
        Path("pgbouncer.ini").write_text(
            f"[databases]\n{direct.path[1:]} = {server}\n[pgbouncer]\n"
            + "".join(f"{name} = {value}\n" for name, value in (settings | changes).items())
        )
        user = ["--user", "nobody"] if os.geteuid() == 0 else []
        process = stack.enter_context(subprocess.Popen([program, "--quiet", *user, "pgbouncer.ini"]))
        stack.callback(process.kill)
        until(lambda: process.poll() is not None or is_listening(port))
        monkeypatch.setenv("CLEARCREW_JOURNAL", url := f"postgresql://anyone@127.0.0.1:{port}{direct.path}")
        return url

    with contextlib.ExitStack() as stack:
        yield start


def status():
    return JournalReader(Journal()).find("run").status


@contextlib.contextmanager
def owner_of_a_run():
    with subprocess.Popen([sys.executable, "-c", OWNER], stdin=subprocess.PIPE) as owner:
        try:
            until(lambda: os.path.exists("begun") or owner.poll() is not None)
            yield owner
        finally:
            owner.kill()


@pytest.mark.parametrize("size", [1, 3])
def test_processes_share_sessions_and_leave_nothing_in_them(pooler, sql, size):
    url = pooler(default_pool_size=size)
    programs = [subprocess.Popen([sys.executable, "-c", RUNS]) for _ in range(3)]
    assert [program.wait(PATIENCE) for program in programs] == [0, 0, 0]
    assert sql("SELECT status, count(*) AS n FROM runs GROUP BY status") == [("ok", 24)]
    Journal().forget(run_id=Journal().runs()[0]["run_id"])
    assert len(Journal().prune(keep=3)) == 20
    with connect(url) as other_program:
        assert other_program.execute(SESSION).fetchall() == []


@pytest.mark.parametrize("mode", ["transaction", "session"])
def test_a_journal_of_the_first_release_is_migrated_and_used_through_a_pooler(pooler, database, mode):
    reading.load_dump(database)
    pooler(pool_mode=mode, default_pool_size=4)
    assert Journal().runs() and solo(ScriptedModel("Done.")).kickoff().status == "ok"


def test_memories_are_kept_found_and_reset(pooler):
    url = pooler()
    memory = Memory()
    for number in range(8):
        memory.add(f"Parcel {number} went to Oslo.")
    memory.add("The fan is loud.")
    assert [found.text for found in memory.search("fan")] == ["The fan is loud."]
    memory.reset()
    assert memory.search("fan") == []
    with connect(url) as other_program:
        assert other_program.execute(SESSION).fetchall() == []


def test_a_rate_limit_holds_whatever_the_databases_default_isolation(pooler, database):
    with connect(database) as db:
        db.execute(f"ALTER DATABASE {db.info.dbname} SET default_transaction_isolation = 'repeatable read'")
    pooler(default_pool_size=4)
    solo(ScriptedModel("x")).kickoff()
    with ThreadPoolExecutor(4) as threads:
        for gate in range(20):
            limit = SharedRateLimit(Journal().location, str(gate))
            waits = threads.map(lambda id, limit=limit: limit.reserve(id, 0, 1, None, 600), "abcd")
            assert list(waits).count(0) == 1
    assert len(Journal().prune(keep=0)) == 1


def test_a_transaction_cannot_keep_its_locks_for_a_frozen_process(pooler):
    pooler()
    store = Journal()._store
    with store.transaction():
        assert store.query("SHOW idle_in_transaction_session_timeout") == [("5s",)]


def test_a_silent_process_on_this_machine_keeps_its_run_until_it_exits(pooler, database, monkeypatch):
    monkeypatch.setattr("clearcrew.journal._heartbeat._POOLED_SILENT_SECONDS", 0)
    pooler()
    with owner_of_a_run() as owner:
        owner.send_signal(signal.SIGSTOP)
        monkeypatch.setenv("CLEARCREW_JOURNAL", database)  # so the pooler's session is still the one it used
        assert status() == "running"
        with pytest.raises(SetupError, match="running now"):
            solo(ScriptedModel("x")).kickoff(run_id="run")
    assert status() == "crashed"


def test_a_process_on_another_machine_is_given_longer_than_a_direct_one(pooler, database, monkeypatch):
    monkeypatch.setattr("clearcrew.journal._heartbeat._SILENT_SECONDS", 0)
    pooler()
    with owner_of_a_run():
        pass
    with connect(database) as db:
        db.execute("UPDATE _heartbeats SET process = 'elsewhere/1/1'")
    assert status() == "running"
    monkeypatch.setattr("clearcrew.journal._heartbeat._POOLED_SILENT_SECONDS", 0)
    assert status() == "crashed"


def test_forget_does_not_queue_for_ever_behind_a_reader(pooler, database, monkeypatch):
    monkeypatch.setattr("clearcrew.journal._postgres._LOCK_SECONDS", 0.1)
    pooler()
    solo(ScriptedModel("x")).kickoff(run_id="run")
    with connect(database) as reader, reader.transaction():
        reader.execute("SELECT * FROM runs")
        with pytest.raises(JournalError, match="Close that program"):
            Journal().forget(run_id="run")


@pytest.mark.parametrize(
    ("settings", "query", "advice"),
    [
        ({}, "?options=-csearch_path%3Dmine", "ALTER ROLE"),
        ({"ignore_startup_parameters": "options"}, "?options=-csearch_path%3Dmine", "ALTER ROLE"),
        ({"pool_mode": "statement"}, "", "pool_mode"),
    ],
)
def test_what_a_pooler_cannot_do_is_named_before_any_call(pooler, monkeypatch, settings, query, advice):
    monkeypatch.setenv("CLEARCREW_JOURNAL", pooler(**settings) + query)
    with pytest.raises(JournalError, match=advice):
        solo(model := ScriptedModel("x")).kickoff()
    assert model.requests == []


def test_workers_share_a_pooler_and_a_killed_ones_run_is_finished(worker, shop, queue, shop_model, pooler):
    pooler(default_pool_size=2)
    cluster, first = Cluster(shop.crew, queue=queue), worker("--takeover", 4)
    shop_model.held.add(("one", "acted"))
    run_id = cluster.submit({"ticket": "one"})
    until(lambda: ("one", "acted") in shop_model.calls)
    first.kill()
    shop_model.held.clear()
    worker()
    assert cluster.result(run_id, PATIENCE).status == "ok"
    assert shop_model.calls_for("one") == ["act", "acted", "acted", "reply"]
