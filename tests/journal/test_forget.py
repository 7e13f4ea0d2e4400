import json
import sqlite3
from contextlib import closing

import pytest
from crews import solo, task
from people import ADDRESS, Credit, ask, holders, ids

from clearcrew import LLM, Crew, Journal, Step, record
from clearcrew._viewer.server import ViewerApi
from clearcrew.errors import JournalError, RunPaused, SetupError
from clearcrew.journal import JournalReader, RunQueue, RunRequest, RunRow, submit_run
from clearcrew.knowledge import Memory
from clearcrew.testing import ScriptedModel


@pytest.mark.parametrize("whose", [{"run_id": "a"}, {"session": "ann"}, {"metadata": {"user": "u17"}}])
@pytest.mark.parametrize("path", [None, "elsewhere/notes.db"])
@pytest.mark.parametrize("is_pruned", [False, True])
def test_runs_and_memories_go_down_to_the_bytes(whose, path, is_pruned):
    ask("a", memory=Memory(path), session="ann", metadata={"user": "u17", "plan": "gold"})
    ask("a2", "Bob is away.", memory=Memory(path), session="ann2", metadata={"user": "u170", "plan": "gold"})
    if is_pruned:
        Journal().prune(keep=1)
    expected = [] if is_pruned else ["a"]
    assert Journal().forget(**whose, dry_run=True) == expected and len(Memory(path).list()) == 2
    assert Journal().forget(**whose) == expected
    assert (holders(), ids(), [m.text for m in Memory(path).list()]) == ([], ["a2"], ["Bob is away."])
    assert Journal().forget(**whose) == []


@pytest.mark.parametrize(
    "whose",
    [
        {},
        {"session": ""},
        {"run_id": ""},
        {"metadata": {}},
        {"run_id": "ticket-1"},
        {"run_id": "last"},
        {"run_id": "ticket-12", "session": "ann"},
        {"session": "ann", "memory_files": ["typo.db"]},
    ],
)
def test_a_vague_request_removes_nothing(whose):
    ask("ticket-12", session="ann")
    with pytest.raises(SetupError):
        Journal().forget(**whose)
    assert ids() == ["ticket-12"]


def test_metadata_is_matched_as_json_values(cli):
    for run_id, user in [("number", 1), ("text", "1"), ("flag", True), ("nested", {"id": 1, "age": 30})]:
        ask(run_id, metadata={"user": user, "shop": "north"})
    found = lambda **values: Journal().forget(metadata=values, dry_run=True)  # noqa: E731
    assert (found(user=1.0), found(user="1"), found(user=True)) == (["number"], ["text"], ["flag"])
    assert (found(user={"id": 1}), found(user=1, shop="south"), found(user=None)) == (["nested"], [], [])
    done = cli("forget", "--metadata", "user=1", "--metadata", '{"shop": "north"}', "--json")
    assert (json.loads(done.stdout)["run_ids"], ids()) == (["text", "number"], ["flag", "nested"])


def test_labels_that_redaction_hides_still_tell_people_apart():
    journal = Journal(redact=lambda text: text.replace("ann@x.org", "[mail]").replace("bob@x.org", "[mail]"))
    for name in ("ann", "bob"):
        ask(name, journal=journal, session=name, metadata={"mail": f"{name}@x.org"})
    assert Journal().forget(metadata={"mail": "[mail]"}) == []
    assert Journal().forget(metadata={"mail": "ann@x.org"}) == ["ann"]
    assert Journal().forget(session="bob") == ["bob"]


def test_a_running_run_stops_it_before_anything_goes(use_model):
    use_model(ScriptedModel("x"))
    ask("earlier", memory=True, session="ann")
    with record("now", session="ann"):
        LLM().call("Hello.")
        with pytest.raises(SetupError, match="is running"):
            Journal().forget(session="ann")
    assert (len(ids()), len(Memory().list())) == (2, 1)


def test_paused_and_queued_runs_go_with_their_queue_entries():
    with pytest.raises(RunPaused):
        solo(ScriptedModel(ADDRESS), human_input=True).kickoff(run_id="paused")
    queue = RunQueue(Journal(), "desk")
    submit_run(
        queue, RunRequest(RunRow(0, "queued", "desk", "queued", 0), json.dumps({"who": ADDRESS}), ""), None
    )
    assert Journal().forget("paused") + Journal().forget("queued") == ["paused", "queued"]
    assert (holders(), queue.due(10, 60)) == ([], [])


def test_a_forgotten_id_cannot_pay_again_but_a_harmless_one_is_free():
    paid = []
    pay = Crew(tasks=[Step(lambda: paid.append(1), name="pay")])
    pay.kickoff(run_id="larchwood-7", session="ann")
    ask("question", "Hello.", session="ann")
    Journal().forget(session="ann")
    with pytest.raises(SetupError, match="new run_id"):
        pay.kickoff(run_id="larchwood-7")
    assert (paid, holders(), ask("question", "Again.").raw) == ([1], [], "Again.")


def test_reruns_and_linked_runs_go_even_from_another_journal():
    def work():
        ask("inner")
        return ask("apart", journal="other.db").raw

    Crew(tasks=[Step(work, idempotent=True)]).kickoff(run_id="outer")
    crew = Crew(tasks=[task("first", ScriptedModel(ADDRESS)), task("second", ScriptedModel("x"))])
    crew.kickoff(run_id="original")
    rerun = crew.replay("second", run_id="original").run_id
    assert sorted(Journal().forget("outer")) == ["apart", "inner", "outer"]
    assert Journal().forget("original") == [rerun, "original"]
    assert holders() == []


