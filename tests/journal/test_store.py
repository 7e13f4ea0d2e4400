import json
import os
import shutil
import sqlite3
import subprocess
import sys
import tempfile
from contextlib import closing
from pathlib import Path

import pytest
from crews import solo

from clearcrew import Journal
from clearcrew._text import digest
from clearcrew.errors import JournalError
from clearcrew.journal import JournalReader, open_saved_run
from clearcrew.journal._migrations import MIGRATIONS
from clearcrew.testing import ScriptedModel, call_tool

FIXTURE = Path(__file__).parent / "fixtures" / "format-1.db"
PATH = Path(".clearcrew/journal.db")
NEXT = "CREATE TABLE _next AS SELECT 1 AS n"
START = "print(flush=True); input()"


def together(*scripts):
    """Start a process for each, let them all pass START at once, and give what they print."""
    pipes = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE)
    children = [subprocess.Popen([sys.executable, "-c", script], text=True, **pipes) for script in scripts]
    try:
        for child in children:
            child.stdout.readline()
        for child in children:
            print(file=child.stdin, flush=True)
        ends = [child.communicate(timeout=120) for child in children]
    finally:
        for child in children:
            child.kill()
    assert [errors for _, errors in ends] == [""] * len(scripts)
    return [printed.strip() for printed, _ in ends]


def closed_journal():
    solo(ScriptedModel("x")).kickoff()
    Journal()._store.close()


WRITER = f"""
from crews import *
from clearcrew.testing import call_tool
def note(): return "noted"
model = ScriptedModel(lambda asked: call_tool("note") if asked.turn == 1 else "done")
{START}
for n in range(10):
    solo(model, [note]).kickoff()
"""
READER = f"""
import time
from clearcrew import Journal
{START}
while len(done := Journal().runs(100, "ok")) < 80:
    assert all(run["calls"] == 2 for run in done)
    time.sleep(0.02)
print(len(done))
"""


def test_eight_processes_create_and_write_one_journal_while_another_reads(sql):
    assert together(*[WRITER] * 8, READER)[-1] == "80"
    for view, rows in [("runs", 80), ("spans", 400), ("model_calls", 160), ("tool_calls", 80)]:
        assert sql(f"SELECT status, count(*) FROM {view} GROUP BY 1") == [("ok", rows)]
    assert sql("SELECT count(content) FROM seen") == [(80 * 6,)]
    assert Journal()._store.is_shared or Journal()._store.query("PRAGMA integrity_check") == [("ok",)]


def test_pruning_beside_writers_takes_whole_runs_only():
    pruner = f"""
import time
from clearcrew import Journal
{START}
gone = 0
while gone < 20:
    gone += len(Journal().prune(keep=0))
    time.sleep(0.02)
"""
    together(WRITER, WRITER, pruner)
    for table in ("_runs", "_spans", "_attempts", "_messages", "_texts"):
        assert Journal()._store.query(f"SELECT * FROM {table}") == []


@pytest.mark.sqlite
def test_a_newer_format_is_refused_untouched(cli):
    closed_journal()
    with closing(sqlite3.connect(PATH)) as db:
        db.execute("PRAGMA user_version = 99")
    before, model = PATH.read_bytes(), ScriptedModel("x")
    with pytest.raises(JournalError, match=r"format 99.*Upgrade"):
        solo(model).kickoff()
    cli("prune", "--keep", 0, code=1)
    assert PATH.read_bytes() == before and model.requests == []


def test_two_processes_migrate_once():
    shutil.copy(FIXTURE, "old.db")
    script = f"""
from clearcrew.journal import Journal, _migrations
_migrations.MIGRATIONS.append(lambda db: db.execute({NEXT!r}))
{START}
print(Journal("old.db").sql("SELECT count(*) AS n FROM _next"), len(Journal("old.db").runs()))
"""
    assert together(script, script) == ["[{'n': 1}] 3"] * 2


@pytest.fixture
def migrations():
    today = MIGRATIONS.copy()
    yield MIGRATIONS
    MIGRATIONS[:] = today


