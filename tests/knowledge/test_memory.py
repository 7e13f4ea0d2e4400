import json
import os
import re
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from crews import agent, task
from hypothesis import example, given, strategies as st

from clearcrew import Crew, Journal, Step
from clearcrew.errors import RunFailed, SetupError
from clearcrew.knowledge import Memory, Remembered
from clearcrew.testing import ScriptedModel

FILE = Path(".clearcrew/journal.db-memory")


@pytest.fixture
def model():
    return ScriptedModel(lambda asked: f"The job gave zebra{len(asked.text)}.")


def crew_of(model, **more):
    return Crew(tasks=[task("job", model)], **{"memory": True} | more)


def everything_stored():
    store = Journal()._store
    if store.is_shared:
        return repr([store.query(f"SELECT * FROM {table}") for table in ("_memories", "_passages")]).encode()
    return b"".join(file.read_bytes() for file in FILE.parent.glob(f"{FILE.name}*"))


def texts(found):
    return [memory.text for memory in found]


def test_a_later_run_of_the_same_crew_recalls_with_no_extra_call(model):
    first = crew_of(model, name="a").kickoff().raw
    crew_of(model, name="a").kickoff()
    crew_of(model, name="b").kickoff()
    assert [first in asked.text for asked in model.requests] == [False, True, False]


@pytest.mark.sqlite
def test_only_its_owner_can_read_the_file():
    Memory().add("quokka")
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
    assert b"example.com" not in everything_stored()
    assert Memory().reset(scope="b@example.com") == 1


def test_the_redact_hook_applies_to_what_is_stored(model):
    crew_of(model, journal=Journal(redact=lambda text: text.replace("zebra", "[x]"))).kickoff()
    assert "[x]" in Memory().list()[0].text
    assert b"zebra" not in everything_stored()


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
    assert b"quokka" not in everything_stored() and b"wombat" in everything_stored()
    assert "wombat" in cli("memory", "list").stdout
    assert Memory(scope="u2").search("wombat")


@pytest.mark.parametrize("path", [None, "notes/m.db"])
def test_writers_at_once_lose_nothing(path):
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(lambda n: Memory(path).add(f"note {n}"), range(16)))
    assert len(Memory(path).list()) == 16


def test_one_key_is_kept_once_and_a_run_can_be_left_out():
    memory, journal = Memory(), Journal().location
    for key, text, run in [("k", "otter one", "r1"), ("k", "otter two", "r1"), ("l", "otter three", "r2")]:
        memory._store(journal, key, Remembered(text, "desk", run_id=run), None)
    assert texts(memory.search("otter")) == texts(memory.list()) == ["otter three", "otter one"]
    assert memory._search(journal, "otter", "", "desk", ["r0", "r2"]) == memory.list()[1:]
    assert memory.search("otter", crew="other") == []


def test_words_are_found_whatever_their_form_or_script():
    notes = {
        "refund": "Refunds are paid.",
        "ecole": "Voir «ÉCOLE»—demain",
        "москва": "МОСКВА",
        "退款": "我们十四天内退款。",
        "ゲーム": "新しいゲームです",
        "किताब": "किताब",
        "will": "Ask Will",
        "example": "bob@example.com/a-b",
        "after": "before\0after \u2400",
        "long": "long " + "\U00020000" * 1400,
    }
    for note in [*notes.values(), "?!"]:
        Memory().add(note)
    assert {query: texts(Memory().search(query)) for query in notes} == {q: [n] for q, n in notes.items()}


def test_a_rare_word_counts_for_more_than_common_ones():
    Memory().add("Otters float.")
    for n in range(8):
        Memory().add(f"Write the report for the team, part {n}.")
    assert Memory().search("Write the report on otters for the team.")[0].text == "Otters float."


@given(st.text(st.characters()))
@example("a:* & !b | (c <-> 'd\\ ? $1 {where} \" NEAR(")
@example("\0 \ud800 " + "x" * 5000)
def test_any_query_is_only_text(query):
    memory = Memory()
    memory._store(Journal().location, "k", Remembered("Otters float."), None)
    assert set(texts(memory.search(query))) <= {"Otters float."}
    assert texts(memory.search(f"otter {query}")) == ["Otters float."]


def test_words_and_meaning_are_merged():
    memory = Memory(embedder=lambda texts: [[1, 0] if re.search("dog|puppy", t) else [0, 1] for t in texts])
    assert memory.search("puppy") == []
    for note in ("A dog is allowed.", "A dog barks.", "A dog barks.", "Cats purr."):
        memory.add(note)
    assert texts(memory.search("puppy allowed")) == ["A dog is allowed.", "A dog barks."]
    assert memory.search("puppy", scope="other") == []


def test_a_url_is_not_a_path():
    with pytest.raises(SetupError, match="journal=") as caught:
        Memory("postgresql://me:hunter2@localhost/db")
    assert "hunter2" not in str(caught.value)


@pytest.mark.sqlite
def test_another_file_is_refused_and_left_alone(model):
    crew_of(model, memory=False).kickoff()
    Path("notes.txt").write_text("not a database " * 20)
    for path in (".clearcrew/journal.db", "notes.txt"):
        with pytest.raises(SetupError, match="Name another"):
            Memory(path).reset()
    assert Path("notes.txt").read_text() == "not a database " * 20
