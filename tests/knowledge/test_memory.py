import json
import os
import re
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from crews import agent, task

from clearcrew import Crew, Journal, Step
from clearcrew.errors import RunFailed, SetupError
from clearcrew.knowledge import Memory
from clearcrew.testing import ScriptedModel

FILE = Path(".clearcrew/journal.db-memory")


@pytest.fixture
def model():
    return ScriptedModel(lambda asked: f"The job gave zebra{len(asked.text)}.")


def crew_of(model, **more):
    return Crew(tasks=[task("job", model)], **{"memory": True} | more)


def test_a_later_run_of_the_same_crew_recalls_with_no_extra_call(model):
    first = crew_of(model, name="a").kickoff().raw
    crew_of(model, name="a").kickoff()
    crew_of(model, name="b").kickoff()
    assert [first in asked.text for asked in model.requests] == [False, True, False]
    assert os.name == "nt" or FILE.stat().st_mode & 0o777 == 0o600


def test_a_run_does_not_recall_its_own_outputs(model):
    Crew(tasks=[task("job", model), task("next", model, "Do the job.", context=[])], memory=True).kickoff()
    assert "zebra" not in model.requests[1].text
    assert [memory.task for memory in Memory().list()] == ["next", "job"]


@pytest.mark.parametrize("own", [False, True, Memory(results=2)])
def test_users_stay_apart_even_if_redaction_makes_their_names_alike(model, own):
    journal = Journal(redact=lambda text: re.sub(r"\w+@example\.com", "[email]", text))
    worker = agent("JOB", model, memory=own)
    crew = Crew(tasks=[task("job", agent=worker)], memory=Memory(scope="{user}"), journal=journal)
    for user in ("a@example.com", "b@example.com", "a@example.com"):
        crew.kickoff({"user": user})
    assert ["zebra" in asked.text for asked in model.requests] == [False, False, True]
    assert b"example.com" not in FILE.read_bytes()
    assert Memory().reset(scope="b@example.com") == 1


def test_the_redact_hook_applies_to_what_is_stored(model):
    crew_of(model, journal=Journal(redact=lambda text: text.replace("zebra", "[x]"))).kickoff()
    assert "[x]" in Memory().list()[0].text
    assert b"zebra" not in FILE.read_bytes()


@pytest.mark.parametrize("inputs", [{}, {"user": ""}, {"user": None}])
def test_a_run_with_no_user_stops_before_any_call(model, inputs):
    with pytest.raises(SetupError, match="'user'"):
        crew_of(model, memory=Memory(scope="{user}")).kickoff(inputs)
    assert model.requests == []


def test_resume_keeps_what_was_recalled_and_stores_once(model):
    def gate():
        return Path("open").read_text()

    Memory().add("An old note about the job.")
    crew = Crew(tasks=[task("job", model), Step(gate, idempotent=True)], memory=True)
    with pytest.raises(RunFailed):
        crew.kickoff(run_id="r")
    Memory().add("A newer note about the job.")
    Path("open").write_text("yes")
    assert crew.kickoff(run_id="r").raw == "yes"
    assert len(model.requests) == 1 and "An old note" in model.requests[0].text
    assert len(Memory().list(crew="crew")) == 1


def test_a_journal_in_memory_leaves_no_file(model):
    crew = crew_of(model, journal="memory")
    crew.kickoff()
    crew.kickoff()
    crew.reset_memories()
    crew.kickoff()
    assert ["zebra" in asked.text for asked in model.requests] == [False, True, False]
    assert os.listdir() == []


def test_the_commands_list_and_really_remove(cli):
    Memory().add("quokka", scope="u1")
    Memory().add("wombat", scope="u2", crew="desk")
    assert [m["text"] for m in json.loads(cli("memory", "list", "--crew", "desk", "--json").stdout)] == [
        "wombat"
    ]
    assert "Removed 1 memory" in cli("memory", "reset", "--scope", "u1").stderr
    assert not any(b"quokka" in file.read_bytes() for file in FILE.parent.iterdir() if file.is_file())
    assert "wombat" in cli("memory", "list").stdout
    assert Memory(scope="u2").search("wombat")


def test_writers_at_once_lose_nothing():
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(lambda n: Memory("notes/m.db").add(f"note {n}"), range(16)))
    assert len(Memory("notes/m.db").list()) == 16


def test_another_file_is_refused_and_left_alone(model):
    crew_of(model, memory=False).kickoff()
    Path("notes.txt").write_text("not a database " * 20)
    for path in (".clearcrew/journal.db", "notes.txt"):
        with pytest.raises(SetupError, match="Name another"):
            Memory(path).reset()
    assert Path("notes.txt").read_text() == "not a database " * 20
