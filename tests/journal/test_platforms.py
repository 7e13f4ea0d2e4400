"""SQLite under odd file names, Windows paths and every supported Python."""

import re
import sqlite3
import sys
from pathlib import Path, PureWindowsPath
from urllib.parse import unquote, urlsplit

import pytest
from crews import solo

from clearcrew import Journal, record
from clearcrew._atomic import is_database, sqlite_uri
from clearcrew.journal import JournalReader, open_saved_run
from clearcrew.testing import ScriptedModel

pytestmark = pytest.mark.sqlite


@pytest.mark.parametrize(
    "path", [r"\\server\share\a b\journal.db", r"C:\Users\Zoë\100%25 #1.db", r"\\?\UNC\server\share\j.db"]
)
def test_a_windows_path_reaches_sqlite_as_it_is_and_not_as_an_authority(path):
    parts = urlsplit(sqlite_uri(PureWindowsPath(path), "mode=ro"))
    assert (parts.netloc, unquote(parts.path), parts.query, parts.fragment) == ("", path, "mode=ro", "")


@pytest.mark.skipif(sys.platform == "win32", reason="Windows allows no such name")
@pytest.mark.parametrize("start", ["", "/"])  # two slashes begin a UNC path too
def test_a_journal_and_a_saved_run_work_in_a_folder_with_any_name(tmp_path, monkeypatch, start):
    folder = Path(f"{start}{tmp_path}/a ?mode=memory#%41 é\\")
    monkeypatch.setenv("CLEARCREW_JOURNAL", str(folder / "journal.db"))
    run_id = solo(ScriptedModel("Done.")).kickoff().run_id
    Journal().save(run_id, folder / "saved.db")
    assert open_saved_run(folder / "saved.db").output == "Done."
    assert is_database(folder / "saved.db")
    with record("job", run_id="open"):
        owner = JournalReader(Journal()).find("open").row.owner
        assert Journal()._store._is_alive(owner.partition(".")[0])


def test_sqlite_is_given_no_numbered_parameter_which_early_python_3_12_warns_of(monkeypatch):
    statements = []

    class Watched(sqlite3.Connection):
        def execute(self, sql, *values):
            statements.append(sql)
            return super().execute(sql, *values)

    connect = sqlite3.connect
    monkeypatch.setattr(sqlite3, "connect", lambda *given, **named: connect(*given, **named, factory=Watched))
    solo(ScriptedModel("Done.")).kickoff()
    assert [run["calls"] for run in Journal().runs()] == [1]
    assert Journal()._store.query("SELECT ?2, ?1, ?2", ["a", "b"]) == [("b", "a", "b")]
    assert statements and not [sql for sql in statements if re.search(r"\?\d", sql)]
