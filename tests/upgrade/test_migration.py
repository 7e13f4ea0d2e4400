"""The migration from format 1 happens wholly or not at all, and shuts the older release out."""

import os
import signal
import sqlite3
import subprocess
import sys
from contextlib import closing

import pytest
from upgrade import reading
from upgrade.test_format_1 import EXPECTED, narrowed

from clearcrew import Journal
from clearcrew.journal import JournalReader

# Dies just before the Nth statement of the migration, or prints how many there are.
DYING = """
import itertools, os, signal, sys
from clearcrew import Journal
from clearcrew.journal import _migrations

class Dying:
    def __init__(self, db):
        self.db, self.types = db, db.types
    def __getattr__(self, name):
        if next(count) == int(sys.argv[1]):
            os.kill(os.getpid(), signal.SIGKILL)
        return getattr(self.db, name)

count, migrate = itertools.count(), _migrations.MIGRATIONS[1]

def dying_migration(db):
    if db.dialect == "sqlite":
        db.execute("PRAGMA cache_size = 1")  # so that half-done work reaches the disk
    migrate(Dying(db))

_migrations.MIGRATIONS[1] = dying_migration
Journal().runs()
print(next(count))
"""


def migrate(kill_at):
    return subprocess.run(
        [sys.executable, "-c", DYING, str(kill_at)], capture_output=True, text=True, check=False
    )


def assert_whole(journal):
    views = reading.read_views()
    for view, rows in EXPECTED[journal]["views"].items():
        assert narrowed(views[view], rows) == rows, view
    name = "killed_in_tool"
    assert reading.resume(name, name) == EXPECTED[journal]["runs"][name]["resumed"]


@pytest.mark.skipif(os.name == "nt", reason="sends signals")
@pytest.mark.sqlite
def test_file_loses_nothing_if_its_migration_is_killed(tmp_path, monkeypatch):
    (tmp_path / "count").mkdir()
    monkeypatch.setenv("CLEARCREW_JOURNAL", reading.copy_journal("unfinished", tmp_path / "count"))
    statements = int(migrate(-1).stdout)
    path = reading.copy_journal("unfinished", tmp_path)
    monkeypatch.setenv("CLEARCREW_JOURNAL", path)
    with closing(sqlite3.connect(path)) as db:
        before = list(db.iterdump())
    for kill_at in (1, 18, 30, statements // 2, statements - 1):
        assert migrate(kill_at).returncode == -signal.SIGKILL
        with closing(sqlite3.connect(path)) as db:
            assert db.execute("PRAGMA user_version").fetchall() == [(1,)]
            assert list(db.iterdump()) == before
    assert_whole("unfinished")


@pytest.mark.cluster
def test_database_loses_nothing_if_its_migration_is_killed(postgres_journal):
    import psycopg

    reading.load_dump(postgres_journal)
    for kill_at in (1, 18, 30, 200):
        assert migrate(kill_at).returncode == -signal.SIGKILL
        with psycopg.connect(postgres_journal) as db:
            assert db.execute("SELECT format FROM _clearcrew").fetchall() == [(1,)]
    assert_whole("postgres")


@pytest.mark.sqlite
def test_older_release_that_is_still_running_can_add_no_step(tmp_path):
    path = reading.copy_journal("unfinished", tmp_path)
    as_it_wrote = "INSERT OR REPLACE INTO _spans (run, n, purpose, length) VALUES (1, ?, 'once', NULL)"
    with closing(sqlite3.connect(path, isolation_level=None)) as older:
        older.execute(as_it_wrote, [1])
        Journal(path).runs()
        with pytest.raises(sqlite3.OperationalError, match="length"):
            older.execute(as_it_wrote, [2])


@pytest.mark.sqlite
@pytest.mark.parametrize("journal", ["finished", "unfinished"])
def test_tool_messages_are_joined_to_their_calls(journal, tmp_path):
    reader = JournalReader(Journal(reading.copy_journal(journal, tmp_path)))
    messages = [m for record in reader.runs() for call in record.calls for m in record.messages(call)]
    results = [message for message in messages if message.role == "tool"]
    assert results and all(message.answers and message.answers.id for message in results)
    assert {message.failed for message in results} == {False, True} or journal == "unfinished"