def test_a_migration_that_fails_leaves_the_old_format_whole(migrations):
    shutil.copy(FIXTURE, "old.db")
    migrations.append(lambda db: [db.execute(sql) for sql in ("DELETE FROM _runs", NEXT, "SELECT missing")])
    with pytest.raises(JournalError):
        Journal("old.db").runs()
    migrations.pop()
    assert len(Journal("old.db").runs()) == 3


def test_an_older_saved_run_is_migrated_in_memory(migrations):
    closed_journal()
    Journal().save("last", "run.db")
    before = Path("run.db").read_bytes()
    migrations.append(lambda db: db.execute(NEXT))
    assert open_saved_run("run.db")._store.query("SELECT n FROM _next") == [(1,)]
    assert Path("run.db").read_bytes() == before


def test_format_1_opens_whole(cli):
    shutil.copy(FIXTURE, "old.db")
    journal = Journal("old.db")
    records = [JournalReader(journal).find(run["run_id"]) for run in journal.runs()]
    spans = [span for record in records for span in record.spans]
    assert {"decision", "task", "call", "tool", "batch", "delegation"} <= {span.kind for span in spans}
    assert "skipped" in {span.status for span in spans}
    assert journal.sql("SELECT 1 FROM model_calls WHERE attempt = 2")
    assert "tool-arguments" in [finding.code for record in records for finding in record.findings]
    for record in records:
        assert record.output and not record.row.attributes.folder
        assert record.run_id in cli("show", record.run_id, "--journal", "old.db").stdout
        for call in record.calls:
            for attempt in record.attempts_of[call.n]:
                body = record.request(attempt)
                assert digest(body) == attempt.body_digest
                assert len(json.loads(body)["messages"]) == len(record.messages(call))
                assert json.loads(record.document(attempt.reply))


@pytest.mark.parametrize("spare_pages", [0, 6, 12, 18])
@pytest.mark.sqlite
def test_on_a_full_disk_nothing_starts_that_is_not_on_record(spare_pages, sql):
    closed_journal()
    store, done = Journal()._store, []
    store.query(f"PRAGMA max_page_count = {store.query('PRAGMA page_count')[0][0] + spare_pages}")

    def pay(n: int, memo: str):
        done.append(n)
        return f"{n} paid " * 1500

    model = ScriptedModel(lambda asked: call_tool("pay", n=asked.turn, memo=f"{asked.turn} memo " * 1500))
    with pytest.raises(JournalError, match="disk is full"):
        solo(model, [pay]).kickoff()
    assert len(model.requests) <= sql("SELECT count(*) FROM model_calls")[0][0] - 1
    assert len(done) <= sql("SELECT count(*) FROM tool_calls")[0][0]


@pytest.mark.parametrize("start", [0, 4096])
@pytest.mark.sqlite
def test_a_damaged_file_is_named_and_no_call_is_made(start, cli):
    closed_journal()
    whole = PATH.read_bytes()
    PATH.write_bytes(whole[:start].ljust(len(whole), b"?"))
    assert "damaged" in cli("runs", code=1).stderr
    model = ScriptedModel("x")
    with pytest.raises(JournalError, match="damaged"):
        solo(model).kickoff()
    assert model.requests == []


@pytest.mark.sqlite
def test_git_ignores_a_default_journal_whose_folder_was_there():
    PATH.parent.mkdir()
    closed_journal()
    assert "journal.db*" in (PATH.parent / ".gitignore").read_text()


@pytest.mark.skipif(os.name == "nt", reason="needs POSIX permissions")
@pytest.mark.sqlite
def test_a_journal_in_a_read_only_folder_can_be_read():
    closed_journal()
    with tempfile.TemporaryDirectory() as folder:
        os.chmod(shutil.copy(PATH, folder), 0o444)
        os.chmod(folder, 0o555)
        script = f"""
import os
from clearcrew import Journal
journal = Journal({folder!r} + "/journal.db")
if os.getuid() == 0:  # root may write anywhere
    os.setuid(65534)
{START}
print(journal.sql("SELECT output FROM spans WHERE kind = 'run'")[0]["output"])
"""
        assert together(script) == ["x"]
        assert os.listdir(folder) == ["journal.db"]
        os.chmod(folder, 0o700)