def test_a_job_for_many_people_goes_only_with_the_last_of_them(capsys):
    def work():
        ask("for-ann", session="ann")
        ask("for-bob", "Bob is away.", session="bob")

    Crew(tasks=[Step(work, idempotent=True)]).kickoff(run_id="job")
    assert Journal().forget("job", dry_run=True) == ["job"]
    assert Journal().forget(session="ann") == ["for-ann"]
    assert "'job'" in capsys.readouterr().err
    assert Journal().forget(session="bob") == ["for-bob", "job"]


def test_a_persisted_state_goes_whole_and_no_older_version_takes_its_place():
    Credit().kickoff({"id": "ann"}, run_id="before")
    Credit().kickoff({"id": "ann", "home": ADDRESS}, run_id="told", session="ann")
    Credit().kickoff({"id": "ann"}, run_id="after")
    Credit().kickoff({"id": "bob"}, session="bob")
    assert (Journal().forget(session="ann"), holders()) == (["after", "told"], [])
    assert [Credit().kickoff({"id": who}) for who in ("ann", "bob")] == [10, 20]


def test_a_state_that_people_share_is_kept():
    for who in ("ann", "bob"):
        Credit().kickoff({"id": "shop"}, run_id=who, session=who)
    assert (Journal().forget(session="ann"), Credit().kickoff({"id": "shop"})) == (["ann"], 30)


@pytest.mark.parametrize("secret", [ADDRESS, "Ann: Larchwood", f"{ADDRESS} and so on. " * 80])
def test_a_recalled_memory_is_blanked_in_other_runs(secret, cli):
    memory = Memory(shared=True)
    ask("ann", secret, memory=memory, session="ann")
    tasks = [task(f"t{n}", ScriptedModel("No idea."), "Where does Ann live? " * 90) for n in range(7)]
    Crew(name="desk", tasks=tasks, memory=memory).kickoff(run_id="bob", session="bob")
    viewer, seen = ViewerApi(Journal()), "SELECT content FROM seen WHERE content LIKE '%Larchwood%'"
    call = JournalReader(Journal()).require("bob").calls[0]
    page = {"run": "bob", "conversation": str(call.conversation), "page": "0"}
    assert "Larchwood" in str(viewer.answer("messages", page))
    assert "'bob'" in cli("forget", "--session", "ann").stderr
    assert (holders(), Journal().sql(seen), ids()) == ([], [], ["bob"])
    assert "Larchwood" not in str(viewer.answer("messages", page))
    bob = JournalReader(Journal()).require("bob")
    assert bob.output == "No idea." and all(json.loads(bob.request(a)) for a in bob.attempts_of[call.n])
    cli("export", "bob", "--html", "bob.html")


def test_a_memory_that_repeats_a_forgotten_one_goes_too():
    for who in ("ann", "bob", "cy"):
        ask(who, memory=Memory(shared=True), session=who)
    assert (Journal().forget(session="ann"), holders(), ids()) == (["ann"], [], ["bob", "cy"])


@pytest.mark.sqlite
def test_a_reader_that_keeps_the_bytes_is_an_error_and_a_second_call_finishes(monkeypatch):
    ask("a", session="ann")
    monkeypatch.setattr("clearcrew.journal._sqlite.WAIT_SECONDS", 0)
    with closing(sqlite3.connect(Journal().location)) as reader:
        reader.execute("BEGIN")
        reader.execute("SELECT * FROM runs").fetchall()
        with pytest.raises(JournalError, match="keeps their text"):
            Journal().forget(session="ann")
        reader.rollback()
        assert (Journal().forget(session="ann"), holders()) == ([], [])


def test_the_command_takes_no_prefix_of_a_chosen_id(cli):
    ask("ticket-12")
    generated = ask(None).run_id
    cli("forget", "--run-id", "ticket-1", code=2)
    cli("forget", code=2)
    cli("forget", "--metadata", "user=", code=2)
    assert cli("forget", "--run-id", "last", "--dry-run").stdout.split() == [generated]
    assert (cli("forget", "--run-id", "ticket-12").stdout.split(), ids()) == (["ticket-12"], [generated])


def test_a_running_run_that_recalled_a_memory_holds_up_all_but_the_memorys_removal():
    memory = Memory(shared=True)
    ask("ann", memory=memory, session="ann")
    with record("chat", run_id="bob", session="bob"):
        ask(None, "No idea.", memory=memory)
        with pytest.raises(SetupError, match="Only the memories"):
            Journal().forget(session="ann")
    assert [each.text for each in memory.list()] == ["No idea."]
    assert (Journal().forget(session="ann"), holders()) == (["ann"], [])


def test_a_trials_judge_goes_with_it():
    ask("trial")
    with record("judge", run_id="trial-judge-1a2b"):
        pass
    ask("trial-judge-of-appeal")
    assert Journal().forget("trial") == ["trial-judge-1a2b", "trial"]


@pytest.mark.cluster
def test_postgresql_keeps_no_byte_in_its_tables_files(postgres_journal):
    ask("a", memory=True, session="ann")
    ask("b", "Bob is away.", memory=True, session="bob")
    query = Journal()._store.query
    pages = """SELECT count(*) FROM pg_class WHERE relnamespace = current_schema()::regnamespace AND relkind = 'r'
        AND position('archwood' IN pg_read_binary_file(pg_relation_filepath(oid))) > 0"""
    query("CHECKPOINT")
    assert query(pages) != [(0,)]
    assert Journal().forget(session="ann") == ["a"]
    query("CHECKPOINT")
    assert query(pages) == [(0,)]
