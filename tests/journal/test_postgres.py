import asyncio
import json
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from urllib.parse import urlsplit

import pytest
from crews import BOTH, desk, desk_model, solo
from hypothesis import given, settings, strategies as st

from clearcrew import Journal, current
from clearcrew.errors import JournalError, SetupError
from clearcrew.journal import (
    AttemptRow,
    Claim,
    LeaseHeld,
    RunAttributes,
    RunQueue,
    RunRequest,
    RunRow,
    submit_run,
)
from clearcrew.testing import ScriptedModel, call_tool

pytestmark = [pytest.mark.cluster, pytest.mark.usefixtures("postgres_journal")]
VIEWS = "runs", "spans", "model_calls", "seen", "tool_calls", "findings"


def query(sql, *parameters):
    return Journal()._store.query(sql, parameters)


def test_the_views_give_what_sqlites_give_and_work_in_any_client(postgres_journal):
    import psycopg

    def fails():
        raise ValueError("no")

    desk(desk_model()).kickoff({"ticket": BOTH}, "desk")
    solo(ScriptedModel([call_tool("fails"), "é"]), [fails]).kickoff(run_id="tool")
    for run_id in ("desk", "tool"):
        Journal().save(run_id, "run.db")
        Path("run.db").rename(copy := f"{run_id}.db")
        with psycopg.connect(postgres_journal) as db:
            for view in VIEWS:
                cursor = db.execute(f"SELECT * FROM {view} WHERE run_id = %s", [run_id])
                ours = [dict(zip([c.name for c in cursor.description], row, strict=True)) for row in cursor]
                theirs = Journal(copy).sql(f"SELECT * FROM {view}")
                for row in (*ours, *theirs):  # one rounds its milliseconds, and the other cuts them
                    row["started_at"] = len(row.get("started_at", ""))
                assert json.dumps(ours) == json.dumps(theirs)
    assert all(Journal().sql(f"SELECT 1 FROM {view}") for view in VIEWS)
    assert Journal().runs()[0]["started_at"][:13] in {
        time.strftime("%Y-%m-%dT%H", time.gmtime(time.time() - ago)) for ago in (0, 600)
    }


@settings(max_examples=60)
@given(st.text(st.sampled_from("a'\"\\u0?:$%\0\u2400\uffff😀")))
def test_any_text_is_a_parameter_and_comes_back_as_it_went(text):
    query("SELECT 1")
    assert Journal().sql("SELECT ?::text AS t, '?:x' AS q /* ? */", [text]) == [{"t": text, "q": "?:x"}]
    assert Journal().sql("SELECT :x::text || :x AS t", {"x": text}) == [{"t": text * 2}]


def test_the_password_is_never_shown_or_stored(postgres_journal, postgres, cli):
    password = postgres.url.split(":")[2].partition("@")[0]

    def where():
        return current().journal

    solo(ScriptedModel([call_tool("where"), "x"]), [where]).kickoff()
    assert Journal().sql("SELECT result FROM tool_calls") == [{"result": Journal().location}]
    assert password not in repr(Journal()) + cli("prune", "--keep", 1).stderr
    place = postgres.url.partition("@")[2]
    for url, said in [
        (f"postgresql://clearcrew:hunter22@{place}", "authentication failed"),
        (f"postgresql://clearcrew@{place}?password=hunter22", "authentication failed"),
        (f"postgresql://clearcrew:x@hunter22@{place}", "%40"),
        (f"postgresql://clearcrew:hunter22/x@{place}", "%2F"),
        (f"postgresql://clearcrew:hunter22?x@{place}", "%3F"),
        (f"postgresql://clearcrew:1/hunter22@{place}", "%2F"),
        (f"postgresql://clearcrew:hunter22%zz@{place}", "%25"),
        ("postgresql://clearcrew:hunter22/clearcrew", "Write it as"),
        (f"postgresql://{place.partition('/')[0]}?password=x@hunter22", "%40"),
        (f"postgresql://clearcrew:hunter22@{place}?sslmod=require", "names of its options"),
        (f"postgresql:/clearcrew:hunter22@{place}", "Write it as"),
        ("user=clearcrew password=hunter22", "Write it as"),
        (f"mysql://clearcrew:hunter22@{place}", "not a mysql URL"),
    ]:
        refusal = cli("runs", "--journal", url, code=1).stderr
        assert said in refusal and "hunter22" not in refusal


def test_a_location_connects_with_its_own_password_and_no_other(postgres_journal, postgres):
    password = urlsplit(postgres.url).password
    url = f"{postgres_journal}&keepalives_count=3"
    wrong, right = Journal(url.replace(password, "hunter22")), Journal(url)
    solo(ScriptedModel("x")).kickoff()
    assert len(Journal(right.location).runs()) == 1
    with pytest.raises(JournalError, match="authentication failed"):
        Journal(wrong.location).runs()
    assert password not in right.location and "hunter22" not in wrong.location
    assert Journal(url).location == right.location


@pytest.mark.parametrize(
    "url",
    [
        "postgres://a%40b:hunter22@db.example:6543/my%20db?sslmode=require&options=-ca%3Db%20-cc%3Dd",
        "postgresql://me:hunter22@[::1]:5432,db.example:5433/db",
        "postgresql:///db?host=/var/run/postgresql&sslpassword=hunter22",
    ],
)
def test_a_location_is_a_url_with_every_parameter_but_the_secrets(url):
    from psycopg.conninfo import conninfo_to_dict

    expected = {name: value for name, value in conninfo_to_dict(url).items() if value != "hunter22"}
    assert conninfo_to_dict(Journal(url).location) == expected


