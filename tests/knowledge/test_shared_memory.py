import os
import subprocess
import sys
from pathlib import Path
from urllib.parse import urlsplit

import pytest

from clearcrew import Journal
from clearcrew.errors import JournalError
from clearcrew.knowledge import Memory

pytestmark = pytest.mark.cluster

WORKER = """
import sys
from crews import task
from clearcrew import Crew
from clearcrew.testing import ScriptedModel

model = ScriptedModel(["The job gave a zebra."])
Crew(name="desk", tasks=[task("job", model)], memory=True).kickoff()
print("zebra" in model.requests[0].text, "psycopg" in sys.modules)
"""


def work_in(folder, **environment):
    Path(folder).mkdir()
    command = [sys.executable, "-c", WORKER]
    return subprocess.check_output(command, cwd=folder, env=os.environ | environment, text=True).split()


def test_processes_in_different_folders_share_memories(postgres_journal):
    assert work_in("a") == ["False", "True"]
    assert work_in("b") == ["True", "True"]
    assert len(Memory().list(crew="desk")) == 2
    assert os.listdir("a") == os.listdir("b") == []
    assert work_in("c", CLEARCREW_JOURNAL="own.db") == ["False", "False"]


def test_reading_an_empty_database_creates_nothing(postgres_journal):
    memory = Memory()
    memory._check(Journal().location)
    assert (memory.list(), memory.search("otter"), memory.reset()) == ([], [], 0)
    assert not Journal()._store.exists() and os.listdir() == []


def test_a_path_still_names_a_file(postgres_journal):
    Memory("m.db").add("otter")
    assert os.listdir() == ["m.db"] and Memory().list() == []


def test_the_commands_name_the_database_without_its_password(postgres_journal, cli):
    password, location = urlsplit(postgres_journal).password, Journal().location
    empty = cli("memory", "list").stderr
    Memory().add("otter")
    removed = cli("memory", "reset").stderr
    assert f"No memories found in {location}." in empty
    assert f"Removed 1 memory from {location}." in removed
    assert "backups" in removed and "clearcrew forget" in removed
    assert password not in empty + removed


def test_a_database_that_cannot_be_used_is_the_journals_error(postgres):
    url = urlsplit(postgres.url)
    with pytest.raises(JournalError, match="Cannot use the journal") as caught:
        Memory(journal=url._replace(path="/missing").geturl()).search("otter")
    assert url.password not in str(caught.value)