def test_a_url_without_the_cluster_extra_says_what_to_install(postgres_journal, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setitem(sys.modules, "psycopg", None)
        with pytest.raises(SetupError, match="cluster extra"):
            Journal(postgres_journal)


def test_looking_creates_nothing_and_other_tables_are_left_alone(postgres_journal, cli):
    import psycopg

    assert "No runs" in cli("runs").stderr
    with psycopg.connect(postgres_journal, autocommit=True) as db:
        db.execute("CREATE TABLE runs (mine text)")
        with pytest.raises(JournalError, match="schema of its own"):
            solo(ScriptedModel("x")).kickoff()
        tables = db.execute("SELECT tablename FROM pg_tables WHERE schemaname = current_schema()").fetchall()
    assert tables == [("runs",)]


def test_a_newer_format_is_refused_and_an_older_one_migrated(postgres_journal, cli, monkeypatch):
    from clearcrew.journal import _migrations, _postgres

    solo(ScriptedModel("x")).kickoff()
    later = [*_migrations.MIGRATIONS, lambda db: db.execute("CREATE TABLE _next (n int)")]
    for module in (_migrations, _postgres):
        monkeypatch.setattr(module, "MIGRATIONS", later)
    assert Journal(f"{postgres_journal}&keepalives=1").sql("SELECT count(*) AS n FROM _next, runs") == [
        {"n": 0}
    ]
    assert "Upgrade clearcrew" in cli("prune", "--keep", 0, code=1).stderr
    assert query("SELECT status FROM runs") == [("ok",)]


def test_a_replaced_owner_starts_no_tool(sql):
    done = []

    def pay():
        done.append(True)

    def script(asked):
        query("UPDATE _runs SET owner = 'another.1'")
        return call_tool("pay")

    with pytest.raises(JournalError, match="taken this run over"):
        solo(ScriptedModel(script), [pay]).kickoff()
    assert done == [] and sql("SELECT status FROM model_calls") == sql("SELECT status FROM runs") == [
        ("running",)
    ]


def test_an_owner_that_froze_just_after_recording_a_tools_start_does_not_start_it(monkeypatch):
    store, done = Journal()._store, []
    write = store.write

    def write_and_freeze(batches, wait):
        lost = write(batches, wait=wait)
        if query("SELECT 1 FROM tool_calls"):
            query("UPDATE _runs SET owner = 'another.1'")
            time.sleep(1.05)
        return lost

    def pay():
        done.append(True)

    monkeypatch.setattr(store, "write", write_and_freeze)
    with pytest.raises(JournalError, match="taken this run over"):
        solo(ScriptedModel([call_tool("pay")]), [pay]).kickoff()
    assert done == []


def test_a_value_that_the_database_refuses_fails_only_its_own_run(sql):
    store = Journal()._store
    claims = [Claim.take(Journal(), name, name) for name in ("odd", "sound")]
    odd, sound = writers = [claim.begin("crew", RunAttributes(), None) for claim in claims]
    odd.stage(AttemptRow(odd.row.run, 1, 1, 1, 0, input_tokens=10**30))
    sound.row.status = "ok"

    async def commit_together():
        return await asyncio.gather(*(store.commit(w.take_batch()) for w in writers), return_exceptions=True)

    refusal, nothing = asyncio.run(commit_together())
    assert "cannot hold" in str(refusal) and nothing is None
    assert sql("SELECT run_id, status FROM runs") == [("odd", "failed"), ("sound", "ok")]
    for claim in claims:
        claim.release()


def queued_run():
    queue = RunQueue(Journal(), "q")
    return queue, submit_run(
        queue, RunRequest(RunRow(0, "run", "crew", "queued", 0), "{}", ""), None
    ).entry.entry_id


def test_a_first_submission_does_not_hold_a_connection_while_it_waits_for_a_commit():
    with ThreadPoolExecutor(1) as pool, Journal()._store.lock:  # as a commit does that needs a connection
        pool.submit(queued_run).result(timeout=20)
    assert [run["status"] for run in Journal().runs()] == ["queued"]


def test_a_worker_that_wakes_with_an_old_assignment_cannot_take_the_run_back():
    queue, entry_id = queued_run()
    later = queue.acquire("run", entry_id, dispatched=20)
    with pytest.raises(LeaseHeld):
        queue.acquire("run", entry_id, dispatched=10)
    assert queue.acquire("run", "an old entry", dispatched=30) is None
    assert query("SELECT owner FROM _runs") == [(later.token,)]


def test_a_run_that_kills_every_worker_comes_to_an_end(sql):
    queue, entry_id = queued_run()
    leases = [queue.acquire("run", entry_id, dispatched=n, is_isolated=True) for n in range(1, 7)]
    assert all(leases[:-1]) and leases[-1] is None
    [(status, error)] = sql("SELECT status, error FROM runs")
    assert status == "failed" and "keeps killing its process" in error


def test_a_run_that_every_worker_gives_back_comes_to_an_end(sql):
    queue, entry_id = queued_run()
    leases = []
    for n in range(1, 52):
        leases.append(lease := queue.acquire("run", entry_id, dispatched=n))
        if lease:
            queue.release(lease)
    assert all(leases[:-1]) and leases[-1] is None
    [(status, error)] = sql("SELECT status, error FROM runs")
    assert status == "failed" and "50 times" in error
